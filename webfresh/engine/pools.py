"""The plain pool, the browser pool and the queue for worker processes. One thread drives them, with `step`."""

import logging
import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from webfresh.engine import sizes
from webfresh.engine.dispatch import Dispatcher, Host, Hosts
from webfresh.engine.statistics import PoolUse
from webfresh.engine.steps import ProcessTurn, Routine, Turn
from webfresh.engine.tasks import Process, Task
from webfresh.engine.worker import Worker
from webfresh.model.job import Job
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
_HUNG = -1  # owns every task whose job timed out last time

# Tells a waiter that its turn has come. Gives the task to do and who gets the reply, or None to pass.
TakeTurn = Callable[[Any], tuple[Routine[Any], Task] | None]


class _Pool(NamedTuple):
    dispatcher: Dispatcher[object]
    executor: ThreadPoolExecutor

    def use(self) -> PoolUse:
        busy = self.dispatcher.running
        return PoolUse(self.dispatcher.workers, busy, max(self.dispatcher.count - busy, 0))


class Pools:
    """Queues whoever waits for a turn, and runs their tasks: in threads, or on the cluster."""

    def __init__(self, settings: Settings, *, headless: bool, cluster: "Cluster | None", plain_first: bool) -> None:
        self._settings = settings
        self._cluster = cluster
        self._hosts = Hosts(settings.max_per_host, settings.hosts)
        local_size = sizes.plain_pool(settings.max_workers)
        size = cluster.plain_pool(settings.max_workers) if cluster else local_size
        self.worker = Worker(local_size.workers, headless=headless)

        self._plain = self._open("plain", size, local_size)
        self._browser: _Pool | None = None
        self._model = _Pool(Dispatcher(_QUESTIONS, self._hosts), ThreadPoolExecutor(_QUESTIONS, "webfresh-model"))
        self._bodies = _ProcessQueue(room=max(size.workers, _AT_ONCE))
        self._process_threads = ThreadPoolExecutor(2 * self._bodies.room, "webfresh-process")

        self._plain_first = plain_first
        self._held: list[tuple[Turn, object]] | None = None  # the renderings that wait for the plain jobs
        self._is_browser_starting = False
        self._fetching: dict[Future[Any], tuple[Routine[Any], _Pool, Host]] = {}
        self._processing: dict[Future[Any], tuple[Routine[Any], ProcessTurn]] = {}
        self._finished: queue.Queue[Future[Any] | None] = queue.Queue()
        self._has_passed = False  # a waiter had no task, and may have a result instead
        self.starved = 0.0  # seconds for which work waited only for a plain worker

    @property
    def is_remote(self) -> bool:
        return self._cluster is not None

    @property
    def is_fetching(self) -> bool:
        return any(pool.dispatcher.count for pool in self._fetching_pools())

    @property
    def is_busy(self) -> bool:
        """Whether anything waits or runs, apart from questions to a model."""
        return self._held is not None or self._bodies.count > 0 or self.is_fetching

    @property
    def is_asking(self) -> bool:
        return self._model.dispatcher.count > 0

    def use(self) -> dict[str, PoolUse]:
        """By each pool's name. Any thread may ask."""
        use = {"plain": self._plain.use(), "browser": PoolUse(), "model": self._model.use()}
        if self._browser:
            use["browser"] = self._browser.use()
        busy = len(self._processing)
        use["filter"] = PoolUse(self._bodies.room, busy, max(self._bodies.count - busy, 0))
        return use

    def expect_pages(self) -> None:
        """There are browser jobs. In a batch, their pool opens when the plain jobs are done."""
        if self._plain_first and self._browser is None and self._held is None:
            self._held = []

    def release_renderings(self) -> None:
        """Let those that wait for the plain jobs begin."""
        held = self._held
        if held is None:
            return
        self._held = None
        self._browser_pool()
        for turn, waiter in sorted(held, key=lambda each: each[0].rank):
            self.enqueue(turn, waiter)

    def prepare_browser(self, job: Job) -> None:
        """Start the browser as soon as a page is sure to need it, while the plain pool is still at work."""
        if job.browser and not self._is_browser_starting and not self.is_remote:
            self._is_browser_starting = True
            self.worker.browsers().prepare(job.browser)

    def enqueue(self, turn: Turn, waiter: object) -> None:
        if turn.pool == "plain":
            pool = self._plain
        elif turn.pool == "model":
            pool = self._model
        elif self._held is None:
            pool = self._browser_pool()
        else:
            self._held.append((turn, waiter))
            return
        pool.dispatcher.add(turn.host, waiter, gap=turn.gap, after=turn.after)

    def enqueue_process(self, turn: ProcessTurn, waiter: object) -> None:
        self._bodies.add(turn, waiter)

    def step(self, timeout: float, take_turn: TakeTurn) -> tuple[Routine[Any], object] | None:
        """Start what can be started, and wait so long at most for one task to end. Gives its routine and its reply."""
        if self._cluster:
            self._cluster.expect_workers()
        if self._held is not None and not self._bodies.count and not self.is_fetching:
            self.release_renderings()
            return None

        began = time.monotonic()
        self._has_passed = False
        self._start_processing(take_turn)
        if self.is_asking:
            self._model.dispatcher.start_ready(partial(self._start_fetching, self._model, take_turn))
        if self._bodies.backlog < _BACKLOG:
            for pool in self._fetching_pools():
                pool.dispatcher.start_ready(partial(self._start_fetching, pool, take_turn))
                timeout = min(timeout, max(pool.dispatcher.next_timer - began, 0))
        if self._has_passed:
            timeout = 0

        try:
            future = self._finished.get(timeout=timeout)
        except queue.Empty:
            return None
        finally:
            if self._plain.dispatcher.is_starved:
                self.starved += time.monotonic() - began
        if future is None:
            return None
        return self._release(future), future.result()

    def wake(self) -> None:
        """Cut short the wait in `step`. Any thread may call it."""
        self._finished.put(None)

    def close(self) -> None:
        running = [*self._fetching, *self._processing]
        if running:
            self.worker.interrupt()
            wait([future for future in running if not future.cancel()], timeout=1)
        for pool in (*self._fetching_pools(), self._model):
            pool.executor.shutdown(wait=False, cancel_futures=True)
        self._process_threads.shutdown(wait=False, cancel_futures=True)
        self.worker.close()
        if self._cluster:
            self._cluster.close()

    def _fetching_pools(self) -> tuple[_Pool, ...]:
        if self._browser is None:
            return (self._plain,)
        return (self._plain, self._browser)

    def _browser_pool(self) -> _Pool:
        if self._browser is None:
            cap = self._settings.max_workers
            local_size = sizes.browser_pool(cap)
            size = self._cluster.browser_pool(cap) if self._cluster else local_size
            self._browser = self._open("browser", size, local_size)
        return self._browser

    def _open(self, name: str, size: sizes.PoolSize, local_size: sizes.PoolSize) -> _Pool:
        log.debug("%s pool: max_workers=%d (%s), max_per_host=%d", name, *size, self._settings.max_per_host)
        return _Pool(Dispatcher(size.workers, self._hosts), ThreadPoolExecutor(local_size.workers, "webfresh"))

    def _start_fetching(self, pool: _Pool, take_turn: TakeTurn, waiter: object, host: Host) -> bool:
        begun = take_turn(waiter)
        if begun is None:
            self._has_passed = True
            return False
        routine, task = begun
        self._fetching[self._submit(task, pool.executor)] = (routine, pool, host)
        return True

    def _start_processing(self, take_turn: TakeTurn) -> None:
        while waiting := self._bodies.take():
            turn, waiter = waiting
            begun = take_turn(waiter)
            assert begun
            routine, task = begun
            self._processing[self._submit(task, self._process_threads)] = (routine, turn)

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

    def _release(self, future: Future[Any]) -> Routine[Any]:
        """Free the place of a task that has ended."""
        if future in self._processing:
            routine, turn = self._processing.pop(future)
            self._bodies.finish(turn)
            return routine
        routine, pool, host = self._fetching.pop(future)
        pool.dispatcher.finish(host)
        for other in self._fetching_pools():
            if other is not pool:
                other.dispatcher.offer(host)
        return routine


