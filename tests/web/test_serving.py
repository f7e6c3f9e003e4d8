"""Behind a proxy, under a path, and signing in."""

import mimetypes
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
import yaml

from tests.conftest import need
from tests.server import eventually, free_port
from tests.web.conftest import TOKEN
from webfresh.errors import ConfigError
from webfresh.web import access


@pytest.fixture
def nginx(home):
    """Starts one that passes /watch on. Anything else gets a 404, and a line in the file `strays`."""
    started = []

    def start(port, directives):
        program = need(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {home}; " for kind in kinds)
        Path("nginx.conf").write_text(
            f"daemon off; master_process off; pid {home}/pid; events {{}} http {{ {temporary} access_log off;"
            f" server {{ listen 127.0.0.1:{port}; location /watch/ {{ {directives} }}"
            f" location / {{ access_log {home}/strays; return 404; }} }} }}"
        )
        started.append(subprocess.Popen([program, "-e", "stderr", "-c", home / "nginx.conf"]))
        eventually(Path("pid").exists)

    yield start
    for process in started:
        process.terminate()
        process.wait()


@pytest.mark.parametrize(
    "directives", ["proxy_pass APP/;", "proxy_pass APP; proxy_set_header Host $host;"], ids=["stripped", "passed on"]
)
def test_everything_stays_under_the_path(wf, start, site, nginx, page, directives):
    port = free_port()
    public = f"http://127.0.0.1:{port}/watch"
    wf.config(public_url=f"{public}/")
    nginx(port, directives.replace("APP", start().origin))
    addresses = set()

    def note_links():
        links = "[...document.querySelectorAll('[href], [src], [action]')]"
        addresses.update(page.evaluate(f"{links}.map(e => e.href ?? e.src ?? e.getAttribute('action'))"))

    page.goto(f"{public}/?token={TOKEN}")
    page.fill("[name=url]", site.put("/a.html", "<main><p id=hours>The shop is open from nine to five.</main>"))
    page.click("text=Preview")
    page.frame_locator("iframe[data-ready]").locator("#hours").click()
    page.wait_for_selector("#parts li")
    for control in ("button:text-is('Watch')", "a:text-is('Edit')", "#edit .primary", "[value=delete]", "#undo button"):
        note_links()
        with page.expect_navigation():
            page.click(control)
    for section in ("Changes", "Channels", "Add"):
        note_links()
        with page.expect_navigation():
            page.click(f".bar a:text-is('{section}')")
    assert f"{public}/add?url=" in page.get_attribute("#bookmarklet a", "href")
    own = {urljoin(public, each) for each in addresses if not each.startswith((site.origin, "data:"))}
    assert [each for each in own if not each.startswith(f"{public}/")] == []
    assert ({cookie["path"] for cookie in page.context.cookies()}, Path("strays").read_text()) == ({"/watch"}, "")
    description = requests.get(f"{public}/api/openapi.yaml", headers={"Authorization": f"Bearer {TOKEN}"})
    assert urljoin(description.url, yaml.safe_load(description.text)["servers"][0]["url"]) == f"{public}/api"


def test_a_reader_signs_in_and_lands_on_the_change(wf, start, site, tab):
    wf.jobs(site.put("/a", "one"))
    wf()
    site.put("/a", "two")
    wf()
    port = free_port()
    app = start("--public-url", f"http://127.0.0.1:{port}/watch", port=port)
    link = f"{app.origin}/watch/jobs/{app.ids()[0]}#v2"
    tab.open(link)
    tab.fill("[name=sign-in]", "wrong")
    tab.send("button")
    tab.fill("[name=sign-in]", f" {app.link} ")
    tab.send("button")
    assert (tab.evaluate("location.href"), tab.all(":target", "id")) == (link, ["v2"])


def test_signing_in_leads_to_no_other_site(start):
    app = start()
    for path in ("//a.test/", "/%2Fa.test/", "/%5Ca.test/"):
        form = {"sign-in": TOKEN}
        answer = requests.post(app.origin + path, form, headers={"Origin": app.origin}, allow_redirects=False)
        assert re.match(r"/[^/\\]", answer.headers["Location"])


def test_the_hint_for_another_host_follows_the_config(wf, start):
    app = start()

    def hint():
        return app("GET", "/api/status", headers={"Host": "webfresh:8470"}).json()["errors"][0]

    assert "set public_url" in hint()
    wf.config(public_url="https://watch.test")
    eventually(lambda: "pass on the Host header" in hint())


@pytest.mark.parametrize(
    "url", ["watch.test", "https://watch.test/a?b", "https://me@watch.test", "https://a.test/../b"]
)
def test_a_public_url_that_is_no_base(wf, url):
    assert "--public-url: expected an address" in wf("--serve", "0", "--public-url", url).err


@pytest.mark.parametrize("encoding", [None, "utf-8-sig", "utf-16"])
def test_a_token_from_the_environment_or_a_file(monkeypatch, encoding):
    if encoding:
        Path("secret").write_text(f"{TOKEN}\r\n", encoding)
        monkeypatch.setenv("WEBFRESH_TOKEN_FILE", "secret")
    else:
        monkeypatch.setenv("WEBFRESH_TOKEN", TOKEN)
    assert access.given_token() == TOKEN


@pytest.mark.parametrize(("name", "cause"), [("WEBFRESH_TOKEN", "20 or more"), ("WEBFRESH_TOKEN_FILE", "cannot read")])
def test_a_token_that_will_not_do(monkeypatch, name, cause):
    monkeypatch.setenv(name, "short")
    with pytest.raises(ConfigError, match=cause):
        access.given_token()


def test_a_given_token_is_not_printed(start, capsys):
    app = start()
    assert capsys.readouterr().out == f"The app is at {app.origin}/\n"


def test_scripts_have_their_type_whatever_the_system_says(start, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_: ("text/plain", None))
    assert start()("GET", "/static/app.js").headers["Content-Type"] == "text/javascript; charset=utf-8"


def test_the_description_uses_no_yaml_merge(start):
    assert "<<" not in start()("GET", "/api/openapi.yaml").text
