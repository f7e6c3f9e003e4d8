"""The rows of a CSV file as spreadsheets and exports write it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

Row = list[str]
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\r\n])"?[,;\t ]*[\r\n]', re.I)  # Excel's
_FIGURE = re.compile(r"[-+]?[0-9.,]+")
_SAMPLE_ROWS = 60  # within which the table must start
_SAMPLE_SIZE = 100_000  # characters


def read_rows(text: str) -> list[Row]:
    """Without the empty ones."""
    declared = _SEPARATOR_LINE.match(text)
    if declared:
        return list(_rows(text[declared.end() :], declared[1]))
    return list(_rows(text, _delimiter(text)))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    return (row for row in table if any(map(str.strip, row)))


def _delimiter(text: str) -> str:
    """The one that gives the most rows of one width. A comma loses a tie, since it may be a decimal mark."""

    def fit(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in islice(_rows(text[:_SAMPLE_SIZE], delimiter), _SAMPLE_ROWS)]
        divided = Counter(width for width in widths if width > 1)
        is_one_column = not divided or (divided.total() == 1 and widths[0] == 1)
        if is_one_column:
            return 0, delimiter == ","
        return max((count, width) for width, count in divided.items())

    return max(";\t,", key=fit)


def table_start(rows: list[Row], names: set[str]) -> int:
    """How many rows are titles or comments. `names` are columns that the header has. In doubt, a row is the table's."""
    sample = rows[:_SAMPLE_ROWS]
    if names:
        for at, row in enumerate(sample):
            if names.issubset(column_names(row)):
                return at
    widths = [max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in sample]
    counts = Counter(width for width in widths if width > 1)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    full = next((at for at, width in enumerate(widths) if width >= usual), 0)
    if heads_figures(rows[full:]):
        return full
    return next((at for at in range(full) if widths[at] > 1 and not sample[at][0].startswith("#")), full)


def column_names(header: Row) -> Row:
    return [name.strip().lower() for name in header]


def heads_figures(rows: list[Row]) -> bool:
    """Whether the first row has words over a column of figures. csv.Sniffer goes by lengths too, and drops data."""
    if len(rows) < 2:
        return False
    for column in zip(*rows[:_SAMPLE_ROWS], strict=False):
        first, *others = (_FIGURE.fullmatch(cell.strip()) for cell in column)
        if not first and all(others):
            return True
    return False
