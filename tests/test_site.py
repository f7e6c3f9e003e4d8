import os
import shutil
from pathlib import Path

import pytest
from lxml import etree
from playwright.sync_api import sync_playwright

EVIL = "</td><script>window.pwned = 1</script><img src=x onerror='window.pwned = 1'>\x0c"


@pytest.fixture
def published(wf, site, clock):
    for price, entries in (
        ("10", ""),
        ("12.5", f"<item><title><![CDATA[Entry {EVIL}]]></title><link>javascript:alert(1)</link></item>"),
    ):
        clock(3600)
        wf.jobs(
            {"name": "Zebra price", "url": site.put("/price", price), "filters": ["number"], "tags": ["shop"]},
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
def tab(browser, published):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": 375, "height": 700})
        trouble = []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.goto(Path("site/index.html").absolute().as_uri())
        yield page
    assert trouble == []


def shown(tab):
    return [name.split()[0] for name in tab.locator("tbody tr:visible a").all_text_contents()]


def test_the_index_can_be_searched_sorted_and_filtered(tab):
    assert shown(tab)[0] == "Broken"
    tab.click("th >> text=Job")
    assert shown(tab) == ["Broken", "Evil", "Feed", "Zebra"]
    tab.click("th >> text=Job")
    assert shown(tab)[0] == "Zebra"
    tab.fill("#search", "found http")
    assert shown(tab) == ["Broken"]
    tab.fill("#search", "")
    tab.select_option("#tag", "news")
    assert (shown(tab), tab.text_content("#count")) == (["Feed"], "1 of 4 jobs")


def test_job_pages_show_diffs_entries_and_a_chart_as_text_on_a_phone(tab):
    for name, selector, text in (
        ("Zebra", "circle title", "10 at"),
        ("Evil", "td.edit ins", "12.5"),
        ("Feed", ".entry", "Entry </td><script>"),
    ):
        tab.click(f"a:has-text('{name}')")
        assert text in tab.locator(selector).first.text_content()
        assert tab.evaluate("[window.pwned, document.images.length, document.documentElement.scrollWidth]") == [
            None,
            0,
            375,
        ]
        assert set(tab.evaluate("[...document.links].map(link => link.protocol)")) <= {"file:", "http:"}
        tab.click(".back")
    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.usefixtures("published")
def test_only_pages_that_changed_are_rewritten(wf, site):
    def stamps():
        return {path: os.stat(path).st_ino for path in [*Path("site/jobs").iterdir(), Path("changes.xml")]}

    before = stamps()
    wf("--html", "site", "--atom", "changes.xml")
    assert stamps() == before
    site.put("/price", "13")
    wf("--html", "site")
    assert len(stamps().items() - before.items()) == 1
    Path("site/jobs/mine.html").touch()
    wf.jobs(site.origin + "/price")
    wf("--html", "site")
    assert len(os.listdir("site/jobs")) == 2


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
    feed, atom = etree.parse("changes.xml").getroot(), "{http://www.w3.org/2005/Atom}"
    entries = feed.findall(f"{atom}entry")
    for element in (feed, *entries):
        assert [len(element.findall(atom + name)) for name in ("id", "title", "updated")] == [1, 1, 1]
    assert (len({entry.findtext(f"{atom}id") for entry in entries}), feed.findtext(f"{atom}author/{atom}name")) == (
        3,
        "webfresh",
    )
    assert not any("<script" in entry.findtext(f"{atom}content") for entry in entries)
    wf.jobs({"url": "file:changes.xml", "filters": ["feed"]})
    assert "Zebra price: 10.0 → 12.5 (+25%)" in wf("--test", 1).out
