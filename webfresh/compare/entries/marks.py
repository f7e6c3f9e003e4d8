"""What is remembered of an entry: a hash of each thing that may tell it from another."""

import re
from hashlib import sha256
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.compare.noise import without_ignored_text
from webfresh.extract.feeds.cleaning import addresses_of, spaced, whole_text
from webfresh.extract.feeds.links import steady
from webfresh.model.entries import Item
from webfresh.model.job import Job
from webfresh.util.relative_times import without_relative_times

_ARTICLE = 400  # characters
_QUERY = re.compile(r"\?\S*")
_URL = re.compile(r"https?://[^\s<>\"]+")


class Mark(NamedTuple):
    """Each is 0 if the entry has no such thing."""

    raw: int  # the whole entry as it is written; one that is known by this needs no further look
    id: int  # its own, or else its link
    link: int
    place: int  # the link without its host
    title: int
    text: int
    date: int
    addresses: int  # those in the text
    paths: int  # the link and the addresses, without hosts and queries


_LAYOUT = Struct(f"{len(Mark._fields)}Q")
SIZE = _LAYOUT.size


def as_bytes(marks: list[Mark]) -> bytes:
    return b"".join([_LAYOUT.pack(*mark) for mark in marks])


def from_bytes(data: bytes) -> list[Mark]:
    return [tuple.__new__(Mark, values) for values in _LAYOUT.iter_unpack(data)]


def hashed(text: str) -> int:
    return int.from_bytes(sha256(text.encode("utf-8", "surrogatepass")).digest()[:8]) if text else 0


def related(data: bytes, to: list[Mark]) -> tuple[list[Mark], bytes]:
    """The marks that have something telling in common with these, and the others, which are not unpacked."""
    numbers, size = memoryview(data).cast("Q"), SIZE
    rows: set[int] = set()
    for column in map(Mark._fields.index, ("raw", "id", "place", "title", "text")) if data and to else ():
        clues, values = {mark[column] for mark in to} - {0}, numbers[column :: len(Mark._fields)]
        if not clues.isdisjoint(values):
            rows.update(row for row, value in enumerate(values) if value in clues)
    starts = [row * size for row in sorted(rows)]
    others = (data[start + size : end] for start, end in pairwise([-size, *starts, len(data)]))
    return from_bytes(b"".join(data[start : start + size] for start in starts)), b"".join(others)


def raw_hash(job: Job, item: Item) -> int:
    summary, content = (item.written.summary, item.written.content) if item.written else (item.text, "")
    return hashed(job.secrets.redact(f"{item.id}\0{item.title}\0{item.link}\0{item.date}\0{summary}\0{content}"))


def mark_of(job: Job, item: Item, raw: int) -> Mark:
    id_, link, title, text, date = item.id, item.link, item.title, whole_text(item), item.date
    addresses = addresses_of(item.written) if item.written else []
    if job.secrets.pairs or job.secrets.passing or job.comparison.ignore_text:
        id_, link, *addresses = (without_noise(job, each) for each in (id_, link, *addresses))
        title, text, date = (spaced(without_noise(job, each)) for each in (title, text, date))
    host, place = steady(link)
    in_text = " ".join([_relative(host, address) for address in addresses])
    paths = f"{place} {in_text}".rstrip()
    of_link, of_place = hashed(host + place), hashed(place)
    return Mark(
        raw,
        of_link if item.id == item.link else hashed("".join(steady(id_))),
        of_link,
        of_place,
        _words(title, host) if item.title != item.link else 0,
        # An article's "a week ago" was written once, and the search for it is slow.
        _words(text, host, may_age=not item.written or len(text) <= _ARTICLE),
        hashed(date) if date.endswith("+00:00") else _words(date, host),
        hashed(in_text),
        hashed(_QUERY.sub("", paths)) if in_text or "?" in place else of_place,
    )


def _words(text: str, host: str, *, may_age: bool = True) -> int:
    if "://" in text:
        text = _URL.sub(lambda url: _relative(host, url[0]), text)
    return hashed(without_relative_times(text) if text and may_age else text)


def _relative(host: str, address: str) -> str:
    other, rest = steady(address)
    return rest if other == host else other + rest


def without_noise(job: Job, text: str) -> str:
    return without_ignored_text(job.comparison, job.secrets.redact(text)) if text else ""


def shown(job: Job, item: Item) -> Item:
    """With its whole text, and without secrets and ignored text. The link has to work, and so keeps the latter."""
    redact = job.secrets.redact
    title, text = (spaced(without_noise(job, each)) for each in (item.title, whole_text(item)))
    return replace(item, id=redact(item.id), title=title, link=redact(item.link), date=redact(item.date), text=text)
