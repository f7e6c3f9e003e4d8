"""The rules for values that make up a request: URLs, headers, cookies and bodies."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlsplit

from webfresh.config import template_rules
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import Reader, Rule, items, plain, text
from webfresh.util import redaction
from webfresh.util.urls import PLAIN_ORIGIN, basic_auth, login_of

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# They come along when headers are pasted from a browser, and were true only of that one request.
_SET_BY_THE_CLIENT = ("If-None-Match", "If-Modified-Since", "Content-Length", "Transfer-Encoding")
_ORDINARY_URL = re.compile(PLAIN_ORIGIN + "(?:/[!-~]*)?")


class Written(NamedTuple):
    """A text as the user wrote it, and with its variables expanded."""

    template: str
    value: str


class Payload(NamedTuple):
    form: str | None  # None if it is nested too deep for a form
    json: str


def address(reader: Reader, node: Node, schemes: tuple[str, ...] = ("http", "https", "file")) -> Written:
    template = text(node).strip()
    url = reader.expand(template, in_url=True).strip()
    if not _ORDINARY_URL.fullmatch(url) and (reader.needs_variables or "${" not in url):
        url = _checked(url, schemes)
    reader.secrets += redaction.in_url(url)
    if login := login_of(url):
        reader.secrets.append(("login", basic_auth(login).split()[1]))
    return Written(template, url)


def _checked(url: str, schemes: tuple[str, ...]) -> str:
    scheme, colon, rest = url.partition(":")
    if scheme.lower() == "ftp":
        raise ValueError("webfresh does not support ftp; the nearest thing is a command job that runs curl")
    if not colon or scheme.lower() not in schemes:
        raise ValueError(f"expected a URL that starts with {' or '.join(f'{each}://' for each in schemes)}")
    if _CONTROL.search(url) or re.search(r"\shttps?://", url):
        raise ValueError("expected one URL, on one line")
    try:
        parts = urlsplit(url)
        is_whole = scheme.lower() == "file" or (parts.hostname and " " not in parts.hostname and parts.port != 0)
    except ValueError:
        is_whole = False
    if not is_whole:
        raise ValueError("the URL has no valid host and port; write a / ? or # in a password as %2F, %3F or %23")
    return f"{scheme.lower()}:{rest}"


def _proxy(reader: Reader, node: Node) -> str:
    written = text(node).strip()
    if "://" not in reader.expand(written):
        node = Node(f"http://{written}", node.source, node.line)
    return address(reader, node, ("http", "https", "socks4", "socks4a", "socks5", "socks5h")).value


def _method(_: Reader, node: Node) -> str:
    method = text(node).strip().upper()
    if method not in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "REPORT", "QUERY"):
        raise ValueError(f"expected an HTTP method such as GET or POST, not {method[:20]!r}")
    return method


def _fields(reader: Reader, node: Node, what: str) -> dict[str, str]:
    found = {}
    for name, key, value in reader.entries(node, normalise=False):
        if reader.is_empty(value, name):
            continue
        try:
            found[name] = reader.expand(text(value)).strip()
            if not _TOKEN.fullmatch(name):
                raise ValueError(f"not a valid name for a {what}")
            if _CONTROL.search(found[name]) or (what == "cookie" and ";" in found[name]):
                raise ValueError(f"a {what} cannot hold a line break{' or a ;' if what == 'cookie' else ''}")
        except ValueError as error:
            reader.complain(key, f"{name}: {error}")
    return found


def _headers(reader: Reader, node: Node) -> dict[str, str]:
    written = _fields(reader, node, "header")
    headers = {name.title(): value for name, value in written.items()}
    if len(headers) < len(written):
        raise ValueError("two headers differ only in the case of their names")
    headers = {name: value for name, value in headers.items() if name not in _SET_BY_THE_CLIENT}
    for name, value in headers.items():
        if name == "Cookie":
            _note_cookies(reader, split_cookies(value))
        elif redaction.SENSITIVE_NAME.search(name) or name.endswith("-Key"):
            reader.secrets.append((name, value.split()[-1] if "Authorization" in name and value else value))
    return headers


def split_cookies(header: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in header.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if name.strip()}


def _cookies(reader: Reader, node: Node) -> dict[str, str]:
    cookies = _fields(reader, node, "cookie")
    _note_cookies(reader, cookies)
    return cookies


def _note_cookies(reader: Reader, cookies: dict[str, str]) -> None:
    from webfresh.fetch.http.cookie_file import is_secret

    reader.secrets += [pair for pair in cookies.items() if is_secret(*pair)]


def _pairs(reader: Reader, node: Node) -> list[tuple[str, str]]:
    """The fields of a form or query: from a mapping, whose values may be lists, or a list of pairs."""
    if isinstance(node.value, Pairs):
        entries = reader.entries(node, normalise=False)
        return [
            (name, text(each)) for name, _, value in entries for each in items(value) or [Node("", value.source, 0)]
        ]
    pairs = []
    for item in items(node):
        if isinstance(item.value, Pairs):
            pairs += _pairs(reader, item)
        elif len(both := items(item)) == 2:
            pairs.append((text(both[0]), text(both[1])))
        else:
            raise ValueError("expected `name: value` lines, or a list of [name, value]")
    return pairs


def _query(reader: Reader, node: Node) -> Written:
    if isinstance(node.value, str):
        template = node.value.strip().removeprefix("?")
        value = reader.expand(f"?{template}", in_url=True)[1:]
    else:
        pairs = _pairs(reader, node)
        template = "&".join(f"{quote_plus(name)}={quote_plus(each, safe='${}')}" for name, each in pairs)
        value = "&".join(f"{quote_plus(name)}={quote_plus(reader.expand(each))}" for name, each in pairs)
    reader.secrets += redaction.in_url(f"?{value}")
    return Written(template, value)


def _data(reader: Reader, node: Node) -> Payload:
    if isinstance(node.value, str):
        body = reader.expand(node.value)
        reader.secrets += redaction.in_url(f"?{body}")
        return Payload(body, body)
    value: Any = plain(reader, node, reader.expand)
    if isinstance(value, dict):
        reader.secrets += [
            (k, v) for k, v in value.items() if isinstance(v, str) and redaction.SENSITIVE_NAME.search(k)
        ]
    try:
        form = _query(reader, node).value
    except ValueError:
        form = None
    return Payload(form, json.dumps(value))


ROLES: dict[str, Rule] = {
    **template_rules.ROLES,
    "address": address,
    "web_address": lambda reader, node: address(reader, node, ("http", "https")).value,
    "proxy": _proxy,
    "method": _method,
    "headers": _headers,
    "cookies": _cookies,
    "query": _query,
    "data": _data,
}
