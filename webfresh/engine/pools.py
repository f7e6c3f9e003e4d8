"""The plain pool, the browser pool and the queue for worker processes. One thread drives them, with `step`."""

import logging
import queue
import time
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from webfresh.engine import sizes
from webfresh.engine.dispatch import Dispatcher, Host, Hosts
from webfresh.engine.tasks import Process, Task
from webfresh.engine.worker import Worker
from webfresh.model.settings import Settings

if TYPE_CHECKING:
    from webfresh.engine.cluster import Cluster

log = logging.getLogger("webfresh")

# To filter a page takes some 25 times its size, so large ones take turns. Small ones never wait for them.
SMALL = 1_000_000
_TINY = 130_000  # a plain diff of so little takes less than handing it to another thread
_LARGE_AT_ONCE = 32_000_000
_BACKLOG = 128_000_000  # bytes that may wait to be filtered before fetching pauses
_ON_DISK = 16  # so many bytes that wait in a file count as one
_QUESTIONS = 2  # to a model at once
_AT_ONCE = 10  # tasks in worker processes, at least, when they are all slow
HUNG = -1  # the owner of every task whose last turn timed out. These have as much room again, to themselves


class Ticket(Protocol):
    """Work that waits for its turn."""

    def task(self) -> Task | None:
        """Its turn has come. None if there turns out to be nothing to do."""

    def finish(self, reply: Any) -> None: ...


class _Pool(NamedTuple):
    dispatcher: Dispatcher[Ticket]
    executor: ThreadPoolExecutor


class _Input(NamedTuple):
    ticket: Ticket
    size: int
    weight: int  # in the backlog
    owner: int  # the index of its job, which all pages of `each` share; or HUNG


