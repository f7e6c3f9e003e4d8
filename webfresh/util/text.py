"""Bytes to text, text made safe to show, and the digests and compression used for storage."""

import codecs
import hashlib
import io
import re
import sys
from collections.abc import Iterable
from typing import IO

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_BIDI = "\u202a-\u202e\u2066-\u2069"  # embeddings, overrides and isolates
# Those, C0 and C1 controls, line separators, and what UTF-8 or XML cannot hold.
_CONTROLS = f"{_BIDI}\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff"
_ISOLATE, _END_ISOLATE = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"
# An isolate that is closed within its line, and holds no control, can steer nothing around it.
_UNPRINTABLE = re.compile(f"[{_CONTROLS}](?:(?<={_ISOLATE})[^\n{_CONTROLS}]*+{_END_ISOLATE})?")
_BIDI_MARK = re.compile(f"[{_BIDI}](?:(?<={_ISOLATE})[^{_CONTROLS}]*+{_END_ISOLATE})?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]")
_LONGEST_JOINED = 40  # characters of a joined word or an emoji sequence
_MOST_STRAYS = 8  # bytes that are not UTF-8, in a body that still counts as UTF-8
_TAG = re.compile(r"<[^<>]*>")
_PACKING: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1").translate(_WINDOWS_1252), error.end


# Stray bytes are mostly windows-1252. Each is a character of its own there, where U+FFFD would hide a change.
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)}
codecs.register_error("webfresh.stray", _as_windows_1252)


def decode(data: bytes, content_type: str = "", encoding: str | None = None) -> str:
    """The text of a body, with `\\n` for line ends."""
    text = None
    if not encoding:
        encoding, text = _detect(data, content_type)
    if text is None or "\ufffd" in text:
        text = storable(data.decode(encoding, "webfresh.stray"))
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text.removeprefix("\ufeff")


def _detect(data: bytes, content_type: str) -> tuple[str, str]:
    """The encoding, and the text by it."""
    from w3lib import encoding

    if content_type.endswith("json"):
        content_type += "; charset=utf-8"  # RFC 8259; a <meta> inside a string says nothing
    declared = (
        encoding.read_bom(data)[0]
        or encoding.http_content_type_encoding(content_type)
        or encoding.html_body_declared_encoding(data)
    )
    if declared:
        return declared, encoding.to_unicode(data, declared)  # knows more of GBK and EUC-JP than Python does
    text = encoding.to_unicode(data, "utf-8")
    # The library would guess at the first stray byte, and so read a whole page anew.
    strays = text.count("\ufffd")
    if strays > _MOST_STRAYS and 2 * strays > len(text) - len(text.encode("ascii", "ignore")):
        return encoding.html_to_unicode(None, data)
    return "utf-8", text


def encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def storable(text: str) -> str:
    """With halves of surrogate pairs spelt out. JSON can hold them, and UTF-8 cannot."""
    if text.isascii():
        return text
    return encode(text).decode()


def looks_like_xml(text: str) -> bool:
    start = text[:2000].lstrip().lower()
    return bool(re.match(r"<\?xml|<(rss|feed|rdf:rdf)\b|<[\w:.-]+\s[^>]*xmlns", start)) and "<html" not in start


def strip_tags(markup: str) -> str:
    """The text of some markup, with nothing in place of its tags."""
    import html

    return html.unescape(_TAG.sub("", markup))


def read_at_most(file: IO[bytes], limit: int) -> bytes:
    """Unlike `file.read(limit)`, this does not set the whole limit aside first."""
    held = io.BytesIO()
    while chunk := file.read(min(limit - held.tell(), 1 << 18)):
        held.write(chunk)
    return held.getvalue()


def printable(text: str) -> str:
    """Spell out the characters that could steer a terminal or break a document."""
    if text.isascii() and text.isprintable():
        return text
    return _UNPRINTABLE.sub(_spelt_out, text)


def _spelt_out(match: re.Match[str]) -> str:
    if len(match[0]) > 1:
        return match[0]
    return match[0].encode("unicode_escape").decode()


def without_bidi_marks(text: str) -> str:
    """Less the controls of direction that `printable` would spell out."""
    if text.isascii():
        return text
    return _BIDI_MARK.sub(lambda match: match[0] * (len(match[0]) > 1), text)


def isolated(text: str) -> str:
    """A part of a left-to-right line. If it is written from the right, it keeps its place in the line all the same."""
    if not _RIGHT_TO_LEFT.search(text):
        return text
    # HTML's dir=auto looks inside isolates, and so needs the mark.
    return f"\N{LEFT-TO-RIGHT MARK}{_ISOLATE}{re.sub(f'[{_BIDI}]', '', text)}{_END_ISOLATE}"


def one_line(text: str, limit: int = 300) -> str:
    line = printable(" ".join(without_bidi_marks(text).split()))
    if len(line) <= limit:
        return line
    line = line[: cut_before(line, limit - 1)]
    if line.count(_ISOLATE) > line.count(_END_ISOLATE):
        return line[: cut_before(line, limit - 2)] + "…" + _END_ISOLATE
    return line + "…"


def cut_before(text: str, place: int) -> int:
    """The last place up to this one where a cut splits no grapheme, and no word that is joined with ZWNJ."""
    if not 0 < place < len(text) or text.isascii():
        return place
    import regex

    start = max(place - _LONGEST_JOINED, 0)
    end = place + _LONGEST_JOINED
    for word in regex.finditer(r"\w+\u200c\w+", text, pos=start, endpos=end):
        if 0 < word.start() < place < word.end():
            return int(word.start())
    cuts = (each.start() for each in regex.finditer(r"\X", text, pos=start, endpos=end))
    return int(max(cut for cut in cuts if cut <= place))


def without_matches(patterns: Iterable[str], text: str) -> str:
    for pattern in patterns:
        text = re.sub(pattern, _kept, text, flags=re.M)
    return text


def _kept(match: re.Match[str]) -> str:
    """A pattern with a group named `ignore` drops only that."""
    if "ignore" not in match.re.groupindex:
        return ""
    start, end = match.span("ignore")
    if start < 0:
        return match[0]
    return match.string[match.start() : start] + match.string[end : match.end()]


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def human_size(count: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if count < 1000:
            return f"{count:.4g} {unit}"
        count /= 1000
    return f"{count:.4g} GB"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(*parts: object) -> str:
    """A short, steady name for plain values, to notice when they change."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def pack(data: bytes) -> bytes:
    return zstd.compress(data, options=_PACKING)


def unpack(data: bytes) -> bytes:
    return zstd.decompress(data)


def unpacked_size(data: bytes) -> int:
    """0 if it is damaged, which `unpack` will report."""
    try:
        return zstd.get_frame_info(data).decompressed_size or 0
    except zstd.ZstdError:
        return 0
