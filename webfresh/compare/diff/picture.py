"""Draws what has changed between two images, at a size that fits in a message."""

import io
from functools import reduce

from PIL import Image as Pillow
from PIL import ImageDraw

from webfresh.compare.diff.pixels import Box, Line, Pair
from webfresh.model.images import Encoded, Image, Picture, Region

_WIDEST = 1280
_TALLEST = 4000
_MOST_BYTES = 1_000_000
_WHOLE = 1800  # of a taller one, only the parts around the changes are shown
_CONTEXT = 160
_MOST_REGIONS = 60
_ABSENT = b"\xe4\xe4\xe7"  # the colour of a row that only the other image has
_CUT = b"\x71\x71\x7a"  # of the bar that stands for rows left out
_OUTLINE = (225, 29, 72)
_CUT_HEIGHT = 6


def draw(pair: Pair, lines: list[Line], boxes: list[Box], old: Image, new: Image) -> Picture:
    scale = min(_WIDEST / pair.width, 1)
    boxes = _fewer(sorted(boxes, key=lambda box: (box.top, box.left)))
    wanted = _excerpt(len(lines), boxes, scale)
    shown = wanted[: int(_TALLEST / scale)]
    size = round(pair.width * scale), max(round(len(shown) * scale), 1)

    def side(rows: list[bytes], which: int) -> Pillow.Image:
        chosen = []
        for at in shown:
            if at is None:
                chosen.append(_CUT * pair.width)
                continue
            y = lines[at][which]
            if y is None:
                chosen.append(_ABSENT * pair.width)
            else:
                chosen.append(rows[y])
        return pair.image(chosen).resize(size, Pillow.Resampling.BILINEAR)

    places = {at: y for y, at in enumerate(shown)}
    regions = [
        _region(box.left, places[box.top], box.right, places.get(box.bottom - 1, len(shown) - 1) + 1, scale, size)
        for box in boxes
        if box.top in places
    ]
    before, after = side(pair.old, 0), side(pair.new, 1)
    sentence = _sentence(pair, lines, boxes, old, new)
    if len(shown) < len(wanted):
        sentence += " The picture shows the first part."
    return Picture(_encoded(before), _encoded(after), _encoded(_marked(after, regions)), *size, regions, sentence)


def _fewer(boxes: list[Box]) -> list[Box]:
    """Join neighbours, if there are too many to look at."""
    size = -(-len(boxes) // _MOST_REGIONS)
    return [reduce(Box.joined, boxes[start : start + size]) for start in range(0, len(boxes), size)]


def _excerpt(height: int, boxes: list[Box], scale: float) -> list[int | None]:
    """The lines to show, with None for the bar that stands for those left out."""
    if height * scale <= _WHOLE:
        return list(range(height))
    shown: list[int | None] = []
    end = 0
    context = int(_CONTEXT / scale)
    for box in boxes:
        start, stop = max(box.top - context, end), min(box.bottom + context, height)
        if shown and start > end:
            shown += [None] * int(_CUT_HEIGHT / scale)
        shown += range(start, stop)
        end = max(stop, end)
    return shown


def _region(left: int, top: int, right: int, bottom: int, scale: float, size: tuple[int, int]) -> Region:
    x, y = min(int(left * scale), size[0] - 1), min(int(top * scale), size[1] - 1)
    return Region(x, y, max(round(right * scale) - x, 1), max(round(bottom * scale) - y, 1))


def _marked(image: Pillow.Image, regions: list[Region]) -> Pillow.Image:
    marked = image.copy()
    pen = ImageDraw.Draw(marked)
    for each in regions:
        right, bottom = min(each.x + each.width + 3, image.width - 1), min(each.y + each.height + 3, image.height - 1)
        pen.rectangle((max(each.x - 4, 0), max(each.y - 4, 0), right, bottom), outline=_OUTLINE, width=3)
    return marked


def _encoded(image: Pillow.Image) -> Encoded:
    """As PNG, which keeps text sharp, unless that is too large."""
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    if file.tell() <= _MOST_BYTES:
        return Encoded(file.getvalue(), "image/png")
    for quality in (80, 50, 20, 5):
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
        if file.tell() <= _MOST_BYTES:
            break
    return Encoded(file.getvalue(), "image/jpeg")


def _sentence(pair: Pair, lines: list[Line], boxes: list[Box], old: Image, new: Image) -> str:
    def area(box: Box) -> int:
        return (box.right - box.left) * (box.bottom - box.top)

    box = max(boxes, key=area)
    if sum(map(area, boxes)) > 0.75 * pair.width * len(lines):
        said = "Most of the picture changed."
    else:
        across = ("on the left", "in the middle", "on the right")[3 * (box.left + box.right) // (2 * pair.width)]
        down = sum(y is not None for _, y in lines[: box.top])
        where = f"{box.right - box.left:,} × {box.bottom - box.top:,} pixels, {across}, {down:,} from the top"
        said = f"One region changed: {where}."
        if len(boxes) > 1:
            said = f"{len(boxes)} regions changed; the largest is {where}."
    if (old.width, old.height) != (new.width, new.height):
        said += f" The size went from {old.width:,} × {old.height:,} to {new.width:,} × {new.height:,}."
    return said
