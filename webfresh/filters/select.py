"""Filters that pick elements."""

from typing import Annotated

from webfresh.errors import NothingMatched
from webfresh.extract import selecting
from webfresh.extract.selecting import Method
from webfresh.model.values import Count, Parsed, Role, Selector

Css = Annotated[str, Role("selector"), Parsed(selecting.valid_css)]
XPath = Annotated[str, Parsed(selecting.valid_xpath)]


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
    found = selecting.by_css(text, selector, exclude, method, namespaces)
    return _joined(found, selector, skip, maxitems, sort)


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
    found = selecting.by_xpath(text, path, exclude, method, namespaces)
    return _joined(found, path, skip, maxitems, sort)


def _joined(found: list[str], query: str, skip: int, maxitems: int, sort: bool) -> str:
    found = found[skip:]
    if maxitems:
        found = found[:maxitems]
    if not found:
        raise NothingMatched(f"nothing matches {query!r}")
    if sort:
        found.sort()
    return "\n".join(found)


def element_by_id(text: str, id: Selector) -> str:
    return _outermost(text, "@id=$value", id)


def element_by_class(text: str, class_: str) -> str:
    return _outermost(text, "contains(concat(' ', normalize-space(@class), ' '), concat(' ', $value, ' '))", class_)


def element_by_style(text: str, style: Selector) -> str:
    return _outermost(text, "@style=$value", style)


def element_by_tag(text: str, tag: str) -> str:
    return _outermost(text, "name()=$value", tag.lower())


def _outermost(text: str, test: str, value: str) -> str:
    from webfresh.extract.xpath import outermost

    found = outermost(text, test, value.strip())
    if not found:
        raise NothingMatched(f"nothing matches {value!r}")
    return found
