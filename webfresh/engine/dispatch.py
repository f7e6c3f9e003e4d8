"""Hands work to a pool only when the pool and the work's host both have room, so no worker waits."""

import heapq
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from msgspec import Struct

from webfresh.model.settings import HostLimit

Item = TypeVar("Item")


class Host(Struct, eq=False):
    limit: float
    delay: float
    active: int = 0
    last_used: float = -math.inf


class Hosts:
    """Every host's limits and last use, which the pools share. The host "" is this machine."""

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


class _Queue(Struct, eq=False):
    host: Host
    waiting: deque[tuple[Any, float]]  # each item with the gap that it asks for
    is_ranked: bool = False
    wakes: float = 0


class Dispatcher(Generic[Item]):
    """One pool's queues. It never blocks: call `start_ready` whenever something has happened."""

    def __init__(self, workers: int, hosts: Hosts) -> None:
        self._workers, self._hosts = workers, hosts
        self._order = itertools.count()
        self._queues: dict[Host, _Queue] = {}
        # A host that has just been served, or has waited out its delay, goes first: its connection
        # is warm. The others go longest queue first, so that a crowded one is not left for last.
        self._warm: deque[_Queue] = deque()
        self._ranked: list[tuple[float, int, _Queue]] = []
        self._unranked: list[_Queue] = []
        self._timers: list[tuple[float, int, Host, tuple[Item, float] | None]] = []
        self.running = 0
        self.count = 0  # of the items that wait or run

    def add(self, host_name: str, item: Item, *, gap: float = 0, after: float = 0) -> None:
        """`gap` is the least time since the host's last use, and `after` the least time from now."""
        host = self._hosts[host_name]
        self.count += 1
        if after:
            heapq.heappush(self._timers, (time.monotonic() + after, next(self._order), host, (item, gap)))
        else:
            self._enqueue(host, (item, gap))

    def start_ready(self, start: Callable[[Item, Host], bool]) -> None:
        """`start` may decline an item. For each that it takes, call `finish` later."""
        now = time.monotonic()
        self._wake(now)
        while self.running < self._workers and (queue := self._next_queue(now)):
            host, (item, _) = queue.host, queue.waiting.popleft()
            if not queue.waiting:
                del self._queues[host]
            if start(item, host):
                self.running += 1
                host.active, host.last_used = host.active + 1, now
            else:
                self.count -= 1
            self._rank_later(queue)

    def finish(self, host: Host) -> None:
        self.running, self.count = self.running - 1, self.count - 1
        host.active, host.last_used = host.active - 1, time.monotonic()
        self.offer(host)

    def offer(self, host: Host) -> None:
        """The host has room again."""
        if queue := self._queues.get(host):
            self._warm.append(queue)

    @property
    def next_timer(self) -> float:
        return self._timers[0][0] if self._timers else math.inf

    @property
    def is_starved(self) -> bool:
        """Whether work waits only for a worker."""
        return bool(self._ranked) and self.running == self._workers

    def _enqueue(self, host: Host, entry: tuple[Item, float]) -> None:
        if host not in self._queues:
            self._queues[host] = _Queue(host, deque())
        self._queues[host].waiting.append(entry)
        self._rank_later(self._queues[host])

    def _rank_later(self, queue: _Queue) -> None:
        if queue.waiting and not queue.is_ranked and queue.host.active < queue.host.limit:
            queue.is_ranked = True
            self._unranked.append(queue)

    def _wake(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, _, host, entry = heapq.heappop(self._timers)
            if entry:
                self._enqueue(host, entry)
            if queue := self._queues.get(host):
                self._warm.appendleft(queue)

    def _next_queue(self, now: float) -> _Queue | None:
        for queue in self._unranked:
            heapq.heappush(self._ranked, (-len(queue.waiting) / (queue.host.active + 1), next(self._order), queue))
        self._unranked.clear()
        while self._warm or self._ranked:
            if self._warm:
                queue = self._warm.popleft()
            else:
                queue = heapq.heappop(self._ranked)[2]
                queue.is_ranked = False
            host = queue.host
            if queue.waiting and host.active < host.limit:
                ready = host.last_used + max(host.delay, queue.waiting[0][1])
                if ready <= now:
                    return queue
                if queue.wakes != ready:
                    queue.wakes = ready
                    heapq.heappush(self._timers, (ready, next(self._order), host, None))
        return None
