"""Undoes Content-Encoding a bounded piece at a time.

urllib3 can do this too, but takes a gzip or brotli stream that is cut short for a whole one.
"""

import itertools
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


def as_gzip_file(chunks: Iterable[bytes], content_encoding: str) -> Iterator[bytes]:
    """For a .gz file. Servers declare its own compression as a Content-Encoding, which must then stay."""
    if content_encoding.strip().lower() not in ("gzip", "x-gzip"):
        yield from decompressed(chunks, content_encoding)
        return
    read: list[bytes] = []

    def noted() -> Iterator[bytes]:
        for chunk in chunks:
            read.append(chunk)
            yield chunk

    start, pieces = _start(decompressed(noted(), content_encoding))
    is_packed_twice = start == b"\x1f\x8b"
    for piece in pieces:  # unpacked in either case, to notice a stream that is cut short
        yield piece if is_packed_twice else b"".join(read)
        read.clear()
    if not is_packed_twice:
        yield from read


def _start(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first two bytes, and all of them."""
    rest, head = iter(chunks), b""
    while len(head) < 2 and (chunk := next(rest, None)) is not None:
        head += chunk
    return head[:2], itertools.chain([head], rest)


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
    start, chunks = _start(chunks)
    has_wrapper = len(start) == 2 and start[0] & 0x8F == 8 and int.from_bytes(start) % 31 == 0  # RFC 1950
    yield from _members(chunks, lambda rest: None if rest else zlib.decompressobj(15 if has_wrapper else -15))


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
