"""Finds where two images differ to the eye.

Their rows are aligned as a diff aligns lines, so that what was only pushed down is found again. The rows that are
left over are compared pixel by pixel.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import product, starmap, zip_longest
from typing import NamedTuple

from PIL import Image as Pillow
from PIL import ImageChops, ImageFilter, ImageStat

from webfresh.compare.diff.align import common_blocks

# On a scale of 255, in any of red, green and blue:
_FAINT = 12  # by how much the mean of 9 by 9 pixels may differ
_SHARP = 32  # by how much one pixel may differ,
_EDGE = 0.3  # plus this share of the contrast around it, which is what anti-aliasing changes

_CELL = 8  # pixels; changes are placed on a grid of this size
_NEAR = 3  # cells; changes this close are one
_SLAB = 512  # rows that are compared at a time
_PIECE = 32  # pixels of a row that are looked for together, where they may have moved
_JITTER = 2  # rows by which rounding may move a line of text
_STRIP = 3 * 64  # bytes of a row
_REACH = 400  # rows around a place whose moves may be its own
_TELLING_ROWS = 4  # different rows in a stretch that both images have; blank ones match anywhere
_COMMON_MOVE = 16  # strips that have moved by the same distance

Line = tuple[int | None, int | None]  # a row of the old image and one of the new, which stand side by side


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
        if size and len(set(old[old_start : old_start + size])) < _TELLING_ROWS:
            continue
        # Blank rows at the ends of a gap are still not part of it.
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
        likely = range(min(pushes) - _JITTER, max(pushes) + _JITTER + 1)
        self._found: list[tuple[int, int]] = []
        self._pushes = [(gap.new.stop, push) for gap, push in zip(between, pushes[1:], strict=True)]
        if not (old_rows and new_rows):
            return
        for left in range(0, len(old[0]), _STRIP):
            before = _unique({y: old[y][left : left + _STRIP] for y in old_rows})
            for strip, y in _unique({y: new[y][left : left + _STRIP] for y in new_rows}).items():
                was = before.get(strip)
                if was is not None and (y - was in likely or old_rows[was] is new_rows[y]):
                    self._found.append((y, y - was))
        self._found.sort()

    def near(self, top: int, height: int) -> set[int]:
        """The distances that are common around these rows of the new image; none if nothing has moved there."""

        def around(moves: list[tuple[int, int]]) -> list[tuple[int, int]]:
            return moves[bisect_left(moves, (top - _REACH, 0)) : bisect_left(moves, (top + height + _REACH, 0))]

        found, pushes = around(self._found), around(self._pushes)
        shifts = Counter(shift for _, shift in found)
        common = {shift for shift, count in shifts.most_common(5) if count >= _COMMON_MOVE}
        if any(common):
            return common | {shift for shift, _ in Counter(shift for _, shift in pushes).most_common(3)}
        return set()


def _unique(strips: dict[int, bytes]) -> dict[bytes, int]:
    counts = Counter(strips.values())
    return {strip: y for y, strip in strips.items() if counts[strip] == 1}


class Box(NamedTuple):
    left: int
    top: int  # in lines
    right: int
    bottom: int

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


class Pair:
    """Two images as rows of RGB pixels, brought to one width."""

    def __init__(self, old: Iterable[bytes], new: Iterable[bytes], widths: tuple[int, int]) -> None:
        self.width = max(widths)
        self._is_resized = widths[0] != widths[1]
        known: dict[bytes, bytes] = {}  # most rows are in both, and are kept once

        def kept(row: bytes) -> bytes:
            row += row[-3:] * (self.width - len(row) // 3)
            return known.setdefault(row, row)

        self.old, self.new = ([kept(row) for row in each] for each in (old, new))

    def image(self, rows: Sequence[bytes]) -> Pillow.Image:
        return Pillow.frombytes("RGB", (self.width, len(rows)), b"".join(rows))

    def mse(self) -> float:
        """The mean squared error, of two images of one size."""
        slabs = (slice(top, top + _SLAB) for top in range(0, len(self.old), _SLAB))
        differences = (ImageChops.difference(self.image(self.old[at]), self.image(self.new[at])) for at in slabs)
        return sum(sum(ImageStat.Stat(each).sum2) for each in differences) / (3 * self.width * len(self.old))

    def changes(self) -> tuple[list[Line], list[Box]]:
        """The rows side by side, and where they differ."""
        lines: list[Line] = []
        boxes: list[Box] = []
        unexplained: list[Box] = []
        stretched: list[Box] = []
        is_level = len(self.old) == len(self.new) and not self._is_resized
        if is_level and not any(self._looks_different(top) for top in range(0, len(self.old), _SLAB)):
            return [], []
        old_at = new_at = 0
        between = list(gaps(self.old, self.new))
        moves = Moves(self.old, self.new, between)
        for gap in between:
            lines += zip(range(old_at, gap.old.start), range(new_at, gap.new.start), strict=True)
            found, moved = self._within(gap, len(lines), moves)
            boxes += found
            unexplained += moved
            extra = abs(len(gap.old) - len(gap.new))
            if extra > _JITTER:
                stretched.append(Box(0, len(lines) + gap.height - extra, self.width, len(lines) + gap.height))
            lines += zip_longest(gap.old, gap.new)
            old_at, new_at = gap.old.stop, gap.new.stop
        # If nothing has appeared or gone, then the movement itself is the change.
        boxes = boxes or stretched or unexplained
        if not boxes and self._is_resized:
            boxes = [Box(0, 0, self.width, len(lines))]
        return lines, boxes

    def _looks_different(self, top: int) -> bool:
        old, new = self.old[top : top + _SLAB], self.new[top : top + _SLAB]
        return old != new and _changed(self.image(old), self.image(new)).getbbox() is not None

    def _within(self, gap: Gap, first_line: int, moves: Moves) -> tuple[list[Box], list[Box]]:
        """What differs in a gap, less what has moved; and, if that is nothing, with it."""
        appeared: list[bytes] = []
        differing: list[bytes] = []
        for top in range(0, gap.height, _SLAB):
            height = min(_SLAB, gap.height - top)
            old_rows, new_rows = gap.old[top : top + height], gap.new[top : top + height]
            olds = self._padded(self.old, old_rows, gap.old, height)
            news = self._padded(self.new, new_rows, gap.new, height)
            mask = changed = reduce(ImageChops.darker, starmap(_changed, product(olds, news)))
            shifts = moves.near(gap.new.start + min(top, len(gap.new)), height)
            if shifts and changed.getbbox():
                come = (self._strays(news[0], new_rows, self.old, -shift) for shift in shifts)
                gone = (self._strays(olds[0], old_rows, self.new, shift) for shift in shifts)
                mask = ImageChops.lighter(*(reduce(ImageChops.darker, side, changed) for side in (come, gone)))
            appeared += _cells(mask)
            differing += _cells(changed)
        boxes = self._boxes(appeared, first_line, gap.height)
        if boxes:
            return boxes, []
        return [], self._boxes(differing, first_line, gap.height)

    def _padded(self, rows: list[bytes], chosen: range, gap: range, height: int) -> list[Pillow.Image]:
        """A gap's shorter side is filled up with the row above its end, or that below: either may be background."""
        own = [rows[y] for y in chosen]
        missing = height - len(chosen)
        if not missing:
            return [self.image(own)]
        ends = set(rows[max(gap.stop - 1, 0) : gap.stop + 1])
        return [self.image(own + [end] * missing) for end in ends]

    def _strays(self, image: Pillow.Image, own: range, other: list[bytes], shift: int) -> Pillow.Image:
        """White for each short piece of an image's own rows that the other image lacks at that distance."""
        moved = self.image([other[min(max(own.start + shift + y, 0), len(other) - 1)] for y in range(image.height)])
        mask = _above(_largest(ImageChops.difference(image, moved)), _FAINT)
        mask.paste(0, (0, len(own), *mask.size))
        pieces = _above(mask.reduce((_PIECE, 1)), 0)
        return pieces.resize((pieces.width * _PIECE, mask.height), Pillow.Resampling.NEAREST).crop((0, 0, *mask.size))

    def _boxes(self, grid: list[bytes], first_line: int, height: int) -> list[Box]:
        """Around each group of changed cells."""
        done: list[Box] = []
        growing: list[Box] = []
        for y, row in enumerate(grid):
            done += (box for box in growing if box.bottom + _NEAR < y)
            growing = [box for box in growing if box.bottom + _NEAR >= y]
            for run in re.finditer(rb"\xff+(?:\0{1,%d}\xff+)*" % _NEAR, row):
                box = Box(run.start(), y, run.end(), y + 1)
                near = [each for each in growing if each.left <= box.right + _NEAR and box.left <= each.right + _NEAR]
                growing = [*(each for each in growing if each not in near), reduce(Box.joined, near, box)]
        return [
            Box(
                left * _CELL,
                first_line + top * _CELL,
                min(right * _CELL, self.width),
                first_line + min(bottom * _CELL, height),
            )
            for left, top, right, bottom in done + growing
        ]


