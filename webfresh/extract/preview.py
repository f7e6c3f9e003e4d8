"""A copy of a page to click on. It is written anew from an allowlist, so nothing in it can run, or load anything."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract.dom import Dom
from webfresh.extract.page import absolute, base_of
from webfresh.extract.payload import Payload
from webfresh.extract.picking import selector_for
from webfresh.model.job import Job
from webfresh.model.responses import Body

_KEPT = re.compile(
    "a|abbr|address|article|aside|b|blockquote|body|br|button|caption|cite|code|dd|del|details|div|dl|dt|em|fieldset"
    "|figcaption|figure|footer|h[1-6]|header|hgroup|hr|i|ins|kbd|label|legend|li|main|mark|nav|ol|p|pre|q|s|section"
    "|small|span|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|time|tr|u|ul|[a-z][a-z0-9]*-[a-z0-9-]*"
)
_DROPPED = re.compile(
    "audio|base|canvas|dialog|embed|head|iframe|input|link|math|meta|noembed|noframes|noscript|object|script|select"
    "|source|style|svg|template|textarea|title|video"
)
_ATTRIBUTE = re.compile("class|id|style|dir|lang|role|hidden|colspan|rowspan|start|(?:data|aria)-[a-z0-9-]+")
_NUMBER = "data-webfresh"


def style_sheets(job: Job, body: Body) -> list[str]:
    dom = _dom(job, body)
    base = base_of(dom, body.url)
    return list(filter(None, (_sheet(node, base) for node in dom.select("link"))))


def preview(job: Job, body: Body, sheets: Mapping[str, str]) -> str:
    """`sheets` holds the text of those style sheets that could be had. Each element has its number."""
    dom = _dom(job, body)
    numbers = _numbers(dom)
    parts = [f"<!doctype html><html{_attributes(dom.root, 0)}><meta charset=utf-8>"]
    parts += _styles(dom, base_of(dom, body.url), sheets)
    pending: list[LexborNode | str] = [*reversed(dom.select(":root > body"))]
    while pending:
        node = pending.pop()
        if isinstance(node, str):  # an end tag
            parts.append(node)
        elif node.is_text_node:
            parts.append(escape(node.text()))
        elif node.is_element_node and _is_shown(node):
            tag = _harmless(node.tag or "")
            parts.append(f"<{tag}{_attributes(node, numbers[node.mem_id])}>")
            if node.tag == "img":
                parts.append(escape(dom.attribute(node, "alt")))
            if tag not in ("br", "hr"):
                pending.append(f"</{tag}>")
            pending += reversed(list(node.iter(include_text=True)))
    return "".join(parts)


def selector_at(job: Job, body: Body, number: int) -> str:
    dom = _dom(job, body)
    elements = dom.select("*")
    if not 0 <= number < len(elements):
        raise CheckError("the page has no such element")
    node = elements[number]
    if node.tag == "template" and node.parent:  # a shadow root shows nothing without its host
        node = node.parent
    return selector_for(dom, node)


def numbers_of(job: Job, body: Body, selectors: Sequence[str]) -> list[list[int]]:
    """The elements that each selector finds."""
    dom = _dom(job, body)
    numbers = _numbers(dom)
    return [[numbers[node.mem_id] for node in dom.select(selector)] for selector in selectors]


def _dom(job: Job, body: Body) -> Dom:
    return Dom(Payload(body.data or b"", job, body.content_type, body.url).text)


def _numbers(dom: Dom) -> dict[int, int]:
    return {node.mem_id: number for number, node in enumerate(dom.select("*"))}


def _styles(dom: Dom, base: str, sheets: Mapping[str, str]) -> Iterator[str]:
    for node in dom.select("link, style:not(noscript *, template *)"):
        css = node.text() or sheets.get(_sheet(node, base))
        if css:
            media = escape(dom.attribute(node, "media"))
            rules = css.replace("</", "<\\/")
            yield f'<style media="{media}">{rules}</style>'


def _sheet(node: LexborNode, base: str) -> str:
    if Dom.attribute(node, "rel").lower().split() != ["stylesheet"]:
        return ""
    return absolute(base, Dom.attribute(node, "href"))


def _is_shown(node: LexborNode) -> bool:
    return "shadowrootmode" in node.attrs or not _DROPPED.fullmatch(node.tag or "")


def _harmless(tag: str) -> str:
    if _KEPT.fullmatch(tag):
        return tag
    if tag in ("form", "center", "template"):
        return "div"
    return "span"


def _attributes(node: LexborNode, number: int) -> str:
    kept = {name: value or "" for name, value in node.attributes.items() if _ATTRIBUTE.fullmatch(name)}
    kept[_NUMBER] = str(number)
    if node.tag == "details":
        kept["open"] = ""
    return "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
