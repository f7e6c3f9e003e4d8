"""One run, from the lock to the last delivery."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from webfresh import mirror, schedule
from webfresh.config.load import JobList
from webfresh.decide import Moment, decide
from webfresh.engine.pools import Done, Paused, Pools
from webfresh.engine.worker import as_failure
from webfresh.errors import CheckError, DeliveryError
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure, Observation, Outcome, Result
from webfresh.model.state import State
from webfresh.notify.channel import STDOUT, audience, stranded
from webfresh.pipeline.diff.unified import as_text
from webfresh.report.times import Clock
from webfresh.store import outbox
from webfresh.store.archive import Archive, Record
from webfresh.store.journal import Journal

log = logging.getLogger("webfresh")

_LONG_WAIT = 5


class Run(Struct, kw_only=True):
    """Iterate over it to check the jobs. See `webfresh.run`."""

    listed: JobList
    jobs: Sequence[Job]
    force: bool = False
    headless: bool = True
    cluster: str | None = None
    report: Callable[[list[Event]], None] | None = None
    stop: threading.Event
    held_back: bool = False  # afterwards: whether more workers would have made it much faster
    stranded: list[str] = []  # afterwards: the channels that are pending alerts, and are no longer configured

    def __iter__(self) -> Generator[Result, None, None]:
        listed = self.listed
        with Archive(listed.jobs, listed.databases, write=True, stop=self.stop) as archive:
            journal = Journal(archive.databases, listed.settings.database.max_snapshots)
            try:
                yield from self._check(archive, journal)
            finally:
                journal.commit()
            problems = self._deliver(archive)
        if problems:
            raise DeliveryError("\n".join(problems))

    def _check(self, archive: Archive, journal: Journal) -> Iterator[Result]:
        began, clock = time.time(), Clock(self.listed.style.tz)
        slots: dict[int, float] = {}
        for job in self.jobs:
            slot = self._slot(archive.records[job.index], began, clock)
            if isinstance(slot, str):
                yield _logged(_skipped(job, slot))
            else:
                slots[job.index] = slot
        with contextlib.closing(self._observe(archive, [archive.records[index] for index in slots])) as observed:
            for done in observed:
                if done:
                    yield from self._take(*done, slots[done[0].job.index], journal, clock)
                journal.commit_if_due()

    def _take(
        self, record: Record, seen: Observation | Paused, slot: float, journal: Journal, clock: Clock
    ) -> Iterator[Result]:
        """The result is told before it is committed, so that a crash costs a repeat and never a loss."""
        if isinstance(seen, Paused):
            yield _logged(_skipped(record.job, _paused(seen.until, clock)))
            journal.add(record, Outcome(replace(record.state, paused_until=seen.until), "skipped"), None, [])
        else:
            seen, outcome = self._conclude(record, seen, slot)
            yield _logged(_result(record.job, seen, outcome))
            journal.add(record, outcome, seen, self._entries(record.job, outcome.events))

    def _observe(self, archive: Archive, due: list[Record]) -> Generator[Done | None, None, None]:
        with contextlib.ExitStack() as stack:
            cluster = None
            if self.cluster and due:
                from webfresh.engine.cluster import Cluster

                cluster = stack.enter_context(contextlib.closing(Cluster(self.cluster)))
            pools = Pools(archive, self.listed.settings, self.stop, headless=self.headless, cluster=cluster)
            cpu = time.process_time()
            yield from pools.check(due)
            self.held_back = pools.starved > max(_LONG_WAIT, 2 * (time.process_time() - cpu))

    def _slot(self, record: Record, now: float, clock: Clock) -> float | str:
        """The moment of its schedule for which the job is checked now, or why it is not."""
        job, state = record.job, record.state
        if not job.enabled:
            return "disabled"
        if until := schedule.paused_until(state.paused_until, now):
            return _paused(until, clock)
        if (slot := schedule.slot(job.schedule, state, now)) is not None:
            return slot
        lacks_mirror = job.file is not None and not state.failures and not mirror.is_intact(job.file, state)
        if self.force or state.definition != _definition(record) or lacks_mirror:
            return now
        return f"not due until {clock.show(schedule.next_check(job.schedule, state, now))}"

    def _conclude(self, record: Record, seen: Observation, slot: float) -> tuple[Observation, Outcome]:
        job, state = record.job, record.state
        if isinstance(seen, Compared):
            try:
                state = _mirrored(job.file, seen, state, record.database.path)
            except CheckError as error:
                seen = as_failure(job, error)
        at = Moment(time.time(), slot, record.request, _definition(record))
        return seen, decide(job, state, seen, at, self.listed.settings.display)

    def _entries(self, job: Job, events: list[Event]) -> list[tuple[str, Event]]:
        prints = [STDOUT] if self.report and self.listed.style.stdout.enabled else []
        return [(name, event) for event in events for name in prints + audience(self.listed.channels, job, event)]

    def _deliver(self, archive: Archive) -> list[str]:
        try:
            if self.report and (entries := outbox.pending(archive.databases, STDOUT)):
                self.report([entry.event for entry in entries])
                outbox.settle(entries)
        except Exception:  # stdout is one channel among others
            self._send(archive, is_healthy=False)
            raise
        return self._send(archive, is_healthy=True)

    def _send(self, archive: Archive, *, is_healthy: bool) -> list[str]:
        settings, problems = self.listed.settings, []
        if self.listed.channels and not self.stop.is_set():
            from webfresh.notify.delivery import deliver

            problems += deliver(self.listed.channels, archive.databases, self.listed.style, self.stop)
        self.stranded = sorted({*stranded(self.listed.channels, outbox.addressees(archive.databases)).values()})
        if (settings.html or settings.atom or settings.heartbeat_url) and not self.stop.is_set():
            from webfresh.engine.publish import publish

            problems += publish(self.listed, archive, is_healthy=is_healthy and not problems)
        return problems


def _definition(record: Record) -> str:
    return record.recipe + record.request


def _mirrored(file: str | None, seen: Compared, state: State, owner: str) -> State:
    if file is None or seen.mirror is None:  # a file that the job had before is out of date from now on
        return replace(state, mirror_digest="", mirror_stamp="")
    return replace(state, mirror_digest=mirror.write(file, seen.mirror, state, owner), mirror_stamp=mirror.stamp(file))


def _paused(until: float, clock: Clock) -> str:
    return f"paused until {clock.show(until)}, as the server asked"


def _skipped(job: Job, why: str) -> Result:
    return Result(index=job.index, name=job.name, location=job.location, status="skipped", notice=why)


def _result(job: Job, seen: Observation, outcome: Outcome) -> Result:
    change = outcome.change
    return Result(
        index=job.index,
        name=job.name,
        location=job.location,
        status=outcome.status,
        not_modified=not isinstance(seen, Failure) and seen.info.not_modified,
        http_status=seen.http_status if isinstance(seen, Failure) else seen.info.http_status,
        diff=as_text(change) if change else None,
        entries=change.entries if change and change.entries else None,
        error=outcome.state.error if outcome.status == "error" else None,
        notice=outcome.notice or None,
    )


def _logged(result: Result) -> Result:
    if log.isEnabledFor(logging.DEBUG):
        detail = result.error or result.notice or (result.not_modified and "304 Not Modified")
        log.debug("%s: %s%s", result.name, result.status, f" ({detail})" if detail else "")
    return result
