import json
import os
import shutil
from pathlib import Path

import pytest
from lxml import etree, html
from playwright.sync_api import expect, sync_playwright

from webfresh.report import site as static_site

ATOM = "{http://www.w3.org/2005/Atom}"
EVIL = "</td><script>window.pwned = 1</script><img src=x onerror='window.pwned = 1'>\x0c"


@pytest.fixture
def published(wf, site, clock):
    for price, entries in (
        ("10", ""),
        ("12.5", f"<item><title><![CDATA[Entry {EVIL}]]></title><link>javascript:alert(1)</link></item>"),
    ):
        clock(3600)
        wf.jobs(
            {
                "name": "Zébra price",
                "user_visible_url": "https://shop.example/caf%C3%A9",
                "url": site.put("/price", price),
                "filters": ["number"],
                "tags": ["shop"],
            },
            {
                "name": f"Evil {EVIL}",
                "url": site.put("/evil", f"the price is {price} {EVIL}"),
                "user_visible_url": "javascript:alert(1)",
            },
            {
                "name": "Feed",
                "url": site.put("/feed", f"<rss><channel>{entries}</channel></rss>"),
                "filters": ["feed"],
                "tags": ["news"],
            },
            {"name": "Broken", "url": site.origin + "/missing", "every": "1h"},
        )
        wf("--html", "site", "--atom", "changes.xml")


@pytest.fixture
def visit(browser):
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        chromium = playwright.chromium.launch(executable_path=browser, args=flags)
        tab, trouble = chromium.new_page(viewport={"width": 375, "height": 700}, has_touch=True), []
        tab.on("console", lambda message: trouble.append(message.text))
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))

        def visit():
            tab.goto(Path("site/index.html").absolute().as_uri())
            return tab

        yield visit
    assert trouble == []


def lists(tab, kind, *names):
    expect(tab.locator(f"#{kind} .name")).to_contain_text(names)
    expect(tab.locator(f"#{kind} .name")).to_have_count(len(names))


def texts(selector, path="site/index.html"):
    found = html.fromstring(Path(path).read_text("utf-8")).cssselect(selector)
    return [text for each in found if (text := " ".join(each.text_content().split()))]


def page(name):
    links = html.fromstring(Path("site/index.html").read_text("utf-8")).cssselect("#jobs a")
    return next(Path("site", link.get("href")) for link in links if link.text == name)


def posts(path, field="title"):
    return [entry.findtext(ATOM + field) for entry in etree.parse(path).findall(f"{ATOM}entry")]


def files():
    return {path.as_posix(): os.stat(path).st_ino for path in Path("site").rglob("*") if path.is_file()}


def offer(price, currency="EUR", stock="InStock"):
    offers = {"@type": "Offer", "price": price, "priceCurrency": currency, "availability": stock}
    return f'<script type="application/ld+json">{json.dumps({"@type": "Product", "offers": offers})}</script>'


@pytest.mark.usefixtures("published")
def test_both_lists_can_be_searched_and_filtered_and_the_jobs_sorted(visit):
    tab = visit()
    tab.click(".tabs >> text=Jobs")
    tab.select_option("#sort", "-name")
    lists(tab, "jobs", "Zébra", "Feed", "Evil", "Broken")
    tab.fill("#search", "found http")
    lists(tab, "jobs", "Broken")
    for words in ("zebra", "SHOP.example/cafe"):
        tab.fill("#search", "no such thing")
        lists(tab, "changes")
        tab.fill("#search", words)
        lists(tab, "jobs", "Zébra")
        lists(tab, "changes", "Zébra")
    tab.fill("#search", "")
    tab.select_option("#tag", "news")
    lists(tab, "changes", "Feed")
    expect(tab.locator("#jobs [role=status]")).to_have_text("1 of 4")
    assert Path("site", tab.get_attribute("#feed", "href")).is_file()
    assert tab.evaluate("window.pwned") is None


