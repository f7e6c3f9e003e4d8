"""The entries of RSS, RDF, Atom and JSON Feed."""

import html
import re
from functools import cache, lru_cache
from typing import Any, Literal

from lxml import etree

from webfresh.errors import CheckError
from webfresh.extract import repair
from webfresh.extract.feeds.cleaning import text_of, title_of
from webfresh.extract.feeds.dates import normal_date
from webfresh.extract.feeds.links import absolute
from webfresh.extract.trees import Element
from webfresh.model.entries import Item, Written
from webfresh.util.text import storable

_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|rdf|entry(?=\s[^<>]*/2005/Atom))[\s>/]", re.I)
_WRAPPING = r"(?is)(?>(?:<head\b.*?</head>|<(?!script|textarea|pre|code)[^<>]*>|\s)*)"
_TTL = re.compile(r"<ttl>\s*([0-9]{1,9})\s*</ttl>")
_HOLDERS = ("channel", "feed", "items", "rdf", "rss", "item", "entry")
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_FIELDS = (  # in the order of Written, each with the names that it may have, the best first
    "guid id :id",
    "title :title",
    "link",
    "updated modified :updated pubdate published issued :date :published",
    "description summary :description :summary",
    ":encoded content :body",
)
_PLACES = {name: (field, rank) for field, names in enumerate(_FIELDS) for rank, name in enumerate(names.split())}
_ID, _LINK, _SUMMARY = 0, 2, 4
_WORST = 99


def read_feed(source: str, url: str, *, start_only: bool) -> tuple[list[Item], int]:
    """The items, and the seconds for which the feed asks to be left alone."""
    items = []
    for entry in _entries(source):
        link = absolute(absolute(url, entry.base) if entry.base else url, entry.link)
        title, date, text = title_of(entry), normal_date(entry.date), text_of(entry, start_only=start_only)
        id_by: Literal["source", "link"] = "source" if entry.id else "link"
        items.append(Item(entry.id or link, title, link, date, text, True, id_by, entry, start_only))
    ttl = _TTL.search(source, 0, 10_000)
    return items, int(ttl[1]) * 60 if ttl else 0


def _entries(source: str) -> list[Written]:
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
    has_base, places = "xml:base" in source, cache(_Places)
    return [_of_element(each, places(each.tag), has_base) for each in found]


def _is_page(source: str, start: int) -> bool:
    """Some servers wrap a feed in <html><body>. A page that has text of its own merely quotes one."""
    if not re.search(r"<html\b", source[:start], re.I):
        return False
    return not (re.fullmatch(_WRAPPING, source[:start]) and repair.count_entries(source))


def _is_entry(element: Element) -> bool:
    parent = element.getparent()
    return parent is None or _split(parent.tag)[1] in _HOLDERS


def _of_json(source: str) -> list[Written]:
    from webfresh.filters.data import load_json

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


def _of_element(entry: Element, places: "_Places", has_base: bool) -> Written:
    """A field of the entry's own namespace goes before an extension's, such as itunes:title."""
    texts, ranks = [""] * len(_FIELDS), [_WORST] * len(_FIELDS)
    plain: tuple[str, ...] = ()
    for child in entry:
        field, rank = places[child.tag]
        if rank < ranks[field] and (text := _inner(child) if len(child) else (child.text or "").strip()):
            texts[field], ranks[field] = text, rank
            if places.is_atom and child.get("type") in ("text", "text/plain") and not len(child):
                plain += (Written._fields[field],)
    if not texts[_SUMMARY]:
        texts[_SUMMARY] = entry.findtext("{*}group/{*}description", "")  # Media RSS
    texts[_ID] = texts[_ID] or entry.get(_ABOUT, "")
    holder = entry
    if not texts[_LINK]:
        texts[_LINK], holder = _link(entry, texts[_ID])
    return Written._make((*texts, (holder.base or "") if has_base else "", plain))


def _link(entry: Element, identity: str) -> tuple[str, Element]:
    """Of an entry that has none as text; with the element whose xml:base it is relative to."""
    links: dict[str, tuple[str, Element]] = {}
    for child in entry:
        if (name := _split(child.tag)[1]) == "guid":
            identity *= child.get("isPermaLink", "").lower() != "false"
        elif name in ("link", "enclosure") and (address := child.get("href" if name == "link" else "url")):
            links.setdefault(child.get("rel", "alternate") if name == "link" else name, (address, child))
    if identity.startswith(("http://", "https://")):
        links["id"] = (identity, entry)
    return next((links[kind] for kind in ("alternate", "id", "enclosure", *links) if kind in links), ("", entry))


class _Places(dict[str, tuple[int, int]]):
    """The field and the rank of each tag within one kind of entry."""

    def __init__(self, entry: str) -> None:
        self._space, name = _split(entry)
        self.is_atom = name == "entry"

    def __missing__(self, tag: str) -> tuple[int, int]:
        space, name = _split(tag)
        return self.setdefault(tag, _PLACES.get(name if space in (self._space, "") else f":{name}", (0, _WORST)))


def _inner(element: Element) -> str:
    """An element's text, with the markup that stands unescaped in it."""
    parts = (etree.tostring(child, encoding="unicode") for child in element)
    markup = html.escape(element.text or "", quote=False) + "".join(parts)
    return (markup if "xhtml" in element.get("type", "") else html.unescape(markup)).strip()


@lru_cache(maxsize=1024)
def _split(tag: str) -> tuple[str, str]:
    """A tag's namespace, or its prefix if the feed forgot to declare that, and its name."""
    space, _, name = tag.rpartition("}" if "}" in tag else ":")
    return space, name.lower()
