"""Drives the generators of many checks, on one thread."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from webfresh.engine.pools import Pools
from webfresh.engine.steps import Failed, ProcessTurn, Routine, Steps, Turn
from webfresh.engine.tasks import Task
from webfresh.model.results import Result


class Deferred(Struct, gc=False):
    """Generators that are made only when their first turn comes, so that a long list takes little memory."""

    make: Callable[[Any], Iterable[Steps[Any]]]
    argument: object


class Runner:
    """Resumes each generator with the reply to what it yielded. `steps` says what that may be."""

    def __init__(self, pools: Pools, paused_until: Callable[[str], float], stop: threading.Event) -> None:
        self._pools = pools
        self._paused_until = paused_until
        self._stop = stop
        self._ready: deque[tuple[Routine[Any], object]] = deque()
        self._has_spare_turn = False
        self._begun: tuple[Routine[Any], Task] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether anything is left to do, apart from waiting for a model."""
        return bool(self._ready) or self._pools.is_busy

    def start(self, steps: Steps[Any]) -> None:
        self._resume(Routine(steps), None)

    def defer(self, turn: Turn, deferred: Deferred) -> None:
        """Start these generators when this turn comes. It must be the first that they ask for."""
        self._pools.enqueue(turn, deferred)

    def step(self, timeout: float) -> Iterator[Result]:
        """Wait so long at most for a task to end, and take each check as far as it can go."""
        if not self._ready:
            finished = self._pools.step(timeout, self._take_turn)
            if finished:
                self._ready.append(finished)
        # A service manager signals commands and worker processes too, and their deaths are no errors of a job.
        while self._ready and not self._stop.is_set():
            routine, reply = self._ready.popleft()
            if isinstance(reply, Result):
                yield reply
            self._resume(routine, reply)

    def _take_turn(self, waiter: Routine[Any] | Deferred) -> tuple[Routine[Any], Task] | None:
        """Returns the task to do in this turn, with the routine that waits for its reply."""
        if isinstance(waiter, Deferred):
            self._has_spare_turn = True
            for steps in waiter.make(waiter.argument):
                self.start(steps)
            self._has_spare_turn = False
        else:
            self._grant(waiter)
        begun = self._begun
        self._begun = None
        return begun

    def _grant(self, routine: Routine[Any]) -> None:
        paused_until = 0.0
        if routine.turn:
            paused_until = self._paused_until(routine.turn.host)
            routine.turn = None
        self._resume(routine, paused_until)

    def _resume(self, routine: Routine[Any], reply: object) -> None:
        routine.is_started = True
        try:
            step = routine.steps.send(reply)
        except StopIteration as end:
            routine.value = end.value
            self._finish(routine)
            return
        except Failed as error:
            routine.error = Failed(error.failure, error.host)  # without its traceback, which holds bodies
            self._finish(routine)
            return

        if isinstance(step, Turn):
            self._ask_for_turn(routine, step)
        elif isinstance(step, list):
            self._join(routine, step)
        elif isinstance(step, Result):
            self._ready.append((routine, step))
        elif isinstance(step, ProcessTurn):
            self._pools.enqueue_process(step, routine)
        else:
            self._begun = (routine, step)

    def _ask_for_turn(self, routine: Routine[Any], turn: Turn) -> None:
        routine.turn = turn
        if self._has_spare_turn:
            self._has_spare_turn = False
            self._grant(routine)
        else:
            self._pools.enqueue(turn, routine)

    def _join(self, waiter: Routine[Any], routines: list[Routine[Any]]) -> None:
        unfinished = [routine for routine in routines if not routine.is_done]
        waiter.awaited = len(unfinished)
        if not unfinished:
            self._ready.append((waiter, None))
        for routine in unfinished:
            routine.waiters.append(waiter)
            if not routine.is_started:
                self._resume(routine, None)

    def _finish(self, routine: Routine[Any]) -> None:
        routine.is_done = True
        for waiter in routine.waiters:
            waiter.awaited -= 1
            if not waiter.awaited:
                self._ready.append((waiter, None))
        routine.waiters.clear()
