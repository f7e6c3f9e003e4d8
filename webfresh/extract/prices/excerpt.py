"""A shop's page: the heading that names its product, and the text around that, without other products."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.extract import numbers
from webfresh.extract.page import Page, absolute, is_hidden, lineage, names_of, region_of, text_of
from webfresh.extract.prices import vocabulary

# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_TITLE_PARTS = re.compile(r" [-–—:»]+ |[|｜]")
_OTHER_HEADINGS = (
    "h2, h3, h4, [itemprop=name], [class*=title i], [class*=name i], [class*=head i], [id*=title i], [id*=name i]"
)
# Where no heading repeats the title, these are tried in turn. Each has the likeness to the title that it must pass.
_LAST_RESORTS = (
    ("h2", 0.45),
    (":is(b, strong, font, span, p, td, div):not(:has(> *))", 0.7),
    (".h1, [itemprop=name]", 0.3),
)
_GOOD_LIKENESS = 0.6
_H1_BONUS = 0.3  # halved where a page has many
_AS_GOOD = 0.05  # the difference in likeness within which headings tie
_MOST_HEADINGS = 3
_MOST_BUTTONS = 3  # more belong to a list
_MOST_H1S = 50
_MOST_CANDIDATES = 1000
_LONGEST_HEADING = 2000  # characters

_AFTER_HEADING = 1800  # characters
_BEFORE_HEADING = 300
_NODES_PER_CHARACTER = 4  # bounds the walk on pages with little text
_LONGEST_TEXT = 150  # so that a description does not put the price out of reach
_LONGEST_TILE = 600
_SHORTEST_LIST = 3  # entries
_LIST_REACH = 4  # siblings on each side, among which advertisements may stand
_DEEPEST_ENTRY = 12  # elements between an entry and its price
_UNREAD = frozenset(("noscript", "svg", "select", "textarea", "footer", "iframe"))
_INLINE = frozenset(re.split(" ", "a abbr b bdi bdo big data del em font i ins s small span strike strong sub sup u"))
_SPACE = re.compile(r"[\s\u200b-\u200f]+")
_ELSEWHERE = ("navigation", "breadcrumbs", "banner", "consent_box", "advert")  # regions
_OVERLAY = re.compile(r"\b(?:popover|tooltip|carousel|swiper|filters?)\b")
_OTHER_PRODUCTS = re.compile(
    r"related|recomm?end|similar|recently|accessories|sponsored|(?:bought|buy) together|mini ?cart|cart drawer"
    r"|complementary|up ?sell|cross ?sell"
)
_IN_PARTS = re.compile(
    r"([^0-9\s()+]{1,4} ?)?([0-9]{1,3}(?:[., ]?[0-9]{3})*)"  # a currency, and the units
    r"(?:(?: ?[.,] ?| ?(€) ?| )([0-9]{2}))?"  # the cents
    r" ?([^0-9\s%/.,]{1,4}\.?)?"
)

Words = frozenset[str]


class ShopPage(Page):
    """A page, with the heading that says what it sells."""

    @cached_property
    def headings(self) -> list[Node]:
        """The elements that repeat the page's title best; a page may have one for each layout."""
        h1s = [each for each in self.root.css("h1")[:_MOST_H1S] if words(each.text())]
        bonus = _H1_BONUS
        if len(h1s) >= _MOST_HEADINGS:
            bonus /= 2
        scored = [(self._title_likeness(each) + bonus, each) for each in h1s]
        if all(score < _GOOD_LIKENESS + _H1_BONUS for score, _ in scored):
            scored += self._like_title(_OTHER_HEADINGS, _GOOD_LIKENESS)
        for selector, least in _LAST_RESORTS:
            scored = scored or self._like_title(selector, least)
        best = max((score for score, _ in scored), default=0)
        return [each for score, each in scored if score > best - _AS_GOOD][:_MOST_HEADINGS]

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each choice in a <select>, by `name=value`. All are in lower case."""
        return {
            f"{self.attribute(select, 'name')}={self.attribute(option, 'value')}".lower(): text_of(option).lower()
            for select in self.root.css("select[name]")
            for option in select.css("option[value]")
        }

    @cached_property
    def has_buy_box(self) -> bool:
        """Whether a working button to buy with stands anywhere, as in a column that the source puts first."""
        buttons = self.root.css("form :is(button, input[type=submit])")[:_MOST_CANDIDATES]
        labelled = [each for each in buttons if vocabulary.BUY.search(_label(each))]
        own = [each for each in labelled if not any(is_hidden(up) or self.holds_others(up) for up in lineage(each))]
        return 0 < len(own) <= _MOST_BUTTONS and not any(map(is_disabled, own))

    def holds_heading(self, node: Node) -> bool:
        return node.mem_id in self._around_headings

    def holds_others(self, node: Node) -> bool:
        """Whether its name says that it holds other products."""
        return (_names_others(names_of(node)) or region_of(node) == "teasers") and not self.holds_heading(node)

    def is_in_list(self, price: Node) -> bool:
        """Whether the element is in one of a row of entries, each with such an element and a link to its own page."""
        for entry in islice(lineage(price), _DEEPEST_ENTRY):
            if self.holds_heading(entry):
                break
            row = [entry, *(each for each in _neighbours(entry, _LIST_REACH) if _are_alike(each, entry))]
            if len(row) >= _SHORTEST_LIST:
                pages = {self._first_link(each) for each in row if _has_price_like(price, each)}
                if len(pages - {""}) >= _SHORTEST_LIST:
                    return True
        return False

    def likeness(self, name: str) -> float:
        """How well a product's name fits the page, from 0 to 1."""
        return max((_likeness(words(name), each) for each in self._subjects), default=0)

    def links_to(self, name: str) -> bool:
        return words(name) in self._link_texts

    @cached_property
    def _titles(self) -> list[Words]:
        whole = [self.title, self.meta.get("og:title", "")]
        longest = [max(_TITLE_PARTS.split(each), key=len) for each in whole]  # without the shop's name
        return [each for each in map(words, {*whole, *longest}) if each]

    @cached_property
    def _around_headings(self) -> set[int]:
        return {node.mem_id for each in self.headings for node in lineage(each)}

    @cached_property
    def _subjects(self) -> list[Words]:
        return [*self._titles, *(words(text_of(each)) for each in self.headings)]

    @cached_property
    def _link_texts(self) -> set[Words]:
        return {words(text_of(each)) for each in self.root.css("a[href]")}

    def _first_link(self, entry: Node) -> str:
        """To another page; a link to one of this product's variants differs only in its query."""
        own = self.url.partition("?")[0]
        links = (absolute(self.base, self.attribute(each, "href")) for each in entry.css("a") if leads_away(each))
        return next((link for link in links if link.partition("?")[0] != own), "")

    def _like_title(self, selector: str, least: float) -> list[tuple[float, Node]]:
        scored = ((self._title_likeness(each), each) for each in self.body.css(selector)[:_MOST_CANDIDATES])
        return [(score, each) for score, each in scored if score > least and not _is_link(each)]

    def _title_likeness(self, node: Node) -> float:
        text = node.text(separator=" ")
        if len(text) >= _LONGEST_HEADING:
            return 0
        return max((_likeness(words(text), each) for each in self._titles), default=0)


