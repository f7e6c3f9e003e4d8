"""A fetched body against a job's baseline: filter it, and find what is worth reporting."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from webfresh.errors import CheckError
from webfresh.model.changes import Change, Hunk
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.job import Job
from webfresh.model.responses import LARGE, Body, ResponseInfo
from webfresh.model.results import Compared
from webfresh.model.state import Origin, Stored
from webfresh.pipeline import conditions, filters
from webfresh.pipeline.diff.lines import hunks, unified
from webfresh.pipeline.filters.document import Document
from webfresh.pipeline.impostors import recognise
from webfresh.pipeline.noise import without_noise
from webfresh.pipeline.reading import Reading, figure_in, read, stored_body
from webfresh.util import stage
from webfresh.util.text import encode, pack, unpack

Likeness = Callable[[str, str], bool]  # whether a baseline that another tool made says what a new text does


class _Difference(NamedTuple):
    is_version: bool = False  # there is something new to store
    change: Change | None = None
    edits: Callable[[], list[Hunk]] = list  # for alert_if's patterns
    memory: bytes | None = None


def examine(
    job: Job, stored: Stored, body: Body, info: ResponseInfo, says_the_same: Likeness | None = None
) -> Compared:
    state, calls = stored.state, job.comparison.filters
    _refuse_impostor(job, stored, body)
    new = read(job, body)
    origin = Origin(
        body.digest, body.content_type, job.secrets.redact(body.url), job.filter_fingerprint(), filters.toolchain(calls)
    )
    is_outdated = (state.origin.filters, state.origin.toolchain) != (origin.filters, origin.toolchain)
    if stored.baseline is None:
        old = None
    elif _is_baseline(job, stored, body, info, new):
        old = new
    else:
        old = _baseline(job, stored, new, is_outdated, says_the_same)
    stage.enter("the diff")
    found = (
        _against_entries(job, stored, old, new)
        if isinstance(new.content, Entries)
        else _against_text(job, stored, old, new)
    )
    if info.doubt and found.change:  # it would be a false change, and another when the input is back
        raise CheckError(f"a part of the page did not load: {info.doubt}", "connection", transient=True)
    stage.enter("alert_if")
    edits = found.edits() if found.change and job.alerts.alert_if else [] if found.change else None
    aside = _aside(job, new)
    return Compared(
        info=info,
        origin=origin,
        raw=pack(job.secrets.redact_bytes(body.data)) if body.data is not None and body.size <= LARGE else None,
        refiltered=old.snapshot()
        if old and old.digest != state.digest and _is_refiltered(old, new, is_outdated)
        else None,
        snapshot=new.snapshot() if found.is_version else None,
        change=found.change,
        minor=None if found.is_version or is_outdated else _minor_change(job, stored, aside),
        value=new.figure.value if new.figure else None,
        currency=new.figure.currency if new.figure else "",
        verdict=conditions.judge(
            job, state, conditions.Facts(new.text, new.figure, old.figure if old else None, edits)
        ),
        memory=found.memory,
        aside=None if aside is None else pack(encode(aside)),
        ttl=new.content.ttl if isinstance(new.content, Entries) else 0,
        mirror=None if job.file is None else encode(new.content.text) if calls else body.staged or body.data,
    )


def difference(job: Job, old: str, new: str) -> Change:
    differ = job.comparison.differ
    change = differ.function(old, new, job, **differ.options) if differ else unified(old, new, job)
    return _described(narrow(job, change), old, new, job)


def _refuse_impostor(job: Job, stored: Stored, body: Body) -> None:
    """A bot challenge or a sign-in form is not the page, unless the job was always watching one."""
    if (
        job.is_remote
        and stored.raw
        and body.data
        and (cause := recognise(body.data, body.content_type, body.url, job.url))
    ):
        old = stored_body(job, stored)
        if old and recognise(old.data or b"", old.content_type, old.url, job.url) != cause:
            raise CheckError(cause)


def _against_text(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Difference:
    if old and (new.digest == old.digest or new.digest in stored.recent):
        return _Difference()
    if old is None and not job.comparison.treat_new_as_changed:
        return _Difference(is_version=True)
    before = old.text if old else ""
    return _Difference(True, difference(job, before, new.text), lambda: hunks(before, new.text, 0))


def _against_entries(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Difference:
    from webfresh.pipeline.entries.memory import news

    assert isinstance(new.content, Entries)
    baseline = None if old is None else old.content if isinstance(old.content, Entries) else old.text
    found = news(job, new.content, stored.memory, baseline)
    if not (found.change.entries and (old or job.comparison.treat_new_as_changed)):
        return _Difference(old is None, memory=found.memory)
    change = _described(narrow(job, found.change), old.text if old else "", new.text, job)
    edits = Hunk(0, 0, [*(f"-{text}" for text in found.removed), *(f"+{text}" for text in found.added)])
    return _Difference(True, change, lambda: [edits], found.memory)


def _is_baseline(job: Job, stored: Stored, body: Body, info: ResponseInfo, new: Reading) -> bool:
    """Whether the new reading can stand for the old, with no need to unpack that."""
    state = stored.state
    if body.digest == state.origin.digest or (new.digest == state.digest and not isinstance(new.content, Entries)):
        return True
    # The ETag of a rendered page says nothing of what its scripts load.
    is_trusted = job.request.verb == "GET" and not (job.browser or job.request.no_conditional_request)
    return bool(state.imported_etag and is_trusted and info.validators and info.validators.etag == state.imported_etag)


def _baseline(job: Job, stored: Stored, new: Reading, is_outdated: bool, says_the_same: Likeness | None) -> Reading:
    """The last version as today's filters would make it, so that an edit to them is no change."""
    if is_outdated and (old_body := stored_body(job, stored)):
        # If this fails, the filters were fixed to fit a new page, and the old text is the best there is.
        with contextlib.suppress(CheckError):
            return read(job, old_body)
    assert stored.baseline
    text, figure = unpack(stored.baseline).decode(), None
    if says_the_same and says_the_same(text, new.text):
        return new
    with contextlib.suppress(CheckError):
        figure = figure_in(job, text)
    return Reading(Text(text), text, stored.state.digest, figure)


