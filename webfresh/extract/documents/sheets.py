"""CSV files and large workbooks, as Markdown tables."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from webfresh.errors import CheckError

_DELIMITERS = ",;\t|"
_SAMPLE = 20  # rows
_FEWEST_ROWS = 3
_LONGEST_HEADER = 60  # characters in a cell


def is_table(head: str) -> bool:
    """Whether a text that nothing calls CSV starts with a header, and rows as wide as that."""
    rows = _sample(head, _delimiter(head))
    if len(rows) < _FEWEST_ROWS or len(rows[0]) < 2:
        return False
    is_header = all(len(cell) <= _LONGEST_HEADER and not cell.startswith(" ") for cell in rows[0])
    return is_header and all(len(row) == len(rows[0]) for row in rows[:-1])  # the last may be cut


def from_csv(text: str) -> str:
    if text[:4].lower() == "sep=":  # Excel's hint
        text = text.partition("\n")[2]
    try:
        return "\n".join(_table(_rows(text, _delimiter(text))))
    except csv.Error as error:
        raise CheckError(f"the CSV file is damaged: {error}") from None


def from_workbook(data: bytes) -> str:
    """The values as they are stored, without their number formats."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    lines = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                lines.append(f"## {sheet.name}")
                lines += _table(book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python())
    except CalamineError as error:
        raise CheckError(f"the document is damaged: {error}") from None
    return "\n".join(lines)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def _sample(text: str, delimiter: str) -> list[list[str]]:
    try:
        return list(islice(_rows(text, delimiter), _SAMPLE))
    except csv.Error:
        return []


def _delimiter(text: str) -> str:
    """The one that gives the most rows of one width. csv.Sniffer is misled by a title above the table."""

    def evenness(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _sample(text, delimiter) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(_DELIMITERS, key=evenness)


def _table(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    has_header = False
    for row in rows:
        cells = list(map(_cell, row))
        if not any(cells):
            continue
        yield f"| {' | '.join(cells)} |"
        if not has_header:
            yield f"|{' --- |' * len(cells)}"
            has_header = True


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet keeps
    return " ".join(str(value).split()).replace("|", "\\|")
