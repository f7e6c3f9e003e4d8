"""The engine: it takes due jobs at any time, and concludes each as it comes back. One thread drives it."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.decide import Network, Occasion, decide, event_for
from webfresh.engine import results
from webfresh.engine.checks import Checks, Ready
from webfresh.engine.opinions import Opinions
from webfresh.engine.outages import Outages
from webfresh.engine.pools import Pools
from webfresh.engine.terminal import UNWRITTEN, Terminal
from webfresh.engine.tickets import Check, Paused
from webfresh.engine.triage import staging_for
from webfresh.engine.worker import redacted
from webfresh.errors import CheckError
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.model.results import Compared, Failure, Observation, Outcome, Result, Unchanged
from webfresh.model.state import State
from webfresh.notify.channel import audience
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.journal import Addressed, Journal
from webfresh.store.records import Record

if TYPE_CHECKING:
    from webfresh.engine.crawls import Crawl


class Engine:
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
        self.listed, self._archive, self._terminal, self._stop = listed, archive, terminal, stop
        remote = None
        if cluster:
            from webfresh.engine.cluster import Cluster

            remote = Cluster(cluster)
        self.pools = Pools(listed.settings, headless=headless, cluster=remote)
        self.journal = Journal(listed.settings.database.max_snapshots)
        self.outages = Outages(archive)
        self._checks = Checks(archive, self.pools, plain_first=is_batch)
        self._opinions = Opinions(self.pools, listed.settings.model, is_one_run=is_batch)
        self._crawls: dict[tuple[Database, int | None], Crawl] = {}
        self._pages: set[tuple[Database, int | None]] = set()  # those under `each` that are not yet committed
        self._ready: deque[Ready] = deque()

    def close(self) -> None:
        self.pools.close()
        for path in self._checks.stagings:
            mirror.discard(path)

    def reconfigure(self, listed: JobList) -> None:
        """Take edited files. The pools keep their settings."""
        self.listed, self.journal.keep = listed, listed.settings.database.max_snapshots
        self._opinions.model = listed.settings.model

    @property
    def is_busy(self) -> bool:
        """Apart from waiting for a model."""
        return bool(self._checks.done or self._ready or self._checks.holds_renderings) or self.pools.is_busy

    def submit(self, due: Iterable[tuple[Record, float]]) -> None:
        """Each job with the moment of its schedule that the check stands for."""
        now = time.time()
        self._checks.add(Check(record, slot, now) for record, slot in due)

    def submit_fetched(self, record: Record, fetched: Fetched) -> None:
        self._checks.take(Check(record, time.time(), time.time()), fetched)

    def step(self, timeout: float) -> Iterator[Result]:
        """Each result is handed out before it goes to the journal, so that a crash costs a repeat and never a loss."""
        done, ready = self._checks.done, self._ready
        if not (done or ready):
            if self._checks.holds_renderings and not self.pools.is_busy:
                self._checks.release_renderings()
            else:
                self.pools.step(timeout)
        # A service manager signals commands and worker processes too, and their deaths are no errors of a job.
        while (done or ready) and not self._stop.is_set():
            if done:
                self._route(*done.popleft())
            else:
                yield from self._conclude(ready.popleft())

    def commit(self) -> list[Record]:
        """Returns the records that are done with."""
        records = self.journal.commit()
        if self._pages:
            self._pages.difference_update((record.database, record.row) for record in records)
        return records

    def judge_outage(self) -> None:
        """Conclude the checks that could not reach their host, now that more is known of the others."""
        offline = []
        for check, failure, network in self.outages.release():
            outcome = self._decide(check, check.record.state, failure, network)
            self._record(check.record, outcome, failure)
            if network == "down" and outcome.status == "error":
                offline.append((check.record.job, outcome.state))
        if notice := self.outages.notice(offline, self.listed.settings.display):
            jobs = [job for job in self.listed.jobs if job.is_remote and not job.alerts.suppress_errors]
            events = [*self._for_terminal(notice.printed)]
            for event in notice.notified:
                events += [
                    (key, event) for key in {key for job in jobs for key in audience(self.listed.channels, job, event)}
                ]
            self.journal.add_outage(self._archive.databases[0], notice.stage, events)

    def _route(self, check: Check, seen: Observation | Paused) -> None:
        """A model's opinion and the crawl for `each` come between an observation and its conclusion."""
        record = check.record
        if isinstance(seen, Compared) and seen.excerpt is not None:
            done = self._checks.done
            self._opinions.seek(record.job, seen, lambda judged: done.append((check, replace(judged, excerpt=None))))
        elif record.job.each and record.parent:  # a sitemap of an index
            self._crawls[record.database, record.parent.row].take_sitemap(check, seen)
        elif record.job.each and isinstance(seen, Compared | Unchanged):
            from webfresh.engine.crawls import Crawl

            self._crawls[record.database, record.row] = crawl = Crawl(self._checks, check, seen, self._ready.append)
            crawl.begin()
        else:
            self._ready.append(Ready(check, seen))

    def _conclude(self, ready: Ready) -> Iterator[Result]:
        check, seen = ready.check, ready.seen
        record, state = check.record, check.record.state
        if isinstance(seen, Paused):
            yield from [results.paused(record.job, seen.until, self.listed.style)] if not record.parent else ()
            self.journal.add(record, Outcome(replace(state, paused_until=seen.until), "skipped"), None, [])
            return
        try:
            state = _mirrored(record, seen, state)
        except CheckError as error:
            seen = redacted(Failure.of(error), record.job)
        if self._checks.stagings and (staging := staging_for(record)):
            self._checks.stagings.discard(staging.path)
            mirror.discard(staging.path)
        outcome = self._decide(check, state, seen, "up")
        if record.job.each and not record.parent:
            self._start_pages(ready, outcome)
        if not record.parent or outcome.status in ("changed", "error"):
            yield results.of(record.job, seen, outcome)
        if not self.outages.holds(check, state, seen):
            self._record(record, outcome, seen)

    def _start_pages(self, ready: Ready, outcome: Outcome) -> None:
        check, _, pages, remark, notice = ready
        record = check.record
        if notice:
            outcome.report(event_for(record.job, "notice", time.time(), notice))
        self._crawls.pop((record.database, record.row), None)
        outcome.notice = outcome.notice or remark
        for events in (outcome.printed, outcome.notified):
            events[:] = [
                replace(event, message=event.message or remark) if event.kind == "new" else event for event in events
            ]
        idle = [page for page in pages if (page.database, page.row) not in self._pages]
        self._pages.update((page.database, page.row) for page in idle)
        self._checks.add(replace(check, record=page) for page in idle)

    def _decide(self, check: Check, state: State, seen: Observation, network: Network) -> Outcome:
        record = check.record
        at = Occasion(time.time(), check.slot, record.request_fingerprint, record.definition, network)
        display = self.listed.settings.display
        if record.parent:  # its parent speaks of the pages that come and go
            display = replace(display, new=False, unchanged=False)
        return decide(record.job, state, seen, at, display)

    def _record(self, record: Record, outcome: Outcome, seen: Observation) -> None:
        events = [*self._for_terminal(outcome.printed), *self._for_channels(record.job, outcome.notified)]
        self.journal.add(record, outcome, seen, events)

    def _for_terminal(self, events: list[Event]) -> Addressed:
        key = self._terminal.key
        is_wanted = key == UNWRITTEN or self.listed.style.stdout.enabled
        return [(key, event) for event in events] if key and is_wanted else []

    def _for_channels(self, job: Job, events: list[Event]) -> Addressed:
        return [(key, event) for event in events for key in audience(self.listed.channels, job, event)]


def _mirrored(record: Record, seen: Observation, state: State) -> State:
    file = record.job.file
    if not isinstance(seen, Compared):
        return state
    if file is None or seen.mirror is None:  # a file that the job had before is out of date from now on
        return replace(state, mirror_digest="", mirror_stamp="")
    written = mirror.write(file, seen.mirror, state, record.database.writer)
    return replace(state, mirror_digest=written, mirror_stamp=mirror.stamp(file))
