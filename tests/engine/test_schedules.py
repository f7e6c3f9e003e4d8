import os
import plistlib
import signal
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from tests.server import eventually
from webfresh import schedule
from webfresh.model.job import Schedule
from webfresh.model.state import State

HOUR, DAY = 3600, 86400
START = 1_800_000_000


def checks(every, moments):
    """The moments, of those at which a run happens, at which the job is checked."""
    state, found = State(), []
    for now in moments:
        if (slot := schedule.slot(Schedule(every), state, now)) is not None:
            state = State(slot=slot)
            found.append(now)
    return found


@given(st.lists(st.floats(0, 60), min_size=24, max_size=24))
def test_an_hourly_job_under_an_hourly_cron_never_slips(lateness):
    runs = [START + hour * HOUR + late for hour, late in enumerate(lateness)]
    assert checks(HOUR, runs) == runs


def test_an_hourly_job_under_a_minutely_cron_does_not_creep():
    assert len(checks(HOUR, range(START, START + 10 * DAY - 300, 60))) == 240


def test_after_a_sleep_it_runs_once():
    assert checks(HOUR, [START, START + 9 * HOUR, START + 9 * HOUR + 60]) == [START, START + 9 * HOUR]


@pytest.mark.parametrize("every", [HOUR, "0 * * * *"])
def test_a_clock_that_is_set_back(every):
    assert checks(every, [START + 10, START - 290, START + 10]) == [START + 10]
    assert checks(every, [START + 400 * DAY, START, START + 60]) == [START + 400 * DAY, START]


