"""A blip is not news, and a page that is not the page is an error."""

import json
import time
from pathlib import Path

import pytest

import webfresh
from tests.conftest import changes


@pytest.fixture
def heard(wf, site):
    """The events that a channel has accepted since the last call."""
    wf.config(display={"new": False}, report={"webhook": {"webhook_url": site.answer("/hook", 200), "format": "json"}})

    def take():
        accepted = [request for request in site.asked("/hook") if request.status == 200]
        site.requests.clear()
        return [
            (event["status"], event["name"]) for request in accepted for event in json.loads(request.body)["events"]
        ]

    return take


@pytest.fixture
def hosts(wf, sites):
    """Switches five hosts on or off, which have two jobs each."""
    made = [sites() for _ in range(5)]
    wf.jobs(
        *(
            {"name": f"{n}{p}", "url": f"{each.origin}/{p}", "every": "15m", "retries": 0}
            for n, each in enumerate(made)
            for p in "ab"
        )
    )

    def switch(working):
        for number, each in enumerate(made):
            each.fallback = (
                (lambda request: request.reply("ok")) if number < working else lambda request: request.reset()
            )

    switch(5)
    return switch


def wait_of(job=1):
    with webfresh.History(webfresh.load()) as history:
        return round((history.standing(job).next_check - time.time()) / 60)


@pytest.mark.parametrize(
    ("keys", "statuses", "printed", "sent"),
    [
        ({}, (500, 200), "ER", "--"),
        ({}, (429, 500, 200), "EER", "-er"),
        ({}, (404, 200), "ER", "er"),
        ({"max_tries": 1}, (500, 200), "ER", "er"),
        ({"suppress_repeated_errors": True}, (500, 500, 200), "E-R", "-er"),
    ],
)
def test_channels_hear_of_a_transient_failure_only_if_it_lasts(wf, site, heard, keys, statuses, printed, sent):
    wf.jobs({"url": site.origin + "/a", **keys})
    outputs = []
    for status in statuses:
        site.answer("/a", status)
        done = wf()
        assert done.status == (status != 200)
        outputs.append(((done.out or "-")[0], (heard() or ["-"])[0][0][0]))
    assert ["".join(column) for column in zip(*outputs, strict=True)] == [printed, sent]


@pytest.mark.parametrize("keys", [{}, {"suppress_error_ended": True}])
def test_an_error_that_recovers_before_it_is_delivered_is_dropped(wf, site, heard, keys):
    wf.jobs({"url": site.answer("/a", 404), **keys})
    site.answer("/hook", 503)
    wf()
    site.answer("/hook", 200), site.put("/a", "a")
    assert (wf().status, heard(), wf.sql("SELECT * FROM outbox")) == (0, [], [])


def test_an_offline_run_is_one_notice_on_stdout(wf, hosts, heard):
    wf()
    hosts(0)
    done = wf("--force")
    assert (done.status, done.out.count("ERROR"), "The network is down: 10 jobs" in done.out) == (1, 1, True)
    hosts(5)
    assert (wf("--force").out.splitlines(), heard()) == (["RECOVERED: The network", "  The network is back."], [])


def test_a_night_offline_is_one_alert_and_no_backoff(wf, hosts, heard, clock):
    wf()
    hosts(0)
    for _ in range(6):
        clock(900)
        assert wf.statuses() == ["error"] * 10
    assert (heard(), wait_of()) == ([("error", "The network")], 15)
    hosts(5), clock(900), wf()
    assert heard() == [("recovered", "The network")]


def test_hosts_that_are_down_while_others_work_are_named(wf, hosts, heard):
    hosts(2)
    wf(), wf("--force")
    assert heard() == [("error", f"{n}{p}") for n in (2, 3, 4) for p in "ab"]


def test_a_host_that_stays_down_after_an_outage_is_named(wf, hosts, heard):
    hosts(0), wf(), hosts(4)
    wf("--force"), wf("--force")
    assert heard() == [("error", "4a"), ("error", "4b")]


