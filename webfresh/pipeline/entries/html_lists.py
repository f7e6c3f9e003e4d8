"""The items of an HTML page."""

from collections import Counter

from selectolax.lexbor import LexborNode as Node

from webfresh.errors import CheckError, NothingMatched
from webfresh.model.entries import Item
from webfresh.pipeline.entries.cards import Card, href_of, read_cards, text_in
from webfresh.pipeline.entries.cleaning import spaced
from webfresh.pipeline.entries.links import absolute
from webfresh.pipeline.entries.main_list import base_of, main_list, without_code
from webfresh.pipeline.entries.paths import Paths, split_attribute
from webfresh.pipeline.filters.dom import Dom
from webfresh.util.tracking import without_tracking


def read_html(source: str, url: str, paths: Paths) -> tuple[list[Item], list[str]]:
    """The items; and the page's other links, if the list had to be looked for."""
    dom = Dom(source)
    base = base_of(dom, url)
    without_code(dom)
    if paths.selector:
        cards = [("", card) for card in read_cards([(node, None) for node in _select(dom, paths.selector)])]
        if not cards:
            raise NothingMatched(f"nothing matches {paths.selector!r}")
    elif not (cards := main_list(dom, base)):
        raise NothingMatched("found no list on the page; give a selector for its items")
    nodes = [card.node for _, card in cards]
    titles, links, ids = (_column(dom, nodes, name, getattr(paths, name)) for name in ("title", "link", "id"))
    cards = [
        (group, card._replace(title=title or card.title, href=without_tracking(absolute(base, link or card.href))))
        for (group, card), title, link in zip(cards, titles, links, strict=True)
    ]
    items = _items(cards, ids)
    if paths.selector:
        return items, []
    others = {href_of(anchor) for anchor in dom.find("a[href]")}
    return items, sorted({without_tracking(absolute(base, href)) for href in others} - {item.link for item in items})


def _items(cards: list[tuple[str, Card]], ids: list[str]) -> list[Item]:
    """An item that the page shows twice counts once."""
    unique: dict[tuple[str, str], tuple[str, Card, str]] = {}
    for (group, card), id_ in zip(cards, ids, strict=True):
        unique.setdefault((id_ or card.href or card.text, card.title), (group, card, id_))
    sharing = Counter(card.href for _, card, _ in unique.values())
    return [
        Item(
            id_ or card.href,
            card.title or card.href,
            card.href,
            card.date,
            card.rest,
            id_by="user" if id_ else "source" if card.href and sharing[card.href] == 1 else "link",
            group=group,
        )
        for group, card, id_ in unique.values()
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
