"""What makes a job due before its time, and the agenda of a watch."""

import heapq
import math
from collections.abc import Iterator

from webfresh import mirror, schedule
from webfresh.model.state import State
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record

UNSCHEDULED = 900  # seconds between a watch's checks of a job that has no `every`


def is_out_of_date(record: Record, state: State) -> bool:
    """Whether the job is new or edited, or lacks its mirror."""
    file, has_failed = record.job.file, state.error or state.ignored_error
    return state.definition != record.definition or (
        file is not None and not has_failed and not mirror.is_intact(file, state)
    )


def was_cut_short(record: Record, state: State) -> bool:
    """Whether a run was stopped among the pages of this job's `each`."""
    return record.job.each is not None and not (state.error or state.ignored_error) and record.has_unchecked_pages()


class Agenda:
    """A heap of due times, so that a wake-up costs only what is due."""

    def __init__(self, archive: Archive, began: float) -> None:
        self._archive, self._began = archive, began
        self._heap: list[tuple[float, int]] = []
        self._due: dict[int, float] = {}  # by the job's index; an entry of the heap that differs is stale
        self._chosen: set[int] | None = None
        self._is_planned = False
        self.running: set[tuple[Database, int | None]] = set()

    @property
    def next(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def rebuild(self, chosen: set[int] | None, now: float, *, force: bool = False) -> None:
        """`chosen` holds the indexes of the jobs to watch, unless that is all of them."""
        self._chosen, self._due, is_first, self._is_planned = chosen, {}, not self._is_planned, True
        for index, record in self._archive.records.items():
            if self._is_waiting(record):
                state = record.state
                at_once = force or is_out_of_date(record, state) or (is_first and was_cut_short(record, state))
                self._due[index] = self._time(record, state, now, at_once=at_once)
        self._heap = [(when, index) for index, when in self._due.items()]
        heapq.heapify(self._heap)

    def take(self, now: float) -> Iterator[tuple[Record, float]]:
        while self.next <= now:
            when, index = heapq.heappop(self._heap)
            if self._due.get(index) == when:
                del self._due[index]
                record = self._archive.records[index]
                self.running.add((record.database, record.row))
                yield record, now

    def plan(self, record: Record, now: float, *, at_once: bool = False) -> None:
        if self._is_waiting(record):
            self._due[record.job.index] = when = self._time(record, record.state, now, at_once=at_once)
            heapq.heappush(self._heap, (when, record.job.index))

    def finish(self, done: Record, now: float) -> None:
        """The job may have been edited, removed or checked by another process meanwhile."""
        if done.parent:
            return
        self.running.discard((done.database, done.row))
        if self._archive.refresh(done) and (record := self._archive.at(done.database, done.row)):
            self.plan(record, now, at_once=record.definition != done.definition)

    def _is_waiting(self, record: Record) -> bool:
        job = record.job
        is_chosen = job.enabled and (self._chosen is None or job.index in self._chosen)
        return is_chosen and not (self.running and (record.database, record.row) in self.running)

    def _time(self, record: Record, state: State, now: float, *, at_once: bool) -> float:
        if at_once:
            due = 0.0
        elif record.job.schedule.every:
            due = schedule.next_check(record.job.schedule, state, now)
        else:
            due = state.checked + UNSCHEDULED if self._began <= state.checked <= now else 0
        return max(due, schedule.paused_until(state.paused_until, now))
