import contextlib
import gzip
import os
import shutil
import subprocess
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.conftest import changes, need
from tests.server import eventually, free_port
from webfresh.fetch import conditional
from webfresh.fetch.http.client import Fetch
from webfresh.fetch.http.tls import Contexts
from webfresh.fetch.http.transport import Transport
from webfresh.model.request import Request

OLD = "Mon, 01 Jan 2024 00:00:00 GMT"
LATER = "Mon, 01 Jan 2024 00:00:01 GMT"


def preconditions(request):
    return request.headers["If-None-Match"], request.headers["If-Modified-Since"]


def test_validators_are_echoed_exactly(wf, site):
    odd_date = "Monday, 01-Jan-24 00:00:00 GMT"
    wf.jobs(site.put("/a", "a", etag='W/"x y"', Last_Modified=odd_date))
    first, second = wf.one(), wf.one()
    assert (first.status, first.not_modified, first.http_status) == ("new", False, 200)
    assert (second.status, second.not_modified, second.http_status) == ("unchanged", True, 304)
    assert list(map(preconditions, site.requests)) == [(None, None), ('W/"x y"', odd_date)]


@pytest.mark.parametrize(
    ("headers", "keys"),
    [
        ({}, {}),
        ({"Last_Modified": OLD, "Date": OLD}, {}),
        ({"Last_Modified": LATER, "Date": OLD}, {}),
        ({"Last_Modified": "yesterday"}, {}),
        ({"ETag": '"a"', "Last_Modified": OLD}, {"data": "a=1"}),
        ({"ETag": '"a"', "Last_Modified": OLD}, {"no_conditional_request": True}),
        ({"ETag": '"a"'}, {"ignore_cached": True}),
    ],
)
def test_when_nothing_is_sent(wf, site, headers, keys):
    wf.jobs({"url": site.answer("/a", 200, "a", **headers), **keys})
    assert wf.statuses() + wf.statuses() == ["new", "unchanged"]
    assert preconditions(site.requests[1]) == (None, None)


def test_validators_follow_every_answer(wf, site):
    wf.jobs(site.answer("/a", 200, "a", ETag='"1"', Last_Modified=OLD))
    wf()
    for status, headers in ((304, {"ETag": 'W/"2"'}), (200, {"ETag": '"3"'}), (200, {}), (200, {})):
        site.answer("/a", status, "a", **headers)
        assert wf.one().status == "unchanged"
    assert list(map(preconditions, site.requests[1:])) == [('"1"', OLD), ('W/"2"', OLD), ('"3"', None), (None, None)]


def test_a_200_is_compared_by_content_whatever_its_etag(wf, site):
    wf.jobs(site.answer("/a", 200, "a", ETag='"same"'))
    wf()
    site.answer("/a", 200, gzip.compress(b"b"), ETag='"same"', Content_Encoding="gzip")
    assert changes(wf.one()) == ["-a", "+b"]


def test_validators_are_not_kept_for_content_that_was_not(wf, site):
    wf.jobs({"url": site.put("/a.html", "<p>one</p>"), "filters": [{"css": "p"}]})
    wf()
    site.put("/a.html", "<div>redesigned</div>")
    assert wf.statuses() + wf.statuses() == ["error", "error"]
    assert [request.status for request in site.requests] == [200, 200, 200]


def test_validators_belong_to_the_final_url(wf, site):
    site.put("/x", "x", etag='"1"')
    site.put("/y", "y", etag='"1"')
    wf.jobs(site.answer("/a", 302, Location="/x"))
    wf()
    assert wf.one().not_modified
    site.answer("/a", 302, Location="/y")
    assert changes(wf.one()) == ["-x", "+y"]
    assert {preconditions(request) for request in site.asked("/a") + site.asked("/y")} == {(None, None)}


def test_validators_belong_to_the_request(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "headers": {"Accept-Language": "en"}})
    wf()
    wf.jobs({"url": site.put("/a", "a"), "headers": {"Accept-Language": "fr"}})
    assert (wf.one().status, site.requests[1].status) == ("unchanged", 200)


def test_an_etag_made_of_a_date_that_is_too_young_is_confirmed_once(wf, site, clock):
    tag = '"65920080-3"'  # OLD in hexadecimal, and the size
    wf.jobs(site.put("/a", "one", etag=tag, Last_Modified=OLD, Date=OLD))
    wf()
    site.put("/a", "two", etag=tag, Last_Modified=OLD, Date=LATER)
    assert wf.one().not_modified
    clock(61)
    assert changes(wf.one()) == ["-one", "+two"]
    clock(61)
    assert wf.one().not_modified


def fetch(url, validators=None, **options):
    with contextlib.closing(Transport(Contexts())) as transport:
        return Fetch(transport, url, Request(), validators, **options).run()


