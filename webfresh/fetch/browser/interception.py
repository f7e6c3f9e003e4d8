"""Shapes a page's requests and cookies. What is secret goes to the job's own origin and nowhere else."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import CDPSession, Error, Page, Route

from webfresh.fetch.browser.launch import SERVICE_HOSTS
from webfresh.fetch.http import cookie_file
from webfresh.fetch.http.cookie_file import Cookie
from webfresh.model.browser import Copy
from webfresh.model.job import Job
from webfresh.util.redaction import Secrets
from webfresh.util.text import unpack
from webfresh.util.urls import host_of, is_same_site, login_of, origin_of, without_login


def context_options(job: Job) -> dict[str, Any]:
    """For Playwright's `new_context`."""
    assert job.browser
    request = job.request
    origin = origin_of(job.url)
    # A service worker would answer requests out of sight.
    options: dict[str, Any] = {"service_workers": "block", "accept_downloads": False}
    if job.browser.screenshot:  # whatever Playwright's defaults become
        options |= {"viewport": {"width": 1280, "height": 720}, "device_scale_factor": 1, "reduced_motion": "reduce"}
    if request.ssl_no_verify:
        options["ignore_https_errors"] = True
    if "User-Agent" in request.headers:
        options["user_agent"] = request.headers["User-Agent"]
    if job.login:
        options["http_credentials"] = {"username": job.login[0], "password": job.login[1], "origin": origin}
    if request.client_cert:
        key = request.client_key or request.client_cert
        options["client_certificates"] = [{"origin": origin, "certPath": request.client_cert, "keyPath": key}]
    proxy = request.proxy_for(job.url)
    if proxy:
        options["proxy"] = _proxy_options(proxy)
    return options


def _proxy_options(proxy: str) -> dict[str, str]:
    options = {
        "server": without_login(proxy).replace("socks5h:", "socks5:"),
        "bypass": ",".join(SERVICE_HOSTS),  # a proxy would find them
    }
    login = login_of(proxy)
    if login:
        options["username"], options["password"] = login
    return options


