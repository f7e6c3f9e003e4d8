"""Response headers that take more than a look-up."""

import re
from typing import Any
from urllib.parse import quote

from webfresh.errors import CheckError

_TOKEN = r"[!#$%&'*+.^_`|~0-9a-z-]+"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ITEM = re.compile(rf'(?:[^,"]|{_QUOTED})+')
_MEDIA_TYPE = re.compile(rf"\s*({_TOKEN}/{_TOKEN})\s*(?:;|$)", re.I)
_CHARSET = re.compile(r";\s*charset=[^;]+", re.I)


def location(values: list[str]) -> str:
    """As browsers read it: a repeat does no harm, and bytes that are not UTF-8 are sent back as they came."""
    if len(set(values)) > 1:
        raise CheckError("the redirect has several Location headers that differ")
    raw = values[0].encode("latin-1").strip()
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return quote(raw, safe=bytes(range(33, 127)))


def content_type(value: str) -> str:
    """Of several, the last valid one counts, with the charset of an earlier one of its kind (Fetch, section 3.5)."""
    if "," not in value:
        return value
    chosen = essence = charset = ""
    for item in _LIST_ITEM.findall(value[:8192]):
        if (match := _MEDIA_TYPE.match(item)) and match[1] != "*/*":
            own = _CHARSET.search(item)
            if match[1].lower() != essence:
                essence, charset = match[1].lower(), own[0] if own else ""
            chosen = item.strip() + ("" if own else charset)
    return chosen


def digest_authorization(challenges: str, login: tuple[str, str], method: str, target: str) -> str:
    """The answer to the first Digest challenge (RFC 7616) that requests can answer; else empty."""
    from requests.auth import HTTPDigestAuth

    offers: list[tuple[str, dict[str, str]]] = []
    for item in _LIST_ITEM.findall(challenges[:8192]):
        name, _, value = item.partition("=")
        words = name.lower().split()
        if len(words) > 1 or (words and not value):
            offers.append((words[0], {}))
        if offers and words and value:
            offers[-1][1][words[-1]] = value.strip().removeprefix('"').removesuffix('"')
    auth: Any = HTTPDigestAuth(*login)
    auth.init_per_thread_state()
    for scheme, fields in offers:
        if scheme == "digest" and fields.keys() >= {"realm", "nonce"}:
            qop = {"qop": fields["qop"].replace(" ", "")} if "qop" in fields else {}
            auth._thread_local.chal = fields | qop
            if answer := auth.build_digest_header(method, target):
                return str(answer)
    return ""
