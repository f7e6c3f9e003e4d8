"""What a page's own product costs, and whether it is in stock."""

from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal

from webfresh.errors import NothingMatched
from webfresh.extract.figures import is_sold_out
from webfresh.extract.prices import markup, visible
from webfresh.extract.prices.excerpt import CLOSE, FAR
from webfresh.extract.prices.offers import Offer, describe, leading
from webfresh.extract.prices.page import Page
from webfresh.extract.prices.products import Graph, is_product

_VAT_RATES = (10, 15, 19, 20, 21, 22, 23, 24, 25, 27)  # the common ones, in percent


def read_price(text: str) -> str:
    page = Page(text)
    offers, is_preview = _marked_offers(page)
    best = leading(offers)
    # Complete markup needs only a glance at the page, which is much quicker.
    shown = visible.shown(page, CLOSE if best.amount and best.availability and not is_preview else FAR)
    seen = shown.offer
    if is_preview and shown.is_certain and best.amount not in shown.current:
        best = Offer(availability=best.availability)  # OpenGraph is often stale, or without tax
        offers = [best]
    if best.amount:
        offers = _corrected(offers, best.amount, shown)
    elif shown.is_certain or not is_sold_out(best.availability):
        offers = [each._replace(amount=seen.amount) for each in offers]
    if not best.availability:
        offers = [each._replace(availability=each.availability or seen.availability) for each in offers]
    if not best.currency:
        offers = [each._replace(currency=seen.currency) for each in offers]
    best = leading(offers)
    if not best.amount and not is_sold_out(best.availability):
        raise NothingMatched("the page has no schema.org offer, and shows no price with its heading")
    return describe(offers)


def is_product_page(text: str) -> bool:
    """Whether the page is there to sell one thing. It takes a price, and a second sign."""
    page = Page(text)
    shown = visible.shown(page)
    is_declared = page.meta.get("og:type", "").lower().removeprefix("og:") in ("product", "product.item")
    if any(graph.offers(list(filter(is_product, graph.own(page)))) for graph in _graphs(page)):
        return is_declared or shown.has_button or bool(shown.offer.amount)
    return (shown.is_certain or bool(markup.open_graph(page)["price"])) and (is_declared or shown.has_button)


def _graphs(page: Page) -> Iterator[Graph]:
    return (Graph(read(page)) for read in (markup.linked_data, markup.microdata))


def _marked_offers(page: Page) -> tuple[list[Offer], bool]:
    """From the first kind of markup that has a price, and whether that is OpenGraph. The others may add the stock."""
    found: list[Offer] = []
    for graph in _graphs(page):
        found = _merged(found, graph.offers(graph.own(page)))
        if found and (best := leading(found)).amount and best.availability:
            return found, False
    return _merged(found, [Graph([]).offer(markup.open_graph(page))]), not any(each.amount for each in found)


def _merged(first: list[Offer], second: list[Offer]) -> list[Offer]:
    if not (first and second):
        return first or second
    if not leading(first).amount and leading(second).amount:
        first, second = second, first
    stock = leading(second).availability
    return first if leading(first).availability else [leading(first)._replace(availability=stock)]


def _corrected(offers: list[Offer], marked: Decimal, shown: visible.Shown) -> list[Offer]:
    """Markup is trusted, but for the mistakes that the page itself gives away."""
    seen = shown.offer.amount
    if not seen or marked in shown.current or any(each.amount == seen for each in offers):
        return offers
    if _to_cents(marked) in shown.current:  # tax was added, and the sum left unrounded
        return [each._replace(amount=each.amount and _to_cents(each.amount)) for each in offers]
    # It is in cents, groups thousands with a full stop, or is before tax.
    if marked in (seen * 100, seen / 1000) or _adds_vat(marked, seen):
        return [each._replace(amount=each.amount and _to_cents(each.amount * seen / marked)) for each in offers]
    if shown.is_certain and marked in shown.former and seen < marked:  # it has missed a sale
        return [each._replace(amount=seen) if each.amount == marked else each for each in offers]
    return offers


def _to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def _adds_vat(net: Decimal, gross: Decimal) -> bool:
    """To the cent. Prices that end alike, as 19.99 and 24.99 do, are those of two variants."""
    return net % 1 != gross % 1 and any(abs(net * (100 + rate) - gross * 100) < 1 for rate in _VAT_RATES)
