"""A check, as the library and `--json` give it."""

import logging

from msgspec.structs import replace

from webfresh.compare.diff.unified import as_text
from webfresh.model.changes import Change, Event
from webfresh.model.job import Job
from webfresh.model.responses import ResponseInfo
from webfresh.model.results import Failure, Observation, Outcome, Result
from webfresh.model.settings import Style
from webfresh.report.times import Clock

log = logging.getLogger("webfresh")


def of(job: Job, observation: Observation, outcome: Outcome) -> Result:
    if isinstance(observation, Failure):
        info = ResponseInfo(http_status=observation.http_status)
    else:
        info = observation.info
    result = Result(
        index=job.index,
        name=job.name,
        location=job.location,
        status=outcome.status,
        not_modified=info.not_modified,
        http_status=info.http_status,
        error=outcome.state.error if outcome.status == "error" else None,
        notice=outcome.notice or None,
    )
    return _logged(_with_change(result, outcome.change))


def of_event(event: Event) -> Result | None:
    """For a result that could not be written when it was new."""
    if event.kind not in ("new", "changed", "error"):
        return None
    error = event.message if event.kind == "error" else None
    result = Result(index=event.index, name=event.name, location=event.location, status=event.kind, error=error)
    return _with_change(result, event.change)


def skipped(job: Job, why: str) -> Result:
    return _logged(Result(index=job.index, name=job.name, location=job.location, status="skipped", notice=why))


def paused(job: Job, until: float, style: Style) -> Result:
    return skipped(job, f"paused until {Clock(style.tz).show(until)}, as the server asked")


def _with_change(result: Result, change: Change | None) -> Result:
    if change is None:
        return result
    return replace(result, summary=change.summary or None, diff=as_text(change), entries=change.entries or None)


def _logged(result: Result) -> Result:
    if log.isEnabledFor(logging.DEBUG):
        detail = result.error or result.notice or (result.not_modified and "304 Not Modified")
        log.debug("%s: %s%s", result.name, result.status, f" ({detail})" if detail else "")
    return result
