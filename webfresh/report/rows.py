"""What lists show of a job and of a change. The fields are ready to be read, so that a script can show them too."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from webfresh.compare.diff.amounts import amount
from webfresh.extract.figures import figure_of
from webfresh.model.job import Job
from webfresh.model.results import TimelineEntry
from webfresh.model.state import Standing
from webfresh.report.times import Clock
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import one_line

_STATES = {"error": "failing", "ignored": "error ignored"}


class JobRow(Struct, frozen=True, array_like=True, gc=False):
    id: str = ""
    name: str = ""
    address: str = ""  # the one that a reader is sent to, unless that is the name
    location: str = ""  # the one that is fetched, if it is another
    tags: tuple[str, ...] = ()
    state: str = ""  # as `Standing` has it
    label: str = ""  # the state in words
    figure: str = ""
    summary: str = ""  # of the last change
    remark: str = ""  # since when and why it fails, why it is paused, or a notice
    changed: str = ""
    checked: str = ""
    due: str = ""

    @property
    def rank(self) -> tuple[bool, str]:
        """The greatest come first in a list: those that fail, then those that changed last."""
        return self.state == "error", self.changed


class ChangeRow(Struct, frozen=True, array_like=True, gc=False):
    id: str = ""  # of the job on whose page the change is shown
    anchor: str = ""  # its place there
    name: str = ""
    page: str = ""  # the name of the page that changed, under `each`
    address: str = ""
    tags: tuple[str, ...] = ()
    time: float = 0
    day: str = ""
    hour: str = ""
    summary: str = ""
    held: str = ""
    unread: bool = False


def job_rows(archive: Archive, records: Sequence[Record], clock: Clock, now: float) -> list[JobRow]:
    summaries = timeline.last_summaries(records)
    rows = []
    for record in records:
        job = record.job
        standing = archive.standing(record, now)
        summary = summaries.get(job.index, "")
        if job.each:
            for changed, entry in islice(timeline.changes(archive, only={job.index}), 1):
                if changed.parent:
                    summary = f"{_page_name(changed)}: {entry.summary}"
                    standing = replace(standing, last_change=entry.time)
        rows.append(_job_row(archive.id_of(record), record, standing, summary, clock))
    return rows


def change_rows(archive: Archive, changes: Iterable[tuple[Record, TimelineEntry]], clock: Clock) -> list[ChangeRow]:
    rows = []
    for record, entry in changes:
        listed = record.parent or record
        day, hour = clock.brief(entry.time or 1).split()
        row = ChangeRow(
            id=archive.id_of(listed),
            anchor=anchor(record, entry.version),
            name=one_line(listed.job.name),
            page=_page_name(record),
            address=_address(record.job),
            tags=_tags(listed.job),
            time=entry.time,
            day=_day(day),
            hour=hour,
            summary=entry.summary or "Changed",
            held=one_line(entry.held or "", 500),
            unread=entry.unread,
        )
        rows.append(row)
    return rows


def anchor(record: Record, number: int) -> str:
    """The place of a version on its job's page."""
    if record.parent:
        return f"p{record.row}-v{number}"
    return f"v{number}"


def _job_row(id: str, record: Record, standing: Standing, summary: str, clock: Clock) -> JobRow:
    job = record.job
    name = one_line(job.name)
    address = _address(job)
    if address == name:
        address = ""
    location = ""
    if job.link and job.link != job.location:
        location = one_line(job.location)
    due = clock.brief(standing.next_check)
    if job.enabled and not due:
        due = "each run"
    return JobRow(
        id=id,
        name=name,
        address=address,
        location=location,
        tags=_tags(job),
        state=standing.state,
        label=_STATES.get(standing.state, standing.state),
        figure=_figure(record, standing),
        summary=summary,
        remark=_remark(standing, clock),
        changed=clock.brief(standing.last_change),
        checked=clock.brief(standing.last_check),
        due=due,
    )


def _figure(record: Record, standing: Standing) -> str:
    if standing.value is None:
        return ""
    figure = figure_of(record.text())
    if not figure:
        return ""
    if not figure.in_stock:
        return "sold out"
    return amount(figure.value, figure.currency)


def _remark(standing: Standing, clock: Clock) -> str:
    parts = []
    if standing.error and standing.failing_since:
        parts.append(f"Since {clock.brief(standing.failing_since)}: {standing.error}")
    elif standing.error:
        parts.append(standing.error)
    if standing.notice:
        parts.append(standing.notice[0].upper() + standing.notice[1:])
    return one_line(" · ".join(parts), 1000)


def _page_name(record: Record) -> str:
    """Of a page under `each`, less the name of its job."""
    if not record.parent:
        return ""
    return one_line(record.job.name.removeprefix(f"{record.parent.job.name}: "))


def _address(job: Job) -> str:
    return one_line(job.link or job.location)


def _tags(job: Job) -> tuple[str, ...]:
    return tuple(map(one_line, job.tags))


def _day(written: str) -> str:
    day = date.fromisoformat(written)
    return f"{day:%A}, {day.day} {day:%B %Y}"
