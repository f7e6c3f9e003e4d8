"""What is compared of a subject's Markdown. Reports show it as it is, so their links work."""

import re

from webfresh.extract.content.noise import MONTHS

_BLOCK_MARK = re.compile(r"\n(?:##? |\* |• ?|(?:[;|]|(?:\| --- )+\|)(?=\n))+")
_COPYRIGHT_YEAR = re.compile(r"(©[^0-9\n]{0,20}(?:[0-9]{4} ?[-–] ?)?)20[0-9]{2}\b")
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_SPACED = {" , ": ", ", " . ": ". ", " )": ")", "( ": "("}  # markup leaves these around a link or an emphasis
_LINK = re.compile(r"\[([^\[\]\n]*+)\]\(((?:[^\s()]++|\([^\s()]*+\))++)\)")
# Scripts add this for screen readers, sooner or later.
_OPENS_TAB = re.compile(r" ?\([^()]{0,25}(?:new|nouvel\w*|neue\w) (?:tab|window|onglet|fen[eê]tre|fenster)\)", re.I)
_SCHEME = re.compile(r"^(?:mailto:|(?:https?://)?(?:www\.)?)")
_LOCALE = re.compile(r"(?:/-|/intl)?/(?:en|[a-z]{2}[-_][A-Z]{2}|en-[a-z]{2})(?:_[A-Z]{2})?(?=[/?#]|$)")
_CLICK_ID = re.compile(r"(/(?:redirect|click|track)/[^/?]*?)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=/.)")
_SUFFIX = re.compile(r"\.(?!php|aspx?|jsp|cgi|cfm|do\b|html?)[a-z0-9]{2,4}(?=\?)", re.I)  # a file's, not a program's
_SIGNED = re.compile(r"[?&=~](?:(?:expires|exp|se|oe|ex)=(?:[0-9a-f]{8}|[0-9]{4}-)|signature=)", re.I)
_IDENTITY = re.compile(r"(?<=[?&])(?:v|ver\w*|rev\w*|generation|id)=[^&]*", re.I)
_YEAR = re.compile(r" 20[0-9]{2}\b")
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_MONTH = rf"({'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY_AND_MONTH = re.compile(rf"(?<![0-9])(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),?$", re.I | re.A)


def wording(text: str) -> str:
    """The text less its line breaks, headings and bullets, with quotes, dates and links each in one style."""
    text = _COPYRIGHT_YEAR.sub(r"\1", _BLOCK_MARK.sub("\n", f"\n{text}\n"))
    text = " ".join(filter(None, _LINK.sub(_link, text).split("\n"))) + " "
    for alias, usual in (_QUOTES | _SPACED).items():
        text = text.replace(alias, usual)
    return _with_iso_dates(text)


def _link(match: re.Match[str]) -> str:
    label, target = _OPENS_TAB.sub("", match[1]) if "(" in match[1] else match[1], _SCHEME.sub("", match[2])
    if _SCHEME.sub("", label).rstrip("/") == target:  # an address says the same whether or not it is a link
        return label
    target = _CLICK_ID.sub(r"\1", _LOCALE.sub("", _unsigned(target), count=1))
    return f"[{label}]({target})"


def _unsigned(target: str) -> str:
    """A file's signature expires, so each visit gets a new one. Any other hash may mean a new file."""
    plain = target.replace("%3F", "?").replace("%26", "&").replace("%3D", "=")
    if not ("?" in plain and (file := _SUFFIX.search(plain)) and _SIGNED.search(plain, file.end())):
        return target
    return plain[: file.end()] + "".join(_IDENTITY.findall(plain, file.end()))


def _with_iso_dates(text: str) -> str:
    """A site may write "May 1, 2026" for one visit, and "1 May 2026" for the next."""
    parts: list[str] = []
    end = 0
    for year in _YEAR.finditer(text):  # much faster than a search for the whole date
        if date := _DAY_AND_MONTH.search(text, max(end, year.start() - 16), year.start()):
            day, month = int(date[1] or date[4]), MONTHS.index((date[2] or date[3]).lower()) + 1
            parts += text[end : date.start()], f"{year[0][1:]}-{month:02}-{day:02}"
            end = year.end()
    return "".join([*parts, text[end:]])
