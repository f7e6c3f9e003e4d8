"""Feeds and sitemaps are often served as gzip files, with no Content-Encoding to say so."""

import gzip
import io
import zlib

from msgspec.structs import replace

from webfresh.errors import CheckError
from webfresh.extract.document import Document
from webfresh.util.text import human_size, read_at_most


def unpacked(document: Document) -> Document:
    if not (isinstance(document.content, bytes) and document.content.startswith(b"\x1f\x8b")):
        return document
    limit = document.job.max_size
    data = start_of(document.content, limit + 1)
    if len(data) > limit:
        raise CheckError(f"the unpacked file is larger than max_size ({human_size(limit)})")
    return replace(document, content=data)


def start_of(data: bytes, size: int) -> bytes:
    """The first bytes of a file that may be gzipped."""
    if not data.startswith(b"\x1f\x8b"):
        return data[:size]
    try:
        with gzip.open(io.BytesIO(data)) as file:
            return read_at_most(file, size)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error):
        raise CheckError("the gzip file is damaged or cut short") from None
