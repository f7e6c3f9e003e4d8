import json
import os
import signal
import sqlite3
import threading
from contextlib import closing
from itertools import count, pairwise
from pathlib import Path

import psutil

from tests.server import eventually


def counting(site, path="/a"):
    """A page that differs at each request."""
    numbers = count()
    return site.route(path, lambda request: request.reply(f"{next(numbers)}\n"))


def hook(site, path="/hook", **keys):
    return {"webhook_url": site.answer(path, 200), "format": "json", **keys}


def heard(site, path="/hook"):
    return [
        event for request in site.asked(path) if request.status == 200 for event in json.loads(request.body)["events"]
    ]


def goes_on(site, path="/a", checks=3):
    before = len(site.asked(path))
    eventually(lambda: len(site.asked(path)) >= before + checks)


def stop(child):
    child.send_signal(signal.SIGTERM)
    out, err = child.communicate(timeout=20)
    assert child.returncode == 0, err
    return out


def test_a_slow_job_a_hung_filter_and_a_slow_channel_hold_up_nothing(wf, sites):
    site, slow, release = sites(), sites(), threading.Event()
    slow.fallback = lambda request: release.wait(60)
    wf.config(report={"webhook": hook(site), "slack": {"webhook_url": slow.origin + "/hook"}})
    hung = {"url": site.put("/b", "a" * 74 + "!"), "filters": [{"grep": r"^(\w+\s?)+$"}]}
    wf.jobs(slow.origin, hung, {"url": counting(site), "every": "200ms", "filters": ["strip"]})
    child = wf.start("--watch")
    eventually(lambda: len(heard(site)) >= 8)
    assert len(site.asked("/hook")) < len(heard(site))  # those that come close together share a message
    stop(child)
    release.set()


def test_a_host_delay_holds_across_rounds(wf, site):
    wf.config(hosts={site.host: {"delay": "300ms"}})
    wf.jobs({"url": site.put("/a", "a"), "every": "10ms"})
    wf.start("--watch")
    goes_on(site, checks=4)
    assert min(later.time - earlier.time for earlier, later in pairwise(site.requests)) >= 0.3


def test_one_off_commands_work_beside_it_and_nothing_is_sent_twice(wf, site):
    wf.config(report={"webhook": hook(site)})
    wf.jobs({"url": counting(site), "every": "100ms"}, {"name": "daily", "url": site.put("/b", "b"), "every": "1d"})
    child = wf.start("--watch")
    goes_on(site)
    site.put("/b", "B")
    assert "+B" in wf("--force").out
    assert wf("--delete-snapshot", "daily", "-y").status == 0
    eventually(lambda: [event["name"] for event in heard(site)].count("daily") == 3)  # it is due again at once
    stop(child)
    diffs = [event["diff"] for event in heard(site) if event["name"] != "daily"]
    assert len(diffs) == len(set(diffs))


def test_it_waits_for_a_database_that_is_missing(wf, site):
    wf.jobs({"url": site.put("/a", "one"), "every": "100ms"})
    child = wf.start("--watch")
    assert child.stdout.readline().startswith("NEW")
    os.rename("jobs.webfresh.db", "away")
    assert "is missing" in child.stderr.readline()
    site.put("/a", "two")
    os.rename("away", "jobs.webfresh.db")
    goes_on(site)
    assert "-one\n+two" in stop(child)


