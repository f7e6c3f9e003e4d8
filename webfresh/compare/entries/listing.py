"""Entries as lines of text, and the choice of them by `include` and `exclude`."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from webfresh.extract.feeds.cleaning import SUMMARY, whole_text
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entry, Item


def chosen(items: list[Item], include: tuple[str, ...], exclude: tuple[str, ...]) -> list[Item]:
    """The same items, with `wanted` set."""
    if not include and not exclude:
        return items
    included, excluded = ([re.compile(pattern).search for pattern in patterns] for patterns in (include, exclude))

    def is_wanted(item: Item) -> bool:
        whole = f"{item.title}\n{item.link}\n{whole_text(item)}"
        return (not included or any(each(whole) for each in included)) and not any(each(whole) for each in excluded)

    return [item if is_wanted(item) else replace(item, wanted=False) for item in items]


def as_text(items: Iterable[Item]) -> str:
    return "\n".join(_lines(item, item.title, _shortened(item.text)) for item in items if item.wanted)


def summarise(item: Item, *, updated: bool = False) -> Entry:
    return Entry(item.id, item.title, item.link, item.date, _shortened(item.text), updated)


def as_change(entries: list[Entry]) -> Change:
    marked = [
        ("-" if entry.removed else "+") + line
        for entry in entries
        for line in _lines(entry, (entry.title or "(no title)") + " (updated)" * entry.updated, entry.summary).split(
            "\n"
        )
    ]
    return Change([Hunk(0, 0, marked)] if entries else [], ranges=False, entries=entries)


def _lines(entry: Item | Entry, heading: str, summary: str) -> str:
    link = entry.link if entry.link != entry.title else ""
    return "\n  ".join(filter(None, (heading or "(no title)", link, entry.date, summary)))


def _shortened(text: str) -> str:
    return text if len(text) <= SUMMARY else text[:SUMMARY].rsplit(" ", 1)[0] + "…"
