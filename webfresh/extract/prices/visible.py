"""The price and the stock that a visitor sees with the product's heading."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import count, pairwise, zip_longest
from typing import NamedTuple

from selectolax.lexbor import LexborNode as Node

from webfresh.errors import CheckError
from webfresh.extract import numbers
from webfresh.extract.page import names_of
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.excerpt import Excerpt, ShopPage, is_disabled, leads_away
from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK, Offer

# What authors call an element, in its class or id.
_CURRENT = re.compile(r"\b(?:sales?|now|current|final|special|our|new|actual|deal|promo|reduced)(?:price)?\b")
_FORMER = re.compile(r"\b(?:price)?(?:old|was|original|previous|last|before|regular|standard|list|retail)(?:price)?\b")
_STRUCK = re.compile(r"strike|line through|crossed|barr(?:e|at[oa])\b|tachado|streich|\b(?:rrp|msrp|uvp|compare)")
_OTHER = re.compile(
    r"\b(?:shipping|delivery|savings?|saved?|coupon|member|loyalty|instal+ments?|financ\w+|monthly|subscription"
    r"|leas(?:e|ing)|bulk|per (?:unit|measure)|unit price|ppu|warranty|swatch|klarna|afterpay|affirm)\b"
)
_STOCK = re.compile("stock|availab|inventory")

_LINE_END = re.compile(r"[ *]*\n")
_SHORT_LINE = re.compile(r"^[^\n]{2,60}$", re.M)
_CENTS = re.compile(r"[.,][0-9]{2}$")
_PERCENTAGE = re.compile(r"[0-9]+ ?%(?: off)?")

# Lengths, in characters.
_NEAR = 300
_LONGEST_LABEL = 40
_CLOSE_LABEL = 20
_SIDE_BY_SIDE = 15  # between two amounts

# An amount's score starts from _AT_HEADING, and falls by one for so many characters from there.
_AT_HEADING = 2
_REACH_AFTER = 600
_REACH_BEFORE = 60
_POINTS = {
    "named a price": 2,
    "labelled a price": 1.6,
    "named current": 0.3,
    "named former": -0.5,
    "before the heading": -0.3,
    "without tax": -0.6,
    "without currency": -1,
    "per measure": -1,
    "in a link": -1.5,
}
# It also falls by one for so many characters of prose on its line, past those that a label takes.
_PROSE_PER_POINT = 12
_FREE_PROSE = 25
_MOST_FOR_PROSE = 3
_LONGEST_PROSE_AFTER = 30
# These help to choose, but give no certainty: the entries of a list have a button too.
_BEFORE_BUTTON = 0.6
_ALSO_STRUCK = -0.5

# The least scores.
_LIKELY = 1.5
_LIKELY_IN_SENTENCE = 1.9
_LIKELY_FAR_OFF = 2.8
_CERTAIN = 3.2
_AS_LIKELY = 0.45  # the difference within which two amounts may be a pair


class Shown(NamedTuple):
    """What the page shows with its heading."""

    offer: Offer = Offer()
    current: frozenset[Decimal] = frozenset()  # every amount that may be a price
    former: frozenset[Decimal] = frozenset()
    has_button: bool = False  # to buy with
    plain_stock: str = ""  # the availability, if words and buttons leave no doubt
    score: float = 0

    @property
    def is_certain(self) -> bool:
        return self.score > _CERTAIN


class _Candidate(NamedTuple):
    score: float
    amount: Decimal
    figure: numbers.Written
    place: str  # the names of the elements around it


class _Phrase(NamedTuple):
    position: int
    availability: str
    is_stated: bool  # by a button, or by an element that is named for the purpose
    is_alone: bool  # on its line, so that it is not about one size


class _Stock:
    """What the words and buttons in an excerpt say of the stock."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.buttons: list[int] = []  # where something can be bought
        self._disabled: list[int] = []
        self._phrases: list[_Phrase] = []
        self._page = excerpt.page
        for match in _SHORT_LINE.finditer(excerpt.text):
            line = match[0].lower()
            if vocabulary.BUY.search(line):
                if any(map(is_disabled, excerpt.elements_at(match.start())[:3])):
                    self._disabled.append(match.start())
                else:
                    self.buttons.append(match.start())
                continue
            availability = vocabulary.stock(line)
            if availability and not vocabulary.ASIDE.search(line):
                is_stated = any(map(_states_stock, excerpt.elements_at(match.start())[:3]))
                self._phrases.append(_Phrase(match.start(), availability, is_stated, vocabulary.is_bare(line)))

    def has_button_near(self, position: int) -> bool:
        return any(abs(each - position) < _NEAR for each in self.buttons)

    def leads_to_button(self, position: int) -> bool:
        """The first button is the product's own."""
        return bool(self.buttons) and 0 <= self.buttons[0] - position < _NEAR / 2

    def likely(self, position: int | None) -> str:
        """Pages hold unshown "sold out" badges, and mark single sizes so; a button that works counts for more."""
        stated = self._stated()
        if stated == {OUT_OF_STOCK} and (not self.buttons or len(self._phrases) == 1):
            return OUT_OF_STOCK
        nearby = self._near(position)
        if self.buttons or IN_STOCK in nearby | stated:
            return IN_STOCK
        if nearby:
            return OUT_OF_STOCK
        if position is not None and not (self._phrases or self._disabled) and self._page.has_buy_box:
            return IN_STOCK
        return ""

    def plain(self, position: int | None) -> str:
        """The availability if the words and the button agree on it, which is enough to overrule markup."""
        said = self._near(position) | self._stated()
        if said == {IN_STOCK} and self.buttons and all(each.availability == IN_STOCK for each in self._phrases):
            return IN_STOCK
        if said != {OUT_OF_STOCK} or self.buttons:
            return ""
        if self._disabled or self._stated():
            return OUT_OF_STOCK
        is_insisted = len(self._phrases) > 1 or self._phrases[0].is_alone
        if is_insisted and not self._page.has_buy_box:
            return OUT_OF_STOCK
        return ""

    def _stated(self) -> set[str]:
        return {each.availability for each in self._phrases if each.is_stated}

    def _near(self, position: int | None) -> set[str]:
        if position is None:
            return set()
        return {each.availability for each in self._phrases if abs(each.position - position) < _NEAR}


