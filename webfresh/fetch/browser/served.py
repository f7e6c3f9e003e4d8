"""A document that is no web page, such as JSON or a download, as it was served.

Chromium would wrap it in markup of its own, recode it, or save it as a file.
"""

import base64
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from playwright.async_api import CDPSession

from webfresh.fetch import bodies
from webfresh.fetch.http.errors import cut_short

_PAGE_TYPE = re.compile(r"html|svg|^multipart/x-mixed|^\s*$", re.I)  # without a type, Chromium finds out
_SHOWN_TYPE = re.compile(
    r"\s*(?:text/(?:plain|css)|image/(?:png|jpeg|gif|webp)|\w+/(?:[\w.-]+\+)?(?:json|xml|javascript))\b", re.I
)
_MADE_A_PAGE = re.compile(rb"<\?xml-stylesheet[^>]*xsl(?!.*<(?:rss|feed|rdf:RDF|urlset|sitemapindex)\b)", re.S)
_PROLOG = 2000  # bytes
_MOST_SHOWN = 2_000_000  # bytes
_OF_THE_TRANSFER = ("content-encoding", "content-length", "transfer-encoding", "content-disposition")


class Served(NamedTuple):
    """A response for the top frame. Its headers have lower-case names."""

    headers: Mapping[str, str]
    data: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def is_page(self) -> bool:
        """Whether it is to be read as the browser shows it. A style sheet can make a page of XML."""
        return is_page(self.headers) or ("xml" in self.content_type and bool(_MADE_A_PAGE.search(self.data[:_PROLOG])))

    def for_browser(self) -> "Served":
        """Itself, or an empty page in place of what the browser would not show."""
        if is_page(self.headers):
            return self
        headers = {name: value for name, value in self.headers.items() if name not in _OF_THE_TRANSFER}
        if _SHOWN_TYPE.match(self.content_type) and len(self.data) <= _MOST_SHOWN:
            return Served(headers, self.data)
        return Served(headers | {"content-type": "text/html"}, b"<!doctype html>")


def is_page(headers: Mapping[str, str]) -> bool:
    is_download = headers.get("content-disposition", "").strip().lower().startswith("attachment")
    return not is_download and bool(_PAGE_TYPE.search(headers.get("content-type", "").partition(";")[0]))


def headers_of(event: dict[str, Any]) -> dict[str, str]:
    """Those of a response that Chromium has paused."""
    return {each["name"].lower(): each["value"] for each in event.get("responseHeaders", ())}


async def take(session: CDPSession, event: dict[str, Any], limit: int) -> Served:
    """Read a paused response, and give the browser what it can show of it."""
    served = await _read(session, event, limit)
    shown = served.for_browser()
    headers = [{"name": name, "value": value} for name, value in shown.headers.items()]
    body = base64.b64encode(shown.data).decode()
    response = {"responseCode": event["responseStatusCode"], "responseHeaders": headers, "body": body}
    await session.send("Fetch.fulfillRequest", response | {"requestId": event["requestId"]})
    return served


async def _read(session: CDPSession, event: dict[str, Any], limit: int) -> Served:
    stream = (await session.send("Fetch.takeResponseBodyAsStream", {"requestId": event["requestId"]}))["stream"]
    data = bytearray()
    while len(data) <= limit:
        piece = await session.send("IO.read", {"handle": stream, "size": bodies.CHUNK})
        if piece.get("base64Encoded"):
            data += base64.b64decode(piece["data"])
        else:
            data += piece["data"].encode()
        if piece["eof"]:
            break
    await session.send("IO.close", {"handle": stream})
    if len(data) > limit:
        raise bodies.too_large(limit)
    headers = headers_of(event)
    length = headers.get("content-length", "")
    has_length = length.isdecimal() and event["request"]["method"] != "HEAD" and "content-encoding" not in headers
    if has_length and len(data) < int(length):  # Chromium gives no other sign of it
        raise cut_short()
    return Served(headers, bytes(data))
