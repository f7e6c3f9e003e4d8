"""What a page's own product costs, and whether it is in stock: its markup, held against what a visitor sees."""

from decimal import ROUND_HALF_UP, Decimal

from webfresh.errors import NothingMatched
from webfresh.extract.figures import is_sold_out
from webfresh.extract.prices import choices, structured, visible
from webfresh.extract.prices.excerpt import ShopPage
from webfresh.extract.prices.offers import IN_STOCK, Offer, describe, in_one_currency, labels_in, leading, named_by
from webfresh.extract.prices.visible import Shown

_VAT_RATES = (10, 15, 19, 20, 21, 22, 23, 24, 25, 27)  # the common ones, in percent


def read_price(html: str, url: str = "", asked_url: str = "") -> str:
    """The text that `price` gives. A redirect from `asked_url` may have dropped the part that names a variant."""
    page = ShopPage(html, url)
    shown = visible.shown(page)
    offers = in_one_currency(_marked_offers(page))
    offers = _with_shown_stock(_with_variants(_with_shown_price(offers, shown), page), shown)
    if not leading(offers).currency:
        offers = [each._replace(currency=shown.offer.currency) for each in offers]
    if len(offers) > 1:
        offers = named_by(labels_in(url) | labels_in(asked_url), offers, page.options)
    best = leading(offers)
    if not best.amount and not is_sold_out(best.availability):
        raise NothingMatched("the page has no schema.org offer, and shows no price with its heading")
    return describe(offers)


def is_product_page(html: str) -> bool:
    """Whether the page is there to sell one thing. It takes a price, and a second sign."""
    page = ShopPage(html)
    shown = visible.shown(page)
    is_declared = page.meta.get("og:type", "").lower().removeprefix("og:") in ("product", "product.item")
    if any(graph.sells_product() for graph in structured.graphs(page)):
        return is_declared or shown.has_button or bool(shown.offer.amount)
    if shown.has_button and shown.offer.amount:
        return True
    has_price = shown.is_certain or bool(structured.open_graph(page).amount)
    return has_price and (is_declared or shown.has_button)


def _marked_offers(page: ShopPage) -> list[Offer]:
    """From the first kind of markup that has a price. The others may add the stock. There is at least one."""
    found: list[Offer] = []
    for graph in structured.graphs(page):
        found = _merged(found, graph.own_offers())
        if any(each.amount and each.availability for each in found):
            return found
    return _merged(found, [structured.open_graph(page)])


def _merged(first: list[Offer], second: list[Offer]) -> list[Offer]:
    if not (first and second):
        return first or second
    if not leading(first).amount and leading(second).amount:
        first, second = second, first
    if leading(first).availability:
        return first
    return [each._replace(availability=leading(second).availability) for each in first]


def _with_shown_price(offers: list[Offer], shown: Shown) -> list[Offer]:
    """Markup is trusted, but for the mistakes that the page itself gives away."""
    best = leading(offers)
    marked = best.amount
    seen = shown.offer.amount
    if not seen or marked in shown.current or any(each.amount == seen for each in offers):
        return offers
    if not marked:
        if is_sold_out(best.availability) and not shown.is_certain:  # it is likely another product's
            return offers
        return [each._replace(amount=seen) for each in offers]
    if _to_cents(marked) in shown.current:  # tax was added, and the sum left unrounded
        return [_scaled(each, Decimal(1)) for each in offers]
    # It is in cents, groups thousands with a full stop, or is before tax.
    if marked in (seen * 100, seen / 1000) or _adds_vat(marked, seen):
        return [_scaled(each, seen / marked) for each in offers]
    if shown.is_certain and _is_stale(offers, shown):
        return [_repriced(each, marked, shown.offer) for each in offers]
    return offers


def _is_stale(offers: list[Offer], shown: Shown) -> bool:
    """Whether the price that is shown has replaced the leading one. Else it is that of another variant or currency."""
    best = leading(offers)
    seen = shown.offer
    assert best.amount and seen.amount
    if best.amount in shown.former and seen.amount < best.amount:  # it has missed a sale
        return True
    if best.highest and best.amount < seen.amount <= best.highest:
        return False
    is_iso_code = seen.currency.isascii() and seen.currency.isupper()
    if is_iso_code and best.currency not in ("", seen.currency):
        return False
    return all(each.amount in (best.amount, None) for each in offers)


def _repriced(offer: Offer, stale: Decimal, seen: Offer) -> Offer:
    if offer.amount != stale:
        return offer
    return offer._replace(amount=seen.amount, highest=None)


def _scaled(offer: Offer, factor: Decimal) -> Offer:
    if offer.amount:
        offer = offer._replace(amount=_to_cents(offer.amount * factor))
    if offer.highest and offer.highest.is_finite():
        offer = offer._replace(highest=_to_cents(offer.highest * factor))
    return offer


def _with_variants(offers: list[Offer], page: ShopPage) -> list[Offer]:
    """Where markup has one price or a range, the form may know each variant's. One of them must be that price."""
    if len(offers) > 1:
        return offers
    (only,) = offers
    for variants in choices.variants(page):
        if len(variants) > 1 and only.amount in {each.amount for each in variants} - {None}:
            currency = only.currency or variants[0].currency
            return [
                each._replace(currency=currency, availability=each.availability or only.availability)
                for each in variants
            ]
    return offers


def _with_shown_stock(offers: list[Offer], shown: Shown) -> list[Offer]:
    """A page shows one variant, so markup that tells its variants' stock apart knows better."""
    if not leading(offers).availability:
        return [each._replace(availability=each.availability or shown.offer.availability) for each in offers]
    marked = {each.availability for each in offers}
    if shown.plain_stock == IN_STOCK:
        is_contradicted = all(map(is_sold_out, marked))
    else:
        is_contradicted = bool(shown.plain_stock) and marked == {IN_STOCK}
    if is_contradicted:
        return [each._replace(availability=shown.plain_stock) for each in offers]
    return offers


def _to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def _adds_vat(net: Decimal, gross: Decimal) -> bool:
    """To the cent. Prices that end alike, as 19.99 and 24.99 do, are those of two variants."""
    return net % 1 != gross % 1 and any(abs(net * (100 + rate) - gross * 100) < 1 for rate in _VAT_RATES)
