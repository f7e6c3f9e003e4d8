"""The few questions that webfresh asks of a URL."""

import re
from base64 import b64encode
from urllib.parse import unquote, urlsplit

_AUTHORITY = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://(?:[^/?#\\]*@)?([^/?#\\]*)([^?#]*)")
PLAIN_ORIGIN = r"https?://[a-z0-9]+(?:[.-][a-z0-9]+)*(?::[1-9][0-9]{0,3}|:[1-5][0-9]{4})?"  # valid beyond doubt
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def host_of(url: str) -> str:
    """The host, with its port unless that is the usual one. Empty if there is none."""
    match = _AUTHORITY.match(url)
    if not match:
        return ""
    return match[2].lower().removesuffix(_DEFAULT_PORTS.get(match[1].lower(), ""))


def is_ip_address(hostname: str) -> bool:
    """No domain has a colon, or ends in a number."""
    return ":" in hostname or hostname.rpartition(".")[2].isdecimal()


def origin_of(url: str) -> str:
    return f"{url.partition(':')[0].lower()}://{host_of(url)}"


def is_same_site(home: str, url: str) -> bool:
    """Whether what is meant for `home` may be sent to `url`: the same origin, or its https twin."""
    return home == url or origin_of(url) in (origin_of(home), f"https://{host_of(home)}")


def without_login_and_query(url: str) -> str:
    match = _AUTHORITY.match(url)
    if not match:
        return url
    return f"{match[1]}://{match[2]}{match[3]}"


def login_of(url: str) -> tuple[str, str] | None:
    if "@" not in url:
        return None
    parts = urlsplit(url)
    if not parts.username:
        return None
    return unquote(parts.username), unquote(parts.password or "")


def basic_auth(login: tuple[str, str]) -> str:
    return f"Basic {b64encode(':'.join(login).encode('utf-8', 'replace')).decode()}"


def without_login(url: str) -> str:
    match = _AUTHORITY.match(url)
    if not match:
        return url
    return f"{match[1]}://{url[match.start(2) :]}"


def with_login_of(home: str, url: str) -> str:
    """`url` with the user and password that `home` has, if it has any."""
    if not login_of(home):
        return url
    userinfo = urlsplit(home).netloc.rpartition("@")[0]
    return without_login(url).replace("://", f"://{userinfo}@", 1)
