"""The figures in a text and their currencies, as people and shops write them."""

import html
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple

from webfresh.errors import CheckError, NothingMatched

Mark = Literal[".", ","]

# Currencies as people write them: ISO 4217 codes, Unicode's signs, and local abbreviations.
_CODES = (
    "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTC BTN BWP BYN BZD CAD "
    "CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB ETH EUR FJD FKP GBP GEL GHS "
    "GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT "
    "LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR "
    "PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL "
    "THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER "
    "ZAR ZMW ZWG ZWL "
)
_SPELLINGS = {
    "AED": "د.إ", "ALL": "Lekë", "AMD": "֏", "ARS": "AR$", "AUD": "A$ AU$", "AZN": "₼", "BAM": "KM", "BDT": "৳ Tk",
    "BGN": "лв", "BRL": "R$", "BTC": "₿", "BYN": "б.р", "CAD": "C$ CA$ CDN$", "CHF": "Fr SFr", "CNY": "RMB", "CRC": "₡",
    "CZK": "Kč", "DOP": "RD$", "DZD": "دج د.ج", "EGP": "E£ ج.م جنيه", "EUR": "€ Euro euro Euros euros Eur eur",
    "GBP": "£ ￡", "GEL": "₾", "GHS": "₵ GH₵", "HKD": "HK$", "HRK": "kn Kn", "HUF": "Ft", "IDR": "Rp",
    "ILS": '₪ ש״ח ש"ח', "INR": "₹", "JPY": "円", "KES": "KSh Ksh", "KGS": "сом", "KRW": "₩ ￦ 원", "KWD": "د.ك KD",
    "KZT": "₸ тг тенге", "MAD": "د.م", "MKD": "ден", "MNT": "₮", "MXN": "MX$", "MYR": "RM", "NGN": "₦", "NPR": "रू",
    "NZD": "NZ$", "PEN": "S/", "PHP": "₱", "PLN": "zł Zł zl pln", "PYG": "₲", "QAR": "ر.ق", "RON": "lei Lei LEI",
    "RSD": "дин din", "RUB": "₽ руб Руб РУБ рублей рубля рубль р Р", "SAR": "ر.س SR", "SGD": "S$", "THB": "฿ บาท",
    "TND": "DT د.ت", "TRY": "₺ TL", "TWD": "NT$", "UAH": "₴ грн Грн", "USD": "US$ U$S", "UZS": "сум", "VND": "₫ đ VNĐ",
    "ZAR": "R",
}  # fmt: skip
_CODE_OF = {word: code for code, words in _SPELLINGS.items() for word in words.split()}
# Several currencies share these, so they stay as they are written.
_SHARED = "лей kr Kr Rs 元 ريال ریال تومان درهم دينار Dhs DH FCFA"
_SIGNS = "$¢-¥֏؋߾߿৲৳৻૱௹฿៛\u20a0-\u20c1꠸﷼﹩＄￠￡￥￦"  # Unicode's category Sc
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ"  # Chinese, Japanese and Korean put no space around a word

# These also stand beside figures that are no money: "TOP 10", "AMD 7800", "R 18".
_AMBIGUOUS = frozenset(
    re.split(" ", "ALL AMD BAM BOB CUP GEL MAD MOP PEN PHP SOS TOP TRY R RM SR KD KM DH DT Fr Ft kn din р Р")
)
_THREE_DECIMALS = {"BHD": ".", "JOD": ".", "KWD": ".", "LYD": ".", "OMR": ".", "TND": ",."}  # and their decimal marks
NO_DECIMALS = frozenset(("CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND"))  # in a shop

_WORDS = "|".join(map(re.escape, sorted([*_CODES.split(), *_CODE_OF, *_SHARED.split()], key=len, reverse=True)))
_CURRENCY = rf"(?<![{_LETTER}])(?:(?:US|AU|CA|NZ|HK|NT|C) \$|(?:{_WORDS})(?![{_LETTER}]))|[{_SIGNS}円元원]"
_CURRENCY_BEFORE = re.compile(rf"({_CURRENCY})\.?[^\S\n]?\Z")
_CURRENCY_AFTER = re.compile(rf"[^\S\n]?({_CURRENCY})")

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
_MOST_DIGITS = 40
_MOST_FIGURES = 50  # that are looked at in a text
_LONGEST_CURRENCY = 8  # characters, with the space after it


class Written(NamedTuple):
    """A figure in a text. Its span takes in the sign and the currency."""

    start: int
    end: int
    digits: str
    currency: str
    is_negative: bool

    @property
    def is_money(self) -> bool:
        return bool(self.currency) and self.currency not in _AMBIGUOUS

    def value(self, decimal: Mark | None = None) -> Decimal:
        digits = re.sub(r"[^0-9.,]", "", self.digits)
        point = decimal or _decimal_mark(digits, self.currency, digits != self.digits)
        whole, _, fraction = digits.partition(point)
        groups = re.split("[.,]", whole)
        is_misgrouped = len(groups) > 1 and len(groups[-1]) != 3
        if len(digits) > _MOST_DIGITS or is_misgrouped or not (fraction or "0").isdigit():
            raise CheckError(f"{self.digits[:_MOST_DIGITS]!r} is not a number")
        value = Decimal(f"{''.join(groups) or 0}.{fraction or 0}")
        if self.is_negative:
            return -value
        return value


