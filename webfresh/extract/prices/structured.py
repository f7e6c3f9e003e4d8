"""What a page's markup says of its own product: JSON-LD, microdata, RDFa and OpenGraph.

All are read into JSON-LD's shape. Keys are in lower case and without a prefix, since shops spell them freely.
"""

import html
import json
import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract import numbers
from webfresh.extract.page import absolute, ancestors, lineage
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.excerpt import ShopPage, leads_away, words
from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK, Label, Offer, labels_in, leading

Item = dict[str, Any]

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|<!\[CDATA\[|\]\]>|<!--|-->", re.S)
_STRAY_COMMA = re.compile(rf"({_STRING})|,(?=\s*[,\]}}])", re.S)
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_OPENING = re.compile(r"[\[{]")
_OFFERS = re.compile(r'"offers"\s*:\s*(?=[\[{])')
_NAME = re.compile(rf'"name"\s*:\s*{_STRING}')

# The properties that are read from microdata. Those that hold an address or a schema.org term may come as a link.
_LINKED = frozenset((
    "availability", "businessfunction", "itemcondition", "pricecomponenttype", "pricetype", "url", "validformembertier",
))  # fmt: skip
_PROPERTIES = _LINKED | {
    "billingduration", "color", "currency", "highprice", "leaselength", "lowprice", "minvalue", "name", "price",
    "pricecurrency", "pricevaliduntil", "size", "sku", "unitcode", "validfrom", "validthrough",
}  # fmt: skip
_FARTHEST_OWNER = 60  # elements between a property and its item

# Only these lead from a page to its subject; any other property leads to something else.
_TO_SUBJECT = ("@graph", "mainentity", "mainentityofpage", "about", "itemreviewed", "object", "product", "itemoffered")
_DEEPEST_SUBJECT = 4
_DEEPEST_OFFER = 2  # a product, its aggregate offer, and a seller's
_LEAST_LIKENESS = 0.3  # of a product's name to the page's
_LEAST_LIKENESS_IN_LIST = 0.5  # a category's products share a word or two with its name
_PRODUCT = re.compile("product|vehicle|^car$")
_OTHER_PRICE = re.compile("strikethrough|listprice|msrp|srp|minimumadvertised|installment|downpayment|fee|charge")
_OTHER_PRICE_KEYS = ("validformembertier", "pricecomponenttype", "leaselength", "billingduration")
_PERIODS = ("MON", "ANN", "WEE", "DAY")  # UN/CEFACT's codes
_USED = re.compile("used|refurbished|damaged", re.I)
_FOR_MEMBERS = re.compile(r"\b(?:members?|subscri\w+)\b", re.I)
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NEVER = "9999-12-31"
_CODES = ("sku", "gtin13", "gtin", "mpn")
_VARIANT_NAMES = (("color", "size"), ("name",), *((code,) for code in _CODES), ("seller",))
_LONGEST_NAME = 200
_HIGHEST_AMOUNT = 10**15
_STATES = "BackOrder Discontinued InStock InStoreOnly MadeToOrder OutOfStock PreOrder PreSale Reserved SoldOut"
_AVAILABILITY = {
    **{state.lower(): state for state in _STATES.split()},
    **dict.fromkeys(("limitedavailability", "onlineonly", "true"), IN_STOCK),
    **dict.fromkeys(("oos", "false"), OUT_OF_STOCK),
    "availablefororder": "BackOrder",
}


def graphs(page: ShopPage) -> Iterator["Graph"]:
    yield Graph([value for script in page.json_ld for value in _json_values(script)], page)
    yield Graph(_microdata(page), page)


def open_graph(page: ShopPage) -> Offer:
    def first(*names: str) -> str:
        values = (page.meta.get(f"{prefix}:{name}") for name in names for prefix in ("product", "og", "og:product"))
        return next((each for each in values if each and each.strip("0., ")), "")

    currency = _currency({"currency": first("price:currency", "sale_price:currency")})
    amount = _amount(first("sale_price:amount", "price:amount"), currency)
    return Offer(amount, currency, _availability(first("availability")))


