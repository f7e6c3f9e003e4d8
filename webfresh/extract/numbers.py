"""The figures in a text, as people and shops write them."""

import html
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract import currencies

Mark = Literal[".", ","]

_NUMBER = re.compile(
    r"(?P<sign>(?<![\w.,])[-−–](?:[$€£¥]\s?)?)?"
    r"(?P<digits>[0-9]{1,3}(?:[ \xa0\u202f\u2009'’][0-9]{3})+(?![0-9])(?:[.,][0-9]+)?"
    r"|[0-9]+(?:[.,][0-9]+)*|(?<![\w.,])\.[0-9]+)"
)
_OTHER_DIGITS = re.compile(r"(?:[^\D0-9][٫٬．，]?)+")  # Arabic, Thai, full-width, ...
_OTHER_MARKS = dict(zip("٫٬．，", ".,.,", strict=True))
_WHOLE = re.compile(r"[0-9]+|[1-9][0-9]{0,2}(?:[^0-9][0-9]{3})+")
_SCIENTIFIC = re.compile(r'\s*"?(-?[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{1,2})"?\s*')
_STRUCK_OUT = re.compile(
    r"<(del|s|strike|(?:span|div|p|small)(?=\s[^<>]*line-through))(?:\s[^<>]*)?>(?:[^<]++|<(?!/?\1[\s>]))*+</\1>|~~[^~\n]{1,60}~~",
    re.I,
)
_UNSHOWN = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)", re.I | re.S)
_BEFORE_CENTS = re.compile(r"(?<=[0-9])\s+(?=<sup(?:\s[^<>]*)?>[0-9]{2}<)", re.I)
_EURO_AS_MARK = re.compile(r"(?<=[0-9])(?<![.,][0-9]{2})€([0-9]{2})\b(?![.,][0-9]| ?€)")
_DIVIDED_CENTS = re.compile(r"(?<![.,][0-9]{2})(?: ?\0|\s[.,])[0-9]{2}(?![0-9%\0]|[.,][0-9])")
_SPACED_CENTS = re.compile(r"(?<![.,][0-9]{2})[.,] [0-9]{2}(?![.,]?[0-9])")
_NO_CENTS = re.compile(r"[,.:][-–—]{1,2}+(?![0-9])")
_DATA = re.compile(r"""\s*<data\s(?:[^<>]*?\s)?value=["']?(-?[0-9]+(?:\.[0-9]+)?)["'\s>]""", re.I)
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])(?:</?[a-zA-Z][^<>]*>)++(?=[0-9])")
_BLOCK_TAG = re.compile(r"</?(?:td|th|tr|li|p|div|br|h[1-6]|dd|dt|option)\b[^<>]*>", re.I)
_MARKUP = re.compile(r"<!--(?s:.*?)(?:-->|\Z)|<[a-zA-Z/!][^<>]*>|\]\([^()\s]*\)|^ +[0-9]+\. (?=\S)", re.M)


class Written(NamedTuple):
    """A figure in a text. Its span takes in the sign and the currency."""

    start: int
    end: int
    digits: str
    currency: str
    is_negative: bool

    @property
    def is_money(self) -> bool:
        return bool(self.currency) and self.currency not in currencies.AMBIGUOUS

    def value(self, decimal: Mark | None = None) -> Decimal:
        digits = re.sub(r"[^0-9.,]", "", self.digits)
        point = decimal or _decimal_mark(digits, self.currency, digits != self.digits)
        whole, _, fraction = digits.partition(point)
        groups = re.split("[.,]", whole)
        if len(digits) > 40 or not (fraction or "0").isdigit() or (groups[1:] and len(groups[-1]) != 3):
            raise CheckError(f"{self.digits[:40]!r} is not a number")
        value = Decimal(f"{''.join(groups) or 0}.{fraction or 0}")
        return -value if self.is_negative else value


