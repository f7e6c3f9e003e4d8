"""The entries of a feed, a list page or a sitemap."""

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


class Item(Struct, frozen=True):
    """An entry in full, as its source gives it."""

    id: str
    title: str
    link: str
    date: str
    text: str
    wanted: bool = True  # by the filter's include and exclude


class Entries(Struct, frozen=True):
    text: str  # the wanted ones, as lines
    items: list[Item]
    new_only: bool = False
    ttl: float = 0  # seconds for which the source asks to be left alone
    tells_removed: bool = False  # whether an entry that leaves is news
    is_index: bool = False  # of sitemaps: its items are the sitemaps that it names
