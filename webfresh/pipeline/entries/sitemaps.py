"""Sitemaps and their indexes, in the XML and text forms of sitemaps.org."""

import re
from typing import NamedTuple

from webfresh.errors import CheckError
from webfresh.pipeline.entries.unpacking import start_of
from webfresh.pipeline.filters import repair
from webfresh.util.text import decode

_HEAD = 10_000
_ROOT = re.compile(r"<(?:[\w.-]+:)?(urlset|sitemapindex)[\s>/]")
_URL_LINES = re.compile(r"\s*(?:https?://\S+\s*?(?:\n\s*|\Z))++")


class Location(NamedTuple):
    url: str
    modified: str = ""
    title: str = ""  # only a news sitemap has one


def is_sitemap(data: bytes) -> bool:
    """Whether a body, gzipped or not, starts as an XML sitemap or an index of them."""
    try:
        return bool(_root(decode(start_of(data, _HEAD), "text/xml")))
    except CheckError:
        return False


def read_sitemap(source: str) -> tuple[list[Location], bool] | None:
    """The locations, and whether they are those of other sitemaps. None if this is no sitemap."""
    if not (start := _root(source)):
        return ([Location(url) for url in source.split()], False) if _URL_LINES.fullmatch(source) else None
    root = repair.parse(source, start)[0]
    found = []
    for entry in root.iter("{*}url", "{*}sitemap"):
        url = modified = title = ""
        for field in entry.iterchildren("{*}loc", "{*}lastmod", "{*}news"):
            if field.tag.endswith("loc"):
                url = url or (field.text or "").strip()
            elif field.tag.endswith("lastmod"):
                modified = (field.text or "").strip()
            else:
                title = field.findtext("{*}title", "")
        if url:
            found.append(Location(url, modified, title))
    return found, start[1] == "sitemapindex"


def _root(source: str) -> re.Match[str] | None:
    start = _ROOT.search(source, 0, _HEAD)
    return None if start and re.search(r"(?i)<(?:html|body)\b|^\s*[\[{]", source[: start.start()]) else start
