"""urllib3's connections, made to obey a deadline and to notice a response that stops in its headers."""

import http.client
import socket
import threading
from functools import cache, partial
from typing import Any

from webfresh.util import deadline

_LONGEST_HEADERS = 1 << 18
_thread = threading.local()


def take_reuse() -> bool:
    """Whether this thread's last request was one to repeat, and went over a kept-alive connection."""
    was_reused: bool = vars(_thread).pop("reused", False)
    return was_reused


@cache
def watched(base: Any) -> Any:
    """The connection class, made to hand its socket to the current deadline."""

    class Watched(base):  # type: ignore[misc]
        response_class = _Response
        _has_answered = False

        def _new_conn(self) -> socket.socket:
            self._has_answered = False
            sock: socket.socket = deadline.current().wait_for(super()._new_conn)
            _watch(sock)
            return sock

        def connect(self) -> None:
            super().connect()
            self.is_verified = True  # else urllib3 warns of what ssl_no_verify asked for

        def request(self, method: str, *args: Any, **options: Any) -> None:
            _thread.reused = self._has_answered and self.sock is not None and method in ("GET", "HEAD")
            if self.sock is not None:
                _watch(self.sock)
            super().request(method, *args, **options)

        def getresponse(self) -> Any:
            response = super().getresponse()
            self._has_answered, _thread.reused = True, False
            return response

    return Watched


def _watch(sock: Any) -> None:
    # Beneath any TLS, which is not safe to touch from the watchdog's thread.
    deadline.current().abort = partial(socket.socket.shutdown, getattr(sock, "socket", sock), socket.SHUT_RDWR)


class _Response(http.client.HTTPResponse):
    """http.client reads headers with its mail parser. That takes headers that are cut short for an
    empty 200, drops all that follow a malformed one, and costs a quarter of a request's time.
    """

    def begin(self: Any) -> None:
        self.status = 100
        while 100 <= self.status < 200 and self.status != 101:
            version, self.status, reason = self._read_status()
            pairs = self._read_headers()
        self.code, self.reason, self.version = self.status, reason.strip(), 11 if version == "HTTP/1.1" else 10
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in pairs:
            self.headers.set_raw(name, value)
        self.headers.set_payload("")
        # RFC 9112, sections 6.3 and 9.3.
        found = {name.lower(): value.lower() for name, value in pairs}
        has_body = self.status >= 200 and self.status not in (204, 304) and self._method != "HEAD"
        self.chunked, self.chunk_left = has_body and found.get("transfer-encoding", "").endswith("chunked"), None
        length = found.get("content-length", "").partition(",")[0]
        self.length = 0 if not has_body else int(length) if length.isdecimal() and not self.chunked else None
        connection = found.get("connection", "")
        is_kept = "close" not in connection if self.version == 11 else "keep-alive" in connection
        is_kept &= self._method in (
            "GET",
            "HEAD",
        )  # other requests ask to close, and a server need not say that it will
        self.will_close = not is_kept or (self.length is None and not self.chunked)

    def _read_headers(self) -> list[tuple[str, str]]:
        pairs: list[tuple[str, str]] = []
        room = _LONGEST_HEADERS
        while (line := self.fp.readline(room).decode("latin-1")) not in ("\r\n", "\n"):
            if not (room := room - len(line)):
                raise http.client.LineTooLong("headers")
            if not line.endswith("\n"):
                raise http.client.IncompleteRead(b"")
            name, colon, value = line.partition(":")
            if line[0] in " \t" and pairs:
                pairs[-1] = pairs[-1][0], f"{pairs[-1][1]} {line.strip()}"
            elif colon:
                pairs.append((name.rstrip(), value.strip(" \t\r\n")))
        return pairs
