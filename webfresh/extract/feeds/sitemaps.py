"""Sitemaps and their indexes, in the XML and text forms of sitemaps.org; and the gzip files that they come in."""

import gzip
import io
import re
import zlib
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.extract import repair
from webfresh.extract.feeds.fields import absolute, normal_date, spaced
from webfresh.extract.payload import Payload
from webfresh.extract.trees import Element
from webfresh.model.entries import Item
from webfresh.util.text import decode, human_size, read_at_most

_GZIP = b"\x1f\x8b"
_HEAD = 10_000  # characters within which the root element stands
_ROOT = re.compile(r"<(?:[\w.-]+:)?(urlset|sitemapindex)[\s>/]")
_QUOTING = re.compile(r"<(?:html|body)\b|^\s*[\[{]", re.I)
_URL_LINES = re.compile(r"\s*+(?>(?:https?://\S++[^\S\n]*+(?:\n\s*+|\Z))+)")


class Sitemap(NamedTuple):
    items: list[Item]
    is_index: bool = False  # its items are other sitemaps


def is_sitemap(data: bytes) -> bool:
    """Whether a body, gzipped or not, starts as an XML sitemap or an index of them."""
    try:
        return bool(_root(decode(_start_of(data, _HEAD), "text/xml")))
    except CheckError:
        return False


def read_sitemap(source: str, url: str, *, dated: bool) -> Sitemap | None:
    """None if this is no sitemap. With `dated`, lastmod is an item's text, so that a new one is an update."""
    start = _root(source)
    if start:
        root, _ = repair.parse(source, start)
        items = [_item(entry, url, dated) for entry in root.iter("{*}url", "{*}sitemap")]
        return Sitemap([item for item in items if item.link], is_index=start[1] == "sitemapindex")
    if _URL_LINES.fullmatch(source):
        return Sitemap([Item(link, link, link, "", "") for link in source.split()])
    return None


def _item(entry: Element, url: str, dated: bool) -> Item:
    link = modified = title = ""
    for field in entry:
        tag = str(field.tag)
        if tag.endswith("loc"):
            link = link or absolute(url, field.text or "")
        elif dated and tag.endswith("lastmod"):
            modified = f"modified {normal_date((field.text or '').strip())}"
        elif tag.endswith("news"):
            title = spaced(field.findtext("{*}title", ""))
    if not link and (entry.text or "").lstrip().startswith(("https://", "http://")):  # the <loc> was forgotten
        link = spaced(entry.text)
    return Item(link, title or link, link, "", modified)


def _root(source: str) -> re.Match[str] | None:
    """A page or a JSON document may quote a sitemap, and is none."""
    start = _ROOT.search(source, 0, _HEAD)
    if start and _QUOTING.search(source, 0, start.start()):
        return None
    return start


def unpacked(payload: Payload) -> Payload:
    """Feeds and sitemaps are often served as gzip files, with no Content-Encoding to say so."""
    if isinstance(payload.content, str) or not payload.content.startswith(_GZIP):
        return payload
    limit = payload.job.max_size
    data = _start_of(payload.content, limit + 1)
    if len(data) > limit:
        raise CheckError(f"the unpacked file is larger than max_size ({human_size(limit)})")
    return replace(payload, content=data)


def _start_of(data: bytes, size: int) -> bytes:
    """The first bytes of a file that may be gzipped."""
    if not data.startswith(_GZIP):
        return data[:size]
    try:
        with gzip.open(io.BytesIO(data)) as file:
            return read_at_most(file, size)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error):
        raise CheckError("the gzip file is damaged or cut short") from None
