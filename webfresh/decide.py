"""From a job's state and an observation to what is stored and reported. No I/O and no clock."""

import os
from typing import Literal, NamedTuple

from msgspec.structs import replace

from webfresh import schedule
from webfresh.model.changes import Change
from webfresh.model.events import Event, EventKind
from webfresh.model.job import Alerts, Job
from webfresh.model.responses import ResponseInfo
from webfresh.model.results import Compared, Failure, Observation, Outcome
from webfresh.model.settings import Display
from webfresh.model.state import NewVersion, State
from webfresh.util.redaction import safe_url
from webfresh.util.text import one_line

_GONE = "The server says that this is gone permanently. Remove the job, or give it a new URL."
_FALSE_304 = "The server said 304 Not Modified, though the content had changed. From now on it is fetched whole."
MINOR = "a minor change, outside the main content"

Network = Literal["up", "down", "unknown"]


class CheckContext(NamedTuple):
    now: float
    slot: float
    request: str  # the job's fingerprints
    definition: str
    network: Network = "up"


def decide(job: Job, state: State, seen: Observation, at: CheckContext, display: Display) -> Outcome:
    after = replace(state, checked=at.now, slot=at.slot, definition=at.definition, paused_until=0)
    if isinstance(seen, Failure):
        return _failed(job, after, seen, at, display)
    outcome = Outcome(after, "unchanged")
    if state.error or state.ignored_error:
        _recover(job, outcome, at.now, display)
    _note_response(job, outcome, seen.info, at)
    if isinstance(seen, Compared):
        _take_content(job, outcome, seen, at.now, display)
    if outcome.status == "unchanged" and display.unchanged:
        outcome.report(event_for(job, "unchanged", at.now))
    if job.schedule.every == "auto":
        changed = isinstance(seen, Compared) and seen.snapshot is not None
        outcome.state = replace(outcome.state, pace=schedule.next_pace(job.schedule, state, changed))
    return outcome


def event_for(job: Job, kind: EventKind, now: float, message: str = "") -> Event:
    job_file = os.path.splitext(os.path.basename(job.source))[0] if os.path.isabs(job.source) else ""
    alerts = job.alerts
    return Event(
        kind, job.name, job.location, now, job.link, alerts.note, job.tags, message,
        job_file=job_file, monospace=alerts.monospace, index=job.index,
    )  # fmt: skip


def _failed(job: Job, before: State, failure: Failure, at: CheckContext, display: Display) -> Outcome:
    alerts, paused_until = job.alerts, at.now + failure.retry_after if failure.retry_after else 0
    state = replace(before, paused_until=paused_until, unreachable=failure.is_unreachable)
    state = replace(state, was_empty=failure.cause == "empty", ignored_error="")
    if _is_ignored(alerts, failure):
        return Outcome(replace(state, ignored_error=failure.message), "skipped", notice=f"ignored: {failure.message}")
    state = replace(state, error=failure.message, failing_since=state.failing_since or at.now)
    if at.network == "down":  # one notice speaks for all such jobs
        return Outcome(replace(state, offline=state.offline + 1), "error")
    state = replace(state, failures=state.failures + 1, offline=0, excused=state.excused + (at.network == "unknown"))
    outcome = Outcome(state, "error")
    if state.failures < (alerts.max_tries or 1) or alerts.suppress_errors or not display.error:
        return outcome
    event = event_for(job, "error", at.now, failure.message)
    if not (state.error_printed and alerts.suppress_repeated_errors):
        outcome.printed.append(event)
    is_blip = alerts.max_tries is None and state.failures == 1 and failure.may_pass
    if not is_blip and (not state.error_notified or alerts.suppress_repeated_errors is False):
        outcome.notified.append(replace(event, is_reminder=state.error_notified))
    outcome.state = replace(state, error_printed=True, error_notified=not is_blip)
    if failure.http_status == 410:
        _give_notice(job, outcome, _GONE, at.now)
    return outcome


def _is_ignored(alerts: Alerts, failure: Failure) -> bool:
    status = str(failure.http_status)
    return {
        "connection": alerts.ignore_connection_errors,
        "empty": alerts.ignore_connection_errors,
        "timeout": alerts.ignore_timeout_errors,
        "redirects": alerts.ignore_too_many_redirects,
        "incomplete": alerts.ignore_incomplete_reads,
        "http": not {status, status[0] + "xx"}.isdisjoint(alerts.ignore_http_error_codes)
        or (alerts.ignore_connection_errors and status in ("429", "500", "502", "503", "504")),
        "other": False,
    }[failure.cause]


