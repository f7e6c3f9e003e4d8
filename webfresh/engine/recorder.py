"""The end of a check: its mirror, its result for the caller, and its outcome in the journal."""

import time

from msgspec.structs import replace

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.decide import CheckContext, Network, decide, event_for
from webfresh.engine import results
from webfresh.engine.outages import Outages
from webfresh.engine.scheduler import Due, staging_for
from webfresh.engine.statistics import Statistics
from webfresh.engine.steps import Steps
from webfresh.engine.terminal import UNWRITTEN, Terminal
from webfresh.engine.worker import redacted
from webfresh.errors import CheckError
from webfresh.model.changes import Event
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure, Observation, Outcome
from webfresh.model.state import State
from webfresh.notify.channel import audience
from webfresh.store.archive import Archive
from webfresh.store.journal import Addressed, Journal
from webfresh.store.records import Record


class Recorder:
    """Turns observations into outcomes, and addresses their events to stdout and the channels."""

    def __init__(self, listed: JobList, archive: Archive, terminal: Terminal) -> None:
        self.listed = listed
        self._archive = archive
        self._terminal = terminal
        self.journal = Journal(listed.settings.database)
        self.outages = Outages(archive)
        self.statistics = Statistics()
        self.stagings: set[str] = set()  # partial downloads, to be removed if their checks are broken off

    def conclude(self, due: Due, observation: Observation, *, remark: str = "", notice: str = "") -> Steps[None]:
        """The result is handed out before it goes to the journal, so that a crash costs a repeat and never a loss.

        `remark` goes with the result and with a new job's event; `notice` is an event of its own.
        """
        record = due.record
        job = record.job
        state = record.state
        if isinstance(observation, Failure) and observation.paused_until:
            if not record.parent:
                yield results.paused(job, observation.paused_until, self.listed.style)
            paused = replace(state, paused_until=observation.paused_until)
            self.statistics.count("skipped", observation, due.started)
            self.journal.add(record, Outcome(paused, "skipped"), None, [])
            return

        if isinstance(observation, Compared):
            try:
                state = _write_mirror(record, observation, state)
            except CheckError as error:
                observation = redacted(Failure.of(error), job)
        self._discard_staging(record)

        outcome = self._decide(due, state, observation, "up")
        self.statistics.count(outcome.status, observation, due.started)
        if notice:
            outcome.report(event_for(job, "notice", time.time(), notice))
        if remark:
            _add_remark(outcome, remark)
        if not record.parent or outcome.status in ("changed", "error"):
            yield results.of(job, observation, outcome)
        if not self.outages.holds(due, state, observation):
            self._record(record, outcome, observation)

    def judge_outage(self) -> None:
        """Record the checks that could not reach their host, now that more is known of the others."""
        offline = []
        for due, failure, network in self.outages.release():
            outcome = self._decide(due, due.record.state, failure, network)
            self._record(due.record, outcome, failure)
            if network == "down" and outcome.status == "error":
                offline.append((due.record.job, outcome.state))

        notice = self.outages.notice(offline, self.listed.settings.display)
        if notice is None:
            return
        jobs = [job for job in self.listed.jobs if job.is_remote and not job.alerts.suppress_errors]
        events = list(self._for_terminal(notice.printed))
        for event in notice.notified:
            keys = {key for job in jobs for key in audience(self.listed.channels, job, event)}
            events += [(key, event) for key in keys]
        self.journal.add_outage(self._archive.databases[0], notice.stage, events)

    def close(self) -> None:
        for path in self.stagings:
            mirror.discard(path)

    def _discard_staging(self, record: Record) -> None:
        staging = staging_for(record)
        if staging and staging.path in self.stagings:
            self.stagings.remove(staging.path)
            mirror.discard(staging.path)

    def _decide(self, due: Due, state: State, observation: Observation, network: Network) -> Outcome:
        record = due.record
        context = CheckContext(time.time(), due.slot, record.request_fingerprint, record.definition, network)
        display = self.listed.settings.display
        if record.parent:  # its parent speaks of the pages that come and go
            display = replace(display, new=False, unchanged=False)
        return decide(record.job, state, observation, context, display)

    def _record(self, record: Record, outcome: Outcome, observation: Observation) -> None:
        events = [*self._for_terminal(outcome.printed), *self._for_channels(record.job, outcome.notified)]
        self.journal.add(record, outcome, observation, events)

    def _for_terminal(self, events: list[Event]) -> Addressed:
        key = self._terminal.key
        if key is None or not (key == UNWRITTEN or self.listed.style.stdout.enabled):
            return []
        return [(key, event) for event in events]

    def _for_channels(self, job: Job, events: list[Event]) -> Addressed:
        return [(key, event) for event in events for key in audience(self.listed.channels, job, event)]


def _write_mirror(record: Record, compared: Compared, state: State) -> State:
    """Returns the state that vouches for the file."""
    file = record.job.file
    if file is None or compared.mirror is None:  # a file that the job had before is out of date from now on
        return replace(state, mirror_digest="", mirror_stamp="")
    digest = mirror.write(file, compared.mirror, state, record.database.writer)
    return replace(state, mirror_digest=digest, mirror_stamp=mirror.stamp(file))


def _add_remark(outcome: Outcome, remark: str) -> None:
    outcome.notice = outcome.notice or remark
    for events in (outcome.printed, outcome.notified):
        for place, event in enumerate(events):
            if event.kind == "new" and not event.message:
                events[place] = replace(event, message=remark)
