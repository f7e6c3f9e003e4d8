"""Parsing and printing of HTML and XML. No parser here reads a DTD or an external entity."""

import re
from typing import Any, Literal

from lxml import etree

from webfresh.errors import CheckError, NothingMatched
from webfresh.util.text import encode
from webfresh.util.text import looks_like_xml as looks_like_xml

Method = Literal["html", "xml"]
Element = Any  # lxml's stubs cannot follow what XPath returns
_END = re.compile(rb"</(?:html|body|HTML|BODY)\s*>")


def parse(text: str, method: Method, *, keep_blanks: bool = True, recover: bool = False) -> Element:
    # The text is decoded already, so whatever encoding it declares no longer holds.
    if method == "html":
        return _parse_html(text)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities="internal", remove_blank_text=not keep_blanks, recover=recover
    )
    try:
        root = etree.fromstring(encode(text.lstrip()), parser)
    except etree.XMLSyntaxError as error:
        raise CheckError(f"this is not well-formed XML: {error.msg}") from None
    if any(each.type_name == "ERR_RESOURCE_LIMIT" for each in parser.error_log):  # recovery stops there
        raise CheckError("the XML is nested over 256 deep, or has a text over 10 MB; a selector needs method: html")
    return root


def _parse_html(text: str) -> Element:
    if not text.strip():
        raise NothingMatched("the page is empty")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    root: Element = etree.fromstring(_left_open(encode(text)), parser)
    if root is None:
        raise NothingMatched("the page is empty")
    fatal = parser.error_log.filter_from_fatals()
    if fatal:
        raise CheckError(f"the page cannot be parsed: {fatal[0].message}")
    return root


def _left_open(page: bytes) -> bytes:
    """libxml2 drops what follows </html>, which a browser shows."""
    end = _END.search(page)
    if end and _END.sub(b"", page[end.start() :]).strip():
        return _END.sub(b"", page)
    return page


def show(element: Element, method: Method) -> str:
    text: str = etree.tostring(element, method=method, encoding="unicode", pretty_print=True, with_tail=False)
    return text.strip()
