"""Finds a page's main list.

Links, headings and rows that stand at the same path of tags make a group. Each is widened to the element that holds it
and no other of its group, and the group whose elements read most like entries wins. Then others join it that are the
same list in other markup, such as a lead story.
"""

import re
from collections import Counter
from statistics import median_low
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.pipeline.entries.cards import HEADINGS, Card, href_of, read_cards
from webfresh.pipeline.entries.links import absolute, steady
from webfresh.pipeline.filters.dom import Dom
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
_ROWS = ("tr", "li")
_SAMPLE = 40  # items of a group that are read to judge it
_DEEPEST = 200


class _Group(NamedTuple):
    path: str
    members: list[tuple[Node, Node]]  # each item's element, and the link, heading or row that it was found by
    sample: list[Card]
    quality: float  # of the average item

    @property
    def score(self) -> float:
        """A long menu must not outweigh a dozen entries."""
        return float(self.quality * min(len(self.members) - 0.85, 100) ** 0.6)


def base_of(dom: Dom, url: str) -> str:
    base = dom.root.css_first("base[href]")
    return (absolute(url, base.attrs.get("href") or "") if base else "") or url


def without_code(dom: Dom) -> None:
    for node in reversed(dom.find("script, style, svg")):
        node.decompose(recursive=False)


def main_list(dom: Dom, base: str) -> list[tuple[str, Card]]:
    """The items in the page's order, each with the name of its group."""
    groups = _groups(_content(dom))
    best = max(groups, key=lambda group: group.score, default=None)
    if best is None or best.score < 0.4:
        return []
    found = [(best.path, card) for card in read_cards([*best.members])]
    found += _strays(best, found)
    if any(card.href for _, card in found):
        found += _relatives(best, groups, found, base)
    order = {node.mem_id: at for at, node in enumerate(dom.root.traverse())}
    names = {path: fingerprint(path) for path, _ in found}
    return [(names[path], card) for path, card in sorted(found, key=lambda each: order[each[1].node.mem_id])]


def is_subject(dom: Dom, url: str) -> bool:
    """Whether linked items make up most of the page's own text. An article merely has some beside it."""
    without_code(dom)
    cards = [card for _, card in main_list(dom, base_of(dom, url)) if card.href]
    if len({card.href for card in cards}) < 5 or sum(map(_quality, cards)) < 0.7 * len(cards):
        return False
    content = _content(dom)
    own = sum(len(node.text(deep=False, strip=True)) for node, _ in _walk(content, into_links=True))
    listed = sum(len(card.node.text(strip=True)) for card in cards)
    return own * 0.5 < listed < 1500 * len(cards)


def _content(dom: Dom) -> Node:
    marked = [node for node in dom.find("main, [role=main]") if node.css_first("a[href], li, tr")]
    return marked[0] if len(marked) == 1 else dom.root


def _walk(top: Node, *, into_links: bool = False) -> list[tuple[Node, str]]:
    """The elements that are not the site's furniture, each with its path of tags."""
    found, size = [], len(top.text(strip=True))
    waiting = [(top, "", 0)]
    while waiting:
        node, path, depth = waiting.pop()
        found.append((node, path))
        if (node.tag == "a" and not into_links) or depth > _DEEPEST:
            continue
        children = [child for child in node.iter() if child.is_element_node]
        for column, child in reversed(list(enumerate(children))):
            if not _is_furniture(child, path, size):
                tag = child.tag
                waiting.append((child, f"{path}/{tag}{column if tag == 'td' else ''}", depth + 1))
    return found


def _is_furniture(node: Node, path: str, page_size: int) -> bool:
    tag, attributes = node.tag, node.attributes
    if tag in _FURNITURE_TAGS or attributes.get("role") in _FURNITURE_ROLES:
        return tag == "head" or not node.css_first("main, h1")
    if tag == "header" and path.count("/") < 4 and "/article" not in path and path.startswith("/body"):
        return not node.css_first("main")
    if not attributes or tag in ("article", "body"):
        return False
    names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower()
    names = _MODIFIER.sub("", names)
    if _COOKIE_NOTICE.search(names):  # it can be longer than the page itself
        return not node.css_first("main, h1")
    # The wrapper of a whole page may be called "has-sidebar".
    return bool(_FURNITURE.search(names)) and len(node.text(strip=True)) < page_size / 2


