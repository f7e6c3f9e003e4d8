"""Which entries are new, updated or removed, by a bounded memory of those seen."""

import html
import re
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.compare.entries.matching import Matcher
from webfresh.errors import CheckError
from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import addresses_of, content_of, lines_of, spaced, summary_of, whole_text
from webfresh.extract.feeds.marks import Label, Memory, recall, without_noise
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entries, Entry, Item
from webfresh.model.job import Job
from webfresh.util.text import fingerprint
from webfresh.version import __version__

REMEMBERED = 2000  # entries that have left; more for a source that has had more at once
_MOST_PINNED = 0.25  # of a page's entries
_LONGEST_SEARCH = 10**9  # characters of a text, times the entries that are looked for in it


class News(NamedTuple):
    """What a source says that it did not say before."""

    memory: bytes
    change: Change  # without entries if there is nothing to report
    added: list[str]  # the whole text of each new or updated entry, for alert_if
    removed: list[str]
    is_burst: bool = False


class _Arrival(NamedTuple):
    item: Item
    is_update: bool


class _Step(NamedTuple):
    """A memory that has taken in one more version of its source, and what differed."""

    memory: Memory
    arrived: list[_Arrival]
    removed: list[Label]
    items: list[Item]  # the source's, each once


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
    if is_first_check or job.comparison.paginate or not new_count:
        return _report(job, source, step)

    new = {id(arrival.item) for arrival in step.arrived if not arrival.is_update}
    known_at = [at for at, item in enumerate(step.items) if id(item) not in new]
    pinned = _MOST_PINNED * sum(not item.page for item in step.items)
    if known_at == list(range(len(known_at))) and len(known_at) <= pinned:
        has_ended = step.items[-1].page < source.pages - 1  # with a page that added nothing
        return _report(job, source, step)._replace(is_burst=not has_ended)
    # A burst ends among known entries. What follows those on a later page is older, though it was never seen.
    older = {id(item) for item in step.items[known_at[-1] :] if item.page} & new
    return _report(job, source, step._replace(arrived=[each for each in step.arrived if id(each.item) not in older]))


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
        section = without_noise(job, item.section)
        entry = Entry(redact(item.id), title, link, redact(_date(item)), summary_of(text, section), is_update)
        entries.append(_with_content(job, entry, item))
        added.append("\n".join(filter(None, (title, link, text, section, *map(redact, addresses_of(item))))))
    removed = []
    for identity, title, link in step.removed:
        if not _is_ignored(job, title or link):
            entries.append(Entry(identity or link, title or link, link, "", "", removed=True))
            removed.append(f"{title or link}\n{link}")
    return News(step.memory.encode(), as_change(entries), added, removed)


def _with_content(job: Job, entry: Entry, item: Item) -> Entry:
    """With what only a feed reader shows."""
    redact = job.secrets.redact
    entry = replace(entry, content=redact(content_of(item)))
    if not item.written:
        return entry
    enclosures = tuple(replace(each, url=redact(each.url)) for each in item.written.enclosures if each.url)
    return replace(entry, author=redact(spaced(item.written.author)), enclosures=enclosures)


def _date(item: Item) -> str:
    """A day that came without a time is held as midnight in UTC, and reported as that day."""
    if item.written and ":" in item.written.date:
        return item.date
    return item.date.removesuffix("T00:00:00+00:00")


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
    unknown = {mark: items[mark.raw] for mark in present if mark.raw not in known}
    if unknown:
        matcher = Matcher(unknown, [mark for mark in present if mark.raw in known], just_left, departed)
        updated = matcher.updated()
        for mark, item in unknown.items():
            if mark in updated or mark not in matcher.pairs:
                arrived.append(_Arrival(item, mark in updated))
        replaced = set(matcher.pairs.values())
        just_left = [mark for mark in just_left if mark not in replaced]
        departed = [mark for mark in departed if mark not in replaced]

    imported = memory.imported
    if imported and arrived:
        arrived, imported = _not_imported(job, imported, arrived, source.items)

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
        imported = b""
    place = memory.place
    if present:
        place = source.place
    memory = Memory(rules, marks.as_bytes(present), gone[:limit], labels, imported, place)
    return _Step(memory, arrived, list(removed.values()), list(items.values()))


def _not_imported(
    job: Job, imported: bytes, arrived: list[_Arrival], items: list[Item]
) -> tuple[list[_Arrival], bytes]:
    """The arrivals less those that an import knew, and the rest of the import: each of its outlines is used once."""
    size = marks.OUTLINE_SIZE
    unused = {imported[at : at + size] for at in range(0, len(imported), size)}
    by_link_and_title = {outline[: -marks.HASH_SIZE]: outline for outline in unused}
    sharing = Counter(item.link for item in items)
    arriving = {id(arrival.item) for arrival in arrived}
    latest = max((item.date for item in items if id(item) not in arriving), default="")
    left = []
    for item, is_update in arrived:
        outline = marks.outline_of(job, item)
        earlier_form = by_link_and_title.get(outline[: -marks.HASH_SIZE])
        # An outline has no date, so it would hide the next "Service down" of a feed with one link.
        may_recur = not item.link or sharing[item.link] > 1
        if is_update or (may_recur and latest and item.date > latest):
            left.append(_Arrival(item, is_update))
        elif outline in unused:
            unused.remove(outline)
        elif earlier_form in unused and not may_recur:
            unused.remove(earlier_form)
            left.append(_Arrival(item, is_update=True))
        else:
            left.append(_Arrival(item, is_update=False))
    return left, b"".join(sorted(unused))


def _label(job: Job, item: Item) -> Label | None:
    if not item.wanted or (item.page and not job.comparison.paginate):  # the next check will not read that page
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