class _ProcessQueue:
    """The bodies that wait for a worker process.

    No job gets more than half of the room, lest its pages' filters all hang. Jobs that hung last time have as much
    room again, to themselves.
    """

    def __init__(self, room: int) -> None:
        self.room = room
        self.count = 0  # of those that wait or run
        self.backlog = 0  # their bytes
        self._running = 0
        self._large_bytes = 0  # of those that run
        self._small: deque[tuple[ProcessTurn, object]] = deque()
        self._large: deque[tuple[ProcessTurn, object]] = deque()
        self._shares: Counter[int] = Counter()
        self._parked: dict[int, deque[tuple[ProcessTurn, object]]] = {}  # those past their owner's share

    def add(self, turn: ProcessTurn, waiter: object) -> None:
        owner = _owner(turn)
        self.count += 1
        self.backlog += _weight(turn)
        self._shares[owner] += 1
        share = self.room if turn.has_hung else self.room // 2
        if self._shares[owner] > share:
            self._parked.setdefault(owner, deque()).append((turn, waiter))
        else:
            self._admit(turn, waiter)

    def take(self) -> tuple[ProcessTurn, object] | None:
        """The next one that may run."""
        if self._running >= self.room + min(self._shares[_HUNG], self.room):
            return None
        if self._large and (not self._large_bytes or self._large_bytes + self._large[0][0].size <= _LARGE_AT_ONCE):
            self._large_bytes += self._large[0][0].size
            self._running += 1
            return self._large.popleft()
        if self._small:
            self._running += 1
            return self._small.popleft()
        return None

    def finish(self, turn: ProcessTurn) -> None:
        owner = _owner(turn)
        self.count -= 1
        self._running -= 1
        self.backlog -= _weight(turn)
        if turn.size > SMALL:
            self._large_bytes -= turn.size
        self._shares[owner] -= 1
        if self._parked.get(owner):
            self._admit(*self._parked[owner].popleft())

    def _admit(self, turn: ProcessTurn, waiter: object) -> None:
        if turn.size > SMALL:
            self._large.append((turn, waiter))
        else:
            self._small.append((turn, waiter))


def _owner(turn: ProcessTurn) -> int:
    if turn.has_hung:
        return _HUNG
    return turn.owner


def _weight(turn: ProcessTurn) -> int:
    if turn.is_on_disk:
        return turn.size // _ON_DISK
    return turn.size
