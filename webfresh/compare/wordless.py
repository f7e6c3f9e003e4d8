"""Whether a change in what has no words of its own is news: a picture, a frame, a state or an icon."""

import re
from collections import Counter
from collections.abc import Callable

from webfresh.compare import slight
from webfresh.extract.content.details import DRAWN
from webfresh.extract.content.wording import COUNTED, NOTICE
from webfresh.util.tracking import is_token

_MOST_SHAPES = 3  # or labels, that change at once. More are a new design.
_PICTURE_SIZE = re.compile(r"[-_@]\d+x\d*|\.\w+$")
_SHAPE_WORD = re.compile(r"[a-z]+|[a-z]{4,}\d|#\w+|\d+%")  # or a colour, or the length of a bar
_LEVEL = re.compile(r"(?<=[a-z]{4})-(?=\d\b)")  # as in "level-3", and not "mt-3"
# What scripts set, and what only a designer changes.
_COSMETIC = re.compile(
    r"^(?:js|show|visible|selected|current|odd|even|first|last|primary|secondary|muted|small|large|lead|left|right"
    r"|center|rounded|shadow|outline|xs|sm|md|lg|xl)$|load|lazy|anim|fade|focus|hover"
)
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


def has_other_shapes(old: list[str], new: list[str]) -> bool:
    return bool(_other_looks(old, new)) or _looks(old).get(DRAWN) != _looks(new).get(DRAWN)


def _other_looks(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """The classes and colours, before and after, of each element that has kept its words and not its look."""
    before, after = _looks(old), _looks(new)
    kept = (words for words in after if len(before.get(words, ())) == len(after[words]))
    pairs = (pair for words in kept for pair in zip(before[words], after[words], strict=True))
    return [pair for pair in pairs if pair[0] != pair[1]]


def _looks(lines: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in lines:
        words, _, look = line.rpartition(": ")
        found.setdefault(words, []).append(look)
    return found


def _is_another_shape(old: list[str], new: list[str]) -> bool:
    """A word of a class is another, as in "light-green" and "light-red". A hash says nothing."""
    pairs = _other_looks(old, new)
    if len(old) != len(new) or len(pairs) > _MOST_SHAPES:
        return False
    for pair in pairs:
        before, after = (set(re.split(r"[-_ ]+", _LEVEL.sub("", _SHADE.sub("", look)))) for look in pair)
        differing = before ^ after
        if differing and all(map(_SHAPE_WORD.fullmatch, differing)) and not any(map(_COSMETIC.search, differing)):
            return True
    return False


def _is_another_label(old: list[str], new: list[str]) -> bool:
    """A tooltip may also hold a count of visitors or the time of the last update, or just be spelt out."""
    pairs = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    if len(old) != len(new) or len(pairs) > _MOST_SHAPES:
        return False
    for before, after in pairs:
        words = set(before.split()) ^ set(after.split())
        is_routine = slight.is_moment(after) or COUNTED.search(after.lower()) or any(map(is_token, words))
        shorter, longer = sorted((before, after), key=len)
        is_spelt_out = re.fullmatch(rf"{re.escape(shorter)}(?: [^\W\d]+)+", longer) and not NOTICE.search(longer)
        if not (is_routine or is_spelt_out or slight.Edit([before], [after], ()).minor_by()):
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
