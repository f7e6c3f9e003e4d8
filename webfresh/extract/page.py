"""One reading of a page: its tree as a visitor gets it, what is hidden, and which region an element belongs to.

Sets of elements go by `mem_id`, since `==` on two nodes compares their markup.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Literal
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.dom import Dom
from webfresh.extract.page_source import with_plain_addresses

Attributes = Mapping[str, str | None]
Region = Literal[
    "consent_box", "consent", "widget", "breadcrumbs", "advert", "counter", "feedback", "teasers", "edge", "social",
    "navigation", "contents", "menu", "calendar", "tags", "sidebar", "banner",
]  # fmt: skip

HEADINGS = "h1, h2, h3, h4, h5, h6"
FRAME = "[data-webfresh-frame]"  # holds what a browser found in a frame

# By tag or ARIA role. An "edge" is a header or a footer, and a "banner" stands over the page or across it.
_LANDMARKS: dict[str | None, Region] = {
    **dict.fromkeys(("nav", "navigation", "menubar", "search"), "navigation"),
    **dict.fromkeys(("header", "banner", "footer", "contentinfo"), "edge"),
    **dict.fromkeys(("aside", "complementary"), "sidebar"),
    **dict.fromkeys(("dialog", "alertdialog"), "banner"),
}
_TEASED = r"(?:posts?|articles?|stories|story|products?|content|news|items?|links?|videos?|reads?|pages|list|topics)"
# By name, in order of precedence. Each is searched in a name's lowercase words, which are joined by spaces.
_NAMES: dict[Region, str] = {
    "consent_box": r"(?:cookies?|consent|gdpr|cmp) ?(?:banner|bar|consent|pop(?:up)?|modal|dialog|overlay|layer|wall)"
    r"|cookie law info|onetrust (?:consent|banner|pc)|cookiebot dialog|didomi|usercentrics|truste consent"
    r"|osano cm|cky consent|cc window|tarteaucitron|fc ccpa",
    "consent": r"cookies?|cookienotice|consent|gdpr",
    # What other firms' scripts add to a rendered page, sooner or later.
    "widget": r"goog (?:gt|te)|google translate element|addthis|at (?:expanding )?share|twitter timeline"
    r"|fb (?:page|like|xfbml)|sharethis|g ?recaptcha|intercom (?:lightweight|launcher)|route announcer"
    r"|(?:wp|widget) calendar",
    "breadcrumbs": r"breadcrumbs?",
    "advert": r"^ads?$|ads? ?(?:slot|unit|container|wrapper|banner|box|space|placeholder)|adsbygoogle|advertisement"
    r"|^advert$|dfp|gpt ad|google ads|taboola|outbrain|werbung|^pub$|publici(?:dade?|te|ty)",
    "counter": r"(?:comments?|shares?|likes?|views?|reactions?|claps?|followers?)"
    r" ?(?:count|counter|number|num|total|link)|(?:num|count) (?:comments|shares|likes|views)"
    r"|comments$|(?:post|page) ?views|(?:cart|basket) (?:count|counter)",
    "feedback": r"helpful|(?:article|page) (?:feedback|votes?)|feedback (?:form|widget|dialog)",
    "teasers": r"related(?! (?:doc|file|download|publication|case|event))|related(?:post|section|content|article)\w*|"
    rf"recommendations?|(?:recommended|popular|trending|similar|suggested|more) {_TEASED}"
    r"|most ?(?:read|popular|viewed|shared)|^trending|up ?sells?|cross ?sells?|recently viewed"
    r"|also (?:like|bought|viewed)|read next",
    "edge": r"(?:^|^l |site ?|global |main |page )(?:header|footer)(?: wrap| wrapper| container| links)?$"
    r"|masthead|colophon|top ?bar",
    "social": r"social|sharing|sharedaddy|share(?! (?:price|class|capital|value|issue))",
    "navigation": r"nav|navbar\w*|navigation|(?:sub|top|bottom|footer|main|side|global|mega) ?(?:nav|menu)"
    r"|pagination|pager"
    r"|(?:language|locale|lang) (?:select|selector|switch|switcher|picker|dropdown)",
    "contents": r"toc|table of contents",
    "menu": r"menu|(?<!card )(?<!item )(?<!panel )footer",
    "calendar": r"calendar",
    "tags": r"tag ?cloud|(?:tags|topics)$",
    "sidebar": r"side ?(?:bar|box)|^aside content$|^secondary(?: content)?$|(?:left|right) rail"
    r"|widget (?:area|recent|categories|archive)",
    "banner": r"banner|promo|promotion|announcement ?bar|ribbon|newsletter\w*|sign ?up|subscribe"
    r"|popup|(?:re)?modal|lightbox|drawer",
}
_NAME = re.compile("|".join(rf"\b(?P<{region}>{words})\b" for region, words in _NAMES.items()))
_NAMING_ATTRIBUTES = ("class", "id", "data-testid", "data-framer-name")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD_GAP = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")
# A state (has-sidebar), a post's tags (tag-social), or a utility class (top-[var(--nav)]).
_NOT_A_NAME = re.compile(r"(?:^|[-_])(?:has|with|without|no|is)[-_A-Z]|^(?:tag|category)-(?!cloud)|[:\[]")
_LONGEST_NAMES = 500  # characters
TEASER_HEADING = re.compile(
    r"(?:(?:related|recommended|similar|popular|suggested) (?:articles|posts|stories|products|items|content|videos)"
    r"|related|most (?:read|popular|viewed|shared)|trending(?: \w+)?|recommended for you|read next"
    r"|(?:keep|continue) reading|(?:next|previous) (?:article|post)|articles in this section|more (?:stories|like this)"
    r"|you (?:may|might) also (?:like|enjoy|be interested in)|customers (?:who .{0,30})?also (?:bought|viewed)"
    r"|recently viewed(?: \w+)?|meistgelesen\w*(?: artikel)?"
    r"|(?:ähnliche|verwandte) (?:artikel|beiträge|produkte)|mehr zum thema"
    r"|das könnte .{3,20} interessieren|[àa] lire aussi|sur le même sujet|les plus lus|vous aimerez aussi"
    r"|(?:articles|produits) (?:similaires|connexes|associés)|lo más (?:leído|visto)|te puede interesar"
    r"|mais lidas|leia também|(?:artículos|productos|noticias) relacionad[oa]s"
    r"|leggi anche|i più letti|(?:articoli|prodotti) correlati|lees ook|meest gelezen|читайте также)\W*",
    re.I,
)

_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_HIDING_CLASS = re.compile(r"(?:^|\s)(?:(?:(?!overflow|visually)\w+-)?(?:hidden|hide)|d-none|invisible)(?:\s|$)")
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_HIDDEN = ":is([hidden], [style*='display:none'], [style*='display: none'])"
# What no visitor is ever shown. A hidden <textarea> holds a script's state.
_NEVER_SHOWN = (
    "script, style, template:not([shadowrootmode]), title:not(svg *), noembed, datalist, svg desc, path,"
    f" textarea{_HIDDEN}, {_HIDDEN} > textarea"
)
_MARKUP = re.compile(r"<[a-zA-Z!?]")
_LONGEST_WARNING = 500  # characters of a <noscript> that only asks for JavaScript


class Page(Dom):
    """A page's tree without what is never shown, so that a node's text is text for people.

    Hidden elements stay, since a click may show them: ask `is_hidden`. Scripts and styles are kept apart.
    """

    def __init__(self, html: str, url: str = "") -> None:
        super().__init__(with_plain_addresses(html))
        self.url = url
        self.body: Node = self.root.css_first("body") or self.root  # a frameset has none
        self.scripts = self.root.css("script")
        self.styles = [node.text() for node in self.root.css("style")]
        title = self.root.css_first("title:not(svg *)")
        self.title = text_of(title) if title else ""
        _put_streamed_parts_in_place(self.body)
        for node in self.root.css(_NEVER_SHOWN):
            node.decompose(recursive=False)
        for node in self.root.css("iframe, noscript"):
            _drop_fallback(node)

    @cached_property
    def base(self) -> str:
        """The address that links are relative to."""
        return base_of(self, self.url)

    @cached_property
    def meta(self) -> dict[str, str]:
        """The first value of each <meta> name or property, by its name in lower case."""
        values: dict[str, str] = {}
        for node in self.root.css("meta[content]"):
            name = self.attribute(node, "property") or self.attribute(node, "name")
            values.setdefault(name.lower(), self.attribute(node, "content"))
        return values

    @cached_property
    def json_ld(self) -> list[str]:
        return [node.text() for node in self.scripts if "ld+json" in self.attribute(node, "type").lower()]

    @cached_property
    def visible_text(self) -> str:
        """All the words of the body, on one line."""
        return text_of(self.body)

    @cached_property
    def mains(self) -> list[Node]:
        """The elements that the page marks as its main content."""
        mains = [node for node in outside_frames(self.body, "main, [role=main]") if size(node)]
        if mains and _wraps_site(mains[0], self.body):
            del mains[0]
        return mains


def base_of(dom: Dom, url: str) -> str:
    base = dom.root.css_first("base[href]")
    if base is None:
        return url
    return absolute(url, dom.attribute(base, "href")) or url


def absolute(base: str, href: str) -> str:
    """Empty if the two make no URL."""
    try:
        return urljoin(base, href.strip())
    except ValueError:
        return ""


def _drop_fallback(node: Node) -> None:
    """Remove what stands in for a frame, or asks for JavaScript."""
    if node.tag == "iframe":
        if node.first_child is not None:
            node.first_child.decompose()
        return
    text = node.text(strip=True)
    is_saved_markup = _MARKUP.match(text)  # a browser saves a page's tracking pixel as text
    if is_saved_markup or (len(text) < _LONGEST_WARNING and "javascript" in text.lower()):
        node.decompose(recursive=False)


def _put_streamed_parts_in_place(body: Node) -> None:
    """React sends a slow part of a page last and hidden, and a script swaps it for its placeholder.

    Which parts are slow differs from one request to the next.
    """
    parts = body.css('body > div[hidden][id^="S:"]')
    if not parts:
        return
    placeholders = {str(node.id)[2:]: node for node in body.css('template:is([id^="B:"], [id^="P:"])')}
    for part in reversed(parts):
        placeholder = placeholders.pop(str(part.id)[2:], None)
        if placeholder is None or is_under(placeholder, {part.mem_id}):
            continue
        if str(placeholder.id).startswith("B"):
            for node in _shown_meanwhile(placeholder):
                node.decompose(recursive=False)
        for child in part.iter(include_text=True):
            placeholder.insert_before(child)
        part.decompose(recursive=False)


def _shown_meanwhile(placeholder: Node) -> list[Node]:
    """What follows a placeholder, up to the comment that closes it. Some proxies remove comments."""
    nodes: list[Node] = []
    depth = 1
    node = placeholder.next
    while node is not None:
        if node.is_comment_node:
            depth += {"<!--$": 1, "<!--/$": -1}.get(str(node.html).rstrip("?!~->"), 0)
        if not depth:
            return nodes
        nodes.append(node)
        node = node.next
    return []


def _wraps_site(main: Node, body: Node) -> bool:
    """Some sites put all of the page in <main>, from their logo to their footer."""
    footers = main.css("footer")
    if not footers or main.css_first("header, nav") is None or is_within(footers[-1], "article"):
        return False
    text = main.text(strip=True)
    is_last = text.endswith(footers[-1].text(strip=True)) and len(footers[-1].css("a")) > 3
    return is_last and len(text) >= 0.95 * size(body)


# What an element is


def is_hidden(node: Node) -> bool:
    """Whether the element's own attribute, style or class hides it on a wide screen."""
    attributes = node.attributes
    if "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style") or ""):
        return True
    classes = attributes.get("class") or ""
    return bool(_HIDING_CLASS.search(classes)) and not _SHOWN_WHEN_WIDE.search(classes)


def region_of(node: Node) -> Region | None:
    """What the element's role, tag or names say that it is. A name is only a hint: a restaurant has a menu too."""
    tag = node.tag or ""
    attributes = node.attributes
    return landmark(tag, attributes) or named_region(tag, attributes)


def landmark(tag: str, attributes: Attributes) -> Region | None:
    """The region that HTML or ARIA gives an element."""
    return _LANDMARKS.get(attributes.get("role") or tag)


def named_region(tag: str, attributes: Attributes) -> Region | None:
    """The region that an element's class or id suggests, or a tag such as <site-footer>."""
    for key in _NAMING_ATTRIBUTES:
        names = attributes.get(key)
        if names:
            region = region_called(names)
            if region:
                return region
    if "-" in tag:
        return region_called(tag)
    return None


@lru_cache(maxsize=8192)
def region_called(names: str) -> Region | None:
    """The region that the value of a class or id attribute suggests."""
    if TEASER_HEADING.fullmatch(names):
        return "teasers"
    found = {region for name in names.split() for region in _regions_in(name)}
    return next((region for region in _NAMES if region in found), None)


@lru_cache(maxsize=16384)
def _regions_in(name: str) -> tuple[str | None, ...]:
    if _NOT_A_NAME.search(name):
        return ()
    words = " ".join(_WORD.findall(name.partition("--")[0])).lower()
    return tuple(match.lastgroup for match in _NAME.finditer(words))


