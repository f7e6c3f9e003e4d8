"""Filters that show bytes as text."""

import hashlib
from base64 import a85encode, b64encode

_DOTS = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


def sha1sum(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def sha256sum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hexdump(data: bytes) -> str:
    rows = (data[start : start + 16] for start in range(0, len(data), 16))
    return "\n".join(f"{row.hex(' '):47}  {row.translate(_DOTS).decode()}" for row in rows)


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def ascii85(data: bytes) -> str:
    return a85encode(data).decode()
