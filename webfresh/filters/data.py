"""Filters on JSON."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from webfresh.errors import CheckError, NothingMatched
from webfresh.model.values import Count, Parsed
from webfresh.util import jsontext
from webfresh.util.text import one_line

# An escaped backslash, a whole pair, or half of one.
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))", re.I)


def load_json(text: str, parse: Callable[[str], Any] = json.loads) -> Any:
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        raise CheckError(
            f"this is not JSON: {error.msg.lower()} at line {error.lineno}, column {error.colno}"
        ) from None


def format_json(text: str, indentation: Count = 4, *, sort_keys: bool = False) -> str:
    return jsontext.write(load_json(text, jsontext.read_all), indent=min(indentation, 16), sort_keys=sort_keys)


def jsontoyaml(text: str, indentation: Count = 2) -> str:
    import yaml

    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(Decimal, lambda self, number: self.represent_scalar("tag:yaml.org,2002:float", str(number)))
    values = load_json(_without_lone_surrogates(text), jsontext.read_all)
    return yaml.dump_all(values, Dumper=dumper, indent=indentation, allow_unicode=True, width=10**9)


@lru_cache(maxsize=1024)
def _program(query: str) -> Any:
    try:
        import jq as libjq

        return libjq.compile(query)
    except ValueError as error:
        said = re.sub(r"^jq: error: | at <top-level>.*", "", str(error), flags=re.S)
        raise ValueError(f"{query!r} is not a valid jq program: {one_line(said)}") from None


def valid_query(query: str) -> str:
    _program(query)
    return query


def jq(text: str, query: Annotated[str, Parsed(valid_query)]) -> str:
    # As JSON text, since the binding would round long numbers, and two ids could become one.
    program = _program(f"({query}\n) | tojson")
    results = jsontext.read(f"[{','.join(program.input_text(_with_every_key(_without_lone_surrogates(text))))}]")
    if all(result is None for result in results):
        raise NothingMatched(f"{query!r} gives {'null' if results else 'nothing'}")
    return jsontext.write(results)


def _without_lone_surrogates(text: str) -> str:
    """A text that was cut inside an emoji ends in one. jq and YAML refuse it, so its escape is spelt out."""
    return _SURROGATES.sub(lambda match: f"\\{match[0]}" if match[1] else match[0], text) if "\\u" in text else text


def _with_every_key(text: str) -> str:
    """jq keeps only the last value of a repeated key."""
    # A quick parser first: if it writes as many colons as it read, it has dropped no key.
    with suppress(msgspec.DecodeError, RecursionError):
        if msgspec.json.encode(msgspec.json.decode(text)).count(b":") == text.count(":"):
            return text
    with suppress(ValueError, RecursionError):  # jq reads more than JSON, and has its own words for the rest
        return jsontext.write(jsontext.read_all(text))
    return text
