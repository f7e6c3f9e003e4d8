"""From an address to a job, in a browser."""

import pytest

from tests.cli.test_choosing_lists import JOBS, NEWS, two_lists, vacancies
from tests.server import free_port
from webfresh.api.adding import as_url
from webfresh.errors import ConfigError

HOURS = "<title>Hours</title><nav>Our menu</nav><main>{}<p>Pool: 7 to 21</p><p>Shut</p><p>Sauna: 9 to 20</p></main>"


@pytest.fixture
def preview(start, page):
    """Types an address into a new app, and gives the app."""

    def type_in(url):
        app = start()
        page.goto(app.link)
        page.fill("[name=url]", url)
        page.click("text=Preview")
        return app

    return type_in


def pick(page, text):
    page.frame_locator("iframe[data-ready]").get_by_text(text).click()
    page.wait_for_selector("#parts li")


def watch(page, app):
    """Gives the job's first text."""
    page.click("button:text-is('Watch')")
    page.wait_for_selector("text=First seen")
    return app.api("GET", f"/jobs/{app.ids()[0]}/versions/1")["text"]


def test_a_picked_paragraph_is_followed_past_an_insertion(preview, site, page):
    app = preview(site.put("/a.html", HOURS.format("")))
    pick(page, "Pool")
    watch(page, app)
    site.put("/a.html", HOURS.format("<p>Gym: 6 to 23</p>").replace("21", "22"))
    app.check(id := app.ids()[0], 2)
    assert app.api("GET", f"/jobs/{id}/versions/2")["text"].strip() == "Pool: 7 to 22"


def test_a_job_says_that_it_has_lost_its_element(preview, site, page):
    app = preview(site.put("/a.html", HOURS.format("")))
    pick(page, "Shut")
    watch(page, app)
    site.put("/a.html", HOURS.format("<p>Gym: 6 to 23</p>"))
    page.click("text=Check now")
    page.wait_for_selector("#heading :text('nothing matches')")


def test_the_whole_page_is_whole_also_after_a_pick(preview, site, page):
    app = preview(site.put("/a.html", HOURS.format("") + "<footer>Our terms</footer>"))
    pick(page, "Pool")
    page.check("[value=html2text]")
    page.wait_for_selector("#preview:has-text('Our menu')")
    text = watch(page, app)
    assert all(words in text for words in ("Our menu", "Pool", "Sauna", "Our terms"))


@pytest.mark.parametrize(("wider", "expected"), [(0, ["Pool: 7 to 21"]), (1, ["Pool: 7 to 21", "Sauna: 9 to 20"])])
def test_text_in_a_shadow_root_is_shown_and_can_be_picked(preview, site, page, wider, expected):
    shadow = "<template shadowrootmode=open><p>Pool: 7 to 21</p><p>Sauna: 9 to 20</p></template>"
    app = preview(site.put("/a.html", f"<html><p>Welcome</p><open-hours>{shadow}</open-hours>"))
    pick(page, "Pool")
    for _ in range(wider):
        page.wait_for_selector("#preview:not([aria-busy])")
        with page.expect_response("**/preview"):
            page.click("text=Wider")
    assert list(filter(None, watch(page, app).splitlines())) == expected


def test_a_slip_in_the_address_is_named_and_the_typing_stays(preview, site, page):
    preview(typed := f"htp:/{site.host}/a.html")
    page.wait_for_selector(f"[role=alert]:has-text('did you mean {site.origin}/a.html')")
    assert (page.input_value("[name=url]"), site.requests) == (typed, [])


def test_an_address_that_fails_gets_advice(start, site):
    app = start()
    advice = {
        f"{site.origin}/missing": "check the address after the host",
        site.host: f"type its address with http://{site.host}",
        f"http://127.0.0.1:{free_port()}": "check the port",
    }
    for url, words in advice.items():
        assert words in app("POST", "/add", data={"url": url}).text


@pytest.mark.parametrize(
    "typed",
    ["htps://a.test/b", "https//a.test/b", "https:/a.test/b", "https://https://a.test/b", "a,test/b", "a. test/b"],
)
def test_what_was_probably_meant(typed):
    with pytest.raises(ConfigError, match=r"did you mean https://a\.test/b$"):
        as_url(typed)


@pytest.mark.parametrize("typed", ["a.test/b", " <https://a.test/b> ", "//a.test/b"])
def test_an_address_that_needs_no_question(typed):
    assert as_url(typed) == "https://a.test/b"


def test_either_of_two_lists_can_be_chosen(preview, site, page):
    app = preview(site.put("/a.html", two_lists()))
    page.click("label:has-text('New items (3 now')")
    page.wait_for_selector(f"#preview:has-text('{NEWS[0]}'):not(:has-text('{JOBS[0]}'))")
    assert watch(page, app).startswith(NEWS[0])


def test_new_items_are_offered_for_a_list_of_one(preview, site, page):
    app = preview(site.put("/a.html", vacancies(1)))
    page.click("text=New items")
    assert watch(page, app).startswith(JOBS[0])
