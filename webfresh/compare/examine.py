"""A fetched body against a job's baseline: filter it, and find what is worth reporting."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from webfresh import filters
from webfresh.compare import conditions
from webfresh.compare.baseline import Likeness, baseline_for, doubt_stand_in, has_aged, refuse_impostor
from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import hunks
from webfresh.compare.difference import difference, narrow
from webfresh.compare.reading import Reading, read, to_keep, without_noise
from webfresh.errors import CheckError
from webfresh.model.changes import Change, Hunk
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.images import Image
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo, Staged
from webfresh.model.results import Compared
from webfresh.model.state import Listing, Origin, Stored
from webfresh.util import stage
from webfresh.util.text import encode, pack, unpack
from webfresh.util.urls import is_web


class _Difference(NamedTuple):
    is_version: bool = False  # there is something new to store
    change: Change | None = None
    edits: Callable[[int], list[Hunk]] = lambda _: []  # with so many lines of context, whatever the differ shows
    memory: bytes | None = None


def examine(
    job: Job, stored: Stored, body: Body, info: ResponseInfo, says_the_same: Likeness | None = None
) -> Compared:
    state = stored.state
    refuse_impostor(job, stored, body)
    new = read(job, body, stored)
    toolchain = filters.toolchain(job.comparison.filters)
    redact = job.secrets.redact
    origin = Origin(body.digest, redact(body.content_type), redact(body.url), job.filter_fingerprint(), toolchain)
    is_outdated = (state.origin.filters, state.origin.toolchain) != (origin.filters, origin.toolchain)
    old = None
    if stored.baseline is not None:
        old = baseline_for(job, stored, body, info, new, is_outdated, says_the_same)
        doubt_stand_in(job, stored, old, new)
    stage.enter("the diff")
    found = _COMPARISONS[type(new.content)](job, stored, old, new)
    if info.doubt and found.change:  # it would be a false change, and another when the input is back
        raise CheckError(f"a part of the page did not load: {info.doubt}", "connection", transient=True)
    if job.alerts.alert_if:  # each stage is a message to the main process
        stage.enter("alert_if")
    edits = None if found.change is None else found.edits(0) if job.alerts.alert_if else []
    verdict = conditions.judge(job, state, conditions.Facts(new.text, new.figure, old.figure if old else None, edits))
    is_asked = found.change and not verdict.held and (verdict.about or job.wants_summary)
    # A list's text also drifts from its baseline without news, as entries leave or move.
    is_refiltered = old and old.digest != state.digest and (is_outdated or not isinstance(new.content, Entries))
    aside = _aside(job, new)
    return Compared(
        info=info,
        origin=origin,
        raw=to_keep(job, body),
        refiltered=old.snapshot() if old and is_refiltered else None,
        snapshot=new.snapshot() if found.is_version else None,
        change=found.change,
        minor=None if found.is_version or is_outdated else _minor_change(job, stored, aside),
        value=new.figure.value if new.figure else None,
        currency=new.figure.currency if new.figure else "",
        verdict=verdict,
        memory=found.memory,
        aside=None if aside is None else pack(encode(aside)),
        ttl=new.content.ttl if isinstance(new.content, Entries) else 0,
        mirror=None if job.file is None else _for_mirror(job, body, new),
        listing=_listing(job, new.content) if job.each and isinstance(new.content, Entries) else None,
        excerpt=_excerpt([] if new.is_hash else found.edits(1)) if is_asked else None,
    )


def _against_text(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Difference:
    if old and (new.digest == old.digest or new.digest in stored.recent or has_aged(job, stored, old, new)):
        return _Difference()
    if old is None and not job.comparison.treat_new_as_changed:
        return _Difference(is_version=True)
    before = old.text if old else ""
    return _Difference(True, difference(job, before, new.text), partial(hunks, before, new.text))


def _against_entries(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Difference:
    from webfresh.compare.entries.memory import news

    assert isinstance(new.content, Entries)
    before = None if old is None else old.content if isinstance(old.content, Entries) else old.text
    found = news(job, new.content, stored.memory, before)
    if not (found.change.entries and (old or job.comparison.treat_new_as_changed)):
        return _Difference(old is None, memory=found.memory)
    change = described(narrow(job, found.change), old.text if old else "", new.text, job)
    edits = Hunk(0, 0, [*(f"-{text}" for text in found.removed), *(f"+{text}" for text in found.added)])
    return _Difference(True, change, lambda _: [edits], found.memory)


def _against_image(job: Job, stored: Stored, old: Reading | None, new: Reading) -> _Difference:
    from webfresh.compare import images

    if old is None or old.digest == new.digest or new.digest in stored.recent:
        return _Difference(old is None)
    assert isinstance(old.content, Image) and isinstance(new.content, Image)
    picture = images.compare(job, old.content, new.content)  # while it finds none, the drift adds up
    return _Difference(True, described(Change(picture=picture), old.text, new.text, job)) if picture else _Difference()


_COMPARISONS = {Text: _against_text, Entries: _against_entries, Image: _against_image}


def _for_mirror(job: Job, body: Body, new: Reading) -> bytes | Staged | None:
    if not job.comparison.filters:
        return body.staged or body.data
    return new.content.data if isinstance(new.content, Image) else encode(new.content.text)


def _listing(job: Job, entries: Entries) -> Listing:
    redact = job.secrets.redact
    links = [
        (item.link, item.title * (item.title != item.link))
        for item in entries.items
        if item.wanted and is_web(item.link)
    ]
    return Listing([(redact(link), redact(title)) for link, title in links], entries.is_index)


def _excerpt(edits: list[Hunk]) -> str:
    return "\n...\n".join("\n".join(line[:200] if line[0] == " " else line for line in hunk.lines) for hunk in edits)


def _aside(job: Job, new: Reading) -> str | None:
    aside = new.content.aside if isinstance(new.content, Text) else None
    return aside and without_noise(job.comparison, job.secrets.redact(aside))


def _minor_change(job: Job, stored: Stored, aside: str | None) -> Change | None:
    if aside is None or stored.aside is None or (before := unpack(stored.aside).decode()) == aside:
        return None
    return described(Change(hunks(before, aside, 1)), before, aside, job)
