"""`price` and `number`: the filters that give a figure."""

from webfresh.extract import numbers
from webfresh.extract.payload import Payload
from webfresh.extract.prices.product import is_product_page as is_product_page  # FORWARDER
from webfresh.extract.prices.product import read_price
from webfresh.filters import FigureText, PriceText


def price(payload: Payload) -> PriceText:
    return read_price(payload.text)


def number(text: str, decimal: numbers.Mark | None = None) -> FigureText:
    return f"{numbers.read(text, decimal).normalize():f}"
