"""A section of a newspaper or a blog lists its own stories, beside lists of stories from all over the site."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode as Node

from webfresh.extract.content.measures import BLURB, HEADLINE, has_facts, size
from webfresh.extract.content.tree import ancestors, keys, siblings

_LINK = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]+))?(/[^?#]*)")
_STORY = re.compile(r"[0-9]{5}|/20[0-9]{2}[/-]|(?:-\w+){4}|/[0-9a-f]{8,}")  # an id, a date or a headline
_PAGE = re.compile(r"(?:/index)?(?:\.\w{3,4})?/?$")
_HOME = re.compile(r"/(?:[a-z]{2}(?:[-_][a-zA-Z]{2})?/)?")
# Twelfths of a row, as Bootstrap, Foundation, Bulma and Tailwind name them.
_GRID = r"(?<![\w-])(?:col-(?:sm-|md-|lg-|xl-|span-)?|(?:medium|large|grid|is)-|span)"
_NARROW = re.compile(rf"{_GRID}[34]\b|\bw-1/[34]\b|one-(?:third|quarter|fourth)")
_WIDE = re.compile(rf"{_GRID}[789]\b|\bw-(?:2/3|3/4)\b|two-thirds?|three-(?:quarter|fourth)")
_LEAST_OWN, _LEAST_LIST, _LONG_LIST = 3, 4, 8  # stories
_LABEL = 25  # characters; the items of a menu are shorter on average
_MOST_LISTS = 40  # the page is measured for each
_MOST_LEVELS = 12  # from a link up to its list


def teasers(body: Node, main: Node, url: str, *, is_story: bool) -> Iterator[Node]:
    """Lists such as "Most read", in any language: they are of other sections, or in a column beside the stories."""
    if not (match := _LINK.match(url)) or _HOME.fullmatch(section := _PAGE.sub("/", match[2], count=1)):
        return  # a home page is watched for its teasers
    stories = list(_stories(body, match[1]))
    if all(path.startswith(section) for _, path in stories):
        return
    links = keys(link for link, _ in stories)
    own = {path for _, path in stories if path.startswith(section)}
    parent = section[: section.rfind("/", 0, -1) + 1]
    for block, paths in islice(_lists(stories), _MOST_LISTS):
        if 4 * len(paths & own) > len(paths) or not _is_one_each(block, len(paths)) or has_facts(block):
            continue
        is_foreign = len(own - paths) >= _LEAST_OWN
        if is_foreign and _is_of_several_sections(paths - own, parent):
            yield block
        elif (wide := _column_before(block)) and (is_story or len(links & keys(wide.css("a"))) >= _LEAST_OWN):
            # In one row among others, a few stories beside the first may be the section's next.
            rest = size(main) - sum(map(size, main.css("nav"))) - size(wide)
            if is_foreign or _items(block) >= _LONG_LIST or size(wide) > rest:
                yield block


def _is_of_several_sections(paths: set[str], parent: str) -> bool:
    folders = (path.removeprefix(parent).strip("/").split("/") for path in paths)
    sections = {each[0] for each in folders if len(each) > 1 and not each[0].isdigit()}
    return len(sections) >= (2 if len(paths) >= _LONG_LIST else 3)


def _column_before(block: Node) -> Node | None:
    """The wide column of a grid, if the block is in the narrow one after it."""
    for column in (block, *islice(ancestors(block), 8)):
        if _NARROW.search(column.attrs.get("class") or "") and column.parent:
            before = islice(siblings(column, "prev"), 2)
            wide = next((each for each in before if _WIDE.search(each.attrs.get("class") or "")), None)
            if wide and wide.parent and wide.parent.mem_id == column.parent.mem_id:
                return wide
    return None


def _is_one_each(block: Node, stories: int) -> bool:
    """A listing's item may lead to an event, its artist and its venue. A teaser leads to one story."""
    items = 0 if block.tag in ("li", "tr", "p") else _items(block)
    return 4 * items >= 3 * stories and _LABEL * items < size(block) < BLURB * stories


def _items(block: Node) -> int:
    return sum(each.is_element_node and each.css_first("a") is not None for each in block.iter())


def _stories(body: Node, host: str | None) -> Iterator[tuple[Node, str]]:
    for link in body.css("a[href]"):
        match = _LINK.match((link.attrs.get("href") or "").lstrip("."))
        if match and match[1] in (None, host) and _STORY.search(match[2]) and _is_headline(link):
            yield link, match[2]


def _is_headline(link: Node) -> bool:
    """A card's link is often empty, and stretched over the card."""
    if length := size(link):
        return length >= HEADLINE
    card = islice(link.parent.iter() if link.parent else (), 6)
    return any(each.is_element_node and each.css_first("h1, h2, h3, h4, h5, h6") for each in card)


def _lists(stories: list[tuple[Node, str]]) -> Iterator[tuple[Node, set[str]]]:
    """The innermost blocks that lead to several stories."""
    blocks: dict[int, tuple[Node, set[str]]] = {}
    outer: set[int] = set()
    for link, path in stories:
        holds_list = False
        for block in islice(ancestors(link), _MOST_LEVELS):
            if (key := block.mem_id) in outer:
                break
            if holds_list:
                outer.add(key)
            else:
                (paths := blocks.setdefault(key, (block, set()))[1]).add(path)
                holds_list = len(paths) >= _LEAST_LIST
    return (each for key, each in blocks.items() if len(each[1]) >= _LEAST_LIST and key not in outer)
