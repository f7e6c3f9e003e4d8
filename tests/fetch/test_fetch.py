import base64
import contextlib
import gzip
import itertools
import json
import socket
import ssl
import sys
import threading
import time
import tracemalloc
import zlib
from email.utils import formatdate
from pathlib import Path

import brotli
import psutil
import pytest

from tests.conftest import changes
from tests.server import free_port
from webfresh import __version__
from webfresh.util.text import zstd

OK = b"HTTP/1.1 200 OK\r\n"
TEXT = "".join(f"line {number * 7919 % 10007}\n" for number in range(3000)).encode()
CODINGS = {
    "gzip": gzip.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "deflate": zlib.compress,
}


def endless(start, piece, pause=0):
    def serve(request):
        for part in itertools.islice(itertools.chain([start], itertools.repeat(piece)), 3000):
            request.raw(part, pause=pause)

    return serve


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n", OK + b"Content-Length: 9999\r\n\r\n"])
@pytest.mark.parametrize("secure", [False, True])
def test_a_trickle_ends_on_time(wf, sites, tls, start, secure):
    site = sites(tls if secure else None)
    wf.jobs({"url": site.route("/a", endless(start, b"x", 0.05)), "timeout": 0.3, "ca_file": "ca.pem"})
    assert wf.one().error == "timed out after 0.3 s"


def test_a_name_lookup_that_hangs_ends_on_time(wf, monkeypatch):
    release, ended = threading.Event(), threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: (release.wait(30), ended.set(), [])[-1])
    wf.jobs({"url": "http://silent.test/", "timeout": 0.2})
    assert (wf.one().error, ended.is_set()) == ("timed out after 0.2 s", False)
    release.set()


def test_no_connection_rewrites_the_shared_tls_context(wf, sites, tls, monkeypatch):
    tls.set_alpn_protocols(["http/1.1"])
    real, calls = ssl.SSLContext.set_alpn_protocols, []
    monkeypatch.setattr(ssl.SSLContext, "set_alpn_protocols", lambda *args: calls.append(real(*args)))
    urls = [
        sites(tls).route("/", lambda request: request.reply(request.connection.selected_alpn_protocol())) for _ in "abc"
    ]
    wf.jobs(*({"url": url, "ca_file": "ca.pem", "file": f"{number}.txt"} for number, url in enumerate(urls)))
    assert (wf.statuses(), len(calls), Path("2.txt").read_text()) == (["new"] * 3, 1, "http/1.1")


def test_the_process_exits_after_a_timeout(wf, site):
    wf.jobs({"url": site.route("/a", endless(OK + b"\r\n", b"x", 0.05)), "timeout": "200ms"}, site.put("/b", "b"))
    done = wf.process()
    assert (done.status, done.err) == (1, "")
    assert "timed out" in done.out and "NEW" in done.out


def test_an_endless_body_is_refused(wf, site):
    wf.jobs({"url": site.route("/a", endless(OK + b"\r\n", b"x" * 65536)), "max_size": "1MB"})
    assert wf.one().error == "the body is larger than max_size (1 MB)"


@pytest.mark.parametrize("coding", CODINGS)
def test_a_compression_bomb_is_refused_without_being_held(wf, site, coding):
    wf.jobs(
        {"url": site.answer("/a", 200, CODINGS[coding](bytes(60_000_000)), Content_Encoding=coding), "max_size": "2MB"}
    )
    tracemalloc.start()
    error, peak = wf.one().error, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than max_size" in error
    assert peak < 20_000_000


