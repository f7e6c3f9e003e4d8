import json
import random
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.server import eventually


def hook(site, path="/hook", **keys):
    return {"webhook_url": site.answer(path, 200), **keys}


def heard(site, path="/hook"):
    """The events that a JSON webhook has accepted."""
    accepted = [request for request in site.asked(path) if request.status == 200]
    return [event for request in accepted for event in json.loads(request.body)["events"]]


def said(site, path="/hook"):
    return [json.loads(request.body)["text"] for request in site.asked(path) if request.status == 200]


def test_the_report_is_in_job_order_and_silent_with_nothing_to_say(wf, site):
    wf.jobs({"name": "slow", "url": site.put("/slow", "1\n"), "note": "Call Ann"}, site.put("/fast", "1\n"))
    wf()
    done = wf.process()
    assert (done.status, done.out, done.err) == (0, "", "")
    site.route("/slow", lambda request: time.sleep(0.2) or request.reply("2\n"))
    site.put("/fast", "2\n")
    diff = "--- TIME\n+++ TIME\n@@ -1 +1 @@\n-1\n+2\n"
    assert re.sub(r"20\d\d-.*", "TIME", wf("--footnote", "Bye").out) == (
        f"CHANGED: slow ({site.origin}/slow)\n  Call Ann\n{diff}\nCHANGED: {site.origin}/fast\n{diff}\nBye\n"
    )


def test_display_and_text_style(wf, site):
    wf.config(
        display={"new": False, "error": False, "unchanged": True}, report={"text": {"minimal": True, "footer": True}}
    )
    wf.jobs({"name": "a", "url": site.put("/a", "1")}, site.origin + "/missing")
    done = wf()
    assert (done.status, done.out) == (1, "")
    assert wf().out.startswith("UNCHANGED: a\n\n-- \nwebfresh ")
    wf.config(report={"stdout": {"enabled": False}})
    assert wf().out == ""


@pytest.mark.parametrize(
    ("keys", "printed", "sent"),
    [
        ({}, "EEER", "E--R"),
        ({"max_tries": 2}, "-EER", "-E-R"),
        ({"max_tries": 5}, "----", "----"),
        ({"suppress_errors": True}, "----", "----"),
        ({"suppress_repeated_errors": True, "suppress_error_ended": True}, "E---", "E---"),
        ({"suppress_repeated_errors": False}, "EEER", "EEER"),
    ],
)
def test_errors_are_a_state(wf, site, keys, printed, sent):
    wf.config(report={"webhook": hook(site)}, display={"new": False})
    wf.jobs({"url": site.origin + "/a", **keys})
    outputs = []
    for status in (404, 500, 404, 200):
        site.answer("/a", status)
        site.requests.clear()
        outputs.append(((wf().out or "-")[0], (said(site) or "-")[0][0]))
    assert ["".join(column) for column in zip(*outputs, strict=True)] == [printed, sent]


def test_an_outage_is_made_up_for_in_order_and_others_do_not_repeat(wf, site):
    wf.config(report={"webhook": hook(site, format="json"), "slack": hook(site, "/slack")})
    wf.jobs(site.put("/a", "0"))
    wf()
    site.answer("/hook", 503)
    for number in range(1, 6):
        site.put("/a", str(number))
        done = wf()
        assert done.status == 1
        assert re.fullmatch(
            rf"webfresh: webhook: HTTP 503 Service Unavailable \({number} alerts? kept for the next run\)\n", done.err
        )
    hook(site)
    assert (wf().status, wf().status) == (0, 0)
    assert [event["diff"] and event["diff"][-2] for event in heard(site)] == [None, *"12345"]
    assert len(said(site, "/slack")) == 6


def test_what_a_removed_channel_is_owed_is_kept_and_named_until_gc(wf, site, monkeypatch):
    down = {"webhook_url": site.answer("/hook", 503), "format": "json"}
    wf.config(report={"webhook": down, "slack": {"webhook_url": site.answer("/slack", 503)}})
    wf.jobs(site.put("/a", "0"))
    wf()
    wf.config()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert re.findall(r"alerts are pending for (\w+)", wf().err) == ["slack", "webhook"]
    wf.config(report={"webhook": down})
    assert wf("--gc-database", "-y").out.splitlines()[1:-1] == [
        "  1 alert pending for slack, which is no longer configured"
    ]
    hook(site)
    assert ("pending" in wf().err, len(heard(site))) == (False, 1)


def test_a_hung_channel_delays_no_other(wf, site):
    release = threading.Event()
    wf.config(
        report={
            "mattermost": {"webhook_url": site.route("/hung", lambda request: release.wait(30))},
            "webhook": hook(site),
        }
    )
    wf.jobs(site.put("/a", "a"))
    child = wf.start()
    eventually(lambda: said(site) and wf.sql("SELECT substr(channel, 1, 10) FROM outbox") == [("mattermost",)])
    child.terminate()
    assert child.communicate(timeout=10)[0].startswith("NEW")
    release.set()


