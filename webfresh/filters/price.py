"""`price` and `number`: the filters that give a figure."""

from webfresh.extract import numbers
from webfresh.extract.payload import Payload
from webfresh.extract.prices.product import read_price
from webfresh.filters import FigureText, PriceText


def price(payload: Payload) -> PriceText:
    return read_price(payload.text, payload.url, payload.job.url or "")


def number(text: str, decimal: numbers.Mark | None = None) -> FigureText:
    return f"{numbers.read(text, decimal).normalize():f}"
