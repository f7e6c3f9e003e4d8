"""Undoes Content-Encoding a bounded piece at a time.

urllib3 can do this too, but takes a gzip or brotli stream that is cut short for a whole one.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import brotli

from webfresh.errors import CheckError
from webfresh.fetch.http.errors import cut_short
from webfresh.util.text import zstd

ACCEPTED = "gzip, br, zstd"
_PIECE = 1 << 20


def decompressed(chunks: Iterable[bytes], content_encoding: str) -> Iterable[bytes]:
    names = [name for name in map(str.strip, content_encoding.lower().split(",")) if name in _DECODERS]
    if len(names) > 3:
        raise CheckError("the body is compressed more than three times over")
    for name in reversed(names):
        chunks = _translated(_DECODERS[name](chunks), name)
    return chunks


def _translated(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from pieces
    except (zlib.error, brotli.error, zstd.ZstdError):
        raise CheckError(f"the body is not valid {name} data") from None


def _members(chunks: Iterable[bytes], start: Callable[[bytes], Any]) -> Iterator[bytes]:
    """Compressed streams, one after another. `start` gives a decoder for one, or None for padding."""
    decoder, is_first = None, True
    for data in chunks:
        has_more = True
        while data or (decoder and has_more):
            if decoder is None and (decoder := start(data if not is_first else b"")) is None:
                break
            is_first = False
            piece = decoder.decompress(data, _PIECE)
            yield piece
            has_more = len(piece) == _PIECE
            if decoder.eof:
                data, decoder = decoder.unused_data, None
            else:
                data = getattr(decoder, "unconsumed_tail", b"")
    if decoder:
        raise cut_short()


def _gzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return _members(chunks, lambda rest: zlib.decompressobj(31) if rest[:1] in (b"", b"\x1f") else None)


def _zstd(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return _members(chunks, lambda _: zstd.ZstdDecompressor())


def _deflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return _members(chunks, lambda rest: None if rest else zlib.decompressobj())


def _brotli(chunks: Iterable[bytes]) -> Iterator[bytes]:
    decoder, is_empty = brotli.Decompressor(), True
    for data in chunks:
        is_empty = False
        yield (piece := decoder.process(data, output_buffer_limit=_PIECE))
        while not decoder.is_finished() and (piece or not decoder.can_accept_more_data()):
            yield (piece := decoder.process(b"", output_buffer_limit=_PIECE))
    if not is_empty and not decoder.is_finished():
        raise cut_short()


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
