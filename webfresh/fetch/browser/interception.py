"""Shapes a page's requests. What is secret goes to the job's own origin and nowhere else."""

import contextlib
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import Error, Page, Route

from webfresh.fetch.browser.launch import SERVICE_HOSTS
from webfresh.model.browser import Copy
from webfresh.model.job import Job
from webfresh.util.text import unpack
from webfresh.util.urls import host_of, is_same_site, login_of, origin_of, without_login


def context_options(job: Job) -> dict[str, Any]:
    assert job.browser
    request, origin = job.request, origin_of(job.url)
    # A service worker would answer requests out of sight.
    options: dict[str, Any] = {"service_workers": "block", "accept_downloads": False}
    if job.browser.screenshot:  # whatever Playwright's defaults become
        options |= {"viewport": {"width": 1280, "height": 720}, "device_scale_factor": 1, "reduced_motion": "reduce"}
    if request.ssl_no_verify:
        options["ignore_https_errors"] = True
    if "User-Agent" in request.headers:
        options["user_agent"] = request.headers["User-Agent"]
    if login := job.login:
        options["http_credentials"] = {"username": login[0], "password": login[1], "origin": origin}
    if request.client_cert:
        key = request.client_key or request.client_cert
        options["client_certificates"] = [{"origin": origin, "certPath": request.client_cert, "keyPath": key}]
    if proxy := request.proxy_for(job.url):
        options["proxy"] = {"server": without_login(proxy).replace("socks5h:", "socks5:")}
        options["proxy"]["bypass"] = ",".join(SERVICE_HOSTS)  # a proxy would find them
        options["proxy"] |= dict(zip(("username", "password"), login_of(proxy) or (), strict=False))
    return options


class Interceptor:
    def __init__(self, job: Job, page: Page, copy: Copy | None) -> None:
        assert job.browser
        self._job, self._page, self._copy, self._wanted = job, page, copy, job.browser
        self.is_next_the_document = self._carries_data = False

    async def install(self) -> None:
        job, request, context = self._job, self._job.request, self._page.context
        if self._wanted.blocked or self._copy or request.verb != "GET":
            await context.route("**/*", self._route)
        if self._copy and self._copy.is_local:
            # A fulfilled document has no address, so Chromium would bar it from its own network.
            with contextlib.suppress(Error):  # an older one has no such bar
                await context.grant_permissions(["local-network-access"], origin=origin_of(self._copy.url))
        if "websocket" in self._wanted.block_elements:
            await context.route_web_socket("**/*", lambda socket: socket.close())
        cookies: list[Any] = [
            {"name": name, "value": value, "url": origin_of(job.url) + "/"} for name, value in request.cookies.items()
        ]
        headers = {name: value for name, value in request.headers.items() if name != "User-Agent"}
        if request.data is not None:
            del headers["Content-Type"]
        if cookies or headers or request.data:
            session = await context.new_cdp_session(self._page)
            # Unlike Playwright's own call, this one can bind a cookie to its port.
            port = urlsplit(job.url).port or (443 if job.url.startswith("https:") else 80)
            await session.send("Network.setCookies", {"cookies": [each | {"sourcePort": port} for each in cookies]})
            if headers or request.data:
                await self._guard(session, headers)

    async def _guard(self, session: Any, headers: dict[str, str]) -> None:
        """Playwright would send headers and data on along a redirect, to any host. Chromium pauses at each hop."""

        async def paused(event: dict[str, Any]) -> None:
            sent, verb, changes = event["request"], "continueRequest", dict[str, Any]()
            if "responseStatusCode" in event or "responseErrorReason" in event:
                if self._takes_data_away(event):
                    verb, changes = "failRequest", {"errorReason": "AccessDenied"}
            elif is_same_site(self._job.url, sent["url"]):
                merged = {name.title(): value for name, value in sent["headers"].items()} | headers
                changes["headers"] = [{"name": name, "value": value} for name, value in merged.items()]
            with contextlib.suppress(Error):
                await session.send(f"Fetch.{verb}", {"requestId": event["requestId"], **changes})

        session.on("Fetch.requestPaused", paused)
        host = host_of(self._job.url)
        own = {"urlPattern": f"*{host}/*" if host.isascii() else "*"}
        answers = [own | {"resourceType": "Document", "requestStage": "Response"}] if self._job.request.data else []
        await session.send("Fetch.enable", {"patterns": [own, *answers]})

    def _takes_data_away(self, event: dict[str, Any]) -> bool:
        """Only a 307 or a 308 has the browser send a body again."""
        self._carries_data &= event.get("responseStatusCode") in (307, 308)
        targets = [each["value"] for each in event.get("responseHeaders", ()) if each["name"].lower() == "location"]
        return self._carries_data and not all(
            is_same_site(self._job.url, urljoin(event["request"]["url"], each)) for each in targets
        )

    async def _route(self, route: Route) -> None:
        sent, request = route.request, self._job.request
        with contextlib.suppress(Error):  # the page may be gone by now
            is_top = sent.is_navigation_request() and sent.frame == self._page.main_frame
            if is_top and self.is_next_the_document:
                self.is_next_the_document = False
                if self._copy:
                    return await route.fulfill(headers=self._copy.headers, body=unpack(self._copy.body))
                if request.verb != "GET":
                    self._carries_data = True
                    kind = {"content-type": request.headers["Content-Type"]} if request.data is not None else {}
                    return await route.continue_(
                        method=request.verb, post_data=request.data, headers=sent.headers | kind
                    )
            if not is_top and sent.resource_type in self._wanted.blocked:
                return await route.abort("blockedbyclient")
            await route.continue_()
        return None
