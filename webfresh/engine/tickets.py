"""The steps of a check. Each is a ticket that waits for its turn in one of the pools."""

import logging
import random
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from webfresh.engine import stages
from webfresh.engine.pools import HUNG
from webfresh.engine.tasks import Download, Process, ReadLocal, Render, Task
from webfresh.engine.triage import has_hung, is_safe, shared_request, staging_for, triage, validators_for
from webfresh.engine.worker import redacted
from webfresh.fetch.browser.revalidation import Phase, Revalidation
from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.browser import Input
from webfresh.model.job import Job
from webfresh.model.responses import Fetched
from webfresh.model.results import Compared, Failure, Observation
from webfresh.store.records import Record
from webfresh.util.text import unpacked_size
from webfresh.util.urls import host_of

if TYPE_CHECKING:
    from webfresh.engine.checks import Checks

log = logging.getLogger("webfresh")


class Check(Struct, gc=False):
    record: Record
    slot: float  # the moment of the job's schedule that this check stands for
    began: float


class Paused(NamedTuple):
    until: float


class Redirectable:
    """A download's ticket. After a redirect to another host, it waits for its turn there."""

    __slots__ = ()

    def finish(self: Any, reply: Fetched | RedirectState | Failure) -> None:
        if isinstance(reply, RedirectState):
            replace(self, host=host_of(reply.url), redirects=reply).enqueue()
        else:
            self.receive(reply)


class _Fetch(Struct, gc=False):
    """The jobs that wait for one request or one rendering."""

    flow: "Checks"
    checks: list[Check]
    host: str
    attempt: int = 0

    @property
    def job(self) -> Job:
        return self.checks[0].record.job

    def enqueue(self, after: float = 0) -> None:
        raise NotImplementedError

    def is_paused(self) -> bool:
        if until := self.flow.pause(self.host):
            self.flow.done += ((check, Paused(until)) for check in self.checks)
        return bool(until)

    def receive(self, reply: Fetched | Failure) -> None:
        if isinstance(reply, Failure):
            self.fail(self.checks, reply)
        else:
            for check in self.checks:
                self.take(check, reply)

    def take(self, check: Check, fetched: Fetched) -> None:
        """Only what may differ from the baseline goes on to be processed."""
        if seen := triage(check.record, fetched):
            self.conclude(check, seen)
        else:
            body = fetched.body
            size = body.size if body and (body.data or body.spool) else 0
            examination = _Examination(self, check, fetched, size)
            owner = HUNG if has_hung(check.record.state) else check.record.job.index
            self.flow.pools.process(examination, size, owner, is_on_disk=bool(body and body.spool))

    def conclude(self, check: Check, seen: Observation) -> None:
        if isinstance(seen, Failure):
            self.fail([check], seen)
        else:
            self.flow.done.append((check, seen))

    def fail(self, checks: list[Check], failure: Failure) -> None:
        record = checks[0].record
        if failure.http_status == 429 and failure.retry_after:
            self.flow.archive.pause_host(record, self.host, time.time() + failure.retry_after)
        request = record.job.request
        if failure.transient and request.idempotent and self.host and self.attempt < request.retries:
            log.debug("%s: %s; trying again", record.job.name, redacted(failure, record.job).message)
            wait = min(0.5 * 2 ** min(self.attempt, 6), 20) * random.uniform(0.5, 1.5)
            self.again(checks, self.attempt + 1).enqueue(wait)
        else:
            self.flow.done += ((check, redacted(failure, check.record.job)) for check in checks)

    def again(self, checks: list[Check], attempt: int) -> "_Fetch":
        return replace(self, checks=checks, attempt=attempt)


class PlainFetch(_Fetch, Redirectable, gc=False):
    redirects: RedirectState | None = None

    def enqueue(self, after: float = 0) -> None:
        self.flow.pools.fetch(self.host, self, gap=self.job.request.same_site_delay, after=after)

    def task(self) -> Task | None:
        if self.is_paused():
            return None
        records = [check.record for check in self.checks]
        if staging := staging_for(records[0]):
            self.flow.stagings.add(staging.path)
        if not self.host:
            return ReadLocal(self.job, staging)
        return Download(self.job.url, shared_request(records), validators_for(records), staging, True, self.redirects)

    def take(self, check: Check, fetched: Fetched) -> None:
        if (body := fetched.body) and body.staged and check is not self.checks[0]:  # that file is another job's
            if body.data is None:
                return self.again([check], self.attempt).enqueue()
            fetched = replace(fetched, body=replace(body, staged=None))
        return _Fetch.take(self, check, fetched)

    def again(self, checks: list[Check], attempt: int) -> "PlainFetch":
        return PlainFetch(self.flow, checks, self.host and host_of(self.job.url), attempt)


class PageLoad(_Fetch, kw_only=True, gc=False):
    revalidation: Revalidation

    def advance(self, wanted: list[Input]) -> None:
        revalidation = self.revalidation
        if revalidation.why:
            self.flow.expect_rendering(self)
        for each in wanted:
            _Probe(self, each, host_of(self.job.secrets.expand(each.url))).enqueue()
        if revalidation.phase is Phase.UNCHANGED:
            self.flow.done += ((check, revalidation.unchanged(check.record.job)) for check in self.checks)
        elif revalidation.phase is Phase.RENDER:
            self.flow.render(self)

    def enqueue(self, after: float = 0) -> None:
        self.flow.pools.render(self.host, self, gap=self.job.request.same_site_delay, after=after)

    def task(self) -> Task | None:
        return None if self.is_paused() else Render(self.job, self.revalidation.hints)

    def finish(self, reply: Fetched | Failure) -> None:
        self.receive(reply)

    def conclude(self, check: Check, seen: Observation) -> None:
        _Fetch.conclude(
            self, check, seen if isinstance(seen, Failure) else self.revalidation.judged(check.record.job, seen)
        )


class _Probe(Struct, Redirectable, gc=False):
    """Asks whether one input of a page has changed."""

    page: PageLoad
    input: Input
    host: str
    redirects: RedirectState | None = None

    def enqueue(self) -> None:
        self.page.flow.pools.fetch(self.host, self, gap=self.page.job.request.same_site_delay)

    def task(self) -> Task | None:
        revalidation = self.page.revalidation
        if self.page.flow.pause(self.host) or not (asking := revalidation.request_for(self.input)):
            self.receive(Failure("its host is paused"))
            return None
        return Download(*asking, self.input.validators, None, revalidation.phase is Phase.DOCUMENT, self.redirects)

    def receive(self, reply: Fetched | Failure) -> None:
        self.page.advance(self.page.revalidation.take(self.input, reply))


class _Examination(NamedTuple):
    source: _Fetch
    check: Check
    fetched: Fetched
    size: int

    def task(self) -> Task:
        job, stored = self.check.record.job, self.check.record.stored()
        size = max(self.size, unpacked_size(stored.raw or stored.baseline or b""))
        return Process(stages.examine, job, (stored, self.fetched.body, self.fetched.info), size, is_safe(job, size))

    def finish(self, reply: Compared | Failure) -> None:
        self.source.conclude(self.check, reply)


class WarmUp(NamedTuple):
    job: Job

    def task(self) -> Task:
        return Process(stages.warm_up, self.job, (), 0)

    def finish(self, reply: object) -> None:
        pass
