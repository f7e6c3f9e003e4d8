"""Where a page's blocks stand: in <main>, outside it, above the title, or around a long text."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal

from selectolax.lexbor import LexborNode as Node

from webfresh.pipeline.content.measures import FRAME, PARAGRAPH, has_facts, has_labels, is_links, size, unlinked
from webfresh.pipeline.content.names import LEGAL, TEASER_HEADING, kind_of

_LONG_TEXT = 8  # paragraphs


class Places:
    """Sets of elements, by `mem_id`."""

    def __init__(self, body: Node, chosen: list[Node]) -> None:
        mains = [each for each in _own(body, "main, [role=main]") if size(each)]
        titles = _titles(body, mains)
        wrappers = {each.mem_id: each for main in mains for each in _ancestors(main)}
        self.chosen = [each for each in chosen if each.mem_id not in wrappers]
        self.mains = _keys(mains + self.chosen)
        self.protected = _keys(each for anchor in mains + chosen + titles for each in (anchor, *_ancestors(anchor)))
        self.outside = _keys(
            child for wrapper in wrappers.values() if not _is_under(wrapper, self.mains) for child in wrapper.iter()
        )
        if titles and mains and not self.in_main(titles[0]):  # what stands between the two is the subject's too
            self.outside -= _keys(_siblings(titles[0], "prev")) ^ _keys(_siblings(mains[0], "prev"))
        is_loose = titles and not self.mains  # the title is then all that there is to go by
        self.above_title = _keys(_siblings(titles[0], "prev") if is_loose else ())
        self.footers = _keys(self._copyright_blocks(body) if is_loose else ())
        # With no <main>, the headers and footers of cards look like the site's. Those are the first and the last.
        headers, footers = ([] if self.mains else _own(body, tag) for tag in ("header", "footer"))
        has_site_header = headers and (not titles or _is_under(headers[0], self.above_title))
        self.inner = _keys(headers[1 if has_site_header else 0 :] + footers[:-1])
        self.teasers = _keys(_headed_teasers(body))
        holder = None if chosen else _long_text(body, titles)
        self.around_text = _keys(_margins(holder) if holder else ())
        is_legal = titles and LEGAL.search(titles[0].text())
        self.after_terms = _keys(_siblings(holder, "next") if holder and is_legal else ())
        self.all = self.outside | self.above_title | self.footers | self.teasers | self.around_text | self.after_terms

    def in_main(self, node: Node) -> bool:
        return node.parent is not None and _is_under(node.parent, self.mains)

    def _copyright_blocks(self, body: Node) -> Iterator[Node]:
        """Footers that nothing marks as such: many short links, and a copyright line."""
        for line in body.css(':lexbor-contains("©")')[-3:]:
            for block in takewhile(lambda each: each.mem_id not in self.protected, _ancestors(line)):
                if is_links(block, 0.5, 8) and has_labels(block) and not has_facts(block):
                    yield block
                    break


def is_within(node: Node, *tags: str) -> bool:
    return any(each.tag in tags for each in _ancestors(node))


def _own(body: Node, selector: str) -> list[Node]:
    """Matches, less those in a frame, which has a layout of its own."""
    matches = body.css(f"{selector}, {FRAME}")
    frames = _keys(each for each in matches if FRAME[1:-1] in each.attrs)
    return [each for each in matches if not _is_under(each, frames)] if frames else matches


def _titles(body: Node, mains: list[Node]) -> list[Node]:
    """The h1 that names the subject, and not the site, if there is one."""
    titles = [each for scope in (*mains, body) for each in _own(scope, "h1")[:10] if unlinked(each)]
    titles = [each for each in titles if all(kind_of(holder.id or "") != "widget" for holder in _ancestors(each))]
    return sorted(titles, key=lambda each: is_within(each, "nav", "aside", "footer", "dialog"))[:1]


def _long_text(body: Node, titles: list[Node]) -> Node | None:
    """On terms and articles, the block that holds the title and the text."""
    paragraphs = [each for each in body.css("p") if size(each) >= PARAGRAPH]
    if len(paragraphs) < _LONG_TEXT:
        return None
    spare = len(paragraphs) // _LONG_TEXT  # the first and the last may be a banner's or a footer's
    common = set.intersection(*(_keys(_ancestors(each)) for each in (paragraphs[spare], *titles)))
    return next(each for each in _ancestors(paragraphs[-1 - spare]) if each.mem_id in common)


def _margins(holder: Node) -> Iterator[Node]:
    for block in (*_siblings(holder, "prev"), *_siblings(holder, "next")):
        # A block with one heading is a section, such as "Open positions". A footer has none, or several.
        if len(block.css("h2, h3")) != 1:
            yield from (block, *block.css("ul, header, footer"))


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
                if sum(bool(unlinked(each)) and not is_within(each, "a") for each in peers) == 1:
                    yield block


def _keys(nodes: Iterable[Node]) -> set[int]:
    return {each.mem_id for each in nodes}


def _ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None and parent.tag != "html":
        yield (node := parent)


def _siblings(node: Node, side: Literal["prev", "next"]) -> Iterator[Node]:
    """The elements on one side of a node and of each of its ancestors."""
    for each in (node, *_ancestors(node)):
        while each.tag != "body" and (sibling := getattr(each, side)) is not None:
            if (each := sibling).is_element_node:
                yield each


def _is_under(node: Node, keys: set[int]) -> bool:
    return node.mem_id in keys or any(each.mem_id in keys for each in _ancestors(node))
