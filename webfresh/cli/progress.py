import sys
import threading
from typing import Any

_DELAY = 0.3


class Progress:
    """A bar on a terminal. It appears only once a run has taken a while, as it is slow to import."""

    def __init__(self, total: int, *, is_wanted: bool) -> None:
        self._total, self._done = total, 0
        self._bar: Any = None
        self._timer = threading.Timer(_DELAY, self._show)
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
