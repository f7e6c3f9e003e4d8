"""The output of `price` or `number`, read back as values."""

import re
from typing import NamedTuple

_FIRST_LINE = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?: ([^0-9]{1,20}))?")
# 1.0.0 stored the availability as the shop spelled it, so case and separators vary.
_SOLD_OUT = re.compile("outofstock|soldout|discontinued|reserved|unavailable|notavailable|notinstock")


class Figure(NamedTuple):
    value: float
    currency: str  # empty where none is known
    in_stock: bool  # true unless it is known to be sold out


def figure_of(text: str) -> Figure | None:
    """None where the text has no figure, or only a shop's placeholder 0."""
    first, _, rest = text.strip().partition("\n")
    match = _FIRST_LINE.fullmatch(first.strip())
    if not match:
        return None
    value = float(match[1])
    currency = match[2] or ""
    availability = rest.partition("\n")[0]
    if not value and (currency or availability):
        return None
    return Figure(value, currency.upper(), not is_sold_out(availability))


def is_sold_out(availability: str) -> bool:
    return bool(_SOLD_OUT.search(re.sub("[^a-z]", "", availability.lower())))
