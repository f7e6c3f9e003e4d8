"""For a selector that matches nothing, the nearest one that does."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from webfresh.extract import selectors
from webfresh.extract.selectors import Tree

if TYPE_CHECKING:
    from webfresh.extract.xpath import Source

_TRIES = 60  # each is a search of the page
_STEP = re.compile(rf"//?(?:\[(?:{selectors.STRING}|[^]])*+]|[^/[|()]|\(\))++")
_Steps = list[tuple[str, list[str]]]  # each has what joins it to the one before, and its parts


def css(tree: Tree, selector: str) -> str | None:
    def matches(candidate: str) -> bool:
        try:
            return bool(selectors.select(tree, selectors.parse(candidate)))
        except ValueError:
            return False

    if matches(selector):  # `exclude` took every match
        return None
    chain = selectors.parse(selector)[0]
    steps = [(" " if each.combinator == " " else f" {each.combinator} ", list(each.parts)) for each in chain]
    variants = (_respelt(tree, steps), *islice(_looser(steps, " "), _TRIES))
    return _first((_written(each).lstrip(" >+~") for each in variants), matches)


def xpath(tree: "Source", path: str) -> str | None:
    written = _STEP.findall(path)
    if "".join(written) != path or tree.xpath(path):  # only a plain run of steps is taken apart
        return None
    steps = [
        (
            "//" if step.startswith("//") else "/",
            re.findall(rf"\[(?:{selectors.STRING}|[^]])*]|[^[]+", step.lstrip("/")),
        )
        for step in written
    ]
    variants = (_written(each) for each in _looser(steps, "//") if not any(parts[0][0] == "[" for _, parts in each))
    return _first(islice(variants, _TRIES), lambda candidate: _finds(tree, candidate))


def _finds(tree: "Source", path: str) -> bool:
    from lxml.etree import XPathError

    try:
        return bool(tree.xpath(path))
    except XPathError:
        return False


def _first(candidates: Iterator[str], matches: Callable[[str], bool]) -> str | None:
    return next(filter(matches, dict.fromkeys(candidates)), None)


def _written(steps: _Steps) -> str:
    return "".join(joint + "".join(parts) for joint, parts in steps)


def _looser(steps: _Steps, anywhere: str) -> Iterator[_Steps]:
    """First with one thing less, then with less and less of its start, and last with less of its end."""
    if len(steps) > 1:
        yield [steps[0], *((anywhere, parts) for _, parts in steps[1:])]
    for at, (joint, parts) in reversed(list(enumerate(steps))):
        for drop in reversed(range(len(parts))) if len(parts) > 1 else ():
            yield [*steps[:at], (joint, parts[:drop] + parts[drop + 1 :]), *steps[at + 1 :]]
    for at in range(1, len(steps) - 1):
        yield [*steps[:at], (anywhere, steps[at + 1][1]), *steps[at + 2 :]]
    for start in range(1, len(steps)):
        if any(part[0] in ".#" or part.startswith("[@") for _, parts in steps[start:] for part in parts):
            yield [(anywhere, steps[start][1]), *steps[start + 1 :]]  # bare names would match anywhere
    for end in reversed(range(1, len(steps))):
        yield steps[:end]


def _respelt(tree: Tree, steps: _Steps) -> _Steps:
    """With each class or id that the page lacks replaced by the most similar one that it has."""
    import difflib

    known = {
        mark + name
        for mark, attribute in ((".", "class"), ("#", "id"))
        for node in tree.find(f"[{attribute}]")
        for name in tree.attribute(node, attribute).split()
    }

    def respell(part: str) -> str:
        if part[0] not in ".#" or selectors.unescape(part) in known:
            return part
        return next(iter(difflib.get_close_matches(part, known, 1, 0.7)), part)

    return [(joint, list(map(respell, parts))) for joint, parts in steps]
