"""`number`: the figure in a text."""

import html
import re
from decimal import Decimal
from itertools import islice
from typing import Literal

from webfresh.errors import CheckError, NothingMatched

Mark = Literal[".", ","]

_CURRENCY = r"[$€£¥₹₽₩₺₪₫฿]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|INR|CNY|kr|zł|Kč)\b"
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w.,])[-−–](?:[$€£¥]\s?)?)?"
    r"(?P<digits>[0-9]{1,3}(?:[ \xa0\u202f\u2009'’][0-9]{3})+(?![0-9])(?:[.,][0-9]+)?"
    r"|[0-9]+(?:[.,][0-9]+)*|(?<![\w.,])\.[0-9]+)"
)
_SCIENTIFIC = re.compile(r'\s*"?(-?[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{1,2})"?\s*')
_STRUCK_OUT = re.compile(
    r"<(del|s|strike|(?:span|div|p|small)(?=\s[^<>]*line-through))(?:\s[^<>]*)?>(?:[^<]++|<(?!/?\1[\s>]))*+</\1>|~~[^~\n]{1,60}~~",
    re.I,
)
_UNSHOWN = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)", re.I | re.S)
_BEFORE_CENTS = re.compile(r"(?<=[0-9])\s+(?=<sup(?:\s[^<>]*)?>[0-9]{2}<)", re.I)
_EURO_AS_MARK = re.compile(r"(?<=[0-9])€([0-9]{2})\b")
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])(?:</?[a-zA-Z][^<>]*>)++(?=[0-9])")
_BLOCK_TAG = re.compile(r"</?(?:td|th|tr|li|p|div|br|h[1-6]|dd|dt|option)\b[^<>]*>", re.I)
_MARKUP = re.compile(r"<!--(?s:.*?)(?:-->|\Z)|<[a-zA-Z/!][^<>]*>|\]\([^()\s]*\)|^ +[0-9]+\. (?=\S)", re.M)


def number(text: str, decimal: Mark | None = None) -> str:
    return f"{read(text, decimal).normalize():f}"


def read(text: str, decimal: Mark | None = None, *, only: bool = False) -> Decimal:
    """The first figure that has a currency, or else the first. With `only`, there must be no other."""
    if match := _SCIENTIFIC.fullmatch(text):
        return Decimal(match[1])
    former = {each["digits"] for part in islice(_STRUCK_OUT.finditer(text), 50) for each in _figures(_shown(part[0]))}
    text = _shown(_STRUCK_OUT.sub("\n", text))
    figures = _figures(text)
    if not figures:
        raise NothingMatched("there is no number")

    def current(found: list[re.Match[str]]) -> list[re.Match[str]]:
        """Shops repeat a struck-out price in words, for screen readers."""
        return [each for each in found if each["digits"] not in former] or found

    if only and current(figures)[1:]:
        raise CheckError("there are several numbers")
    money = [each for each in figures if _is_money(text, each)]
    match, is_money = current(money or figures)[0], bool(money)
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


def _shown(markup: str) -> str:
    """HTML or Markdown as text."""
    text = _BEFORE_CENTS.sub("", _UNSHOWN.sub("\n", markup).replace("**", "<b>"))
    text = html.unescape(_MARKUP.sub("", _BETWEEN_DIGITS.sub(_joint, _BLOCK_TAG.sub("\n", text))))
    return _EURO_AS_MARK.sub(r",\1 €", text)


def _figures(text: str) -> list[re.Match[str]]:
    return list(islice(_NUMBER.finditer(text), 50))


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
