"""Picking elements from a text with CSS or XPath.

A page has two trees: the browser's, which selectors are copied from, and the source's, with no element implied, which
those from webchanges and urlwatch were written for. The likelier one is searched first, then the other.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Literal, TypeVar

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract import selectors
from webfresh.util.text import looks_like_xml

if TYPE_CHECKING:
    from webfresh.extract.dom import Dom
    from webfresh.extract.xpath import Source

Method = Literal["html", "xml"]
T = TypeVar("T")
_SURELY_VALID = re.compile(r"(?:\*|[a-z][\w-]*)?(?:[.#][a-z_][\w-]*)*", re.I | re.A)
_PREFIXED = re.compile(r"[^[]*\|")
_PAGE = re.compile(r"<(?:!doctype|html|head|body)\b", re.I)
_TABLE_PART = re.compile(r"<(table|t[rdh]|thead|tbody|tfoot|caption|col|colgroup)[\s>]", re.I)
_XPATH_STEP = re.compile(rf"//?(?:\[(?:{selectors.STRING}|[^]])*+]|[^/[|()]|\(\))++")
_XPATH_PART = re.compile(rf"\[(?:{selectors.STRING}|[^]])*]|[^[]+")
_MOST_SUGGESTIONS = 60  # that are tried; each is a search of the page
_LEAST_LIKENESS = 0.7  # of a name that may be a misspelt one
_Steps = list[tuple[str, list[str]]]  # of a selector or path; each has what joins it to the one before, and its parts


@lru_cache(maxsize=4096)
def valid_css(selector: str) -> str:
    try:
        for simple in selectors.simple_parts(selectors.parse(selector)):
            if not _is_for_browsers(simple):
                from webfresh.extract.xpath import css_to_xpath

                css_to_xpath(simple, "html")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{selector!r} is not a valid CSS selector: {error}") from None
    return selector


@lru_cache(maxsize=4096)
def _is_for_browsers(simple: str) -> bool:
    """Whether lexbor can test it. It lacks `:lang()` and `[a!=b]`, and disregards namespace prefixes."""
    if _SURELY_VALID.fullmatch(simple):
        return True
    try:
        _dom("").find(simple)
    except selectors.Unsupported:
        return False
    return not _PREFIXED.match(simple)


@lru_cache(maxsize=4096)
def valid_xpath(path: str) -> str:
    from webfresh.extract.xpath import check_xpath

    check_xpath(path)
    return path


def by_css(
    text: str,
    selector: str,
    exclude: str | None = None,
    method: Method | None = None,
    namespaces: dict[str, str] | None = None,
) -> list[str]:
    """The markup of each match. Raises NothingMatched if there is none."""
    wanted = selectors.parse(selector)
    unwanted: selectors.Selectors = ()
    if exclude:
        unwanted = selectors.parse(exclude)

    def html_trees() -> Iterator["Dom | Source"]:
        if not all(map(_is_for_browsers, selectors.simple_parts(wanted + unwanted))):
            yield from _path_trees(text, f"{selector} {exclude}", namespaces)
        elif any(map(_skips_tbody, wanted + unwanted)) or _has_loose_table_parts(text):
            yield _source(text, "html")
            yield _dom(text)
        else:
            yield _dom(text)
            if any(_names_occur(chain, text) for chain in wanted):
                with suppress(CheckError):  # libxml2 gives up on some pages that a browser reads
                    yield _source(text, "html")

    searched: list[Dom | Source] = []
    for tree in _trees(text, method, namespaces, html_trees()):
        try:
            found = tree.show(selectors.select(tree, wanted), selectors.select(tree, unwanted))
        except selectors.Unsupported:
            if not searched:
                raise
            continue
        if found:
            return found
        searched.append(tree)
    raise _NoMatch(selector, lambda: _nearest_css(searched[0], selector))


def by_xpath(
    text: str,
    path: str,
    exclude: str | None = None,
    method: Method | None = None,
    namespaces: dict[str, str] | None = None,
) -> list[str]:
    """The markup or text of each match. Raises NothingMatched if there is none."""
    searched = []
    for tree in _trees(text, method, namespaces, _path_trees(text, f"{path} {exclude}", namespaces)):
        found = tree.search(path, exclude)
        if found:
            return found
        searched.append(tree)
    raise _NoMatch(path, lambda: _nearest_xpath(searched[0], path))


def _trees(
    text: str, method: Method | None, namespaces: dict[str, str] | None, html_trees: Iterator[T]
) -> Iterator["T | Source"]:
    """Unless told, read XML as XML; and as HTML if that finds nothing, as the peers' users expect."""
    if method == "xml":
        yield _source(text, "xml", namespaces)
        return
    if not text or text.isspace():
        raise NothingMatched("the page is empty")
    if method is None and looks_like_xml(text):
        from webfresh.extract.xpath import Source, as_xml

        root = as_xml(text)
        if root is not None:
            yield Source(root, "xml", namespaces)
            yield _source(text, "html", namespaces)
            return
    yield from html_trees


