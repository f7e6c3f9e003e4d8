"""`feed`: the entries of an RSS, RDF, Atom or JSON feed."""

import html
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urljoin

from webfresh.errors import CheckError
from webfresh.filters.document import Document, Feed, Item
from webfresh.model import Entry
from webfresh.text import encode
from webfresh.values import Regex

_SUMMARY = 240
_ROOT = re.compile(r"<(?:[\w.-]+:)?(rss|feed|rdf)[\s>/]", re.I)
_DECLARATION = re.compile(r"<\?xml[^<>]*>")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|code|u|sub|sup)(?:\s[^<>]*)?>", re.I)
_TAG = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[a-zA-Z/!][^<>]*>", re.S | re.I)
_TTL = re.compile(r"<ttl>\s*([0-9]{1,9})\s*</ttl>")


def feed(
    document: Document, *, new_only: bool = False, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()
) -> str:
    source = document.text.strip()
    items = []
    for entry in _entries(source):
        title, text = _title(entry), _text(entry)
        link = str(entry.get("link") or next((each.get("url") for each in entry.get("enclosures") or ()), "")).strip()
        whole = f"{title}\n{link}\n{text}" if include or exclude else ""
        wanted = (not include or _any(include, whole)) and not _any(exclude, whole)
        date = str(entry.get("updated") or entry.get("published") or "")
        items.append(Item(str(entry.get("id") or "").strip(), title, _absolute(document.url, link), date, text, wanted))
    ttl = _TTL.search(source, 0, 10_000)
    document.feed = Feed(items, new_only, int(ttl[1]) * 60 if ttl else 0)
    return "\n".join(lines(summarise(item) for item in items if item.wanted))


def summarise(item: Item, *, updated: bool = False) -> Entry:
    summary = item.text if len(item.text) <= _SUMMARY else item.text[:_SUMMARY].rsplit(" ", 1)[0] + "…"
    return Entry(item.id, item.title, item.link, item.date, summary, updated)


def lines(entries: Iterable[Entry]) -> list[str]:
    found = []
    for entry in entries:
        found.append((entry.title or "(no title)") + (" (updated)" if entry.updated else ""))
        found += [f"  {detail}" for detail in (entry.link, entry.date, entry.summary) if detail]
    return found


def _entries(source: str) -> list[Any]:
    import fastfeedparser

    expected = 0
    if not source.startswith("{"):
        source, expected = _as_xml(source)
    elif "jsonfeed.org" not in source:
        raise CheckError("this is JSON, but not a JSON Feed")
    try:
        # As bytes: the parser would fetch a text that looks like a URL.
        entries: list[Any] = fastfeedparser.parse(encode(source), include_tags=False, include_media=False)["entries"]
    except ValueError as error:
        raise CheckError(f"this is not a feed: {error}") from None
    if len(entries) < expected:
        raise CheckError(f"the feed is so malformed that only {len(entries)} of its {expected} entries can be read")
    return entries


def _as_xml(source: str) -> tuple[str, int]:
    """The feed, mended if it is not well-formed; and then, the number of entries that it should give."""
    from webfresh.filters import sloppy, trees

    root = _ROOT.search(source, 0, 10_000)
    if not root or re.search(r"<html\b", source[: root.start()], re.I):
        raise CheckError("this is not a feed" + (", but a web page" if "<html" in source[:5000].lower() else ""))
    source = _DECLARATION.sub("", source, count=1).lstrip()
    try:
        trees.parse(source, "xml")
    except CheckError:
        # The parser recovers what it can, and would give half an entry as an update.
        if not re.search(rf"</(?:[\w.-]+:)?{root[1]}\s*>", source, re.I):
            raise CheckError("the feed is cut short") from None
        source = sloppy.mend_markup(sloppy.mend_characters(source))
        return source, sloppy.count_entries(source)
    return source, 0


def _title(entry: Any) -> str:
    # Only known tags go: a title such as "Vec<T>" is plain text.
    return " ".join(html.unescape(_INLINE_TAG.sub("", str(entry.get("title") or ""))).split())


def _text(entry: Any) -> str:
    """The summary, and after it the content if that says more, so that an edit to either is seen."""
    described = str(entry.get("description") or "")
    whole = " ".join([str(part.get("value") or "") for part in entry.get("content") or ()])
    if whole in ("", described):
        return _plain(described)
    summary, content = _plain(described), _plain(whole)
    return content if content.startswith(summary[:80]) else f"{summary} {content}".strip()


def _plain(text: str) -> str:
    if "<" in text:
        text = _TAG.sub(" ", _INLINE_TAG.sub("", text))
    return _spaced(html.unescape(text))


def _spaced(text: str) -> str:
    """With single spaces. To split a long text into words is the slowest step, and often needless."""
    text = text.strip()
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def _absolute(base: str, link: str) -> str:
    try:
        return " ".join((link if not link or link.startswith(("https://", "http://")) else urljoin(base, link)).split())
    except ValueError:
        return ""


def _any(patterns: tuple[str, ...], text: str) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)
