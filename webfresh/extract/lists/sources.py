"""Reads a list from wherever it is: a page, JSON, JSON in a page's script, or HTML in a JSON string."""

import json
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import steady
from webfresh.extract.json_data import load_json
from webfresh.extract.lists import DATE, FILE, LONGEST_TITLE, METHOD, Choice, Paths, is_json, json_lists
from webfresh.extract.lists.html_lists import HtmlList
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries, Item, Place
from webfresh.util import jsontext
from webfresh.util.text import one_line

_ASSIGNED = re.compile(r"""(?:^\s*|(?P<name>\w+)["']?\]?\s*=\s*)(?=\[?\s*\{\s*")""")
_MOST_ASSIGNMENTS = 5  # of a script, that are tried as JSON
_CHANGING_NAME = re.compile(r"(?<![a-z])(?:latest|current|newest|today|aktuell)", re.I)
_WORD = re.compile(r"[^\W\d_]{3,}")
_SLUG_WORDS = 3  # an address with so many is about one thing


class Source:
    """A document that has a list in it."""

    def __init__(self, payload: Payload) -> None:
        self._payload = payload
        self._text = payload.text
        self._is_json = is_json(self._text)
        self._memory = marks.recall(payload.memory)
        self._last = self._memory.place or Place(method=METHOD)

    def entries(self, paths: Paths) -> Entries:
        """Still without their text."""
        if self._reads_json(paths):
            found = json_lists.read_json(self._values, self._payload.url, paths, self._last)
        else:
            found = self._html.entries(paths)
        sharing = Counter(item.link for item in found.items)
        items = [self._shortened(_identified(item, sharing[item.link])) for item in found.items]
        is_chosen_now = found.place and found.place.groups and not self._last.groups
        if is_chosen_now:
            return replace(found, items=items, doubt=self._doubt())
        return replace(found, items=items)

    def choices(self) -> list[Choice]:
        """The list that is found, and then any others that are about as likely to be meant."""
        if not self._reads_json(Paths()):
            found = self._html.choices()
            is_selectable = not self._is_json or isinstance(self._values[0], str)
        else:
            found = json_lists.choices(self._values, self._payload.url)
            is_selectable = self._is_json and len(self._values) == 1  # a selector does not reach into scripts
        if not is_selectable:
            found = found[:1]
        redact = self._payload.job.secrets.redact
        # A page must not name a variable.
        found = [each for each in found if "${" not in each.selector and redact(each.selector) == each.selector]
        return [each._replace(titles=list(map(redact, each.titles))) for each in found]

    def is_subject(self) -> bool:
        """Whether the list is what a page is about, and not just something that it has."""
        return self._html.is_subject()

    def _doubt(self) -> str:
        """A wrong list looks like a healthy job, so a close choice is not made in silence."""
        if not self._reads_json(Paths()) and not (self._html.found and self._html.found.others):
            return ""
        choices = self.choices()
        if len(choices) < 2:
            return ""
        watched, *others = choices
        offers = (f"There is another, of {each}\nTo watch that instead: {each.as_yaml()}" for each in others)
        return "\n".join((f"Watching a list of {watched}", *offers))

    def _shortened(self, item: Item) -> Item:
        """A secret that was cut in two could no longer be found, so it goes first."""
        redact = self._payload.job.secrets.redact
        text = redact(item.text)
        if len(item.title) <= LONGEST_TITLE or item.title == item.link:
            return replace(item, text=text)
        title = redact(item.title)
        if title != text:
            text = f"{text} {title}".lstrip()  # its start is shown already
        return replace(item, title=one_line(title, LONGEST_TITLE), text=text)

    def _reads_json(self, paths: Paths) -> bool:
        """A list stays in the form in which it was found. At first, the document's own form goes before the other."""
        if paths.selector:
            return self._is_json and not isinstance(self._values[0], str)
        if self._last.groups and self._last.method == METHOD:
            return json_lists.is_path(self._last.groups[0])
        if self._is_json:
            return not self._markup or json_lists.has_clear_list(self._values[0]) or not self._html.found
        return not self._html.is_clear() and json_lists.has_clear_list(self._values[0])

    @cached_property
    def _values(self) -> list[Any]:
        if self._is_json:
            values: list[Any] = load_json(self._text, jsontext.read_all)
            return values
        return [_data_in_scripts(self._html)]

    @cached_property
    def _markup(self) -> str:
        if not self._is_json:
            return self._text
        if len(self._values) > 1 and not isinstance(self._values[0], str):
            return ""
        return "".join(map(json_lists.markup_in, self._values))

    @cached_property
    def _html(self) -> HtmlList:
        return HtmlList(self._markup, self._payload, self._memory)


def _data_in_scripts(html: HtmlList) -> dict[str, Any]:
    """The JSON that each script is or assigns, by its name."""
    found: dict[str, Any] = {}
    for script in html.page.scripts:
        code = script.text()
        for start, _ in zip(_ASSIGNED.finditer(code), range(_MOST_ASSIGNMENTS), strict=False):
            with suppress(ValueError, RecursionError):
                value, _ = json.JSONDecoder().raw_decode(code, start.end())
                name = start["name"] or script.id or "script"
                while name in found:
                    name += "_"
                found[name] = value
                break
    return found


def _identified(item: Item, sharing: int) -> Item:
    """Says how far an item's link can stand for the id that it lacks."""
    if item.id_by != "source" or item.id != item.link:
        return item
    if sharing > 1:
        return replace(item, id_by="link")
    if _may_be_reused(item.link, item.title):
        return replace(item, key=" ".join((item.link, item.title, *DATE.findall(item.text))))
    return item


def _may_be_reused(link: str, title: str) -> bool:
    """Whether the address is one like `latest.pdf`, which does not say what entry it is for."""
    name = steady(link)[1].rpartition("/")[2]
    words = _WORD.findall(name.lower())
    if any(map(str.isdigit, FILE.sub("", name))):
        return False
    if FILE.search(name):
        return True
    if len(words) > _SLUG_WORDS:
        return False
    return bool(_CHANGING_NAME.search(name)) or not any(word in title.lower() for word in words)
