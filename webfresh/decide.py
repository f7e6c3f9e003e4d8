"""From a job's state and an observation to what is stored and reported. No I/O and no clock."""

import os
from typing import Literal, NamedTuple

from msgspec.structs import replace

from webfresh import schedule
from webfresh.model.changes import Change, Event, EventKind
from webfresh.model.job import Alerts, Job
from webfresh.model.responses import ResponseInfo
from webfresh.model.results import Compared, Failure, Observation, Outcome
from webfresh.model.settings import Display
from webfresh.model.state import NewVersion, State
from webfresh.util.redaction import safe_url
from webfresh.util.text import one_line

_GONE = "The server says that this is gone permanently. Remove the job, or give it a new URL."
_FALSE_304 = "The server said 304 Not Modified, though the content had changed. From now on it is fetched whole."
_THINNED = (
    "Its history has reached database.max_job_size. From now on old originals and pictures are thinned out, then minor"
    " changes, then old versions. Figures for the chart stay."
)
_OVERLOADED = ("429", "500", "502", "503", "504")  # ignored along with connection errors
MINOR = "a minor change; see --changes --minor"

Network = Literal["up", "down", "unknown"]


class CheckContext(NamedTuple):
    """When a check ended, and under what circumstances."""

    now: float
    slot: float  # the moment of the job's schedule that it stands for
    request: str  # the job's fingerprints
    definition: str
    network: Network = "up"


def decide(job: Job, state: State, observation: Observation, context: CheckContext, display: Display) -> Outcome:
    """The job's next state, its new versions, and the events for stdout and for the channels."""
    now = context.now
    checked = replace(state, checked=now, slot=context.slot, definition=context.definition, paused_until=0)
    if isinstance(observation, Failure):
        return _failed(job, checked, observation, context, display)

    outcome = Outcome(checked, "unchanged")
    if state.error or state.ignored_error:
        _recover(job, outcome, now, display)
    _note_response(job, outcome, observation.info, context)
    if isinstance(observation, Compared):
        _take_content(job, outcome, observation, now, display)
        if observation.notice:
            _report_notice(job, outcome, observation.notice, now)
    if state.thinned == "untold":
        outcome.state = replace(outcome.state, thinned="told")
        _report_notice(job, outcome, _THINNED, now)
    if outcome.status == "unchanged" and display.unchanged:
        outcome.report(event_for(job, "unchanged", now))
    if job.schedule.every == "auto":
        has_changed = isinstance(observation, Compared) and observation.snapshot is not None
        outcome.state = replace(outcome.state, pace=schedule.next_pace(job.schedule, state, has_changed))
    return outcome


def event_for(job: Job, kind: EventKind, now: float, message: str = "") -> Event:
    job_file = ""
    if os.path.isabs(job.source):
        job_file = os.path.splitext(os.path.basename(job.source))[0]
    alerts = job.alerts
    return Event(
        kind, job.name, job.location, now, job.link, alerts.note, job.tags, message,
        job_file=job_file, monospace=alerts.monospace, index=job.index,
    )  # fmt: skip


def _failed(job: Job, before: State, failure: Failure, context: CheckContext, display: Display) -> Outcome:
    state = replace(before, unreachable=failure.is_unreachable, was_empty=failure.cause == "empty", ignored_error="")
    if failure.cause == "other" and before.origin.filters == job.filter_fingerprint():
        state = replace(state, has_lost_track=True)
    if failure.retry_after:
        state = replace(state, paused_until=context.now + failure.retry_after)
    if _is_ignored(job.alerts, failure):
        return Outcome(replace(state, ignored_error=failure.message), "skipped", notice=f"ignored: {failure.message}")

    state = replace(state, error=failure.message, failing_since=state.failing_since or context.now)
    if context.network == "down":  # one notice speaks for all such jobs
        return Outcome(replace(state, offline=state.offline + 1), "error")
    state = replace(state, failures=state.failures + 1, offline=0)
    if context.network == "unknown":
        state = replace(state, excused=state.excused + 1)

    outcome = Outcome(state, "error")
    if display.error and not job.alerts.suppress_errors and state.failures >= (job.alerts.max_tries or 1):
        _report_error(job, outcome, failure, context.now)
    return outcome


def _report_error(job: Job, outcome: Outcome, failure: Failure, now: float) -> None:
    """By default stdout hears of each failure, and the channels once, unless it may be a blip."""
    alerts = job.alerts
    state = outcome.state
    event = event_for(job, "error", now, failure.message)
    if not (state.error_printed and alerts.suppress_repeated_errors):
        outcome.printed.append(event)
    is_blip = alerts.max_tries is None and state.failures == 1 and failure.may_pass
    wants_reminders = alerts.suppress_repeated_errors is False
    if not is_blip and (wants_reminders or not state.error_notified):
        outcome.notified.append(replace(event, is_reminder=state.error_notified))
    outcome.state = replace(state, error_printed=True, error_notified=not is_blip)
    if failure.http_status == 410:
        _give_notice(job, outcome, _GONE, now)


