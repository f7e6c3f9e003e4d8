import html
from pathlib import Path

import pytest

from tests.server import free_port

SECRET = "s3cr3t/V4lue+x"
GIST = "V4lue"


def echo(request):
    request.reply(
        f"{request.path}\n{request.headers}\n{request.body.decode()}\n<a href=''>self</a>", Content_Type="text/html"
    )


def test_no_secret_is_shown_or_stored_even_if_the_site_echoes_it(wf, site, monkeypatch, home):
    monkeypatch.setenv("TOKEN", SECRET)
    url, dead = site.route("/echo", echo), f"127.0.0.1:{free_port()}"
    wf.jobs(
        {"url": url + "?k=${TOKEN}", "filters": ["html2text"]},
        {"url": url, "params": {"k": "${TOKEN}"}, "treat_new_as_changed": True},
        {
            "url": url,
            "headers": {"X-Thing": "${TOKEN}", "Authorization": f"Bearer {GIST}written"},
            "cookies": {"sid": f"{GIST}cookie"},
        },
        {"url": url, "data": {"user": "${TOKEN}", "password": f"{GIST}form"}},
        f"http://me:{GIST}pass@{site.host}/echo?api_key={GIST}query",
        f"http://me:${{TOKEN}}@{dead}/?t=${{TOKEN}}",
        {"url": url, "proxy": f"http://me:{GIST}proxy@{dead}"},
        site.answer("/moved", 301, Location=f"/echo?token={GIST}redirect&k={SECRET}").replace(
            "moved", "moved?k=${TOKEN}"
        ),
    )
    site.route("/echo", lambda request: request.reply("plain") if "redirect" in request.path else echo(request))
    runs = [
        wf("-v", "--log-file", "log", "--html", "site", "--atom", "feed.xml"),
        wf("--json"),
        wf("--list"),
        wf("--metadata"),
    ]
    runs += [wf(action, job) for job in range(1, 9) for action in ("--test", "--dump-history")]
    assert SECRET in str(site.asked("/echo")[0].headers) + "".join(str(request.headers) for request in site.requests)
    assert "${TOKEN}" in runs[0].out
    files = [Path("log"), Path("feed.xml"), *home.glob("site/**/*.html")]
    for text in [run.out + run.err for run in runs] + [file.read_text() for file in files]:
        assert GIST not in text
    assert GIST.encode() not in wf.everything_stored()


def test_rotating_a_secret_keeps_the_history(wf, site, monkeypatch):
    site.route("/a", lambda request: request.reply(f"hello {request.path}"))
    for token, status in (("first-token", "new"), ("second-token", "unchanged")):
        monkeypatch.setenv("TOKEN", token)
        wf.jobs(f"http://me:{token}-too@{site.host}/a?t=${{TOKEN}}")
        assert wf.statuses() == [status]
    assert site.requests[1].path == "/a?t=second-token"


def test_a_variable_can_be_left_unexpanded(wf, site):
    wf.jobs({"url": site.put("/a", "a"), "data": "price=$${AMOUNT}"})
    wf()
    assert site.requests[0].body == b"price=${AMOUNT}"


@pytest.mark.parametrize("secure", [False, True])
def test_headers_and_cookies_stay_on_their_host(wf, sites, tls, secure):
    home, away = sites(tls if secure else None), sites()
    home.answer("/second", 302, Location=away.put("/end", "a"))
    url = home.answer("/first", 302, Location=f"{home.origin}/second").replace("://", "://me:pw@")
    wf.jobs({"url": url, "headers": {"X-Api-Key": "k"}, "cookies": {"c": "1"}, "ca_file": "ca.pem"})
    assert wf.statuses() + wf.statuses() == ["new", "unchanged"]
    sent = [
        [bool(request.headers[name]) for name in ("X-Api-Key", "Cookie", "Authorization")]
        for request in home.requests + away.requests
    ]
    assert sent == [[True] * 3] * 4 + [[False] * 3] * 2


def test_data_is_not_sent_on_to_another_host(wf, site, sites):
    away = sites()
    wf.jobs(
        *(
            {"url": site.answer(f"/{status}", status, Location=away.put("/end", "a")), "data": "a=1"}
            for status in (307, 303)
        )
    )
    kept, dropped = wf.results()
    assert ("data to another host" in kept.error, dropped.status) == (True, "new")
    assert [(request.method, request.body) for request in away.requests] == [("GET", b"")]


def test_control_characters_never_reach_the_terminal(wf, site):
    wf.jobs(site.put("/a", "calm"))
    wf()
    site.put("/a", "\x1b]0;title\x07\x9b2J\rover\u202e", kind="text/plain; charset=utf-8")
    for args in ((), ("--test", 1), ("--dump-history", 1), ("--diff", 1)):
        assert "\\x1b]0;title\\x07\\x9b2J\\rover\\u202e" in wf(*args).out


