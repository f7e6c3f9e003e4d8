"""Repairs the ways in which real feeds fail to be XML.

A parser that merely recovers drops text after each fault, and whole entries after an unclosed tag.
"""

import re
from html.entities import html5

from webfresh.errors import CheckError
from webfresh.pipeline.filters import trees
from webfresh.pipeline.filters.trees import Element

_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.S)
_AMPERSAND = re.compile(r"&(?!#[0-9]+;|#x[0-9a-fA-F]+;)(\w{1,32};)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_TEXT_ELEMENT = re.compile(
    r"(<(title|description|summary|content|content:encoded)(?:\s[^<>]*)?(?<!/)>)"
    r"((?:[^<]|<(?!/?(?:\2|item|entry)[\s>]))*+)(?=</\2>)"
)


def parse(source: str, root: re.Match[str]) -> tuple[Element, bool]:
    """The tree, and whether it had to be repaired. `root` has found the first tag, and its name."""
    try:
        return trees.parse(source, "xml"), False
    except CheckError:
        # Half an entry would be taken for an update.
        if not re.search(rf"</(?:[\w.-]+:)?{re.escape(root[1])}\s*>", source, re.I):
            raise CheckError("the document is cut short") from None
    repaired = _TEXT_ELEMENT.sub(lambda match: match[1] + _escaped(match[3]), repair_characters(source[root.start() :]))
    return trees.parse(repaired, "xml", recover=True), True


def repair_characters(source: str) -> str:
    """Bare `&`, HTML's entities, and control characters."""
    parts = _CDATA.split(_CONTROL.sub("", source))
    parts[::2] = [_AMPERSAND.sub(_as_numbers, part) for part in parts[::2]]
    return "".join(parts)


def count_entries(source: str) -> int:
    markup = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", "".join(_CDATA.split(source)[::2]))
    return len(re.findall(r"(?i)<(?:item|entry)[\s>]", markup))


def _as_numbers(match: re.Match[str]) -> str:
    known = html5.get(match[1] or "")
    return "".join(f"&#{ord(each)};" for each in known) if known else f"&#38;{match[1] or ''}"


def _escaped(text: str) -> str:
    """A title or a text, with its HTML escaped unless that is sound, so that it reads as in a sound feed."""
    parts = _CDATA.split(text)
    if any("<" in part for part in parts[::2]):
        try:
            trees.parse(f"<text>{text}</text>", "xml")
        except CheckError:
            parts[::2] = [part.replace("<", "&#60;") for part in parts[::2]]
    return "".join(parts)
