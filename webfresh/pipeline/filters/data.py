"""Filters on JSON and CSV."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

from webfresh.errors import CheckError, NothingMatched
from webfresh.model.values import Count, Parsed
from webfresh.util.text import json_values, one_line


def load_json(text: str, parse: Callable[[str], Any] = json.loads) -> Any:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        raise CheckError(
            f"this is not JSON: {error.msg.lower()} at line {error.lineno}, column {error.colno}"
        ) from None


def format_json(text: str, indentation: Count = 4, *, sort_keys: bool = False) -> str:
    values = load_json(text, json_values)
    return "\n".join(
        json.dumps(x, indent=min(indentation, 16), sort_keys=sort_keys, ensure_ascii=False) for x in values
    )


def jsontoyaml(text: str, indentation: Count = 2) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump_all(
        load_json(text, json_values), Dumper=dumper, indent=indentation, allow_unicode=True, width=10**9
    )


@lru_cache(maxsize=1024)
def _program(query: str) -> Any:
    try:
        import jq as libjq

        return libjq.compile(query)
    except ValueError as error:
        said = re.sub(r"^jq: error: | at <top-level>.*", "", str(error), flags=re.S)
        raise ValueError(f"{query!r} is not a valid jq program: {one_line(said)}") from None


def _valid_query(query: str) -> str:
    _program(query)
    return query


def jq(text: str, query: Annotated[str, Parsed(_valid_query)]) -> str:
    # As JSON text, since the binding would round long integers, and two ids could become one.
    results = [json.loads(result) for result in _program(f"({query}\n) | tojson").input_text(text)]
    if all(result is None for result in results):
        raise NothingMatched(f"{query!r} gives {'null' if results else 'nothing'}")
    return "\n".join(json.dumps(result, ensure_ascii=False) for result in results)


def _valid_format(template: str) -> str:
    import string

    for _, field, _, _ in string.Formatter().parse(template):
        if field and re.search(r"[.\[]", field):
            raise ValueError(f"{{{field}}} is not a column; name it by its number if its header has . or [ in it")
    return template


def csv2text(
    text: str,
    format_message: Annotated[str, Parsed(_valid_format)],
    *,
    has_header: bool | None = None,
    ignore_header: bool = False,
) -> str:
    import csv
    import io
    import string

    first = text.lstrip().partition("\n")[0]
    delimiter = max(",;\t", key=lambda mark: (first.count(mark), mark in first and mark != ","))
    table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in table if any(map(str.strip, row))]
    if has_header is None:
        names = (field for _, field, _, _ in string.Formatter().parse(format_message))
        has_header = ignore_header or any(name and not name.isdigit() for name in names) or _heads_figures(rows)
    header = [name.strip().lower() for name in rows.pop(0)] if has_header and rows else []
    try:
        return "\n".join(
            format_message.format(*row, **({} if ignore_header else dict(zip(header, row, strict=False))))
            for row in rows
        )
    except KeyError as error:
        raise CheckError(f"a row has no column {error}; the header is {one_line(', '.join(header))}") from None
    except IndexError:
        raise CheckError("a row has fewer columns than format_message uses") from None


def _heads_figures(rows: list[list[str]]) -> bool:
    """Whether the first row has words over a column of figures. csv.Sniffer goes by lengths too, and drops data."""
    columns = (
        [bool(re.fullmatch(r"[-+]?[0-9.,]+", cell.strip())) for cell in each] for each in zip(*rows[:50], strict=False)
    )
    return len(rows) > 1 and any(not column[0] and all(column[1:]) for column in columns)
