"""Where servers stretch HTTP, webfresh does what browsers and curl do."""

import gzip
import hashlib
import os
import re
import shutil
import ssl
import subprocess
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import webfresh
from tests.conftest import need
from webfresh.errors import CheckError
from webfresh.fetch.http import compression
from webfresh.fetch.http.response import content_type

TEXT = b"".join(b"line %d\n" % number for number in range(3000))


def text_of(url, **keys):
    return webfresh.preview(webfresh.build([{"url": url, **keys}], database="unused").jobs[0])


def test_only_the_user_agent_and_preferences_follow_a_redirect_to_another_host(site, sites):
    www, headers = sites(), {"Accept": "text/html", "accept-language": "fr", "X-Key": "k"}
    text_of(site.answer("/", 301, Location=www.put("/", "a")), useragent="Mine/1", headers=headers)
    sent = www.requests[0].headers
    assert [sent[name] for name in ("User-Agent", *headers)] == ["Mine/1", "text/html", "fr", None]


@pytest.mark.parametrize("layers", [1, 2])
def test_a_gz_file_is_mirrored_packed(wf, site, layers):
    packed = gzip.compress(TEXT)
    url = site.put("/x.gz", packed if layers == 1 else gzip.compress(packed), Content_Encoding="gzip")
    wf.jobs({"url": url, "file": "x.gz"})
    wf()
    assert Path("x.gz").read_bytes() == packed


@given(st.binary(max_size=60), st.integers(1, 30))
def test_bodies_may_come_in_any_pieces(data, size):
    def pieces(whole):
        return (whole[at : at + size] for at in range(0, len(whole), size))

    packed = gzip.compress(b"a" + data)
    assert b"".join(compression.as_gzip_file(pieces(packed), "gzip")) == packed
    with pytest.raises(CheckError, match="cut short"):
        list(compression.as_gzip_file(pieces(packed[:-1]), "gzip"))
    for wbits in (15, -15):
        assert b"".join(compression.decompressed(pieces(zlib.compress(data, wbits=wbits)), "deflate")) == data


def digest_guard(request, algorithm="SHA-256", realm="The Shop"):
    def hashed(*parts):
        name = algorithm.removesuffix("-sess").replace("-", "", 1).replace("-", "_").lower()
        return hashlib.new(name, ":".join(parts).encode()).hexdigest()

    got = dict(re.findall(r'(\w+)="?([^",]*)', request.headers["Authorization"] or ""))
    secret, target = hashed("me", realm, "hunter22"), hashed(request.command, request.path)
    if algorithm.endswith("-sess"):
        secret = hashed(secret, "n0nce=", got.get("cnonce", ""))
    if got.get("response") == hashed(secret, "n0nce=", got.get("nc", ""), got.get("cnonce", ""), "auth", target):
        return request.reply("inside")
    offers = (
        f'Digest realm="{realm.encode().decode("latin-1")}", nonce="n0nce=", qop="auth-int, auth", algorithm={each}'
        for each in ("NEW", algorithm)
    )
    return request.reply("", 401, WWW_Authenticate=f'Negotiate, {", ".join(offers)}, Basic realm="other"')


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256", "SHA-512-256", "MD5-sess", "SHA-512-256-sess"])
def test_a_digest_challenge_is_answered(site, algorithm):
    site.fallback = lambda request: digest_guard(request, algorithm, "Läden 店")
    assert text_of(f"http://me:hunter22@{site.host}/a b;v=2?c=1", data="d=1") == "inside"


def test_a_digest_challenge_is_answered_once_and_only_at_home(site, sites):
    other = sites()
    site.fallback = other.fallback = digest_guard
    site.answer("/away", 302, Location=other.origin)
    for url in (f"http://me:wrong@{site.host}/", f"http://me:hunter22@{site.host}/away"):
        with pytest.raises(CheckError, match="401"):
            text_of(url)
    assert (len(site.asked("/")), [request.headers["Authorization"] for request in other.requests]) == (2, [None])


def test_the_pages_of_each_answer_a_digest_challenge(wf, site):
    site.fallback = digest_guard
    site.put("/map.xml", f"<urlset><url><loc>{site.origin}/a</loc></url></urlset>")
    wf.jobs({"url": f"http://me:hunter22@{site.host}/map.xml", "filters": ["items"], "each": {"filters": ["strip"]}})
    wf()
    assert site.asked("/a")[-1].status == 200
    assert b"hunter22" not in wf.everything_stored()


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (
            b"Transfer-Encoding: gzip, chunked",
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(gzip.compress(b"four")), gzip.compress(b"four")),
        ),
        (b"Transfer-Encoding: gzip", gzip.compress(b"four")),
        (b"Content-Length: 4\r\nContent-Length: 4, 4", b"four"),
    ],
    ids=range(3),
)
def test_a_rare_framing_is_read(site, head, body):
    assert text_of(site.route("/a", lambda it: it.raw(b"HTTP/1.1 200 OK\r\n%s\r\n\r\n%s" % (head, body)))) == "four"


