"""`--json`'s lines. A stdout that is full, slow or gone must not hold back the checks or the channels."""

import io
import json
import os
import select
import sys
import threading
import time

import msgspec

from webfresh.engine import results
from webfresh.engine.terminal import Terminal
from webfresh.model.events import Event
from webfresh.model.results import Result

_PATIENCE = 2


class JsonLines:
    def __init__(self) -> None:
        self.terminal = Terminal(self._catch_up, is_json=True)
        self._began = time.time()
        self._backlog = bytearray()
        self._is_broken = False  # for good, so that only the outbox need keep what follows
        self._lock = threading.Lock()

    def write(self, result: Result) -> None:
        """If the line cannot be written now, the result's events are kept until it has been."""
        with self._lock:
            patience = 0 if self._backlog else _PATIENCE
            if not self._is_broken:
                self._backlog += json.dumps(msgspec.to_builtins(result)).encode() + b"\n"
            try:
                self._flush(patience)
            except OSError as error:  # `_catch_up` raises it, and by then the channels are being served
                self._is_broken = isinstance(error, BrokenPipeError)
            if self._backlog:
                self.terminal.fall_behind()

    def _catch_up(self, events: list[Event]) -> None:
        for event in events:  # those of this run are in the backlog
            if event.time < self._began and (result := results.of_event(event)):
                self.write(result)
        while True:
            with self._lock:
                self._flush(0.05)
                if not self._backlog:
                    return self.terminal.catch_up()
            time.sleep(0.05)

    def _flush(self, patience: float) -> None:
        descriptor = _pollable()
        if descriptor is None:
            sys.stdout.write(self._backlog.decode())
            sys.stdout.flush()
            self._backlog.clear()
        most = getattr(select, "PIPE_BUF", 512)  # so much never blocks
        while self._backlog and descriptor is not None and select.select([], [descriptor], [], patience)[1]:
            del self._backlog[: os.write(descriptor, self._backlog[:most])]


def _pollable() -> int | None:
    try:
        return None if sys.platform == "win32" else sys.stdout.fileno()
    except io.UnsupportedOperation:
        return None
