"""Finds a page's main list.

At first it is the group with the best score. Others join it that are the same list in other markup, or under another
heading. From then on those groups are the list, however short it gets.
"""

import re
from collections import Counter
from functools import cache, cached_property
from typing import NamedTuple

from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import absolute, steady
from webfresh.extract.lists import FILE, METHOD
from webfresh.extract.lists.boxes import HEADINGS, Box, Tree, likeness
from webfresh.extract.lists.groups import RECORD_TAGS, SAMPLE, Group, Layout
from webfresh.extract.lists.scoring import CLEAR_SCORE, LEAST_SCORE, PLAUSIBLE, ranked
from webfresh.extract.page import TEASER_HEADING
from webfresh.model.entries import Place
from webfresh.model.job import Job

_MOST_GROUPS = 100  # that are remembered
_HALF = 0.5
_ALIKE = 0.6  # the likeness of two shapes
_SIZE_RATIO = 3  # between the items of one list
_HEADLINE = 20  # bytes
_LONGEST_HEADING = 80
_LONG_SLUG = 12
# A heading that names a state or a time has a part of the list under it.
_STAGE = re.compile(
    r"\b(?:upcoming|forthcoming|future|current|open|past|previous|earlier|closed|archived?"
    r"|kommende\w*|vergangene\w*|à venir|passée?s|próxim\w+|pasad\w+)\b",
    re.I,
)


class LastSeen:
    """What earlier checks know of the list. Links are given as the page writes them, relative to `base`."""

    def __init__(self, job: Job, memory: marks.Memory, base: str) -> None:
        self.base = base
        self.place = memory.place or Place(method=METHOD)
        self.listed: set[int] = set()
        if self.place.groups:
            self.listed = {mark.link for mark in marks.from_bytes(memory.present) if mark.link}
        # Another method may have found the wrong list, so only its entries count.
        self.is_upgrade = self.place.method != METHOD
        if self.is_upgrade:
            self.place = Place(method=METHOD)
        self._beside = set(self.place.other_links)
        self.other_texts = set(self.place.other_texts)
        self.hash = cache(lambda href: marks.link_hash(job, absolute(base, href)))

    def was_listed(self, href: str) -> bool:
        return bool(self.listed) and self.hash(href) in self.listed

    def was_beside(self, href: str) -> bool:
        """Whether the page had this link, but not in the list."""
        return bool(self._beside) and self.hash(href) in self._beside


class Found(NamedTuple):
    items: list[Box]  # in the page's order
    sections: list[str]  # the heading of each, if the list has several
    groups: list[Group]  # the main one first
    others: list[Group]  # that might be the list instead, the best first
    place: Place
    is_guess: bool  # the list is not where it was, and this may be another
    content_size: int  # of the page


def main_list(tree: Tree, last: LastSeen) -> Found | None:
    layout = Layout(tree, last.place.groups)
    groups = ranked(layout)
    finder = _Finder(layout, groups, last)
    names = last.place.groups
    own = finder.remembered()
    has_moved = bool(names) and not (own and own[0].name == names[0])
    successor = None
    if has_moved or last.is_upgrade:
        successor = next((group for group in groups if finder.has_known_entries(group)), None)
    for group in filter(None, (successor, *own)):
        finder.add(group)

    # A rival has to beat the list at its longest. Where the list is gone, it may be that list with all new entries.
    is_gone = has_moved and not successor
    least = max(LEAST_SCORE, last.place.score - PLAUSIBLE * is_gone, *(group.score for group in finder.groups))
    rival = next((group for group in groups if group.score > least and finder.is_new(group)), None)
    if rival:
        finder.add(rival)
    if not finder.groups:
        return None

    best = max(finder.groups, key=lambda group: group.score)
    finder.add_relatives(best)
    sections = finder.add_loose_items(best)
    items = sorted(finder.items, key=lambda item: item.start)
    # The main group comes first, and one that is empty today stays.
    names = [group.name for group in (successor, rival) if group] + names + [group.name for group in finder.groups]
    outside = [box for box in tree.boxes if (box.href or box.text) and not finder.holds(box)]
    other_links = {last.hash(box.href) for box in outside if box.href} - set(map(last.hash, finder.hrefs))
    own_texts = {layout.text_hash(box) for item in items for box in tree.within(item) if box.text}
    place = Place(
        list(dict.fromkeys(names))[:_MOST_GROUPS],
        max(best.score, last.place.score),
        other_links=sorted(other_links),
        other_texts=sorted({layout.text_hash(box) for box in outside if box.text} - own_texts),
        method=METHOD,
    )
    plausible = [group for group in groups if group.score > best.score - PLAUSIBLE and finder.is_free(group)]
    return Found(
        items,
        sections.labels(items),
        finder.groups,
        plausible,
        place,
        is_gone and rival is not None,
        layout.content_size,
    )