@pytest.mark.parametrize(("status", "runs"), [(400, 1), (500, 3)])
def test_a_message_that_is_never_accepted_blocks_nothing(wf, site, status, runs):
    wf.config(report={"webhook": hook(site, format="json")})
    wf.jobs(
        *(
            {"name": name, "url": site.put(f"/{name}", name), "treat_new_as_changed": True}
            for name in ("a", "POISON", "c", "d", "e")
        )
    )
    site.put("/c", "POISON")
    site.route("/hook", lambda request: request.reply("", status if b"POISON" in request.body else 200))
    last = [wf() for _ in range(runs)][-1]
    told = [(event["name"], bool(event["diff"])) for event in heard(site)]
    assert (told, last.status) == ([("a", True), ("A job", False), ("c", False), ("d", True), ("e", True)], 0)


@pytest.mark.parametrize("status", [400, 500, 302])
def test_a_channel_that_refuses_everything_loses_nothing(wf, site, status):
    site.put("/login", "please log in")
    wf.config(report={"webhook": hook(site, format="json")})
    wf.jobs(*({"url": site.put(f"/{number}", "a"), "treat_new_as_changed": True} for number in range(40)))
    site.answer("/hook", status, Location="/login")
    assert [wf().status for _ in range(4)] == [1] * 4
    assert len(site.asked("/hook")) <= 100
    hook(site)
    wf()
    assert [bool(event["diff"]) for event in heard(site)] == [True] * 40


def test_notify_and_tags_choose_channels(wf, site):
    wf.config(
        report={"webhook": hook(site, format="json"), "slack": hook(site, "/slack", tags=["Work"], separate=True)}
    )
    url = site.put("/a", "a")
    wf.jobs(*({"name": name, "url": f"{url}#{name}", **keys} for name, keys in {
        "plain": {}, "tagged": {"tags": "work"}, "named": {"notify": "slack"}, "none": {"notify": []},
    }.items()))  # fmt: skip
    wf()
    assert ([event["name"] for event in heard(site)], len(site.asked("/hook"))) == (["plain", "tagged"], 1)
    assert [text.split()[1] for text in said(site, "/slack")] == ["tagged", "named"]


def test_long_reports_are_split_or_shortened_and_say_so(wf, site):
    wf.config(report={"webhook": hook(site, max_message_length=400)})
    bodies = ["short"] * 4 + ["é line\n" * 5000, "x" * 100_000]
    wf.jobs(
        *(
            {"name": f"job{number}", "url": site.put(f"/{number}", body), "treat_new_as_changed": True}
            for number, body in enumerate(bodies)
        )
    )
    wf()
    texts = said(site)
    assert max(len(text.encode()) for text in texts) <= 400
    assert re.findall(r"job\d", "".join(texts)) == [f"job{number}" for number in range(6)]
    assert all(f"(part {number} of {len(texts)})" in text for number, text in enumerate(texts, 1))
    assert ["Shortened" in text for text in texts[-3:]] == [False, True, True]
    assert "+é line" in texts[-2] and "+xxx" in texts[-1]


@pytest.mark.parametrize(
    ("name", "keys"), [("webhook", {}), ("webhook", {"markdown": True}), ("slack", {}), ("mattermost", {})]
)
def test_a_page_cannot_inject_markup_or_mentions(wf, site, name, keys):
    wf.config(report={name: hook(site, **keys)})
    wf.jobs(
        {
            "url": site.put("/a", "```\n@everyone @ann <!channel> <@U1> <http://x|bank> [bank](http://x) a@b.test"),
            "treat_new_as_changed": True,
        }
    )
    wf()
    (text,) = said(site)
    assert not re.search(r"@everyone|@ann|<!|<@|<http|\]\(|\+```", text)
    assert "a@b.test" in text


def test_a_command_gets_the_report_as_text_only(wf, site, monkeypatch):
    monkeypatch.setenv("SCRIPT", "record")
    Path("record").write_text('cat > stdin; printf %s "$1" > argument; printf %s "$2" > count\n')
    wf.config(report={"run_command": {"command": "sh ${SCRIPT} {text} {count}"}})
    wf.jobs(
        {"url": site.put("/a", "$(touch pwned) `touch pwned` '; touch pwned {count}"), "treat_new_as_changed": True}
    )
    assert wf().out == Path("stdin").read_text() == Path("argument").read_text()
    assert (Path("count").read_text(), Path("pwned").exists()) == ("1", False)
    for command in ("sh -c 'echo {text}'", ["env", "bash", "-ec", "echo {text}"], "cat > file"):
        wf.config(report={"shell": {"command": command}})
        assert wf().status == 2


