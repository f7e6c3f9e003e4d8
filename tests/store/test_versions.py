"""Every version is kept, and can be shown, searched, exported and backed up."""

import csv
import hashlib
import json
import os
import random
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import webfresh
from tests.server import eventually
from webfresh.store import search
from webfresh.store.database import Database

DAY = 86400
DATABASE = "jobs.webfresh.db"


@pytest.fixture
def serve(wf, site):
    """Checks one job once for each body."""

    def run(*bodies, path="/a.html", **keys):
        for body in bodies:
            wf.jobs({"name": "Terms", "url": site.put(path, body), **keys})
            list(webfresh.run(webfresh.load(config=config())))

    return run


def config():
    return next(Path().glob("config/webfresh/config.yaml"), None)


def history():
    return webfresh.History(webfresh.load())


def texts():
    with history() as past:
        return [version.text for version in past.versions(1)]


def editions(count, lines):
    """Of a text that hardly compresses, with one line edited in each."""
    rng = random.Random(0)
    text = [rng.randbytes(39).hex() for _ in range(lines)]
    for number in range(count):
        text[rng.randrange(lines)] = f"edit {number}"
        yield "\n".join(text)


def hits(wf, *args):
    lines = wf("--json", "--search", *args).out.splitlines()
    return [(hit["version"], hit["appeared"]) for hit in map(json.loads, lines)]


def test_sixty_edits_to_a_large_page_are_kept_in_little_room(serve):
    first, *later = bodies = list(editions(61, 3000))
    serve(first, path="/a")
    before = os.path.getsize(DATABASE)
    serve(*later, path="/a")
    assert (texts() == bodies, os.path.getsize(DATABASE) - before < 600_000) == (True, True)


@pytest.mark.parametrize("number", [1, 2, 4])
def test_a_damaged_row_takes_no_other_version(wf, serve, number):
    bodies = list(editions(5, 50))
    serve(*bodies, path="/a")
    wf.sql("UPDATE versions SET content = x'28b52ffd00' WHERE number = ?", number)
    bodies[number - 1] = ""
    assert (texts(), "damaged" in wf("--show", 1, number).err) == (bodies, True)


def test_past_its_budget_a_job_loses_originals_first_and_says_so_once(wf, site):
    wf.config(database={"max_job_size": "60kB"})
    said = ""
    for number in range(12):
        body = f"<p>{number}</p><!-- {random.Random(number).randbytes(10_000).hex()} -->"
        wf.jobs({"url": site.put("/a.html", body), "filters": ["html2text"]})
        said += wf().out
    with history() as past:
        originals = [version.has_original for version in past.versions(1)]
    assert (len(originals), originals[-1], sum(originals) < 6, said.count("max_job_size")) == (12, True, True, 1)


def test_figures_outlast_their_versions(wf, serve):
    wf.config(database={"max_snapshots": 2})
    serve("9", "3", "7", "8", path="/a", filters=["number"])
    wf("--export", "out")
    (table,) = Path("out").glob("*/figures.csv")
    assert [row["value"] for row in csv.DictReader(table.read_text().splitlines())] == ["9.0", "3.0", "7.0", "8.0"]


def test_a_version_is_shown_by_number_or_as_of_a_time(wf, serve, clock):
    for body in "abc":
        serve(body, path="/a")
        clock(2 * DAY)
    assert [wf("--show", "Terms", *which).out for which in ([], [1], [-1], ["3d"], ["5d"])] == list("cabba")
    for which, words in ((4, "no version 4"), ("2001-01-01", "begins later"), ("soon", "expected a time")):
        done = wf("--show", "Terms", which)
        assert (done.status, words in done.err) == (2, True)


def test_the_original_is_the_bytes_that_were_served_less_secrets(wf, site, monkeypatch):
    monkeypatch.setenv("KEY", "a-real-secret")
    bodies = [b"<p>caf\xe9 %d</p>\r\n<!-- a-real-secret -->" % number for number in (1, 2)]
    for body in bodies:
        final = site.put("/new", body, kind="text/html; charset=iso-8859-1")
        wf.jobs({"url": site.answer("/a", 302, Location=final), "headers": {"X": "${KEY}"}, "filters": ["html2text"]})
        wf()
    out, _ = wf.start("--show", 1, 1, "--original", text=False).communicate()
    assert out == bodies[0].replace(b"a-real-secret", b"${KEY}")
    facts = json.loads(wf("--show", 1, 1, "--json").out)
    assert (facts["url"], facts["status"], facts["sha256"]) == (final, 200, hashlib.sha256(bodies[0]).hexdigest())


