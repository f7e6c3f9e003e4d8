"""Playwright's driver process and the browsers under it. If one of them freezes, all are ended."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import psutil
from playwright.async_api import Playwright, async_playwright

from webfresh.errors import CheckError

Value = TypeVar("Value")

_TICK = 0.25  # waits count these, so that time in which this process did not run is held against nobody
_STOPPED = 1  # seconds without a response, if a process has been stopped
_ASLEEP = 3  # if none has used the CPU for that long
_BUSY = 60  # in any case
_CLOSING = 3
_LEAST_CPU = 0.05  # seconds in `_ASLEEP`, below which a browser counts as asleep

if sys.platform == "win32":
    _Loop = asyncio.ProactorEventLoop
else:
    _Loop = asyncio.SelectorEventLoop


class Crash(CheckError):
    """The browser, not the page, is at fault."""


class Loop(_Loop):
    """Tells of each process that it starts, since Playwright does not say which one is its driver."""

    on_spawn: Callable[[asyncio.SubprocessTransport], None]

    async def subprocess_exec(self, *arguments: Any, **options: Any) -> Any:
        transport, protocol = await super().subprocess_exec(*arguments, **options)
        self.on_spawn(transport)
        return transport, protocol


class Driver:
    """One Playwright, and a watch on its processes."""

    def __init__(self, loop: Loop) -> None:
        self._transport: asyncio.SubprocessTransport | None = None
        self._process: psutil.Process | None = None
        self._descendants: set[psutil.Process] = set()
        self._fate = ""
        loop.on_spawn = self._spawned
        self._playwright = loop.create_task(async_playwright().start())

    @property
    def is_alive(self) -> bool:
        output = self._transport and self._transport.get_pipe_transport(1)
        return not (self._fate or (output and output.is_closing()))

    async def playwright(self) -> Playwright:
        try:
            return await self.starting(asyncio.shield(self._playwright))
        except Exception:
            self._give_up("Playwright did not start")
            raise

    async def watch(self, work: Awaitable[Value], check: Callable[[float], None] = lambda _: None) -> Value:
        """The result of `work`, unless the driver is lost first. `check` is told how long it has taken."""
        task = asyncio.ensure_future(work)
        seconds = 0.0
        try:
            while self.is_alive and not task.done():
                check(seconds)
                await asyncio.wait([task], timeout=_TICK)
                seconds += _TICK
            if self.is_alive or (task.done() and not task.exception()):
                return task.result()
            raise Crash(self._fate or "the browser crashed")
        finally:
            task.cancel()

    async def starting(self, work: Awaitable[Value]) -> Value:
        """For the start of a process, which may sleep for long, as on a slow disk."""
        try:
            return await self.watch(work, self._check_stopped)
        finally:
            self._family()

    async def promptly(self, work: Awaitable[Value]) -> Value:
        """For a call that no page can hold up."""
        used: list[float] = []

        def check(seconds: float) -> None:
            self._check_stopped(seconds)
            if seconds and seconds % _ASLEEP == _TICK:
                used.append(sum(_each(self._family(), lambda process: sum(process.cpu_times()[:2]))))
                if len(used) > 1 and abs(used[-1] - used[-2]) < _LEAST_CPU:
                    self._give_up("the browser froze")

        return await self.watch(work, check)

    async def close(self) -> None:
        """A driver that is asked to stop closes its browsers and removes their temporary folders."""
        if not self.is_alive or self._has_stopped_process():
            self._give_up("the browser crashed")
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_CLOSING):
                await (await self._playwright).stop()
        self._fate = self._fate or "the browser was closed"
        _each(self._family(), psutil.Process.kill)
        if self._transport:
            for _ in range(100):
                if self._transport.get_returncode() is not None:
                    break
                await asyncio.sleep(0.01)
            self._transport.close()

    def _spawned(self, transport: asyncio.SubprocessTransport) -> None:
        self._transport = transport
        with contextlib.suppress(psutil.Error):
            self._process = psutil.Process(transport.get_pid())

    def _check_stopped(self, seconds: float) -> None:
        is_due = seconds and seconds % _STOPPED == 0
        if seconds > _BUSY or (is_due and self._has_stopped_process()):
            self._give_up("the browser froze")

    def _has_stopped_process(self) -> bool:
        return psutil.STATUS_STOPPED in _each(self._family(), psutil.Process.status)

    def _give_up(self, why: str) -> None:
        """Kill the browsers at once, since their successors may need their profiles."""
        self._fate = self._fate or why
        _each(self._family() - {self._process}, psutil.Process.kill)
        _each(self._family(), psutil.Process.resume)  # so that it can clean up

    def _family(self) -> set[psutil.Process]:
        """Remembered from call to call, since an orphan can no longer be found through its parent."""
        known = {each for each in (self._process, *self._descendants) if each and each.is_running()}

        def below(process: psutil.Process) -> list[psutil.Process]:
            if process.parent() in known:  # they are found from further up
                return []
            return process.children(recursive=True)

        self._descendants = known.union(*_each(known, below), _in_groups_of(self._descendants))
        return self._descendants


def _in_groups_of(leaders: set[psutil.Process]) -> set[psutil.Process]:
    """Playwright gives each browser a process group, in which its orphans stay."""
    groups = {each.pid for each in leaders}
    members: set[psutil.Process] = set()
    if sys.platform != "win32":
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(pid) in groups:
                    members.add(psutil.Process(pid))
    return members


def _each(processes: set[psutil.Process], action: Callable[[psutil.Process], Value]) -> list[Value]:
    """Passes over those that have ended meanwhile."""
    results = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            results.append(action(process))
    return results
