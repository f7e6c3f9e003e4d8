"""Where a page's blocks stand: in <main>, outside it, above the title, or around a long text."""

from collections.abc import Iterator
from itertools import takewhile

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content import stories, terms
from webfresh.extract.content.measures import FEW_LINKS, PARAGRAPH, has_dates, has_facts, has_files, has_labels
from webfresh.extract.page import (
    TEASER_HEADING,
    Page,
    ancestors,
    beside,
    common_ancestor,
    is_links,
    is_under,
    is_within,
    keys,
    lineage,
    outside_frames,
    region_called,
    size,
    surroundings,
    unlinked_size,
)

_LONG_TEXT = 8  # paragraphs
_MOST_TITLES = 10
_SITE_MENU = 10  # links, at least
_LARGE_MENU = 20
_LONGEST_DIALOG = 600  # characters of one whose h1 is not the page's


class Layout:
    """The places of a page that the rules ask about. Each is a set of elements, by `mem_id`."""

    def __init__(self, page: Page, chosen: list[Node]) -> None:
        """`chosen` are the elements that an earlier filter has selected, if any."""
        body = page.body
        mains = page.mains
        title = _title(page)
        anchors = [node for node in (title, *mains) if node is not None]
        wrappers = {node.mem_id: node for main in mains for node in ancestors(main)}
        self.chosen = [node for node in chosen if node.mem_id not in wrappers]
        self.mains = keys(mains + self.chosen)
        self.protected = keys(node for anchor in anchors + chosen for node in lineage(anchor))
        self.inner_edges = keys(_inner_edges(body, anchors, has_main=bool(self.mains)))
        self.headed_teasers = keys(_headed_teasers(body))

        self.outside_main = keys(
            child for wrapper in wrappers.values() if not is_under(wrapper, self.mains) for child in wrapper.iter()
        )
        if title and mains and not self.in_main(title):  # what stands between the two is the subject's too
            self.outside_main -= keys(beside(title, "prev")) ^ keys(beside(mains[0], "prev"))
        self.site = page.base.partition("//")[2].partition("/")[0]
        self.past_site_menu: set[int] = set()  # what follows the title, or the site's header with its menu
        for node in filter(None, (title, body.css_first("header:has(nav)"))):
            self.past_site_menu |= keys(beside(node, "next"))
        self.above_title: set[int] = set()
        self.footers: set[int] = set()
        if title and not self.mains:  # the title is then all that there is to go by
            self.above_title = keys(beside(title, "prev"))
            self.footers = keys(_unmarked_footers(body, self.protected))

        self.around_text: set[int] = set()
        self.around_terms: set[int] = set()
        self.other_stories: set[int] = set()
        self.terms: Node | None = None  # the block that holds their text
        self.has_subject = bool(title or self.mains)  # for teasers to stand beside
        if not chosen:
            self._read_text(page, title)
        self.marked = self.outside_main.union(
            self.above_title, self.footers, self.headed_teasers, self.around_text, self.around_terms, self.other_stories
        )

    def in_main(self, node: Node) -> bool:
        return node.parent is not None and is_under(node.parent, self.mains)

    def _read_text(self, page: Page, title: Node | None) -> None:
        """Find what stands around the running text."""
        paragraphs = [node for node in page.body.css("p") if size(node) >= PARAGRAPH]
        self.has_subject = self.has_subject or len(paragraphs) > 2
        if len(paragraphs) >= _LONG_TEXT:
            self.around_text = keys(_margins(paragraphs, title))
        self.terms = terms.text_of_terms(page, title, paragraphs)
        if self.terms:
            self.around_terms = keys(terms.around(self.terms, self.protected))
        else:
            self.other_stories = keys(stories.teasers(page, has_text=bool(title and paragraphs)))


