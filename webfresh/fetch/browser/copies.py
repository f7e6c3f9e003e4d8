"""Stored copies of a page's document."""

import ipaddress
import re
from collections.abc import Mapping

from msgspec.structs import replace

from webfresh.model.browser import Copy
from webfresh.model.job import Job
from webfresh.model.responses import LARGE
from webfresh.util.text import pack, unpack
from webfresh.util.urls import host_of, without_login

# These describe one transfer, not the document.
_DROPPED = (
    "content-encoding", "content-length", "transfer-encoding", "connection", "keep-alive", "date", "age", "set-cookie",
)  # fmt: skip


def copy_of(job: Job, url: str, headers: Mapping[str, str], body: bytes, charset: str | None = None) -> Copy | None:
    """With `charset`, the body is as a browser hands it over: recoded from that to UTF-8."""
    kept = {name: value for name, value in headers.items() if name not in _DROPPED}
    if charset:
        from w3lib.encoding import resolve_encoding

        try:
            body = body.decode().encode(resolve_encoding(charset) or charset)
        except (UnicodeError, LookupError):
            return None
        kept["content-type"] = f"{kept.get('content-type', 'text/html').partition(';')[0]}; charset={charset}"
    if len(body) > LARGE:
        return None
    return Copy(without_login(url), kept, pack(body))


def located(copy: Copy, address: str) -> Copy | None:
    """Note whether the document came from a local address. None if it then cannot be rendered from."""
    try:
        if ipaddress.ip_address(address.strip("[]")).is_global:
            return copy
    except ValueError:
        return copy
    # Only a secure context can be given back its access to the local network.
    if copy.url.startswith("https:") or re.match(r"localhost\b|127\.|\[::1\]", host_of(copy.url)):
        return replace(copy, is_local=True)
    return None


def redacted(job: Job, copy: Copy | None) -> Copy | None:
    """The copy without the job's secrets, or None if it could not be made whole again."""
    if copy is None or not job.secrets.pairs:
        return copy
    redact = job.secrets.redact
    headers = {name: redact(value) for name, value in copy.headers.items()}
    safe = replace(copy, url=redact(copy.url), headers=headers, body=pack(job.secrets.redact_bytes(unpack(copy.body))))
    if expanded(job, safe) != copy:
        return None
    return safe


def expanded(job: Job, copy: Copy) -> Copy:
    if not job.secrets.pairs:
        return copy
    expand = job.secrets.expand
    headers = {name: expand(value) for name, value in copy.headers.items()}
    return replace(copy, url=expand(copy.url), headers=headers, body=pack(job.secrets.expand_bytes(unpack(copy.body))))
