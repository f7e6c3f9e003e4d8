"""The title, text and addresses of a feed's entry, from the HTML or plain text that it is written in."""

import html
import re
from functools import lru_cache
from html.entities import html5

from webfresh.model.entries import Item, Written

SUMMARY = 240  # characters of an entry's text that are shown
SIGN_OF_HTML = re.compile(r"<(?:/[a-z]|(?:a|br|div|hr|img|li|p)[\s/>])", re.I)
INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|code|u|sub|sup)(?:\s[^<>]*)?>", re.I)
TAG = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[a-zA-Z/!][^<>]*>", re.S | re.I)
WRAPPER = re.compile(r"</?(?:\w+:)?div(?:\s[^<>]*)?>")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[a-zA-Z][a-zA-Z0-9]{1,31}(?:;|\b(?!=)))")
_ESCAPED_TWICE = re.compile(r"&lt;(?:/[a-z][a-z0-9]*|br ?/?|img\s[^<>]{0,2000}?)&gt;")
_ADDRESS = re.compile(
    r"""<(?:\w+:)?(?:a|img|iframe|audio|video|source|embed)\s(?:[^<>]*?\s)??(?:href|src)\s*=\s*["']?([^\s"'<>]+)""",
    re.I,
)


def title_of(entry: Written) -> str:
    if "title" in entry.plain:
        return spaced(entry.title)
    # Only known tags go, and only where one is closed: "Vec<T>" and "the <a> element" are plain text.
    return spaced(_unescaped(WRAPPER.sub(" ", INLINE_TAG.sub("", entry.title)) if "</" in entry.title else entry.title))


def text_of(entry: Written, *, start_only: bool = False) -> str:
    """The summary, and after it the content if that says more, so that an edit to either is seen."""
    summary = _cleaned(entry.summary, "summary" in entry.plain, start_only)
    if entry.content in ("", entry.summary) or (start_only and len(summary) > SUMMARY):
        return summary
    return joined(summary, _cleaned(entry.content, "content" in entry.plain, start_only))


def whole_text(item: Item) -> str:
    return text_of(item.written) if item.written and item.is_start and len(item.text) > SUMMARY else item.text


def addresses_of(entry: Written) -> list[str]:
    """Of the links, images and players in the text."""
    summary = "" if "summary" in entry.plain else _markup(entry.summary)
    markup = summary + ("" if "content" in entry.plain else _markup(entry.content))
    return list(map(_unescaped, dict.fromkeys(_ADDRESS.findall(markup)))) if "=" in markup else []


def joined(summary: str, content: str) -> str:
    return content if content.startswith(summary.rstrip("[….] ")) else f"{summary} {content}".strip()


def spaced(text: str) -> str:
    """With single spaces. To split a long text into words is the slowest step, and often needless."""
    text = text.strip()
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def _cleaned(text: str, is_plain: bool, start_only: bool) -> str:
    # Feeds mislabel their texts, and "the <script> tag" is plain.
    text = text if is_plain else _markup(text)
    has_tags = not is_plain and "<" in text and SIGN_OF_HTML.search(text)
    size = SUMMARY + 80 if start_only else len(text)
    while True:
        part = text[:size]
        if has_tags:
            if size < len(text) and (cut := part.rfind("<")) > part.rfind(">"):
                part = part[:cut]
            part = TAG.sub(" ", INLINE_TAG.sub("", part))
        part = spaced(part if is_plain else _unescaped(part))
        if size >= len(text) or len(part) > SUMMARY + 40:  # the margin is for an entity that was cut in two
            return part
        size *= 3


def _markup(text: str) -> str:
    return _unescaped(text) if "<" not in text and _ESCAPED_TWICE.search(text) else text


def _unescaped(text: str) -> str:
    """Unlike html.unescape, this finds no `&reg` in `&region=`."""
    return _ENTITY.sub(lambda match: _character(match[0]), text) if "&" in text else text


@lru_cache(maxsize=512)
def _character(reference: str) -> str:
    return html.unescape(reference) if reference[1] == "#" else html5.get(reference[1:], reference)
