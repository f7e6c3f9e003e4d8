"""One check of one job. Start reading here."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from webfresh.engine import stages
from webfresh.engine.paging import Pager
from webfresh.engine.pools import Pools
from webfresh.engine.recorder import Recorder
from webfresh.engine.scheduler import Due, is_settled
from webfresh.engine.source import Source, sharing
from webfresh.engine.steps import Failed, ProcessTurn, Steps, perform, together
from webfresh.engine.tasks import Process
from webfresh.engine.verdicts import Judge
from webfresh.engine.worker import redacted
from webfresh.fetch.bodies import too_large
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched
from webfresh.model.results import Compared, Failure, Observation, Unchanged
from webfresh.model.state import State
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import digest, unpacked_size

_EMPTY_DIGEST = digest(b"")
_LONGEST_BLANK_BODY = 100
_SAFE_BYTES_PER_SECOND = 64_000  # of the job's timeout; the worst line diff is several times as fast
_LONGEST_SAFE_TIME = 30
_LINE_DIFFERS = ("unified", "wdiff", "table")


class Context(Struct):
    """What all the checks of an engine share."""

    archive: Archive
    pools: Pools
    judge: Judge
    recorder: Recorder
    start_pages: Callable[[Due, Sequence[Record]], None]

    def source_for(self, group: list[Due], fetched: Fetched | None = None) -> Source:
        records = [due.record for due in group]
        return Source(records, self.archive, self.pools, self.recorder.stagings, fetched, group[0].guard)


def check(due: Due, source: Source, context: Context) -> Steps[Observation]:
    """Fetch a job, compare it with its baseline, and record what follows.

    `source` is shared by the jobs that make the same request. A check sends no alert: the journal commits its
    events to the outbox, together with its content, and `delivery` takes them from there.
    """
    record = due.record
    job = record.job
    observation: Observation | None = None
    due.started = time.monotonic()

    if job.browser:  # a page needs no browser if all that it loads answers 304
        observation = yield from source.take_short_cut(job)

    while observation is None:
        try:
            fetched = yield from source.fetch(record)  # along its redirects, or in the browser
            refuse_unfit_body(record, fetched)
            if job.comparison.reads_pages:
                fetched = yield from source.heeding_429(Pager(job, fetched, due.guard).read_all())
            if is_unchanged(record, fetched):
                observation = Unchanged(fetched.info)
            else:
                observation = yield from examine(record, fetched)  # in a worker process, or on the cluster
                if observation.is_burst:  # more new entries may have spilled onto the next page
                    steps = Pager(job, fetched, due.guard).follow_burst(observation, partial(examine, record))
                    observation = yield from source.heeding_429(steps)
        except Failed as error:
            if source.may_retry(error.failure):
                source = source.again(record, error.failure)
                observation = None
            else:
                observation = redacted(error.failure, job)

    if job.browser and not isinstance(observation, Failure):
        observation = source.with_render_record(job, observation)

    if isinstance(observation, Compared) and observation.excerpt is not None:
        observation = yield from context.judge.ask_model(job, observation)

    if job.each and record.parent:  # a sitemap is concluded with the others of its index
        return observation
    if job.each and not isinstance(observation, Failure):
        yield from _conclude_with_pages(due, observation, context)
    else:
        yield from context.recorder.conclude(due, observation)  # the mirror, the caller's result, the journal
    return observation


def checks_of(group: list[Due], context: Context) -> Iterator[Steps[Observation]]:
    """The checks of jobs that share one fetch."""
    source = context.source_for(group)
    return (check(due, source, context) for due in group)


def refuse_unfit_body(record: Record, fetched: Fetched) -> None:
    """Fail on a body that is too large for this job, or is empty where there was content."""
    job = record.job
    body = fetched.body
    if body is None:
        return
    if body.size > job.max_size:
        raise Failed(Failure.of(too_large(job.max_size)))
    if not body.size and job.request.empty_as_transient:
        message = "the body is empty"
    elif _is_blank(body) and _doubts_blank_body(job, record.state, body):
        message = (
            "the body is empty, where there was content; "
            "it is believed if the next check finds the same, or at once with allow_empty: true"
        )
    else:
        return
    raise Failed(Failure(message, "empty", fetched.info.http_status, transient=True))


def is_unchanged(record: Record, fetched: Fetched) -> bool:
    """Whether this is a 304 or the last body again, under the same filters."""
    state = record.state
    if fetched.body and fetched.body.digest != state.origin.digest:
        return False
    return is_settled(record, state)


def examine(record: Record, fetched: Fetched) -> Steps[Compared]:
    """Filter a body and compare it with the baseline. After a 304, the stored body is filtered again."""
    job = record.job
    body = fetched.body
    size = 0
    if body and (body.data or body.spool):
        size = body.size
    yield ProcessTurn(size, job.index, is_on_disk=bool(body and body.spool), has_hung=_has_hung(record.state))

    stored = record.stored()  # only now, so that bodies that wait do not hold their baselines too
    size = max(size, unpacked_size(stored.raw or stored.baseline or b""))
    task = Process(stages.examine, job, (stored, body, fetched.info), size, is_safe(job, size))
    compared: Compared = yield from perform(task)
    return compared


def warm_up(job: Job) -> Steps[None]:
    """Start a worker process, and have it import this job's filters."""
    yield ProcessTurn(0, job.index)
    yield Process(stages.warm_up, job, (), 0)


def is_safe(job: Job, size: int = 0) -> bool:
    """Whether only webfresh's own line diff would run, on a small input: that needs no process."""
    how = job.comparison
    if how.filters or how.diff_filters or how.ignore_lines or how.ignore_text or job.alerts.alert_if or job.browser:
        return False
    if how.differ and how.differ.name not in _LINE_DIFFERS:
        return False
    seconds = min(job.timeout or _LONGEST_SAFE_TIME, _LONGEST_SAFE_TIME)
    return size <= _SAFE_BYTES_PER_SECOND * seconds


def _conclude_with_pages(due: Due, observation: Compared | Unchanged, context: Context) -> Steps[None]:
    """`each`: find the pages behind the job's entries, and start their checks. Too many are the job's own error."""
    from webfresh.engine.crawl import Crawl
    from webfresh.engine.robots import Robots

    robots = Robots(due.record.job)
    guarded = replace(due, guard=robots.refuse_if_barred)

    def check_sitemaps(records: Iterable[Record]) -> Steps[list[tuple[Due, Observation]]]:
        groups = sharing(replace(guarded, record=record) for record in records)
        observations = yield from together(steps for group in groups for steps in checks_of(group, context))
        return list(zip((sitemap for group in groups for sitemap in group), observations, strict=True))

    try:
        found = yield from Crawl(due.record, robots, context.recorder, check_sitemaps).find_pages(observation)
    except Failed as error:
        yield from context.recorder.conclude(due, error.failure)
        return
    yield from context.recorder.conclude(due, observation, remark=found.remark, notice=found.notice)
    context.start_pages(guarded, found.pages)


def _is_blank(body: Body) -> bool:
    return body.size < _LONGEST_BLANK_BODY and not (body.data or b"").strip()


def _doubts_blank_body(job: Job, state: State, body: Body) -> bool:
    if not job.is_remote or job.comparison.allow_empty or state.was_empty:
        return False
    return state.digest not in ("", _EMPTY_DIGEST) and state.origin.digest not in (_EMPTY_DIGEST, body.digest)


def _has_hung(state: State) -> bool:
    """Whether the last check ran out of time in a worker process, whose errors begin with their stage."""
    return ": timed out after " in (state.error or state.ignored_error)
