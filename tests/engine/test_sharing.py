"""One request, one fetch; and runs that share a database without waiting."""

import json
import threading
from pathlib import Path

from tests.conftest import changes
from tests.server import eventually


def items(*texts):
    return "".join(f"<p id=n{number}>{text}</p>" for number, text in enumerate(texts))


def selecting(url, count, **keys):
    return [{"url": url, "filters": [{"css": f"#n{number}"}, "html2text"], **keys} for number in range(count)]


def test_selectors_on_one_url_share_a_download_and_keep_their_own_baselines(wf, site):
    wf.jobs(*selecting(site.put("/a.html", items("a", "b", "c")), 3))
    assert wf.statuses() + wf.statuses() == ["new"] * 3 + ["unchanged"] * 3
    site.put("/a.html", items("a", "B", "c"))
    assert wf.statuses() == ["unchanged", "changed", "unchanged"]
    assert [request.status for request in site.requests] == [200, 304, 200]


def test_a_job_that_is_added_later_gets_a_body(wf, site):
    url = site.put("/a.html", items("a", "b"))
    wf.jobs(*selecting(url, 1))
    wf()
    wf.jobs(*selecting(url, 2))
    assert (wf.statuses(), len(site.requests)) == (["unchanged", "new"], 2)


def test_a_job_that_was_not_due_still_sees_the_change(wf, site):
    wf.jobs(*selecting(site.put("/a.html", items("a", "b")), 2))
    wf()
    site.put("/a.html", items("A", "B"))
    wf(1)
    assert wf.statuses() == ["unchanged", "changed"]


def test_other_requests_are_not_shared(wf, site):
    url = site.route("/a", lambda request: request.reply(str(request.headers["X-Who"])))
    wf.jobs(*({"url": url, "headers": {"X-Who": who}, "file": who, "filters": ["strip"]} for who in "ab"))
    wf()
    assert [Path(who).read_text() for who in "ab"] == ["a", "b"]


def test_mirrors_share_a_download_and_each_has_its_own_limit(wf, site):
    url = site.put("/a", "x" * 2_000_000)
    wf.jobs({"url": url, "max_size": "1MB"}, {"url": url, "file": "a"}, {"url": url, "file": "b"}, url)
    assert (wf.statuses(), len(site.requests)) == (["error", "new", "new", "new"], 1)
    assert Path("a").read_text() == Path("b").read_text() == "x" * 2_000_000


def test_a_mirror_too_large_to_hold_is_fetched_for_each(wf, site):
    url = site.put("/a", "x" * 9_000_000)
    wf.jobs({"url": url, "file": "a"}, {"url": url, "file": "b"})
    assert (wf.statuses(), [Path(name).stat().st_size for name in "ab"]) == (["new"] * 2, [9_000_000] * 2)


def test_jobs_on_one_page_share_its_rendering_and_its_short_cut(wf, site, browser):
    wf.jobs(*selecting(site.put("/a.html", items("a", "b")), 2, use_browser=True))
    wf(), wf()
    assert ([each.not_modified for each in wf.results()], len(site.requests)) == ([True, True], 3)
    site.put("/a.html", items("a", "B"))
    assert changes(wf.results()[1]) == ["-b", "+B"]


def test_runs_for_urls_never_wait_for_each_other_or_send_twice(wf, site):
    everyone = threading.Barrier(4)
    site.fallback = lambda request: (everyone.wait(60), request.reply(request.path))
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 200), "format": "json"}})
    runs = [wf.start(f"{site.origin}/{name}", "-o", name) for name in "abcd"]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [
        (f"NEW: {site.origin}/{name}\n", 0) for name in "abcd"
    ]
    sent = [event["name"][-1] for request in site.asked("/hook") for event in json.loads(request.body)["events"]]
    assert (sorted(sent), [Path(name).read_text() for name in "abcd"]) == (list("abcd"), ["/a", "/b", "/c", "/d"])


def test_of_two_runs_that_find_one_change_one_reports_it(wf, site):
    url, release = site.put("/a", "old"), threading.Event()
    wf(url)
    site.route("/a", lambda request: release.wait(60) and request.reply("new"))
    runs = [wf.start(url) for _ in range(2)]
    eventually(lambda: len(site.requests) == 3)
    release.set()
    assert "".join(run.communicate()[0] for run in runs).count("+new") == 1


def test_a_url_that_says_which_page_is_meant_is_not_redacted(wf, site):
    site.fallback = lambda request: request.reply(request.path)
    for query in ("session=2025", "session=2026", "newsid=123456", "sid=7"):
        result = wf.one(f"{site.origin}/a?{query}")
        assert (result.status, result.location) == ("new", f"{site.origin}/a?{query}")


def test_a_session_key_is_redacted(wf, site):
    site.fallback = lambda request: request.reply("a")
    for name in ("sid", "PHPSESSID", "session"):
        assert wf.one(f"{site.origin}/a?{name}=9f86d081884c7d659a2f").location == f"{site.origin}/a?{name}=***"


def test_jobs_that_saw_two_bodies_under_one_date_share_no_validators(wf, site):
    def serve(body, date):
        def reply(request):
            status = 304 if request.headers["If-Modified-Since"] else 200
            request.reply(
                body, status, Last_Modified="Fri, 01 Jan 2027 00:00:00 GMT", Date=f"Fri, 01 Jan 2027 {date} GMT"
            )

        return site.route("/a", reply)

    wf.jobs(*({"name": name, "url": serve("one", "00:00:00")} for name in "ab")), wf()
    serve("two", "00:00:05"), wf("a")
    assert wf.statuses() == ["unchanged", "changed"]
