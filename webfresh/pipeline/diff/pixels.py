"""Finds where two images differ to the eye.

Their rows are aligned as a diff aligns lines, so that what was only pushed down is found again. The rows that are
left over are compared pixel by pixel.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

from PIL import Image as Pillow
from PIL import ImageChops, ImageFilter, ImageStat

from webfresh.model.images import Image
from webfresh.pipeline import images
from webfresh.pipeline.diff.matching import common_blocks

# On a scale of 255, in any of red, green and blue:
_FAINT = 12  # by how much the mean of 9 by 9 pixels may differ
_SHARP = 32  # by how much one pixel may differ,
_EDGE = 0.3  # plus this share of the contrast around it, which is what anti-aliasing changes
_CELL = 8  # pixels; changes are placed on a grid of this size
_NEAR = 3  # cells; changes this close are one
_SLAB = 512  # rows that are compared at a time
_COLUMN = 64  # pixels; the width of the strips that are searched for, where only a column has moved
_JITTER = 2  # rows of spacing that rounding may add

Line = tuple[int | None, int | None]  # a row of the old image and one of the new, which stand side by side


class Box(NamedTuple):
    left: int
    top: int  # in lines
    right: int
    bottom: int

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


class Gap(NamedTuple):
    old: range
    new: range

    @property
    def height(self) -> int:
        return max(len(self.old), len(self.new))


class Pair:
    def __init__(self, old: Image, new: Image) -> None:
        self.width = max(old.width, new.width)
        self._is_resized = old.width != new.width
        known: dict[bytes, bytes] = {}  # most rows are in both, and are kept once

        def kept(row: bytes) -> bytes:
            row += row[-3:] * (self.width - len(row) // 3)
            return known.setdefault(row, row)

        self.old, self.new = ([kept(row) for row in images.rows(each.data)] for each in (old, new))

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
        for gap in self._gaps():
            lines += zip(range(old_at, gap.old.start), range(new_at, gap.new.start), strict=True)
            found, moved = self._within(gap, len(lines))
            boxes += found
            unexplained += moved
            if extra := abs(len(gap.old) - len(gap.new)):
                stretched.append(Box(0, len(lines) + gap.height - extra, self.width, len(lines) + gap.height))
            lines += zip_longest(gap.old, gap.new)
            old_at, new_at = gap.old.stop, gap.new.stop
        # If nothing has appeared or gone, then the movement itself is the change.
        is_stretched = any(box.bottom - box.top > _JITTER for box in stretched)
        whole = [Box(0, 0, self.width, len(lines))] * self._is_resized
        return lines, boxes or unexplained or stretched * is_stretched or whole

    def _looks_different(self, top: int) -> bool:
        old, new = self.old[top : top + _SLAB], self.new[top : top + _SLAB]
        return old != new and _changed(self.image(old), self.image(new)).getbbox() is not None

    def _gaps(self) -> Iterator[Gap]:
        """The rows between those that both images have. The last gap may be empty."""
        old, new = self.old, self.new
        old_at = new_at = 0
        for old_start, new_start, size in common_blocks(old, new):
            if size and len(set(old[old_start : old_start + size])) < 4:
                continue  # blank rows match anywhere
            # Those at the ends of a gap are still not part of it.
            shorter = min(old_start - old_at, new_start - new_at)
            head = next((n for n in range(shorter) if old[old_at + n] is not new[new_at + n]), shorter)
            rest = shorter - head
            tail = next((n for n in range(rest) if old[old_start - 1 - n] is not new[new_start - 1 - n]), rest)
            yield Gap(range(old_at + head, old_start - tail), range(new_at + head, new_start - tail))
            if not size:
                yield Gap(range(old_start, old_start), range(new_start, new_start))
            old_at, new_at = old_start + size, new_start + size

    def _within(self, gap: Gap, first_line: int) -> tuple[list[Box], list[Box]]:
        """What differs in a gap, less what has moved; and the same with it."""
        shifts = self._shifts(gap)
        appeared: list[bytes] = []
        differing: list[bytes] = []
        for top in range(0, gap.height, _SLAB):
            at = range(top, min(top + _SLAB, gap.height))
            old, new = self._slab(self.old, gap.old, at), self._slab(self.new, gap.new, at)
            cells = changed = _cells(_changed(old, new))
            if shifts and changed.getbbox():
                come = (
                    _strays(new, self._moved(self.old, gap.old.start - each, at), len(gap.new) - top) for each in shifts
                )
                gone = (
                    _strays(old, self._moved(self.new, gap.new.start + each, at), len(gap.old) - top) for each in shifts
                )
                sides = (reduce(ImageChops.darker, side, changed) for side in (come, gone))
                cells = ImageChops.lighter(*sides)
            for grid, found in ((appeared, cells), (differing, changed)):
                data = found.tobytes()
                grid += (data[start : start + found.width] for start in range(0, len(data), found.width))
        boxes = self._boxes(appeared, first_line, gap.height)
        return boxes, [] if boxes else self._boxes(differing, first_line, gap.height)

    def _slab(self, rows: list[bytes], own: range, at: range) -> Pillow.Image:
        """Past its own rows, a side goes on as it is there, which is mostly background."""
        return self.image([rows[min(own.start + n, own.stop, len(rows) - 1)] for n in at])

    def _moved(self, rows: list[bytes], start: int, at: range) -> Pillow.Image:
        return self.image([rows[min(max(start + n, 0), len(rows) - 1)] for n in at])

    def _shifts(self, gap: Gap) -> list[int]:
        """By how many lines parts of a gap have moved down, as a column does beside one that stays."""
        votes: Counter[int] = Counter()
        for left in range(0, 3 * self.width if gap.old and gap.new else 0, 3 * _COLUMN):
            old, new = (
                _unique([rows[y][left : left + 3 * _COLUMN] for y in own])
                for rows, own in ((self.old, gap.old), (self.new, gap.new))
            )
            votes.update(at - old[strip] for strip, at in new.items() if strip in old)
        return [shift for shift, count in votes.most_common(4) if shift and count >= 16]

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


def _unique(strips: list[bytes]) -> dict[bytes, int]:
    counts = Counter(strips)
    return {strip: at for at, strip in enumerate(strips) if counts[strip] == 1}


def _changed(old: Pillow.Image, new: Pillow.Image) -> Pillow.Image:
    """White where a pixel has changed by more than smoothing and compression explain."""
    difference = _largest(ImageChops.difference(old, new))
    mask = Pillow.new("L", old.size)
    if not (box := _above(difference, _FAINT).getbbox()):
        return mask
    box = max(box[0] - 4, 0), max(box[1] - 4, 0), min(box[2] + 4, old.width), min(box[3] + 4, old.height)
    old, new, difference = old.crop(box), new.crop(box), difference.crop(box)
    allowed = ImageChops.darker(_contrast(old), _contrast(new)).point(lambda value: int(_SHARP + _EDGE * value))
    sharp = _above(ImageChops.subtract(difference, allowed), 0)
    blurred = (each.filter(ImageFilter.BoxBlur(4)) for each in (old, new))
    faint = ImageChops.darker(_above(_largest(ImageChops.difference(*blurred)), _FAINT), _above(difference, _FAINT))
    mask.paste(ImageChops.lighter(sharp, faint), box)
    return mask


def _strays(image: Pillow.Image, moved: Pillow.Image, height: int) -> Pillow.Image:
    """The cells in an image's first `height` rows that a move does not explain."""
    mask = _above(_largest(ImageChops.difference(image, moved)), _FAINT)
    mask.paste(0, (0, min(max(height, 0), mask.height), *mask.size))
    return _cells(mask)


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


def _cells(mask: Pillow.Image) -> Pillow.Image:
    return _above(mask.reduce(_CELL), 0)
