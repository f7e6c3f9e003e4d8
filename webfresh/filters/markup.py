"""Filters that lay HTML or XML out anew."""

import html
from collections.abc import Iterator
from urllib.parse import urljoin

from lxml import etree

from webfresh.extract import trees
from webfresh.extract.page_source import VOID
from webfresh.extract.payload import Payload
from webfresh.extract.trees import Element
from webfresh.model.values import Count

_WIDEST_INDENT = 16


def absolute_links(payload: Payload) -> str:
    root = trees.parse(payload.text, "html")
    _resolve_links(root, payload.url)
    return trees.show(root, "html")


def beautify(payload: Payload, indent: str = "1", *, absolute_links: bool = True) -> str:
    root = trees.parse(payload.text, "html")
    if absolute_links:
        _resolve_links(root, payload.url)
    if indent.isdecimal():
        indent = " " * min(int(indent), _WIDEST_INDENT)
    return "\n".join(_outline(root, indent))


def format_xml(text: str) -> str:
    return pretty_xml(text)


def pretty_xml(text: str, indentation: Count = 2) -> str:
    root = trees.parse(text, "xml", keep_blanks=False)
    etree.indent(root, " " * min(indentation, _WIDEST_INDENT))
    return trees.show(root, "xml") + "\n"


def _resolve_links(root: Element, url: str) -> None:
    base = _join(url, root.xpath("string(//base/@href)"))
    for link in root.xpath("//@href | //@src | //@action | //object/@data | //@poster"):
        link.getparent().set(link.attrname, _join(base, link))


def _join(base: str, link: str) -> str:
    try:
        return urljoin(base, link.strip())
    except ValueError:
        return link


def _outline(root: Element, indent: str) -> Iterator[str]:
    """A line for each tag and each text."""
    depth = 0
    for event, node in etree.iterwalk(root, events=("start", "end", "comment")):
        text = node.tail
        if event == "comment":
            yield f"{indent * depth}<!--{node.text or ''}-->"
        elif event == "start":
            attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in sorted(node.items()))
            if node.tag in VOID:
                attributes += "/"
            yield f"{indent * depth}<{node.tag}{attributes}>"
            depth += 1
            text = node.text
        else:
            depth -= 1
            if node.tag not in VOID:
                yield f"{indent * depth}</{node.tag}>"
        if not text or text.isspace():
            continue
        is_code = event == "start" and node.tag in ("script", "style")
        if not is_code:
            text = html.escape(text, quote=False)
        yield indent * depth + text.strip()
