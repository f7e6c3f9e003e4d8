"""Currencies as people write them: ISO 4217 codes, Unicode's signs, and local abbreviations."""

import re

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
_SHARED = (
    "kr Kr Rs 元 ريال ریال تومان درهم دينار Dhs DH FCFA"  # by several currencies, so they stay as they are written
)
_SIGNS = "$¢-¥֏؋߾߿৲৳৻૱௹฿៛\u20a0-\u20c1꠸﷼﹩＄￠￡￥￦"  # Unicode's category Sc
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ"  # Chinese, Japanese and Korean put no space around a word

# These also stand beside figures that are no money: "TOP 10", "AMD 7800", "R 18".
AMBIGUOUS = frozenset(
    re.split(" ", "ALL AMD BAM BOB CUP GEL MAD MOP PEN PHP SOS TOP TRY R RM SR KD KM DH DT Fr Ft kn din р Р")
)
THREE_DECIMALS = {"BHD": ".", "JOD": ".", "KWD": ".", "LYD": ".", "OMR": ".", "TND": ",."}  # and their decimal marks
NO_DECIMALS = frozenset(("CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND"))  # in a shop

_WORDS = "|".join(map(re.escape, sorted([*_CODES.split(), *_CODE_OF, *_SHARED.split()], key=len, reverse=True)))
_CURRENCY = rf"(?<![{_LETTER}])(?:(?:US|AU|CA|NZ|HK|NT|C) \$|(?:{_WORDS})(?![{_LETTER}]))|[{_SIGNS}円元원]"
BEFORE = re.compile(rf"({_CURRENCY})\.?[^\S\n]?\Z")
AFTER = re.compile(rf"[^\S\n]?({_CURRENCY})")


def code_of(written: str) -> str:
    """The ISO code; or the sign itself where several currencies share it, as with `$`."""
    written = written.replace(" ", "")
    return _CODE_OF.get(written) or (written.upper() if written.upper() in _CODES.split() else written)
