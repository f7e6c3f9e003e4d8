import base64
import os
import re
import select
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.conftest import changes, need
from tests.pages import LOADING, SHOW, app, page, rendered, texts
from tests.server import eventually, free_port
from webfresh.fetch.browser import launch, settle
from webfresh.model.browser import Browser

pytestmark = pytest.mark.usefixtures("browser")


def descendants():
    return [each for each in psutil.Process().children(recursive=True) if each.status() != psutil.STATUS_ZOMBIE]


def test_the_short_cut_is_verified_and_lasts_a_day(wf, site, monkeypatch):
    wf.jobs(app(site))
    assert [(each.status, each.not_modified) for each in (wf.one(), wf.one())] == [("new", False), ("unchanged", False)]
    site.requests.clear()
    with monkeypatch.context() as patch:
        patch.setenv("WEBFRESH_BROWSER_PATH", "/no/such/browser")
        assert wf.one().not_modified
    assert sorted((request.path, request.status) for request in site.requests) == [
        ("/app.html", 304),
        ("/app.js", 304),
        ("/data", 304),
    ]
    monkeypatch.setattr(time, "strftime", lambda *_: "another day")
    assert "rendered, because it has not been rendered today" in wf("-v").err
    assert wf.one().not_modified


@pytest.mark.parametrize(
    ("path", "body", "shown"),
    [
        ("/data", "two", "two"),
        ("/app.js", "out.textContent = 'new script'", "new script"),
        ("/app.html", "<p>new page", "new page"),
    ],
)
def test_a_change_in_any_input_is_reported(wf, site, path, body, shown):
    wf.jobs(app(site))
    wf(), wf()
    site.put(path, body)
    assert changes(wf.one()) == ["-one", f"+{shown}"]
    assert not wf.one().not_modified
    assert all(request.headers["If-None-Match"] for request in site.asked("/app.html")[1:])
    assert sum(request.status == 200 for request in site.asked("/app.html")) == 1 + (path == "/app.html")


def test_what_cannot_be_replayed_is_always_drawn(wf, site):
    site.put("/data", "one")
    site.put("/plain", "one", etag=False)
    site.put("/frame.html", "<p>frame", etag=False)
    reasons = {
        "no validator": page(SHOW.format("/plain")),
        "an input has no validator": "<p>text<iframe src=frame.html></iframe>",
        "sent a POST": page("fetch('/data', {method: 'POST'}).then(r => r.text()).then(t => out.textContent = t)"),
        "headers of its own": page(
            "fetch('/data', {headers: {'X-Token': 'a'}}).then(r => r.text()).then(t => out.textContent = t)"
        ),
        "a cookie": page("document.cookie = 'a=1';" + SHOW.format("/data")),
        "WebSocket": page("new WebSocket('ws://' + location.host + '/socket')", "text"),
        "SharedWorker": page("new SharedWorker(URL.createObjectURL(new Blob([''])))", "text"),
        "not yet agreed": page("out.textContent = Math.random()"),
    }
    jobs = [
        rendered(site.put(f"/{number}.html", html), name=reason)
        for number, (reason, html) in enumerate(reasons.items())
    ]
    still = site.put("/still.html", "<p>text")
    wf.jobs(
        *jobs,
        rendered(still, name="steps", steps=["scroll"]),
        rendered(still + "#2", name="no_conditional_request", no_conditional_request=True),
    )
    wf(), wf()
    site.requests.clear()
    lines = [
        line.partition("DEBUG ")[2].split(": rendered, because ")
        for line in wf("-v").err.splitlines()
        if "because" in line
    ]
    assert [name for name, why in lines if name in why] == [*reasons, "steps", "no_conditional_request"]
    assert [request.status for request in site.asked("/0.html")] == [304]
    assert [request.status for request in site.asked("/still.html")] == [304, 200]