@pytest.mark.parametrize("coding", CODINGS)
def test_compressed_bodies_whole_cut_and_spoilt(wf, site, coding):
    body = TEXT * 100
    packed = CODINGS[coding](body)
    wf.jobs({"url": site.answer("/a", 200, packed, Content_Encoding=coding), "file": "a", "retries": 0})
    assert wf.one().status == "new"
    site.answer("/a", 200, packed[:-20], Content_Encoding=coding)
    assert wf.one().error == "the body was cut short"
    site.answer("/a", 200, b"plain text, in fact", Content_Encoding=coding)
    assert wf.one().status == "error"
    assert Path("a").read_bytes() == body
    assert site.requests[0].headers["Accept-Encoding"] == "gzip, br, zstd"


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_a_body_of_several_members(wf, site, coding):
    wf.jobs(site.answer("/a", 200, CODINGS[coding](b"one ") + CODINGS[coding](b"two"), Content_Encoding=coding))
    assert wf("--test", 1).out == "one two\n"


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (OK + b"Content-Length: 50\r\n\r\nshort", "cut short"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n", "cut short"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n50\r\nshort", "cut short"),
        (OK + b"Content-Ty", "cut short"),
        (OK + b"Content-Length: 2\r\nContent-Length: 4\r\n\r\nfour", "Content-Length values that differ"),
        (OK + b"Transfer-Encoding: compress, chunked\r\n\r\n0\r\n\r\n", "unknown Transfer-Encoding: compress"),
        (b"", "reset or closed"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
        (b"HTTP/1.1 202 Accepted\r\n\r\n", "not ready"),
        (b"HTTP/1.1 206 Partial Compared\r\n\r\npart", "only a part"),
        (b"HTTP/1.1 302 Found\r\nLocation: /a\r\nConnection: close\r\n\r\n", "too many redirects"),
        (b"HTTP/1.1 302 Found\r\nLocation: file:///etc/hostname\r\n\r\n", "not an http or https URL"),
        (b"HTTP/1.1 302 Found\r\nLocation: http://[oops/\r\n\r\n", "not an http or https URL"),
        (b"HTTP/1.1 404 \x1b[31mgone\r\n\r\n", "HTTP 404 Not Found"),
    ],
)
def test_a_bad_answer_is_named_and_keeps_the_baseline(wf, site, answer, said):
    wf.jobs({"url": site.put("/a", "good", etag=False), "retries": 0})
    wf()
    site.route("/a", lambda request: request.raw(answer))
    assert said in wf.one().error
    site.put("/a", "good")
    assert wf.one().status == "unchanged"


def test_sloppy_headers_and_early_hints(wf, site):
    head = (
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
        + OK
        + b"no colon\nFolded: a\r\n b\r\nContent-Encoding : gzip\r\n\r\n"
    )
    wf.jobs(site.route("/a", lambda request: request.raw(head, gzip.compress(b"text"))))
    assert wf("--test", 1).out == "text\n"
    site.route("/a", endless(OK, b"Again: " + b"x" * 999 + b"\r\n"))
    assert "not valid HTTP" in wf.one().error


def test_a_refused_connection(wf):
    wf.jobs(f"http://127.0.0.1:{free_port()}/")
    assert wf.one().error == "cannot connect: connection refused"


def test_certificates(wf, sites, tls, monkeypatch, recwarn):
    url = sites(tls).put("/a", "a")
    wf.jobs(
        url, {"url": url, "ssl_no_verify": True}, {"url": url, "ca_file": "ca.pem", "ignore_dh_key_too_small": True}
    )
    untrusted, unchecked, trusted = wf.results()
    assert "certificate is not valid" in untrusted.error
    assert (unchecked.status, trusted.status) == ("new", "new")
    assert not [warning for warning in recwarn if "Unverified" in str(warning.message)]
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    assert wf.one(1).status == "new"


def test_a_client_certificate_is_its_jobs_alone(wf, sites, tls, authority):
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path("client.pem")
    job = {"url": sites(tls).put("/a", "a"), "ca_file": "ca.pem", "retries": 0}
    wf.jobs(job | {"client_cert": "client.pem"}, job)
    assert wf.statuses("--max-workers", 1) == ["new", "error"]


def test_one_trust_store_and_one_connection_serve_many_jobs(wf, sites, tls, monkeypatch):
    loads, load = [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *args: loads.append(load(*args)))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    both = sites(tls), sites(tls)
    wf.jobs(*(site.put(f"/{number}", "a") for number in range(5) for site in both))
    for status in ("new", "unchanged"):
        assert set(wf.statuses("--max-per-host", 1)) == {status}
    assert (len(loads), [len({request.port for request in site.requests}) for site in both]) == (2, [2, 2])


def test_a_dropped_keep_alive_connection_is_retried_at_once(wf, site):
    def once_per_connection(request):
        request.reset() if getattr(request, "is_used", False) else request.reply("a")
        request.is_used = True

    wf.jobs(*({"url": site.route(f"/{number}", once_per_connection), "retries": 0} for number in range(3)))
    assert wf.statuses("--max-workers", 1) == ["new"] * 3
    assert len(site.requests) == 5


@pytest.mark.parametrize(
    ("trouble", "keys", "tries", "status"),
    [
        (503, {}, 2, "new"),
        ("reset", {}, 2, "new"),
        (502, {"retries": 0}, 1, "error"),
        (500, {}, 1, "error"),
        (504, {"data": "a"}, 1, "error"),
    ],
)
def test_retries(wf, site, trouble, keys, tries, status):
    def fail_once(request):
        site.put("/a", "a")
        request.reset() if trouble == "reset" else request.reply("", trouble)

    wf.jobs({"url": site.route("/a", fail_once), **keys})
    assert (wf.one().status, len(site.requests)) == (status, tries)


