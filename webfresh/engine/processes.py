"""Worker processes, in which filters and diffs run.

A thread cannot be interrupted in a regex or a jq program, and a crash in C would take every job along.
They are plain subprocesses: fork is unsafe beside threads, and multiprocessing runs a script's top level again.
"""

import contextlib
import math
import pickle
import signal
import subprocess
import sys
import threading
import time
from typing import Any

from webfresh.engine import sizes
from webfresh.engine.tasks import Process
from webfresh.errors import CheckError
from webfresh.util.text import human_size

MEMORY = 1_000_000_000  # that a task may use, and MEMORY_PER_BYTE more for each byte of its input
MEMORY_PER_BYTE = 60
IDLE = 30  # seconds for which a process waits for more work
_GRACE = 1  # for imports, and so that a command's own deadline comes first
_STARTING_TIME = 60
_SLOW = 0.5  # a task that has run so long no longer keeps others from a process
_BLOATING = 4_000_000  # after a larger input a process is ended, as it would keep the memory
_TICK = 0.05
_QUEUE_PER_PROCESS = 4  # so many tasks may wait for each process that is at work,
_LONGEST_QUEUEING = 0.2  # and for so many seconds, before another is started
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from webfresh.engine.child import serve; serve()"


class Processes:
    """About one for each CPU, and one more for each task that is slow. `run` blocks, in any thread."""

    def __init__(self) -> None:
        self._cpus = sizes.usable_cpus()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._waiting = 0
        self._changed = threading.Condition()
        self._is_closed = False
        self._is_watched = False

    def run(self, task: Process) -> Any:
        child = self._acquire()
        try:
            return child.run(task)
        finally:
            with self._changed:
                self._busy.discard(child)
                is_kept = child.is_sound and task.size < _BLOATING and not self._is_closed
                if is_kept:
                    self._idle.append(child)
                self._changed.notify()
            if not is_kept:
                child.end()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            busy = list(self._busy)
            idle = self._idle
            self._idle = []
            self._changed.notify_all()
        for child in busy:
            child.kill("the run was stopped")
        for child in idle:
            child.end()

    def _acquire(self) -> "_Child":
        asked = time.monotonic()
        with self._changed:
            self._waiting += 1
            try:
                while not (self._idle or self._is_closed or self._needs_another(asked)):
                    self._changed.wait(_TICK)
            finally:
                self._waiting -= 1
            if self._is_closed:
                raise CheckError("the run was stopped")
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().end()
            child = self._idle.pop() if self._idle else _Child()
            child.since = time.monotonic()
            self._busy.add(child)
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, name="webfresh-processes", daemon=True).start()
            return child

    def _needs_another(self, asked: float) -> bool:
        """To start one costs as much as twenty small tasks, so a short queue is left to wait."""
        now = time.monotonic()
        working = sum(child.is_starting or now - child.since < _SLOW for child in self._busy)
        if not working:
            return True
        is_queue_long = self._waiting > _QUEUE_PER_PROCESS * working or now - asked > _LONGEST_QUEUEING
        return is_queue_long and working < self._cpus

    def _watch(self) -> None:
        """Holds the busy processes to their limits, and ends those that have long been idle."""
        while True:
            time.sleep(_TICK)
            now = time.monotonic()
            with self._changed:
                expired = [child for child in self._idle if now - child.since > IDLE]
                self._idle = [child for child in self._idle if child not in expired]
                busy = list(self._busy)
                is_needed = bool(busy or self._idle)
                self._is_watched = is_needed
            for child in expired:
                child.end()
            for child in busy:
                child.enforce(now)
            if not is_needed:
                return


class _Child:
    """One worker process, as its parent sees it. `child` has the other side."""

    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only the parent.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.since = time.monotonic()
        self.is_starting = True
        self.is_sound = True
        self._stage = "filtering"
        self._why_killed = ""
        self._seconds = 0.0
        self._end = math.inf
        self._memory = math.inf

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, task: Process) -> Any:
        """The process names each stage that it enters, and then sends its reply in a tuple."""
        tasks = self._process.stdin
        replies = self._process.stdout
        assert tasks and replies
        self._seconds = task.job.timeout
        self._memory = MEMORY + MEMORY_PER_BYTE * task.size
        self._stage = "filtering"
        self._end = self.since + _STARTING_TIME
        self.is_sound = False
        try:
            pickle.dump((task.function, task.job, task.arguments), tasks, pickle.HIGHEST_PROTOCOL)
            tasks.flush()
            message = pickle.load(replies)
            self.is_starting = False
            self.since = time.monotonic()
            self._end = self.since + (self._seconds or math.inf) + _GRACE
            while isinstance(message, str):
                self._stage = message
                message = pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise CheckError(f"{self._stage}: {self._why_killed or self._cause_of_death()}") from None
        finally:
            self._end = math.inf
            self._memory = math.inf
        self.since = time.monotonic()
        self.is_sound = not self._why_killed
        return message[0]

    def enforce(self, now: float) -> None:
        if now > self._end:
            self.kill(f"timed out after {self._seconds:g} s")
        elif not self.is_starting and now - self.since > 2 * _TICK:
            import psutil

            limit = self._memory
            with contextlib.suppress(psutil.Error):
                if psutil.Process(self._process.pid).memory_info().rss > limit:
                    self.kill(f"it needs more than {human_size(limit)} of memory")

    def kill(self, why: str) -> None:
        """With the commands that it runs."""
        import psutil

        self._why_killed = self._why_killed or why
        self._end = math.inf
        family = []
        if self.is_alive():
            with contextlib.suppress(psutil.Error):
                family = psutil.Process(self._process.pid).children(recursive=True)
        self._process.kill()
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def end(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:  # this closes its pipes, and waits
            pass

    def _cause_of_death(self) -> str:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "its process stopped responding"
        if status >= 0:
            return f"its process exited with status {status}"
        name = signal.strsignal(-status) or f"signal {-status}"
        cause = f"its process crashed ({name.lower()})"
        if signal.Signals(-status).name in ("SIGKILL", "SIGABRT"):
            cause += ", perhaps for lack of memory"
        return cause
