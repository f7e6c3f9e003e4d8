"""The browser sees what a visitor sees: lazy sections, panes, elements in frames, and documents that are no page."""

import gzip
import io
import itertools

import pytest
from PIL import Image

from tests.conftest import changes
from tests.pages import SHOW, elsewhere, page, rendered, words
from webfresh.errors import CheckError

GAP = "<div style=height:2500px></div>"
LAZY = f"<h1>Seeds</h1>{GAP}<p id=out></p>{GAP}"
OBSERVED = f"new IntersectionObserver(([each]) => each.isIntersecting && {SHOW.format('/late')}).observe(out)"
DEBOUNCED = f"""let timer; addEventListener('scroll', () => {{ clearTimeout(timer); timer = setTimeout(() => {{
    const {{ top }} = out.getBoundingClientRect(); if (top >= 0 && top < innerHeight) {SHOW.format("/late")} }}, 40) }})"""
PANE = "<style>html, body {{ height: 100%; margin: 0; overflow: hidden }}</style><main style='height:90vh;overflow:auto'>{}</main>"
RED = "<div style='width:20px;height:20px;background:red'></div>"


@pytest.mark.parametrize(
    ("script", "body"), [(OBSERVED, LAZY), (DEBOUNCED, LAZY), (OBSERVED, PANE.format(LAZY))], ids=["seen", "on", "pane"]
)
def test_a_section_that_loads_as_it_comes_into_view_is_read(render, site, script, body):
    site.put("/late", "tomato")
    assert words(render(site.put("/a.html", page(script, body))))[-1] == "tomato"


def test_a_lazy_section_in_a_frame_that_fills_the_window_is_read(render, site):
    site.put("/late", "tomato")
    site.put("/inner.html", page(OBSERVED, LAZY))
    assert words(render(site.put("/a.html", "<iframe src=inner.html width=1000 height=700></iframe>")))[-1] == "tomato"


def test_an_endless_page_stops_at_the_limit(render, site):
    numbers = itertools.count(1)
    site.route("/more", lambda request: request.reply(f"<p style=height:800px>{next(numbers)}</p>"))
    script = """new IntersectionObserver(async ([each]) => each.isIntersecting &&
        end.insertAdjacentHTML('beforebegin', await (await fetch('/more')).text())).observe(end)"""
    assert words(render(site.put("/a.html", page(script, f"News{GAP}<hr id=end>")), max_scrolls=3))[-1] == "3"


def test_a_change_is_not_believed_if_there_was_no_time_to_scroll(render, site):
    script = "addEventListener('scroll', () => setTimeout(() => {}, 900))"
    rendering = render(site.put("/a.html", page(script, "Hi" + GAP * 9)), timeout=2)
    assert "no time to scroll" in rendering.info.doubt


def test_the_short_cut_asks_for_what_a_lazy_section_loaded(wf, site, browser):
    site.put("/late", "plum")
    wf.jobs(rendered(site.put("/a.html", page(OBSERVED, LAZY))))
    assert [wf.one().not_modified for _ in range(3)] == [False, False, True]
    site.put("/late", "cherry")
    assert changes(wf.one()) == ["-plum", "+cherry"]


def test_what_was_out_of_sight_at_the_last_check_is_not_new(wf, site, browser):
    cards = "".join(f"<li><a href=/{number}>Sort {number}</a>" for number in range(3))
    site.put("/late", "<li><a href=/late>Late sort</a>")
    script = OBSERVED.replace("textContent", "innerHTML")
    url = site.put("/a.html", page(script, cards + LAZY))
    jobs = [rendered(url), rendered(url, filters=[{"items": "li"}])]
    wf.jobs(*(job | {"max_scrolls": 0} for job in jobs))
    wf()
    wf.jobs(*jobs)
    assert wf.statuses() == ["unchanged", "unchanged"]
    assert "Late sort" in wf("--dump-history", 1).out


