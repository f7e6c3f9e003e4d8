"""The rule for each `Role` that a type can name."""

import os
import re
from typing import Any

from webfresh import schedule
from webfresh.config import http_rules, pipelines
from webfresh.config.build import read_each
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import Reader, Rule, boolean, items, text, unknown
from webfresh.model.job import Margin
from webfresh.model.values import words

ENGINES = (
    "chromium", "firefox", "webkit", "chrome", "chrome-beta", "chrome-dev", "chrome-canary",
    "msedge", "msedge-beta", "msedge-dev", "msedge-canary",
)  # fmt: skip


def _credential(reader: Reader, node: Node) -> str:
    value = reader.expand(text(node))
    reader.secrets += [("secret", value), ("secret", value.partition(":")[2] if "://" not in value else "")]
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
        named[f"{scheme}-{twins + 1}" if twins else scheme] = url
    return named


def _path(_: Reader, node: Node) -> str:
    path = text(node).strip()
    if not path or re.search(r"[\x00-\x1f]", path):
        raise ValueError("expected a path; put one with backslashes in 'single quotes'")
    return node.source.resolve(path)


def _mirror(reader: Reader, node: Node) -> str:
    path, written = _path(reader, node), text(node).strip()
    # /dev/stdout leads to whatever file the output is going to, which would be replaced.
    if written == "-" or written.endswith(("/", os.sep)) or re.match(r"/(proc/|dev/(?!shm/))", path):
        raise ValueError("expected the path of a regular file; to print a job's content, use --test")
    return path


def _selector(_: Reader, node: Node) -> str:
    if comment := node.lost_comment():
        whole = f"{node.value or ''} {comment}".strip()
        raise ValueError(f'YAML reads {comment} as a comment; quote it: "{whole}"')
    return text(node).strip()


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
    return tuple(reader.expand(_command(reader, item)) if item.value else "" for item in items(node))


def _labels(_: Reader, node: Node) -> tuple[str, ...]:
    labels = text(node).split(",") if isinstance(node.value, str) else [text(item) for item in items(node)]
    return tuple(dict.fromkeys(" ".join(label.split()) for label in labels if label.strip()))


def _status_codes(reader: Reader, node: Node) -> tuple[str, ...]:
    codes = tuple(code.lower() for code in _labels(reader, node))
    for code in codes:
        if not re.fullmatch(r"[1-5](?:[0-9]{2}|xx)", code):
            raise ValueError(f"expected a status such as 404 or 5xx, not {code!r}")
    return codes


def _safeguard(_: Reader, node: Node) -> float | None:
    from webfresh.compare.diff.lines import SAFEGUARD

    if (flag := boolean(node)) is not None:
        return SAFEGUARD if flag else None
    word = text(node).strip().lower()
    if word != "disable_safeguard" and not re.fullmatch(r"0?\.[0-9]+|0|1(\.0*)?", word):
        raise ValueError(f"expected true, false, disable_safeguard or a share from 0 to 1, not {word!r}")
    return 0 if word == "disable_safeguard" else float(word)


def _margin(_: Reader, node: Node) -> Margin:
    if not (match := re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]+)?)\s*(%?)\s*", text(node))):
        raise ValueError(f"expected an amount such as 2.5, or a percentage such as 10%, not {text(node)!r}")
    return Margin(float(match[1]), bool(match[2]))


def _engine(_: Reader, node: Node) -> str:
    if (name := text(node).strip().lower()) not in ENGINES:
        raise ValueError(unknown("browser", name, ENGINES))
    return name


def _use_browser(reader: Reader, node: Node) -> bool | str:
    return _engine(reader, node) if (flag := boolean(node)) is None else flag


def _switches(reader: Reader, node: Node) -> tuple[str, ...]:
    # A switch can name a program to run, so it is trusted no more than a command.
    listed = [part for item in items(node) for part in re.split(r"[,\s]\s*(?=--)", _command(reader, item).strip())]
    return tuple("--" + switch.lstrip("-") for switch in listed)


def _cdp(reader: Reader, node: Node) -> str | None:
    if (flag := boolean(node)) is not None:
        return "http://127.0.0.1:9222" if flag else None
    return http_rules.address(reader, node, ("http", "https", "ws", "wss")).value


def _every(_: Reader, node: Node) -> Any:
    return None if text(node).strip().lower() == "always" else schedule.parse(text(node))


ROLES: dict[str, Rule] = {
    **http_rules.ROLES,
    **pipelines.ROLES,
    "secret": lambda reader, node: reader.expand(text(node)),
    "credential": _credential,
    "named_credentials": _named_credentials,
    "path": _path,
    "mirror": _mirror,
    "selector": _selector,
    "command": _command,
    "arguments": _arguments,
    "labels": _labels,
    "status_codes": _status_codes,
    "safeguard": _safeguard,
    "margin": _margin,
    "engine": _engine,
    "use_browser": _use_browser,
    "switches": _switches,
    "default_args": lambda reader, node: _switches(reader, node) if (flag := boolean(node)) is None else flag,
    "cdp": _cdp,
    "each": read_each,
    "screenshot": lambda reader, node: _selector(reader, node) if (flag := boolean(node)) is None else flag,
    "every": _every,
}
