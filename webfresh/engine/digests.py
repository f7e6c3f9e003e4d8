"""Several changes to one job, as their net change."""

import contextlib
from collections import defaultdict

from msgspec.structs import replace

from webfresh.compare.difference import net_change
from webfresh.engine.tasks import Process
from webfresh.engine.worker import Worker
from webfresh.errors import CheckError
from webfresh.model.changes import Change
from webfresh.store.archive import Archive
from webfresh.store.outbox import OutboxEntry
from webfresh.util.text import unpacked_size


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
        for group in places.values():
            if group[1:] and (net := _net([entries[place] for place in group], archive, worker)):
                for place in group[:-1]:
                    del result[place]
                result[group[-1]] = net
    return sorted(result.values(), key=lambda entry: entry.event.kind == "new")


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
    try:
        task = Process(
            net_change, record.job, (old, new, changes), unpacked_size(old.content) + unpacked_size(new.content)
        )
        change: Change | None = worker.call(task, record.job)
    except CheckError:
        return None
    said = f"Changed {len(group)} times" + (". " if change else ", and is as it was before. ")
    event = replace(last.event, change=change, since=first.event.since, message=(said + last.event.message).strip())
    return last._replace(event=event, rows=tuple(row for entry in group for row in entry.rows), tries=first.tries)
