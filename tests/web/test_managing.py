"""Editing jobs and acting on them, in a browser."""

import random
from pathlib import Path

import pytest
import yaml

import webfresh
from tests.server import eventually
from webfresh.config.allowlist import OPEN

FILE = Path("jobs.yaml")
SAVE = "#edit .primary"


def jobs():
    return yaml.safe_load(FILE.read_text()) or []


def paused():
    return [job["name"] for job in jobs() if job.get("enabled") is False]


def by_hand(old, new):
    assert old in FILE.read_text()
    FILE.write_text(FILE.read_text().replace(old, new))


@pytest.fixture
def with_jobs(start, site):
    """Starts the app on so many jobs, J0 and on."""

    def make(count, keys=""):
        url = site.put("/a", "text")
        FILE.write_text("".join(f"# About J{n}\n- name: J{n}\n  url: {url}?{n}\n{keys}" for n in range(count)))
        return start()

    return make


@pytest.fixture
def form(with_jobs, tab):
    """The app, with the form of J0 open and a tag typed."""
    app = with_jobs(2)
    tab.open(app.link)
    tab.open(f"{app.origin}/jobs/{app.ids()[0]}/edit")
    tab.fill("[name=tags]", "mine")
    return app


def test_the_form_merges_with_its_yaml_and_with_a_hand_edit(form, tab):
    tab.fill("[name=yaml]", tab.all("[name=yaml]", "value")[0] + "note: typed")
    by_hand("name: J0", "name: By hand")
    tab.send(SAVE)
    assert [jobs()[0][key] for key in ("name", "tags", "note")] == ["By hand", ["mine"], "typed"]


def test_a_hand_edit_of_the_same_key_is_shown_before_it_is_replaced(form, tab):
    by_hand("name: J0", "name: By hand\n  tags: theirs")
    tab.send(SAVE)
    assert ("tags: theirs" in tab.all("[role=alert]")[0], jobs()[0]["tags"]) == (True, "theirs")
    tab.send(SAVE)
    assert (jobs()[0]["name"], jobs()[0]["tags"]) == ("By hand", ["mine"])


def test_typing_outlasts_a_hand_edit_of_the_url(form, tab):
    by_hand("/a?0", "/other")
    tab.send(SAVE)
    if tab.all("#edit"):
        assert "another address" in tab.all("[role=alert]")[0]
        tab.send(SAVE)
    assert [(job["url"][-5:], job.get("tags")) for job in jobs()] == [
        ("other", ["mine"]),
        (jobs()[1]["url"][-5:], None),
    ]


def test_typing_outlasts_the_job(form, tab):
    FILE.write_text(yaml.safe_dump(jobs()[1:]))
    tab.send(SAVE)
    assert (tab.all("[name=tags]", "value"), [job["name"] for job in jobs()]) == (["mine"], ["J1"])
    tab.send("[name=again]")
    assert [(job["name"], job.get("tags")) for job in jobs()] == [("J1", None), ("J0", ["mine"])]


def test_a_mistake_in_the_yaml_keeps_the_fields(form, tab):
    tab.fill("[name=yaml]", typed := tab.all("[name=yaml]", "value")[0] + "evry: 1h")
    tab.send(SAVE)
    assert tab.all("[name=tags], [name=yaml]", "value") == ["mine", typed]
    assert "Line 3" in tab.all("[role=alert]")[0]


def open_list(app, tab, query=""):
    tab.open(app.link)
    tab.open(f"{app.origin}/jobs?{query}")


def test_ticks_follow_jobs_after_back(with_jobs, tab):
    app = with_jobs(4)
    ids = app.ids()
    open_list(app, tab)
    tab.click(f"[name=job][value='{ids[1]}']")
    tab.send("[value=pause]")
    app.api("DELETE", f"/jobs/{ids[0]}")
    tab.back()
    tab.wait("document.querySelectorAll('.job').length == 3")
    assert tab.all("[name=job]:checked", "value") == [ids[1]]