def test_a_lone_host_that_cannot_be_reached_causes_no_backoff(wf, site, clock):
    wf.jobs({"url": site.route("/a", lambda request: request.reset()), "every": "15m", "retries": 0})
    for _ in range(5):
        clock(900), wf()
    assert wait_of() == 15


@pytest.mark.parametrize(("status", "body"), [(200, ""), (204, ""), (200, "\r\n")])
def test_an_empty_body_is_believed_at_the_next_check(wf, site, heard, status, body):
    wf.jobs({"name": "a", "url": site.put("/a", "content"), "file": "mirror", "retries": 0})
    wf()
    site.answer("/a", status, body)
    assert ("the body is empty" in wf.one().error, Path("mirror").read_text(), heard()) == (True, "content", [])
    assert (changes(wf.one())[0], heard()) == ("-content", [("changed", "a")])


def test_an_empty_body_is_believed_at_once_with_allow_empty(wf, site):
    wf.jobs({"url": site.put("/a", "content"), "allow_empty": True})
    wf(), site.put("/a", "")
    assert wf.statuses() == ["changed"]


CHALLENGE = "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue<script src=/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1?ray={}></script>"
SIGN_IN = "<title>Sign in</title><form method=post><input name=user><input type=password name=p><button>Sign in</button></form>"


@pytest.mark.parametrize("impostor", ["challenge", "sign-in"])
def test_a_challenge_or_a_sign_in_form_is_never_believed(wf, site, impostor):
    wf.jobs({"url": site.put("/a.html", "<p>Orders"), "file": "mirror"})
    wf()
    if impostor == "challenge":
        site.put("/a.html", CHALLENGE)
    else:
        site.answer("/a.html", 302, Location=site.put("/login.html", SIGN_IN))
    assert [impostor in wf.one().error for _ in range(3)] == [True] * 3
    assert Path("mirror").read_text() == "<p>Orders"


def test_a_job_that_always_watched_such_a_page_has_content(wf, site):
    url = site.put("/a.html", CHALLENGE.format(1))
    wf.jobs({"url": url, "allow_empty": True})  # or it would be no first version
    wf()
    wf.jobs(url)
    site.put("/a.html", CHALLENGE.format(2))
    assert wf.statuses() == ["changed"]


def test_a_server_that_lies_with_304_is_named_once_and_then_fetched_whole(wf, site, clock):
    def serve(body):
        site.route(
            "/a", lambda request: request.reply(body, 304 if request.headers["If-None-Match"] else 200, ETag='"1"')
        )

    wf.jobs(site.origin + "/a")
    serve("one"), wf(), serve("two")
    assert wf.statuses() == ["unchanged"]
    clock(15 * 86400)
    caught = wf().out
    assert "+two" in caught and "said 304" in caught
    serve("three")
    later = wf().out
    assert "+three" in later and "said 304" not in later


def test_hosts_that_failed_while_others_worked_are_no_outage_when_checked_alone(wf, hosts, heard):
    hosts(2)
    wf(), wf("--force"), heard()
    assert (["The network" in wf(*range(5, 11)).out for _ in range(2)], heard()) == ([False, False], [])


def test_an_outage_ends_when_the_jobs_that_failed_are_removed(wf, hosts, site, heard):
    hosts(0), wf(), wf("--force")
    wf.jobs(site.put("/a", "a"))
    wf()
    assert heard() == [("error", "The network"), ("recovered", "The network")]


def test_a_lone_check_during_an_outage_is_part_of_it(wf, hosts, heard):
    wf(), hosts(0), wf("--force"), wf("--force")
    for _ in range(3):
        wf(1)
    assert heard() == [("error", "The network")]


@pytest.mark.parametrize("tries", [1, 3])
def test_max_tries_decides_when_an_outage_is_told(wf, hosts, heard, tries):
    Path("jobs.yaml").write_text(Path("jobs.yaml").read_text().replace("retries: 0", f"retries: 0\nmax_tries: {tries}"))
    hosts(0)
    assert [bool(wf("--force").out and heard()) for _ in range(4)] == [run == tries for run in range(1, 5)]