def test_search_order_and_position_outlast_a_visit_to_a_job(wf, visit, monkeypatch):
    monkeypatch.setattr(static_site, "SHARD_SIZE", 40)
    wf.jobs(*({"name": f"Job {n}", "url": f"file:{n}", "tags": ["a"], "enabled": False} for n in range(130)))
    wf("--html", "site")
    assert len(texts("#jobs .name")) == 50
    tab = visit()
    tab.click(".tabs >> text=Jobs")
    tab.fill("#search", "job")
    tab.select_option("#tag", "a")
    tab.select_option("#sort", "-name")
    tab.click("#jobs >> text=Next →")
    for go_back in (lambda: tab.click(".back"), tab.go_back):
        expect(tab.locator("#jobs .name").first).to_have_text("Job 79")
        tab.get_by_text("Job 50", exact=True).scroll_into_view_if_needed()
        top = tab.evaluate("scrollY")
        tab.get_by_text("Job 50", exact=True).click()
        expect(tab.locator("h1")).to_have_text("Job 50")
        go_back()
        expect(tab.get_by_text("Job 50", exact=True)).to_be_in_viewport()
        assert tab.evaluate("scrollY") == top > 0
        assert [tab.input_value(name) for name in ("#search", "#tag", "#sort")] == ["job", "a", "-name"]


@pytest.mark.usefixtures("published")
def test_job_pages_show_diffs_entries_and_a_chart_as_text_on_a_phone(visit):
    tab = visit()
    for name, selector, text in (
        ("Zébra", ".point", "10 "),
        ("Evil", "td.edit ins", "12.5"),
        ("Feed", ".entry", "Entry </td><script>"),
    ):
        tab.click(f"#changes .name:has-text('{name}')")
        assert text in tab.locator(selector).first.text_content()
        assert tab.locator(".step:target").count() == 1
        found = tab.evaluate("[window.pwned, document.images.length, document.documentElement.scrollWidth]")
        assert found == [None, 0, 375]
        assert set(tab.evaluate("[...document.links].map(link => link.protocol)")) <= {"file:", "http:", "https:"}
        tab.click(".back")
    tab.click("#changes .name:has-text('Zébra')")
    tab.locator(".point input").first.tap(force=True)  # the chart takes the tap
    expect(tab.locator(".point span").first).to_have_css("opacity", "1")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator(".point span").last).to_have_css("opacity", "1")
    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_the_timeline_is_by_day_and_says_what_was_held_back(wf, site, clock):
    wf.jobs({"name": "Kettle", "url": site.origin + "/p", "filters": ["price"], "alert_if": {"below": 35}})
    for price in ("39.90", "37.90", "34.90"):
        clock(90_000)
        site.put("/p", offer(price))
        wf("--html", "site")
    assert texts("#changes .what") == ["37.90 → 34.90 EUR (−8%)", "39.90 → 37.90 EUR (−5%)"]
    assert (len(texts(".day")), texts("#jobs .what")) == (2, ["37.90 → 34.90 EUR (−8%)"])
    assert texts("#changes .held") == texts(".held", page("Kettle")) == ["alert_if is not met"]


def test_a_change_to_a_linked_page_shows_under_its_job(wf, site, clock):
    index = site.put("/index.html", "<li><a href='/guide.html'>Guide</a></li>")
    wf.jobs({"name": "Docs", "url": index, "filters": [{"items": "li"}], "each": True})
    for word in ("one", "two"):
        clock(3600)
        site.put("/guide.html", f"<main><p>Take {word} of them.</p></main>")
        wf("--html", "site")
    assert texts("#changes .name, #changes .page, .what") == ["Docs", "Guide", '"one" → "two"', 'Guide: "one" → "two"']
    path, anchor = html.parse("site/index.html").xpath("//*[@id='changes']//article//a/@href")[0].split("#")
    assert (Path("site", path), texts(f"#{anchor} ins", page("Docs"))) == (page("Docs"), ["two"])
    assert posts(f"site/feeds/{page('Docs').stem}.xml") == ['Docs: Guide: "one" → "two"']


def test_the_last_run_and_the_days_count_are_right_when_nothing_was_due(wf, site, clock):
    wf.jobs({"url": site.origin + "/a", "every": "7d"})
    for text in "ab":
        clock(7 * 86400)
        site.put("/a", text)
        wf("--html", "site")
    _, count, _, last_run = texts(".facts > span")
    clock(2 * 86400)
    wf("--html", "site")
    assert (count, texts(".facts > span")[1]) == ("1 change in a day", "0 changes in a day")
    assert texts(".facts > span")[3] > last_run


