"""Filters that read a figure."""

import html
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, Literal

from webfresh.errors import CheckError, NothingMatched

Mark = Literal[".", ","]

_CURRENCY = r"[$€£¥₹₽₩₺₪₫฿]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|INR|CNY|kr|zł|Kč)\b"
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w.,])[-−](?:[$€£¥]\s?)?)?"
    r"(?P<digits>[0-9]{1,3}(?:[ \xa0\u202f\u2009'’][0-9]{3})+(?![0-9])(?:[.,][0-9]+)?"
    r"|[0-9]+(?:[.,][0-9]+)*|(?<![\w.,])\.[0-9]+)"
)
_STRUCK_OUT = re.compile(r"<(del|s|strike)(?:\s[^<>]*)?>.{0,300}?</\1>|~~[^~\n]{1,60}~~", re.I | re.S)
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])(?:</?[a-zA-Z][^<>]*>)++(?=[0-9])")
_BLOCK_TAG = re.compile(r"</?(?:td|th|tr|li|p|div|br|h[1-6]|dd|dt|option)\b[^<>]*>", re.I)
_MARKUP = re.compile(r"<[a-zA-Z/!][^<>]*>|\]\([^()\s]*\)|^ +[0-9]+\. (?=\S)", re.M)


def number(text: str, decimal: Mark | None = None) -> str:
    return f"{read(text, decimal).normalize():f}"


def read(text: str, decimal: Mark | None = None, *, only: bool = False) -> Decimal:
    """The first figure that has a currency, or else the first. With `only`, there must be no other."""
    text = _BETWEEN_DIGITS.sub(_joint, _BLOCK_TAG.sub("\n", _STRUCK_OUT.sub("\n", text)))
    text = html.unescape(_MARKUP.sub("", text))
    figures = list(islice(_NUMBER.finditer(text), 50))
    if not figures:
        raise NothingMatched("there is no number")
    if only and figures[1:]:
        raise CheckError("there are several numbers")
    money = [each for each in figures if _is_money(text, each)]
    match, is_money = (money or figures)[0], bool(money)
    if "\0" in text[max(match.start() - 1, 0) : match.end() + 1]:
        raise CheckError("tags divide the digits; if that is a decimal mark, put one in with re.sub first")
    digits = re.sub(r"[^0-9.,]", "", match["digits"])
    point = decimal or _decimal_mark(digits, is_money, digits != match["digits"])
    whole, _, fraction = digits.partition(point)
    groups = re.split("[.,]", whole)
    if len(digits) > 40 or not (fraction or "0").isdigit() or (groups[1:] and len(groups[-1]) != 3):
        raise CheckError(f"{match['digits'][:40]!r} is not a number")
    value = Decimal(f"{''.join(groups) or 0}.{fraction or 0}")
    return -value if match["sign"] else value


def _joint(tags: re.Match[str]) -> str:
    """Shops set cents as a superscript. Any other tag between digits could mean anything."""
    return (
        "." if "<sup" in tags[0].lower() and re.match(r"[0-9]{2}\b", tags.string[tags.end() : tags.end() + 3]) else "\0"
    )


def _is_money(text: str, figure: re.Match[str]) -> bool:
    before, after = text[max(figure.start() - 6, 0) : figure.start("digits")], text[figure.end() : figure.end() + 8]
    # In "2 for $5", the sign belongs to the figure after it.
    return bool(
        re.search(rf"(?:{_CURRENCY})[^\S\n]?\Z", before) or re.match(rf"(?:,-)?[^\S\n]?(?:{_CURRENCY})(?![0-9])", after)
    )


def _decimal_mark(digits: str, is_money: bool, is_grouped: bool) -> str:
    marks: list[str] = re.findall("[.,]", digits)
    if not marks:
        return "."
    last, other = marks[-1], "," if marks[-1] == "." else "."
    if len(marks) > 1:
        return other if marks[-2] == last else last
    whole, fraction = digits.split(last)
    if len(fraction) != 3 or is_grouped or not 0 < int(whole or 0) < 1000:
        return last
    if last == "," or is_money:
        return other
    raise CheckError(f'{digits} could be {whole}{fraction} or a fraction; set decimal: "." or decimal: ","')


def price(text: str) -> str:
    from webfresh.filters import trees

    root = trees.parse(text, "html")
    offers = list(_linked_data_offers(root)) or list(_microdata_offers(root))
    if not offers:
        raise NothingMatched("the page has no schema.org offer")
    # Sites list the variants of a product in any order, so the first is no steady choice.
    amount, currency, availability = min(offers, key=lambda offer: (offer[0] is None, offer[0] or 0, offer[1:]))
    lines = [f"{amount.normalize():f} {currency}".strip()] if amount is not None else []
    return "\n".join([*lines, availability.rpartition("/")[2]]).strip()


Offer = tuple[Decimal | None, str, str]


def _offer(amount: object, currency: object, availability: object) -> Iterator[Offer]:
    written = str(amount if amount is not None else "").strip()
    if written or availability:
        # schema.org asks for a full stop as the decimal mark; sites that use a comma exist too.
        value = read(written, None if "," in written else ".") if re.search("[0-9]", written) else None
        yield value, str(currency or ""), str(availability or "")


def _linked_data_offers(root: Any) -> Iterator[Offer]:
    for script in root.xpath("//script[contains(@type, 'ld+json')]/text()"):
        try:
            data = json.loads(script, strict=False)
        except ValueError:
            continue  # another block may describe the product
        if offers := [offer for node in _first_offers(data) for offer in _from_node(node)]:
            yield from offers
            return


def _first_offers(data: Any) -> list[Any]:
    """The offers of the product nearest the top, and so not those of related products."""
    level = [data]
    while level:
        nodes = [node for node in level if isinstance(node, dict)]
        for node in nodes:
            variants = [each for each in _listed(node.get("hasVariant")) if isinstance(each, dict)]
            if offers := [offer for each in (node, *variants) for offer in _listed(each.get("offers"))]:
                return offers
        if offers := [node for node in nodes if str(node.get("@type")).endswith("Offer")]:
            return offers
        level = [
            child for node in level if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]  # fmt: skip
    return []


def _from_node(node: Any) -> Iterator[Offer]:
    if isinstance(node, dict):
        terms = next((each for each in _listed(node.get("priceSpecification")) if isinstance(each, dict)), {}) | node
        yield from _offer(
            terms.get("price", terms.get("lowPrice")), terms.get("priceCurrency"), terms.get("availability")
        )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _microdata_offers(root: Any) -> Iterator[Offer]:
    def first(*names: str) -> str | None:
        for name in names:
            for node in root.xpath("//*[@itemprop=$name or @property=$name]", name=name):
                return str(node.get("content") or node.get("href") or node.xpath("string()"))
        return None

    return _offer(first("price", "lowPrice"), first("priceCurrency"), first("availability"))
