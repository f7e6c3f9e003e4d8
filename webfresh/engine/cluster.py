"""Runs tasks on a Dask cluster. Everything else stays with the coordinator.

Dask waits minutes for a frozen worker, so each task is given to one worker by name, and moved if that falls silent.
"""

import contextlib
import ipaddress
import logging
import threading
import time
from collections import Counter
from concurrent.futures import Future
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from webfresh.engine import sizes
from webfresh.engine.sizes import PoolSize
from webfresh.engine.tasks import Ask, Download, Process, Render, Task
from webfresh.engine.worker import Worker, loaded
from webfresh.errors import ClusterError, ConfigError
from webfresh.model.request import Request
from webfresh.model.responses import Fetched
from webfresh.model.results import Failure
from webfresh.util import extras
from webfresh.version import __version__

CONNECT_TIMEOUT = 10
WORKER_TIMEOUT = 10  # for a worker to be there, at the start or after the last one was lost
SILENCE = 4  # without a heartbeat for this long, a worker is passed over
_POLL = 0.5
_MOST_MOVES = 3
_PLUGIN = "webfresh"


class _Assignment(Struct, eq=False):
    """A task, and the worker that has it."""

    task: Task
    reply: Future[Any]
    worker: str = ""  # empty while it waits for one
    remote: Any = None
    moves: int = 0


class Cluster:
    """Takes the place of the pools' threads. A thread of its own moves the tasks of workers that fall silent."""

    def __init__(self, address: str) -> None:
        address = _checked(address)
        self._address = address
        try:
            import distributed
        except ImportError:
            raise ConfigError(f"--cluster: {extras.missing('cluster')}") from None
        for name in ("distributed", "distributed.client"):  # each has a level; their errors come back as exceptions
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ClusterError(f"cannot reach the cluster at {address}: {error}") from None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._assignments: set[_Assignment] = set()
        self._heartbeats: dict[str, tuple[float, float]] = {}  # each worker's last, and when that was learnt
        self._live: dict[str, int] = {}  # the threads of each worker that is heard from
        self._last_seen = time.monotonic()
        try:
            self._sizes = self._enlist()
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._supervise, name="webfresh-cluster", daemon=True).start()

    def plain_pool(self, chosen: int | None) -> PoolSize:
        if chosen:
            return sizes.plain_pool(chosen)
        threads = sum(threads for threads, _ in self._sizes)
        return PoolSize(threads, f"the threads of {len(self._sizes)} cluster workers")

    def browser_pool(self, cap: int | None) -> PoolSize:
        pages = sum(min(each) for each in self._sizes)
        return PoolSize(min(pages, cap or pages), f"the browser pools of {len(self._sizes)} cluster workers")

    def takes(self, task: Task) -> bool:
        """False for what needs this machine's commands or files."""
        if isinstance(task, Ask):
            return False
        if isinstance(task, Download):
            return not (task.staging or _names_files(task.request))
        job = task.job
        profile = job.browser and (job.browser.user_data_dir or job.browser.connect_over_cdp)
        return job.is_remote and not (job.streams or profile or _names_files(job.request))

    def submit(self, task: Task) -> Future[Any]:
        if isinstance(task, Process):
            task = loaded(task)
        assignment = _Assignment(task, Future())
        assignment.reply.set_running_or_notify_cancel()
        with self._lock:
            self._assignments.add(assignment)
            self._assign(assignment)
        return assignment.reply

    def expect_workers(self) -> None:
        if self._assignments and time.monotonic() - self._last_seen > WORKER_TIMEOUT:
            raise ClusterError(f"the cluster at {self._address} has lost its workers or its scheduler")

    def close(self) -> None:
        self._closed.set()
        with contextlib.suppress(Exception):
            self._client.close(timeout=2)

    def _assign(self, assignment: _Assignment) -> None:
        load = Counter(each.worker for each in self._assignments)
        with contextlib.suppress(Exception):  # there is no worker or no scheduler, and it waits for the next round
            worker = min(self._live, key=lambda name: load[name] / self._live[name])
            remote = self._client.submit(_perform, _Sealed(assignment.task), workers=[worker], pure=False)
            assignment.worker = worker
            assignment.remote = remote
            self._client.loop.add_callback(partial(self._collect, assignment, remote))

    async def _collect(self, assignment: _Assignment, remote: Any) -> None:
        """On Dask's own loop, where to wait for one worker holds up no other."""
        try:
            reply = await remote
        except BaseException as error:
            if remote.status != "error":  # it was moved, or the scheduler is gone
                return
            reply = Failure(f"the cluster could not run this job ({type(error).__name__})")
        if assignment.remote is remote:
            self._conclude(assignment, reply)

    def _conclude(self, assignment: _Assignment, reply: object) -> None:
        with self._lock:
            if assignment in self._assignments:
                self._assignments.remove(assignment)
                assignment.reply.set_result(reply)

    def _supervise(self) -> None:
        while not self._closed.wait(_POLL):
            self._listen()
            if not self._live:
                continue
            with self._lock:
                for assignment in [each for each in self._assignments if each.worker not in self._live]:
                    self._move(assignment)

    def _move(self, assignment: _Assignment) -> None:
        if assignment.remote:
            assignment.remote.release()
            assignment.remote = None
            assignment.worker = ""
            assignment.moves += 1
        if assignment.moves > _MOST_MOVES:
            self._conclude(assignment, Failure("the cluster lost each worker that this job was given to"))
        else:
            self._assign(assignment)

    def _listen(self) -> None:
        """Find out from the scheduler which workers are heard from."""
        try:
            identity = self._client.sync(self._client.scheduler.identity, n_workers=-1, callback_timeout=SILENCE)
            workers = identity["workers"]
        except Exception:  # Dask has errors of many kinds for a scheduler that is gone
            workers = {}
        now = time.monotonic()
        heartbeats = {}
        live = {}
        for name, facts in workers.items():
            last, heard = self._heartbeats.get(name, (None, now))
            if last != facts["last_seen"]:
                heard = now
            heartbeats[name] = (facts["last_seen"], heard)
            if now - heard < SILENCE:
                live[name] = facts["nthreads"]
        self._heartbeats = heartbeats
        self._live = live
        if live:
            self._last_seen = now

    def _enlist(self) -> list[tuple[int, int]]:
        """The threads and the browser pool of each worker that responds."""
        end = time.monotonic() + WORKER_TIMEOUT
        asked: dict[str, Any] = {}
        while time.monotonic() < end:
            self._listen()
            for name in self._live.keys() - asked.keys():
                asked[name] = self._client.submit(_introduce, workers=[name], pure=False)
            if self._live and all(asked[name].done() for name in self._live):
                break
            time.sleep(0.02)
        try:
            found = [asked[name].result(WORKER_TIMEOUT) for name in self._live if asked[name].done()]
        except Exception as error:
            raise ClusterError(
                f"a worker of the cluster cannot run webfresh; is it installed there? ({error})"
            ) from None
        if not found:
            raise ClusterError(f"the cluster at {self._address} has no workers")
        others = {version for version, _, _ in found} - {__version__}
        if others:
            raise ClusterError(f"a worker has webfresh {others.pop()}, and this is {__version__}")
        return [(threads, pages) for _, threads, pages in found]