class _Finder:
    """Gathers the items of the list. None overlaps one of an earlier group, or only repeats its links."""

    def __init__(self, layout: Layout, groups: list[Group], last: LastSeen) -> None:
        self.items: list[Box] = []
        self.groups: list[Group] = []
        self.hrefs: set[str] = set()
        self._holders: set[Box | None] = set()  # the parents of the items
        self._layout = layout
        self._tree = layout.tree
        self._ranked = groups
        self._last = last
        self._taken = bytearray(len(layout.tree.boxes))  # 1 for each box of an item
        self._address_kind = cache(lambda href: _address_kind(absolute(last.base, href)))

    def holds(self, box: Box) -> bool:
        """Whether any of the box is in an item."""
        return self._taken.find(1, box.start, box.end + 1) >= 0

    def is_free(self, group: Group) -> bool:
        """Whether most of it is not in the list yet."""
        return sum(map(self._is_taken, group.sample)) * 2 < len(group.sample)

    def is_new(self, group: Group) -> bool:
        """Whether it may become the list. On a page that has none, a menu must not pass for one."""
        if group.setting.in_navigation and group.score < CLEAR_SCORE:
            return False
        return self.is_free(group) and not self._was_beside(group)

    def add(self, group: Group) -> None:
        items = [item for item in group.items if not (self._is_taken(item) or self._stood_outside(item))]
        if items:
            self.groups.append(group)
            self._take(items)

    def remembered(self) -> list[Group]:
        """The groups that stand where the list stood, unless a neighbour has come to stand there."""
        named = {group.name: group for group in self._ranked}
        groups = [named[name] for name in self._last.place.groups if name in named]
        return [group for group in groups if len(group.items) < 3 or self._known(group) or not self._was_beside(group)]

    def has_known_entries(self, group: Group) -> bool:
        """Whether it is the list after a redesign. A box of the most read has some of them too."""
        known = self._known(group)
        if not known or self._was_beside(group):
            return False
        has_most = known * 2 > min(len(self._last.listed), SAMPLE)
        is_mostly_known = known * 3 > len(group.sample) and group.setting.is_content
        return has_most or is_mostly_known or group.score > self._last.place.score - PLAUSIBLE

    def add_relatives(self, best: Group) -> None:
        """Add the groups that are the same list in other markup."""
        for group in self._ranked:
            is_sibling = group.items[0].parent in self._holders
            if not (is_sibling or self._is_placed_like(group.items[0], best)) or not self._is_like(
                group, best, is_sibling
            ):
                continue
            fresh = [item for item in group.items if not self._is_taken(item)]
            if len(fresh) * 2 < len(group.items):
                continue
            unseen = [item for item in fresh if not self._is_old_neighbour(item)]
            if len(unseen) == len(fresh):
                self.add(group)
            elif len(unseen) * 2 >= len(fresh):  # the group is not remembered, or its old links would become news
                self._take(unseen)

    def add_loose_items(self, best: Group) -> "_Sections":
        """Add what has no fellows in its markup: a lead story, or an entry under another heading."""
        sections = _Sections(self._layout, self.items, self._taken)
        for box in self._tree.boxes:
            if self._taken[box.start] or not (box.href or (box.dates and box.text)) or box.href in self.hrefs:
                continue
            if not self._is_placed_like(box, best) or (box.href and self._last.was_beside(box.href)):
                continue
            if self._belongs(box, sections.peer_heading(box)):
                item = self._item_around(box, sections)
                is_copy = self._last.was_listed(box.href) and self._text_stood_outside(item)  # as in a ticker
                if not (is_copy or self._stood_outside(item)):
                    self._take([item])
        return sections

    def _belongs(self, box: Box, heading: str) -> bool:
        if heading and _STAGE.search(heading):
            return not any(each.tag in HEADINGS and not each.links for each in box.lineage())
        if not box.href or not box.size:
            return False
        # What appears under a heading of the same rank is news, whatever it is.
        if self._last.was_listed(box.href) or (heading and self._last.place.groups):
            return True
        is_headline = box.size >= _HEADLINE and (box.headings or any(each.tag in HEADINGS for each in box.lineage()))
        return bool(is_headline or heading) and self._address_kind(box.href) in self._usual_addresses

    def _item_around(self, box: Box, sections: "_Sections") -> Box:
        while box.tag not in (*RECORD_TAGS, "p") and box.parent and not self.holds(box.parent):
            wider = box.parent
            if wider.headings > 1 or wider.links > box.links + 2 or sections.has_heading_in(wider):
                break
            if box.size >= _HEADLINE and any(
                link.size >= _HEADLINE and link.href != box.href and not box.holds(link)
                for link in self._tree.links_in(wider)
            ):
                break
            box = wider
        return box

    def _is_placed_like(self, box: Box, best: Group) -> bool:
        """Whether it is no further from the content than the list itself."""
        setting = self._layout.setting_of(box)
        if setting.in_navigation > best.setting.in_navigation or setting.in_aside > best.setting.in_aside:
            return False
        return setting.in_main >= best.setting.in_main

    def _is_like(self, group: Group, best: Group, is_sibling: bool) -> bool:
        size_ratio = (group.size / len(group.items) + 1) / (best.size / len(best.items) + 1)
        if not 1 / _SIZE_RATIO < size_ratio < _SIZE_RATIO:
            return False
        tag = group.sample[0].tag
        are_dated = min(group.dated_share, best.dated_share) > _HALF
        is_plausible = group.score > best.score - PLAUSIBLE
        if tag != best.sample[0].tag:  # as when each year's entries were written in another way
            are_files = _lists_files(group) and _lists_files(best)
            return are_dated and (are_files or (is_plausible and self._leads_alike(group)))
        alike = likeness(group.shape, best.shape)
        if self._leads_alike(group):
            return is_sibling or alike >= _ALIKE / 2
        if alike >= _ALIKE:
            return is_sibling or are_dated
        are_schedules = is_plausible and max(group.linked_share, best.linked_share) < _HALF
        return are_dated and tag in RECORD_TAGS and (is_sibling or are_schedules)

    def _leads_alike(self, group: Group) -> bool:
        """Whether most of its items lead to the kind of page that those of the list do."""
        kinds = [{self._address_kind(link.href) for link in links} for links in group.own_links]
        return sum(not each.isdisjoint(self._usual_addresses) for each in kinds) > len(kinds) * _HALF

    @cached_property
    def _usual_addresses(self) -> set[str]:
        """The kinds of page that the items lead to."""
        links = [each for group in self.groups for each in group.own_links]
        counts = Counter(kind for each in links for kind in {self._address_kind(link.href) for link in each})
        return {kind for kind, count in counts.items() if count > 1 and count * 4 > len(links)}

    def _take(self, items: list[Box]) -> None:
        self.items += items
        for item in items:
            self._holders.add(item.parent)
            self._taken[item.start : item.end + 1] = b"\1" * (item.end + 1 - item.start)
            self.hrefs.update(link.href for link in self._tree.links_in(item))

    def _is_taken(self, item: Box) -> bool:
        if self.holds(item):
            return True
        if not item.links or item.parent in self._holders:  # the rows of one table may share a link
            return False
        return all(link.href in self.hrefs for link in self._tree.links_in(item))

    def _stood_outside(self, item: Box) -> bool:
        """Whether it stood just here before, and was no item. In a short list, a caption looks like one."""
        if not self._text_stood_outside(item):
            return False
        return all(self._last.was_beside(link.href) for link in self._tree.links_in(item))

    def _text_stood_outside(self, item: Box) -> bool:
        if not item.size or not self._last.other_texts:
            return False
        texts = (box for box in self._tree.within(item) if box.text)
        return all(self._layout.text_hash(box) in self._last.other_texts for box in texts)

    def _is_old_neighbour(self, item: Box) -> bool:
        links = [link.href for link in self._tree.links_in(item) if link.href not in self.hrefs]
        return self._stood_outside(item) or (bool(links) and all(map(self._last.was_beside, links)))

    def _known(self, group: Group) -> int:
        """How many of its sample were entries of the list."""
        return sum(any(self._last.was_listed(link.href) for link in links) for links in group.own_links)

    def _was_beside(self, group: Group) -> bool:
        beside = [
            links for links in group.own_links if links and all(self._last.was_beside(link.href) for link in links)
        ]
        return len(beside) * 2 > len(group.sample)


