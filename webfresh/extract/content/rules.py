"""The rules that set a block of a page aside. The first that applies decides.

A name or a place is never enough: what the block holds must fit. A restaurant has a menu too.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.layout import Layout
from webfresh.extract.content.measures import (
    ALERTS,
    FEW_LINKS,
    LABEL,
    PROSE,
    asks_consent,
    has_dates,
    has_details,
    has_facts,
    has_files,
    has_labels,
    is_cards,
    is_notice,
    own_words,
)
from webfresh.extract.content.wording import COUNTED, NOTICE, RESPONSES
from webfresh.extract.page import (
    HEADINGS,
    TEASER_HEADING,
    Region,
    is_links,
    is_under,
    is_within,
    names_of,
    size,
    text_of,
    unlinked_size,
)

# What becomes of a block. It stays in the subject; or its changes are judged; or they are all minor.
Fate = Literal["subject", "judged", "minor"]

_SECTIONS = ("article", "section", "li", "blockquote", "figure")  # a header in one of these is its own
_HOME_LINK = "a:is([href='/'], [href='./'], [href='../'], [rel=home], [class*=logo i]), a img[alt*=logo i]"
_COUNT = re.compile(r"[ ,(]*([^\W0-9]+:? ?)?\(?[0-9]+(?:[.,][0-9]{3})*(?:(?:[.,][0-9])? ?[kKM])?\)?( [^\W0-9]+)?")
_SHARED_AT = re.compile(r"(?:https?:)?//([^/]*)|#|\w+:|$")
_FOOTER = re.compile("foot|colophon|contentinfo")
_STATE = re.compile(rf"[0-9]|{NOTICE.pattern}", re.I)
_NEWSLETTER = re.compile(r"newsletter|infolettre|lettre d.info|bolet[ií][nm]|nieuwsbrief|nyhetsbrev", re.I)
_TEXT_FIELDS = "input:is([type=password], [type=email], [type=text], :not([type]))"
_MOST_SIGN_IN_FIELDS = 2  # a form to register with has more, and may be what the user waits for
_SHORT_MENU = 12  # links
_MENU_SHARE = 0.6  # of its text that a menu has in links, at least
_EDGE_SHARE = 0.25  # the same for a header or a footer
_TEASER_SHARE = 0.2
_LONGEST_BOX = 3 * PROSE  # characters outside links
_LONGEST_EDGE = 5 * PROSE
_LONGEST_CONSENT = 30 * PROSE


class Block(NamedTuple):
    """An element that a rule may apply to."""

    node: Node
    tag: str
    landmark: Region | None
    named: Region | None
    layout: Layout
    within: str  # the rule that applied to the nearest block around it, if any did

    def is_a(self, *regions: Region) -> bool:
        return self.landmark in regions or self.named in regions

    def stands(self, place: set[int]) -> bool:
        return self.node.mem_id in place

    @property
    def in_main(self) -> bool:
        return self.layout.in_main(self.node)

    @property
    def is_the_sites(self) -> bool:
        """Whether a landmark belongs to the whole site, and not to an article or a card."""
        if not self.landmark or self.stands(self.layout.inner_edges) or self.in_main:
            return False
        return not is_within(self.node, *_SECTIONS) or (self.landmark == "banner" and bool(self.layout.mains))

    @property
    def is_at_margin(self) -> bool:
        return self.stands(self.layout.margins) or self.stands(self.layout.around_terms)


class Rule(NamedTuple):
    name: str
    reason: str
    fate: Fate
    applies: Callable[[Block], bool]


def _is_consent(block: Block) -> bool:
    node = block.node
    if block.named in ("consent_box", "consent"):
        if unlinked_size(node) < _LONGEST_BOX and not node.css_first("table"):
            return block.named == "consent_box" or asks_consent(node)
        is_apart = block.named == "consent_box" or bool(block.layout.mains)  # terms have a section on cookies
        return is_apart and not block.in_main and asks_consent(node)
    if not (block.landmark == "banner" or (block.is_at_margin and not block.landmark)):
        return False
    text = node.text()
    if len(text) >= _LONGEST_CONSENT or "cookie" not in text.lower() or is_cards(node):
        return False
    # A holder of the box may have other notices too.
    dialogs = node.css("dialog, [role=dialog]")
    boxes = [box for box in node.css("[class*=cookie i], [id*=cookie i]") if box.mem_id != node.mem_id]
    is_holder = not all(map(_names_cookies, dialogs)) or any(_names_cookies(box) and asks_consent(box) for box in boxes)
    return asks_consent(node) and not is_holder


def _names_cookies(node: Node) -> bool:
    return "cookie" in node.text().lower()


def _is_widget(block: Block) -> bool:
    return block.named in ("widget", "feedback") and unlinked_size(block.node) < PROSE


def _is_counter(block: Block) -> bool:
    if block.named not in ("counter", "social", "teasers") or size(block.node) > LABEL:
        return False
    count = _COUNT.fullmatch(text_of(block.node))
    if not count or is_within(block.node, "pre", "code"):
        return False
    words = f"{count[1] or ''}{count[2] or ''}"
    if RESPONSES.search(count[2] or "") and not block.within:  # those to the page itself are judged
        return False
    return block.named == "counter" or not words or bool(COUNTED.search(words.lower()))


def _is_sharing(block: Block) -> bool:
    """A club's social events lead to its own pages."""
    node = block.node
    if block.named != "social" or size(node) >= PROSE or not has_labels(node):
        return False
    if unlinked_size(node) > LABEL and any(" " in words for words in own_words(node)):
        return False
    if not node.css_first("a, button, iframe, img"):
        return False
    hosts = (_SHARED_AT.match(link.attrs.get("href") or "") for link in node.css("a[href]:not([href*='?'])"))
    return all(host and host[1] != block.layout.site for host in hosts)