def test_a_stored_document_is_rendered_as_it_was_served(wf, site):
    site.put("/deep/data", "données")
    body = page(
        SHOW.format("data") + ".then(() => out.append(location.hash))",
        "<meta charset=windows-1252><p>café</p><p id=out></p>",
    )
    site.put("/deep/page", body.encode("cp1252"), kind="text/html")
    wf.jobs(rendered(site.answer("/old", 301, Location="/deep/page") + "#part", steps=["scroll"]))
    assert "moved permanently" in wf().out
    assert (wf.statuses(), texts(wf)) == (["unchanged"], ["café\ndonnées#part"])
    assert [request.status for request in site.asked("/deep/page")] == [200, 304, 304]


def test_a_document_that_sets_a_cookie_is_downloaded(wf, site):
    site.route("/data", lambda request: request.reply(str(request.headers["Cookie"])))
    wf.jobs(rendered(site.put("/a.html", page(SHOW.format("/data")), Set_Cookie="visit=1; HttpOnly")))
    assert texts(wf) + texts(wf) == ["visit=1"] * 2


def test_a_refused_revalidation_means_draw(wf, site):
    wf.jobs(app(site))
    wf(), wf()
    for path in ("/data", "/app.html"):
        serve = site.routes[path]
        site.route(
            path,
            lambda request, serve=serve: request.reply("", 403) if request.headers["If-None-Match"] else serve(request),
        )
        result = wf.one()
        assert (result.status, result.not_modified) == ("unchanged", False)


@pytest.mark.parametrize(("path", "status"), [("/data", 500), ("/data", 401), ("/app.js", 503)])
def test_an_input_that_fails_to_load_is_an_error_not_a_change(wf, site, path, status):
    wf.jobs(app(site, retries=0))
    site.put("/app.html", "<p id=out>Loading</p><script src=app.js></script>")
    wf()
    site.answer(path, status, "Something went wrong")
    assert wf.one().error == f"a part of the page did not load: HTTP {status} from {site.origin}{path}"


def test_a_renamed_script_that_fails_is_an_error_for_three_runs(wf, site):
    site.put("/1.js", "out.textContent = 'one'")
    wf.jobs(rendered(site.put("/a.html", page("import('/1.js')", LOADING)), retries=0))
    wf()
    site.put("/a.html", page(f"import('{site.answer('/2.js', 503)}')", LOADING))
    assert [wf.one().status for _ in range(4)] == ["error", "error", "error", "changed"]


def test_preloaded_data_is_an_input(wf, site):
    site.put("/data", "one")
    wf.jobs(
        rendered(
            site.put(
                "/a.html", page(SHOW.format("/data"), f"<link rel=preload as=fetch crossorigin href=/data>{LOADING}")
            )
        )
    )
    assert [wf.one().not_modified for _ in range(3)] == [False, False, True]
    site.put("/data", "two")
    assert changes(wf.one()) == ["-one", "+two"]


def test_shadow_roots_are_read_without_their_comments(wf, site):
    script = """const root = out.attachShadow({mode: 'open'});
        root.innerHTML = `<!--${Math.random()}--><p></p>`; root.lastChild.attachShadow({mode: 'open'}).append('$&')"""
    url = site.put("/a.html", page(script, "<div id=out></div>"))
    wf.jobs(rendered(url), rendered(url, filters=[{"css": "#out"}, {"re.sub": r"\s+(?=<)"}]))
    shadow = '<template shadowrootmode="open">'
    assert texts(wf) == ["$&", f'<div id="out">{shadow}<p>{shadow}$&amp;</template></p></template></div>']


def test_another_origins_outage_matters_only_if_it_shows(wf, site, sites, monkeypatch):
    monkeypatch.setattr(settle, "CAP", 0.5)
    other, cors = sites(), {"Access_Control_Allow_Origin": "*"}
    body = f"<p id=out>Loading</p><script src={other.put('/tracker.js', '')}></script>"
    wf.jobs(rendered(site.put("/a.html", page(SHOW.format(other.put("/api", "one", **cors)), body)), retries=0))
    wf()
    other.answer("/tracker.js", 503)
    other.route("/api", lambda request: time.sleep(1) or request.reply("one", **cors))
    assert wf.statuses() == ["unchanged"]
    other.answer("/api", 503, "Sorry", **cors)
    assert [wf.one().status for _ in range(4)] == ["error", "error", "error", "changed"]


