"""The variants that a page's order form offers."""

import json
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from selectolax.lexbor import LexborNode as Node

from webfresh.errors import CheckError
from webfresh.extract import numbers
from webfresh.extract.page import lineage, text_of
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.excerpt import ShopPage, is_disabled
from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK, Offer

_VARIATIONS = "data-product_variations"  # WooCommerce's, as JSON
_MOST_CONTROLS = 20
_LONGEST_CHOICE = 200  # characters


def variants(page: ShopPage) -> Iterator[list[Offer]]:
    """What each control offers, which may not be this product's variants."""
    for control in page.root.css(f"[{_VARIATIONS}], select")[:_MOST_CONTROLS]:
        if any(map(page.holds_others, lineage(control))):
            continue
        if control.tag == "select":
            yield [offer for option in control.css("option") for offer in _option(option, control)]
            continue
        with suppress(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
            yield list(map(_variation, json.loads(page.attribute(control, _VARIATIONS))))


def _variation(fields: dict[str, Any]) -> Offer:
    chosen = {key.lower(): str(value) for key, value in fields["attributes"].items() if value}
    availability = OUT_OF_STOCK
    if fields["is_in_stock"]:
        availability = IN_STOCK
    amount = round(Decimal(str(fields["display_price"])), 6)
    labels = frozenset((f"?{key}", value.lower()) for key, value in chosen.items())
    return Offer(amount if amount > 0 else None, "", availability, " / ".join(chosen.values()), labels=labels)


def _option(option: Node, select: Node) -> Iterator[Offer]:
    """One that reads like "XL - €120". A surcharge, as in "XL (+ €5)", is no price."""
    text = text_of(option)[:_LONGEST_CHOICE]
    money = [each for each in numbers.figures(text) if each.is_money]
    if len(money) != 1:
        return
    name = text[: money[0].start].strip(" -–—:(")
    if not name or name.endswith("+"):
        return
    availability = vocabulary.stock(text[money[0].end :].strip(" -–—()"))
    if is_disabled(option):
        availability = OUT_OF_STOCK
    label = f"?{select.attributes.get('name')}".lower(), (option.attributes.get("value") or text).lower()
    with suppress(CheckError):
        currency = numbers.currency_code(money[0].currency)
        yield Offer(money[0].value() or None, currency, availability, name, labels=frozenset([label]))