def _is_advert(block: Block) -> bool:
    """A classified ad has words of its own."""
    node = block.node
    if block.named != "advert" or unlinked_size(node) > LABEL:
        return False
    if node.css_first("a[rel~=sponsored]"):
        return True
    is_slot = node.css_first("a[href*='//'], iframe, ins") or " " not in text_of(node)
    return bool(is_slot) and not (node.css_first(HEADINGS) or has_facts(node))


def _is_sign_in(block: Block) -> bool:
    node = block.node
    if not (block.tag == "form" or block.is_a("banner")):
        return False
    if node.css_first("input[type=password]"):
        is_apart = not block.in_main
    else:
        has_address = node.css_first("input[type=email], input[name*=mail i]") is not None
        is_apart = has_address and bool(_NEWSLETTER.search(f"{names_of(node)} {node.text()}"))
    if not is_apart or len(node.css(_TEXT_FIELDS)) > _MOST_SIGN_IN_FIELDS or unlinked_size(node) >= PROSE:
        return False
    return not (has_dates(node) or has_facts(node))


def _is_breadcrumbs(block: Block) -> bool:
    """The name is also given to the strip that holds them and the title."""
    node = block.node
    if block.named != "breadcrumbs" or node.css_first(HEADINGS):
        return False
    return size(node) < PROSE and bool(node.css_first("a"))


def _is_tag_cloud(block: Block) -> bool:
    return block.named == "tags" and is_links(block.node, 0.9, 8) and _is_menu(block.node)


def _is_spoken(block: Block) -> bool:
    """Scripts add these to links, sooner or later. A short one may give the state that an icon shows."""
    if not block.stands(block.layout.spoken):
        return False
    words = block.node.text(strip=True)
    return len(words) >= LABEL or not _STATE.search(words)


def _is_alert(block: Block) -> bool:
    return block.within not in ("", "alert", "notice") and block.node.attrs.get("role") in ("alert", "status")


def _is_menu(node: Node) -> bool:
    """Whether a block is little but short links."""
    if not is_links(node, _MENU_SHARE, 2) or unlinked_size(node) >= PROSE:
        return False
    return has_labels(node) and not has_facts(node)