def words(text: str) -> Words:
    return frozenset(_WORD.findall(text.casefold()))


def leads_away(node: Node) -> bool:
    return node.tag == "a" and not (node.attributes.get("href") or "#").startswith(("#", "javascript"))


def is_disabled(element: Node) -> bool:
    attributes = element.attributes
    if "disabled" in attributes or attributes.get("aria-disabled") == "true":
        return True
    return "disabled" in (attributes.get("class") or "").split()


def _label(button: Node) -> str:
    return (text_of(button) or button.attributes.get("value") or "").lower()


@lru_cache(4096)
def _names_others(names: str) -> bool:
    return bool(_OTHER_PRODUCTS.search(names))


def _is_link(node: Node) -> bool:
    """A heading may hold a link to its brand."""
    if any(each.tag in ("a", "nav") for each in lineage(node)):
        return True
    linked = words(" ".join(map(text_of, node.css("a[href]"))))
    return 2 * len(linked) >= len(words(node.text()))


def _likeness(one: Words, other: Words) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


class _Piece(NamedTuple):
    text: str
    element: Node


class Excerpt:
    """What a visitor sees around a heading. `text` has a line for each block; the name is left out, at `origin`."""

    def __init__(self, page: ShopPage, heading: Node) -> None:
        self.page = page
        before = self._gather(heading, _BEFORE_HEADING, "prev")[::-1]
        start = heading
        inner_price = heading.css_first("[class*=price i]")
        if inner_price is not None and inner_price.prev is not None:
            start = inner_price.prev
        pieces = _joined([*before, _Piece("\n", heading), *self._gather(start, _AFTER_HEADING, "next")])
        self._elements = [each.element for each in pieces]
        self._starts = list(accumulate((len(each.text) for each in pieces), initial=0))
        self.text = "".join(each.text for each in pieces)
        self.origin = self._starts[len(before)]

    def elements_at(self, position: int) -> list[Node]:
        """From the innermost, up to those that it shares with the heading."""
        innermost = self._elements[bisect_right(self._starts, position) - 1]
        return [each for each in lineage(innermost) if each is innermost or not self.page.holds_heading(each)]

    def _gather(self, heading: Node, room: int, side: str) -> list[_Piece]:
        pieces = []
        for piece in islice(self._walk(heading, side), room * _NODES_PER_CHARACTER):
            if room < 0 or (side == "next" and _begins_others(piece)):
                break
            pieces.append(piece)
            room -= len(piece.text.strip())
        return pieces

    def _walk(self, node: Node, side: str) -> Iterator[_Piece]:
        """Away from the node, in the document's order or against it."""
        nearest_child = {"next": "first_child", "prev": "last_child"}[side]
        while node.parent is not None and node.tag != "body":
            sibling = getattr(node, side)
            if sibling is None:
                node = node.parent
                yield _Piece(_break_at(node), node)
                continue
            node = sibling
            while node.is_element_node and not self._is_skipped(node):
                yield _Piece(_break_at(node), node)
                whole = _whole_price(node)
                if whole:
                    yield _Piece(whole, _around_first_digit(node))
                    break
                if node.tag == "input" and node.attributes.get("type") in ("submit", "button", "image"):
                    yield _Piece(f"{node.attributes.get('alt') or node.attributes.get('value') or ''}\n", node)
                child = getattr(node, nearest_child)
                if child is None:
                    break
                node = child
            if node.is_text_node and node.parent is not None:
                yield _Piece(_SPACE.sub(" ", node.text_content or "")[:_LONGEST_TEXT], node.parent)

    def _is_skipped(self, element: Node) -> bool:
        if element.tag in _UNREAD:
            return True
        if self.page.holds_heading(element):
            return False
        return is_hidden(element) or self.page.holds_others(element) or _is_elsewhere(element) or _is_tile(element)


