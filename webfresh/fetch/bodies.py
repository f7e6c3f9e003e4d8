"""Collects a body within the job's size limit: in memory, or in a file beside its mirror."""

import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator

from webfresh import mirror
from webfresh.errors import CheckError
from webfresh.job import Job
from webfresh.model import LARGE, Body, Staged
from webfresh.text import digest, human_size

CHUNK = 1 << 18
_HELD = 1 << 20  # a mirror's body past this goes to disk as it comes


def collect(chunks: Iterable[bytes], job: Job, staging: str | None, content_type: str = "", url: str = "") -> Body:
    held, pieces = io.BytesIO(), limited(chunks, job)
    for piece in pieces:
        held.write(piece)
        if staging and held.tell() > _HELD:
            return _to_disk(itertools.chain([held.getvalue()], pieces), job, staging, content_type, url)
    data = held.getvalue()
    return Body(data, digest(data), len(data), content_type, url)


def limited(chunks: Iterable[bytes], job: Job) -> Iterator[bytes]:
    left = job.max_size
    for chunk in chunks:
        if (left := left - len(chunk)) < 0:
            raise too_large(job)
        yield chunk


def too_large(job: Job) -> CheckError:
    return CheckError(f"the body is larger than max_size ({human_size(job.max_size)})")


def _to_disk(pieces: Iterable[bytes], job: Job, staging: str, content_type: str, url: str) -> Body:
    assert job.file
    sha256 = hashlib.sha256()
    try:
        with mirror.open_staging(staging, job.file) as file:
            for piece in pieces:
                sha256.update(piece)
                file.write(piece)
            size = file.tell()
            file.flush()
            os.fsync(file.fileno())
        data = None
        if size <= LARGE // 4:  # several downloads run at once, and each is held several times over
            with open(staging, "rb") as file:
                data = file.read()
    except OSError as error:
        raise mirror.cannot_write(job.file, error) from None
    return Body(data, sha256.hexdigest(), size, content_type, url, Staged(staging, sha256.hexdigest()))
