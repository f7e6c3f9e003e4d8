import json
import threading
import time
from pathlib import Path

import pytest

import webfresh
from tests.conftest import changes
from tests.server import eventually
from webfresh.engine import run
from webfresh.engine.robots import Rules
from webfresh.extract.payload import Payload
from webfresh.filters.items import items


def sitemap(*urls, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def page(site, name, text="one"):
    return site.put(f"/{name}.html", f"<nav><a href=/>Home</a></nav><main><h1>{name}</h1><p>{text}</p></main>")


def fetched(site):
    paths = sorted(request.path for request in site.requests if request.path.endswith(".html"))
    site.requests.clear()
    return paths


@pytest.fixture
def watch(wf, site):
    def write(*urls, **keys):
        wf.jobs(
            {
                "name": "Docs",
                "url": site.put("/sitemap.xml", sitemap(*urls)),
                "filters": ["items"],
                "each": True,
                **keys,
            }
        )

    return write


def test_the_first_run_is_one_line_and_the_next_is_all_304(wf, site, watch):
    watch(page(site, "a"), page(site, "b"))
    assert wf().out == f"NEW: Docs ({site.origin}/sitemap.xml)\n  watching 2 pages\n"
    site.requests.clear()
    assert wf.statuses() == ["unchanged"]
    assert sorted(request.status for request in site.requests) == [304, 304, 304, 404]


def test_a_pages_change_is_reported_under_its_job(wf, site, watch):
    watch(page(site, "a"), page(site, "b"), tags=["docs"])
    wf(), page(site, "b", "two")
    _, changed = wf.results()
    assert (changed.index, changed.name, changes(changed)) == (1, f"Docs: {site.origin}/b.html", ["-one", "+two"])
    assert json.loads(wf("--changes", "--json", "--tags", "docs").out)["name"] == changed.name


def test_pages_come_and_go_with_the_list(wf, site, watch, clock):
    a, b, c = (page(site, name) for name in "abc")
    watch(a, b), wf(), fetched(site), watch(b, c)
    assert ([entry["link"] for entry in wf.one().entries], fetched(site)) == ([c, a], ["/b.html", "/c.html"])
    clock(31 * 86400), wf()
    assert wf.sql("SELECT location FROM jobs WHERE parent ORDER BY 1") == [(b,), (c,)]


def test_each_added_to_a_job_that_gives_304_starts_its_pages(wf, site, watch):
    watch(page(site, "a"), each=False), wf(), watch(page(site, "a"))
    assert (wf.one().not_modified, fetched(site)) == (True, ["/a.html"])


def test_the_keys_under_each_are_the_pages(wf, site, watch):
    watch(page(site, "a"), each={"filters": [{"css": "nav"}], "headers": {"X-Page": "1"}}, headers={"X-Job": "1"})
    wf(), page(site, "a", "two")
    assert wf.statuses() == ["unchanged"]
    assert [site.asked("/a.html")[0].headers[name] for name in ("X-Job", "X-Page")] == ["1", "1"]


def test_a_sitemap_index_is_followed_even_if_it_names_itself(wf, site):
    maps = [site.put(f"/{name}.xml", sitemap(page(site, name))) for name in "ab"]
    index = site.put("/index.xml", sitemap(*maps, f"{site.origin}/index.xml", kind="sitemap"))
    wf.jobs({"url": index, "filters": ["items"], "each": True})
    assert (wf.one().notice, fetched(site)) == ("watching 2 pages", ["/a.html", "/b.html"])
    page(site, "a", "two"), site.answer("/a.xml", 404)
    assert sorted(wf.statuses()) == ["changed", "error", "unchanged"]


def test_other_sites_are_followed_only_if_named_and_get_no_secret(wf, site, sites, watch):
    away = sites()
    keys = {"headers": {"Authorization": "Bearer own-token"}, "cookies": {"a": "b"}}
    watch(page(away, "a"), **keys)
    assert ("not 1 on other sites" in wf.one().notice, away.requests) == (True, [])
    watch(page(away, "a") + "?t=${Authorization}", other_sites=[away.host], **keys), wf()
    assert (len(away.requests), "own-token" in str([(each.path, str(each.headers)) for each in away.requests])) == (
        2,
        False,
    )
    assert {request.headers["Cookie"] for request in away.requests} == {None}


def test_robots_txt_is_obeyed(wf, site, watch):
    site.put("/robots.txt", "User-agent: *\nDisallow: /\n\nUser-agent: webfresh\nDisallow: /b")
    watch(page(site, "a"), page(site, "b"))
    assert (wf.one().notice, fetched(site)) == ("watching 1 page, not 1 barred by robots.txt", ["/a.html"])


def test_robots_txt_waits_for_same_site_delay(wf, site, watch):
    times = []
    site.route("/robots.txt", lambda request: (times.append(time.monotonic()), request.reply(status=404)))
    watch(page(site, "a"), same_site_delay=0.3)
    began = time.monotonic()
    wf()
    assert times[0] - began >= 0.3


def test_a_robots_txt_that_fails_allows_nothing(wf, site, watch):
    site.answer("/robots.txt", 500)
    watch(page(site, "a"))
    assert (wf.one().error, fetched(site)) == ("robots.txt: HTTP 500 Internal Server Error", [])


def test_too_many_pages_are_refused(wf, site, watch):
    watch(page(site, "a"), page(site, "b"), each={"max_pages": 1})
    assert ("2 pages, more than max_pages (1)" in wf.one().error, fetched(site)) == (True, [])


def test_pages_can_be_rendered(wf, site, watch, browser):
    watch(site.put("/a.html", "<body><script>document.body.append('by script')</script>"), each={"use_browser": True})
    wf(), site.put("/a.html", "<body><script>document.body.append('anew')</script>")
    assert changes(wf.results()[1]) == ["-by script", "+anew"]


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ("{url: 'http://a.test/', each: true}", "each needs entries"),
        ("{url: 'http://a.test/', max_pages: 5}", "max_pages needs each"),
        ("{url: 'http://a.test/', filters: [feed], each: {every: 1h}}", "every does not apply to the pages"),
        ("{url: 'http://a.test/', filters: [feed], each: {wait_for: a}}", "needs use_browser"),
        ("{command: ls, filters: [feed], each: true}", "no site of its own"),
        ("{url: 'http://a.test/', filters: [feed], each: {summarize: true}}", "need a `model`"),
    ],
)
def test_a_mistake_is_named(wf, job, said):
    Path("jobs.yaml").write_text(job)
    assert said in wf("--test").err


