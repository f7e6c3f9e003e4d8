"""Pairs the lines of a hunk side by side, and finds the words that changed in a pair."""

import re
import sys
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from webfresh.model.changes import Hunk
from webfresh.pipeline.diff.matching import common_blocks

_TOKEN = re.compile(r"[0-9]+(?:[.,][0-9]+)+|\w+|\s+|.", re.S)
_COARSE_TOKEN = re.compile(r"\w+\W*|\W+")  # a word with what follows it, for half as many
_LONG = 200_000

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
            yield from (Row("!", old, new) for old, new in zip_longest(removed, added))
            removed, added = [line[1:]] if sign == "-" else [], []
            if sign in (" ", "\\"):
                yield Row(sign, line[1:], line[1:])


def pieces(old: str, new: str) -> list[Piece]:
    """Both lines in one: what stayed, what went and what came, in reading order."""
    tokens = _TOKEN if len(old) + len(new) < _LONG else _COARSE_TOKEN
    before, after = (list(map(sys.intern, tokens.findall(line))) for line in (old, new))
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


def sides(row: Row) -> tuple[list[Piece], list[Piece]]:
    """The pieces of each line of a row. Lines with little in common are left in one unmarked piece."""
    if row.sign == "!" and row.old and row.new:
        found = pieces(row.old, row.new)
        if sum(len(text) for sign, text in found if sign == " ") * 4 >= min(len(row.old), len(row.new)):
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
