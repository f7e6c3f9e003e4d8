import json
import os
import signal
import sqlite3
import threading
from contextlib import closing
from itertools import count, pairwise
from pathlib import Path

import psutil
from server import eventually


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
