"""The few questions that webfresh asks of a URL."""

import re
from urllib.parse import unquote, urlsplit

_AUTHORITY = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://(?:[^/?#\\]*@)?([^/?#\\]*)([^?#]*)")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def host_of(url: str) -> str:
    """The host, with its port unless that is the usual one. Empty if there is none."""
    match = _AUTHORITY.match(url)
    return match[2].lower().removesuffix(_DEFAULT_PORTS.get(match[1].lower(), "")) if match else ""


def origin_of(url: str) -> str:
    return f"{url.partition(':')[0].lower()}://{host_of(url)}"


def is_same_site(home: str, url: str) -> bool:
    """Whether what is meant for `home` may be sent to `url`: the same origin, or its https twin."""
    return home == url or origin_of(url) in (origin_of(home), f"https://{host_of(home)}")


def without_login_and_query(url: str) -> str:
    match = _AUTHORITY.match(url)
    return f"{match[1]}://{match[2]}{match[3]}" if match else url


def login_of(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def without_login(url: str) -> str:
    match = _AUTHORITY.match(url)
    return f"{match[1]}://{url[match.start(2) :]}" if match else url
