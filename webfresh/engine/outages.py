"""Tells a network that is down from hosts that are, so that an outage is one notice and causes no backoff."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from webfresh.decide import Network
from webfresh.engine.tickets import Check
from webfresh.model.events import Event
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
_UP, _PRINTED, _NOTIFIED = range(3)  # how far the report of an outage has come


class Notice(NamedTuple):
    stage: int
    printed: list[Event]
    notified: list[Event]


class Outages:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._stage = archive.outage()
        self._tried: dict[str, float] = {}  # when each host was last
        self._reached: dict[str, float] = {}
        self._knows_the_past = self._has_returned = self._may_have_returned = False
        self._held: list[tuple[Check, Failure]] = []
        self._held_since = 0.0

    def holds(self, check: Check, state: State, seen: Observation) -> bool:
        """Note a result. If its host was not reached, it waits here for `release`."""
        if not check.record.job.is_remote:
            return False
        if isinstance(seen, Failure) and seen.is_unreachable:
            self._note(check.record, time.time(), is_reached=False)
            self._held_since = self._held_since if self._held else time.monotonic()
            self._held.append((check, seen))
            return True
        self._note(check.record, time.time(), is_reached=True)
        if self._stage != _UP:
            self._may_have_returned = True
            self._has_returned |= state.unreachable
        return False

    def is_due(self, patience: float) -> bool:
        return time.monotonic() - self._held_since >= patience if self._held else self._may_have_returned

    def release(self) -> Iterator[tuple[Check, Failure, Network]]:
        """Each is judged by the hosts that were tried since it began, or since its last check if that failed too."""
        held, self._held = self._held, []
        if held and not self._knows_the_past:
            self._knows_the_past = True
            for record in self._archive.records.values():
                if record.job.is_remote and (state := record.state).checked:
                    self._note(record, state.checked, is_reached=not state.unreachable)
        tried, reached = (sorted(times.values()) if held else [] for times in (self._tried, self._reached))
        for check, failure in held:
            state = check.record.state
            since = state.checked if state.unreachable else check.began
            hosts, working = (len(times) - bisect_left(times, since) for times in (tried, reached))
            is_down = hosts - working >= max(_FEWEST_HOSTS, _NEARLY_ALL * hosts)
            is_down |= self._stage != _UP and not working
            yield check, failure, "down" if is_down else "up" if working else "unknown"

    def notice(self, offline: list[tuple[Job, State]], display: Display) -> Notice | None:
        """As for a job, the channels hear of it when a second check fails, or when `max_tries` says."""
        before, is_over = self._stage, self._may_have_returned and (self._has_returned or not self._is_any_offline())
        self._may_have_returned = self._has_returned = False
        if offline:
            return self._report([each for each in offline if display.error and not each[0].alerts.suppress_errors])
        if is_over:
            self._stage = _UP
            event = Event("recovered", NAME, NAME, time.time(), message="The network is back.")
            return Notice(_UP, [event], [event] * (before == _NOTIFIED))
        return None

    def _report(self, offline: list[tuple[Job, State]]) -> Notice | None:
        def has_failed(usual_tries: int) -> bool:
            return any(
                state.failures + state.offline >= (job.alerts.max_tries or usual_tries) for job, state in offline
            )

        if not has_failed(1):
            return None
        hosts = list(dict.fromkeys(host_of(job.location) for job, _ in offline))
        said = f"{plural(len(offline), 'job')} could not reach {', '.join(hosts[:3])}"
        said += f" and {plural(len(hosts) - 3, 'other host')}" * (len(hosts) > 3)
        event = Event("error", NAME, NAME, time.time(), message=f"The network is down: {said}.")
        before, self._stage = self._stage, max(self._stage, _NOTIFIED if has_failed(2) else _PRINTED)
        return Notice(self._stage, [event], [event] * (self._stage == _NOTIFIED != before))

    def _is_any_offline(self) -> bool:
        """A host in the same house may answer all through an outage."""
        return any(record.job.enabled and record.state.offline for record in self._archive.records.values())

    def _note(self, record: Record, when: float, *, is_reached: bool) -> None:
        if not is_reached and (state := record.state).unreachable and state.failures > state.excused:
            return  # it has failed while others worked, and so says nothing of the network
        host = host_of(record.job.url)
        self._tried[host] = max(when, self._tried.get(host, 0))
        if is_reached:
            self._reached[host] = max(when, self._reached.get(host, 0))