def shown(page: ShopPage) -> Shown:
    readings = (_read(Excerpt(page, heading)) for heading in page.headings)
    return max(readings, key=lambda each: each.score, default=Shown())


def _read(excerpt: Excerpt) -> Shown:
    candidates, former = _candidates(excerpt)
    stock = _Stock(excerpt)

    def rank(each: _Candidate) -> float:
        if each.score and stock.leads_to_button(each.figure.end):
            return each.score + _BEFORE_BUTTON
        return each.score

    likely = [each for each in _unlisted(candidates) if rank(each) >= _least_score(each, excerpt, stock)]
    likely = [each for each in likely if not excerpt.page.is_in_list(excerpt.elements_at(each.figure.end - 1)[0])]
    if not likely:
        position = excerpt.origin if candidates else None  # an error page is "unavailable" too
        offer = Offer(availability=stock.likely(position))
        return Shown(offer, has_button=bool(stock.buttons), plain_stock=stock.plain(excerpt.origin))
    first = max(likely, key=lambda each: rank(each) + _ALSO_STRUCK * (each.amount in former))
    best = first
    if not _starts_tiers(first, likely):
        best = min((each for each in likely if _are_paired(excerpt.text, first, each)), key=lambda each: each.amount)
    former |= {each.amount for each in likely if each.amount > best.amount and _FORMER.search(each.place)}
    return Shown(
        offer=Offer(best.amount, numbers.currency_code(best.figure.currency), stock.likely(best.figure.start)),
        current=frozenset(each.amount for each in candidates) - former,
        former=frozenset(former),
        has_button=bool(stock.buttons),
        plain_stock=stock.plain(best.figure.start),
        score=first.score,
    )


def _candidates(excerpt: Excerpt) -> tuple[list[_Candidate], set[Decimal]]:
    """The amounts that may be the price, and those that are struck out."""
    candidates = []
    struck = set()
    since = 0
    for figure, amount in _amounts(excerpt.text):
        first_digit = next(at for at in count(figure.start) if excerpt.text[at].isdigit())
        elements = excerpt.elements_at(first_digit)
        if any(map(_is_struck, elements[:4])):
            struck.add(amount)
        else:
            place = re.sub("[0-9]|odd|even", "", "/".join(map(names_of, elements[:4])))
            candidates.append(_Candidate(_score(excerpt, figure, elements, since), amount, figure, place))
        since = figure.end
    return candidates, struck


def _amounts(text: str) -> Iterator[tuple[numbers.Written, Decimal]]:
    figures = list(numbers.figures(text))
    for figure, following in zip_longest(figures, figures[1:]):
        if following and not figure.currency and text[figure.end : following.start].strip(" ") in ("-", "–"):
            figure = figure._replace(currency=following.currency)  # as in "10 - 20 €"
        if figure.currency or _CENTS.search(figure.digits) or _is_alone(text, figure):
            with suppress(CheckError):
                amount = figure.value()
                if amount > 0:
                    yield figure, amount


def _least_score(candidate: _Candidate, excerpt: Excerpt, stock: _Stock) -> float:
    """Far from the heading stand other products, above all where this one is sold out.

    Where nothing can be bought, an amount in a sentence is likely an advertisement's.
    """
    position = candidate.figure.start
    if position - excerpt.origin < _NEAR or stock.has_button_near(position):
        if stock.buttons or _is_alone(excerpt.text, candidate.figure):
            return _LIKELY
        return _LIKELY_IN_SENTENCE
    if stock.likely(excerpt.origin) == OUT_OF_STOCK:
        return float("inf")
    return _LIKELY_FAR_OFF