def test_it_keeps_its_results_while_the_database_is_busy(wf, site):
    wf.jobs({"url": counting(site), "every": "100ms"})
    child = wf.start("--watch")
    goes_on(site)
    with closing(sqlite3.connect("jobs.webfresh.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "database is locked" in child.stderr.readline()
    goes_on(site)
    seen = [int(line) for line in stop(child).splitlines() if line[:1] == "+" and line[1:].isdecimal()]
    assert seen == list(range(1, len(seen) + 1))


def test_it_goes_on_after_a_full_disk(wf, site):
    wf.jobs({"url": counting(site), "every": "100ms"})
    child = wf.start("--watch")
    goes_on(site)
    process = psutil.Process(child.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    assert "cannot use the database" in child.stderr.readline()
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    goes_on(site)
    stop(child)


def test_an_edit_is_noticed_in_a_long_list_that_is_always_busy(wf, site):
    site.fallback = lambda request: request.reply("a")
    jobs = "".join(f"- {{url: '{site.origin}/n?{number}', every: 1ms}}\n" for number in range(2000))
    Path("jobs.yaml").write_text(jobs)
    wf.config(display={"new": False})
    wf.start("--watch")
    goes_on(site, "/n")
    Path("jobs.yaml").write_text(f"{jobs}- {site.origin}/added\n")
    eventually(lambda: site.asked("/added"), 60)


def test_an_edit_to_the_pools_settings_is_taken_in(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "every": "100ms"})
    child = wf.start("--watch", "-v")
    goes_on(site)
    wf.config(max_workers=3)
    assert any("max_workers=3" in line for line in child.stderr)
    goes_on(site)


def test_a_digest_leaves_on_time_with_no_job_due(wf, site):
    wf.config(report={"webhook": hook(site, every="2s")})
    wf.jobs(site.put("/a", "a"))
    wf.start("--watch")
    assert eventually(lambda: heard(site))[0]["status"] == "new"


def test_a_one_off_run_sends_what_a_watch_has_put_off_before_its_own(wf, site):
    wf.config(display={"new": False}, report={"webhook": hook(site)})
    wf.jobs({"url": counting(site), "every": "1d"}), wf()
    site.answer("/hook", 503)
    wf.start("--watch", "--force")
    eventually(lambda: site.asked("/hook") and wf.sql("SELECT 1 FROM outbox WHERE owner < 0"))
    site.answer("/hook", 200), wf("--force")
    assert [event["diff"].split()[-1] for event in heard(site)] == ["+1", "+2"]


def test_an_edit_to_the_pools_during_a_send_does_not_repeat_it(wf, site):
    report, release = {"webhook": hook(site)}, threading.Event()
    site.route("/hook", lambda request: (release.wait(10), request.reply()))
    wf.config(report=report), wf.jobs({"url": site.put("/a", "a"), "every": "100ms"})
    wf.start("--watch")
    eventually(lambda: site.asked("/hook"))
    wf.config(report=report, max_workers=3)
    threading.Timer(1.5, release.set).start()
    eventually(release.is_set), goes_on(site, checks=10)
    assert len(site.asked("/hook")) == 1


def test_a_watch_calls_its_heartbeat_once_a_minute_at_most(wf, site):
    wf.config(heartbeat_url=site.answer("/ping", 200)), wf.jobs({"url": site.put("/a", "a"), "every": "100ms"})
    wf.start("--watch")
    goes_on(site, checks=15)
    assert len(site.asked("/ping")) == 1


def test_a_change_is_not_lost_to_a_check_that_began_before_it(wf, site):
    def late(request):
        site.put("/a", "old")
        watch = wf.start("--watch", "--force")
        before = wf.sql("SELECT state FROM jobs")
        eventually(lambda: wf.sql("SELECT state FROM jobs") != before)
        stop(watch), request.reply("new")

    wf.jobs({"url": site.put("/a", "old"), "every": "1d"}), wf()
    site.route("/a", late)
    assert "+new" in wf("--force").out


def test_what_was_sent_while_the_database_was_busy_is_not_sent_again(wf, site):
    wf.config(report={"webhook": hook(site)}), wf.jobs({"url": site.put("/a", "a"), "every": "1d"})
    with closing(sqlite3.connect("jobs.webfresh.db", check_same_thread=False)) as other:
        site.route("/hook", lambda request: (other.execute("BEGIN IMMEDIATE"), request.reply()))
        child = wf.start("--watch")
        assert "locked" in child.stderr.readline()
    eventually(lambda: not wf.sql("SELECT 1 FROM outbox"))
    assert len(site.asked("/hook")) == 1
