"""A parsed page, and the heading that says what it is about."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_OTHER_HEADINGS = (
    "h2, h3, h4, [itemprop=name], [class*=title i], [class*=name i], [class*=head i], [id*=title i], [id*=name i]"
)
_PLAIN_TEXT = ":is(b, strong, font, span, p, td, div):not(:has(> *))"
_TITLE_PARTS = re.compile(r" [-–—:»]+ |[|｜]")
_RELATED = re.compile(
    r"related|recomm?end|similar|up ?sell|cross ?sell|also (?:like|bought|viewed)|recently|accessories|sponsored"
    r"|(?:bought|buy) together|mini ?cart|cart drawer|complementary"
)


class Page:
    def __init__(self, html: str) -> None:
        self.tree = LexborHTMLParser(html)
        self.tree.strip_tags(["style"])  # some stand inside the heading

    @cached_property
    def meta(self) -> dict[str, str]:
        """The first value of each name."""
        tags = (tag.attributes for tag in reversed(self.tree.css("meta[content]")))
        return {(tag.get("property") or tag.get("name") or "").lower(): tag["content"] or "" for tag in tags}

    @cached_property
    def titles(self) -> list[frozenset[str]]:
        title = self.tree.css_first("title")
        whole = [title.text() if title else "", self.meta.get("og:title", "")]
        longest = [max(_TITLE_PARTS.split(each), key=len) for each in whole]  # without the shop's name
        return [each for each in map(words, {*whole, *longest}) if each]

    @cached_property
    def headings(self) -> list[LexborNode]:
        """The elements that repeat the page's title best; a page may have one for each layout."""
        first = [each for each in self.tree.css("h1")[:50] if words(each.text())]
        lead = 0.3 if len(first) < 3 else 0.15  # an h1 says less where a page has many
        scored = [(self._title_likeness(each) + lead, each) for each in first]
        if max((score for score, _ in scored), default=0) < 0.9:
            scored += self._like_title(_OTHER_HEADINGS, 0.6)
        scored = scored or self._like_title("h2", 0.45) or self._like_title(_PLAIN_TEXT, 0.7)
        scored = scored or self._like_title(".h1, [itemprop=name]", 0.3)
        best = max((score for score, _ in scored), default=0)
        return [each for score, each in scored if score > best - 0.05][:3]

    @cached_property
    def _around_headings(self) -> set[int]:
        return {node.mem_id for each in self.headings for node in lineage(each)}

    def holds_heading(self, node: LexborNode) -> bool:
        return node.mem_id in self._around_headings

    def is_related(self, node: LexborNode) -> bool:
        """Whether its name says that it holds other products."""
        return _names_others(hints(node)) and not self.holds_heading(node)

    def likeness(self, name: str) -> float:
        """How well a product's name fits the page, from 0 to 1."""
        return max((_likeness(words(name), each) for each in self._subjects), default=0)

    def links_to(self, name: str) -> bool:
        return words(name) in self._link_texts

    @cached_property
    def _subjects(self) -> list[frozenset[str]]:
        return [*self.titles, *(words(each.text(separator=" ")) for each in self.headings)]

    @cached_property
    def _link_texts(self) -> set[frozenset[str]]:
        return {words(each.text(separator=" ")) for each in self.tree.css("a[href]")}

    def _like_title(self, selector: str, least: float) -> list[tuple[float, LexborNode]]:
        scored = ((self._title_likeness(each), each) for each in self.tree.css(selector)[:1000])
        return [(score, each) for score, each in scored if score > least and not _is_link(each)]

    def _title_likeness(self, node: LexborNode) -> float:
        text = node.text(separator=" ")
        return max((_likeness(words(text), each) for each in self.titles), default=0) if len(text) < 2000 else 0


def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def hints(node: LexborNode) -> str:
    """What the page's author called an element, as lower-case words."""
    get = node.attributes.get
    return _spaced(f"{get('class') or ''} {get('id') or ''} {get('data-testid') or ''}"[:500])


@lru_cache(4096)
def _spaced(names: str) -> str:
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", names).lower().strip()


@lru_cache(4096)
def _names_others(names: str) -> bool:
    return bool(_RELATED.search(names))


def lineage(node: LexborNode | None) -> Iterator[LexborNode]:
    """The element and its ancestors."""
    while node is not None and node.is_element_node:
        yield node
        node = node.parent


def leads_away(node: LexborNode) -> bool:
    return node.tag == "a" and not (node.attributes.get("href") or "#").startswith(("#", "javascript"))


def _is_link(node: LexborNode) -> bool:
    """A heading may hold a link to its brand."""
    linked = words(" ".join(each.text(separator=" ") for each in node.css("a[href]")))
    return any(each.tag in ("a", "nav", "head") for each in lineage(node)) or 2 * len(linked) >= len(words(node.text()))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)
