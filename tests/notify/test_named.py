"""Channels under the user's own names: in the config, the command and the library."""

import json
from pathlib import Path

import pytest
import yaml

import webfresh
from webfresh.notify.channel import inherited

CONFIG = Path("config/webfresh/config.yaml")


def heard(site):
    """The first word of each job's name, by the channel that was sent it."""
    found = {}
    for request in site.requests:
        if request.path.startswith("/hook/"):
            names = [name for name in ("Kettle", "Pot", "Pan") if name.encode() in request.body]
            found.setdefault(request.path.removeprefix("/hook/"), []).extend(names)
    return found


def job(site, name, *notify):
    keys = {"name": name, "url": site.put(f"/{name}", "a")}
    if notify:
        keys["notify"] = list(notify)
    return keys


def channels_of(**config):
    return webfresh.build(["http://a.test/"], database="unused", config=config).channels


def test_any_number_of_one_kind_each_hear_of_their_own_jobs(wf, site, hook, monkeypatch):
    monkeypatch.setenv("HOOK", hook("b"))
    named = {"On-Call": hook("a"), "sales team": {"url": "${HOOK}"}, "log": {"kind": "webhook", "webhook_url": hook("c"), "format": "json"}, "phone": hook("d", "json")}  # fmt: skip
    wf.config(channels=named, report={"webhook": {"webhook_url": hook("e")}})
    wf.jobs(job(site, "Kettle", "on_call", "phone"), job(site, "Pot", "Sales Team", "webhook"), job(site, "Pan"))
    assert wf().status == 0
    assert heard(site) == {"a": ["Kettle", "Pan"], "b": ["Pot", "Pan"], "c": ["Pan"], "d": ["Kettle", "Pan"], "e": ["Pot", "Pan"]}  # fmt: skip


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"json": "json://a.test/b"}, "under `report` already"),
        ({"stdout": "json://a.test/b"}, "under `report` already"),
        ({"a/b": "json://a.test/b"}, "letters and digits"),
        ({"a": {"webhook_url": "http://a.test/"}}, "or a `kind`"),
        ({"a": {"kind": "slak"}}, "did you mean 'slack'"),
        ({"a": None}, "or a `kind`"),
        ({"a": ["json://a.test/b"]}, "or a `kind`"),
        ({"a": "a.test/hook"}, "expected an Apprise URL"),
    ],
)
def test_a_section_in_doubt_is_refused(named, message):
    with pytest.raises(webfresh.ConfigError, match=message):
        channels_of(channels=named, report={"apprise": "json://a.test/a"})


def test_the_keys_of_format_2_reach_the_same_recipients():
    report = {"webhook": {"webhook_url": "http://a.test/"}, "apprise": ["json://a.test/1"]}
    named = {"ops": "http://a.test/ops", "moved": "json://a.test/2"}
    channels = channels_of(report=report, channels=named)
    keys = ["webhook#732a44eff5667451", "apprise/json#4eb7612b218e66e6", "apprise/json-2#b84c8aae37c14034"]
    assert [inherited(channel, channels, keys) for channel in channels] == [keys[:1], keys[1:2], [], keys[2:]]


def test_what_is_pending_for_one_webhook_never_goes_to_another(wf, site, hook):
    site.answer("/hook/a", 503)
    wf.config(channels={"a": hook("a"), "b": hook("b")})
    wf.jobs(job(site, "Kettle", "a"))
    assert wf().status == 1
    assert wf("--remove-channel", "a", "--instead", "stdout").status == 0
    wf()
    assert "b" not in heard(site)
    wf("--add-channel", "a", hook("mended"))
    wf()
    assert heard(site)["mended"] == ["Kettle"]


