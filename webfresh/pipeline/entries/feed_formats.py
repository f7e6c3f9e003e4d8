"""The entries of RSS, RDF, Atom and JSON Feed, with their fields as they are written."""

import html
import re
from functools import lru_cache
from typing import Any, NamedTuple

from lxml import etree

from webfresh.errors import CheckError
from webfresh.pipeline.filters import repair
from webfresh.pipeline.filters.data import load_json
from webfresh.pipeline.filters.trees import Element
from webfresh.util.text import storable

_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|rdf)[\s>/]", re.I)
_HOLDERS = ("channel", "feed", "items", "rdf", "rss", "item", "entry")
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"


class Written(NamedTuple):
    id: str
    title: str
    link: str
    date: str
    summary: str
    content: str
    base: str = ""  # of a relative link


def entries(source: str) -> list[Written]:
    if source.startswith("{"):
        return _of_json(source)
    start = _ROOT.search(source, 0, 10_000)
    if not start or re.search(r"<html\b", source[: start.start()], re.I):
        raise CheckError("this is not a feed" + (", but a web page" if "<html" in source[:5000].lower() else ""))
    root, is_repaired = repair.parse(source, start)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
    found = [each for each in root.iter("{*}item", "{*}entry") if _split(each.getparent().tag)[1] in _HOLDERS]
    if (is_repaired or not found) and len(found) < (expected := repair.count_entries(source)):
        raise CheckError(f"the feed is so malformed that only {len(found)} of its {expected} entries can be read")
    if not found and _split(root.tag)[1] != "feed" and root.find("{*}channel") is None:
        raise CheckError("this is not a feed, as it has no channel")
    return [_of_element(each) for each in found]


def _of_json(source: str) -> list[Written]:
    feed = load_json(source)
    if "jsonfeed.org" not in str(feed.get("version")) or not isinstance(feed.get("items"), list):
        raise CheckError("this is JSON, but not a JSON Feed")
    return [_of_object(item) for item in feed["items"] if isinstance(item, dict)]


def _of_object(item: dict[str, Any]) -> Written:
    def first(*names: str) -> str:
        return next((storable(str(item[name])) for name in names if item.get(name) not in (None, "")), "")

    link, date = first("url", "external_url"), first("date_modified", "date_published")
    return Written(first("id"), first("title"), link, date, first("summary"), first("content_html", "content_text"))


def _of_element(entry: Element) -> Written:
    """A field of the entry's own namespace goes before an extension's, such as itunes:title."""
    space = _split(entry.tag)[0]
    fields: dict[str, str] = {}
    links: dict[str, str] = {}
    for child in entry:
        prefix, name = _split(child.tag)
        if name == "link" and "href" in child.attrib:
            links.setdefault(child.get("rel", "alternate"), child.get("href"))
        elif name == "enclosure":
            links.setdefault(name, child.get("url", ""))
        elif name == "group":  # Media RSS
            fields.setdefault(":description", child.findtext("{*}description", ""))
        elif text := _inner(child):
            fields.setdefault(name if prefix in (space, "") else f":{name}", text)

    def first(*names: str) -> str:
        return next(filter(None, map(fields.get, names)), "")

    identity = first("guid", "id", ":id") or entry.get(_ABOUT, "")
    address = identity if identity.startswith(("http://", "https://")) else ""
    return Written(
        identity,
        first("title", ":title"),
        first("link") or links.get("alternate") or address or links.get("enclosure") or next(iter(links.values()), ""),
        first("updated", "modified", ":updated", "pubdate", "published", "issued", ":date", ":published"),
        first("description", "summary", ":description", ":summary"),
        first(":encoded", "content", ":body"),
        entry.base or "",
    )


def _inner(element: Element) -> str:
    """An element's text, with any markup that stands unescaped in it."""
    if not len(element):
        return str(element.text or "").strip()
    parts = (etree.tostring(child, encoding="unicode") for child in element)
    markup = html.escape(element.text or "", quote=False) + "".join(parts)
    return (markup if "xhtml" in element.get("type", "") else html.unescape(markup)).strip()


@lru_cache(maxsize=1024)
def _split(tag: str) -> tuple[str, str]:
    """A tag's namespace, or its prefix if the feed forgot to declare that, and its name."""
    space, _, name = tag.rpartition("}" if "}" in tag else ":")
    return space, name.lower()
