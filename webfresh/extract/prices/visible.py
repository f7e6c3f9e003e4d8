"""The price that stands with the product's heading."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import count, pairwise, zip_longest
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from webfresh.errors import CheckError
from webfresh.extract import numbers
from webfresh.extract.prices import vocabulary
from webfresh.extract.prices.excerpt import FAR, Excerpt
from webfresh.extract.prices.offers import OUT_OF_STOCK, Offer
from webfresh.extract.prices.page import Page, hints, leads_away
from webfresh.extract.prices.stock import NEAR, Stock

# What authors call an element, in its class or id.
_CURRENT = re.compile(r"\b(?:sales?|now|current|final|special|our|new|actual|deal|promo|reduced)(?:price)?\b")
_FORMER = re.compile(r"\b(?:price)?(?:old|was|original|previous|last|before|regular|standard|list|retail)(?:price)?\b")
_STRUCK = re.compile(r"strike|line through|crossed|barr(?:e|at[oa])\b|tachado|streich|\b(?:rrp|msrp|uvp|compare)")
_OTHER = re.compile(
    r"\b(?:shipping|delivery|savings?|saved?|coupon|member|loyalty|instal+ments?|financ\w+|monthly|subscription"
    r"|per (?:unit|measure)|unit price|ppu|warranty|swatch|klarna|afterpay|affirm)\b"
)
_LINE_END = re.compile(r"[ *]*\n")
_CENTS = re.compile(r"[.,][0-9]{2}$")
_PERCENTAGE = re.compile(r"[0-9]+ ?%(?: off)?")


class Shown(NamedTuple):
    offer: Offer = Offer()
    current: frozenset[Decimal] = frozenset()  # every amount that may be a price
    former: frozenset[Decimal] = frozenset()
    has_button: bool = False  # to buy with
    score: float = 0

    @property
    def is_certain(self) -> bool:
        return self.score > 3.2


class _Candidate(NamedTuple):
    score: float
    amount: Decimal
    figure: numbers.Written
    place: str  # the names of the elements around it


def shown(page: Page, reach: int = FAR) -> Shown:
    return max(
        (_read(Excerpt(page, each, reach)) for each in page.headings), key=lambda each: each.score, default=Shown()
    )


def _read(excerpt: Excerpt) -> Shown:
    candidates, former, since = [], set(), 0
    for figure, amount in _amounts(excerpt.text):
        elements = excerpt.elements_at(next(n for n in count(figure.start) if excerpt.text[n].isdigit()))
        if any(map(_is_struck, elements[:4])):
            former.add(amount)
        else:
            place = re.sub("[0-9]|odd|even", "", "/".join(map(hints, elements[:4])))
            candidates.append(_Candidate(_score(excerpt, figure, elements, since), amount, figure, place))
        since = figure.end
    stock = Stock(excerpt)

    def rank(each: _Candidate) -> float:
        """A button helps to choose, but gives no certainty: the entries of a list have one too."""
        return each.score and each.score + 0.6 * stock.leads_to_button(each.figure.end)

    likely = [each for each in _unlisted(candidates) if rank(each) >= _least_score(each, excerpt, stock)]
    if not likely:
        return Shown(
            Offer(availability=stock.near(excerpt.origin if candidates else None)), has_button=stock.has_button
        )
    first = max(likely, key=lambda each: rank(each) - 0.5 * (each.amount in former))
    pair = [each for each in likely if _are_paired(excerpt.text, first, each)]
    alike = [each.amount for each in likely if each.place == first.place][:3]
    is_tiered = len(alike) == 3 and alike[0] > alike[1] > alike[2]  # the later ones are for bulk
    best = first if is_tiered else min(pair, key=lambda each: each.amount)
    former |= {each.amount for each in likely if each.amount > best.amount and _FORMER.search(each.place)}
    offer = Offer(best.amount, numbers.currency_code(best.figure.currency), stock.near(best.figure.start))
    current = frozenset(each.amount for each in candidates) - former
    return Shown(offer, current, frozenset(former), stock.has_button, first.score)


def _amounts(text: str) -> Iterator[tuple[numbers.Written, Decimal]]:
    figures = list(numbers.figures(text))
    for figure, following in zip_longest(figures, figures[1:]):
        if following and not figure.currency and text[figure.end : following.start].strip(" ") in ("-", "–"):
            figure = figure._replace(currency=following.currency)  # as in "10 - 20 €"
        with suppress(CheckError):
            is_bare = _CENTS.search(figure.digits) or _is_alone(text, figure)
            if (figure.currency or is_bare) and (amount := figure.value()) > 0:
                yield figure, amount


def _least_score(candidate: _Candidate, excerpt: Excerpt, stock: Stock) -> float:
    """Far from the heading stand other products, above all where this one is sold out.

    Where nothing can be bought, an amount in a sentence is likely an advertisement's.
    """
    position = candidate.figure.start
    if position - excerpt.origin < NEAR or stock.has_button_near(position):
        return 1.5 if stock.has_button or _is_alone(excerpt.text, candidate.figure) else 1.9
    return 9 if stock.near(excerpt.origin) == OUT_OF_STOCK else 2.8


def _unlisted(candidates: list[_Candidate]) -> list[_Candidate]:
    """Three different prices in like places, with text between them, belong to a list."""
    amounts: dict[str, set[Decimal]] = defaultdict(set)
    for each, following in pairwise(each for each in candidates if each.score):
        if each.place == following.place and following.figure.start - each.figure.end > 15:
            amounts[each.place] |= {each.amount, following.amount}
    return [each for each in candidates if len(amounts[each.place]) < 3 or not each.place.strip("/")]


def _score(excerpt: Excerpt, figure: numbers.Written, elements: list[LexborNode], since: int) -> float:
    """How likely it is the product's price. `since` is where the amount before it ends."""
    text = excerpt.text
    line_start, line_end = text.rfind("\n", 0, figure.start) + 1, (text + "\n").index("\n", figure.end)
    before, after = text[max(line_start, since) : figure.start].lower(), text[figure.end : line_end].lower()
    label = before if before.strip() or since > line_start else _label_above(excerpt, line_start, since)
    names = [hints(each) for each in elements[:4]]
    is_named = any(map(vocabulary.PRICE.search, names))
    is_money = figure.is_money or bool(figure.currency and (is_named or not figure.digits.isdigit()))
    if (
        vocabulary.OTHER_BEFORE.search(label[-40:])
        or vocabulary.OTHER_AFTER.match(after)
        or before.rstrip().endswith(("+", "("))
        or any(map(_OTHER.search, names[:3]))
        or not (is_money or any(map(vocabulary.PRICE.search, names[:2])))
    ):
        return 0
    distance = figure.start - excerpt.origin
    score = 2 - (distance / 600 if distance >= 0 else 0.3 - distance / 60)
    score += 2 if is_named else 1.6 if vocabulary.PRICE.search(label[-20:]) else 0
    score += 0.3 * any(map(_CURRENT.search, names[:2])) - 0.5 * any(map(_FORMER.search, names[:2]))
    prose = len(before) + (0 if vocabulary.PRICE.search(names[0]) else min(len(after), 30))
    score -= min(3, max(0, prose - 25) / 12)
    score -= 1.0 * (not is_money) + 1.5 * any(map(leads_away, elements))
    score -= 1.0 * bool(vocabulary.PER_MEASURE.match(after))
    score -= 0.6 * bool(
        vocabulary.BEFORE_TAX.search(f"{label[-20:]} {after[:20]}") or "tax" in " ".join(names[:2]).split()
    )
    return score


