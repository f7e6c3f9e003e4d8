"""Searching lxml's trees: XML, and HTML as it is written, with no element implied."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from lxml import etree
from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract import repair, selectors, trees
from webfresh.extract.trees import Element, Method

_WHOLE_XML = re.compile(r"\s*<(\?xml|rss|feed|rdf:rdf)\b", re.I)
_FIRST_TAG = re.compile(r"<(?:[\w.-]+:)?(\w[\w.-]*)[\s>/]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Source:
    """A tree that takes both XPath and, through `selectors`, CSS."""

    def __init__(self, root: Element, method: Method, namespaces: dict[str, str] | None = None) -> None:
        self.root, self._method = root, method
        self._namespaces = _drop_default_namespace(root) if method == "xml" and namespaces is None else namespaces

    def xpath(self, path: str) -> Element:
        return self.root.xpath(path, namespaces=self._namespaces)

    def find(self, simple: str) -> list[Element]:
        try:
            return list(self.xpath(css_to_xpath(simple, self._method)))
        except etree.XPathError as error:  # such as a prefix that nothing declares
            raise selectors.Unsupported(f"{simple!r} is not understood: {error}") from None

    @staticmethod
    def parent(node: Element) -> Element:
        return node.getparent()

    @staticmethod
    def previous(node: Element) -> Element:
        return next(node.itersiblings(etree.Element, preceding=True), None)

    @staticmethod
    def children(node: Element) -> Iterator[Element]:
        yield from node.iterchildren(etree.Element)

    @staticmethod
    def text(node: Element) -> str:
        return str(etree.tostring(node, method="text", encoding="unicode", with_tail=False))

    @staticmethod
    def attribute(node: Element, name: str) -> str:
        return str(node.get(name, ""))

    def show(self, found: list[Element], unwanted: list[Element]) -> list[str]:
        """The markup or text of what is found, less what is unwanted. This alters the tree."""
        if unwanted:
            for node in unwanted:
                if self._method == "html" and getattr(node, "tag", None) in trees.VOID:
                    _empty(node)
            found = _without(found, unwanted)
            for node in unwanted:
                _remove(node)
        return [str(node) if isinstance(node, str) else trees.show(node, self._method) for node in found]

    def search(self, path: str, exclude: str | None) -> list[str]:
        # Both are found before anything is removed, so that positions in `path` count the whole page.
        found, unwanted = self.xpath(path), self.xpath(exclude) if exclude else []
        if isinstance(found, list):
            return self.show(found, unwanted)
        if unwanted:
            self.show([], unwanted)
            found = self.xpath(path)
        return [_scalar(found)] if found != "" else []


@lru_cache(maxsize=4096)
def css_to_xpath(simple: str, method: Method) -> str:
    import cssselect

    try:
        return (cssselect.HTMLTranslator() if method == "html" else cssselect.GenericTranslator()).css_to_xpath(simple)
    except cssselect.SelectorError as error:
        raise selectors.Unsupported(f"{simple!r} is not understood: {error}") from None


def check_xpath(path: str) -> None:
    try:
        etree.XPath(path)(etree.Element("sample"))
    except etree.XPathError as error:
        if "namespace prefix" not in str(error):  # the document may yet declare it
            raise ValueError(f"{path!r} is not valid XPath: {error}") from None


def outermost(html: str, test: str, value: str) -> str:
    matches = trees.parse(html, "html").xpath(f"descendant-or-self::*[{test}]", value=value)
    every = set(matches)
    found = [each for each in matches if every.isdisjoint(each.iterancestors())]
    return "".join(etree.tostring(each, method="html", encoding="unicode", with_tail=False) for each in found)


def from_browser_tree(top: LexborNode) -> Element:
    """A browser's tree, node by node: libxml2 would rearrange its markup. Names that lxml refuses are left out."""
    root = etree.HTMLParser().makeelement("html")
    pending = [(top, root)]
    while pending:
        node, element = pending.pop()
        for name, value in node.attributes.items():
            with suppress(ValueError):
                element.set(name.lower(), _NOT_IN_XML.sub("", value or ""))
        last = None
        for child in node.iter(include_text=True):
            if child.is_element_node:
                last = etree.SubElement(element, re.sub(r"[^\w:.-]", "_", child.tag or "").lower())
                pending.append((child, last))
            elif text := _NOT_IN_XML.sub("", child.text_content or ""):
                if last is None:
                    element.text = (element.text or "") + text
                else:
                    last.tail = (last.tail or "") + text
    return root


def as_xml(text: str) -> Element | None:
    """A whole document is repaired, since as HTML it would lose its links and CDATA. Several matches are not one."""
    if _WHOLE_XML.match(text) and (start := _FIRST_TAG.search(text)):
        return repair.parse(text, start)[0]
    try:
        return trees.parse(text, "xml")
    except CheckError:
        return None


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