def _json_values(script: str) -> list[Any]:
    """JSON-LD as templates write it: with comments, stray commas and quotes, or several values."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: {_term(k): v for k, v in pairs})
    try:
        return [decoder.decode(script)]
    except (ValueError, RecursionError):
        repaired = _repaired(script)
    values = []
    opening = _OPENING.search(repaired)
    try:
        while opening:
            value, end = decoder.raw_decode(repaired, opening.start())
            values.append(value)
            opening = _OPENING.search(repaired, end)
    except (ValueError, RecursionError):
        return values or _salvaged(script, decoder)
    return values


def _repaired(script: str) -> str:
    if '"' not in script:
        script = html.unescape(script)
    script = _ESCAPE.sub(r"\1", script)
    return _STRAY_COMMA.sub(r"\1", _COMMENT.sub(r"\1", script))


def _salvaged(script: str, decoder: json.JSONDecoder) -> list[Item]:
    """A quote in a description breaks the script, but leaves the offers whole. Several could be anyone's."""
    found = list(_OFFERS.finditer(script))
    if len(found) != 1 or re.search("isRelatedTo|isSimilarTo|itemListElement", script):
        return []
    name = _NAME.search(script)
    try:
        product = {"@type": "Product", "offers": decoder.raw_decode(script, found[0].end())[0]}
        if name:
            product |= decoder.decode(f"{{{name[0]}}}")
    except (ValueError, RecursionError):
        return []
    return [product]


def _microdata(page: ShopPage) -> list[Item]:
    """RDFa too, which says the same with other attributes."""
    if page.root.css_first("[itemprop*=price i], [itemprop=availability], [property$=price i]") is None:
        return []
    loose: Item = {"@type": "Offer"}  # takes the properties that are in no item
    loose_price = None
    items: list[Item] = []
    scopes: dict[int, Item] = {}
    for element in page.root.css(":is([itemscope], [itemtype], [typeof], [itemprop], [property])"):
        attributes = element.attributes
        kind = attributes.get("itemtype") or attributes.get("typeof") or ""
        names = [_term(each) for each in (attributes.get("itemprop") or attributes.get("property") or "").split()]
        is_scope = bool(kind) or "itemscope" in attributes or "offers" in names
        if not is_scope and _PROPERTIES.isdisjoint(names):
            continue
        owner = _owner(page, element, scopes, loose)
        if is_scope:
            item: Item = {"@type": kind, "@heading": page.holds_heading(element)}
            scopes[element.mem_id] = item
            name = _property_for(kind, names, attributes.get("rel") or "")
            if owner is not None and (owner is loose or not name):
                items.append(item)
            elif owner is not None and not isinstance(owner.get(name), str):
                owner.setdefault(name, []).append(item)
        elif owner is not None:
            is_anothers = owner is loose and any(map(leads_away, islice(lineage(element), _FARTHEST_OWNER)))
            if not is_anothers:
                owner.update({name: owner.get(name) or _value(element, name) for name in names})
            if loose_price is None and "price" in loose:
                loose_price = element
    if loose_price is not None and not page.is_in_list(loose_price):
        items.append(loose)
    return items


def _owner(page: ShopPage, element: LexborNode, scopes: dict[int, Item], loose: Item) -> Item | None:
    """The item that a property belongs to. None if it is struck out, or stands among other products."""
    for ancestor in islice(ancestors(element), _FARTHEST_OWNER):
        if ancestor.mem_id in scopes:
            return scopes[ancestor.mem_id]
        if ancestor.tag in ("del", "s") or page.holds_others(ancestor):
            return None
    return loose


def _property_for(kind: str, names: list[str], rel: str) -> str:
    """What an item is to the one around it. Shops often leave that out for an offer."""
    if names:
        return names[0]
    if _term(kind).endswith("offer"):
        return "offers"
    return _term(rel)


