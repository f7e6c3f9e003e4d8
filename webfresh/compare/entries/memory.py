"""Which entries are new, updated or removed, by a bounded memory of those seen."""

import html
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.compare.entries.matching import Matcher
from webfresh.errors import CheckError
from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import addresses_of, lines_of, shortened, spaced, whole_text
from webfresh.extract.feeds.marks import Label, Mark, Memory, recall, without_noise
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entries, Entry, Item
from webfresh.model.job import Job
from webfresh.util.text import fingerprint
from webfresh.version import __version__

REMEMBERED = 2000  # entries that have left; more for a source that has had more at once
_LONGEST_SEARCH = 10**9  # characters of a text, times the entries that are looked for in it


class News(NamedTuple):
    """What a source says that it did not say before."""

    memory: bytes
    change: Change  # without entries if there is nothing to report
    added: list[str]  # the whole text of each new or updated entry, for alert_if
    removed: list[str]


class _Arrival(NamedTuple):
    item: Item
    is_update: bool


class _Step(NamedTuple):
    """A memory that has taken in one more version of its source, and what differed."""

    memory: Memory
    arrived: list[_Arrival]
    removed: list[Label]


def news(job: Job, source: Entries, memory: bytes | None, baseline: Entries | str | None) -> News:
    """`baseline` is the last version: filtered anew if the filters have changed, else its stored text."""
    known = recall(memory)
    if isinstance(baseline, Entries):
        known = _advance(job, known, baseline).memory
    elif baseline is not None and memory is None:  # after an import or a rollback, only the text is left
        known = _advance(job, known, _found_in(baseline, job, source)).memory
    if baseline is source:
        return News(known.encode(), as_change([]), [], [])

    step = _advance(job, known, source)
    new_count = sum(not arrival.is_update for arrival in step.arrived)
    if source.is_guess and new_count * 2 > len(source.items):
        raise CheckError("items: the list is no longer where it was; give a selector for its items")
    is_first_check = memory is None and baseline is None
    if is_first_check and not job.comparison.treat_new_as_changed:
        return News(step.memory.encode(), as_change([]), [], [])
    return _report(job, source, step)


def as_change(entries: list[Entry]) -> Change:
    lines = []
    for entry in entries:
        sign = "-" if entry.removed else "+"
        remark = " (updated)" if entry.updated else ""
        lines += [sign + line for line in lines_of(entry, entry.summary, remark).split("\n")]
    if not lines:
        return Change(ranges=False)
    return Change([Hunk(0, 0, lines)], ranges=False, entries=entries)


def _report(job: Job, source: Entries, step: _Step) -> News:
    redact = job.secrets.redact
    entries = []
    added = []
    for item, is_update in step.arrived:
        if not item.wanted or (is_update and source.new_only) or _is_ignored(job, item.title):
            continue
        title = spaced(without_noise(job, item.title))
        text = spaced(without_noise(job, whole_text(item)))
        link = redact(item.link)  # it has to work, and so keeps any ignored text
        entries.append(Entry(redact(item.id), title, link, redact(item.date), shortened(text), is_update))
        added.append("\n".join((title, link, text, *map(redact, addresses_of(item)))))
    removed = []
    for identity, title, link in step.removed:
        if not _is_ignored(job, title or link):
            entries.append(Entry(identity or link, title or link, link, "", "", removed=True))
            removed.append(f"{title or link}\n{link}")
    return News(step.memory.encode(), as_change(entries), added, removed)


def _advance(job: Job, memory: Memory, source: Entries) -> _Step:
    before = marks.from_bytes(memory.present)
    known = {mark.raw: mark for mark in before}
    items = {marks.raw_hash(job, item): item for item in source.items}
    rules = fingerprint(__version__, job.comparison.ignore_text)
    present = []
    for raw, item in items.items():
        if raw in known and rules == memory.rules:
            present.append(known[raw])
        else:
            present.append(marks.mark_of(job, item, raw))
    departed, unrelated = marks.related(memory.departed, [mark for mark in present if mark.raw not in known])
    known |= {mark.raw: mark for mark in departed}
    just_left = [mark for mark in before if mark.raw not in items]
    departed = [mark for mark in departed if mark.raw not in items]

    arrived = []
    old_marks = memory.old_marks
    unknown = {mark: items[mark.raw] for mark in present if mark.raw not in known}
    if unknown:
        matcher = Matcher(unknown, [mark for mark in present if mark.raw in known], just_left, departed)
        updated = matcher.updated()
        arrived = [(mark, mark in updated) for mark in unknown if mark in updated or mark not in matcher.pairs]
        if old_marks:
            arrived, old_marks = _unknown_to_old_marks(job, old_marks, arrived, items, matcher)
        replaced = set(matcher.pairs.values())
        just_left = [mark for mark in just_left if mark not in replaced]
        departed = [mark for mark in departed if mark not in replaced]

    labels = []
    removed = {}
    if source.tells_removed:
        labels = [_label(job, item) for item in items.values()]
        old_labels = dict(zip(before, memory.labels, strict=False))
        removed = {mark: label for mark in just_left if (label := old_labels.get(mark))}
    # An entry that is reported as removed is forgotten, so that its return is reported too.
    gone = marks.as_bytes([mark for mark in just_left if mark not in removed] + departed) + unrelated
    limit = max(REMEMBERED * marks.SIZE, len(memory.present), len(memory.departed))
    if len(gone) >= limit:
        old_marks = b""
    place = memory.place
    if present:
        place = source.place
    memory = Memory(rules, marks.as_bytes(present), gone[:limit], labels, old_marks, place)
    return _Step(memory, [_Arrival(items[mark.raw], is_update) for mark, is_update in arrived], list(removed.values()))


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
    identity = title = ""
    if item.id != item.link:
        identity = job.secrets.redact(item.id)
    if item.title != item.link:
        title = without_noise(job, item.title).strip()
    return identity, title, job.secrets.redact(item.link)


def _found_in(text: str, job: Job, source: Entries) -> Entries:
    """The source with only those entries that the text names."""
    own_lines = {line.strip() for line in text.split("\n")}
    searched = ""  # another tool's text has to be searched, which takes too long for a large sitemap
    if len(text) * len(source.items) < _LONGEST_SEARCH:
        searched = html.unescape(text)

    def is_named(item: Item) -> bool:
        parts = (without_noise(job, part).strip() for part in (item.title, item.link))
        return all(part in own_lines or part in searched for part in parts)

    return replace(source, items=[item for item in source.items if is_named(item)])


def _is_ignored(job: Job, title: str) -> bool:
    return any(re.search(pattern, title) for pattern in job.comparison.ignore_lines)
