"""What a job's page shows of its history."""

from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Version
from webfresh.pipeline.diff.summary import summary_of
from webfresh.report.chart import Chart, chart_of
from webfresh.report.rows import anchor
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record

_STEPS = 50
_PICTURES = 5  # each is megabytes of the page
_CHARTED = 500
_HEADINGS = {"new": "First seen", "changed": "Changed", "refiltered": "Filtered anew", "imported": "Imported"}


class Step(NamedTuple):
    anchor: str
    heading: str
    number: int
    time: float
    change: Change | None
    held: str
    page: Job | None  # the one that changed, under `each`


class History(NamedTuple):
    steps: list[Step]  # newest first
    versions: int  # how many are stored
    text: str  # of the last
    chart: Chart | None
    minor: list[MinorChange]  # newest first


def history_of(archive: Archive, record: Record) -> History:
    if not (last := record.versions(last=1)):
        return History([], 0, "", None, [])
    versions = last if last[0].number == 1 else record.versions(with_text=False, last=_STEPS)
    changes = list(islice(timeline.changes(archive, only={record.job.index}), 2 * _STEPS))
    held = {entry.version: entry.held for owner, entry in changes if not owner.parent}
    steps = [_step(record, version, held.get(version.number)) for version in reversed(versions)]
    for page, entry in [pair for pair in changes if pair[0].parent][:_STEPS]:
        if version := page.version(entry.version, with_text=False):
            steps.append(_step(page, version, entry.held))
    has_figures = any(version.value is not None for version in versions)
    return History(
        steps=_with_few_pictures(sorted(steps, key=lambda step: -step.time)),
        versions=len(versions) if len(versions) < _STEPS else record.version_count(),
        text=last[0].text,
        chart=chart_of(record.versions(last=_CHARTED)) if has_figures else None,
        minor=record.minor_changes()[::-1],
    )


def _step(record: Record, version: Version, held: str | None) -> Step:
    page = record.job if record.parent else None
    number = version.number
    return Step(anchor(record, number), _HEADINGS[version.kind], number, version.time, version.change, held or "", page)


def _with_few_pictures(steps: list[Step]) -> list[Step]:
    pictured = [(at, step.change) for at, step in enumerate(steps) if step.change and step.change.picture]
    for at, change in pictured[_PICTURES:]:
        steps[at] = steps[at]._replace(change=replace(change, summary=summary_of(change), picture=None, hunks=[]))
    return steps