def _path_trees(text: str, query: str, namespaces: dict[str, str] | None) -> Iterator["Source"]:
    from webfresh.extract.xpath import Source, from_browser_tree

    source = _source(text, "html", namespaces)
    needs_tbody = "tbody" in query and source.xpath("boolean(//table/tr)")
    if not needs_tbody:
        yield source
    yield Source(from_browser_tree(_dom(text).root), "html", namespaces)
    if needs_tbody:
        yield source


def _dom(text: str) -> "Dom":
    from webfresh.extract.dom import Dom

    return Dom(text)


def _source(text: str, method: Method, namespaces: dict[str, str] | None = None) -> "Source":
    from webfresh.extract import trees, xpath

    return xpath.Source(trees.parse(text, method), method, namespaces)


def _skips_tbody(chain: selectors.Chain) -> bool:
    """As `table > tr` does."""
    return any(
        (right.combinator, right.parts[0].lower()) == (">", "tr")
        and left.parts[0].lower() not in ("tbody", "thead", "tfoot")
        for left, right in pairwise(chain)
    )


def _has_loose_table_parts(text: str) -> bool:
    """An earlier filter may hand over rows without their table. A browser would drop their tags."""
    if _PAGE.search(text, 0, 2000):
        return False
    part = _TABLE_PART.search(text)
    return part is not None and part[1].lower() != "table"


def _names_occur(chain: selectors.Chain, text: str) -> bool:
    """Whether the text has its classes and ids at all. If not, a second tree is not worth building."""
    names = (part[1:] for compound in chain for part in compound.parts if part[0] in ".#")
    return all(selectors.unescape(name) in text for name in names)


class _NoMatch(NothingMatched):
    """Looks for a suggestion only when it is shown, which it is not under `allow_empty`."""

    def __init__(self, query: str, suggest: Callable[[], str | None]) -> None:
        super().__init__(f"nothing matches {query!r}")
        self._suggest = suggest

    def __str__(self) -> str:
        suggestion = self._suggest()
        if not suggestion:
            return super().__str__()
        return f"{super().__str__()}; the nearest that does is {suggestion!r}"


def _nearest_css(tree: selectors.Tree, selector: str) -> str | None:
    """For a selector that matches nothing, the nearest one that does."""

    def matches(candidate: str) -> bool:
        try:
            return bool(selectors.select(tree, selectors.parse(candidate)))
        except ValueError:
            return False

    if matches(selector):  # `exclude` took every match
        return None
    steps = [(f" {each.combinator} ".replace("   ", " "), list(each.parts)) for each in selectors.parse(selector)[0]]
    variants = (_respelt(tree, steps), *islice(_looser(steps, " "), _MOST_SUGGESTIONS))
    candidates = dict.fromkeys(_written(each).lstrip(" >+~") for each in variants)
    return next(filter(matches, candidates), None)


def _nearest_xpath(tree: "Source", path: str) -> str | None:
    from lxml.etree import XPathError

    def matches(candidate: str) -> bool:
        try:
            return bool(tree.xpath(candidate))
        except XPathError:
            return False

    written = _XPATH_STEP.findall(path)
    if "".join(written) != path or matches(path):  # only a plain run of steps is taken apart
        return None
    steps: _Steps = []
    for step in written:
        test = step.lstrip("/")
        steps.append((step.removesuffix(test), _XPATH_PART.findall(test)))
    named = (each for each in _looser(steps, "//") if not any(parts[0].startswith("[") for _, parts in each))
    candidates = dict.fromkeys(map(_written, islice(named, _MOST_SUGGESTIONS)))
    return next(filter(matches, candidates), None)


def _written(steps: _Steps) -> str:
    return "".join(joint + "".join(parts) for joint, parts in steps)


def _looser(steps: _Steps, anywhere: str) -> Iterator[_Steps]:
    """First with one thing less, then with less and less of its start, and last with less of its end."""
    if len(steps) > 1:
        yield [steps[0], *((anywhere, parts) for _, parts in steps[1:])]
    for at, (joint, parts) in reversed(list(enumerate(steps))):
        if len(parts) == 1:
            continue
        for drop in reversed(range(len(parts))):
            yield [*steps[:at], (joint, parts[:drop] + parts[drop + 1 :]), *steps[at + 1 :]]
    for at in range(1, len(steps) - 1):
        yield [*steps[:at], (anywhere, steps[at + 1][1]), *steps[at + 2 :]]
    for start in range(1, len(steps)):
        if any(part[0] in ".#" or part.startswith("[@") for _, parts in steps[start:] for part in parts):
            yield [(anywhere, steps[start][1]), *steps[start + 1 :]]  # bare names would match anywhere
    for end in reversed(range(1, len(steps))):
        yield steps[:end]


def _respelt(tree: selectors.Tree, steps: _Steps) -> _Steps:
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
        return next(iter(difflib.get_close_matches(part, known, 1, _LEAST_LIKENESS)), part)

    return [(joint, list(map(respell, parts))) for joint, parts in steps]
