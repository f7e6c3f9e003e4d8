"""The links of entries: made absolute, and less the parts that change while the target does not."""

import re
from urllib.parse import urljoin

from webfresh.extract.feeds.cleaning import spaced
from webfresh.util.tracking import without_tracking

_PARTS = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]*)|(?=/))(.*)", re.I | re.S)
# An entry's title and date also tell it apart, so more can go here than `without_tracking` dares to take.
_SIGNATURE = re.compile(
    r"(?<=[?&])(?:[\w-]*(?:token|signature)|sig|hmac|jwt|auth(?:_?key)?|policy|key-pair-id|exp(?:ires|iry)?)"
    r"=(?=[^&#]*[0-9]|[^&#]{16})[^&#]*&?",
    re.I,
)


def absolute(base: str, link: str) -> str:
    link = spaced(link)
    try:
        return link if not link or link.startswith(("https://", "http://")) else urljoin(base, link)
    except ValueError:
        return ""


def steady(link: str) -> tuple[str, str]:
    """The host and the rest, without scheme, `www.`, tracking, signature or a slash at the end."""
    if not (parts := _PARTS.match(link)):
        return "", link
    host, rest = parts.groups("")
    if "=" in rest or "(" in rest:
        rest = _SIGNATURE.sub("", without_tracking(rest)).rstrip("?&")
    return host.lower(), rest.rstrip("/") or "/"
