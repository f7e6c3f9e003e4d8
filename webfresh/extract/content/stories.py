"""The teasers for a site's other stories, which come and go around an article, or beside a section's own stories."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import BLURB, HEADLINE, LABEL, PARAGRAPH, has_facts
from webfresh.extract.page import (
    HEADINGS,
    Page,
    ancestors,
    beside,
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
    r"|side-?bar|teaser|recirc|(?:related|recent)[-_]?(?:post|art)",
    re.I,
)
_LEAST_ARTICLE = 1500  # characters

_LINK = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]+))?(/[^?#]*)")
_STORY = re.compile(r"[0-9]{5}|/20[0-9]{2}[/-]|(?:-\w+){4}|/[0-9a-f]{8,}")  # an id, a date or a headline
_PAGE = re.compile(r"(?:/index)?(?:\.\w{3,4})?/?$")
_HOME = re.compile(r"/(?:[a-z]{2}(?:[-_][a-zA-Z]{2})?/)?")
# Twelfths of a row, as Bootstrap, Foundation, Bulma and Tailwind name them.
_GRID = r"(?<![\w-])(?:col-(?:sm-|md-|lg-|xl-|span-)?|(?:medium|large|grid|is)-|span)"
_NARROW = re.compile(rf"{_GRID}[34]\b|\bw-1/[34]\b|one-(?:third|quarter|fourth)")
_WIDE = re.compile(rf"{_GRID}[789]\b|\bw-(?:2/3|3/4)\b|two-thirds?|three-(?:quarter|fourth)")
_LEAST_OWN = 3  # stories of a section
_LEAST_LIST = 4
_LONG_LIST = 8
_MOST_LISTS = 40  # the page is measured for each
_MOST_LEVELS = 12  # from a link up to its list
_MOST_LINKS = 3000  # a page with more is a register, and not a newspaper

Link = tuple[Node, str]  # with its path


def teasers(page: Page, *, has_text: bool) -> Iterator[Node]:
    canonical = page.root.css_first("link[rel=canonical][href^=http]")
    address = _LINK.match(page.attribute(canonical or page.root, "href") or page.base)
    anchors = page.body.css("a[href]")
    if not address or len(anchors) > _MOST_LINKS:
        return
    main = (page.mains or [page.body])[0]
    headlines = list(_headlines(anchors, address[1]))
    is_article = has_text and _is_article(page)
    if is_article:
        yield from _around_article(main, headlines)
    section = _PAGE.sub("/", address[2], count=1)
    if not _HOME.fullmatch(section):  # a home page is watched for its teasers
        stories = [(link, path) for link, path in headlines if _STORY.search(path)]
        yield from _beside_section(main, stories, section, is_article=is_article)


def _is_article(page: Page) -> bool:
    """Whether a page says that it is an article. Many a list has that `og:type` too."""
    if "article:published_time" in page.meta or "single-post" in page.attribute(page.body, "class").split():
        return True
    if page.meta.get("og:type") == "article" and page.body.css_first(_BYLINE):
        return True
    return any(map(_ARTICLE_TYPE.search, page.json_ld))


def _headlines(anchors: list[Node], host: str | None) -> Iterator[Link]:
    """The links to the site's pages that have a headline. That of a card is often empty, and stretched over it."""
    for link in anchors:
        match = _LINK.match((link.attrs.get("href") or "").lstrip("."))
        if not match or match[1] not in (None, host):
            continue
        length = size(link)
        if length >= HEADLINE or (not length and _is_by_heading(link)):
            yield link, match[2]


def _is_by_heading(link: Node) -> bool:
    card = link.parent or link
    return any(node.is_element_node and node.css_first(HEADINGS) for node in islice(card.iter(), 6))


def _lists(links: list[Link], least: int) -> Iterator[tuple[Node, set[str]]]:
    """The innermost blocks that lead to so many pages, each with their paths."""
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
                holds_list = len(paths) >= least
    found = (each for key, each in blocks.items() if len(each[1]) >= least and key not in outer)
    return islice(found, _MOST_LISTS)


def _around_article(main: Node, headlines: list[Link]) -> Iterator[Node]:
    """A story is finished once it is written, so blocks around its text that hold little but headlines are teasers."""
    lists = [block for block, paths in _lists(headlines, 2) if _is_teaser_list(block, len(paths))]
    blurbs = keys(paragraph for block in lists for paragraph in block.css("p"))
    text = [node for node in main.css("p") if size(node) >= PARAGRAPH and node.mem_id not in blurbs]
    length = sum(map(size, text))
    if not lists or length < _LEAST_ARTICLE:
        return
    spare = len(text) // 4  # those at the ends may be a banner, the author's portrait, comments or a footer
    around = keys(surroundings(common_ancestor(text[spare], text[-1 - spare])))
    yield from (block for block in lists if is_under(block, around) and size(block) < length)


def _is_teaser_list(block: Node, headlines: int) -> bool:
    """A list of the subject's own documents has no pictures, and does not call itself related or recent."""
    if unlinked_size(block) > BLURB * headlines or has_facts(block):
        return False
    if len(block.css("img")) > headlines / 2:
        return True
    holders = islice(lineage(block), 2)
    labels = (f"{node.text(strip=True)[:30]} {node.id} {node.attrs.get('class')}" for node in holders)
    return any(map(_OTHER_STORIES.search, labels))


def _beside_section(main: Node, stories: list[Link], section: str, *, is_article: bool) -> Iterator[Node]:
    """Lists such as "Most read", in any language: they are of other sections, or in a column beside the stories."""
    own = {path for _, path in stories if path.startswith(section)}
    links = keys(link for link, _ in stories)
    parent = section[: section.rfind("/", 0, -1) + 1]
    for block, paths in _lists(stories, _LEAST_LIST):
        if 4 * len(paths & own) > len(paths) or not _is_one_each(block, len(paths)) or has_facts(block):
            continue
        is_foreign = len(own - paths) >= _LEAST_OWN
        if is_foreign and _is_of_several_sections(paths - own, parent):
            yield block
            continue
        wide = _column_before(block)
        if wide and (is_article or len(links & keys(wide.css("a"))) >= _LEAST_OWN):
            # In one row among others, a few stories beside the first may be the section's next.
            rest = size(main) - sum(map(size, main.css("nav"))) - size(wide)
            if is_foreign or _items(block) >= _LONG_LIST or size(wide) > rest:
                yield block


def _is_of_several_sections(paths: set[str], parent: str) -> bool:
    folders = (path.removeprefix(parent).strip("/").split("/") for path in paths)
    sections = {names[0] for names in folders if len(names) > 1 and not names[0].isdigit()}
    return len(sections) > 2 or (len(sections) == 2 and len(paths) >= _LONG_LIST)


def _column_before(block: Node) -> Node | None:
    """The wide column of a grid, if the block is in the narrow one after it."""
    for column in islice(lineage(block), _MOST_LEVELS):
        if _NARROW.search(column.attrs.get("class") or "") and column.parent:
            before = islice(beside(column, "prev"), 2)
            wide = next((node for node in before if _WIDE.search(node.attrs.get("class") or "")), None)
            if wide and wide.parent and wide.parent.mem_id == column.parent.mem_id:
                return wide
    return None


def _is_one_each(block: Node, stories: int) -> bool:
    """A listing's item may lead to an event, its artist and its venue. A teaser leads to one story."""
    if block.tag in ("li", "tr", "p"):
        return False
    items = _items(block)
    return 4 * items >= 3 * stories and LABEL * items < size(block) < BLURB * stories


def _items(block: Node) -> int:
    return sum(node.is_element_node and node.css_first("a") is not None for node in block.iter())
