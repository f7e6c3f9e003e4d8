"""A hunk as a reader sees it: Markdown rendered, and each edited line once, with what went and came marked in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.compare.diff import amounts, markdown, words
from webfresh.compare.diff.lines import NO_NEWLINE
from webfresh.compare.diff.markdown import Span
from webfresh.model.changes import Change, Hunk

_STRING = r'"(?:[^"\\]|\\.)*+"'
VALUE_CHANGE = re.compile(rf' ((?:{_STRING}|[^":])++): ((?:{_STRING}|(?! -> )[^"])++) -> (.+)')  # a line of deepdiff
ADDRESS = ("small",)
_SHORT = 24  # two lines of this length read as one value in place of another


class Line(NamedTuple):
    sign: str  # " " for context, "\\" for a remark, "-", "+", or "!" for an edited line
    spans: list[Span]
    heading: str = ""  # that it stands under, as Markdown

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def lines(change: Change, hunk: Hunk) -> Iterator[Line]:
    if change.layout == "verbatim":
        yield from map(_verbatim, hunk.lines)
        return
    heading = hunk.heading
    added: list[Line] = []  # held back, so that a rewritten block reads as the old one and then the new
    # This remark would part the last line from its other version.
    for row in words.rows(replace(hunk, lines=sorted(hunk.lines, key=NO_NEWLINE.__eq__))):
        old, new = (_spans(change, text) for text in (row.old if row.sign == "!" else None, row.new))
        edited = _edited(row, old, new) if row.sign == "!" else None
        if edited or row.sign != "!":
            yield from added
            added = []
            yield Line(row.sign, edited or new, heading)
        else:
            if row.old is not None:
                yield Line("-", old, heading)
            if row.new is not None:
                added.append(Line("+", new, heading))
        if change.markdown and row.new and markdown.is_heading(row.new):
            heading = row.new
    yield from added


def _spans(change: Change, text: str | None) -> list[Span]:
    if text is None:
        return []
    if change.is_price:
        return [Span(amounts.as_price(text))]
    return markdown.spans(text) if change.markdown else [Span(text.expandtabs(change.tabsize))]


def _verbatim(line: str) -> Line:
    if not (match := VALUE_CHANGE.fullmatch(line)):
        return Line(line[0], [Span(line[1:])])
    path, old, new = match.groups()
    found = words.phrases(old, new)
    if len(old) + len(new) < 4 * _SHORT or not words.is_edit(found):
        found = [("-", old), ("+", new)]
    return Line("!", [Span(f"{path}: "), *(Span(text, sign) for sign, text in found)])


def _edited(row: words.Row, old: list[Span], new: list[Span]) -> list[Span] | None:
    """Both lines in one, or None if they have too little in common."""
    if not (row.old and row.new):
        return None
    old, new = _with_moved_links(old, new), _with_moved_links(new, old)
    before, after = ("".join(span.text for span in side) for side in (old, new))
    if before == after:  # only the markup changed, so that is what must be seen
        before, after, old, new = row.old, row.new, [Span(row.old)], [Span(row.new)]
    found = words.phrases(before, after)
    if not words.is_edit(found):
        if max(len(before), len(after)) > _SHORT:
            return None
        found = [("-", before), ("+", after)]
    old, new, merged = old[::-1], new[::-1], []
    for sign, text in found:
        merged += [span._replace(sign=sign) for span in _take(old if sign == "-" else new, len(text))]
        if sign == " ":
            _take(old, len(text))
    return merged


def _with_moved_links(side: list[Span], other: list[Span]) -> list[Span]:
    """A link that keeps its words and leads elsewhere has its address spelt out."""
    theirs = {(span.text, span.href) for span in other if span.href}
    labels = {text for text, _ in theirs}
    found = []
    for span in side:
        found.append(span)
        if span.href and span.text in labels and (span.text, span.href) not in theirs:
            found.append(Span(f" ({span.href})", tags=ADDRESS))
    return found


def _take(stack: list[Span], length: int) -> list[Span]:
    """Remove the next `length` characters from spans that are held in reverse."""
    taken = []
    while length:
        span = stack.pop()
        if len(span.text) > length:
            stack.append(span._replace(text=span.text[length:]))
        taken.append(span._replace(text=span.text[:length]))
        length -= len(taken[-1].text)
    return taken
