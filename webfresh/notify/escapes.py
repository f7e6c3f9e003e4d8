"""How a template's values are written in each format, so that a site's text stays text."""

import html
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from webfresh.notify.templates import Escape, Json, Trusted
from webfresh.report.text import defuse
from webfresh.util.text import encode, one_line, printable

_MARKDOWN = re.compile(r"(?P<url>https?://[^\s<>()\[\]`]+)|[\\`*_~|#\[\]<>]|^[-+](?= )", re.M)


def plain(value: Any, quotes: str = "") -> str:
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    return "" if value is None else printable(str(value))


def _markup(escape: Callable[[str, str], str]) -> Escape:
    return lambda value, quotes: value if isinstance(value, Trusted) else escape(defuse(plain(value)), quotes)


def _in_markdown(text: str, quotes: str) -> str:
    if "`" in quotes:  # in code, where a backslash would show
        return text.replace("`", "\u02cb")
    return _MARKDOWN.sub(lambda match: match["url"] or f"\\{match[0]}", text)


chat = _markup(lambda text, _: text)
markdown = _markup(_in_markdown)
slack = _markup(lambda text, _: html.escape(text, quote=False))


def header(value: Any, quotes: str) -> str:
    return value if isinstance(value, Trusted) and value.isprintable() else one_line(plain(value), 1000)


def body(content_type: str, markup: Escape | None) -> Escape:
    """For a request's body of this type, whose texts are in this chat markup, if any."""
    kind = content_type.partition(";")[0].strip().lower()

    def text(value: Any, quotes: str) -> str:
        return markup(value, quotes) if markup else value if isinstance(value, str) else plain(value)

    def throughout(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: throughout(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [throughout(each) for each in value]
        return value if isinstance(value, int | float | None) else text(value, "")

    def in_json(value: Any, quotes: str) -> str:
        if '"' in quotes:
            return json.dumps(text(value, quotes), ensure_ascii=False)[1:-1]
        return json.dumps(throughout(json.loads(value) if isinstance(value, Json) else value), ensure_ascii=False)

    if is_json(kind):
        return in_json
    if kind == "application/x-www-form-urlencoded":
        return lambda value, quotes: quote_plus(encode(text(value, quotes)))
    if kind.endswith(("xml", "/html")):
        return lambda value, quotes: html.escape(printable(text(value, quotes)))
    if kind in ("text/plain", "text/markdown"):
        return markdown if kind == "text/markdown" else text
    raise ValueError(f"text cannot be escaped for {kind}; the body can be JSON, a form, XML, HTML, Markdown or plain")


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().endswith("json")
