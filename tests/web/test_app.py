import json
import re
import signal
import stat
from pathlib import Path

import pytest
import requests
import yaml

from tests.server import eventually
from webfresh.web import access, endpoints, server

TERMS = "<title>Terms</title><nav>Menu</nav><main><p id=hours>The shop is open on {}, from nine to five.<p class=count>{} people are looking</main>"


def jobs():
    return list(yaml.safe_load_all(Path("jobs.yaml").read_text()))


def test_the_description_has_every_route():
    described = yaml.safe_load((Path(server.__file__).parent / "static/openapi.yaml").read_text())["paths"]
    rules = server.make_app(None, access.Gate("", "")).url_map.iter_rules()
    assert {
        (f"/api{path}", method.upper()) for path, each in described.items() for method in each.keys() - {"parameters"}
    } == {
        (re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule), method)
        for rule in rules
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.endpoint.startswith(endpoints.routes.name)
    }


def test_a_job_from_its_sample_to_its_removal(start, site):
    app, url = start(), site.put("/a.html", TERMS.format("Monday", 1))
    sample = app.api("POST", "/samples", {"url": url})["id"]
    assert app.api("POST", f"/samples/{sample}/selector", {"where": "monday"}) == {"selector": "#hours"}
    shown = app.api("POST", f"/samples/{sample}/preview", {"without": ["#hours"]})["text"]
    assert shown.strip() == "1 people are looking"
    id = app.api("POST", "/jobs", {"sample": sample, "keys": {"every": "1d"}})["id"]
    assert (jobs(), len(site.requests)) == ([{"name": "Terms", "url": url, "filters": ["content"], "every": "1d"}], 1)

    site.put("/a.html", TERMS.format("Monday", 2))
    app.check(id, 2)
    assert [(each["id"], each["unread"]) for each in app.api("GET", "/changes")["changes"]] == [(id, True)]
    assert "+2 people" in app.api("GET", f"/jobs/{id}/compare?old=1&new=2")["diff"]
    app.api("POST", "/changes/read")
    assert app.api("GET", "/jobs?show=unread")["total"] == 0
    assert "ignore_text" in app.api("POST", f"/jobs/{id}/versions/2/ignore")["keys"]

    moved = app.api(
        "PATCH", f"/jobs/{id}", {"keys": {"url": site.put("/b.html", TERMS.format("Friday", 3)), "tags": ["x"]}}
    )
    assert (moved["id"], app.api("GET", "/jobs?tag=x&q=B.HTML")["total"]) == (id, 1)
    app.api("DELETE", f"/jobs/{id}")
    assert (jobs(), app("GET", f"/api/jobs/{id}").status_code, app.api("GET", "/changes")["changes"]) == ([], 404, [])


def test_the_forms_work_without_a_script(start, site, wf):
    wf.jobs({"url": site.put("/a.html", TERMS.format("Monday", 1)), "filters": ["content"]}, site.put("/b", "b"))
    wf()
    site.put("/a.html", TERMS.format("Monday", 2))
    wf()
    app = start()
    first, second = app.ids()
    assert "Mark 1 read" in app("GET", "/").text and "Mark 1" not in app("POST", "/read", data={"until": 9e9}).text
    assert "ignore_text" in app("GET", f"/jobs/{first}/ignore/2").text and "ignore_text" not in jobs()[0]
    assert app("POST", f"/jobs/{first}/ignore/2").ok and "ignore_text" in jobs()[0]
    assert "Send a test" in app("POST", "/channels", data={"url": site.answer("/hook", 200)}).text
    assert "was sent" in app("POST", "/channels", data={"test": "webhook"}).text
    assert "404" in app("POST", "/add", data={"url": f"{site.origin}/missing"}).text
    form = {"action": "delete", "job": [first, second]}
    assert "Delete 2 jobs?" in app("POST", "/jobs", data=form).text and len(jobs()) == 2
    assert app("POST", "/jobs", data=form | {"sure": ""}).ok and jobs() == []