class _Sections:
    """The headings outside a list's items, and which of them are of the same rank and place as the list's own."""

    def __init__(self, layout: Layout, items: list[Box], taken: bytearray) -> None:
        tree = layout.tree
        self._tree = tree
        self._layout = layout
        self._over: list[tuple[Box, ...]] = []  # for each box, the headings that it is under, the outermost first
        self._starts: set[int] = set()
        outline: list[tuple[Box, int]] = []  # each heading with the last box that it can be over
        over: tuple[Box, ...] = ()
        for box in tree.boxes:
            is_heading = box.tag in HEADINGS and box.size and not taken[box.start] and not box.linked
            if is_heading or (outline and outline[-1][1] < box.start):
                outline = [
                    each for each in outline if each[1] >= box.start and not (is_heading and each[0].tag >= box.tag)
                ]
                if is_heading:
                    self._starts.add(box.start)
                if is_heading and box.tag != "h1":
                    outline.append((box, _reach(box)))
                over = tuple(heading for heading, _ in outline)
            self._over.append(over)
        self._own = {heading for item in items for heading in self._over[item.start]}
        self._own_paths = set(map(self._path, self._own))
        self._is_staged = any(_STAGE.search(tree.text_of(heading)) for heading in self._own)

    def _path(self, heading: Box) -> int:
        return self._layout.setting_of(heading).path

    def peer_heading(self, box: Box) -> str:
        """The heading over this box, if that is a fellow of one that the list is under."""
        for heading in reversed(self._over[box.start]):
            if heading in self._own:
                return ""
            text = self._tree.text_of(heading)
            if TEASER_HEADING.fullmatch(text):
                return ""
            if self._path(heading) in self._own_paths or (self._is_staged and _STAGE.search(text)):
                return text
        return ""

    def has_heading_in(self, box: Box) -> bool:
        return box.headings > 0 and any(each.start in self._starts for each in self._tree.within(box))

    def labels(self, items: list[Box]) -> list[str]:
        """For each item, the headings over it that not all are under, or that name a stage."""
        outlines = [self._over[item.start] for item in items]
        counts = Counter(heading for outline in outlines for heading in outline)

        @cache
        def label(outline: tuple[Box, ...]) -> str:
            texts = [(self._tree.text_of(heading), counts[heading] < len(items)) for heading in outline]
            telling = (text for text, is_apart in texts if is_apart or _STAGE.search(text))
            return " / ".join(text for text in telling if len(text) <= _LONGEST_HEADING)

        return list(map(label, outlines))


def _lists_files(group: Group) -> bool:
    """Whether most of its items lead to documents, whose addresses change with the system that keeps them."""
    leading = sum(any(FILE.search(link.href.partition("?")[0]) for link in links) for links in group.own_links)
    return leading > max(2, len(group.sample) * _HALF)


def _reach(heading: Box) -> int:
    """The last box of the smallest element that holds the heading and more text after it."""
    for box in heading.lineage():
        if box.end > heading.end and box.size > heading.size:
            return box.end
    return heading.end


def _address_kind(address: str) -> str:
    """What the addresses of pages of one kind have in common."""
    host, rest = steady(address)
    path, _, query = rest.partition("?")
    folder, _, name = path.rpartition("/")
    first_folder = re.sub(r".*\d.*", "0", folder[1:].partition("/")[0])
    extension = name.partition(".")[2][-4:]
    return f"{host} {first_folder} {extension} {len(name) > _LONG_SLUG} {re.sub('=[^&]*', '', query)}"
