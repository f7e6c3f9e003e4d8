"""Sends one request. Connections are kept alive, and share a trust store that is loaded once.

It goes straight to urllib3's pools. requests, which takes a seventh of a short run to import, is left until there is
a URL to quote, a proxy or a netrc.
"""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import urllib3

from webfresh.fetch.http import connections
from webfresh.fetch.http.errors import DROPPED, explain, root_cause
from webfresh.fetch.http.tls import Contexts, Trust
from webfresh.model.request import Request
from webfresh.util import deadline
from webfresh.util.urls import PLAIN_ORIGIN, basic_auth, origin_of, without_login

# What requests would send exactly as it is, and so need not take apart and quote.
_READY_URL = re.compile(PLAIN_ORIGIN + r"(?:/(?!\.)[\w.~=,-]*)+(?:\?[\w.~=&,-]+)?", re.ASCII)
_NO_RETRIES = urllib3.Retry(False)


class Transport:
    """`workers` bounds the idle sockets: only the hosts that were used last keep theirs."""

    def __init__(self, contexts: Contexts, workers: int = 1) -> None:
        self._contexts, self._workers = contexts, workers
        self._has_proxies = bool(getproxies())
        self._has_netrc = "NETRC" in os.environ or any(
            os.path.exists(os.path.expanduser(f"~/{name}")) for name in (".netrc", "_netrc")
        )
        self._environment = lru_cache(maxsize=1024)(self._read_environment)
        self._pool = lru_cache(maxsize=workers + 20)(self._new_pool)  # a pool that is dropped closes its sockets
        self._proxy = lru_cache(maxsize=16)(self._new_proxy)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, options: Request) -> Any:
        """The response, with its body unread. Call it under a `Deadline`."""
        headers, reuses = dict(headers), method in ("GET", "HEAD")
        if not reuses:  # a request that must not be repeated cannot risk a connection that has gone stale
            headers["Connection"] = "close"
        try:
            url = url if _READY_URL.fullmatch(url) else _quoted(url)
            scheme, _, host, path = url.partition("#")[0].split("/", 3)
            login, proxy = self._environment(origin := f"{scheme}//{host}/")
            if login:
                headers.setdefault("Authorization", basic_auth(login))
            pool = self._pool(origin, options.proxy_for(url) or proxy, Trust.of(options), reuses)
            target = (origin if pool.proxy and scheme == "http:" else "/") + path
            while True:
                try:
                    return pool.urlopen(
                        method, target, body, headers, _NO_RETRIES, redirect=False, assert_same_host=False,
                        timeout=_timeout(), preload_content=False, decode_content=False,
                    )  # fmt: skip
                except (OSError, urllib3.exceptions.HTTPError) as error:
                    # The server closed an idle connection as we used it. Each try uses one up.
                    if not (connections.take_reuse() and isinstance(root_cause(error), DROPPED)):
                        raise
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise explain(error) from None

    def netrc_login(self, url: str) -> tuple[str, str] | None:
        return self._environment(origin_of(url) + "/")[0]

    def close(self) -> None:
        self._pool.cache_clear()
        self._proxy.cache_clear()

    def _read_environment(self, origin: str) -> tuple[tuple[str, str] | None, str | None]:
        """The login from netrc, and the proxy to use."""
        if not (self._has_proxies or self._has_netrc):
            return None, None
        from requests import utils

        proxies = utils.get_environ_proxies(origin) if self._has_proxies and not _is_direct(origin) else None
        login = utils.get_netrc_auth(origin) if self._has_netrc else None
        return login, utils.select_proxy(origin, proxies) if proxies else None

    def _new_pool(self, origin: str, proxy: str | None, trust: Trust, reuses: bool) -> Any:
        options: dict[str, Any] = {"maxsize": self._workers}
        if origin.startswith("https:"):
            context = self._contexts[trust]
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
        parts = urlsplit(origin)
        manager = self._proxy(proxy, reuses) if proxy else urllib3.PoolManager()
        pool: Any = manager.connection_from_host(parts.hostname, parts.port, parts.scheme, options)
        pool.ConnectionCls = connections.watched(type(pool).ConnectionCls)
        return pool

    def _new_proxy(self, proxy: str, reuses: bool) -> Any:
        from requests import adapters, utils

        proxy = utils.prepend_scheme_if_needed(proxy, "http")
        secure = {"proxy_ssl_context": self._contexts[Trust()]} if proxy.startswith("https:") else {}
        return adapters.HTTPAdapter().proxy_manager_for(proxy, **secure)


def _quoted(url: str) -> str:
    import requests

    request = requests.PreparedRequest()
    request.prepare_url(without_login(url), None)
    return str(request.url)


def _is_direct(origin: str) -> bool:
    """Whether NO_PROXY names this host with its port, which requests overlooks for an IP address."""
    parts = urlsplit(origin)
    usual_port = "" if parts.port else ":443" if parts.scheme == "https" else ":80"
    return bool(proxy_bypass_environment(parts.netloc + usual_port))


def _timeout() -> urllib3.Timeout:
    limit = deadline.current()
    left = limit.remaining()
    # Each address of a host gets the whole connect time, and a dead first one must leave some over.
    return urllib3.Timeout(connect=left and min(left, max(limit.seconds / 3, 10)), read=left)
