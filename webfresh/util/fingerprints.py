"""Fingerprints of a job's keys. They are stored, so a field that is added with a default must not change them."""

import hashlib
import json
from functools import cache
from typing import Any

import msgspec


def fingerprint_of(*values: object) -> str:
    """Of plain values and structs. The order of a mapping's keys plays no part."""
    return hashlib.blake2b(_encode(values).encode(), digest_size=8).hexdigest()


def _set_fields(struct: msgspec.Struct) -> dict[str, Any]:
    """Those that differ from their defaults."""
    fields = {}
    for name, default in _defaults(type(struct)):
        value = getattr(struct, name)
        if value != default:
            fields[name] = value
    return fields


@cache
def _defaults(kind: type[msgspec.Struct]) -> list[tuple[str, Any]]:
    defaults = []
    for field in msgspec.structs.fields(kind):
        if field.default_factory is msgspec.NODEFAULT:
            defaults.append((field.name, field.default))
        else:
            defaults.append((field.name, field.default_factory()))
    return defaults


_encode = json.JSONEncoder(sort_keys=True, default=_set_fields, check_circular=False).encode
