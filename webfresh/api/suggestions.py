"""The ways to watch what a URL serves."""

from typing import Any, Literal, NamedTuple
from urllib.parse import urljoin

from webfresh.errors import CheckError
from webfresh.extract import trees
from webfresh.extract.document import Document
from webfresh.extract.picking import selector_containing
from webfresh.filters.content import content
from webfresh.filters.data import load_json
from webfresh.filters.feed import feed
from webfresh.filters.items import is_list_page, is_sitemap
from webfresh.filters.price import is_product_page
from webfresh.model.job import Job
from webfresh.model.responses import Body
from webfresh.util.text import one_line

_FEED_LINKS = (
    "//link[contains(@rel, 'alternate')]"
    "[contains(@type, 'rss') or contains(@type, 'atom') or contains(@type, 'feed+json')]/@href"
)


class Suggestion(NamedTuple):
    filter: str = ""  # the one that misses nothing; empty if the body is best taken as it is
    name: str = ""
    offer: Literal["", "price", "items"] = ""  # a narrower filter that suits the page
    feed: str = ""  # the URL of one that the page advertises
    needs_browser: bool = False

    @property
    def is_page(self) -> bool:
        return self.filter == "content"


def suggest(job: Job, body: Body) -> Suggestion:
    document = Document(body.data or b"", job, body.content_type, body.url)
    if is_sitemap(document.data):
        return Suggestion("items")
    if document.is_binary or not (text := document.text.strip()):
        return Suggestion()
    if _works(feed, document):
        title = load_json(text).get("title") if text.startswith("{") else trees.parse(text, "html").findtext(".//title")
        return Suggestion("feed", _name(job, title))
    if text.startswith(("{", "[")) and _works(load_json, text):
        return Suggestion("format-json")
    if "html" not in body.content_type.lower() and "<html" not in text[:2000].lower():
        return Suggestion()
    root = trees.parse(text, "html")
    links = [urljoin(body.url, href.strip()) for href in root.xpath(_FEED_LINKS) if "[" not in href]
    return Suggestion(
        "content",
        _name(job, root.findtext(".//title")),
        "price" if is_product_page(text) else "items" if is_list_page(document) else "",
        next((link.replace("${", "$%7B") for link in links if link.startswith(("http://", "https://"))), ""),
        not job.browser and "<script" in text.lower() and not _works(content, document),
    )


def selector_with(job: Job, body: Body, text: str) -> str:
    """For the part of the page that shows this text."""
    return selector_containing(Document(body.data or b"", job, body.content_type, body.url).text, text)


def _works(function: Any, content: object) -> bool:
    try:
        function(content)
    except CheckError:
        return False
    return True


def _name(job: Job, title: object) -> str:
    name = job.secrets.redact(str(title or "")).replace("<![CDATA[", "").replace("]]>", "")
    return one_line(name.replace("${", "{"), 80)
