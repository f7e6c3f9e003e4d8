"""Shapes a page's requests and cookies. What is secret goes to the job's own origin and nowhere else."""

import asyncio
import contextlib
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import CDPSession, Error, Page, Route

from webfresh.errors import CheckError
from webfresh.fetch.browser import served
from webfresh.fetch.browser.launch import SERVICE_HOSTS
from webfresh.fetch.http import cookie_file
from webfresh.fetch.http.cookie_file import Cookie
from webfresh.model.browser import Copy
from webfresh.model.job import Job
from webfresh.util.redaction import Secrets
from webfresh.util.text import unpack
from webfresh.util.urls import host_of, is_same_site, login_of, origin_of, without_login

_PLATFORMS = {"win32": "Windows", "darwin": "macOS"}


def context_options(job: Job, user_agent: str = "") -> dict[str, Any]:
    """For Playwright's `new_context`. `user_agent` is for a job that sets none."""
    assert job.browser
    request = job.request
    origin = origin_of(job.url)
    # A service worker would answer requests out of sight.
    options: dict[str, Any] = {"service_workers": "block", "accept_downloads": False}
    if job.browser.screenshot:  # whatever Playwright's defaults become
        options |= {"viewport": {"width": 1280, "height": 720}, "device_scale_factor": 1, "reduced_motion": "reduce"}
    if request.ssl_no_verify:
        options["ignore_https_errors"] = True
    user_agent = request.headers.get("User-Agent", user_agent)
    if user_agent:
        options["user_agent"] = user_agent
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


async def visitors_agent(session: CDPSession) -> str:
    """The browser's user agent as it would be with a window. Many sites refuse a HeadlessChrome outright."""
    version = await session.send("Browser.getVersion")
    return str(version["userAgent"]).replace("HeadlessChrome", "Chrome")


def _agent_override(user_agent: str) -> dict[str, Any]:
    """With client hints to match, where the headless shell's own would name it too."""
    version = re.search(r"Chrome/([0-9]+)", user_agent)
    if not version:
        return {"userAgent": user_agent}
    brands = [{"brand": "Not:A-Brand", "version": "8"}, {"brand": "Chromium", "version": version[1]}]
    hints = {
        "brands": brands, "fullVersionList": brands, "platform": _PLATFORMS.get(sys.platform, "Linux"),
        "platformVersion": "", "architecture": "", "model": "", "mobile": "Mobile" in user_agent,
    }  # fmt: skip
    return {"userAgent": user_agent, "userAgentMetadata": hints}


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
        self._is_serving_copy = False
        self._top_frame = ""
        self._taking = asyncio.Lock()
        self._served: served.Served | None = None
        self._failure: CheckError | None = None
        self.is_next_the_document = False

    async def document(self) -> served.Served | None:
        """The top frame's last document, if that is no web page. Raises if it could not be read."""
        async with self._taking:
            if self._failure:
                raise self._failure
            if self._served and not self._served.is_page:
                return self._served
            return None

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
        if self._wanted.is_chromium:
            session = await context.new_cdp_session(self._page)
            parts = (self._find_top_frame, self._set_agent, self._set_cookies, self._guard)
            await asyncio.gather(*(part(session) for part in parts))

    async def _set_agent(self, session: CDPSession) -> None:
        user_agent = self._job.request.headers.get("User-Agent") or await visitors_agent(session)
        await session.send("Emulation.setUserAgentOverride", _agent_override(user_agent))

    async def _set_cookies(self, session: CDPSession) -> None:
        # Unlike Playwright's own call, this one can bind a cookie to its port.
        place = {"url": origin_of(self._job.url) + "/", "sourcePort": _port(self._job.url)}
        cookies = [{"name": name, "value": value, **place} for name, value in self._job.request.cookies.items()]
        if cookies:
            await session.send("Network.setCookies", {"cookies": cookies})

    async def _guard(self, session: CDPSession) -> None:
        """Playwright would send headers and data on along a redirect, to any host. Chromium pauses at each hop."""

        async def paused(event: dict[str, Any]) -> None:
            with contextlib.suppress(Error):  # the page may be gone by now
                if "responseStatusCode" in event or "responseErrorReason" in event:
                    await self._pass_response(session, event)
                else:
                    await self._pass_request(session, event)

        session.on("Fetch.requestPaused", paused)
        patterns = [{"resourceType": "Document", "requestStage": "Response"}]
        if self._headers:
            host = host_of(self._job.url)
            patterns.append({"urlPattern": f"*{host}/*" if host.isascii() else "*"})
        await session.send("Fetch.enable", {"patterns": patterns})

    async def _find_top_frame(self, session: CDPSession) -> None:
        self._top_frame = (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]

    async def _pass_request(self, session: CDPSession, event: dict[str, Any]) -> None:
        sent = event["request"]
        onward = {"requestId": event["requestId"]}
        if is_same_site(self._job.url, sent["url"]):
            headers = {name.title(): value for name, value in sent["headers"].items()} | self._headers
            onward["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
        await session.send("Fetch.continueRequest", onward)

    async def _pass_response(self, session: CDPSession, event: dict[str, Any]) -> None:
        paused = {"requestId": event["requestId"]}
        is_top = event["frameId"] == self._top_frame
        if is_top and self._takes_data_away(event):
            await session.send("Fetch.failRequest", paused | {"errorReason": "AccessDenied"})
            return
        is_document = is_top and event.get("responseStatusCode") in (200, 201, 203)
        if is_document and self._is_serving_copy:
            self._is_serving_copy = is_document = False
        elif is_document:
            self._served = None
        if not is_document or self._wanted.screenshot or served.is_page(served.headers_of(event)):
            await session.send("Fetch.continueRequest", paused)
            return
        async with self._taking:
            try:
                self._served = await served.take(session, event, self._job.max_size)
            except CheckError as error:
                self._failure = error
                await session.send("Fetch.failRequest", paused | {"errorReason": "Aborted"})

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
            self._served = served.Served(self._copy.headers, unpack(self._copy.body))
            self._is_serving_copy = True
            shown = self._served.for_browser()
            await route.fulfill(headers=dict(shown.headers), body=shown.data)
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
