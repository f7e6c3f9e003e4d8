"""The entries of a feed, a list page or a sitemap."""

from typing import Literal, NamedTuple

from msgspec import Struct


class Entry(Struct, frozen=True):
    """An entry as it is reported."""

    id: str
    title: str
    link: str
    date: str
    summary: str
    updated: bool = False
    removed: bool = False


class Written(NamedTuple):
    """The fields of a feed's entry, before any cleaning."""

    id: str
    title: str
    link: str
    date: str
    summary: str
    content: str
    base: str = ""  # of a relative link
    plain: tuple[str, ...] = ()  # the fields that the feed declares to be text, not HTML


class Item(Struct, frozen=True, gc=False):
    """An entry as its source gives it."""

    id: str  # the link, if it has no other
    title: str
    link: str
    date: str
    text: str  # of a feed's entry only the start: the rest is cleaned from `written` when it is needed
    wanted: bool = True  # by the filter's include and exclude
    id_by: Literal["user", "source", "link"] = "source"  # what vouches for `id`, the most trusted first
    written: Written | None = None
    group: str = ""  # where in the document its list is, if no selector said so


class Entries(Struct, frozen=True):
    text: str  # the wanted ones, as lines
    items: list[Item]
    new_only: bool = False  # whether updates are left out
    ttl: float = 0  # seconds for which the source asks to be left alone
    tells_removed: bool = False  # whether an entry that leaves is news
    is_index: bool = False  # of sitemaps: its items are the sitemaps that it names
    other_links: list[str] = []  # of a page whose list was found without a selector: those outside that list
