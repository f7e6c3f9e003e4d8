"""The page's own product among those that its markup describes, and that product's offers."""

import html
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from webfresh.errors import CheckError
from webfresh.extract import numbers
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.markup import Node, term
from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK, Offer, leading
from webfresh.extract.prices.page import Page, words

# Only these lead from a page to its subject; any other property leads to something else.
_TO_SUBJECT = ("@graph", "mainentity", "mainentityofpage", "about", "itemreviewed", "object", "product", "itemoffered")
_PRODUCT = re.compile("product|vehicle|^car$")
_OTHER_PRICE = re.compile("strikethrough|listprice|msrp|srp|minimumadvertised|installment|downpayment|fee|charge")
_STATES = "BackOrder Discontinued InStock InStoreOnly LimitedAvailability MadeToOrder OnlineOnly OutOfStock PreOrder"
_AVAILABILITY = {each.lower(): each for each in f"{_STATES} PreSale Reserved SoldOut".split()}
_AVAILABILITY |= {"oos": OUT_OF_STOCK, "false": OUT_OF_STOCK, "true": IN_STOCK, "availablefororder": "BackOrder"}
_USED = re.compile("used|refurbished|damaged", re.I)
_FITS = 0.3


class Graph:
    """What one kind of markup says."""

    def __init__(self, values: list[Any]) -> None:
        self._values = values
        self._by_id: dict[str, Node] = {}
        pending = list(values)
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                if isinstance(key := value.get("@id"), str):
                    self._by_id[key] = self._by_id.get(key, {}) | value
                pending += value.values()
            elif isinstance(value, list):
                pending += value

    def own(self, page: Page) -> list[Node]:
        """Several nodes may describe it: one for each variant, or one from each of the shop's plug-ins."""
        subjects = [each for each in self._subjects() if is_product(each) or self.offers([each])]
        things = [each for each in subjects if not _kind(each).endswith("offer")]
        things = [each for each in things if is_product(each)] or things
        if found := self._fitting(things, page):
            unnamed = [each for each in subjects if not _name(each)]
            return found if self.offers(found) or len(unnamed) != 1 else unnamed
        unnamed = [each for each in things or subjects if not _name(each)]
        if len(names := {_name(each) for each in things or subjects}) == 1 and not unnamed:
            # The title may be in other words. A related product would have a link.
            return [] if page.links_to(names.pop()) else things or subjects
        return unnamed[:1] or self._fitting(subjects, page)

    def _fitting(self, nodes: list[Node], page: Page) -> list[Node]:
        if around := [each for each in nodes if each.get("@heading") and self.offers([each])]:
            return around[-1:]
        scored = [(page.likeness(_name(each)), each) for each in nodes]
        best = max((score for score, _ in scored), default=0)
        found = [each for score, each in scored if score == best >= _FITS]
        if len({_name(each) for each in found}) > 1:  # variants, unless they are the entries of a list
            found = [each for each in found if not page.links_to(_name(each))]
        groups = {str(each.get(key)) for each in found for key in ("@id", "productgroupid") if key in each}
        return found + [each for each in nodes if self._group_of(each) in groups]

    def _group_of(self, node: Node) -> str:
        parent = next(self._nodes(node.get("isvariantof")), {})
        return str(parent.get("@id") or node.get("inproductgroupwithid"))

    def _subjects(self) -> list[Node]:
        found, level = [], list(self._nodes(self._values))
        for _ in range(4):
            found += level
            level = [child for node in level for key in _TO_SUBJECT for child in self._nodes(node.get(key), False)]
        return found

    def _nodes(self, value: Any, follow: bool = True) -> Iterator[Node]:
        """A property's values, with references by `@id` followed."""
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, list):
                yield from self._nodes(each, follow)
            elif isinstance(each, dict):
                is_reference = follow and each.keys() <= {"@id", "@type"}
                yield self._by_id.get(str(each.get("@id")), each) if is_reference else each
            elif follow and isinstance(each, str) and each in self._by_id:
                yield self._by_id[each]

    def offers(self, products: list[Node]) -> list[Offer]:
        accounts = []
        for product in products:
            variants = [*self._nodes(product.get("hasvariant")), *self._nodes(product.get("model"))]
            accounts.append([each for variant in variants for each in self._offered(variant)] or self._offered(product))
        # A review plug-in repeats the product without its stock, at a price that it noted long ago.
        complete = [each for each in accounts if any(offer.amount and offer.availability for offer, _ in each)]
        found = [each for account in complete or accounts for each in account]
        found = [each for each in found if not _USED.search(_text(each[1].get("itemcondition")))] or found
        names = _variant_names([about for _, about in found])
        return [offer._replace(variant=name) for (offer, _), name in zip(found, names, strict=True)]

    def _offered(self, node: Node, outer: Offer | None = None, depth: int = 0) -> list[tuple[Offer, Node]]:
        """Each offer, with what is known of the thing offered."""
        if _is_conditional(node) or depth > 2:
            return []
        own, outer = self.offer(node), outer or Offer()
        own = Offer(own.amount, own.currency or outer.currency, own.availability or outer.availability)
        about = node | next(self._nodes(node.get("itemoffered")), {})
        children = {id(each): each for each in self._nodes(node.get("offers"))}  # references may repeat
        inner = [each for child in children.values() for each in self._offered(child, own, depth + 1)]
        if inner and not any(offer.amount for offer, _ in inner):
            inner = [(offer._replace(amount=own.amount), facts) for offer, facts in inner]
        elif inner and own.amount and "lowprice" in node and all(own.amount < (each.amount or 0) for each, _ in inner):
            # Only some of the sellers are listed.
            inner.append((own._replace(availability=leading([each for each, _ in inner]).availability), {}))
        found = [(offer, about | facts) for offer, facts in inner]
        return found or ([(own, about)] if own.amount or own.availability else [])

    def offer(self, node: Node) -> Offer:
        specified = [each for each in self._nodes(node.get("pricespecification")) if not _is_conditional(each, True)]
        specified.sort(
            key=lambda each: ("referencequantity" in each, "sale" not in _text(each.get("pricetype")).lower())
        )
        currency = next(filter(None, map(_currency, [node, *specified])), "")
        stated = (each.get(key) for each in [node, *specified] for key in ("price", "lowprice", "minprice"))
        amount = next(filter(None, (_amount(each, currency) for each in stated)), None)
        return Offer(amount, currency, _availability(_text(node.get("availability"))))


