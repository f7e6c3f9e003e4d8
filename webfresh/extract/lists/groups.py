"""The things on a page that may be lists.

Elements of one kind that stand at the same path of tags are a group. Each is an item, together with the siblings that
usually follow one.
"""

from collections import Counter
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple
from zlib import crc32

from webfresh.extract.lists.boxes import HEADINGS, Box, Tree, joined, likeness

RECORD_TAGS = frozenset(("tr", "li", "article", "dt"))  # their classes tell only the rows of one list apart
SEPARATORS = ("br", "hr")
_NEVER_ITEMS = frozenset(("img", "input", "button", "label", "thead", "th", "caption", "option", "i", "h1"))
_NAVIGATION = frozenset(("navigation", "edge", "menu", "breadcrumbs", "contents", "social", "consent_box", "consent"))
_ASIDE = frozenset(("sidebar", "teasers", "advert", "tags", "banner", "widget"))
LONGEST_CARD = 1000  # bytes
SAMPLE = 24  # items of a group that are read to judge it
_WEEK = 7
_MOST_GAPS = 0.75  # the share of gaps between items that have text, for that to belong to the items
_USUAL_PART = 0.3  # the share of those that have a kind of element, for it to be a part of the items


class Setting(NamedTuple):
    """Where an element stands."""

    path: int  # a hash of the tags and regions that lead to it
    label: str = ""  # the nearest class on the way
    in_navigation: bool = False
    in_aside: bool = False
    in_main: bool = False

    @property
    def is_content(self) -> bool:
        return not (self.in_navigation or self.in_aside)


