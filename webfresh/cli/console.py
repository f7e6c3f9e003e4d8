"""The terminal: logging, errors, colour, questions, progress and signals."""

import contextlib
import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from webfresh.errors import BusyError, ConfigError, DatabaseError, WebfreshError
from webfresh.util.text import printable

log = logging.getLogger("webfresh")

LONGEST_STOP = 8  # seconds; Docker kills after 10
_MOST_PROBLEMS = 100  # lines of one error
_PROGRESS_DELAY = 0.3


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _Stderr(logging.Handler):
    """Looks the stream up each time, since a progress bar takes it over while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.write(self.format(record) + "\n")


def open_closed_streams() -> None:
    """Else the next file to be opened would take the stream's number, and get its output."""
    for number, name, mode in ((0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, mode, encoding="utf-8", closefd=False))  # noqa: SIM115


def drop_unwritten() -> None:
    """Python would try again at exit to write what stdout did not take, and say so."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def set_up(*, verbose: bool, log_file: str | None) -> None:
    if sys.__stdout__ and sys.stdout is sys.__stdout__ and isinstance(sys.stdout.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, the rest of a write that a signal cuts short would be dropped.
        sys.stdout = open(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8")  # cron's locale is often ASCII
            stream.reconfigure(errors="backslashreplace")
    handlers: list[logging.Handler] = [_Stderr()]
    if log_file:
        try:
            handlers.append(logging.FileHandler(log_file, encoding="utf-8"))
        except OSError as error:
            raise ConfigError(f"{log_file}: {error.strerror}") from None
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    if not verbose:
        handlers[0].setLevel(logging.WARNING)
        handlers[0].setFormatter(_Formatter("webfresh: %(message)s"))
    log.handlers = handlers
    log.propagate = False
    log.setLevel(logging.DEBUG if verbose or log_file else logging.WARNING)
    logging.lastResort = logging.NullHandler()  # other libraries' logs can hold URLs, and so secrets


def complain(line: str) -> None:
    with contextlib.suppress(OSError):  # as when the disk that it is about is full
        sys.stderr.write(printable(line) + "\n")
    for handler in log.handlers[1:]:
        handler.handle(log.makeRecord(log.name, logging.ERROR, "", 0, line, (), None))


def report_error(error: WebfreshError) -> int:
    """Say what went wrong, and return the exit status for it."""
    lines = str(error).split("\n")
    if not isinstance(error, ConfigError):  # each line of which begins with its file
        lines = [f"webfresh: {line}" for line in lines]
    for line in lines[:_MOST_PROBLEMS]:
        complain(line)
    if len(lines) > _MOST_PROBLEMS:
        complain(f"and {len(lines) - _MOST_PROBLEMS:,} more")
    if isinstance(error, BusyError):
        return 3
    if isinstance(error, ConfigError | DatabaseError):
        return 2
    return 1


def say(text: str) -> None:
    print(printable(text))


def color_mode(configured: str = "true") -> str:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return "false"
    if sys.platform == "win32":
        os.system("")  # this has the console act on escape codes
    return configured


def ask(question: str, *, default: bool = False) -> bool:
    choices = "Y/n" if default else "y/N"
    try:
        answer = input(f"{printable(question)} [{choices}] ").strip().lower()
    except EOFError:
        print()
        return False
    if not answer:
        return default
    return answer in ("y", "yes")


def ask_number(question: str, most: int) -> int:
    """From 1, which is the default."""
    while True:
        try:
            answer = input(f"{question} [1-{most}, or Enter for 1] ").strip() or "1"
        except EOFError:
            print()
            return 1
        if answer in map(str, range(1, most + 1)):
            return int(answer)


def confirmed(yes: bool) -> bool:
    if yes or ask("Go ahead?"):
        return True
    complain("Nothing was changed. In a script, add --yes.")
    return False


class Progress:
    """A bar on a terminal. It appears only once a run has taken a while, as it is slow to import."""

    def __init__(self, total: int, *, is_wanted: bool) -> None:
        self._total = total
        self._done = 0
        self._bar: Any = None
        self._timer = threading.Timer(_PROGRESS_DELAY, self._show)
        if is_wanted and sys.stderr.isatty():
            self._timer.start()

    def advance(self) -> None:
        self._done += 1
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done)

    def close(self) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _show(self) -> None:
        from rich import console, progress

        columns = (
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
        )
        bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task("", total=self._total, completed=self._done)
        bar.start()
        self._bar = bar


class Stop(threading.Event):
    """Set by Ctrl-C or SIGTERM. A second one ends the process at once."""

    signal = 0

    def is_set(self) -> bool:
        return bool(self.signal) or super().is_set()

    @contextlib.contextmanager
    def on_signals(self, *, is_usual_end: bool = False) -> Iterator["Stop"]:
        def handle(number: int, _: object) -> None:
            if self.signal:
                os._exit(128 + number)
            self.signal = number
            status = 0 if is_usual_end else 128 + number
            # Not here: the code that was interrupted may hold this event's lock.
            threading.Thread(target=self._see_through, args=(status,), daemon=True).start()

        before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield self
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _see_through(self, status: int) -> None:
        """A stalled reader must not keep the process alive. As after a kill, nothing is lost."""
        self.set()
        time.sleep(LONGEST_STOP)
        try:
            import psutil

            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        finally:
            os._exit(status)
