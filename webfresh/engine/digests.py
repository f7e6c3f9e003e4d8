"""What a digest says: each job's net change, what came and went on the way, and how many changes were minor."""

import contextlib
import re
import time
from collections import Counter, defaultdict

from msgspec.structs import replace

from webfresh.compare.diff.edits import plain
from webfresh.compare.difference import net_change
from webfresh.engine.tasks import Process
from webfresh.engine.worker import Worker
from webfresh.errors import CheckError
from webfresh.model.changes import Change
from webfresh.model.settings import Style
from webfresh.notify.channel import Channel, hears
from webfresh.store import outbox, timeline
from webfresh.store.archive import Archive
from webfresh.store.outbox import OutboxEntry
from webfresh.util.text import one_line, plural, unpacked_size

_MOST_QUOTES = 10
_LONGEST_QUOTE = 200


def merged(entries: list[OutboxEntry], archive: Archive) -> list[OutboxEntry]:
    """Each job's changes become one, in the place of the last. Where that cannot be done, they stay as they are.

    Jobs that are merely new come last.
    """
    places = defaultdict[object, list[int]](list)
    for place, entry in enumerate(entries):
        if entry.version and entry.event.change:
            places[entry.database, entry.job].append(place)
    result = dict(enumerate(entries))
    with contextlib.closing(Worker(1)) as worker:
        for *earlier, last in places.values():
            if not earlier:
                continue
            net = _net([entries[place] for place in (*earlier, last)], archive, worker)
            if net:
                for place in earlier:
                    del result[place]
                result[last] = net
    return sorted(result.values(), key=lambda entry: entry.event.kind == "new")


def with_minor_count(style: Style, channel: Channel, archive: Archive) -> Style:
    """With a footnote that counts the minor changes to the channel's jobs since its last digest."""
    now = time.time()
    last = outbox.deliveries(archive.databases).get(channel.key, outbox.Delivery())
    since = last.sent or outbox.digest_slot(archive.databases[0], channel.key, now)
    counts = []
    for database in archive.databases:
        for row, count in timeline.count_minor(database, since, now).items():
            record = archive.listed_at(database, row)
            if record and hears(channel, record.job):
                counts.append(count)
    if not counts:
        return style
    line = f"{plural(sum(counts), 'minor change')} to {plural(len(counts), 'job')} raised no alert."
    return replace(style, footnote=f"{line} {style.footnote}".rstrip())


def _net(group: list[OutboxEntry], archive: Archive, worker: Worker) -> OutboxEntry | None:
    first, last = group[0], group[-1]
    assert first.version and last.version
    record = archive.at(first.database, first.job)
    if record is None:
        return None
    old, new = record.snapshot(first.version - 1), record.snapshot(last.version)
    changes = [entry.event.change for entry in group if entry.event.change]
    # An edit to the filters in between would show as a change.
    if not (old and new) or record.was_refiltered(first.version, last.version):
        return None
    # So would one that another process sends.
    if record.alerted(first.version, last.version) - {entry.version for entry in group}:
        return None
    size = unpacked_size(old.content) + unpacked_size(new.content)
    arguments = (old, new, changes, record.state.origin.content_type)
    try:
        change: Change | None = worker.call(Process(net_change, record.job, arguments, size), record.job)
    except CheckError:
        return None
    count = f"Changed {len(group)} times."
    if not change:
        count = f"Changed {len(group)} times, and is as it was before."
    message = "\n".join([f"{count} {last.event.message}".rstrip(), *_passing(changes, change or Change())])
    event = replace(last.event, change=change, since=first.event.since, message=message)
    return last._replace(event=event, rows=tuple(row for entry in group for row in entry.rows), tries=first.tries)


def _passing(changes: list[Change], net: Change) -> list[str]:
    """Remarks on the lines that the changes showed, and their net change does not."""
    if any(change.entries or change.picture for change in changes):
        return []
    came_first: dict[str, bool] = {}
    for change in changes:
        for line, gain in _gains(change).items():
            came_first.setdefault(line, gain > 0)
    shown = _gains(net)
    # A counter's many values must not crowd out the one sentence that matters.
    likes = Counter(map(_without_digits, came_first))
    passing = sorted((line for line in came_first if line not in shown), key=lambda line: likes[_without_digits(line)])
    remarks = []
    for label, came in (("Came and went", True), ("Went and came back", False)):
        lines = [line for line in passing if came_first[line] == came]
        if changes[0].markdown:
            lines[:_MOST_QUOTES] = (plain(line, changes[0].dialect) for line in lines[:_MOST_QUOTES])
        quotes = [f"“{one_line(line, _LONGEST_QUOTE)}”" for line in lines[:_MOST_QUOTES]]
        if len(lines) > _MOST_QUOTES:
            quotes.append(f"and {len(lines) - _MOST_QUOTES} more")
        if quotes:
            remarks.append(f"{label}: {', '.join(quotes)}")
    return remarks


def _gains(change: Change) -> dict[str, int]:
    """How many more of each line there are. One that has only moved is left out."""
    gains = Counter(map(str.strip, change.marked("+")))
    gains.subtract(map(str.strip, change.marked("-")))
    return {line: gain for line, gain in gains.items() if line and gain}


def _without_digits(line: str) -> str:
    return re.sub(r"\d+", "", line)
