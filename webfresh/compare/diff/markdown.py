"""Reads a line of Markdown as styled text. A diff has only some lines of a document, so each is read alone."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_HEADING = re.compile(r"(?: *(?:[*+-]|[0-9]+\.) )? {0,3}#{1,6} +(?=\S)")
_BOLD_LINE = re.compile(r"\*\*[^*]{1,100}\*\*:?")
_BULLET = re.compile(r"( *)[*+-] +")
_RULE = re.compile(r"[-|:* ]{3,}")
_MARKUP = re.compile(r"[*_`\[<\\~]|&#?\w+;")
_STYLES = {"strong": "b", "em": "i", "s": "s"}
_LONGEST = 20_000


class Span(NamedTuple):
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


def plain(line: str) -> str:
    return "".join(span.text for span in spans(line))


def spans(line: str) -> list[Span]:
    if heading := _HEADING.match(line):
        return _inline(line[heading.end() :], ["b"])
    if is_rule(line):
        return [Span(line)]
    if bullet := _BULLET.match(line):
        return [Span(f"{bullet[1][2:]}• "), *_inline(line[bullet.end() :], [])]
    return _inline(line, [])


def _inline(text: str, tags: list[str]) -> list[Span]:
    if len(text) > _LONGEST or not _MARKUP.search(text):
        return [Span(text, tags=tuple(tags))]
    found, href = [], ""
    for token in _parser().parseInline(text)[0].children or ():
        if token.tag in _STYLES:
            (tags.append if token.nesting > 0 else tags.remove)(_STYLES[token.tag])
        elif token.tag == "a":
            href = str(token.attrs.get("href", ""))
        elif token.tag == "img":  # loading it would tell the site who reads the report
            found.append(Span(f"[{token.content or 'image'}]", " ", tuple(tags), href or str(token.attrs["src"])))
        elif token.content:
            found.append(Span(token.content, " ", (*dict.fromkeys(tags), *["code"] * (token.tag == "code")), href))
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 5}).enable("strikethrough")
    # A refused link would be left as source text. Templates link only to http and https.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser
