"""What a class, an id or a heading says that an element is. Names are hints: `layout` checks each."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from selectolax.lexbor import LexborNode as Node

Kind = Literal[
    "consent_box", "consent", "widget", "breadcrumbs", "advert", "counter", "teasers", "edge", "social", "navigation",
    "menu", "tags", "sidebar", "banner", "sign_in", "feedback", "contents", "calendar",
]  # fmt: skip

LANDMARKS: dict[str | None, Kind] = {
    **dict.fromkeys(("nav", "navigation", "menubar", "search"), "navigation"),
    **dict.fromkeys(("header", "banner", "footer", "contentinfo"), "edge"),
    **dict.fromkeys(("aside", "complementary"), "sidebar"),
    **dict.fromkeys(("dialog", "alertdialog"), "banner"),
}
_TEASED = r"(?:posts?|articles?|stories|story|products?|content|news|items?|links?|videos?|reads?|pages|list|topics)"
# In order of precedence. Each is searched in a name's lowercase words, which are joined by spaces.
_KINDS: dict[Kind, str] = {
    "consent_box": r"(?:cookies?|consent|gdpr|cmp) ?(?:banner|bar|consent|pop(?:up)?|modal|dialog|overlay|layer|wall)"
    r"|cookie law info|onetrust (?:consent|banner|pc)|cookiebot dialog|didomi|usercentrics|truste consent"
    r"|osano cm|cky consent|cc window|tarteaucitron|fc ccpa",
    "consent": r"cookies?|cookienotice|consent|gdpr",
    # What other firms' scripts add to a rendered page, sooner or later.
    "widget": r"goog (?:gt|te)|google translate element|addthis|at (?:expanding )?share|twitter timeline"
    r"|grecaptcha badge|intercom (?:lightweight|launcher)|route announcer",
    "breadcrumbs": r"breadcrumbs?",
    "advert": r"^ads?$|ads? ?(?:slot|unit|container|wrapper|banner|box|space|placeholder)|adsbygoogle|advertisement"
    r"|^advert$|dfp|gpt ad|google ads|taboola|outbrain|werbung",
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
    "banner": r"banner|promo|promotion|announcement ?bar|newsletter\w*|popup|(?:re)?modal|lightbox|drawer",
}
_PATTERN = re.compile("|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in _KINDS.items()))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A state (has-sidebar), a post's tags (tag-social), or a utility class (top-[var(--nav)]).
_NOT_A_NAME = re.compile(r"(?:^|[-_])(?:has|with|without|no|is)[-_A-Z]|^(?:tag|category)-(?!cloud)|[:\[]")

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


def kind_of_node(node: Node) -> Kind | None:
    attributes = node.attributes
    return LANDMARKS.get(attributes.get("role") or node.tag) or kind_by_name(node.tag or "", attributes)


def kind_by_name(tag: str, attributes: Mapping[str, str | None]) -> Kind | None:
    for key in ("class", "id", "data-testid", "data-framer-name"):
        if (name := attributes.get(key)) and (kind := kind_of(name)):
            return kind
    return kind_of(tag) if "-" in tag else None  # as in <site-footer>


@lru_cache(maxsize=8192)
def kind_of(names: str) -> Kind | None:
    if TEASER_HEADING.fullmatch(names):
        return "teasers"
    found = {kind for name in names.split() for kind in _kinds(name)}
    return next((kind for kind in _KINDS if kind in found), None) if found else None


@lru_cache(maxsize=16384)
def _kinds(name: str) -> tuple[str | None, ...]:
    if _NOT_A_NAME.search(name):
        return ()
    words = " ".join(_WORD.findall(name.partition("--")[0])).lower()
    return tuple(match.lastgroup for match in _PATTERN.finditer(words))
