"""How much a group reads like its page's main list: a weighted sum of its traits.

The weights were set on model-labelled pages. Only the differences between scores mean anything.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from math import log
from statistics import median_low

from webfresh.extract.lists.boxes import Box, Tree, likeness
from webfresh.extract.lists.groups import LONGEST_CARD, RECORD_TAGS, SAMPLE, SEPARATORS, Group, Layout, is_week

WEIGHTS = {
    # How much there is
    "length": 0.5,
    "share": 1.4,  # of the page's content
    "alone": -5.0,  # an only item gets the points for likeness and variety for nothing
    "pair": -1.0,  # any two columns of a layout are one
    "whole page": -4.0,  # the only item is too long for an entry, or has the page's own heading
    # What an item says
    "words": 0.5,  # that no other item has
    "fields": 0.8,
    "oversize": 0.1,
    "heading": 0.5,
    "dated": 2.6,
    "many dates": -1.5,
    # Where it leads
    "own link": 1.9,
    "headline": 1.8,
    "numbered link": 1.0,
    "many links": -1.7,
    # How the items compare
    "variety": 1.8,
    "likeness": 3.0,
    "unevenness": -1.1,
    # Their markup
    "row": 2.4,
    "week": -5.0,  # a row of a month's calendar, whose events are the entries
    "article": 0.8,
    "classed": 0.7,
    "cell": -1.1,
    "prose": -1.3,
    "spanning": -1.4,  # an item is several siblings
    # Where they stand
    "main": 1.5,
    "navigation": -4.4,
    "aside": -1.1,
    "hidden": -1.4,
    "field": -1.7,  # each is a part of a larger item
    "holder": -2.8,  # each holds several entries
    "section": -4.5,  # and not always as many
}
LEAST_SCORE = 8  # of a list
CLEAR_SCORE = 11.5  # of one that is no accident of the layout
PLAUSIBLE = 2.5  # a group that is no further behind the best may be the one that is meant
_LONG_LIST = 60  # items; more do not make it more likely the main one
_HEADLINE = 50  # bytes
_CARD = 250
_FIELDS = 6  # texts in an item
_USUAL_LINKS = 3  # in an item
_USUAL_DATES = 2
_SEVERAL = 1.2  # inner items for each outer one
_MOST = 0.7
_FILLED = 0.6  # the share of a section that is its entries
_MOST_UNEVEN = 3  # the log of a ratio of sizes
_PROSE_TAGS = ("p", "span", "b", "strong", "em", "font", "", *SEPARATORS)
_DIGIT = re.compile(r"\d")


def ranked(layout: Layout) -> list[Group]:
    """The groups, scored, the best first."""
    for group, traits in zip(layout.groups, traits_of(layout), strict=True):
        group.score = sum(WEIGHTS[name] * value for name, value in traits.items())
    return sorted(layout.groups, key=lambda group: -group.score)


def traits_of(layout: Layout) -> list[dict[str, float]]:
    """Those of each group, by the names in WEIGHTS."""
    traits = {group: _own_traits(group, layout.content_size) for group in layout.groups}
    for inner, outer in _nestings(layout.groups):
        if traits[outer]["week"]:
            continue
        # Entries have the same number of fields, while sections have any number of entries.
        starts = [item.start for item in inner.items]
        counts = Counter(bisect(starts, item.end) - bisect(starts, item.start - 1) for item in outer.sample)
        regularity = max(counts.values()) / len(outer.sample)
        if len(inner.items) >= len(outer.items) * _MOST:
            traits[inner]["field"] = max(traits[inner]["field"], traits[outer]["likeness"] * regularity)
        if len(inner.items) > len(outer.items) * _SEVERAL:
            filling = min(1, inner.size / (outer.size + 1) / _FILLED)
            holding = _as_entries(inner, traits[inner]) ** 3 * filling**2
            traits[outer]["holder"] = max(traits[outer]["holder"], holding)
            traits[outer]["section"] = max(traits[outer]["section"], holding * (1 - regularity))
    return list(traits.values())


def _as_entries(group: Group, traits: dict[str, float]) -> float:
    """From 0 to 1. Entries say something, and each is like the next, as the fields of one entry are not."""
    neighbours = [likeness(item.shape, following.shape) for item, following in pairwise(group.items[:SAMPLE])]
    wording = max(traits["heading"] * group.linked_share, min(1, traits["words"] / log(_HEADLINE / 2)))
    return max(group.linked_share, group.dated_share) * wording * sum(neighbours) / len(neighbours)


def _own_traits(group: Group, content_size: int) -> dict[str, float]:
    tree = group.tree
    sample = group.sample
    tag = sample[0].tag
    usual_size = median_low(item.size for item in sample) + 1
    texts = [[box for box in tree.within(item) if box.text] for item in sample]
    sharing = Counter(text for boxes in texts for text in {box.text for box in boxes})
    own_sizes = (sum(box.size for box in boxes if sharing[box.text] == 1) for boxes in texts)
    own_links = group.own_links

    def mean(values: Iterable[float]) -> float:
        return sum(values) / len(sample)

    return {
        "length": log(min(len(group.items), _LONG_LIST)),
        "alone": len(group.items) == 1,
        "pair": len(group.items) == 2,
        "whole page": len(group.items) == 1 and _is_page(tree, sample[0]),
        "share": min(1, group.size / (content_size + 1)) ** 0.5,
        "words": mean(log(1 + min(size, _CARD)) for size in own_sizes),
        "oversize": mean(_excess(item.size, LONGEST_CARD) for item in sample),
        "fields": mean(log(1 + min(item.texts, _FIELDS)) for item in sample),
        "variety": len({tuple(box.text for box in boxes) for boxes in texts}) / len(sample),
        "likeness": mean(likeness(item.shape, group.shape) for item in sample),
        "unevenness": mean(min(_MOST_UNEVEN, abs(log((item.size + 1) / usual_size))) for item in sample),
        "own link": group.linked_share,
        "many links": mean(_excess(len({link.href for link in links}), _USUAL_LINKS) for links in own_links),
        "headline": mean(min(1, max((link.size for link in links), default=0) / _HEADLINE) for links in own_links),
        "numbered link": mean(any(_DIGIT.search(link.href) for link in links) for links in own_links),
        "dated": group.dated_share,
        "many dates": mean(_excess(item.dates, _USUAL_DATES) for item in sample),
        "heading": mean(item.headings > 0 for item in sample),
        "row": tag == "tr" and not _is_layout_row(tree, group),
        "week": tag == "tr" and mean(is_week(tree, item) for item in sample),
        "article": tag == "article",
        "classed": tag not in RECORD_TAGS and bool(sample[0].classes),
        "cell": tag in ("td", "dd"),
        "prose": tag in _PROSE_TAGS,
        "spanning": mean(item is not tree.boxes[item.start] for item in sample),
        "navigation": group.setting.in_navigation,
        "aside": group.setting.in_aside,
        "hidden": mean(tree.boxes[item.start].is_hidden for item in sample),
        "main": group.setting.in_main,
        "field": 0,
        "section": 0,
        "holder": 0,
    }


def _is_layout_row(tree: Tree, group: Group) -> bool:
    """Whether it is a lone row with no header above it."""
    if len(group.items) > 1:
        return False
    table = next((box for box in group.items[0].lineage() if box.tag == "table"), group.items[0])
    return not any(box.tag == "tr" for box in tree.boxes[table.start : group.items[0].start])


def _is_page(tree: Tree, box: Box) -> bool:
    return box.size > LONGEST_CARD or any(each.tag == "h1" and not each.links for each in tree.within(box))


def _excess(count: int, usual: int) -> float:
    return log(max(1, count / usual))


def _nestings(groups: list[Group]) -> list[tuple[Group, Group]]:
    """Pairs of groups, of which the first stands in the items of the second."""
    holders: dict[int, list[Group]] = {}
    for group in groups:
        if len(group.items) > 1:
            for item in group.items:
                for sibling in item.siblings():
                    holders.setdefault(sibling.start, []).append(group)
    pairs = []
    for inner in groups:
        middle = inner.items[len(inner.items) // 2]
        for box in middle.lineage():
            for outer in holders.get(box.start, ()):
                if box is not middle or outer.size > inner.size:
                    pairs.append((inner, outer))
    return pairs
