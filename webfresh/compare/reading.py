"""A body through a job's filters and ignore rules, to the text that is compared."""

import re

from msgspec import Struct
from msgspec.structs import replace

from webfresh import filters
from webfresh.errors import CheckError
from webfresh.extract.figures import Figure, figure_of
from webfresh.extract.payload import Payload
from webfresh.model.bundles import pages_of
from webfresh.model.content import Content, Text, by_hash
from webfresh.model.entries import Entries
from webfresh.model.images import Image
from webfresh.model.job import Comparison, Job
from webfresh.model.responses import LARGE, Body
from webfresh.model.state import Snapshot, Stored
from webfresh.util import stage
from webfresh.util.text import decode, digest, encode, pack, unpack, without_matches


class Reading(Struct, frozen=True):
    """One body, as a job reads it."""

    content: Content  # as the filters gave it, which is what a mirror holds
    text: str  # without secrets and noise: what is compared, stored and shown
    digest: str
    figure: Figure | None = None
    is_hash: bool = False  # the text only stands for content that is binary or too long

    def snapshot(self) -> Snapshot:
        image = value = None
        if isinstance(self.content, Image):
            image = self.content.data
        if self.figure:
            value = self.figure.value
        return Snapshot(self.digest, pack(encode(self.text)), value, image)


def read(job: Job, body: Body, stored: Stored | None = None) -> Reading:
    how = job.comparison
    memory = None
    if stored and stored.state.origin.filters == job.filter_fingerprint():  # other filters may mean another list
        memory = stored.memory
    pages = pages_of(body)
    payload = Payload(pages[0].data or b"", job, pages[0].content_type, body.url, memory)
    if job.watches_looks:
        if how.filters and not (job.browser and job.browser.screenshot):
            filters.apply(how.filters, payload)
        return read_image(job, payload.data)
    if not how.filters and (body.data is None or body.size > LARGE or payload.is_binary):
        summary = by_hash(body.size, body.digest)
        return Reading(Text(summary), summary, digest(encode(summary)), is_hash=True)
    hidden = _without_keys(payload)
    content = filters.apply(how.filters, hidden, allow_empty=how.allow_empty)
    if pages[1:] and isinstance(content, Entries):
        from webfresh.compare.entries.pages import joined

        content = joined(job, content, pages, memory)
    if how.ignore_text:
        stage.enter("ignore_text")
    elif how.ignore_lines:
        stage.enter("ignore_lines")
    text = without_noise(how, job.secrets.redact(content.text))
    if job.file and hidden is not payload:
        content = replace(content, text=filters.apply(how.filters, payload, allow_empty=True).text)
    figure = figure_in(job, text)
    data = encode(as_compared(how, text))
    if len(data) > LARGE:
        text = by_hash(len(data), digest(data))
    return Reading(content, text, digest(data), figure, len(data) > LARGE)


def _without_keys(payload: Payload) -> Payload:
    """Once a filter has changed a key's case, cut it or encoded it, redaction would no longer find it.

    The links of entries must work, and a user's own filter may need the key.
    """
    job = payload.job
    calls = job.comparison.filters
    if not (job.secrets.pairs or job.secrets.passing) or payload.is_binary or filters.result_of(calls) == "entries":
        return payload
    if any(call.source or call.name in ("shellpipe", "execute") for call in calls):
        return payload
    keys = job.secrets.keys(unless_in=repr([call.options for call in calls]))
    data = payload.data
    for key, placeholder in keys.pairs:
        for encoding in ("utf-8", "utf-16-le"):
            data = data.replace(key.encode(encoding, "replace"), placeholder.encode(encoding, "replace"))
    if data == payload.data and keys.redact(payload.url) == payload.url:
        return payload
    return replace(payload, content=data, url=keys.redact(payload.url))


def read_image(job: Job, data: bytes) -> Reading:
    from webfresh.compare import images

    stage.enter("the image")
    image = images.read(job, data)
    return Reading(image, image.text, digest(encode(image.text)))


def to_keep(job: Job, body: Body) -> bytes | None:
    """The body, packed; unless it is too large, or may hold a secret in a form that redaction does not reach."""
    if body.data is None or body.size > LARGE:
        return None
    secrets = job.secrets
    data = secrets.redact_bytes(body.data)
    if secrets.pairs or secrets.passing:
        import html

        for page in pages_of(replace(body, data=data)):
            text = html.unescape(decode(page.data or b"", page.content_type))
            if (page.data or b"").startswith(b"\x1f\x8b") or secrets.redact(text) != text:
                return None
    return pack(data)


def stored_body(job: Job, stored: Stored) -> Body | None:
    """The body that the baseline was made from, if it was kept."""
    if stored.raw is None:
        return None
    origin = stored.state.origin
    data = job.secrets.expand_bytes(unpack(stored.raw))
    return Body(data, origin.digest, len(data), origin.content_type, job.secrets.expand(origin.url))


def has_price(job: Job) -> bool:
    return any(filters.gives(call) == "price" for call in job.comparison.filters)


def refuse_unfit_limit(job: Job, last_text: str | None) -> None:
    """A limit needs a figure. `last_text` is what these filters gave, if that is known."""
    condition = job.alerts.alert_if
    if job.each or not (condition and condition.numeric):  # under `each`, the limit is for the pages
        return
    if job.watches_looks or filters.result_of(job.comparison.filters) == "entries":
        raise CheckError("alert_if needs one number, and this job gives none; use price, or css and number")
    if last_text is not None:
        figure_in(job, last_text)


def figure_in(job: Job, text: str) -> Figure | None:
    """The figure that `alert_if` tests and the job's page charts."""
    condition = job.alerts.alert_if
    calls = job.comparison.filters
    if filters.result_of(calls) in ("figure", "price"):
        return figure_of(text)
    if has_price(job) and figure_of(text):  # later filters have left its form, and so its stock
        return figure_of(text)
    if not (condition and condition.numeric and text.strip()):
        return None
    from webfresh.extract import numbers

    try:
        if re.fullmatch(r"\s*-?[0-9]+\.[0-9]+\s*", text):
            value = numbers.read(text, ".", only=True)
        else:
            value = numbers.read(text, None, only=True)
    except CheckError as error:
        raise CheckError(f"alert_if needs one number, but {error}; end the filters with css and number") from None
    return Figure(float(value), "", True)


def without_noise(how: Comparison, text: str) -> str:
    """Apply the job's `ignore_*` keys."""
    if how.ignore_lines:
        noisy = [re.compile(pattern).search for pattern in how.ignore_lines]
        text = "\n".join(line for line in text.split("\n") if not any(search(line) for search in noisy))
    text = without_matches(how.ignore_text, text)
    if how.ignore_whitespace:
        text = "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())
    if how.ignore_order:
        text = "\n".join(sorted(text.removesuffix("\n").split("\n")))
    return text


def as_compared(how: Comparison, text: str) -> str:
    """Two texts for which this is equal are one version."""
    if how.reads_content:
        from webfresh.extract.content.wording import wording

        text = wording(text)
    if how.ignore_whitespace:
        return " ".join(text.split())
    return text
