"""Which entries are new, updated or removed, by a bounded memory of those seen."""

import html
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct, msgpack
from msgspec.structs import replace

from webfresh.compare.entries import marks
from webfresh.compare.entries.listing import as_change, summarise
from webfresh.compare.entries.marks import Mark
from webfresh.compare.entries.matching import Matcher
from webfresh.errors import CheckError
from webfresh.extract.feeds.cleaning import addresses_of
from webfresh.model.changes import Change
from webfresh.model.entries import Entries, Entry, Item, Place
from webfresh.model.job import Job
from webfresh.util.text import fingerprint, pack, unpack
from webfresh.version import __version__

REMEMBERED = 2000  # entries that have left; more for a source that has had more at once
_FORMAT = b"entries2"  # the memory of 1.0 starts with a hash
Label = tuple[str, str, str]  # id, title and link, the first two empty if they are the link


class Memory(Struct, frozen=True):
    rules: str = ""  # a fingerprint of what the marks depend on
    present: bytes = b""  # the marks of the last check
    departed: bytes = b""  # the latest first
    labels: list[Label | None] = []  # one for each present entry, if its removal is to be reported
    old_marks: bytes = b""  # from 1.0
    place: Place | None = None


class News(NamedTuple):
    memory: bytes
    change: Change  # without entries if there is nothing to report
    added: list[str]  # the whole text of each new or updated entry, for alert_if
    removed: list[str]


class _Step(NamedTuple):
    memory: Memory
    arrived: list[tuple[Item, bool]]  # each with whether it is an update
    removed: list[Label]


def news(job: Job, feed: Entries, memory: bytes | None, baseline: Entries | str | None) -> News:
    """`baseline` is the last version: filtered anew if the filters have changed, else its stored text."""
    known = recall(memory)
    if isinstance(baseline, str):  # after an import or a rollback, only the text is left
        baseline = _found_in(baseline, job, feed) if memory is None else None
    if baseline:
        known = _advance(job, known, baseline).memory
    step = _Step(known, [], []) if baseline is feed else _advance(job, known, feed)
    if feed.is_guess and sum(not is_update for _, is_update in step.arrived) * 2 > len(feed.items):
        raise CheckError("items: the list is no longer where it was; give a selector for its items")
    if memory is None and baseline is None and not job.comparison.treat_new_as_changed:
        step = _Step(step.memory, [], [])  # a first check reports nothing
    entries, added, removed = [], [], []
    for item, is_update in step.arrived:
        if item.wanted and not (is_update and feed.new_only) and not _is_noise(job, item.title):
            item = marks.shown(job, item)
            entries.append(summarise(item, updated=is_update))
            addresses = map(job.secrets.redact, addresses_of(item.written)) if item.written else ()
            added.append("\n".join((item.title, item.link, item.text, *addresses)))
    for id_, title, link in step.removed:
        if not _is_noise(job, title or link):
            entries.append(Entry(id_ or link, title or link, link, "", "", removed=True))
            removed.append(f"{title or link}\n{link}")
    return News(_FORMAT + pack(msgpack.encode(step.memory)), as_change(entries), added, removed)


def recall(data: bytes | None) -> Memory:
    if data and data.startswith(_FORMAT):
        return msgpack.decode(unpack(data[len(_FORMAT) :]), type=Memory)
    return Memory(old_marks=data or b"")


def _advance(job: Job, memory: Memory, source: Entries) -> _Step:
    before = marks.from_bytes(memory.present)
    known = {mark.raw: mark for mark in before}
    items = {marks.raw_hash(job, item): item for item in source.items}
    rules = fingerprint(__version__, job.comparison.ignore_text)
    reusable = known if rules == memory.rules else {}
    present = [reusable.get(raw) or marks.mark_of(job, item, raw) for raw, item in items.items()]
    departed, unrelated = marks.related(memory.departed, [mark for mark in present if mark.raw not in known])
    known |= {mark.raw: mark for mark in departed}
    recent, departed = ([mark for mark in each if mark.raw not in items] for each in (before, departed))

    arrived, replaced, old_marks = [], set(), memory.old_marks
    if new := {mark: items[mark.raw] for mark in present if mark.raw not in known}:
        matcher = Matcher(new, [mark for mark in present if mark.raw in known], recent, departed)
        updated, replaced = matcher.updated(), set(matcher.pairs.values())
        arrived = [(mark, mark in updated) for mark in new if mark in updated or mark not in matcher.pairs]
        if old_marks:
            arrived, old_marks = _unknown_to_old_marks(job, old_marks, arrived, items, matcher)
    recent, departed = ([mark for mark in each if mark not in replaced] for each in (recent, departed))

    labels = dict(zip(before, memory.labels, strict=False)) if recent and source.tells_removed else {}
    # An entry that is reported as removed is forgotten, so that its return is reported too.
    gone = marks.as_bytes([*(mark for mark in recent if not labels.get(mark)), *departed]) + unrelated
    limit = max(REMEMBERED * marks.SIZE, len(memory.present), len(memory.departed))
    memory = Memory(
        rules,
        marks.as_bytes(present),
        gone[:limit],
        [_label(job, item) for item in items.values()] if source.tells_removed else [],
        old_marks if len(gone) < limit else b"",
        source.place if present else memory.place,
    )
    removed = [label for mark in recent if (label := labels.get(mark))]
    return _Step(memory, [(items[mark.raw], is_update) for mark, is_update in arrived], removed)


def _unknown_to_old_marks(
    job: Job, data: bytes, arrived: list[tuple[Mark, bool]], items: dict[int, Item], matcher: Matcher
) -> tuple[list[tuple[Mark, bool]], bytes]:
    from webfresh.compare.entries.old_marks import OldMarks

    old, sharing = OldMarks(job, data), Counter(item.id for item in items.values())
    new = {mark.raw for mark, _ in arrived}
    latest = max((item.date for raw, item in items.items() if raw not in new), default="")

    def is_known(mark: Mark, test: Callable[..., bool]) -> bool:
        item = items[mark.raw]
        # Those marks have no date, so they would hide the next "Service down" of a feed with one link.
        is_later = latest and matcher.is_repeated(mark) and item.date > latest
        return mark not in matcher.pairs and not is_later and test(item, is_unique=sharing[item.id] == 1)

    arrived = [(mark, is_update) for mark, is_update in arrived if not is_known(mark, old.knows)]
    return [(mark, is_update or is_known(mark, old.knows_earlier_form)) for mark, is_update in arrived], old.unused()


def _label(job: Job, item: Item) -> Label | None:
    if not item.wanted:
        return None
    redact, link = job.secrets.redact, item.link
    title = marks.without_noise(job, item.title).strip() if item.title != link else ""
    return redact(item.id) if item.id != link else "", title, redact(link)


def _found_in(text: str, job: Job, source: Entries) -> Entries:
    """The source with only those entries that the text names."""
    own_lines = {line.strip() for line in text.split("\n")}
    # Another tool's text has to be searched, which takes too long for a large sitemap.
    other = html.unescape(text) if len(text) * len(source.items) < 10**9 else ""

    def is_named(item: Item) -> bool:
        parts = (marks.without_noise(job, part).strip() for part in (item.title, item.link))
        return all(part in own_lines or part in other for part in parts)

    return replace(source, items=[item for item in source.items if is_named(item)])


def _is_noise(job: Job, title: str) -> bool:
    return any(re.search(pattern, title) for pattern in job.comparison.ignore_lines)
