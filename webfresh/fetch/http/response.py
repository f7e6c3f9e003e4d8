"""Reads a response: the headers that take more than a look-up, and the body as it comes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import requests
import urllib3

from webfresh.errors import CheckError
from webfresh.fetch import bodies
from webfresh.fetch.http import compression
from webfresh.fetch.http.errors import explain
from webfresh.util import deadline

_TOKEN = r"[!#$%&'*+.^_`|~0-9a-z-]+"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ITEM = re.compile(rf'(?:[^,"]|{_QUOTED})+')
_MEDIA_TYPE = re.compile(rf"\s*({_TOKEN}/{_TOKEN})\s*(?:;|$)", re.I)
_CHARSET = re.compile(r";\s*charset=[^;]+", re.I)
_LONGEST_LIST = 8192
_WORTH_DRAINING = 16384  # bytes that cost less to read than a new connection does


class RawResponse:
    """A response whose body is not yet read. Use it in a `with` block, which frees its connection."""

    def __init__(self, response: requests.Response) -> None:
        self._response = response
        self._raw: Any = response.raw
        self.url = response.url
        self.status = response.status_code
        self.headers: dict[str, str] = dict(response.headers.lower_items())

    def __enter__(self) -> "RawResponse":
        return self

    def __exit__(self, *_: object) -> None:
        raw = self._raw
        if not raw.isclosed():
            if raw.length_remaining is not None and raw.length_remaining <= _WORTH_DRAINING:
                raw.drain_conn()
            else:
                raw.close()
        raw.release_conn()

    @property
    def authorization(self) -> str:
        """That of the request, as it was sent in the end."""
        return str(self._response.request.headers.get("Authorization", ""))

    def values(self, name: str) -> list[str]:
        """Each line of a header whose values cannot be joined with commas."""
        return list(self._raw.headers.getlist(name))

    def location(self) -> str:
        """As browsers read it: a repeat does no harm, and bytes that are not UTF-8 are sent back as they came."""
        targets = self.values("location")
        if len(set(targets)) > 1:
            raise CheckError("the redirect has several Location headers that differ")
        target = targets[0].encode("latin-1").strip()
        try:
            return target.decode()
        except UnicodeDecodeError:
            return quote(target, safe=bytes(range(33, 127)))

    def content(self, limit: int, *, is_gzip_file: bool) -> Iterable[bytes]:
        """The body in pieces, unpacked. `limit` bounds what comes over the wire."""
        if (self._raw.length_remaining or 0) > limit:
            raise bodies.too_large(limit)
        chunks: Iterable[bytes] = bodies.limited(self._chunks(), limit)
        if "transfer-encoding" in self.headers:
            chunks = compression.as_transferred(chunks, self.headers["transfer-encoding"])
        codings = self.headers.get("content-encoding", "")
        if is_gzip_file:
            return compression.as_gzip_file(chunks, codings)
        return compression.decompressed(chunks, codings)

    def _chunks(self) -> Iterator[bytes]:
        try:
            while chunk := self._raw.read(bodies.CHUNK, decode_content=False):
                yield chunk
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise explain(error) from None


class AdapterResponse(RawResponse):
    """One from a user's adapter, of which only what requests documents can be used."""

    def __exit__(self, *_: object) -> None:
        self._response.close()

    def values(self, name: str) -> list[str]:
        if isinstance(self._raw, urllib3.HTTPResponse) and name in self._raw.headers:
            return super().values(name)
        return [self.headers[name]]

    def content(self, limit: int, *, is_gzip_file: bool) -> Iterator[bytes]:
        try:
            for chunk in self._response.iter_content(bodies.CHUNK):
                deadline.current().remaining()  # nothing can break off this adapter's reads
                yield chunk
        except OSError as error:
            raise explain(error) from None


def list_items(value: str) -> list[str]:
    """The parts of a header between its commas, but not those within quotes."""
    return _LIST_ITEM.findall(value[:_LONGEST_LIST])


def content_type(value: str) -> str:
    """Of several, the last valid one counts, with the charset of an earlier one of its kind (Fetch, section 3.5)."""
    if "," not in value:
        return value
    chosen = essence = charset = ""
    for item in list_items(value):
        media_type = _MEDIA_TYPE.match(item)
        if not media_type or media_type[1] == "*/*":
            continue
        own_charset = "".join(_CHARSET.findall(item)[:1])
        if media_type[1].lower() != essence:
            essence = media_type[1].lower()
            charset = own_charset
        chosen = item.strip()
        if not own_charset:
            chosen += charset
    return chosen
