"""`price`: a page's schema.org offer."""

import contextlib
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from webfresh.errors import NothingMatched
from webfresh.pipeline.filters import numbers, trees
from webfresh.pipeline.filters.trees import Element

Offer = tuple[Decimal | None, str, str]
Node = dict[str, Any]

_FORMER_PRICE = re.compile("StrikethroughPrice|ListPrice|MSRP|SRP")
_NAMED = "descendant-or-self::*[@itemprop=$name or @property=$name]"


def price(text: str) -> str:
    root = trees.parse(text, "html")
    offers = list(_linked_data_offers(root)) or list(_microdata_offers(root))
    if not offers:
        raise NothingMatched("the page has no schema.org offer")
    # Sites list the variants of a product in any order, so the first is no steady choice.
    amount, currency, availability = min(offers, key=lambda offer: (offer[0] is None, offer[0] or 0, offer[1:]))
    lines = [f"{amount.normalize():f} {currency}".strip()] if amount is not None else []
    return "\n".join([*lines, availability.rpartition("/")[2]]).strip()


def _offer(amount: object, currency: object, availability: object) -> Iterator[Offer]:
    written = str(amount if amount is not None else "").strip()
    if isinstance(availability, dict):
        availability = availability.get("@id")
    if written or availability:
        # schema.org asks for a bare figure with a full stop; anything else is read as a page shows it.
        is_bare = re.fullmatch(r"[0-9]*\.[0-9]+", written)
        value = numbers.read(written, "." if is_bare else None) if re.search("[0-9]", written) else None
        yield value, str(currency or "").strip(), str(availability or "").strip()


def _linked_data_offers(root: Element) -> Iterator[Offer]:
    blocks = []
    for script in root.xpath("//script[contains(@type, 'ld+json')]/text()"):
        with contextlib.suppress(ValueError):  # another block may describe the product
            blocks.append(json.loads(script, strict=False))
    # A product goes before an app or an event; and the nearest to the top before those that are related to it.
    for node in sorted(_nodes(blocks), key=lambda node: "Product" not in str(node.get("@type"))):
        is_offer = str(node.get("@type")).endswith("Offer")
        sellers = [node, *_listed(node.get("hasVariant"))]
        nodes = [node] if is_offer else [offer for each in sellers for offer in _listed(each.get("offers"))]
        if offers := [offer for each in nodes for offer in _from_node(each)]:
            yield from offers
            return


def _nodes(level: list[Any]) -> Iterator[Node]:
    """Level by level, from the top."""
    while level:
        yield from (node for node in level if isinstance(node, dict))
        level = [
            child for node in level if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]  # fmt: skip


def _from_node(node: Node) -> Iterator[Offer]:
    specified = _listed(node.get("priceSpecification"))
    terms = next((each for each in specified if not _FORMER_PRICE.search(str(each.get("priceType")))), {})
    terms = terms | {name: value for name, value in node.items() if value is not None}
    amount = terms.get("price", terms.get("lowPrice"))
    yield from _offer(amount, terms.get("priceCurrency"), terms.get("availability"))
    for inner in _listed(node.get("offers")) if amount is None else ():
        yield from _from_node(inner)


def _listed(value: Any) -> list[Node]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _microdata_offers(root: Element) -> Iterator[Offer]:
    """The offers of the first product; or, where none are marked as such, the first price of the page."""
    marked = root.xpath(_NAMED, name="offers")
    for scope in [each for each in marked if _product_of(each) is _product_of(marked[0])] or [root]:
        amount = _property(scope, "price") or _property(scope, "lowPrice")
        yield from _offer(amount, _property(scope, "priceCurrency"), _property(scope, "availability"))


def _product_of(offer: Element) -> Element | None:
    return next((each for each in offer.iterancestors() if "itemscope" in each.attrib), None)


def _property(scope: Element, name: str) -> str | None:
    for node in scope.xpath(_NAMED, name=name):
        shown = trees.show(node, "html") if name.lower().endswith("price") else node.xpath("string()")
        return str(node.get("content") or node.get("href") or shown)
    return None


def is_product_page(text: str) -> bool:
    return next(_linked_data_offers(trees.parse(text, "html")), None) is not None
