"""What runs in a pool, on this machine or another: a task in, plain values out."""

import threading
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from webfresh import compare, conditional, deadline, mirror
from webfresh.errors import CheckError
from webfresh.fetch.trip import Trip
from webfresh.job import Job
from webfresh.model import Body, Brief, Failure, Input, Observation, Receipt, Stored, Unchanged
from webfresh.runner.shortcut import Probed
from webfresh.text import one_line
from webfresh.urls import basic_auth, is_same_site

if TYPE_CHECKING:
    from webfresh.fetch.browser.engine import Engine
    from webfresh.fetch.transport import Transport


class Check(Struct, frozen=True):
    """Fetch or draw a job, and compare it."""

    job: Job
    stored: Stored
    is_conditional: bool = False
    is_settled: bool = False  # the baseline and the mirror are as today's filters would leave them
    staging: str | None = None
    brief: Brief = Brief()
    trip: Trip | None = None


class Probe(Struct, frozen=True):
    """Ask whether an input of a page has changed."""

    job: Job
    input: Input
    is_document: bool
    trip: Trip | None = None


Task = Check | Probe
Reply = Observation | Probed | Trip


class Worker:
    """The connections and the browser that a process's tasks share. Both start on first need."""

    def __init__(self, threads: int, *, headless: bool = True) -> None:
        self._threads, self._headless = threads, headless
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._engine: Engine | None = None

    def perform(self, task: Task) -> Reply:
        deadline.obey(self._stop)
        try:
            return self._probe(task) if isinstance(task, Probe) else self._check(task)
        except Exception as error:  # one job must never stop another
            if isinstance(task, Check) and task.staging:
                mirror.discard(task.staging)
            return as_failure(task.job, error)

    def preview(self, job: Job, screenshot: str | None = None) -> Body:
        """The job's body, fetched afresh."""
        if job.browser:
            return self.engine().draw(job, Brief(), screenshot).body
        fetched = self._fetch(Check(job, Stored()), stays_on_host=False)
        assert not isinstance(fetched, Trip) and fetched[1]
        return fetched[1]

    def interrupt(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self.interrupt()
        with self._lock:
            for part in (self._engine, self._transport):
                if part:
                    part.close()

    def transport(self, job: Job) -> "Transport":
        with self._lock:
            if self._transport is None:
                from webfresh.fetch.trust import Contexts, Trust

                contexts = Contexts()
                if job.url.startswith("https:"):
                    contexts.prepare(Trust.of(job.request))
                from webfresh.fetch.transport import Transport

                self._transport = Transport(contexts, self._threads)
            return self._transport

    def engine(self) -> "Engine":
        with self._lock:
            if self._stop.is_set():
                raise CheckError("the run was stopped")
            if self._engine is None:
                from webfresh.fetch.browser.engine import Engine

                self._engine = Engine(headless=self._headless)
            return self._engine

    def _check(self, task: Check) -> Observation | Trip:
        job, stored = task.job, task.stored
        fetched = self.engine().draw(job, task.brief) if job.browser else self._fetch(task, stays_on_host=True)
        if isinstance(fetched, Trip):
            return fetched
        receipt, body = fetched
        if body and not body.size and job.request.empty_as_transient:
            raise CheckError("the body is empty", "connection", http_status=receipt.http_status, transient=True)
        if task.is_settled and (body is None or body.digest == stored.state.origin.digest):
            if body and body.staged:
                mirror.discard(body.staged.path)
            return Unchanged(receipt)
        body = body or compare.stored_body(job, stored)
        assert body
        try:
            content = compare.examine(job, stored, body, receipt)
        except CheckError as error:
            error.http_status = receipt.http_status
            raise
        if receipt.doubt and content.change:  # it would be a false change, and another when the input is back
            raise CheckError(f"a part of the page did not load: {receipt.doubt}", "connection", transient=True)
        return content

    def _fetch(self, task: Check, *, stays_on_host: bool) -> tuple[Receipt, Body | None] | Trip:
        job = task.job
        if not job.is_remote:
            from webfresh.fetch import local

            return Receipt(), (local.run_command if job.command else local.read_file)(job, task.staging)
        transport = self.transport(job)
        from webfresh.fetch.http import Fetch

        validators = task.stored.state.validators if task.is_conditional else None
        answer = Fetch(transport, job, validators, task.staging, stays_on_host=stays_on_host).run(task.trip)
        return answer if isinstance(answer, Trip) else (answer.receipt, answer.body)

    def _probe(self, task: Probe) -> Probed | Trip:
        from webfresh.fetch.browser.copies import copy_of
        from webfresh.fetch.http import Fetch

        job = _asking_for(task.job, task.input)
        fetch = Fetch(self.transport(job), job, task.input.validators, wants_body=task.is_document, stays_on_host=True)
        answer = fetch.run(task.trip)
        if isinstance(answer, Trip):
            return answer
        copy = None
        if (
            answer.body
            and answer.body.data
            and answer.receipt.http_status == 200
            and conditional.usable(answer.receipt.validators)
        ):
            copy = copy_of(job, answer.trip.url, answer.headers, answer.body.data)
        return Probed(answer.receipt, answer.trip.got_cookie, copy)


def as_failure(job: Job, error: Exception) -> Failure:
    if not isinstance(error, CheckError):
        error = CheckError(f"unexpected {type(error).__name__}: {error}")
    message = one_line(job.secrets.hide(str(error)), 500)
    return Failure(message, error.cause, error.http_status, error.transient, error.retry_after)


def _asking_for(job: Job, wanted: Input) -> Job:
    """A plain job that asks for the input as the browser did."""
    url = job.secrets.reveal(wanted.url)
    request = replace(job.request, headers=wanted.headers, cookies={}, client_cert=None, client_key=None)
    if is_same_site(job.url, url):
        login = {"Authorization": basic_auth(job.login)} if job.login else {}
        request = replace(job.request, headers=wanted.headers | login | job.request.headers)
    # Revalidation is only a short cut, and must not take longer than the way round.
    timeout = min(job.timeout or 15, 15)
    request = replace(request, initialization_url=None, timeout=timeout)
    return replace(job, url=url, browser=None, file=None, request=request)