def test_a_job_that_is_not_well_says_why(wf, sites, clock):
    site, busy = sites(), sites()
    busy.route("/", lambda request: request.reply(b"", 429, Retry_After="7200"))
    wf.jobs(
        {"name": "Failing", "url": site.origin + "/a"},
        {"name": "Ignored", "url": site.origin + "/b", "ignore_http_error_codes": [404]},
        {"name": "Paused", "url": busy.origin + "/", "ignore_http_error_codes": [429]},
    )
    wf("--html", "site")
    first = texts(".remark")[0]
    clock(600)
    wf("--html", "site")
    assert texts("#jobs .state") == ["failing", "error ignored", "paused"]
    failing, ignored, paused = texts(".remark")
    assert (failing, failing[:8], ignored) == (first, "Since 20", "Ignored: HTTP 404 Not Found")
    assert [paused] == texts(".alarm", page("Paused")) == ["The server has asked to be left alone for a while"]


def test_a_page_has_the_whole_text_and_the_minor_changes(wf, site):
    wf.jobs({"name": "Terms", "url": site.origin + "/t.html", "filters": ["content"]})
    for teaser in ("Winter", "Spring"):
        body = f"<nav><a href=/s>{teaser} sale</a></nav><main><h1>Terms</h1><p>{'word ' * 3000}The end.</p></main>"
        site.put("/t.html", body)
        wf("--html", "site")
    assert texts(".text", page("Terms"))[0].endswith("The end.")
    assert (texts(".minor ins", page("Terms")), texts("#changes .what")) == (["Spring"], [])


@pytest.mark.parametrize(
    ("offers", "caption", "points", "figure"),
    [
        ([("37.90",), ("35",)], "35 EUR now", 2, ["35 EUR"]),
        ([("37.90",), ("34.9",), ("40.5", "USD"), ("41.5", "USD")], "41.50 USD now", 2, ["41.50 USD"]),
        ([("37.90",), ("37.90", "EUR", "OutOfStock")], "Sold out at 37.90 EUR", 2, ["sold out"]),
        ([("37.90",), ("34.90",), ("0", "EUR", "OutOfStock")], "No figure since", 2, []),
    ],
)
def test_the_chart_shows_only_what_can_be_compared_and_bought(wf, site, clock, offers, caption, points, figure):
    wf.jobs({"name": "Kettle", "url": site.origin + "/p", "filters": ["price"]})
    for each in offers:
        clock(3600)
        site.put("/p", offer(*each))
        wf("--html", "site")
    assert texts("figcaption span", page("Kettle"))[0].startswith(caption)
    assert (len(texts(".point", page("Kettle"))), texts(".value")) == (points, figure)


def test_the_chart_starts_anew_after_an_edited_filter(wf, site):
    for selector, text in (("b", "<b>1</b><i>70</i>"), ("b", "<b>2</b><i>70</i>"), ("i", "<b>2</b><i>80</i>")):
        wf.jobs({"name": "N", "url": site.put("/n.html", text), "filters": [{"css": selector}, "html2text", "number"]})
        wf("--html", "site")
    assert texts(".point b", page("N")) == ["70", "80"]


@pytest.mark.usefixtures("published")
def test_only_files_that_changed_are_rewritten(wf, site):
    before = files()
    wf("--html", "site")
    assert not any("/jobs/" in name or "/feeds/" in name for name, _ in files().items() - before.items())
    site.put("/price", "13")
    wf("--html", "site")
    id = page("Zébra price").stem
    rewritten = {name for name, _ in files().items() - before.items() if "/jobs/" in name or "/feeds/" in name}
    assert rewritten == {f"site/jobs/{id}.html", f"site/feeds/{id}.xml", "site/feeds/tag-shop.xml"}


def test_a_change_leaves_other_shards_alone(wf, site, clock, monkeypatch):
    monkeypatch.setattr(static_site, "SHARD_SIZE", 2)
    wf.jobs(site.put("/0", "old"), *({"url": site.put(f"/{n}", "x"), "every": "1d"} for n in range(1, 6)))
    wf("--html", "site")
    before = files()
    clock(600)
    site.put("/0", "new")
    wf("--html", "site")
    assert sum("/data/" in name for name, _ in files().items() - before.items()) == 2  # its shard, and the changes


@pytest.mark.usefixtures("published")
def test_missing_files_come_back_and_those_of_removed_jobs_go(wf, site):
    before = files().keys()
    for name in before:
        if "/.webfresh/" not in name:
            os.unlink(name)
    wf("--html", "site")
    assert files().keys() == before
    Path("site/jobs/mine.html").touch()
    wf.jobs(site.origin + "/price")
    wf("--html", "site")
    assert [len(os.listdir(f"site/{name}")) for name in ("jobs", "feeds")] == [2, 1]