def test_a_mirror_keeps_no_copies(serve):
    serve(b"\0one", b"\0two", path="/a", file="mirror")
    with history() as past:
        assert [past.original(1, number) for number in (1, 2)] == [None, None]


@pytest.mark.parametrize("words", ["RÜCKGABE", "ückg", "返品", "品", "ВОЗВРАТ и", '"x" or', "%"])
def test_a_search_tells_when_words_came_and_went(wf, serve, words):
    having = 'Die Rückgabe, 商品の返品, возврат\nи "x" OR 5%'
    serve("before", having, f"{having}\nmore", "after", path="/a")
    assert hits(wf, words) == [(4, False), (2, True)]


@pytest.mark.parametrize("name", ["content", "html2text"])
@pytest.mark.parametrize("words", ["see the policy for more", "a.test/rules"])
def test_a_search_reads_through_links_and_emphasis_and_finds_their_addresses(wf, serve, name, words):
    serve("<p>None", "<p><i>See</i> <a href=http://a.test/rules>the policy</a> for more", filters=[name])
    assert (hits(wf, words), "the policy for more http" in wf("--search", words).out) == ([(2, True)], True)


def test_the_index_names_every_version_that_a_reading_of_all_would(wf, serve, monkeypatch):
    rng = random.Random(2)
    text = rng.choices("abcd é\n", k=600)
    bodies = []
    for _ in range(25):
        for at in rng.sample(range(500), 2):
            text[at : at + rng.randrange(30)] = rng.choices("abcd é\n", k=rng.randrange(30))
        bodies.append("".join(text))
    serve(*bodies, path="/a")
    for name, value in {"_FEW": 1, "_COMMON": 50, "_FIRST_PAGE": 5}.items():
        monkeypatch.setattr(search, name, value)
    with history() as past:
        known = ["", *map(search.folded, texts())]
        for _ in range(200):
            needle = (
                search.folded(rng.choice(bodies)[rng.randrange(400) :][: rng.choice((1, 2, 3, 5, 9, 30, 70))]) or "a"
            )
            counts = [each.count(needle) for each in known]
            expected = [number for number in range(len(known) - 1, 0, -1) if counts[number] != counts[number - 1]]
            assert [hit.version for hit in past.search(needle)] == expected
    assert wf.sql("SELECT count(*) FROM edits WHERE size IS NULL") == [(0,)]


def test_a_backup_made_under_a_watch_can_be_restored(wf, site):
    editions = iter(range(10**6))
    wf.jobs({"url": site.route("/a", lambda request: request.reply(str(next(editions)))), "every": "50ms"})
    watch = wf.start("--watch")
    threading.Thread(target=watch.stdout.read, daemon=True).start()
    eventually(lambda: len(texts()) > 1)
    assert wf("--backup", "backup.db").status == 0
    backed_up = len(texts())
    eventually(lambda: len(texts()) > backed_up)
    watch.kill()
    watch.wait()
    for path in Path().glob(f"{DATABASE}*"):  # as the manual says
        path.unlink()
    shutil.copy("backup.db", DATABASE)
    restored = texts()
    assert (1 < len(restored) <= backed_up, wf.sql("PRAGMA integrity_check")) == (True, [("ok",)])
    assert f"-{restored[-1]}" in wf.one("--force").diff


@pytest.mark.parametrize("target", ["jobs.yaml", DATABASE, ".", "no/such/folder"])
def test_a_backup_replaces_nothing_else(wf, serve, target):
    serve("a")
    assert (wf("--backup", target).status, texts()) == (2, ["a"])


def test_an_idle_watch_leaves_the_file_whole_by_itself(wf, site):
    wf.jobs({"url": site.put("/a", "text"), "every": "1d"})
    wf.start("--watch")

    def copied():
        shutil.copy(DATABASE, "copy.db")
        return wf("--show", 1, "--database", "copy.db").out

    eventually(lambda: site.requests)
    assert eventually(copied) == "text"


