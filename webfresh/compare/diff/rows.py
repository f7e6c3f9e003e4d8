"""Aligns the rows of two images, as a diff aligns lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from webfresh.compare.diff.matching import common_blocks

JITTER = 2  # rows by which rounding may move a line of text
_STRIP = 3 * 64  # bytes of a row
_REACH = 400  # rows around a place whose moves may be its own


class Gap(NamedTuple):
    """The rows between two stretches that both images have."""

    old: range
    new: range

    @property
    def height(self) -> int:
        return max(len(self.old), len(self.new))


def gaps(old: list[bytes], new: list[bytes]) -> Iterator[Gap]:
    """The last is empty, and marks the ends."""
    old_at = new_at = 0
    for old_start, new_start, size in common_blocks(old, new):
        if size and len(set(old[old_start : old_start + size])) < 4:
            continue  # blank rows match anywhere
        # Those at the ends of a gap are still not part of it.
        shorter = min(old_start - old_at, new_start - new_at)
        head = next((n for n in range(shorter) if old[old_at + n] != new[new_at + n]), shorter)
        rest = shorter - head
        tail = next((n for n in range(rest) if old[old_start - 1 - n] != new[new_start - 1 - n]), rest)
        yield Gap(range(old_at + head, old_start - tail), range(new_at + head, new_start - tail))
        old_at, new_at = old_start + size, new_start + size
    yield Gap(range(old_at, old_at), range(new_at, new_at))


class Moves:
    """How far parts of the gaps have moved down. Whole rows do not match where a column moves beside one that stays."""

    def __init__(self, old: list[bytes], new: list[bytes], between: list[Gap]) -> None:
        old_rows = {y: gap for gap in between for y in gap.old}
        new_rows = {y: gap for gap in between for y in gap.new}
        pushes = [0, *(gap.new.stop - gap.old.stop for gap in between)]
        # What has gone farther than anything could push it has changed its place in the order.
        likely = range(min(pushes) - JITTER, max(pushes) + JITTER + 1)
        self._found: list[tuple[int, int]] = []
        for left in range(0, len(old[0]) if old_rows and new_rows else 0, _STRIP):
            before = _unique({y: old[y][left : left + _STRIP] for y in old_rows})
            for strip, y in _unique({y: new[y][left : left + _STRIP] for y in new_rows}).items():
                if (was := before.get(strip)) is not None and (y - was in likely or old_rows[was] is new_rows[y]):
                    self._found.append((y, y - was))
        self._found.sort()
        self._pushes = [(gap.new.stop, push) for gap, push in zip(between, pushes[1:], strict=True)]

    def near(self, top: int, height: int) -> set[int]:
        """The distances that are common around these rows of the new image; none if nothing has moved there."""
        ends = (top - _REACH, 0), (top + height + _REACH, 0)
        found, pushes = (each[slice(*(bisect_left(each, end) for end in ends))] for each in (self._found, self._pushes))
        common = {shift for shift, count in Counter(shift for _, shift in found).most_common(5) if count >= 16}
        if any(common):
            return common | {shift for shift, _ in Counter(shift for _, shift in pushes).most_common(3)}
        return set()


def _unique(strips: dict[int, bytes]) -> dict[bytes, int]:
    counts = Counter(strips.values())
    return {strip: y for y, strip in strips.items() if counts[strip] == 1}
