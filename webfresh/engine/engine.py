"""The engine: it takes due jobs at any time, and runs a check for each. One thread drives it."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from webfresh import schedule
from webfresh.config.load import JobList
from webfresh.engine.check import Context, check, checks_of, is_safe, warm_up
from webfresh.engine.pools import Pools
from webfresh.engine.recorder import Recorder
from webfresh.engine.runner import Deferred, Runner
from webfresh.engine.scheduler import Due
from webfresh.engine.source import first_turn, sharing
from webfresh.engine.terminal import Terminal
from webfresh.engine.verdicts import Judge
from webfresh.model.responses import Fetched
from webfresh.model.results import Result
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record


class Engine:
    """Jobs go in with `submit`, results come out of `step`, and `commit` stores them.

    A batch renders no page until its plain jobs are done. A watch keeps one engine for as long as it lives.
    """

    def __init__(
        self,
        listed: JobList,
        archive: Archive,
        terminal: Terminal,
        stop: threading.Event,
        *,
        headless: bool,
        cluster: str | None,
        is_batch: bool,
    ) -> None:
        remote = None
        if cluster:
            from webfresh.engine.cluster import Cluster

            remote = Cluster(cluster)
        self._archive = archive
        self.pools = Pools(listed.settings, headless=headless, cluster=remote, plain_first=is_batch)
        self.recorder = Recorder(listed, archive, terminal)
        self.journal = self.recorder.journal
        self._judge = Judge(listed.settings.model, is_batch=is_batch)
        self._runner = Runner(self.pools, self._paused_until, stop)
        self._context = Context(archive, self.pools, self._judge, self.recorder, self._start_pages)
        self._pages: set[tuple[Database, int | None]] = set()  # those under `each` that are not yet committed
        self._is_warm = False

    def close(self) -> None:
        self.pools.close()
        self.recorder.close()

    def reconfigure(self, listed: JobList) -> None:
        """Take edited files. The pools keep their settings."""
        self.recorder.listed = listed
        self.journal.limits = listed.settings.database
        self._judge.model = listed.settings.model

    @property
    def is_busy(self) -> bool:
        """Whether any check is under way, apart from those that wait for a model."""
        return self._runner.is_busy

    def submit(self, dues: Iterable[Due]) -> None:
        make_checks = partial(checks_of, context=self._context)
        for group in sharing(dues):
            record = group[0].record
            self._warm_up(record)
            if record.job.browser:
                self.pools.expect_pages()
                for steps in make_checks(group):
                    self._runner.start(steps)
            else:
                self._runner.defer(first_turn(record.job), Deferred(make_checks, group))

    def submit_fetched(self, due: Due, fetched: Fetched) -> None:
        """Check a job whose body is at hand."""
        self._runner.start(check(due, self._context.source_for([due], fetched), self._context))

    def step(self, timeout: float) -> Iterator[Result]:
        """Wait so long at most for something to happen. A result goes to the journal when the next is asked for."""
        return self._runner.step(timeout)

    def commit(self) -> list[Record]:
        """Returns the records that are done with."""
        records = self.journal.commit()
        if self._pages:
            self._pages.difference_update((record.database, record.row) for record in records)
        return records

    def _start_pages(self, parent: Due, pages: Sequence[Record]) -> None:
        """A page whose last check is still under way is passed over."""
        idle = [page for page in pages if (page.database, page.row) not in self._pages]
        self._pages.update((page.database, page.row) for page in idle)
        self.submit(replace(parent, record=page) for page in idle)

    def _warm_up(self, record: Record) -> None:
        """A new job's body is sure to be filtered, so a process starts while it is fetched."""
        if self._is_warm or record.encoded or self.pools.is_remote or is_safe(record.job):
            return
        self._is_warm = True
        self._runner.start(warm_up(record.job))

    def _paused_until(self, host: str) -> float:
        until = self._archive.host_pause(host)
        if not until:
            return 0
        return schedule.paused_until(until, time.time())
