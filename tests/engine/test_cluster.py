import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.server import Gauge, eventually, free_port
from webfresh.engine import cluster

HOOKS = "import os\nFILTERS = {'where': lambda text: f'{text} {os.environ.get(\"PLACE\", \"home\")}'}\n"


@pytest.fixture
def dask(home):
    address, started = f"tcp://127.0.0.1:{free_port()}", []

    def start(*args, ready):
        log = home / f"dask-{len(started)}.log"
        with log.open("w") as file:
            command = [
                sys.executable,
                "-m",
                "dask",
                *args,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            started.append(
                subprocess.Popen(
                    command, stderr=file, env=os.environ | {"PLACE": "away", "DASK_TEMPORARY_DIRECTORY": str(home)}
                )
            )
        eventually(lambda: ready in log.read_text(), 60)
        return started[-1]

    def worker():
        return start("worker", address, "--nthreads", "2", "--no-nanny", ready="Registered to")

    start("scheduler", "--port", address.rpartition(":")[2], ready="Scheduler at")
    yield address, worker
    for process in started:
        if process.poll() is None:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                each.kill()
        process.wait()


def test_a_cluster_gives_the_results_of_a_local_run_and_survives_a_worker(wf, site, dask, browser, monkeypatch):
    address, start_worker = dask
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT", 0.5)
    wf.jobs(site.put("/a", "a"))
    assert wf("--cluster", address).err.endswith("has no workers\n")
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT", 3)
    workers = start_worker(), start_worker()

    for text in ("one", "one", "one", "two"):
        site.put("/data", text)
        wf.jobs(
            {"url": site.origin + "/data", "file": "exact"},
            {
                "url": site.origin + "/data#2",
                "file": "filtered",
                "filters": [{"re.sub": {"pattern": "o", "repl": "0"}}],
            },
            {
                "url": site.put(
                    "/a.html",
                    "<body><script>fetch('data').then(r => r.text()).then(t => document.body.append(t))</script>",
                ),
                "use_browser": True,
            },
            {
                "url": site.put("/feed", f"<rss><channel><item><title>{text}</title></item></channel></rss>"),
                "filters": ["feed"],
            },
            site.origin + "/missing",
        )
        away = wf.results("--cluster", address, "--database", "away.db")
        assert (Path("exact").read_text(), Path("filtered").read_text()) == (text, text.replace("o", "0"))
        if text == "two":
            Path("exact").write_text("one"), Path("filtered").write_text("0ne")
        assert away == wf.results("--database", "home.db")

    Path("hooks.py").write_text(HOOKS)
    gauge, release = Gauge(), threading.Event()
    site.fallback = lambda request: release.wait(30) and gauge.slow("site", 0.05)(request)
    jobs = [{"url": f"{site.origin}/{number}", "filters": ["where"]} for number in range(12)]
    wf.jobs(*jobs, {"command": "printf local", "filters": ["where"]})
    site.requests.clear()
    child = wf.start("--cluster", address, "--hooks", "hooks.py", "--max-per-host", 4)
    eventually(lambda: len(site.requests) == 4)
    workers[0].kill()
    release.set()
    assert (child.communicate(timeout=60)[0].count("NEW"), child.returncode) == (13, 0)
    assert [wf("--dump-history", job, "--hooks", "hooks.py").out.splitlines()[1] for job in (1, 13)] == [
        "ok away",
        "local home",
    ]

    release.clear()
    site.requests.clear()
    threading.Thread(target=lambda: eventually(lambda: site.requests) and workers[1].kill()).start()
    assert "has lost its workers" in wf("--cluster", address, "--hooks", "hooks.py").err
    release.set()


def test_a_frozen_worker_is_passed_over_and_a_lost_scheduler_is_one_error(wf, site, dask, monkeypatch):
    address, start_worker = dask
    monkeypatch.setattr(cluster, "SILENCE", 2)
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT", 4)
    frozen, _ = start_worker(), start_worker()
    site.fallback = lambda request: frozen.send_signal(signal.SIGSTOP) or request.reply("a")
    wf.jobs(*(f"{site.origin}/{number}" for number in range(8)))
    assert wf.statuses("--cluster", address) == ["new"] * 8

    scheduler = next(each for each in psutil.Process().children() if "scheduler" in each.cmdline())
    site.fallback = lambda request: scheduler.kill() or request.reply("b")
    done = wf("--cluster", address)
    assert (done.status, done.out, done.err.count("\n"), "or its scheduler" in done.err) == (1, "", 1, True)


def test_a_cluster_that_is_unsafe_or_absent(wf, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", 0.3)
    wf.jobs("http://127.0.0.1:1/")
    absent = wf("--cluster", f"127.0.0.1:{free_port()}")
    assert (absent.status, "cannot reach the cluster" in absent.err) == (1, True)
    monkeypatch.setitem(sys.modules, "distributed", None)  # so that nothing could connect
    unsafe = wf("--cluster", "tcp://scheduler.invalid:8786")
    assert (unsafe.status, "needs a tls:// address" in unsafe.err) == (2, True)