def test_no_checkpoint_runs_while_another_process_may_commit(serve):
    """That is when SQLite before 3.51.3 can lose the commit."""
    serve("a")
    with closing(Database(DATABASE, "shared")) as own, closing(sqlite3.connect(DATABASE)) as other:
        own.query("PRAGMA busy_timeout = 0")
        own.query("UPDATE jobs SET title = 'in the log'")
        other.execute("BEGIN IMMEDIATE")
        own.checkpoint()
        assert (own.value("PRAGMA wal_autocheckpoint"), stored_in_the_file("in the log")) == (0, False)
        other.rollback()
        own.checkpoint()
        assert stored_in_the_file("in the log")


def stored_in_the_file(text):
    with closing(sqlite3.connect(f"file:{DATABASE}?immutable=1", uri=True)) as connection:
        return connection.execute("SELECT title FROM jobs").fetchall() == [(text,)]


def test_an_export_has_each_version_and_no_formula(wf, serve):
    pages = [f"<p>{text}</p>" for text in ("=1+2", "@A1; +7")]
    serve(*pages, name="../../=x", filters=["html2text", {"re.sub": "^$"}])
    wf.sql("UPDATE versions SET value = 1")
    assert wf("--export", "out").status == 0
    folder = Path("out", json.loads(Path("out/index.json").read_text())[0]["folder"])
    versions = json.loads((folder / "index.json").read_text())["versions"]
    assert (folder.parent.name, [(folder / each["text"]).read_text() for each in versions]) == ("out", texts())
    assert [(folder / each["original"]).read_text() for each in versions] == pages
    with open(folder / "figures.csv", newline="") as table:
        assert [row["text"] for row in csv.DictReader(table)] == ["'=1+2", "'@A1;' +7"]


def test_an_export_leaves_a_folder_of_other_files_alone(wf, serve):
    serve("a")
    assert (wf("--export", ".").status, Path("index.json").exists()) == (2, False)


def test_a_page_of_each_is_named_as_a_job_is(wf, site):
    page = site.origin + "/p.html"
    wf.jobs(
        {"url": site.put("/map", f"<urlset><url><loc>{page}</loc></url></urlset>"), "filters": ["items"], "each": True}
    )
    for word in ("first", "second"):
        site.put("/p.html", f"<main><p>The {word} text</p></main>")
        wf()
    assert wf("--show", page, 1).out.strip() == "The first text"
    assert hits(wf, "second", page) == [(2, True)]
    for name in (page, 1):
        dumped = [json.loads(line) for line in wf("--dump-history", name, "--json").out.splitlines()]
        assert [each["number"] for each in dumped if each["location"] == page] == [1, 2]
    for action in ("--diff", "--test", "--test-differ", "--changes"):
        assert "second" in wf(action, page).out
    for name in (page, f"{site.origin}/map: {page}"):
        assert "is a page of job 1" in wf("--delete", name, "--yes").err


@pytest.mark.parametrize(("days", "expected"), [(29, ["a", "b"]), (31, ["b"])])
def test_a_deleted_job_has_its_history_back_for_30_days(wf, serve, clock, days, expected):
    serve("a")
    wf("--delete", 1, "--yes")
    clock(days * DAY)
    serve("b")
    assert texts() == expected


def test_erasing_leaves_nothing_in_the_file(wf, serve):
    serve("a private word", "another")
    wf("--search", "word")
    wf("--delete", 1, "--yes")
    assert wf("--erase", "Terms", "--yes").status == 0
    assert [path for path in Path().glob(f"{DATABASE}*") if b"private" in path.read_bytes()] == []


def test_a_url_that_becomes_anothers_keeps_both_histories_apart(wf, site):
    kettle, toaster = site.put("/kettle", "80 EUR"), site.put("/toaster", "30 EUR")
    wf.jobs(*({"url": url, "filters": ["number"]} for url in (toaster, kettle)))
    wf()
    wf("--change-location", 2, toaster, "--yes")
    assert (wf().out, wf.statuses()) == ("", ["unchanged"] * 2)
    with history() as past:
        assert [[each.value for each in past.versions(job)] for job in (1, 2)] == [[30], [80, 30]]


def test_an_alert_waits_until_there_is_room_to_note_that_it_was_sent(wf, site, monkeypatch):
    wf.config(channels={"hook": site.answer("/hook", 200)})
    wf.jobs(site.put("/a", "a"))
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20_000))
        assert ("is full" in wf().err, site.asked("/hook")) == (True, [])
    wf()
    assert len(site.asked("/hook")) == 1