@pytest.fixture
def system_zone():
    if not hasattr(time, "tzset"):
        pytest.skip("the zone cannot be set")
    with pytest.MonkeyPatch.context() as patch:

        def choose(name):
            patch.setenv("TZ", name)
            time.tzset()
            schedule._next_match.cache_clear()

        yield choose
    time.tzset()
    schedule._next_match.cache_clear()


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
@pytest.mark.parametrize(("every", "timer"), [("30 2 * * *", 300), ("45 2 * * *", 1800)])
@pytest.mark.parametrize("name", ["Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_daylight_saving_neither_drops_nor_doubles(system_zone, day, every, timer, name):
    system_zone(name)
    start = int(datetime.fromisoformat(day).timestamp())
    found = [datetime.fromtimestamp(now) for now in checks(every, range(start, start + 3 * DAY - HOUR, timer))[1:]]
    assert [moment.day for moment in found] == ([27, 28, 29] if "-03-" in day else [30, 31, 1])


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_an_hourly_job_stays_hourly_as_the_clocks_change(system_zone, day):
    system_zone("Europe/Berlin")
    start = int(datetime.fromisoformat(day).timestamp())
    assert checks("0 * * * *", range(start, start + 6 * HOUR, 600)) == list(range(start, start + 6 * HOUR, HOUR))


@pytest.mark.parametrize(("name", "hour"), [("UTC0", 9), ("JST-9", 0), ("<-03>3", 12)])
def test_a_posix_time_zone(system_zone, name, hour):
    system_zone(name)
    assert checks("0 9 * * *", range(START, START + 2 * DAY, HOUR))[1] % DAY == hour * HOUR


@pytest.mark.parametrize(
    ("every", "days"),
    [
        ("@midnight", [16, 17, 18, 19, 20, 21, 22]),
        ("0 0 * * fri-sun", [16, 17, 22]),
        ("0 0 * * tue,6-0", [16, 17, 19]),
        ("0 0 * * sun-sun", [17]),
        ("@yearly", []),
    ],
)
def test_what_cron_accepts(system_zone, every, days):
    system_zone("UTC0")
    found = checks(schedule.parse(every), range(START, START + 7 * DAY, HOUR))
    assert [time.gmtime(now).tm_mday for now in found[1:]] == days


def test_only_due_jobs_run_unless_forced_named_or_edited(wf, site, clock):
    jobs = [
        {"name": "hourly", "url": site.put("/a", "a"), "every": "1h"},
        site.put("/b", "b"),
        {"url": site.put("/c", "c"), "enabled": False},
    ]
    wf.jobs(*jobs)
    assert wf.statuses() + wf.statuses() == ["new", "new", "skipped", "skipped", "unchanged", "skipped"]
    assert wf.results("--force")[0].not_modified and wf.one("hourly").not_modified
    clock(HOUR - 20)
    assert [wf.statuses()[0] for _ in range(2)] == ["unchanged", "skipped"]
    wf.jobs(jobs[0] | {"filters": ["strip"]})
    assert wf.statuses() + wf.statuses() == ["unchanged", "skipped"]


def gaps(wf, clock, count, between=lambda: None):
    """The waits that a job chooses, in minutes, when it is checked as soon as it is due."""
    found = []
    for _ in range(count):
        between()
        assert wf.statuses() != ["skipped"]
        with webfresh.History(webfresh.load()) as history:
            wait = history.standing(1).next_check - time.time()
        found.append(round(wait / 60))
        clock(wait + 0.01)
    return found


def test_auto_follows_the_pace_of_change_within_bounds(wf, site, clock):
    wf.jobs({"url": site.put("/a", "a"), "every": "auto", "min_every": "16m", "max_every": "30m"})
    assert gaps(wf, clock, 5) == [16, 20, 25, 30, 30]
    assert gaps(wf, clock, 2, lambda: site.put("/a", str(len(site.requests)))) == [16, 16]


def test_auto_waits_out_max_age_and_ttl(wf, site, clock):
    wf.jobs({"url": site.put("/a", "a", Cache_Control="max-age=9999999"), "every": "auto"})
    assert gaps(wf, clock, 2) == [1440, 1440]
    wf.jobs(
        {"url": site.put("/feed", "<rss><channel><ttl>120</ttl></channel></rss>"), "every": "auto", "filters": ["feed"]}
    )
    assert gaps(wf, clock, 2) == [120, 120]


def test_a_failing_job_backs_off_and_recovers(wf, site, clock):
    wf.jobs({"url": site.origin + "/a", "every": "1h"})
    assert gaps(wf, clock, 6) == [60, 60, 120, 240, 360, 360]
    site.put("/a", "a")
    assert gaps(wf, clock, 1) == [60]


def test_watch_follows_edits_and_stops_cleanly(wf, site):
    first = {"url": site.put("/a", "a"), "every": "300ms"}
    wf.jobs(first, site.put("/unscheduled", "a"))
    child = wf.start("--watch")
    eventually(lambda: len(site.asked("/a")) >= 3)
    assert (len(site.asked("/unscheduled")), wf().status) == (1, 0)  # and it does not hold the lock
    Path("jobs.yaml").write_text("url: [broken")
    assert child.stderr.readline().startswith("jobs.yaml:1: not valid YAML")
    site.requests.clear()
    eventually(lambda: site.asked("/a"))
    wf.jobs(first, site.put("/b", "b"))
    eventually(lambda: site.asked("/b"))
    child.send_signal(signal.SIGTERM)
    assert (child.communicate(timeout=10)[0].count("NEW") >= 2, child.returncode) == (True, 0)


def test_watch_keeps_to_the_schedule_and_stays_level(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "every": "50ms"})
    child, samples = wf.start("--watch"), []
    for rounds in (20, 100):
        eventually(lambda rounds=rounds: len(site.requests) >= rounds, 60)
        process = psutil.Process(child.pid)
        samples.append(min((time.sleep(0.01), process.num_fds(), process.num_threads())[1:] for _ in range(30)))
    # SQLite keeps the descriptor of the first checkpoint's connection, for the next.
    assert samples[1][0] <= samples[0][0] + 1 and samples[1][1] <= samples[0][1] + 2
    assert sorted(later.time - earlier.time for earlier, later in pairwise(site.requests))[50] > 0.04


def test_the_heartbeat_follows_each_run_whose_alerts_got_through(wf, site):
    wf.config(heartbeat_url=site.answer("/ping", 200), report={"webhook": {"webhook_url": site.origin + "/hook"}})
    wf.jobs({"url": site.put("/a", "a"), "every": "1d"})
    assert (wf().status, site.asked("/ping")) == (1, [])
    site.answer("/hook", 200)
    assert (wf().status, wf().status, len(site.asked("/ping"))) == (0, 0, 2)


def test_timers(wf):
    wf.jobs({"url": "http://a.test/", "every": "45m"}, path="my 100% jobs.yaml")
    systemd, launchd, cron = (
        wf("--print-timer", kind, "--jobs", "my 100% jobs.yaml").out for kind in ("systemd", "launchd", "cron")
    )
    path = os.path.abspath("my 100% jobs.yaml")
    assert f' -P -m webfresh --jobs "{path.replace("%", "%%")}"\n' in systemd
    assert "OnCalendar=*:0/15\n" in systemd and "Persistent=true" in systemd
    agent = plistlib.loads(launchd.encode())
    assert (agent["ProgramArguments"][-1], len(agent["StartCalendarInterval"])) == (path, 4)
    assert "*/15 * * * * cd " in cron and "@reboot" in cron and "100\\%" in cron


def test_a_timer_names_the_variables_that_it_will_lack(wf, monkeypatch):
    names = ["SSL_CERT_DIR", "TOKEN", "WEBFRESH_BROWSER_PATH", "https_proxy"]
    for name in (*names, "UNRELATED"):
        monkeypatch.setenv(name, "hunter2")
    wf.jobs({"url": "http://a.test/${TOKEN}"})
    done = wf("--print-timer", "systemd")
    assert [name for name in (*names, "UNRELATED", "hunter2") if name in done.err] == names
    assert "loginctl enable-linger" in done.out


@pytest.mark.parametrize("flags", [["--watch"], ["--serve"], ["--public-url", "https://a.test", "--serve", "9000"]])
def test_a_service_that_stays_up(wf, flags):
    wf.jobs({"url": "http://a.test/"})
    systemd, launchd, cron = (wf("--print-timer", kind, *flags) for kind in ("systemd", "launchd", "cron"))
    assert f" {' '.join(flags)}\nRestart=on-failure\n" in systemd.out and "[Timer]" not in systemd.out
    agent = plistlib.loads(launchd.out.encode())
    assert agent["ProgramArguments"][-len(flags) :] == flags
    assert agent["KeepAlive"] and "StartCalendarInterval" not in agent
    assert "cron cannot keep a program up" in cron.err


def test_a_job_that_leads_to_a_paused_host_is_paused_too(wf, site, sites):
    busy = sites()
    wf.jobs(
        busy.answer("/a", 429, Retry_After=3600),
        {"url": site.answer("/b", 302, Location=busy.put("/b", "b")), "every": "1m"},
    )
    assert wf.statuses(1) + wf.statuses() + wf.statuses() == ["error"] + ["skipped"] * 4
    assert len(site.requests) == 1
