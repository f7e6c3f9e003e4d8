"""Offers, and the text that `price` makes of them."""

from decimal import Decimal
from typing import NamedTuple

from webfresh.extract.figures import is_sold_out

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"


class Offer(NamedTuple):
    amount: Decimal | None = None  # never 0, which shops use as a placeholder
    currency: str = ""
    availability: str = ""  # a schema.org ItemAvailability, or empty where it is unknown
    variant: str = ""


def leading(offers: list[Offer]) -> Offer:
    """The cheapest that can be bought, or else the cheapest. The order in which a shop lists them has no say."""
    offers = _in_one_currency(offers)
    priced = [each for each in offers if each.amount] or offers
    return min(priced, key=lambda each: (is_sold_out(each.availability), each.amount or 0, _rank(each)))


def describe(offers: list[Offer]) -> str:
    best = leading(offers)
    lines = [f"{_amount(best)} {best.currency}".strip(), best.availability]
    return "\n".join(filter(None, [*lines, *(_variants(offers) if best.availability else ())]))


def _in_one_currency(offers: list[Offer]) -> list[Offer]:
    """Amounts in different currencies cannot be compared, and a shop names its own first."""
    currency = next((each.currency for each in offers if each.amount and each.currency), "")
    return [each._replace(currency=currency) for each in offers if each.currency in (currency, "") or not each.amount]


def _variants(offers: list[Offer]) -> list[str]:
    """Sold-out ones are listed too, so that one that comes back shows as a change of its own line."""
    known = {each for each in _in_one_currency(offers) if each.availability and (each.amount or each.variant)}
    states: dict[str, str] = {}
    for each in sorted(known, key=_rank):
        states.setdefault(each.variant or f"at {_amount(each)}", each.availability)
    return [f"{name}: {state}" for name, state in sorted(states.items())] if len(states) > 1 else []


def _rank(offer: Offer) -> tuple[bool, bool, str]:
    return is_sold_out(offer.availability), offer.availability != IN_STOCK, offer.availability or "~"


def _amount(offer: Offer) -> str:
    return f"{offer.amount.normalize():f}" if offer.amount else ""
