"""Tells a network that is down from hosts that are, so that an outage is one notice and causes no backoff."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from webfresh.decide import Network
from webfresh.engine.scheduler import Due
from webfresh.model.changes import Event
from webfresh.model.job import Job
from webfresh.model.results import Failure, Observation
from webfresh.model.settings import Display
from webfresh.model.state import State
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import plural
from webfresh.util.urls import host_of

NAME = "The network"
_FEWEST_HOSTS = 3
_NEARLY_ALL = 0.9
_HOSTS_NAMED = 3
_UP, _PRINTED, _NOTIFIED = range(3)  # how far the report of an outage has come


class Notice(NamedTuple):
    """What to say of an outage, and how far its report has then come."""

    stage: int
    printed: list[Event]
    notified: list[Event]


class Outages:
    """Holds the checks that could not reach their host, until it is known how other hosts fared."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._stage = archive.outage()
        self._tried: dict[str, float] = {}  # when each host was last
        self._reached: dict[str, float] = {}
        self._knows_the_past = False
        self._may_have_returned = False  # some host has answered during an outage
        self._has_returned = False  # one that had not
        self._held: list[tuple[Due, Failure]] = []
        self._held_since = 0.0

    def holds(self, due: Due, state: State, observation: Observation) -> bool:
        """Note a result. If its host was not reached, it waits here for `release`."""
        if not due.record.job.is_remote:
            return False
        if isinstance(observation, Failure) and observation.is_unreachable:
            self._note(due.record, time.time(), is_reached=False)
            if not self._held:
                self._held_since = time.monotonic()
            self._held.append((due, observation))
            return True
        self._note(due.record, time.time(), is_reached=True)
        if self._stage != _UP:
            self._may_have_returned = True
            self._has_returned |= state.unreachable
        return False

    def is_due(self, patience: float) -> bool:
        """Whether there is something to judge."""
        if self._held:
            return time.monotonic() - self._held_since >= patience
        return self._may_have_returned

    def release(self) -> Iterator[tuple[Due, Failure, Network]]:
        """Each is judged by the hosts that were tried since it began, or since its last check if that failed too."""
        held = self._held
        if not held:
            return
        self._held = []
        self._recall_the_past()
        tried = sorted(self._tried.values())
        reached = sorted(self._reached.values())
        for due, failure in held:
            state = due.record.state
            since = state.checked if state.unreachable else due.began
            hosts = len(tried) - bisect_left(tried, since)
            working = len(reached) - bisect_left(reached, since)
            yield due, failure, self._network(hosts, working)

    def notice(self, offline: list[tuple[Job, State]], display: Display) -> Notice | None:
        """As for a job, the channels hear of it when a second check fails, or when `max_tries` says."""
        is_over = self._may_have_returned and (self._has_returned or not self._is_any_offline())
        self._may_have_returned = False
        self._has_returned = False
        if offline and display.error:
            return self._report([(job, state) for job, state in offline if not job.alerts.suppress_errors])
        if offline or not is_over:
            return None

        event = Event("recovered", NAME, NAME, time.time(), message="The network is back.")
        notice = Notice(_UP, [event], [])
        if self._stage == _NOTIFIED:
            notice.notified.append(event)
        self._stage = _UP
        return notice

    def _network(self, hosts: int, working: int) -> Network:
        if hosts - working >= max(_FEWEST_HOSTS, _NEARLY_ALL * hosts):
            return "down"
        if working:
            return "up"
        if self._stage != _UP:
            return "down"
        return "unknown"

    def _report(self, offline: list[tuple[Job, State]]) -> Notice | None:
        def has_failed(usual_tries: int) -> bool:
            return any(
                state.failures + state.offline >= (job.alerts.max_tries or usual_tries) for job, state in offline
            )

        if not has_failed(1):
            return None
        hosts = list(dict.fromkeys(host_of(job.location) for job, _ in offline))
        said = f"{plural(len(offline), 'job')} could not reach {', '.join(hosts[:_HOSTS_NAMED])}"
        if len(hosts) > _HOSTS_NAMED:
            said += f" and {plural(len(hosts) - _HOSTS_NAMED, 'other host')}"
        event = Event("error", NAME, NAME, time.time(), message=f"The network is down: {said}.")

        if self._stage != _NOTIFIED and has_failed(2):
            self._stage = _NOTIFIED
            return Notice(self._stage, [event], [event])
        self._stage = max(self._stage, _PRINTED)
        return Notice(self._stage, [event], [])

    def _is_any_offline(self) -> bool:
        """A host in the same house may answer all through an outage."""
        return any(record.job.enabled and record.state.offline for record in self._archive.records.values())

    def _recall_the_past(self) -> None:
        """Take in how each job's last check went, once."""
        if self._knows_the_past:
            return
        self._knows_the_past = True
        for record in self._archive.records.values():
            state = record.state
            if record.job.is_remote and state.checked:
                self._note(record, state.checked, is_reached=not state.unreachable)

    def _note(self, record: Record, when: float, *, is_reached: bool) -> None:
        if not is_reached:
            state = record.state
            if state.unreachable and state.failures > state.excused:
                return  # it has failed while others worked, and so says nothing of the network
        host = host_of(record.job.url)
        self._tried[host] = max(when, self._tried.get(host, 0))
        if is_reached:
            self._reached[host] = max(when, self._reached.get(host, 0))
