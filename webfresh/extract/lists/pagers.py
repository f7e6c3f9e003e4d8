"""Where a list goes on: the address of its next page."""

import html
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.json_data import load_json
from webfresh.extract.lists import is_feed, is_json
from webfresh.extract.lists.boxes import href_of
from webfresh.extract.page import Page, absolute, lineage, names_of, text_of
from webfresh.util import jsontext

_IN_HEADER = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next[\s"]|next\b(?!-))""", re.I)
_FIRST_ENTRY = re.compile(r"<(?:\w+:)?(?:item|entry)[\s>]")
_IN_FEED = re.compile(r"""<(?:\w+:)?link\s(?=[^<>]*?\brel=["']next["'])[^<>]*?\bhref=["']([^"']+)""")

_ONWARD = re.compile(
    r"\W*(?:(?:go to (?:the )?)?next(?: page| results?| \d+(?: results)?)?|older(?: \w+)?|load more(?: \w+)?"
    r"|weiter|vor|nächste(?: seite)?|ältere(?: \w+)?|(?:page )?suivante?|(?:página )?siguiente|próxim[ao](?: página)?"
    r"|(?:pagina )?successiv[ao]|avanti|volgende(?: pagina)?|nästa|næste|neste|následující|další|następna|dalej"
    r"|далее|впер[её]д|след(?:ующая)?(?: страница)?|次(?:へ|の?ページへ?|の\d+件)?|下一?[页頁]|다음)\W*",
    re.I,
)
_ARROWS = (">", "›", "→", "»", ">>")
_PERIOD = re.compile(r"\b(?:day|week|month|year)\b", re.I)
_PAGER = re.compile(r"pagin|pager|paging|\bpages\b|page ?nav|nav links")
_MOST_CANDIDATES = 5
_PAGER_DEPTH = 3  # elements between a pager and its links
_PAGE_IN_ADDRESS = re.compile(r"(?:\bp|page|paged|pg|seite|pagina|start|offset)[=/_-]?\d", re.I)

# Keys in lower case and without separators.
_LINK_KEY = re.compile(r"(?:odata)?next(?:page|rest)?(?:url|uri|link|href)?")
_PARAMETER_FOR = {"nextpage": "page", "nextpagetoken": "pageToken", "nextcursor": "cursor", "nextoffset": "offset"}
_JSON_DEPTH = 3


def next_page(text: str, url: str, link_header: str = "") -> str:
    """Empty if the document at this URL names none."""
    named = _IN_HEADER.search(link_header)
    if named:
        return absolute(url, named[1])
    if is_feed(text):
        return _in_feed(text, url)
    if is_json(text):
        return next(_in_json(load_json(text, jsontext.read_all)[0], url, _JSON_DEPTH), "")
    page = Page(text, url)
    addresses = (absolute(page.base, href_of(node)).partition("#")[0] for node in _onward_links(page) if href_of(node))
    onward = [address for address in islice(addresses, _MOST_CANDIDATES) if address != url]
    # A page's `rel=next` is often canonical, without the search and the order that were asked for.
    return max(onward, key=lambda address: len(_parameters(address) & _parameters(url)), default="")


def _parameters(url: str) -> set[tuple[str, str]]:
    return set(parse_qsl(url.partition("?")[2]))


def _in_feed(text: str, url: str) -> str:
    """RFC 5005. An entry's own links do not count."""
    head = _FIRST_ENTRY.split(text, maxsplit=1)[0]
    link = _IN_FEED.search(head)
    if not link:
        return ""
    return absolute(url, html.unescape(link[1]))


def _in_json(value: Any, url: str, depth: int) -> Iterator[str]:
    """The records of a list are not searched, since a `next` there is their own."""
    if not isinstance(value, dict) or not depth:
        return
    for key, inner in value.items():
        name = re.sub(r"[^a-z]", "", key.lower())
        address = _address_in(inner)
        if address and _LINK_KEY.fullmatch(name):
            yield absolute(url, address)
        elif name in _PARAMETER_FOR and inner and isinstance(inner, str | int) and inner is not True:
            yield _with_parameter(url, _PARAMETER_FOR[name], str(inner))
        elif name in ("link", "links") and isinstance(inner, list):
            links = (each for each in inner if isinstance(each, dict))
            onward = (each for each in links if "next" in (each.get("rel"), each.get("relation")))
            yield from (absolute(url, address) for address in map(_address_in, onward) if address)
    for inner in value.values():
        yield from _in_json(inner, url, depth - 1)


def _address_in(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("href") or value.get("url")
    if isinstance(value, str) and value.startswith(("https://", "http://", "/", "?")):
        return value
    return ""


def _with_parameter(url: str, name: str, value: str) -> str:
    parts = urlsplit(url)
    others = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] != name]
    return parts._replace(query=urlencode([*others, (name, value)])).geturl()


def _onward_links(page: Page) -> Iterator[Node]:
    """The surest first."""
    yield from page.root.css("link[rel~=next i], a[rel~=next i]")
    links = [(link, text_of(link)) for link in page.body.css("a[href]") if not _turns_a_calendar(link)]
    yield from (link for link, text in links if _says_onward(link, text) and _is_in_pager(link))
    yield from _following_numbers(links)
    yield from (link for link, text in links if _says_onward(link, text))
    for arrow in _ARROWS:
        yield from (link for link, text in links if text == arrow and _is_in_pager(link))
    yield from (link for link, text in links if not text and "next" in names_of(link).split() and _is_in_pager(link))


def _says_onward(link: Node, text: str) -> bool:
    labels = [text, link.attrs.get("aria-label"), link.attrs.get("title")]
    if not text:
        labels += [image.attrs.get("alt") for image in link.css("img")]
    return any(label and _ONWARD.fullmatch(label) for label in labels)


def _turns_a_calendar(link: Node) -> bool:
    return bool(_PERIOD.search(link.attrs.get("title") or link.attrs.get("aria-label") or ""))


def _is_in_pager(link: Node) -> bool:
    holders = zip(lineage(link), range(_PAGER_DEPTH + 1), strict=False)
    return any(_PAGER.search(names_of(node)) for node, _ in holders)


def _following_numbers(links: list[tuple[Node, str]]) -> Iterator[Node]:
    """In a row of page numbers, the link after that of this page, which is no link or is marked."""
    for link, text in links:
        if not (text.isascii() and text.isdecimal() and len(text) < 6):
            continue
        before = _number_before(link)
        if before is None or text_of(before).strip("[]()| ") != str(int(text) - 1):
            continue
        is_linked = any(href_of(node) for node in before.css("a"))
        is_marked = re.search("current|active|selected", before.html or "")
        is_numbered = _is_in_pager(link) or _PAGE_IN_ADDRESS.search(href_of(link))
        if is_numbered and (is_marked or not is_linked):
            yield link


def _number_before(link: Node) -> Node | None:
    """What stands before a link, or before the element that it fills, and says something."""
    for node, _ in zip(lineage(link), range(_PAGER_DEPTH), strict=False):
        sibling = node.prev
        while sibling is not None and not any(map(str.isalnum, sibling.text())):
            sibling = sibling.prev
        if sibling is not None:
            return sibling
    return None