@pytest.mark.parametrize("wait", [lambda: 3600, lambda: formatdate(time.time() + 3600, usegmt=True)])
def test_a_429_pauses_its_host_across_runs(wf, site, sites, clock, wait):
    wf.jobs(site.answer("/a", 429, Retry_After=wait()), site.put("/b", "b"), sites().put("/c", "c"))
    assert wf.statuses("--max-per-host", 1) == ["error", "skipped", "new"]
    site.put("/a", "a")
    first, second, _ = wf.results("--force")
    assert "paused until 20" in first.notice and "paused until 20" in second.notice
    assert len(site.requests) == 1
    clock(3601)
    assert wf.statuses() == ["new", "new", "unchanged"]


def test_a_503_pauses_its_job_for_a_day_at_most(wf, site, clock):
    wf.jobs(site.answer("/a", 503, Retry_After=10**9), site.put("/b", "b"))
    assert wf.statuses() + wf.statuses() == ["error", "new", "skipped", "unchanged"]
    site.put("/a", "a")
    clock(86401)
    assert wf.statuses() == ["new", "unchanged"]


def test_a_permanent_redirect_and_a_410_are_told_once(wf, site):
    site.put("/new", "a")
    wf.jobs(
        site.answer("/moved", 301, Location="/new"),
        site.answer("/gone", 410),
        site.answer("/soon", 302, Location="/moved"),
    )
    first, second = wf().out, wf().out
    assert (
        first.count("NOTICE"),
        f"moved permanently, to {site.origin}/new" in first,
        "gone permanently" in first,
    ) == (2, True, True)
    assert ("NOTICE" in second, "HTTP 410" in second) == (False, True)


def test_what_is_sent(wf, site):
    url = site.put("/a", "a")
    wf.jobs(
        {
            "url": f"{url}?x=1#part",
            "params": {"q": "a b&c", "n": [1, 2]},
            "headers": {"X-Name": "Zoë"},
            "cookies": {"a": "1", "b": "2"},
        },
        {"url": url, "data": {"name": "é", "on": True}},
        {"url": url, "method": "put", "data": {"n": 1, "list": ["x", None]}, "data_as_json": True},
    )
    wf("--max-workers", 1)
    query, form, as_json = site.requests
    assert (query.path, query.headers["Cookie"]) == ("/a?x=1&q=a+b%26c&n=1&n=2", "a=1; b=2")
    assert (query.headers["User-Agent"], query.headers["X-Name"].encode("latin-1").decode()) == (
        f"webfresh/{__version__}",
        "Zoë",
    )
    assert (form.method, form.body, form.headers["Content-Type"]) == (
        "POST",
        b"name=%C3%A9&on=true",
        "application/x-www-form-urlencoded",
    )
    assert (as_json.method, json.loads(as_json.body)) == ("PUT", {"n": 1, "list": ["x", None]})


def test_no_redirects_watches_the_target(wf, site):
    wf.jobs({"url": site.answer("/a", 302, Location="/v1"), "no_redirects": True})
    wf()
    site.answer("/a", 302, Location="/v2")
    assert changes(wf.one()) == ["-Location: /v1", "+Location: /v2"]


def test_cookies_work_along_one_jobs_way_and_reach_no_other(wf, site):
    site.answer("/login", 200, Set_Cookie="first=1")
    site.put("/end", "a")
    wf.jobs(
        {
            "url": site.answer("/a", 302, Location="/end", Set_Cookie="second=2"),
            "initialization_url": f"{site.origin}/login",
            "cookies": {"own": "0"},
        },
        site.put("/other", "b"),
    )
    wf("--max-workers", 1)
    assert [request.headers["Cookie"] for request in site.requests] == [
        "own=0",
        "own=0; first=1",
        "own=0; first=1; second=2",
        None,
    ]


def test_proxies(wf, site, sites, monkeypatch):
    proxy = sites()
    proxy.fallback = lambda request: request.reply("by proxy")
    url = site.put("/a", "direct")
    wf.jobs(
        {"url": url, "proxy": f"http://me:pass@{proxy.host}"},
        {"url": url, "http_proxy": proxy.host},
        {"url": url, "https_proxy": proxy.origin},
    )
    assert [wf("--test", job).out for job in (1, 2, 3)] == ["by proxy\n", "by proxy\n", "direct\n"]
    assert (proxy.requests[0].path, proxy.requests[0].headers["Proxy-Authorization"]) == (url, "Basic bWU6cGFzcw==")
    monkeypatch.setenv("http_proxy", proxy.origin)
    assert wf("--test", 3).out == "by proxy\n"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert wf("--test", 3).out == "direct\n"