def test_edits_by_hand_are_seen_and_never_overwritten(start, site):
    Path("jobs.yaml").write_text(f"url: {site.put('/a', 'one')}\nname: A\n")
    app = start()
    (id,) = app.ids()
    revision = app.api("GET", f"/jobs/{id}")["revision"]
    Path("jobs.yaml").write_text(by_hand := f"url: {site.origin}/a\nname: By hand\n")
    eventually(lambda: app.api("GET", "/jobs")["jobs"][0]["name"] == "By hand")
    assert app("PATCH", f"/api/jobs/{id}", {"keys": {"name": "Mine"}, "revision": revision}).status_code == 409
    Path("jobs.yaml").write_text(by_hand := by_hand + "evry: 1h\n")
    refusal = app("POST", "/api/jobs/actions", {"action": "pause", "jobs": [id]})
    assert (refusal.status_code, Path("jobs.yaml").read_text()) == (409, by_hand)
    assert "jobs.yaml:3" in app("GET", "/").text


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("name: A\nevry: 1h", 3),
        ("filters:\n  - content\n  - grep: '('", 4),
        ("filters:\n  - css: div #main", 3),
        ("name: a: b", 2),
    ],
)
def test_a_mistake_in_yaml_is_shown_at_its_line(start, site, typed, line):
    Path("jobs.yaml").write_text(before := f"# one\n# two\n_remark: x\nurl: {site.put('/a', 'one')}\n")
    app = start()
    response = app("PATCH", f"/api/jobs/{app.ids()[0]}", {"keys": f"url: {site.origin}/a\n{typed}"})
    assert (response.status_code, Path("jobs.yaml").read_text()) == (422, before)
    assert response.json()["errors"][0].startswith(f"line:{line}: ")


@pytest.mark.parametrize(
    "before",
    [None, "# mine\nmax_workers: 3", "report:\n  apprise: json://{host}/a # mine\n", "report:\n  apprise:\n    - json://{host}/a # mine\n",
     "report: {{apprise: {{urls: {{json: 'json://{host}/a'}}}}}} # mine\n", "report:  # mine\n"],
)  # fmt: skip
def test_channels_are_added_and_tried(start, site, before):
    config = Path("config/webfresh/config.yaml")
    if before:
        config.parent.mkdir(parents=True)
        config.write_text(before.format(host=site.host))
    app = start()
    known = app.api("GET", "/channels")["channels"]
    for url in (site.answer("/hook", 200), site.answer("/json", 200).replace("http", "json")):
        name = app.api("POST", "/channels", {"url": url})["name"]
        app.api("POST", f"/channels/{name}/test")
        assert "kettle" in json.dumps(json.loads(site.requests[-1].body)) and url.endswith(site.requests[-1].path)
        assert app("POST", "/api/channels", {"url": url}).status_code == 422
    assert len(app.api("GET", "/channels")["channels"]) == len(known) + 2
    assert "# mine" in config.read_text() if before else stat.S_IMODE(config.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "left"), [("webhook", ["apprise/a", "apprise/b"]), ("apprise/a", ["webhook", "apprise/b"])]
)
def test_a_channel_is_removed_and_the_others_stay(wf, start, site, name, left):
    wf.config(
        report={"webhook": {"webhook_url": site.origin}, "apprise": {key: f"json://{site.host}/{key}" for key in "ab"}}
    )
    app = start()
    assert "Yes, remove it" in app("GET", f"/channels?remove={name}").text
    app.api("DELETE", f"/channels/{name}")
    assert sorted(app.api("GET", "/channels")["channels"]) == sorted(left)


def test_the_channels_that_the_app_has_added_can_be_removed(start, site):
    app = start()
    for name in [
        app.api("POST", "/channels", {"url": f"{scheme}://{site.host}/"})["name"] for scheme in ("json", "form")
    ]:
        app.api("DELETE", f"/channels/{name}")
    assert app.api("GET", "/channels")["channels"] == []


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_a_channel_cannot_be_pointed_at_a_host_in_netrc(start, site, scheme):
    app = start()
    Path("netrc").write_text("machine localhost login me password hunter22")
    url = f"{scheme}://localhost:{site.server.server_port}/"
    assert app("POST", "/api/channels", {"url": url}).status_code == 403


def test_no_channel_is_added_that_would_be_shown_a_command(wf, start, site):
    wf.jobs({"command": "echo hunter22"})
    assert start()("POST", "/api/channels", {"url": site.origin}).status_code == 403


def test_the_command_serves_the_demo_and_stops(wf):
    child = wf.start("--demo", "--serve", "127.0.0.1:0")
    page = requests.Session().get(child.stdout.readline().split()[-1], timeout=60).text
    assert all(name in page for name in ("Kettle", "Terms", "Vacancies", "Releases"))
    child.send_signal(signal.SIGTERM)
    assert (child.wait(30), child.stderr.read(), Path("jobs.yaml").exists()) == (0, "", False)


