"""/healthz and /metrics."""

import shutil
import subprocess
import threading
from pathlib import Path

import psutil
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.conftest import need
from tests.server import eventually, free_port
from tests.web.conftest import TOKEN
from webfresh.engine import watch
from webfresh.web import monitoring


def health(app, **headers):
    response = requests.get(f"{app.origin}/healthz", headers=headers, timeout=30)
    return response.status_code, response.text.strip()


def metrics(app):
    families = text_string_to_metric_families(app("GET", "/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@pytest.fixture
def busy(wf, site, start):
    """One job has answered 304, one has failed, and a channel refuses its alerts."""
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 503)}})
    wf.jobs(site.put("/a", "a"), site.answer("/gone", 404), {"url": site.put("/off", "off"), "enabled": False})
    wf()
    app = start()
    eventually(lambda: metrics(app)["webfresh_check_duration_seconds_count",] == 2)
    return app


def test_health_needs_neither_the_token_nor_the_apps_own_name(start):
    assert health(start(), Host="webfresh:8470") == (200, "ok")


def test_a_stalled_scheduler_is_unhealthy_until_it_goes_on(start, monkeypatch):
    app = start()
    release = threading.Event()
    monkeypatch.setattr(watch, "_STALL", 0.5)
    monkeypatch.setattr(watch.Watch, "_deliver", lambda _: release.wait(30))
    eventually(lambda: health(app) == (503, "the scheduler has stalled"))
    release.set()
    eventually(lambda: health(app) == (200, "ok"))


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="only Linux sets another process's limits")
def test_a_full_disk_is_unhealthy_though_no_job_is_due(wf, site, monkeypatch):
    monkeypatch.setenv("WEBFRESH_TOKEN", TOKEN)
    port = free_port()
    wf.jobs({"url": site.put("/a", "a"), "every": "1d"})
    wf()
    child = wf.start("--serve", port)
    child.stdout.readline()
    origin = f"http://127.0.0.1:{port}"
    assert requests.get(f"{origin}/api/jobs", headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30).ok
    psutil.Process(child.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    assert requests.get(f"{origin}/healthz", timeout=30).text == "the database cannot be written\n"


def test_a_missing_database_is_unhealthy_and_not_named(wf, site, start):
    wf.jobs(site.put("/a", "a"))
    app = start()
    Path("jobs.webfresh.db").rename("elsewhere")
    eventually(lambda: health(app) == (503, "the database or the cluster cannot be used"))


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_metrics_need_the_token(start, headers):
    assert requests.get(f"{start().origin}/metrics", headers=headers, timeout=30).status_code == 401


def test_metrics_take_the_token_under_any_name(start):
    assert start()("GET", "/metrics", headers={"Host": "webfresh:8470"}).ok


def test_metrics_tell_how_the_jobs_and_channels_stand(busy):
    found = metrics(busy)
    wanted = {
        ("webfresh_healthy",): 1,
        ("webfresh_checks_total", "unchanged"): 1,
        ("webfresh_checks_total", "error"): 1,
        ("webfresh_not_modified_total",): 1,
        ("webfresh_jobs",): 2,
        ("webfresh_jobs_failing",): 1,
        ("webfresh_jobs_overdue",): 0,
        ("webfresh_alerts_pending", "webhook"): 2,
        ("webfresh_pool_busy", "plain"): 0,
    }
    assert {key: found[key] for key in wanted} == wanted
    assert found["webfresh_database_bytes",] >= Path("jobs.webfresh.db").stat().st_size


def test_a_job_that_waits_for_its_server_is_busy_and_then_overdue(wf, site, start, monkeypatch):
    release = threading.Event()
    wf.jobs(site.route("/slow", lambda request: release.wait(30) and request.reply("a")))
    monkeypatch.setattr(monitoring, "_OVERDUE", 0)
    app = start()
    eventually(lambda: metrics(app)["webfresh_pool_busy", "plain"] == 1)
    assert metrics(app)["webfresh_jobs_overdue",] == 1
    release.set()
    eventually(lambda: metrics(app)["webfresh_jobs_overdue",] == 0)


def test_the_number_of_series_does_not_grow_with_the_jobs(wf, site, start):
    wf.jobs(site.put("/0", "a"))
    app = start()
    few = metrics(app).keys()
    wf.jobs(*(site.put(f"/{number}", "a") for number in range(30)))
    eventually(lambda: metrics(app)["webfresh_checks_total", "new"] == 30)
    assert metrics(app).keys() == few


def test_promtool_finds_no_fault(busy):
    command = [need(shutil.which("promtool")), "check", "metrics"]
    done = subprocess.run(command, input=busy("GET", "/metrics").text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
