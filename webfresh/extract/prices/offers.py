"""Offers, the variant that an address names, and the text that `price` makes of them."""

import re
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from webfresh.errors import NothingMatched
from webfresh.extract.figures import is_sold_out

IN_STOCK = "InStock"
OUT_OF_STOCK = "OutOfStock"
_PROPERTY_KEYS = {"size": re.compile("size|taille|talla"), "color": re.compile("colou?r|farbe|couleur")}
_SHORTEST_CODE = 4  # characters; a shorter article number could be any parameter's value

# One way to name a variant: ("?variant", "204"), ("path", "/tent-red"), ("code", "tn-4"), ("size", "xl"), ("name", ...)
Label = tuple[str, str]


class Offer(NamedTuple):
    amount: Decimal | None = None  # never 0, which shops use as a placeholder
    currency: str = ""
    availability: str = ""  # a schema.org ItemAvailability, or empty where it is unknown
    variant: str = ""
    highest: Decimal | None = None  # where `amount` only starts a range; infinite if its end is not given
    labels: frozenset[Label] = frozenset()


def leading(offers: list[Offer]) -> Offer:
    """The cheapest that can be bought, or else the cheapest. The order in which a shop lists them has no say."""
    offers = in_one_currency(offers)
    priced = [each for each in offers if each.amount] or offers
    return min(priced, key=lambda each: (is_sold_out(each.availability), each.amount or 0, _rank(each)))


def in_one_currency(offers: list[Offer]) -> list[Offer]:
    """Amounts in different currencies cannot be compared, and a shop names its own first."""
    currency = next((each.currency for each in offers if each.amount and each.currency), "")
    return [each._replace(currency=currency) for each in offers if each.currency in (currency, "") or not each.amount]


def _rank(offer: Offer) -> tuple[bool, bool, str]:
    return is_sold_out(offer.availability), offer.availability != IN_STOCK, offer.availability or "~"


def labels_in(url: str) -> set[Label]:
    """The parts of an address that can tell one variant from another."""
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return set()
    labels = {(f"?{key}", value) for key, value in parse_qsl(parts.query)}
    if parts.path:
        labels.add(("path", unquote(parts.path).rstrip("/")))
    if parts.fragment:
        labels.add(("#", unquote(parts.fragment)))
    return labels


def named_by(wanted: set[Label], offers: list[Offer], options: dict[str, str]) -> list[Offer]:
    """The variants that an address's labels name, or else all. `options` has the text of each <option>'s value."""
    wanted = set(wanted)
    for key, value in list(wanted):
        wanted.update((name, value) for name, pattern in _PROPERTY_KEYS.items() if pattern.search(key))
        if key != "path" and len(value) >= _SHORTEST_CODE:
            wanted.add(("code", value))
        if key.startswith("?") and f"{key[1:]}={value}" in options:
            wanted.add(("name", options[f"{key[1:]}={value}"]))
    kinds = [{kind for kind, _ in each.labels} for each in offers]
    if not all("path" in each for each in kinds):  # the one offer that has an address is no variant for that
        wanted = {label for label in wanted if label[0] != "path"}
    most = max(len(each.labels & wanted) for each in offers)
    named = [each for each in offers if len(each.labels & wanted) == most]
    for key in set.intersection(*kinds):
        values = {value for each in offers for kind, value in each.labels if kind == key}
        asked = {value for kind, value in wanted if kind == key}
        if key.startswith("?") and len(values) > 1 and asked and asked.isdisjoint(values):
            raise NothingMatched(f"the page no longer offers the variant that `{key[1:]}` in its address names")
    return named


def describe(offers: list[Offer]) -> str:
    """The leading price and its stock, then the variants."""
    offers = in_one_currency(offers)
    best = leading(offers)
    lines = [_money(best.amount, best.currency), best.availability, *_variant_lines(offers)]
    if best.amount and best.highest and best.amount < best.highest < Decimal("Infinity"):
        lines.append(f"up to: {_money(best.highest, best.currency)}")
    return "\n".join(filter(None, lines))


def _variant_lines(offers: list[Offer]) -> list[str]:
    """Price and stock have a line each, so that `added: InStock` means that a variant is back, and not dearer."""
    variants: dict[str, Offer] = {}
    for each in sorted(offers, key=lambda each: (_rank(each), not each.amount, each.amount or 0)):
        if each.amount or each.variant:
            variants.setdefault(each.variant or f"at {_money(each.amount, '')}", each)
    if len(variants) < 2:
        return []
    has_several_prices = len({each.amount for each in variants.values() if each.amount}) > 1
    lines = []
    for name, each in sorted(variants.items()):
        is_named_by_price = not each.variant and each.availability
        if each.amount and has_several_prices and not is_named_by_price:
            lines.append(f"{each.variant or 'offer'}: {_money(each.amount, each.currency)}")
        if each.availability:
            lines.append(f"{name}: {each.availability}")
    return lines


def _money(amount: Decimal | None, currency: str) -> str:
    if not amount:
        return ""
    return f"{amount.normalize():f} {currency}".strip()