def test_from_a_url_to_a_tuned_job_in_a_browser(start, site, page):
    app, url = start(), site.put("/a.html", TERMS.format("Monday", 1))
    page.goto(app.link)
    page.fill("[name=url]", url)
    page.click("text=Preview")
    page.frame_locator("iframe[data-ready]").locator("#hours").click()
    page.wait_for_selector("#preview:has-text('Monday'):not(:has-text('people'))")
    page.click("button:text-is('Watch')")
    page.wait_for_selector("text=First seen")
    assert jobs() == [{"name": "Terms", "url": url, "filters": [{"css": "#hours"}, "content"]}]

    page.click("a:text-is('Edit')")
    page.click("text=pick what to watch")
    page.click("[aria-label=Remove]")
    page.check("[value=without]")
    page.frame_locator("iframe[data-ready]").locator(".count").click()
    page.wait_for_selector("#parts [name=without]")
    page.click("button:text-is('Save')")
    page.click("a:text-is('Edit')")
    page.fill("[name=tags]", "shop, mine")
    page.select_option("[name=condition]", "added")
    page.fill("[name=value]", "Friday")
    page.click("button:text-is('Save')")
    page.wait_for_selector("text=Saved to the job file")
    css = {"selector": "html", "exclude": "p.count"}
    assert jobs() == [
        {
            "name": "Terms",
            "url": url,
            "filters": [{"css": css}, "content"],
            "tags": ["shop", "mine"],
            "alert_if": {"added": "Friday"},
        }
    ]

    page.click("a:text-is('Changes')")
    site.put("/a.html", TERMS.format("Friday", 2))
    app.api("POST", "/jobs/actions", {"action": "check", "jobs": app.ids()})
    page.wait_for_selector(".event.unread:has-text('Friday')")  # with no reload

    page.keyboard.press("w")
    page.wait_for_url("**/jobs")
    page.keyboard.type("jx")
    page.click("button:text-is('Pause')")
    page.wait_for_selector(".job[data-state=disabled]")
    page.fill("[name=q]", "nothing like it")
    page.wait_for_selector(".job", state="detached")


def test_the_preview_runs_nothing_and_loads_nothing(start, site, sites, page):
    other = sites()
    there = other.origin
    site.put(
        "/own.css",
        f"@import '{there}/1'; p {{ color: rgb(1, 2, 3); background: url(/2) }} </style><img src=/3>",
        kind="text/css",
    )
    url = site.put("/a.html", f"""<base href="{there}/"><link rel=stylesheet href="{site.origin}/own.css"><link rel=stylesheet href=4>
        <link rel=preconnect href="{there}"><meta http-equiv=refresh content="100;url={there}/5"><script>top.ran = 1</script>
        <body onload="top.ran = 1" background=6><p onclick="top.ran = 1" style="background: url(7)" class='"><img src=8>'>Text</p>
        <a href="javascript:top.ran = 1" ping=9>Link</a><img src=10 onerror="top.ran = 1"><iframe src=11></iframe><object data=12></object>
        <svg><style><img src=13></style><image href="14"/></svg><noscript><img src=15></noscript><video poster=16></video>
        <form action=17><button>Send</button></form><xmp><img src=18></xmp>""")  # fmt: skip
    app = start()
    page.goto(app.link)
    page.goto(f"{app.origin}/add?url={url}")
    assert not site.requests  # a link only fills the box
    page.click("text=Preview")
    frame = page.frame_locator("iframe[data-ready]")
    for count, text in enumerate(("Text", "Link", "Send"), 1):
        frame.get_by_text(text).click()
        page.wait_for_selector(f"#parts li:nth-child({count})")
    assert frame.locator("p").evaluate("p => getComputedStyle(p).color") == "rgb(1, 2, 3)"
    assert frame.locator("img, link, script, iframe, form, [href], [onclick], [http-equiv=refresh]").count() == 0
    assert (page.evaluate("window.ran"), other.requests) == (None, [])
    assert [(each.path, "Chrome" in each.headers["User-Agent"]) for each in site.requests] == [
        ("/a.html", False),
        ("/own.css", False),
    ]
