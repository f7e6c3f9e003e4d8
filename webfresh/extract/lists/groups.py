"""The things on a page that may be lists.

Links, headings and rows that stand at the same path of tags make a group. Each is widened to the element that holds it
and no other of its group.
"""

import re
from statistics import median_low
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.dom import Dom
from webfresh.extract.lists.cards import HEADINGS, Card, href_of, read_cards
from webfresh.util.text import fingerprint

_FURNITURE_TAGS = frozenset(("nav", "aside", "footer", "select", "dialog", "thead", "head"))
_FURNITURE_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog"))
_FURNITURE = re.compile(
    r"(?<![a-z])(?:(?:main|sub|top|mega|site|side|left)?(?:nav(?:bar|igation)?|menu)|side-?bar|footer|breadcrumbs?"
    r"|paginat\w+|pager|consent|related|recommend\w*|popular|trending|most-?(?:read|viewed)|share|sharing"
    r"|facets?|dropdown|modal|toc|tag-?cloud|masthead)(?![a-z])"
    r"|(?:^| )(?:(?:site|page|global)[-_])?header(?: |$)"
)
_COOKIE_NOTICE = re.compile(r"cookie\S*(?:banner|bar|consent|dialog|notice|policy|popup|settings)")
_MODIFIER = re.compile(r"(?<!\S)(?:has|is|no|with|category|tag)[-_](?!cloud)\S+")
_DATE = re.compile(r"\b(?:19|20)\d\d\b|\b\d\d?[:./-]\d\d\b")
ROWS = ("tr", "li")
SAMPLE = 40  # items of a group that are read to judge it
_DEEPEST = 200


class Group(NamedTuple):
    name: str  # the same from check to check
    members: list[tuple[Node, Node]]  # each item's element, and the link, heading or row that it was found by
    sample: list[Card]
    quality: float  # of the average item

    @property
    def score(self) -> float:
        """A long menu must not outweigh a dozen entries."""
        return float(self.quality * min(len(self.members) - 0.85, 100) ** 0.6)


def content_of(dom: Dom) -> Node:
    marked = [node for node in dom.find("main, [role=main]") if node.css_first("a[href], li, tr")]
    return marked[0] if len(marked) == 1 else dom.root


def walk(top: Node, *, into_links: bool = False, everywhere: bool = False) -> list[tuple[Node, str]]:
    """The elements that are not the site's furniture, each with its path of tags.

    The wrapper of a whole page may be called "sidebar-left", so a name alone rules out only a small element, and none
    with `everywhere`.
    """
    found, half = [], 0 if everywhere else len(top.text(strip=True)) / 2
    waiting = [(top, "", 0)]
    while waiting:
        node, path, depth = waiting.pop()
        found.append((node, path))
        if (node.tag == "a" and not into_links) or depth > _DEEPEST:
            continue
        for column, child in reversed(list(enumerate(Dom.children(node)))):
            names = _names(child)
            is_suspect = bool(names and _FURNITURE.search(names))
            if not (_is_furniture(child, path, names) or (is_suspect and len(child.text(strip=True)) < half)):
                step = f"td{column}" if child.tag == "td" else child.tag
                waiting.append((child, f"{path}/{step}{'?' * is_suspect}", depth + 1))
    return found


def _names(node: Node) -> str:
    if not (attributes := node.attributes) or node.tag in ("article", "body"):
        return ""
    return _MODIFIER.sub("", f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower())


def _is_furniture(node: Node, path: str, names: str) -> bool:
    tag = node.tag
    if tag in _FURNITURE_TAGS or node.attrs.get("role") in _FURNITURE_ROLES or _COOKIE_NOTICE.search(names):
        return tag == "head" or not node.css_first("main, h1")
    is_top = tag == "header" and path.count("/") < 4 and "/article" not in path and path.startswith("/body")
    return is_top and not node.css_first("main")


def groups_in(content: Node, *, everywhere: bool = False) -> list[Group]:
    heads: dict[tuple[str, str], list[Node]] = {}
    for node, path in walk(content, everywhere=everywhere):
        tag = node.tag
        if tag == "a" and href_of(node):
            heads.setdefault((path, _style(node)), []).append(node)
        elif tag in HEADINGS[1:] or (tag in ROWS and not node.css_first("a[href], table, ul")):
            heads.setdefault((path, ""), []).append(node)
    groups = []
    for place, nodes in heads.items():
        members = _widened(nodes)
        if sample := read_cards([*members[:SAMPLE]]):
            variety = len({(card.title, card.href) for card in sample}) / len(sample)
            groups.append(
                Group(fingerprint(*place), members, sample, variety * sum(map(quality_of, sample)) / len(sample))
            )
    return groups


def _style(anchor: Node) -> str:
    """What tells an item's title link from its author's, where the tags are the same."""
    parent = anchor.parent
    nodes = (anchor, parent) if parent is not None and parent.tag in ("div", "span", "p") else (anchor,)
    return " ".join(re.sub(r"\d+", "", next(iter((each.attrs.get("class") or "").split()), "")) for each in nodes)


def _widened(heads: list[Node]) -> list[tuple[Node, Node]]:
    """Each head in the largest element that holds no other. Links to one target in one element count as one."""
    owners: dict[int, object] = {}
    for head in heads:
        key: object = (head.tag == "a" and href_of(head)) or head.mem_id
        node: Node | None = head
        while node is not None and owners.get(node.mem_id, 0) not in (key, None):
            owners[node.mem_id] = None if node.mem_id in owners else key
            node = node.parent
    ladders = []
    for head in heads:
        ladder = [head]
        while (parent := ladder[-1].parent) is not None and owners[parent.mem_id] is not None:
            ladder.append(parent)
        ladders.append(ladder)
    if len(heads) == 1 or all(ladder[-1].parent is None for ladder in ladders):
        return [(_around(ladders[0][:5]), heads[0])]
    # An item that is alone in its row or section must not take all of that.
    height = median_low(map(len, ladders))
    members = {(top := ladder[:height][-1]).mem_id: (top, ladder[0]) for ladder in reversed(ladders)}
    return list(members.values())[::-1]


def _around(ladder: list[Node]) -> Node:
    """The element of an item that has no fellows to mark its bounds."""
    records = (each for each in ladder if each.tag in ("article", *ROWS))
    cards = (each for each in ladder[2::-1] if _has_one_title(each))
    return next(records, None) or next(cards, ladder[0])


def _has_one_title(node: Node) -> bool:
    """An h1 without a link is the page's."""
    headings = node.css(", ".join(HEADINGS))
    return len(headings) == 1 and (headings[0].tag != "h1" or bool(headings[0].css_first("a[href]")))


def quality_of(card: Card) -> float:
    """How much it reads like an entry: about 0.1 for a menu's word, and 3 for a dated headline with a summary."""
    title, rest = len(card.title.encode()), max(0, len(card.text) - len(card.title))
    # Where the link has no words of its own, another link of the same item may be the better one.
    telling = min(title / 40, 0.3 if card.href and card.source == "text" else 1)
    quality = telling**1.5 + 0.8 * min(rest / 100, 1) + 0.6 * (card.source == "heading")
    quality += 0.6 * bool(_DATE.search(card.text, 0, 1000) or card.node.css_first("time"))
    if rest > 3000 or (card.node.tag == "p" and rest > 3 * title):  # a whole section, or a link in a sentence
        quality /= 3
    return float(quality if card.href else quality / 3)
