"""What is remembered of a job's entries: for each, a hash of every thing that may tell it from another."""

import re
import struct
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, msgpack

from webfresh.extract.feeds.fields import addresses_of, spaced, steady, whole_text
from webfresh.model.entries import Item, Place
from webfresh.model.job import Job
from webfresh.util.relative_times import without_relative_times
from webfresh.util.text import encode, pack, unpack, without_matches

_TAG = b"entries2"  # starts a stored memory
_ARTICLE = 400  # characters
_QUERY = re.compile(r"\?\S*")
_URL = re.compile(r"https?://[^\s<>\"]+")
_TELLING = ("raw", "id", "place", "title", "text")
Label = tuple[str, str, str]  # id, title and link, the first two empty if they are the link


class Mark(NamedTuple):
    """The hashes of one entry. Each is 0 if the entry has no such thing."""

    raw: int  # the whole entry as it is written; one that is known by this needs no further look
    id: int  # its own, or else its link
    link: int
    place: int  # the link without its host
    title: int
    text: int
    date: int
    addresses: int  # those in the text
    paths: int  # the link and the addresses, without hosts and queries


_LAYOUT = struct.Struct(f"{len(Mark._fields)}Q")
SIZE = _LAYOUT.size
HASH_SIZE = 8
OUTLINE_SIZE = 3 * HASH_SIZE


class Memory(Struct, frozen=True):
    """The entries that a job has seen."""

    rules: str = ""  # a fingerprint of what the marks depend on
    present: bytes = b""  # the marks of the last check
    departed: bytes = b""  # the latest first
    labels: list[Label | None] = []  # one for each present entry, if its removal is to be reported
    imported: bytes = b""  # the outlines of entries that are known by nothing more
    place: Place | None = None

    def encode(self) -> bytes:
        return _TAG + pack(msgpack.encode(self))


def recall(data: bytes | None) -> Memory:
    if not data:
        return Memory()
    return msgpack.decode(unpack(data.removeprefix(_TAG)), type=Memory)


def as_bytes(marks: list[Mark]) -> bytes:
    return b"".join([_LAYOUT.pack(*mark) for mark in marks])


def from_bytes(data: bytes) -> list[Mark]:
    return [tuple.__new__(Mark, values) for values in _LAYOUT.iter_unpack(data)]


def related(data: bytes, to: list[Mark]) -> tuple[list[Mark], bytes]:
    """The marks that have something telling in common with these, and the others, which are not unpacked."""
    if not data or not to:
        return [], data
    numbers = memoryview(data).cast("Q")
    rows: set[int] = set()
    for column in map(Mark._fields.index, _TELLING):
        clues = {mark[column] for mark in to} - {0}
        values = numbers[column :: len(Mark._fields)]
        if not clues.isdisjoint(values):
            rows.update(row for row, value in enumerate(values) if value in clues)
    starts = [row * SIZE for row in sorted(rows)]
    found = b"".join(data[start : start + SIZE] for start in starts)
    others = b"".join(data[start + SIZE : end] for start, end in pairwise([-SIZE, *starts, len(data)]))
    return from_bytes(found), others


def hashed(text: str) -> int:
    if not text:
        return 0
    return int.from_bytes(sha256(text.encode("utf-8", "surrogatepass")).digest()[:HASH_SIZE])


def raw_hash(job: Job, item: Item) -> int:
    body = f"{item.text}\0"
    if item.written:
        body = f"{item.written.summary}\0{item.written.content}"
    return hashed(job.secrets.redact(f"{item.id}\0{item.title}\0{item.link}\0{item.date}\0{body}"))


def mark_of(job: Job, item: Item, raw: int) -> Mark:
    identity = without_noise(job, item.id)
    host, place = steady(without_noise(job, item.link))
    title = spaced(without_noise(job, item.title))
    text = spaced(without_noise(job, whole_text(item)))
    date = spaced(without_noise(job, item.date))
    addresses = " ".join([_relative(host, without_noise(job, address)) for address in addresses_of(item)])
    if item.title == item.link:
        title = ""
    of_identity = hashed("".join(steady(identity)))
    if item.key:
        of_identity = _hashed_words(spaced(without_noise(job, item.key)), host)
    # An article's "a week ago" was written once, and the search for it is slow.
    is_article = item.written is not None and len(text) > _ARTICLE
    return Mark(
        raw,
        id=of_identity,
        link=hashed(host + place),
        place=hashed(place),
        title=_hashed_words(title, host),
        text=_hashed_words(text, host, may_age=not is_article),
        date=_hashed_words(date, host, may_age=not date.endswith("+00:00")),
        addresses=hashed(addresses),
        paths=hashed(_QUERY.sub("", f"{place} {addresses}".rstrip())),
    )


def link_hash(job: Job, link: str) -> int:
    """As in the mark of an entry with this link."""
    return hashed("".join(steady(without_noise(job, link))))


def outline_of(job: Job, item: Item) -> bytes:
    """The hashes of an entry's link, title and text, just as they read."""
    parts = (without_noise(job, part) for part in (item.link, item.title, whole_text(item)))
    return b"".join(sha256(encode(part)).digest()[:HASH_SIZE] for part in parts)


def without_noise(job: Job, text: str) -> str:
    """The text without the job's secrets and ignored text."""
    if not text:
        return ""
    return without_matches(job.comparison.ignore_text, job.secrets.redact(text))


def _hashed_words(text: str, host: str, *, may_age: bool = True) -> int:
    if "://" in text:
        text = _URL.sub(lambda url: _relative(host, url[0]), text)
    if text and may_age:
        text = without_relative_times(text)
    return hashed(text)


def _relative(host: str, address: str) -> str:
    other, rest = steady(address)
    if other == host:
        return rest
    return other + rest
