"""A watch: the engine, fed from the agenda for as long as the process lives."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from webfresh import mirror
from webfresh.config.load import JobList
from webfresh.engine.delivery import Delivery
from webfresh.engine.engine import Engine
from webfresh.engine.scheduler import UNSCHEDULED, Agenda
from webfresh.engine.terminal import Terminal
from webfresh.errors import BusyError, ClusterError, DatabaseError, WebfreshError
from webfresh.model.results import Result
from webfresh.store import upkeep
from webfresh.store.archive import Archive
from webfresh.store.database import Database

_TICK = 0.25
_POLL = 0.5  # between looks at the files and the database
_TIDYING = 0.1  # seconds at a time
_COMMIT_INTERVAL = 0.2
_OUTAGE_PATIENCE = 1  # for other hosts to show whether the network is up
_SAVING_TIME = 0.1  # an editor may be halfway through saving a file
_QUIET = 0.5  # alerts wait this long for others to share their message,
_LONGEST_WAIT = 3  # and this long at most
_LONGEST_RETRY = 30
_STALL = 60  # seconds without a turn of the loop
_PROBE_INTERVAL = 10  # anyone may ask for the health, so not each of them causes a write


class Selection(NamedTuple):
    """A job list, and which of its jobs to watch."""

    listed: JobList
    chosen: set[int] | None = None  # the indexes of the jobs to watch, unless that is all


class Watch:
    """Iterate over it for each result. Other threads may call the public methods, and read `archive`.

    While there is an archive they may also read the figures of `engine` and `agenda`.
    """

    def __init__(
        self,
        load: Callable[[], Selection],
        new_files: Callable[[], Iterable[str]],
        terminal: Terminal,
        complain: Callable[[WebfreshError], object],
        stop: threading.Event,
        *,
        force: bool = False,
        headless: bool = True,
        cluster: str | None = None,
    ) -> None:
        """`new_files` names those that would be loaded if they came into being."""
        self._load = load
        self._new_files = new_files
        self._terminal = terminal
        self._complain = complain
        self._stop = stop
        self._force = force
        self._headless = headless
        self._cluster = cluster
        self._began = time.time()
        self._stamps: dict[str, str] = {}
        self.selection, self._stamps = self._read()
        self._reloading: Future[Selection] | None = None
        self._asked: queue.Queue[str] = queue.Queue()
        self._syncs: queue.Queue[threading.Event] = queue.Queue()
        self._waiting: list[threading.Event] = []
        self._trouble = ""
        self._retry = 1.0
        self._turned = time.monotonic()  # when the loop last came round
        self._probed = -math.inf
        self._is_writable = True
        self.archive: Archive | None = None  # None while the database cannot be used
        self.mistakes: tuple[str, ...] = ()  # in the files as last edited
        self.generation = 0  # goes up whenever there is something new to show

    def check_now(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._asked.put(id)
        self._wake()

    def sync(self, timeout: float = 30) -> bool:
        """Wait until edits to the files have been taken in."""
        is_done = threading.Event()
        self._syncs.put(is_done)
        self._wake()
        return is_done.wait(timeout)

    def fault(self) -> str:
        """Why the watch is not doing its work, in words that name no job or file. Empty if all is well."""
        archive = self.archive
        if archive is None:
            return "the database or the cluster cannot be used"
        if time.monotonic() - self._turned > _STALL:
            return "the scheduler has stalled"
        if time.monotonic() - self._probed >= _PROBE_INTERVAL:
            self._probed = time.monotonic()
            self._is_writable = all(database.takes_a_write() for database in archive.databases)
        if self._blocked_until or not self._is_writable:
            return "the database cannot be written"
        return ""

    def _wake(self) -> None:
        """So that what another thread has asked for does not wait for the next tick."""
        if self.archive is not None:  # then there is an engine
            self.engine.pools.wake()

    def __iter__(self) -> Generator[Result, None, None]:
        known: set[str] = set()  # databases that must not be made anew if they go missing
        while not self._stop.is_set():
            listed = self.selection.listed
            try:
                for path in known.intersection(listed.databases.values()):
                    Database.expect(path)
                with Archive(listed.jobs, listed.databases, "shared", self._stop) as archive:
                    known.update(listed.databases.values())
                    yield from self._serve(archive)
            except (DatabaseError, BusyError, ClusterError) as error:
                if not known and isinstance(error, DatabaseError):
                    raise
                self._report(error)
                self._stop.wait(self._retry)
                if self.archive is not None:
                    self._retry = min(2 * self._retry, _LONGEST_RETRY)
            finally:
                self.archive = None

    def _serve(self, archive: Archive) -> Iterator[Result]:
        """Returns when the pools' settings are edited."""
        listed = self.selection.listed
        self.engine = Engine(
            listed, archive, self._terminal, self._stop, headless=self._headless, cluster=self._cluster, is_batch=False
        )
        self._delivery = Delivery(listed, archive, self._terminal, self._stop)
        self.agenda = Agenda(archive, self._began)
        self._editions: list[int] = []
        self._send_at = math.inf  # the alerts that have been committed
        self._send_by = math.inf
        self._polled = 0.0
        self._planned = 0.0
        self._tidy_at = 0.0
        self._blocked_until = 0.0  # after a commit that failed
        with contextlib.ExitStack() as stack:
            stack.callback(self._delivery.wait)
            stack.callback(self.engine.close)
            self._turned = time.monotonic()
            self.archive = archive
            while not self._stop.is_set() and self._poll(archive):
                wait = _TICK
                if not self._blocked_until:
                    wait = min(self._start_due(archive), _TICK)
                yield from self.engine.step(wait)
                self._record()
                self._deliver()
                self._tidy(archive)
                self._turned = time.monotonic()
            self.engine.commit()
            self._delivery.wind_up()

    def _start_due(self, archive: Archive) -> float:
        """Returns the seconds until the next job is due."""
        now = time.time()
        while not self._asked.empty():  # only now, since to rebuild the agenda would drop them
            record = archive.find(self._asked.get())
            if record:
                self.agenda.plan(record, now, at_once=True)
        if self.agenda.next <= now:
            self.engine.submit(self.agenda.take(now))
        return max(self.agenda.next - now, 0)

    def _record(self) -> None:
        """While checks are under way, results wait a little for others."""
        engine = self.engine
        outage_patience = _OUTAGE_PATIENCE if engine.pools.is_fetching else 0
        if engine.recorder.outages.is_due(outage_patience):
            engine.recorder.judge_outage()
        interval = _COMMIT_INTERVAL if engine.is_busy else 0
        if time.monotonic() >= self._blocked_until and engine.journal.is_due(interval):
            self._commit()

    def _tidy(self, archive: Archive) -> None:
        """A little at a time, and less while there are checks. Once idle, each database file is whole by itself."""
        now = time.monotonic()
        if now < self._tidy_at or self._blocked_until:
            return
        is_unfinished = upkeep.tidy(archive, _TIDYING)
        if self.engine.is_busy:
            self._tidy_at = now + _TIDYING / upkeep.SHARE
        elif not is_unfinished:
            self._tidy_at = now + _POLL
            for database in archive.databases:
                database.checkpoint()

    def _commit(self) -> None:
        """While the disk is full or the database is busy, results are kept and no new check begins."""
        has_alerts = self.engine.journal.has_events
        try:
            done = self.engine.commit()
        except DatabaseError as error:
            self._report(error)
            self._blocked_until = time.monotonic() + 1
            return
        self._trouble = ""
        self._retry = 1
        self._blocked_until = 0
        for record in done:
            self.agenda.finish(record, time.time())
        self.generation += 1
        self._delivery.want(alerts=False)
        if has_alerts or self._terminal.key != self._terminal.usual_key:
            self._expect_alerts()

    def _expect_alerts(self) -> None:
        now = time.monotonic()
        self._send_by = min(self._send_by, now + _LONGEST_WAIT)
        self._send_at = min(self._send_by, now + _QUIET)

    def _deliver(self) -> None:
        if time.monotonic() >= self._send_at:
            self._send_at = math.inf
            self._send_by = math.inf
            self._delivery.want(alerts=True)
        self._delivery.advance(lambda problem: self._complain(WebfreshError(problem)))

    def _poll(self, archive: Archive) -> bool:
        """Take in edits to the files, and other processes' commits. False if the engine must start anew."""
        while not self._syncs.empty():
            self._waiting.append(self._syncs.get())
        now = time.time()
        if 0 <= now - self._polled < _POLL and not (self._waiting or self._reloading):
            return True
        # The clock was set back, or mirrors may be gone.
        is_stale = now < self._polled or now - self._planned > UNSCHEDULED
        self._polled = now

        edited = self._edited()
        if edited:
            before = self.selection.listed.settings
            self.selection = edited
            if before.pools != edited.listed.settings.pools:
                return False
            archive.attach(edited.listed.jobs, edited.listed.databases)
            self.engine.reconfigure(edited.listed)
            self._delivery.listed = edited.listed
        editions = [database.edition() for database in archive.databases]
        if edited or is_stale or editions != self._editions:
            self._editions = editions
            self._plan(archive, now)
        while self._waiting and not self._reloading:
            self._waiting.pop().set()
        return True

    def _plan(self, archive: Archive, now: float) -> None:
        """Read the jobs' states again, and make the agenda from them."""
        for database in archive.databases:
            database.be_impatient()
        if not archive.refresh():
            archive.attach(self.selection.listed.jobs, self.selection.listed.databases)
        self.agenda.rebuild(self.selection.chosen, now, force=self._force)
        self._planned = now
        self._force = False
        self.generation += 1
        if self._send_at == math.inf:  # another process may have left some
            self._expect_alerts()

    def _edited(self) -> Selection | None:
        """A long list takes seconds to read, so a thread does that while the checks go on."""
        if self._reloading is None:
            if self._stamp_files() != self._stamps:
                self._reloading = Future()
                self._reloading.add_done_callback(lambda _: self._wake())
                threading.Thread(target=self._reload, args=(self._reloading, not self._waiting), daemon=True).start()
            return None
        if not self._reloading.done():
            return None
        reloaded = self._reloading
        self._reloading = None
        try:
            self.mistakes = ()
            return reloaded.result()
        except WebfreshError as error:
            self.mistakes = tuple(str(error).split("\n"))
            self.generation += 1
            self._complain(error)
            self._complain(WebfreshError("going on with the last good list"))
            return None

    def _reload(self, reloaded: Future[Selection], may_be_unfinished: bool) -> None:
        if may_be_unfinished:
            self._stop.wait(_SAVING_TIME)
        self._stamps = self._stamp_files()
        try:
            selection, self._stamps = self._read()
            reloaded.set_result(selection)
        except Exception as error:
            reloaded.set_exception(error)

    def _read(self) -> tuple[Selection, dict[str, str]]:
        """Files are stamped before they are read, so that an edit meanwhile is not missed."""
        before = self._stamp_files()
        selection = self._load()
        paths = (*selection.listed.files, *self._new_files())
        return selection, {path: before.get(path) or mirror.stamp(path) for path in paths}

    def _stamp_files(self) -> dict[str, str]:
        return {path: mirror.stamp(path) for path in (*self._stamps, *self._new_files())}

    def _report(self, error: WebfreshError) -> None:
        """Once for as long as it lasts."""
        if str(error) != self._trouble and not self._stop.is_set():
            self._complain(error)
        self._trouble = str(error)
