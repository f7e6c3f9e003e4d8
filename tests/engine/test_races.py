"""Stops and requests that come at a bad moment."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import webfresh
from tests.server import eventually, free_port
from webfresh.engine import cluster, delivery
from webfresh.engine.processes import Processes
from webfresh.engine.terminal import Terminal
from webfresh.engine.watch import Selection, Watch
from webfresh.errors import CheckError
from webfresh.store import locks

IMPATIENT = "from webfresh.cli import command, console; console.LONGEST_STOP = 0.1; command()"
LINGERS = "echo $$ > pid.part; mv pid.part pid; exec sleep 100"


def load():
    config = Path("config/webfresh/config.yaml")
    return webfresh.load(config=config if config.exists() else None)


def run_until(stop):
    return list(webfresh.run(load(), stop=stop))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lingering():
    eventually(Path("pid").exists)
    return int(Path("pid").read_text())


@pytest.fixture
def long_report(wf, site):
    """The next run has more to print than a pipe holds."""
    wf.jobs({"url": site.put("/a", "old"), "every": "1ms"})
    wf()
    site.put("/a", "".join(f"line {number} {'x' * 900}\n" for number in range(400)))


def test_what_fails_once_a_run_is_stopping_is_no_error(wf, site):
    """systemd sends SIGTERM to a job's command and its worker process too."""
    stop = threading.Event()
    wf.jobs(site.route("/a", lambda request: stop.set() or request.reply("", 404)))
    assert run_until(stop) == []
    site.put("/a", "a")
    assert "RECOVERED" not in wf().out


def test_a_message_in_flight_at_a_stop_is_not_sent_again(wf, site, monkeypatch):
    monkeypatch.setattr(delivery, "LAST_CHANCE", 60)
    stop = threading.Event()
    url = site.route("/hook", lambda request: stop.set() or time.sleep(0.3) or request.reply())
    wf.config(report={"webhook": {"webhook_url": url}})
    wf.jobs(site.put("/a", "a"))
    run_until(stop)
    wf()
    assert len(site.asked("/hook")) == 1


def test_a_stop_ends_a_channels_command_and_keeps_its_alert(wf, site, monkeypatch):
    monkeypatch.setattr(delivery, "LAST_CHANCE", 0)
    stop = threading.Event()
    wf.config(report={"run_command": {"command": ["sh", "-c", LINGERS]}})
    wf.jobs(site.put("/a", "a"))
    threading.Thread(target=lambda: lingering() and stop.set()).start()
    run_until(stop)
    eventually(lambda: has_ended(lingering()))
    assert wf.sql("SELECT tries FROM outbox") == [(0,)]


def test_a_stop_ends_the_wait_for_a_heartbeat(wf, site):
    stop, release = threading.Event(), threading.Event()
    wf.config(heartbeat_url=site.route("/beat", lambda request: stop.set() or release.wait(60)))
    wf.jobs(site.put("/a", "a"))
    (thread := threading.Thread(target=run_until, args=(stop,))).start()
    eventually(lambda: not thread.is_alive())
    release.set()


@pytest.mark.usefixtures("long_report")
@pytest.mark.parametrize(("flags", "status"), [([], 143), (["--json"], 143), (["--watch"], 0)])
def test_a_signal_ends_a_run_whose_reader_has_stalled(wf, flags, status):
    wf.started.append(child := subprocess.Popen([sys.executable, "-c", IMPATIENT, *flags], stdout=subprocess.PIPE))
    os.read(child.stdout.fileno(), 1)
    child.terminate()
    assert child.wait(20) == status
    assert "+line 0" in wf().out


def test_a_stop_that_is_stuck_leaves_no_command_behind(wf):
    wf.jobs({"command": LINGERS})
    stuck = "import time, webfresh.engine.engine as e; e.Engine.commit = lambda _: time.sleep(100); "
    wf.started.append(child := subprocess.Popen([sys.executable, "-c", stuck + IMPATIENT]))
    pid = lingering()
    child.terminate()
    assert child.wait(20) == 143
    eventually(lambda: has_ended(pid))


@pytest.mark.usefixtures("long_report")
def test_a_signal_does_not_cut_an_unbuffered_report_short(wf):
    child = wf.start(env=os.environ | {"PYTHONUNBUFFERED": "1"})
    os.read(child.stdout.fileno(), 1)
    child.send_signal(signal.SIGSTOP)
    os.waitpid(child.pid, os.WUNTRACED)
    child.send_signal(signal.SIGCONT)
    assert "+line 399" in child.communicate()[0]


