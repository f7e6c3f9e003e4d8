"""HTML before it is parsed: the parts that a selector hands on, and obfuscated e-mail addresses."""

import html
import re

from webfresh.errors import NothingMatched
from webfresh.extract.payload import Payload

_FIRST_TAG = re.compile(r"\s*<([?\w]+)")
_TAG = re.compile(r"<(/?)([\w:.-]++)[^<>]*>")
VOID = frozenset((
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr",
))  # fmt: skip
BLOCKS = frozenset((
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "dialog", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
    "hr", "legend", "li", "main", "menu", "nav", "ol", "optgroup", "option", "p", "pre", "section", "select", "summary",
    "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
))  # fmt: skip
_WRAPPERS = {"td": "<table><tr>", "th": "<table><tr>", **dict.fromkeys(("tr", "tbody", "thead", "tfoot"), "<table>")}
_HEX = r"((?:[0-9a-f]{2}){2,}+)"
_HIDDEN_ADDRESS = re.compile(rf"""<(a|span|template)\s[^<>]*?data-cfemail=["']?{_HEX}[^<>]*+>[^<]*+</\1>""", re.I)
_HIDDEN_MAIL_LINK = re.compile(rf"""href=(["']?)[^"'<>\s]{{0,300}}?/cdn-cgi/l/email-protection#{_HEX}\1""")


def is_selection(source: str, document: Payload) -> bool:
    """Whether an earlier filter has picked parts of the page."""
    return isinstance(document.content, str) and not re.search(r"(?i)<(?:html|head|body)\b", source)


def as_page(source: str, document: Payload) -> str:
    """A selector may hand over XML, or parts that HTML allows only inside a table or a head."""
    match = _FIRST_TAG.match(source)
    first = match[1].lower() if match else ""
    is_part = isinstance(document.content, str) or first in ("?xml", "rss", "feed")
    if is_part and not re.search(r"<(?:html|head)\b", source, re.I):
        source = re.sub(r"(?i)(</?)title\b", r"\1p", source.replace("<![CDATA[", "").replace("]]>", ""))
        source = _line_by_line(source)
    return _WRAPPERS.get(first, "") + source


def _line_by_line(source: str) -> str:
    """Selectors put a newline between matches, and HTML would read it as a space."""
    if ">\n<" not in source:
        return source
    matches: list[str] = []
    name = ""  # of the match's outermost tag
    depth = start = 0
    was_block = True
    for tag in _TAG.finditer(source):
        if not depth:
            if tag[1] or source[start : tag.start()] not in ("", "\n"):
                return source  # this is running text
            name = tag[2]
        if tag[2] == name and name not in VOID and not tag[0].endswith("/>"):
            depth += -1 if tag[1] else 1
        if not depth:
            match = source[start : tag.end()]
            if match[0] == "\n" and not was_block and name not in BLOCKS:
                match = "<br>" + match[1:]
            matches.append(match)
            start = tag.end()
            was_block = name in BLOCKS
    return "".join(matches) + source[start:]


def require_text(text: str, source: str, document: Payload) -> None:
    """Markup with no text in it would be watched for ever in silence."""
    if text.strip():
        return
    if is_selection(source, document) and source.strip():
        raise NothingMatched("the match has no text; select an attribute with xpath, or try use_browser: true")
    if re.search(r"(?i)<(html|body|script)\b", source):
        raise NothingMatched("the page has no text; it may need use_browser: true")


def with_plain_addresses(source: str) -> str:
    """Cloudflare obfuscates e-mail addresses, with a new key at each request."""
    if "data-cfemail" in source:
        source = _HIDDEN_ADDRESS.sub(lambda match: _decode(match[2]), source)
    if "/email-protection#" in source:
        source = _HIDDEN_MAIL_LINK.sub(lambda match: f'href="mailto:{_decode(match[2])}"', source)
    return source


def _decode(digits: str) -> str:
    """The first byte is the key, and each of the others is XORed with it."""
    key, *rest = bytes.fromhex(digits)
    return html.escape(html.unescape(bytes(byte ^ key for byte in rest).decode(errors="replace")))
