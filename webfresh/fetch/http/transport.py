"""Sends one request through a requests session. Its redirects and cookies are left to the client."""

import os
import re
import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict

from webfresh.errors import CheckError
from webfresh.fetch.http import connections
from webfresh.fetch.http.errors import explain, is_dropped
from webfresh.fetch.http.response import AdapterResponse, RawResponse
from webfresh.fetch.http.tls import Contexts, Trust, authorities
from webfresh.model.request import Factory, Request
from webfresh.util import deadline
from webfresh.util.urls import PLAIN_ORIGIN, host_of, origin_of, without_login

# What requests would send exactly as it is, and so need not take apart and quote.
_READY_URL = re.compile(PLAIN_ORIGIN + r"(?:/(?!\.)[\w.~=,-]*)+(?:\?[\w.~=&,-]+)?", re.ASCII)
_KNOWN_ORIGINS = 1024
_SESSIONS = 64
_LEAST_CONNECT_TIME = 10


class Transport:
    """What the requests of a run share: sessions, connections, and what the environment says of each host."""

    def __init__(self, contexts: Contexts, workers: int = 1) -> None:
        self._pools = connections.Pools(contexts, workers)
        self._session = lru_cache(maxsize=_SESSIONS)(self._new_session)
        # A session would read the environment and netrc again for each request.
        self._has_proxies = bool(getproxies())
        self._has_netrc = "NETRC" in os.environ or any(
            os.path.exists(os.path.expanduser(f"~/{name}")) for name in requests.utils.NETRC_FILES
        )
        self._environment_proxy = lru_cache(maxsize=_KNOWN_ORIGINS)(_environment_proxy)
        self._netrc_login = lru_cache(maxsize=_KNOWN_ORIGINS)(requests.utils.get_netrc_auth)
        self._made: dict[tuple[object, str], Any] = {}
        self._lock = threading.Lock()

    def send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, options: Request
    ) -> RawResponse:
        """Call it under a `Deadline`."""
        try:
            request = _prepared(method, url, headers, body)
            proxies = self._proxies(str(request.url), options)
            if options.auth or options.adapters:
                return self._send_with_hooks(request, proxies, options)
            session = self._session(Trust.of(options), None)
            response = session.send(request, allow_redirects=False, stream=True, proxies=proxies, timeout=_timeouts())
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise explain(error) from None
        return RawResponse(response)

    def netrc_login(self, url: str) -> tuple[str, str] | None:
        if not self._has_netrc:
            return None
        try:
            return self._netrc_login(origin_of(_quoted(url)))
        except ValueError as error:
            raise explain(error) from None

    def close(self) -> None:
        self._pools.close()
        for made in self._made.values():
            if isinstance(made, BaseAdapter):
                made.close()

    def _send_with_hooks(
        self, request: requests.PreparedRequest, proxies: dict[str, str], options: Request
    ) -> RawResponse:
        trust = Trust.of(options)
        url = str(request.url).lower()
        adapter = next((each for each in options.adapters if url.startswith(each.name)), None)
        owner: Hashable = None
        if options.auth:
            with _blamed(f"auth {options.auth.name}"):
                auth = self._make(options.auth)
                request.prepare_cookies(None)  # which a class that answers a challenge adds to
                request.prepare_auth(auth)
            # NTLM signs a connection in, over several requests, so nothing else may use it.
            owner = id(auth), threading.get_ident()
            if request.method not in connections.REPEATABLE:
                owner = object()
        sending: dict[str, Any] = {"allow_redirects": False, "stream": True, "proxies": proxies}
        if adapter is None:
            with _blamed(""):
                response = self._session(trust, owner).send(request, timeout=_timeouts(), **sending)
            if response.raw.tell():  # the auth class has read the body
                return AdapterResponse(response)
            return RawResponse(response)

        with _blamed(f"the adapter for {host_of(url)}"):
            session = _Session()
            session.mount(adapter.name, self._make(adapter))
            response = session.send(request, timeout=_timeouts(), **sending, **_tls_options(trust))
        return AdapterResponse(response)

    def _make(self, factory: Factory) -> Any:
        """Once, so that jobs share a token and an adapter's connections."""
        key = factory.make, repr(factory.options)
        with self._lock:
            if key not in self._made:
                self._made[key] = factory.make(**factory.options)
            return self._made[key]

    def _proxies(self, url: str, options: Request) -> dict[str, str]:
        proxy = options.proxy_for(url)
        if not proxy and self._has_proxies:
            proxy = self._environment_proxy(origin_of(url))
        if not proxy:
            return {}
        return {url.partition(":")[0]: proxy}

    def _new_session(self, trust: Trust, owner: Hashable) -> requests.Session:
        session = _Session()
        adapter = _Adapter(self._pools, trust, owner)
        session.mount("http://", adapter)
        session.mount("https://", adapter)
        return session


