"""Hands work to a pool only when the pool and the work's host both have room, so no worker waits."""

import heapq
import itertools
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from msgspec import Struct

from webfresh.model.settings import HostLimit

Item = TypeVar("Item")
_TICK = 0.1


class Host(Struct, eq=False):
    limit: float
    delay: float
    waiting: deque[tuple[Any, float]] | None = None  # each item with the gap that it asks for
    active: int = 0
    last_used: float = -math.inf
    is_ranked: bool = False
    wakes: float = 0


class Hosts:
    """Every host's limits and last use, which outlast one pool. The host "" is this machine."""

    def __init__(self, per_host: int, limits: Mapping[str, HostLimit]) -> None:
        self._per_host, self._limits = per_host, limits
        self._known = {"": Host(math.inf, 0)}

    def __getitem__(self, name: str) -> Host:
        if name not in self._known:
            limit = (
                self._limits.get(name)
                or self._limits.get(name.rpartition(":")[0])
                or self._limits.get("*")
                or HostLimit()
            )
            self._known[name] = Host(limit.concurrency or self._per_host, limit.delay)
        return self._known[name]


class Dispatcher(Generic[Item]):
    def __init__(self, workers: int, hosts: Hosts, stop: threading.Event) -> None:
        self._workers, self._hosts, self._stop = workers, hosts, stop
        self._order = itertools.count()
        # A host that has just been served, or has waited out its delay, goes first: its connection
        # is warm. The others go longest queue first, so that a crowded one is not left for last.
        self._warm: deque[Host] = deque()
        self._ranked: list[tuple[float, int, Host]] = []
        self._unranked: list[Host] = []
        self._timers: list[tuple[float, int, Host, tuple[Item, float] | None]] = []
        self._running: dict[Future[Any], tuple[Host, Item]] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._count = 0
        self.starved = 0.0  # seconds for which work waited only for a worker

    def add(self, host_name: str, item: Item, *, gap: float = 0, after: float = 0) -> None:
        """`gap` is the least time since the host's last use, and `after` the least time from now."""
        host = self._hosts[host_name]
        self._count += 1
        if after:
            heapq.heappush(self._timers, (time.monotonic() + after, next(self._order), host, (item, gap)))
        else:
            self._enqueue(host, (item, gap))

    def run(self, start: Callable[[Item], Future[Any] | None]) -> Iterator[tuple[Item, Future[Any] | None] | None]:
        """Yields each item when it is done, or at once if `start` declines it; and None now and then."""
        while self._count and not self._stop.is_set():
            now = time.monotonic()
            self._wake(now)
            if len(self._running) < self._workers and (host := self._next_host(now)):
                assert host.waiting
                item, _ = host.waiting.popleft()
                if future := start(item):
                    self._running[future] = host, item
                    host.active, host.last_used = host.active + 1, now
                    future.add_done_callback(self._finished.put)
                self._rank_later(host)
                if not future:
                    self._count -= 1
                    yield item, None
            else:
                yield self._await_one(now)

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def abandon(self) -> list[Item]:
        """Give what still runs a moment to wind up, and return it."""
        for future in self._running:
            future.cancel()
        wait(self._running, timeout=1)
        return [item for _, item in self._running.values()]

    def _await_one(self, now: float) -> tuple[Item, Future[Any]] | None:
        try:
            future = self._finished.get(timeout=min(_TICK, max(self._timers[0][0] - now, 0)) if self._timers else _TICK)
        except queue.Empty:
            future = None
        if self._ranked and len(self._running) == self._workers:
            self.starved += time.monotonic() - now
        if future is None or self._stop.is_set():  # what was broken off is no result
            return None
        host, item = self._running.pop(future)
        host.active, host.last_used = host.active - 1, time.monotonic()
        self._count -= 1
        if host.waiting:
            self._warm.append(host)
        return item, future

    def _enqueue(self, host: Host, entry: tuple[Item, float]) -> None:
        if host.waiting is None:
            host.waiting = deque()
        host.waiting.append(entry)
        self._rank_later(host)

    def _rank_later(self, host: Host) -> None:
        if not host.waiting:
            host.waiting = None
        elif not host.is_ranked and host.active < host.limit:
            host.is_ranked = True
            self._unranked.append(host)

    def _wake(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, _, host, entry = heapq.heappop(self._timers)
            if entry:
                self._enqueue(host, entry)
            self._warm.appendleft(host)

    def _next_host(self, now: float) -> Host | None:
        for host in self._unranked:
            heapq.heappush(self._ranked, (-len(host.waiting or ()) / (host.active + 1), next(self._order), host))
        self._unranked.clear()
        while self._warm or self._ranked:
            if self._warm:
                host = self._warm.popleft()
            else:
                host = heapq.heappop(self._ranked)[2]
                host.is_ranked = False
            if host.waiting and host.active < host.limit:
                ready = host.last_used + max(host.delay, host.waiting[0][1])
                if ready <= now:
                    return host
                if host.wakes != ready:
                    host.wakes = ready
                    heapq.heappush(self._timers, (ready, next(self._order), host, None))
        return None
