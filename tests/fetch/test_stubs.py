"""A plain job goes where a browser would, or says that it needs one."""

from pathlib import Path

import pytest
import yaml

from tests.conftest import changes
from webfresh.extract.stubs import leads_to

HOURS = "<h1>Pool</h1><p>The pool is open until {}."
LONG = "<p>" + "The ferry leaves at ten and is back by noon. " * 20
LOADING = "<nav><a href=/>Home</a></nav><div id=app>Loading…</div><script src=/app.js></script>"
SIGN_IN = "<title>Sign in</title><form><input name=u><input type=password><button>Go</button></form>"
CONSENT = "<title>Before you continue</title><p>We use cookies.<form><button>Accept all</button></form>"
CHALLENGE = "<title>Just a moment...</title><p>Checking your browser<script>window._cf_chl_opt={}</script>"


def refresh(content):
    return f'<meta http-equiv=Refresh content="{content}">'


def target(page, **headers):
    found = leads_to(page.encode(), "https://a.test/x/p", {"content-type": "text/html"} | headers)
    return found.removeprefix("https://a.test")


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (refresh("0; url=new"), "/x/new"),
        (refresh("3,URL = '/new' ignored"), "/new"),
        (refresh("0;/new") + LONG, "/new"),
        ("<base href=/b/>" + refresh("0; url=new"), "/b/new"),
        (refresh("30; url=/new") + "We have moved.", "/new"),
        (refresh("30; url=/next-slide") + LONG, ""),
        (refresh("900; url=/logout"), ""),
        (refresh("5"), ""),
        (refresh("0; url=p#top"), ""),
        (refresh("5; url=?t=1700"), ""),
        (refresh("2; url=/setup.exe"), ""),
        (refresh("0; url=file:///notes"), ""),
        (f"<noscript>{refresh('0; url=/no-js')}</noscript>", ""),
        (f"<!-- {refresh('0; url=/old')} -->", ""),
        ("<frameset><frame src=main><noframes>You need frames</noframes></frameset>", "/x/main"),
        ("<iframe src=/main></iframe><iframe src=/count width=1 height=1></iframe>", "/main"),
        ("<p>Our hours:<iframe src=/main></iframe>", ""),
        ("<iframe src=https://b.test/main></iframe>", ""),
    ],
)
def test_where_a_page_leads(page, expected):
    assert target(page) == expected


def test_a_refresh_may_be_a_header():
    assert target("Moved", refresh="0; url=/new") == "/new"


@pytest.mark.parametrize("stub", [refresh("0; url=hours.html") + "Redirecting", "<iframe src=hours.html></iframe>"])
def test_the_page_behind_a_stub_is_watched_with_its_validators(wf, site, stub):
    wf.jobs({"url": site.put("/p.html", stub), "filters": ["content"]})
    site.put("/hours.html", HOURS.format(21))
    wf()
    wf()
    assert site.asked("/hours.html")[-1].status == 304
    site.put("/hours.html", HOURS.format(19))
    assert changes(wf.one()) == ["-The pool is open until 21.", "+The pool is open until 19."]


def test_a_refresh_takes_no_credentials_to_another_host(wf, site, sites):
    other = sites()
    url = site.put("/p.html", refresh(f"0; url={other.put('/a', 'a')}"))
    wf.jobs({"url": url, "headers": {"Authorization": "Bearer abcdefgh"}, "cookies": {"a": "b"}})
    assert wf("--test", 1).out.strip() == "a"
    assert not {"Authorization", "Cookie"} & set(other.requests[0].headers)


def test_refreshes_in_a_circle_are_too_many_redirects(wf, site):
    site.put("/b.html", refresh("0; url=a.html"))
    wf.jobs({"url": site.put("/a.html", refresh("0; url=b.html"))})
    assert "too many redirects" in wf.one().error


