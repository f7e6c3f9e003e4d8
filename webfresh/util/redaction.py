"""Keeps a job's secrets out of everything that is shown or stored."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from msgspec import Struct

# A shorter value is part of ordinary text too often to be replaced in it.
SHORTEST = 6
_CREDENTIAL = r"auth(?!or(?!iz))|token(?![-_]?id$|iz)|secret(?!ar)|passw|pwd|api[-_]?key|signature|^sig$"
_SESSION = r"session|sessid$|(?<![a-z])sid$"
SENSITIVE_NAME = re.compile(f"{_CREDENTIAL}|{_SESSION}", re.I)
_CREDENTIAL_NAME = re.compile(_CREDENTIAL, re.I)
_RANDOM = re.compile(r"[0-9A-Za-z]{12}|[0-9][A-Za-z]+[0-9]+[A-Za-z]|[a-z][A-Z]+[a-z]+[A-Z]")
# These may well be a tag's name, a figure or a page's base address, which filters must see as they are.
_ORDINARY = re.compile(r"[A-Z]?[a-z-]{,15}|[0-9.,:-]+|.*://.*")
_USERINFO = re.compile(r"(?<=://)([^/?#:]*)(:[^/?#]*)?@")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;#?]+)=([^&;#]+)")


class Secrets(Struct, frozen=True):
    """Pairs of a value and the placeholder that stands for it, longest value first."""

    pairs: tuple[tuple[str, str], ...] = ()
    exist: bool = False  # also if each is too short for a pair
    passing: tuple[tuple[str, str], ...] = ()  # pairs that came with one response, such as its cookies

    @classmethod
    def of(cls, named: Iterable[tuple[str, str]]) -> "Secrets":
        """From (name, value) pairs. A value is also known in the forms in which pages echo it."""
        pairs: dict[str, str] = {}
        exist = False
        for name, value in named:
            exist = True
            if len(value) >= SHORTEST:
                pairs.setdefault(value, f"${{{name}}}")
                for number, form in enumerate(_echoes(value), 1):
                    pairs.setdefault(form, f"${{{name}:{number}}}")
        if not exist:
            return _NONE
        return cls(tuple(sorted(pairs.items(), key=lambda pair: -len(pair[0]))), exist)

    def names(self) -> list[str]:
        return sorted({placeholder[2:-1].partition(":")[0] for _, placeholder in self.pairs})

    def keys(self, unless_in: str) -> "Secrets":
        """Those that can be taken out of a body before it is parsed."""
        pairs = self.pairs + self.passing
        return Secrets(tuple(pair for pair in pairs if not (_ORDINARY.fullmatch(pair[0]) or pair[0] in unless_in)))

    def redact(self, text: str) -> str:
        for value, placeholder in self.pairs + self.passing:
            text = text.replace(value, placeholder)
        return text

    def expand(self, text: str) -> str:
        for value, placeholder in reversed(self.pairs):
            text = text.replace(placeholder, value)
        return text

    def redact_bytes(self, data: bytes) -> bytes:
        if not self.pairs:
            return data
        return _raw(self.redact(data.decode("utf-8", "surrogateescape")))

    def expand_bytes(self, data: bytes) -> bytes:
        if not self.pairs:
            return data
        return _raw(self.expand(data.decode("utf-8", "surrogateescape")))


_NONE = Secrets()


@lru_cache(maxsize=256)
def _echoes(value: str) -> list[str]:
    """The value as it stands in URLs, JSON and HTML, by the habits of common encoders."""
    if value.isalnum() and value.isascii():
        return []
    quoted = [quote(_raw(value), safe=""), quote(_raw(value)), quote_plus(_raw(value))]
    in_json = json.dumps(value)[1:-1]
    return [
        *quoted,
        *(re.sub("%..", lambda match: match[0].lower(), form) for form in quoted),
        in_json,
        in_json.replace("/", "\\/"),
        re.sub("[+<>&']", lambda match: f"\\u{ord(match[0]):04X}", in_json),
        value.replace("&", "&amp;"),
        value.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace('"', "&quot;")
        .replace("'", "&#x27;"),
        *(re.sub(chars, lambda match: f"\\u{ord(match[0]):04x}", in_json) for chars in ("[<>&]", "[<>&'=]")),
        re.sub("[/=`]", lambda match: f"&#x{ord(match[0]):X};", value),
        value.replace("+", "&#43;"),
    ]


def _raw(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def in_url(url: str) -> list[tuple[str, str]]:
    """The password and the tokens that stand in a URL, as (name, value)."""
    found = []
    login = _USERINFO.search(url)
    if login:
        password = (login[2] or login[1]).removeprefix(":")  # a name that stands alone is a token
        found.append(("password", unquote(password)))
    if "=" in url:
        found += [(name, unquote(value)) for name, value in _PARAMETER.findall(url) if _is_token(name, value)]
    return found


def safe_url(url: str) -> str:
    """The URL without its user and password, and with `***` for tokens in its query."""
    if "@" in url:
        url = _USERINFO.sub("", url, count=1)
    if "=" in url:
        url = _PARAMETER.sub(_masked, url)
    return url


def _masked(parameter: re.Match[str]) -> str:
    name, value = parameter.groups()
    if _is_token(name, value):
        return f"{name}=***"
    return parameter[0]


def _is_token(name: str, value: str) -> bool:
    if value.startswith("${"):
        return False
    if not SENSITIVE_NAME.search(name):
        return name.lower() == "key" and len(value) >= 16
    # A session may be a parliament's or a school's, and then it says which page is meant.
    return bool(_CREDENTIAL_NAME.search(name) or (len(value) >= 8 and _RANDOM.search(value)))
