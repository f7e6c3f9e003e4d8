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
from webfresh.util.text import one_line, zstd

ACCEPTED = "gzip, br, zstd"
_PIECE = 1 << 20
_MOST_LAYERS = 3
_GZIP_START = b"\x1f\x8b"


def decompressed(chunks: Iterable[bytes], content_encoding: str) -> Iterable[bytes]:
    names = [name for name in map(str.strip, content_encoding.lower().split(",")) if name in _DECODERS]
    if len(names) > _MOST_LAYERS:
        raise CheckError("the body is compressed more than three times over")
    for name in reversed(names):
        chunks = _translated(_DECODERS[name](chunks), name)
    return chunks


def as_transferred(chunks: Iterable[bytes], transfer_encoding: str) -> Iterable[bytes]:
    """Undoes what `Transfer-Encoding` names besides `chunked`."""
    for name in map(str.strip, transfer_encoding.lower().split(",")):
        if name not in ("chunked", "identity", "", *_DECODERS):
            raise CheckError(f"the response has an unknown Transfer-Encoding: {one_line(name, 40)}")
    return decompressed(chunks, transfer_encoding)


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
    is_packed_twice = start == _GZIP_START
    for piece in pieces:  # unpacked in either case, to notice a stream that is cut short
        if is_packed_twice:
            yield piece
        else:
            yield from read
        read.clear()
    if not is_packed_twice:
        yield from read


def _start(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first two bytes, and all of them."""
    rest = iter(chunks)
    head = b""
    for chunk in rest:
        head += chunk
        if len(head) >= 2:
            break
    return head[:2], itertools.chain([head], rest)


def _translated(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from pieces
    except (zlib.error, brotli.error, zstd.ZstdError):
        raise CheckError(f"the body is not valid {name} data") from None


def _members(chunks: Iterable[bytes], new_decoder: Callable[[], Any], next_starts: bytes | None) -> Iterator[bytes]:
    """Compressed streams, one after another. What follows one is padding, unless it starts with `next_starts`."""
    decoder = None
    is_first = True
    for data in chunks:
        has_more = True
        while data or (decoder and has_more):
            if decoder is None:
                if not is_first and (next_starts is None or not data.startswith(next_starts)):
                    break
                decoder = new_decoder()
                is_first = False
            piece = decoder.decompress(data, _PIECE)
            yield piece
            has_more = len(piece) == _PIECE
            if decoder.eof:
                data = decoder.unused_data
                decoder = None
            else:
                data = getattr(decoder, "unconsumed_tail", b"")
    if decoder:
        raise cut_short()


def _gzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return _members(chunks, lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), _GZIP_START[:1])


def _zstd(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return _members(chunks, zstd.ZstdDecompressor, b"")


def _deflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    start, chunks = _start(chunks)
    has_wrapper = len(start) == 2 and start[0] & 0x8F == 8 and int.from_bytes(start) % 31 == 0  # RFC 1950
    bits = zlib.MAX_WBITS if has_wrapper else -zlib.MAX_WBITS
    yield from _members(chunks, lambda: zlib.decompressobj(bits), None)


def _brotli(chunks: Iterable[bytes]) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    is_empty = True
    for data in chunks:
        is_empty = False
        piece = decoder.process(data, output_buffer_limit=_PIECE)
        yield piece
        while not decoder.is_finished() and (piece or not decoder.can_accept_more_data()):
            piece = decoder.process(b"", output_buffer_limit=_PIECE)
            yield piece
    if not is_empty and not decoder.is_finished():
        raise cut_short()


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
