"""What a page's words and buttons say of its product's stock."""

import re

from selectolax.lexbor import LexborNode

from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.excerpt import Excerpt
from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK
from webfresh.extract.prices.page import hints

NEAR = 300  # characters
_SHORT_LINE = re.compile(r"^[^\n]{2,60}$", re.M)
_STOCK = re.compile("stock|availab|inventory")


class Stock:
    def __init__(self, excerpt: Excerpt) -> None:
        self._buttons: list[int] = []  # where something can be bought
        self._phrases: list[tuple[int, str]] = []
        self._stated: set[str] = set()  # by a button, or by an element that is named for the purpose
        for match in _SHORT_LINE.finditer(excerpt.text):
            line, position = match[0].lower(), match.start()
            if vocabulary.BUY.search(line):
                if not any(map(_is_disabled, excerpt.elements_at(position)[:3])):
                    self._buttons.append(position)
            elif (state := vocabulary.stock(line)) and not vocabulary.ASIDE.search(line):
                self._phrases.append((position, state))
                if any(
                    _STOCK.search(hints(each)) or each.tag == "button" for each in excerpt.elements_at(position)[:3]
                ):
                    self._stated.add(state)

    @property
    def has_button(self) -> bool:
        return bool(self._buttons)

    def has_button_near(self, position: int) -> bool:
        return any(abs(each - position) < NEAR for each in self._buttons)

    def leads_to_button(self, position: int) -> bool:
        """The first button is the product's own."""
        return bool(self._buttons) and 0 <= self._buttons[0] - position < NEAR / 2

    def near(self, position: int | None) -> str:
        """Pages hold unshown "sold out" badges, and mark single sizes so; a button that works counts for more."""
        if self._stated == {OUT_OF_STOCK} and (not self._buttons or len(self._phrases) == 1):
            return OUT_OF_STOCK
        nearby = {state for at, state in self._phrases if position is not None and abs(at - position) < NEAR}
        if self._buttons or IN_STOCK in nearby | self._stated:
            return IN_STOCK
        return OUT_OF_STOCK if nearby else ""


def _is_disabled(element: LexborNode) -> bool:
    attributes = element.attributes
    return "disabled" in attributes or "disabled" in (attributes.get("class") or "").split()
