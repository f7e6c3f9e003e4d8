"""The items of lists in HTML and JSON."""

import json
import re
from typing import NamedTuple

from webfresh.util.text import one_line, plural

METHOD = 2  # of naming and scoring lists, which a remembered place depends on
LONGEST_TITLE = 200  # characters
MOST_CHOICES = 3
SHOWN_TITLES = 3  # of each choice
_SHOWN_LENGTH = 40  # characters of each
FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|csv|zip|txt|mp[34])$", re.I)
_JSON = re.compile(r"""\s*(?:\{\s*["}]|\[\s*[-\[\]{"0-9]|"\s*(?:\\[nrt]\s*)*<)""")
_FEED = re.compile(r"\s*(?:<[?!][^<>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")
_MONTH = (
    r"(?:j[aä]n|ene|f[eé][bv]|m[aä][riy]|a[pvb]r|ju[nli]|a[uog][ogû]|se[pt]|o[ckut]t|nov|d[eéi][cz])[^\W\d]{0,6}\.?"
)
DATE = re.compile(
    r"\b(?:(?:19|20)\d\d[-./年] ?\d\d?[-./月] ?\d\d?|\d\d?[-./] ?\d\d?[-./] ?(?:19|20)?\d\d\b|\d\d?月\d\d?"
    rf"|\d\d?(?:\.|st|nd|rd|th)? (?:de )?(?:{_MONTH}(?!\w)(?:,? \d{{4}})?|[^\W\d]{{3,12}},? (?:19|20)\d\d\b)"
    rf"|{_MONTH},? (?:\d{{4}}|\d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?)\b|\d+ [a-z]+ ago\b)",
    re.I,
)


class Choice(NamedTuple):
    """A list that a document may be watched for."""

    selector: str  # empty for the one that is found without
    length: int
    titles: list[str]  # the first few

    @property
    def filter(self) -> object:
        """As it is written in a job."""
        if not self.selector:
            return "items"
        return {"items": self.selector}

    def as_yaml(self) -> str:
        if not self.selector:
            return "filters: [items]"
        return f"filters: [{{items: {json.dumps(self.selector, ensure_ascii=False)}}}]"

    def __str__(self) -> str:
        shown = [one_line(title, _SHOWN_LENGTH) for title in self.titles]
        if self.length > len(shown):
            shown.append("…")
        return f"{plural(self.length, 'item')}: {'; '.join(shown)}"


class Paths(NamedTuple):
    """Where a list and the parts of its items are: CSS selectors for HTML, jq paths for JSON."""

    selector: str | None = None
    title: str | None = None
    link: str | None = None
    id: str | None = None


def is_json(text: str) -> bool:
    return bool(_JSON.match(text))


def is_feed(text: str) -> bool:
    """Whether it starts as RSS, RDF or Atom."""
    return bool(_FEED.match(text))


def split_attribute(path: str) -> tuple[str, str]:
    """`a.more@href` names an attribute of an element, and `@data-id` one of the item itself."""
    match = re.fullmatch(r"(?s)(.*?)(?<!\\)@([\w:-]+)\s*", path)
    if not match:
        return path, ""
    return match[1].strip(), match[2].lower()
