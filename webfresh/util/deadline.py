"""Deadlines for blocking work. One watchdog thread breaks off whatever is overdue or called off."""

import contextlib
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from webfresh.errors import CheckError

Value = TypeVar("Value")
_TICK = 0.05
_LINGER = 1  # seconds for which a detached thread waits for more work
_local = threading.local()
_active: set["Deadline"] = set()
_watchdog = threading.Lock()  # held while the watchdog thread lives
_idle: list["queue.Queue[Callable[[], None]]"] = []  # the inbox of each detached thread that has no work
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def obey(stop: threading.Event) -> contextlib.ExitStack:
    """End this thread's deadlines as soon as `stop` is set. A thread that outlives `stop` uses this in a `with`."""
    undo = contextlib.ExitStack()
    undo.callback(setattr, _local, "stop", getattr(_local, "stop", None))
    _local.stop = stop
    return undo


def current() -> "Deadline":
    deadline: Deadline = _local.deadline
    return deadline


class Deadline:
    """A `with` block that may take `seconds` (0 for ever), and then raises a timeout.

    Blocking code inside sets `abort` to a function that unblocks it from another thread.
    """

    def __init__(self, seconds: float, spent: float = 0) -> None:
        self.seconds = seconds
        self.abort: Callable[[], object] | None = None
        self._aborted = False
        self._end = time.monotonic() + (seconds or math.inf) - spent
        self._stop: threading.Event | None = getattr(_local, "stop", None)

    def __enter__(self) -> "Deadline":
        _local.deadline = self
        _active.add(self)
        if _watchdog.acquire(blocking=False):
            threading.Thread(target=_watch, name="webfresh-watchdog", daemon=True).start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _active.discard(self)
        self.abort = None
        # An aborted read can look like a clean end of the body, so success is no proof.
        if self._aborted or (isinstance(error, Exception) and self.over):
            raise self.error() from None

    @property
    def over(self) -> bool:
        return time.monotonic() >= self._end or (self._stop is not None and self._stop.is_set())

    def remaining(self) -> float | None:
        """Seconds, or None if there is no limit. Raises once it is over."""
        if self.over:
            raise self.error()
        if not self.seconds:
            return None
        return max(self._end - time.monotonic(), 0.001)

    def error(self) -> CheckError:
        return CheckError(f"timed out after {self.seconds:g} s", "timeout")

    def wait_for(self, work: Callable[[], Value]) -> Value:
        """For work that nothing can break off, such as a name lookup. If overdue, it is left to its thread."""
        outcomes: queue.Queue[Value | Exception] = queue.Queue()

        def perform() -> None:
            try:
                outcomes.put(work())
            except Exception as error:
                outcomes.put(error)

        self.abort = lambda: outcomes.put(TimeoutError())
        _detach(perform)
        outcome = outcomes.get()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def enforce(self) -> None:
        abort = self.abort  # its own thread may clear it at any moment
        if abort and self.over:
            self._aborted = True
            self.abort = None
            with contextlib.suppress(OSError):
                abort()


def _detach(work: Callable[[], None]) -> None:
    """Starting a thread costs more than connecting does, so one that has just finished is used again."""
    try:
        _idle.pop().put(work)
    except IndexError:
        threading.Thread(target=_serve, args=(work,), name="webfresh-detached", daemon=True).start()


def _serve(work: Callable[[], None]) -> None:
    inbox: queue.Queue[Callable[[], None]] = queue.Queue()
    while True:
        work()
        del work  # it holds its result, which may be a socket
        _idle.append(inbox)
        try:
            work = inbox.get(timeout=_LINGER)
        except queue.Empty:
            try:
                _idle.remove(inbox)
                return
            except ValueError:  # it was taken just now
                work = inbox.get()


def _watch() -> None:
    while True:
        time.sleep(_TICK)
        for deadline in _active.copy():
            deadline.enforce()
        if not _active:
            _watchdog.release()
            # A deadline that began just now found the lock still taken, and relies on this thread.
            if not _active or not _watchdog.acquire(blocking=False):
                return
