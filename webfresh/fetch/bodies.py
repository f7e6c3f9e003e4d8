"""Collects a body within its size limit: in memory, or if it is large, on disk."""

import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO

from msgspec.structs import replace

from webfresh import mirror
from webfresh.errors import CheckError
from webfresh.model.responses import LARGE, Body, Spool, Staged, Staging
from webfresh.util.redaction import Secrets
from webfresh.util.text import digest, human_size

CHUNK = 1 << 18
_HELD_FOR_MIRROR = 1 << 20  # past these, a body goes to disk as it comes
_HELD = 16_000_000


def collect(
    chunks: Iterable[bytes], limit: int, staging: Staging | None, content_type: str = "", url: str = ""
) -> Body:
    most_held = _HELD_FOR_MIRROR if staging else _HELD
    pieces = limited(chunks, limit)
    held = io.BytesIO()
    for piece in pieces:
        held.write(piece)
        if held.tell() > most_held:
            body = _on_disk(itertools.chain([held.getvalue()], pieces), staging)
            return replace(body, content_type=content_type, url=url)
    data = held.getvalue()
    return Body(data, digest(data), len(data), content_type, url)


def limited(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise too_large(limit)
        yield chunk


def too_large(limit: int) -> CheckError:
    return CheckError(f"the body is larger than max_size ({human_size(limit)})")


def redacted(body: Body, secrets: Secrets, staging: Staging | None = None) -> Body:
    """The body as it is compared and stored. A mirror still gets the server's own bytes."""
    body = replace(body, url=secrets.redact(body.url), secrets=secrets.pairs)
    if not secrets.pairs:
        return body
    if body.first_sight:
        body = replace(body, first_sight=redacted(body.first_sight, secrets))
    served = body.loaded().data or b""
    data = secrets.redact_bytes(served)
    if data == served:
        return body
    if staging and not body.staged:
        body = replace(body, staged=_staged([served], staging).staged)
    return replace(body, data=data, digest=digest(data), size=len(data), spool=None)


def _on_disk(pieces: Iterable[bytes], staging: Staging | None) -> Body:
    if staging:
        return _staged(pieces, staging)
    import tempfile

    try:
        spool = Spool(tempfile.TemporaryFile())  # noqa: SIM115
        return replace(_written(pieces, spool.file), spool=spool)
    except OSError as error:
        raise mirror.cannot_write("a temporary file", error) from None


def _staged(pieces: Iterable[bytes], staging: Staging) -> Body:
    try:
        with mirror.open_staging(staging.path, staging.target) as file:
            body = _written(pieces, file)
            os.fsync(file.fileno())
        if body.size <= LARGE // 4:  # several downloads run at once, and each is held several times over
            with open(staging.path, "rb") as file:
                body = replace(body, data=file.read())
    except OSError as error:
        raise mirror.cannot_write(staging.target, error) from None
    return replace(body, staged=Staged(staging.path, body.digest))


def _written(pieces: Iterable[bytes], file: IO[bytes]) -> Body:
    sha256 = hashlib.sha256()
    for piece in pieces:
        sha256.update(piece)
        file.write(piece)
    file.flush()
    return Body(None, sha256.hexdigest(), file.tell())
