"""Conditional requests (RFC 9110, section 13) and the other headers that speak of time.

This is the one place that knows validators; both pools call it. `headers` have lower-case names.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from webfresh.model.request import Validators
from webfresh.schedule import DAY
from webfresh.util.text import fingerprint

WEEK = 7 * DAY
_CONFIRM_AFTER = 60
_CODING = re.compile(r"[-:]+(?:gzip|br|zstd|deflate|df)$")  # what Apache, Jetty, Caddy and others add as they compress
_MAX_AGE = re.compile(r'(?:^|[\s,])max-age\s*=\s*"?([0-9]{1,12})', re.I)
_DIGITS = re.compile(r"\s*[0-9]+\s*", re.ASCII)
_SENDABLE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")


def request_headers(validators: Validators | None, method: str, url: str, now: float) -> dict[str, str]:
    """The preconditions to send to this URL: what it gave us, exactly as it gave it."""
    if validators is None or method not in ("GET", "HEAD") or validators.scope != _scope(url):
        return {}
    if 0 < validators.expires <= now:
        return {}
    headers = {}
    if validators.etag:
        headers["If-None-Match"] = validators.etag
    if validators.date_is_safe:
        headers["If-Modified-Since"] = validators.last_modified
    return headers


def received(
    url: str, headers: Mapping[str, str], now: float, last: Validators | None = None, *, is_304: bool = False
) -> Validators | None:
    """The validators of a response. A 304 keeps those of `last` that it does not replace."""
    etag = _sendable(headers.get("etag", ""))
    modified = _sendable(headers.get("last-modified", ""))
    known_since = last.known_since if last else now
    if last and is_304:
        scope = last.scope
        confirm_at = last.confirm_at or _next_confirmation(scope, known_since, now)
        etag = etag or last.etag
        if not modified or (modified == last.last_modified and (last.date_is_safe or last.expires)):
            return replace(last, etag=etag, confirm_at=confirm_at)
    else:
        scope = _scope(url)
        confirm_at = _next_confirmation(scope, known_since, now)
    if not etag and not modified:
        return None
    # Dates count whole seconds, so a second edit in the second of the response would keep this one.
    stamp = _seconds(modified)
    is_safe = stamp is not None and stamp < _date(headers, now)
    # nginx makes its ETag of that same date and the size, so it can hide such an edit too.
    expires = 0.0
    if stamp is not None and not is_safe and f'"{int(stamp):x}-' in etag:
        expires = now + _CONFIRM_AFTER
    return Validators(scope, etag, modified, is_safe, expires, confirm_at, known_since)


def is_contradicted(sent: Validators, headers: Mapping[str, str]) -> bool:
    """Whether a 304 has another strong ETag, and so validates nothing (RFC 9111, section 4.3.4)."""
    etag = headers.get("etag", "").strip()
    return bool(etag and sent.etag) and not etag.startswith("W/") and _opaque(etag) != _opaque(sent.etag)


def needs_confirming(sent: Validators, now: float) -> bool:
    """Whether it is time to check a 304 by a whole fetch. A time far ahead came from a wrong clock."""
    return bool(sent.confirm_at) and not now < sent.confirm_at <= now + 2 * WEEK


def usable(validators: Validators | None) -> bool:
    return validators is not None and bool(validators.etag or validators.date_is_safe)


def edition(validators: Validators) -> tuple[str, str]:
    """Equal for validators of the same content. Servers weaken an ETag when they compress."""
    return validators.scope, validators.etag.removeprefix("W/") or validators.last_modified


def fresh_for(headers: Mapping[str, str], now: float) -> float:
    """Seconds for which the server says that it will not change (RFC 9111, section 4.2)."""
    control = headers.get("cache-control", "").lower()
    if "no-cache" in control or "no-store" in control:
        return 0
    max_age = _MAX_AGE.search(control)
    if max_age:
        lifetime = float(max_age[1])
    elif "expires" in headers:
        lifetime = (_seconds(headers["expires"]) or 0) - _date(headers, now)
    else:
        return 0
    return min(max(lifetime - (_whole(headers.get("age", "")) or 0), 0), DAY)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    value = headers.get("retry-after", "")
    seconds = _whole(value)
    if seconds is None:
        moment = _seconds(value)
        if moment is None:
            return None
        seconds = moment - _date(headers, now)  # on the server's clock, which may differ from ours
    return min(max(seconds, 0), DAY)


def _sendable(value: str) -> str:
    if _SENDABLE.fullmatch(value.strip()):
        return value.strip()
    return ""


def _opaque(etag: str) -> str:
    return _CODING.sub("", etag.removeprefix("W/").strip('"'))


def _next_confirmation(scope: str, known_since: float, now: float) -> float:
    """Daily in a URL's first week, then weekly. Each has its own moment, so that they do not all fall into one run."""
    period = DAY if now - known_since < WEEK else WEEK
    earliest = int(now) + period // 4
    return earliest + (int(scope, 16) - earliest) % period


def _scope(url: str) -> str:
    return fingerprint(url.partition("#")[0])


def _date(headers: Mapping[str, str], now: float) -> float:
    return _seconds(headers.get("date", "")) or int(now)


def _whole(text: str) -> float | None:
    if _DIGITS.fullmatch(text):
        return float(text)
    return None


@lru_cache(maxsize=256)
def _seconds(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(date)
        if parts is None:
            return None
        return float(mktime_tz((*parts[:9], parts[9] or 0)))
    except (ValueError, OverflowError, IndexError):
        return None
