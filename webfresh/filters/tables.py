"""`csv2text`: a line for each row of a table."""

import csv
import io
import re
import string
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from webfresh.errors import CheckError
from webfresh.model.values import Parsed
from webfresh.util.text import one_line

Row = list[str]
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\r\n])"?[,;\t ]*[\r\n]', re.I)  # Excel's
_SAMPLE = 60  # rows, within which the table must start


def _valid_format(template: str) -> str:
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
    if declared := _SEPARATOR_LINE.match(text):
        text = text[declared.end() :]
    rows = list(_rows(text, declared[1] if declared else _delimiter(text)))
    fields = [field for _, field, _, _ in string.Formatter().parse(format_message) if field is not None]
    names = {field for field in fields if field and not field.isdigit()}
    needed = max((int(field) + 1 for field in fields if field.isdigit()), default=fields.count(""))
    start = _start(rows, names)
    if has_header is None:
        has_header = ignore_header or bool(names) or _heads_figures(rows[start:])
    if not has_header:  # nothing marks the table's start, so only what cannot be formatted is passed over
        start = next((at for at in range(start) if len(rows[at]) >= needed), start)
    del rows[:start]
    header = _names(rows.pop(0)) if has_header and rows else []
    try:
        return "\n".join(
            format_message.format(*row, **({} if ignore_header else dict(zip(header, row, strict=False))))
            for row in rows
        )
    except KeyError as error:
        raise CheckError(f"a row has no column {error}; the header is {one_line(', '.join(header))}") from None
    except IndexError:
        raise CheckError("a row has fewer columns than format_message uses") from None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    return (row for row in table if any(map(str.strip, row)))


def _delimiter(text: str) -> str:
    """The one that gives the most rows of one width. A comma loses a tie, since it may be a decimal mark."""

    def fit(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in islice(_rows(text[:100_000], delimiter), _SAMPLE)]
        divided = Counter(width for width in widths if width > 1)
        if not divided or (divided.total() == 1 and widths[0] == 1):  # one column
            return 0, delimiter == ","
        return max((count, width) for width, count in divided.items())

    return max(";\t,", key=fit)


def _start(rows: list[Row], names: set[str]) -> int:
    """How many rows are titles or comments. When in doubt, a row belongs to the table."""
    sample = rows[:_SAMPLE]
    for at, row in enumerate(sample if names else ()):
        if names.issubset(_names(row)):
            return at
    widths = [max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in sample]
    usual = max(((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 1))[1]
    full = next((at for at, width in enumerate(widths) if width >= usual), 0)
    if _heads_figures(rows[full:]):
        return full
    return next((at for at in range(full) if widths[at] > 1 and not sample[at][0].startswith("#")), full)


def _names(row: Row) -> Row:
    return [name.strip().lower() for name in row]


def _heads_figures(rows: list[Row]) -> bool:
    """Whether the first row has words over a column of figures. csv.Sniffer goes by lengths too, and drops data."""
    columns = (
        [bool(re.fullmatch(r"[-+]?[0-9.,]+", cell.strip())) for cell in each] for each in zip(*rows[:50], strict=False)
    )
    return len(rows) > 1 and any(not column[0] and all(column[1:]) for column in columns)
