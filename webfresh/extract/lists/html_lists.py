"""The items of an HTML page: those that a selector names, or else its main list."""

import re
from functools import cached_property

from msgspec.structs import replace
from selectolax.lexbor import LexborNode as Node

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.feeds.fields import absolute, spaced
from webfresh.extract.feeds.marks import Memory
from webfresh.extract.lists import METHOD, MOST_CHOICES, SHOWN_TITLES, Choice, Paths, split_attribute
from webfresh.extract.lists.boxes import Box, Tree, href_of
from webfresh.extract.lists.cards import Card, read_cards
from webfresh.extract.lists.groups import Group, items_from
from webfresh.extract.lists.main_list import Found, LastSeen, main_list
from webfresh.extract.lists.scoring import CLEAR_SCORE
from webfresh.extract.page import Page, text_of
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries, Item, Place
from webfresh.util.tracking import without_tracking

_CSS_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*")
_LONGEST_SELECTOR = 12  # steps
_MOST_ITEMS = 0.7
_SUBJECT_SHARE = 0.4  # of a page's content
_LONGEST_ENTRY = 2000  # bytes; more are the sections of an article


class HtmlList:
    """A page, as far as its lists go."""

    def __init__(self, html: str, payload: Payload, memory: Memory) -> None:
        self.page = Page(html, payload.url)
        self._tree = Tree(self.page)
        self._is_crawled = payload.job.each is not None
        self._last = LastSeen(payload.job, memory, self.page.base)

    @cached_property
    def found(self) -> Found | None:
        return main_list(self._tree, self._last)

    def entries(self, paths: Paths) -> Entries:
        if paths.selector:
            boxes = self._selected(paths.selector)
            if not boxes:
                raise NothingMatched(f"nothing matches {paths.selector!r}")
            return self._entries(boxes, [""] * len(boxes), paths, Place(method=METHOD))
        if self.found:
            entries = self._entries(self.found.items, self.found.sections, paths, self.found.place)
            return replace(entries, is_guess=self.found.is_guess)
        if self._last.listed or self._last.place.groups:
            raise NothingMatched("the list is no longer where it was; give a selector for its items")
        raise NothingMatched("found no list on the page; give a selector for its items")

    def is_clear(self) -> bool:
        """Whether the page has a list beyond doubt."""
        return self.found is not None and self.found.place.score >= CLEAR_SCORE

    def is_subject(self) -> bool:
        if not self.found or not self.is_clear():
            return False
        main = self.found.groups[0]
        size = sum(item.size for item in self.found.items)
        are_entries = max(main.linked_share, main.dated_share) > _MOST_ITEMS
        listed = size + max((group.size for group in self.found.others), default=0)
        is_much = listed > self.found.content_size * _SUBJECT_SHARE
        return are_entries and is_much and size < _LONGEST_ENTRY * len(self.found.items)

    def choices(self) -> list[Choice]:
        if not self.found:
            return []
        choices = [self._choice("", self.found.items)]
        shown: list[Box] = []
        for group in self.found.others:
            is_shown = any(item.holds(box) or box.holds(item) for item in group.sample for box in shown)
            if len(choices) < MOST_CHOICES and len(group.items) > 1 and not is_shown:
                shown += group.sample
                choices.append(self._choice(self._selector_for(group), group.items))
        return choices

    def _choice(self, selector: str, items: list[Box]) -> Choice:
        cards, _ = read_cards(self._tree, items, [])
        return Choice(selector, len(cards), [card.title for card in cards[:SHOWN_TITLES]])

    def _entries(self, boxes: list[Box], sections: list[str], paths: Paths, place: Place) -> Entries:
        cards, columns = read_cards(self._tree, boxes, self._last.place.columns)
        titles, links, ids = (self._column(boxes, name, getattr(paths, name)) for name in ("title", "link", "id"))
        links = self._addresses([link or card.href for link, card in zip(links, cards, strict=True)])
        items: dict[tuple[str, str], Item] = {}  # one that the page shows twice counts once
        for card, section, title, link, identity in zip(cards, sections, titles, links, ids, strict=True):
            item = _item(card._replace(title=title or card.title, href=link), identity, section)
            items.setdefault((item.id, card.text), item)
        return Entries("", list(items.values()), place=replace(place, columns=columns))

    def _addresses(self, hrefs: list[str]) -> list[str]:
        """Without tracking and sessions, unless they are to be fetched, or differ in nothing else."""
        written = [absolute(self.page.base, href) for href in hrefs]
        bare = list(map(without_tracking, written))
        if self._is_crawled or len(set(bare)) * 2 <= len(set(written)):
            return written
        return bare

    def _selected(self, selector: str) -> list[Box]:
        by_node = self._tree.by_node
        heads = [by_node[node.mem_id] for node in self._select(selector) if node.mem_id in by_node]
        if not heads:
            return []
        return items_from(self._tree, heads)

    def _select(self, selector: str) -> list[Node]:
        try:
            return self.page.select(selector)
        except ValueError as error:
            raise CheckError(f"this is HTML, and {selector!r} is no CSS selector for it: {error}") from None

    def _column(self, items: list[Box], name: str, path: str | None) -> list[str]:
        """What the path's first match in each item says."""
        if not path:
            return [""] * len(items)
        selector, attribute = split_attribute(path)
        matches = {item.node.mem_id for item in items}
        if selector:
            matches = {node.mem_id for node in self._select(selector)}
        column = []
        for item in items:
            nodes = (box.node for box in self._tree.within(item) if box.node.mem_id in matches)
            column.append(next((_value(node, name, attribute) for node in nodes), ""))
        if not any(column):
            raise CheckError(f"{name}: {path!r} gives nothing in any item")
        return column

    def _selector_for(self, group: Group) -> str:
        """The shortest chain of parents that selects no more than the group, with their places only if need be."""
        selector = ""
        for by_place in (False, True):
            steps: list[str] = []
            level = group.heads
            while level and len(steps) < _LONGEST_SELECTOR:
                steps.insert(0, _step(level, by_place and bool(steps)))
                selector = " > ".join(steps)
                is_anchored = any(sign in selector for sign in ".#") or level[0].tag == "body"
                if is_anchored and len(self._selected(selector)) <= len(group.items):
                    return selector
                level = list({box.parent: None for box in level if box.parent})
        return selector


def _item(card: Card, identity: str, section: str) -> Item:
    item = Item(card.href, card.title or card.href, card.href, card.date, card.rest, section=section)
    if identity:
        return replace(item, id=identity, id_by="user")
    if not card.href:
        return replace(item, id_by="link", key=card.text)
    return item


def _value(node: Node, name: str, attribute: str) -> str:
    if attribute:
        return spaced(node.attrs.get(attribute) or "")
    if name == "link":
        return next(filter(None, map(href_of, node.css("*"))), "")
    return text_of(node)


def _step(boxes: list[Box], by_place: bool) -> str:
    """A simple selector that all of these elements match."""
    first = boxes[0]
    tag = first.tag
    if not tag.replace("-", "").isalnum():
        tag = "*"
    if len(boxes) == 1 and _CSS_NAME.fullmatch(first.node.id or ""):
        return f"{tag}#{first.node.id}"
    if len(boxes) == 1 and by_place and first.parent:
        fellows = [box for box in first.parent.children if box.tag == first.tag]
        if len(fellows) > 1:
            return f"{tag}:nth-of-type({fellows.index(first) + 1})"
    written = [(box.node.attrs.get("class") or "").split() for box in boxes]
    shared = [name for name in first.classes if _CSS_NAME.fullmatch(name) and all(name in each for each in written)]
    return ".".join((tag, *shared[:2]))