def test_a_double_click_deletes_once_and_undo_brings_all_back(with_jobs, tab):
    app = with_jobs(3)
    before = FILE.read_text()
    id = app.ids()[1]
    app.versions(id, 1)
    tab.open(app.link)
    tab.open(f"{app.origin}/jobs/{id}")
    tab.send("[value=delete]", clicks=2)
    assert (tab.all("#undo span"), "J1" in FILE.read_text(), len(jobs())) == (["Deleted J1"], False, 2)
    by_hand("name: J2", "name: By hand")
    tab.send("#undo button", clicks=2)
    assert (FILE.read_text(), tab.all(".alarm:not([hidden])")) == (before.replace("name: J2", "name: By hand"), [])
    assert app.ids()[1] == id and app.api("GET", f"/jobs/{id}/versions")["versions"]


def test_a_slow_double_click_on_pause_does_not_resume(with_jobs, page):
    app = with_jobs(1)
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs/{app.ids()[0]}")
    page.click("[value=pause]")
    page.hover("[value=resume]")
    page.wait_for_load_state()
    page.evaluate("addEventListener('submit', () => sessionStorage.sent = 1)")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert (page.evaluate("sessionStorage.sent"), paused()) == (None, ["J0"])


def test_a_form_that_arrives_twice_is_acted_on_once(with_jobs):
    app = with_jobs(2)
    form = {"action": "delete", "job": app.ids()[0]}
    first, second = (app("POST", "/jobs", data=form, allow_redirects=False) for _ in range(2))
    assert (first.headers["Location"], len(jobs())) == (second.headers["Location"], 1)


def test_select_all_takes_the_page_or_every_match(with_jobs, page):
    app = with_jobs(70, "  enabled: false\n")
    by_hand("name: J69", "name: Other")
    eventually(lambda: app.api("GET", "/jobs?q=other")["total"])
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs?q=j&show=disabled")
    page.check("text=These 50")
    page.click("[value=delete]")
    page.wait_for_selector("text=Delete 50 jobs?")
    page.click("text=Cancel")
    page.check("text=All 69 jobs that match")
    page.click("[value=resume]")
    page.wait_for_selector("text=Resumed")
    assert paused() == ["Other"]


def test_all_never_means_more_than_were_counted(with_jobs):
    app = with_jobs(2)
    assert "Nothing was done" in app("POST", "/jobs", data={"action": "pause", "all": "of an older list"}).text
    assert paused() == []


def test_the_list_is_sorted_and_keeps_its_place(with_jobs, page):
    app = with_jobs(51, "  enabled: false\n")
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs")
    page.select_option("[name=sort]", "name")
    page.check("[name=reverse]")
    page.wait_for_selector(".job:first-child:has-text('J9')")
    page.check("[aria-label='Select J20']")
    top = page.evaluate("scrollY")
    page.click("[value=read]")
    page.wait_for_selector("text=Marked as read")
    page.wait_for_function(f"scrollY == {top} && scrollY > 0")
    page.click("text=Next →")
    page.check("[aria-label='Select J0']")
    page.click("[value=delete]")
    page.wait_for_selector("#undo")
    assert (page.locator(".job").count(), page.inner_text(".name >> nth=0")) == (50, "J9")


@pytest.mark.parametrize(
    ("order", "names"),
    [("state", "cab"), ("figure", "bac"), ("changed", "bac"), ("next", "bac"), ("name&reverse=true", "cba")],
)
def test_each_order(wf, start, site, order, names):
    a = {"name": "a", "url": site.put("/a", "5"), "filters": ["number"], "every": "2h"}
    b = {"name": "b", "url": site.put("/b", "4"), "filters": ["number"], "every": "1h"}
    wf.jobs(a, b, {"name": "c", "url": f"{site.origin}/missing", "every": "3h"})
    wf()
    site.put("/b", "3")
    wf("--force", "b")
    assert "".join(job["name"] for job in start().api("GET", f"/jobs?sort={order}")["jobs"]) == names


