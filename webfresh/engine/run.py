"""A batch run: submit what is due, drain the engine, deliver."""

import contextlib
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from webfresh import schedule
from webfresh.config.load import JobList
from webfresh.engine import results
from webfresh.engine.delivery import Delivery
from webfresh.engine.engine import Engine
from webfresh.engine.scheduler import Due, is_out_of_date, was_cut_short
from webfresh.engine.terminal import Terminal
from webfresh.errors import CheckError, DeliveryError
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.model.results import Result
from webfresh.report.times import Clock
from webfresh.store import outbox, upkeep
from webfresh.store.archive import Archive

PATIENCE = 3  # seconds for which alerts wait for a model or a crawl, after all other jobs are done
_DELIVERY_INTERVAL = 60  # seconds, from then on
_LONG_WAIT = 5  # seconds for a plain worker, past which more of them are suggested
_COMMIT_INTERVAL = 0.5
_TICK = 0.1


class Run(Struct, kw_only=True):
    """Iterate over it to check the jobs. See `webfresh.run`."""

    listed: JobList
    jobs: Sequence[Job]
    terminal: Terminal
    stop: threading.Event
    force: bool = False
    headless: bool = True
    cluster: str | None = None
    held_back: bool = False  # afterwards: whether more workers would have made it much faster
    stranded: list[str] = []  # afterwards: the channels that have alerts pending, and are no longer configured

    def __iter__(self) -> Generator[Result, None, None]:
        listed = self.listed
        began = time.monotonic()
        archive = Archive(listed.jobs, listed.databases, "shared" if listed.is_ad_hoc else "exclusive", self.stop)
        with archive:
            dues: list[Due] = []
            yield from self._sort_out(archive, dues)
            delivery = Delivery(listed, archive, self.terminal, self.stop)
            yield from self._check(archive, dues, delivery)
            problems = delivery.finish_run()
            self.stranded = delivery.stranded()
            if not self.stop.is_set():
                upkeep.tidy(archive, upkeep.SHARE * (time.monotonic() - began))
        if problems:
            raise DeliveryError("\n".join(problems))

    def _sort_out(self, archive: Archive, dues: list[Due]) -> Iterator[Result]:
        """Adds each due job to `dues`, and gives a result for each of the others."""
        now = time.time()
        clock = Clock(self.listed.style.tz)
        not_due = cache(lambda until: f"not due until {clock.show(until)}")
        for job in self.jobs:
            if not job.enabled:
                yield results.skipped(job, "disabled")
                continue
            record = archive.records[job.index]
            state = record.state
            paused_until = schedule.paused_until(state.paused_until, now)
            slot = schedule.slot(job.schedule, state, now)
            if paused_until:
                yield results.paused(job, paused_until, self.listed.style)
            elif slot is not None:
                dues.append(Due(record, slot, now))
            elif self.force or is_out_of_date(record, state) or was_cut_short(record, state):
                dues.append(Due(record, now, now))
            else:
                yield results.skipped(job, not_due(int(schedule.next_check(job.schedule, state, now))))

    def _check(self, archive: Archive, dues: list[Due], delivery: Delivery) -> Iterator[Result]:
        cpu_before = time.process_time()
        cluster = self.cluster if dues else None
        engine = Engine(
            self.listed, archive, self.terminal, self.stop, headless=self.headless, cluster=cluster, is_batch=True
        )
        engine.journal.run = outbox.next_run(archive.databases)
        with contextlib.closing(engine):
            try:
                unfinished = _Unfinished(dues)
                engine.submit(dues)
                dues.clear()
                yield from self._drain(engine, delivery, unfinished)
                engine.recorder.judge_outage()
            finally:
                engine.commit()
        cpu_used = time.process_time() - cpu_before
        self.held_back = engine.pools.starved > max(_LONG_WAIT, 2 * cpu_used)

    def _drain(self, engine: Engine, delivery: Delivery, unfinished: "_Unfinished") -> Iterator[Result]:
        """Step the engine until all is done. Neither a slow model nor a long crawl holds up the other jobs."""
        last_busy = time.monotonic()
        next_delivery = 0.0
        while not self.stop.is_set() and (engine.is_busy or engine.pools.is_asking):
            for result in engine.step(_TICK):
                unfinished.discard(result.index)
                yield result
            if engine.journal.is_due(_COMMIT_INTERVAL):
                engine.commit()
            now = time.monotonic()
            if engine.is_busy and (unfinished.plain or not unfinished.has_crawl):
                last_busy = now
            if now - last_busy < PATIENCE:
                continue
            engine.pools.release_renderings()
            if now >= next_delivery and not (engine.is_busy and unfinished.rendered):
                engine.commit()
                with contextlib.suppress(Exception):  # the delivery at the end meets the same fault, and tells of it
                    delivery.deliver(counts_tries=False)
                next_delivery = time.monotonic() + _DELIVERY_INTERVAL


class _Unfinished:
    """In a run with `each`, the indexes of the other jobs that have yet to give a result."""

    def __init__(self, dues: list[Due]) -> None:
        self.has_crawl = any(due.record.job.each for due in dues)
        others = [due.record.job for due in dues if self.has_crawl and not due.record.job.each]
        self.plain = {job.index for job in others if not job.browser}
        self.rendered = {job.index for job in others if job.browser}

    def discard(self, index: int) -> None:
        self.plain.discard(index)
        self.rendered.discard(index)


def store_first_version(listed: JobList, job: Job, fetched: Fetched) -> None:
    """Run a job that has just been added, on the body that was fetched to add it. Raises `CheckError`."""
    quiet = replace(listed, settings=replace(listed.settings, display=replace(listed.settings.display, new=False)))
    with Archive(listed.jobs, listed.databases, "shared") as archive:
        record = archive.records[job.index]
        if record.state.digest:  # it was watched before, and the next run compares
            return
        engine = Engine(quiet, archive, Terminal(None), threading.Event(), headless=True, cluster=None, is_batch=True)
        with contextlib.closing(engine):
            now = time.time()
            engine.submit_fetched(Due(record, now, now), fetched)
            while engine.is_busy:
                for result in engine.step(0.1):
                    if result.error and result.location == job.location:
                        raise CheckError(result.error)
            engine.commit()