class Group:
    """Items of one kind."""

    def __init__(self, name: str, tree: Tree, setting: Setting) -> None:
        self.name = name  # the same from check to check
        self.tree = tree
        self.setting = setting
        self.heads: list[Box] = []  # the first element of each item
        self.score = 0.0

    @cached_property
    def items(self) -> list[Box]:
        return items_from(self.tree, self.heads)

    @cached_property
    def size(self) -> int:
        return sum(item.size for item in self.items)

    @cached_property
    def sample(self) -> list[Box]:
        return self.items[:: max(1, len(self.items) // SAMPLE)][:SAMPLE]

    @cached_property
    def shape(self) -> int:
        """That of the item which is most like the others."""
        counts = Counter(item.shape for item in self.sample)
        return max(counts, key=lambda shape: sum(likeness(shape, other) * count for other, count in counts.items()))

    @cached_property
    def own_links(self) -> list[list[Box]]:
        """For each item of the sample, the links that no other has."""
        links = [self.tree.links_in(item) for item in self.sample]
        sharing = Counter(href for each in links for href in {link.href for link in each})
        return [[link for link in each if sharing[link.href] == 1] for each in links]

    @cached_property
    def linked_share(self) -> float:
        return sum(map(bool, self.own_links)) / len(self.sample)

    @cached_property
    def dated_share(self) -> float:
        return sum(item.dates > 0 for item in self.sample) / len(self.sample)


class Layout:
    """A page's groups, and the setting of each of its elements."""

    def __init__(self, tree: Tree, known: list[str]) -> None:
        """The groups that are `known` by name are kept even if they do not look like lists."""
        self.tree = tree
        self._settings = {tree.root.start: Setting(0)}
        self._days: set[Box] = set()  # the cells of calendars, whose columns and classes make no difference
        groups: dict[str, Group] = {}
        kept = set(known)
        for parent in tree.boxes:
            if not parent.children:
                continue
            setting = self.setting_of(parent)
            if is_week(tree, parent):
                self._days.update(parent.children)
            self._place_children(parent, setting)
            for kind, heads in _kinds(parent, self._days).items():
                name = f"{_hashed(f'{setting.label} {kind}', setting.path):08x}"
                if name not in groups:
                    groups[name] = Group(name, tree, self.setting_of(heads[0]))
                groups[name].heads += heads
                if len(heads) > 1 or parent in self._days or _may_stand_alone(heads[0]):
                    kept.add(name)
        self.groups = [group for name, group in groups.items() if name in kept and group.items]

    def setting_of(self, box: Box) -> Setting:
        while box.start not in self._settings and box.parent:  # a text has its element's
            box = box.parent
        return self._settings[box.start]

    def text_hash(self, box: Box) -> int:
        """Of a text, together with where it stands."""
        return _hashed(box.text, self.setting_of(box).path)

    @cached_property
    def content_size(self) -> int:
        """The bytes of text that are neither navigation nor beside the content."""
        return sum(box.size for box in self.tree.boxes if box.text and self.setting_of(box).is_content)

    def _place_children(self, parent: Box, setting: Setting) -> None:
        for column, box in enumerate(parent.children):
            if box.text:
                continue
            step = f"{box.tag} {box.region}"
            label = next(iter(box.classes), setting.label)
            if box in self._days:
                label = setting.label
            elif box.tag == "td":
                step += str(column)
            region = box.region
            # The wrapper of a whole page may be called "sidebar-left", and a post is named for its tags.
            if box.size * 2 > self.tree.root.size or box.tag == "article":
                region = None
            self._settings[box.start] = Setting(
                _hashed(step, setting.path),
                label,
                setting.in_navigation or region in _NAVIGATION,
                setting.in_aside or region in _ASIDE,
                setting.in_main or box.tag == "main",
            )


def items_from(tree: Tree, heads: list[Box]) -> list[Box]:
    """Each head with the siblings that belong to it; less those that only head or count the others."""
    runs = _runs(heads)
    if heads[0].tag in SEPARATORS:
        rows = _between(runs)
    elif heads[0].tag in HEADINGS or heads[0].tag == "dt":
        rows = [_up_to_heading(run) for run in runs]
    else:
        parts = _usual_parts(runs)
        rows = [_while_usual(run, parts) for run in runs]
    items = [joined(row) for row in rows if row]
    return _without_captions(tree, [item for item in items if (item.size or item.links) and not _is_header(item)])


def is_week(tree: Tree, row: Box) -> bool:
    """Whether it is a calendar's row: it has seven cells, and most begin with the number after their neighbour's."""
    if row.tag != "tr" or len(row.children) != _WEEK:
        return False
    firsts = [next((box.text for box in tree.within(cell) if box.text), "") for cell in row.children]
    days = [int(text) for text in firsts if text.isdecimal() and len(text) <= 2]
    return sum(after == day + 1 for day, after in pairwise(days)) >= _WEEK // 2


def _kinds(parent: Box, days: set[Box]) -> dict[str, list[Box]]:
    """The children that may be items, by their tag and the class that most of them share."""
    children = [box for box in parent.children if box.tag and box.tag not in _NEVER_ITEMS]
    counts = Counter((box.tag, name) for box in children for name in box.classes)
    kinds: dict[str, list[Box]] = {}
    for box in children:
        if box.tag == "tr":
            kind = f"tr {len(box.children)}"
        elif box.tag in RECORD_TAGS or box in days or not box.classes:
            kind = box.tag
        else:
            kind = f"{box.tag}.{max(box.classes, key=lambda name: counts[box.tag, name])}"
        if box.size or box.links or box.tag in SEPARATORS:
            kinds.setdefault(kind, []).append(box)
    return kinds


def _may_stand_alone(box: Box) -> bool:
    """Whether it could be the only item of a list."""
    if box.tag in RECORD_TAGS or box.tag in HEADINGS:
        return True
    return box.headings == 1 and box.links > 0 and box.size < LONGEST_CARD


def _runs(heads: list[Box]) -> list[list[Box]]:
    """Each head, followed by its siblings up to the next head."""
    starts = {head.start for head in heads}
    runs = []
    for parent in dict.fromkeys(head.parent for head in heads if head.parent):
        run: list[Box] = []
        for box in parent.children:
            if box.start in starts:
                run = []
                runs.append(run)
            run.append(box)
    return sorted(runs, key=lambda run: run[0].start)


def _between(runs: list[list[Box]]) -> list[list[Box]]:
    """What stands before, between and after separators."""
    rows = []
    parent = None
    for separator, *following in runs:
        if separator.parent and separator.parent is not parent:
            parent = separator.parent
            rows.append([box for box in parent.children if box.start < separator.start])
        rows.append(following)
    return rows


def _up_to_heading(run: list[Box]) -> list[Box]:
    for at, box in enumerate(run[1:], 1):
        if box.tag in HEADINGS and box.tag <= run[0].tag:
            return run[:at]
    return run


def _usual_parts(runs: list[list[Box]]) -> set[str]:
    """The kinds of sibling that usually follow a head."""
    gaps = [run[1:] for run, following in pairwise(runs) if run[0].parent is following[0].parent]
    if sum(any(box.size for box in gap) for gap in gaps) <= len(gaps) * _MOST_GAPS:
        return set()
    counts = Counter(part for gap in gaps for part in set(map(_part, gap)))
    return {part for part, count in counts.items() if count > len(gaps) * _USUAL_PART}


def _while_usual(run: list[Box], parts: set[str]) -> list[Box]:
    if not parts:
        return run[:1]
    for at, box in enumerate(run[1:], 1):
        if box.size and _part(box) not in parts:
            return run[:at]
    return run


def _part(box: Box) -> str:
    return " ".join((box.tag, *box.classes[:1]))


def _is_header(item: Box) -> bool:
    if item.tag != "tr" or not item.size or not item.parent:
        return False
    is_all_th = len(item.children) > 1 and all(cell.tag == "th" for cell in item.children)
    return item.parent.tag == "thead" or is_all_th


def _without_captions(tree: Tree, items: list[Box]) -> list[Box]:
    """A row without a link may be an entry that has none yet. It is a caption only if it is also unlike the others."""
    if len(items) < 2:
        return items
    usual_texts = median_low(item.texts for item in items)
    are_linked = sum(item.links > 0 for item in items) * 2 >= len(items)
    are_dated = sum(item.dates > 0 for item in items) * 2 >= len(items)
    is_first = {item: before.parent is not item.parent for before, item in pairwise(items)}
    bare = {item: tree.text_of(item) for item in items if not item.links and not item.dates}
    repeats = Counter(bare.values())

    def is_caption(item: Box) -> bool:
        if item.links:
            return False
        if item.texts * (3 - are_linked) <= usual_texts:
            return True
        if item not in bare or not (are_linked or are_dated):
            return False
        return repeats[bare[item]] > 1 or (item.tag == "tr" and is_first.get(item, True) and not _has_digit(bare[item]))

    return [item for item in items if not is_caption(item)]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _hashed(text: str, before: int) -> int:
    return crc32(text.encode(errors="replace"), before)
