"""The engine: it takes due jobs at any time, and concludes each as it comes back. One thread drives it."""

import time
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.decide import Network, Occasion, decide
from webfresh.engine import results
from webfresh.engine.checks import Check, Checks, Paused
from webfresh.engine.outages import Outages
from webfresh.engine.pools import Pools
from webfresh.engine.terminal import UNWRITTEN, Terminal
from webfresh.engine.triage import staging_for
from webfresh.engine.worker import redacted
from webfresh.errors import CheckError
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure, Observation, Outcome, Result
from webfresh.model.state import State
from webfresh.notify.channel import audience
from webfresh.store.archive import Archive
from webfresh.store.journal import Addressed, Journal
from webfresh.store.records import Record


class Engine:
    def __init__(
        self,
        listed: JobList,
        archive: Archive,
        terminal: Terminal,
        *,
        headless: bool,
        cluster: str | None,
        plain_first: bool,
    ) -> None:
        self.listed, self._archive, self._terminal = listed, archive, terminal
        remote = None
        if cluster:
            from webfresh.engine.cluster import Cluster

            remote = Cluster(cluster)
        self.pools = Pools(listed.settings, headless=headless, cluster=remote)
        self.journal = Journal(listed.settings.database.max_snapshots)
        self.outages = Outages(archive)
        self._checks = Checks(archive, self.pools, plain_first=plain_first)

    def close(self) -> None:
        self.pools.close()
        for path in self._checks.stagings:
            mirror.discard(path)

    def reconfigure(self, listed: JobList) -> None:
        """Take edited files. The pools keep their settings."""
        self.listed, self.journal.keep = listed, listed.settings.database.max_snapshots

    @property
    def is_busy(self) -> bool:
        if not (self._checks.done or self.pools.is_busy):
            self._checks.release_pages()
        return bool(self._checks.done) or self.pools.is_busy

    def submit(self, due: Iterable[tuple[Record, float]]) -> None:
        """Each job with the moment of its schedule that the check stands for."""
        now = time.time()
        self._checks.add(Check(record, slot, now) for record, slot in due)

    def step(self, timeout: float) -> Iterator[Result]:
        """Each result is handed out before it goes to the journal, so that a crash costs a repeat and never a loss."""
        done = self._checks.done
        if not done:
            self.pools.step(timeout)
        while done:
            check, seen = done.popleft()
            if isinstance(seen, Paused):
                record = check.record
                yield results.paused(record.job, seen.until, self.listed.style)
                self.journal.add(record, Outcome(replace(record.state, paused_until=seen.until), "skipped"), None, [])
            else:
                yield from self._conclude(check, seen)

    def judge_outage(self) -> None:
        """Conclude the checks that could not reach their host, now that more is known of the others."""
        offline = []
        for check, failure, network in self.outages.release():
            outcome = self._decide(check, check.record.state, failure, network)
            self._record(check.record, outcome, failure)
            if network == "down" and outcome.status == "error":
                offline.append(check.record)
        if notice := self.outages.notice(offline, self.listed.settings.display):
            jobs = [job for job in self.listed.jobs if job.is_remote and not job.alerts.suppress_errors]
            events = [*self._for_terminal(notice.printed)]
            for event in notice.notified:
                events += [
                    (key, event) for key in {key for job in jobs for key in audience(self.listed.channels, job, event)}
                ]
            self.journal.add_outage(self._archive.databases[0], notice.stage, events)

    def _conclude(self, check: Check, seen: Observation) -> Iterator[Result]:
        record, state = check.record, check.record.state
        try:
            state = _mirrored(record, seen, state)
        except CheckError as error:
            seen = redacted(Failure.of(error), record.job)
        if self._checks.stagings and (staging := staging_for(record)):
            self._checks.stagings.discard(staging.path)
            mirror.discard(staging.path)
        outcome = self._decide(check, state, seen, "up")
        yield results.of(record.job, seen, outcome)
        if not self.outages.holds(check, state, seen):
            self._record(record, outcome, seen)

    def _decide(self, check: Check, state: State, seen: Observation, network: Network) -> Outcome:
        record = check.record
        at = Occasion(time.time(), check.slot, record.request_fingerprint, record.definition, network)
        return decide(record.job, state, seen, at, self.listed.settings.display)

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
