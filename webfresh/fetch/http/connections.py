"""urllib3's pools, made to share a trust store, obey a deadline, and notice a response that stops in its headers."""

import http.client
import socket
import threading
from collections.abc import Hashable
from functools import cache, lru_cache, partial
from typing import Any
from urllib.parse import urlsplit

import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import prepend_scheme_if_needed

from webfresh.errors import CheckError
from webfresh.fetch.http.tls import Contexts, Trust, keep_session
from webfresh.util import deadline

REPEATABLE = ("GET", "HEAD")  # only these may risk a kept-alive connection, which the server may just have closed
_LONGEST_HEADERS = 1 << 18
_SPARE_POOLS = 20
_PROXIES = 16
_thread = threading.local()


class Pools:
    """The kept-alive connections. `workers` bounds them: only the hosts that were used last keep theirs."""

    def __init__(self, contexts: Contexts, workers: int) -> None:
        self._contexts = contexts
        self._workers = workers
        self.get = lru_cache(maxsize=workers + _SPARE_POOLS)(self._new_pool)  # one that is dropped closes its sockets
        self._proxy_manager = lru_cache(maxsize=_PROXIES)(self._new_proxy_manager)

    def close(self) -> None:
        self.get.cache_clear()
        self._proxy_manager.cache_clear()

    def _new_pool(self, origin: str, proxy: str | None, trust: Trust, share: Hashable) -> Any:
        """Only requests with an equal `share` use the same connections."""
        options: dict[str, Any] = {"maxsize": self._workers}
        if origin.startswith("https:"):
            context = self._contexts[trust]
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
        manager: Any = urllib3.PoolManager()
        if proxy:
            manager = self._proxy_manager(proxy, share)
        parts = urlsplit(origin)
        pool = manager.connection_from_host(parts.hostname, parts.port, parts.scheme, options)
        pool.ConnectionCls = _watched(type(pool).ConnectionCls)
        return pool

    def _new_proxy_manager(self, proxy: str, share: Hashable) -> Any:
        proxy = prepend_scheme_if_needed(proxy, "http")
        if proxy.startswith("https:"):
            return HTTPAdapter().proxy_manager_for(proxy, proxy_ssl_context=self._contexts[Trust()])
        return HTTPAdapter().proxy_manager_for(proxy)


def take_reuse() -> bool:
    """Whether this thread's last request was one to repeat, and went over a kept-alive connection."""
    was_reused: bool = vars(_thread).pop("reused", False)
    return was_reused


@cache
def _watched(base: Any) -> Any:
    """The connection class, made to hand its socket to the current deadline."""

    class Watched(base):  # type: ignore[misc]
        _has_answered = False
        _asks_to_close = False

        def _new_conn(self) -> socket.socket:
            self._has_answered = False
            sock: socket.socket = deadline.current().wait_for(super()._new_conn)
            _watch(sock)
            return sock

        def connect(self) -> None:
            super().connect()
            self.is_verified = True  # else urllib3 warns of what ssl_no_verify asked for

        def request(self, method: str, *args: Any, headers: Any, **options: Any) -> None:
            _thread.reused = self._has_answered and self.sock is not None and method in REPEATABLE
            if self.sock is not None:
                _watch(self.sock)
            self._asks_to_close = headers.get("Connection") == "close"
            super().request(method, *args, headers=headers, **options)

        def response_class(self, *args: Any, **options: Any) -> "_Response":
            response = _Response(*args, **options)
            response.was_asked_to_close = self._asks_to_close
            return response

        def getresponse(self) -> Any:
            sock = self.sock  # which is forgotten if the server says that it will close
            response = super().getresponse()
            if self.sock is None:  # to keep every session would cost more than it saves
                keep_session(sock)
            self._has_answered = True
            _thread.reused = False
            return response

    return Watched


def _content_length(pairs: list[tuple[str, str]]) -> int | None:
    values = (each.strip() for name, value in pairs if name.lower() == "content-length" for each in value.split(","))
    lengths = {int(each) for each in values if each.isdecimal()}
    if len(lengths) > 1:
        raise CheckError("the response has several Content-Length values that differ", "connection")
    return min(lengths, default=None)


def _watch(sock: Any) -> None:
    # Beneath any TLS, which is not safe to touch from the watchdog's thread.
    deadline.current().abort = partial(socket.socket.shutdown, getattr(sock, "socket", sock), socket.SHUT_RDWR)


class _Response(http.client.HTTPResponse):
    """Reads the head of a response, in place of http.client's mail parser.

    That takes headers that are cut short for an empty 200, drops all that follow a malformed one, and costs a quarter
    of a request's time.
    """

    was_asked_to_close = False  # a server need not say that it will

    def begin(self: Any) -> None:
        self.status = 100
        while 100 <= self.status < 200 and self.status != 101:
            version, self.status, reason = self._read_status()
            pairs = self._read_headers()
        self.code = self.status
        self.reason = reason.strip()
        self.version = 11 if version == "HTTP/1.1" else 10
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in pairs:
            self.headers.set_raw(name, value)
        self.headers.set_payload("")
        self._find_end(pairs)

    def _find_end(self: Any, pairs: list[tuple[str, str]]) -> None:
        """How the body ends, and whether the connection lasts (RFC 9112, sections 6.3 and 9.3)."""
        self.chunked = False
        self.chunk_left = None
        self.length = None
        headers = {name.lower(): value.lower() for name, value in pairs}
        if self.status < 200 or self.status in (204, 304) or self._method == "HEAD":
            self.length = 0
        elif headers.get("transfer-encoding", "").endswith("chunked"):
            self.chunked = True
        elif "transfer-encoding" not in headers:
            self.length = _content_length(pairs)

        connection = headers.get("connection", "")
        says_close = "close" in connection or (self.version == 10 and "keep-alive" not in connection)
        ends_with_connection = self.length is None and not self.chunked
        self.will_close = says_close or ends_with_connection or self.was_asked_to_close

    def _read_headers(self) -> list[tuple[str, str]]:
        pairs: list[tuple[str, str]] = []
        room = _LONGEST_HEADERS
        while True:
            line = self.fp.readline(room).decode("latin-1")
            if line in ("\r\n", "\n"):
                return pairs
            room -= len(line)
            if not room:
                raise http.client.LineTooLong("headers")
            if not line.endswith("\n"):
                raise http.client.IncompleteRead(b"")
            name, colon, value = line.partition(":")
            if line[0] in " \t" and pairs:  # the last header goes on
                name, value = pairs.pop()
                pairs.append((name, f"{value} {line.strip()}"))
            elif colon:
                pairs.append((name.rstrip(), value.strip(" \t\r\n")))
