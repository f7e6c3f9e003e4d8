"""The entries of RSS, RDF, Atom and JSON Feed."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree
from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.extract import repair
from webfresh.extract.feeds.fields import absolute, normal_date, text_of, title_of
from webfresh.extract.json_data import load_json
from webfresh.extract.trees import Element
from webfresh.model.entries import Enclosure, Item, Written
from webfresh.util.text import storable

_HEAD = 10_000  # characters within which the root element and the channel's own fields stand
_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|rdf|entry(?=\s[^<>]*/2005/Atom))[\s>/]", re.I)
_WRAPPING = r"(?is)(?>(?:<head\b.*?</head>|<(?!script|textarea|pre|code)[^<>]*>|\s)*)"
_TTL = re.compile(r"<ttl>\s*([0-9]{1,9})\s*</ttl>")
_HOLDERS = ("channel", "feed", "items", "rdf", "rss", "item", "entry")
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
# In the order of Written, each with the names that it may have, the best first. A colon marks an extension's.
_FIELDS = (
    "guid id :id",
    "title :title",
    "link",
    "updated modified :updated pubdate published issued :date :published",
    "description summary :description :summary",
    ":encoded content :body",
    ":creator author :author",
)
_RANKS = {name: (field, rank) for field, names in enumerate(_FIELDS) for rank, name in enumerate(names.split())}
_ID = Written._fields.index("id")
_LINK = Written._fields.index("link")
_SUMMARY = Written._fields.index("summary")
_AUTHOR = Written._fields.index("author")
_MAIL_AND_NAME = re.compile(r"\S+@\S+ \((.+)\)")  # as RSS writes an author
_LONGEST_AUTHOR = 500
_NO_RANK = 99


def read_feed(source: str, url: str, *, start_only: bool = False) -> list[Item]:
    """With `start_only`, an item has only as much of its text as a summary shows."""
    if source.startswith("{"):
        return [_item(entry, url, start_only) for entry in _json_entries(source)]
    return [_item(entry, url, start_only) for entry in _xml_entries(source)]


def time_to_live(source: str) -> int:
    """The seconds for which a feed asks to be left alone."""
    minutes = _TTL.search(source, 0, _HEAD)
    if not minutes:
        return 0
    return int(minutes[1]) * 60


def _item(entry: Written, url: str, start_only: bool) -> Item:
    if entry.base:
        url = absolute(url, entry.base)
    link = absolute(url, entry.link)
    if entry.enclosures:
        files = (replace(each, url=absolute(url, each.url)) for each in entry.enclosures)
        entry = entry._replace(enclosures=tuple(files))
    return Item(
        entry.id or link,
        title_of(entry),
        link,
        normal_date(entry.date),
        text_of(entry, start_only=start_only),
        id_by="source" if entry.id else "link",
        written=entry,
        is_start=start_only,
    )


def _json_entries(source: str) -> list[Written]:
    feed = load_json(source)
    if "jsonfeed.org" not in str(feed.get("version")) or not isinstance(feed.get("items"), list):
        raise CheckError("this is JSON, but not a JSON Feed")
    return [_of_object(item) for item in feed["items"] if isinstance(item, dict)]


def _of_object(item: dict[str, Any]) -> Written:
    def first(*names: str) -> str:
        return next((storable(str(item[name])) for name in names if item.get(name) not in (None, "")), "")

    link = first("url", "external_url")
    date = first("date_modified", "date_published")
    authors = [each for each in (*_objects(item.get("authors")), *_objects(item.get("author"))) if each.get("name")]
    author = storable(", ".join(dict.fromkeys(str(each["name"]) for each in authors)))
    enclosures = tuple(
        _enclosure(*(storable(str(each.get(name, ""))) for name in ("url", "mime_type", "size_in_bytes")))
        for each in _objects(item.get("attachments"))
    )
    entry = Written(
        first("id"), first("title"), link, date, first("summary"), first("content_html"), author, enclosures=enclosures
    )
    if entry.content:
        return entry
    return entry._replace(content=first("content_text"), plain=("content",))


def _objects(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        value = [value]
    return [each for each in value if isinstance(each, dict)]


def _enclosure(url: str, media_type: str, length: str) -> Enclosure:
    if re.fullmatch(r"\s*[0-9]{1,15}\s*", length):
        return Enclosure(url, media_type.strip(), int(length))
    return Enclosure(url, media_type.strip())


def _xml_entries(source: str) -> list[Written]:
    start = _ROOT.search(source, 0, _HEAD)
    if not start or _is_page(source, start.start()):
        if "<html" in source[:_HEAD].lower():
            raise CheckError("this is not a feed, but a web page")
        raise CheckError("this is not a feed")
    root, is_repaired = repair.parse(source, start)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
    found = [element for element in root.iter("{*}item", "{*}entry") if _is_entry(element)]
    if is_repaired or not found:
        expected = repair.count_entries(source)
        if len(found) < expected:
            raise CheckError(f"the feed is so malformed that only {len(found)} of its {expected} entries can be read")
    if not found and _split(root.tag)[1] != "feed" and root.find(".//{*}channel") is None:
        raise CheckError("this is not a feed, as it has no channel")
    has_base = "xml:base" in source
    has_enclosures = "enclosure" in source
    return [_of_element(element, has_base, has_enclosures) for element in found]


def _is_page(source: str, start: int) -> bool:
    """Some servers wrap a feed in <html><body>. A page that has text of its own merely quotes one."""
    if not re.search(r"<html\b", source[:start], re.I):
        return False
    return not (re.fullmatch(_WRAPPING, source[:start]) and repair.count_entries(source))


def _is_entry(element: Element) -> bool:
    parent = element.getparent()
    return parent is None or _split(parent.tag)[1] in _HOLDERS


def _of_element(entry: Element, has_base: bool, has_enclosures: bool) -> Written:
    """Each field from the child of the best rank that has any text."""
    entry_tag = entry.tag
    is_atom = _split(entry_tag)[1] == "entry"
    texts = [""] * len(_FIELDS)
    ranks = [_NO_RANK] * len(_FIELDS)
    plain: tuple[str, ...] = ()
    for child in entry:
        field, rank = _field_and_rank(entry_tag, child.tag)
        if rank >= ranks[field]:
            continue
        if field == _AUTHOR:
            text = _author(child)
        else:
            text = _text(child)
        if text:
            texts[field] = text
            ranks[field] = rank
            if is_atom and child.get("type") in ("text", "text/plain") and not len(child):
                plain += (Written._fields[field],)
    texts[_SUMMARY] = texts[_SUMMARY] or entry.findtext("{*}group/{*}description", "")  # Media RSS
    texts[_ID] = texts[_ID] or entry.get(_ABOUT, "")
    link_holder = entry
    if not texts[_LINK]:
        texts[_LINK], link_holder = _link(entry, texts[_ID])
    base = ""
    if has_base:
        base = link_holder.base or ""
    enclosures: tuple[Enclosure, ...] = ()
    if has_enclosures:
        enclosures = tuple(_enclosures(entry))
    return Written._make((*texts, base, plain, enclosures))


def _author(element: Element) -> str:
    if len(element):
        return str(element.findtext("{*}name", "")).strip()
    name = (element.text or "").strip()
    if name.endswith(")"):
        return _MAIL_AND_NAME.sub(r"\1", name[:_LONGEST_AUTHOR])
    return name


def _enclosures(entry: Element) -> Iterator[Enclosure]:
    for child in entry.iterchildren("{*}enclosure", "{*}link"):
        url = child.get("url")
        if child.get("rel") == "enclosure":
            url = child.get("href")
        if url:
            yield _enclosure(url, child.get("type", ""), child.get("length", ""))


def _link(entry: Element, identity: str) -> tuple[str, Element]:
    """The link of an entry that has none as text, and the element whose xml:base it is relative to."""
    links: dict[str, tuple[str, Element]] = {}
    for child in entry:
        name = _split(child.tag)[1]
        if name == "guid" and child.get("isPermaLink", "").lower() == "false":
            identity = ""
        elif name == "link" and child.get("href"):
            links.setdefault(child.get("rel", "alternate"), (child.get("href"), child))
        elif name == "enclosure" and child.get("url"):
            links.setdefault("enclosure", (child.get("url"), child))
    if identity.startswith(("http://", "https://")):
        links["id"] = (identity, entry)
    for kind in ("alternate", "id", "enclosure", *links):
        if kind in links:
            return links[kind]
    return "", entry


@lru_cache(maxsize=1024)
def _field_and_rank(entry_tag: str, tag: str) -> tuple[int, int]:
    """A field of the entry's own namespace goes before an extension's, such as itunes:title."""
    namespace, name = _split(tag)
    if namespace not in ("", _split(entry_tag)[0]):
        name = f":{name}"
    return _RANKS.get(name, (0, _NO_RANK))


def _text(element: Element) -> str:
    """An element's text, with the markup that stands unescaped in it."""
    text: str = element.text or ""
    if len(element):
        text = html.escape(text, quote=False) + "".join(etree.tostring(child, encoding="unicode") for child in element)
        if "xhtml" not in element.get("type", ""):
            text = html.unescape(text)
    return text.strip()


@lru_cache(maxsize=1024)
def _split(tag: str) -> tuple[str, str]:
    """A tag's namespace, or its prefix if the feed forgot to declare that, and its name."""
    namespace, brace, name = tag.rpartition("}")
    if not brace:
        namespace, _, name = tag.rpartition(":")
    return namespace, name.lower()
