"""What is remembered of an entry: a hash of each thing that may tell it from another."""

import re
from hashlib import sha256
from struct import Struct
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.model.entries import Item
from webfresh.model.job import Job
from webfresh.pipeline.entries.cleaning import addresses_of, spaced, whole_text
from webfresh.pipeline.entries.links import steady
from webfresh.pipeline.noise import without_ignored_text
from webfresh.util.relative_times import without_relative_times
from webfresh.util.text import encode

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


_LAYOUT = Struct(f"<{len(Mark._fields)}Q")


def as_bytes(marks: list[Mark]) -> bytes:
    return b"".join([_LAYOUT.pack(*mark) for mark in marks])


def from_bytes(data: bytes) -> list[Mark]:
    return [tuple.__new__(Mark, values) for values in _LAYOUT.iter_unpack(data)]


def hashed(text: str) -> int:
    return int.from_bytes(sha256(encode(text)).digest()[:8]) if text else 0


def raw_hash(job: Job, item: Item) -> int:
    text = f"{item.written.summary}\0{item.written.content}" if item.written else item.text
    return hashed(job.secrets.redact(f"{item.id}\0{item.title}\0{item.link}\0{item.date}\0{text}"))


def mark_of(job: Job, item: Item, raw: int) -> Mark:
    def parts(link: str) -> tuple[str, str]:
        return steady(without_noise(job, link))

    def relative(address: str) -> str:
        other, rest = parts(address)
        return rest if other == host else other + rest

    def words(text: str) -> int:
        text = without_noise(job, text)
        text = _URL.sub(lambda url: relative(url[0]), text) if "://" in text else text
        return hashed(spaced(without_relative_times(text))) if text else 0

    host, place = parts(item.link)
    link = hashed(host + place)
    addresses = [relative(address) for address in addresses_of(item.written)] if item.written else []
    return Mark(
        raw,
        link if item.id == item.link else hashed("".join(parts(item.id))),
        link,
        hashed(place),
        words(item.title) if item.title != item.link else 0,
        words(whole_text(item)),
        words(item.date),
        hashed(" ".join(addresses)),
        hashed(" ".join(each.partition("?")[0] for each in (place, *addresses))),
    )


def without_noise(job: Job, text: str) -> str:
    return without_ignored_text(job.comparison, job.secrets.redact(text)) if text else ""


def shown(job: Job, item: Item) -> Item:
    """With its whole text, and without secrets and ignored text. The link has to work, and so keeps the latter."""
    redact = job.secrets.redact
    title, text = (spaced(without_noise(job, each)) for each in (item.title, whole_text(item)))
    return replace(item, id=redact(item.id), title=title, link=redact(item.link), text=text)