def test_check_now_says_why_it_does_not(wf, start, site, page):
    busy = {"name": "Busy", "url": site.answer("/a", 429, Retry_After="7200")}
    wf.jobs(busy, {"name": "Off", "url": site.put("/b", "b"), "enabled": False})
    wf()
    app = start()
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs")
    for name, reason in (("Busy", "the site has asked"), ("Off", "a paused job")):
        page.check(f"[aria-label='Select {name}']")
        page.click("[value=check]")
        page.wait_for_selector(f"text=Not checked: {reason}")
    assert len(site.requests) == 1


def test_a_job_can_be_read_while_its_file_is_being_changed(with_jobs):
    app = with_jobs(3)
    id = app.ids()[-1]
    for text in (yaml.safe_dump(jobs()[1:]), "not: [valid"):
        FILE.write_text(text)
        assert app.api("GET", f"/jobs/{id}")["keys"]["name"] == "J2"


def test_an_interval_that_is_too_short_is_refused(form, tab):
    tab.fill("[name=every]", "1ms")
    tab.send(SAVE)
    assert ("at least 1s" in tab.all("[role=alert]")[0], tab.all("[name=every]", "value")) == (True, ["1ms"])
    assert "1ms" not in FILE.read_text()


def test_the_address_has_a_field_that_knows_slips(form, tab, site):
    tab.fill("[name=url]", f"htp://{site.host}/b")
    tab.send(SAVE)
    assert f"did you mean {site.origin}/b" in tab.all("[role=alert]")[0]
    tab.fill("[name=url]", site.put("/b", "other"))
    tab.send(SAVE)
    assert (jobs()[0]["url"], jobs()[0]["tags"]) == (f"{site.origin}/b", ["mine"])


def test_deletions_are_undone_one_after_another(with_jobs, page):
    app = with_jobs(3)
    before = FILE.read_text()
    for id in app.ids():
        app.api("DELETE", f"/jobs/{id}")
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs")
    for name in ("J2", "J1", "J0"):
        page.click(f"#undo:has-text('Deleted {name}') button")
    page.wait_for_selector("#undo", state="detached")
    assert FILE.read_text() == before


def test_on_a_phone_a_tick_does_not_move_the_list(with_jobs, page):
    app = with_jobs(2)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs")
    place = page.locator(".jobs").bounding_box()["y"]
    page.check("[aria-label='Select J0']")
    assert page.locator(".jobs").bounding_box()["y"] == place


def test_no_edit_leaves_files_that_do_not_load(with_jobs):
    app = with_jobs(3, "  enabled: false\n")
    values = [None, "", "1h", "a: b #c", "*x", "'", "(", -1, True, ["content"], ["nope"], {"below": 3}, {"a": None}]
    rng = random.Random(1)
    saved = 0
    for id in rng.choices(app.ids(), k=120):
        saved += app("PATCH", f"/api/jobs/{id}", {"keys": {rng.choice(sorted(OPEN)): rng.choice(values)}}).ok
        assert len(webfresh.load().jobs) == 3
    assert saved > 10


def test_a_moved_notice_goes_once_the_url_is_corrected(wf, start, site, page):
    new = site.put("/new", "text")
    wf.jobs({"url": site.answer("/old", 301, Location=new)})
    wf()
    app = start()
    page.goto(app.link)
    page.goto(f"{app.origin}/jobs/{app.ids()[0]}")
    assert "moved" in page.inner_text("#heading")
    page.click("a:text-is('Edit')")
    page.fill("[name=yaml]", f"url: {new}")
    page.click(SAVE)
    page.wait_for_selector("text=Saved to the job file")
    assert "moved" not in page.inner_text("#heading")


@pytest.mark.parametrize(("text", "status"), [("Open from 9 to 5", 422), ("No figure", 422), ("20 left", 200)])
def test_a_limit_is_refused_unless_the_text_has_one_number(wf, start, site, text, status):
    wf.jobs(site.put("/a", text))
    wf()
    app = start()
    response = app("PATCH", f"/api/jobs/{app.ids()[0]}", {"keys": {"alert_if": {"below": 35}}})
    assert (response.status_code, "below" in Path("jobs.yaml").read_text()) == (status, status == 200)