def test_the_list_shows_the_last_delivery_the_last_error_and_what_is_pending(wf, site, hook):
    site.answer("/hook/down", 503)
    wf.config(channels={"up": hook("up"), "down": hook("down")})
    wf.jobs(job(site, "Kettle"), job(site, "Pot"))
    wf()
    down, up = map(json.loads, wf("--channels", "--json").out.splitlines())
    assert (bool(up["last_delivery"]), up["pending"], up["last_error"]) == (True, 0, None)
    assert (down["last_delivery"], down["pending"], down["last_error"]) == (None, 2, "HTTP 503 Service Unavailable")
    assert "down (webhook): last delivery never, 2 pending" in wf("--channels").out


@pytest.mark.parametrize(("gone", "left"), [("json", "b"), ("json-2", "a")])
def test_removing_one_of_a_list_moves_no_other_job(wf, site, hook, gone, left):
    wf.config(report={"apprise": [hook("a", "json"), hook("b", "json")]}, channels={"ops": hook("ops")})
    wf.jobs(job(site, "Kettle", "json"), job(site, "Pot", "json-2"))
    before = CONFIG.read_text(), Path("jobs.yaml").read_text()
    refused = wf("--remove-channel", gone)
    assert (refused.status, "used by 1 job" in refused.out, "--instead" in refused.err) == (2, True, True)
    assert (CONFIG.read_text(), Path("jobs.yaml").read_text()) == before
    assert wf("--remove-channel", gone, "--instead", "ops").status == 0
    wf()
    owners = {"a": ["Kettle"], "b": ["Pot"]}
    assert heard(site) == {left: owners.pop(left), "ops": owners.popitem()[1]}


def test_a_job_that_loses_its_only_channel_does_not_alert_all_the_others(wf, site, hook):
    wf.config(channels={"a": hook("a"), "b": hook("b")}, job_defaults={"url": {"notify": "a"}})
    wf.jobs(job(site, "Kettle", "a"), job(site, "Pot"), job(site, "Pan", "a", "b"))
    assert wf("--remove-channel", "a", "--instead", "stdout").status == 0
    wf()
    assert heard(site) == {"b": ["Pan"]}
    assert ["notify" in keys for keys in yaml.safe_load_all(Path("jobs.yaml").read_text())] == [True, False, True]


@pytest.mark.parametrize(
    "jobs",
    [
        "- {url: 'http://a.test/1', notify: [a, b]}\n- {url: 'http://a.test/2', notify: &x [a], tags: *x}\n",
        "- {url: 'http://a.test/1', notify: a}\n- {url: 'http://a.test/2', filters: [items], each: {notify: a}}\n",
    ],
)
def test_a_removal_that_cannot_be_finished_changes_nothing(wf, hook, jobs):
    wf.config(channels={"a": hook("a"), "b": hook("b")})
    Path("jobs.yaml").write_text(jobs)
    done = wf("--remove-channel", "a", "--instead", "b")
    assert (done.status, "by hand" in done.err, Path("jobs.yaml").read_text()) == (2, True, jobs)


def test_the_library_adds_lists_and_removes(hook):
    editor = webfresh.Editor(config="config.yaml")
    Path("config.yaml").write_text("max_workers: 2  # mine\n")
    editor.add({"url": "http://a.test/"})
    assert [webfresh.add_channel(editor, hook(name)) for name in "ab"] == ["webhook", "webhook-2"]
    webfresh.add_channel(editor, {"kind": "email", "from": "a@a.test", "to": "b@a.test"}, "me")
    webfresh.remove_channel(editor, webfresh.load(config="config.yaml"), "webhook")
    statuses = webfresh.channel_statuses(webfresh.load(config="config.yaml"))
    assert [(status.name, status.kind) for status in statuses] == [("webhook-2", "webhook"), ("me", "email")]
    assert "# mine" in Path("config.yaml").read_text()


def test_a_channel_without_a_name_does_not_get_what_a_removed_one_left(wf, site, hook):
    site.answer("/hook/a", 503)
    wf.config(channels={"webhook": hook("a")})
    wf.jobs(job(site, "Kettle"))
    wf()
    wf("--remove-channel", "webhook")
    assert webfresh.add_channel(webfresh.Editor(config=CONFIG), hook("b")) == "webhook-2"


