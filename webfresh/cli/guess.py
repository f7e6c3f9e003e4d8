"""Chooses a name and filters for `--add`, from what a URL serves."""

from typing import Any
from urllib.parse import urljoin

from webfresh.errors import CheckError
from webfresh.model.job import Job
from webfresh.model.responses import Body
from webfresh.pipeline.entries.feed import feed
from webfresh.pipeline.filters import trees
from webfresh.pipeline.filters.data import load_json
from webfresh.pipeline.filters.document import Document
from webfresh.pipeline.filters.html_text import html2text
from webfresh.util.text import one_line

_FEED_LINKS = (
    "//link[contains(@rel, 'alternate')]"
    "[contains(@type, 'rss') or contains(@type, 'atom') or contains(@type, 'feed+json')]/@href"
)


def guess(job: Job, body: Body | None) -> tuple[dict[str, Any], str | None]:
    """The keys to add to the job, and the feed that a page advertises."""
    assert body
    document = Document(body.data or b"", job, body.content_type, body.url)
    if document.is_binary or job.comparison.filters or not (text := document.text.strip()):
        return {}, None
    if _works(feed, document):
        title = load_json(text).get("title") if text.startswith("{") else trees.parse(text, "html").findtext(".//title")
        return {"name": _name(job, title), "filters": ["feed"]}, None
    if text.startswith(("{", "[")) and _works(load_json, text):
        return {"filters": ["format-json"]}, None
    if "html" not in body.content_type.lower() and "<html" not in text[:2000].lower():
        return {}, None
    root = trees.parse(text, "html")
    links = [urljoin(body.url, href.strip()) for href in root.xpath(_FEED_LINKS) if "[" not in href]
    advertised = next((link.replace("${", "$%7B") for link in links if link.startswith(("http://", "https://"))), None)
    needs_browser = "<script" in text.lower() and not _works(html2text, document)
    return {
        "name": _name(job, root.findtext(".//title")),
        "use_browser": needs_browser,
        "filters": ["html2text"],
    }, advertised


def _works(function: Any, content: object) -> bool:
    try:
        function(content)
    except CheckError:
        return False
    return True


def _name(job: Job, title: object) -> str:
    return one_line(job.secrets.redact(str(title or "")).replace("<![CDATA[", "").replace("]]>", ""), 80)