@pytest.mark.parametrize(
    "body",
    [
        PANE.format(GAP + RED) + "<footer style=height:9vh;background:white;position:relative>End</footer>",
        f"<div style='position:fixed;inset:0;display:flex'><nav>Menu</nav><main style=flex:1;overflow:auto>{GAP}{RED}</main></div>",
        f"{GAP}<section style='content-visibility:auto;contain-intrinsic-size:9px'>{GAP}{RED}</section>",
        f'<iframe style=width:99%;height:90vh srcdoc="{GAP}{RED}"></iframe>',
    ],
    ids=["pane", "fixed", "skipped", "frame"],
)
def test_a_picture_of_the_whole_page_reaches_its_end(render, site, body):
    picture = render(site.put("/a.html", f"<!doctype html>{body}"), screenshot=True).body.data
    assert (400, (255, 0, 0)) in Image.open(io.BytesIO(picture)).convert("RGB").getcolors(9999)


def test_steps_and_waits_find_their_element_in_a_frame(render, site, sites):
    form = "<input><button onclick=\"this.outerHTML = '<b>' + document.querySelector('input').value\">Go</button>"
    url = site.put("/a.html", f"<iframe src={elsewhere(sites().put('/form.html', form))}></iframe>")
    steps = [{"fill": {"selector": "input", "value": "typed"}}, {"click": "text=Go"}]
    assert words(render(url, steps=steps, wait_for_selector="b")) == ["typed"]


def test_the_pages_own_element_comes_before_a_frames(render, site):
    script = "setTimeout(() => out.innerHTML = '<button onclick=this.remove()>page</button>', 400)"
    body = "<p id=out></p><iframe srcdoc='<button onclick=this.remove()>frame</button>'></iframe>"
    assert words(render(site.put("/a.html", page(script, body)), steps=[{"click": "button"}])) == ["frame"]


def test_a_password_is_not_typed_into_another_sites_frame(render, site, sites):
    url = site.put("/a.html", f"<iframe src={elsewhere(sites().put('/ad.html', '<input type=password>'))}></iframe>")
    with pytest.raises(CheckError, match="not typed into another site's frame"):
        render(url, steps=[{"fill": {"selector": "input", "value": "hunter22"}}])


@pytest.mark.parametrize(
    ("data", "headers"),
    [
        (b'{"a": "<b>\xc3\xa9"}', {"kind": "application/json"}),
        (b"caf\xe9\r\n", {"kind": "text/plain"}),
        (b"<?xml version='1.0'?><?xml-stylesheet type='text/xsl' href='a'?><rss/>", {"kind": "text/xml"}),
        (bytes(range(256)) * 2000, {"kind": "application/pdf"}),
        (b"<p>saved", {"kind": "text/html", "Content_Disposition": "attachment"}),
    ],
    ids=["json", "text", "feed", "pdf", "attachment"],
)
def test_a_document_that_is_no_page_is_given_as_served(render, site, data, headers):
    body = render(site.put("/a", gzip.compress(data), Content_Encoding="gzip", **headers)).body
    assert (body.data, body.content_type) == (data, headers["kind"])


def test_a_download_that_a_step_starts_is_the_document(render, site):
    site.put("/export", "a,b", kind="text/csv")
    assert render(site.put("/a.html", "<a href=export>Export</a>"), steps=[{"click": "a"}]).body.data == b"a,b"


def test_a_download_must_be_whole_and_within_the_limit(render, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\nContent-Length: 50\r\n\r\n"
    with pytest.raises(CheckError, match="cut short"):
        render(site.route("/cut", lambda request: request.raw(head, b"short")))
    with pytest.raises(CheckError, match="max_size"):
        render(site.put("/large", "a" * 2000, kind="text/csv"), max_size="1kB")


def test_the_short_cut_holds_for_a_download(wf, site, browser):
    wf.jobs({"url": site.put("/a", "one", kind="text/csv"), "use_browser": True})
    assert [(each.status, each.not_modified) for each in (wf.one(), wf.one(), wf.one())] == [
        ("new", False), ("unchanged", False), ("unchanged", True),
    ]  # fmt: skip
    site.put("/a", "two", kind="text/csv")
    assert changes(wf.one()) == ["-one", "+two"]


def test_nothing_says_that_the_browser_is_headless(render, site, sites):
    other = sites()
    tell = "document.write(navigator.userAgent, JSON.stringify(navigator.userAgentData))"
    url = site.put("/a.html", page(tell, f"<iframe src={elsewhere(other.put('/b.html', page(tell)))}></iframe>"))
    said = render(url).body.data.decode() + "".join(str(each.headers) for each in site.requests + other.requests)
    assert (said.count(" Chrome/") >= 4, "Headless" in said) == (True, False)
