"""What a check can wait for.

A check is a generator. It yields a turn in one of the pools, then the task to do in that turn, and is resumed with the
reply. It may also yield other generators to wait for, and a result to hand to the caller. `runner.Runner` drives
many at once, on one thread, so a check needs no locks and no worker ever waits for a host.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from webfresh.engine.tasks import Download, Task
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.responses import Fetched
from webfresh.model.results import Failure, Result
from webfresh.util.urls import host_of

T = TypeVar("T")


class Turn(Struct, frozen=True, gc=False):
    """A place in a pool and at a host. The reply is until when that host is paused, or 0."""

    pool: Literal["plain", "browser", "model"]
    host: str = ""  # empty for this machine
    gap: float = 0  # the least time since the host's last use
    after: float = 0  # the least time from now
    rank: int = 0  # orders the renderings that a batch holds back


class ProcessTurn(Struct, frozen=True, gc=False):
    """A place among the worker processes, for a body of this size."""

    size: int
    owner: int  # the index of its job, which all pages of `each` share
    is_on_disk: bool = False
    has_hung: bool = False  # the job's last task timed out


class Failed(Exception):
    """Raised in a check whose task has failed, or whose host is paused."""

    def __init__(self, failure: Failure, host: str = "") -> None:
        self.failure = failure
        self.host = host


class Routine(Generic[T]):
    """A generator that runs beside others. It starts when it is first waited for, and any number may wait for it."""

    __slots__ = ("awaited", "error", "is_done", "is_started", "steps", "turn", "value", "waiters")
    value: T

    def __init__(self, steps: "Steps[T]") -> None:
        self.steps = steps
        self.is_started = False
        self.is_done = False
        self.error: Failed | None = None
        self.turn: Turn | None = None  # the one that it waits for
        self.awaited = 0  # how many routines it waits for
        self.waiters: list[Routine[Any]] = []

    def wait(self) -> "Steps[T]":
        yield [self]
        return self.result()

    def result(self) -> T:
        if self.error:
            raise Failed(self.error.failure, self.error.host)
        return self.value


Step = Turn | ProcessTurn | Task | list[Routine[Any]] | Result
Steps = Generator[Step, Any, T]
Guard = Callable[[str], Steps[None]]  # raises `Failed` for an address that must not be asked for


def together(many: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Run these at once, and give what each returns."""
    routines = [Routine(steps) for steps in many]
    yield routines
    return [routine.result() for routine in routines]


def wait_for(turn: Turn) -> Steps[None]:
    """Wait for a turn, which is lost unless the next step is a task."""
    paused_until = yield turn
    if paused_until:
        raise Failed(Failure("its host is paused", paused_until=paused_until))


def perform(task: Task, host: str = "") -> Steps[Any]:
    """Do a task in the turn that has just come."""
    reply = yield task
    if isinstance(reply, Failure):
        raise Failed(reply, host)
    return reply


def download(task: Download) -> Steps[Fetched]:
    """Wait for the URL's host, and fetch it."""
    yield from wait_for(Turn("plain", host_of(task.url), task.request.same_site_delay))
    return (yield from download_now(task))


def download_now(task: Download, guard: Guard | None = None) -> Steps[Fetched]:
    """Fetch in the turn that has just come. After a redirect to another host, wait for a turn there."""
    if guard:
        task = replace(task, stops_at_redirects=True)
    reply: Fetched | RedirectState = yield from perform(task, host_of(task.url))
    while isinstance(reply, RedirectState):
        if guard:
            yield from guard(reply.url)
        host = host_of(reply.url)
        yield from wait_for(Turn("plain", host, task.request.same_site_delay))
        reply = yield from perform(replace(task, redirects=reply), host)
    return reply
