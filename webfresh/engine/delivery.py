"""What follows a commit: stdout, the channels, the site and the heartbeat. None of them waits for another."""

import contextlib
import logging
import math
import os
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial

from webfresh import mirror, schedule
from webfresh.config.load import JobList
from webfresh.engine.terminal import UNWRITTEN, Terminal
from webfresh.errors import CheckError, DatabaseError
from webfresh.model.job import Schedule
from webfresh.model.state import State
from webfresh.notify.channel import STDOUT, Channel, inherited, stranded
from webfresh.report import links
from webfresh.report.times import Clock
from webfresh.store import outbox
from webfresh.store.archive import Archive
from webfresh.util import deadline
from webfresh.util.text import encode

log = logging.getLogger("webfresh")

FIRST_RETRY = 5  # seconds, doubled after each failure
LAST_CHANCE = 2  # seconds for which a stop waits for a message in flight, which would else be sent twice
_LONGEST_RETRY = 900
_MOST_DOUBLINGS = 10
_QUICK_RETRIES = 3  # so many do not use up a message's tries, which are meant to be counted in runs
_HEARTBEAT_GAP = 60  # in a watch; monitors limit how often they may be called
_PUBLISHING_REST = 10  # times as long as it took, so that a large site takes a tenth of a watch's time at most
_PUBLISHING = "the site"

Complain = Callable[[str], object]


class _Output:
    """The thread that delivers to one output, and when it may next try."""

    def __init__(self, stop: threading.Event, abort: threading.Event) -> None:
        self._stop = stop
        self._abort = abort
        self.thread: threading.Thread | None = None
        self.problems: list[str] = []
        self.failures = 0  # in a row
        self.is_wanted = False
        self.not_before = 0.0

    @property
    def is_running(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    @property
    def is_ready(self) -> bool:
        return self.is_wanted and time.monotonic() >= self.not_before and not self.is_running

    def start(self, work: Callable[[], list[str]], complain: Complain | None = None) -> None:
        """`work` returns what went wrong."""
        self.is_wanted = False
        self.thread = threading.Thread(target=self._run, args=(work, complain), name="webfresh-delivery", daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[], list[str]], complain: Complain | None) -> None:
        self.problems = self._try(work)
        if not self.problems:
            self.failures = 0
            return
        wait = min(FIRST_RETRY * 2 ** min(self.failures, _MOST_DOUBLINGS), _LONGEST_RETRY)
        self.failures += 1
        self.is_wanted = True
        self.not_before = time.monotonic() + wait
        if complain and not self._stop.is_set():
            for problem in self.problems:
                complain(problem)

    def _try(self, work: Callable[[], list[str]]) -> list[str]:
        try:
            with deadline.obey(self._abort):
                return work()
        except (DatabaseError, OSError) as error:
            return [getattr(error, "strerror", None) or str(error)]
        except Exception as error:  # its message might hold a channel's secret
            log.debug("%s", "".join(traceback.format_tb(error.__traceback__)).rstrip())
            return [f"unexpected {type(error).__name__} in delivery; -v shows where"]


