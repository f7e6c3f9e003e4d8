"""From a job's state and an observation to what is stored and told. No I/O and no clock."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from webfresh import schedule
from webfresh.model.changes import Change
from webfresh.model.events import Event, EventKind
from webfresh.model.job import Alerts, Condition, Job
from webfresh.model.responses import ResponseInfo
from webfresh.model.results import Compared, Failure, Observation, Outcome, Unchanged
from webfresh.model.settings import Display
from webfresh.model.state import NewVersion, State
from webfresh.util.redaction import safe_url
from webfresh.util.text import one_line

_GONE = "The server says that this is gone permanently. Remove the job, or give it a new URL."


class Moment(NamedTuple):
    now: float
    slot: float
    request: str  # the job's fingerprints
    definition: str


def decide(job: Job, state: State, seen: Observation, at: Moment, display: Display) -> Outcome:
    after = replace(state, checked=at.now, slot=at.slot, definition=at.definition, paused_until=0)
    if isinstance(seen, Failure):
        return _failed(job, after, seen, at.now, display)
    outcome = Outcome(after, "unchanged")
    if state.error_told and display.error and not job.alerts.suppress_error_ended:
        outcome.events.append(_event(job, "recovered", at.now, f"Works again. The error was: {state.error}"))
    _note_response(job, outcome, seen.info, at)
    if not isinstance(seen, Unchanged):
        _take_content(job, outcome, seen, at.now, display)
    _apply_limits(job, outcome, at.now)
    if outcome.status == "unchanged" and display.unchanged:
        outcome.events.append(_event(job, "unchanged", at.now))
    if job.schedule.every == "auto":
        changed = isinstance(seen, Compared) and seen.snapshot is not None
        outcome.state = replace(outcome.state, pace=schedule.next_pace(job.schedule, state, changed))
    return outcome


def _failed(job: Job, state: State, failure: Failure, now: float, display: Display) -> Outcome:
    alerts = job.alerts
    if failure.retry_after:
        state = replace(state, paused_until=now + failure.retry_after)
    if _is_ignored(alerts, failure):
        return Outcome(state, "skipped", notice=f"ignored: {failure.message}")
    outcome = Outcome(replace(state, failures=state.failures + 1, error=failure.message), "error")
    if outcome.state.failures < alerts.max_tries or alerts.suppress_errors or not display.error:
        return outcome
    outcome.state = replace(outcome.state, error_told=True)
    if not (state.error_told and alerts.suppress_repeated_errors):
        event = _event(job, "error", now, failure.message)
        repeated = state.error_told and alerts.suppress_repeated_errors is None
        outcome.events.append(replace(event, repeated=repeated))
    if failure.http_status == 410:
        _tell_once(job, outcome, _GONE, now)
    return outcome


def _is_ignored(alerts: Alerts, failure: Failure) -> bool:
    status = str(failure.http_status)
    return {
        "connection": alerts.ignore_connection_errors,
        "timeout": alerts.ignore_timeout_errors,
        "redirects": alerts.ignore_too_many_redirects,
        "incomplete": alerts.ignore_incomplete_reads,
        "http": not {status, status[0] + "xx"}.isdisjoint(alerts.ignore_http_error_codes)
        or (alerts.ignore_connection_errors and status in ("429", "500", "502", "503", "504")),
        "other": False,
    }[failure.cause]


def _note_response(job: Job, outcome: Outcome, info: ResponseInfo, at: Moment) -> None:
    state = outcome.state
    outcome.state = replace(
        state,
        request=at.request,
        validators=info.validators,
        fresh_until=at.now + min(max(info.fresh_for, state.ttl), schedule.DAY),
        failures=0,
        error="",
        error_told=False,
        notice="" if state.notice == _GONE else state.notice,
    )
    if info.moved_to:
        _tell_once(
            job,
            outcome,
            f"This has moved permanently, to {one_line(job.secrets.redact(safe_url(info.moved_to)))}",
            at.now,
        )


def _tell_once(job: Job, outcome: Outcome, notice: str, now: float) -> None:
    # Some sites add a new session or signature to the query of every redirect.
    gist = notice.partition("?")[0]
    if outcome.state.notice != gist:
        outcome.state = replace(outcome.state, notice=gist)
        outcome.notice = notice
        outcome.events.append(_event(job, "notice", now, notice))


def _take_content(job: Job, outcome: Outcome, seen: Compared, now: float, display: Display) -> None:
    before = outcome.state
    state = replace(before, origin=seen.origin, imported_from="", imported_etag="", value=seen.value, ttl=seen.ttl)
    if seen.ttl:
        state = replace(state, fresh_until=max(state.fresh_until, now + min(seen.ttl, schedule.DAY)))
    if seen.refiltered:
        outcome.versions.append(NewVersion("refiltered", seen.refiltered))
        state = replace(state, digest=seen.refiltered.digest, alerted_value=seen.refiltered.value)
    if state.alerted_value is None:
        state = replace(state, alerted_value=seen.value if seen.previous_value is None else seen.previous_value)
    outcome.state = state
    if seen.snapshot is None:
        return
    outcome.versions.append(NewVersion("changed" if before.digest else "new", seen.snapshot, seen.change))
    outcome.state = replace(state, digest=seen.snapshot.digest, changed=now)
    if seen.change is None:
        outcome.status = "new"
        reasons = _reasons(job.alerts.alert_if, seen.value, None) if job.alerts.alert_if else []
        if display.new or reasons:
            outcome.events.append(_event(job, "new", now, "; ".join(reasons)))
    else:
        _judge_change(job, outcome, seen.change, seen.shifts, before.changed, display)


def _judge_change(
    job: Job, outcome: Outcome, change: Change, shifts: list[str], since: float, display: Display
) -> None:
    state, condition = outcome.state, job.alerts.alert_if
    reasons = _reasons(condition, state.value, state.alerted_value) + shifts if condition else []
    if condition and not reasons:
        outcome.notice = "changed, but alert_if is not met"
    elif not (change.hunks or shifts or display.empty_diff):
        outcome.notice = "changed, but the diff is empty"
    else:
        outcome.status, outcome.change = "changed", change
        outcome.state = replace(state, alerted_value=state.value)
        message = "; ".join(reasons) or ("" if change.hunks else "The diff is empty.")
        event = _event(job, "changed", state.changed, message)
        outcome.events.append(replace(event, change=change, since=since))


def _apply_limits(job: Job, outcome: Outcome, now: float) -> None:
    """A limit that is edited so that it holds already would otherwise wait for the next change."""
    condition, state = job.alerts.alert_if, outcome.state
    limits = (condition.below, condition.above) if condition else (None, None)
    if limits != state.limits:
        outcome.state = replace(state, limits=limits)
        if outcome.status == "unchanged" and (reasons := _reasons(Condition(*limits), state.value, None)):
            outcome.notice = "; ".join(reasons)
            outcome.events.append(_event(job, "notice", now, outcome.notice))


def _reasons(condition: Condition, value: float | None, last: float | None) -> list[str]:
    """Each part of `alert_if` that the figure meets, in words."""
    reasons = []
    if value is not None:
        if condition.below is not None and value < condition.below:
            reasons.append(f"{value:.15g} is below {condition.below:.15g}")
        if condition.above is not None and value > condition.above:
            reasons.append(f"{value:.15g} is above {condition.above:.15g}")
        if (margin := condition.changed_by) and last is not None and value != last:
            needed = abs(last) * margin.amount / 100 if margin.percent else margin.amount
            if abs(value - last) >= needed * (1 - 1e-9):  # 0.3 - 0.2 must count as 0.1
                reasons.append(f"{last:.15g} has become {value:.15g} since the last alert")
    return reasons


def _event(job: Job, kind: EventKind, now: float, message: str = "") -> Event:
    job_file = os.path.splitext(os.path.basename(job.source))[0] if os.path.isabs(job.source) else ""
    alerts = job.alerts
    return Event(
        kind, job.name, job.location, now, job.link, alerts.note, job.tags, message,
        job_file=job_file, monospace=alerts.monospace,
    )  # fmt: skip
