"""What a rendering gives: frames, what it finds out about the clock, and screenshots."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from tests.conftest import filtered
from tests.pages import LOADING, SHOW, elsewhere, job, page, words
from webfresh.compare import images
from webfresh.errors import CheckError
from webfresh.extract.frames import without_frames
from webfresh.fetch.browser import clock, frames, settle
from webfresh.model.browser import RenderHints


def png(colour):
    Image.new("RGB", (20, 20), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_frames_are_read_where_they_stand(render, site, sites):
    other = sites()
    site.put("/inner.html", "<p>inner")
    other.put("/deep/data", "late")
    nested = f"<p id=out></p><a href='next?a=1&b=2'>link</a><iframe src={site.origin}/inner.html></iframe>"
    far = elsewhere(other.put("/deep/far.html", page(f"setTimeout(() => {SHOW.format('data')}, 200)", nested)))
    site.put("/lazy.html", "<p>lazy")
    html = f"""<p>top</p><iframe src={far}></iframe><p>between</p>
        <iframe sandbox srcdoc=sandboxed></iframe>
        <div hidden><iframe srcdoc=tab></iframe></div><iframe src=/missing></iframe>
        <div style='height:20000px'></div><iframe loading=lazy src=lazy.html></iframe>"""
    url = site.put("/a.html", html)
    for keys in ({}, {"wait_until": "domcontentloaded"}):
        assert words(rendering := render(url, **keys)) == [
            "top",
            "late",
            "link",
            "inner",
            "between",
            "sandboxed",
            "tab",
            "lazy",
        ]
    assert f'href="{elsewhere(other.origin)}/deep/next?a=1&amp;b=2"'.encode() in rendering.body.data
    assert without_frames(rendering.body.data) == render(url, evaluate="document.documentElement.outerHTML").body.data


def test_a_frames_inputs_count_and_its_outage_is_doubted(render, site, sites):
    other = sites()
    other.put("/data", "one")
    far = elsewhere(other.put("/far.html", page(SHOW.format("/data"), LOADING)))
    record = render(url := site.put("/a.html", f"<iframe src={far}></iframe>")).info.page
    assert [each.url.rpartition("/")[2] for each in record.inputs] == ["data", "far.html"]
    other.answer("/far.html", 503, "Sorry")
    assert render(url, RenderHints(awaited=record.awaited)).info.doubt == f"HTTP 503 from {far}"


def test_a_frameset_can_be_filtered(render, site):
    site.put("/1.html", "one"), site.put("/2.html", "two")
    html = '<html><head></head><frameset cols="50%,*"><frame src="1.html"><frame src="2.html"></frameset></html>'
    data = render(site.put("/a.html", html)).body.data
    assert (filtered(data, "html2text").split(), without_frames(data)) == (["one", "two"], html.encode())


def test_adverts_and_trackers_are_left_out(render, site, sites):
    far = f"src={sites().put('/far.html', 'noise')}"
    own = f"src={site.put('/own.html', 'kept')}"
    html = f"""<iframe {far} width=1 height=1></iframe><iframe {far} style=display:none></iframe>
        <iframe {far} width=728 height=90></iframe><div class=ad-top><iframe srcdoc=noise></iframe></div>
        <iframe {own} id=google_ads_adslot></iframe><iframe {far} style='position:fixed;bottom:0'></iframe>
        <iframe {own} width=300 height=250></iframe><div id=job-ads><iframe srcdoc=kept></iframe></div>"""
    assert words(render(site.put("/a.html", html))) == ["kept", "kept"]


def test_a_frozen_frame_does_not_hold_up_its_page(render, site, monkeypatch):
    monkeypatch.setattr(settle, "CAP", 0.3)
    monkeypatch.setattr(frames, "PATIENCE", 0.5)
    far = elsewhere(site.put("/far.html", page("setTimeout(() => { for (;;); }, 20)", "far")))
    rendering = render(site.put("/a.html", f"top<iframe src={far}></iframe>"), switches=["--site-per-process"])
    assert (words(rendering), rendering.info.doubt) == (["top"], "a frame could not be read")


def test_only_a_page_that_depends_on_the_clock_loses_the_short_cut(render, site):
    now = time.time()
    left = time.mktime((*time.localtime(now)[:3], 24, 0, 0, 0, 0, -1)) - now
    if left < 600:
        pytest.skip("nothing can happen later today")
    soon = int(now + left / 2)
    depends = [
        "new Date().getHours() == 25",
        f"Math.abs(Date.now() - new Date('{time.strftime('%Y-%m-%dT%H:%M:%S', time.localtime(soon))}')) < 9",
        f"Math.abs(Date.now() / 1000 - {soon}) < 9",
        f"Date.now() / 1000 - {int(now) - 86400} > 86400 + {left / 2}",
    ]
    static = [
        "new Date().getFullYear() + new Date(0).getHours()",
        "(out.id = 'x' + Date.now(), performance.now() > 0)",
        f"new Date({soon}000).toISOString()",
    ]
    urls = [site.put(f"/{n}.html", page(f"out.textContent = {each}")) for n, each in enumerate(depends + static)]
    with ThreadPoolExecutor(2) as threads:
        obstacles = [each.info.page.obstacle for each in threads.map(render, urls)]
    assert obstacles == [clock.OBSTACLE] * len(depends) + [""] * len(static)


def test_the_same_page_gives_the_same_pixels(render, site):
    colours = [Image.new("RGB", (20, 20), (0, shade, 0)) for shade in range(0, 250, 5)]
    colours[0].save(gif := io.BytesIO(), "GIF", save_all=True, append_images=colours[1:], duration=20, loop=0)
    site.put("/a.gif", gif.getvalue())
    site.put("/red", png("red")), site.put("/blue", png("blue"))
    site.put(
        "/a.css",
        "@keyframes k { to { rotate: 1turn } } b { display: block; animation: k 1s infinite }",
        kind="text/css",
    )
    body = """<link rel=stylesheet href=a.css><b>spin</b><input autofocus><img src=a.gif><span id=out></span> after
        <div id=box style=position:relative>moves</div><div style=height:9000px></div><img id=seen width=20 height=20>
        <div style=height:2000px></div><img loading=lazy src=red>"""
    script = """out.textContent = 'x'.repeat(Math.random() * 99);
        (function move() { box.style.left = performance.now() % 999 + 'px'; requestAnimationFrame(move) })();
        new IntersectionObserver(([each]) => each.isIntersecting && (seen.src = 'blue')).observe(seen)"""
    url = site.put(
        "/a.html", page(script, body), Content_Security_Policy="style-src 'self'; style-src-attr 'unsafe-inline'"
    )
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: render(url, screenshot=True, mask="#out", wait_until="load").body, "ab")
    assert (first.content_type, first.digest) == ("image/png", second.digest)
    assert {(400, (255, 0, 0)), (400, (0, 0, 255))} <= set(
        Image.open(io.BytesIO(first.data)).convert("RGB").getcolors(9999)
    )


def test_a_screenshots_inputs_include_its_looks(render, site):
    site.put(
        "/a.css",
        "@font-face { font-family: f; src: url(font) } div { font-family: f; width: 90px; height: 40px }",
        kind="text/css",
    )
    site.put("/font", "none"), site.put("/image", png("red"))
    url = site.put("/a.html", "<link rel=stylesheet href=a.css><div>text<img src=image></div>")
    info, body, _ = render(url, screenshot="div")
    assert [each.url.rpartition("/")[2] for each in info.page.inputs] == ["a.css", "font", "image"]
    image = images.read(job(url, screenshot="div"), body.data)
    assert (image.width, image.height) == (90, 40)


def test_a_screenshot_that_cannot_be_taken_says_why(render, site):
    url = site.put("/a.html", "<p>Hi</p><div style='width:90000px;height:9px'></div>")
    for keys, message in (
        ({"screenshot": "#none"}, "nothing visible matches '#none'"),
        ({"screenshot": True, "mask": "text=Hi"}, "is not a CSS selector"),
        ({"screenshot": True}, "the limit is 100 million"),
    ):
        with pytest.raises(CheckError, match=message):
            render(url, **keys)


def test_a_cookie_file_is_sent_renewed_and_kept_out_of_sight(render, site):
    line = "127.0.0.1\tFALSE\t/\tFALSE\t0\t{}\t{}\n"
    Path("cookies.txt").write_text(line.format("login", "first-long-value") + line.format("bad name;", "x"))
    renewed = {"Set_Cookie": "login=second-long-value; Path=/", "Content_Type": "text/html", "ETag": '"1"'}
    url = site.route("/", lambda request: request.reply(request.headers["Cookie"], **renewed))
    rendering = render(url, cookie_file="cookies.txt")
    assert (words(rendering), rendering.info.page.copy) == (["login=${cookie", "login}"], None)
    assert line.format("login", "second-long-value") in Path("cookies.txt").read_text()


def test_a_change_in_a_style_sheet_is_reported_with_a_picture(wf, site, browser):
    css = "i {{ display: block; width: 20px; height: 20px; background: {} }}"
    site.put("/a.css", css.format("green"), kind="text/css")
    wf.jobs(
        {
            "url": site.put("/a.html", "<link rel=stylesheet href=a.css>Hi<i></i>"),
            "use_browser": True,
            "screenshot": True,
        }
    )
    assert [(each.status, each.not_modified) for each in (wf.one(), wf.one(), wf.one())] == [
        ("new", False), ("unchanged", False), ("unchanged", True),
    ]  # fmt: skip
    site.put("/a.css", css.format("red"), kind="text/css")
    assert "One region changed: 24 × 20 pixels, on the left" in wf.one().summary
