"""A hunk as a reader sees it: Markdown rendered, and each edited line once, with what went and came marked in it.

A diff has only some lines of a document, so each line of Markdown is read alone.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from webfresh.compare.diff import amounts, words
from webfresh.compare.diff.unified import NO_NEWLINE
from webfresh.model.changes import Change, Dialect, Hunk

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HEADING = re.compile(r"(?: *(?:[*+-]|[0-9]+\.) )? {0,3}#{1,6} +(?=\S)")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,100}\*\*:?")
_BULLET = re.compile(r"( *)[*+-] +")
_RULE = re.compile(r"[-|:* ]{3,}")
_MARKUP = re.compile(r"[*_`\[<\\~]|&#?\w+;")
_SCHEME = r"(?:[a-z][a-z0-9+.-]*+:|#!?/|/)"  # the converters give a link's whole address
_PAGE_LINK = re.compile(rf"\[((?:[^][]|\[[^][]*+\])*+)\]\(({_SCHEME}(?:[^()]|\([^()]*+\))*+)\)")
_STYLES = {"strong": "b", "em": "i", "s": "s"}
_LONGEST = 20_000  # characters of a line whose Markdown is read
_STRING = r'"(?:[^"\\]|\\.)*+"'
VALUE_CHANGE = re.compile(rf' ((?:{_STRING}|[^":])++): ((?:{_STRING}|(?! -> )[^"])++) -> (.+)')  # a line of deepdiff
ADDRESS = ("small",)
_SHORT = 24  # two lines of this length read as one value in place of another


class Span(NamedTuple):
    """A stretch of a line that is shown in one style."""

    text: str
    sign: str = " "  # "-" if it went, "+" if it came, "…" if it stands for folded text
    tags: tuple[str, ...] = ()  # of b, i, s, code, and small for an address
    href: str = ""  # as the site gave it, with any scheme
    is_folded: bool = False


def is_heading(line: str) -> bool:
    """Many pages make their headings with bold type alone."""
    return bool(_HEADING.match(line) or _BOLD_LINE.fullmatch(line))


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))


def plain(line: str, dialect: Dialect) -> str:
    return "".join(span.text for span in spans(line, dialect))


def spans(line: str, dialect: Dialect) -> list[Span]:
    heading = _HEADING.match(line)
    if heading:
        return inline(line[heading.end() :], ["b"], dialect)
    if is_rule(line):
        return [Span(line)]
    bullet = _BULLET.match(line)
    if bullet and (dialect != "page" or line.startswith("*")):
        return [Span(f"{bullet[1][2:]}• "), *inline(line[bullet.end() :], [], dialect)]
    return inline(line, [], dialect)


def inline(text: str, tags: list[str], dialect: Dialect) -> list[Span]:
    """A part of a line, within these tags."""
    if len(text) > _LONGEST or not _MARKUP.search(text):
        return [Span(text, tags=tuple(tags))]
    if dialect == "page":
        return [span for span in _of_a_page(text, tuple(tags)) if span.text]
    tokens = _parser(dialect).parseInline(text)[0].children or []
    if dialect == "html2text":
        _keep_own_marks(tokens)
    found = []
    href = ""
    for token in tokens:
        if token.tag in _STYLES and token.nesting > 0:
            tags.append(_STYLES[token.tag])
        elif token.tag in _STYLES:
            tags.remove(_STYLES[token.tag])
        elif token.tag == "a":
            href = str(token.attrs.get("href", ""))
        elif token.tag == "img":  # loading it would tell the site who reads the report
            found.append(Span(f"[{token.content or 'image'}]", " ", tuple(tags), href or str(token.attrs["src"])))
        elif token.tag == "code":
            found.append(Span(token.content, " ", (*dict.fromkeys(tags), "code"), href))
        elif token.content:
            found.append(Span(token.content, " ", tuple(dict.fromkeys(tags)), href))
    return found


def _of_a_page(text: str, tags: tuple[str, ...]) -> Iterator[Span]:
    """Within a line, `content` marks only links and what is struck out."""
    pieces = _PAGE_LINK.split(text)  # text, label, address, text and so on
    marks_left = sum(piece.count("~~") for at, piece in enumerate(pieces) if at % 3 != 2) // 2 * 2
    for at, piece in enumerate(pieces):
        if at % 3 == 2:
            continue
        href = pieces[at + 1] if at % 3 else ""
        parts = [piece or href]
        if marks_left:
            parts = parts[0].split("~~", marks_left)
        for number, part in enumerate(parts):
            marks_left -= number > 0
            yield Span(part, " ", tags + ("s",) * (marks_left % 2), href)


def _keep_own_marks(tokens: list["Token"]) -> None:
    """`html2text` writes `_` and `**`, and not within a number. Other emphasis is the page's own text."""
    opened = []
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(at)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            before = "".join(each.content for each in tokens[max(start - 1, 0) : start])
            after = "".join(each.content for each in tokens[at + 1 : at + 2])
            if token.markup not in ("_", "**") or before[-1:].isdigit() or after[:1].isdigit():
                for mark in (tokens[start], token):
                    mark.tag, mark.content = "", mark.markup


@cache
def _parser(dialect: Dialect) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 5}).enable("strikethrough")
    # A refused link is left as source text. Templates link only to http and https.
    address = re.compile("")
    if dialect == "html2text":
        parser.disable("entity")
        address = re.compile(_SCHEME)
    parser.validateLink = lambda url: bool(address.match(url))  # type: ignore[method-assign]
    return parser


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
        new = _spans(change, row.new)
        old: list[Span] = []
        edited = None
        if row.sign == "!":
            old = _spans(change, row.old)
            edited = _edited(row, old, new)
        if edited or row.sign != "!":
            yield from added
            added = []
            yield Line(row.sign, edited or new, heading)
        else:
            if row.old is not None:
                yield Line("-", old, heading)
            if row.new is not None:
                added.append(Line("+", new, heading))
        if change.markdown and row.new and is_heading(row.new):
            heading = row.new
    yield from added


def _spans(change: Change, text: str | None) -> list[Span]:
    if text is None:
        return []
    if change.is_price:
        return [Span(amounts.as_price(text))]
    if change.markdown:
        return spans(text, change.dialect)
    return [Span(text.expandtabs(change.tabsize))]


def _verbatim(line: str) -> Line:
    match = VALUE_CHANGE.fullmatch(line)
    if not match:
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
        before, after = row.old, row.new
        old, new = [Span(before)], [Span(after)]
    found = words.phrases(before, after)
    if not words.is_edit(found):
        if max(len(before), len(after)) > _SHORT:
            return None
        found = [("-", before), ("+", after)]
    stacks = {"-": old[::-1], "+": new[::-1]}
    stacks[" "] = stacks["+"]
    merged = []
    for sign, text in found:
        merged += [span._replace(sign=sign) for span in _take(stacks[sign], len(text))]
        if sign == " ":
            _take(stacks["-"], len(text))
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
