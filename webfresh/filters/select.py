"""Filters that pick elements.

A page has two trees: the browser's, which selectors are copied from, and the source's, with no element implied, which
those from webchanges and urlwatch were written for. The likelier one is searched first, then the other.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract import selectors
from webfresh.filters import nearest
from webfresh.model.values import Count, Parsed, Role, Selector
from webfresh.util.text import looks_like_xml

if TYPE_CHECKING:
    from webfresh.extract.dom import Dom
    from webfresh.extract.paths import Source

Method = Literal["html", "xml"]
T = TypeVar("T")
_SURELY_VALID = re.compile(r"(?:\*|[a-z][\w-]*)?(?:[.#][a-z_][\w-]*)*", re.I | re.A)
_PREFIXED = re.compile(r"[^[]*\|")
_PAGE = re.compile(r"<(?:!doctype|html|head|body)\b", re.I)
_TABLE_PART = re.compile(r"<(table|t[rdh]|thead|tbody|tfoot|caption|col|colgroup)[\s>]", re.I)


@lru_cache(maxsize=4096)
def valid_css(selector: str) -> str:
    try:
        for simple in selectors.simple_parts(selectors.parse(selector)):
            if not _is_for_browsers(simple):
                from webfresh.extract.paths import css_to_xpath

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
def _valid_xpath(path: str) -> str:
    from webfresh.extract.paths import check_xpath

    check_xpath(path)
    return path


Css = Annotated[str, Role("selector"), Parsed(valid_css)]
XPath = Annotated[str, Parsed(_valid_xpath)]


def css(
    text: str,
    selector: Css,
    *,
    method: Method | None = None,
    exclude: Css | None = None,
    namespaces: dict[str, str] | None = None,
    skip: Count = 0,
    maxitems: Count = 0,
    sort: bool = False,
) -> str:
    wanted, unwanted = selectors.parse(selector), selectors.parse(exclude) if exclude else ()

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
            return _join(found, selector, skip, maxitems, sort)
        searched.append(tree)
    raise _NoMatch(selector, lambda: nearest.css(searched[0], selector))


def xpath(
    text: str,
    path: XPath,
    *,
    method: Method | None = None,
    exclude: XPath | None = None,
    namespaces: dict[str, str] | None = None,
    skip: Count = 0,
    maxitems: Count = 0,
    sort: bool = False,
) -> str:
    searched = []
    for tree in _trees(text, method, namespaces, _path_trees(text, f"{path} {exclude}", namespaces)):
        if found := tree.search(path, exclude):
            return _join(found, path, skip, maxitems, sort)
        searched.append(tree)
    raise _NoMatch(path, lambda: nearest.xpath(searched[0], path))


def element_by_id(text: str, id: Selector) -> str:
    return _outermost(text, "@id=$value", id)


def element_by_class(text: str, class_: str) -> str:
    return _outermost(text, "contains(concat(' ', normalize-space(@class), ' '), concat(' ', $value, ' '))", class_)


def element_by_style(text: str, style: Selector) -> str:
    return _outermost(text, "@style=$value", style)


def element_by_tag(text: str, tag: str) -> str:
    return _outermost(text, "name()=$value", tag.lower())


def _outermost(text: str, test: str, value: str) -> str:
    from webfresh.extract.paths import outermost

    if not (found := outermost(text, test, value.strip())):
        raise NothingMatched(f"nothing matches {value!r}")
    return found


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
        from webfresh.extract.paths import Source, as_xml

        if (root := as_xml(text)) is not None:
            yield Source(root, "xml", namespaces)
            yield _source(text, "html", namespaces)
            return
    yield from html_trees


def _path_trees(text: str, query: str, namespaces: dict[str, str] | None) -> Iterator["Source"]:
    from webfresh.extract.paths import Source, from_dom

    source = _source(text, "html", namespaces)
    needs_tbody = "tbody" in query and source.xpath("boolean(//table/tr)")
    if not needs_tbody:
        yield source
    yield Source(from_dom(_dom(text)), "html", namespaces)
    if needs_tbody:
        yield source


def _dom(text: str) -> "Dom":
    from webfresh.extract.dom import Dom

    return Dom(text)


def _source(text: str, method: Method, namespaces: dict[str, str] | None = None) -> "Source":
    from webfresh.extract import paths, trees

    return paths.Source(trees.parse(text, method), method, namespaces)


def _skips_tbody(chain: selectors.Chain) -> bool:
    """As `table > tr` does."""
    return any(
        (right.combinator, right.parts[0].lower()) == (">", "tr")
        and left.parts[0].lower() not in ("tbody", "thead", "tfoot")
        for left, right in pairwise(chain)
    )


def _has_loose_table_parts(text: str) -> bool:
    """An earlier filter may hand over rows without their table. A browser would drop their tags."""
    part = None if _PAGE.search(text, 0, 2000) else _TABLE_PART.search(text)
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
        return super().__str__() + (f"; the nearest that does is {suggestion!r}" if suggestion else "")


def _join(found: list[str], query: str, skip: int, maxitems: int, sort: bool) -> str:
    found = found[skip : skip + maxitems if maxitems else None]
    if not found:
        raise NothingMatched(f"nothing matches {query!r}")
    return "\n".join(sorted(found) if sort else found)