def _is_local_menu(block: Block) -> bool:
    """A short one in neither header nor footer may list what the page is for."""
    node = block.node
    if block.within:
        return False
    if block.named == "sidebar":
        return True
    if not block.landmark and node.css_first("h2, h3, h4, address, a[href^='tel:']"):  # a column, with boxes in it
        return len(node.css("a")) <= 2 * _SHORT_MENU
    return is_under(node, block.layout.past_site_menu) and len(node.css("a")) <= _SHORT_MENU


def _is_navigation(block: Block) -> bool:
    node = block.node
    if block.within in ("sidebar", "notice", "menu", "teasers") or (not block.within and block.in_main):
        return False
    if not _looks_like_navigation(block):
        return False
    return not (has_files(node) or any(map(size, node.css(ALERTS))) or _is_local_menu(block))


def _looks_like_navigation(block: Block) -> bool:
    node = block.node
    if block.landmark == "navigation":
        return is_links(node, 0.3, 1) or unlinked_size(node) < PROSE
    if block.within:
        is_list = block.tag in ("ul", "ol") or block.named in ("navigation", "menu")
        return is_list and is_links(node, _MENU_SHARE, 2) and not node.css_first("a[href^='tel:'], a[href^='mailto:']")
    return block.named in ("navigation", "menu") and _is_menu(node)


def _is_around_terms(block: Block) -> bool:
    """The site's own notices stand above the title or outside <main>, and need lead nowhere."""
    layout = block.layout
    if block.stands(layout.around_terms):
        return True
    if not layout.terms or block.within or not block.stands(layout.margins):
        return False
    node = block.node
    return unlinked_size(node) < PROSE and not (has_facts(node) or has_dates(node) or node.css_first("h1"))


def _is_side_menu(block: Block) -> bool:
    node = block.node
    if block.within in ("menu", "teasers") or block.named == "sidebar":
        return False
    if block.landmark == "navigation":
        return not has_facts(node) and unlinked_size(node) < PROSE and not node.css_first(ALERTS)
    if block.within and block.tag in ("ul", "ol"):
        return _is_menu(node)
    if block.named == "contents":  # that of other pages is the subject of a manual's chapter page
        return bool(node.css_first("a[href^='#']")) and is_links(node, _MENU_SHARE, 2)
    return block.named == "navigation" and _is_menu(node) and not is_within(node, "table", "p")


def _is_teasers(block: Block) -> bool:
    node = block.node
    layout = block.layout
    if block.stands(layout.other_stories):
        return True
    if block.named == "teasers" or block.stands(layout.headed_teasers):
        is_list = is_links(node, _TEASER_SHARE, 2) and not has_files(node, _TEASER_SHARE)
        return is_list and layout.has_subject and not _is_named_after_heading(node)
    return block.within not in ("", "teasers") and is_cards(node) and not has_files(node)


def _is_named_after_heading(node: Node) -> bool:
    """Manuals make ids of headings, as in "Recommendations" or "Related work"."""
    text = text_of(node.css_first(HEADINGS) or node).strip(" ¶#")
    return "-".join(text.lower().split()) == node.id and not TEASER_HEADING.fullmatch(text)


def _is_edge(block: Block) -> bool:
    node = block.node
    if block.within:
        return False
    if block.landmark == "edge" and block.is_the_sites:
        return is_links(node, 0.3, FEW_LINKS) or not (
            node.css_first("article p, table") or unlinked_size(node) > _LONGEST_EDGE
        )
    if not block.is_a("edge") or is_within(node, "article", "li") or node.css_first("time"):
        return False
    if block.in_main:
        return is_links(node, 0.5, FEW_LINKS + 2) and not has_facts(node)
    return is_links(node, _EDGE_SHARE, FEW_LINKS + 1)


def _is_footer(block: Block) -> bool:
    if not block.is_a("edge"):
        return False
    names = f"{block.tag} {names_of(block.node)} {block.node.attrs.get('role')}"
    return bool(_FOOTER.search(names)) and _is_edge(block)


def _is_notice(block: Block) -> bool:
    if block.within or not (block.is_at_margin or (block.landmark == "sidebar" and block.is_the_sites)):
        return False
    return is_notice(block.node) or has_details(block.node)


