"""The teasers for a site's other stories, which come and go around an article."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import BLURB, HEADLINE, PARAGRAPH, has_facts
from webfresh.extract.page import (
    HEADINGS,
    Page,
    ancestors,
    common_ancestor,
    is_under,
    keys,
    lineage,
    size,
    surroundings,
    unlinked_size,
)

_ARTICLE_TYPE = re.compile(r'"@type"\s*:[\s\[]*"(?:(?:\w*News)?Article|BlogPosting)"')
_BYLINE = "[rel=author], [class*=byline i], [itemprop=author], [itemprop=datePublished]"
_OTHER_STORIES = re.compile(
    r"^(?:(?:related|recent|latest|popular|more|other|top|similar|featured) (?:\w+ )?(?:post|stor|news|art|read|blog)"
    r"|more from|read (?:more|also)|you (?:may|might)|up next|previous)"
    r"|side-?bar|teaser|recirc|most-?(?:popular|read)|(?:related|recent)[-_]?(?:post|art)",
    re.I,
)
_LEAST_ARTICLE = 1500  # characters

_LINK = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]+))?(/[^?#]*)")
_MOST_LISTS = 40  # the page is measured for each
_MOST_LEVELS = 12  # from a link up to its list

Link = tuple[Node, str]  # with its path


def teasers(page: Page) -> Iterator[Node]:
    """A story is finished once it is written, so blocks around its text that hold little but headlines are teasers."""
    if not _is_article(page):
        return
    lists = [block for block, count in _lists(_headlines(page)) if _is_teaser_list(block, count)]
    blurbs = keys(paragraph for block in lists for paragraph in block.css("p"))
    main = (page.mains or [page.body])[0]
    text = [node for node in main.css("p") if size(node) >= PARAGRAPH and node.mem_id not in blurbs]
    length = sum(map(size, text))
    if not lists or length < _LEAST_ARTICLE:
        return
    spare = len(text) // 4  # those at the ends may be a banner, the author's portrait, comments or a footer
    around = keys(surroundings(common_ancestor(text[spare], text[-1 - spare])))
    yield from (block for block in lists if is_under(block, around) and size(block) < length)


def _is_article(page: Page) -> bool:
    """Whether a page says that it is an article. Many a list has that `og:type` too."""
    if "article:published_time" in page.meta or "single-post" in page.attribute(page.body, "class").split():
        return True
    if page.meta.get("og:type") == "article" and page.body.css_first(_BYLINE):
        return True
    return any(map(_ARTICLE_TYPE.search, page.json_ld))


def _headlines(page: Page) -> Iterator[Link]:
    """The links to the site's pages that have a headline. That of a card is often empty, and stretched over it."""
    canonical = page.root.css_first("link[rel=canonical][href^=http]")
    address = _LINK.match(page.attribute(canonical or page.root, "href") or page.base)
    site = address[1] if address else None
    for link in page.body.css("a[href]"):
        match = _LINK.match((link.attrs.get("href") or "").lstrip("."))
        if not match or match[1] not in (None, site):
            continue
        length = size(link)
        if length >= HEADLINE or (not length and _is_by_heading(link)):
            yield link, match[2]


def _is_by_heading(link: Node) -> bool:
    card = link.parent or link
    return any(node.is_element_node and node.css_first(HEADINGS) for node in islice(card.iter(), 6))


def _lists(links: Iterator[Link]) -> Iterator[tuple[Node, int]]:
    """The innermost blocks that lead to several pages, each with their number."""
    blocks: dict[int, tuple[Node, set[str]]] = {}
    outer: set[int] = set()
    for link, path in links:
        holds_list = False
        for block in islice(ancestors(link), _MOST_LEVELS):
            key = block.mem_id
            if key in outer:
                break
            if holds_list:
                outer.add(key)
            else:
                paths = blocks.setdefault(key, (block, set()))[1]
                paths.add(path)
                holds_list = len(paths) > 1
    found = ((block, len(paths)) for key, (block, paths) in blocks.items() if len(paths) > 1 and key not in outer)
    return islice(found, _MOST_LISTS)


def _is_teaser_list(block: Node, headlines: int) -> bool:
    """A list of the subject's own documents has no pictures, and does not call itself related or recent."""
    if unlinked_size(block) > BLURB * headlines or has_facts(block):
        return False
    if len(block.css("img")) > headlines / 2:
        return True
    holders = islice(lineage(block), 2)
    labels = (f"{node.text(strip=True)[:30]} {node.id} {node.attrs.get('class')}" for node in holders)
    return any(map(_OTHER_STORIES.search, labels))