def _value(element: LexborNode, name: str) -> str:
    attributes = element.attributes
    stated = attributes.get("content") or attributes.get("value") or attributes.get("datetime")
    if name in _LINKED:
        stated = stated or attributes.get("href") or attributes.get("resource")
    if stated:
        return stated
    if name.endswith("price"):
        return element.html or ""  # its tags tell the cents, and a former price
    return element.text()


class _Offered(NamedTuple):
    offer: Offer
    facts: Item  # the properties of the offer, and of the thing that it offers


class Graph:
    """What one kind of markup says."""

    def __init__(self, values: list[Any], page: ShopPage) -> None:
        self._values = values
        self._page = page
        self._by_id: dict[str, Item] = {}
        pending = list(values)
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                key = value.get("@id")
                if isinstance(key, str):
                    self._by_id[key] = self._by_id.get(key, {}) | value
                pending += value.values()
            elif isinstance(value, list):
                pending += value

    def own_offers(self) -> list[Offer]:
        """Those of the thing that the page is about."""
        return self._offers(self._own())

    def sells_product(self) -> bool:
        return bool(self._offers(list(filter(_is_product, self._own()))))

    def _own(self) -> list[Item]:
        """Several items may describe it: one for each variant, or one from each of the shop's plug-ins."""
        subjects = [each for each in self._subjects() if _is_product(each) or self._offered(each)]
        things = [each for each in subjects if not _kind(each).endswith("offer")]
        things = [each for each in things if _is_product(each)] or things
        fitting = self._fitting(things)
        if fitting:
            unnamed = [each for each in subjects if not _name(each)]
            if len(unnamed) == 1 and not self._offers(fitting):
                return unnamed
            return fitting
        things = things or subjects
        unnamed = [each for each in things if not _name(each)]
        if unnamed:
            return unnamed[:1]
        if len(set(map(_name, things))) != 1:
            return self._fitting(subjects)
        if self._page.links_to(_name(things[0])):  # so it is a related product, and not the title in other words
            return []
        return things

    def _fitting(self, items: list[Item]) -> list[Item]:
        """Those that are named as the page is, with their variants."""
        around_heading = [each for each in items if each.get("@heading") and self._offers([each])]
        if around_heading:
            return around_heading[-1:]
        scored = [(self._page.likeness(_name(each)), each) for each in items]
        best = max((score for score, _ in scored), default=0)
        least = _LEAST_LIKENESS
        if len(items) > 2 and len(set(map(_name, items))) > 1:
            least = _LEAST_LIKENESS_IN_LIST
        found = [each for score, each in scored if score == best >= least]
        if len(set(map(_name, found))) > 1:  # variants, unless they are the entries of a list
            found = [each for each in found if not self._page.links_to(_name(each))]
        groups = {str(each[key]) for each in found for key in ("@id", "productgroupid") if key in each}
        return found + [each for each in items if self._group_of(each) in groups]

    def _group_of(self, item: Item) -> str:
        parent = next(self._items(item.get("isvariantof")), {})
        return str(parent.get("@id") or item.get("inproductgroupwithid"))

    def _subjects(self) -> list[Item]:
        found = []
        level = list(self._items(self._values))
        for _ in range(_DEEPEST_SUBJECT):
            found += level
            level = [each for item in level for key in _TO_SUBJECT for each in self._items(item.get(key), follow=False)]
        return found

    def _items(self, value: Any, follow: bool = True) -> Iterator[Item]:
        """A property's values, with references by `@id` followed."""
        if isinstance(value, list):
            for each in value:
                yield from self._items(each, follow)
        elif isinstance(value, dict) and follow and value.keys() <= {"@id", "@type"}:
            yield self._by_id.get(str(value.get("@id")), value)
        elif isinstance(value, dict):
            yield value
        elif isinstance(value, str) and follow and value in self._by_id:
            yield self._by_id[value]

    def _offers(self, products: list[Item]) -> list[Offer]:
        accounts = []
        for product in products:
            variants = [*self._items(product.get("hasvariant")), *self._items(product.get("model"))]
            accounts.append([each for variant in variants for each in self._offered(variant)] or self._offered(product))
        # A review plug-in repeats the product without its stock, at a price that it noted long ago.
        complete = [each for each in accounts if any(offer.amount and offer.availability for offer, _ in each)]
        found = [each for account in complete or accounts for each in account]
        # A thing that is only sold used, or by the dozen, has no other price.
        found = [each for each in found if not self._is_special(each.facts)] or found
        is_valid = _validity([each.facts for each in found])
        found = [each for each, valid in zip(found, is_valid, strict=True) if valid]
        names = _variant_names([each.facts for each in found])
        return [
            offer._replace(variant=name, labels=self._labels(facts))
            for (offer, facts), name in zip(found, names, strict=True)
        ]

    def _offered(self, item: Item, outer: Offer | None = None, depth: int = 0) -> list[_Offered]:
        if depth > _DEEPEST_OFFER or self._is_other_price(item):
            return []
        own = self._offer(item)
        if outer:
            own = own._replace(currency=own.currency or outer.currency)
            own = own._replace(availability=own.availability or outer.availability)
        facts = item | next(self._items(item.get("itemoffered")), {})
        children = {id(each): each for each in self._items(item.get("offers"))}  # references may repeat
        inner = [each for child in children.values() for each in self._offered(child, own, depth + 1)]
        if not inner and (own.amount or own.availability):
            return [_Offered(own, facts)]
        if not any(offer.amount for offer, _ in inner):
            return [_Offered(offer._replace(amount=own.amount), facts | more) for offer, more in inner]
        is_undercut = own.amount and all(own.amount < (offer.amount or 0) for offer, _ in inner)
        if is_undercut and own.highest and len(inner) == len(children):  # else the low price may be one passed over
            # The cheapest seller is not among those that are listed.
            inner.append(_Offered(own._replace(availability=leading([each for each, _ in inner]).availability), {}))
        return [_Offered(offer, facts | more) for offer, more in inner]

    def _offer(self, item: Item) -> Offer:
        specified = [each for each in self._items(item.get("pricespecification")) if self._is_ordinary(each)]
        specified = [each for each, valid in zip(specified, _validity(specified), strict=True) if valid]
        specified.sort(key=lambda each: ("referencequantity" in each, "sale" not in _lower(each, "pricetype")))
        currency = next(filter(None, map(_currency, [item, *specified])), "")
        offer = Offer(None, currency, _availability(_text(item.get("availability"))))
        for each in [item, *specified]:
            price = _amount(each.get("price"), currency)
            if price:
                return offer._replace(amount=price)
            lowest = _amount(each.get("lowprice"), currency) or _amount(each.get("minprice"), currency)
            if lowest:
                highest = _amount(each.get("highprice") or each.get("maxprice"), currency)
                return offer._replace(amount=lowest, highest=highest or Decimal("Infinity"))
        return offer

    def _is_other_price(self, item: Item) -> bool:
        """A former price, a charge, an instalment, a lease, or a price for members."""
        if _OTHER_PRICE.search(f"{_lower(item, 'pricetype')} {_kind(item)}") or any(map(item.get, _OTHER_PRICE_KEYS)):
            return True
        units = [item, *self._items(item.get("referencequantity"))]
        return "leaseout" in _lower(item, "businessfunction") or any(each.get("unitcode") in _PERIODS for each in units)

    def _is_ordinary(self, specification: Item) -> bool:
        is_named_otherwise = vocabulary.OTHER_BEFORE.search(_lower(specification, "name"))
        return not (is_named_otherwise or self._is_other_price(specification) or self._is_bulk(specification))

    def _is_special(self, offer: Item) -> bool:
        """For used goods, for bulk or for members."""
        is_used = _USED.search(_text(offer.get("itemcondition")))
        return bool(is_used or self._is_bulk(offer) or _FOR_MEMBERS.search(_text(offer.get("name"))))

    def _is_bulk(self, item: Item) -> bool:
        quantities = self._items(item.get("eligiblequantity"))
        return any((_amount(each.get("minvalue")) or 0) > 1 for each in quantities)

    def _labels(self, facts: Item) -> frozenset[Label]:
        labels = {(key, _lower(facts, key)) for key in ("size", "color", "name")}
        labels.update(("code", _lower(facts, key)) for key in _CODES)
        address = _text(facts.get("url"))
        if address:
            labels |= labels_in(absolute(self._page.base, address))
        return frozenset(labels)