def names_of(node: Node) -> str:
    """What the page's author called an element, as lower-case words: "salePrice is-new" gives "sale price is new"."""
    get = node.attributes.get
    return _as_words(f"{get('class') or ''} {get('id') or ''} {get('data-testid') or ''}"[:_LONGEST_NAMES])


@lru_cache(maxsize=4096)
def _as_words(names: str) -> str:
    return _WORD_GAP.sub(" ", names).lower().strip()


# What an element holds


def text_of(node: Node) -> str:
    """The element's words, on one line."""
    return " ".join(node.text(separator=" ").split())


def size(node: Node) -> int:
    """The characters of an element's text."""
    return len(node.text(strip=True))


def unlinked_size(node: Node) -> int:
    """The characters outside links and controls."""
    return size(node) - sum(map(size, node.css("a, button, select")))


def is_links(node: Node, share: float, count: int) -> bool:
    """Whether so many links and controls, or more, hold that share of the element's text."""
    links = node.css("a, button, select")
    return len(links) >= count and sum(map(size, links)) >= share * size(node)


# Where an element stands


def keys(nodes: Iterable[Node]) -> set[int]:
    return {node.mem_id for node in nodes}


def outside_frames(top: Node, selector: str) -> list[Node]:
    """The matches, less those in a frame, which has a layout of its own."""
    matches = top.css(f"{selector}, {FRAME}")
    frames = keys(node for node in matches if FRAME[1:-1] in node.attrs)
    if not frames:
        return matches
    return [node for node in matches if not is_under(node, frames)]


