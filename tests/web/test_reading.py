"""Reading changes in the app, in a real browser."""

import io
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect


def feed(*entries):
    items = "".join(
        f"<item><title>{title}</title><link>http://a.test/{title}</link><pubDate>{date}</pubDate></item>"
        for title, date in entries
    )
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def png(color):
    file = io.BytesIO()
    Image.new("RGB", (400, 200), color).save(file, "PNG")
    return file.getvalue()


def watched(start, site, wf, bodies, kind="text/html; charset=utf-8", **keys):
    """The app, and the id of a job that has had each of these bodies."""
    for body in bodies:
        wf.jobs({"name": "Watched", "url": site.put("/a", body, kind=kind), "every": "1d", **keys})
        wf("--force")
    app = start()
    return app, app.ids()[0]


def visit(page, app, path):
    page.goto(app.link)
    page.goto(app.origin + path)


def test_times_are_in_the_readers_zone_and_a_bare_day_stays_one(start, site, wf, chromium):
    first = ("first", "2027-01-01")
    bodies = feed(first), feed(("timed", "Sat, 02 Jan 2027 00:00:00 GMT"), ("day", "2027-01-03"), first)
    app, id = watched(start, site, wf, bodies, "application/xml", filters=["feed"])
    page = chromium.new_page(timezone_id="America/New_York")
    page.goto(app.link)
    expect(page.locator(".zone")).to_have_text("Times are in America/New_York.")
    page.goto(f"{app.origin}/jobs/{id}")
    assert page.locator(".entry .when").all_inner_texts() == ["2027-01-01 19:00 EST", "2027-01-03"]
    page.close()


def test_comparing_two_versions_of_a_feed_shows_entries(start, site, wf, page):
    bodies = [feed(*((title, "") for title in titles)) for titles in ("a", "ba", "cba")]
    app, id = watched(start, site, wf, bodies, "application/xml", filters=["feed"])
    visit(page, app, f"/jobs/{id}/compare")
    assert page.locator(".entry .title").all_inner_texts() == ["c", "b"]


def test_a_tap_on_the_chart_picks_the_nearest_of_overlapping_dots(start, site, wf, clock, chromium):
    for figure, hours in ((10, 1), (50, 1), (51, 100), (90, 0)):
        wf.jobs({"url": site.put("/a", str(figure)), "filters": ["number"], "every": "1w"})
        wf("--force")
        clock(hours * 3600)
    app = start()
    page = chromium.new_page(viewport={"width": 375, "height": 700}, has_touch=True)
    visit(page, app, f"/jobs/{app.ids()[0]}")
    for at, figure in ((1, "50"), (2, "51")):
        page.locator(".point input").nth(at).tap(force=True)
        expect(page.locator(".point :checked + span b")).to_have_text(figure)
    page.close()


def test_the_picture_slider_is_dragged_on_the_picture_with_before_on_the_left(start, site, wf, page):
    app, id = watched(start, site, wf, [png("red"), png("blue")], "image/png", differ="image")
    visit(page, app, f"/jobs/{id}")
    frame = page.locator(".frame")
    frame.scroll_into_view_if_needed()
    box = frame.bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 320, box["y"] + 50, steps=3)
    page.mouse.up()
    shot = Image.open(io.BytesIO(frame.screenshot())).convert("RGB")
    reds = [shot.getpixel((x, 160))[0] > 200 for x in (20, 300, 340)]
    assert reds == [True, True, False]


def test_the_timeline_is_narrowed_by_words_tag_and_unread(start, site, wf, page):
    for word in ("alt", "Straße"):
        texts = {"Roads": word, "Rails": word[0], "Ports": word[1]}
        tags = {"Roads": ["land"], "Rails": ["land"], "Ports": []}
        wf.jobs(*({"name": name, "url": site.put(f"/{name}", texts[name]), "tags": tags[name]} for name in texts))
        wf()
    app = start()
    app.api("POST", "/jobs/actions", {"action": "read", "jobs": app.ids()[:1]})
    page.goto(app.link)
    names = page.locator(".event .name")
    for words, name in (("STRASSE", "Roads"), ("ports →", "Ports")):
        page.fill("[name=q]", words)
        expect(names).to_have_text([name])
    page.fill("[name=q]", "")
    page.select_option("[name=tag]", "land")
    expect(names).to_have_count(2)
    page.check("[name=unread]")
    expect(names).to_have_text(["Rails"])
    assert [each["name"] for each in app.api("GET", "/changes?tag=land&unread=true")["changes"]] == ["Rails"]


