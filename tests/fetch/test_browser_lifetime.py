import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import webfresh
from tests.pages import rendered
from tests.server import eventually
from webfresh.errors import CheckError
from webfresh.fetch.browser import browsers, driver
from webfresh.model.browser import RenderHints

pytestmark = pytest.mark.usefixtures("browser")


@pytest.fixture
def pool():
    made = browsers.Browsers(headless=True)
    yield made
    made.close()


def render(pool, url):
    return pool.render(webfresh.build([rendered(url)], database="unused").jobs[0], RenderHints()).body.data


def family():
    """The newest driver, its browser, and the browser's own processes."""
    drivers = [each for each in alive(psutil.Process().children()) if "run-driver" in each.cmdline()]
    newest = max(drivers, key=psutil.Process.create_time)
    rest = newest.children(recursive=True)
    main = next(each for each in rest if len(each.children()) > 1)  # a script may have started it
    return [newest, main, *(each for each in rest if each != main)]


def alive(processes):
    found = []
    for each in processes:
        try:
            found += [each] * (each.is_running() and each.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return found


def test_what_freezes_or_dies_under_a_page_is_replaced_and_leaves_nothing(pool, site):
    harmed = []
    harms = [
        lambda driver, chromium, *_: chromium.suspend(),
        lambda driver, *_: driver.suspend(),
        lambda driver, *rest: [each.suspend() for each in rest] + [driver.kill()],
    ]

    def harm(request):
        site.put("/a.html", "<p>second try")
        harmed.extend(processes := family())
        harms.pop()(*processes)

    while harms:
        assert b"second try" in render(pool, site.route("/a.html", harm))
    eventually(lambda: not alive(harmed))


def test_a_frozen_page_that_outlives_its_browser_is_ended(pool, site):
    orphans = []

    def harm(request):
        site.put("/a.html", "<p>second try")
        processes = family()
        orphans.extend(each for each in processes if "--type=renderer" in " ".join(each.cmdline()))
        for each in processes:
            each.suspend()
        for each in processes[1:] + processes[:1]:
            if each not in orphans:
                each.kill()

    assert b"second try" in render(pool, site.route("/a.html", harm))
    eventually(lambda: orphans and not alive(orphans))


def test_a_browser_that_hangs_between_pages_is_replaced_for_all_that_wait(pool, site, monkeypatch):
    monkeypatch.setattr(driver, "_STOPPED", 1000)  # as in a deadlock, there is no sign but silence
    monkeypatch.setattr(driver, "_ASLEEP", 1)
    render(pool, url := site.put("/a.html", "<p>text"))
    before = family()
    before[1].suspend()
    with ThreadPoolExecutor() as threads:
        assert [b"text" in each for each in threads.map(render, [pool] * 2, [url] * 2)] == [True] * 2
    eventually(lambda: not alive(before))


def test_closing_ends_what_is_frozen(site):
    pool, release = browsers.Browsers(headless=True), threading.Event()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(render, pool, site.route("/a", lambda request: release.wait(30)))
        eventually(lambda: site.requests)
        for each in (frozen := family()):
            each.suspend()
        pool.close()
        assert str(waiting.exception(20)) == "the run was stopped"
    eventually(lambda: not alive(frozen))
    release.set()


def test_a_failed_start_is_tried_again_and_an_idle_browser_is_shut_down(pool, site, browser, monkeypatch):
    monkeypatch.setattr(browsers, "RETRY_START", 0)
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", os.path.abspath("chromium"))
    url = site.put("/a.html", "<p>text")
    with pytest.raises(CheckError, match="no browser is at"):
        render(pool, url)
    Path("chromium").symlink_to(browser)
    render(pool, url)
    before = family()
    monkeypatch.setattr(browsers, "IDLE", 0)
    render(pool, url)
    eventually(lambda: not alive(before))
    assert b"text" in render(pool, url)
