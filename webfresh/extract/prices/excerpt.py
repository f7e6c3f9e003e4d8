"""The text that a page shows around a heading, without its navigation and its other products."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from selectolax.lexbor import LexborNode

from webfresh.extract import numbers
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.page import Page, hints, lineage

FAR, CLOSE = 1800, 200  # characters after the heading
_NODES_PER_CHARACTER = 4  # bounds the walk on pages with little text
_LONGEST = 150  # of one text, so that a description does not put the price out of reach
_UNSEEN = frozenset(re.split(" ", "script style noscript template svg select textarea nav footer dialog iframe head"))
_INLINE = frozenset(re.split(" ", "a abbr b bdi bdo big data del em font i ins s small span strike strong sub sup u"))
_SPACE = re.compile(r"[\s\u200b-\u200f]+")
_HIDDEN_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_HIDDEN_CLASS = re.compile(r"(?:^|\s)(?:(?!overflow|visually)\w+-)?(?:hidden|hide)(?:\s|$)|(?:^|\s)d-none(?:\s|$)")
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline)")
_ASIDE = re.compile(r"\b(?:modal|popover|popup|tooltip|breadcrumbs?|carousel|swiper|filters?)\b")
_IN_PARTS = re.compile(
    r"([^0-9\s()+]{1,4} ?)?([0-9]{1,3}(?:[., ]?[0-9]{3})*)"  # a currency, and the units
    r"(?:(?: ?[.,] ?| ?(€) ?| )([0-9]{2}))?"  # the cents
    r" ?([^0-9\s%/.,]{1,4}\.?)?"
)

Piece = tuple[str, LexborNode]


class Excerpt:
    """`text` has a line for each block. The product's name is left out, at `origin`."""

    def __init__(self, page: Page, heading: LexborNode, reach: int) -> None:
        self._page = page
        before = self._gather(heading, reach // 6, forward=False)[::-1]
        inner = heading.css_first("[class*=price i]")
        start = inner.prev if inner is not None and inner.prev is not None else heading
        pieces = _joined([*before, ("\n", heading), *self._gather(start, reach, forward=True)])
        self._elements = [element for _, element in pieces]
        self._starts = list(accumulate((len(text) for text, _ in pieces), initial=0))
        self.text = "".join(text for text, _ in pieces)
        self.origin = self._starts[len(before)]

    def elements_at(self, position: int) -> list[LexborNode]:
        """From the innermost, up to those that it shares with the heading."""
        innermost = self._elements[bisect_right(self._starts, position) - 1]
        return [each for each in lineage(innermost) if each is innermost or not self._page.holds_heading(each)]

    def _gather(self, heading: LexborNode, room: int, forward: bool) -> list[Piece]:
        pieces = []
        for text, element in islice(self._walk(heading, forward), room * _NODES_PER_CHARACTER):
            if room < 0 or (forward and _begins_others(text, element)):
                break
            pieces.append((text, element))
            room -= len(text.strip())
        return pieces

    def _walk(self, node: LexborNode, forward: bool) -> Iterator[Piece]:
        """Away from the node, in the document's order or against it."""
        while (parent := node.parent) is not None and node.tag != "body":
            if (sibling := node.next if forward else node.prev) is None:
                node = parent
                yield "" if node.tag in _INLINE else "\n", node
                continue
            node = sibling
            while node.is_element_node and not self._is_skipped(node):
                yield "" if node.tag in _INLINE else "\n", node
                if whole := _whole_price(node):
                    yield whole, _holder(node)
                    break
                if node.tag == "input" and node.attributes.get("type") in ("submit", "button", "image"):
                    yield f"{node.attributes.get('alt') or node.attributes.get('value') or ''}\n", node
                if (child := node.first_child if forward else node.last_child) is None:
                    break
                parent, node = node, child
            if node.is_text_node:
                yield _SPACE.sub(" ", node.text_content or "")[:_LONGEST], parent

    def _is_skipped(self, element: LexborNode) -> bool:
        if element.tag in _UNSEEN:
            return True
        if self._page.holds_heading(element):
            return False
        return (
            _is_hidden(element)
            or self._page.is_related(element)
            or bool(_ASIDE.search(hints(element)) and element.tag not in _INLINE)
            or _is_tile(element)
        )


def _begins_others(text: str, element: LexborNode) -> bool:
    """Shops send the visitors of a discontinued product to its category, whose first price must not be taken."""
    text = text.lower().lstrip()
    return bool(
        vocabulary.SORTING.match(text) or (element.tag in ("h2", "h3", "h4") and vocabulary.RELATED.search(text))
    )


def _whole_price(element: LexborNode) -> str:
    """Shops put the currency, the units and the cents in elements of their own, and lay them out by style."""
    if element.first_child is None or not vocabulary.PRICE.search(hints(element)):
        return ""
    match = _IN_PARTS.fullmatch(" ".join(element.text(separator=" ").split()))
    if not match or element.css_first("del, s, strike, [hidden]"):
        return ""
    before, units, between, cents, after = match.groups("")
    if not (cents or before or after) or (between and (before or after)):  # "49 € 10 €" is two prices
        return ""
    units = f"{re.sub('[^0-9]', '', units)}.{cents}" if cents else units
    end = "" if element.tag in _INLINE else "\n"
    return f"{end}{before}{units}{between}{after}{end}"


def _holder(element: LexborNode) -> LexborNode:
    """The innermost element around the first digit."""
    texts = (each for each in element.traverse(include_text=True) if each.is_text_node)
    return next(each.parent for each in texts if re.search("[0-9]", each.text_content or "")) or element


def _is_hidden(element: LexborNode) -> bool:
    attributes = element.attributes
    classes = attributes.get("class") or ""
    by_class = _HIDDEN_CLASS.search(classes) and not _SHOWN_WHEN_WIDE.search(classes)
    return bool("hidden" in attributes or by_class or _HIDDEN_STYLE.search(attributes.get("style") or ""))


def _is_tile(element: LexborNode) -> bool:
    """One of a row of like elements, each with a link, a picture and a price."""
    if element.tag not in ("li", "div", "article", "a", "td") and "-" not in (element.tag or ""):
        return False
    twins = [each for each in _neighbours(element) if _are_alike(each, element)]
    return bool(twins) and _advertises(element) and any(map(_advertises, twins))


def _neighbours(element: LexborNode) -> Iterator[LexborNode]:
    for direction in ("next", "prev"):
        node = getattr(element, direction)
        while node is not None and not node.is_element_node:
            node = getattr(node, direction)
        if node is not None:
            yield node


def _are_alike(one: LexborNode, other: LexborNode) -> bool:
    ours, theirs = (set((each.attributes.get("class") or "").split()) for each in (one, other))
    return one.tag == other.tag and (one.tag in ("li", "article") or len(ours & theirs) >= len(ours ^ theirs))


def _advertises(element: LexborNode) -> bool:
    text = element.text(separator=" ", strip=True)
    return (
        len(text) < 600
        and any(each.is_money for each in numbers.figures(" ".join(text.split())))
        and element.css_first("img") is not None
        and element.css_first("a[href]:not([href^='#'], [href^=javascript])") is not None
    )


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Without doubled white space, and with the parts of a price that blocks or tags divide put together."""
    joined: list[Piece] = []
    last = "\n"
    for text, element in pieces:
        if not text or (text.isspace() and last == "\n"):
            joined.append(("", element))
            continue
        if last.isspace():
            text = text.lstrip(" ")
        if last == "\n" and text.startswith("\n"):
            text = text[1:]
        elif (last.isdigit() and text[:1].isdigit()) or (
            last == " " and element.tag == "sup" and re.fullmatch(r"[0-9]{2} ?", text)
        ):
            text = f"\0{text}"
        elif last.isalpha() and text[:1].isalpha():  # a style sheet sets them apart
            text = f" {text}"
        joined.append((text, element))
        last = text[-1:] or last
    return joined