def _is_elsewhere(element: Node) -> bool:
    """Navigation, or what lies over the page. A "promo" may well be the price."""
    if element.tag in _INLINE:
        return False
    names = names_of(element)
    if _OVERLAY.search(names):
        return True
    return region_of(element) in _ELSEWHERE and "promo" not in names and not vocabulary.PRICE.search(names)


def _break_at(element: Node) -> str:
    if element.tag in _INLINE:
        return ""
    return "\n"


def _begins_others(piece: _Piece) -> bool:
    """Shops send the visitors of a discontinued product to its category, whose first price must not be taken."""
    text = piece.text.lower().lstrip()
    if vocabulary.SORTING.match(text):
        return True
    return piece.element.tag in ("h2", "h3", "h4") and bool(vocabulary.RELATED.search(text))


def _whole_price(element: Node) -> str:
    """Shops put the currency, the units and the cents in elements of their own, and lay them out by style."""
    if element.first_child is None or not vocabulary.PRICE.search(names_of(element)):
        return ""
    match = _IN_PARTS.fullmatch(text_of(element))
    if not match or element.css_first("del, s, strike, [hidden]"):
        return ""
    before, units, between, cents, after = match.groups("")
    if not (cents or before or after) or (between and (before or after)):  # "49 € 10 €" is two prices
        return ""
    if cents:
        units = f"{re.sub('[^0-9]', '', units)}.{cents}"
    return f"{_break_at(element)}{before}{units}{between}{after}{_break_at(element)}"


def _around_first_digit(element: Node) -> Node:
    texts = (each for each in element.traverse(include_text=True) if each.is_text_node)
    return next(each.parent for each in texts if re.search("[0-9]", each.text_content or "")) or element


def _is_tile(element: Node) -> bool:
    """One of a row of like elements, each with a link, a picture and a price."""
    if element.tag not in ("li", "div", "article", "a", "td") and "-" not in (element.tag or ""):
        return False
    twins = [each for each in _neighbours(element, 1) if _are_alike(each, element)]
    return bool(twins) and _advertises(element) and any(map(_advertises, twins))


def _neighbours(element: Node, reach: int) -> Iterator[Node]:
    for side in ("next", "prev"):
        yield from islice(_siblings(element, side), reach)


def _siblings(element: Node, side: str) -> Iterator[Node]:
    node = getattr(element, side)
    while node is not None:
        if node.is_element_node:
            yield node
        node = getattr(node, side)


def _has_price_like(price: Node, entry: Node) -> bool:
    alike = (each for each in entry.traverse() if _are_alike(each, price))
    return any(figure.is_money for each in alike for figure in numbers.figures(text_of(each)))


def _are_alike(one: Node, other: Node) -> bool:
    ours, theirs = (set((each.attributes.get("class") or "").split()) for each in (one, other))
    return one.tag == other.tag and (one.tag in ("li", "article") or len(ours & theirs) >= len(ours ^ theirs))


def _advertises(element: Node) -> bool:
    text = text_of(element)
    return (
        len(text) < _LONGEST_TILE
        and any(each.is_money for each in numbers.figures(text))
        and element.css_first("img") is not None
        and element.css_first("a[href]:not([href^='#'], [href^=javascript])") is not None
    )


def _joined(pieces: list[_Piece]) -> list[_Piece]:
    """Without doubled white space, and with the parts of a price that blocks or tags divide put together."""
    joined = []
    last = "\n"
    for text, element in pieces:
        if not text or (text.isspace() and last == "\n"):
            joined.append(_Piece("", element))
            continue
        if last.isspace():
            text = text.lstrip(" ")
        is_raised_cents = last == " " and element.tag == "sup" and re.fullmatch(r"[0-9]{2} ?", text)
        if last == "\n" and text.startswith("\n"):
            text = text[1:]
        elif is_raised_cents or (last.isdigit() and text[:1].isdigit()):
            text = f"\0{text}"
        elif last.isalpha() and text[:1].isalpha():  # a style sheet sets them apart
            text = f" {text}"
        joined.append(_Piece(text, element))
        last = text[-1:] or last
    return joined