def _title(page: Page) -> Node | None:
    """The h1 that names the subject, and not the site or a part of its menu."""
    titles = [node for top in (*page.mains, page.body) for node in outside_frames(top, "h1")[:_MOST_TITLES]]
    titles = [node for node in titles if unlinked_size(node) and not any(map(_is_menu_or_widget, ancestors(node)))]
    if not page.mains and terms.TITLE.search(page.title):
        # An earlier h1 is the site's, unless the date of the terms stands by it.
        own = [node for node in titles if terms.TITLE.search(node.text()) or has_dates(node.parent or node)]
        titles = own or [node for node in titles if not any(map(_is_site_header, ancestors(node)))]
    elif not page.mains and len(titles) > 1:
        titles = [node for node in titles if not _names_site(node)] or titles
    return min(titles, key=lambda node: is_within(node, "nav", "aside", "footer", "dialog"), default=None)


def _names_site(title: Node) -> bool:
    return any(_is_site_header(node) and is_links(node, 0.6, _SITE_MENU) for node in ancestors(title))


def _is_site_header(node: Node) -> bool:
    return (node.tag == "header" or region_called(node.id or "") == "edge") and len(node.css("a")) > FEW_LINKS


def _is_menu_or_widget(node: Node) -> bool:
    if node.attrs.get("role") in ("dialog", "alertdialog"):
        return size(node) < _LONGEST_DIALOG
    return (node.tag == "nav" and is_links(node, 0.3, _LARGE_MENU)) or region_called(node.id or "") == "widget"


def _inner_edges(body: Node, anchors: list[Node], *, has_main: bool) -> list[Node]:
    """Sections and cards have headers and footers too. The site's stand before the subject, and last."""
    headers = outside_frames(body, "header")
    above: set[int] = set()
    if anchors and headers:
        above = keys(header for block in beside(anchors[0], "prev") for header in block.css("header"))
    if has_main:
        return [header for header in headers if header.mem_id not in above]
    if headers and (not anchors or headers[0].mem_id in above):
        del headers[0]
    return headers + outside_frames(body, "footer")[:-1]


def _unmarked_footers(body: Node, protected: set[int]) -> Iterator[Node]:
    """Footers that no tag marks as such: links around a copyright line."""
    for line in body.css(':lexbor-contains("©")')[-3:]:
        for block in takewhile(lambda node: node.mem_id not in protected, ancestors(line)):
            if _is_footer(block):
                yield block
                break


def _is_footer(block: Node) -> bool:
    if "footer" in f"{block.id} {block.attrs.get('class')}".lower():
        return is_links(block, 0.25, FEW_LINKS + 1) and not (block.css_first("table") or has_files(block))
    return is_links(block, 0.5, 8) and has_labels(block) and not has_facts(block)


def _margins(paragraphs: list[Node], title: Node | None) -> Iterator[Node]:
    """What stands around the block that holds the title and a long text."""
    spare = len(paragraphs) // _LONG_TEXT  # the first and the last may be a banner's or a footer's
    holder = common_ancestor(paragraphs[spare], paragraphs[-1 - spare], title or paragraphs[spare])
    for block in surroundings(holder):
        # A block with one heading is a section, such as "Open positions". A footer has none, or several.
        if len(block.css("h2, h3")) != 1:
            yield block
            yield from block.css("ul, header, footer")


def _headed_teasers(body: Node) -> Iterator[Node]:
    """Blocks that begin with a heading such as "Most read", and have no other heading of its rank."""
    seen: set[int] = set()
    for heading in body.css("h2, h3, h4, h5"):
        if heading.parent is None or heading.parent.mem_id in seen:
            continue
        seen.add(heading.parent.mem_id)
        text = heading.text().strip()
        if not TEASER_HEADING.fullmatch(text):
            continue
        block = next((node for node in ancestors(heading) if node.text().strip() != text), None)
        if block and block.text().lstrip().startswith(text):
            peers = block.css(", ".join(f"h{rank}" for rank in range(1, int(str(heading.tag)[1]) + 1)))
            if sum(bool(unlinked_size(peer)) and not is_within(peer, "a") for peer in peers) == 1:
                yield block
