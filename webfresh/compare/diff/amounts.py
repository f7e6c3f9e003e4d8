"""Prices and other figures in words."""

import re
from decimal import Decimal

from webfresh.extract.figures import Figure, figure_of, is_sold_out

_PRICE = re.compile(r"-?[0-9]+(\.[0-9]+)?( [A-Z]{3}(\n[A-Za-z]+)?)?")


def amount(value: float, currency: str = "", like: float = 0) -> str:
    """A price has two decimals if it, or the one that it stands beside, has any."""
    places = [max(-int(Decimal(repr(each)).normalize().as_tuple().exponent), 0) for each in (value, like)]
    decimals = max(*places, 2) if currency and any(places) else max(places)
    return f"{Decimal(repr(value)):,.{decimals}f} {currency}".strip()


def as_price(line: str) -> str:
    """A line of the `price` filter, with the decimals that it drops."""
    figure = figure_of(line)
    return amount(figure.value, figure.currency) if figure else line


def are_figures(old: str, new: str) -> bool:
    """Whether both texts can only be figures: 1.9 and 1.10 may be versions."""
    found = [_PRICE.fullmatch(text.strip()) if len(text) < 100 else None for text in (old, new)]
    return all(match and (match[2] or not match[1]) for match in found)


def summary(old: str, new: str) -> str:
    """Empty if neither the figure nor the stock changed."""
    before, after = figure_of(old), figure_of(new)
    was_sold_out, sold_out = (any(map(is_sold_out, text.strip().split("\n")[:2])) for text in (old, new))
    stock = "" if was_sold_out == sold_out else "Sold out" if sold_out else "Back in stock"
    if before and after and before[:2] != after[:2]:
        return ", ".join(filter(None, (_movement(before, after), stock.lower())))
    if after:
        now = amount(after.value, after.currency)
        return f"{stock} at {now}" if stock else "" if before else f"Now {now}"
    return f"{stock or 'No price'}, was {amount(before.value, before.currency)}" if before else stock


def _movement(old: Figure, new: Figure) -> str:
    if old.currency != new.currency:
        return f"{amount(old.value, old.currency)} → {amount(new.value, new.currency)}"
    before = amount(old.value, old.currency, new.value).removesuffix(old.currency).strip()
    movement = f"{before} → {amount(new.value, new.currency, old.value)}"
    percent = abs(new.value / old.value - 1) * 100 if old.value > 0 and new.value >= 0 else 0
    if percent < 0.05:
        return movement
    return f"{movement} ({'+' if new.value > old.value else '−'}{percent:,.{int(percent < 1 or 99 < percent < 100)}f}%)"