def _is_refiltered(old: Reading, new: Reading, is_outdated: bool) -> bool:
    """A list's text also drifts from its baseline without news, as entries leave or move."""
    return is_outdated or not isinstance(new.content, Entries)


def _aside(job: Job, new: Reading) -> str | None:
    aside = new.content.aside if isinstance(new.content, Text) else None
    return aside and without_noise(job.comparison, job.secrets.redact(aside))


def _minor_change(job: Job, stored: Stored, aside: str | None) -> Change | None:
    if aside is None or stored.aside is None or (before := unpack(stored.aside).decode()) == aside:
        return None
    return _described(Change(hunks(before, aside, 1)), before, aside, job)


def _described(change: Change, old: str, new: str, job: Job) -> Change:
    from webfresh.pipeline.diff.summary import described

    return described(change, old, new, job)


def narrow(job: Job, change: Change) -> Change:
    if not job.comparison.diff_filters or not change.hunks:
        return change
    from webfresh.pipeline.diff.external import verbatim
    from webfresh.pipeline.diff.unified import as_lines

    before = as_lines(change)
    after = filters.apply(job.comparison.diff_filters, Document("\n".join(before), job), allow_empty=True).text
    lines = after.rstrip("\n").split("\n")
    # Ranges, and context that the diff had already, are no news once the marked lines are gone.
    context = {line for line in before if line.startswith((" ", "\\"))} if change.layout != "verbatim" else set()
    if all(line in context or line.startswith("@@") for line in lines):
        return Change()
    return verbatim([job.secrets.redact(line) for line in lines])