@pytest.mark.parametrize("form", ["{}", "החנות היא {} היום", "מצב: {}"])
def test_a_summary_of_hebrew_has_the_old_text_before_the_arrow(start, site, wf, page, form):
    app, _ = watched(start, site, wf, [form.format(word) for word in ("סגורה", "\u202bפתוחה\u202c")], "text/plain")
    page.goto(app.link)
    places = page.locator(".what").evaluate("""({ firstChild: text }) => ["ג", "→", "פ"].map((letter) => {
        const range = new Range(), at = text.data.indexOf(letter);
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        return range.getBoundingClientRect().x;
    })""")
    assert (sorted(set(places)), "\\" in page.inner_text(".what")) == (places, False)


def test_a_minor_change_names_its_rule_and_can_be_asked_for(start, site, wf, page):
    bodies = [f"<nav><a href=/s>{each}</a></nav><main><h1>Terms</h1><p>Words</main>" for each in ("Winter", "Spring")]
    app, id = watched(start, site, wf, bodies, filters=["content"])
    assert [each["rules"] for each in app.api("GET", "/changes/minor")["changes"]] == [["navigation"]]
    visit(page, app, "/")
    page.click("text=Minor changes")
    expect(page.locator(".held")).to_have_text("navigation: the site's navigation")
    page.click("text=Tell me about this part")
    expect(page.locator("h1")).to_have_text("Watched")
    assert app.api("GET", f"/jobs/{id}")["keys"]["never_minor"] == ["navigation"]
    expect(page.locator("text=Tell me about this part")).to_have_count(0)


def test_an_ignore_rule_is_listed_with_what_it_hid_and_one_click_removes_it(start, site, wf, page):
    app, id = watched(
        start, site, wf, ["Fee\n20", "Fee\n25"], "text/plain", ignore_text=["Fee\n\\d+", "never"], allow_empty=True
    )
    visit(page, app, f"/jobs/{id}")
    page.click("text=2 ignore rules")
    expect(page.locator("#ignore-rules section").first).to_contain_text("25")
    page.click("text=Remove this rule")
    expect(page.locator("#ignore-rules summary")).to_have_text("1 ignore rule")
    assert app.api("GET", f"/jobs/{id}")["keys"]["ignore_text"] == ["never"]


def test_a_search_leads_to_the_version_and_its_original_is_a_download(start, site, wf, page):
    bodies = [
        f"<main><p>We {word} sell it.</p></main><script>document.title = 'ran'</script>" for word in ("never", "may")
    ]
    app, _ = watched(start, site, wf, bodies, filters=["content"])
    visit(page, app, "/history?q=never+sell")
    page.locator(".event .name").last.click()
    expect(page.locator(".text")).to_have_text("We never sell it.")
    with page.expect_download() as download:
        page.click("text=Download the original")
    assert Path(download.value.path()).read_text() == bodies[0]
    page.fill("[name=day]", "2100-01-01")
    page.click("text=Show as of then")
    expect(page.locator(".text")).to_have_text("We may sell it.")


def test_the_api_exports_and_backs_up(start, site, wf):
    app, id = watched(start, site, wf, ["one", "two"], "text/plain")
    bundle = zipfile.ZipFile(io.BytesIO(app("GET", f"/api/export?job={id}").content))
    assert [bundle.read(name) for name in bundle.namelist() if name.endswith("Z.txt")] == [b"one", b"two"]
    Path("backup.db").write_bytes(app("GET", "/api/backup").content)
    assert wf("--show", 1, 1, "--database", "backup.db").out == "one"


def test_what_the_filters_leave_out_of_a_local_file_cannot_be_downloaded(start, wf):
    Path("notes").write_text("shown\nprivate")
    wf.jobs({"url": "file:notes", "filters": [{"grep": "shown"}]})
    wf()
    app = start()
    bundle = zipfile.ZipFile(io.BytesIO(app("GET", "/api/export").content))
    assert not any(b"private" in bundle.read(name) for name in bundle.namelist())
    assert {
        app("GET", f"/api/{path}").status_code for path in ("backup", f"jobs/{app.ids()[0]}/versions/1/original")
    } == {403}


def test_no_page_is_wider_than_a_phone(start, site, wf, page):
    app, id = watched(start, site, wf, ["one", "two"], "text/plain")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(app.link)
    for path in ("/", "/jobs", "/history?q=one", "/channels", f"/jobs/{id}", f"/jobs/{id}/versions/1"):
        page.goto(app.origin + path)
        assert (path, page.evaluate("document.documentElement.scrollWidth")) == (path, 360)
