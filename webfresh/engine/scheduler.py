"""Which jobs are due, and the agenda of a watch."""

import heapq
import math
from collections.abc import Iterator

from msgspec import Struct

from webfresh import mirror, schedule
from webfresh.engine.steps import Guard
from webfresh.model.responses import Staging
from webfresh.model.state import State
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record

UNSCHEDULED = 900  # seconds between a watch's checks of a job that has no `every`


class Due(Struct, gc=False):
    """A job that is to be checked."""

    record: Record
    slot: float  # the moment of the job's schedule that this check stands for
    began: float
    guard: Guard | None = None  # of a page or a sitemap under `each`
    started: float = 0  # when its turn came, on the monotonic clock


def is_out_of_date(record: Record, state: State) -> bool:
    """Whether the job is new or edited, or lacks its mirror."""
    if state.definition != record.definition:
        return True
    file = record.job.file
    if file is None or state.error or state.ignored_error:
        return False
    return not mirror.is_intact(file, state)


def is_settled(record: Record, state: State) -> bool:
    """Whether the baseline, the mirror and the limits are as today's job would leave them."""
    job = record.job
    if state.origin.filters != record.filter_fingerprint or state.limits != job.limits:
        return False
    if state.origin.toolchain.startswith(("1.", "2.")) and job.comparison.reads_whole_page:
        return False  # those releases took "Loading…" for a page
    return job.file is None or mirror.is_intact(job.file, state)


def was_cut_short(record: Record, state: State) -> bool:
    """Whether a run was stopped among the pages of this job's `each`."""
    if record.job.each is None or state.error or state.ignored_error:
        return False
    return record.has_unchecked_pages()


def staging_for(record: Record) -> Staging | None:
    """Where the body of an unfiltered mirror goes as it arrives."""
    job = record.job
    if not (job.file and job.streams):
        return None
    return Staging(mirror.staging_path(job.file, record.database.writer), job.file)


class Agenda:
    """When a watch checks each job. It is a heap of due times, so that a wake-up costs only what is due."""

    def __init__(self, archive: Archive, began: float) -> None:
        self._archive = archive
        self._began = began
        self._heap: list[tuple[float, int]] = []
        self._due: dict[int, float] = {}  # by the job's index; an entry of the heap that differs is stale
        self._chosen: set[int] | None = None
        self._is_planned = False
        self._running: dict[tuple[Database, int | None], float] = {}  # when each fell due

    @property
    def next(self) -> float:
        if not self._heap:
            return math.inf
        return self._heap[0][0]

    def count_due_before(self, moment: float) -> int:
        """Of the jobs that have no result yet. Any thread may ask."""
        times = [*self._due.values(), *self._running.values()]
        return sum(0 < when < moment for when in times)

    def rebuild(self, chosen: set[int] | None, now: float, *, force: bool = False) -> None:
        """`chosen` holds the indexes of the jobs to watch, unless that is all of them."""
        is_first = not self._is_planned
        self._is_planned = True
        self._chosen = chosen
        self._due = {}
        for index, record in self._archive.records.items():
            if self._is_waiting(record):
                state = record.state
                at_once = force or is_out_of_date(record, state) or (is_first and was_cut_short(record, state))
                self._due[index] = self._time(record, state, now, at_once=at_once)
        self._heap = [(when, index) for index, when in self._due.items()]
        heapq.heapify(self._heap)

    def take(self, now: float) -> Iterator[Due]:
        while self.next <= now:
            when, index = heapq.heappop(self._heap)
            if self._due.get(index) == when:
                del self._due[index]
                record = self._archive.records[index]
                self._running[record.database, record.row] = when or now
                yield Due(record, now, now)

    def plan(self, record: Record, now: float, *, at_once: bool = False) -> None:
        if not self._is_waiting(record):
            return
        when = self._time(record, record.state, now, at_once=at_once)
        self._due[record.job.index] = when
        heapq.heappush(self._heap, (when, record.job.index))

    def finish(self, done: Record, now: float) -> None:
        """Plan a job's next check. It may have been edited, removed or checked by another process meanwhile."""
        if done.parent:
            return
        self._running.pop((done.database, done.row), None)
        if not self._archive.refresh(done):
            return
        record = self._archive.at(done.database, done.row)
        if record:
            self.plan(record, now, at_once=record.definition != done.definition)

    def _is_waiting(self, record: Record) -> bool:
        job = record.job
        if not job.enabled or (self._chosen is not None and job.index not in self._chosen):
            return False
        return not self._running or (record.database, record.row) not in self._running

    def _time(self, record: Record, state: State, now: float, *, at_once: bool) -> float:
        if at_once:
            due = 0.0
        elif record.job.schedule.every:
            due = schedule.next_check(record.job.schedule, state, now)
        elif self._began <= state.checked <= now:
            due = state.checked + UNSCHEDULED
        else:
            due = 0.0
        return max(due, schedule.paused_until(state.paused_until, now))