def _changed(old: Pillow.Image, new: Pillow.Image) -> Pillow.Image:
    """White where a pixel has changed by more than smoothing and compression explain."""
    difference = _largest(ImageChops.difference(old, new))
    mask = Pillow.new("L", old.size)
    box = _above(difference, _FAINT).getbbox()
    if not box:
        return mask
    box = max(box[0] - 4, 0), max(box[1] - 4, 0), min(box[2] + 4, old.width), min(box[3] + 4, old.height)
    old, new, difference = old.crop(box), new.crop(box), difference.crop(box)
    allowed = ImageChops.darker(_contrast(old), _contrast(new)).point(lambda value: int(_SHARP + _EDGE * value))
    sharp = _above(ImageChops.subtract(difference, allowed), 0)
    blurred = (each.filter(ImageFilter.BoxBlur(4)) for each in (old, new))
    faint = ImageChops.darker(_above(_largest(ImageChops.difference(*blurred)), _FAINT), _above(difference, _FAINT))
    mask.paste(ImageChops.lighter(sharp, faint), box)
    return mask


def _contrast(image: Pillow.Image) -> Pillow.Image:
    """The range of brightness in the 3 by 3 pixels around each. Pillow's own rank filters take ten times as long."""
    lightest = darkest = image.convert("L")
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        lighter, darker = lightest.copy(), darkest.copy()
        lighter.paste(lightest, (x, y))
        darker.paste(darkest, (x, y))
        lightest, darkest = ImageChops.lighter(lightest, lighter), ImageChops.darker(darkest, darker)
    return ImageChops.subtract(lightest, darkest)


def _largest(image: Pillow.Image) -> Pillow.Image:
    return reduce(ImageChops.lighter, image.split())


def _above(image: Pillow.Image, level: int) -> Pillow.Image:
    return image.point(lambda value: 255 * (value > level))


def _cells(mask: Pillow.Image) -> list[bytes]:
    """The rows of a grid, with 255 for each cell that has any white."""
    grid = _above(mask.reduce(_CELL), 0)
    data = grid.tobytes()
    return [data[start : start + grid.width] for start in range(0, len(data), grid.width)]