def _recover(job: Job, outcome: Outcome, now: float, display: Display) -> None:
    state, is_wanted = outcome.state, display.error and not job.alerts.suppress_error_ended
    event = event_for(job, "recovered", now, f"Works again. The error was: {state.error}")
    if state.error_printed and is_wanted:
        outcome.printed.append(event)
    if state.error_notified:
        outcome.notified.append(replace(event, silent=not is_wanted))
    outcome.state = replace(
        state, error="", ignored_error="", failing_since=0, failures=0, excused=0, offline=0, unreachable=False,
        was_empty=False, error_printed=False, error_notified=False,
        notice="" if state.notice == _GONE else state.notice,
    )  # fmt: skip


def _note_response(job: Job, outcome: Outcome, info: ResponseInfo, at: CheckContext) -> None:
    state, tags = outcome.state, f"{info.validators.etag} {info.validators.last_modified}" if info.validators else ""
    outcome.state = replace(
        state,
        request=at.request,
        validators=info.validators if job.secrets.redact(tags) == tags else None,
        fresh_until=at.now + min(max(info.fresh_for, state.ttl), schedule.DAY),
        lacks_frames=state.lacks_frames and info.not_modified,
        sends_false_304=state.sends_false_304 and state.request == at.request,
    )
    if info.moved_to:
        target = one_line(job.secrets.redact(safe_url(info.moved_to)))
        _give_notice(job, outcome, f"This has moved permanently, to {target}", at.now)


def _give_notice(job: Job, outcome: Outcome, notice: str, now: float) -> None:
    """Once only. Some sites add a new session or signature to the query of every redirect."""
    if outcome.state.notice != (gist := notice.partition("?")[0]):
        outcome.state = replace(outcome.state, notice=gist)
        outcome.notice = notice
        outcome.report(event_for(job, "notice", now, notice))


def _take_content(job: Job, outcome: Outcome, seen: Compared, now: float, display: Display) -> None:
    before, verdict = outcome.state, seen.verdict
    state = replace(
        before, origin=seen.origin, imported_from="", imported_etag="", ttl=seen.ttl, limits=job.limits,
        value=seen.value, currency=seen.currency, alerted_value=verdict.value, alerted_currency=verdict.currency,
        fresh_until=max(before.fresh_until, now + min(seen.ttl, schedule.DAY)),
    )  # fmt: skip
    if seen.refiltered:
        outcome.versions.append(NewVersion("refiltered", seen.refiltered))
        state = replace(state, digest=seen.refiltered.digest)
    outcome.state = replace(state, digest=seen.snapshot.digest, changed=now) if seen.snapshot else state
    reasons = "; ".join(verdict.reasons)
    if seen.snapshot and seen.change:
        held = _report_change(job, outcome, seen, seen.change, before.changed, display)
        outcome.versions.append(NewVersion("changed" if before.digest else "new", seen.snapshot, seen.change, held))
        if seen.info.claimed_unchanged and not seen.refiltered:
            outcome.state = replace(outcome.state, sends_false_304=True)
            outcome.notice = _FALSE_304
            outcome.report(event_for(job, "notice", now, _FALSE_304))
    elif seen.snapshot:
        outcome.status = "new"
        outcome.versions.append(NewVersion("new", seen.snapshot))
        if display.new or reasons:
            outcome.report(event_for(job, "new", now, reasons))
    elif reasons:  # a limit was edited, and holds already
        outcome.notice = reasons
        outcome.report(event_for(job, "notice", now, reasons))
    elif seen.minor:
        outcome.notice = outcome.notice or MINOR


def _report_change(job: Job, outcome: Outcome, seen: Compared, change: Change, since: float, display: Display) -> str:
    """Returns why the change is held back, if it is."""
    state, reasons, is_empty = outcome.state, seen.verdict.reasons, not (change.hunks or change.picture)
    if held := seen.verdict.held or ("the diff is empty" if is_empty and not (reasons or display.empty_diff) else ""):
        outcome.notice = f"changed, but {held}"
        return held
    outcome.status, outcome.change = "changed", change
    if state.value is not None:
        outcome.state = replace(state, alerted_value=state.value, alerted_currency=state.currency)
    event = event_for(job, "changed", state.changed, "; ".join(reasons) or "The diff is empty." * is_empty)
    outcome.report(replace(event, change=change, since=since))
    return ""
