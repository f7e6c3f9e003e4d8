"""Finds a page's main list.

At first it is the group whose elements read most like entries. Others join it that are the same list in other markup,
such as a lead story. From then on those groups are the list, however short it gets.
"""

import re
from collections import Counter
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.dom import Dom
from webfresh.extract.feeds.fields import absolute, steady
from webfresh.extract.lists.cards import Card, href_of, read_cards
from webfresh.extract.lists.groups import ROWS, SAMPLE, Group, content_of, groups_in, quality_of, walk
from webfresh.extract.lists.last_seen import LastSeen
from webfresh.extract.payload import Payload
from webfresh.model.entries import Place

_LEAST_SCORE = 0.4


class Found(NamedTuple):
    cards: list[Card]  # in the page's order
    place: Place
    is_guess: bool = False  # the list is not where it was, and this may be another


def read_page(payload: Payload) -> tuple[Dom, LastSeen]:
    dom = Dom(payload.text)
    for node in reversed(dom.find("script, style, svg")):
        node.decompose(recursive=False)
    base = dom.root.css_first("base[href]")
    return dom, LastSeen(payload, (base and absolute(payload.url, base.attrs.get("href") or "")) or payload.url)


def main_list(dom: Dom, last: LastSeen) -> Found | None:
    content = content_of(dom)
    groups = sorted(groups_in(content), key=lambda group: -group.score)
    own = _own(groups, last)
    if last.groups and not own:  # as a list shrinks, what holds it can come to look like furniture
        own = _own(groups_in(content, everywhere=True), last)
    has_moved = bool(last.groups) and not (own and own[0].name == last.groups[0])
    successor = next((group for group in groups if _has_entries(group, last)), None) if has_moved else None
    found = _List()
    for group in ([successor] if successor else []) + [group for group in own if group is not successor]:
        found.add(group, read_cards([*group.members]))

    # A rival has to beat the list at its longest. Where the list is gone, it may be that list with all new entries.
    is_gone = has_moved and not successor
    least = max(_LEAST_SCORE, last.score / (1 + is_gone), *(group.score for group in found.groups))
    rivals = (group for group in groups if group.score > least and not found.holds(group.members[0][1]))
    if rival := next((group for group in rivals if not _was_beside(group, last)), None):
        found.add(rival, read_cards([*rival.members]))
    if not found.cards:
        return None

    best = max(found.groups, key=lambda group: group.score)
    found.add(best, _strays(best, found.cards, last))
    _add_relatives(found, best, groups, last)
    order = {node.mem_id: at for at, node in enumerate(dom.root.traverse())}
    # The main group comes first, and one that is empty today stays.
    names = [group.name for group in (successor, rival) if group] + last.groups + [each.name for each in found.groups]
    cards = sorted(found.cards, key=lambda card: order[card.node.mem_id])
    place = last.next_place(names, best, map(href_of, dom.find("a[href]")), found.hrefs)
    return Found(cards, place, is_gone and rival is not None)


def is_subject(payload: Payload) -> bool:
    """Whether linked items make up most of the page's own text. An article merely has some beside it."""
    dom, last = read_page(payload)
    found = main_list(dom, last)
    cards = [card for card in found.cards if card.href] if found else []
    if len({card.href for card in cards}) < 5 or sum(map(quality_of, cards)) < 0.7 * len(cards):
        return False
    content = content_of(dom)
    own = sum(len(node.text(deep=False, strip=True)) for node, _ in walk(content, into_links=True))
    listed = sum(len(card.node.text(strip=True)) for card in cards)
    return own * 0.5 < listed < 1500 * len(cards)


