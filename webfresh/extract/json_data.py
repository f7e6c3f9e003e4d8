"""Reading JSON, and querying it with jq."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from webfresh.errors import CheckError, NothingMatched
from webfresh.util import jsontext
from webfresh.util.text import one_line

_JSONP = re.compile(r"\s*+(?:/\*\*/\s*+)?[\w$.]++\s*+\((.+)\)[\s;]*+", re.S)
# An escaped backslash, a whole pair, or half of one.
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))", re.I)


def load_json(text: str, parse: Callable[[str], Any] = json.loads) -> Any:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise CheckError(f"this is not JSON: {error.msg.lower()} at {place}") from None


def valid_query(query: str) -> str:
    _program(query)
    return query


def run_query(text: str, query: str) -> list[Any]:
    """The values that a jq program gives. Raises NothingMatched if there are none but null."""
    # As JSON text, since the binding would round long numbers, and two ids could become one.
    program = _program(f"({query}\n) | tojson")
    outputs = program.input_text(_with_every_key(without_lone_surrogates(text)))
    results: list[Any] = jsontext.read(f"[{','.join(outputs)}]")
    if not results:
        raise NothingMatched(f"{query!r} gives nothing")
    if all(result is None for result in results):
        raise NothingMatched(f"{query!r} gives null")
    return results


def run_query_on_embedded(text: str, query: str) -> list[Any]:
    """On JSON, a JSONP call, or else the first script or body of a page in which the program finds something."""
    call = _JSONP.fullmatch(text)
    if call:
        return run_query(call[1], query)
    if text.lstrip().startswith(("{", "[")):
        return run_query(text, query)
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(text)
    for holder in (*page.css("script"), *page.css("body")):
        data = holder.text().strip()
        if data.startswith(("{", "[")):
            with suppress(ValueError, CheckError):
                return run_query(data, query)
    raise NothingMatched(f"the page has no JSON in which {query!r} finds something")


def without_lone_surrogates(text: str) -> str:
    """A text that was cut inside an emoji ends in one. jq and YAML refuse it, so its escape is spelt out."""
    if "\\u" not in text:
        return text
    return _SURROGATES.sub(_spelt_out, text)


def _spelt_out(escape: re.Match[str]) -> str:
    if escape[1]:
        return f"\\{escape[0]}"
    return escape[0]


@lru_cache(maxsize=1024)
def _program(query: str) -> Any:
    import jq

    try:
        return jq.compile(query)
    except ValueError as error:
        said = re.sub(r"^jq: error: | at <top-level>.*", "", str(error), flags=re.S)
        raise ValueError(f"{query!r} is not a valid jq program: {one_line(said)}") from None


def _with_every_key(text: str) -> str:
    """jq keeps only the last value of a repeated key."""
    # A quick parser first: if it writes as many colons as it read, it has dropped no key.
    with suppress(msgspec.DecodeError, RecursionError):
        if msgspec.json.encode(msgspec.json.decode(text)).count(b":") == text.count(":"):
            return text
    with suppress(ValueError, RecursionError):  # jq reads more than JSON, and has its own words for the rest
        return jsontext.write(jsontext.read_all(text))
    return text
