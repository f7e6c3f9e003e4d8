"""Repairs the ways in which real feeds fail to be XML.

A parser that merely recovers drops text after each fault, and whole entries after an unclosed tag.
"""

import html
import re
import sys
from collections import Counter
from contextlib import suppress
from html.entities import html5

from webfresh.errors import CheckError
from webfresh.extract import trees
from webfresh.extract.trees import Element

# Most feeds need none of these, so `re` compiles them on first use.
_CDATA = r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))"
_AMPERSAND = r"&(?!#[0-9]+;|#x[0-9a-fA-F]+;)(\w{1,32};)?"
_NUMBERED = r"(?:&#(?:[0-9]+|x[0-9a-fA-F]+);)+"
_CONTROL = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_TEXT_ELEMENT = (
    r"(<(title|description|summary|content|content:encoded)(?:\s[^<>]*)?(?<!/)>)"
    r"((?:[^<]|<(?!/?(?:\2|item|entry)[\s>]))*+)(?=</\2>)"
)
_NAME = r"[^\W\d][\w.:-]*+"
# Atomic groups, so that a tag that is never closed costs no backtracking.
# A value may hold whole tags, and quotes that neither another attribute nor the tag's end follows.
_QUOTED = (
    r"""{0}(?>(?:[^{0}<]++|<(?!/?(?:item|entry|outline)\b)(?:/?[a-zA-Z]\w*+(?:\s[^<>]*+)?>)?"""
    r"""|{0}(?!\s*+(?:/?>|[\w.:-]++\s*=\s*["'])|(?>(?:\s++[\w.:-]++(?:=[^\s"'<>]++)?)+)(?:\s*/?>|=))){{0,500}}){0}"""
)
_VALUE = "|".join((_QUOTED.format('"'), _QUOTED.format("'"), r"""(?>(?:[^\s"'<>/]|/(?!>))+)"""))
_ATTRIBUTE = rf"({_NAME})(?:\s*+=\s*+({_VALUE}))?"
_MARKUP = (
    r"(?s)(?P<data><!\[CDATA\[.*?(?:\]\]>|\Z))|(?P<aside><!--.*?(?:-->|\Z)|<[?!][^<>]*+>)"
    rf"|<(?P<end>/)?(?P<name>{_NAME})(?P<attributes>(?>(?:\s*+{_ATTRIBUTE})*))\s*+(?P<empty>/)?>|<|\]\]>"
)
_IN_VALUE = str.maketrans({"<": "&#60;", "\n": " ", '"': "&#34;"})
_RECORDS = ("item", "entry", "url", "sitemap")  # they follow one another, and never nest
_CONTAINERS = ("channel", "body", "outline", "item", "entry")


def parse(source: str, root: re.Match[str]) -> tuple[Element, bool]:
    """The tree, and whether it had to be repaired. `root` has found the first tag, and its name."""
    if "<html" not in source[: root.start()].lower():
        with suppress(CheckError):
            return trees.parse(source, "xml"), False
    # Half an entry would be taken for an update.
    end = rf"</(?:[\w.-]+:)?{re.escape(root[1])}\s*>"
    if root[1].lower() == "rss":
        end += r"|</channel\s*>"
    if not re.search(end, source, re.I):
        raise CheckError("the document is cut short")
    repaired = repair_characters(source[root.start() :])
    repaired = re.sub(_TEXT_ELEMENT, lambda match: match[1] + _escaped(match[3]), repaired)
    return trees.parse(_balanced(repaired), "xml", recover=True), True


def repair_characters(source: str) -> str:
    """Bare `&`, HTML's entities, and characters that XML forbids."""
    parts = re.split(_CDATA, re.sub(_CONTROL, "", source))
    parts[::2] = [re.sub(_NUMBERED, _allowed, re.sub(_AMPERSAND, _as_numbers, part)) for part in parts[::2]]
    return "".join(parts)


def count_entries(source: str) -> int:
    markup = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", "".join(re.split(_CDATA, source)[::2]))
    return len(re.findall(r"(?i)<(?:item|entry)[\s>]", markup))


def _as_numbers(match: re.Match[str]) -> str:
    name = match[1] or ""
    if name in html5:
        return _references(html5[name])
    return f"&#38;{name}"


def _references(text: str) -> str:
    return "".join(f"&#{ord(character)};" for character in text)


def _escaped(text: str) -> str:
    """A title or a text, with its HTML escaped unless that is sound, so that it reads as in a sound feed."""
    parts = re.split(_CDATA, text)
    if any("<" in part for part in parts[::2]):
        try:
            trees.parse(f"<text>{text}</text>", "xml")
        except CheckError:
            parts[::2] = [part.replace("<", "&#60;") for part in parts[::2]]
    return "".join(parts)


def _allowed(match: re.Match[str]) -> str:
    """A run of character references, with the halves of UTF-16 pairs joined."""
    numbers = map(_code_point, match[0][2:-1].split(";&#"))
    text = "".join(chr(number) for number in numbers if number <= sys.maxunicode)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _references(re.sub(_CONTROL, "", text))


def _code_point(digits: str) -> int:
    if digits.startswith("x"):
        return int(digits[1:], 16)
    return int(digits[:9])


def _balanced(source: str) -> str:
    """With every attribute quoted and every element closed, up to the end of the first."""
    parts: list[str] = []
    opened: list[tuple[str, int]] = []  # each with the place in `parts` of the text that follows its tag
    depths: Counter[str] = Counter()

    def close(name: str) -> None:
        while True:
            inner, place = opened.pop()
            depths[inner] -= 1
            if inner == name or inner in _CONTAINERS:
                parts.append(f"</{inner}>")
            else:  # it holds its own text, and not the elements after it
                parts[place] += f"</{inner}>"
            if inner == name:
                return

    at = 0
    for match in re.finditer(_MARKUP, source):
        parts.append(source[at : match.start()])
        at = match.end()
        name = match["name"]
        breaks = "\n" * match[0].count("\n")  # so that elements keep their line numbers
        if match["aside"]:
            parts.append(breaks)
        elif not name:
            parts.append(match["data"] or html.escape(match[0]))
        elif match["end"]:
            if depths[name]:
                close(name)
        else:
            if name in _RECORDS and depths[name]:
                close(name)
            parts.append(f"<{name}{_attributes(match['attributes'])}{breaks}{match['empty'] or ''}>")
            if not match["empty"]:
                opened.append((name, len(parts)))
                depths[name] += 1
        if not opened:
            break
    if opened[1:]:
        raise CheckError("the document is cut short")
    return "".join(parts) + "".join(f"</{name}>" for name, _ in opened)


def _attributes(written: str) -> str:
    """Each quoted, and only the first of a name."""
    found: dict[str, str] = {}
    for name, value in re.findall(_ATTRIBUTE, f"{written}>"):
        if value.startswith(("'", '"')):
            value = value[1:-1]
        found.setdefault(name, value)
    return "".join(f' {name}="{value.translate(_IN_VALUE)}"' for name, value in found.items())
