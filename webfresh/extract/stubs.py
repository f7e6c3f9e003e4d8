"""Pages that only stand before their content: they refresh to it, frame it, or leave it to their scripts."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from webfresh.util.text import decode, one_line
from webfresh.util.urls import host_of, is_web, without_login_and_query

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode as Node

    from webfresh.extract.page import Page

SHELL = "the page has no text until its scripts have run; set use_browser: true"

_PROMPT_REFRESH = 10  # seconds; a later one ends a session or turns a slide, unless the page is only a notice
_LATEST_REFRESH = 60
_RELOAD = 5  # seconds from which a refresh that alters only the query is there to get round a cache
_LONGEST_NOTICE = 500  # characters
_SMALLEST_FRAME = 10  # pixels
_MOST_BLOCKS = 10  # in what stands in for a frame
_SEARCHED = 1 << 18  # bytes; this runs in the fetching threads, which cannot be stopped

_REFRESH_TAG = re.compile(rb"<meta\s[^<>]*refresh", re.I)
_FRAME_TAG = re.compile(rb"<i?frame\s", re.I)
_BLOCK_TAG = re.compile(rb"<(?:a|p|li|tr)[\s>]", re.I)
# As in the HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(r"\s*([0-9]{1,9}|(?=\.))[0-9.]*(?=[;,\s])\s*[;,]?\s*(?:url\s*=\s*)?(['\"]?)(.*)", re.I | re.S)
_DOWNLOAD = re.compile(r"\.(?:zip|7z|rar|t?gz|xz|bz2|iso|exe|msi|dmg|pkg|deb|rpm|apk|jar)$", re.I)
_PLAYER = re.compile(r"youtu|vimeo|player|video|/maps|openstreetmap", re.I)  # whose address is all that can change
_WAITING = re.compile(
    r"(?:page |app |content )?(?:is )?loading(?: the)?(?: \w+)?|please wait|one moment|wird geladen|lädt"
    r"|bitte warten|chargement(?: en cours)?|cargando|caricamento(?: in corso)?|carregando|laden"
    r"|загрузка|読み込み中|加载中|.*(?:enable|requires?|needs?|without) javascript.*",
    re.I,
)
_LONGEST_WAITING = 200  # characters


def leads_to(data: bytes, url: str, headers: Mapping[str, str]) -> str:
    """The URL that a browser would show in this page's place: by a refresh, or in its one frame. Else empty."""
    content_type = headers.get("content-type", "")
    if "html" not in content_type.lower():
        return ""
    refresh_header = headers.get("refresh", "")
    data = data[:_SEARCHED]
    may_refresh = refresh_header or _REFRESH_TAG.search(data)
    if not (may_refresh or _may_be_a_frame(data)):
        return ""
    from webfresh.extract.page import Page

    page = Page(decode(data, content_type), url)
    return _refresh(page, refresh_header) or _lone_frame(page)


def lacks_content(html: str, url: str) -> str:
    """Why a page that has nothing but headings and navigation needs a browser. Empty for any other page."""
    from webfresh.extract.page import HEADINGS, text_of

    page = _without_surroundings(html, url)
    headings = [text_of(node) for node in page.body.css(HEADINGS)]
    page.body.strip_tags(HEADINGS.split(", "))
    text = text_of(page.body)
    frames = [target for target in _frames(page) if not _PLAYER.search(target)]
    if frames and not text:
        where = one_line(without_login_and_query(frames[0]), 200)
        return f"the page's content is in a frame; set use_browser: true, or watch the frame's own URL ({where})"
    words = text or " ".join(headings)
    if page.scripts and len(words) <= _LONGEST_WAITING and all(map(_WAITING.fullmatch, _phrases(words))):
        return SHELL
    return ""


def may_be_shell(html: str) -> bool:
    """Whether a page has scripts, and nothing to show between its header and its footer."""
    page = _without_surroundings(html, "")
    return bool(page.scripts) and not page.visible_text and not page.body.css_first("img")


def _phrases(text: str) -> list[str]:
    """At least one, which may be empty."""
    return [phrase.strip() for phrase in re.split(r"[.,…!]", text) if re.search(r"\w", phrase)] or [""]


def _may_be_a_frame(data: bytes) -> bool:
    has_many_blocks = next(islice(_BLOCK_TAG.finditer(data), _MOST_BLOCKS, None), None)
    return not has_many_blocks and bool(_FRAME_TAG.search(data))


def _refresh(page: "Page", header: str) -> str:
    """One in <noscript> is for visitors whom the site would turn away."""
    from webfresh.extract.page import absolute, is_within

    tags = [node for node in page.find("meta[http-equiv=refresh i][content]") if not is_within(node, "noscript")]
    match = _REFRESH.match(header or "".join(page.attribute(node, "content") for node in tags[:1]))
    if not match:
        return ""
    seconds = int(match[1] or 0)
    quote, address = match[2], match[3]
    if quote:
        address = address.partition(quote)[0]
    target = absolute(page.base, address)
    if not (address.strip() and _is_elsewhere(target, page.url)):
        return ""
    place = without_login_and_query(target)
    if seconds >= _RELOAD and place == without_login_and_query(page.url):
        return ""
    if _DOWNLOAD.search(urlsplit(place).path):  # a browser saves it, and stays on the page
        return ""
    is_notice = len(page.visible_text) <= _LONGEST_NOTICE
    if seconds <= _PROMPT_REFRESH or (is_notice and seconds <= _LATEST_REFRESH):
        return target
    return ""


def _lone_frame(page: "Page") -> str:
    """Only one on the page's own host is read in its place, and only if no word of the page is lost by that."""
    page.root.strip_tags(["noframes"])
    frames = _frames(page)
    if len(frames) != 1 or page.root.css_first("img") or page.body.text(strip=True):
        return ""
    if host_of(frames[0]).removeprefix("www.") != host_of(page.url).removeprefix("www."):
        return ""
    return frames[0]


def _frames(page: "Page") -> list[str]:
    """The URLs of those that a visitor sees."""
    from webfresh.extract.page import absolute

    nodes = filter(_is_shown, page.find(":is(iframe, frame)[src]:not([src=''])"))
    targets = (absolute(page.base, page.attribute(node, "src")) for node in nodes)
    return [target for target in targets if _is_elsewhere(target, page.url)]


def _is_shown(frame: "Node") -> bool:
    from webfresh.extract.page import is_hidden, lineage

    for name in ("width", "height"):
        pixels = (frame.attributes.get(name) or "").removesuffix("px")
        if re.fullmatch("[0-9]{1,2}", pixels) and int(pixels) < _SMALLEST_FRAME:
            return False
    return not any(node.tag == "noscript" or is_hidden(node) for node in lineage(frame))


def _is_elsewhere(target: str, url: str) -> bool:
    return is_web(target) and bool(host_of(target)) and target.partition("#")[0] != url.partition("#")[0]


def _without_surroundings(html: str, url: str) -> "Page":
    from webfresh.extract.page import Page, is_hidden, landmark

    page = Page(html, url)
    for node in page.body.css("body *, noframes"):
        is_around = landmark(node.tag or "", node.attributes) in ("navigation", "edge")
        if is_around or node.tag == "noframes" or is_hidden(node):
            node.decompose(recursive=False)
    return page