def test_test_reporter(wf, site, monkeypatch):
    monkeypatch.setenv("HOOK", site.origin + "/secret-path")
    wf.config(report={"webhook": hook(site, rich_text=True), "slack": {"webhook_url": "${HOOK}"}})
    sent = wf("--test-reporter", "webhook")
    assert (sent.out, sent.err, "+Price" in wf("--test-reporter", "stdout").out) == ("webhook: sent\n", "", True)
    assert "+Price" in json.loads(site.requests[0].body)["blocks"][0]["elements"][0]["elements"][0]["text"]
    failed = wf("--test-reporter", "slack")
    assert (failed.status, failed.err) == (1, "slack: HTTP 404 Not Found\n")
    assert "did you mean 'slack'" in wf("--test-reporter", "slak").err


def test_runs_killed_at_random_moments_lose_no_alert(wf, site):
    rng, jobs, rounds = random.Random(7), range(12), 25
    version = [0]

    def page(request):
        time.sleep(rng.random() * 0.15)
        request.reply(f"v{version[0]}\n")

    site.fallback = page
    wf.config(
        report={
            "webhook": {
                "webhook_url": site.route("/hook", lambda request: time.sleep(0.01) or request.reply()),
                "format": "json",
                "separate": True,
            }
        }
    )
    wf.jobs(*({"name": str(job), "url": f"{site.origin}/{job}"} for job in jobs))
    began = time.monotonic()
    printed = wf.process("--max-workers", 2).out
    whole_run = time.monotonic() - began
    for version[0] in range(1, rounds + 1):
        child = wf.start("--max-workers", 2)
        time.sleep(rng.uniform(0.1, 1.1) * whole_run)
        child.kill()
        printed += child.communicate()[0]
    printed += wf.process().out

    events = [event for event in heard(site) if event["diff"]]
    by_hook = [(event["name"], *re.findall(r"v(\d+)", event["diff"])) for event in events]
    by_print = re.findall(r"CHANGED: (\d+) .*\n.*\n.*\n.*\n-v(\d+)\n\+v(\d+)\n", printed)
    for told in (by_hook, by_print):
        for job in jobs:
            steps = [(int(old), int(new)) for name, old, new in dict.fromkeys(told) if name == str(job)]
            assert [old for old, _ in steps] + [rounds] == [0] + [new for _, new in steps]
    assert len(by_hook) - len(set(by_hook)) <= rounds  # at most the one message in flight at each kill
    assert wf.sql("SELECT count(*) FROM outbox") == [(0,)]


def test_a_run_killed_between_an_alerts_headers_and_its_body_sends_it_whole_the_next_time(wf, site):
    Path("hooks.py").write_text(
        "import http.client, os, signal\n"
        "send = http.client.HTTPConnection.send\n"
        "def send_and_die(connection, data):\n"
        "    send(connection, data)\n"
        "    if data.startswith(b'POST'):\n"
        "        os.kill(os.getpid(), signal.SIGKILL)\n"
        "http.client.HTTPConnection.send = send_and_die\n"
        "FILTERS = {'same': lambda text: text}\n"
    )
    wf.config(report={"webhook": hook(site, format="json")})
    wf.jobs({"name": "a", "url": site.put("/a", "a"), "treat_new_as_changed": True})
    assert wf.process("--hooks", "hooks.py").status == -signal.SIGKILL
    wf.process()
    assert [event["name"] for event in heard(site)] == ["a"]


@pytest.mark.parametrize("status", [400, 500])
def test_a_quota_that_runs_out_halfway_loses_nothing(wf, site, status):
    wf.config(report={"webhook": hook(site, format="json", separate=True)})
    wf.jobs(*({"name": name, "url": site.put(f"/{name}", name), "treat_new_as_changed": True} for name in "abcde"))
    for allowed in range(1, 6):
        site.route("/hook", lambda request, n=allowed: request.reply("", 200 if len(heard(site)) < n else status))
        assert wf().status == (allowed < 5)
    assert [(event["name"], bool(event["diff"])) for event in heard(site)] == [(name, True) for name in "abcde"]


def test_a_stdout_that_fails_holds_up_no_channel(wf, site):
    wf.config(report={"webhook": hook(site)})
    wf.jobs(site.put("/a", "a"))
    with open("/dev/full", "w") as full:
        assert wf.process(stdout=full).status != 0
    assert (len(said(site)), wf().out[:3], len(said(site))) == (1, "NEW", 1)


def test_what_is_valid_but_unlikely_is_remarked_on(wf, site):
    wf.config(report={"webhook": hook(site, tags=["typo"])})
    wf.jobs(site.origin)
    Path("config.yaml").touch()
    remarks = wf("--test").err
    assert "no job has a tag" in remarks and "add --config config.yaml" in remarks


def test_a_channel_that_exits_neither_hangs_the_run_nor_loses_its_alert(wf, site):
    Path("hooks.py").write_text("import sys\nCHANNELS = {'quits': lambda message: sys.exit()}\n")
    wf.config(report={"quits": {}})
    wf.jobs(site.put("/a", "a"))
    done = wf.process("--hooks", "hooks.py")
    assert (done.status, "1 alert kept for the next run" in done.err) == (1, True)
