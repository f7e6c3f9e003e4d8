import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.fetch.test_http_standards import text_of
from webfresh.errors import CheckError
from webfresh.fetch.browser import interception
from webfresh.fetch.http import cookie_file

FILE = """\
# Netscape HTTP Cookie File

#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\tfirst/secret+value
127.0.0.1\tFALSE\t/\tFALSE\t4102444800.5\tempty\t
127.0.0.1\tFALSE\t/\tFALSE\t1\texpired\t1
127.0.0.1\tFALSE\t/\tTRUE\t\tsecure\t1
127.0.0.1\tFALSE\t/admin\tFALSE\t0\tadmin\t1
.bank.test\tTRUE\t/\tFALSE\t0\tbank\t1
"""
SAVED_AS = {
    "clean": FILE.encode(),
    "no header": FILE.partition("\n\n")[2].rstrip().encode(),
    "windows": FILE.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": FILE.encode("utf-16"),
    "spaces": FILE.replace("\t\t", "\t0\t").replace("\t", "   ").replace("FALSE", "false").encode(),
}


@pytest.fixture(autouse=True)
def file(home):
    Path("cookies.txt").write_text(FILE)
    return Path("cookies.txt")


def fetched(url, **keys):
    return text_of(url, cookie_file="cookies.txt", **keys)


def sent(request):
    return sorted(filter(None, (request.headers["Cookie"] or "").split("; ")))


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_url_gets_its_cookies_however_the_file_was_saved(site, file, form):
    file.write_bytes(SAVED_AS[form])
    fetched(site.put("/a", "a"))
    assert (sent(site.requests[0]), file.read_bytes()) == (["empty=", "login=first/secret+value"], SAVED_AS[form])


@pytest.mark.parametrize(
    "text", ['[{"name": "login", "value": "hunter22"}]', "login=hunter22", "a\tb\tc\td\te\tf\thunter22"]
)
def test_another_format_is_named_and_not_shown(site, file, text):
    file.write_text(f"# Cookies\n{text}")
    with pytest.raises(CheckError, match=r"cookies.txt:2 is not a cookie in the Netscape format") as caught:
        fetched(site.origin)
    assert "hunter22" not in str(caught.value)


def test_only_the_jobs_site_gets_or_sets_cookies(site, file):
    hosts = ["shop.test", "www.shop.test", "img.www.shop.test", "bank.test", "myshop.test"]
    file.write_text("".join(f"{host}\tFALSE\t/\tFALSE\t0\tof\t{host}\n" for host in hosts if host[:3] != "img"))

    def tour(request):
        following = hosts[len(site.requests) :]
        location = f"http://{following[0]}/" if following else None
        request.reply("a", 302 if following else 200, Location=location, Set_Cookie="of=new")

    site.fallback = tour
    fetched("http://shop.test/", proxy=site.origin)
    assert list(map(sent, site.requests)) == [["of=shop.test"], ["of=www.shop.test"], [], [], []]
    kept = {line.split()[0]: line.split()[-1] for line in file.read_text().splitlines()}
    assert kept == dict.fromkeys(hosts[:3], "new") | {host: host for host in hosts[3:]}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_renewed_cookie_is_kept_privately(site, file, host):
    file.write_text(FILE.replace("127.0.0.1", host))
    url = site.answer("/a", 200, "a", Set_Cookie="login=zweité; Path=/; HttpOnly".encode().decode("latin-1"))
    for _ in range(2):
        fetched(url.replace("127.0.0.1", host))
    assert sent(site.requests[1]) == ["empty=", "login=zweité".encode().decode("latin-1")]
    lines = file.read_text("utf-8").splitlines()
    assert (lines[0], lines[-1]) == (FILE.splitlines()[0], FILE.splitlines()[-1])
    assert (lines[2], file.stat().st_mode & 0o777) == (f"#HttpOnly_{host}\tFALSE\t/\tFALSE\t0\tlogin\tzweité", 0o600)


@pytest.mark.parametrize("attribute", ["Domain=127.0.0.1", "Max-Age=3600.0"])
def test_a_cookie_with_an_odd_attribute_is_renewed_in_place(site, file, attribute):
    fetched(site.answer("/a", 200, "a", Set_Cookie=f"login=second; Path=/; {attribute}"))
    assert [line.split()[-1] for line in file.read_text().splitlines() if "\tlogin" in line] == ["second"]


def test_a_cookie_that_the_site_deletes_is_gone(site, file):
    fetched(site.answer("/a", 200, "a", Set_Cookie="login=; Path=/; Max-Age=0"))
    assert "login" not in file.read_text()


def test_a_cookie_with_a_tab_cannot_spoil_the_file(site, file):
    url = site.answer("/a", 200, "a", Set_Cookie="odd=a\tb")
    assert (fetched(url), fetched(url), "odd" in file.read_text()) == ("a", "a", False)


def test_a_file_that_cannot_be_written_is_told_and_the_page_is_checked(site, caplog):
    os.mkdir(".cookies.txt.lock")
    assert fetched(site.answer("/a", 200, "a", Set_Cookie="login=second")) == "a"
    assert "the login may not last" in caplog.text


def test_processes_and_threads_lose_none_of_each_others_cookies(file):
    code = """if True:
        import sys, threading
        from webfresh.fetch.http.cookie_file import Cookie, save
        for number in range(15):
            new = [Cookie("a.test", False, "/", f"{sys.argv[1]}{number}", "1")]
            threading.Thread(target=save, args=("cookies.txt", "http://a.test/", [], new)).start()
    """
    for child in [subprocess.Popen([sys.executable, "-c", code, name]) for name in "abc"]:
        child.wait()
    assert len(cookie_file.load("cookies.txt", "http://a.test/")) == 45


def test_echoed_values_are_neither_shown_nor_stored_nor_a_change(wf, site):
    def echo(request):
        old, new = sent(request)[1].partition("=")[2], f"renewed/secret+{len(site.requests)}"
        request.reply(f"{old} {quote(new, safe='')} {json.dumps(new)}", Set_Cookie=f"login={new}", ETag=f'"{new}"')

    wf.jobs({"url": site.route("/a", echo), "cookie_file": "cookies.txt", "treat_new_as_changed": True, "file": "copy"})
    first = wf("--verbose")
    assert Path("copy").read_text().startswith("first/secret+value")
    assert ("${cookie login}" in first.out, "secret" in first.out + first.err) == (True, False)
    assert (wf.one().status, b"secret" in wf.everything_stored()) == ("unchanged", False)


def test_a_body_that_waits_on_disk_is_redacted_too(site, monkeypatch):
    monkeypatch.setattr("webfresh.fetch.bodies._HELD", 1)
    assert fetched(site.put("/a", "first/secret+value")) == "${cookie login}"


def test_a_browsers_cookies_go_the_same_way(file):
    given = interception.load_cookies("cookies.txt", "http://www.bank.test/")
    held = [given[0] | {"value": "a-renewed-session"}, given[0] | {"domain": "tracker.test"}]
    secrets = interception.save_cookies("cookies.txt", "http://www.bank.test/", given, held)
    assert file.read_text() == FILE.replace("bank\t1", "bank\ta-renewed-session")
    assert secrets.redact("a-renewed-session") == "${cookie bank}"
