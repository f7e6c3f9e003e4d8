"""When a job is due. Pure: the time is always passed in."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Literal

from webfresh.model.job import Job, Schedule
from webfresh.model.state import Standing, State
from webfresh.model.values import duration

DAY = 86400
_LONGEST_BACKOFF = 6 * 3600
_FAILURES_BEFORE_BACKOFF = 3
_MOST_DOUBLINGS = 20
_LONGEST_SLACK = 120  # seconds by which a check may come early
_CRON_SLACK = 5
_FASTER = 0.5  # under `every: auto`, the interval after a change
_SLOWER = 1.25  # and after none
_NEVER = 36500 * DAY
_CLOCK_CORRECTION = 3 * 3600  # as in cron, a longer step back is a new time, not a repeat of the old
_NICKNAMES = {
    "hourly": "0 * * * *", "daily": "0 0 * * *", "midnight": "0 0 * * *", "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *", "yearly": "0 0 1 1 *", "annually": "0 0 1 1 *",
}  # fmt: skip

_Health = Literal["disabled", "error", "ignored", "paused", "ok", "waiting"]


def parse(text: str) -> float | str:
    """The value of `every`: seconds, "auto" or a cron expression."""
    if re.fullmatch(r"\s*[0-9]+\s*M\s*", text):
        raise ValueError(f"{text.strip()} could be minutes or months; write it as in 15m, 30d or monthly")
    text = " ".join(text.lower().split())
    if text == "auto":
        return text
    text = _NICKNAMES.get(text.removeprefix("@"), text)
    if len(text.split()) == 5 or "*" in text:
        rest, space, weekdays = text.rpartition(" ")
        text = rest + space + re.sub(r"\b(?!sun|0)(\w+)-(?:sun|0)\b", r"\1-7", weekdays)  # Sunday ends a range as 7
        _check_cron(text)
        return text
    if text.replace(".", "").isdigit():
        raise ValueError(f"{text} needs a unit, as in {text}m, {text}h or {text}d")
    seconds = duration(text)
    if seconds <= 0:
        raise ValueError("the interval must be more than 0; leave `every` out to check at each run")
    return seconds


def next_check(schedule: Schedule, state: State, now: float) -> float:
    """The moment from which the job is due; 0 if it is due whenever asked."""
    every = schedule.every
    if every is None or not state.slot:
        return 0
    if isinstance(every, str) and schedule.is_cron:
        if state.slot > now + _CLOCK_CORRECTION:
            return 0
        return _next_match(every, state.slot + _backoff(_cron_gap(every, state.slot), state))
    interval = _pace(schedule, state) if isinstance(every, str) else every
    if state.slot > now + interval + _slack(interval):
        return 0  # the clock was set far back
    due = state.slot + interval + _backoff(interval, state)
    if every == "auto":
        return max(due, min(state.fresh_until, state.slot + DAY))
    return due


def slot(schedule: Schedule, state: State, now: float) -> float | None:
    """The moment of the schedule that a check now would stand for, or None if it is not due.

    A check that comes a little early stands for the moment it was due at, so that it neither slips
    a round nor makes the schedule creep forward.
    """
    due = next_check(schedule, state, now)
    if now >= due:
        return now
    slack = _CRON_SLACK if schedule.is_cron else _slack(due - state.slot)
    if due - now <= slack:
        return due
    return None


def paused_until(moment: float, now: float) -> float:
    """A stored Retry-After, or 0 if it has passed or can only come from a wrong clock."""
    if now < moment <= now + DAY + 60:
        return moment
    return 0


def standing(job: Job, state: State, host_pause: float, now: float) -> Standing:
    """How a job is doing, as lists of jobs show it."""
    pause = paused_until(max(state.paused_until, host_pause), now)
    notice = state.notice
    if pause:
        notice = "the server has asked to be left alone for a while"
    elif state.ignored_error:
        notice = f"ignored: {state.ignored_error}"
    due = 0.0
    if job.enabled:
        due = max(next_check(job.schedule, state, now), pause)
    return Standing(
        state=_health(job, state, is_paused=bool(pause)),
        last_check=state.checked or None,
        last_change=state.changed or None,
        next_check=due or None,
        error=state.error or None,
        value=state.value,
        currency=state.currency or None,
        failing_since=state.failing_since or None,
        notice=notice or None,
    )


def next_pace(schedule: Schedule, state: State, changed: bool) -> float:
    """Under `every: auto`: twice as often after a change, a quarter less often after none."""
    if not state.pace:
        return schedule.min_every
    factor = _FASTER if changed else _SLOWER
    return _bounded(schedule, _pace(schedule, state) * factor)


def _health(job: Job, state: State, *, is_paused: bool) -> _Health:
    if not job.enabled:
        return "disabled"
    if state.error:
        return "error"
    if is_paused:
        return "paused"
    if state.ignored_error:
        return "ignored"
    if state.digest:
        return "ok"
    return "waiting"


def _pace(schedule: Schedule, state: State) -> float:
    return _bounded(schedule, state.pace)


def _bounded(schedule: Schedule, seconds: float) -> float:
    return min(max(seconds, schedule.min_every), schedule.max_every)


def _slack(interval: float) -> float:
    return min(interval / 10, _LONGEST_SLACK)


def _backoff(interval: float, state: State) -> float:
    """The extra wait: it doubles the interval from the third failure in a row."""
    doublings = state.failures - state.excused - _FAILURES_BEFORE_BACKOFF + 1
    if doublings < 1:
        return 0
    stretched = min(interval * (1 << min(doublings, _MOST_DOUBLINGS)), _LONGEST_BACKOFF)
    return max(stretched - interval, 0)


def _cron_gap(expression: str, after: float) -> float:
    first = _next_match(expression, after)
    return _next_match(expression, first) - first


@lru_cache(maxsize=1024)
def _next_match(expression: str, after: float) -> float:
    from cronsim import CronSim

    matches = (match.timestamp() for match in CronSim(expression, datetime.fromtimestamp(after, _LocalZone())))
    # In the hour that the clocks repeat, a fixed time of day means its first turn, which may have passed.
    return next((moment for moment in matches if moment > after), after + _NEVER)


class _LocalZone(tzinfo):
    """The system's own, which cron uses too. Unlike a named zone, it may be a POSIX rule such as `JST-9`."""

    def utcoffset(self, moment: datetime | None) -> timedelta:
        assert moment
        offset = moment.replace(tzinfo=UTC).timestamp() - moment.replace(tzinfo=None).timestamp()
        return timedelta(seconds=round(offset))

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None


@lru_cache(maxsize=1024)
def _check_cron(expression: str) -> None:
    from cronsim import CronSim, CronSimError

    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        CronSim(expression, datetime(2000, 1, 1))
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{expression!r} is not a cron expression: {str(error).lower()}") from None
