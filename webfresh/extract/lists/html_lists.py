"""The items of an HTML page."""

from collections import Counter

from selectolax.lexbor import LexborNode as Node

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.dom import Dom
from webfresh.extract.feeds.fields import absolute, spaced
from webfresh.extract.lists.cards import Card, href_of, read_cards, text_in
from webfresh.extract.lists.main_list import main_list, read_page
from webfresh.extract.lists.paths import Paths, split_attribute
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries, Item
from webfresh.util.tracking import without_tracking


def read_html(payload: Payload, paths: Paths) -> Entries:
    dom, last = read_page(payload)
    place, is_guess = None, False
    if paths.selector:
        if not (cards := read_cards([(node, None) for node in _select(dom, paths.selector)])):
            raise NothingMatched(f"nothing matches {paths.selector!r}")
    elif found := main_list(dom, last):
        cards, place, is_guess = found
    else:
        problem = "the list is no longer where it was" if last.groups else "found no list on the page"
        raise NothingMatched(f"{problem}; give a selector for its items")
    nodes = [card.node for card in cards]
    titles, links, ids = (_column(dom, nodes, name, getattr(paths, name)) for name in ("title", "link", "id"))
    named = [
        card._replace(title=title or card.title, href=without_tracking(absolute(last.base, link or card.href)))
        for card, title, link in zip(cards, titles, links, strict=True)
    ]
    return Entries("", _items(named, ids), place=place, is_guess=is_guess)


def _items(cards: list[Card], ids: list[str]) -> list[Item]:
    """An item that the page shows twice counts once."""
    unique: dict[tuple[str, str], tuple[Card, str]] = {}
    for card, id_ in zip(cards, ids, strict=True):
        unique.setdefault((id_ or card.href or card.text, card.title), (card, id_))
    sharing = Counter(card.href for card, _ in unique.values())
    return [
        Item(
            id_ or card.href,
            card.title or card.href,
            card.href,
            card.date,
            card.rest,
            id_by="user" if id_ else "source" if card.href and sharing[card.href] == 1 else "link",
        )
        for card, id_ in unique.values()
    ]


def _select(dom: Dom, selector: str) -> list[Node]:
    try:
        return dom.select(selector)
    except ValueError as error:
        raise CheckError(f"this is HTML, and {selector!r} is no CSS selector for it: {error}") from None


def _column(dom: Dom, nodes: list[Node], name: str, path: str | None) -> list[str]:
    """What the path's first match in each item says."""
    if not path:
        return [""] * len(nodes)
    selector, attribute = split_attribute(path)
    first: dict[int, Node] = {}
    for match in _select(dom, selector) if selector else nodes:
        holder: Node | None = match
        while holder is not None and holder.mem_id not in first:
            first[holder.mem_id], holder = match, holder.parent
    column = [_value(first[node.mem_id], name, attribute) if node.mem_id in first else "" for node in nodes]
    if not any(column):
        raise CheckError(f"{name}: {path!r} gives nothing in any item")
    return column


def _value(node: Node, name: str, attribute: str) -> str:
    if attribute:
        return spaced(node.attrs.get(attribute) or "")
    if name == "link":
        return next(filter(None, map(href_of, node.css("[href]"))), "")
    return text_in(node)