def _is_sidebar(block: Block) -> bool:
    node = block.node
    if not block.is_a("sidebar") or block.within == "sidebar":
        return False
    if block.landmark and block.is_the_sites:
        # With no <main> to stand outside, it may be a note on the text.
        is_among_text = node.prev is not None and bool((node.parent or node).css_first("p + aside"))
        is_note = not block.layout.mains and (is_among_text or unlinked_size(node) >= PROSE)
        return not is_note or is_links(node, _TEASER_SHARE, 2)
    if block.stands(block.layout.outside_main):
        return unlinked_size(node) < _LONGEST_BOX
    if block.layout.has_subject:
        return is_links(node, _TEASER_SHARE, 2) and unlinked_size(node) < _LONGEST_BOX and not has_details(node)
    return is_links(node, _MENU_SHARE, 2) and unlinked_size(node) < PROSE and not has_facts(node)


def _is_banner(block: Block) -> bool:
    node = block.node
    if not block.is_a("banner") or block.within == "banner":
        return False
    if block.is_the_sites:
        return unlinked_size(node) < _LONGEST_EDGE and not node.css_first("table")
    if block.stands(block.layout.margins):
        return unlinked_size(node) < _LONGEST_BOX
    if block.layout.mains or size(node) >= PROSE:
        return False
    return not (node.css_first(f"{HEADINGS}, input") or has_facts(node) or is_notice(node))


def _is_margin(block: Block) -> bool:
    """A promotion or a menu leads somewhere. One with a date may list the page's versions."""
    node = block.node
    layout = block.layout
    if block.within or not block.is_at_margin or unlinked_size(node) >= PROSE:
        return False
    if block.stands(layout.outside_main):
        return bool(block.named or node.css_first("a, button, input"))
    if block.stands(layout.above_title) and (block.is_a("edge", "navigation", "menu") or node.css_first(_HOME_LINK)):
        return True
    return is_links(node, _MENU_SHARE, FEW_LINKS) and has_labels(node) and not (has_dates(node) or has_facts(node))


RULES = [
    Rule("consent", "a box that asks for consent to cookies", "minor", _is_consent),
    Rule("widget", "another firm's widget, or a box that asks for feedback", "minor", _is_widget),
    Rule("counter", "a count of views, likes, shares or comments", "minor", _is_counter),
    Rule("sharing", "buttons to share the page", "minor", _is_sharing),
    Rule("advert", "an advertisement", "minor", _is_advert),
    Rule("sign-in", "a form to sign in, or to get a newsletter", "minor", _is_sign_in),
    Rule("breadcrumbs", "the path to this page", "minor", _is_breadcrumbs),
    Rule("tags", "a cloud of tags", "minor", _is_tag_cloud),
    Rule("spoken", "a link's further words for screen readers", "minor", _is_spoken),
    Rule("alert", "an alert or a status outside the main content", "judged", _is_alert),
    Rule("navigation", "the site's navigation", "minor", _is_navigation),
    Rule("menu", "a menu in or beside the main content", "judged", _is_side_menu),
    Rule("teasers", "teasers for other pages", "judged", _is_teasers),
    Rule("footer", "the site's footer", "judged", _is_footer),
    Rule("header", "the site's header", "judged", _is_edge),
    Rule("around-terms", "the site's own matter around its terms", "judged", _is_around_terms),
    Rule("notice", "a notice, a table, documents or an offer outside the main content", "subject", _is_notice),
    Rule("sidebar", "a sidebar", "judged", _is_sidebar),
    Rule("banner", "a banner or a pop-up", "judged", _is_banner),
    Rule("margin", "a short block outside the main content", "judged", _is_margin),
]
LISTS = ("menu", "teasers")
# With those of the parts that are no block of the page.
REASONS = {rule.name: rule.reason for rule in RULES if rule.fate != "subject"} | {
    "title": "the page's title",
    "comments": "the number of comments on the page",
    "serving": "a note on how the page was served",
    "printing": "a document's page numbers, or the date on which it was printed",
    "pictures": "the address of a picture or a recording",
    "frames": "the address of a frame",
    "states": "whether something is shown, chosen or can be used",
    "shapes": "an icon, a shape or a colour",
    "labels": "a tooltip, a field's text or a name for screen readers",
}
