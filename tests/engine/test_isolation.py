"""One job fails alone."""

import signal
import threading
from pathlib import Path

import psutil
import pytest

from tests.conftest import python
from tests.server import eventually
from webfresh.engine import pools, processes

pytestmark = pytest.mark.worker_processes

HOOKS = """
import ctypes, os, sys, time

def hoard(text):
    held = []
    while True:
        held.append(b"x" * 10_000_000)
        time.sleep(0.005)

def overlap(text):
    mark = f"busy-{os.getpid()}"
    open(mark, "x").close()
    time.sleep(0.3)
    others = [name for name in os.listdir() if name.startswith("busy-")]
    os.unlink(mark)
    return f"{len(others)} {len(text)}"

FILTERS = {
    "segfault": lambda text: ctypes.string_at(0), "quits": lambda text: sys.exit(), "exits": lambda text: os._exit(7),
    "chatty": lambda text: print("noise") or text, "raises": lambda text: {}["secret-" + text], "hoard": hoard, "overlap": overlap,
}
"""
BACKTRACKS = {"grep": r"^(\w+\s?)+$"}


@pytest.fixture
def hooks():
    Path("hooks.py").write_text(HOOKS)
    return "--hooks", "hooks.py"


def test_what_hangs_or_crashes_is_its_own_jobs_error(wf, site, hooks, monkeypatch):
    monkeypatch.setattr(processes, "MEMORY", 200_000_000)
    monkeypatch.setenv("PYTHONFAULTHANDLER", "")
    url, json = site.put("/a", "a" * 74 + "!"), site.put("/a.json", "1")
    errors = {
        "grep: timed out after 1 s": {"filters": [BACKTRACKS], "timeout": 1},
        "jq: timed out after 1 s": {"url": json, "filters": [{"jq": "until(false; .)"}], "timeout": 1},
        "ignore_lines: timed out after 1 s": {"ignore_lines": [BACKTRACKS["grep"]], "timeout": 1},
        "segfault: its process crashed (segmentation fault)": {"filters": ["segfault"]},
        "quits: it called sys.exit()": {"filters": ["quits"]},
        "exits: its process exited with status 7": {"filters": ["exits"]},
        "hoard: it needs more than 200 MB of memory": {"filters": ["hoard"]},
        None: {"filters": ["chatty", "strip"]},
    }
    wf.jobs(*({"url": url} | keys for keys in errors.values()))
    assert [result.error for result in wf.results(*hooks)] == list(errors)
    assert psutil.Process().children() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_filter_that_never_ends(wf, site, number):
    wf.jobs({"url": site.put("/a", "a" * 74 + "!"), "filters": [BACKTRACKS], "timeout": 0})
    child = wf.start()
    workers = eventually(lambda: site.requests and psutil.Process(child.pid).children())
    child.send_signal(number)
    assert (child.communicate(timeout=20), child.returncode) == (("", ""), 128 + number)
    eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))


def test_a_run_that_filters_nothing_starts_no_process(wf, site, monkeypatch):
    wf.jobs({"url": site.put("/a", "a"), "filters": ["strip"]})
    wf()
    monkeypatch.setattr(processes, "_Child", None)
    assert wf.statuses() == ["unchanged"]


def test_large_bodies_wait_on_disk_and_take_turns(wf, site, hooks, monkeypatch):
    monkeypatch.setattr("webfresh.fetch.bodies._HELD", 1000)
    monkeypatch.setattr(pools, "_LARGE_AT_ONCE", 2_000_000)
    monkeypatch.setattr(processes, "_SLOW", 0)
    wf.jobs(
        *({"url": site.put(f"/{n}", "x" * 1_500_000), "filters": ["overlap"], "file": f"{n}.txt"} for n in range(3))
    )
    wf(*hooks)
    assert [Path(f"{n}.txt").read_text() for n in range(3)] == ["1 1500000"] * 3


def test_fetching_pauses_while_too_much_waits_to_be_filtered(wf, site, monkeypatch):
    monkeypatch.setattr(pools, "_BACKLOG", 1)
    wait = {"shellpipe": "echo >> began; while ! test -e go; do sleep 0.05; done; cat"}
    wf.jobs(*({"url": site.put(f"/{n}", "body"), "filters": [wait]} for n in range(5)))
    fetched = []

    def release():
        eventually(Path("began").exists)
        fetched.append(len(site.requests))
        Path("go").touch()

    threading.Thread(target=release).start()
    assert (wf.statuses("--max-workers", 1), fetched) == (["new"] * 5, [1])


def test_verbose_shows_a_traceback_without_secrets(wf, site, hooks):
    wf.jobs({"url": site.put("/a", "a-long-token"), "headers": {"X-Token": "a-long-token"}, "filters": ["raises"]})
    done = wf("-v", *hooks)
    assert 'File "hooks.py"' in done.err and "a-long-token" not in done.err + done.out


def test_a_script_without_a_main_guard_runs_once():
    Path("notes.txt").write_text(" a ")
    jobs = "webfresh.build([{'url': 'file:notes.txt', 'filters': ['strip']}], database='db')"
    assert python(f"import webfresh; print('top'); print(*(r.status for r in webfresh.run({jobs})))") == "top\nnew\n"


def test_the_pages_of_one_job_leave_room_for_other_jobs(wf, site):
    hung = "".join(site.put(f"/{number}", "a" * 74 + "!") + "\n" for number in range(12))
    each = {"filters": [{"grep": r"^(\w+\s?)+$"}]}
    wf.jobs(
        {"url": site.put("/sitemap.txt", hung), "filters": ["items"], "each": each},
        {"url": site.put("/a", "old"), "every": "100ms"},
    )
    child = wf.start("--watch", "--json")
    eventually(lambda: all(site.asked(f"/{number}") for number in range(12)))
    site.put("/a", "new")
    assert any("+new" in line for line in child.stdout)
    child.terminate(), child.wait()
