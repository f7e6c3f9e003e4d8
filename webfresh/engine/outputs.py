"""What follows a commit: stdout, the channels, the site and the heartbeat. None of them waits for another."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial

from webfresh import schedule
from webfresh.config.load import JobList
from webfresh.engine.terminal import UNWRITTEN, Terminal
from webfresh.errors import DatabaseError
from webfresh.model.job import Schedule
from webfresh.model.state import State
from webfresh.notify.channel import STDOUT, Channel, inherited, stranded
from webfresh.store import outbox
from webfresh.store.archive import Archive
from webfresh.util import deadline

log = logging.getLogger("webfresh")

FIRST_RETRY = 5  # seconds, doubled after each failure
LAST_CHANCE = 2  # seconds for which a stop waits for a message in flight, which would else be sent twice
_LONGEST_RETRY = 900
_HEARTBEAT_GAP = 60  # in a watch; monitors limit how often they may be called
_PUBLISHING = "the site"


class _Lane:
    """One output's thread, and when it may next try."""

    def __init__(self, stop: threading.Event, abort: threading.Event) -> None:
        self._stop, self._abort = stop, abort
        self.thread: threading.Thread | None = None
        self.problems: list[str] = []
        self.failures = 0  # in a row
        self.is_wanted = False
        self.not_before = 0.0

    @property
    def is_running(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    def start(self, work: Callable[[], list[str]], complain: Callable[[str], object]) -> None:
        def run() -> None:
            try:
                with deadline.obey(self._abort):
                    self.problems = work()
            except (DatabaseError, OSError) as error:
                self.problems = [getattr(error, "strerror", None) or str(error)]
            except Exception as error:  # its message might hold a channel's secret
                log.debug("%s", "".join(traceback.format_tb(error.__traceback__)).rstrip())
                self.problems = [f"unexpected {type(error).__name__} in delivery; -v shows where"]
            self.failures = self.failures + 1 if self.problems else 0
            if self.problems:
                self.is_wanted = True
                self.not_before = time.monotonic() + min(FIRST_RETRY * 2 ** min(self.failures - 1, 10), _LONGEST_RETRY)
            for problem in () if self._stop.is_set() else self.problems:
                complain(problem)

        self.is_wanted, self.thread = False, threading.Thread(target=run, name="webfresh-delivery", daemon=True)
        self.thread.start()


class Outputs:
    def __init__(self, listed: JobList, archive: Archive, terminal: Terminal, stop: threading.Event) -> None:
        self.listed, self._archive, self._terminal, self._stop = listed, archive, terminal, stop
        self._lanes: dict[str, _Lane] = {}
        self._abort = threading.Event()  # breaks off the lanes' requests and commands
        self._digests: dict[str, float] = {}  # when each is next due
        self._next_heartbeat = 0.0

    def finish_run(self) -> list[str]:
        """Deliver and publish. Returns what went wrong, or raises what `report` did."""
        self._archive.note_run(time.time())
        problems = None
        try:
            problems = self.deliver(counts_tries=True)
        finally:
            unpublished = self._publish(beats=problems == [])
        return [] if self._stop.is_set() else problems + unpublished

    def deliver(self, *, counts_tries: bool) -> list[str]:
        """Once to each, and wait for it."""
        outbox.adopt(self._archive.databases)
        lanes = [] if self._stop.is_set() else [self._lane(channel.key) for channel in self.listed.channels]
        for channel, lane in zip(self.listed.channels, lanes, strict=False):
            lane.start(partial(self._deliver, channel, counts_tries=counts_tries), lambda _: None)
        try:
            self.print_pending()
        finally:
            self.wait()
        return [problem for lane in lanes for problem in lane.problems]

    def wait(self) -> None:
        """For what is being sent, which would be sent again if the database closed under it."""
        while not self._stop.is_set():
            if self._join(0.1):
                return
        if not self._join(LAST_CHANCE):
            self._abort.set()
            self._join(1)

    def want(self, *, alerts: bool) -> None:
        """For a watch: something has been committed."""
        if alerts:
            outbox.adopt(self._archive.databases)
        for name in (STDOUT, *(channel.key for channel in self.listed.channels)) if alerts else ():
            self._lane(name).is_wanted = True
        self._lane(_PUBLISHING).is_wanted = True

    def advance(self, complain: Callable[[str], object]) -> None:
        """For a watch: start what is wanted and can be."""
        ready = partial(self._ready, time.monotonic())
        if lane := ready(STDOUT):
            lane.start(self.print_pending, lambda problem: complain(f"stdout: {problem}"))
        for channel in self.listed.channels:
            if time.time() >= self._digests.get(channel.key, math.inf):
                self._lane(channel.key).is_wanted, self._digests[channel.key] = True, math.inf
            if lane := ready(channel.key):
                # Quick retries must not use up the benefit of the doubt, which is counted in runs.
                lane.start(partial(self._deliver, channel, counts_tries=lane.failures > 3), complain)
        if lane := ready(_PUBLISHING):
            lane.start(partial(self._publish_in_turn, lane), complain)

    def wind_up(self) -> None:
        """For a watch that ends: print what is left, unless stdout is stuck."""
        lane = self._lane(STDOUT)
        for _ in range(2):
            if not lane.is_running:
                lane.start(self.print_pending, lambda _: None)
            if lane.thread:
                lane.thread.join(1)

    def print_pending(self) -> list[str]:
        terminal = self._terminal
        entries = outbox.pending(self._archive.databases, *terminal.keys)
        if terminal.report and (entries or terminal.key == UNWRITTEN):
            terminal.report([entry.event for entry in entries])
            outbox.settle(entries)
        return []

    def stranded(self) -> list[str]:
        keys = outbox.channels(self._archive.databases) - {UNWRITTEN}
        return sorted({*stranded(self.listed.channels, keys).values()})

    def _lane(self, name: str) -> _Lane:
        return self._lanes.setdefault(name, _Lane(self._stop, self._abort))

    def _join(self, seconds: float) -> bool:
        """Whether every lane but stdout's has ended in that time."""
        end = time.monotonic() + seconds
        threads = [lane.thread for name, lane in self._lanes.items() if lane.thread and name != STDOUT]
        for thread in threads:
            thread.join(max(end - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in threads)

    def _ready(self, now: float, name: str) -> _Lane | None:
        lane = self._lanes.get(name)
        return lane if lane and lane.is_wanted and now >= lane.not_before and not lane.is_running else None

    def _deliver(self, channel: Channel, *, counts_tries: bool) -> list[str]:
        databases, now, slot = self._archive.databases, time.time(), None
        keys = list(inherited(channel, self.listed.channels, outbox.channels(databases)))
        if every := channel.section.every:
            last = State(slot=outbox.digest_slot(databases[0], channel.key, now))
            if (slot := schedule.slot(Schedule(every), last, now)) is None:
                self._digests[channel.key] = schedule.next_check(Schedule(every), last, now)
                outbox.put_off(databases, keys)
                return []
        if entries := outbox.pending(databases, *keys):
            from webfresh.notify.delivery import Sender, without_blips

            entries = without_blips(entries)
            if every:
                from webfresh.engine.digests import merged

                entries = merged(entries, self._archive)
            sender = Sender(channel, entries, self.listed.style, self._stop)
            if problem := sender.deliver(counts_tries=counts_tries):
                outbox.put_off(databases, keys)
                return [problem]
        if slot:
            outbox.note_digest(databases[0], channel.key, slot)
            self._digests[channel.key] = schedule.next_check(Schedule(every), State(slot=slot), now)
        return []

    def _publish_in_turn(self, lane: _Lane) -> list[str]:
        """A large site may take a tenth of a watch's time at most."""
        began = time.monotonic()
        is_healthy = not any(each.problems for each in list(self._lanes.values()) if each is not lane)
        if self._publishes:
            self._archive.note_run(time.time())
        beats = is_healthy and began >= self._next_heartbeat
        problems = self._publish(beats=beats)
        if beats and not problems:
            self._next_heartbeat = began + _HEARTBEAT_GAP
        lane.not_before = began + max(10 * (time.monotonic() - began), 1)
        return problems

    @property
    def _publishes(self) -> bool:
        settings = self.listed.settings
        return bool(settings.html or settings.atom or settings.heartbeat_url)

    def _publish(self, *, beats: bool) -> list[str]:
        if not self._publishes or self._stop.is_set():
            return []
        from webfresh.engine.publish import publish

        with deadline.obey(self._stop):
            return publish(self.listed, self._archive, beats=beats)
