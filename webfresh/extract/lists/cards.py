"""The title, link, date and text of one item of an HTML list."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.feeds.fields import normal_date, spaced
from webfresh.util.text import one_line

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TITLE = 200
_NOWHERE = re.compile(r"#(?![!/])|javascript:|mailto:|tel:|data:|$", re.I)
_LOOSE_PUNCTUATION = re.compile(r" (?=[.,)](?: |$))")


class Card(NamedTuple):
    node: Node
    title: str
    href: str
    text: str  # all of it, with the title
    source: Literal["heading", "link", "text"]  # of the title

    @property
    def rest(self) -> str:
        return spaced(self.text.replace(self.title, "", 1))

    @property
    def date(self) -> str:
        time = self.node.css_first("time[datetime]")
        return normal_date((time.attrs.get("datetime") or "").strip()) if time else ""


def text_in(node: Node) -> str:
    return _LOOSE_PUNCTUATION.sub("", " ".join(node.text(separator=" ").split()))


def href_of(node: Node) -> str:
    """Empty unless it leads to another page."""
    href = (node.attrs.get("href") or "").strip()
    return "" if _NOWHERE.match(href) else href


def read_cards(found: list[tuple[Node, Node | None]]) -> list[Card]:
    """Each element comes with the link or heading that it was found by, if any."""
    cards = [_card(node, head) for node, head in found]
    # A link that says "Download" in every item is no title.
    counts = Counter(card.title for card in cards if card.source == "link")
    generic = {"", *(title for title, count in counts.items() if count > max(1, len(cards) / 3))}
    return [
        card._replace(title=one_line(card.rest, _TITLE) or card.title, source="text") if card.title in generic else card
        for card in cards
        if card.title or card.text or card.href
    ]


def _card(node: Node, head: Node | None) -> Card:
    text = spaced(" ".join(map(text_in, (node, *_continuation(node)))))
    if head is not None and head.tag == "a":
        anchors = [head]
    else:
        anchors = [each for each in node.css("a[href]") if href_of(each)] or _enclosing_link(node)
    headings = [each for each in node.css(", ".join(HEADINGS)) if each.text(strip=True)]
    hrefs = {href_of(each) for each in anchors}
    for heading in headings:
        for link in (*heading.css("a[href]"), *_enclosing_link(heading)):
            if href_of(link) in hrefs:
                title = text_in(heading if link.css_first(heading.tag or "") else link) or text_in(heading)
                return Card(node, title, href_of(link), text, "heading")
    anchor, label = _main_link(anchors)
    href = href_of(anchor) if anchor else ""
    # A heading that leads elsewhere is not the title of this link.
    if headings and not any(map(href_of, headings[0].css("a[href]"))):
        return Card(node, text_in(headings[0]), href, text, "heading")
    named = (anchor if anchor and label else node).css_first("[class*=title i], [class*=headline i], [itemprop=name]")
    title = (text_in(named) if named else "") or (label if anchor else text)
    return Card(
        node,
        title if len(title) <= _TITLE else one_line(title, _TITLE),
        href,
        text,
        "link" if href and title else "text",
    )


def _continuation(node: Node) -> Iterator[Node]:
    """What follows a heading or a term that has no element around it, up to the next of its rank."""
    if (tag := node.tag or "") in (*HEADINGS, "dt"):
        ends = HEADINGS[: HEADINGS.index(tag) + 1] if tag in HEADINGS else ("dt",)
        following = node.next
        while following is not None and following.tag not in ends:
            if not following.is_comment_node:
                yield following
            following = following.next


def _main_link(anchors: list[Node]) -> tuple[Node | None, str]:
    """The one that its class calls a title, or else that says the most."""
    labelled = [
        (each, text_in(each) or spaced(each.attrs.get("title") or each.attrs.get("aria-label") or ""))
        for each in anchors
    ]
    return max(labelled, key=lambda pair: (_is_title(pair[0]) and bool(pair[1]), len(pair[1])), default=(None, ""))


def _is_title(anchor: Node) -> bool:
    return any("title" in (each.attrs.get("class") or "").lower() for each in (anchor, anchor.parent) if each)


def _enclosing_link(node: Node) -> list[Node]:
    for _ in range(5):
        if (parent := node.parent) is None:
            break
        if (node := parent).tag == "a" and href_of(node):
            return [node]
    return []
