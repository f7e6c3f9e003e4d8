"""A watch: the engine, fed from the agenda for as long as the process lives."""

import contextlib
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
from webfresh.store.archive import Archive
from webfresh.store.database import Database

_TICK = 0.25
_POLL = 0.5  # between looks at the files and the database
_COMMIT_INTERVAL = 0.2
_QUIET = 0.5  # alerts wait this long for others to share their message,
_LONGEST_WAIT = 3  # and this long at most
_LONGEST_RETRY = 30


class Selection(NamedTuple):
    listed: JobList
    chosen: set[int] | None = None  # the indexes of the jobs to watch, unless that is all


class Watch:
    """Iterate over it for each result. Other threads may read `archive` and call the public methods."""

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
        self._load, self._new_files, self._terminal, self._complain, self._stop = (
            load,
            new_files,
            terminal,
            complain,
            stop,
        )
        self._force, self._headless, self._cluster = force, headless, cluster
        self._began = time.time()
        self._stamps: dict[str, str] = {}
        self.selection, self._stamps = self._read()
        self._reloading: Future[Selection] | None = None
        self._asked: queue.Queue[str] = queue.Queue()
        self._syncs: queue.Queue[threading.Event] = queue.Queue()
        self._waiting: list[threading.Event] = []
        self._trouble = ""
        self._retry = 1.0
        self.archive: Archive | None = None  # None while the database cannot be used
        self.mistakes: tuple[str, ...] = ()  # in the files as last edited
        self.generation = 0  # goes up whenever there is something new to show

    def check_now(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._asked.put(id)

    def sync(self, timeout: float = 30) -> bool:
        """Wait until edits to the files have been taken in."""
        self._syncs.put(is_done := threading.Event())
        return is_done.wait(timeout)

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
                self._retry = min(self._retry * (1 if self.archive is None else 2), _LONGEST_RETRY)
            finally:
                self.archive = None

    def _serve(self, archive: Archive) -> Iterator[Result]:
        """Returns when the pools' settings are edited."""
        listed = self.selection.listed
        self._engine = Engine(
            listed, archive, self._terminal, self._stop, headless=self._headless, cluster=self._cluster, is_batch=False
        )
        self._delivery = Delivery(listed, archive, self._terminal, self._stop)
        self._agenda = Agenda(archive, self._began)
        self._editions: list[int] = []
        self._alerts: tuple[float, float] | None = None  # when the first and the last were committed
        self._polled = self._planned = self._blocked_until = 0.0
        with contextlib.ExitStack() as stack:
            stack.callback(self._delivery.wait)
            engine = stack.enter_context(contextlib.closing(self._engine))
            self.archive = archive
            while not self._stop.is_set() and self._poll(archive):
                now, is_blocked = time.time(), time.monotonic() < self._blocked_until
                if not self._blocked_until:
                    self._plan_asked(archive, now)
                    if self._agenda.next <= now:
                        engine.submit(self._agenda.take(now))
                yield from engine.step(_TICK if self._blocked_until else min(max(self._agenda.next - now, 0), _TICK))
                if engine.recorder.outages.is_due(1 if engine.pools.is_fetching else 0):
                    engine.recorder.judge_outage()
                if not is_blocked and engine.journal.is_due(_COMMIT_INTERVAL if engine.is_busy else 0):
                    self._commit()
                self._deliver()
            engine.commit()
            self._delivery.wind_up()

    def _plan_asked(self, archive: Archive, now: float) -> None:
        """Just before the agenda is read, since to rebuild it would drop them."""
        while not self._asked.empty():
            if record := archive.find(self._asked.get()):
                self._agenda.plan(record, now, at_once=True)

    def _commit(self) -> None:
        """While the disk is full or the database is busy, results are kept and no new check begins."""
        has_alerts = self._engine.journal.has_events
        try:
            done = self._engine.commit()
        except DatabaseError as error:
            self._report(error)
            self._blocked_until = time.monotonic() + 1
            return
        self._trouble, self._retry, self._blocked_until, now = "", 1, 0, time.monotonic()
        for record in done:
            self._agenda.finish(record, time.time())
        self.generation += 1
        self._delivery.want(alerts=False)
        if has_alerts or self._terminal.key != self._terminal.usual_key:
            self._alerts = self._alerts[0] if self._alerts else now, now

    def _deliver(self) -> None:
        if self._alerts and time.monotonic() >= min(self._alerts[0] + _LONGEST_WAIT, self._alerts[1] + _QUIET):
            self._alerts = None
            self._delivery.want(alerts=True)
        self._delivery.advance(lambda problem: self._complain(WebfreshError(problem)))

    def _poll(self, archive: Archive) -> bool:
        """Take in edits to the files, and other processes' commits. False if the engine must start anew."""
        while not self._syncs.empty():
            self._waiting.append(self._syncs.get())
        now = time.time()
        if 0 <= now - self._polled < _POLL and not (self._waiting or self._reloading):
            return True
        is_stale = (
            now < self._polled or now - self._planned > UNSCHEDULED
        )  # the clock was set back, or mirrors may be gone
        self._polled = now
        if edited := self._edited():
            before, self.selection = self.selection.listed.settings, edited
            if before.pools != edited.listed.settings.pools:
                return False
            archive.attach(edited.listed.jobs, edited.listed.databases)
            self._engine.reconfigure(edited.listed)
            self._delivery.listed, is_stale = edited.listed, True
        if (editions := [database.edition() for database in archive.databases]) != self._editions or is_stale:
            for database in archive.databases:
                database.be_impatient()
            if not archive.refresh():
                archive.attach(self.selection.listed.jobs, self.selection.listed.databases)
            self._agenda.rebuild(self.selection.chosen, now, force=self._force)
            self._editions, self._planned, self._force = editions, now, False
            self.generation += 1
            self._alerts = self._alerts or (time.monotonic(),) * 2
        while self._waiting and not self._reloading:
            self._waiting.pop().set()
        return True

    def _edited(self) -> Selection | None:
        """A long list takes seconds to read, so a thread does that while the checks go on."""
        if self._reloading is None:
            if self._stamp_files() != self._stamps:
                self._reloading = Future()
                threading.Thread(target=self._reload, args=(self._reloading, not self._waiting), daemon=True).start()
            return None
        if not self._reloading.done():
            return None
        reloaded, self._reloading = self._reloading, None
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
            self._stop.wait(0.1)  # an editor may be halfway through saving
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
        return selection, {
            path: before.get(path) or mirror.stamp(path) for path in (*selection.listed.files, *self._new_files())
        }

    def _stamp_files(self) -> dict[str, str]:
        return {path: mirror.stamp(path) for path in (*self._stamps, *self._new_files())}

    def _report(self, error: WebfreshError) -> None:
        """Once for as long as it lasts."""
        if str(error) != self._trouble and not self._stop.is_set():
            self._complain(error)
        self._trouble = str(error)