def _is_ignored(alerts: Alerts, failure: Failure) -> bool:
    match failure.cause:
        case "connection" | "empty":
            return alerts.ignore_connection_errors
        case "timeout":
            return alerts.ignore_timeout_errors
        case "redirects":
            return alerts.ignore_too_many_redirects
        case "incomplete":
            return alerts.ignore_incomplete_reads
        case "http":
            status = str(failure.http_status)
            if alerts.ignore_connection_errors and status in _OVERLOADED:
                return True
            return status in alerts.ignore_http_error_codes or f"{status[0]}xx" in alerts.ignore_http_error_codes
    return False


def _recover(job: Job, outcome: Outcome, now: float, display: Display) -> None:
    """Tell whoever heard of the error that it is over."""
    state = outcome.state
    is_wanted = display.error and not job.alerts.suppress_error_ended
    event = event_for(job, "recovered", now, f"Works again. The error was: {state.error}")
    if state.error_printed and is_wanted:
        outcome.printed.append(event)
    if state.error_notified:
        outcome.notified.append(replace(event, silent=not is_wanted))
    if state.notice == _GONE:
        state = replace(state, notice="")
    outcome.state = replace(
        state, error="", ignored_error="", failing_since=0, failures=0, excused=0, offline=0, unreachable=False,
        was_empty=False, has_lost_track=False, error_printed=False, error_notified=False,
    )  # fmt: skip


def _note_response(job: Job, outcome: Outcome, info: ResponseInfo, context: CheckContext) -> None:
    state = outcome.state
    validators = info.validators
    if validators:
        tags = f"{validators.etag} {validators.last_modified}"
        if job.secrets.redact(tags) != tags:  # a secret is never stored
            validators = None
    outcome.state = replace(
        state,
        request=context.request,
        validators=validators,
        fresh_until=context.now + min(max(info.fresh_for, state.ttl), schedule.DAY),
        lacks_frames=state.lacks_frames and info.not_modified,
        sends_false_304=state.sends_false_304 and state.request == context.request,
    )
    if info.moved_to:
        target = one_line(job.secrets.redact(safe_url(info.moved_to)))
        _give_notice(job, outcome, f"This has moved permanently, to {target}", context.now)


def _give_notice(job: Job, outcome: Outcome, notice: str, now: float) -> None:
    """Once only. Some sites add a new session or signature to the query of every redirect."""
    gist = notice.partition("?")[0]
    if outcome.state.notice != gist:
        outcome.state = replace(outcome.state, notice=gist)
        _report_notice(job, outcome, notice, now)


def _report_notice(job: Job, outcome: Outcome, notice: str, now: float) -> None:
    outcome.notice = notice
    outcome.report(event_for(job, "notice", now, notice))


def _take_content(job: Job, outcome: Outcome, compared: Compared, now: float, display: Display) -> None:
    before = outcome.state
    verdict = compared.verdict
    snapshot = compared.snapshot
    state = replace(
        before, origin=compared.origin, imported_from="", imported_etag="", ttl=compared.ttl, limits=job.limits,
        value=compared.value, currency=compared.currency,
        alerted_value=verdict.value, alerted_currency=verdict.currency,
        fresh_until=max(before.fresh_until, now + min(compared.ttl, schedule.DAY)),
    )  # fmt: skip
    if compared.refiltered:
        outcome.versions.append(NewVersion("refiltered", compared.refiltered))
        state = replace(state, digest=compared.refiltered.digest)
    if snapshot:
        state = replace(state, digest=snapshot.digest, changed=now, has_new_location=False)
    outcome.state = state

    reasons = "; ".join(verdict.reasons)
    if snapshot and compared.change and not before.has_new_location:
        held = _why_held(compared, compared.change, display)
        if held:
            outcome.notice = f"changed, but {held}"
        else:
            _report_change(job, outcome, compared.change, reasons, since=before.changed)
        outcome.versions.append(NewVersion("changed" if before.digest else "new", snapshot, compared.change, held))
        if compared.info.claimed_unchanged and not compared.refiltered:
            outcome.state = replace(outcome.state, sends_false_304=True)
            _report_notice(job, outcome, _FALSE_304, now)
    elif snapshot:
        outcome.status = "new"
        outcome.versions.append(NewVersion("new", snapshot))
        if reasons or (display.new and not before.has_new_location):
            outcome.report(event_for(job, "new", now, reasons))
    elif reasons:  # a limit was edited, and holds already
        _report_notice(job, outcome, reasons, now)
    elif compared.minor:
        outcome.notice = outcome.notice or MINOR


def _why_held(compared: Compared, change: Change, display: Display) -> str:
    """Why a change raises no alert, if it does not."""
    if compared.verdict.held:
        return compared.verdict.held
    if _is_empty(change) and not (compared.verdict.reasons or display.empty_diff):
        return "the diff is empty"
    return ""


def _is_empty(change: Change) -> bool:
    return not (change.hunks or change.picture)


def _report_change(job: Job, outcome: Outcome, change: Change, reasons: str, since: float) -> None:
    state = outcome.state
    outcome.status = "changed"
    outcome.change = change
    if state.value is not None:
        outcome.state = replace(state, alerted_value=state.value, alerted_currency=state.currency)
    if not reasons and _is_empty(change):
        reasons = "The diff is empty."
    event = event_for(job, "changed", state.changed, reasons)
    outcome.report(replace(event, change=change, since=since))
