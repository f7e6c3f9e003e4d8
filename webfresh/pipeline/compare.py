"""A fetched body against a job's baseline: filter it, and find what is worth telling."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.model.changes import Change, Hunk
from webfresh.model.entries import Entries
from webfresh.model.job import Job
from webfresh.model.responses import LARGE, Body, ResponseInfo
from webfresh.model.results import Compared
from webfresh.model.state import Origin, Snapshot, Stored
from webfresh.pipeline import conditions, filters
from webfresh.pipeline.diff.summary import described
from webfresh.pipeline.filters.document import Document
from webfresh.pipeline.noise import without_noise
from webfresh.util.text import digest, encode, pack, unpack

Likeness = Callable[[str, str], bool]  # whether a baseline that was made elsewhere says what a new text does


class Reading(Struct, frozen=True):
    """A body after the job's filters."""

    filtered: str  # what a mirror holds
    text: str  # what is compared, stored and shown
    digest: str
    feed: Entries | None = None
    value: float | None = None

    def snapshot(self) -> Snapshot:
        return Snapshot(self.digest, pack(encode(self.text)), self.value)


def read(job: Job, body: Body) -> Reading:
    how = job.comparison
    document = Document(body.data or b"", job, body.content_type, body.url)
    if not how.filters and (body.data is None or body.size > LARGE or document.is_binary):
        summary = _by_hash(body.size, body.digest)
        return Reading(summary, summary, digest(encode(summary)))
    content = filters.apply(how.filters, document, allow_empty=how.allow_empty)
    filtered = content.text
    text = without_noise(how, job.secrets.redact(filtered))
    value = _value(job, text)
    data = encode(" ".join(text.split()) if how.ignore_whitespace else text)
    if len(data) > LARGE:
        text = _by_hash(len(data), digest(data))
    return Reading(filtered, text, digest(data), content if isinstance(content, Entries) else None, value)


def stored_body(job: Job, stored: Stored) -> Body | None:
    """The body that the baseline was made from, if it was small enough to keep."""
    if stored.raw is None:
        return None
    origin, data = stored.state.origin, job.secrets.expand_bytes(unpack(stored.raw))
    return Body(data, origin.digest, len(data), origin.content_type, job.secrets.expand(origin.url))


def examine(
    job: Job, stored: Stored, body: Body, info: ResponseInfo, says_the_same: Likeness | None = None
) -> Compared:
    state, steps = stored.state, job.comparison.filters
    new = read(job, body)
    origin = Origin(
        body.digest, body.content_type, job.secrets.redact(body.url), job.filter_fingerprint(), filters.toolchain(steps)
    )
    content = Compared(
        info=info,
        origin=origin,
        raw=pack(job.secrets.redact_bytes(body.data)) if body.data is not None and body.size <= LARGE else None,
        value=new.value,
        ttl=new.feed.ttl if new.feed else 0,
        mirror=None if job.file is None else encode(new.filtered) if steps else body.staged or body.data,
    )
    if new.digest == state.digest and not new.feed:
        return content
    old = new if _is_imported_body(job, stored, info) else _baseline(job, stored, body, origin, new, says_the_same)
    if old and old.digest != state.digest:
        content = replace(content, refiltered=old.snapshot())
    if new.feed:
        return _with_news(job, content, new, old, stored.memory)
    if old and (new.digest == old.digest or new.digest in stored.recent):
        return content
    content = replace(content, snapshot=new.snapshot())
    if old is None and not job.comparison.treat_new_as_changed:
        return content
    before = old.text if old else ""
    content = replace(content, change=difference(job, before, new.text), previous_value=old and old.value)
    if (condition := job.alerts.alert_if) and condition.textual:
        from webfresh.pipeline.diff.lines import hunks

        return replace(content, shifts=conditions.shifts(condition, hunks(before, new.text, 0)))
    return content


def _with_news(job: Job, content: Compared, new: Reading, old: Reading | None, memory: bytes | None) -> Compared:
    """A feed changes only by its new and updated entries."""
    from webfresh.pipeline.entries.memory import news

    assert new.feed
    memory, change, added, removed = news(job, new.feed, memory, (old.feed or old.text) if old else None)
    content = replace(content, memory=memory, snapshot=new.snapshot() if old is None or change.entries else None)
    is_told = change.entries and (old is not None or job.comparison.treat_new_as_changed)
    if is_told and (condition := job.alerts.alert_if):
        content = replace(
            content,
            shifts=conditions.shifts(condition, [Hunk(0, 0, [*(f"-{x}" for x in removed), *(f"+{x}" for x in added)])]),
        )
    return (
        replace(content, change=described(narrow(job, change), old.text if old else "", new.text, job))
        if is_told
        else content
    )


def difference(job: Job, old: str, new: str) -> Change:
    from webfresh.pipeline.diff.lines import unified

    differ = job.comparison.differ
    change = differ.function(old, new, job, **differ.options) if differ else unified(old, new, job)
    return described(narrow(job, change), old, new, job)


def _is_imported_body(job: Job, stored: Stored, info: ResponseInfo) -> bool:
    """Whether the ETag says so. That of a rendered page says nothing of what its scripts load."""
    etag = stored.state.imported_etag
    is_trusted = job.request.verb == "GET" and not (job.browser or job.request.no_conditional_request)
    return bool(etag and is_trusted and info.validators and info.validators.etag == etag)


def _baseline(
    job: Job, stored: Stored, body: Body, origin: Origin, new: Reading, says_the_same: Likeness | None
) -> Reading | None:
    """The last version as today's filters would make it, so that an edit to them is no change."""
    state = stored.state
    if stored.baseline is None:
        return None
    if body.digest == state.origin.digest:
        return new
    is_outdated = (state.origin.recipe, state.origin.toolchain) != (origin.recipe, origin.toolchain)
    if is_outdated and (old_body := stored_body(job, stored)):
        try:
            return read(job, old_body)
        except CheckError:
            pass  # the filters were repaired to fit a new page; the old text is the best there is
    text = unpack(stored.baseline).decode()
    if says_the_same and says_the_same(text, new.text):
        return new
    try:
        return Reading(text, text, state.digest, value=_value(job, text))
    except CheckError:
        return Reading(text, text, state.digest)


def _value(job: Job, text: str) -> float | None:
    """The figure that `alert_if` tests and the job's page charts."""
    condition, steps = job.alerts.alert_if, job.comparison.filters
    if steps and steps[-1].name in ("number", "price"):
        match = re.search(r"^-?[0-9]+(\.[0-9]+)?", text, re.M)
        return float(match[0]) if match else None
    if not (condition and condition.numeric and text.strip()):
        return None
    from webfresh.pipeline.filters import numbers

    try:
        return float(numbers.read(text, "." if re.fullmatch(r"\s*-?[0-9]+\.[0-9]+\s*", text) else None, only=True))
    except CheckError as error:
        raise CheckError(f"alert_if needs one number, but {error}; end the filters with css and number") from None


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


def _by_hash(size: int, sha256: str) -> str:
    return f"{size:,} bytes, SHA-256 {sha256}\n"