def test_every_secret_can_come_from_a_file(monkeypatch):
    Path("secret").write_bytes(b"\xef\xbb\xbfhunter22\r\n")
    monkeypatch.setenv("S_FILE", "secret")
    secret, url = "${S}", "http://a.test/${S}"
    keys = {
        "url": "http://me:${S}@a.test/", "params": {"k": secret}, "headers": {"A": secret}, "cookies": {"a": secret},
        "data": {"a": secret}, "proxy": "http://me:${S}@a.test:1", "filters": [{"pdf2text": {"password": secret}}],
    }  # fmt: skip
    in_browser = {"url": url, "use_browser": True, "http_credentials": "me:${S}", "connect_over_cdp": "ws://a.test/${S}", "steps": [{"fill": {"selector": "a", "value": secret}}]}  # fmt: skip
    named = {
        "a": url, "b": "json://a.test/${S}", "c": {"kind": "gotify", "server_url": url, "token": secret},
        "d": {"kind": "email", "from": "a@a.test", "to": "b@a.test", "smtp": {"user": secret, "password": secret}},
        "e": {"kind": "run_command", "command": ["echo", secret]}, "f": {"kind": "telegram", "bot_token": secret, "chat_id": secret},
    }  # fmt: skip
    config = {"channels": named, "heartbeat_url": url, "model": {"url": url, "name": "m", "key": secret}}
    listed = webfresh.build([keys, in_browser], database="unused", config=config)
    read = [listed.settings, *(each.section for each in listed.channels)]
    for each in listed.jobs:
        read += [each.url, each.request, each.browser, each.comparison]
    assert "${S}" not in repr(read) and "hunter22" in repr(read) and "\\ufeff" not in repr(read)
    assert {each.secrets.redact("hunter22") for each in (*listed.jobs, *listed.channels)} <= {"${S}", "***"}


def test_a_secret_file_that_is_missing_is_named(monkeypatch):
    monkeypatch.setenv("HOOK_FILE", "gone")
    with pytest.raises(webfresh.ConfigError, match="HOOK_FILE: gone: No such file"):
        channels_of(channels={"a": "${HOOK}"})


def test_what_is_pending_does_not_go_to_the_url_that_moves_up_in_a_list(wf, site, hook):
    site.answer("/hook/a", 503)
    wf.config(report={"apprise": [hook("a", "json"), hook("b", "json")]})
    wf.jobs(job(site, "Kettle"))
    wf()
    wf.config(report={"apprise": [hook("b", "json")]})
    wf()
    assert heard(site)["b"] == ["Kettle"]


@pytest.mark.parametrize("rest", ["", "max_workers: 2\n", "# Quiet\ndisplay:\n  new: false\n"])
def test_removing_the_only_channel_leaves_what_follows(wf, rest):
    Path("mine.yaml").write_text(f"channels:\n  phone: json://a.test/b\n{rest}")
    assert wf("--config", "mine.yaml", "--remove-channel", "phone").status == 0
    assert Path("mine.yaml").read_text() == f"channels:\n{rest}"


@pytest.mark.parametrize("address", ["me@a.test", "a.test/hook"])
def test_an_address_without_a_scheme_is_not_blamed_on_the_config(wf, address):
    done = wf("--add-channel", "me", address)
    assert (done.status, "kind: email" in done.err, "config.yaml:" in done.err) == (2, True, False)


def test_the_list_of_channels_names_a_config_that_is_not_read(wf):
    Path("config.yaml").write_text("channels:\n  phone: json://a.test/b\n")
    assert "./config.yaml is not read" in wf("--channels").err


def test_channels_in_the_job_file_are_sent_to_the_config(wf):
    wf.jobs({"channels": {"phone": "json://a.test/b"}})
    assert "belongs in the file that --config names" in wf("--test").err