class Pools:
    def __init__(self, settings: Settings, *, headless: bool, cluster: "Cluster | None") -> None:
        self._settings, self._cluster = settings, cluster
        self._hosts = Hosts(settings.max_per_host, settings.hosts)
        local = sizes.plain_pool(settings.max_workers)
        size = cluster.plain_pool(settings.max_workers) if cluster else local
        self.worker = Worker(local.workers, headless=headless)
        self._plain = self._open("plain", size, local)
        self._browser: _Pool | None = None
        self._model = _Pool(Dispatcher(_QUESTIONS, self._hosts), ThreadPoolExecutor(_QUESTIONS, "webfresh-model"))
        self._process_room = max(size.workers, _AT_ONCE)
        self._process_threads = ThreadPoolExecutor(2 * self._process_room, thread_name_prefix="webfresh-process")
        self._small, self._large = deque[_Input](), deque[_Input]()
        self._large_bytes = self._backlog = 0
        self._shares = Counter[int]()
        self._parked: dict[int, deque[_Input]] = {}
        self._fetching: dict[Future[Any], tuple[Ticket, _Pool, Host]] = {}
        self._processing: dict[Future[Any], _Input] = {}
        self._finished: queue.Queue[Future[Any]] = queue.Queue()
        self._has_declined = False  # a ticket has ended without a task, so there is no need to wait
        self.starved = 0.0  # seconds for which work waited only for a plain worker

    @property
    def is_remote(self) -> bool:
        return self._cluster is not None

    @property
    def is_fetching(self) -> bool:
        return bool(self._plain.dispatcher.count or (self._browser and self._browser.dispatcher.count))

    @property
    def is_busy(self) -> bool:
        return bool(self._processing or self._small or self._large) or self.is_fetching

    @property
    def is_asking(self) -> bool:
        return bool(self._model.dispatcher.count)

    def ask(self, ticket: Ticket) -> None:
        self._model.dispatcher.add("", ticket)

    def fetch(self, host: str, ticket: Ticket, *, gap: float = 0, after: float = 0) -> None:
        self._plain.dispatcher.add(host, ticket, gap=gap, after=after)

    def render(self, host: str, ticket: Ticket, *, gap: float = 0, after: float = 0) -> None:
        self.open_browser_pool().dispatcher.add(host, ticket, gap=gap, after=after)

    def process(self, ticket: Ticket, size: int, owner: int, *, is_on_disk: bool = False) -> None:
        """No job gets more than half of the room, lest its pages' filters all hang."""
        weight = size // _ON_DISK if is_on_disk else size
        self._backlog += weight
        self._shares[owner] += 1
        if self._shares[owner] > (self._process_room if owner == HUNG else self._process_room // 2):
            self._parked.setdefault(owner, deque()).append(_Input(ticket, size, weight, owner))
        else:
            self._admit(_Input(ticket, size, weight, owner))

    def open_browser_pool(self) -> _Pool:
        if self._browser is None:
            cap = self._settings.max_workers
            local = sizes.browser_pool(cap)
            self._browser = self._open("browser", self._cluster.browser_pool(cap) if self._cluster else local, local)
        return self._browser

    def step(self, timeout: float) -> None:
        """Start what can be started, and wait so long at most for one task to end."""
        if self._cluster:
            self._cluster.expect_workers()
        self._start_processing()
        if self.is_asking:
            self._model.dispatcher.start_ready(partial(self._start_fetching, self._model))
        began, pools = time.monotonic(), (self._plain, self._browser) if self._browser else (self._plain,)
        for pool in pools if self._backlog < _BACKLOG else ():
            pool.dispatcher.start_ready(partial(self._start_fetching, pool))
            timeout = min(timeout, max(pool.dispatcher.next_timer - began, 0))
        try:
            future = self._finished.get(timeout=0 if self._has_declined else timeout)
        except queue.Empty:
            future = None
        self._has_declined = False
        if self._plain.dispatcher.is_starved:
            self.starved += time.monotonic() - began
        if future in self._fetching:
            ticket, pool, host = self._fetching.pop(future)
            pool.dispatcher.finish(host)
            for other in pools:
                if other is not pool:
                    other.dispatcher.offer(host)
            ticket.finish(future.result())
        elif future in self._processing:
            self._release(done := self._processing.pop(future))
            done.ticket.finish(future.result())

    def close(self) -> None:
        if running := [*self._fetching, *self._processing]:
            self.worker.interrupt()
            wait([future for future in running if not future.cancel()], timeout=1)
        for executor in (
            self._plain.executor,
            self._model.executor,
            self._process_threads,
            self._browser and self._browser.executor,
        ):
            if executor:
                executor.shutdown(wait=False, cancel_futures=True)
        self.worker.close()
        if self._cluster:
            self._cluster.close()

    def _open(self, name: str, size: sizes.PoolSize, local: sizes.PoolSize) -> _Pool:
        log.debug("%s pool: max_workers=%d (%s), max_per_host=%d", name, *size, self._settings.max_per_host)
        return _Pool(
            Dispatcher(size.workers, self._hosts), ThreadPoolExecutor(local.workers, thread_name_prefix="webfresh")
        )

    def _start_fetching(self, pool: _Pool, ticket: Ticket, host: Host) -> bool:
        if task := ticket.task():
            self._fetching[self._submit(task, pool.executor)] = ticket, pool, host
        self._has_declined |= task is None
        return task is not None

    def _admit(self, waiting: _Input) -> None:
        (self._small if waiting.size <= SMALL else self._large).append(waiting)

    def _release(self, done: _Input) -> None:
        self._backlog -= done.weight
        self._large_bytes -= done.size if done.size > SMALL else 0
        self._shares[done.owner] -= 1
        if parked := self._parked.get(done.owner):
            self._admit(parked.popleft())

    def _start_processing(self) -> None:
        while len(self._processing) < self._process_room + min(self._shares[HUNG], self._process_room):
            if self._large and (not self._large_bytes or self._large_bytes + self._large[0].size <= _LARGE_AT_ONCE):
                waiting = self._large.popleft()
                self._large_bytes += waiting.size
            elif self._small:
                waiting = self._small.popleft()
            else:
                return
            task = waiting.ticket.task()
            assert task
            self._processing[self._submit(task, self._process_threads)] = waiting

    def _submit(self, task: Task, executor: ThreadPoolExecutor) -> Future[Any]:
        if self._cluster and self._cluster.takes(task):
            future = self._cluster.submit(task)
        elif isinstance(task, Process) and task.is_safe and task.size <= _TINY:
            future = Future()
            future.set_result(self.worker.perform(task))
        else:
            future = executor.submit(self.worker.perform, task)
        future.add_done_callback(self._finished.put)
        return future
