"""Sends one request. Connections are kept alive, and share a trust store that is loaded once."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import requests
import urllib3
from requests.adapters import HTTPAdapter

from webfresh.fetch.http import connections
from webfresh.fetch.http.errors import DROPPED, explain, root_cause
from webfresh.fetch.http.tls import Contexts, Trust
from webfresh.model.request import Request
from webfresh.util import deadline
from webfresh.util.urls import PLAIN_ORIGIN, basic_auth, origin_of, without_login

# What requests would send exactly as it is, and so need not take apart and quote.
_READY_URL = re.compile(PLAIN_ORIGIN + r"(?:/(?!\.)[\w.~=,-]*)+(?:\?[\w.~=&,-]+)?", re.ASCII)


class Transport:
    """`workers` bounds the idle sockets: only the hosts that were used last keep theirs."""

    def __init__(self, contexts: Contexts, workers: int = 1) -> None:
        self._workers = workers
        self._adapters: dict[tuple[Trust, bool], _Adapter] = {}
        self._contexts = contexts
        self._has_proxies = bool(requests.utils.getproxies())  # type: ignore[attr-defined, unused-ignore]
        self._has_netrc = "NETRC" in os.environ or any(
            os.path.exists(os.path.expanduser(f"~/{name}")) for name in requests.utils.NETRC_FILES
        )
        self._environment = lru_cache(maxsize=1024)(self._read_environment)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, options: Request) -> Any:
        """The response, with its body unread. Call it under a `Deadline`."""
        request = requests.PreparedRequest()
        request.method, request.body = method, body
        is_safe = method in ("GET", "HEAD")
        try:
            request.url = url
            if not _READY_URL.fullmatch(url):
                request.prepare_url(without_login(url), None)
            request.headers = dict(headers)  # type: ignore[assignment]
            if body is not None:
                request.headers["Content-Length"] = str(len(body))
            proxies = self._authorise(request, options)
            adapter = self._adapter(options, reuses=is_safe)
            while True:
                try:
                    return adapter.send(request, stream=True, timeout=_timeout(), proxies=proxies)
                except requests.ConnectionError as error:
                    # The server closed an idle connection as we used it. Each try uses one up.
                    if not (connections.take_reuse() and isinstance(root_cause(error), DROPPED)):
                        raise
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise explain(error) from None

    def netrc_login(self, url: str) -> tuple[str, str] | None:
        return self._environment(origin_of(url) + "/")[0]

    def close(self) -> None:
        for adapter in list(self._adapters.values()):
            adapter.close()

    def _authorise(self, request: Any, options: Request) -> dict[str, str]:
        """Add the login from netrc, and return the proxy to use."""
        login, proxy = self._environment(origin_of(request.url) + "/")
        if login:
            request.headers.setdefault("Authorization", basic_auth(login))
        proxy = options.proxy_for(request.url) or proxy
        return {"all": proxy} if proxy else {}

    def _read_environment(self, origin: str) -> tuple[tuple[str, str] | None, str | None]:
        proxies = requests.utils.get_environ_proxies(origin) if self._has_proxies and not _is_direct(origin) else None
        login = requests.utils.get_netrc_auth(origin) if self._has_netrc else None
        return login, requests.utils.select_proxy(origin, proxies) if proxies else None

    def _adapter(self, options: Request, *, reuses: bool) -> "_Adapter":
        trust = Trust.of(options)
        key = trust, reuses
        if key not in self._adapters:
            self._adapters.setdefault(key, _Adapter(self._contexts, trust, self._workers, reuses))
        return self._adapters[key]


class _Adapter(HTTPAdapter):
    def __init__(self, contexts: Contexts, trust: Trust, workers: int, reuses: bool) -> None:
        hosts = workers + 20
        super().__init__(pool_connections=hosts, pool_maxsize=workers)
        self._contexts, self._trust, self._reuses = contexts, trust, reuses
        self._pool = lru_cache(maxsize=hosts)(self._new_pool)

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        scheme, _, host = request.url.split("/", 3)[:3]
        return self._pool(f"{scheme}//{host}/", proxies.get("all"))

    def _new_pool(self, origin: str, proxy: str | None) -> Any:
        options: dict[str, Any] = {}
        if origin.startswith("https:"):
            context = self._contexts[self._trust]
            options = {"ssl_context": context, "cert_reqs": context.verify_mode}
        manager = self.poolmanager
        if proxy:
            proxy = requests.utils.prepend_scheme_if_needed(proxy, "http")
            secure = {"proxy_ssl_context": self._contexts[Trust()]} if proxy.startswith("https:") else {}
            manager = self.proxy_manager_for(proxy, **secure)
        parts = urlsplit(origin)
        pool: Any = manager.connection_from_host(parts.hostname, parts.port, parts.scheme, options)
        pool.ConnectionCls = connections.watched(type(pool).ConnectionCls)
        return pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Left to requests, this has every new connection load the trust store again."""

    def request_url(self, request: Any, proxies: Any) -> str:
        url: str = (
            super().request_url(request, proxies) if proxies else "/" + request.url.split("/", 3)[3].partition("#")[0]
        )
        return url

    def add_headers(self, request: Any, **_: Any) -> None:
        # A request that must not be repeated cannot risk a connection that has gone stale.
        if not self._reuses:
            request.headers["Connection"] = "close"

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp  # urllib3's response has all that is needed

    def close(self) -> None:
        self._pool.cache_clear()
        super().close()


def _is_direct(origin: str) -> bool:
    """Whether NO_PROXY names this host with its port, which requests overlooks for an IP address."""
    parts = urlsplit(origin)
    usual_port = "" if parts.port else ":443" if parts.scheme == "https" else ":80"
    return bool(proxy_bypass_environment(parts.netloc + usual_port))


def _timeout() -> Any:
    limit = deadline.current()
    left = limit.remaining()
    # Each address of a host gets the whole connect time, and a dead first one must leave some over.
    return None if left is None else (min(left, max(limit.seconds / 3, 10)), left)
