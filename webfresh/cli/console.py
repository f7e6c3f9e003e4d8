"""The terminal: logging, colour, questions and signals."""

import contextlib
import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

from webfresh.errors import ConfigError
from webfresh.util.text import printable

log = logging.getLogger("webfresh")

LONGEST_STOP = 8  # seconds; Docker kills after 10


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
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", encoding="utf-8", closefd=False))  # noqa: SIM115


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
        if isinstance(stream, io.TextIOWrapper):  # cron's locale is often ASCII
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    handlers: list[logging.Handler] = [_Stderr(logging.DEBUG if verbose else logging.WARNING)]
    if log_file:
        try:
            handlers.append(logging.FileHandler(log_file, encoding="utf-8"))
        except OSError as error:
            raise ConfigError(f"{log_file}: {error.strerror}") from None
    for handler in handlers:
        is_plain = handler.level == logging.WARNING
        handler.setFormatter(
            _Formatter("webfresh: %(message)s" if is_plain else "%(asctime)s %(levelname)s %(message)s")
        )
    log.handlers, log.propagate = handlers, False
    log.setLevel(logging.DEBUG if verbose or log_file else logging.WARNING)
    logging.lastResort = logging.NullHandler()  # other libraries' logs can hold URLs, and so secrets


def complain(line: str) -> None:
    with contextlib.suppress(OSError):  # as when the disk that it is about is full
        sys.stderr.write(printable(line) + "\n")
    for handler in log.handlers[1:]:
        handler.handle(log.makeRecord(log.name, logging.ERROR, "", 0, line, (), None))


def say(text: str) -> None:
    print(printable(text))


def color_mode(configured: str = "true") -> str:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return "false"
    if sys.platform == "win32":
        os.system("")  # this has the console act on escape codes
    return configured


def ask(question: str, *, default: bool = False) -> bool:
    try:
        answer = input(f"{printable(question)} [{'Y/n' if default else 'y/N'}] ").strip().lower()
    except EOFError:
        print()
        return False
    return answer in ("y", "yes") or (default and not answer)


def confirmed(yes: bool) -> bool:
    if yes or ask("Go ahead?"):
        return True
    complain("Nothing was changed. In a script, add --yes.")
    return False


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
            # Not here: the code that was interrupted may hold this event's lock.
            threading.Thread(target=self._see_through, args=(0 if is_usual_end else 128 + number,), daemon=True).start()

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
