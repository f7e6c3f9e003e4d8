"""Filters that pick elements."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

from lxml import etree

from webfresh.errors import CheckError, NothingMatched
from webfresh.model.values import Count, Parsed, Role, Selector
from webfresh.pipeline.filters import repair, trees
from webfresh.pipeline.filters.trees import Element, Method

_WHOLE_XML = re.compile(r"\s*<(\?xml|rss|feed|rdf:rdf)\b", re.I)
_FIRST_TAG = re.compile(r"<(?:[\w.-]+:)?(\w[\w.-]*)[\s>/]")


@lru_cache(maxsize=4096)
def _css_to_xpath(selector: str, method: Method) -> str:
    import cssselect

    base: Any = cssselect.HTMLTranslator if method == "html" else cssselect.GenericTranslator

    class Translator(base):  # type: ignore[misc]
        def xpath_descendant_combinator(self, left: Any, right: Any) -> Any:
            # libxml2 takes quadratic time to merge the descendants of many elements.
            if left.path or right.path or "position()" in left.condition:
                return super().xpath_descendant_combinator(left, right)
            return right.add_condition(f"ancestor::{left}")

    try:
        return str(Translator().css_to_xpath(selector))
    except (cssselect.SelectorError, RecursionError) as error:
        raise ValueError(f"{selector!r} is not a valid CSS selector: {error}") from None


def _valid_css(selector: str) -> str:
    _css_to_xpath(selector, "html")
    return selector


@lru_cache(maxsize=4096)
def _valid_xpath(path: str) -> str:
    try:
        etree.XPath(path)(etree.Element("sample"))
    except etree.XPathError as error:
        if "namespace prefix" not in str(error):  # the document may yet declare it
            raise ValueError(f"{path!r} is not valid XPath: {error}") from None
    return path


Css = Annotated[str, Role("selector"), Parsed(_valid_css)]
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
    def search(root: Element, dialect: Method) -> list[str]:
        unwanted = exclude and _css_to_xpath(exclude, dialect)
        return _search(root, dialect, _css_to_xpath(selector, dialect), unwanted, namespaces)

    return _join(_in_fitting_dialect(search, text, method), selector, skip, maxitems, sort)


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
    found = _in_fitting_dialect(lambda root, dialect: _search(root, dialect, path, exclude, namespaces), text, method)
    return _join(found, path, skip, maxitems, sort)


def element_by_id(text: str, id: Selector) -> str:
    return _outermost(text, "@id=$value", id)


def element_by_class(text: str, class_: str) -> str:
    return _outermost(text, "contains(concat(' ', normalize-space(@class), ' '), concat(' ', $value, ' '))", class_)


def element_by_style(text: str, style: Selector) -> str:
    return _outermost(text, "@style=$value", style)


def element_by_tag(text: str, tag: str) -> str:
    return _outermost(text, "name()=$value", tag.lower())


def _outermost(text: str, test: str, value: str) -> str:
    matches = trees.parse(text, "html").xpath(f"descendant-or-self::*[{test}]", value=value.strip())
    every = set(matches)
    found = [each for each in matches if every.isdisjoint(each.iterancestors())]
    if not found:
        raise NothingMatched(f"nothing matches {value!r}")
    return "".join(etree.tostring(each, method="html", encoding="unicode", with_tail=False) for each in found)


def _in_fitting_dialect(search: Callable[[Element, Method], list[str]], text: str, method: Method | None) -> list[str]:
    """Unless told, read XML as XML; and as HTML if that finds nothing, as the peers' users expect."""
    found: list[str] = []
    if method is None and trees.looks_like_xml(text) and (root := _as_xml(text)) is not None:
        found = search(root, "xml")
    return found or search(trees.parse(text, method or "html"), method or "html")


def _as_xml(text: str) -> Element | None:
    """A whole document is repaired, since as HTML it would lose its links and CDATA. Several matches are not one."""
    if _WHOLE_XML.match(text) and (start := _FIRST_TAG.search(text)):
        return repair.parse(text, start)[0]
    try:
        return trees.parse(text, "xml")
    except CheckError:
        return None


def _search(
    root: Element, method: Method, path: str, exclude: str | None, namespaces: dict[str, str] | None
) -> list[str]:
    if method == "xml" and namespaces is None:
        namespaces = _drop_default_namespace(root)
    if exclude:
        # Both are found before anything is removed, so that positions in `path` count the whole page.
        found, unwanted = root.xpath(path, namespaces=namespaces), root.xpath(exclude, namespaces=namespaces)
        for node in unwanted:
            if method == "html" and getattr(node, "tag", None) in trees.VOID:
                _empty(node)
        found = _without(found, unwanted) if isinstance(found, list) else None
        for node in unwanted:
            _remove(node)
    if not exclude or found is None:
        found = root.xpath(path, namespaces=namespaces)
    if not isinstance(found, list):
        return [_scalar(found)] if found != "" else []
    return [str(node) if isinstance(node, str) else trees.show(node, method) for node in found]


def _scalar(value: str | float | bool) -> str:
    return (
        f"{value:.15g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
    )


def _drop_default_namespace(root: Element) -> dict[str, str]:
    """Let `//entry` match in Atom. Returns the prefixes that the document declares."""
    prefixes = {}
    for element in root.iter(etree.Element):
        prefixes.update(element.nsmap)
        if element.prefix is None:
            element.tag = etree.QName(element).localname
    etree.cleanup_namespaces(root)
    return {prefix: uri for prefix, uri in prefixes.items() if prefix}


def _place(node: Element) -> object:
    """What tells one node from another, for text and attributes too."""
    return (node.getparent(), node.attrname, node.is_tail) if hasattr(node, "is_tail") else node


def _without(found: list[Element], unwanted: list[Element]) -> list[Element]:
    gone = {_place(node) for node in unwanted}

    def is_gone(node: Element) -> bool:
        holder = node.getparent() if hasattr(node, "is_tail") else node
        if getattr(node, "is_tail", False):
            holder = holder.getparent()
        return _place(node) in gone or holder in gone or not gone.isdisjoint(holder.iterancestors())

    return [node for node in found if not is_gone(node)]


def _empty(element: Element) -> None:
    """libxml2 puts what follows an <embed> or a <source> inside it. Move that back out."""
    tail, element.tail, element.text = element.tail or "", element.text, None
    children = list(element)
    for child in reversed(children):
        element.addnext(child)
    last = children[-1] if children else element
    last.tail = (last.tail or "") + tail


def _remove(node: Element) -> None:
    parent = node.getparent()
    if parent is None:
        return
    if getattr(node, "is_attribute", False):
        parent.attrib.pop(node.attrname, None)
    elif isinstance(node, str):
        setattr(parent, "tail" if getattr(node, "is_tail", False) else "text", None)
    else:
        if (previous := node.getprevious()) is None:
            parent.text = (parent.text or "") + (node.tail or "")
        else:
            previous.tail = (previous.tail or "") + (node.tail or "")
        parent.remove(node)


def _join(found: list[str], query: str, skip: int, maxitems: int, sort: bool) -> str:
    found = found[skip : skip + maxitems if maxitems else None]
    if not found:
        raise NothingMatched(f"nothing matches {query!r}")
    return "\n".join(sorted(found) if sort else found)
