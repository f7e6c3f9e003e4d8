"""Whether a change in what has no words of its own is news: a picture, a frame, a state or an icon."""

import re
from collections import Counter
from collections.abc import Callable

from webfresh.compare import slight
from webfresh.extract.content.wording import COUNTED
from webfresh.util.tracking import is_token

_MOST_SHAPES = 3  # or labels, that change at once. More are a new design.
_PICTURE_SIZE = re.compile(r"[-_@]\d+x\d*|\.\w+$")
_SHAPE_WORD = re.compile(r"[a-z]+|#\w+")  # or a colour
_SHADE = re.compile(r"-\d00\b")  # as in "bg-green-500"
_MONTH_FOLDER = re.compile(r"/(20\d\d[/-]\d\d)/")
_FRAMED = re.compile(rf"{slight.NAMES_A_THING.pattern}|^(?:url|src)$")  # parameters that say what a frame shows
_SERIAL = re.compile(r"\d{2,}")
_CACHE_BUSTER = re.compile(r"(?:_|c?b|t|ts|time\w*|rand\w*|rnd|\w*cache\w*)=")
_MOST_PARAMETERS = 3  # a frame with more is an advert or a widget, which is told all about the visit


def _is_another_picture(old: list[str], new: list[str]) -> bool:
    """A picture with the same description has another name. A new size, format, host or hash is the same picture.

    One with no description is a decoration, unless it is numbered or dated as the one before was.
    """
    before, after = set(map(_picture, old)), set(map(_picture, new))
    for label, name in after - before:
        for old_label, old_name in before - after:
            is_next = _SERIAL.sub("", name) == _SERIAL.sub("", old_name)
            if name and old_name and label == old_label and (label != "![" or is_next):
                return True
    return False


def _picture(line: str) -> tuple[str, str]:
    label, _, target = line.rpartition("](")
    name = _PICTURE_SIZE.sub("", target.removesuffix(")").partition("?")[0].rpartition("/")[2])
    if is_token(name):
        return label, ""
    return label, " ".join([*_MONTH_FOLDER.findall(target), name])  # a new upload may have the old one's name


def _is_another_frame(old: list[str], new: list[str]) -> bool:
    before = set(map(_frame, old))
    is_replacement = not before.issubset(map(_frame, new))
    return any(_frame(line) not in before for line in new if is_replacement or line.count("=") <= _MOST_PARAMETERS)


def _frame(line: str) -> str:
    """Its address, less what may be new at each visit."""
    address, _, query = line.rpartition("](")[2].removesuffix(")").partition("?")
    parameters = query.split("&")
    if len(parameters) > _MOST_PARAMETERS:
        parameters = [each for each in parameters if _FRAMED.search(each.partition("=")[0])]
    lasting = [each for each in parameters if not _CACHE_BUSTER.match(each) and not is_token(each.partition("=")[2])]
    return " ".join([address, *lasting])


def _differs(old: list[str], new: list[str]) -> bool:
    return Counter(old) != Counter(new)


def _replaced(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """The few lines that have taken the place of others."""
    pairs = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    if len(old) != len(new) or len(pairs) > _MOST_SHAPES:
        return []
    return pairs


def _is_another_shape(old: list[str], new: list[str]) -> bool:
    """One word of a class has given way to another, as in "light-green" and "light-red". A hash has not."""
    for pair in _replaced(old, new):
        labels, _, looks = zip(*(line.rpartition(": ") for line in pair), strict=True)
        before, after = (set(re.split(r"[-_ ]+", _SHADE.sub("", each))) for each in looks)
        is_swap = before - after and after - before
        if labels[0] == labels[1] and is_swap and all(map(_SHAPE_WORD.fullmatch, before ^ after)):
            return True
    return False


def _is_another_label(old: list[str], new: list[str]) -> bool:
    """A tooltip may also hold a count of visitors, or the time of the last update."""
    for before, after in _replaced(old, new):
        words = set(before.split()) ^ set(after.split())
        is_routine = slight.is_moment(after) or COUNTED.search(after.lower()) or any(map(is_token, words))
        if not (is_routine or slight.Edit([before], [after], ()).minor_by()):
            return True
    return False


JUDGES: dict[str, Callable[[list[str], list[str]], bool]] = {
    "pictures": _is_another_picture,
    "frames": _is_another_frame,
    "states": _differs,
    "shapes": _is_another_shape,
    "labels": _is_another_label,
    "comments": _differs,
}
