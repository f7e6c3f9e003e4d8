"""HTML as a browser parses it, by lexbor.

Nodes may go into sets, but `==` on two of them compares their markup: use `mem_id` to tell them apart.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from webfresh.extract import selectors
from webfresh.util.text import encode

# Those that libxml2 puts on lines of their own, so that line filters work on a minified page.
_BLOCK_NAMES = """address area base blockquote body caption center col colgroup dd dir div dl dt fieldset form frame
frameset h1 h2 h3 h4 h5 h6 head hr html legend li link menu meta noframes noscript ol optgroup option p param pre style
table tbody td tfoot th thead title tr ul"""
_BLOCKS = frozenset(_BLOCK_NAMES.split())
_NBSP_OR_CODE = re.compile(r"&nbsp;|(<(script|style)\b.*?</\2>)", re.S)


class Dom:
    """A page's tree. What <template> and <noscript> hold is part of it, since changes happen there too."""

    def __init__(self, html: str) -> None:
        # Without `scripting`, an image in the head's <noscript> would start the body, and shift its positions.
        # With events, each <option> has its whole <select> searched.
        self._parser = LexborHTMLParser(encode(html), scripting=True, options=LexborDocumentOptions.WO_EVENTS)
        assert self._parser.root
        self.root: LexborNode = self._parser.root
        closed = self.root.css("template, noscript")
        while closed:
            closed += self._open(closed.pop())

    def _open(self, element: LexborNode) -> list[LexborNode]:
        """Returns the elements inside that need opening in turn."""
        if element.tag == "noscript":
            markup = element.first_child
            if markup is None or not markup.is_text_node:
                return []
            holder = self._parser.create_node("div")
            holder.inner_html = element.text()
            markup.decompose()
        else:
            fragments = element.template_fragments()
            if not fragments:
                return []
            holder = fragments[0]
        inner = holder.css("template")
        for child in list(holder.iter(include_text=True)):
            element.insert_child(child, move=True)
        return inner

    def find(self, simple: str) -> list[LexborNode]:
        try:
            return self.root.css(simple)
        except SelectolaxError:
            raise selectors.Unsupported(f"{simple!r} is not understood") from None

    def select(self, selector: str) -> list[LexborNode]:
        return selectors.select(self, selectors.parse(selector))

    @staticmethod
    def parent(node: LexborNode) -> LexborNode | None:
        parent = node.parent
        if parent is None or not parent.is_element_node:
            return None
        return parent

    @staticmethod
    def previous(node: LexborNode) -> LexborNode | None:
        sibling = node.prev
        while sibling is not None and not sibling.is_element_node:
            sibling = sibling.prev
        return sibling

    @staticmethod
    def children(node: LexborNode) -> Iterator[LexborNode]:
        return (child for child in node.iter() if child.is_element_node)

    @staticmethod
    def text(node: LexborNode) -> str:
        return node.text()

    @staticmethod
    def attribute(node: LexborNode, name: str) -> str:
        return node.attrs.get(name) or ""

    def show(self, found: list[LexborNode], unwanted: list[LexborNode]) -> list[str]:
        """The markup of what is found, less what is unwanted. This alters the tree."""
        if unwanted:
            found = selectors.outside(self, found, unwanted)
        if found:
            for node in unwanted:
                node.decompose(recursive=False)
        return list(map(_markup, found))


def _markup(element: LexborNode) -> str:
    markup = element.html or ""
    if "><" in markup and _break_lines(element):
        markup = element.html or ""
    if "&nbsp;" in markup:
        return _NBSP_OR_CODE.sub(lambda match: match[1] or "\xa0", markup)
    return markup


def _break_lines(top: LexborNode) -> bool:
    """Put a line break between a block's tags and the tags next to them. Returns whether there was any."""
    before, after = [], []
    for node in top.traverse():
        tag = node.tag
        if tag not in _BLOCKS:
            continue
        first, last = node.first_child, node.last_child
        following = node.next
        if first is not None and last is not None and first.mem_id != last.mem_id and tag not in ("p", "pre"):
            if not first.is_text_node:
                before.append(first)
            if not last.is_text_node:
                after.append(last)
        if following is not None and not following.is_text_node and node.mem_id != top.mem_id:
            parent = node.parent
            if parent is not None and parent.tag not in ("p", "pre", "picture"):
                after.append(node)
    for node in before:
        node.insert_before("\n")
    for node in after:
        node.insert_after("\n")
    return bool(before or after)
