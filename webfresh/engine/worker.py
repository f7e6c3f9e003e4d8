"""Performs tasks, on this machine or another."""

import logging
import threading
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from webfresh.engine.tasks import Ask, Download, Process, ReadLocal, Render, Task
from webfresh.errors import CheckError
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.job import Job
from webfresh.model.request import Request
from webfresh.model.responses import Body, Fetched, ResponseInfo
from webfresh.model.results import Failure
from webfresh.util import deadline
from webfresh.util.text import one_line

if TYPE_CHECKING:
    from webfresh.engine.processes import Processes
    from webfresh.fetch.browser.browsers import Browsers
    from webfresh.fetch.http.transport import Transport


class Worker:
    """The connections, browsers and processes that tasks share. Each starts on first need."""

    def __init__(self, threads: int, *, headless: bool = True) -> None:
        self._threads = threads
        self._headless = headless
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._transport_lock = threading.Lock()
        self._transport: Transport | None = None
        self._browsers: Browsers | None = None
        self._processes: Processes | None = None

    def perform(self, task: Task) -> Any:
        """Returns the task's reply, or a `Failure`."""
        try:
            with deadline.obey(self._stop):
                return self._perform(task)
        except Exception as error:  # one job must never stop another
            return Failure.of(error)

    def _perform(self, task: Task) -> Any:
        match task:
            case Download():
                return self._download(task)
            case ReadLocal(job, staging):
                from webfresh.fetch import local

                read = local.run_command if job.command else local.read_file
                return Fetched(ResponseInfo(), read(job, staging))
            case Render(job, hints, screenshot):
                rendering = self.browsers().render(job, hints, screenshot)
                return Fetched(rendering.info, rendering.body)
            case Ask(question):
                from webfresh.fetch.chat import ask

                return ask(self._transport or self._open_transport(Download("", Request())), question)
            case Process(function, job, arguments) if task.is_safe:
                return function(job, *arguments)
            case Process():
                return self.processes().run(loaded(task))

    def call(self, task: Task, job: Job) -> Any:
        """For work outside the pools: it follows every redirect, and raises its failure."""
        reply = self.perform(task)
        while isinstance(task, Download) and isinstance(reply, RedirectState):
            reply = self.perform(replace(task, redirects=reply))
        if isinstance(reply, Failure):
            failure = redacted(reply, job)
            raise CheckError(failure.message, failure.cause, http_status=failure.http_status)
        return reply

    def interrupt(self) -> None:
        self._stop.set()
        if self._processes:
            self._processes.close()

    def close(self) -> None:
        self.interrupt()
        with self._lock, self._transport_lock:
            for part in (self._processes, self._browsers, self._transport):
                if part:
                    part.close()

    def browsers(self) -> "Browsers":
        from webfresh.fetch.browser.browsers import Browsers

        with self._lock:
            self._refuse_if_stopped()
            self._browsers = self._browsers or Browsers(headless=self._headless)
            return self._browsers

    def processes(self) -> "Processes":
        from webfresh.engine.processes import Processes

        with self._lock:
            self._refuse_if_stopped()
            self._processes = self._processes or Processes()
            return self._processes

    def _refuse_if_stopped(self) -> None:
        if self._stop.is_set():
            raise CheckError("the run was stopped")

    def _download(self, task: Download) -> Fetched | RedirectState:
        transport = self._transport or self._open_transport(task)
        from webfresh.fetch.http.client import Fetch

        fetch = Fetch(
            transport,
            task.url,
            task.request,
            task.validators,
            task.staging,
            wants_body=task.wants_body,
            stays_on_host=True,
            stops_at_redirects=task.stops_at_redirects,
            passes_stubs=task.passes_stubs,
            uses_netrc=task.uses_netrc,
        )
        response = fetch.run(task.redirects)
        if isinstance(response, RedirectState):
            return response
        return Fetched(
            response.info, response.body, response.redirects.url, response.headers, response.redirects.got_cookie
        )

    def _open_transport(self, first: Download) -> "Transport":
        with self._transport_lock:
            if self._transport is None:
                from webfresh.fetch.http.tls import Contexts, Trust

                contexts = Contexts()
                if first.url.startswith("https:"):
                    contexts.prepare(Trust.of(first.request))
                from webfresh.fetch.http.transport import Transport

                self._transport = Transport(contexts, self._threads)
            return self._transport


def loaded(task: Process) -> Process:
    """With its bodies read back from disk, so that it can travel."""
    return replace(task, arguments=tuple(each.loaded() if isinstance(each, Body) else each for each in task.arguments))


def redacted(failure: Failure, job: Job) -> Failure:
    """Fit to show and store. An unexpected exception's traceback goes to the verbose log."""
    if failure.traceback:
        logging.getLogger("webfresh").debug("%s: %s", job.name, job.secrets.redact(failure.traceback).rstrip())
    return replace(failure, message=one_line(job.secrets.redact(failure.message), 500), traceback="")
