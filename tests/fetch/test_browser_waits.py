import time

import pytest

from tests.pages import LOADING, SHOW, app, page, rendered, texts
from webfresh.fetch.browser import settle

pytestmark = pytest.mark.usefixtures("browser")


def test_the_default_wait(wf, site):
    site.route("/slow", lambda request: time.sleep(0.7) or request.reply("slow"))
    site.put("/data", "data")
    site.put("/end.html", "<p>arrived")
    scripts = {
        "slow": SHOW.format("/slow"),
        "data": f"setTimeout(() => {SHOW.format('/data')}, 600)",
        "arrived": "setTimeout(() => location = '/end.html', 400)",
    }
    jobs = [rendered(site.put(f"/{name}.html", page(script, LOADING))) for name, script in scripts.items()]
    refresh = site.put("/refresh.html", "<meta http-equiv=Refresh content='1; url=/end.html'>Wait")
    wf.jobs(*jobs, rendered(refresh))
    assert texts(wf) == [*scripts, "arrived"]


def test_the_default_wait_sees_work_that_leaves_the_dom_alone(wf, site, sites, monkeypatch):
    monkeypatch.setattr(settle, "_LINGER", 0)  # so that no case passes by being quick
    far, cors = sites(), {"Access_Control_Allow_Origin": "*", "Access_Control_Allow_Headers": "*"}
    far.fallback = lambda request: time.sleep(0.2) or request.reply("", **cors)
    scripts = {
        "fetch": f"await fetch('{far.origin}', {{headers: {{A: 1}}}})",
        "xhr": f"""const x = new XMLHttpRequest; x.open('GET', '{far.origin}'); x.setRequestHeader('A', 1); x.send();
            await new Promise(end => x.onload = end)""",
        "frames": "for (let n = 9; n--;) await new Promise(requestAnimationFrame)",
        "idle": "for (let n = 3; n--;) await new Promise(end => requestIdleCallback(end))",
        "slices": """const {port1, port2} = new MessageChannel;
            for (const end = Date.now() + 200; Date.now() < end;)
                await new Promise(next => { port1.onmessage = next; port2.postMessage(0) })""",
        "database": """const opening = indexedDB.open('a');
            opening.onupgradeneeded = () => opening.result.createObjectStore('s');
            await new Promise(end => opening.onsuccess = end);
            for (let n = 100; n--;) await new Promise(end => opening.result.transaction('s').oncomplete = end)""",
        "interval": "await new Promise(end => { let n = 4; const i = setInterval(() => n-- || end(clearInterval(i)), 80) })",
        "animation": "await out.animate({opacity: 0}, 200).finished",
        "image": f"await new Promise(end => Object.assign(new Image, {{src: '{far.origin}', onerror: end}}))",
        "style": f"""await new Promise(end => document.head.append(Object.assign(
            document.createElement('link'), {{rel: 'stylesheet', href: '{far.origin}', onload: end, onerror: end}})))""",
        "crypto": """const salt = new Uint8Array(8), name = 'PBKDF2';
            const key = await crypto.subtle.importKey('raw', salt, name, false, ['deriveBits']);
            await crypto.subtle.deriveBits({name, salt, hash: 'SHA-256', iterations: 1e6}, key, 8)""",
    }
    script = "setTimeout(async () => {{ {}; out.textContent = '{}' }}, 200)"
    # With these keys, Playwright tells of a request only when its preflight has been answered.
    keys = {"http_credentials": "me:pw", "block_elements": []}
    wf.jobs(
        *(
            rendered(site.put(f"/{name}.html", page(script.format(work, name), LOADING)), **keys)
            for name, work in scripts.items()
        )
    )
    assert texts(wf) == list(scripts)


def test_the_default_wait_lingers_on_a_page_that_was_seen_to_go_on(wf, site, monkeypatch):
    monkeypatch.setattr(settle, "_LINGER", 1)
    wf.jobs(
        rendered(
            site.put("/a.html", page("AbortSignal.timeout(600).onabort = () => out.textContent = 'late'", LOADING))
        )
    )
    assert texts(wf) + texts(wf) == ["late", "late"]


def test_the_default_wait_is_short_once_all_has_come(wf, site, monkeypatch):
    wf.jobs(app(site))
    wf()
    monkeypatch.setattr(settle, "_LINGER", None)  # any use of it would fail the job
    assert wf.statuses() == ["unchanged"]


def test_the_default_wait_has_caps(wf, site, monkeypatch):
    monkeypatch.setattr(settle, "CAP", 0.5)
    site.route("/slow", lambda request: time.sleep(1.2) or request.reply("slow"))
    site.put("/data", "data")
    polls = "out.textContent = 'polls'; setInterval(() => fetch('/data').then(r => r.text()), 10)"
    wf.jobs(
        rendered(site.put("/a.html", page(SHOW.format("/slow"), LOADING))), rendered(site.put("/b.html", page(polls)))
    )
    assert texts(wf) == ["slow", "polls"]
    monkeypatch.setattr(settle, "BLANK_CAP", 1)
    wf.jobs(rendered(site.put("/blank.html", page(""))))
    assert wf.one().error == "the page stayed blank (if that may happen, set allow_empty: true)"


def test_explicit_waits(wf, site):
    url = site.put(
        "/a.html",
        page(
            "setTimeout(() => { out.textContent = out.className = 'late'; history.pushState(0, '', '/done') }, 1500)",
            "<p id=out>early</p>",
        ),
    )
    waits = [
        {"wait_for_selector": ".late"},
        {"wait_for_function": "out.className"},
        {"wait_for_url": "**/done"},
        {"wait_for_timeout": 1.8},
    ]
    waiting = site.put("/b.html", page(SHOW.format("/never"), "<p id=out>early</p>"))
    site.route("/never", lambda request: time.sleep(5) or request.reply("late"))
    wf.jobs(
        *(rendered(url, **wait) for wait in waits),
        rendered(waiting, wait_until="load"),
        rendered(url, wait_for=".never", timeout=2),
    )
    assert texts(wf) == ["late"] * 4 + ["early", "timed out after 2 s, at wait_for_selector '.never'"]


def test_a_selector_is_awaited_until_it_is_visible(wf, site):
    expand = "setTimeout(() => { out.removeAttribute('style'); out.textContent = 'shown' }, 150)"
    cases = [("#out", "display:none"), ("#out", "visibility:hidden"), ("#out", "height:0"), ("text=shown", "")]
    wf.jobs(
        *(
            rendered(
                site.put(f"/{number}.html", page(expand, f"<p id=out style={style}>hidden</p>")), wait_for=selector
            )
            for number, (selector, style) in enumerate(cases)
        )
    )
    assert texts(wf) == ["shown"] * 4
