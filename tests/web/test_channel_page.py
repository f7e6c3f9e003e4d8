"""The Channels page in a browser, and the same through the API."""

import re
from pathlib import Path

import pytest
import yaml

from tests.server import eventually

CONFIG = Path("config/webfresh/config.yaml")


def hooks_called(site):
    return [request.path.removeprefix("/hook/") for request in site.requests if request.path.startswith("/hook/")]


def add(tab, name, url):
    tab.fill("[name=name]", name)
    tab.fill("[name=url]", url)
    tab.send("form.box button")


def test_two_webhooks_are_added_by_name_and_a_mistake_keeps_the_typing(start, hook, tab):
    app = start()
    tab.open(app.link)
    tab.open(f"{app.origin}/channels")
    add(tab, "On call", hook("a"))
    add(tab, "on call", hook("b"))
    assert tab.all("[role=alert] div") == ["the name on call is in use; choose another"]
    assert tab.all("form.box input:not([type=hidden])", "value") == ["on call", hook("b")]
    tab.fill("[name=name]", "Sales")
    tab.send("form.box button", 2)
    tab.wait_for("section b", "Sales")
    assert yaml.safe_load(CONFIG.read_text()) == {"channels": {"On call": hook("a"), "Sales": hook("b")}}


def test_removing_a_used_channel_asks_and_moves_no_other_job(wf, start, site, hook, page):
    wf.config(report={"apprise": [hook(name, "json") for name in "abc"]}, display={"new": False})
    wf.jobs(*({"name": name, "url": site.put(f"/{name}", "a"), "notify": used} for name, used in (("Kettle", "json"), ("Pot", "json-2"))))  # fmt: skip
    app = start()
    page.goto(app.link)
    page.goto(f"{app.origin}/channels")
    card = page.get_by_role("region", name="apprise/json", exact=True)
    card.get_by_role("link", name="Remove").click()
    card.get_by_role("link", name="Kettle").wait_for()
    card.get_by_label("Use instead").select_option("apprise/json-3")
    card.get_by_role("button", name="Yes, remove it").click()
    card.wait_for(state="detached")
    for id, name in zip(app.ids(), ("Kettle", "Pot"), strict=True):
        app.versions(id, 1)
        site.put(f"/{name}", "b")
        before = len(hooks_called(site))
        app.check(id, 2)
        eventually(lambda before=before: len(hooks_called(site)) > before)
    assert hooks_called(site) == ["c", "b"]


def test_each_channel_shows_how_it_is_doing(wf, start, site, hook, page):
    site.answer("/hook/down", 503)
    wf.config(channels={"down": hook("down"), "up": hook("up")})
    wf.jobs({"url": site.put("/a", "a")})
    wf()
    app = start()
    page.goto(app.link)
    page.goto(f"{app.origin}/channels")
    down, up = page.get_by_role("region").all_inner_texts()
    assert all(part in down for part in ("No alert delivered yet", "1 alert pending", "HTTP 503"))
    assert ("Last delivery" in up, "0 alerts pending" in up, "error" in up) == (True, True, False)


def test_the_api_removes_a_used_channel_only_with_another_in_its_place(wf, start, site, hook):
    wf.config(channels={"a": hook("a")})
    wf.jobs({"url": site.put("/a", "a"), "notify": "a"})
    app = start()
    assert app.api("POST", "/channels", {"url": hook("b"), "name": "b"}) == {"name": "b"}
    assert app("DELETE", "/api/channels/a").status_code == 409
    app.api("DELETE", "/channels/a?instead=b")
    assert [status["name"] for status in app.api("GET", "/channels")["statuses"]] == ["b"]
    assert yaml.safe_load(Path("jobs.yaml").read_text())["notify"] == ["b"]


@pytest.mark.parametrize("later_changes", [0, 3])
def test_an_alerts_link_lands_on_its_change(wf, start, site, page, monkeypatch, later_changes):
    monkeypatch.setattr("webfresh.report.history._STEPS", 3)
    wf.config(public_url="https://home.test")
    reports = []
    for body in ["old", "the news", *map(str, range(later_changes))]:
        wf.jobs(site.put("/a", body))
        reports.append(wf().out)
    app = start()
    page.goto(app.link)
    page.goto(app.origin + re.search(r"https://home.test(\S+)", reports[1])[1])
    assert "the news" in page.locator(":target, #difference").inner_text()