def _label_above(excerpt: Excerpt, line_start: int, since: int) -> str:
    """As in a table's row, where the label has a cell of its own."""
    start = excerpt.text.rfind("\n", 0, max(line_start - 1, 0)) + 1
    line = excerpt.text[start:line_start].strip().lower()
    is_label = line.endswith((":", "：")) or any(each.tag in ("th", "dt") for each in excerpt.elements_at(start)[:2])
    return line if start >= since and len(line) < 40 and is_label else ""


def _are_paired(text: str, one: _Candidate, other: _Candidate) -> bool:
    """Side by side stand the ends of a range, or a former price and its reduction."""
    first, second = sorted((one.figure, other.figure))
    is_alike = first.currency == second.currency and other.amount * 3 > one.amount and other.score > one.score - 0.45
    between = _PERCENTAGE.sub("", text[first.end : second.start].lower()).strip(" \n-–−()")
    return is_alike and (not between or (len(between) < 16 and bool(vocabulary.NOW.match(between))))


def _is_alone(text: str, figure: numbers.Written) -> bool:
    """A price may have its currency from a style sheet or a picture."""
    return text[figure.start - 1 : figure.start] in "\n" and bool(_LINE_END.match(text, figure.end))


def _is_struck(element: LexborNode) -> bool:
    attributes = element.attributes
    is_styled = "line-through" in (attributes.get("style") or "")
    is_named = _STRUCK.search(hints(element)) and len(re.findall(r"[0-9][0-9.,]*", element.text())) <= 2
    return element.tag in ("del", "s", "strike") or is_styled or bool(is_named)
