"""Searching lxml's trees: XML, and HTML as it is written, with no element implied."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from lxml import etree
from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract import repair, selectors, trees
from webfresh.extract.page_source import VOID
from webfresh.extract.trees import Element, Method

_WHOLE_XML = re.compile(r"\s*<(\?xml|rss|feed|rdf:rdf)\b", re.I)
_FIRST_TAG = re.compile(r"<(?:[\w.-]+:)?(\w[\w.-]*)[\s>/]")
_EXTENSIONS = {"re": "http://exslt.org/regular-expressions"}
_CALL = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w:.-])(?!(?:and|or|div|mod)\b)([a-z][\w-]*)\s*\(""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Source:
    """A tree that takes both XPath and, through `selectors`, CSS."""

    def __init__(self, root: Element, method: Method, namespaces: dict[str, str] | None = None) -> None:
        self.root = root
        self._method = method
        if method == "xml" and namespaces is None:
            namespaces = _drop_default_namespace(root)
        self._namespaces = _EXTENSIONS | (namespaces or {})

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
                if self._method == "html" and getattr(node, "tag", None) in VOID:
                    _empty(node)
            found = _without(found, unwanted)
            for node in unwanted:
                _remove(node)
        return list(map(self._shown, found))

    def _shown(self, node: Element) -> str:
        if isinstance(node, str):
            return str(node)
        return trees.show(node, self._method)

    def search(self, path: str, exclude: str | None) -> list[str]:
        # Both are found before anything is removed, so that positions in `path` count the whole page.
        found = self.xpath(path)
        unwanted = []
        if exclude:
            unwanted = self.xpath(exclude)
        if isinstance(found, list):
            return self.show(found, unwanted)
        if unwanted:
            self.show([], unwanted)
            found = self.xpath(path)
        if found == "":
            return []
        return [_scalar(found)]


@lru_cache(maxsize=4096)
def css_to_xpath(simple: str, method: Method) -> str:
    import cssselect

    translator = {"html": cssselect.HTMLTranslator, "xml": cssselect.GenericTranslator}[method]()
    try:
        return translator.css_to_xpath(simple)
    except cssselect.SelectorError as error:
        raise selectors.Unsupported(f"{simple!r} is not understood: {error}") from None


def check_xpath(path: str) -> None:
    try:
        etree.XPath(path)(etree.Element("sample"))
    except etree.XPathError as error:
        if "namespace prefix" not in str(error):  # the document may yet declare it
            raise ValueError(f"{path!r} is not valid XPath: {error}") from None
    for name in filter(None, _CALL.findall(path)):  # one in a predicate is looked up only when something reaches it
        try:
            etree.Element("sample").xpath(f"{name}()")
        except etree.XPathError as error:
            if "Unregistered function" in str(error):
                raise ValueError(f"{path!r} is not valid XPath: version 1 has no {name}()") from None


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
            else:
                _append_text(element, last, _NOT_IN_XML.sub("", child.text_content or ""))
    return root


def as_xml(text: str) -> Element | None:
    """A whole document is repaired, since as HTML it would lose its links and CDATA. Several matches are not one."""
    start = _FIRST_TAG.search(text)
    if start and _WHOLE_XML.match(text):
        return repair.parse(text, start)[0]
    try:
        return trees.parse(text, "xml")
    except CheckError:
        return None


def _scalar(value: str | float | bool) -> str:
    """As XPath's string() writes it."""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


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
    if hasattr(node, "is_tail"):
        return node.getparent(), node.attrname, node.is_tail
    return node


def _without(found: list[Element], unwanted: list[Element]) -> list[Element]:
    gone = {_place(node) for node in unwanted}

    def is_gone(node: Element) -> bool:
        holder = node
        if hasattr(node, "is_tail"):  # a text or an attribute
            holder = node.getparent()
        if getattr(node, "is_tail", False):
            holder = holder.getparent()
        return _place(node) in gone or holder in gone or not gone.isdisjoint(holder.iterancestors())

    return [node for node in found if not is_gone(node)]


def _empty(element: Element) -> None:
    """libxml2 puts what follows an <embed> or a <source> inside it. Move that back out."""
    tail = element.tail
    element.tail = element.text
    element.text = None
    inside = list(element)
    for child in reversed(inside):
        element.addnext(child)
    last = [element, *inside][-1]
    last.tail = (last.tail or "") + (tail or "")


def _remove(node: Element) -> None:
    parent = node.getparent()
    if parent is None:
        return
    if getattr(node, "is_attribute", False):
        parent.attrib.pop(node.attrname, None)
    elif getattr(node, "is_tail", False):
        parent.tail = None
    elif isinstance(node, str):
        parent.text = None
    else:
        _append_text(parent, node.getprevious(), node.tail)
        parent.remove(node)


def _append_text(parent: Element, after: Element | None, text: str | None) -> None:
    """Put text after one of the parent's children, or before them all."""
    if not text:
        return
    if after is None:
        parent.text = (parent.text or "") + text
    else:
        after.tail = (after.tail or "") + text
