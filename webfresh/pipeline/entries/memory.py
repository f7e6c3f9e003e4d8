"""Which entries of a feed are new or updated, by a bounded memory of those seen."""

import html
import re
from collections import Counter
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entries, Item
from webfresh.model.job import Job
from webfresh.pipeline.entries.feed import lines, summarise
from webfresh.util.text import encode

REMEMBERED = 2000  # entries that have left the feed
_SIZE = 8


class Mark(NamedTuple):
    """What is remembered of an entry: hashes of its identity, link, title and text."""

    identity: bytes
    link: bytes
    title: bytes
    text: bytes


class News(NamedTuple):
    memory: bytes
    change: Change  # without entries if there is nothing to report
    added: list[str]  # the whole text of each new or updated entry, for alert_if
    removed: list[str]


def news(job: Job, feed: Entries, memory: bytes | None, baseline: Entries | str | None) -> News:
    """`baseline` is the last version: filtered anew if the filters have changed, else its stored text."""
    known = dict.fromkeys(_recall(memory or b""))
    if isinstance(baseline, str):  # after an import or a rollback, only the text is left
        baseline = _found_in(baseline, job, feed) if memory is None else None
    if baseline:
        known = dict.fromkeys(_mark(job, item) for item in baseline.items) | known
    present = {_mark(job, item): item for item in feed.items}
    sharing = Counter(mark.identity for mark in present)
    gone: dict[bytes, list[Mark]] = {}
    for mark in known:
        if mark not in present:
            gone.setdefault(mark.identity, []).append(mark)
    entries, added = [], []
    for mark, item in present.items():
        if mark in known:
            continue
        earlier = _earlier_form(mark, gone.get(mark.identity, []), is_unique=sharing[mark.identity] == 1)
        if earlier:
            gone[mark.identity].remove(earlier)
            del known[earlier]
        if item.wanted and not (earlier and feed.new_only) and not _is_noise(job, item.title):
            item = _redacted(job, item)
            entries.append(summarise(item, updated=earlier is not None))
            added.append(f"{item.title}\n{item.link}\n{item.text}")
    kept = [*present, *[mark for mark in known if mark not in present][:REMEMBERED]]
    hunks = [Hunk(0, 0, ["+" + line for line in lines(entries)])] if entries else []
    return News(b"".join(map(b"".join, kept)), Change(hunks, ranges=False, entries=entries), added, [])


def _found_in(text: str, job: Job, feed: Entries) -> Entries:
    """The feed with only those entries that the text names."""
    text = html.unescape(text)
    shown = ((item, _redacted(job, item)) for item in feed.items)
    return replace(feed, items=[item for item, each in shown if each.title in text and each.link in text])


def _earlier_form(mark: Mark, candidates: list[Mark], *, is_unique: bool) -> Mark | None:
    """Feeds repeat ids, so an entry is an update only of one that it also resembles."""
    for old in candidates[:REMEMBERED]:
        same_link, same_title = old.link == mark.link, old.title == mark.title
        if (same_link or same_title) if is_unique else (same_link and same_title):
            return old
    return None


def _mark(job: Job, item: Item) -> Mark:
    item = _redacted(job, item)
    link, title, text = item.link, item.title, item.text
    for pattern in job.comparison.ignore_text:
        link, title, text = (re.sub(pattern, "", part) for part in (link, title, text))
    # An entry without an id has its link for one.
    identity = item.id if item.id != item.link else link
    identity = identity or f"{title}\n{item.date}\n{text}"
    return Mark._make([sha256(encode(part)).digest()[:_SIZE] for part in (identity, link, title, text)])


def _redacted(job: Job, item: Item) -> Item:
    if not job.secrets.pairs:
        return item
    redact = job.secrets.redact
    return replace(item, id=redact(item.id), title=redact(item.title), link=redact(item.link), text=redact(item.text))


def _is_noise(job: Job, title: str) -> bool:
    return any(re.search(pattern, title) for pattern in job.comparison.ignore_lines)


def _recall(memory: bytes) -> list[Mark]:
    parts = iter([memory[at : at + _SIZE] for at in range(0, len(memory), _SIZE)])
    return list(map(Mark._make, zip(parts, parts, parts, parts, strict=True)))