class _Sealed:
    """Dask logs the arguments of a task that fails, and a job holds secrets."""

    def __init__(self, task: Task) -> None:
        self.task = task


class _Resident(Worker):
    """A process's connections, browser and worker processes, kept from run to run as a Dask plug-in."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.threads = threads
        self.pages = sizes.browser_pool(None).workers
        self._room = threading.Semaphore(self.pages)  # one worker may be given more than its share

    def perform(self, task: Task) -> Any:
        with contextlib.ExitStack() as stack:
            if isinstance(task, Render):
                stack.enter_context(self._room)
            reply = super().perform(task)
        if isinstance(reply, Fetched) and reply.body:
            return replace(reply, body=reply.body.loaded())
        return reply

    def teardown(self, worker: object) -> None:
        self.close()


def _resident() -> _Resident:
    import distributed

    dask_worker: Any = distributed.get_worker()
    if _PLUGIN not in dask_worker.plugins:
        dask_worker.plugins.setdefault(_PLUGIN, _Resident(dask_worker.state.nthreads))
    resident: _Resident = dask_worker.plugins[_PLUGIN]
    return resident


def _introduce() -> tuple[str, int, int]:
    return __version__, _resident().threads, _resident().pages


def _perform(sealed: _Sealed) -> Any:
    return _resident().perform(sealed.task)


def _names_files(request: Request) -> bool:
    return bool(request.ca_file or request.client_cert or request.cookie_file)


def _checked(address: str) -> str:
    if "://" not in address:
        address = f"tcp://{address}"
    try:
        parts = urlsplit(address)
        host = parts.hostname or ""
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not address.startswith("tls://") and not (is_loopback and address.startswith("tcp://")):
        raise ConfigError("jobs carry secrets, so a cluster that is not on loopback needs a tls:// address")
    return address