def always_304(site, body, etag):
    return site.route("/a", lambda request: request.reply(body, 304 if any(preconditions(request)) else 200, ETag=etag))


def test_a_304_with_another_strong_etag_is_followed_by_a_whole_fetch(site):
    validators = fetch(always_304(site, "one", '"1"')).info.validators
    response = fetch(always_304(site, "two", '"2"'), validators)
    assert (response.body.data, response.info.claimed_unchanged, response.info.validators.etag) == (b"two", True, '"2"')


def test_without_a_body_such_a_304_means_modified(site):
    validators = fetch(always_304(site, "one", '"1"')).info.validators
    info = fetch(always_304(site, "two", '"2"'), validators, wants_body=False).info
    assert (info.not_modified, len(site.requests)) == (False, 2)


@pytest.mark.parametrize(
    ("stored", "given"), [('W/"1"', '"1"'), ('"1-gzip"', '"1"'), ('"1"', '"1-br"'), ('"1"', 'W/"2"'), ('"1"', None)]
)
def test_a_304_with_the_same_or_a_weak_etag_is_believed(site, stored, given):
    validators = fetch(always_304(site, "one", stored)).info.validators
    assert fetch(always_304(site, "one", given), validators).info.not_modified


def test_a_304_is_confirmed_daily_at_first_and_then_weekly(site, clock):
    url, days = always_304(site, "one", '"1"'), []
    info = fetch(url).info
    for quarter in range(1, 4 * 30):
        clock(conditional.DAY / 4)
        info = fetch(url, info.validators).info
        days += [quarter / 4] * info.claimed_unchanged
    gaps = [later - earlier for earlier, later in pairwise(days)]
    assert (days[0] <= 1.5, gaps[:5], gaps[-1]) == (True, [1] * 5, 7)


def test_confirmations_are_spread_over_the_week():
    old = conditional.received("http://a.test/", {"etag": '"0"'}, 0)
    moments = [conditional.received(f"http://a.test/{n}", {"etag": '"1"'}, 1e9, old).confirm_at for n in range(700)]
    days = Counter(moment // conditional.DAY % 7 for moment in moments)
    assert (len(days), max(days.values()) < 140) == (7, True)


def test_validators_without_a_time_to_confirm_get_one_from_their_next_304(site, clock):
    url = always_304(site, "one", '"1"')
    info = fetch(url, replace(fetch(url).info.validators, confirm_at=0)).info
    clock(11 * conditional.DAY)
    assert (info.not_modified, fetch(url, info.validators).info.claimed_unchanged) == (True, True)


def test_a_304_that_was_not_asked_for_is_an_error(wf, site):
    wf.jobs(site.answer("/a", 304))
    assert wf.one().error == "HTTP 304 Not Modified"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"cache-control": "public, max-age=600", "age": "100"}, 500),
        ({"cache-control": "s-maxage=600"}, 0),
        ({"cache-control": "max-age=600, no-cache"}, 0),
        ({"cache-control": "max-age=31536000"}, 86400),
        ({"cache-control": "max-age=0", "expires": LATER, "date": OLD}, 0),
        ({"expires": LATER, "date": OLD}, 1),
        ({"expires": "0"}, 0),
    ],
)
def test_freshness(headers, seconds):
    assert conditional.fresh_for(headers, time.time()) == seconds


def test_against_nginx(wf, home, browser):
    nginx, port = need(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")), free_port()
    temporary = "".join(f"{kind}_temp_path {home}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(
        f"daemon off; master_process off; pid {home}/pid; events {{}} http {{ {temporary} access_log off; gzip on;"
        f" gzip_min_length 1; server {{ listen 127.0.0.1:{port}; root {home}; }} }}"
    )
    Path("plain.html").write_text("<p>one</p>")
    Path("data.txt").write_text("first")
    Path("app.html").write_text(
        "<body><script>fetch('data.txt').then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    server = subprocess.Popen([nginx, "-e", "stderr", "-c", home / "nginx.conf"])
    try:
        eventually(Path("pid").exists)
        wf.jobs(
            {"url": f"http://127.0.0.1:{port}/plain.html", "file": "copy.html"},
            {"url": f"http://127.0.0.1:{port}/app.html", "use_browser": True, "filters": ["html2text"]},
        )
        assert wf.process().out.count("NEW:") == 2
        assert wf.statuses() == ["unchanged", "unchanged"]
        assert [result.not_modified for result in wf.results()] == [True, True]
        Path("plain.html").write_text("<p>and two</p>")
        Path("data.txt").write_text("second")
        report = wf.process().out
        assert report.index("+<p>and two</p>") < report.index("+second")
        assert Path("copy.html").read_text() == "<p>and two</p>"
    finally:
        server.terminate()
        server.wait()
