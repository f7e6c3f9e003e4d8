"""Prices and other figures in words."""

import re
from decimal import Decimal

from webfresh.extract.figures import Figure, figure_of, is_sold_out

_PRICE = re.compile(r"-?[0-9]+(?P<decimals>\.[0-9]+)?(?P<currency> [A-Z]{3}(\n[A-Za-z]+)?)?")
_LONGEST = 100  # characters of a figure with its currency and stock
_LEAST_PERCENT = 0.05


def amount(value: float, currency: str = "", like: float = 0) -> str:
    """A price has two decimals if it, or the one that it stands beside, has any."""
    places = [max(-int(Decimal(repr(each)).normalize().as_tuple().exponent), 0) for each in (value, like)]
    decimals = max(places)
    if currency and decimals:
        decimals = max(decimals, 2)
    return f"{Decimal(repr(value)):,.{decimals}f} {currency}".strip()


def as_price(line: str) -> str:
    """A line of the `price` filter, with the decimals that it drops."""
    figure = figure_of(line)
    if figure is None:
        return line
    return amount(figure.value, figure.currency)


def are_figures(old: str, new: str) -> bool:
    """Whether both texts can only be figures: 1.9 and 1.10 may be versions."""
    return _is_figure(old) and _is_figure(new)


def _is_figure(text: str) -> bool:
    if len(text) >= _LONGEST:
        return False
    match = _PRICE.fullmatch(text.strip())
    return bool(match and (match["currency"] or not match["decimals"]))


def summary(old: str, new: str) -> str:
    """Empty if neither the figure nor the stock changed."""
    before, after = figure_of(old), figure_of(new)
    stock = _stock_change(old, new)
    if before and after and before[:2] != after[:2]:
        return ", ".join(filter(None, (_movement(before, after), stock.lower())))
    if after and stock:
        return f"{stock} at {amount(after.value, after.currency)}"
    if after and not before:
        return f"Now {amount(after.value, after.currency)}"
    if before and not after:
        return f"{stock or 'No price'}, was {amount(before.value, before.currency)}"
    return stock


def _stock_change(old: str, new: str) -> str:
    was_sold_out, sold_out = (any(map(is_sold_out, text.strip().split("\n")[:2])) for text in (old, new))
    if was_sold_out == sold_out:
        return ""
    if sold_out:
        return "Sold out"
    return "Back in stock"


def _movement(old: Figure, new: Figure) -> str:
    if old.currency != new.currency:
        return f"{amount(old.value, old.currency)} → {amount(new.value, new.currency)}"
    before = amount(old.value, old.currency, new.value).removesuffix(old.currency).strip()
    movement = f"{before} → {amount(new.value, new.currency, old.value)}"
    if old.value <= 0 or new.value < 0:
        return movement
    percent = (new.value / old.value - 1) * 100
    if abs(percent) < _LEAST_PERCENT:
        return movement
    decimals = 0
    if abs(percent) < 1 or 99 < abs(percent) < 100:  # which would be rounded to nothing, or to all
        decimals = 1
    shown = f"{percent:+,.{decimals}f}".replace("-", "−")
    return f"{movement} ({shown}%)"