def test_a_rate_limit_does_not_always_hit_the_same_pages(wf, site, watch, clock):
    def serve(request):
        is_spent = len([each for each in site.requests if each.path.endswith(".html")]) > 2
        request.reply("<p>text", 429 if is_spent else 200, Retry_After=60, Content_Type="text/html")

    watch(*(site.route(f"/{name}.html", serve) for name in "abcdef"))
    wf.config(max_per_host=1)
    asked = set()
    for _ in range(2):
        wf(), clock(3600), asked.update(fetched(site))
    assert len(asked) == 6


def test_a_job_stays_due_when_a_run_is_stopped_among_its_pages(wf, site, watch):
    stop = threading.Event()
    watch(site.route("/a.html", lambda request: (stop.set(), time.sleep(0.3))), page(site, "b"), every="1d")
    list(webfresh.run(webfresh.load(), stop=stop))
    page(site, "a")
    assert [wf.statuses(), wf.statuses()] == [["unchanged"], ["skipped"]]


def test_an_edit_under_each_makes_the_job_due(wf, site, watch):
    watch(url := page(site, "a"), every="1d"), wf()
    watch(url, every="1d", each={"filters": ["html2text"]})
    assert wf.statuses() == ["unchanged"]


def test_links_that_differ_only_in_a_token_are_different_pages(wf, site, watch):
    watch(*(f"{page(site, 'a')}?key=PROJECT-ALPHA-00000{number}" for number in range(3)))
    assert "watching 3 pages" in wf().out


