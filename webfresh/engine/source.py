"""Where a check's body comes from: one request or one rendering, shared by the jobs that would make the same."""

import logging
import random
import time
from collections.abc import Iterable

from msgspec.structs import replace

from webfresh.engine.pools import Pools
from webfresh.engine.scheduler import Due, is_settled, staging_for
from webfresh.engine.short_cut import ShortCut
from webfresh.engine.steps import Failed, Guard, Routine, Steps, T, Turn, download_now, perform, wait_for
from webfresh.engine.tasks import Download, ReadLocal, Render
from webfresh.engine.worker import redacted
from webfresh.extract import stubs
from webfresh.fetch import conditional
from webfresh.model.job import Job
from webfresh.model.request import Validators
from webfresh.model.responses import Fetched
from webfresh.model.results import Compared, Failure, Unchanged
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.urls import host_of

log = logging.getLogger("webfresh")

_FIRST_RETRY_WAIT = 0.5  # seconds, doubled for each further attempt
_LONGEST_RETRY_WAIT = 20
_MOST_DOUBLINGS = 6


class Source:
    """One attempt to fetch for these records. The first check that asks makes it, and the others wait for that.

    `stagings` collects the partial downloads of mirrors. `fetched` is for a body that is at hand already.
    """

    def __init__(
        self,
        records: list[Record],
        archive: Archive,
        pools: Pools,
        stagings: set[str],
        fetched: Fetched | None = None,
        guard: Guard | None = None,
    ) -> None:
        self._records = records
        self._job = records[0].job
        self._archive = archive
        self._pools = pools
        self._stagings = stagings
        self._fetched = fetched
        self._guard = guard
        self._attempt = 0
        self._fetching: Routine[Fetched] | None = None
        self._retry: Source | None = None
        self._revalidating: Routine[bool] | None = None
        self._short_cut: ShortCut | None = None
        if self._job.browser:
            self._short_cut = ShortCut(records, pools.prepare_browser)

    def take_short_cut(self, job: Job) -> Steps[Unchanged | None]:
        """Ask for all that the page loaded last time. None if it must be rendered."""
        assert self._short_cut
        if self._fetched:
            return None
        if self._revalidating is None:
            self._revalidating = Routine(self._short_cut.revalidate())
        is_unchanged = yield from self._revalidating.wait()
        if not is_unchanged:
            return None
        return self._short_cut.unchanged(job)

    def with_render_record(self, job: Job, observation: Compared | Unchanged) -> Compared | Unchanged:
        """Note in the observation of a rendering whether the next one may be skipped."""
        assert self._short_cut
        if self._fetching is None and self._fetched is None:
            return observation
        return self._short_cut.judged(job, observation)

    def fetch(self, record: Record) -> Steps[Fetched]:
        if self._fetched:
            return self._fetched
        if self._fetching is None:
            self._fetching = Routine(self._fetch())
        fetched = yield from self._fetching.wait()

        body = fetched.body
        if body is None or not self._job.streams or record is self._records[0]:
            return fetched
        # It was fetched for another job's mirror: perhaps into that file alone, and without passing a stub.
        if (body.staged and body.data is None) or (not record.job.streams and _is_stub(fetched)):
            return (yield from self._fork([record], self._attempt).fetch(record))
        return replace(fetched, body=replace(body, staged=None))

    def may_retry(self, failure: Failure) -> bool:
        request = self._job.request
        return failure.transient and request.idempotent and self._job.is_remote and self._attempt < request.retries

    def again(self, record: Record, failure: Failure) -> "Source":
        """The next attempt. If the fetch itself failed, all the jobs share that one too."""
        if self._retry:
            return self._retry
        log.debug("%s: %s; trying again", record.job.name, redacted(failure, record.job).message)
        if self._fetching and self._fetching.error:
            self._retry = self._fork(self._records, self._attempt + 1)
            return self._retry
        return self._fork([record], self._attempt + 1)

    def _fork(self, records: list[Record], attempt: int) -> "Source":
        source = Source(records, self._archive, self._pools, self._stagings, guard=self._guard)
        source._attempt = attempt
        source._short_cut = self._short_cut
        return source

    def _fetch(self) -> Steps[Fetched]:
        if self._guard and self._job.each:  # a sitemap; pages are chosen by the same rules
            yield from self._guard(self._job.url)
        steps = self._render() if self._job.browser else self._download()
        return (yield from self.heeding_429(steps))

    def heeding_429(self, steps: Steps[T]) -> Steps[T]:
        """Take these steps. A host that asks for a pause gets it."""
        try:
            return (yield from steps)
        except Failed as error:
            failure = error.failure
            if failure.http_status == 429 and failure.retry_after:
                self._archive.pause_host(self._records[0], error.host, time.time() + failure.retry_after)
            raise

    def _render(self) -> Steps[Fetched]:
        assert self._short_cut
        job = self._job
        host = host_of(job.url)
        yield from wait_for(Turn("browser", host, job.request.same_site_delay, self._backoff(), job.index))
        log.debug("%s: rendered, because %s", job.name, self._short_cut.why)
        fetched: Fetched = yield from perform(Render(job, self._short_cut.hints), host)
        if self._guard and fetched.body:  # a browser follows redirects by itself
            yield from self._guard(fetched.body.url)
        return fetched

    def _download(self) -> Steps[Fetched]:
        job = self._job
        yield from wait_for(first_turn(job, self._backoff()))
        staging = staging_for(self._records[0])
        if staging:
            self._stagings.add(staging.path)
        if not job.is_remote:
            fetched: Fetched = yield from perform(ReadLocal(job, staging))
            return fetched
        request = job.request
        if len(self._records) > 1:
            request = replace(request, max_size=max(record.job.max_size for record in self._records))
        task = Download(job.url, request, _shared_validators(self._records), staging, passes_stubs=not job.streams)
        return (yield from download_now(task, self._guard))

    def _backoff(self) -> float:
        if not self._attempt:
            return 0
        doublings = min(self._attempt - 1, _MOST_DOUBLINGS)
        return min(_FIRST_RETRY_WAIT * (1 << doublings), _LONGEST_RETRY_WAIT) * random.uniform(0.5, 1.5)


