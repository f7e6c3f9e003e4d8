"""Collects a body within its size limit: in memory, or in a file beside its mirror."""

import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator

from webfresh import mirror
from webfresh.errors import CheckError
from webfresh.model.responses import LARGE, Body, Staged, Staging
from webfresh.util.text import digest, human_size

CHUNK = 1 << 18
_HELD = 1 << 20  # a mirror's body past this goes to disk as it comes


def collect(
    chunks: Iterable[bytes], limit: int, staging: Staging | None, content_type: str = "", url: str = ""
) -> Body:
    held, pieces = io.BytesIO(), limited(chunks, limit)
    for piece in pieces:
        held.write(piece)
        if staging and held.tell() > _HELD:
            return _to_disk(itertools.chain([held.getvalue()], pieces), staging, content_type, url)
    data = held.getvalue()
    return Body(data, digest(data), len(data), content_type, url)


def limited(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    left = limit
    for chunk in chunks:
        if (left := left - len(chunk)) < 0:
            raise too_large(limit)
        yield chunk


def too_large(limit: int) -> CheckError:
    return CheckError(f"the body is larger than max_size ({human_size(limit)})")


def _to_disk(pieces: Iterable[bytes], staging: Staging, content_type: str, url: str) -> Body:
    sha256 = hashlib.sha256()
    try:
        with mirror.open_staging(staging.path, staging.target) as file:
            for piece in pieces:
                sha256.update(piece)
                file.write(piece)
            size = file.tell()
            file.flush()
            os.fsync(file.fileno())
        data = None
        if size <= LARGE // 4:  # several downloads run at once, and each is held several times over
            with open(staging.path, "rb") as file:
                data = file.read()
    except OSError as error:
        raise mirror.cannot_write(staging.target, error) from None
    return Body(data, sha256.hexdigest(), size, content_type, url, Staged(staging.path, sha256.hexdigest()))