def read(text: str, decimal: Mark | None = None, *, only: bool = False) -> Decimal:
    """The first figure that has a currency, or else the first. With `only`, there must be no other."""
    if match := _SCIENTIFIC.fullmatch(text):
        return Decimal(match[1])
    former = {each.digits for part in islice(_STRUCK_OUT.finditer(text), 50) for each in _first(_shown(part[0]))}
    markup = _STRUCK_OUT.sub("\n", text)
    if not only and (match := _DATA.match(markup)):
        return Decimal(match[1])
    text = _shown(markup)
    if not (found := _first(text)):
        raise NothingMatched("there is no number")

    def current(some: list[Written]) -> list[Written]:
        """Shops repeat a struck-out price in words, for screen readers."""
        return [each for each in some if each.digits not in former] or some

    if only and current(found)[1:]:
        raise CheckError("there are several numbers")
    money = [each for each in found if each.is_money] or [each for each in found if _has_code(text, each)]
    figure = current(money or found)[0]
    if text.endswith("\0", 0, figure.start) or text.startswith("\0", figure.end):
        raise CheckError("tags divide the digits; if that is a decimal mark, put one in with re.sub first")
    return figure.value(decimal)


def figures(text: str) -> Iterator[Written]:
    """The figures of a plain text, in which a NUL stands where tags divided two digits."""
    done, text = 0, _OTHER_DIGITS.sub(_in_ascii, text)
    for match in _NUMBER.finditer(text):
        start, end, digits = match.start(), match.end(), match["digits"]
        if start < done:
            continue
        before = currencies.BEFORE.search(text, max(match.start("digits") - 8, done), match.start("digits"))
        cents = _cents(text, end)
        if (dash := _NO_CENTS.match(text, end)) and _WHOLE.fullmatch(digits):
            digits, end = f"{re.sub('[^0-9]', '', digits)}.00", dash.end()
        after = currencies.AFTER.match(text, cents.end() if cents else end)
        # In "2 for $5" and "2 $5", the sign belongs to the figure after it.
        if after and text[after.end() : after.end() + 1].isdigit() and (before or after[0][0].isspace()):
            after = None
        if before and (not after or before[1] not in currencies.AMBIGUOUS):
            currency, start, after = before[1], min(start, before.start()), None
        else:
            currency = after[1] if after else "€" if cents and "€" in cents[0] else ""
        if cents and currency:
            digits, end = f"{re.sub('[^0-9]', '', digits)}.{cents[0][-2:]}", cents.end()
        done = after.end() if after else end
        yield Written(start, done, digits, currency, bool(match["sign"]))


def _in_ascii(digits: re.Match[str]) -> str:
    return "".join(_OTHER_MARKS.get(each) or str(int(each)) for each in digits[0])


def _cents(text: str, end: int) -> re.Match[str] | None:
    """Those that are set apart from the units. In "$5, 10 left" there are none."""
    spaced = _SPACED_CENTS.match(text, end)
    if spaced and (text[spaced.end() : spaced.end() + 1] in "\n" or currencies.AFTER.match(text, spaced.end())):
        return spaced
    return _DIVIDED_CENTS.match(text, end) or _EURO_AS_MARK.match(text, end)


def _first(text: str) -> list[Written]:
    return list(islice(figures(text), 50))


def _has_code(text: str, figure: Written) -> bool:
    """A code that is also a word, as in "TOP 10", counts after the figure or with decimals."""
    return bool(figure.currency) and (text[figure.start].isdigit() or not figure.digits.isdigit())


def _shown(markup: str) -> str:
    """HTML or Markdown as text."""
    text = _BEFORE_CENTS.sub("", _UNSHOWN.sub("\n", markup).replace("**", "<b>"))
    return html.unescape(_MARKUP.sub("", _BETWEEN_DIGITS.sub(_joint, _BLOCK_TAG.sub("\n", text))))


def _joint(tags: re.Match[str]) -> str:
    """Shops set cents as a superscript. Any other tag between digits could mean anything."""
    return (
        "." if "<sup" in tags[0].lower() and re.match(r"[0-9]{2}\b", tags.string[tags.end() : tags.end() + 3]) else "\0"
    )


def _decimal_mark(digits: str, currency: str, is_grouped: bool) -> str:
    marks: list[str] = re.findall("[.,]", digits)
    if not marks:
        return "."
    last, other = marks[-1], "," if marks[-1] == "." else "."
    if len(marks) > 1:
        return other if marks[-2] == last else last
    whole, fraction = digits.split(last)
    if len(fraction) != 3 or is_grouped or not 0 < int(whole or 0) < 1000:
        return last
    if last in currencies.THREE_DECIMALS.get(currencies.code_of(currency), ""):
        return last
    if last == "," or currency:
        return other
    raise CheckError(f'{digits} could be {whole}{fraction} or a fraction; set decimal: "." or decimal: ","')
