"""Each recipe of docs/tasks.md, as it is printed there, against a site on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from aiosmtpd.controller import Controller

from tests.conftest import COMMAND, changes, need
from tests.notify.test_channels import Inbox
from tests.server import free_port

PAGE = (Path(__file__).parents[1] / "docs/tasks.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## (.*?)\n.*?^```\w+\n(.*?)^```", PAGE, re.M | re.S))


@pytest.fixture
def task(site):
    def write(title, path="jobs.yaml"):
        Path(path).write_text(text := re.sub(r"https://[\w.]*example\.org", site.origin, RECIPES[title]))
        return text

    return write


def page(site, path, main, menu="Home"):
    return site.put(path, f"<nav><a href=/>{menu}</a></nav><main>{main}</main>", kind="text/html")


def kettle(site, price, stock="InStock"):
    offer = {"price": price, "priceCurrency": "EUR", "availability": f"https://schema.org/{stock}"}
    product = json.dumps({"@type": "Product", "offers": offer})
    page(site, "/kettle", f"<h1>Kettle</h1><script type=application/ld+json>{product}</script>")


def test_a_terms_page(wf, site, task):
    task("A terms page")
    found = []
    for days, menu in ((30, "Home"), (30, "Sale"), (14, "Home")):
        page(site, "/terms", f"<h1>Terms</h1><p>Returns within {days} days.</p>", menu)
        found.append(wf.one("--force"))
    assert [each.status for each in found] == ["new", "unchanged", "changed"]
    assert changes(found[-1]) == ["-Returns within 30 days.", "+Returns within 14 days."]


def test_a_price_drop(wf, site, task):
    task("A price drop")
    assert ["CHANGED" in (kettle(site, price), wf())[1].out for price in ("39", "37", "34")] == [False, False, True]


def test_back_in_stock(wf, site, task):
    task("Back in stock")
    offers = (("39", "InStock"), ("39", "OutOfStock"), ("39", "InStock"), ("37", "InStock"))
    assert ["CHANGED" in (kettle(site, *offer), wf("--force"))[1].out for offer in offers] == [
        False,
        False,
        True,
        False,
    ]


def test_new_vacancies(wf, site, task):
    task("New vacancies")
    roles = ["Site engineer", "Head of sales", "Staff accountant", "Office manager"]
    for listed in (roles, ["Test engineer", "Canteen cook", *roles]):
        items = (f"<li><h2><a href=/jobs/{role.replace(' ', '-')}>{role}</a></h2>Full time</li>" for role in listed)
        page(site, "/vacancies", f"<ul>{''.join(items)}</ul>")
        result = wf.one()
    assert [entry["title"] for entry in result.entries] == ["Test engineer"]


def test_a_whole_site(wf, site, task):
    task("A whole site")
    urls = "".join(f"<url><loc>{page(site, f'/{name}', f'<p>About {name}.</p>')}</loc></url>" for name in "ab")
    site.put("/sitemap.xml", f"<urlset>{urls}</urlset>")
    wf()
    page(site, "/b", "<p>Gone for good.</p>")
    assert [changes(each) for each in wf.results("--force") if each.status == "changed"] == [
        ["-About b.", "+Gone for good."]
    ]


def test_a_login(wf, site, task):
    task("A login")
    page(site, "/login", "<form><input name=user><input type=password></form>Sign in")
    site.route(
        "/account/orders",
        lambda request: (
            request.reply("<p>One order</p>", Content_Type="text/html")
            if request.headers["Cookie"] == "session=valid-value"
            else request.reply("", 302, Location="/login")
        ),
    )
    found = []
    for value in ("valid-value", "stale-value"):
        Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t{value}\n")
        found.append(wf.one())
    assert [each.status for each in found] == ["new", "error"]
    assert "sign" in found[1].error


def test_a_daily_digest(wf, site, task, tls, clock, monkeypatch, request):
    monkeypatch.setenv("SMTP_PASSWORD", "right-password")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    wf.jobs(*(site.put(f"/{name}", "one") for name in "ab"))
    inbox, port = Inbox(), free_port()
    text = task("A daily digest", "config.yaml")
    Path("config.yaml").write_text(text.replace("smtp.example.org", f"127.0.0.1, port: {port}"))
    (server := Controller(inbox, "127.0.0.1", port, authenticator=inbox.authenticate, tls_context=tls)).start()
    request.addfinalizer(server.stop)
    for name in "ab":
        wf("--config", "config.yaml")
        site.put(f"/{name}", "two")
    clock(24 * 3600)
    assert (wf("--config", "config.yaml").status, len(inbox.mails)) == (0, 1)
    assert all(f"/{name}" in inbox.mails[0].get_body(("plain",)).get_content() for name in "ab")


def test_a_mirror_for_make(site, task, monkeypatch):
    task("A mirror for make", "Makefile")
    monkeypatch.setenv("PATH", os.path.dirname(COMMAND), prepend=os.pathsep)
    made = []
    for count in (1, 1, 2):
        site.put("/feed.xml", "<item>\n" * count)
        made.append("grep" in subprocess.check_output([need(shutil.which("make"))], text=True))
    assert (made, Path("count.txt").read_text()) == ([True, False, True], "2\n")


def test_a_scheduled_run_in_ci(wf, site, home, monkeypatch):
    _, restore, _, run, save = yaml.safe_load(RECIPES["A scheduled run in CI"])["jobs"]["watch"]["steps"]
    cached, found = None, []
    for text in ("one", "two"):
        shutil.rmtree(runner := home / "runner", ignore_errors=True)
        runner.mkdir()
        monkeypatch.chdir(runner)
        wf.jobs(site.put("/a", text))
        Path("config.yaml").touch()
        if cached:
            Path(restore["with"]["path"]).write_bytes(cached)
        found += wf.statuses(*shlex.split(run["run"])[1:])
        cached = Path(save["with"]["path"]).read_bytes()
    assert found == ["new", "changed"]