def _validity(offers: list[Item]) -> list[bool]:
    """Whether each holds today. Shops let the date of their only price run out, so the last to end always holds."""
    today = date.today().isoformat()
    starts = [_date(each.get("validfrom")) for each in offers]
    ends = [_date(each.get("pricevaliduntil") or each.get("validthrough")) or _NEVER for each in offers]
    begun = max(today, min(starts, default=""))
    ended = min(today, max((end for start, end in zip(starts, ends, strict=True) if start <= begun), default=""))
    return [start <= begun and end >= ended for start, end in zip(starts, ends, strict=True)]


def _variant_names(variants: list[Item]) -> list[str]:
    """By the first properties that tell the variants apart."""
    best = [""] * len(variants)
    for keys in _VARIANT_NAMES:
        names = [" / ".join(filter(None, (_text(each.get(key))[:_LONGEST_NAME] for key in keys))) for each in variants]
        if len(set(names)) > 1:
            best = max(best, names, key=lambda each: len(set(each) - {""}))
    return best


def _term(name: str) -> str:
    """`price` from `schema:price` or `https://schema.org/Price`."""
    return name.strip().rstrip("/").rpartition("/")[2].rpartition(":")[2].rpartition("#")[2].lower()


def _is_product(item: Item) -> bool:
    return "hasvariant" in item or bool(_PRODUCT.search(_kind(item)))


