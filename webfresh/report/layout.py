"""Lays a change out for pages and mail: the changed words, about a sentence around them, and their heading."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from webfresh.compare.diff import edits, words
from webfresh.compare.diff.edits import Line, Span
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entry

PAGE_ROOM = 200_000  # about the bytes of HTML that one change may take
_ROW_COST = 110  # what the markup of a row takes of that
_SPAN_COST = 40
_NEAR = 30  # the least characters that stay beside an edit
_FAR = 130  # and the most
_MOST_FOLDED = 4000
_SENTENCE_END = re.compile(r"(?<=[.!?;؟।])\s|(?<=[。！？；])")
_KINDS = {" ": "same", "-": "del", "+": "add", "!": "edit", "\\": "note"}


class Cell(NamedTuple):
    kind: str  # same, del, add, edit, note or blank
    spans: list[Span]


class Row(NamedTuple):
    cells: tuple[Cell, ...]
    is_folded: bool = False


class Passage(NamedTuple):
    """The rows of one hunk that stand under one heading."""

    heading: str
    rows: list[Row]

    @property
    def has_folds(self) -> bool:
        cells = (cell for row in self.rows for cell in row.cells)
        return any(row.is_folded for row in self.rows) or any(span.is_folded for cell in cells for span in cell.spans)


class Layout(NamedTuple):
    passages: list[Passage]
    is_cut: bool  # whether some of what changed is left out


def lay_out(change: Change, room: int, *, side_by_side: bool = False, unfolds: bool = False) -> Layout:
    """With `unfolds`, the text that is further from an edit is kept, and marked as folded."""
    is_verbatim = change.layout == "verbatim"
    is_split = not is_verbatim and (side_by_side or change.layout == "table")
    budget = _Budget(change, room, unfolds)
    passages: list[Passage] = []
    for hunk in budget.hunks:
        lines = budget.take(hunk)
        sections = [("", lines)] if is_verbatim else _by_heading(lines)
        for heading, section in sections:
            near: Collection[int] = range(len(section))
            if not (is_verbatim or change.keeps_context):
                near = _near_edits(section)
            shown = [(line, at not in near) for at, line in enumerate(section) if unfolds or at in near]
            passages.append(Passage(edits.plain(heading, change.dialect), list(_rows(shown, is_split))))
        if budget.is_spent:
            break
    return Layout(list(_without_repeated_headings(passages)), budget.is_cut)


def entries_within(change: Change, room: int) -> list[Entry]:
    for count, entry in enumerate(change.entries):
        if room <= 0:
            return change.entries[:count]
        room -= 3 * _ROW_COST + len(entry.title) + len(entry.link) + len(entry.summary)
    return change.entries


class _Budget:
    """Gives out a change's lines until its room is used up. Removals get half at most, if anything was added."""

    def __init__(self, change: Change, room: int, unfolds: bool) -> None:
        self._change = change
        self._room_for_a_line = room // 3
        self._unfolds = unfolds
        self._is_verbatim = change.layout == "verbatim"
        self.hunks = change.hunks
        if not self._is_verbatim:
            self.hunks = list(words.trimmed(change.hunks, room // _ROW_COST + 1, max(2 * room, 50_000)))
        self.is_cut = self.hunks != change.hunks
        self._left = self._left_for_removals = room
        if any(line[0] == "+" for hunk in self.hunks for line in hunk.lines):
            self._left_for_removals = room // 2

    @property
    def is_spent(self) -> bool:
        return self._left <= 0 and self.is_cut

    def take(self, hunk: Hunk) -> list[Line]:
        lines = []
        for whole in edits.lines(self._change, hunk):
            is_content = whole.sign != " " or self._is_verbatim
            if self._left <= 0 or (whole.sign == "-" and self._left_for_removals <= 0):
                self.is_cut |= is_content
                if self.is_spent:
                    break
                continue
            line, was_cut = _fitted(whole, self._room_for_a_line, self._unfolds)
            lines.append(line)
            self.is_cut |= was_cut
            if is_content or self._change.keeps_context:
                cost = _ROW_COST + _cost(line.spans)
                self._left -= cost
                if line.sign == "-":
                    self._left_for_removals -= cost
        return lines


def _cost(spans: list[Span]) -> int:
    return sum(_SPAN_COST + len(span.href) + len(span.text) for span in spans if not span.is_folded)


def _by_heading(lines: list[Line]) -> Iterator[tuple[str, list[Line]]]:
    """The lines under each heading, where any of them changed."""
    groups = [(heading, list(run)) for heading, run in groupby(lines, lambda line: line.heading)]
    is_shown = False  # whether the heading is itself a changed line of the group before
    for at, (heading, section) in enumerate(groups):
        if is_shown:
            heading = ""
        is_shown = section[-1].sign != " "
        if at < len(groups) - 1 and not is_shown:
            section.pop()  # the next group's heading
        if any(line.sign in "-+!" for line in section):
            yield heading, section


def _without_repeated_headings(passages: list[Passage]) -> Iterator[Passage]:
    last_heading = ""
    for passage in passages:
        if passage.heading == last_heading:
            yield passage._replace(heading="")
        else:
            yield passage
        last_heading = passage.heading


def _near_edits(lines: list[Line]) -> set[int]:
    """The changed lines, and beside a short one a short line on each side, which may say what it is about."""
    near = {at for at, line in enumerate(lines) if line.sign != " "}
    for at in sorted(near):
        for step, room in ((-1, _FAR), (1, _FAR // 2)):
            room -= len(lines[at].text)
            for other in (at + step, at + 2 * step):
                if not 0 <= other < len(lines) or lines[other].sign != " ":
                    break
                text = lines[other].text
                room -= len(text)
                if room < 0:
                    break
                if text.strip() and not edits.is_rule(text):
                    near.add(other)
                    break
    return near


def _rows(lines: list[tuple[Line, bool]], is_split: bool) -> Iterator[Row]:
    """From lines, each with whether it is folded. `is_split` puts old and new side by side."""
    for is_block, run in groupby(lines, lambda each: is_split and each[0].sign in "-+"):
        if is_block:
            cells = [Cell(_KINDS[line.sign], line.spans) for line, _ in run]
            removed = [cell for cell in cells if cell.kind == "del"]
            added = [cell for cell in cells if cell.kind == "add"]
            yield from map(Row, zip_longest(removed, added, fillvalue=Cell("blank", [])))
            continue
        for line, is_folded in run:
            if is_split and line.sign == "!":
                old = [span for span in line.spans if span.sign != "+"]
                new = [span for span in line.spans if span.sign != "-"]
                yield Row((Cell("del", old), Cell("add", new)))
            else:
                yield Row((Cell(_KINDS[line.sign], line.spans),), is_folded)


def _fitted(line: Line, room: int, unfolds: bool) -> tuple[Line, bool]:
    """The line with what is far from its edits folded, and whether some of what changed had to go."""
    limit = max(room, 2 * _FAR)
    if line.sign == " ":
        return line._replace(spans=_ends(line.spans, min(limit, _MOST_FOLDED))), False
    if line.sign != "!":
        ends = _ends(line.spans, limit)
        return line._replace(spans=ends), ends is not line.spans
    runs = [list(run) for _, run in groupby(line.spans, lambda span: span.sign)]
    spans: list[Span] = []
    is_cut = False
    left = room
    for at, run in enumerate(runs):
        is_after_edit = at > 0
        is_before_edit = at < len(runs) - 1
        if run[0].sign != " ":
            shown = _ends(run, max(room // 2, _FAR))
            is_cut |= shown is not run
        elif left <= 0 and is_after_edit and is_before_edit:  # cut here, so that no edit loses its new side
            return line._replace(spans=[*spans, Span(" …")]), True
        else:
            shown = _folded(run, is_after_edit, is_before_edit, unfolds)
        spans += shown
        left -= _cost(shown)
    return line._replace(spans=spans), is_cut


def _folded(run: list[Span], is_after_edit: bool, is_before_edit: bool, unfolds: bool) -> list[Span]:
    """Unchanged text, folded from the end of one edit's sentence to the start of the next one's."""
    text = "".join(span.text for span in run)
    start = 0
    end = len(text)
    gap = "…"
    if is_after_edit:
        start = _end_of_first_sentence(text)
        gap = f" {gap}"
    if is_before_edit:
        end = _start_of_last_sentence(text)
        gap = f"{gap} "
    if end - start < _NEAR:
        return run
    middle = []
    if unfolds:
        middle = [span._replace(is_folded=True) for span in _ends(_slice(run, start, end), _MOST_FOLDED)]
    return [*_slice(run, 0, start), Span(gap, "…"), *middle, *_slice(run, end, len(text))]


def _end_of_first_sentence(text: str) -> int:
    """Or of a word, if the sentence is long."""
    stop = _SENTENCE_END.search(text, _NEAR // 3, _FAR)
    if stop:
        return stop.start()
    space = text.rfind(" ", _NEAR, _FAR)
    if space >= 0:
        return space
    return _FAR // 2


def _start_of_last_sentence(text: str) -> int:
    """Or of a word, if the sentence is long."""
    earliest = max(len(text) - _FAR, 0)
    latest = max(len(text) - _NEAR, 0)
    stops = list(_SENTENCE_END.finditer(text, earliest, latest))
    if stops:
        return stops[-1].end()
    if earliest == 0:
        return 0
    space = text.find(" ", earliest, latest)
    if space >= 0:
        return space + 1
    return len(text) - _FAR // 2


def _ends(spans: list[Span], limit: int) -> list[Span]:
    """The same list if it is within the limit, else its start and its end."""
    length = sum(len(span.text) for span in spans)
    if length <= limit:
        return spans
    return [*_slice(spans, 0, limit // 2), Span(" […] "), *_slice(spans, length - limit // 2, length)]


def _slice(spans: list[Span], start: int, end: int) -> list[Span]:
    found = []
    at = 0
    for span in spans:
        text = span.text[max(start - at, 0) : max(end - at, 0)]
        if text:
            found.append(span._replace(text=text))
        at += len(span.text)
    return found
