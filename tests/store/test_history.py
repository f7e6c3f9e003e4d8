import os
import signal
import sqlite3
import threading
from pathlib import Path

import pytest

import webfresh
from tests.conftest import changes
from tests.server import eventually
from webfresh.store import locks

PAGE = "<h1>{}</h1><p>{}</p>"


def select(url, selector, **keys):
    return {"url": url, "filters": [{"css": selector}, "html2text"], **keys}


def texts(job=1):
    with webfresh.History(webfresh.load()) as history:
        return [version.text for version in history.versions(job)]


def test_a_b_a_is_two_changes_and_errors_add_nothing(wf, site):
    wf.jobs(site.origin + "/a")
    seen = []
    for body in ("A", "A", "B", None, "B", "A"):
        site.put("/a", body) if body else site.answer("/a", 500, "oops")
        seen += wf.statuses()
    assert seen == ["new", "unchanged", "changed", "error", "unchanged", "changed"]
    assert texts() == ["A", "B", "A"]


def test_the_same_text_in_another_encoding_is_no_change(wf, site):
    wf.jobs(site.put("/a", "café\n"))
    wf()
    for body, kind in (
        (b"caf\xe9\r\n", "text/plain; charset=iso-8859-1"),
        ("café\n".encode("utf-16"), "text/plain"),
        (b"\xef\xbb\xbfcaf\xc3\xa9\n", "text/plain"),
    ):
        site.put("/a", body, kind=kind)
        assert wf.statuses() == ["unchanged"]


def test_the_encoding_key_beats_a_wrong_header(wf, site):
    wf.jobs({"url": site.put("/a", "привет".encode("koi8-r"), kind="text/plain; charset=utf-8"), "encoding": "KOI8-R"})
    assert wf("--test", 1).out == "привет\n"


def test_binary_content_is_compared_by_hash(wf, site):
    wf.jobs(site.put("/a", b"\x89PNG\0one"))
    wf()
    site.put("/a", b"\x89PNG\0other")
    assert [line.partition(", SHA-256 ")[0] for line in changes(wf.one())] == ["-8 bytes", "+10 bytes"]


def test_only_the_newest_versions_are_kept(wf, site):
    wf.config(database={"max_snapshots": 3})
    for number in range(5):
        wf.jobs(site.put("/a", str(number)))
        wf()
    assert texts() == ["2", "3", "4"]


def test_renaming_reordering_and_sharing_a_url(wf, site):
    url = site.put("/a.html", PAGE.format("head", "text"))
    wf.jobs(select(url, "h1", name="one"))
    wf()
    wf.jobs(select(url, "p"), select(url, "h1", name="renamed", headers={"X": "y"}))
    assert wf.statuses() == ["new", "unchanged"]
    site.put("/a.html", PAGE.format("head", "more"))
    wf.jobs(select(url, "h1"), select(url, "p", name="named"))
    head, text = wf.results()
    assert (head.status, changes(text)) == ("unchanged", ["-text", "+more"])


def test_a_job_that_is_away_keeps_its_history_from_a_newcomer(wf, site):
    url = site.put("/a.html", PAGE.format("head", "text"))
    for jobs in ([select(url, "h1")], [site.put("/b", "b")], [select(url, "p")]):
        wf.jobs(*jobs)
        assert wf.statuses() == ["new"]
    site.put("/a.html", PAGE.format("news", "text"))
    wf.jobs(select(url, "p"), select(url, "h1"))
    assert wf.statuses() == ["unchanged", "changed"]


def test_two_files_on_one_database_each_see_a_change(wf, site):
    url = site.put("/a.html", PAGE.format("head", "text"))
    wf.jobs(select(url, "h1"), path="a.yaml")
    wf.jobs(select(url, "p"), path="b.yaml")
    wf.jobs(select(url, "p"), path="c.yaml")

    def run_each():
        return [wf.one("--jobs", name, "--database", "shared.db").status for name in "abc"]

    assert run_each() == ["new", "new", "unchanged"]
    site.put("/a.html", PAGE.format("news", "more"))
    assert run_each() == ["changed"] * 3


def test_an_id_survives_a_url_edit(wf, site):
    first, second = site.put("/a", "a", etag='"1"'), site.put("/b", "b", etag='"1"')
    for job, status in (
        ({"url": first}, "new"),
        ({"url": first, "id": "x"}, "unchanged"),
        ({"url": second, "id": "x"}, "new"),
    ):
        wf.jobs(job)
        assert wf.one().status == status


