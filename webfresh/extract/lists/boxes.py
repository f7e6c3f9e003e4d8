"""A page as a tree of boxes, each with the totals of what it holds, so that any part can be judged at a glance."""

import re
from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.lists import DATE
from webfresh.extract.page import Page, Region, is_hidden, landmark, named_region

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_DIGIT = re.compile(r"\d")
_DATED_WITHIN = 120  # characters of a text; a later date is part of a sentence
_NOWHERE = re.compile(r"#(?![!/])|javascript:|mailto:|tel:|data:|$", re.I)
_LINK_ATTRIBUTES = ("data-href", "data-link", "data-url")
_CLICK = re.compile(r"""(?:location(?:\.href)?\s*=|window\.open\()\s*["']([^"']+)""")
# What differs between the items of one list, or from one day to the next.
_STATE = re.compile(r"(?:^|[-_])(?:odd|even|first|last|alt|active|current|selected|open|new|has|is|clearfix)(?:$|[-_])")
_NUMBER = re.compile(r"\d+")
_SKIPPED = frozenset(("script", "style", "svg", "select", "head", "-comment"))
_SHAPE_BITS = 1021


class Box:
    """An element, a text, or a row of siblings that belong together."""

    __slots__ = (
        "children", "classes", "dates", "end", "headings", "href", "is_hidden", "linked", "links", "node", "parent",
        "region", "shape", "size", "start", "tag", "text", "texts",
    )  # fmt: skip

    def __init__(self, node: Node, tag: str, parent: "Box | None", start: int) -> None:
        self.node = node
        self.tag = tag  # empty for a text
        self.parent = parent
        self.children: list[Box] = []
        self.start = start  # its place in the page's order
        self.end = start  # that of the last box in it
        self.text = ""
        self.href = ""  # if it leads to another page
        self.classes: tuple[str, ...] = ()
        self.region: Region | None = None
        self.is_hidden = False
        # Totals
        self.size = 0  # bytes of text, so that a Chinese word weighs as much as an English one
        self.linked = 0  # those in links
        self.texts = 0
        self.links = 0
        self.dates = 0
        self.headings = 0
        self.shape = 0  # a bit for each tag and class

    def count_in(self, child: "Box") -> None:
        self.end = max(self.end, child.end)
        self.size += child.size
        self.linked += child.linked
        self.texts += child.texts
        self.links += child.links
        self.dates += child.dates
        self.headings += child.headings
        self.shape |= child.shape

    def holds(self, other: "Box") -> bool:
        return self.start <= other.start <= self.end

    def siblings(self) -> list["Box"]:
        """Those that were joined into this box, or else itself."""
        if self.children and self.children[0].start == self.start:
            return self.children
        return [self]

    def lineage(self) -> Iterator["Box"]:
        """The box, then its ancestors."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


class Tree:
    """All the boxes of a page, in its order."""

    def __init__(self, page: Page) -> None:
        self.root = Box(page.body, "body", None, 0)
        self.boxes = [self.root]
        self.by_node = {page.body.mem_id: self.root}
        for node in page.body.traverse(include_text=True):
            self._add(node)
        for box in reversed(self.boxes):
            if box.href and box.tag == "a":
                box.linked = box.size
            if box.tag in HEADINGS and box.size and (box.tag != "h1" or box.links):  # any other h1 is the page's
                box.headings = 1
            if box.parent:
                box.parent.count_in(box)

    def within(self, box: Box) -> list[Box]:
        """The box and all that it holds."""
        return self.boxes[box.start : box.end + 1]

    def links_in(self, box: Box) -> list[Box]:
        if not box.links:
            return []
        return [each for each in self.within(box) if each.href]

    def text_of(self, box: Box) -> str:
        return " ".join([each.text for each in self.within(box) if each.text])

    def _add(self, node: Node) -> None:
        holder = node.parent
        tag = node.tag or ""
        if holder is None or tag in _SKIPPED or holder.mem_id not in self.by_node:
            return
        parent = self.by_node[holder.mem_id]
        if node.is_text_node:
            text = " ".join((node.text_content or "").split())
            if not text:
                return
            box = _text_box(node, text, parent, len(self.boxes))
        else:
            box = _element_box(node, tag, parent, len(self.boxes))
            self.by_node[node.mem_id] = box
        parent.children.append(box)
        self.boxes.append(box)


def joined(siblings: list[Box]) -> Box:
    """One box for a row of siblings, which passes for the first of them."""
    first = siblings[0]
    if len(siblings) == 1:
        return first
    box = Box(first.node, first.tag, first.parent, first.start)
    box.children = siblings
    box.classes = first.classes
    for sibling in siblings:
        box.count_in(sibling)
    return box


def likeness(shape: int, other: int) -> float:
    """The share of tags and classes that two shapes have in common."""
    return (shape & other).bit_count() / max(1, (shape | other).bit_count())


def href_of(node: Node) -> str:
    """Where a click on the element leads; empty unless that is another page."""
    return _href(node.tag or "", node.attributes)


def _text_box(node: Node, text: str, parent: Box, start: int) -> Box:
    box = Box(node, "", parent, start)
    box.text = text
    box.texts = 1
    box.size = len(text.encode(errors="replace"))
    box.is_hidden = parent.is_hidden
    if parent.tag == "time" or (_DIGIT.search(text, 0, _DATED_WITHIN) and DATE.search(text, 0, _DATED_WITHIN)):
        box.dates = 1
    return box


def _element_box(node: Node, tag: str, parent: Box, start: int) -> Box:
    box = Box(node, tag, parent, start)
    attributes = node.attributes
    box.classes, box.shape = _looks(tag, attributes.get("class") or "")
    box.region = landmark(tag, attributes)
    box.is_hidden = parent.is_hidden
    if attributes:
        box.region = box.region or named_region(tag, attributes)
        box.is_hidden = parent.is_hidden or is_hidden(node)
        box.href = _href(tag, attributes)
        box.links = int(bool(box.href))
    return box


@lru_cache(maxsize=4096)
def _looks(tag: str, classes: str) -> tuple[tuple[str, ...], int]:
    """The classes that last, without their numbers; and the element's own bits of a shape."""
    lasting = tuple(_NUMBER.sub("", name) for name in classes.split() if not _STATE.search(name.lower()))
    shape = 0
    for name in (tag, " ".join((tag, *lasting[:1]))):
        shape |= 1 << crc32(name.encode(errors="replace")) % _SHAPE_BITS
    return lasting, shape


def _href(tag: str, attributes: dict[str, str | None]) -> str:
    written = [attributes.get(name) for name in _LINK_ATTRIBUTES if name in attributes]
    if tag in ("a", "link"):
        written.insert(0, attributes.get("href"))
    if "onclick" in attributes:
        written += _CLICK.findall(attributes["onclick"] or "")
    for href in written:
        if href and not _NOWHERE.match(href.strip()):
            return href.strip()
    return ""