def test_a_mirror_keeps_the_stub_that_another_job_passes(wf, site):
    stub = refresh("0; url=hours.html")
    url = site.put("/p.html", stub)
    site.put("/hours.html", HOURS.format(21))
    wf.jobs({"url": url, "file": "raw"}, {"url": url, "file": "text", "filters": ["content"]})
    wf()
    assert Path("raw").read_text() == stub
    assert "until 21" in Path("text").read_text()


def test_to_pass_a_stub_that_was_the_baseline_is_no_change(wf, site, monkeypatch):
    wf.jobs({"url": site.put("/p.html", refresh("0; url=hours.html") + "Moved", etag=False), "filters": ["html2text"]})
    site.put("/hours.html", HOURS.format(21))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("webfresh.extract.stubs.leads_to", lambda *_: "")
        wf()
    assert wf.statuses() == ["unchanged"]
    site.put("/hours.html", HOURS.format(19))
    assert changes(wf.one()) == ["-The pool is open until 21.", "+The pool is open until 19."]


def test_a_page_that_becomes_a_stub_has_changed(wf, site):
    wf.jobs({"url": site.put("/p.html", HOURS.format(21)), "filters": ["content"]})
    wf()
    site.put("/p.html", refresh("0; url=hours.html"))
    site.put("/hours.html", HOURS.format(19))
    assert wf.statuses() == ["changed"]


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (LOADING, "use_browser"),
        ("<frameset><frame src=menu><frame src=main><noframes>You need frames</noframes></frameset>", "in a frame"),
        (CHALLENGE, "challenge"),
    ],
)
def test_what_stands_in_for_a_page_is_no_first_version(wf, site, page, said):
    wf.jobs({"url": site.put("/p.html", page), "filters": ["html2text"]})
    assert said in wf.one().error
    assert said in wf("--test", 1).err


def test_a_shell_that_an_earlier_release_stored_is_an_error(wf, site, monkeypatch):
    wf.jobs({"url": site.put("/p.html", LOADING), "filters": ["content"]})
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("webfresh.filters.__version__", "2.0.1")
        earlier_release.setattr("webfresh.compare.baseline.lacks_content", lambda *_: "")
        assert wf.statuses() == ["new"]
    assert "use_browser" in wf.one().error


def test_a_redirect_to_a_consent_page_keeps_the_baseline(wf, site):
    wf.jobs({"url": site.put("/p.html", HOURS.format(21)), "filters": ["content"]})
    wf()
    site.answer("/p.html", 302, Location=site.put("/gate.html", CONSENT))
    assert "consent page" in wf.one().error
    site.put("/p.html", HOURS.format(21))
    assert wf.statuses() == ["unchanged"]


@pytest.mark.parametrize("page", [LOADING, CHALLENGE])
def test_a_page_that_needs_a_browser_is_added_with_one(wf, site, monkeypatch, page):
    monkeypatch.setenv("WEBFRESH_BROWSER_PATH", "/nonexistent")
    wf.jobs()
    assert "--install-browser" in wf("--add", site.put("/p.html", page)).out
    assert yaml.safe_load(Path("jobs.yaml").read_text())["use_browser"] is True


def test_a_sign_in_form_is_added_only_by_its_own_address(wf, site):
    wf.jobs()
    form = site.put("/login.html", SIGN_IN)
    assert "sign-in form" in wf("--add", site.answer("/orders", 302, Location=form)).err
    assert "sign-in form" in wf("--add", site.put("/account.html", SIGN_IN)).err
    assert wf("--add", form).status == 0


def test_a_redirect_gets_a_netrc_login_only_for_a_site_that_the_job_names(wf, site, sites):
    Path("netrc").write_text("machine localhost login me password hunter22")
    other = sites()
    elsewhere = other.put("/a", "a").replace("127.0.0.1", "localhost")
    url = site.answer("/go", 302, Location=elsewhere)
    wf.jobs({"url": url}, {"url": url, "initialization_url": elsewhere})
    wf("--test", 1)
    assert other.requests[-1].headers["Authorization"] is None
    wf("--test", 2)
    assert other.requests[-1].headers["Authorization"].startswith("Basic ")
