"""The app on loopback, served from a thread of the test's process, and browsers to use it with."""

import contextlib
import os
import shutil
import threading

import pytest
import requests

from tests.conftest import need
from tests.server import eventually, free_port
from tests.web.browsers import CHROMIUM_OFFLINE, ChromiumTab, FirefoxTab
from webfresh.cli.arguments import build_parser
from webfresh.cli.console import Stop
from webfresh.cli.serve import serve

TOKEN = "t" * 43


class App:
    def __init__(self, *args, port=None):
        port = port or free_port()
        self.origin, self.stop = f"http://127.0.0.1:{port}", Stop()
        self.link = f"{self.origin}/?token={TOKEN}"
        parsed = build_parser().parse_args(["--serve", str(port), *args])
        self.thread = threading.Thread(target=serve, args=(parsed, self.stop), daemon=True)
        self.thread.start()
        eventually(self._is_up)

    def _is_up(self):
        try:
            return self("GET", "/api/jobs").ok
        except requests.ConnectionError:
            assert self.thread.is_alive()

    def __call__(self, method, path, json=None, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"} | options.pop("headers", {})
        return requests.request(method, self.origin + path, json=json, headers=headers, timeout=60, **options)

    def api(self, method, path, json=None):
        response = self(method, f"/api{path}", json)
        assert response.ok, response.text
        return response.json()

    def ids(self):
        return [job["id"] for job in self.api("GET", "/jobs")["jobs"]]

    def versions(self, id, count):
        eventually(lambda: len(self.api("GET", f"/jobs/{id}/versions")["versions"]) >= count)

    def check(self, id, versions):
        self.api("POST", "/jobs/actions", {"action": "check", "jobs": [id]})
        self.versions(id, versions)


@pytest.fixture(name="start")
def start_app(monkeypatch):
    monkeypatch.setattr("webfresh.engine.watch._TICK", 0.005)
    monkeypatch.setenv("WEBFRESH_TOKEN", TOKEN)
    started = []
    yield lambda *args, **options: started.append(App(*args, **options)) or started[-1]
    for app in started:
        app.stop.set()
        app.thread.join(30)


@pytest.fixture(scope="module")
def chromium():
    """Of the module, since only one Playwright can run in a thread."""
    from playwright.sync_api import sync_playwright

    from webfresh.fetch.browser.launch import on_this_system

    with sync_playwright() as playwright:
        path = os.environ.get("WEBFRESH_BROWSER_PATH") or on_this_system()
        path = need(path or shutil.which(playwright.chromium.executable_path))
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_OFFLINE)


@pytest.fixture
def page(chromium):
    """Playwright's, in Chromium."""
    page = chromium.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    program = need(shutil.which("firefox-esr") or shutil.which("firefox"))
    with contextlib.closing(FirefoxTab(program, tmp_path_factory.mktemp("firefox"))) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """For what browsers do in ways of their own: forms, Back and double clicks."""
    if request.param == "firefox":
        tab = request.getfixturevalue("firefox")
        yield tab
        tab.sign_out()
    else:
        yield ChromiumTab(request.getfixturevalue("page"))
