"""Where a page's blocks stand: in <main>, outside it, above the title, or around terms or an article."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content import articles, terms
from webfresh.extract.content.measures import FEW_LINKS, PARAGRAPH, has_dates
from webfresh.extract.page import (
    TEASER_HEADING,
    Page,
    ancestors,
    beside,
    is_links,
    is_under,
    is_within,
    keys,
    lineage,
    outside_frames,
    region_called,
    size,
    unlinked_size,
)

_SPOKEN = ":is(.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text)"
_LEAST_PARAGRAPHS = 3  # of a subject with no title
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
        self.spoken = keys(_spoken(body))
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
        if title and not self.mains:  # the title is then all that there is to go by
            self.above_title = keys(beside(title, "prev"))
        self.margins = self.outside_main | self.above_title

        paragraphs = [node for node in body.css("p") if size(node) >= PARAGRAPH]
        self.has_subject = bool(anchors) or len(paragraphs) >= _LEAST_PARAGRAPHS  # for teasers to stand beside
        self.terms: Node | None = None  # the block that holds their text
        self.around_terms: set[int] = set()
        self.other_stories: set[int] = set()
        if not chosen:
            self.terms = terms.text_of_terms(page, title, paragraphs)
        if self.terms:
            self.around_terms = keys(terms.around(self.terms, self.protected))
        elif title and paragraphs and not chosen:
            self.other_stories = keys(articles.teasers(page))
        self.marked = self.margins | self.headed_teasers | self.spoken | self.around_terms | self.other_stories

    def in_main(self, node: Node) -> bool:
        return node.parent is not None and is_under(node.parent, self.mains)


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


def _spoken(body: Node) -> Iterator[Node]:
    """What links say to screen readers alone, unless that is all the words that they have."""
    links = (next(each for each in ancestors(node) if each.tag == "a") for node in body.css(f"a {_SPOKEN}"))
    for link in {link.mem_id: link for link in links}.values():
        spoken = link.css(f"a {_SPOKEN}")
        if size(link) > sum(map(size, spoken)):
            yield from spoken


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
