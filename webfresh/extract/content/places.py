"""Where a page's blocks stand: in <main>, outside it, above the title, or around a long text."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content import around_terms, articles, sections
from webfresh.extract.content.measures import (
    FRAME,
    PARAGRAPH,
    has_dates,
    has_facts,
    has_files,
    has_labels,
    is_links,
    size,
    unlinked,
)
from webfresh.extract.content.names import TEASER_HEADING, kind_of
from webfresh.extract.content.terms import TITLE, text_of_terms
from webfresh.extract.content.tree import ancestors, common_ancestor, is_under, is_within, keys, siblings, surroundings

_LONG_TEXT = 8  # paragraphs


class Head(NamedTuple):
    """What a page says of itself."""

    title: str
    url: str
    is_article: bool


class Places:
    """Sets of elements, by `mem_id`."""

    def __init__(self, body: Node, head: Head, chosen: list[Node]) -> None:
        mains = [each for each in _own(body, "main, [role=main]") if size(each)]
        if mains and _wraps_site(mains[0], body):
            del mains[0]
        titles = _titles(body, mains, head.title)
        wrappers = {each.mem_id: each for main in mains for each in ancestors(main)}
        self.chosen = [each for each in chosen if each.mem_id not in wrappers]
        self.mains = keys(mains + self.chosen)
        self.protected = keys(each for anchor in mains + chosen + titles for each in (anchor, *ancestors(anchor)))
        self.outside = keys(
            child for wrapper in wrappers.values() if not is_under(wrapper, self.mains) for child in wrapper.iter()
        )
        if titles and mains and not self.in_main(titles[0]):  # what stands between the two is the subject's too
            self.outside -= keys(siblings(titles[0], "prev")) ^ keys(siblings(mains[0], "prev"))
        is_loose = titles and not self.mains  # the title is then all that there is to go by
        self.above_title = keys(siblings(titles[0], "prev") if is_loose else ())
        self.foreign = keys(self._copyright_blocks(body) if is_loose else ())  # whatever they hold
        self.inner = keys(self._inner_edges(body, titles or mains))
        self.teasers = keys(_headed_teasers(body))
        paragraphs = [] if chosen else [each for each in body.css("p") if size(each) >= PARAGRAPH]
        self.around_text = keys(_margins(paragraphs, titles) if len(paragraphs) >= _LONG_TEXT else ())
        names = [head.title, *(each.text() for each in titles)]
        terms = None if chosen else text_of_terms(body, mains, names, paragraphs)
        main = mains[0] if mains else body
        if is_story := bool(head.is_article and titles and paragraphs):
            self.foreign |= keys(articles.teasers(body, main, head.url))
        if terms:
            top = [each for each in titles if TITLE.search(each.text())] if titles else mains
            alerts = keys(body.css("[role=alert], [role=status]")) & self.outside
            banners = alerts | keys(siblings(top[0], "prev") if top else ())
            self.foreign |= keys(around_terms.asides(terms, self.protected, banners))
        elif not chosen:
            self.foreign |= keys(sections.teasers(body, main, head.url, is_story=is_story))
        self.is_terms = terms is not None
        self.has_subject = bool(titles or self.mains) or len(paragraphs) > 2  # for teasers to stand beside
        self.all = self.foreign | self.around_text | self.outside | self.above_title | self.teasers

    def in_main(self, node: Node) -> bool:
        return node.parent is not None and is_under(node.parent, self.mains)

    def _inner_edges(self, body: Node, anchors: list[Node]) -> list[Node]:
        """Sections and cards have headers and footers too. The site's stand before the subject, and last."""
        headers = _own(body, "header")
        blocks = siblings(anchors[0], "prev") if anchors and headers else ()
        above = keys(each for block in blocks for each in block.css("header"))
        if self.mains:
            return [each for each in headers if each.mem_id not in above]
        has_site_header = headers and (not anchors or headers[0].mem_id in above)
        return headers[1 if has_site_header else 0 :] + _own(body, "footer")[:-1]

    def _copyright_blocks(self, body: Node) -> Iterator[Node]:
        """Footers that no tag marks as such: links around a copyright line."""
        for line in body.css(':lexbor-contains("©")')[-3:]:
            for block in takewhile(lambda each: each.mem_id not in self.protected, ancestors(line)):
                if _is_footer(block):
                    yield block
                    break


def _wraps_site(main: Node, body: Node) -> bool:
    """Some sites put all of the page in <main>, from their logo to their footer."""
    if not (footers := main.css("footer")) or main.css_first("header, nav") is None:
        return False
    is_last = main.text(strip=True).endswith(footers[-1].text(strip=True)) and len(footers[-1].css("a")) > 3
    return is_last and not is_within(footers[-1], "article") and size(main) >= 0.95 * size(body)


def _is_footer(block: Node) -> bool:
    if "footer" in f"{block.id} {block.attrs.get('class')}".lower():
        return is_links(block, 0.25, 4) and not (block.css_first("table") or has_files(block, 0.3))
    return is_links(block, 0.5, 8) and has_labels(block) and not has_facts(block)


def _own(body: Node, selector: str) -> list[Node]:
    """Matches, less those in a frame, which has a layout of its own."""
    matches = body.css(f"{selector}, {FRAME}")
    frames = keys(each for each in matches if FRAME[1:-1] in each.attrs)
    return [each for each in matches if not is_under(each, frames)] if frames else matches


def _titles(body: Node, mains: list[Node], title: str) -> list[Node]:
    """The h1 that names the subject, and not the site or a part of its menu, if there is one."""
    titles = [each for scope in (*mains, body) for each in _own(scope, "h1")[:10] if unlinked(each)]
    titles = [each for each in titles if not any(map(_is_menu_or_widget, ancestors(each)))]
    if TITLE.search(title) and not mains:  # an earlier h1 is the site's, unless the date of the terms stands by it
        own = [each for each in titles if TITLE.search(each.text()) or has_dates(each.parent or each)]
        titles = own or [each for each in titles if not any(map(_is_site_header, ancestors(each)))]
    elif len(titles) > 1 and not mains:
        titles = [each for each in titles if not _names_site(each)] or titles
    return sorted(titles, key=lambda each: is_within(each, "nav", "aside", "footer", "dialog"))[:1]


def _names_site(title: Node) -> bool:
    return any(_is_site_header(each) and is_links(each, 0.6, 10) for each in ancestors(title))


def _is_site_header(node: Node) -> bool:
    return (node.tag == "header" or kind_of(node.id or "") == "edge") and len(node.css("a")) > 3


def _is_menu_or_widget(node: Node) -> bool:
    if node.attrs.get("role") in ("dialog", "alertdialog"):
        return size(node) < 4 * PARAGRAPH
    return (node.tag == "nav" and is_links(node, 0.3, 20)) or kind_of(node.id or "") == "widget"


def _margins(paragraphs: list[Node], titles: list[Node]) -> Iterator[Node]:
    """What stands around the block that holds the title and a long text."""
    spare = len(paragraphs) // _LONG_TEXT  # the first and the last may be a banner's or a footer's
    holder = common_ancestor(paragraphs[spare], paragraphs[-1 - spare], *titles)
    for block in surroundings(holder):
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
            block = next((each for each in ancestors(heading) if each.text().strip() != text), None)
            if block and block.text().lstrip().startswith(text):
                peers = block.css(", ".join(f"h{rank}" for rank in range(1, int(str(heading.tag)[1]) + 1)))
                if sum(bool(unlinked(each)) and not is_within(each, "a") for each in peers) == 1:
                    yield block
