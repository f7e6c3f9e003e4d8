"""Runs the worker's tasks on a Dask cluster. Everything else stays with the coordinator."""

import contextlib
import ipaddress
import logging
import threading
import time
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from webfresh.engine import sizes
from webfresh.engine.sizes import PoolSize
from webfresh.engine.worker import Check, Reply, Task, Worker
from webfresh.errors import ClusterError, ConfigError
from webfresh.version import __version__

CONNECT_TIMEOUT = 10
WORKER_TIMEOUT = 10  # for a worker to be there, at the start or after the last one died
_PLUGIN = "webfresh"


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address = _checked(address)
        try:
            import distributed
        except ImportError:
            raise ConfigError("--cluster needs Dask; in webfresh's folder, run: pip install '.[cluster]'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its errors come back as exceptions
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ClusterError(f"cannot reach the cluster at {address}: {error}") from None
        try:
            self._workers = self._enlist()
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._last_seen = time.monotonic()

    def plain_pool(self, chosen: int | None) -> PoolSize:
        if chosen:
            return sizes.plain_pool(chosen)
        return PoolSize(
            sum(threads for threads, _ in self._workers), f"the threads of {len(self._workers)} cluster workers"
        )

    def browser_pool(self, cap: int | None) -> PoolSize:
        pages = sum(min(each) for each in self._workers)
        return PoolSize(min(pages, cap or pages), f"the browser pools of {len(self._workers)} cluster workers")

    def takes(self, task: Task) -> bool:
        """False for what needs this machine's commands or files."""
        job, request = task.job, task.job.request
        profile = job.browser and (job.browser.user_data_dir or job.browser.connect_over_cdp)
        return job.is_remote and not (
            request.ca_file or request.client_cert or profile or (isinstance(task, Check) and task.staging)
        )

    def submit(self, task: Task) -> Future[Reply]:
        future: Future[Reply] = self._executor.submit(_perform, _Sealed(task))
        return future

    def expect_workers(self) -> None:
        """Dask would wait for ever for one."""
        now = time.monotonic()
        if now - self._last_seen > 1:
            with contextlib.suppress(Exception):
                if self._client.status == "running" and self._client.nthreads():
                    self._last_seen = now
        if now - self._last_seen > WORKER_TIMEOUT:
            raise ClusterError(f"the cluster at {self._address} has lost its workers or its scheduler")

    def close(self) -> None:
        self._client.close()

    def _enlist(self) -> list[tuple[int, int]]:
        """The threads and the browser pool of each worker."""
        try:
            self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT)
        except TimeoutError:
            raise ClusterError(f"the cluster at {self._address} has no workers") from None
        try:
            found = list(self._client.run(_introduce).values())
        except Exception as error:
            raise ClusterError(
                f"a worker of the cluster cannot run webfresh; is it installed there? ({error})"
            ) from None
        if others := {version for version, _, _ in found} - {__version__}:
            raise ClusterError(f"a worker has webfresh {others.pop()}, and this is {__version__}")
        return [(threads, pages) for _, threads, pages in found]


class _Sealed:
    """Dask logs the arguments of a task that fails, and a job holds secrets."""

    def __init__(self, task: Task) -> None:
        self.task = task


class _Resident(Worker):
    """A process's connections and browser, kept from run to run as a Dask plug-in."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.pages = sizes.browser_pool(None).workers
        self._room = threading.Semaphore(self.pages)  # Dask may give one worker more than its share

    def perform(self, task: Task) -> Reply:
        with self._room if isinstance(task, Check) and task.job.browser else contextlib.nullcontext():
            return super().perform(task)

    def teardown(self, worker: object) -> None:
        self.close()


def _resident(dask_worker: Any) -> _Resident:
    if _PLUGIN not in dask_worker.plugins:
        dask_worker.plugins.setdefault(_PLUGIN, _Resident(dask_worker.state.nthreads))
    worker: _Resident = dask_worker.plugins[_PLUGIN]
    return worker


def _introduce(dask_worker: Any) -> tuple[str, int, int]:
    return __version__, dask_worker.state.nthreads, _resident(dask_worker).pages


def _perform(sealed: _Sealed) -> Reply:
    import distributed

    return _resident(distributed.get_worker()).perform(sealed.task)


def _checked(address: str) -> str:
    address = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(address)
        host = parts.hostname or ""
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not address.startswith("tls://") and not (is_loopback and address.startswith("tcp://")):
        raise ConfigError("jobs carry secrets, so a cluster that is not on loopback needs a tls:// address")
    return address