def test_it_is_told_once_when_robots_txt_bars_a_page_that_was_watched(wf, site, watch):
    watch(page(site, "a"), page(site, "b")), wf()
    site.put("/robots.txt", "User-agent: *\nDisallow: /a")
    assert ["now bars 1 page" in wf().out for _ in range(2)] == [True, False]


def test_upkeep_reaches_the_pages(wf, site, watch):
    for text in ("one", "two", "three"):
        watch(page(site, "a", text)), wf()
    assert "2 versions of Docs: " in wf("--clean-database", 1, "--yes").out
    watch(page(site, "a"), each=None)
    assert "all history of 1 page of Docs" in wf("--gc-database", "--yes").out
    assert wf.sql("SELECT count(*) FROM jobs") == [(1,)]


def test_a_url_that_moves_between_the_sitemaps_of_an_index_is_no_news(wf, site):
    a, b, c, d = (page(site, name) for name in "abcd")
    for first, second in (([a, b], [c]), ([d, a], [b, c])):
        parts = site.put("/1.xml", sitemap(*first)), site.put("/2.xml", sitemap(*second))
        wf.jobs({"url": site.put("/index.xml", sitemap(*parts, kind="sitemap")), "filters": ["items"], "each": True})
        results = wf.results()
    assert [entry["link"] for each in results for entry in each.entries or ()] == [d]


def test_addresses_are_fetched_as_listed(wf, site):
    paths = [f"/story?sid={digit * 32}" for digit in "12"]
    site.put("/story", "<p>A story")
    rows = "".join(f"<li><a href='{path}'>The story of day {day}</a>" for day, path in enumerate(paths))
    wf.jobs({"url": site.put("/list.html", f"<ul>{rows}</ul>"), "filters": [{"items": "li"}], "each": True})
    wf()
    assert sorted(request.path for request in site.asked("/story")) == paths


@pytest.mark.parametrize("path", ["/moved", "/open/../private/a.html", "/open/%2E%2e/private/a.html"])
def test_no_way_leads_round_robots_txt(wf, site, watch, path):
    site.put("/robots.txt", "User-agent: *\nDisallow: /private/")
    site.answer("/moved", 302, Location=page(site, "private/a"))
    watch(site.origin + path, page(site, "b"))
    wf()
    assert fetched(site) == ["/b.html"]


def test_a_redirect_that_robots_txt_allows_is_followed(wf, site, watch):
    watch(site.answer("/moved", 302, Location=page(site, "a")))
    wf()
    assert (len(site.asked("/robots.txt")), fetched(site)) == (1, ["/a.html"])


def test_a_barred_sitemap_is_not_fetched(wf, site):
    site.put("/robots.txt", "User-agent: *\nDisallow: /private/")
    index = sitemap(site.put("/private/1.xml", sitemap(page(site, "a"))), kind="sitemap")
    wf.jobs({"url": site.put("/index.xml", index), "filters": ["items"], "each": True})
    assert "robots.txt bars" in wf().out
    assert not site.asked("/private/1.xml")


@pytest.mark.parametrize(
    ("agent", "is_us"), [("Web", False), ("webfresher", False), ("WebFresh/2.0", True), ("*", True)]
)
def test_a_group_is_ours_by_its_whole_product_token(agent, is_us):
    assert Rules(f"User-agent: {agent}\r\nDisallow: /").allows("https://a.test/a") != is_us


def test_the_start_of_a_very_long_robots_txt_is_obeyed(wf, site, watch):
    site.put("/robots.txt", "User-agent: *\nDisallow: /a\n" + f"#{'x' * 1000}\n" * 2500)
    watch(page(site, "a"), page(site, "b"))
    wf()
    assert fetched(site) == ["/b.html"]