@pytest.mark.parametrize("echoed", ["V4lue%2Ba/b%3D", "V4lue%2ba%2fb%3d", "V4lue\\u002Ba/b=", "V4lue+a\\/b="])
def test_a_secret_is_known_in_its_common_encodings(wf, site, echoed):
    wf.jobs({"url": site.put("/a", f"token {echoed}"), "headers": {"X-Token": "V4lue+a/b="}})
    assert wf("--test", 1).out.startswith("token ${X-Token")


def test_a_long_secret_is_hidden_before_an_error_is_shortened(wf, site):
    token = GIST * 200
    wf.jobs({"url": site.put("/a", token), "headers": {"X-Token": token}, "filters": [{"shellpipe": "cat >&2; false"}]})
    assert wf.one().error.endswith("status 1: ${X-Token}")


def test_a_new_secret_that_stands_in_the_page_is_no_change(wf, site):
    for number, headers in enumerate(({}, {"X-Session": "account-42"})):
        url = site.put("/a.html", f"<p>account-42</p>{number}")
        wf.jobs({"url": url, "headers": headers, "filters": [{"css": "p"}]})
        assert wf.statuses() != ["changed"]


ECHOED = "Zq9_Secret/Value+77=="
ECHOES = {
    "escaped": ("<p>" + "".join(f"&#{ord(char)};" for char in ECHOED), {"kind": "text/html"}, "html2text"),
    "UTF-16": (ECHOED.encode("utf-16"), {}, "strip"),
    "a feed's date": (
        f"<rss><channel><item><title>a</title><pubDate>{ECHOED}</pubDate></item></channel></rss>",
        {},
        "feed",
    ),
    "headers": ("a", {"etag": f'"{ECHOED}"', "kind": f"text/plain; a={ECHOED}"}, "strip"),
}


@pytest.mark.parametrize(
    "keys", [{"headers": {"X-Key": "${KEY}"}}, {"cookie_file": "cookies.txt"}], ids=["variable", "cookie"]
)
@pytest.mark.parametrize(("body", "options", "filter"), ECHOES.values(), ids=ECHOES)
def test_an_echo_in_another_form_or_place_is_neither_shown_nor_stored(
    wf, site, monkeypatch, keys, body, options, filter
):
    monkeypatch.setenv("KEY", ECHOED)
    Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{ECHOED}\n")
    wf.jobs({"url": site.put("/a", body, **options), "filters": [filter], "treat_new_as_changed": True, **keys})
    done = wf()
    seen = done.out + html.unescape(wf.everything_stored().replace(b"\0", b"").decode("latin-1"))
    assert (done.status, "Secret" in seen) == (0, False)


KEY = "Zq9SecretValue77"
ALTERED = {
    "a header": (f"name,{KEY}\na,b", {"csv2text": "{price}"}),
    "a header in UTF-16": (f"name,{KEY}\na,b".encode("utf-16"), {"csv2text": "{price}"}),
    "a link": (f"<p>See <a href='/Files/{KEY}/Report.aspx?Key={KEY}'>the report</a>", "content"),
    "a part": (f"key {KEY}", {"re.sub": "77"}),
}


@pytest.mark.parametrize(("body", "filter"), ALTERED.values(), ids=ALTERED)
def test_an_echo_is_hidden_before_a_filter_alters_it(wf, site, monkeypatch, body, filter):
    monkeypatch.setenv("KEY", KEY)
    wf.jobs({"url": site.put("/a.html", body) + "?k=${KEY}", "filters": [filter], "treat_new_as_changed": True})
    seen = wf().out + wf.everything_stored().decode("latin-1")
    assert "secretvalue" not in seen.lower()


@pytest.mark.parametrize(
    ("value", "body", "filter"),
    [
        ("12345678", '{"id": 12345678, "a": 5}', {"jq": ".a"}),
        (KEY, f"<p id={KEY}>5", {"xpath": f"//*[@id='{KEY}']/text()"}),
    ],
)
def test_a_secret_that_the_filters_need_stays_for_them(wf, site, monkeypatch, value, body, filter):
    monkeypatch.setenv("KEY", value)
    wf.jobs({"url": site.put("/a", body) + "?k=${KEY}", "filters": [filter]})
    assert wf("--test", 1).out == "5\n"


def test_a_filtered_mirror_has_the_echo_as_it_was_served(wf, site, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    wf.jobs({"url": site.put("/a", f" {KEY} ") + "?k=${KEY}", "filters": ["strip"], "file": "out"})
    wf()
    assert Path("out").read_text().strip() == KEY