def currency_code(written: str) -> str:
    """The ISO code; or the sign itself where several currencies share it, as with `$`."""
    written = written.replace(" ", "")
    if written in _CODE_OF:
        return _CODE_OF[written]
    if written.upper() in _CODES.split():
        return written.upper()
    return written


def read(text: str, decimal: Mark | None = None, *, only: bool = False) -> Decimal:
    """The first figure that has a currency, or else the first. With `only`, there must be no other."""
    scientific = _SCIENTIFIC.fullmatch(text)
    if scientific:
        return Decimal(scientific[1])
    struck_out = islice(_STRUCK_OUT.finditer(text), _MOST_FIGURES)
    former = {each.digits for part in struck_out for each in _first(_shown(part[0]))}
    markup = _STRUCK_OUT.sub("\n", text)
    data_element = _DATA.match(markup)
    if data_element and not only:
        return Decimal(data_element[1])
    text = _shown(markup)
    found = _first(text)
    if not found:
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
    text = _OTHER_DIGITS.sub(_in_ascii, text)
    done = 0
    for match in _NUMBER.finditer(text):
        if match.start() >= done:
            figure = _written(text, match, done)
            done = figure.end
            yield figure


def _written(text: str, match: re.Match[str], done: int) -> Written:
    """A number with its cents and its currency. The figure before it ends at `done`."""
    start, end = match.span()
    digits = match["digits"]
    units = re.sub("[^0-9]", "", digits)
    before = _CURRENCY_BEFORE.search(text, max(match.start("digits") - _LONGEST_CURRENCY, done), match.start("digits"))
    cents = _cents(text, end)
    dash = _NO_CENTS.match(text, end)
    if dash and _WHOLE.fullmatch(digits):
        digits = f"{units}.00"
        end = dash.end()
    after = _CURRENCY_AFTER.match(text, cents.end() if cents else end)
    # In "2 for $5" and "2 $5", the sign belongs to the figure after it.
    if after and text[after.end() : after.end() + 1].isdigit() and (before or after[0][0].isspace()):
        after = None
    currency = ""
    if before and (not after or before[1] not in _AMBIGUOUS):
        currency = before[1]
        start = min(start, before.start())
    elif after:
        currency = after[1]
        end = after.end()
    elif cents and "€" in cents[0]:
        currency = "€"
    if cents and currency:
        digits = f"{units}.{cents[0][-2:]}"
        end = max(end, cents.end())
    return Written(start, end, digits, currency, bool(match["sign"]))


def _in_ascii(digits: re.Match[str]) -> str:
    return "".join(_OTHER_MARKS.get(each) or str(int(each)) for each in digits[0])


def _cents(text: str, end: int) -> re.Match[str] | None:
    """Those that are set apart from the units. In "$5, 10 left" there are none."""
    spaced = _SPACED_CENTS.match(text, end)
    if spaced and (text[spaced.end() : spaced.end() + 1] in "\n" or _CURRENCY_AFTER.match(text, spaced.end())):
        return spaced
    return _DIVIDED_CENTS.match(text, end) or _EURO_AS_MARK.match(text, end)


def _first(text: str) -> list[Written]:
    return list(islice(figures(text), _MOST_FIGURES))


def _has_code(text: str, figure: Written) -> bool:
    """A code that is also a word, as in "TOP 10", counts after the figure or with decimals."""
    return bool(figure.currency) and (text[figure.start].isdigit() or not figure.digits.isdigit())


def _shown(markup: str) -> str:
    """HTML or Markdown as text."""
    text = _BEFORE_CENTS.sub("", _UNSHOWN.sub("\n", markup).replace("**", "<b>"))
    return html.unescape(_MARKUP.sub("", _BETWEEN_DIGITS.sub(_joint, _BLOCK_TAG.sub("\n", text))))


def _joint(tags: re.Match[str]) -> str:
    """Shops set cents as a superscript. Any other tag between digits could mean anything."""
    following = tags.string[tags.end() : tags.end() + 3]
    if "<sup" in tags[0].lower() and re.match(r"[0-9]{2}\b", following):
        return "."
    return "\0"


def _decimal_mark(digits: str, currency: str, is_grouped: bool) -> str:
    marks: list[str] = re.findall("[.,]", digits)
    if not marks:
        return "."
    last = marks[-1]
    other = {".": ",", ",": "."}[last]
    if marks[-2:] == [last, last]:  # a mark that repeats groups thousands
        return other
    if len(marks) > 1:
        return last
    whole, fraction = digits.split(last)
    if len(fraction) != 3 or is_grouped or not 0 < int(whole or 0) < 1000:
        return last
    if last in _THREE_DECIMALS.get(currency_code(currency), ""):
        return last
    if last == "," or currency:
        return other
    raise CheckError(f'{digits} could be {whole}{fraction} or a fraction; set decimal: "." or decimal: ","')