class Interceptor:
    """Adds the job's headers, cookies and data to a page's requests, blocks what it blocks, and serves its copy."""

    def __init__(self, job: Job, page: Page, copy: Copy | None) -> None:
        assert job.browser
        self._job = job
        self._wanted = job.browser
        self._page = page
        self._copy = copy
        self._headers = {name: value for name, value in job.request.headers.items() if name != "User-Agent"}
        if job.request.data is not None:
            del self._headers["Content-Type"]  # it goes with the data only
        self._carries_data = False
        self.is_next_the_document = False

    async def install(self) -> None:
        request = self._job.request
        context = self._page.context
        if self._wanted.blocked or self._copy or request.verb != "GET":
            await context.route("**/*", self._route)
        if self._copy and self._copy.is_local:
            # A fulfilled document has no address, so Chromium would bar it from its own network.
            with contextlib.suppress(Error):  # an older one has no such bar
                await context.grant_permissions(["local-network-access"], origin=origin_of(self._copy.url))
        if "websocket" in self._wanted.block_elements:
            await context.route_web_socket("**/*", lambda socket: socket.close())
        if not (request.cookies or self._headers or request.data):
            return
        session = await context.new_cdp_session(self._page)
        # Unlike Playwright's own call, this one can bind a cookie to its port.
        place = {"url": origin_of(self._job.url) + "/", "sourcePort": _port(self._job.url)}
        cookies = [{"name": name, "value": value, **place} for name, value in request.cookies.items()]
        await session.send("Network.setCookies", {"cookies": cookies})
        if self._headers or request.data:
            await self._guard(session)

    async def _guard(self, session: CDPSession) -> None:
        """Playwright would send headers and data on along a redirect, to any host. Chromium pauses at each hop."""

        async def paused(event: dict[str, Any]) -> None:
            command, changes = self._decide(event)
            with contextlib.suppress(Error):
                await session.send(command, {"requestId": event["requestId"], **changes})

        session.on("Fetch.requestPaused", paused)
        host = host_of(self._job.url)
        own = {"urlPattern": f"*{host}/*" if host.isascii() else "*"}
        patterns = [own]
        if self._job.request.data:
            patterns.append(own | {"resourceType": "Document", "requestStage": "Response"})
        await session.send("Fetch.enable", {"patterns": patterns})

    def _decide(self, event: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """What becomes of a paused request or response."""
        sent = event["request"]
        is_response = "responseStatusCode" in event or "responseErrorReason" in event
        if is_response and self._takes_data_away(event):
            return "Fetch.failRequest", {"errorReason": "AccessDenied"}
        if is_response or not is_same_site(self._job.url, sent["url"]):
            return "Fetch.continueRequest", {}
        headers = {name.title(): value for name, value in sent["headers"].items()} | self._headers
        return "Fetch.continueRequest", {"headers": [{"name": name, "value": value} for name, value in headers.items()]}

    def _takes_data_away(self, event: dict[str, Any]) -> bool:
        """Only a 307 or a 308 has the browser send a body again."""
        self._carries_data &= event.get("responseStatusCode") in (307, 308)
        targets = [each["value"] for each in event.get("responseHeaders", ()) if each["name"].lower() == "location"]
        return self._carries_data and not all(
            is_same_site(self._job.url, urljoin(event["request"]["url"], each)) for each in targets
        )

    async def _route(self, route: Route) -> None:
        sent = route.request
        with contextlib.suppress(Error):  # the page may be gone by now
            is_top = sent.is_navigation_request() and sent.frame == self._page.main_frame
            if is_top and self.is_next_the_document:
                self.is_next_the_document = False
                await self._route_document(route)
            elif not is_top and sent.resource_type in self._wanted.blocked:
                await route.abort("blockedbyclient")
            else:
                await route.continue_()

    async def _route_document(self, route: Route) -> None:
        request = self._job.request
        if self._copy:
            await route.fulfill(headers=self._copy.headers, body=unpack(self._copy.body))
        elif request.verb == "GET":
            await route.continue_()
        else:
            self._carries_data = True
            headers = dict(route.request.headers)
            if request.data is not None:
                headers["content-type"] = request.headers["Content-Type"]
            await route.continue_(method=request.verb, post_data=request.data, headers=headers)


class CookieFile:
    """Gives a browser the cookies of a job's `cookie_file`, and takes back those that the site renews."""

    def __init__(self, job: Job, page: Page) -> None:
        assert job.browser and job.request.cookie_file
        self._path = job.request.cookie_file
        self._url = job.url
        self._is_chromium = job.browser.is_chromium
        self._page = page
        self._given: list[Any] | None = None

    async def load(self) -> None:
        context = self._page.context
        session = None
        if self._is_chromium:  # Playwright would bind a cookie that is not secure to port 80, wherever the site is
            session = await context.new_cdp_session(self._page)

        async def add(cookie: Any) -> None:
            with contextlib.suppress(Error):  # one that is invalid would spoil a whole batch
                if session:
                    port = _port(self._url, is_secure=cookie["secure"])
                    await session.send("Network.setCookie", cookie | {"sourcePort": port})
                else:
                    await context.add_cookies([cookie])

        await asyncio.gather(*map(add, await asyncio.to_thread(load_cookies, self._path, self._url)))
        self._given = await context.cookies()

    async def save(self) -> Secrets:
        """Returns the values, old and new, that must not be shown."""
        if self._given is None:
            return Secrets()
        held = self._given
        with contextlib.suppress(Error):  # the browser has crashed
            held = await self._page.context.cookies()
        return await asyncio.to_thread(save_cookies, self._path, self._url, self._given, held)


def load_cookies(path: str, url: str) -> list[dict[str, Any]]:
    """As Playwright's `add_cookies` takes them."""
    return [
        {
            "name": each.name, "value": each.value, "domain": each.dotted_domain, "path": each.path,
            "expires": each.expires or -1, "secure": each.secure, "httpOnly": each.http_only,
        }
        for each in cookie_file.load(path, url)
    ]  # fmt: skip


def save_cookies(path: str, url: str, given: Iterable[Mapping[str, Any]], held: Iterable[Mapping[str, Any]]) -> Secrets:
    """Save what differs between two results of Playwright's `cookies`. Returns the secrets of both."""
    before = [_from_browser(each) for each in given]
    after = [_from_browser(each) for each in held]
    cookie_file.save(path, url, before, after)
    return cookie_file.secrets(each for each in before + after if each.is_for_site(url))


def _from_browser(cookie: Mapping[str, Any]) -> Cookie:
    domain = cookie["domain"]
    return Cookie(
        domain.lstrip(".").strip("[]"), domain.startswith("."), cookie["path"], cookie["name"], cookie["value"],
        cookie["secure"], max(int(cookie["expires"]), 0), cookie["httpOnly"],
    )  # fmt: skip


def _port(url: str, *, is_secure: bool = False) -> int:
    usual = 443 if is_secure or url.startswith("https:") else 80
    return urlsplit(url).port or usual
