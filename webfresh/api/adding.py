"""From a URL to the keys of a job: what it serves, and the ways to watch that."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace

from webfresh.api import Bench
from webfresh.api.editor import Editor
from webfresh.engine import stages
from webfresh.errors import CheckError, ConfigError
from webfresh.extract import error_pages, picking, stubs, trees
from webfresh.extract.documents import reading as documents
from webfresh.extract.json_data import load_json
from webfresh.extract.lists import Choice
from webfresh.extract.payload import Payload
from webfresh.filters import apply
from webfresh.filters.content import content
from webfresh.filters.feed import feed
from webfresh.filters.items import is_list_page, is_sitemap, lists_in
from webfresh.filters.price import price
from webfresh.model.bundles import pages_of
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched
from webfresh.util.redaction import safe_url
from webfresh.util.text import one_line
from webfresh.util.urls import host_of

Offer = Literal["price", "items"]
_LONGEST_NAME = 80
_HEAD = 2000  # characters in which a page must show that it is one
# Slips before the host: `htps://`, `https//`, `http:/`, `https;//`, or the scheme pasted twice.
_MISTYPED_SCHEME = re.compile(r"(?i)(?:h{0,2}t{1,3}p{1,2}(s?)(?:[:;]\s*[/\\]*|[/\\]{2,})\s*)+(?=[^0-9]|[0-9]+\.)")
_ADVICE = {
    401: "the site wants a login, which a job can have only in the job file",
    403: "the site refuses programs, or wants a login; try it rendered in a browser",
    404: "the site has no such page; check the address after the host, or copy it from your browser",
    410: "the site has removed this page",
    429: "the site asks for fewer requests; try again later",
}
_FEED_LINKS = (
    "//link[contains(@rel, 'alternate')]"
    "[contains(@type, 'rss') or contains(@type, 'atom') or contains(@type, 'feed+json')]/@href"
)


class Suggestion(NamedTuple):
    """How a body is best watched."""

    filter: str = ""  # the one that misses nothing; empty if the body is best taken as it is
    name: str = ""
    offers: tuple[Offer, ...] = ()  # narrower filters that suit the page, the likeliest first
    feed: str = ""  # the URL of one that the page advertises
    needs_browser: bool = False
    is_document: bool = False
    lists: tuple[Choice, ...] = ()  # any that `items` can watch, also beside the subject

    @property
    def is_page(self) -> bool:
        return self.filter == "content" and not self.is_document


class Sample(NamedTuple):
    """What a job's URL serves at present."""

    keys: dict[str, Any]
    job: Job
    fetched: Fetched
    suggestion: Suggestion

    @property
    def body(self) -> Body:
        assert self.fetched.body
        return self.fetched.body

    @property
    def baseline(self) -> Fetched | None:
        """What can serve as the job's first version."""
        if self.suggestion.needs_browser:
            return None
        return self.fetched

    def with_filters(self, filters: list[Any]) -> dict[str, Any]:
        """The keys to add. Those that were given go before those that are suggested."""
        found = self.suggestion
        suggested = {"name": found.name, "url": None, "use_browser": found.needs_browser, "filters": filters}
        return {key: value for key, value in (suggested | self.keys).items() if value}


def as_url(typed: str) -> str:
    """Raises `ConfigError` for a slip, with what was probably meant."""
    typed = typed.strip().strip("<>\"'").strip()
    start = _MISTYPED_SCHEME.match(typed)
    if start:
        scheme = f"http{start[1].lower()}://"
        rest = typed[start.end() :]
    elif typed.lower().startswith("file:") or re.match(r"[\w+.-]+://", typed):
        return typed
    else:
        scheme = "https://"
        rest = typed.removeprefix("//")
    login, host, path = re.split(r"(?<![^@])([^/?#@]*)(?=[/?#]|$)", rest, maxsplit=1)
    mended = re.sub(r"\s*[.,][\s.,]*", ".", host).strip(". ")
    if not mended or re.search(r"\s", mended):
        raise ConfigError("this is not the address of a page; copy one from your browser, such as example.org/news")
    url = f"{scheme}{login}{mended}{path}"
    if mended != host.rstrip(".") or (start and start[0].lower() != scheme):
        raise ConfigError(f"the address has a slip in it; did you mean {safe_url(url)}")
    return f"{scheme}{rest}"


def sample(editor: Editor, bench: Bench, keys: dict[str, Any]) -> Sample:
    """One request, unless the page turns out to need a browser."""
    found = sample_of(bench, editor.job(keys), keys)
    if found.suggestion.needs_browser:
        found = _rendered(editor, bench, keys | {"use_browser": True}) or found
    if found.job.is_remote:
        bench.process(_refuse_gate, found.job, found.body)
    return found


def _rendered(editor: Editor, bench: Bench, keys: dict[str, Any]) -> Sample | None:
    """None if that gives no text. A job can be added before a browser is installed."""
    try:
        found = sample_of(bench, editor.job(keys), keys)
        bench.process(stages.text_of, editor.job(found.with_filters(["content"])), found.body)
    except CheckError:
        return None
    return found


def sample_of(bench: Bench, job: Job, keys: dict[str, Any]) -> Sample:
    try:
        fetched = bench.fetch(job)
    except CheckError as error:
        advice = _advice(job, error)
        if advice:
            error.args = (f"{error}; {advice}",)
        raise
    return Sample(keys, job, fetched, bench.process(suggest, job, fetched.body))


