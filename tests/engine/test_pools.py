import random
import re
import signal
import time
from contextlib import closing
from itertools import pairwise

import psutil
import pytest

from tests.server import Gauge
from webfresh.engine import run, sizes
from webfresh.engine.dispatch import Dispatcher, Hosts
from webfresh.engine.pools import Pools
from webfresh.model.settings import HostLimit, Settings


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    monkeypatch.setattr(sizes, "CGROUPS", tmp_path)
    monkeypatch.setattr(sizes.os, "sched_getaffinity", lambda _: range(8), raising=False)
    return tmp_path


def test_pool_sizes_follow_a_containers_limits(cgroup):
    assert sizes.plain_pool(None) == (40, "8 CPUs x 5")
    (cgroup / "cpu.max").write_text("250000 100000\n")
    (cgroup / "memory.max").write_text("max\n")
    assert (sizes.plain_pool(None).workers, sizes.browser_pool(None).workers, sizes.browser_pool(2).workers) == (
        15,
        3,
        2,
    )
    (cgroup / "memory.max").write_text("1000000000\n")
    (cgroup / "memory.current").write_text("900000000\n")
    assert sizes.browser_pool(9).workers == 1
    (cgroup / "memory.stat").write_text("anon 5\ninactive_file 400000000\n")
    assert sizes.browser_pool(9).workers == 2


def test_cgroup_v1_and_unknown_ram(cgroup, monkeypatch):
    (cgroup / "cpu").mkdir()
    (cgroup / "cpu/cpu.cfs_quota_us").write_text("400000")
    (cgroup / "cpu/cpu.cfs_period_us").write_text("100000")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: 1 / 0)
    assert sizes.browser_pool(None) == (4, "4 CPUs, available RAM unknown")


def test_verbose_names_each_pool_and_job(wf, site, monkeypatch):
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", "/no/such/browser")
    wf.jobs(
        {"name": "rendered", "url": site.put("/a", "a"), "use_browser": True},
        {"name": "plain", "url": site.put("/b", "b")},
    )
    done = wf("--verbose", "--max-workers", 1, "--max-per-host", 2)
    pools = re.findall(r"DEBUG (\w+) pool: max_workers=1 \(.+\), max_per_host=2", done.err)
    assert (done.status, pools) == (1, ["plain", "browser"])
    assert done.err.index("plain: new") < done.err.index("rendered: error")
    assert "--install-browser" in done.out


def test_a_crowded_host_is_limited_and_does_not_idle_the_pool(wf, sites):
    gauge, crowded, other = Gauge(), sites(), sites()
    crowded.fallback, other.fallback = gauge.slow("crowded", 0.1, until=10), gauge.slow("other", 0.1, until=10)
    wf.jobs(*(f"{site.origin}/{number}" for site, count in ((crowded, 18), (other, 8)) for number in range(count)))
    assert set(wf.statuses("--max-workers", 10)) == {"new"}
    assert (gauge.peak["crowded"], gauge.peak["all"]) == (6, 10)


def test_limits_hold_for_the_host_that_redirects_lead_to(wf, sites):
    gauge, target = Gauge(), sites()
    target.fallback = gauge.slow("target", 0.05)
    wf.config(hosts={target.host: {"concurrency": 1}})
    wf.jobs(*(sites().answer("/", 302, Location=f"{target.origin}/{number}") for number in range(4)))
    assert (set(wf.statuses()), gauge.peak["target"]) == ({"new"}, 1)


def test_a_delay_spaces_one_host_and_holds_no_worker(wf, sites):
    by_config, by_job, free = sites(), sites(), sites()
    wf.config(hosts={by_config.host: {"delay": "300ms"}})
    jobs = [by_config.put(f"/{number}", "a") for number in range(3)]
    jobs += [{"url": by_job.put(f"/{number}", "a"), "same_site_delay": 0.3} for number in range(3)]
    wf.jobs(*jobs, free.put("/a", "a"))
    wf("--max-workers", 1)
    for site in (by_config, by_job):
        assert min(later.time - earlier.time for earlier, later in pairwise(site.requests)) >= 0.3
    assert free.requests[0].time < by_config.requests[-1].time


