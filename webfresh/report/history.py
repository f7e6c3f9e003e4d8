"""What a job's page shows of its history."""

from itertools import islice
from typing import NamedTuple

from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Version
from webfresh.report.chart import Chart, chart_of
from webfresh.report.layout import PAGE_ROOM, Layout, lay_out
from webfresh.report.rows import anchor
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record

_STEPS = 50
_PICTURES = 5  # each is megabytes of the page
_CHARTED = 500
_HEADINGS = {"new": "First seen", "changed": "Changed", "refiltered": "Filters edited", "imported": "Imported"}


class Step(NamedTuple):
    anchor: str
    heading: str
    number: int
    time: float
    change: Change | None
    held: str
    page: Job | None  # the one that changed, under `each`
    id: str  # of the job or page that changed
    laid: Layout | None  # made once, for the page and the feed
    is_brief: bool = False  # whether only the summary is shown


class History(NamedTuple):
    steps: list[Step]  # newest first
    versions: int  # how many are stored
    text: str  # of the last
    chart: Chart | None
    minor: list[MinorChange]  # newest first


def history_of(archive: Archive, record: Record) -> History:
    if not (versions := record.versions(with_text=False, last=_STEPS)):
        return History([], 0, "", None, [])
    held = record.held()
    steps = [_step(archive, record, version, held.get(version.number)) for version in reversed(versions)]
    changes = timeline.changes(archive, only={record.job.index}) if record.job.each else ()
    for page, entry in islice((pair for pair in changes if pair[0].parent), _STEPS):
        if version := page.version(entry.version, with_text=False):
            steps.append(_step(archive, page, version, entry.held))
    has_figures = any(version.value is not None for version in versions)
    return History(
        steps=_with_few_pictures(sorted(steps, key=lambda step: -step.time)),
        versions=len(versions) if len(versions) < _STEPS else record.version_count(),
        text=record.text(),
        chart=chart_of(record.versions(last=_CHARTED)) if has_figures else None,
        minor=record.minor_changes()[::-1],
    )


def _step(archive: Archive, record: Record, version: Version, held: str | None) -> Step:
    change = version.change
    is_diff = change and change.hunks and not (change.entries or change.picture)
    return Step(
        anchor(record, version.number), _HEADINGS[version.kind], version.number, version.time, change, held or "",
        page=record.job if record.parent else None, id=archive.id_of(record),
        laid=lay_out(change, PAGE_ROOM, unfolds=True) if change and is_diff else None,
    )  # fmt: skip


def _with_few_pictures(steps: list[Step]) -> list[Step]:
    pictured = [at for at, step in enumerate(steps) if step.change and step.change.picture]
    for at in pictured[_PICTURES:]:
        steps[at] = steps[at]._replace(is_brief=True)
    return steps
