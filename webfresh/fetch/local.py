"""Bodies from this machine: `file:` URLs and commands."""

import logging
import mimetypes
import os
from functools import partial
from urllib.parse import urlsplit

from webfresh.errors import CheckError
from webfresh.fetch.bodies import CHUNK, collect
from webfresh.filters.shell import environment
from webfresh.model.job import Job
from webfresh.model.responses import Body, Staging
from webfresh.util import process
from webfresh.util.text import decode, one_line

log = logging.getLogger("webfresh")


def read_file(job: Job, staging: Staging | None) -> Body:
    from urllib.request import url2pathname

    parts = urlsplit(job.url)
    written = parts.path
    if parts.netloc not in ("", "localhost"):  # file://notes.txt is no valid URL, but people write it
        written = parts.netloc + parts.path
    path = os.path.join(os.path.dirname(job.source), os.path.expanduser(url2pathname(written)))
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise CheckError("this is not a regular file")  # a pipe or a device might never end
        with open(path, "rb") as file:
            content_type = mimetypes.types_map.get(os.path.splitext(path)[1].lower(), "")
            return collect(iter(partial(file.read, CHUNK), b""), job.max_size, staging, content_type, job.url)
    except (OSError, ValueError) as error:
        raise CheckError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None


def run_command(job: Job, staging: Staging | None) -> Body:
    mode = job.request.stderr
    finished = process.run(
        job.command, timeout=job.timeout, max_size=job.max_size, merge_stderr=mode == "stdout", env=environment(job)
    )
    output = finished.output()
    said = one_line(job.secrets.redact(decode(finished.stderr)))
    if said and mode == "fail":
        raise CheckError(f"the command wrote to stderr: {said}")
    if said and mode == "urlwatch":
        log.warning("%s: %s", job.name, said)
    return collect([output], job.max_size, staging)
