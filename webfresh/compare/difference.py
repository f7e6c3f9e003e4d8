"""What differs between two versions of a job, as a `Change` with its summary."""

from collections.abc import Sequence

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare import images
from webfresh.compare.diff import unified
from webfresh.compare.diff.summary import described
from webfresh.compare.entries.memory import as_change
from webfresh.extract.payload import Payload
from webfresh.model.changes import Change
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.model.state import Snapshot
from webfresh.util.text import unpack


def difference(job: Job, old: str, new: str, content_type: str = "") -> Change:
    """As the job's differ and its `diff_filters` show it."""
    differ = job.comparison.differ
    if differ and not job.watches_looks:
        change = differ.function(old, new, job, **differ.options)
    else:
        change = unified.unified(old, new, job)
    return described(narrow(job, change), old, new, job, content_type)


def narrow(job: Job, change: Change) -> Change:
    """What the job's `diff_filters` leave of a change."""
    if not job.comparison.diff_filters or not change.hunks:
        return change
    before = unified.as_lines(change)
    after = filters.apply(job.comparison.diff_filters, Payload("\n".join(before), job), allow_empty=True).text
    lines = after.rstrip("\n").split("\n")
    # Ranges, and context that the diff had already, are no news once the marked lines are gone.
    context = set()
    if change.layout != "verbatim":
        context = {line for line in before if line.startswith((" ", "\\"))}
    if all(line in context or line.startswith("@@") for line in lines):
        return Change()
    return unified.verbatim([job.secrets.redact(line) for line in lines])


def between(job: Job, old: Snapshot, new: Snapshot, changes: Sequence[Change] = (), content_type: str = "") -> Change:
    """Any two stored versions, whatever the job's differ would show. `changes` lead from the one to the other."""
    before, after = _text(old), _text(new)
    if changes and all(change.entries for change in changes):
        change = as_change(_net_entries(changes))
    elif old.image and new.image:
        change = Change(picture=images.compare_stored(job, old.image, new.image))
    else:
        change = Change(unified.hunks(before, after))
    return described(change, before, after, job, content_type)


def net_change(job: Job, old: Snapshot, new: Snapshot, changes: list[Change], content_type: str) -> Change | None:
    """What the changes that lead from one version to the other come to. None if they undo each other."""
    if old.image and new.image:
        change = between(job, old, new)
    elif any(change.entries for change in changes):
        entries = _net_entries(changes)
        if not entries:
            return None
        return described(narrow(job, as_change(entries)), _text(old), _text(new), job)
    elif old.digest == new.digest:
        return None
    else:
        change = difference(job, _text(old), _text(new), content_type)
    if change.hunks or change.picture:
        return change
    return None


def _net_entries(changes: Sequence[Change]) -> list[Entry]:
    """Newest first. A new entry that is then updated is new, and one that is removed and comes back is no news."""
    net: dict[object, Entry] = {}
    for change in changes:
        for entry in reversed(change.entries):
            key = (entry.id, entry.link)
            earlier = net.get(key)
            if earlier is None:
                net[key] = entry
            elif earlier.removed:
                del net[key]
            elif entry.updated or (entry.removed and earlier.updated):
                net[key] = replace(entry, updated=entry.updated and earlier.updated)
            else:  # feeds repeat ids; and one that came and went was never announced
                net[key, len(net)] = entry
    return list(reversed(net.values()))


def _text(snapshot: Snapshot) -> str:
    return unpack(snapshot.content).decode()
