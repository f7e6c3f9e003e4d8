"""Which elements of a page are not its subject.

Each is judged by its own markup and its place. A name or a place is never enough: what the element holds must fit.
"""

import re
from collections.abc import Mapping
from itertools import islice

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import (
    asks_consent,
    has_dates,
    has_details,
    has_facts,
    has_files,
    has_labels,
    is_hidden,
    is_links,
    is_month,
    is_notice,
    is_substantial,
    size,
    unlinked,
)
from webfresh.extract.content.names import LANDMARKS, TEASER_HEADING, Kind, kind_by_name, kind_of, kind_of_node
from webfresh.extract.content.places import Head, Places
from webfresh.extract.content.tree import ancestors, is_within

_HEADINGS = "h1, h2, h3, h4, h5, h6"
# Names on these are slugs of their text, or describe data.
_TEXT_TAGS = frozenset(
    ("h1", "h2", "h3", "h4", "h5", "h6", "tr", "th", "td", "dt", "dd", "pre", "code", "option", "img")
)
_SECTIONS = ("article", "section", "li", "blockquote", "figure")  # a header in one of these is its own
_HOME_LINK = "a:is([href='/'], [href='./'], [href='../'], [rel=home], [class*=logo i]), a img[alt*=logo i]"
_PROSE = 300  # characters outside links, from which a block is more than a label or a slogan
_COUNT = re.compile(r"[ ,(]*(?:[^\W0-9]+:? ?)?\(?[0-9]+(?:[.,][0-9]{3})*(?:(?:[.,][0-9])? ?[kKM])?\)?(?: [^\W0-9]+)?")
_LOCALE = re.compile(r"lang|locale|(?:country|currency|region)[-_]?(?:selector|switcher|picker)", re.I)
_LANGUAGES = re.compile("English|Deutsch|Español|Français|Italiano|Nederlands|Polski|Português|Русский|日本語")


class Layout:
    def __init__(self, body: Node, head: Head, *, is_selection: bool) -> None:
        self._places = Places(body, head, list(body.iter()) if is_selection else [])
        self.is_terms = self._places.is_terms
        # Whoever selects a sidebar wants all of it.
        self._keeps_all = any(
            each.tag in LANDMARKS or kind_of(each.attrs.get("class") or "") for each in self._places.chosen
        )

    def is_aside(self, node: Node, tag: str, attributes: Mapping[str, str | None]) -> bool:
        places, key = self._places, node.mem_id
        landmark = LANDMARKS.get(attributes.get("role") or tag)
        named = kind_by_name(tag, attributes) if (attributes or "-" in tag) and tag not in _TEXT_TAGS else None
        if tag == "select" and _chooses_locale(node, attributes):
            named = "navigation"
        if tag == "form" and not (landmark or named) and node.css_first("input[type=password]"):
            named = "sign_in"
        kind = landmark or named
        if not (kind or key in places.all) or key in places.protected or self._keeps_all:
            return False
        return bool(
            key in places.foreign
            or (key in places.outside and _is_outside_matter(node, kind))
            or (landmark and self._is_landmark(node, landmark))
            or (named and self._fits(node, named))
            or (key in places.teasers and self._fits(node, "teasers"))
            or (key in places.above_title and _is_top_bar(node, named))
            or (key in places.around_text and _is_margin(node, kind))
        )

    def is_aside_of_index(self, node: Node, tag: str, attributes: Mapping[str, str | None]) -> bool:
        """Like `is_aside`, but lists of links in <main> stay."""
        is_list = self._places.in_main(node) and node.css_first("li a") is not None
        return not is_list and self.is_aside(node, tag, attributes)

    def _is_landmark(self, node: Node, kind: Kind) -> bool:
        """Whether what HTML or ARIA calls navigation, a header and so on is the site's, and not the subject's."""
        if kind == "navigation":
            if self._places.in_main(node):
                return not has_facts(node) and unlinked(node) < _PROSE
            return not has_files(node, 0.3) and (is_links(node, 0.3, 1) or unlinked(node) < _PROSE)
        is_in_section = is_within(node, *_SECTIONS) and not (self._places.mains and kind == "banner")
        if node.mem_id in self._places.inner or self._places.in_main(node) or is_in_section:
            return self._fits(node, kind)
        if kind == "sidebar":
            among_text = node.parent is not None and any(each.tag == "p" for each in islice(node.parent.iter(), 20))
            is_note = not self._places.mains and (among_text or unlinked(node) >= _PROSE) and not is_links(node, 0.2, 2)
            return not (is_note or has_details(node) or is_notice(node))
        if kind == "banner" and _is_consent_box(node, 30 * _PROSE):
            return True
        return is_links(node, 0.3, 3) or not (node.css_first("article p, table") or unlinked(node) > 5 * _PROSE)

    def _fits(self, node: Node, kind: Kind) -> bool:
        """Whether an element is what its name says. A restaurant has a menu too, and terms a section on cookies."""
        match kind:
            case "consent_box" | "consent":
                is_small = unlinked(node) < 3 * _PROSE and not node.css_first("table")
                if kind == "consent_box":
                    return is_small or (asks_consent(node) and not self._places.in_main(node))
                return asks_consent(node) and (
                    is_small or (bool(self._places.mains) and not self._places.in_main(node))
                )
            case "widget" | "feedback":
                return unlinked(node) < _PROSE
            case "sign_in":  # a form to register with has more fields, and may be what the user waits for
                fields = node.css("input:is([type=password], [type=email], [type=text], :not([type])), select")
                is_bare = len(fields) <= 2 and unlinked(node) < _PROSE and not (has_dates(node) or is_notice(node))
                return is_bare and not self._places.in_main(node)
            case "breadcrumbs":  # the name is also given to the strip that holds them and the title
                is_bare = not (node.css_first(_HEADINGS) or has_dates(node)) and size(node) < _PROSE
                return (is_bare and is_links(node, 0.1, 1)) or self._fits(node, "navigation")
            case "advert":
                return unlinked(node) < _PROSE and not (node.css_first(_HEADINGS) or has_facts(node))
            case "counter":
                text = " ".join(node.text(separator=" ").split())
                return len(text) < 30 and bool(_COUNT.fullmatch(text)) and not is_within(node, "pre", "code")
            case "teasers":
                is_list = is_links(node, 0.2, 2) and not has_files(node, 0.2)
                return is_list and self._places.has_subject and not _is_named_after_heading(node)
            case "banner":
                return bool(node.css_first("input[type=email]")) and unlinked(node) < _PROSE and not has_facts(node)
            case "edge":
                if is_within(node, "article", "li") or node.css_first("time"):
                    return False
                if self._places.in_main(node):
                    return is_links(node, 0.5, 5) and not has_facts(node)
                return is_links(node, 0.25, 4)
            case "social":
                return self._fits(node, "counter") or self._fits(node, "navigation")
            case "calendar":  # a blog's month of posts, which turns over by itself
                is_beside = any(
                    kind_of_node(each) in ("edge", "menu", "sidebar") for each in islice(ancestors(node), 8)
                )
                return is_beside and not self._places.in_main(node) and is_month(node)
            case "tags":
                return is_links(node, 0.9, 8) and has_labels(node) and not has_facts(node)
            case "contents":  # that of other pages is the subject of a manual's chapter page
                return bool(node.css_first("a[href^='#']")) and self._fits(node, "navigation")
            case "menu":
                return not self._places.in_main(node) and self._fits(node, "navigation")
            case "navigation" | "sidebar":
                if not is_links(node, 0.6, 1 if node.css_first("select") else 2) or unlinked(node) >= _PROSE:
                    return False
                is_listing = kind == "navigation" and not has_labels(node) and not node.css_first("a[href^='#']")
                is_inline = self._places.in_main(node) and is_within(node, "table", "p")
                return not (is_listing or is_inline or has_facts(node))


