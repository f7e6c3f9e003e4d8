"""What several changes to one job come to."""

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import as_lines, unified, verbatim
from webfresh.compare.entries.listing import as_change
from webfresh.extract.document import Document
from webfresh.model.changes import Change
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.model.state import Snapshot
from webfresh.util.text import unpack


def difference(job: Job, old: str, new: str) -> Change:
    differ = None if job.watches_looks else job.comparison.differ
    change = differ.function(old, new, job, **differ.options) if differ else unified(old, new, job)
    return described(narrow(job, change), old, new, job)


def narrow(job: Job, change: Change) -> Change:
    if not job.comparison.diff_filters or not change.hunks:
        return change

    before = as_lines(change)
    after = filters.apply(job.comparison.diff_filters, Document("\n".join(before), job), allow_empty=True).text
    lines = after.rstrip("\n").split("\n")
    # Ranges, and context that the diff had already, are no news once the marked lines are gone.
    context = {line for line in before if line.startswith((" ", "\\"))} if change.layout != "verbatim" else set()
    if all(line in context or line.startswith("@@") for line in lines):
        return Change()
    return verbatim([job.secrets.redact(line) for line in lines])


def net_change(job: Job, old: Snapshot, new: Snapshot, changes: list[Change]) -> Change | None:
    """The changes lead from one snapshot to the other. None if they undo each other."""
    before, after = unpack(old.content).decode(), unpack(new.content).decode()
    if old.image and new.image:
        from webfresh.compare import images

        picture = images.compare_stored(job, old.image, new.image)
        return described(Change(picture=picture), before, after, job) if picture else None
    if not any(change.entries for change in changes):
        change = difference(job, before, after) if old.digest != new.digest else Change()
        return change if change.hunks else None
    if not (entries := _net_entries([entry for change in changes for entry in reversed(change.entries)])[::-1]):
        return None
    return described(narrow(job, as_change(entries)), before, after, job)


def _net_entries(entries: list[Entry]) -> list[Entry]:
    """A new entry that is then updated is new, and one that is removed and comes back is no news."""
    net: dict[object, Entry] = {}
    for entry in entries:
        key = (entry.id, entry.link)
        earlier = net.get(key)
        # Feeds repeat ids; and one that came and went was never announced.
        if earlier and not (earlier.removed or entry.updated or (entry.removed and earlier.updated)):
            net[key, len(net)] = entry
        elif earlier and earlier.removed:
            del net[key]
        else:
            net[key] = replace(entry, updated=entry.updated and (earlier is None or earlier.updated))
    return list(net.values())
