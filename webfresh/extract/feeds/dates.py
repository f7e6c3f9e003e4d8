"""The dates of entries, in the forms of RFC 822 and ISO 8601 and in those that feeds make of them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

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
_USUAL = re.compile(r"\w{3}, (\d\d) (\w{3}) (\d{4}) (\d\d:\d\d:\d\d) (?:GMT|([+-]\d{4}))", re.A)
_ANY = (  # compiled only if it is needed
    r"(?i)(?:[^\W\d]+\.?,? )??"
    r"(?:(?:(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})\.?|(?P<month2>[a-z]{3,9})\.? (?P<day2>\d\d?)(?:st|nd|rd|th)?)"
    r",?[ -](?P<year>\d{4}|\d\d)|(?P<year3>\d{4})[-/](?P<month3>\d\d?)[-/](?P<day3>\d\d?))"
    r"(?:(?:T|,? (?:at |- )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?)?"
    r" ?(?P<zone>[-+\w/:]*)(?: \([^()]*\))?"
)
_OFFSET = re.compile(r"(?:GMT|UTC?)?([+-])(\d\d?):?([0-5]\d)?", re.I)


def normal_date(written: str) -> str:
    """In ISO 8601 and UTC, or else as it is written."""
    if not written:
        return ""
    try:
        if usual := _USUAL.fullmatch(written):
            day, month, year, time, offset = usual.groups("+0000")
            moment = datetime.fromisoformat(
                iso := f"{year}-{_MONTHS[month.lower()]}-{day}T{time}{offset[:3]}:{offset[3:]}"
            )
            return iso if offset == "+0000" else moment.astimezone(UTC).isoformat()
        moment = _moment(written)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, LookupError, OverflowError, OSError):
        return " ".join(written.split())[:80]


def _moment(written: str) -> datetime:
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        if not (match := re.fullmatch(_ANY, " ".join(written[:100].split()))):
            raise
    year = match["year"] or match["year3"]
    century = 0 if year[2:] else 2000 if int(year) < 50 else 1900  # RFC 5322, 4.3
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] in "pP")
    return datetime(
        century + int(year),
        int(match["month3"] or _MONTHS[(match["month"] or match["month2"])[:3].lower()]),
        int(match["day"] or match["day2"] or match["day3"]),
        hour,
        int(match["minute"] or 0),
        int(match["second"] or 0),
        tzinfo=_zone(match["zone"] or "Z"),
    )


@lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if "/" in name:
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
    return timezone(timedelta(hours=_ZONES[name.upper()]))
