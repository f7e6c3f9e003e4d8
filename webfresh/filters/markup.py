"""Filters that lay HTML or XML out anew."""

import html
from collections.abc import Iterator
from urllib.parse import urljoin

from lxml import etree

from webfresh.extract import trees
from webfresh.extract.payload import Payload
from webfresh.extract.trees import Element
from webfresh.model.values import Count


def absolute_links(payload: Payload) -> str:
    return trees.show(_with_absolute_links(payload), "html")


def beautify(payload: Payload, indent: str = "1", *, absolute_links: bool = True) -> str:
    root = _with_absolute_links(payload) if absolute_links else trees.parse(payload.text, "html")
    return "\n".join(_outline(root, " " * min(int(indent), 16) if indent.isdecimal() else indent))


def format_xml(text: str) -> str:
    return pretty_xml(text)


def pretty_xml(text: str, indentation: Count = 2) -> str:
    root = trees.parse(text, "xml", keep_blanks=False)
    etree.indent(root, " " * min(indentation, 16))
    return trees.show(root, "xml") + "\n"


def _with_absolute_links(payload: Payload) -> Element:
    root = trees.parse(payload.text, "html")
    base = _join(payload.url, root.xpath("string(//base/@href)"))
    for link in root.xpath("//@href | //@src | //@action | //object/@data | //@poster"):
        link.getparent().set(link.attrname, _join(base, link))
    return root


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
            yield f"{indent * depth}<{node.tag}{attributes}{'/' if node.tag in trees.VOID else ''}>"
            depth += 1
            text = node.text
        else:
            depth -= 1
            if node.tag not in trees.VOID:
                yield f"{indent * depth}</{node.tag}>"
        if text and text.strip():
            is_code = event == "start" and node.tag in ("script", "style")
            yield indent * depth + (text.strip() if is_code else html.escape(text.strip(), False))
