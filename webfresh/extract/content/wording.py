"""The words of a page's Markdown: what is noise in them, and what is compared.

Reports show the Markdown as it is, so that their links work.
"""

import re
import unicodedata
from urllib.parse import unquote

from webfresh.util.relative_times import MARK, without_relative_times
from webfresh.util.tracking import without_tracking

BREAK = "\0"  # ends a line, for in HTML a newline is white space. The parser leaves no NUL in a page.
LINK = re.compile(r"\[([^\[\]\n]*+)\]\(((?:[^\s()]++|\([^\s()]*+\))++)\)")
FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|od[ts]|pptx?|csv|zip|gz|xz|exe|dmg|msi)(?:$|[?#])", re.I)
PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)(?:$|[?#])", re.I)
NOTICE = re.compile(
    r"\b(?:closed|closures?|outages?|cancell?ed|postponed|suspended|disruptions?|delays|emergency|evacuat\w+|recall"
    r"|maintenance|sold out|out of stock|geschlossen|gesperrt|störung|abgesagt|ausverkauft|fermée?s?|fermeture"
    r"|annulée?s?|cerrad[oa]s?|cancelad[oa]s?|chius[oa]|annullat[oa]|gesloten|afgelast)\b",
    re.I,
)
PRICE = re.compile(r"[$€£¥₹] ?[0-9]|[0-9] ?(?:[€£₽]|kr\b|zł|EUR|USD|CHF)|[0-9][.,][0-9]{2}(?![0-9.])")

# Soft hyphens, zero-width characters, direction marks and variation selectors.
_INVISIBLE = re.compile("[\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")

ATTENTION = (
    r"shares?|likes?|views?|reactions?|claps|followers?|retweets|aufrufe|vues|partages|j[’']aime|abonnés"
    r"|zugriffe|gefällt mir|visualizaciones|visitas|seguidores|me gusta|visualizzazioni|просмотр\w*"
)
_RESPONSES = (
    r"comments?|recommendations|empfehlungen|kommentare?|commentaires?|coment[aá]rios?|comment[io]|reacties?"
    r"|komentarz[ey]?|комментари\w+"
)
RESPONSES = re.compile(_RESPONSES, re.I)
_COUNTED = f"{ATTENTION}|{_RESPONSES}"
_FIGURE = r"[0-9][0-9.,]{0,12} ?[km]?"
_NONE = "no|keine|aucun|sin|leave a|add a"
_COUNT = rf"(?:\(?{_FIGURE}\)?|{_NONE}) ?(?:{_COUNTED})|(?:{_COUNTED})(?:: {_FIGURE}| \({_FIGURE}\))"
# A counter stands alone: as a line, between separators, or as one link among others.
_START = r"(?:^(?:\* |## )?(?:, )?| ?[·•|] | [–—-] )"
_COUNTER = re.compile(rf"(?:{_START}|(?<=\)) )\[(?:{_COUNT})\]\(\S*\)|{_START}(?:{_COUNT})(?=$| ?[·•|–—-] )", re.I)
COUNTED = re.compile(_COUNTED)  # much faster than the whole pattern
_SEPARATOR = re.compile("[·•|–—-]")
_TARGET = re.compile(r"\]\([^\s)]*")
_LONGEST_COUNTER = 50  # characters
_LONGEST_BYLINE = 400  # characters, with link targets
_LONGEST_STAMP = 160
_SERVING = re.compile(
    r"(?:(?:this )?page (?:was )?(?:generated|rendered|loaded|served|created in)|generated in|(?:current|server) time"
    r"|seite (?:erzeugt|generiert)|page générée|página generada)"
    r"\D{0,20}[0-9].{0,60}|skip to (?:main )?(?:content|navigation)"
    r"|(?:\| )?(?:page )?(?:rendered|executed|processed) in [0-9]+[.,][0-9]{2,} ?m?s\w*\W*"
    r"|time: [0-9.]+ ?s \| queries.*|advertisement"
    r"|(?=.*+(?<=[0-9a-f-]{16})).{0,30}\b(?:trace|request|correlation|ray) id:? [0-9a-f-]{16,}"
    r"|(?:viewed|read|lu|vu|visto|leído) [0-9][0-9.,]*[km]? (?:times|fois|veces)|[0-9][0-9.]* mal gelesen"
    r"|join [0-9][0-9.,]*k? other (?:subscribers|followers)"
    r"|[0-9][0-9.,]* (?:(?:out )?of [0-9.,]+ )?(?:people |users )?found this (?:\w+ )?(?:helpful|useful)\.?"
    r"|[0-9][0-9.,]* people (?:like|follow) this|e\.g\., [0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4}",
    re.I,
)
_COPYRIGHT = re.compile(r"(?:© ?|copyright ){1,2}[12][0-9]{3}.{0,80}|copyright ©.*", re.I)

_BLOCK_MARK = re.compile(r"\n(?:##? |\* |• ?|(?:[;|]|(?:\| --- )+\|)(?=\n))+")
_COPYRIGHT_YEAR = re.compile(r"((?:©|opyright)[^0-9\n]{0,80}(?:[0-9]{4} ?[-–] ?)?)20[0-9]{2}\b")
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_SPACED = {" , ": ", ", " . ": ". ", " )": ")", "( ": "("}  # markup leaves these around a link or an emphasis
# Scripts add this for screen readers, sooner or later.
_OPENS_TAB = re.compile(r" ?\([^()]{0,25}(?:new|nouvel\w*|neue\w) (?:tab|window|onglet|fen[eê]tre|fenster)\)", re.I)
_SCHEME = re.compile(r"^(?:mailto:|(?:https?://)?(?:www\.)?)")
_LOCALE = re.compile(r"(?:/-|/intl)?/(?:en|[a-z]{2}[-_][A-Z]{2}|en-[a-z]{2})(?:_[A-Z]{2})?(?=[/?#]|$)")
_CLICK_ID = re.compile(r"(/(?:redirect|click|track)/[^/?]*?)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=/.)")
_SUFFIX = re.compile(r"\.(?!php|aspx?|jsp|cgi|cfm|do\b|html?)[a-z0-9]{2,4}(?=\?)", re.I)  # a file's, not a program's
_SIGNED = re.compile(r"[?&=~](?:(?:expires|exp|se|oe|ex)=(?:[0-9a-f]{8}|[0-9]{4}-)|signature=)", re.I)
_IDENTITY = re.compile(r"(?<=[?&])(?:v|ver\w*|rev\w*|generation|id)=[^&]*", re.I)
_NEEDLESS_ESCAPE = re.compile(r"%(?:2[147AC-E]|3[AD]|40|5F|7E)", re.I)
_INDEX = re.compile(r"/index\.(?:php|html?)/?(?=[?#]|$)")
_LAST_SLASH = re.compile(r"^([^?#]*)/(?=[?#])")
_WINDOWS_PATH = re.compile(r"^[^?#(]*\.aspx?(?=[?#]|$)")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = re.compile(r" 20[0-9]{2}\b")
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_MONTH = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY_AND_MONTH = re.compile(rf"(?<![0-9])(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),?$", re.I | re.A)
_LONGEST_DAY_AND_MONTH = len("September 22nd, ")
_ISO_DATE = re.compile(r"([0-9]{4})-(0[1-9]|1[0-2])-([0-9]{2})")
_DATE_WORD = re.compile(r"[0-9]+|(?<![0-9])[^\W0-9]{3,}")


def lines(text: str) -> list[str]:
    found = list(filter(None, map(str.strip, text.split(BREAK))))
    for number, line in enumerate(found):
        if "  " in line or not line.isprintable():  # the space is the only white space that is printable
            found[number] = " ".join(line.split())
    return found


def normalised(text: str) -> str:
    """With newlines for its breaks, and without invisible characters and relative times."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace(MARK, "...")
    return without_relative_times("\n".join(lines(text)))


def is_serving_note(line: str) -> bool:
    """Whether a line tells how the page was served, or what its visitors did."""
    return len(line) < _LONGEST_STAMP and bool(_SERVING.fullmatch(line))


def is_copyright(line: str) -> bool:
    return len(line) < _LONGEST_STAMP and bool(_COPYRIGHT.fullmatch(line))


def without_counters(line: str) -> tuple[str, list[str]]:
    """A line less its counters of comments, views and the like; and those."""
    if len(line) >= _LONGEST_BYLINE or line.startswith("|"):
        return line, []
    may_stand_alone = len(line) < _LONGEST_COUNTER or "](" in line or _SEPARATOR.search(line)
    if not (may_stand_alone and COUNTED.search(_TARGET.sub("", line).lower())):
        return line, []
    counters = _COUNTER.findall(line)
    if not counters:
        return line, []
    return _COUNTER.sub("", line).lstrip("·•| "), [counter.lstrip("*#,·•|–—- ") for counter in counters]


def is_date(text: str, date: str) -> bool:
    """Whether a text such as "1 May 2026" says just what an ISO date does. Many a site's `datetime` is out of date."""
    match = _ISO_DATE.fullmatch(date)
    if not match:
        return False
    year, month, day = (figure.lstrip("0") for figure in match.groups())
    words = {word.lstrip("0") for word in _DATE_WORD.findall(text.lower())} - {year}
    shortened = {word if word.isdigit() else word[:3] for word in words}
    return shortened in ({day, month}, {day, _MONTHS[int(month) - 1]})


def wording(text: str) -> str:
    """The text less its line breaks, headings and bullets, with quotes, dates and links each in one style."""
    text = _COPYRIGHT_YEAR.sub(r"\1", _BLOCK_MARK.sub("\n", f"\n{text}\n"))
    text = " ".join(filter(None, LINK.sub(_link, text).split("\n"))) + " "
    for alias, usual in (_QUOTES | _SPACED).items():
        text = text.replace(alias, usual)
    return _with_iso_dates(text)


def without_tokens(text: str) -> str:
    """The text less the signatures of its links, which are new at each visit."""
    if "=" not in text and "%3D" not in text:
        return text
    return LINK.sub(lambda link: f"[{link[1]}]({without_tracking(_unsigned(link[2]))})", text)


def _link(match: re.Match[str]) -> str:
    label = match[1]
    if "(" in label:
        label = _OPENS_TAB.sub("", label)
    target = _SCHEME.sub("", match[2], count=1)
    if "." in label and _SCHEME.sub("", label).rstrip("/") == target.rstrip("/"):
        return label  # an address says the same whether or not it is a link
    return f"[{label}]({_destination(target)})"


def _destination(target: str) -> str:
    """Where a link leads, however a site spells that today."""
    if "%" in target:  # a site may escape these or not
        target = _NEEDLESS_ESCAPE.sub(lambda escape: unquote(escape[0]), target)
    if ".asp" in target:  # these servers ignore the case of a path, and echo whichever they were asked for
        target = _WINDOWS_PATH.sub(lambda path: path[0].lower(), target)
    if "?" in target or "%3F" in target:
        address, mark, query = without_tracking(_unsigned(target)).partition("?")
        target = address + mark + query.replace("%20", "+")
    if "/index." in target:
        target = _INDEX.sub("/", target)
    # Sites add and drop a path's last slash, and redirect from one form to the other.
    if "?" in target or "#" in target:
        target = _LAST_SLASH.sub(r"\1", target)
    else:
        target = target.removesuffix("/")
    return _CLICK_ID.sub(r"\1", _LOCALE.sub("", target, count=1))


def _unsigned(target: str) -> str:
    """A file's signature expires, so each visit gets a new one. Any other hash may mean a new file."""
    plain = target.replace("%3F", "?").replace("%26", "&").replace("%3D", "=")
    file = _SUFFIX.search(plain)
    if not (file and _SIGNED.search(plain, file.end())):
        return target
    return plain[: file.end()] + "?" + "&".join(_IDENTITY.findall(plain, file.end()))


def _with_iso_dates(text: str) -> str:
    """A site may write "May 1, 2026" for one visit, and "1 May 2026" for the next."""
    parts: list[str] = []
    end = 0
    for year in _YEAR.finditer(text):  # much faster than a search for the whole date
        date = _DAY_AND_MONTH.search(text, max(end, year.start() - _LONGEST_DAY_AND_MONTH), year.start())
        if date:
            day = int(date[1] or date[4])
            month = _MONTHS.index((date[2] or date[3]).lower()) + 1
            parts += text[end : date.start()], f"{year[0][1:]}-{month:02}-{day:02}"
            end = year.end()
    return "".join([*parts, text[end:]])
