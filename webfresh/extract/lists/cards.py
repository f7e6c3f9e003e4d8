"""The title, link, date and text of each item of an HTML list.

The items of a list have the same parts, so a title is chosen as a column: the part that reads best in all of them.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

from webfresh.extract.feeds.fields import normal_date, spaced
from webfresh.extract.lists import DATE, LONGEST_TITLE
from webfresh.extract.lists.boxes import HEADINGS, Box, Tree
from webfresh.extract.lists.groups import SAMPLE

_TELLING_TITLE = 40  # bytes; more say no more
_LONG_TITLE = 150
_MOST_PARTS = 120  # of an item, among which its title and link are looked for
_LEAST_TITLE_VALUE = 0.35  # below it, as in a row of dates, the whole text is the title
_KNOWN_COLUMNS = 4
_MOST_ROUNDS = 4
_HABIT = 2.5  # how many times better a column has to be than the one that was taken before
_LOOSE_PUNCTUATION = re.compile(r" (?=[.,)](?: |$))")
_NOT_WORDS = re.compile(rf"{DATE.pattern}|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\b[ap]\.?m\b|[\W\d_]+", re.I)
_TITLE_CLASS = re.compile(r"(?<!sub)(?<!sub[-_])tit(?:le|el|re|ulo)|headline|heading", re.I)
_FORMATTING = frozenset(("", "b", "strong", "em", "i", "u", "mark", "font", "sup", "sub", "wbr"))
# What a link says when it has no title of its own.
_CALL = re.compile(
    r"\W*(?:(?:read|learn|see|view|show|continue|find out|click|more|download|apply)\b.{0,20}"
    r"|https?://\S+|agenda|minutes|video|(?:\w+ )?details?|pdf|html|docx?|link|here|open"
    r"|mehr.{0,12}|weiter.{0,8}|lire.{0,12}|leer.{0,6})\W*",
    re.I,
)
_BYLINE = re.compile(r"/(?:tags?|categor\w+|authors?|users?|members?|profile)/|share|bookmark|login", re.I)
Parts = dict[str, Box]  # of an item, by their column


class Card(NamedTuple):
    box: Box
    title: str
    href: str
    text: str  # all of it, with the title
    date: str

    @property
    def rest(self) -> str:
        return spaced(self.text.replace(self.title, "", 1))


def read_cards(tree: Tree, items: list[Box], known: list[str]) -> tuple[list[Card], list[str]]:
    """The cards, and the columns that they took. Those `known` from before are preferred, so that titles stay."""
    parts = [_parts(item) for item in items]
    wordy = [{f"title {column}": box for column, box in each.items() if box.size} for each in parts]
    title_values = _column_values(wordy, lambda boxes: _title_value(tree, boxes))
    linking = [{f"link {column}": box for column, box in each.items() if box.href} for each in parts]

    for _ in range(_MOST_ROUNDS):  # until these are what the next check will choose, with the columns known
        title_columns = [_best(each, title_values, known, _LEAST_TITLE_VALUE) for each in wordy]
        titles = [each.get(column) for each, column in zip(wordy, title_columns, strict=True)]
        link_columns = _link_columns(tree, linking, titles, known)
        taken = Counter([*title_columns, *filter(None, link_columns)]).most_common(_KNOWN_COLUMNS)
        # The first stay, since a list that is short for a while shows its columns less well.
        columns = list(dict.fromkeys([*known[:_KNOWN_COLUMNS], *(column for column, _ in taken)]))
        if columns == known:
            break
        known = columns

    cards = []
    for item, title_box, links, column in zip(items, titles, linking, link_columns, strict=True):
        text = _text(tree, item)
        title = _text(tree, title_box or item)
        link = links.get(column) or next((box for box in item.lineage() if box.href), item)
        if not title:
            title = spaced(link.node.attrs.get("title") or link.node.attrs.get("aria-label") or "")
        cards.append(Card(item, title, link.href, text, _date(tree, item)))
    return cards, columns


def _link_columns(tree: Tree, linking: list[Parts], titles: list[Box | None], known: list[str]) -> list[str]:
    title_links = {link for title in titles if title for link in (*title.lineage(), *tree.links_in(title)) if link.href}
    values = _column_values(linking, lambda boxes: _link_value(tree, boxes, title_links))
    return [_best(each, values, known, 0) for each in linking]


def _parts(item: Box) -> Parts:
    """A column is named by the way to it: the tags and classes, and the place among siblings that have the same."""
    parts: Parts = {}
    waiting = [(item, 0)]
    while waiting and len(parts) < _MOST_PARTS:
        box, way = waiting.pop()
        parts[f"{way:x}"] = box
        seen: dict[str, int] = {}
        inner = []
        for child in box.children:
            step = " ".join((child.tag, *child.classes[:1]))
            seen[step] = seen.get(step, 0) + 1
            if child.size or child.links:
                inner.append((child, crc32(f"{step} {seen[step]}".encode(errors="replace"), way)))
        waiting += reversed(inner)
    return parts


def _column_values(rows: list[Parts], value_of: Callable[[list[Box]], float]) -> dict[str, float]:
    """A column that only a few items have is worth less."""
    columns: dict[str, list[Box]] = {}
    for row in rows:
        for column, box in row.items():
            columns.setdefault(column, []).append(box)
    return {column: value_of(boxes[:SAMPLE]) * (1 + len(boxes) / len(rows)) / 2 for column, boxes in columns.items()}


def _best(parts: Parts, values: dict[str, float], known: list[str], least: float) -> str:
    """The first of the best columns; empty if none is good enough."""
    best = ""
    if best in known:
        least *= _HABIT
    for column in parts:
        value = values[column]
        if column in known:
            value = value * _HABIT
        if value > least:
            best = column
            least = value
    return best


def _title_value(tree: Tree, column: list[Box]) -> float:
    """About 0.2 for a word that every item has, 1 for a line of its own, and 2 for a linked heading."""
    texts = [tree.text_of(box) for box in column]
    values = [_value_as_title(tree, box, text) for box, text in zip(column, texts, strict=True)]
    return sum(values) / len(values) * (0.25 + 0.75 * _variety(texts))


def _variety(texts: list[str]) -> float:
    """0 if all are the same, and 1 if no two are."""
    if len(texts) == 1:
        return 1
    return (len(set(texts)) - 1) / (len(texts) - 1)


def _value_as_title(tree: Tree, box: Box, text: str) -> float:
    if box.size > 4 * LONGEST_TITLE or _CALL.fullmatch(text):
        return 0
    words = len(_NOT_WORDS.sub("", text).encode(errors="replace"))
    if not words:
        return 0
    near = [each for each, _ in zip(box.lineage(), range(2), strict=False)]
    is_whole = bool(box.tag) or len(near[-1].children) == 1
    value = min(1, (words / _TELLING_TITLE) ** 0.5)
    if is_whole:
        value += max((1.1 - 0.1 * int(each.tag[1]) for each in near if each.tag in HEADINGS), default=0)
        value += 0.5 * any(_TITLE_CLASS.search(name) for each in near for name in each.classes)
        value += 0.5 * any(each.href for each in near)
    if box.texts > 1 and not all(each.tag in _FORMATTING for each in tree.within(box)[1:]):
        value /= 1 + 0.4 * (box.texts - 1)
    if box.is_hidden:
        value /= 2
    return float(value * min(1, _LONG_TITLE / len(text)) * min(1, 2 * words / box.size))


def _link_value(tree: Tree, column: list[Box], title_links: set[Box]) -> float:
    """An item's own link leads where no other's does. Best is its title's, and then one that says "Read more"."""
    variety = len({box.href for box in column}) / len(column)
    value = 1.0
    for box in column:
        is_call = bool(_CALL.fullmatch(tree.text_of(box)))
        value += (2 * (box in title_links) + 0.5 * is_call - 0.8 * bool(_BYLINE.search(box.href))) / len(column)
    return value * variety**2


def _text(tree: Tree, box: Box) -> str:
    """What is hidden comes last."""
    texts = sorted((each for each in tree.within(box) if each.text), key=lambda each: each.is_hidden)
    return _LOOSE_PUNCTUATION.sub("", " ".join([each.text for each in texts]))


def _date(tree: Tree, item: Box) -> str:
    for box in tree.within(item):
        if box.tag == "time" and "datetime" in box.node.attrs:
            return normal_date((box.node.attrs.get("datetime") or "").strip())
    return ""
