"""One line for each change, made once and shown everywhere."""

from msgspec.structs import replace

from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.util.text import plural


def described(change: Change, old: str, new: str, job: Job) -> Change:
    """The change between these two texts, with its summary."""
    return replace(change, summary=summary_of(change))


def summary_of(change: Change) -> str:
    """A change that was stored without a summary gets one from its lines."""
    return change.summary or f"{plural(len(change.marked('+')), 'line')} added, {len(change.marked('-')):,} removed"
