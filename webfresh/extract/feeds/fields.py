"""An entry's title, text, links and date, from the many forms that they are written in."""

import html
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from html.entities import html5
from urllib.parse import urljoin

from msgspec.structs import replace

from webfresh.model.entries import Entry, Item, Written
from webfresh.util.tracking import without_tracking

# Titles and texts

SUMMARY = 240  # characters of an entry's text that are shown
_MARGIN = 40  # characters read beyond that, for an entity that was cut in two
_SIGN_OF_HTML = re.compile(r"<(?:/[a-z]|(?:a|br|div|hr|img|li|p)[\s/>])", re.I)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|code|u|sub|sup)(?:\s[^<>]*)?>", re.I)
_TAG = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[a-zA-Z/!][^<>]*>", re.S | re.I)
_WRAPPER = re.compile(r"</?(?:\w+:)?div(?:\s[^<>]*)?>")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[a-zA-Z][a-zA-Z0-9]{1,31}(?:;|\b(?!=)))")
_ESCAPED_TWICE = re.compile(r"&lt;(?:/[a-z][a-z0-9]*|br ?/?|img\s[^<>]{0,2000}?)&gt;")
_ADDRESS = re.compile(
    r"""<(?:\w+:)?(?:a|img|iframe|audio|video|source|embed)\s(?:[^<>]*?\s)??(?:href|src)\s*=\s*["']?([^\s"'<>]+)""",
    re.I,
)


def title_of(entry: Written) -> str:
    title = entry.title
    if "title" in entry.plain:
        return spaced(title)
    # Only known tags go, and only where one is closed: "Vec<T>" and "the <a> element" are plain text.
    if "</" in title:
        title = _WRAPPER.sub(" ", _INLINE_TAG.sub("", title))
    return spaced(_unescaped(title))


def text_of(entry: Written, *, start_only: bool = False) -> str:
    """The summary, and after it the content if that says more, so that an edit to either is seen."""
    summary = plain_text(entry.summary, is_plain="summary" in entry.plain, start_only=start_only)
    if entry.content in ("", entry.summary) or (start_only and len(summary) > SUMMARY):
        return summary
    content = plain_text(entry.content, is_plain="content" in entry.plain, start_only=start_only)
    if content.startswith(summary.rstrip("[….] ")):
        return content
    return f"{summary} {content}".strip()


def whole_text(item: Item) -> str:
    if item.written and item.is_start and len(item.text) > SUMMARY:
        return text_of(item.written)
    return item.text


def content_of(item: Item) -> str:
    """All that its source says of an entry, as HTML that is not sanitised."""
    entry = item.written
    if not entry:
        return html.escape(item.text)
    field = "content" if entry.content else "summary"
    text = _markup(getattr(entry, field))
    if field not in entry.plain and _SIGN_OF_HTML.search(text):
        return text
    if field not in entry.plain:
        text = _unescaped(text)
    return html.escape(text).replace("\n", "<br>\n")


def plain_text(text: str, *, is_plain: bool = False, start_only: bool = False) -> str:
    """The words of a text that may be HTML. With `start_only`, just enough of them for a summary."""
    if not is_plain:
        text = _markup(text)
    # Feeds mislabel their texts, and "the <script> tag" is plain.
    has_tags = not is_plain and "<" in text and _SIGN_OF_HTML.search(text)
    size = len(text)
    if start_only:
        size = SUMMARY + 2 * _MARGIN
    while True:
        part = text[:size]
        if has_tags:
            last_tag = part.rfind("<")
            if size < len(text) and last_tag > part.rfind(">"):
                part = part[:last_tag]
            part = _TAG.sub(" ", _INLINE_TAG.sub("", part))
        if not is_plain:
            part = _unescaped(part)
        part = spaced(part)
        if size >= len(text) or len(part) > SUMMARY + _MARGIN:
            return part
        size *= 3


def spaced(text: str) -> str:
    """With single spaces. To split a long text into words is the slowest step, and often needless."""
    text = text.strip()
    if text.isprintable() and "  " not in text:
        return text
    return " ".join(text.split())


def _markup(text: str) -> str:
    if "<" not in text and _ESCAPED_TWICE.search(text):
        return _unescaped(text)
    return text


def _unescaped(text: str) -> str:
    """Unlike html.unescape, this finds no `&reg` in `&region=`."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda match: _character(match[0]), text)


@lru_cache(maxsize=512)
def _character(reference: str) -> str:
    if reference.startswith("&#"):
        return html.unescape(reference)
    return html5.get(reference[1:], reference)


# Links

_HOST_AND_REST = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]*)|(?=/))(.*)", re.I | re.S)
# An entry's title and date also tell it apart, so more can go here than `without_tracking` dares to take.
_SIGNATURE = re.compile(
    r"(?<=[?&])(?:[\w-]*(?:token|signature)|sig|hmac|jwt|auth(?:_?key)?|policy|key-pair-id|exp(?:ires|iry)?)"
    r"=(?=[^&#]*[0-9]|[^&#]{16})[^&#]*&?",
    re.I,
)


def absolute(base: str, link: str) -> str:
    link = spaced(link)
    if not link or link.startswith(("https://", "http://")):
        return link
    try:
        return urljoin(base, link)
    except ValueError:
        return ""


def steady(link: str) -> tuple[str, str]:
    """A link's host and the rest, without scheme, `www.`, tracking, signature or a slash at the end."""
    parts = _HOST_AND_REST.match(link)
    if not parts:
        return "", link
    host, rest = parts.groups("")
    if "=" in rest or "(" in rest:
        rest = _SIGNATURE.sub("", without_tracking(rest)).rstrip("?&")
    return host.lower(), rest.rstrip("/") or "/"