def first_turn(job: Job, after: float = 0) -> Turn:
    """What the check of a plain job waits for first."""
    host = ""
    if job.is_remote:
        host = host_of(job.url)
    return Turn("plain", host, job.request.same_site_delay, after)


def sharing(dues: Iterable[Due]) -> list[list[Due]]:
    """The jobs in groups that one fetch serves. A mirror comes first in its group, as the body goes to its file."""
    groups: list[list[Due]] = []
    by_request: dict[str, list[Due]] = {}
    for due in dues:
        job = due.record.job
        key = due.record.request_fingerprint
        while key in by_request and not job.fetches_like(by_request[key][0].record.job):
            key += "+"
        if key not in by_request:
            groups.append([due])
            if job.is_remote:
                by_request[key] = groups[-1]
        elif job.streams:
            by_request[key].insert(0, due)
        else:
            by_request[key].append(due)
    return groups


def _is_stub(fetched: Fetched) -> bool:
    body = fetched.body
    return bool(body and body.data and stubs.leads_to(body.data, fetched.url, fetched.headers))


def _shared_validators(records: list[Record]) -> Validators | None:
    """Those to send for jobs that share a request. If one of them needs a body, all get it."""
    first = _validators(records[0])
    if first is None:
        return None
    for record in records[1:]:
        other = _validators(record)
        if other is None or conditional.edition(other) != conditional.edition(first):
            return None
        # One date can stand for two bodies, if they came within a second.
        if record.state.origin.digest != records[0].state.origin.digest:
            return None
    return first


def _validators(record: Record) -> Validators | None:
    job = record.job
    state = record.state
    if job.request.no_conditional_request or state.sends_false_304 or state.request != record.request_fingerprint:
        return None
    if job.comparison.reads_pages:
        return None
    if is_settled(record, state):
        return state.validators
    if job.file is None and record.has_raw_body():  # after a 304, edited filters run on the stored body
        return state.validators
    return None
