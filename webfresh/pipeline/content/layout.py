"""Which elements of a page are not its subject.

No block competes with another for being the main one. Each is judged by its own markup and its place, so an edit in
one part of a page cannot change the verdict on another.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode as Node

from webfresh.pipeline.content.measures import (
    FRAME,
    asks_consent,
    has_details,
    has_facts,
    has_files,
    has_labels,
    is_links,
    is_substantial,
    size,
    unlinked,
)
from webfresh.pipeline.content.names import TEASER_HEADING, Kind, kind_of

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_LANDMARKS: dict[str | None, Kind] = {
    **dict.fromkeys(("nav", "navigation", "menubar", "search"), "navigation"),
    **dict.fromkeys(("header", "banner", "footer", "contentinfo"), "edge"),
    **dict.fromkeys(("aside", "complementary"), "sidebar"),
    **dict.fromkeys(("dialog", "alertdialog"), "banner"),
}
# Names on these are slugs of their text, or describe data.
_TEXT_TAGS = frozenset(
    ("h1", "h2", "h3", "h4", "h5", "h6", "tr", "th", "td", "dt", "dd", "pre", "code", "option", "img")
)
_SECTIONS = ("article", "section", "li", "blockquote", "figure")  # a header in one of these is its own
_PROSE = 300  # characters outside links, from which a block is more than a label or a slogan
_COUNT = re.compile(r"[ ,(]*(?:[^\W0-9]+:? ?)?\(?[0-9]+(?:[.,][0-9]{3})*(?:(?:[.,][0-9])? ?[kKM])?\)?(?: [^\W0-9]+)?")
_LANGUAGE = re.compile(r"lang|locale", re.I)


class Layout:
    def __init__(self, body: Node, *, is_selection: bool) -> None:
        mains = [each for each in _own(body, "main, [role=main]") if size(each)]
        title = _title(body, mains)
        chosen = list(body.iter()) if is_selection else []
        wrappers = {each.mem_id: each for main in mains for each in _ancestors(main)}
        self._mains = {each.mem_id for each in mains} | ({each.mem_id for each in chosen} - wrappers.keys())
        # Whoever selects a sidebar wants all of it.
        self._keeps_all = any(
            each.tag in _LANDMARKS or kind_of(each.attrs.get("class") or "")
            for each in chosen
            if each.mem_id not in wrappers
        )
        anchors = [*mains, *chosen, *([title] if title else [])]
        self._protected = {each.mem_id for anchor in anchors for each in (anchor, *_ancestors(anchor))}
        self._outside = {
            child.mem_id
            for key, wrapper in wrappers.items()
            if not _is_under(wrapper, self._mains)
            for child in wrapper.iter()
        }
        if title and mains and not self._in_main(title):  # what stands between the two is the subject's too
            before = ({each.mem_id for each in _preceding(anchor)} for anchor in (title, mains[0]))
            self._outside -= set.symmetric_difference(*before)
        is_loose = title is not None and not self._mains  # the title is then all that there is to go by
        self._before_title = {each.mem_id for each in _preceding(title)} if title and is_loose else set()
        self._footers = {each.mem_id for each in self._copyright_blocks(body)} if is_loose else set()
        # With no <main>, the headers and footers of cards look like the site's. Those are the first and the last.
        headers, footers = ([] if self._mains else _own(body, tag) for tag in ("header", "footer"))
        has_site_header = headers and (not title or _is_under(headers[0], self._before_title))
        self._inner = {each.mem_id for each in (*headers[1 if has_site_header else 0 :], *footers[:-1])}
        self._teasers = {each.mem_id for each in _headed_teasers(body)}
        self._placed = self._outside | self._before_title | self._teasers | self._footers

    def is_aside(self, node: Node, tag: str, attributes: Mapping[str, str | None]) -> bool:
        landmark = _LANDMARKS.get(attributes.get("role") or tag)
        named = None
        if attributes and tag not in _TEXT_TAGS:
            named = kind_of(attributes.get("class") or "") or kind_of(attributes.get("id") or "")
        if tag == "select" and _LANGUAGE.search(" ".join(filter(None, attributes.values()))):
            named = "navigation"
        key = node.mem_id
        if not (landmark or named or key in self._placed) or key in self._protected or self._keeps_all:
            return False
        return bool(
            (key in self._outside and _is_outside_matter(node, landmark or named))
            or key in self._footers
            or (landmark and self._is_landmark(node, landmark))
            or (named and self._fits(node, named))
            or (key in self._teasers and self._fits(node, "teasers"))
            or (key in self._before_title and _is_top_bar(node, named))
        )

    def is_aside_of_index(self, node: Node, tag: str, attributes: Mapping[str, str | None]) -> bool:
        """Like `is_aside`, but lists of links in <main> stay."""
        is_list = self._in_main(node) and node.css_first("li a") is not None
        return not is_list and self.is_aside(node, tag, attributes)

    def _copyright_blocks(self, body: Node) -> Iterator[Node]:
        """Footers that nothing marks as such: many short links, and a copyright line."""
        for line in body.css(':lexbor-contains("©")')[-3:]:
            for block in takewhile(lambda each: each.mem_id not in self._protected, _ancestors(line)):
                if is_links(block, 0.5, 8) and has_labels(block) and not has_facts(block):
                    yield block
                    break

    def _in_main(self, node: Node) -> bool:
        return node.parent is not None and _is_under(node.parent, self._mains)

    def _is_landmark(self, node: Node, kind: Kind) -> bool:
        """Whether what HTML or ARIA calls navigation, a header and so on is the site's, and not the subject's."""
        if kind == "navigation":
            if self._in_main(node):
                return not has_facts(node) and unlinked(node) < _PROSE
            return not has_files(node, 0.3) and (is_links(node, 0.3, 1) or unlinked(node) < _PROSE)
        if node.mem_id in self._inner or self._in_main(node) or _is_within(node, *_SECTIONS):
            return self._fits(node, kind)
        if kind == "sidebar":
            among_text = node.parent is not None and any(each.tag == "p" for each in islice(node.parent.iter(), 20))
            is_note = not self._mains and (among_text or unlinked(node) >= _PROSE) and not is_links(node, 0.2, 2)
            return not (is_note or has_details(node))
        return is_links(node, 0.3, 3) or not (node.css_first("article p, table") or unlinked(node) > 5 * _PROSE)

    def _fits(self, node: Node, kind: Kind) -> bool:
        """Whether an element is what its name says. A restaurant has a menu too, and terms a section on cookies."""
        match kind:
            case "consent_box" | "consent":
                is_small = unlinked(node) < 3 * _PROSE and not node.css_first("table")
                if kind == "consent_box":
                    return is_small or (asks_consent(node) and not self._in_main(node))
                return asks_consent(node) and (is_small or (bool(self._mains) and not self._in_main(node)))
            case "advert":
                return unlinked(node) < _PROSE and not (node.css_first(_HEADINGS) or has_facts(node))
            case "counter":
                text = " ".join(node.text(separator=" ").split())
                return len(text) < 30 and bool(_COUNT.fullmatch(text)) and not _is_within(node, "pre", "code")
            case "teasers":
                return is_links(node, 0.2, 2) and not has_files(node)
            case "banner":
                return bool(node.css_first("input[type=email]")) and unlinked(node) < _PROSE and not has_facts(node)
            case "edge":
                if _is_within(node, "article", "li") or node.css_first("time"):
                    return False
                if self._in_main(node):
                    return is_links(node, 0.5, 5) and not has_facts(node)
                return is_links(node, 0.25, 4)
            case "social":
                return self._fits(node, "counter") or self._fits(node, "navigation")
            case "tags":
                return is_links(node, 0.9, 8) and has_labels(node) and not has_facts(node)
            case "menu":
                return not self._in_main(node) and self._fits(node, "navigation")
            case "navigation" | "sidebar":
                if not is_links(node, 0.6, 1 if node.css_first("select") else 2) or unlinked(node) >= _PROSE:
                    return False
                is_listing = kind == "navigation" and not has_labels(node) and not node.css_first("a[href^='#']")
                is_inline = self._in_main(node) and _is_within(node, "table", "p")
                return not (is_listing or is_inline or has_facts(node))


def _own(body: Node, selector: str) -> list[Node]:
    """Matches, less those in a frame, which has a layout of its own."""
    framed = {each.mem_id for frame in body.css(FRAME) for each in frame.css(selector)}
    return [each for each in body.css(selector) if each.mem_id not in framed]


def _title(body: Node, mains: list[Node]) -> Node | None:
    """The h1 that names the subject, and not the site."""
    titles = [each for scope in (*mains, body) for each in _own(scope, "h1")[:10] if unlinked(each)]
    return min(titles, key=lambda each: _is_within(each, "nav", "aside", "footer", "dialog"), default=None)


def _headed_teasers(body: Node) -> Iterator[Node]:
    """Blocks that begin with a heading such as "Most read", and have no other heading of its rank."""
    seen: set[int] = set()
    for heading in body.css("h2, h3, h4, h5"):
        if heading.parent is None or heading.parent.mem_id in seen:
            continue
        seen.add(heading.parent.mem_id)
        if TEASER_HEADING.fullmatch(text := heading.text().strip()):
            block = next((each for each in _ancestors(heading) if each.text().strip() != text), None)
            if block and block.text().lstrip().startswith(text):
                peers = block.css(", ".join(f"h{rank}" for rank in range(1, int(str(heading.tag)[1]) + 1)))
                if sum(bool(unlinked(each)) and not _is_within(each, "a") for each in peers) == 1:
                    yield block


def _ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None and parent.tag != "html":
        yield (node := parent)


def _preceding(node: Node) -> Iterator[Node]:
    """The earlier siblings of a node and of its ancestors."""
    for each in (node, *_ancestors(node)):
        while (earlier := each.prev) is not None:
            yield (each := earlier)


def _is_under(node: Node, keys: set[int]) -> bool:
    return node.mem_id in keys or any(each.mem_id in keys for each in _ancestors(node))


def _is_within(node: Node, *tags: str) -> bool:
    return any(each.tag in tags for each in _ancestors(node))


def _is_top_bar(node: Node, named: Kind | None) -> bool:
    """Whether a block above the title belongs to the site."""
    if named in ("banner", "edge", "navigation", "menu"):
        return not is_substantial(node) and unlinked(node) < _PROSE
    return is_links(node, 0.6, 3) and has_labels(node) and not has_files(node, 0.3)


def _is_outside_matter(node: Node, kind: Kind | None) -> bool:
    """Whether a block outside <main> belongs to the site. A promotion leads somewhere; a notice need not."""
    if is_substantial(node):
        return False
    is_hidden = "hidden" in node.attrs or "display:none" in (node.attrs.get("style") or "").replace(" ", "")
    if is_hidden or kind in ("banner", "sidebar"):
        return unlinked(node) < 3 * _PROSE
    return unlinked(node) < _PROSE and bool(kind or node.css_first("a, button, input"))
