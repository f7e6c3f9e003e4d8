"""Lays a change out for pages and mail: the changed words, about a sentence around them, and their heading."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from webfresh.compare.diff import edits, markdown, words
from webfresh.compare.diff.edits import Line
from webfresh.compare.diff.markdown import Span
from webfresh.model.changes import Change
from webfresh.model.entries import Entry

PAGE_ROOM = 200_000  # about the bytes of HTML that one change may take
_ROW, _SPAN = 110, 40  # what the markup of each takes of that
_NEAR, _FAR = 30, 130  # the least and the most characters that stay beside an edit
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
    heading: str
    rows: list[Row]

    @property
    def has_folds(self) -> bool:
        cells = (cell for row in self.rows for cell in row.cells)
        return any(row.is_folded for row in self.rows) or any(span.is_folded for cell in cells for span in cell.spans)


class Layout(NamedTuple):
    passages: list[Passage]
    is_cut: bool


def lay_out(change: Change, room: int, *, side_by_side: bool = False, unfolds: bool = False) -> Layout:
    """With `unfolds`, the text that is further from an edit is kept, and marked as folded."""
    is_verbatim = change.layout == "verbatim"
    hunks = change.hunks if is_verbatim else list(words.trimmed(change.hunks, room // _ROW + 1, max(2 * room, 50_000)))
    is_cut = hunks != change.hunks
    has_additions = any(line[0] == "+" for hunk in hunks for line in hunk.lines)
    left, left_for_old = room, room // 2 if has_additions else room
    passages: list[Passage] = []
    for hunk in hunks:
        lines: list[Line] = []
        for whole in edits.lines(change, hunk):
            if left <= 0 or (whole.sign == "-" and left_for_old <= 0):
                is_cut = is_cut or whole.sign != " " or is_verbatim
                if left <= 0 and is_cut:
                    break
                continue
            line, was_cut = _fitted(whole, room // 3, unfolds)
            lines.append(line)
            if line.sign != " " or is_verbatim or change.keeps_context:
                left, left_for_old = left - _cost(line.spans), left_for_old - _cost(line.spans) * (line.sign == "-")
            is_cut = is_cut or was_cut
        for heading, part in _by_heading(lines) if not is_verbatim else [("", lines)]:
            near = range(len(part)) if is_verbatim or change.keeps_context else _near_edits(part)
            shown = [(line, at not in near) for at, line in enumerate(part) if unfolds or at in near]
            is_split = not is_verbatim and (side_by_side or change.layout == "table")
            passages.append(Passage(markdown.plain(heading), list(_rows(shown, is_split))))
        if left <= 0 and is_cut:
            break
    return Layout(_joined(passages), is_cut)


def entries_within(change: Change, room: int) -> list[Entry]:
    for count, entry in enumerate(change.entries):
        if room <= 0:
            return change.entries[:count]
        room -= 3 * _ROW + len(entry.title) + len(entry.link) + len(entry.summary)
    return change.entries


def _by_heading(lines: list[Line]) -> Iterator[tuple[str, list[Line]]]:
    """The lines under each heading, where any of them changed."""
    groups = [(heading, list(run)) for heading, run in groupby(lines, lambda line: line.heading)]
    is_shown = False  # whether the heading is itself a changed line of the group before
    for at, (heading, part) in enumerate(groups):
        if at < len(groups) - 1 and part[-1].sign == " ":
            part = part[:-1]  # the next group's heading
        if any(line.sign in "-+!" for line in part):
            yield "" if is_shown else heading, part
        is_shown = groups[at][1][-1].sign != " "


def _joined(passages: list[Passage]) -> list[Passage]:
    """A heading is given once, for all the passages under it."""
    headings = ["", *(passage.heading for passage in passages)]
    return [each._replace(heading="") if each.heading == headings[at] else each for at, each in enumerate(passages)]


def _near_edits(lines: list[Line]) -> set[int]:
    """The changed lines, and beside a short one a short line on each side, which may say what it is about."""
    near = {at for at, line in enumerate(lines) if line.sign != " "}
    for at in sorted(near):
        for step, room in ((-1, _FAR), (1, _FAR // 2)):
            room -= len(lines[at].text)
            for other in (at + step, at + 2 * step):
                if not 0 <= other < len(lines) or lines[other].sign != " ":
                    break
                if (room := room - len(text := lines[other].text)) < 0:
                    break
                if text.strip() and not markdown.is_rule(text):
                    near.add(other)
                    break
    return near


def _rows(lines: list[tuple[Line, bool]], is_split: bool) -> Iterator[Row]:
    for is_block, run in groupby(lines, lambda each: is_split and each[0].sign in "-+"):
        if is_block:
            block = [Cell(_KINDS[line.sign], line.spans) for line, _ in run]
            sides = ([cell for cell in block if cell.kind == kind] for kind in ("del", "add"))
            yield from map(Row, zip_longest(*sides, fillvalue=Cell("blank", [])))
            continue
        for line, is_folded in run:
            if is_split and line.sign == "!":
                old, new = ([span for span in line.spans if span.sign != other] for other in "+-")
                yield Row((Cell("del", old), Cell("add", new)))
            else:
                yield Row((Cell(_KINDS[line.sign], line.spans),), is_folded)


def _cost(spans: list[Span]) -> int:
    return _ROW + sum(_SPAN + len(span.href) + len(span.text) for span in spans if not span.is_folded)


def _fitted(line: Line, room: int, unfolds: bool) -> tuple[Line, bool]:
    """The line with what is far from its edits folded, and whether some of what changed had to go."""
    if line.sign != "!":
        limit = max(room, 2 * _FAR) if line.sign != " " else min(max(room, 2 * _FAR), _MOST_FOLDED)
        spans = _ends(line.spans, limit)
        return line._replace(spans=spans), line.sign != " " and spans is not line.spans
    runs = [list(run) for _, run in groupby(line.spans, lambda span: span.sign)]
    spans, is_cut, left = [], False, room
    for at, run in enumerate(runs):
        if run[0].sign != " ":
            shown = _ends(run, max(room // 2, _FAR))
            is_cut = is_cut or shown is not run
        elif left <= 0 and at > 0 and at < len(runs) - 1:  # between two edits, so that none loses its new side
            return line._replace(spans=[*spans, Span(" …")]), True
        else:
            shown = _folded(run, at > 0, at < len(runs) - 1, unfolds)
        spans += shown
        left -= _cost(shown) - _ROW
    return line._replace(spans=spans), is_cut


def _folded(run: list[Span], after_edit: bool, before_edit: bool, unfolds: bool) -> list[Span]:
    """Unchanged text, folded from the end of one edit's sentence to the start of the next one's."""
    text = "".join(span.text for span in run)
    start, end = 0, len(text)
    if after_edit:
        stop = _SENTENCE_END.search(text, _NEAR // 3, _FAR)
        start = stop.start() if stop else max(text.rfind(" ", _NEAR, _FAR), 0) or _FAR // 2
    if before_edit:
        window = max(len(text) - _FAR, 0), max(len(text) - _NEAR, 0)
        stops = [stop.end() for stop in _SENTENCE_END.finditer(text, *window)]
        end = stops[-1] if stops else window[0] and (text.find(" ", *window) + 1 or len(text) - _FAR // 2)
    if end - start < _NEAR:
        return run
    middle = [span._replace(is_folded=True) for span in _ends(_slice(run, start, end), _MOST_FOLDED)] if unfolds else []
    gap = Span(" " * after_edit + "…" + " " * before_edit, "…")
    return [*_slice(run, 0, start), gap, *middle, *_slice(run, end, len(text))]


def _ends(spans: list[Span], limit: int) -> list[Span]:
    length = sum(len(span.text) for span in spans)
    if length <= limit:
        return spans
    return [*_slice(spans, 0, limit // 2), Span(" […] "), *_slice(spans, length - limit // 2, length)]


def _slice(spans: list[Span], start: int, end: int) -> list[Span]:
    found, at = [], 0
    for span in spans:
        if text := span.text[max(start - at, 0) : max(end - at, 0)]:
            found.append(span._replace(text=text))
        at += len(span.text)
    return found