def test_a_connection_that_was_asked_to_close_is_not_used_again(site):
    def linger(request):
        request.reply("", 307, Location=site.answer("/b", 200, "b"))
        request.rfile.read(1)  # it closes only once the client does, or speaks again

    assert text_of(site.route("/a", linger), data="a=1") == "b"


def test_a_server_that_closes_each_connection_gets_its_tls_session_back(wf, sites, tls):
    site = sites(tls)
    resumed = []

    def serve(request):
        resumed.append(request.connection.session_reused)
        request.reply("a", Connection="close")

    site.fallback = serve
    wf.config(max_per_host=1)
    wf.jobs(*({"url": f"{site.origin}/{number}", "ca_file": "ca.pem"} for number in range(3)))
    assert (wf.statuses(), resumed) == (["new"] * 3, [False, True, True])


def test_an_unverified_tls_session_serves_no_job_that_verifies(wf, sites, tls):
    url = sites(tls).answer("/a", 200, "a", Connection="close")
    wf.config(max_per_host=1)
    wf.jobs({"url": url, "ssl_no_verify": True}, {"url": url})
    assert wf.statuses() == ["new", "error"]


def test_ssl_cert_dir(sites, tls, monkeypatch):
    os.mkdir("certs")
    shutil.copy("ca.pem", "certs")
    subprocess.run([need(shutil.which("openssl")), "rehash", "certs"], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", f"missing{os.pathsep}certs")
    assert text_of(sites(tls).put("/", "a")) == "a"


def test_no_proxy_with_an_address_and_port(site, sites, monkeypatch):
    proxy, other = sites(), sites()
    proxy.fallback = lambda request: request.reply("by proxy")
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    monkeypatch.setenv("NO_PROXY", f"a.test, {site.host}")
    assert [text_of(each.put("/", "direct")) for each in (site, other)] == ["direct", "by proxy"]


def test_the_advice_for_an_incomplete_chain_works(sites, tls, authority):
    issuer, context = authority.create_child_ca(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    leaf = issuer.issue_cert("127.0.0.1")
    Path("leaf.pem").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    context.load_cert_chain("leaf.pem")
    url = sites(context).put("/", "a")
    with pytest.raises(CheckError, match=r"chain is incomplete.*ca_file"):
        text_of(url, ca_file="ca.pem")
    issuer.cert_pem.write_to_path("issuer.pem")
    assert text_of(url, ca_file="issuer.pem") == "a"


def redirect(site, *targets):
    lines = b"".join(b"Location: %s\r\n" % target for target in targets)
    return site.route("/", lambda request: request.raw(b"HTTP/1.1 302 Found\r\nConnection: close\r\n%s\r\n" % lines))


@pytest.mark.parametrize(
    ("targets", "path"), [([b"/caf\xe9"], "/caf%E9"), (["/café".encode()], "/caf%C3%A9"), ([b"/a,b"] * 2, "/a,b")]
)
def test_a_location_is_read_as_browsers_read_it(site, targets, path):
    site.put(path, "there")
    assert text_of(redirect(site, *targets)) == "there"


def test_locations_that_differ_are_an_error(site):
    with pytest.raises(CheckError, match="several Location headers"):
        text_of(redirect(site, b"/a", b"/b"))


@pytest.mark.parametrize(
    ("merged", "expected"),
    [
        ("text/plain; charset=koi8-r, text/html", "text/html"),
        ("text/html; charset=koi8-r, text/html", "text/html; charset=koi8-r"),
        ("text/html; charset=koi8-r, text/html; charset=utf-8", "text/html; charset=utf-8"),
        ('text/html; a="b,c/d", */*, nonsense', 'text/html; a="b,c/d"'),
    ],
)
def test_of_several_content_types_the_last_valid_one_counts(merged, expected):
    assert content_type(merged) == expected


def test_the_charset_of_the_second_content_type_is_used(site):
    types = b"Content-Type: text/plain; charset=koi8-r\r\nContent-Type: text/plain; charset=utf-8\r\n"
    assert text_of(site.route("/", lambda request: request.raw(b"HTTP/1.1 200 OK\r\n%s\r\n\xc3\xa9" % types))) == "é"
