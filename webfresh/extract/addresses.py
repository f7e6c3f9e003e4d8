"""E-mail addresses that Cloudflare has obfuscated, with a new key at each request."""

import html
import re

_HEX = r"((?:[0-9a-f]{2}){2,}+)"
_TEXT = re.compile(rf"""<(a|span|template)\s[^<>]*?data-cfemail=["']?{_HEX}[^<>]*+>[^<]*+</\1>""", re.I)
_LINK = re.compile(rf"""href=(["']?)[^"'<>\s]{{0,300}}?/cdn-cgi/l/email-protection#{_HEX}\1""")


def with_plain_addresses(source: str) -> str:
    if "data-cfemail" in source:
        source = _TEXT.sub(lambda match: _decode(match[2]), source)
    if "/email-protection#" in source:
        source = _LINK.sub(lambda match: f'href="mailto:{_decode(match[2])}"', source)
    return source


def _decode(digits: str) -> str:
    """The first byte is the key, and each of the others is XORed with it."""
    key, *rest = bytes.fromhex(digits)
    return html.escape(html.unescape(bytes(byte ^ key for byte in rest).decode(errors="replace")))
