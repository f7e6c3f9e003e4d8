"""The last version as today's job would read it, so that an edit or an upgrade is no change."""

import contextlib
import hashlib
import io
import zlib
from collections.abc import Callable

from msgspec.structs import replace

from webfresh.compare.reading import Reading, as_compared, figure_in, read, read_image, stored_body, without_noise
from webfresh.errors import CheckError
from webfresh.extract.error_pages import is_stand_in, recognise
from webfresh.extract.frames import without_frames
from webfresh.extract.stubs import lacks_content
from webfresh.model.bundles import pages_of
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.images import Image
from webfresh.model.job import Job
from webfresh.model.responses import Body, ResponseInfo
from webfresh.model.state import Stored
from webfresh.util.text import decode, digest, one_line, unpack

Likeness = Callable[[str, str], bool]  # whether a baseline that another tool made says what a new text does
_LONGEST_OUTAGE = 12 * 3600  # seconds after which an error page is believed
_LONGEST_STUB = 2000  # characters


def baseline_for(
    job: Job,
    stored: Stored,
    body: Body,
    info: ResponseInfo,
    new: Reading,
    is_outdated: bool,
    says_the_same: Likeness | None,
) -> Reading:
    """What `new` is to be compared with. That is `new` itself where nothing can have changed."""
    state = stored.state
    if body.digest == state.origin.digest or _has_imported_etag(job, stored, info):
        return new
    if job.streams and state.origin.toolchain.startswith("1.") and _unpacked_digest(job, body) == state.origin.digest:
        return new
    has_parts_to_compare = is_outdated and job.comparison.reads_content
    if new.digest == state.digest and not (isinstance(new.content, Entries) or has_parts_to_compare):
        return new
    if isinstance(new.content, Image):
        return _as_if_read_whole(job, stored, body, _image(job, stored) or new, new)
    if stored.image and job.secrets.redact(body.content_type) != state.origin.content_type:
        return new  # a screenshot was watched, and now a text is
    if state.has_lost_track and state.origin.filters != job.filter_fingerprint() and isinstance(new.content, Text):
        # The filters were mended to fit a changed page. What they find on the old one was never the job's.
        last = _as_stored(job, stored)
        how = job.comparison
        if as_compared(how, without_noise(how, last.text)) == as_compared(how, new.text):
            return new
        return last
    old = None
    if is_outdated:
        old = _refiltered(job, stored)
    if old is None:
        old = _as_stored(job, stored)
        if says_the_same and says_the_same(old.text, new.text):
            return new
    return _as_if_read_whole(job, stored, body, old, new)


def refuse_impostor(job: Job, stored: Stored, body: Body) -> None:
    """A bot challenge, or a sign-in or consent form, is not the page, unless the job's baseline is one."""
    is_first = stored.baseline is None and not job.comparison.allow_empty
    if not (job.is_remote and body.data and (stored.raw or is_first)):
        return
    body = pages_of(body)[0]
    cause = recognise(body.data or b"", body.content_type, body.url, job.url)
    if not cause:
        return
    old = stored_body(job, stored)
    if old is None or recognise(old.data or b"", old.content_type, old.url, job.url) != cause:
        raise CheckError(cause)


def refuse_stub(job: Job, body: Body, new: Reading) -> None:
    """A job that reads a whole page must not watch "Loading…", or what stands around a frame, in its place."""
    how = job.comparison
    if job.browser or how.allow_empty or not (job.is_remote and how.reads_whole_page) or len(new.text) > _LONGEST_STUB:
        return
    if body.data and "html" in body.content_type.lower():
        cause = lacks_content(decode(body.data, body.content_type), body.url)
        if cause:
            raise CheckError(cause)


def doubt_stand_in(job: Job, stored: Stored, old: Reading, new: Reading) -> None:
    """A page that says "error" or "maintenance" is a failure, like a 503, until it has stayed for long."""
    state = stored.state
    how = job.comparison
    has_stayed = state.was_empty and state.checked - state.failing_since >= _LONGEST_OUTAGE
    is_whole_page = job.is_remote and all(call.name in ("content", "html2text") for call in how.filters)
    if is_whole_page and not (has_stayed or how.allow_empty) and is_stand_in(new.text, old.text):
        hint = "it is believed after 12 hours, or at once with allow_empty: true"
        raise CheckError(f'the site sent "{one_line(new.text, 80)}" instead of the page; {hint}', "empty")


def _has_imported_etag(job: Job, stored: Stored, info: ResponseInfo) -> bool:
    """That of a rendered page says nothing of what its scripts load."""
    etag = stored.state.imported_etag
    is_trusted = job.request.verb == "GET" and not (job.browser or job.request.no_conditional_request)
    return bool(etag and is_trusted and info.validators and info.validators.etag == etag)


def _unpacked_digest(job: Job, body: Body) -> str:
    """Format 1 has a .gz mirror unpacked, if its server called that the encoding."""
    import gzip

    source = body.staged.path if body.staged else io.BytesIO(body.data or b"")
    with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(source) as file:
        unpacked = hashlib.sha256()
        for chunk in iter(lambda: file.read(1 << 20), b""):
            unpacked.update(chunk)
            if file.tell() > job.max_size:
                break
        return unpacked.hexdigest()
    return ""


def _refiltered(job: Job, stored: Stored) -> Reading | None:
    """None if the filters were fixed to fit a new page, and fail on the old."""
    body = stored_body(job, stored)
    if body:
        with contextlib.suppress(CheckError):
            return read(job, body, stored)
    return None


def _as_stored(job: Job, stored: Stored) -> Reading:
    assert stored.baseline
    text = unpack(stored.baseline).decode()
    figure = None
    with contextlib.suppress(CheckError):
        figure = figure_in(job, text)
    return Reading(Text(text), text, stored.state.digest, figure)


def _image(job: Job, stored: Stored) -> Reading | None:
    """None if there is none to compare with: a screenshot cannot be taken again with another mask."""
    if stored.image and stored.state.origin.filters in ("", job.filter_fingerprint()):
        return read_image(job, stored.image)
    if job.browser:
        return None
    return _refiltered(job, stored)


def _as_if_read_whole(job: Job, stored: Stored, body: Body, old: Reading, new: Reading) -> Reading:
    """Earlier releases and other tools stop at a page's first sight. What they did not see is not new."""
    part = body.first_sight or body
    if stored.state.lacks_frames:
        data = without_frames(part.data or b"")
        part = replace(part, data=data, digest=digest(data))
    if part.digest == body.digest:
        return old
    origin = stored.state.origin
    if part.digest == origin.digest and not job.browser:
        return new
    if not job.browser and origin.url not in ("", job.secrets.redact(part.url)):
        return old  # the baseline is from where the stub leads
    try:
        seen = read(job, part)
    except CheckError:
        return old
    if seen.digest == old.digest:
        return new
    if isinstance(seen.content, Image) and isinstance(old.content, Image):
        from webfresh.compare import images

        return old if images.compare(job, old.content, seen.content) else new
    if job.browser and isinstance(seen.content, Entries) and isinstance(new.content, Entries):
        last = _refiltered(job, stored) or old
        known = last.content.items if isinstance(last.content, Entries) else []
        in_sight = {(item.link, item.title) for item in seen.content.items}
        unseen = [item for item in new.content.items if (item.link, item.title) not in in_sight]
        return replace(old, content=replace(new.content, items=[*known, *unseen]))
    return old