def addresses_of(item: Item) -> list[str]:
    """The addresses of the links, images and players in the text of a feed's entry."""
    entry = item.written
    if not entry:
        return []
    markup = ""
    if "summary" not in entry.plain:
        markup += _markup(entry.summary)
    if "content" not in entry.plain:
        markup += _markup(entry.content)
    if "=" not in markup:
        return []
    return [_unescaped(address) for address in dict.fromkeys(_ADDRESS.findall(markup))]


# Dates, in the forms of RFC 822 and ISO 8601 and in those that feeds make of them

_MONTHS = {name: f"{at:02}" for at, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}  # noqa: SIM905
# Names with several common meanings, such as IST and BST, are left out. RFC 822 settles CST.
_ZONES = {
    name: hours
    for names, hours in {
        "Z UT UTC GMT WET": 0, "CET MEZ WEST WAT": 1, "CEST MESZ EET SAST": 2, "EEST MSK EAT": 3, "PKT": 5,
        "ICT WIB": 7, "HKT SGT AWST": 8, "JST KST": 9, "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12,
        "NZDT": 13, "BRT": -3, "EDT": -4, "EST CDT": -5, "CST MDT": -6, "MST PDT": -7, "PST AKDT": -8, "AKST": -9,
        "HST": -10,
    }.items()
    for name in names.split()
}  # fmt: skip
_USUAL_DATE = re.compile(r"\w{3}, (\d\d) (\w{3}) (\d{4}) (\d\d:\d\d:\d\d) (?:GMT|([+-]\d{4}))", re.A)
_ANY_DATE = (  # compiled only if it is needed
    r"(?i)(?:[^\W\d]+\.?,? )??"
    r"(?:(?:(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})\.?|(?P<month2>[a-z]{3,9})\.? (?P<day2>\d\d?)(?:st|nd|rd|th)?)"
    r",?[ -](?P<year>\d{4}|\d\d)|(?P<year3>\d{4})[-/](?P<month3>\d\d?)[-/](?P<day3>\d\d?))"
    r"(?:(?:T|,? (?:at |- )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?)?"
    r" ?(?P<zone>[-+\w/:]*)(?: \([^()]*\))?"
)
_OFFSET = re.compile(r"(?:GMT|UTC?)?([+-])(\d\d?):?([0-5]\d)?", re.I)
_LONGEST_DATE = 80


def normal_date(written: str) -> str:
    """The date in ISO 8601 and UTC, or else as it is written."""
    if not written:
        return ""
    try:
        return _in_utc(written)
    except (ValueError, LookupError, OverflowError, OSError):
        return spaced(written)[:_LONGEST_DATE]


def _in_utc(written: str) -> str:
    usual = _USUAL_DATE.fullmatch(written)
    if usual:
        day, month, year, time, offset = usual.groups("+0000")
        written = f"{year}-{_MONTHS[month.lower()]}-{day}T{time}{offset[:3]}:{offset[3:]}"
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        moment = _loose_date(written)
    if usual and offset == "+0000":  # the commonest case, and formatting takes longer than parsing
        return written
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC).isoformat()


def _loose_date(written: str) -> datetime:
    match = re.fullmatch(_ANY_DATE, spaced(written[:100]))
    if not match:
        raise ValueError(written)
    digits = match["year"] or match["year3"]
    year = int(digits)
    if len(digits) == 2:  # 50 is 1950, and 49 is 2049 (RFC 5322, 4.3)
        year = 1950 + (year - 50) % 100
    month = match["month3"] or _MONTHS[(match["month"] or match["month2"])[:3].lower()]
    day = match["day"] or match["day2"] or match["day3"]
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour %= 12
        if match["half"] in "pP":
            hour += 12
    minute = int(match["minute"] or 0)
    second = int(match["second"] or 0)
    return datetime(year, int(month), int(day), hour, minute, second, tzinfo=_zone(match["zone"] or "Z"))


@lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo:
    offset = _OFFSET.fullmatch(name)
    if offset:
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    if "/" in name:
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    return timezone(timedelta(hours=_ZONES[name.upper()]))


# Entries as text


def chosen(items: list[Item], include: tuple[str, ...], exclude: tuple[str, ...]) -> list[Item]:
    """The same items, with `wanted` set by these patterns."""
    if not include and not exclude:
        return items
    marked = []
    for item in items:
        whole = f"{item.title}\n{item.link}\n{whole_text(item)}\n{item.section}".rstrip()
        is_included = not include or any(re.search(pattern, whole) for pattern in include)
        is_excluded = any(re.search(pattern, whole) for pattern in exclude)
        marked.append(replace(item, wanted=is_included and not is_excluded))
    return marked


def as_text(items: Iterable[Item]) -> str:
    return "\n".join([lines_of(item, summary_of(item.text, item.section)) for item in items if item.wanted])


def lines_of(entry: Item | Entry, summary: str, remark: str = "") -> str:
    """The title with a remark on it, and indented below that the link, the date and the summary."""
    lines = [(entry.title or "(no title)") + remark]
    if entry.link != entry.title:
        lines.append(entry.link)
    lines += (entry.date, summary)
    return "\n  ".join(filter(None, lines))


def summary_of(text: str, section: str) -> str:
    """The start of an entry's text, after any heading that the entry is under."""
    if len(text) > SUMMARY:
        text = text[:SUMMARY].rsplit(" ", 1)[0] + "…"
    if section:
        return f"[{section}] {text}".rstrip()
    return text