def test_an_edited_filter_acts_on_a_304_and_is_no_change(wf, site):
    url = site.put("/a.html", PAGE.format("head", "text"))
    wf.jobs(select(url, "h1"))
    wf()
    wf.jobs(select(url, "p"))
    result = wf.one()
    assert (result.status, result.not_modified, texts()) == ("unchanged", True, ["# head", "text"])


def test_a_real_change_shows_through_an_edited_filter(wf, site):
    url = site.put("/a.html", PAGE.format("head", "text"))
    wf.jobs(select(url, "h1"))
    wf()
    wf.jobs(select(site.put("/a.html", PAGE.format("news", "more")), "p"))
    assert changes(wf.one()) == ["-text", "+more"]


def test_a_selector_mended_for_a_new_page_is_compared_with_the_old_text(wf, site):
    wf.jobs(select(site.put("/a.html", "<p>same</p>"), "p"))
    wf()
    wf.jobs(select(site.put("/a.html", "<div>same</div>"), "div"))
    assert wf.statuses() == ["unchanged"]


def test_the_same_body_is_not_filtered_again(wf, site):
    wf.jobs({"url": site.put("/a", "a", etag=False), "filters": [{"shellpipe": "echo ran >> log; cat"}]})
    assert wf.statuses() + wf.statuses() == ["new", "unchanged"]
    assert Path("log").read_text() == "ran\n"


def test_the_database_is_private(wf, site, home):
    wf.jobs(site.put("/a", "a"))
    wf()
    assert {path.stat().st_mode & 0o777 for path in home.glob("jobs.webfresh.db*")} == {0o600}


def foreign(path):
    os.unlink(path)
    sqlite3.connect(path).executescript("CREATE TABLE other (a)").connection.close()


def newer(path):
    sqlite3.connect(path).executescript("PRAGMA user_version = 99").connection.close()


def damaged(path):
    data = Path(path).read_bytes()
    Path(path).write_bytes(data[:8192] + b"\xff" * 12288 + data[20480:])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (foreign, "not a webfresh"),
        (newer, "newer webfresh"),
        (damaged, "damaged"),
        (lambda path: Path(path).write_text("notes" * 99), "not a webfresh"),
    ],
)
def test_a_database_that_is_not_right_is_refused_untouched(wf, site, spoil, said):
    wf.jobs(site.put("/a", "a"))
    wf()
    spoil("jobs.webfresh.db")
    before = Path("jobs.webfresh.db").read_bytes()
    done = wf()
    assert (done.status, said in done.err, len(site.requests)) == (2, True, 1)
    assert Path("jobs.webfresh.db").read_bytes() == before


def test_a_second_run_waits_then_gives_up_and_readers_never_wait(wf, site, monkeypatch):
    release = threading.Event()
    wf.jobs(site.route("/a", lambda request: release.wait(20) and request.reply("a")))
    first = wf.start()
    eventually(lambda: site.requests)
    assert "waiting" in wf("--list").out
    with monkeypatch.context() as patch:
        patch.setattr(locks, "LOCK_WAIT", 0.1)
        assert wf().status == 3
    threading.Timer(0.3, release.set).start()
    assert (wf.statuses(), first.wait()) == (["unchanged"], 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_promptly_and_keeps_what_is_finished(wf, site, number):
    release = threading.Event()
    hung = site.route("/hung", lambda request: release.wait(60))
    wf.jobs(site.put("/a", "a"), {"url": hung, "timeout": 0}, {"command": "test -e second || sleep 60"})
    child = wf.start("--json")
    assert '"new"' in child.stdout.readline()
    eventually(lambda: site.asked("/hung"))
    child.send_signal(number)
    assert child.communicate(timeout=10) == ("", "")
    assert child.returncode == 128 + number
    release.set()
    site.put("/hung", "b")
    Path("second").touch()
    assert wf.statuses() == ["unchanged", "new", "new"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("これは日本語のページです。価格と在庫をお知らせします。", "shift_jis"),
        ("Это страница на русском языке, и цена изменилась.", "cp1251"),
    ],
)
def test_an_undeclared_legacy_encoding_is_read(wf, site, text, encoding):
    wf.jobs(site.put("/a", text.encode(encoding)))
    assert wf("--test", 1).out == text + "\n"
