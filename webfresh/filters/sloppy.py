"""Mends the ways in which real feeds fail to be XML.

A parser that merely recovers drops text after each fault, and whole entries after an unclosed tag.
"""

import re
from html.entities import html5

_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.S)
_AMPERSAND = re.compile(r"&(?!#[0-9]+;|#x[0-9a-fA-F]+;)(\w{1,32};)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_TEXT_ELEMENT = re.compile(
    r"(<(title|description|summary|content|content:encoded)(?:\s[^<>]*)?(?<!/)>)"
    r"((?:[^<]|<(?!/?(?:\2|item|entry)[\s>]))*+)(?=</\2>)"
)


def mend_characters(source: str) -> str:
    """Bare `&`, HTML's entities, and control characters."""
    parts = _CDATA.split(_CONTROL.sub("", source))
    parts[::2] = [_AMPERSAND.sub(_as_numbers, part) for part in parts[::2]]
    return "".join(parts)


def mend_markup(source: str) -> str:
    """HTML that stands unescaped in a title or a text."""
    return _TEXT_ELEMENT.sub(lambda match: match[1] + _escaped(match[3]), source)


def count_entries(source: str) -> int:
    return len(re.findall(r"<(?:item|entry)[\s>]", "".join(_CDATA.split(source)[::2])))


def _as_numbers(match: re.Match[str]) -> str:
    known = html5.get(match[1] or "")
    return "".join(f"&#{ord(each)};" for each in known) if known else f"&#38;{match[1] or ''}"


def _escaped(text: str) -> str:
    parts = _CDATA.split(text)
    parts[::2] = [part.replace("<", "&#60;") for part in parts[::2]]
    return "".join(parts)