def _groups(content: Node) -> list[_Group]:
    heads: dict[tuple[str, str], list[Node]] = {}
    for node, path in _walk(content):
        tag = node.tag
        if tag == "a" and href_of(node):
            heads.setdefault((path, _style(node)), []).append(node)
        elif tag in HEADINGS[1:] or (tag in _ROWS and not node.css_first("a[href], table, ul")):
            heads.setdefault((path, ""), []).append(node)
    groups = []
    for (path, _), nodes in heads.items():
        members = _widened(nodes)
        if sample := read_cards([*members[:_SAMPLE]]):
            variety = len({(card.title, card.href) for card in sample}) / len(sample)
            groups.append(_Group(path, members, sample, variety * sum(map(_quality, sample)) / len(sample)))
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
    records = (each for each in ladder if each.tag in ("article", *_ROWS))
    cards = (each for each in ladder[2::-1] if len(each.css(", ".join(HEADINGS))) == 1)
    return next(records, None) or next(cards, ladder[0])


def _quality(card: Card) -> float:
    """How much it reads like an entry: about 0.1 for a menu's word, and 3 for a dated headline with a summary."""
    title, rest = len(card.title.encode()), max(0, len(card.text) - len(card.title))
    # Where the link has no words of its own, another link of the same item may be the better one.
    telling = min(title / 40, 0.3 if card.href and card.source == "text" else 1)
    quality = telling**1.5 + 0.8 * min(rest / 100, 1) + 0.6 * (card.source == "heading")
    quality += 0.6 * bool(_DATE.search(card.text, 0, 1000) or card.node.css_first("time"))
    if rest > 3000 or (card.node.tag == "p" and rest > 3 * title):  # a whole section, or a link in a sentence
        quality /= 3
    return float(quality if card.href else quality / 3)


def _strays(best: _Group, found: list[tuple[str, Card]]) -> list[tuple[str, Card]]:
    """Siblings of the items that have their tag and class, but other markup inside."""
    taken = {card.node.mem_id for _, card in found}
    kinds = Counter((card.node.tag, name) for _, card in found for name in _classes(card.node))
    usual = {kind for kind, count in kinds.items() if count * 2 > len(found)}
    parents = {parent.mem_id: parent for _, card in found if (parent := card.node.parent) is not None}
    siblings = [
        child
        for parent in parents.values()
        for child in Dom.children(parent)
        if child.mem_id not in taken and any((child.tag, name) in usual for name in _classes(child))
    ]
    hrefs = {card.href for _, card in found}
    # As many as the items themselves are their second rows, or dividers.
    cards = read_cards([(node, None) for node in siblings]) if len(siblings) < len(found) - 1 or len(found) < 4 else []
    return [(best.path, card) for card in cards if card.href not in hrefs and _quality(card) > best.quality / 2]


def _classes(node: Node) -> list[str]:
    return [""] if node.tag in ("article", *_ROWS) else (node.attrs.get("class") or "").split()


def _relatives(best: _Group, groups: list[_Group], found: list[tuple[str, Card]], base: str) -> list[tuple[str, Card]]:
    """Items elsewhere that lead to the same kind of page."""

    def kind(href: str) -> tuple[str, str]:
        host, rest = steady(absolute(base, href))
        path, _, query = rest.partition("?")
        folder, _, name = path.rpartition("/")
        form = re.sub(r"[^/]*\d[^/]*", "0", folder) if folder.count("/") < 2 else "/".join(folder.split("/")[:2])
        return host, f"{form} {name.partition('.')[2][-4:]} {len(name) > 12} {re.sub('=[^&]*', '', query)}"

    kinds = Counter(kind(card.href) for _, card in found[:200] if card.href)
    usual = {each for each, count in kinds.items() if count > 1}
    hrefs = {card.href for _, card in found}
    inside = {card.node.mem_id for _, card in found}
    relatives = []
    for group in sorted(groups, key=lambda group: -group.quality):
        if group is best or group.quality < best.quality / 2 or _is_within(group.members[0][1], inside):
            continue
        cards = [card for card in read_cards([*group.members]) if card.href and card.href not in hrefs]
        alike = [card for card in cards if kind(card.href) in usual]
        for card in cards if len(alike) * 2 > len(cards) else ():
            if card.href not in hrefs and not _is_within(card.node, inside):
                hrefs.add(card.href)
                inside.add(card.node.mem_id)
                relatives.append((group.path, card))
    return relatives


def _is_within(node: Node | None, elements: set[int]) -> bool:
    while node is not None and node.mem_id not in elements:
        node = node.parent
    return node is not None