def test_an_index_may_name_a_feed(wf, site):
    feed = site.put("/feed.xml", f"<rss><channel><item><link>{page(site, 'a')}</link></item></channel></rss>")
    wf.jobs({"url": site.put("/index.xml", sitemap(feed, kind="sitemap")), "filters": ["items"], "each": True})
    assert wf.statuses() == ["new"]
    assert fetched(site) == ["/a.html"]


def test_a_pages_name_has_no_part_of_a_secret_address(wf, site, monkeypatch):
    monkeypatch.setenv("LIST_URL", site.put("/hushhush/list.json", '[{"url": "a.html"}]'))
    site.put("/hushhush/a.html", "<p>one")
    wf.jobs({"url": "${LIST_URL}", "filters": ["items"], "each": True})
    wf(), site.put("/hushhush/a.html", "<p>two")
    out = wf().out
    assert "two" in out
    assert "hushhush" not in out


@pytest.mark.parametrize("length", range(170, 240, 12))
def test_a_title_that_is_cut_has_no_part_of_a_key(monkeypatch, length):
    monkeypatch.setenv("KEY", "zq8Xw2Lp5Rt7Vb3N")
    keys = {"url": "https://a.test/?k=${KEY}", "filters": ["items"]}
    job = webfresh.build([keys], database="unused").jobs[0]
    body = json.dumps([{"id": 1, "x": "y" * length + "zq8Xw2Lp5Rt7Vb3N" * 2}])
    assert "zq" not in job.secrets.redact(items(Payload(body, job)).text)


@pytest.mark.parametrize("is_rendered", [False, True])
def test_another_jobs_alert_does_not_wait_for_a_crawl(wf, site, sites, monkeypatch, request, is_rendered):
    if is_rendered:
        request.getfixturevalue("browser")
    monkeypatch.setattr(run, "PATIENCE", 0.1)
    other = sites()
    told = threading.Event()
    hook = other.route("/hook", lambda request: (told.set(), request.reply()))
    last = site.route("/last.html", lambda request: request.reply("<p>late</p>", 200 if told.wait(20) else 404))
    crawl = {"url": site.put("/sitemap.xml", sitemap(last)), "filters": ["items"], "each": True}
    wf.config(report={"webhook": {"webhook_url": hook}})
    wf.jobs(crawl, {"url": page(other, "a"), "use_browser": is_rendered, "treat_new_as_changed": True})
    assert "error" not in wf.statuses()


@pytest.mark.parametrize("action", ["--delete", "--erase"])
@pytest.mark.parametrize("path", ["/sitemap.xml", "/robots.txt"])
def test_a_run_goes_on_when_the_job_is_removed_during_its_check(wf, site, watch, action, path):
    watch(page(site, "a"))
    site.put("/robots.txt", "")
    is_removed, serve = threading.Event(), site.routes[path]
    site.route(path, lambda request: (is_removed.wait(20), serve(request)))
    child = wf.start()
    eventually(lambda: site.asked(path))
    assert wf(action, "Docs", "--yes").status == 0
    is_removed.set()
    assert (child.communicate()[1], child.returncode) == ("", 0)


def test_under_watch_a_crawl_delay_holds_up_no_job_on_its_host(wf, site):
    site.put("/robots.txt", "User-agent: *\nCrawl-delay: 60")
    crawl = {
        "url": site.put("/sitemap.xml", sitemap(page(site, "a"), page(site, "b"))),
        "filters": ["items"],
        "each": True,
    }
    wf.jobs(crawl, {"url": page(site, "other"), "every": "1s"})
    wf.start("--watch")
    eventually(lambda: len(site.asked("/other.html")) > 1)
    assert not (site.asked("/a.html") and site.asked("/b.html"))