def test_a_long_gap_holds_up_no_other_item_of_its_host():
    dispatcher, started = Dispatcher(5, Hosts(5, {})), []
    for item, gap in (("page 1", 60), ("page 2", 60), ("other", 0)):
        dispatcher.add("host", item, gap=gap)
    dispatcher.start_ready(lambda item, _: not started.append(item))
    assert started == ["page 1", "other"]


def test_a_busy_host_does_not_put_off_an_item_with_a_gap_for_ever():
    dispatcher, started = Dispatcher(5, Hosts(5, {})), []
    dispatcher.add("host", "other")
    dispatcher.start_ready(lambda item, host: not started.append((item, host)))
    dispatcher.add("host", "paced", gap=0.02)
    for _ in range(20):
        time.sleep(0.005)
        dispatcher.finish(started[0][1])
        dispatcher.add("host", "other")
        dispatcher.start_ready(lambda item, host: not started.append((item, host)))
    assert "paced" in dict(started)


def test_sockets_stay_bounded_over_many_hosts(wf, sites):
    hosts, client = [sites() for _ in range(70)], []
    open_files = []

    def count(request):
        open_files.append(psutil.Process(client[0].pid).num_fds())
        request.reply("a")

    wf.jobs(*(site.route("/", count) for site in hosts))
    client.append(wf.start("--max-workers", 2))
    assert client[0].communicate()[0].count("NEW") == 70
    assert max(open_files) < 50


def test_the_summary_says_when_more_workers_would_help(wf, sites, monkeypatch):
    monkeypatch.setattr(run, "_LONG_WAIT", 0.2)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    wf.jobs(*(sites().route("/", Gauge().slow("", 0.3)) for _ in range(4)))
    assert "--max-workers" not in wf().err
    assert "larger --max-workers would help" in wf("--max-workers", 1).err


@pytest.mark.parametrize("seed", range(25))
def test_the_dispatcher_does_each_item_once_within_its_limits(seed):
    rng = random.Random(seed)
    workers, per_host = rng.randint(1, 8), rng.randint(1, 4)
    limits = {"h0": HostLimit(1, 0.002), "h1": HostLimit(5)}
    dispatcher = Dispatcher(workers, Hosts(per_host, limits))
    items = [(f"h{int(rng.expovariate(0.5))}", number) for number in range(60)]
    for item in items:
        dispatcher.add(item[0], item)
    running, done, again = [], [], set(rng.sample(items, 8))

    def start(item, host):
        if item[1] % 11 == 0:
            done.append(item)
            return False
        running.append((item, host))
        active = sum(other[0] == item[0] for other, _ in running)
        assert active <= (limits[item[0]].concurrency if item[0] in limits else per_host)
        assert len(running) <= workers
        return True

    while dispatcher.count:
        dispatcher.start_ready(start)
        if running:
            item, host = running.pop(rng.randrange(len(running)))
            dispatcher.finish(host)
            if item in again:
                again.remove(item)
                dispatcher.add(item[0], item, after=rng.choice((0, 0.003)))
            else:
                done.append(item)
    assert sorted(done) == sorted(items)


def test_a_wait_ends_though_a_signal_handler_outlasts_it():
    """Ctrl-C is only acted on between waits."""

    def stuck(*_):
        raise TimeoutError

    def outlast(*_):
        signal.signal(signal.SIGALRM, stuck)
        time.sleep(0.2)

    before = signal.signal(signal.SIGALRM, outlast)
    try:
        with closing(Pools(Settings(), headless=True, cluster=None, plain_first=True)) as pools:
            signal.setitimer(signal.ITIMER_REAL, 0.05, 5)
            pools.step(0.1, lambda _: None)
            assert not pools.is_busy
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
