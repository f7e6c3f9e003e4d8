"""Finds what two sequences have in common, in time that grows about as they do."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, islice

Block = tuple[int, int, int]  # a start in each sequence, and a length

_WINDOW = 8000  # the exact algorithm needs a bit for every pair of items
_GRAM_SIZES = (1, 8, 32)
_BETWEEN_CUTS = 500  # items, at least
_VERY_LONG = 100_000  # items, from which one gram in `_SAMPLE` is enough
_SAMPLE = 31


def common_blocks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Block]:
    """Runs of equal items, in order. The last is empty and marks the ends."""
    # An item that the other side lacks can match nothing, and most edits leave only such items.
    codes = dict(zip(set(old).intersection(new), count(), strict=False))
    old_at, new_at = ([at for at, item in enumerate(side) if item in codes] for side in (old, new))
    blocks: list[Block] = []
    start_old = start_new = length = 0
    for i, j, size in _align([codes[old[at]] for at in old_at], [codes[new[at]] for at in new_at], _GRAM_SIZES):
        for at_old, at_new in zip(old_at[i : i + size], new_at[j : j + size], strict=True):
            if at_old != start_old + length or at_new != start_new + length:
                if length:
                    blocks.append((start_old, start_new, length))
                start_old, start_new, length = at_old, at_new, 0
            length += 1
    if length:
        blocks.append((start_old, start_new, length))
    return [*blocks, (len(old), len(new), 0)]


def _align(old: list[int], new: list[int], gram_sizes: tuple[int, ...]) -> Iterator[Block]:
    if old == new:
        yield 0, 0, len(old)
    elif len(old) * len(new) <= _WINDOW**2:
        yield from _exact(old, new)
    elif not gram_sizes:
        yield from _by_windows(old, new)
    else:
        i = j = 0
        for cut_old, cut_new in [*_cuts(old, new, gram_sizes[0]), (len(old), len(new))]:
            for a, b, size in _align(old[i:cut_old], new[j:cut_new], gram_sizes[1:]):
                yield i + a, j + b, size
            i, j = cut_old, cut_new


def _exact(old: list[int], new: list[int]) -> Iterator[Block]:
    if old and new:
        from rapidfuzz.distance import Indel

        for block in Indel.opcodes(old, new):
            if block.tag == "equal":
                yield block.src_start, block.dest_start, block.src_end - block.src_start


def _cuts(old: list[int], new: list[int], gram: int) -> list[tuple[int, int]]:
    """Places to split at: runs of `gram` items that each side has once, and in the same order."""
    in_old, in_new = (_unique_grams(side, gram) for side in (old, new))
    anchors = _rising([(at, in_new[item]) for item, at in in_old.items() if item in in_new])
    # A lone anchor may be a line that moved far, and to follow it would misalign all the rest.
    if len(anchors) * _WINDOW < 4 * min(len(old), len(new)):
        return []
    cuts = [(0, 0)]
    for anchor in anchors:
        if anchor[0] - cuts[-1][0] >= _BETWEEN_CUTS:
            cuts.append(anchor)
    return cuts[1:]


def _unique_grams(side: list[int], gram: int) -> dict[int, int]:
    """Where each gram stands that the side has once. Of a very long side, a sample by hash is enough."""
    sparseness = 1
    if len(side) >= _VERY_LONG:
        sparseness = _SAMPLE
    places: dict[int, int] = {}
    repeated = set()
    grams = zip(*(islice(side, shift, None) for shift in range(gram)), strict=False)
    for at, item in enumerate(map(hash, grams)):
        if item % sparseness:
            continue
        if item in places:
            repeated.add(item)
        places[item] = at
    return {item: at for item, at in places.items() if item not in repeated}


def _rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest run of pairs whose second numbers rise."""
    tails: list[int] = []
    lengths = []
    for _, value in pairs:
        place = bisect_left(tails, value)
        tails[place : place + 1] = [value]
        lengths.append(place)
    run: list[tuple[int, int]] = []
    for pair, place in zip(reversed(pairs), reversed(lengths), strict=True):
        if place == len(tails) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _by_windows(old: list[int], new: list[int]) -> Iterator[Block]:
    """Align a window at a time, and trust only its first half, which the cut at its end cannot skew."""
    i = j = 0
    while i < len(old) and j < len(new):
        is_last = len(old) - i <= _WINDOW and len(new) - j <= _WINDOW
        step_old = step_new = _WINDOW // 2
        for number, (a, b, size) in enumerate(_exact(old[i : i + _WINDOW], new[j : j + _WINDOW])):
            if number and not is_last and max(a, b) > _WINDOW // 2:
                break
            yield i + a, j + b, size
            step_old, step_new = a + size, b + size
        if is_last:
            return
        i, j = i + step_old, j + step_new
