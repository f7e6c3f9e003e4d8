"""Filters on JSON and CSV."""

import re
import string
from decimal import Decimal
from typing import Annotated, Any

from webfresh.errors import CheckError
from webfresh.extract import tables
from webfresh.extract.json_data import load_json, run_query, run_query_on_embedded, valid_query, without_lone_surrogates
from webfresh.model.values import Count, Parsed
from webfresh.util import jsontext
from webfresh.util.text import one_line

_WIDEST_INDENT = 16


def format_json(text: str, indentation: Count = 4, *, sort_keys: bool = False) -> str:
    return jsontext.write(
        load_json(text, jsontext.read_all), indent=min(indentation, _WIDEST_INDENT), sort_keys=sort_keys
    )


def jsontoyaml(text: str, indentation: Count = 2) -> str:
    import yaml

    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(Decimal, lambda self, number: self.represent_scalar("tag:yaml.org,2002:float", str(number)))
    values = load_json(without_lone_surrogates(text), jsontext.read_all)
    return yaml.dump_all(values, Dumper=dumper, indent=indentation, allow_unicode=True, width=10**9)


def jq(text: str, query: Annotated[str, Parsed(valid_query)], *, embedded: bool = False) -> str:
    if embedded:
        return jsontext.write(run_query_on_embedded(text, query))
    return jsontext.write(run_query(text, query))


def _fields(template: str) -> list[str]:
    return [field for _, field, _, _ in string.Formatter().parse(template) if field is not None]


def _valid_template(template: str) -> str:
    for field in _fields(template):
        if re.search(r"[.\[]", field):
            raise ValueError(f"{{{field}}} is not a column; name it by its number if its header has . or [ in it")
    return template


def csv2text(
    text: str,
    format_message: Annotated[str, Parsed(_valid_template)],
    *,
    has_header: bool | None = None,
    ignore_header: bool = False,
) -> str:
    rows = tables.read_rows(text)
    fields = _fields(format_message)
    names = {field for field in fields if field and not field.isdigit()}
    start = tables.table_start(rows, names)
    if has_header is None:
        has_header = ignore_header or bool(names) or tables.heads_figures(rows[start:])
    if not has_header:  # nothing marks the table's start, so only what cannot be formatted is passed over
        needed = max((int(field) + 1 for field in fields if field.isdigit()), default=fields.count(""))
        start = next((at for at in range(start) if len(rows[at]) >= needed), start)
    del rows[:start]
    header: tables.Row = []
    if has_header and rows:
        header = rows.pop(0)
    columns: tables.Row = []
    if not ignore_header:
        columns = tables.column_names(header)
    try:
        return "\n".join(format_message.format(*row, **dict(zip(columns, row, strict=False))) for row in rows)
    except KeyError as error:
        said = one_line(", ".join(tables.column_names(header)))
        raise CheckError(f"a row has no column {error}; the header is {said}") from None
    except IndexError:
        raise CheckError("a row has fewer columns than format_message uses") from None