def _unlisted(candidates: list[_Candidate]) -> list[_Candidate]:
    """Three different prices in like places, with text between them, belong to a list."""
    amounts: dict[str, set[Decimal]] = defaultdict(set)
    for each, following in pairwise(each for each in candidates if each.score):
        if each.place == following.place and following.figure.start - each.figure.end > _SIDE_BY_SIDE:
            amounts[each.place] |= {each.amount, following.amount}
    return [each for each in candidates if len(amounts[each.place]) < 3 or not each.place.strip("/")]


def _starts_tiers(first: _Candidate, candidates: list[_Candidate]) -> bool:
    """Of three falling prices in like places, the later ones are for bulk."""
    alike = [each.amount for each in candidates if each.place == first.place]
    return len(alike) >= 3 and alike[0] > alike[1] > alike[2]


def _score(excerpt: Excerpt, figure: numbers.Written, elements: list[Node], since: int) -> float:
    """How likely it is the product's price; 0 if it is another amount. `since` is where the one before it ends."""
    text = excerpt.text
    line_start = text.rfind("\n", 0, figure.start) + 1
    before = text[max(line_start, since) : figure.start].lower()
    after = text[figure.end :].partition("\n")[0].lower()
    label = before
    if not before.strip() and since <= line_start:
        label = _label_above(excerpt, line_start, since)
    names = [names_of(each) for each in elements[:4]]
    is_named = any(map(vocabulary.PRICE.search, names))
    is_labelled = not is_named and bool(vocabulary.PRICE.search(label[-_CLOSE_LABEL:]))
    is_money = figure.is_money or bool(figure.currency and (is_named or not figure.digits.isdigit()))
    is_in_sentence = bool(before.strip()) and not (is_named or is_labelled)
    if (
        vocabulary.OTHER_BEFORE.search(label[-_LONGEST_LABEL:])
        or vocabulary.OTHER_AFTER.match(after)
        or (is_in_sentence and vocabulary.OTHER_BEFORE.search(f"{before} {after}"))
        or before.rstrip().endswith(("+", "("))
        or any(map(_OTHER.search, names[:3]))
        or not (is_money or any(map(vocabulary.PRICE.search, names[:2])))
    ):
        return 0
    distance = figure.start - excerpt.origin
    beside = f"{label[-_CLOSE_LABEL:]} {after[:_CLOSE_LABEL]}"
    signs = {
        "named a price": is_named,
        "labelled a price": is_labelled,
        "named current": any(map(_CURRENT.search, names[:2])),
        "named former": any(map(_FORMER.search, names[:2])),
        "before the heading": distance < 0,
        "without tax": vocabulary.BEFORE_TAX.search(beside) or "tax" in " ".join(names[:2]).split(),
        "without currency": not is_money,
        "per measure": vocabulary.PER_MEASURE.match(after),
        "in a link": any(map(leads_away, elements)),
    }
    prose = len(before)
    if not vocabulary.PRICE.search(names[0]):
        prose += min(len(after), _LONGEST_PROSE_AFTER)
    score = _AT_HEADING + sum(_POINTS[sign] for sign, holds in signs.items() if holds)
    score -= max(distance / _REACH_AFTER, -distance / _REACH_BEFORE)
    return score - min(_MOST_FOR_PROSE, max(0, prose - _FREE_PROSE) / _PROSE_PER_POINT)


def _label_above(excerpt: Excerpt, line_start: int, since: int) -> str:
    """As in a table's row, where the label has a cell of its own."""
    start = excerpt.text.rfind("\n", 0, max(line_start - 1, 0)) + 1
    line = excerpt.text[start:line_start].strip().lower()
    is_label = line.endswith((":", "：")) or any(each.tag in ("th", "dt") for each in excerpt.elements_at(start)[:2])
    if is_label and start >= since and len(line) < _LONGEST_LABEL:
        return line
    return ""


def _are_paired(text: str, one: _Candidate, other: _Candidate) -> bool:
    """Side by side stand the ends of a range, or a former price and its reduction."""
    first, second = sorted((one.figure, other.figure))
    if first.currency != second.currency or other.amount * 3 <= one.amount or other.score <= one.score - _AS_LIKELY:
        return False
    between = _PERCENTAGE.sub("", text[first.end : second.start].lower()).strip(" \n-–−()")
    return not between or (len(between) <= _SIDE_BY_SIDE and bool(vocabulary.NOW.match(between)))


def _is_alone(text: str, figure: numbers.Written) -> bool:
    """A price may have its currency from a style sheet or a picture."""
    return text[figure.start - 1 : figure.start] in "\n" and bool(_LINE_END.match(text, figure.end))


def _is_struck(element: Node) -> bool:
    if element.tag in ("del", "s", "strike") or "line-through" in (element.attributes.get("style") or ""):
        return True
    return bool(_STRUCK.search(names_of(element))) and len(re.findall(r"[0-9][0-9.,]*", element.text())) <= 2


def _states_stock(element: Node) -> bool:
    return element.tag in ("button", "input") or bool(_STOCK.search(names_of(element)))