class Delivery:
    """Takes committed events from the outbox to stdout and the channels, and publishes the site, a thread for each."""

    def __init__(self, listed: JobList, archive: Archive, terminal: Terminal, stop: threading.Event) -> None:
        self.listed = listed
        self._archive = archive
        self._terminal = terminal
        self._stop = stop
        self._abort = threading.Event()  # breaks off the threads' requests and commands
        self._outputs: dict[str, _Output] = {}
        self._digests: dict[str, float] = {}  # when each is next due
        self._next_heartbeat = 0.0

    def finish_run(self) -> list[str]:
        """Deliver and publish. Returns what went wrong, or raises what the terminal's `report` did."""
        self._archive.note_run(time.time())
        problems = None
        try:
            problems = self.deliver(counts_tries=True)
        finally:
            unpublished = self._publish(beats=problems == [])
        if self._stop.is_set():
            return []
        return problems + unpublished

    def deliver(self, *, counts_tries: bool) -> list[str]:
        """Once to each, and wait for it."""
        outbox.adopt(self._archive.databases)
        started = []
        if not self._stop.is_set():
            for channel in self.listed.channels:
                output = self._output(channel.key)
                output.start(partial(self._deliver, channel, counts_tries=counts_tries))
                started.append(output)
        try:
            self.print_pending()
        finally:
            self.wait()
        return [problem for output in started for problem in output.problems]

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
        self._output(_PUBLISHING).is_wanted = True
        if not alerts:
            return
        outbox.adopt(self._archive.databases)
        self._output(STDOUT).is_wanted = True
        for channel in self.listed.channels:
            self._output(channel.key).is_wanted = True

    def advance(self, complain: Complain) -> None:
        """For a watch: start what is wanted and can be."""
        stdout = self._output(STDOUT)
        if stdout.is_ready:
            stdout.start(self.print_pending, lambda problem: complain(f"stdout: {problem}"))

        for channel in self.listed.channels:
            output = self._output(channel.key)
            if time.time() >= self._digests.get(channel.key, math.inf):
                del self._digests[channel.key]
                output.is_wanted = True
            if output.is_ready:
                output.start(partial(self._deliver, channel, counts_tries=output.failures > _QUICK_RETRIES), complain)

        site = self._output(_PUBLISHING)
        if site.is_ready:
            site.start(partial(self._publish_in_turn, site), complain)

    def wind_up(self) -> None:
        """For a watch that ends: print what is left, unless stdout is stuck."""
        stdout = self._output(STDOUT)
        for _ in range(2):  # the first may be one that began before the last commit
            if not stdout.is_running:
                stdout.start(self.print_pending)
            if stdout.thread:
                stdout.thread.join(1)

    def print_pending(self) -> list[str]:
        terminal = self._terminal
        entries = outbox.pending(self._archive.databases, *terminal.keys)
        if terminal.report and (entries or terminal.key == UNWRITTEN):
            terminal.report([entry.event for entry in links.with_links(entries, self.listed.settings, self._archive)])
            outbox.settle(entries)
        return []

    def stranded(self) -> list[str]:
        """The channels that have alerts pending, and are no longer configured."""
        return sorted({*stranded(self.listed.channels, self._archive.databases, UNWRITTEN).values()})

    def _output(self, name: str) -> _Output:
        if name not in self._outputs:
            self._outputs[name] = _Output(self._stop, self._abort)
        return self._outputs[name]

    def _join(self, seconds: float) -> bool:
        """Whether every thread but stdout's has ended in that time."""
        end = time.monotonic() + seconds
        threads = [output.thread for name, output in self._outputs.items() if output.thread and name != STDOUT]
        for thread in threads:
            thread.join(max(end - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in threads)

    def _deliver(self, channel: Channel, *, counts_tries: bool) -> list[str]:
        """Send what is pending for a channel, or for a digest, if its time has come."""
        databases = self._archive.databases
        keys = inherited(channel, self.listed.channels, outbox.deliveries(databases))
        if not channel.section.every:
            return self._send(channel, keys, counts_tries=counts_tries)

        now = time.time()
        timetable = Schedule(channel.section.every)
        last = State(slot=outbox.digest_slot(databases[0], channel.key, now))
        slot = schedule.slot(timetable, last, now)
        if slot is None:
            self._digests[channel.key] = schedule.next_check(timetable, last, now)
            outbox.put_off(databases, keys)
            return []
        problems = self._send(channel, keys, counts_tries=counts_tries)
        if not problems:
            outbox.note_digest(databases[0], channel.key, slot)
            self._digests[channel.key] = schedule.next_check(timetable, State(slot=slot), now)
        return problems

    def _send(self, channel: Channel, keys: list[str], *, counts_tries: bool) -> list[str]:
        databases = self._archive.databases
        entries = outbox.pending(databases, *keys, is_shared=True)
        if not entries:
            return []

        from webfresh.notify.delivery import Sender, without_blips

        entries = without_blips(entries)
        style = self.listed.style
        if channel.section.every:
            from webfresh.engine import digests

            entries = digests.merged(entries, self._archive)
            style = digests.with_minor_count(style, channel, self._archive)
        settings = self.listed.settings
        entries = links.with_links(entries, settings, self._archive)
        sender = Sender(channel, entries, style, links.home_of(settings), self._stop)
        problem = sender.deliver(counts_tries=counts_tries)
        if not problem:
            return []
        outbox.put_off(databases, keys)
        return [problem]

    def _publish_in_turn(self, site: _Output) -> list[str]:
        began = time.monotonic()
        is_healthy = not any(other.problems for other in list(self._outputs.values()) if other is not site)
        if self._publishes:
            self._archive.note_run(time.time())
        beats = is_healthy and began >= self._next_heartbeat
        problems = self._publish(beats=beats)
        if beats and not problems:
            self._next_heartbeat = began + _HEARTBEAT_GAP
        site.not_before = began + max(_PUBLISHING_REST * (time.monotonic() - began), 1)
        return problems

    @property
    def _publishes(self) -> bool:
        settings = self.listed.settings
        return bool(settings.html or settings.atom or settings.heartbeat_url)

    def _publish(self, *, beats: bool) -> list[str]:
        """Bring the site and the Atom feed up to date, and call the heartbeat. Returns what went wrong."""
        if self._stop.is_set():
            return []
        settings = self.listed.settings
        targets = [("html", settings.html, self._write_site), ("atom", settings.atom, self._write_atom)]
        if beats:
            targets.append(("heartbeat_url", settings.heartbeat_url, self._beat))
        problems = []
        for key, target, publish in targets:
            if not target:
                continue
            try:
                with deadline.obey(self._stop):
                    publish(target)
            except CheckError as error:
                problems.append(f"{key}: {error}")
        return problems

    def _write_site(self, target: str) -> None:
        from webfresh.report.site import Site

        listed = self.listed
        site = Site(target, self._archive, Clock(listed.style.tz), time.time(), listed.settings.site_url)
        site.update(listed.databases)

    def _write_atom(self, target: str) -> None:
        from webfresh.report import atom

        address = links.address_of_feed(self.listed.settings)
        feed = atom.changes_feed(self._archive, os.path.basename(target), Clock(self.listed.style.tz), address)
        mirror.write(target, encode(feed))

    def _beat(self, target: str) -> None:
        from webfresh.fetch.http.client import exchange
        from webfresh.fetch.http.tls import Contexts
        from webfresh.fetch.http.transport import Transport

        with contextlib.closing(Transport(Contexts())) as transport:
            exchange(transport, "GET", target, None, {}, wants_body=False)
