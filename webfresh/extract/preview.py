"""A copy of a page to click on. It is written anew from an allowlist, so nothing in it can run, or load anything."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract.document import Document
from webfresh.extract.dom import Dom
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
    base = _base(dom, body)
    return [url for node in dom.select("link") if (url := _sheet(node, base))]


def preview(job: Job, body: Body, sheets: Mapping[str, str]) -> str:
    """`sheets` holds the text of those style sheets that could be had. Each element has its number."""
    dom = _dom(job, body)
    numbers = {node.mem_id: number for number, node in enumerate(dom.select("*"))}
    base = _base(dom, body)
    parts = [f"<!doctype html><html{_attributes(dom.root, 0)}><meta charset=utf-8>"]
    for node in dom.select("link, style:not(noscript *, template *)"):
        if css := node.text() if node.tag == "style" else sheets.get(_sheet(node, base)):
            media, rules = escape(dom.attribute(node, "media")), css.replace("</", "<\\/")
            parts.append(f'<style media="{media}">{rules}</style>')
    pending: list[LexborNode | str] = [*reversed(dom.select(":root > body"))]
    while pending:
        if isinstance(each := pending.pop(), str):
            parts.append(each)
        elif each.is_text_node:
            parts.append(escape(each.text()))
        elif each.is_element_node and not _DROPPED.fullmatch(tag := each.tag or ""):
            name = tag if _KEPT.fullmatch(tag) else "div" if tag in ("form", "center") else "span"
            parts.append(f"<{name}{_attributes(each, numbers[each.mem_id])}{' open' * (name == 'details')}>")
            parts.append(escape(dom.attribute(each, "alt")) if tag == "img" else "")
            pending += ["" if name in ("br", "hr") else f"</{name}>", *reversed(list(each.iter(include_text=True)))]
    return "".join(parts)


def selector_at(job: Job, body: Body, number: int) -> str:
    dom = _dom(job, body)
    if not 0 <= number < len(elements := dom.select("*")):
        raise CheckError("the page has no such element")
    return selector_for(dom, elements[number])


def numbers_of(job: Job, body: Body, selectors: Sequence[str]) -> list[list[int]]:
    """The elements that each selector finds."""
    dom = _dom(job, body)
    numbers = {node.mem_id: number for number, node in enumerate(dom.select("*"))}
    return [[numbers[node.mem_id] for node in dom.select(selector)] for selector in selectors]


def _dom(job: Job, body: Body) -> Dom:
    return Dom(Document(body.data or b"", job, body.content_type, body.url).text)


def _base(dom: Dom, body: Body) -> str:
    return next((_target(node, body.url) for node in dom.select("base[href]")), body.url)


def _sheet(node: LexborNode, base: str) -> str:
    return _target(node, base) if Dom.attribute(node, "rel").lower().split() == ["stylesheet"] else ""


def _target(node: LexborNode, base: str) -> str:
    try:
        return urljoin(base, Dom.attribute(node, "href").strip())
    except ValueError:
        return ""


def _attributes(node: LexborNode, number: int) -> str:
    kept = {name: value or "" for name, value in node.attributes.items() if _ATTRIBUTE.fullmatch(name)}
    return "".join(f' {name}="{escape(value)}"' for name, value in (kept | {_NUMBER: str(number)}).items())