def _kind(item: Item) -> str:
    kinds = item.get("@type") or item.get("type") or ""
    if isinstance(kinds, list):
        return " ".join(_term(str(each)) for each in kinds)
    return _term(str(kinds))


def _name(item: Item) -> str:
    name = _text(item.get("name"))
    if not words(name):
        return ""
    return name


def _text(value: Any) -> str:
    """The first of a property's values, as text."""
    if isinstance(value, list):
        return _text(next(iter(value), None))
    if isinstance(value, dict):
        return _text([value[key] for key in ("@value", "value", "name", "@id") if key in value])
    if value is None:
        return ""
    return " ".join(html.unescape(str(value)).split())


def _lower(item: Item, key: str) -> str:
    return _text(item.get(key)).lower()


def _date(value: Any) -> str:
    match = _DATE.match(_text(value))
    if not match:
        return ""
    return match[0]


def _currency(item: Item) -> str:
    written = _text(item.get("pricecurrency") or item.get("currency"))
    if not re.fullmatch("[^0-9]{1,5}", written):
        return ""
    return numbers.currency_code(written)


def _amount(value: Any, currency: str = "") -> Decimal | None:
    written = _text(value)
    if not written:
        return None
    if currency in numbers.NO_DECIMALS and isinstance(value, str) and re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", written):
        written = written.replace(".", "")
    decimal_mark: numbers.Mark | None = None
    if re.fullmatch(r"[0-9]*\.[0-9]+", written):  # as schema.org asks; anything else is read as a page shows it
        decimal_mark = "."
    try:
        amount = numbers.read(written, decimal_mark)
    except CheckError:
        return None
    if not 0 < amount < _HIGHEST_AMOUNT:
        return None
    return round(amount, 6)


def _availability(written: str) -> str:
    return _AVAILABILITY.get(re.sub("[^a-z]", "", _term(written))) or vocabulary.stock(written)
