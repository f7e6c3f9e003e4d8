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
    return {name: value for name, default in _defaults(type(struct)) if (value := getattr(struct, name)) != default}


@cache
def _defaults(kind: type[msgspec.Struct]) -> list[tuple[str, Any]]:
    return [
        (field.name, field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory())
        for field in msgspec.structs.fields(kind)
    ]


_encode = json.JSONEncoder(sort_keys=True, default=_set_fields, check_circular=False).encode