def _chooses_locale(node: Node, attributes: Mapping[str, str | None]) -> bool:
    is_named = bool(_LOCALE.search(" ".join(filter(None, attributes.values()))))
    return is_named or len(set(_LANGUAGES.findall(node.text()))) > 3


def _is_named_after_heading(node: Node) -> bool:
    """Manuals make ids of headings, as in "Recommendations" or "Related work"."""
    heading = node.css_first(_HEADINGS)
    text = heading.text().strip(" \n¶#") if heading else ""
    return "-".join(text.lower().split()) == node.id and not TEASER_HEADING.fullmatch(text)


def _is_consent_box(node: Node, most: int = 4 * _PROSE) -> bool:
    return size(node) < most and "cookie" in node.text().lower() and asks_consent(node)


def _is_top_bar(node: Node, named: Kind | None) -> bool:
    """Whether a block above the title belongs to the site."""
    if named in ("banner", "edge", "navigation", "menu") or node.css_first(_HOME_LINK):
        return unlinked(node) < _PROSE and not (is_substantial(node) or is_notice(node))
    return (is_links(node, 0.6, 3) and has_labels(node) and not has_files(node, 0.3)) or _is_consent_box(node)


def _is_margin(node: Node, kind: Kind | None) -> bool:
    """Whether a block beside a long text is a menu or a footer. One with a date may list the text's versions."""
    is_menu = is_links(node, 0.25, 1) if kind in ("edge", "navigation", "menu") else is_links(node, 0.6, 4)
    if not (is_menu and has_labels(node) and unlinked(node) < _PROSE):
        return _is_consent_box(node)
    return not (has_dates(node) or has_facts(node) or is_substantial(node) or is_notice(node))


def _is_outside_matter(node: Node, kind: Kind | None) -> bool:
    """Whether a block outside <main> belongs to the site. A promotion leads somewhere; a notice need not."""
    if _is_consent_box(node, 4 * _PROSE if node.css_first("table") else 8 * _PROSE):
        return True
    if is_substantial(node) or is_notice(node):
        return False
    if is_hidden(node) or kind in ("banner", "sidebar"):
        return unlinked(node) < 3 * _PROSE
    return unlinked(node) < _PROSE and bool(kind or node.css_first("a, button, input"))