def test_filters_that_hung_before_leave_room_for_other_jobs(wf, site, monkeypatch):
    hanging, release = [], threading.Event()

    def hang(_, task):
        if task.job.name != "sound":
            hanging.append(task)
            release.wait(30)
            raise CheckError("strip: timed out after 1 s")
        return task.function(task.job, *task.arguments)

    monkeypatch.setattr(Processes, "run", hang)
    wf.config(max_workers=2)
    hung = [{"url": site.put(f"/{number}", "a"), "filters": ["strip"]} for number in range(12)]
    wf.jobs(*hung, {"name": "sound", "url": site.put("/a", "old"), "filters": ["strip"]})
    release.set()
    wf()
    release.clear(), hanging.clear()
    site.route("/a", lambda request: eventually(lambda: len(hanging) >= 10) and request.reply("new"))
    results = iter(webfresh.run(load()))
    first = next(results)
    release.set()
    assert (first.name, first.status, len(list(results))) == ("sound", "changed", 12)


def test_a_check_that_is_asked_for_outlasts_a_commit_by_another_process(wf, site, clock):
    wf.jobs({"url": site.put("/a", "old"), "every": "1d"})
    wf()
    wf.jobs({"url": site.put("/a", "new"), "every": "1d"}, {"url": site.put("/b", "b"), "every": "1d"})
    stop = threading.Event()
    watch = Watch(lambda: Selection(load()), list, Terminal(None), pytest.fail, stop)
    results = iter(watch)
    assert next(results).status == "new"
    wf.sql("UPDATE about SET last_run = 1")
    watch.check_now([watch.archive.id_of(watch.archive.records[1])])
    clock(1)
    (limit := threading.Timer(20, stop.set)).start()
    statuses = [stop.set() or result.status for result in results]
    limit.cancel()
    assert statuses == ["changed"]


def test_a_slow_result_is_dropped_if_the_page_has_since_changed_and_changed_back(wf, site):
    def late(request):
        for body in ("C", "A"):
            site.put("/a", body)
            stop = threading.Event()
            for _ in Watch(lambda: Selection(load()), list, Terminal(None), pytest.fail, stop, force=True):
                stop.set()
        request.reply("B")

    wf.jobs(site.put("/a", "A"))
    wf()
    site.route("/a", late)
    wf("--force")
    assert wf.sql("SELECT count(*) FROM versions") == [(3,)]


def test_a_jobs_alerts_go_in_order_though_two_processes_send_them(wf, site):
    hook = site.answer("/hook", 200)
    wf.config(report={"webhook": {"webhook_url": hook, "format": "json"}})
    wf.jobs(site.put("/a", "A\n"))
    wf()
    site.put("/a", "B\n"), site.answer("/hook", 503)
    wf()
    with closing(locks.attempt("jobs.webfresh.db", 5)):  # a run that has stored B, and waits for a slow job
        wf.sql("UPDATE outbox SET owner = 5")
        site.put("/a", "C\n"), site.answer("/hook", 200), site.requests.clear()
        wf()
    wf()
    events = [event for request in site.asked("/hook") for event in json.loads(request.body)["events"]]
    assert [event["diff"].split()[-1] for event in events] == ["+B", "+C"]


@pytest.fixture
def digest(wf, site, clock):
    """Sends the next digest, and gives the lines that it adds."""
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 200), "format": "json", "every": "1d"}})

    def send():
        clock(86400)
        wf()
        diffs = [event["diff"] or "" for event in json.loads(site.asked("/hook")[-1].body)["events"]]
        return [line for diff in diffs for line in diff.splitlines() if line[1:].isdecimal() and line[0] == "+"]

    return send


def test_a_digest_loses_nothing_to_a_watch_that_commits_during_a_run(wf, site, digest):
    def late(request):
        site.put("/sitemap.txt", page), site.put("/a", "0\n1\n")
        stop = threading.Event()
        for result in Watch(lambda: Selection(load()), list, Terminal(None), pytest.fail, stop):
            if result.status == "changed":
                stop.set()
        site.put("/a", "0\n1\n2\n")
        request.reply(page)

    page = site.put("/a", "0\n")
    wf.jobs({"url": site.put("/sitemap.txt", page), "filters": ["items"], "each": {"filters": ["strip"]}})
    wf()
    site.route("/sitemap.txt", late)
    assert "+2" in wf().out
    assert digest() == ["+1", "+2"]


def test_a_digest_does_not_repeat_a_change_that_another_process_has_to_send(wf, site, digest):
    for body in ("0", "0 1", "0 1 2", "0 1 2 3"):
        wf.jobs(site.put("/a", body.replace(" ", "\n") + "\n"))
        wf()
    with closing(locks.attempt("jobs.webfresh.db", 5)):
        wf.sql("UPDATE outbox SET owner = 5 WHERE version = 3")
        first = digest()
    assert sorted(first + digest()) == ["+1", "+2", "+3"]


def test_dask_adds_no_line_to_the_error_of_a_lost_scheduler(wf, site, monkeypatch):
    """Its client would log that it has given up, if it is quicker to do so than webfresh."""
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", 0.1)
    wf.jobs(site.put("/a", "a"))
    assert "cannot reach the cluster" in wf("--cluster", f"tcp://127.0.0.1:{free_port()}").err
    assert not logging.getLogger("distributed.client").isEnabledFor(logging.ERROR)
