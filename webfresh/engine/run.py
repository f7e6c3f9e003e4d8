"""A batch run: submit what is due, drain the engine, deliver."""

import contextlib
import math
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from functools import cache

from msgspec import Struct

from webfresh import schedule
from webfresh.config.load import JobList
from webfresh.engine import results
from webfresh.engine.engine import Engine
from webfresh.engine.outputs import Outputs
from webfresh.engine.scheduler import is_out_of_date, was_cut_short
from webfresh.engine.terminal import Terminal
from webfresh.errors import DeliveryError
from webfresh.model.job import Job
from webfresh.model.results import Result
from webfresh.report.times import Clock
from webfresh.store import outbox
from webfresh.store.archive import Archive
from webfresh.store.records import Record

MODEL_PATIENCE = 5
_LONG_WAIT = 5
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
        with Archive(
            listed.jobs, listed.databases, "shared" if listed.is_ad_hoc else "exclusive", self.stop
        ) as archive:
            due: list[tuple[Record, float]] = []
            yield from self._sort_out(archive, due)
            outputs = Outputs(listed, archive, self.terminal, self.stop)
            yield from self._check(archive, due, outputs)
            problems = outputs.finish_run()
            self.stranded = outputs.stranded()
        if problems:
            raise DeliveryError("\n".join(problems))

    def _sort_out(self, archive: Archive, due: list[tuple[Record, float]]) -> Iterator[Result]:
        """Adds each due job to `due`, and gives a result for each of the others."""
        now, clock = time.time(), Clock(self.listed.style.tz)
        not_due = cache(lambda until: f"not due until {clock.show(until)}")
        for job in self.jobs:
            record = archive.records[job.index]
            state = record.state
            if not job.enabled:
                yield results.skipped(job, "disabled")
            elif until := schedule.paused_until(state.paused_until, now):
                yield results.paused(job, until, self.listed.style)
            elif (slot := schedule.slot(job.schedule, state, now)) is not None:
                due.append((record, slot))
            elif self.force or is_out_of_date(record, state) or was_cut_short(record, state):
                due.append((record, now))
            else:
                yield results.skipped(job, not_due(int(schedule.next_check(job.schedule, state, now))))

    def _check(self, archive: Archive, due: list[tuple[Record, float]], outputs: Outputs) -> Iterator[Result]:
        cluster, cpu = self.cluster if due else None, time.process_time()
        engine = Engine(
            self.listed, archive, self.terminal, self.stop, headless=self.headless, cluster=cluster, is_batch=True
        )
        journal = engine.journal
        journal.run = outbox.next_run(archive.databases)
        with contextlib.closing(engine):
            try:
                engine.submit(due)
                due.clear()
                yield from self._drain(engine, outputs)
                engine.judge_outage()
            finally:
                engine.commit()
        self.held_back = engine.pools.starved > max(_LONG_WAIT, 2 * (time.process_time() - cpu))

    def _drain(self, engine: Engine, outputs: Outputs) -> Iterator[Result]:
        patience = math.inf  # until when the other jobs' alerts wait for a model's
        while not self.stop.is_set() and ((is_busy := engine.is_busy) or engine.pools.is_asking):
            yield from engine.step(_TICK)
            if engine.journal.is_due(_COMMIT_INTERVAL):
                engine.commit()
            if not is_busy and time.monotonic() >= (patience := min(patience, time.monotonic() + MODEL_PATIENCE)) > 0:
                patience = 0
                engine.commit()
                with contextlib.suppress(Exception):  # the delivery at the end meets the same fault, and tells of it
                    outputs.deliver(counts_tries=False)
