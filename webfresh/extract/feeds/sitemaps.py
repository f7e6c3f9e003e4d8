"""Sitemaps and their indexes, in the XML and text forms of sitemaps.org."""

import re

from webfresh.errors import CheckError
from webfresh.extract import repair
from webfresh.extract.feeds.cleaning import spaced
from webfresh.extract.feeds.dates import normal_date
from webfresh.extract.feeds.links import absolute
from webfresh.extract.feeds.unpacking import start_of
from webfresh.model.entries import Item
from webfresh.util.text import decode

_HEAD = 10_000
_ROOT = re.compile(r"<(?:[\w.-]+:)?(urlset|sitemapindex)[\s>/]")
_URL_LINES = re.compile(r"\s*+(?>(?:https?://\S++[^\S\n]*+(?:\n\s*+|\Z))+)")


def is_sitemap(data: bytes) -> bool:
    """Whether a body, gzipped or not, starts as an XML sitemap or an index of them."""
    try:
        return bool(_root(decode(start_of(data, _HEAD), "text/xml")))
    except CheckError:
        return False


def read_sitemap(source: str, url: str, *, dated: bool) -> tuple[list[Item], bool] | None:
    """The URLs, and whether they are those of other sitemaps. None if this is no sitemap.

    With `dated`, lastmod is an item's text, so that a new one is an update.
    """
    if not (start := _root(source)):
        return (
            ([Item(link, link, link, "", "") for link in source.split()], False)
            if _URL_LINES.fullmatch(source)
            else None
        )
    found = []
    for entry in repair.parse(source, start)[0].iter("{*}url", "{*}sitemap"):
        link = modified = title = ""
        for field in entry:
            tag = str(field.tag)
            if tag.endswith("loc"):
                link = link or absolute(url, field.text or "")
            elif dated and tag.endswith("lastmod"):
                modified = f"modified {normal_date((field.text or '').strip())}"
            elif tag.endswith("news"):
                title = spaced(field.findtext("{*}title", ""))
        if link:
            found.append(Item(link, title or link, link, "", modified))
    return found, start[1] == "sitemapindex"


def _root(source: str) -> re.Match[str] | None:
    start = _ROOT.search(source, 0, _HEAD)
    return None if start and re.search(r"(?i)<(?:html|body)\b|^\s*[\[{]", source[: start.start()]) else start