def test_data_does_not_follow_a_redirect_to_another_origin(wf, site, sites):
    away = sites()
    wf.jobs(
        *(
            rendered(site.answer(f"/{status}", status, Location=away.put("/end.html", "<p>end")), data={"a": 1})
            for status in (307, 303)
        )
    )
    assert wf.statuses() == ["error", "new"]
    assert [(request.method, request.body) for request in away.requests] == [("GET", b"")]


def test_steps_log_in_and_a_failed_one_is_named(wf, site, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2-hunter2")
    form = "<form method=post action=/login><input name=p id=p><select name=s><option>a<option>b</select></form>"
    site.route(
        "/login",
        lambda request: request.reply(
            "", 303, Location="/in.html", Set_Cookie=f"ok={int(request.body == b'p=hunter2-hunter2&s=b')}"
        ),
    )
    site.put("/in.html", "<p>Welcome")
    site.put(
        "/more.html",
        page("", "<button onclick='this.replaceWith(document.cookie)'>More</button><div style='height:3000px'></div>"),
    )
    steps = [
        {"click": "#consent", "optional": True, "timeout": 0.1},
        {"fill": {"selector": "#p", "value": "${PASSWORD}"}},
        {"select": {"selector": "select", "value": "b"}},
        {"press": {"key": "Enter", "selector": "#p"}},
        {"wait": "text=Welcome"},
        {"goto": "/more.html"},
        {"click": "button"},
        {"scroll": 500},
        {"wait": "50ms"},
        {"evaluate": "document.body.append(scrollY)"},
    ]
    url = site.put("/form.html", form)
    wf.jobs(rendered(url, steps=steps), rendered(url, steps=[steps[1], {"click": "#missing", "timeout": 0.2}]))
    assert texts(wf) == ["ok=1\n500", "step 2 (click #missing) failed: Timeout 200ms exceeded."]
    assert (wf.one(1).status, site.asked("/form.html")[-1].status) == ("unchanged", 304)
    assert b"hunter2" not in wf.everything_stored()


def test_browser_keys(wf, site, sites, tls):
    def echo(request):
        said = f"{request.command} {request.body.decode()} {request.headers['Referer']} {request.headers['Cookie']}"
        request.reply(said, Content_Type="text/html")

    proxy, url = sites(), site.route("/echo", echo)
    proxy.fallback = lambda request: request.reply("by proxy", Content_Type="text/html")
    keys = {
        "POST a=1 None None": {"data": {"a": 1}},
        f"GET {site.origin}/from None": {"referer": f"{site.origin}/from"},
        "GET None init=1": {
            "initialization_url": site.put("/init.html", "<p>hi"),
            "initialization_js": "document.cookie = 'init=1'",
        },
        "42 Tester": {
            "init_script": "window.answer = 42",
            "evaluate": "`${answer} ${navigator.userAgent}`",
            "useragent": "Tester",
        },
        "by proxy": {"proxy": proxy.origin},
        "Switched": {
            "switches": ["--user-agent=Switched"],
            "ignore_default_args": ["--mute-audio"],
            "evaluate": "navigator.userAgent",
        },
        "insecure": {"url": sites(tls).put("/a.html", "insecure"), "ignore_https_errors": True},
        "loading the page failed: certificate authority invalid": {"url": sites(tls).put("/a.html", "")},
        "HTTP 404 Not Found": {"url": f"{site.origin}/missing"},
        "loading the page failed: connection refused": {"url": f"http://127.0.0.1:{free_port()}/"},
        "firefox was not found; run `webfresh --install-browser firefox`": {"use_browser": "firefox"},
    }
    if os.path.isdir(os.path.expanduser("~/.cache/ms-playwright")):
        keys.popitem()
    wf.jobs(*(rendered(url) | each for each in keys.values()))
    assert texts(wf) == list(keys)


def test_media_and_fonts_are_left_unless_asked_for(wf, site):
    html = "<style>@font-face {{ font-family: f; src: url(/font{0}) }} p {{ font-family: f }}</style><p>text<img src=/image{0}><video src=/video{0}>"
    wf.jobs(
        rendered(site.put("/1.html", html.format(1))),
        rendered(site.put("/2.html", html.format(2)), block_elements=["image"]),
    )
    wf()
    assert {request.path for request in site.requests} == {"/1.html", "/2.html", "/image1", "/font2", "/video2"}


def test_secrets_go_to_the_jobs_own_origin_only(wf, site, sites):
    third = sites()
    third.put("/lib.js", "")
    third.put("/pixel", "", Access_Control_Allow_Origin="*")
    site.put("/data", "data")
    site.answer("/bounce.js", 302, Location=third.put("/bounced.js", ""))
    site.answer("/hop", 302, Location="/data")
    html = page(
        f"fetch('{third.origin}/pixel').then(r => r.text());" + SHOW.format("/hop"),
        f"<p id=out></p><script src={third.origin}/lib.js></script><script src=/bounce.js></script>",
    )
    wf.jobs(
        rendered(
            site.put("/a.html", html), headers={"Authorization": "Bearer own-token"}, cookies={"sid": "own-cookie-1"}
        )
    )
    assert [wf.one().not_modified for _ in range(3)] == [False, False, True]
    assert {(request.headers["Authorization"], request.headers["Cookie"]) for request in site.requests} == {
        ("Bearer own-token", "sid=own-cookie-1")
    }
    assert {request.path for request in third.requests} == {"/lib.js", "/pixel", "/bounced.js"}
    assert "own-" not in "".join(str(request.headers) for request in third.requests)


def test_credentials_answer_only_the_jobs_own_challenge(wf, site, sites):
    def guarded(request):
        if request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:pw").decode():
            request.reply(f"<p>inside<img src={third.origin}/image>", Content_Type="text/html")
        else:
            request.reply("", 401, WWW_Authenticate="Basic")

    third = sites()
    third.fallback = guarded
    url = site.route("/a", guarded)
    wf.jobs(rendered(url, http_credentials="me:pw"), rendered(url.replace("://", "://me:pw@")))
    assert texts(wf) == ["inside", "inside"]
    assert {request.headers["Authorization"] for request in third.requests} == {None}


def test_nothing_carries_over_except_in_a_profile(wf, site):
    url = site.put("/a.html", page("out.textContent = 'visit ' + (localStorage.n = +(localStorage.n ?? 0) + 1)"))
    wf.jobs(rendered(url), rendered(url + "#2"), rendered(url + "#3", user_data_dir="profile"))
    assert texts(wf) + texts(wf) == ["visit 1"] * 5 + ["visit 2"]


def test_connect_over_cdp(wf, site, browser):
    port = free_port()
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--disable-component-update",
        "--user-agent=Mine",
    ]
    own = subprocess.Popen(
        [browser, *flags, f"--remote-debugging-port={port}", f"--user-data-dir={os.getcwd()}/p"],
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        next(line for line in own.stderr if b"listening" in line)
        wf.jobs(
            rendered(
                site.put("/a.html", "a"), connect_over_cdp=f"http://127.0.0.1:{port}", evaluate="navigator.userAgent"
            )
        )
        assert (texts(wf), own.poll()) == (["Mine"], None)
    finally:
        os.killpg(own.pid, signal.SIGKILL)
        own.communicate()


def test_a_screenshot(wf, site):
    wf.jobs(app(site))
    assert wf("--test", 1, "--screenshot", "shot.png").out == "one\n"
    assert Path("shot.png").read_bytes().startswith(b"\x89PNG")


def test_a_frozen_page_and_a_crashed_browser_stop_no_other_job(wf, site):
    def crash(request):
        site.put("/crash.html", "<p>second try")
        for process in descendants():
            if "--remote-debugging-pipe" in process.cmdline() and not any(
                "--type=" in word for word in process.cmdline()
            ):
                process.kill()

    frozen = site.put("/frozen.html", page("setTimeout(() => { for (;;); })", "text"))
    wf.jobs(rendered(frozen, timeout=1), rendered(site.route("/crash.html", crash), retries=0), app(site))
    timed_out, crashed, last = wf.results("--max-workers", 1)
    assert (timed_out.error[:19], crashed.status, last.status) == ("timed out after 1 s", "new", "new")
    eventually(lambda: not descendants())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_one_browser_serves_all_and_none_is_left(wf, site, number):
    release = threading.Event()
    wf.jobs(*(rendered(site.route(f"/{name}", lambda request: release.wait(30))) for name in "abc"))
    child = wf.start(start_new_session=True)
    eventually(lambda: site.requests)
    family = psutil.Process(child.pid).children(recursive=True)
    assert sum(len(each.children()) for each in psutil.Process(child.pid).children()) == 1  # under Playwright's driver
    os.killpg(child.pid, number) if number == signal.SIGINT else child.send_signal(number)
    out, err = child.communicate(timeout=20)
    assert out == ""
    assert err == "" or (number == signal.SIGKILL and "write EPIPE" in err)  # from the orphaned driver
    eventually(lambda: not [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE])
    release.set()


def test_the_sandbox_is_on_unless_root(monkeypatch):
    for user, wanted, sandboxed in (
        (1000, Browser(), True),
        (0, Browser(), False),
        (1000, Browser(switches=("--no-sandbox",)), False),
    ):
        monkeypatch.setattr(os, "geteuid", lambda user=user: user)
        options = launch.options_for(wanted, headless=True)
        assert (options["chromium_sandbox"], "--disable-background-networking" in options["args"]) == (sandboxed, True)


def test_no_feature_that_playwright_or_the_job_enables_is_overridden(wf, site, monkeypatch):
    Path("chromium").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > switches\nexit 1\n')
    os.chmod("chromium", 0o755)
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", os.path.abspath("chromium"))
    wf.jobs(app(site, switches=["--enable-features=Mine"]))
    wf()
    *others, last = (
        set(each.split(",")) for each in re.findall("--enable-features=(.*)", Path("switches").read_text())
    )
    assert last >= {"Mine", "EnablePortBoundCookies"}.union(*others)


def test_a_full_chromium_calls_on_no_service_of_its_own(wf, site, monkeypatch):
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", need(launch.on_this_system(headless=False)))
    site.put("/in.html", "<textarea>welcom</textarea>")
    url = site.put("/a.html", "<form action=in.html><input name=email><input name=p type=password><button>go</form>")
    steps = [{"fill": {"selector": f"[name={name}]", "value": "me@a.test"}} for name in ("email", "p")]
    steps += [{"click": "button"}, {"click": "textarea"}, {"wait": "1s"}]
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        trap = f"--host-resolver-rules=MAP * 127.0.0.1:{elsewhere.getsockname()[1]}, EXCLUDE 127.0.0.1"
        wf.jobs(rendered(url, steps=steps, switches=[trap], user_data_dir="profile"))
        assert (texts(wf), select.select([elsewhere], [], [], 0)[0]) == (["welcom"], [])


def test_a_sandbox_that_cannot_start_says_how_to_proceed(wf, site, monkeypatch):
    Path("chromium").write_text("#!/bin/sh\necho 'FATAL: No usable sandbox!' >&2\nexit 1\n")
    os.chmod("chromium", 0o755)
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", os.path.abspath("chromium"))
    wf.jobs(app(site))
    assert "switches: [--no-sandbox]" in wf.one().error