def ancestors(node: Node) -> Iterator[Node]:
    """From the parent up to <body>."""
    parent = node.parent
    while parent is not None and parent.is_element_node and parent.tag != "html":
        yield parent
        parent = parent.parent


def lineage(node: Node) -> Iterator[Node]:
    """The node, then its ancestors."""
    yield node
    yield from ancestors(node)


def is_under(node: Node, holders: set[int]) -> bool:
    """Whether the node is one of the holders, or inside one."""
    each: Node | None = node
    while holders and each is not None:
        if each.mem_id in holders:
            return True
        each = each.parent
    return False


def is_within(node: Node, *tags: str) -> bool:
    return any(each.tag in tags for each in ancestors(node))


def common_ancestor(first: Node, *others: Node) -> Node:
    shared = [keys(ancestors(each)) for each in others]
    return next(each for each in ancestors(first) if all(each.mem_id in holders for holders in shared))


def beside(node: Node, side: Literal["prev", "next"]) -> Iterator[Node]:
    """The elements on one side of a node and of each of its ancestors, the nearest first."""
    for each in lineage(node):
        if each.tag == "body":
            return
        sibling = getattr(each, side)
        while sibling is not None:
            if sibling.is_element_node:
                yield sibling
            sibling = getattr(sibling, side)


def surroundings(node: Node) -> Iterator[Node]:
    """The largest elements that neither hold the node nor are in it."""
    yield from beside(node, "prev")
    yield from beside(node, "next")