class _List:
    """The items so far. None is inside an item of an earlier group, or repeats its link."""

    def __init__(self) -> None:
        self.cards: list[Card] = []
        self.groups: list[Group] = []
        self.hrefs: set[str] = set()
        self._elements: set[int] = set()

    def add(self, group: Group, cards: list[Card]) -> None:
        cards = [card for card in cards if card.href not in self.hrefs and not self.holds(card.node)]
        self.cards += cards
        self.groups += [group] if cards else []
        self.hrefs.update(card.href for card in cards if card.href)
        self._elements.update(card.node.mem_id for card in cards)

    def holds(self, node: Node | None) -> bool:
        while node is not None and node.mem_id not in self._elements:
            node = node.parent
        return node is not None


def _own(groups: list[Group], last: LastSeen) -> list[Group]:
    """Those that stand where the list stood, unless a neighbour has come to stand there."""

    def is_neighbour(group: Group) -> bool:
        hrefs = [card.href for card in group.sample]
        return len(hrefs) > 2 and _was_beside(group, last) and not any(map(last.was_listed, hrefs))

    named = {group.name: group for group in groups}
    return [named[name] for name in last.groups if name in named and not is_neighbour(named[name])]


def _has_entries(group: Group, last: LastSeen) -> bool:
    """Whether it is the list after a redesign. A box of the most read has some of them too."""
    known = len({card.href for card in group.sample if last.was_listed(card.href)})
    has_most = known * 2 > min(len(last.listed), SAMPLE)
    reads_alike = known * 3 > len(group.sample) and group.quality > last.quality * 0.75
    return (has_most or reads_alike or (known > 0 and group.score > last.score / 2)) and not _was_beside(group, last)


def _was_beside(group: Group, last: LastSeen) -> bool:
    return sum(last.was_beside(card.href) for card in group.sample) * 2 > len(group.sample)


def _strays(best: Group, found: list[Card], last: LastSeen) -> list[Card]:
    """Siblings of the items that have their tag and class, but other markup inside."""
    taken = {card.node.mem_id for card in found}
    kinds = Counter((card.node.tag, name) for card in found for name in _classes(card.node))
    usual = {kind for kind, count in kinds.items() if count * 2 > len(found)}
    parents = {parent.mem_id: parent for card in found if (parent := card.node.parent) is not None}
    siblings = [
        child
        for parent in parents.values()
        for child in Dom.children(parent)
        if child.mem_id not in taken and any((child.tag, name) in usual for name in _classes(child))
    ]
    # As many as the items themselves are their second rows, or dividers.
    cards = read_cards([(node, None) for node in siblings]) if len(siblings) < len(found) - 1 or len(found) < 4 else []
    if any(card.href for card in found):  # then one without a link is a header or a notice
        cards = [card for card in cards if card.href and not last.was_beside(card.href)]
    return [card for card in cards if quality_of(card) > best.quality / 2]


def _classes(node: Node) -> list[str]:
    return [""] if node.tag in ("article", *ROWS) else (node.attrs.get("class") or "").split()


def _add_relatives(found: _List, best: Group, groups: list[Group], last: LastSeen) -> None:
    """Items elsewhere that lead to the same kind of page."""

    def kind(href: str) -> tuple[str, str]:
        host, rest = steady(absolute(last.base, href))
        path, _, query = rest.partition("?")
        folder, _, name = path.rpartition("/")
        form = re.sub(r"[^/]*\d[^/]*", "0", folder) if folder.count("/") < 2 else "/".join(folder.split("/")[:2])
        return host, f"{form} {name.partition('.')[2][-4:]} {len(name) > 12} {re.sub('=[^&]*', '', query)}"

    kinds = Counter(kind(card.href) for card in found.cards[:200] if card.href)
    usual = {each for each, count in kinds.items() if count > 1}
    for group in sorted(groups, key=lambda group: -group.quality) if usual else ():
        if group.quality < best.quality / 2 or found.holds(group.members[0][1]):
            continue
        cards = [card for card in read_cards([*group.members]) if card.href and card.href not in found.hrefs]
        alike = [card for card in cards if kind(card.href) in usual and not last.was_beside(card.href)]
        if len(alike) * 2 > len(cards):
            found.add(group, cards)
