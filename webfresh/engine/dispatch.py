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
    """A host's limits, and how it is being used."""

    limit: float
    delay: float
    active: int = 0
    last_used: float = -math.inf


class Hosts:
    """Every host's limits and last use, which the pools share. The host "" is this machine."""

    def __init__(self, per_host: int, limits: Mapping[str, HostLimit]) -> None:
        self._per_host = per_host
        self._limits = limits
        self._known = {"": Host(math.inf, 0)}

    def __getitem__(self, name: str) -> Host:
        if name not in self._known:
            limit = self._limit_for(name)
            self._known[name] = Host(limit.concurrency or self._per_host, limit.delay)
        return self._known[name]

    def _limit_for(self, name: str) -> HostLimit:
        without_port = name.rpartition(":")[0]
        for key in (name, without_port, "*"):
            if key in self._limits:
                return self._limits[key]
        return HostLimit()


class _Queue(Struct, eq=False):
    """What waits for one host, and asks for the same gap. A crawl's long gap thus holds up no other job."""

    host: Host
    gap: float
    waiting: deque[Any]
    served: float  # when it was made, or last gave an item
    is_ranked: bool = False
    wakes: float = 0


class Dispatcher(Generic[Item]):
    """One pool's queues. It never blocks: call `start_ready` whenever something has happened."""

    def __init__(self, workers: int, hosts: Hosts) -> None:
        self.workers = workers
        self.running = 0
        self.count = 0  # of the items that wait or run
        self._hosts = hosts
        self._order = itertools.count()
        self._queues: dict[Host, dict[float, _Queue]] = {}  # by their gaps
        # A host that has just been served, or has waited out its delay, goes first: its connection
        # is warm. The others go longest queue first, so that a crowded one is not left for last.
        self._warm: deque[_Queue] = deque()
        self._ranked: list[tuple[float, int, _Queue]] = []
        self._unranked: list[_Queue] = []
        self._timers: list[tuple[float, int, Host, float, Item | None]] = []

    @property
    def next_timer(self) -> float:
        if not self._timers:
            return math.inf
        return self._timers[0][0]

    @property
    def is_starved(self) -> bool:
        """Whether work waits only for a worker."""
        return bool(self._ranked) and self.running == self.workers

    def add(self, host_name: str, item: Item, *, gap: float = 0, after: float = 0) -> None:
        """`gap` is the least time since the host's last use, and `after` the least time from now."""
        host = self._hosts[host_name]
        self.count += 1
        if after:
            self._set_timer(time.monotonic() + after, host, gap, item)
        else:
            self._enqueue(host, gap, item)

    def start_ready(self, start: Callable[[Item, Host], bool]) -> None:
        """Call `finish` later for each item that `start` takes. If it declines one, this returns."""
        now = time.monotonic()
        self._wake(now)
        while self.running < self.workers:
            queue = self._next_queue(now)
            if queue is None:
                return
            host = queue.host
            queue.served = now
            is_taken = start(self._take(queue), host)
            if is_taken:
                self.running += 1
                host.active += 1
                host.last_used = now
            else:
                self.count -= 1
            self._rank_later(queue)
            if not is_taken:
                return

    def finish(self, host: Host) -> None:
        self.running -= 1
        self.count -= 1
        host.active -= 1
        host.last_used = time.monotonic()
        self.offer(host)

    def offer(self, host: Host) -> None:
        """The host has room again."""
        if host in self._queues:
            self._warm.extend(self._queues[host].values())

    def _enqueue(self, host: Host, gap: float, item: Item) -> None:
        queues = self._queues.setdefault(host, {})
        if gap not in queues:
            queues[gap] = _Queue(host, gap, deque(), time.monotonic())
        queue = queues[gap]
        queue.waiting.append(item)
        self._rank_later(queue)

    def _take(self, queue: _Queue) -> Item:
        item: Item = queue.waiting.popleft()
        if not queue.waiting:
            queues = self._queues[queue.host]
            del queues[queue.gap]
            if not queues:
                del self._queues[queue.host]
        return item

    def _rank_later(self, queue: _Queue) -> None:
        if queue.waiting and not queue.is_ranked and queue.host.active < queue.host.limit:
            queue.is_ranked = True
            self._unranked.append(queue)

    def _set_timer(self, when: float, host: Host, gap: float, item: Item | None = None) -> None:
        heapq.heappush(self._timers, (when, next(self._order), host, gap, item))

    def _wake(self, now: float) -> None:
        while self.next_timer <= now:
            _, _, host, gap, item = heapq.heappop(self._timers)
            if item is not None:
                self._enqueue(host, gap, item)
            queue = self._queues.get(host, {}).get(gap)
            if queue:
                self._warm.appendleft(queue)

    def _next_queue(self, now: float) -> _Queue | None:
        for queue in self._unranked:
            crowding = len(queue.waiting) / (queue.host.active + 1)
            heapq.heappush(self._ranked, (-crowding, next(self._order), queue))
        self._unranked.clear()

        while self._warm or self._ranked:
            if self._warm:
                queue = self._warm.popleft()
            else:
                queue = heapq.heappop(self._ranked)[2]
                queue.is_ranked = False
            host = queue.host
            if not queue.waiting or host.active >= host.limit:
                continue
            # Jobs that ask for no gap must not put the others off for ever.
            after_gap = min(host.last_used, queue.served + queue.gap) + queue.gap
            ready = max(host.last_used + host.delay, after_gap)
            if ready <= now:
                return queue
            if queue.wakes != ready:
                queue.wakes = ready
                self._set_timer(ready, host, queue.gap)
        return None