def relay(client, port):
    def pump(source, sink):
        with contextlib.suppress(OSError):  # either end may hang up first
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", port)) as server:
        threading.Thread(target=pump, args=(server, client), daemon=True).start()
        pump(client, server)


def test_https_through_a_tunnel_and_through_socks(wf, sites, tls):
    target, tunnel, greeted = sites(tls), sites(), []
    tunnel.fallback = lambda request: request.raw(OK + b"\r\n") or relay(request.connection, target.server.server_port)

    def socks():
        with listener.accept()[0] as client:
            greeted.append(client.recv(16)[0])
            client.sendall(b"\5\0")
            port = int.from_bytes(client.recv(64)[-2:])
            client.sendall(b"\5\0\0\1" + bytes(6))
            relay(client, port)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=socks, daemon=True).start()
        job = {"url": target.put("/a", "a"), "ca_file": "ca.pem"}
        wf.jobs(
            job | {"https_proxy": tunnel.origin}, job | {"proxy": f"socks5://127.0.0.1:{listener.getsockname()[1]}"}
        )
        assert wf.statuses() == ["new", "new"]
    assert (tunnel.requests[0].method, greeted) == ("CONNECT", [5])


def test_logins_from_netrc_and_from_the_url(wf, site):
    Path("netrc").write_text("machine 127.0.0.1 login net password rc\n")
    wf.jobs(site.put("/a", "a"), f"http://me:p%40ss@{site.host}/a")
    wf("--max-workers", 1)
    assert [base64.b64decode(request.headers["Authorization"][6:]) for request in site.requests] == [
        b"net:rc",
        b"me:p@ss",
    ]


@pytest.mark.parametrize(
    ("key", "value", "answer"),
    [
        ("ignore_http_error_codes", "404, 5xx", b"HTTP/1.1 500 Oops\r\n\r\n"),
        ("ignore_connection_errors", True, b""),
        ("ignore_incomplete_reads", True, OK + b"Content-Length: 9\r\n\r\nx"),
        ("ignore_too_many_redirects", True, b"HTTP/1.1 302 Found\r\nLocation: /a\r\n\r\n"),
        ("ignore_timeout_errors", True, None),
    ],
)
def test_ignored_errors(wf, site, key, value, answer):
    url = site.route("/a", lambda request: time.sleep(1) if answer is None else request.raw(answer))
    wf.jobs({"url": url, key: value, "retries": 0, "timeout": 0.2 if answer is None else 20})
    done = wf()
    assert (done.status, done.out, wf.one().status) == (0, "", "skipped")


def test_empty_as_transient(wf, site):
    wf.jobs({"url": site.put("/a", ""), "empty_as_transient": True, "retries": 0})
    assert wf.one().error == "the body is empty"


def test_local_files(wf, home):
    Path("a b.txt").write_text("one")
    wf.jobs((home / "a b.txt").as_uri(), "file:a b.txt", (home / "missing").as_uri(), home.as_uri())
    assert wf.statuses() == ["new", "new", "error", "error"]
    Path("a b.txt").write_text("two")
    assert changes(wf.one(1)) == ["-one", "+two"]


def test_commands(wf):
    wf.jobs(
        {"command": "echo out; echo err >&2", "stderr": "stdout"},
        {"command": "echo out; echo err >&2", "stderr": "fail"},
        {"command": "echo why >&2; exit 3"},
        {"command": "sleep 60 & sleep 60", "timeout": 0.2},
        {"command": "yes", "max_size": "1kB"},
    )
    assert wf("--test", 1).out == "out\nerr\n"
    assert [result.error for result in wf.results()] == [
        None,
        "the command wrote to stderr: err",
        "the command exited with status 3: why",
        "timed out after 0.2 s",
        "the command wrote more than max_size (1 kB)",
    ]


def test_a_descendant_that_escapes_cannot_hold_a_command_open(wf):
    code = "import os, time; os.setsid(); open('pid', 'w').write(str(os.getpid())); time.sleep(60)"
    wf.jobs({"command": f'{sys.executable} -c "{code}" & echo hi', "timeout": 1})
    assert wf.one().error == "timed out after 1 s"
    escaped = psutil.Process(int(Path("pid").read_text()))
    assert escaped.status() != psutil.STATUS_ZOMBIE
    escaped.kill()
