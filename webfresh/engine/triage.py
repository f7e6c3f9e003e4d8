"""What is known of a job without filtering: how to ask for it, and whether what came can differ from its baseline."""

from msgspec.structs import replace

from webfresh import mirror
from webfresh.fetch import conditional
from webfresh.fetch.bodies import too_large
from webfresh.model.job import Job
from webfresh.model.request import Request
from webfresh.model.responses import Fetched, Staging
from webfresh.model.results import Failure, Unchanged
from webfresh.model.state import State
from webfresh.model.validators import Validators
from webfresh.store.records import Record
from webfresh.util.text import digest

_NOTHING = digest(b"")
_QUICK = 64_000  # bytes for each second of the job's timeout; the worst diff is several times as fast
_LINE_DIFFERS = ("unified", "wdiff", "table")


def is_settled(record: Record, state: State) -> bool:
    """Whether the baseline, the mirror and the limits are as today's job would leave them."""
    job = record.job
    return (
        state.origin.filters == record.filter_fingerprint
        and state.limits == job.limits
        and (job.file is None or mirror.is_intact(job.file, state))
    )


def is_safe(job: Job, size: int = 0) -> bool:
    """Whether only webfresh's own line diff would run, on a small input: that needs no process."""
    how = job.comparison
    runs_users_code = how.filters or how.diff_filters or how.ignore_lines or how.ignore_text or job.alerts.alert_if
    return size <= _QUICK * min(job.timeout or 30, 30) and not (
        runs_users_code or job.browser or (how.differ and how.differ.name not in _LINE_DIFFERS)
    )


def has_hung(state: State) -> bool:
    """Whether the last check ran out of time in a worker process, whose errors begin with their stage."""
    return ": timed out after " in (state.error or state.ignored_error)


def validators_for(records: list[Record]) -> Validators | None:
    """Those to send for jobs that share a request. If one of them needs a body, all get it."""
    first, *others = map(_validators, records)
    is_common = first and all(each and conditional.edition(each) == conditional.edition(first) for each in others)
    # One date can stand for two bodies, if they came within a second.
    return first if is_common and (not others or len({each.state.origin.digest for each in records}) == 1) else None


def shared_request(records: list[Record]) -> Request:
    request = records[0].job.request
    return replace(request, max_size=max(record.job.max_size for record in records)) if records[1:] else request


def staging_for(record: Record) -> Staging | None:
    job = record.job
    return (
        Staging(mirror.staging_path(job.file, record.database.writer), job.file) if job.file and job.streams else None
    )


def triage(record: Record, fetched: Fetched) -> Unchanged | Failure | None:
    """None if the body must be filtered and compared."""
    job, state, body, status = record.job, record.state, fetched.body, fetched.info.http_status
    if body and body.size > job.max_size:
        return Failure.of(too_large(job.max_size))
    if body and not body.size and job.request.empty_as_transient:
        return Failure("the body is empty", "empty", status, transient=True)
    is_same = body is None or body.digest == state.origin.digest
    if body and not is_same and body.size < 100 and not (body.data or b"").strip() and _doubts_emptiness(job, state):
        hint = "it is believed if the next check finds the same, or at once with allow_empty: true"
        return Failure(f"the body is empty, where there was content; {hint}", "empty", status, transient=True)
    return Unchanged(fetched.info) if is_same and is_settled(record, state) else None


def _doubts_emptiness(job: Job, state: State) -> bool:
    had_content = state.digest not in ("", _NOTHING) and state.origin.digest != _NOTHING
    return job.is_remote and had_content and not (state.was_empty or job.comparison.allow_empty)


def _validators(record: Record) -> Validators | None:
    job, state = record.job, record.state
    if job.request.no_conditional_request or state.sends_false_304 or state.request != record.request_fingerprint:
        return None
    # After a 304, edited filters run on the stored body.
    return state.validators if is_settled(record, state) or (job.file is None and record.has_raw_body()) else None
