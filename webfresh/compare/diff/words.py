"""Pairs the lines of a hunk side by side, and finds the words that changed in a pair."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from webfresh.compare.diff.align import common_blocks
from webfresh.model.changes import Hunk

# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words, so each character counts as one.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Parts of a word that \w lacks: accents, vowel signs and joiners.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff\u0e31-\u0e3a\u0e47-\u0e4e\u200c\u200d\ufe0f"
_WORD = rf"(?:[^\W{UNSPACED}]+|[{_MARKS}])++|[{UNSPACED}][{_MARKS}]*"
# A flag, or any other character with the modifiers and joined characters that make it one emoji.
_SYMBOL = "[\U0001f1e6-\U0001f1ff]{2}|.(?:[\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d.)*+"
_TOKEN = rf"(?s)[0-9]+(?:[.,][0-9]+)+|{_WORD}|\s+|{_SYMBOL}"
_COARSE_TOKEN = rf"(?:{_WORD})\W*|\W+"  # a word with what follows it, for half as many
_ALIKE = 0.4  # the share of their words that two lines have in common, if one is an edit of the other
_WINDOW = 24  # lines on each side that are weighed against each other at a time
_LONG = 200_000  # characters of two lines, from which coarser tokens are used
_SCRAP = 8  # bytes that two edits may have between them by chance
_MARGIN = 60  # characters that are kept around a difference

Piece = tuple[str, str]  # " ", "-" or "+", and a text


class Row(NamedTuple):
    sign: str  # " " for context, "\\" for a remark, "!" for a difference
    old: str | None
    new: str | None


def rows(hunk: Hunk) -> Iterator[Row]:
    removed: list[str] = []
    added: list[str] = []
    for line in [*hunk.lines, ""]:
        sign = line[:1]
        if sign == "+":
            added.append(line[1:])
        elif sign == "-" and not added:
            removed.append(line[1:])
        else:
            yield from _paired(removed, added)
            removed, added = [], []
            if sign == "-":
                removed.append(line[1:])
            elif sign in (" ", "\\"):
                yield Row(sign, line[1:], line[1:])


def _paired(removed: list[str], added: list[str]) -> Iterator[Row]:
    """Lines that are alike share a row, and those between them are paired by their place."""
    if len(removed) == len(added) == 1:
        yield Row("!", removed[0], added[0])
        return
    i = j = 0
    for at_old, at_new in _alike(removed, added):
        yield from (Row("!", old, new) for old, new in zip_longest(removed[i:at_old], added[j:at_new]))
        yield Row("!", removed[at_old], added[at_new])
        i, j = at_old + 1, at_new + 1
    yield from (Row("!", old, new) for old, new in zip_longest(removed[i:], added[j:]))


def _alike(removed: list[str], added: list[str]) -> Iterator[tuple[int, int]]:
    """Match a window at a time, and trust only its first half, which the cut at its end cannot skew."""
    i = j = 0
    while i < len(removed) and j < len(added):
        left_old, left_new = len(removed) - i, len(added) - j
        if left_old == left_new > _WINDOW and _likeness(_bag(removed[i]), _bag(added[j])):
            found = [(0, 0)]  # a long table in which every row changed
        else:
            found = _best_pairs(list(map(_bag, removed[i : i + _WINDOW])), list(map(_bag, added[j : j + _WINDOW])))
        if max(left_old, left_new) > _WINDOW:
            found = found[:1] + [pair for pair in found[1:] if max(pair) < _WINDOW // 2]
        yield from ((i + a, j + b) for a, b in found)
        if found:
            i, j = i + found[-1][0] + 1, j + found[-1][1] + 1
            continue
        # The side that has more left is the one with a block of its own.
        if left_old >= left_new:
            i += _WINDOW
        if left_new >= left_old:
            j += _WINDOW


def _best_pairs(old: list[set[str]], new: list[set[str]]) -> list[tuple[int, int]]:
    """The pairs, in order, with the greatest sum of likeness."""
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            best[i][j] = max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + _likeness(old[i], new[j]))
    found = []
    i = j = 0
    while best[i][j]:
        likeness = _likeness(old[i], new[j])
        if likeness and best[i][j] == best[i + 1][j + 1] + likeness:
            found.append((i, j))
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return found


def _bag(line: str) -> set[str]:
    return set(re.findall(_WORD, line[:2000].lower()))


def _likeness(old: set[str], new: set[str]) -> float:
    share = 2 * len(old & new) / (len(old) + len(new) or 1)
    if share < _ALIKE:
        return 0
    return share


def trimmed(hunks: Sequence[Hunk], most: int, size: int) -> Iterator[Hunk]:
    """With at most `most` lines, or about `size` characters, of each side, so that pairing them is cheap."""
    left = {"-": most, "+": most}
    room = {"-": size, "+": size}
    for hunk in hunks:
        lines = []
        is_open = True
        for line in hunk.lines:
            sign = line[0]
            if sign in left:
                is_open = left[sign] > 0
                left[sign] -= 1
                room[sign] -= len(line)
                if room[sign] <= 0:
                    left[sign] = 0
            if is_open:
                lines.append(line)
        if any(line[0] in left for line in lines):
            yield replace(hunk, lines=lines)
        if max(left.values()) <= 0:
            return


def near_difference(old: str, new: str, length: int) -> tuple[str, str]:
    """About `length` characters of each line, from just before where the two part."""
    if max(len(old), len(new)) <= length:
        return old, new
    from rapidfuzz.distance import Postfix, Prefix

    margin = min(length // 4, _MARGIN)
    same = Prefix.similarity(old, new)
    start = max(same - margin, 0)
    spare = max(Postfix.similarity(old[same:], new[same:]) - margin, 0)

    def part(line: str) -> str:
        end = min(len(line) - spare, start + length)
        return "…" * bool(start) + line[start:end] + "…" * (end < len(line))

    return part(old), part(new)


def pieces(old: str, new: str) -> list[Piece]:
    """Both lines in one: what stayed, what went and what came, in reading order."""
    tokens = _TOKEN
    if len(old) + len(new) >= _LONG:
        tokens = _COARSE_TOKEN
    before, after = (list(map(sys.intern, re.findall(tokens, line))) for line in (old, new))
    found: list[Piece] = []
    i = j = shown_old = shown_new = 0
    for start_old, start_new, size in common_blocks(before, after):
        same = "".join(before[start_old : start_old + size])
        is_inside = (
            (start_old > i or start_new > j) and start_old + size < len(before) and start_new + size < len(after)
        )
        i, j = start_old + size, start_new + size
        if same.isspace() and is_inside:
            continue  # a lone space between changed words would only chop them up
        found += [("-", "".join(before[shown_old:start_old])), ("+", "".join(after[shown_new:start_new])), (" ", same)]
        shown_old, shown_new = i, j
    return [piece for piece in found if piece[1]]


def phrases(old: str, new: str) -> list[Piece]:
    """As `pieces`, but a scrap that two longer edits have between them by chance is part of one edit."""
    found: list[Piece] = []
    gone: list[str] = []
    come: list[str] = []
    parts = pieces(old, new)
    for at, (sign, text) in enumerate([*parts, (" ", "")]):
        is_scrap = (gone or come) and 0 < len(text.encode(errors="replace")) <= _SCRAP and at < len(parts) - 1
        if sign == "-":
            gone.append(text)
        elif sign == "+":
            come.append(text)
        elif is_scrap and len(text) < min(len(parts[at - 1][1]), len(parts[at + 1][1])):
            gone.append(text)
            come.append(text)
        else:
            found += [("-", "".join(gone)), ("+", "".join(come)), (" ", text)]
            gone, come = [], []
    return [piece for piece in found if piece[1]]


def is_edit(found: list[Piece]) -> bool:
    """Whether two lines have enough in common for their differences to be marked."""
    same, gone, come = (sum(len(text) for sign, text in found if sign == wanted) for wanted in " -+")
    return same * 3 >= min(gone, come)


def sides(row: Row) -> tuple[list[Piece], list[Piece]]:
    """The pieces of each line of a row. Lines with little in common are left in one unmarked piece."""
    if row.sign == "!" and row.old and row.new:
        found = pieces(row.old, row.new)
        if is_edit(found):
            return [piece for piece in found if piece[0] != "+"], [piece for piece in found if piece[0] != "-"]
    return [(" ", row.old or "")], [(" ", row.new or "")]


def in_order(hunk: Hunk) -> Iterator[tuple[str, list[Piece]]]:
    """Each line's sign and pieces, with a run's removals before its additions, as in a unified diff."""
    added: list[list[Piece]] = []
    for row in [*rows(hunk), None]:
        if row is None or row.sign != "!":
            yield from (("+", found) for found in added)
            added = []
            if row:
                yield row.sign, [(" ", row.new or "")]
            continue
        old, new = sides(row)
        if row.old is not None:
            yield "-", old
        if row.new is not None:
            added.append(new)
