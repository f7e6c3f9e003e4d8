"""Sends one request. Connections are kept alive, and share a trust store that is loaded once."""

import os
import ssl
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from webfresh import deadline
from webfresh.errors import CheckError
from webfresh.fetch import connections
from webfresh.fetch.causes import DROPPED, explain, root_cause
from webfresh.job import Request


class _Trust(NamedTuple):
    ssl_no_verify: bool = False
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    weak_keys: bool = False


class Transport:
    """`workers` bounds the idle sockets: only the hosts that were used last keep theirs."""

    def __init__(self, workers: int = 1) -> None:
        self._workers = workers
        self._adapters: dict[tuple[_Trust, bool], _Adapter] = {}
        self._contexts: dict[_Trust, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        self._has_proxies = bool(requests.utils.getproxies())  # type: ignore[attr-defined, unused-ignore]
        self._has_netrc = "NETRC" in os.environ or any(
            os.path.exists(os.path.expanduser(f"~/{name}")) for name in requests.utils.NETRC_FILES
        )
        self._environment = lru_cache(maxsize=1024)(self._read_environment)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, options: Request) -> Any:
        """The answer, with its body unread. Call it under a `Deadline`."""
        request = requests.PreparedRequest()
        request.method, request.body = method, body
        is_safe = method in ("GET", "HEAD")
        try:
            request.prepare_url(url, None)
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

    def close(self) -> None:
        for adapter in list(self._adapters.values()):
            adapter.close()

    def _authorise(self, request: Any, options: Request) -> dict[str, str]:
        """Add the login from the URL or from netrc, and return the proxy to use."""
        scheme, _, host = request.url.split("/", 3)[:3]
        login, proxy = self._environment(f"{scheme}//{host.rpartition('@')[2]}/")
        if "@" in host:
            login = requests.utils.get_auth_from_url(request.url)
            request.url = requests.utils.urldefragauth(request.url)
        if login and "Authorization" not in request.headers:
            requests.auth.HTTPBasicAuth(login[0].encode(), login[1].encode())(request)
        proxy = options.proxy_for(request.url) or proxy
        return {"all": proxy} if proxy else {}

    def _read_environment(self, origin: str) -> tuple[tuple[str, str] | None, str | None]:
        proxies = requests.utils.get_environ_proxies(origin) if self._has_proxies else None
        login = requests.utils.get_netrc_auth(origin) if self._has_netrc else None
        return login, requests.utils.select_proxy(origin, proxies) if proxies else None

    def _adapter(self, options: Request, *, reuses: bool) -> "_Adapter":
        trust = _Trust(
            options.ssl_no_verify,
            options.ca_file,
            options.client_cert,
            options.client_key,
            options.ignore_dh_key_too_small,
        )
        key = trust, reuses
        if key not in self._adapters:
            self._adapters.setdefault(key, _Adapter(self, trust, self._workers, reuses))
        return self._adapters[key]

    def context(self, trust: _Trust) -> ssl.SSLContext:
        with self._lock:
            if trust not in self._contexts:
                self._contexts[trust] = _tls_context(trust)
            return self._contexts[trust]


class _Adapter(HTTPAdapter):
    def __init__(self, transport: Transport, trust: _Trust, workers: int, reuses: bool) -> None:
        hosts = workers + 20
        super().__init__(pool_connections=hosts, pool_maxsize=workers)
        self._transport, self._trust, self._reuses = transport, trust, reuses
        self._pool = lru_cache(maxsize=hosts)(self._new_pool)

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        scheme, _, host = request.url.split("/", 3)[:3]
        return self._pool(f"{scheme}//{host}/", proxies.get("all"))

    def _new_pool(self, origin: str, proxy: str | None) -> Any:
        options: dict[str, Any] = {}
        if origin.startswith("https:"):
            context = self._transport.context(self._trust)
            options = {"ssl_context": context, "cert_reqs": context.verify_mode}
        manager = self.poolmanager
        if proxy:
            proxy = requests.utils.prepend_scheme_if_needed(proxy, "http")
            secure = {"proxy_ssl_context": self._transport.context(_Trust())} if proxy.startswith("https:") else {}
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
        return resp  # urllib3's answer has all that is needed

    def close(self) -> None:
        self._pool.cache_clear()
        super().close()


def _timeout() -> Any:
    limit = deadline.current()
    left = limit.remaining()
    # Each address of a host gets the whole connect time, and a dead first one must leave some over.
    return None if left is None else (min(left, max(limit.seconds / 3, 10)), left)


def _tls_context(trust: _Trust) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context(cert_reqs=ssl.CERT_NONE if trust.ssl_no_verify else ssl.CERT_REQUIRED)
    if trust.weak_keys:
        context.set_ciphers("DEFAULT:@SECLEVEL=1")
    chosen = (os.environ.get(name) for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))
    path = trust.ca_file or next(filter(None, chosen), requests.utils.DEFAULT_CA_BUNDLE_PATH)
    try:
        if not trust.ssl_no_verify:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))
        if trust.client_cert:
            path = trust.client_cert
            context.load_cert_chain(path, trust.client_key, password="")  # never a prompt
    except OSError as error:
        raise CheckError(f"cannot load the certificate in {path}: {error.strerror or error}") from None
    return context
