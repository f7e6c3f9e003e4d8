import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import webfresh


def test_build_run_and_read_history_in_silence(site, capfd):
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    jobs = webfresh.build(
        [{"name": "a", "url": site.put("/a", "one")}, site.origin + "/missing"], database="history.db"
    )
    assert sorted(result.status for result in webfresh.run(jobs)) == ["error", "new"]
    site.put("/a", "two")
    assert [result.diff[-10:] for result in webfresh.run(jobs, ["a"])] == ["-one\n+two\n"]
    with webfresh.History(jobs) as history:
        assert ([version.text for version in history.versions("a")], history.standing(2).state) == (
            ["one", "two"],
            "error",
        )
    assert capfd.readouterr() == ("", "")
    assert handlers == (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
    assert all(getattr(webfresh, name) for name in webfresh.__all__)


def test_mistakes_name_the_job():
    with pytest.raises(webfresh.ConfigError, match="jobs:2: unknown key 'nmae'"):
        webfresh.build(["http://a.test/", {"url": "http://a.test/", "nmae": "a"}], database="history.db")


def test_results_come_as_they_finish_and_one_not_taken_in_is_repeated(site):
    release = threading.Event()
    jobs = webfresh.build(
        [site.route("/slow", lambda request: release.wait(20) and request.reply("a")), site.put("/fast", "a")],
        database="db",
    )
    for result in webfresh.run(jobs):
        assert result.index == 2
        break
    release.set()
    assert [result.status for result in webfresh.run(jobs)] == ["new", "new"]


def test_inside_an_asyncio_loop_and_in_threads(site, browser):
    def run(name):
        job = {"url": site.put("/a.html", "<p>text"), "use_browser": True}
        return [result.status for result in webfresh.run(webfresh.build([job], database=name))]

    async def inside():
        return run("loop.db")

    with ThreadPoolExecutor(3) as threads:
        found = [threads.submit(asyncio.run, inside()), *(threads.submit(run, "shared.db") for _ in range(2))]
    assert sorted(future.result() for future in found) == [["new"], ["new"], ["unchanged"]]


def test_a_failed_delivery_is_raised_after_the_results(site):
    jobs = webfresh.build(
        [site.put("/a", "a")], database="db", config={"report": {"webhook": {"webhook_url": site.origin + "/hook"}}}
    )
    results = []
    with pytest.raises(webfresh.DeliveryError, match="webhook: HTTP 404"):
        results.extend(webfresh.run(jobs))
    assert len(results) == 1
