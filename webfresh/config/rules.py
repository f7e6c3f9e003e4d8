"""The rule for each `Role` that a type can name. A rule reads a node, and raises ValueError to refuse it."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlsplit

from webfresh import schedule
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import Reader, Rule, boolean, items, plain, text, unknown
from webfresh.model.job import Margin
from webfresh.model.values import normal, words
from webfresh.notify.templates import SAMPLE, Template, TemplateError, template_fields
from webfresh.util import redaction
from webfresh.util.urls import PLAIN_ORIGIN, basic_auth, login_of

ENGINES = (
    "chromium", "firefox", "webkit", "chrome", "chrome-beta", "chrome-dev", "chrome-canary",
    "msedge", "msedge-beta", "msedge-dev", "msedge-canary",
)  # fmt: skip
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "REPORT", "QUERY")
_VARIABLE = re.compile(r"\$?\$\{[A-Za-z_]\w*\}")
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


# Requests


def _address(reader: Reader, node: Node, schemes: tuple[str, ...] = ("http", "https", "file")) -> Written:
    template = text(node).strip()
    url = reader.expand(template, in_url=True).strip()
    if not _ORDINARY_URL.fullmatch(url) and (reader.needs_variables or "${" not in url):
        url = _checked(url, schemes)
    reader.secrets += redaction.in_url(url)
    login = login_of(url)
    if login:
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


def _web_address(reader: Reader, node: Node) -> str:
    return _address(reader, node, ("http", "https")).value


def _proxy(reader: Reader, node: Node) -> str:
    written = text(node).strip()
    if "://" not in reader.expand(written):
        node = node.holding(f"http://{written}")
    return _address(reader, node, ("http", "https", "socks4", "socks4a", "socks5", "socks5h")).value


def _method(_: Reader, node: Node) -> str:
    method = text(node).strip().upper()
    if method not in _METHODS:
        raise ValueError(f"expected an HTTP method such as GET or POST, not {method[:20]!r}")
    return method


def _fields(reader: Reader, node: Node, what: str) -> dict[str, str]:
    """Headers or cookies."""
    found = {}
    for name, key, value in reader.entries(node, normalise=False):
        if reader.is_empty(value, name):
            continue
        try:
            found[name] = reader.expand(text(value)).strip()
            if not _TOKEN.fullmatch(name):
                raise ValueError(f"not a valid name for a {what}")
            if what == "cookie" and (_CONTROL.search(found[name]) or ";" in found[name]):
                raise ValueError("a cookie cannot hold a line break or a ;")
            if _CONTROL.search(found[name]):
                raise ValueError("a header cannot hold a line break")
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
        elif "Authorization" in name and value:
            reader.secrets.append((name, value.split()[-1]))  # less the scheme
        elif redaction.SENSITIVE_NAME.search(name) or name.endswith("-Key"):
            reader.secrets.append((name, value))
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
    pairs = []
    if isinstance(node.value, Pairs):
        for name, _, value in reader.entries(node, normalise=False):
            texts = [text(each) for each in items(value)] or [""]
            pairs += [(name, each) for each in texts]
        return pairs
    for item in items(node):
        if isinstance(item.value, Pairs):
            pairs += _pairs(reader, item)
        elif len(items(item)) == 2:
            key, value = items(item)
            pairs.append((text(key), text(value)))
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
        for name, each in value.items():
            if isinstance(each, str) and redaction.SENSITIVE_NAME.search(name):
                reader.secrets.append((name, each))
    try:
        form = _query(reader, node).value
    except ValueError:
        form = None
    return Payload(form, json.dumps(value))


# Secrets, files and commands


def _secret(reader: Reader, node: Node) -> str:
    return reader.expand(text(node))


def _credential(reader: Reader, node: Node) -> str:
    value = _secret(reader, node)
    reader.secrets.append(("secret", value))
    if "://" not in value:  # it may be `user:password`
        reader.secrets.append(("secret", value.partition(":")[2]))
    return value


def _named_credentials(reader: Reader, node: Node) -> dict[str, str]:
    """Apprise URLs by name. Those in a list are named after their service: tgram, tgram-2."""
    if isinstance(node.value, Pairs):
        return {name: _credential(reader, value).strip() for name, _, value in reader.entries(node)}
    named: dict[str, str] = {}
    for item in items(node):
        url = _credential(reader, item).strip()
        scheme, mark, _ = url.lower().partition("://")
        if not mark or not scheme.isalnum():
            raise ValueError("expected an Apprise URL, such as ntfy://topic")
        twins = sum(name.partition("-")[0] == scheme for name in named)
        if twins:
            named[f"{scheme}-{twins + 1}"] = url
        else:
            named[scheme] = url
    return named


def _path(_: Reader, node: Node) -> str:
    path = text(node).strip()
    if not path or re.search(r"[\x00-\x1f]", path):
        raise ValueError("expected a path; put one with backslashes in 'single quotes'")
    return node.source.resolve(path)


def _mirror(reader: Reader, node: Node) -> str:
    path = _path(reader, node)
    written = text(node).strip()
    # /dev/stdout leads to whatever file the output is going to, which would be replaced.
    if written == "-" or written.endswith(("/", os.sep)) or re.match(r"/(proc/|dev/(?!shm/))", path):
        raise ValueError("expected the path of a regular file; to print a job's content, use --test")
    return path


def _command(_: Reader, node: Node) -> str:
    if node.source.others_can_write:
        raise ValueError(
            "others can write this file, so its commands are not run; own it, and chmod go-w it and its folder"
        )
    if not text(node).strip() or "\0" in text(node):
        raise ValueError("expected a command")
    return text(node)


def _arguments(reader: Reader, node: Node) -> tuple[str, ...]:
    """A command as a list of words, or as a line to split."""
    if isinstance(node.value, str):
        return tuple(map(reader.expand, words(_command(reader, node))))
    arguments = []
    for item in items(node):
        if item.value:
            arguments.append(reader.expand(_command(reader, item)))
        else:
            arguments.append("")
    return tuple(arguments)


# Comparing, alerting and the browser


def _selector(_: Reader, node: Node) -> str:
    comment = node.lost_comment()
    if comment:
        whole = f"{node.value or ''} {comment}".strip()
        raise ValueError(f'YAML reads {comment} as a comment; quote it: "{whole}"')
    return text(node).strip()


def _labels(_: Reader, node: Node) -> tuple[str, ...]:
    if isinstance(node.value, str):
        labels = node.value.split(",")
    else:
        labels = [text(item) for item in items(node)]
    return tuple(dict.fromkeys(" ".join(label.split()) for label in labels if label.strip()))


def _status_codes(reader: Reader, node: Node) -> tuple[str, ...]:
    codes = tuple(code.lower() for code in _labels(reader, node))
    for code in codes:
        if not re.fullmatch(r"[1-5](?:[0-9]{2}|xx)", code):
            raise ValueError(f"expected a status such as 404 or 5xx, not {code!r}")
    return codes


def _rule_names(reader: Reader, node: Node) -> tuple[str, ...]:
    from webfresh.compare.judging import reasons

    names = tuple(normal(name).replace("_", "-").replace(" ", "-") for name in _labels(reader, node))
    for name in names:
        if name not in reasons():
            raise ValueError(unknown("rule", name, reasons()))
    return names


def _safeguard(_: Reader, node: Node) -> float | None:
    from webfresh.compare.diff.unified import SAFEGUARD

    if boolean(node):
        return SAFEGUARD
    if boolean(node) is False:
        return None
    word = text(node).strip().lower()
    if word == "disable_safeguard":
        return 0
    if not re.fullmatch(r"0?\.[0-9]+|0|1(\.0*)?", word):
        raise ValueError(f"expected true, false, disable_safeguard or a share from 0 to 1, not {word!r}")
    return float(word)


def _margin(_: Reader, node: Node) -> Margin:
    match = re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]+)?)\s*(%?)\s*", text(node))
    if not match:
        raise ValueError(f"expected an amount such as 2.5, or a percentage such as 10%, not {text(node)!r}")
    return Margin(float(match[1]), bool(match[2]))


def _engine(_: Reader, node: Node) -> str:
    name = text(node).strip().lower()
    if name not in ENGINES:
        raise ValueError(unknown("browser", name, ENGINES))
    return name


def _flag_or(rule: Rule) -> Rule:
    """For a key that takes true or false as well."""

    def read(reader: Reader, node: Node) -> Any:
        flag = boolean(node)
        if flag is None:
            return rule(reader, node)
        return flag

    return read


def _switches(reader: Reader, node: Node) -> tuple[str, ...]:
    # A switch can name a program to run, so it is trusted no more than a command.
    listed = [part for item in items(node) for part in re.split(r"[,\s]\s*(?=--)", _command(reader, item).strip())]
    return tuple("--" + switch.lstrip("-") for switch in listed)


def _cdp(reader: Reader, node: Node) -> str | None:
    if boolean(node):
        return "http://127.0.0.1:9222"
    if boolean(node) is False:
        return None
    return _address(reader, node, ("http", "https", "ws", "wss")).value


def _every(_: Reader, node: Node) -> Any:
    if text(node).strip().lower() == "always":
        return None
    return schedule.parse(text(node))


# A channel's templates


def _template(reader: Reader, node: Node, fields: Mapping[str, Any]) -> Any:
    constants: dict[str, str] = {}

    def constant(match: re.Match[str]) -> str:
        name = f"_{len(constants)}"
        constants[name] = reader.expand(match[0])
        return f"{{{{ {name} }}}}"

    try:
        return Template(_VARIABLE.sub(constant, text(node)), node.where, fields, constants)
    except TemplateError as error:
        place = node.holding(None)
        first_line = "".join(node.source.lines[node.line - 1 : node.line])
        if re.search(r":\s+\|[-+0-9]*\s*(#.*)?$", first_line):  # a block has its own lines
            place.line += error.line
        return reader.complain(place, str(error))


def _alert_template(reader: Reader, node: Node) -> Any:
    return _template(reader, node, template_fields(SAMPLE))


def _request_template(reader: Reader, node: Node) -> Any:
    from webfresh.notify.webhooks import request_fields

    return _template(reader, node, request_fields([SAMPLE], "A subject", "A text"))


def _header_templates(reader: Reader, node: Node) -> dict[str, Template]:
    before = len(reader.problems)
    valid = _headers(reader, node)  # this notes the secrets too
    if len(reader.problems) > before:
        return {}
    entries = reader.entries(node, normalise=False)
    return {name.title(): _request_template(reader, value) for name, _, value in entries if name.title() in valid}


ROLES: dict[str, Rule] = {
    "address": _address,
    "web_address": _web_address,
    "proxy": _proxy,
    "method": _method,
    "headers": _headers,
    "cookies": _cookies,
    "query": _query,
    "data": _data,
    "secret": _secret,
    "credential": _credential,
    "named_credentials": _named_credentials,
    "path": _path,
    "mirror": _mirror,
    "command": _command,
    "arguments": _arguments,
    "selector": _selector,
    "labels": _labels,
    "status_codes": _status_codes,
    "rule_names": _rule_names,
    "safeguard": _safeguard,
    "margin": _margin,
    "every": _every,
    "engine": _engine,
    "use_browser": _flag_or(_engine),
    "switches": _switches,
    "default_args": _flag_or(_switches),
    "screenshot": _flag_or(_selector),
    "cdp": _cdp,
    "template": _alert_template,
    "body_template": _request_template,
    "header_templates": _header_templates,
}