class _Session(requests.Session):
    """A session that many jobs can share, since it remembers nothing of any."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False
        self.cookies = _NoCookies()

    def resolve_redirects(self, *args: Any, **options: Any) -> Any:
        """Even if told not to follow a redirect, requests would read all its body, however large."""
        nothing: Iterator[requests.Response] = iter(())
        return nothing


class _NoCookies(RequestsCookieJar):
    def extract_cookies(self, response: Any, request: Any) -> None:
        pass


class _Adapter(HTTPAdapter):
    """Sends over our pools, with one trust store. With an `owner`, it shares no connection with another's."""

    def __init__(self, pools: connections.Pools, trust: Trust, owner: Hashable) -> None:
        super().__init__()
        self._pools = pools
        self._trust = trust
        self._owner = owner

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        if request.method not in connections.REPEATABLE and not self._owner:
            request.headers["Connection"] = "close"
        while True:
            try:
                return super().send(request, *args, **options)
            except requests.ConnectionError as error:
                # The server closed an idle connection as we used it. Each try uses one up.
                if not (connections.take_reuse() and is_dropped(error)):
                    raise

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        scheme, _, host, _ = request.url.split("/", 3)
        proxy = proxies.get(scheme.removesuffix(":"))
        share = self._owner or request.method in connections.REPEATABLE
        return self._pools.get(f"{scheme}//{host}", proxy, self._trust, share)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The pool's context does that. requests would have the trust store loaded again for each connection."""

    def request_url(self, request: Any, proxies: Any) -> str:
        if proxies:
            return super().request_url(request, proxies)
        return target_of(request.url)


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """A user's class fails in ways of its own."""
    prefix = f"{what}: " if what else ""
    try:
        yield
    except CheckError:
        raise
    except (requests.ConnectionError, requests.Timeout) as error:
        explained = explain(error)
        explained.args = (f"{prefix}{explained}",)
        raise explained from None
    except Exception as error:
        raise CheckError(f"{prefix}{type(error).__name__}: {error}") from None


def _tls_options(trust: Trust) -> dict[str, Any]:
    """As requests gives them to an adapter."""
    cert: Any = trust.client_cert
    if trust.client_key:
        cert = trust.client_cert, trust.client_key
    return {"verify": not trust.ssl_no_verify and authorities(trust)[0], "cert": cert}


def target_of(url: str) -> str:
    """The path and query of a prepared URL. Some versions of requests would drop one of two leading slashes."""
    return "/" + url.partition("#")[0].split("/", 3)[3]


def _prepared(method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> requests.PreparedRequest:
    """Headers are checked when the job file is read, and `prepare` would double the cost of a request."""
    request = requests.PreparedRequest()
    request.method = method
    request.url = _quoted(url)
    request.headers = CaseInsensitiveDict(headers)
    request.body = body or None
    request.prepare_content_length(request.body)
    return request


def _quoted(url: str) -> str:
    if _READY_URL.fullmatch(url):
        return url
    request = requests.PreparedRequest()
    request.prepare_url(without_login(url), None)
    return str(request.url)


def _environment_proxy(origin: str) -> str | None:
    parts = urlsplit(origin)
    port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    # requests overlooks a NO_PROXY that names an IP address with its port.
    if proxy_bypass_environment(f"{parts.netloc.removesuffix(f':{port}')}:{port}"):
        return None
    return requests.utils.select_proxy(origin, requests.utils.get_environ_proxies(origin))


def _timeouts() -> tuple[float, float] | None:
    """To connect, and to read."""
    limit = deadline.current()
    left = limit.remaining()
    if left is None:
        return None
    # Each address of a host gets the whole connect time, and a dead first one must leave some over.
    return min(left, max(limit.seconds / 3, _LEAST_CONNECT_TIME)), left
