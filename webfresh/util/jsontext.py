"""JSON, read and written without losing a difference: long decimals stay whole, and so do repeated keys."""

import json
import os
from decimal import Decimal
from typing import Any


def _number(literal: str) -> float | Decimal:
    """A float, unless that would round it."""
    number = float(literal)
    is_short = len(literal) < 16 and 1e-300 < abs(number) < 1e300  # a float holds any 15 digits
    if is_short or repr(number) == literal or Decimal(repr(number)) == Decimal(literal):
        return number
    return Decimal(literal)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """As in every other reader, a repeated key has its last value. The others follow as `key#1`, `key#2` and so on."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        counts: dict[str, int] = {}
        last = {key: repr(value) for key, value in fields.items()}
        for key, value in pairs:
            if repr(value) != last[key]:
                name = key
                while name in fields:
                    counts[key] = counts.get(key, 0) + 1
                    name = f"{key}#{counts[key]}"
                fields[name] = value
    return fields


read = json.JSONDecoder(parse_float=_number, object_pairs_hook=_object).decode


def read_all(text: str) -> list[Any]:
    """One value, or one on each line, as `jq` leaves them."""
    try:
        return [read(text)]
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        try:
            return [read(line) for line in text.split("\n") if line.strip()]
        except ValueError:
            raise error from None


def write(values: list[Any], *, indent: int | None = None, sort_keys: bool = False) -> str:
    """Each value starts a line. What JSON has no type for, such as a date from YAML, is written as a string."""
    # The encoder cannot be given a number as text, so it gets a string whose quotes are marked for removal.
    mark = os.urandom(12).hex()

    def other(value: object) -> str:
        if isinstance(value, Decimal):
            return f"{mark}{value}{mark}"
        return str(value)

    encoder = json.JSONEncoder(ensure_ascii=False, indent=indent, sort_keys=sort_keys, skipkeys=True, default=other)
    text = "\n".join(map(encoder.encode, values))
    return text.replace(f'"{mark}', "").replace(f'{mark}"', "")
