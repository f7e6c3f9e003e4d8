"""`feed`: the entries of an RSS, RDF, Atom or JSON feed."""

import html
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from webfresh.model.entries import Entries, Entry, Item
from webfresh.model.values import Regex
from webfresh.pipeline.filters.document import Document

if TYPE_CHECKING:
    from webfresh.pipeline.entries.feed_formats import Written

_SUMMARY = 240
_SIGN_OF_HTML = re.compile(r"</[a-z]|<(?:a|br|div|hr|img|li|p)[\s/>]", re.I)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|code|u|sub|sup)(?:\s[^<>]*)?>", re.I)
_TAG = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[a-zA-Z/!][^<>]*>", re.S | re.I)
_WRAPPER = re.compile(r"</?(?:\w+:)?div(?:\s[^<>]*)?>")
_TTL = re.compile(r"<ttl>\s*([0-9]{1,9})\s*</ttl>")


def feed(
    document: Document, *, new_only: bool = False, include: tuple[Regex, ...] = (), exclude: tuple[Regex, ...] = ()
) -> Entries:
    from webfresh.pipeline.entries.feed_formats import entries

    source = document.text.strip()
    items = []
    for entry in entries(source):
        title, link, text = _title(entry.title), _absolute(document.url, entry), _text(entry)
        whole = f"{title}\n{link}\n{text}" if include or exclude else ""
        wanted = (not include or _any(include, whole)) and not _any(exclude, whole)
        items.append(Item(entry.id or link, title, link, _date(entry.date), text, wanted))
    ttl = _TTL.search(source, 0, 10_000)
    text = "\n".join(lines(summarise(item) for item in items if item.wanted))
    return Entries(text, items, new_only, int(ttl[1]) * 60 if ttl else 0)


def summarise(item: Item, *, updated: bool = False) -> Entry:
    summary = item.text if len(item.text) <= _SUMMARY else item.text[:_SUMMARY].rsplit(" ", 1)[0] + "…"
    return Entry(item.id, item.title, item.link, item.date, summary, updated)


def lines(entries: Iterable[Entry]) -> list[str]:
    found = []
    for entry in entries:
        found.append((entry.title or "(no title)") + (" (updated)" if entry.updated else ""))
        found += [
            f"  {detail}" for detail in (entry.link * (entry.link != entry.title), entry.date, entry.summary) if detail
        ]
    return found


def _title(title: str) -> str:
    # Only known tags go: a title such as "Vec<T>" is plain text.
    return _spaced(html.unescape(_WRAPPER.sub(" ", _INLINE_TAG.sub("", title)) if "<" in title else title))


def _date(written: str) -> str:
    """In ISO 8601 and UTC, or else as it is written."""
    try:
        moment = datetime.fromisoformat(written) if written[:4].isdigit() else parsedate_to_datetime(written)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):
        return _spaced(written)[:80]


def _text(entry: "Written") -> str:
    """The summary, and after it the content if that says more, so that an edit to either is seen."""
    if entry.content in ("", entry.summary):
        return _plain(entry.summary)
    summary, content = _plain(entry.summary), _plain(entry.content)
    return content if content.startswith(summary.rstrip("[….] ")) else f"{summary} {content}".strip()


def _plain(text: str) -> str:
    # Feeds mislabel their texts, and "the <script> tag" is plain.
    if "<" in text and _SIGN_OF_HTML.search(text):
        text = _TAG.sub(" ", _INLINE_TAG.sub("", text))
    return _spaced(html.unescape(text))


def _spaced(text: str) -> str:
    """With single spaces. To split a long text into words is the slowest step, and often needless."""
    text = text.strip()
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def _absolute(url: str, entry: "Written") -> str:
    link = _spaced(entry.link)
    try:
        return link if not link or link.startswith(("https://", "http://")) else urljoin(urljoin(url, entry.base), link)
    except ValueError:
        return ""


def _any(patterns: tuple[str, ...], text: str) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)
