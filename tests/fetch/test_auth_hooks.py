"""Auth classes and transport adapters from a hooks file."""

import base64
import threading
from pathlib import Path

import pytest
import spnego

from tests.conftest import changes

HOOKS = """
import io
import requests
from requests_ntlm import HttpNtlmAuth

def bearer(token):
    def sign(request):
        request.headers["Authorization"] = f"Bearer {token[::-1]}"
        return request
    return sign

def fetched_from(url):
    return lambda request: bearer(requests.get(url).text)(request)

class Marking(requests.adapters.HTTPAdapter):
    def add_headers(self, request, **_):
        request.headers["Marked"] = "yes"

class Offline(requests.adapters.BaseAdapter):
    def send(self, request, **_):
        response = requests.Response()
        response.status_code, response.url, response.request, response.raw = 200, request.url, request, io.BytesIO(b"x" * 50)
        return response
    def close(self):
        pass

AUTH = {"ntlm": HttpNtlmAuth, "digest": requests.auth.HTTPDigestAuth, "bearer": bearer, "fetched": fetched_from}
"""


@pytest.fixture
def hooked(wf):
    def run(*jobs, adapters="{}"):
        Path("hooks.py").write_text(f"{HOOKS}\nADAPTERS = {adapters}")
        wf.jobs(*jobs)
        return wf.results("--hooks", "hooks.py")

    return run


def ntlm_guard(request):
    """As IIS does, it signs in the connection, for which there is one handler."""
    context = vars(request).setdefault("ntlm", spnego.server(protocol="ntlm", options=spnego.NegotiateOptions.use_ntlm))
    token = (request.headers["Authorization"] or "").removeprefix("NTLM ")
    challenge = context.step(base64.b64decode(token)) if token and not context.complete else b""
    if context.complete:
        return request.reply(f"hello {context.client_principal}")
    return request.reply("who?", 401, WWW_Authenticate=f"NTLM {base64.b64encode(challenge).decode()}".strip())


@pytest.mark.parametrize("keys", [{}, {"data": "a=1"}], ids=["GET", "POST"])
def test_ntlm_signs_in_only_its_own_jobs_connections(hooked, wf, sites, tls, monkeypatch, keys):
    Path("users").write_text("TOWN:me:hunter22")
    monkeypatch.setenv("NTLM_USER_FILE", "users")
    monkeypatch.setenv("PASSWORD", "hunter22")
    site = sites(tls)
    site.fallback = ntlm_guard
    wf.config(max_per_host=2)
    auth = {"ntlm": {"username": "TOWN\\me", "password": "${PASSWORD}"}}
    jobs = [{"url": f"{site.origin}/{number}", "ca_file": "ca.pem", **keys} for number in range(6)]
    results = hooked(*(job | {"auth": auth} for job in jobs[:4]), *jobs[4:])
    assert [each.http_status for each in results] == [200] * 4 + [401] * 2


def test_a_class_that_keeps_its_state_by_thread_works(hooked, site):
    from tests.fetch.test_http_standards import digest_guard

    site.fallback = lambda request: digest_guard(request, "MD5")
    offer = 'Digest realm="The Shop", nonce="n0nce=", qop="auth"'
    site.route(
        "/a", lambda it: site.fallback(it) if it.headers["Authorization"] else it.reply("", 401, WWW_Authenticate=offer)
    )
    auth = {"digest": {"username": "me", "password": "hunter22"}}
    assert hooked({"url": f"{site.origin}/a", "auth": auth})[0].status == "new"


def test_auth_goes_to_the_jobs_own_origin_only(hooked, site, sites):
    other = sites()
    hooked({"url": site.answer("/a", 302, Location=other.put("/b", "b")), "auth": {"bearer": {"token": "cba"}}})
    assert [each.requests[0].headers["Authorization"] for each in (site, other)] == ["Bearer abc", None]


def test_a_token_that_the_site_echoes_is_not_stored(hooked, wf, site):
    url = site.route("/a", lambda request: request.reply(request.headers["Authorization"]))
    job = {"url": url, "auth": {"bearer": {"token": "1234-5678"}}, "treat_new_as_changed": True}
    assert changes(hooked(job)[0]) == ["+Bearer ${auth}"]
    assert b"8765-4321" not in wf.everything_stored()


def test_a_class_that_hangs_ends_at_the_timeout(hooked, site):
    released = threading.Event()
    auth = {"fetched": {"url": site.route("/token", lambda _: released.wait())}}
    (result,) = hooked({"url": site.put("/a", "a"), "auth": auth, "timeout": 0.2})
    released.set()
    assert result.error == "timed out after 0.2 s"


def test_a_class_that_fails_is_named(hooked, site):
    (result,) = hooked({"url": site.put("/a", "a"), "auth": {"bearer": {"token": 5}}})
    assert result.error == "auth bearer: TypeError: 'int' object is not subscriptable"


@pytest.mark.parametrize(
    ("auth", "said"),
    [("ntlmm", "did you mean 'ntlm'"), ({"ntlm": {"username": "me"}}, "'password'"), (["ntlm"], "expected one name")],
)
def test_a_mistake_in_auth_is_found_when_the_file_is_read(wf, auth, said):
    Path("hooks.py").write_text(HOOKS)
    wf.jobs({"auth": auth, "url": "http://a.test/"})
    error = wf("--hooks", "hooks.py", "--list").err
    assert error.startswith("jobs.yaml:") and said in error


def test_an_adapter_serves_its_prefix_but_no_job_that_is_only_redirected_there(hooked, site, sites):
    urls = [site.put("/api/a", "a"), site.put("/b", "b"), sites().answer("/c", 302, Location=site.put("/api/c", "c"))]
    hooked(*({"url": url} for url in urls), adapters=f"{{'{site.origin}/API/': Marking}}")
    assert [each.path for each in site.requests if each.headers["Marked"]] == ["/api/a"]


def test_an_adapter_gets_the_jobs_authority_and_gives_304s(hooked, sites, tls):
    job = {"url": sites(tls).put("/a", "a"), "ca_file": "ca.pem"}
    hooked(job, adapters="{'https://': Marking}")
    assert hooked(job, adapters="{'https://': Marking}")[0].not_modified


def test_an_adapter_needs_no_urllib3_and_keeps_to_max_size(hooked, site):
    jobs = [{"url": f"{site.origin}/{size}", "max_size": size} for size in (50, 49)]
    assert [each.status for each in hooked(*jobs, adapters=f"{{'{site.origin}': Offline}}")] == ["new", "error"]
    assert not site.requests