def is_product(node: Node) -> bool:
    return bool(_PRODUCT.search(_kind(node)))


def _is_conditional(node: Node, is_specification: bool = False) -> bool:
    """A former price, a charge, or a price for members or for bulk."""
    quantity = node.get("eligiblequantity")
    is_bulk = isinstance(quantity, dict) and (_amount(quantity.get("minvalue")) or 0) > 1
    is_other = _OTHER_PRICE.search(f"{_text(node.get('pricetype')).lower()} {_kind(node)}")
    is_named = vocabulary.OTHER_BEFORE.search(_text(node.get("name")).lower())
    return bool(is_other or node.get("validformembertier") or (is_specification and (is_bulk or is_named)))


def _variant_names(variants: list[Node]) -> list[str]:
    """By the first properties that tell the variants apart."""
    best = [""] * len(variants)
    for keys in (("color", "size"), ("name",), ("sku",), ("gtin13",), ("gtin",), ("mpn",), ("seller",)):
        columns = [[_text(each.get(key))[:200] for each in variants] for key in keys]
        names = [" / ".join(filter(None, row)) for row in zip(*columns, strict=True)]
        if len(set(names)) > 1:
            best = max(best, names, key=lambda each: len(set(each) - {""}))
    return best


def _kind(node: Node) -> str:
    kinds = node.get("@type") or node.get("type")
    return " ".join(term(str(each)) for each in (kinds if isinstance(kinds, list) else [kinds or ""]))


def _name(node: Node) -> str:
    name = _text(node.get("name"))
    return name if words(name) else ""


def _text(value: Any) -> str:
    while isinstance(value, list | dict):
        value = next(iter(value), None) if isinstance(value, list) else _literal(value)
    return "" if value is None else " ".join(html.unescape(str(value)).split())


def _literal(node: Node) -> Any:
    return next((node[key] for key in ("@value", "value", "name", "@id") if key in node), None)


def _currency(node: Node) -> str:
    written = _text(node.get("pricecurrency") or node.get("currency"))
    return numbers.currency_code(written) if re.fullmatch("[^0-9]{1,5}", written) else ""


def _amount(value: Any, currency: str = "") -> Decimal | None:
    written = _text(value)
    if currency in numbers.NO_DECIMALS and isinstance(value, str) and re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", written):
        written = written.replace(".", "")
    try:
        # schema.org asks for a bare figure with a full stop; anything else is read as a page shows it.
        amount = numbers.read(written, "." if re.fullmatch(r"[0-9]*\.[0-9]+", written) else None)
    except CheckError:
        return None
    return round(amount, 6) if 0 < amount < 10**15 else None


def _availability(written: str) -> str:
    return _AVAILABILITY.get(re.sub("[^a-z]", "", term(written))) or vocabulary.stock(written)
