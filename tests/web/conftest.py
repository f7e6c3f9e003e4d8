"""The app on loopback, served from a thread of the test's process."""

import threading

import pytest
import requests

from tests.server import eventually, free_port
from webfresh.cli.arguments import build_parser
from webfresh.cli.console import Stop
from webfresh.cli.serve import serve

TOKEN = "t" * 43


class App:
    def __init__(self, *args):
        self.origin, self.stop = f"http://127.0.0.1:{(port := free_port())}", Stop()
        self.link = f"{self.origin}/?token={TOKEN}"
        parsed = build_parser().parse_args(["--serve", str(port), *args])
        self.thread = threading.Thread(target=serve, args=(parsed, self.stop, TOKEN), daemon=True)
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
    started = []
    yield lambda *args: started.append(App(*args)) or started[-1]
    for app in started:
        app.stop.set()
        app.thread.join(30)
