"""What runs in a pool, on this machine or another: a task in, plain values out."""

import threading
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from webfresh import mirror
from webfresh.errors import CheckError
from webfresh.fetch import conditional
from webfresh.fetch.browser.revalidation import Probed
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.browser import Input, RenderHints
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo, Staging
from webfresh.model.results import Failure, Observation, Unchanged
from webfresh.model.state import Stored
from webfresh.pipeline import compare
from webfresh.util import deadline
from webfresh.util.text import one_line
from webfresh.util.urls import basic_auth, is_same_site

if TYPE_CHECKING:
    from webfresh.fetch.browser.browsers import Browsers
    from webfresh.fetch.http.transport import Transport


class Check(Struct, frozen=True):
    """Fetch or render a job, and compare it."""

    job: Job
    stored: Stored
    is_conditional: bool = False
    is_settled: bool = False  # the baseline and the mirror are as today's filters would leave them
    staging: str | None = None
    hints: RenderHints = RenderHints()
    redirects: RedirectState | None = None


class Probe(Struct, frozen=True):
    """Ask whether an input of a page has changed."""

    job: Job
    input: Input
    is_document: bool
    redirects: RedirectState | None = None


Task = Check | Probe
Reply = Observation | Probed | RedirectState


class Worker:
    """The connections and the browser that a process's tasks share. Both start on first need."""

    def __init__(self, threads: int, *, headless: bool = True) -> None:
        self._threads, self._headless = threads, headless
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._engine: Browsers | None = None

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
            return self.engine().render(job, RenderHints(), screenshot).body
        fetched = self._fetch(Check(job, Stored()), stays_on_host=False)
        assert not isinstance(fetched, RedirectState) and fetched[1]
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
                from webfresh.fetch.http.tls import Contexts, Trust

                contexts = Contexts()
                if job.url.startswith("https:"):
                    contexts.prepare(Trust.of(job.request))
                from webfresh.fetch.http.transport import Transport

                self._transport = Transport(contexts, self._threads)
            return self._transport

    def engine(self) -> "Browsers":
        with self._lock:
            if self._stop.is_set():
                raise CheckError("the run was stopped")
            if self._engine is None:
                from webfresh.fetch.browser.browsers import Browsers

                self._engine = Browsers(headless=self._headless)
            return self._engine

    def _check(self, task: Check) -> Observation | RedirectState:
        job, stored = task.job, task.stored
        fetched = self.engine().render(job, task.hints) if job.browser else self._fetch(task, stays_on_host=True)
        if isinstance(fetched, RedirectState):
            return fetched
        info, body = fetched
        if body and not body.size and job.request.empty_as_transient:
            raise CheckError("the body is empty", "connection", http_status=info.http_status, transient=True)
        if task.is_settled and (body is None or body.digest == stored.state.origin.digest):
            if body and body.staged:
                mirror.discard(body.staged.path)
            return Unchanged(info)
        body = body or compare.stored_body(job, stored)
        assert body
        try:
            content = compare.examine(job, stored, body, info, _likeness(job, stored.state.imported_from, body))
        except CheckError as error:
            error.http_status = info.http_status
            raise
        if info.doubt and content.change:  # it would be a false change, and another when the input is back
            raise CheckError(f"a part of the page did not load: {info.doubt}", "connection", transient=True)
        return content

    def _fetch(self, task: Check, *, stays_on_host: bool) -> tuple[ResponseInfo, Body | None] | RedirectState:
        job = task.job
        staging = Staging(task.staging, job.file) if task.staging and job.file else None
        if not job.is_remote:
            from webfresh.fetch import local

            return ResponseInfo(), (local.run_command if job.command else local.read_file)(job, staging)
        transport = self.transport(job)
        from webfresh.fetch.http.client import Fetch

        validators = task.stored.state.validators if task.is_conditional else None
        answer = Fetch(transport, job.url, job.request, validators, staging, stays_on_host=stays_on_host).run(
            task.redirects
        )
        return answer if isinstance(answer, RedirectState) else (answer.info, answer.body)

    def _probe(self, task: Probe) -> Probed | RedirectState:
        from webfresh.fetch.browser.copies import copy_of
        from webfresh.fetch.http.client import Fetch

        job = _asking_for(task.job, task.input)
        fetch = Fetch(
            self.transport(job),
            job.url,
            job.request,
            task.input.validators,
            wants_body=task.is_document,
            stays_on_host=True,
        )
        answer = fetch.run(task.redirects)
        if isinstance(answer, RedirectState):
            return answer
        copy = None
        if (
            answer.body
            and answer.body.data
            and answer.info.http_status == 200
            and conditional.usable(answer.info.validators)
        ):
            copy = copy_of(job, answer.redirects.url, answer.headers, answer.body.data)
        return Probed(answer.info, answer.redirects.got_cookie, copy)


def _likeness(job: Job, tool: str, body: Body) -> compare.Likeness | None:
    if not tool:
        return None
    from webfresh.compat.baselines import says_the_same

    return lambda old, new: says_the_same(old, tool, new, job, lambda other: compare.read(other, body).text)


def as_failure(job: Job, error: Exception) -> Failure:
    if not isinstance(error, CheckError):
        error = CheckError(f"unexpected {type(error).__name__}: {error}")
    message = one_line(job.secrets.redact(str(error)), 500)
    return Failure(message, error.cause, error.http_status, error.transient, error.retry_after)


def _asking_for(job: Job, wanted: Input) -> Job:
    """A plain job that asks for the input as the browser did."""
    url = job.secrets.expand(wanted.url)
    request = replace(job.request, headers=wanted.headers, cookies={}, client_cert=None, client_key=None)
    if is_same_site(job.url, url):
        login = {"Authorization": basic_auth(job.login)} if job.login else {}
        request = replace(job.request, headers=wanted.headers | login | job.request.headers)
    # Revalidation is only a short cut, and must not take longer than the way round.
    timeout = min(job.timeout or 15, 15)
    request = replace(request, initialization_url=None, timeout=timeout)
    return replace(job, url=url, browser=None, file=None, request=request)
