"""The entries of RSS, RDF, Atom and JSON Feed, with their fields as they are written."""

import html
import re
from functools import lru_cache
from typing import Any

from lxml import etree

from webfresh.errors import CheckError
from webfresh.model.entries import Written
from webfresh.pipeline.filters import repair
from webfresh.pipeline.filters.data import load_json
from webfresh.pipeline.filters.trees import Element
from webfresh.util.text import storable

_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|rdf|entry(?=\s[^<>]*/2005/Atom))[\s>/]", re.I)
_WRAPPING = re.compile(r"(?>(?:<head\b.*?</head>|<(?!script|textarea|pre|code)[^<>]*>|\s)*)", re.I | re.S)
_HOLDERS = ("channel", "feed", "items", "rdf", "rss", "item", "entry")
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_FIELDS = (
    ("guid", "id", ":id"),
    ("title", ":title"),
    ("updated", "modified", ":updated", "pubdate", "published", "issued", ":date", ":published"),
    ("description", "summary", ":description", ":summary"),
    (":encoded", "content", ":body"),
)
_READ = {"link", *(name for names in _FIELDS for name in names)}
_LINKS = ("own", "alternate", "id", "enclosure")  # the best first


def entries(source: str) -> list[Written]:
    if source.startswith("{"):
        return _of_json(source)
    start = _ROOT.search(source, 0, 10_000)
    if not start or _is_page(source, start.start()):
        raise CheckError("this is not a feed" + (", but a web page" if "<html" in source[:5000].lower() else ""))
    root, is_repaired = repair.parse(source, start)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
    found = [each for each in root.iter("{*}item", "{*}entry") if _is_entry(each)]
    if (is_repaired or not found) and len(found) < (expected := repair.count_entries(source)):
        raise CheckError(f"the feed is so malformed that only {len(found)} of its {expected} entries can be read")
    if not found and _split(root.tag)[1] != "feed" and root.find(".//{*}channel") is None:
        raise CheckError("this is not a feed, as it has no channel")
    has_base = "xml:base" in source
    return [_of_element(each, has_base) for each in found]


def _is_page(source: str, start: int) -> bool:
    """Some servers wrap a feed in <html><body>. A page that has text of its own merely quotes one."""
    if not re.search(r"<html\b", source[:start], re.I):
        return False
    return not (_WRAPPING.fullmatch(source, 0, start) and repair.count_entries(source))


def _is_entry(element: Element) -> bool:
    parent = element.getparent()
    return parent is None or _split(parent.tag)[1] in _HOLDERS


def _of_json(source: str) -> list[Written]:
    feed = load_json(source)
    if "jsonfeed.org" not in str(feed.get("version")) or not isinstance(feed.get("items"), list):
        raise CheckError("this is JSON, but not a JSON Feed")
    return [_of_object(item) for item in feed["items"] if isinstance(item, dict)]


def _of_object(item: dict[str, Any]) -> Written:
    def first(*names: str) -> str:
        return next((storable(str(item[name])) for name in names if item.get(name) not in (None, "")), "")

    link, date = first("url", "external_url"), first("date_modified", "date_published")
    content = first("content_html", "content_text")
    plain = () if first("content_html") else ("content",)
    return Written(first("id"), first("title"), link, date, first("summary"), content, plain=plain)


def _of_element(entry: Element, has_base: bool) -> Written:
    """A field of the entry's own namespace goes before an extension's, such as itunes:title."""
    own = entry.tag
    fields: dict[str, str] = {}
    links: dict[str, tuple[str, Element]] = {}
    plain: tuple[str, ...] = ()
    for child in entry:
        name = _field(own, child.tag)
        if name in ("link", ":link") and (href := child.get("href")) is not None:
            links.setdefault(child.get("rel", "alternate"), (href, child))
        elif name in ("enclosure", ":enclosure"):
            links.setdefault("enclosure", (child.get("url", ""), child))
        elif name in ("group", ":group"):  # Media RSS
            fields.setdefault(":description", child.findtext("{*}description", ""))
        elif name in _READ and name not in fields and (text := _inner(child)):
            fields[name] = text
            if name == "link":
                links["own"] = (text, child)
            elif name == "guid":
                if child.get("isPermaLink", "").lower() == "false":
                    links["id"] = ("", child)
            elif child.get("type") in ("text", "text/plain") and not len(child):
                plain += (name,)

    identity, title, date, summary, content = [next(filter(None, map(fields.get, names)), "") for names in _FIELDS]
    identity = identity or entry.get(_ABOUT, "")
    if identity.startswith(("http://", "https://")):
        links.setdefault("id", (identity, entry))
    link, holder = next((links[kind] for kind in (*_LINKS, *links) if kind in links and links[kind][0]), ("", entry))
    return Written(identity, title, link, date, summary, content, (holder.base or "") if has_base else "", plain)


@lru_cache(maxsize=1024)
def _field(entry: str, child: str) -> str:
    """A child's name, after a colon if it is of another namespace than its entry."""
    space, name = _split(child)
    return name if space in (_split(entry)[0], "") else f":{name}"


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
