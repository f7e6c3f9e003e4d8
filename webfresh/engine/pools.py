"""Takes the due jobs through the two pools: plain requests first, then the pages that must be rendered."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from webfresh import mirror, schedule
from webfresh.engine import sizes
from webfresh.engine.dispatch import Dispatcher, Hosts
from webfresh.engine.worker import Check, Probe, Reply, Task, Worker
from webfresh.fetch.browser.revalidation import Probed, Revalidation
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.browser import Input
from webfresh.model.results import Compared, Failure, Observation, Unchanged
from webfresh.model.settings import Settings
from webfresh.model.state import State
from webfresh.store.archive import Archive, Record
from webfresh.util.urls import host_of

if TYPE_CHECKING:
    from webfresh.engine.cluster import Cluster

log = logging.getLogger("webfresh")


class Paused(NamedTuple):
    until: float


Done = tuple[Record, Observation | Paused]


class Ticket(Struct, gc=False):
    record: Record
    host: str
    attempt: int = 0
    redirects: RedirectState | None = None
    revalidation: Revalidation | None = None
    input: Input | None = None  # set if this asks for an input of a page


class Pools:
    def __init__(
        self, archive: Archive, settings: Settings, stop: threading.Event, *, headless: bool, cluster: "Cluster | None"
    ) -> None:
        self._archive, self._settings, self._stop, self._cluster = archive, settings, stop, cluster
        self._hosts = Hosts(settings.max_per_host, settings.hosts)
        self._plain = sizes.plain_pool(settings.max_workers)
        self._worker = Worker(self._plain.workers, headless=headless)
        self._to_render: list[Ticket] = []
        self._is_browser_starting = False
        self.starved = 0.0

    def check(self, records: list[Record]) -> Iterator[Done | None]:
        """Yields each job's observation as it comes, and None now and then."""
        try:
            yield from self._fetch(records)
            if any(record.job.browser for record in records) and not self._stop.is_set():
                yield from self._render()
        finally:
            self._worker.close()

    def _fetch(self, records: list[Record]) -> Iterator[Done | None]:
        size = self._cluster.plain_pool(self._settings.max_workers) if self._cluster else self._plain
        dispatcher = self._dispatcher("plain", size)
        today = time.strftime("%Y-%m-%d")
        for record in records:
            ticket = Ticket(record, host_of(record.job.url) if record.job.is_remote else "")
            if record.job.browser:
                state = record.state
                last = record.page() if state.request == record.request else None
                ticket.revalidation = Revalidation(
                    record.job, last, state, is_settled=_is_settled(record, state), today=today
                )
                ticket.input = ticket.revalidation.document()
                if ticket.revalidation.why:
                    self._expect_rendering(ticket)
            if record.job.browser and ticket.input is None:
                self._to_render.append(ticket)
            else:
                _enqueue(dispatcher, ticket)
        yield from self._work(dispatcher, self._plain.workers)
        self.starved = dispatcher.starved

    def _render(self) -> Iterator[Done | None]:
        local = sizes.browser_pool(self._settings.max_workers)
        dispatcher = self._dispatcher(
            "browser", self._cluster.browser_pool(self._settings.max_workers) if self._cluster else local
        )
        for ticket in sorted(self._to_render, key=lambda ticket: ticket.record.job.index):
            assert ticket.revalidation
            log.debug("%s: rendered, because %s", ticket.record.job.name, ticket.revalidation.why)
            _enqueue(dispatcher, ticket)
        self._to_render.clear()
        yield from self._work(dispatcher, local.workers)

    def _dispatcher(self, name: str, size: sizes.PoolSize) -> Dispatcher[Ticket]:
        log.debug("%s pool: max_workers=%d (%s), max_per_host=%d", name, *size, self._settings.max_per_host)
        return Dispatcher(size.workers, self._hosts, self._stop)

    def _work(self, dispatcher: Dispatcher[Ticket], threads: int) -> Iterator[Done | None]:
        executor = ThreadPoolExecutor(threads, thread_name_prefix="webfresh")

        def submit(task: Task) -> Future[Reply]:
            if self._cluster and self._cluster.takes(task):
                return self._cluster.submit(task)
            return executor.submit(self._worker.perform, task)

        try:
            for finished in dispatcher.run(lambda ticket: self._start(ticket, submit)):
                if finished is None and self._cluster:
                    self._cluster.expect_workers()
                yield finished and self._finish(dispatcher, *finished)
        finally:
            if dispatcher.is_busy:
                self._worker.interrupt()
                for ticket in dispatcher.abandon():
                    if staging := _staging(ticket.record):
                        mirror.discard(staging)
            executor.shutdown(wait=False, cancel_futures=True)

    def _start(self, ticket: Ticket, submit: Callable[[Task], Future[Reply]]) -> Future[Reply] | None:
        record, page = ticket.record, ticket.revalidation
        if self._pause(ticket.host):
            return None
        if page and ticket.input:
            is_document = page.is_document(ticket.input)
            return (
                submit(Probe(record.job, ticket.input, is_document, ticket.redirects))
                if is_document or not page.why
                else None
            )
        state = record.state
        stored, is_settled = record.stored(state), _is_settled(record, state)
        is_conditional = (
            not record.job.request.no_conditional_request
            and state.request == record.request
            and (is_settled or (stored.raw is not None and record.job.file is None))
        )
        task = Check(record.job, stored, is_conditional, is_settled, _staging(record), redirects=ticket.redirects)
        return submit(replace(task, hints=page.hints) if page else task)

    def _finish(self, dispatcher: Dispatcher[Ticket], ticket: Ticket, future: Future[Reply] | None) -> Done | None:
        record, page = ticket.record, ticket.revalidation
        reply = _reply(future) if future else None
        if isinstance(reply, RedirectState):
            _enqueue(dispatcher, replace(ticket, host=host_of(reply.url), redirects=reply))
            return None
        if page and ticket.input:
            assert not isinstance(reply, Compared | Unchanged)
            return self._revalidated(dispatcher, ticket, reply)
        if reply is None:
            return record, Paused(self._pause(ticket.host))
        assert not isinstance(reply, Probed)
        if not isinstance(reply, Failure):
            return record, page.judged(reply) if page else reply
        if reply.http_status == 429 and reply.retry_after:
            self._archive.pause_host(record, ticket.host, time.time() + reply.retry_after)
        request = record.job.request
        if reply.transient and request.idempotent and ticket.host and ticket.attempt < request.retries:
            log.debug("%s: %s; trying again", record.job.name, reply.message)
            again = Ticket(record, host_of(record.job.url), ticket.attempt + 1, revalidation=page)
            _enqueue(dispatcher, again, after=min(0.5 * 2 ** min(ticket.attempt, 6), 20) * random.uniform(0.5, 1.5))
            return None
        return record, reply

    def _revalidated(
        self, dispatcher: Dispatcher[Ticket], ticket: Ticket, reply: Probed | Failure | None
    ) -> Done | None:
        record, page = ticket.record, ticket.revalidation
        assert page and ticket.input
        for wanted in page.take(ticket.input, reply):
            host = host_of(record.job.secrets.expand(wanted.url))
            _enqueue(dispatcher, Ticket(record, host, revalidation=page, input=wanted))
        if page.why:
            self._expect_rendering(ticket)
        if page.unanswered:
            return None
        if not page.why:
            return record, page.spared()
        self._to_render.append(Ticket(record, host_of(record.job.url), revalidation=page))
        return None

    def _expect_rendering(self, ticket: Ticket) -> None:
        """Start the browser as soon as a page is sure to need it, while the plain pool is still at work."""
        wanted = ticket.record.job.browser
        if wanted and not (self._is_browser_starting or self._cluster or self._pause(ticket.host)):
            self._is_browser_starting = True
            self._worker.engine().prepare(wanted)

    def _pause(self, host: str) -> float:
        until = self._archive.host_pause(host)
        return until and schedule.paused_until(until, time.time())


def _enqueue(dispatcher: Dispatcher[Ticket], ticket: Ticket, after: float = 0) -> None:
    dispatcher.add(ticket.host, ticket, gap=ticket.record.job.request.same_site_delay, after=after)


def _reply(future: Future[Reply]) -> Reply:
    try:
        return future.result()
    except Exception as error:  # only a cluster fails so: the task could not travel, or killed its workers
        return Failure(f"the cluster could not run this job ({type(error).__name__})")


def _is_settled(record: Record, state: State) -> bool:
    file = record.job.file
    return state.origin.recipe == record.recipe and (file is None or mirror.is_intact(file, state))


def _staging(record: Record) -> str | None:
    job = record.job
    return mirror.staging_path(job.file, record.database.path) if job.file and job.streams else None
