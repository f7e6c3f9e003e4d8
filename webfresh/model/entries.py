"""The entries of a feed, a list page or a sitemap."""

from typing import Literal, NamedTuple

from msgspec import Struct


class Enclosure(Struct, frozen=True):
    """A file that comes with an entry, such as a podcast's episode."""

    url: str
    media_type: str = ""
    length: int = 0  # in bytes


class Entry(Struct, frozen=True):
    """An entry as it is reported."""

    id: str
    title: str
    link: str
    date: str
    summary: str
    updated: bool = False
    removed: bool = False
    author: str = ""
    content: str = ""  # HTML, as the source wrote it
    enclosures: tuple[Enclosure, ...] = ()


class Written(NamedTuple):
    """The fields of a feed's entry, before any cleaning."""

    id: str
    title: str
    link: str
    date: str
    summary: str
    content: str
    author: str = ""
    base: str = ""  # of a relative link
    plain: tuple[str, ...] = ()  # the fields that the feed declares to be text, not HTML
    enclosures: tuple[Enclosure, ...] = ()


class Item(Struct, frozen=True, gc=False):
    """An entry as its source gives it."""

    id: str  # the link, if it has no other
    title: str
    link: str
    date: str
    text: str
    wanted: bool = True  # by the filter's include and exclude
    id_by: Literal["user", "source", "link"] = "source"  # what vouches for `id`, the most trusted first
    written: Written | None = None
    is_start: bool = False  # `text` may be only that, and the rest is cleaned from `written` when it is needed
    key: str = ""  # the words that it is known by, where no id or link can be trusted
    section: str = ""  # the heading that it is under, if the list has several
    page: int = 0  # of the list, counted from 0


class Place(Struct, frozen=True):
    """Where in a document its list is. This is remembered, so that the next check finds the same list."""

    groups: list[str] = []  # paths in JSON, fingerprints of paths in HTML; the main one first
    score: float = 0  # the best that the list has had
    other_links: list[int] = []  # hashes of the page's links outside it
    other_texts: list[int] = []  # and of its texts there
    columns: list[str] = []  # where the items have their titles and links
    method: int = 1  # of naming and scoring lists; the rest means nothing to another


class Entries(Struct, frozen=True):
    text: str  # the wanted ones, as lines
    items: list[Item]
    new_only: bool = False  # whether updates are left out
    ttl: float = 0  # seconds for which the source asks to be left alone
    tells_removed: bool = False  # whether an entry that leaves is news
    is_index: bool = False  # of sitemaps: its items are the sitemaps that it names
    place: Place | None = None  # if no selector said where the list is
    is_guess: bool = False  # the list was not where it had been, and this may be another
    doubt: str = ""  # for the user, if the list was sought afresh and another is about as likely
    pages: int = 1  # that were read
