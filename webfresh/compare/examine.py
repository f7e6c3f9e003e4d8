"""A fetched body against a job's baseline: filter it, and find what is worth reporting."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare import baseline, conditions, hidden
from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import hunks
from webfresh.compare.difference import difference, narrow
from webfresh.compare.judging import judge
from webfresh.compare.reading import Reading, read, to_keep
from webfresh.errors import CheckError
from webfresh.model.bundles import is_cut
from webfresh.model.changes import Change, Hunk
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.images import Image
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo, Staged
from webfresh.model.results import Compared, Verdict
from webfresh.model.state import Listing, Origin, Snapshot, Stored
from webfresh.util import stage
from webfresh.util.text import encode
from webfresh.util.urls import is_web

_CONTEXT_FOR_MODEL = 200  # characters of each unchanged line


class _Found(NamedTuple):
    """What the comparison for one type of content gives."""

    is_version: bool = False  # there is something new to store
    change: Change | None = None
    edits: Callable[[int], list[Hunk]] = lambda _: []  # with so many lines of context, whatever the differ shows
    memory: bytes | None = None
    minor: Change | None = None
    aside: bytes | None = None
    text: str = ""  # with the parts that have news, if any has
    is_burst: bool = False


def examine(
    job: Job, stored: Stored, body: Body, info: ResponseInfo, says_the_same: baseline.Likeness | None = None
) -> Compared:
    """Filter a body, compare it with the baseline, and judge the change by `alert_if`."""
    baseline.refuse_impostor(job, stored, body)
    new = read(job, body, stored)
    baseline.refuse_stub(job, body, new)
    origin = _origin(job, body)
    is_outdated = _is_outdated(job, stored)
    told = hidden.recall(stored)
    stored = hidden.as_last_told(job, stored, told)
    old = None
    if stored.baseline is not None:
        old = baseline.baseline_for(job, stored, body, info, new, is_outdated, says_the_same)
        baseline.doubt_stand_in(job, stored, old, new)

    stage.enter("the diff")
    found = _COMPARISONS[type(new.content)](job, stored, old, new)
    if info.doubt and found.change:  # it would be a false change, and another when the input is back
        raise CheckError(f"a part of the page did not load: {info.doubt}", "connection", transient=True)
    verdict = _verdict(job, stored, old, new, found)

    raw = to_keep(job, body)
    ignored, told = hidden.follow(job, stored, told, old if is_outdated else None, new)
    if told and found.is_version:
        told = replace(told, raw=raw, origin=origin, memory=found.memory)

    value, currency = None, ""
    if new.figure:
        value, currency = new.figure.value, new.figure.currency
    return Compared(
        info=info,
        origin=origin,
        raw=raw,
        refiltered=_refiltered(stored, old, new, is_outdated),
        snapshot=new.snapshot() if found.is_version else None,
        change=found.change,
        minor=_together(found.minor, ignored),
        value=value,
        currency=currency,
        verdict=verdict,
        memory=found.memory,
        aside=found.aside,
        told=hidden.packed(told),
        ttl=new.content.ttl if isinstance(new.content, Entries) else 0,
        mirror=_for_mirror(job, body, new),
        listing=_listing(job, new),
        excerpt=_excerpt(job, new, found, verdict),
        is_burst=found.is_burst and job.is_remote and not _is_edited(job, stored),
        notice=_outgrown(job, stored, body) or _doubt(job, stored, new),
    )


def _together(one: Change | None, other: Change | None) -> Change | None:
    if one and other:
        return replace(one, hunks=[*one.hunks, *other.hunks], rules=one.rules + other.rules)
    return one or other


def _origin(job: Job, body: Body) -> Origin:
    redact = job.secrets.redact
    toolchain = filters.toolchain(job.comparison.filters)
    return Origin(body.digest, redact(body.content_type), redact(body.url), job.filter_fingerprint(), toolchain)


def _is_edited(job: Job, stored: Stored) -> bool:
    return stored.state.origin.filters != job.filter_fingerprint()


def _outgrown(job: Job, stored: Stored, body: Body) -> str:
    """A list that grows at its end would from now on do so unseen."""
    if not is_cut(body.content_type) or is_cut(stored.state.origin.content_type) or _is_edited(job, stored):
        return ""
    return f"The list now has more than {job.comparison.paginate} pages; raise paginate to read the rest"


def _doubt(job: Job, stored: Stored, new: Reading) -> str:
    """Said once, when the job is new or its filters are."""
    if isinstance(new.content, Entries) and (stored.baseline is None or _is_edited(job, stored)):
        return new.content.doubt
    return ""


def _is_outdated(job: Job, stored: Stored) -> bool:
    """Whether the baseline was made by other filters, or by another release."""
    return _is_edited(job, stored) or stored.state.origin.toolchain != filters.toolchain(job.comparison.filters)


def _against_text(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Found:
    judged = judge(job, stored, old, new, _is_outdated(job, stored))
    found = _Found(is_version=old is None, minor=judged.minor, aside=judged.sighting)
    if not (judged.is_news or (old is None and job.comparison.treat_new_as_changed)):
        return found
    change = difference(job, judged.before, judged.after, stored.state.origin.content_type)
    change = replace(change, rules=judged.rules)
    return found._replace(
        is_version=True, change=change, edits=partial(hunks, judged.before, judged.after), text=judged.after
    )


def _against_entries(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Found:
    from webfresh.compare.entries.memory import news

    assert isinstance(new.content, Entries)
    old_text = ""
    before: Entries | str | None = None
    if old:
        before = old_text = old.text
        if isinstance(old.content, Entries):
            before = old.content
    if isinstance(before, Entries) and before.pages < new.content.pages and _is_edited(job, stored):
        unread = [item for item in new.content.items if item.page >= before.pages]  # `paginate` was raised
        before = replace(before, items=before.items + unread)
    found = news(job, new.content, stored.memory, before)
    if not (found.change.entries and (old or job.comparison.treat_new_as_changed)):
        return _Found(is_version=old is None, memory=found.memory, is_burst=found.is_burst)
    change = described(narrow(job, found.change), old_text, new.text, job)
    lines = [f"-{text}" for text in found.removed] + [f"+{text}" for text in found.added]
    return _Found(True, change, lambda _: [Hunk(0, 0, lines)], found.memory, is_burst=found.is_burst)


def _against_image(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Found:
    from webfresh.compare import images

    if old is None:
        return _Found(is_version=True)
    if old.digest == new.digest or new.digest in stored.recent:
        return _Found()
    assert isinstance(old.content, Image) and isinstance(new.content, Image)
    picture = images.compare(job, old.content, new.content)
    if picture is None:  # the baseline stays, so that a slow drift adds up
        return _Found()
    return _Found(True, described(Change(picture=picture), old.text, new.text, job))


_COMPARISONS = {Text: _against_text, Entries: _against_entries, Image: _against_image}


def _verdict(job: Job, stored: Stored, old: Reading | None, new: Reading, found: _Found) -> Verdict:
    edits: list[Hunk] | None = None
    if found.change:
        edits = []
    if job.alerts.alert_if:
        stage.enter("alert_if")
        if found.change:
            edits = found.edits(conditions.CONTEXT)
    previous = old.figure if old else None
    return conditions.judge(job, stored.state, conditions.Facts(found.text or new.text, new.figure, previous, edits))


def _refiltered(stored: Stored, old: Reading | None, new: Reading, is_outdated: bool) -> Snapshot | None:
    """The baseline as today's filters make it, if that is not what is stored."""
    if old is None or old.digest == stored.state.digest:
        return None
    if isinstance(new.content, Entries) and not is_outdated:
        return None  # a list's text also drifts without news, as entries leave or move
    return old.snapshot()


def _for_mirror(job: Job, body: Body, new: Reading) -> bytes | Staged | None:
    if job.file is None:
        return None
    if not job.comparison.filters:
        return body.staged or body.data
    if isinstance(new.content, Image):
        return new.content.data
    return encode(new.content.text)


def _listing(job: Job, new: Reading) -> Listing | None:
    """The links that `each` is to follow."""
    if not (job.each and isinstance(new.content, Entries)):
        return None
    links = []
    for item in new.content.items:
        if item.wanted and is_web(item.link):
            title = "" if item.title == item.link else item.title
            links.append((job.secrets.redact(item.link), job.secrets.redact(title)))
    return Listing(links, new.content.is_index)


def _excerpt(job: Job, new: Reading, found: _Found, verdict: Verdict) -> str | None:
    """The change as a model is shown it, if one is to be asked."""
    if not found.change or verdict.held or not (verdict.about or job.wants_summary):
        return None
    if new.is_hash:
        return ""
    return "\n...\n".join("\n".join(map(_for_model, hunk.lines)) for hunk in found.edits(1))


def _for_model(line: str) -> str:
    if line.startswith(" "):
        return line[:_CONTEXT_FOR_MODEL]
    return line