def _advice(job: Job, error: CheckError) -> str:
    """What someone who has just typed the address can do about an error."""
    host = host_of(job.location)
    if error.http_status:
        return _ADVICE.get(error.http_status, "")
    if "proxy" in str(error):
        return ""
    if "name was not found" in str(error) or "NAME_NOT_RESOLVED" in str(error):
        return f"check the spelling of {host}"
    if "TLS connection failed" in str(error) or (error.cause == "connection" and "reset" in str(error)):
        return f"if the site has no https, type its address with http://{host}"
    if "refused" in str(error).lower():
        return f"nothing answers at {host}: check the port, and whether the address begins with http:// or https://"
    return ""


def selector_containing(bench: Bench, found: Sample, text: str) -> str:
    """For the part of the page that shows this text."""
    if not found.suggestion.is_page:
        raise CheckError("only a part of an HTML page can be chosen by its text")
    selector: str = bench.process(_selector_containing, found.job, found.body, text)
    return selector


def other_lists(bench: Bench, job: Job, body: Body | None) -> list[Choice]:
    """Where `items` has to find the job's list by itself, those that it may have been meant to find instead."""
    calls = job.comparison.filters
    if not (body and calls) or calls[-1].name != "items" or calls[-1].options.get("selector"):
        return []
    found: list[Choice] = bench.process(_lists_for, job, pages_of(body)[0])
    return found[1:]


def filters_for(last: str, only: Sequence[str] = (), without: Sequence[str] = ()) -> list[Any]:
    """`last`, on the parts that the selectors choose."""
    filters: list[Any] = []
    if without:
        filters.append({"css": {"selector": ", ".join(only) or "html", "exclude": ", ".join(without)}})
    elif only:
        filters.append({"css": ", ".join(only)})
    if last:
        filters.append(last)
    return filters


# What follows runs in a worker process


def suggest(job: Job, body: Body) -> Suggestion:
    payload = _payload(job, body)
    if is_sitemap(payload.data):
        return Suggestion("items")
    kind = documents.kind_of(payload)
    if kind and kind != "binary" and _has_text(payload, kind):
        return Suggestion("content", is_document=True)
    if kind or payload.is_binary or not payload.text.strip():
        return Suggestion()
    text = payload.text.strip()
    if _works(feed, payload):
        return Suggestion("feed", _name(job, _feed_title(text)))
    if text.startswith(("{", "[")) and _works(load_json, text):
        return Suggestion("format-json", lists=tuple(lists_in(payload)))
    if "html" not in body.content_type.lower() and "<html" not in text[:_HEAD].lower():
        return Suggestion()
    root = trees.parse(text, "html")
    return Suggestion(
        "content",
        name=_name(job, root.findtext(".//title")),
        offers=_offers(payload),
        lists=tuple(lists_in(payload)),
        feed=_advertised_feed(root, body.url),
        needs_browser=not job.browser and _needs_browser(payload),
    )


def _needs_browser(payload: Payload) -> bool:
    html = payload.text
    if error_pages.recognise(payload.data, payload.content_type, "", "") or stubs.lacks_content(html, payload.url):
        return True
    return "<script" in html.lower() and (stubs.may_be_shell(html) or not _works(content, payload))


def _refuse_gate(job: Job, body: Body) -> None:
    """A sign-in or consent form needs keys that only the user can give. A challenge may yet let a browser in."""
    cause = error_pages.recognise(body.data or b"", body.content_type, body.url, job.url)
    if cause == error_pages.CHALLENGE and job.browser:
        raise CheckError("the site sent a bot challenge, also to a browser; the job needs your browser's cookie_file")
    if cause and cause != error_pages.CHALLENGE:
        raise CheckError(cause)
    if "html" in body.content_type.lower() and error_pages.asks_to_sign_in(_payload(job, body).text, job.url):
        raise CheckError("the site shows a sign-in form in the page's place; the job needs a cookie_file, or steps")


def _lists_for(job: Job, body: Body) -> list[Choice]:
    payload = _payload(job, body)
    text = apply(job.comparison.filters[:-1], payload, allow_empty=True).text
    return lists_in(replace(payload, content=text))


def _selector_containing(job: Job, body: Body, text: str) -> str:
    return picking.selector_containing(_payload(job, body).text, text)


def _payload(job: Job, body: Body) -> Payload:
    return Payload(body.data or b"", job, body.content_type, body.url)


def _works(function: Callable[[Any], object], content: object) -> bool:
    try:
        function(content)
    except CheckError:
        return False
    return True


def _has_text(payload: Payload, kind: documents.Kind) -> bool:
    """An encrypted document has none, nor has an archive. Such a file is watched by its bytes."""
    try:
        return not documents.read(payload, kind).text.startswith(documents.BY_BYTES)
    except CheckError:
        return False


def _offers(payload: Payload) -> tuple[Offer, ...]:
    """The entries of a list have prices too, so there a price comes second."""
    offers: list[Offer] = []
    if is_list_page(payload):
        offers.append("items")
    with contextlib.suppress(CheckError):
        has_amount = price(payload)[0].isdigit()
        if has_amount or not offers:  # a list's "Not available" is no product that has sold out
            offers.append("price")
    return tuple(offers)


def _advertised_feed(root: Any, base: str) -> str:
    for href in root.xpath(_FEED_LINKS):
        if "[" in href:  # urljoin would take it for a broken IPv6 address
            continue
        link = urljoin(base, href.strip())
        if link.startswith(("http://", "https://")):
            return str(link).replace("${", "$%7B")  # a page must not name a variable
    return ""


def _feed_title(text: str) -> object:
    if text.startswith("{"):
        return load_json(text).get("title")
    return trees.parse(text, "html").findtext(".//title")


def _name(job: Job, title: object) -> str:
    name = job.secrets.redact(str(title or "")).replace("<![CDATA[", "").replace("]]>", "")
    return one_line(name.replace("${", "{"), _LONGEST_NAME)