@pytest.mark.parametrize("database", [(), ("--database", "both.db")])
def test_two_job_files_share_a_folder(wf, site, database):
    for text in ("old", "new"):
        for name in "ab":
            wf.jobs({"name": name, "url": site.put(f"/{name}", text), "tags": ["Both"]}, path=f"{name}.yaml")
            wf("--jobs", f"{name}.yaml", "--html", "site", *database)
    assert sorted(texts("#jobs .name")) == sorted(texts("#changes .name")) == ["a", "b"]
    assert (page("a").is_file(), page("b").is_file()) == (True, True)
    assert posts("site/feeds/tag-both.xml") == ['b: "old" → "new"', 'a: "old" → "new"']
    os.rename("a.yaml", "c.yaml") if database else os.unlink("a.webfresh.db")
    wf("--jobs", "c.yaml" if database else "a.yaml", "--html", "site", *database)
    assert (sorted(texts("#jobs .name")), len(os.listdir("site/jobs"))) == (["a", "b"], 2)


@pytest.mark.usefixtures("published")
def test_a_folder_from_the_first_release_is_taken_over(wf):
    ids = [path.stem for path in Path("site/jobs").iterdir()]
    shutil.rmtree("site")
    os.makedirs("site/jobs")
    old = [*ids, ids[0].partition("-")[0] + "-99", "abcdef-1"]  # a job that is gone, and one of another job file
    for id in old:
        Path(f"site/jobs/{id}.html").write_text("old")
    Path("site/.pages.json").write_text(json.dumps(dict.fromkeys(old, "stamp")))
    wf("--html", "site")
    found = {path.stem: path.read_text("utf-8") == "old" for path in Path("site/jobs").iterdir()}
    assert found == dict.fromkeys(ids, False) | {"abcdef-1": True}


def test_the_feeds_of_a_job_and_a_tag_have_an_entry_for_each_item(wf, site):
    wf.jobs({"name": "Work", "url": site.origin + "/l.html", "filters": [{"items": "li"}], "tags": ["../Café"]})
    ids = []
    for roles in (["Cook"], ["Pilot", "Welder", "Cook"], ["Nurse", "Pilot", "Welder", "Cook"]):
        site.put("/l.html", "".join(f"<li><a href='/{role}'>{role}</a></li>" for role in roles))
        wf("--html", "site")
        own = f"site/feeds/{page('Work').stem}.xml"
        assert posts(own, "id")[len(posts(own)) - len(ids) :] == ids
        ids = posts(own, "id")
    (tags,) = Path("site/feeds").glob("tag-*")
    assert posts(own) == posts(tags) == ["Nurse", "Pilot", "Welder"]
    assert len(set(ids)) == 3
    assert etree.parse(own).find(f"{ATOM}entry/{ATOM}link").get("href") == site.origin + "/Nurse"


@pytest.mark.usefixtures("published")
def test_pages_and_entries_keep_their_names_when_the_folder_moves(wf, monkeypatch, tmp_path_factory):
    before = sorted(os.listdir("site/jobs")), Path("changes.xml").read_text()
    moved = shutil.copytree(".", tmp_path_factory.mktemp("elsewhere") / "watch")
    both = ("--jobs", os.path.abspath("jobs.yaml"), "--jobs", "jobs.yaml")
    monkeypatch.chdir(moved)
    wf("--html", "site", "--atom", "changes.xml")
    assert (sorted(os.listdir("site/jobs")), Path("changes.xml").read_text()) == before
    wf(*both, "--html", "site")
    assert len(os.listdir("site/jobs")) == 8


@pytest.mark.usefixtures("published")
def test_the_atom_feed_has_what_rfc_4287_requires(wf):
    feed = etree.parse("changes.xml").getroot()
    assert len([etree.parse(path) for path in Path("site/feeds").iterdir()]) == 6
    entries = feed.findall(f"{ATOM}entry")
    for element in (feed, *entries):
        assert [len(element.findall(ATOM + name)) for name in ("id", "title", "updated")] == [1, 1, 1]
    assert (len({entry.findtext(f"{ATOM}id") for entry in entries}), feed.findtext(f"{ATOM}author/{ATOM}name")) == (
        3,
        "webfresh",
    )
    assert not any("<script" in entry.findtext(f"{ATOM}content") for entry in entries)
    wf.jobs({"url": "file:changes.xml", "filters": ["feed"]})
    assert "Zébra price: 10.0 → 12.5 (+25%)" in wf("--test", 1).out
