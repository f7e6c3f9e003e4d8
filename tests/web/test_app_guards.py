import os
import re
import stat
from pathlib import Path

import pytest
import requests
import yaml

import webfresh
from tests.web.conftest import TOKEN
from webfresh.api import channels
from webfresh.config.allowlist import Forbidden
from webfresh.web import access, server

URL, OTHER, SECRET = "http://127.0.0.1:9/a", "http://localhost:9/b", "hunter2hunter2"  # neither is fetched


def test_every_route_but_the_health_check_needs_the_token(start):
    app = start()
    for rule in server.make_app(None, access.Gate("", "")).url_map.iter_rules():
        if rule.rule == "/healthz":
            continue
        for method in rule.methods:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN[1:]}é"}):
                url = app.origin + re.sub("<[^>]+>", "1", rule.rule)
                assert requests.request(method, f"{url}?token=", headers=headers).status_code == 401


def test_no_other_page_can_drive_it(start):
    app, browser = start(), requests.Session()
    signed_in = browser.get(app.link, allow_redirects=False)
    cookie = signed_in.headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "SameSite=Lax" in cookie, TOKEN in cookie + signed_in.headers["Location"]) == (
        True,
        True,
        False,
    )

    def status(method, path, **headers):
        return browser.request(
            method, app.origin + path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        ).status_code

    assert status("POST", "/api/changes/read", Origin=app.origin) == 200
    assert {
        status("POST", "/api/changes/read", Origin=each)
        for each in (None, "null", "http://127.0.0.1:9", "http://a.test")
    } == {403}
    assert status("GET", "/jobs", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="iframe") == 403
    assert status("GET", "/add", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document") == 200
    assert {app("GET", "/", headers={"Host": each}).status_code for each in ("a.test", "127.0.0.1.a.test", "")} == {421}


def test_behind_a_proxy(start):
    app, public = start("--public-url", "https://watch.test/"), {"Host": "watch.test"}
    assert "Secure" in requests.get(app.link, headers=public, allow_redirects=False).headers["Set-Cookie"]
    assert app("POST", "/api/changes/read", headers=public | {"Origin": "https://watch.test"}).status_code == 200
    assert app("POST", "/api/changes/read", headers=public | {"Origin": "http://watch.test"}).status_code == 403


def test_the_token_is_private_and_lasts():
    token = access.stored_token("data/token")
    assert (access.stored_token("data/token"), stat.S_IMODE(os.stat("data/token").st_mode)) == (token, 0o600)
    os.chmod("data/token", 0o644)
    assert access.stored_token("data/token") != token


def test_bad_requests_are_refused_plainly(start, site, wf):
    wf.jobs(site.put("/a", "one"))
    app = start()
    (id,) = app.ids()
    assert app("POST", "/api/jobs", headers={"Content-Length": "300000"}).status_code == 413
    for body in (
        b"[",
        b"\xff",
        b'{"keys": 1}',
        b'{"x": 1}',
        b'{"keys": {"name": %s}}' % (b"[" * 90 + b"]" * 90),
        b"[" * 50_000,
    ):
        assert app("POST", "/api/jobs", data=body).status_code in (400, 422)
    for keys in (
        "[" * 50_000,
        "\0",
        "- a",
        "? [a]\n: b",
        "",
        {"url": None},
        {"url": [1]},
        {"tags": {"a": 1}},
        {"<<": 1},
        {"_x": 1},
    ):
        assert app("PATCH", f"/api/jobs/{id}", {"keys": keys}).status_code == 422, keys
    for path in (
        "/jobs?offset=-1",
        "/?before=x",
        f"/jobs/{id}/compare?old=1",
        f"/api/jobs/{id}/versions/{10**30}",
        "/samples/x",
        "/static/../access.py",
    ):
        assert app("GET", path).status_code in (400, 404), path


def restricted(job=None, config=None, hooks=""):
    Path("jobs.yaml").write_text(job if isinstance(job, str) else yaml.safe_dump(job or {"url": URL}))
    Path("config.yaml").write_text(yaml.safe_dump(config or {}))
    Path("own.py").write_text(hooks)
    return webfresh.Editor(config="config.yaml", hooks=["own.py"] * bool(hooks), restricted=True)


def change(editor, keys):
    listed = webfresh.load(config="config.yaml", hooks=["own.py"] * bool(Path("own.py").read_text()))
    editor.change(listed, listed.jobs[-1:], keys)


def assert_forbidden(action):
    before = Path("jobs.yaml").read_bytes()
    with pytest.raises(Forbidden) as refusal:
        action()
    assert Path("jobs.yaml").read_bytes() == before and SECRET not in str(refusal.value)


BEYOND = [
    {"command": "true"}, {"Command ": "true"}, {"file": "out"}, {"url": "file:jobs.yaml"}, {"URI": " FILE:///dev/null"},
    {"navigate": "file:jobs.yaml"}, {"url": URL + "?a=${HOME}"}, {"headers": {"User-Agent": "${HOME}"}},
    {"headers": {"Authorization": "x"}}, {"cookies": {"a": "b"}}, {"cookie-file": "jobs.yaml"}, {"ca_file": "jobs.yaml"},
    {"client_cert": "jobs.yaml"}, {"proxy": OTHER}, {"data": "a=b"}, {"each": {"filters": [{"shellpipe": "true"}]}},
    {"filters": [{"shellpipe": "true"}]}, {"filter": "strip,Execute:true"}, {"diff_filter": [{"execute": "true"}]},
    {"filters": [{"<<": {"shellpipe": "true"}}]}, {"<<": {"file": "out"}}, {"filters": ["ocr"]},
    {"filters": [{"jq": "env.HOME"}]}, {"filters": "jq:$ENV"}, {"filters": [{"JQ": {"query": 'import "a" as $a; $a'}}]},
    {"filters": [{"items": {"title": "$ENV.HOME"}}]}, {"filters": [{"pypdf": {"password": "x"}}]},
    {"differ": {"command": "true"}}, {"differ": {"name": "image"}}, {"diff_tool": "true"},
    *({"use_browser": True} | keys for keys in (
        {"switches": "--x"}, {"user_data_dir": "p"}, {"connect_over_cdp": True}, {"init_script": "1"}, {"evaluate": "1"},
        {"steps": [{"goto": "file:///dev/null"}]}, {"steps": [{"evaluate": "1"}]}, {"ignore_default_args": True},
    )),
]  # fmt: skip


@pytest.mark.parametrize("keys", BEYOND, ids=str)
def test_what_is_not_listed_can_be_neither_added_nor_set(keys):
    editor = restricted()
    assert_forbidden(lambda: editor.add({"url": OTHER} | keys))
    assert_forbidden(lambda: change(editor, keys))


@pytest.mark.parametrize("name", ["mine", "strip"])
def test_a_hooks_filter_is_not_listed(name):
    editor = restricted(hooks=f"FILTERS = {{'{name}': lambda text: text}}")
    assert_forbidden(lambda: change(editor, {"filters": [name]}))


def test_what_is_listed_can_be_set():
    editor = restricted({"url": URL, "proxy": OTHER}, {"job_defaults": {"all": {"headers": {"User-Agent": "Mine"}}}})
    change(
        editor,
        {
            "url": OTHER,
            "filters": [{"jq": ".environment"}],
            "differ": "wdiff",
            "use_browser": True,
            "steps": [{"click": "a"}],
        },
    )
    assert editor.add({"url": f"{URL}?token={SECRET}"}).location == f"{URL}?token=***"


GUARDED = [
    {"url": URL + "?a=${MINE}"}, {"url": URL + "?a=${PIN}"}, {"url": f"{URL}?token={SECRET}"}, {"url": URL.replace("//", "//me:pw@")},
    {"headers": {"X-Odd": SECRET}}, {"headers": {"User-Agent": "${MINE}"}}, {"headers": {"User-Agent": "${PIN}"}},
    {"cookies": {"a": SECRET}}, {"data": {"a": SECRET}}, {"cookie_file": "own.py"}, {"client_cert": "own.py"},
    {"proxy": f"http://me:{SECRET}@127.0.0.1:9"}, {"file": "out"}, {"filters": [{"shellpipe": f"cat # {SECRET}"}]},
    {"use_browser": True, "steps": [{"fill": {"selector": "a", "value": SECRET}}]}, {"use_browser": True, "user_data_dir": "p"},
]  # fmt: skip


@pytest.fixture
def variables(monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    monkeypatch.setenv("PIN", "1234")


@pytest.mark.parametrize("keys", GUARDED, ids=str)
def test_a_job_with_a_secret_or_a_power_can_only_be_tuned(variables, keys):
    editor = restricted({"url": URL} | keys)
    for each in (
        {"url": OTHER},
        {"url": URL + "/echo"},
        {"filters": ["sort"]},
        {"filters": None},
        {"encoding": "utf-16"},
    ):
        assert_forbidden(lambda each=each: change(editor, each))
    change(editor, {"name": "Mine", "every": "1h"})
    assert yaml.safe_load(Path("jobs.yaml").read_text()) == {"url": URL, "name": "Mine", "every": "1h"} | keys


@pytest.mark.parametrize("keys", [*GUARDED[4:12], GUARDED[13], {"params": {"api_key": SECRET}}], ids=str)
def test_secrets_in_job_defaults_go_to_no_new_host(variables, keys):
    editor = restricted(config={"job_defaults": {"all": keys}})
    for url in (OTHER, f"{OTHER}?token=something"):
        assert_forbidden(lambda url=url: editor.add({"url": url}))


def test_an_edit_cannot_wake_what_lies_dormant():
    editor = restricted(config={"job_defaults": {"browser": {"cookies": {"a": SECRET}}}})
    assert_forbidden(lambda: change(editor, {"use_browser": True}))
    editor = restricted(f"url: {URL}\nfilters: [strip]\n<<: {{filters: [{{shellpipe: cat}}]}}")
    with pytest.raises(webfresh.ConfigError, match="by hand"):
        change(editor, {"filters": None})


def test_a_shared_value_cannot_carry_a_secret_away():
    text = f"- url: {URL}\n  cookies: {{a: {SECRET}}}\n- url: &u {URL}\n- url: *u\n  cookies: {{a: {SECRET}}}\n"
    editor = restricted(text)
    listed = webfresh.load()
    with pytest.raises(webfresh.ConfigError, match="anchor"):
        editor.change(listed, [listed.jobs[1]], {"url": OTHER})
    assert Path("jobs.yaml").read_text() == text


def test_a_login_in_netrc_counts():
    Path("netrc").write_text(f"default login me password {SECRET}")
    editor = restricted()
    assert_forbidden(lambda: editor.add({"url": OTHER}))


def test_yaml_cannot_hide_anything(start, site):
    Path("note.yaml").write_text(SECRET)
    Path("jobs.yaml").write_text(before := f"url: {site.put('/a', 'one')}\nignore_text: [!include note.yaml]\n")
    app = start()
    (id,) = app.ids()
    for typed in (
        "note: !include note.yaml", "name: &a x\nnote: *a", "<<: {file: out}", "---\ncommand: 'true'", "ignore_text: [a]",
        'headers: {User-Agent: "\\x24{HOME}"}', "filters: [{jq: env}]\nFilter: [strip]", '"\\x66ile": out',
    ):  # fmt: skip
        response = app("PATCH", f"/api/jobs/{id}", {"keys": f"url: {site.origin}/a\n{typed}"})
        assert (response.status_code in (403, 422), Path("jobs.yaml").read_text()) == (True, before), typed
    assert SECRET not in app("GET", f"/api/jobs/{id}").text
    assert app("POST", "/api/samples", {"url": "file:note.yaml"}).status_code == 403


def test_no_page_shows_a_secret(start, site, wf, variables):
    url = site.put("/a", "one")
    wf.jobs(
        {"url": f"{url}?token={SECRET}"}, {"url": url + "?a=${MINE}"}, {"url": url, "headers": {"X-Odd": SECRET}},
        {"url": url, "filters": [{"shellpipe": f"cat # {SECRET}"}]}, {"url": url, "_remark": SECRET},
        {"command": f"A={SECRET} cat text"}, {"url": url, "user_visible_url": f"{url}?token={SECRET}"},
    )  # fmt: skip
    Path("jobs.yaml").write_text(Path("jobs.yaml").read_text() + f"# password: {SECRET}\nname: Last\n")
    wf.config(report={"webhook": {"webhook_url": site.answer(f"/{SECRET}", 400)}})
    for text in ("one", "two"):
        Path("text").write_text(text)
        wf()
    app = start()
    paths = [
        f"{each}{id}{rest}"
        for id in app.ids()
        for each, rest in (("/api/jobs/", ""), ("/jobs/", ""), ("/jobs/", "/edit"), ("/jobs/", "/compare"))
    ]
    for path in ("/", "/jobs", "/channels", "/api/jobs", "/api/changes", "/api/channels", *paths):
        response = app("GET", path)
        assert (response.status_code, SECRET in response.text) == (200, False), path
    assert app.api("GET", f"/jobs?q={SECRET[:4]}")["total"] == 0
    assert SECRET not in app("POST", "/api/channels/webhook/test").text
    assert app("POST", f"/api/jobs/{app.ids()[2]}/samples").status_code == 403


@pytest.mark.parametrize(
    "url",
    ["json://127.0.0.1:9/${MINE}", URL + "?a=${MINE}", "syslog://", "macosx://", "file:///dev/null", "json://a b",
     "discord://1/a?template=jobs.yaml", "discord://1/a?format=text;template=jobs.yaml", "discord://1/a?%74emplate=jobs.yaml",
     "discord://1/a%3Ftemplate=jobs.yaml", "json://127.0.0.1:9,syslog://", "ntfy://a?attach=jobs.yaml", "mailto://a?pgpkey=jobs.yaml"],
)  # fmt: skip
def test_a_channel_reaches_no_file_or_secret(variables, url):
    editor = restricted()
    assert_forbidden(lambda: channels.add_channel(editor, url))
    assert Path("config.yaml").read_text() == "{}\n"


def test_a_channel_inherits_no_secret(variables):
    editor = restricted(config={"report": {"apprise": {"urls": ["json://127.0.0.1:9/a"], "subject": "${MINE}"}}})
    channels.add_channel(editor, "json://127.0.0.1:9/b")
    assert SECRET not in editor.read().channels[-1].section.subject
