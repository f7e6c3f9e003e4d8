"""Databases that 1.0.0 and 2.0.1 wrote: see make.py in format1 and format2."""

import gzip
import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import webfresh
from tests.conftest import changes
from tests.store.format1.make import serve
from tests.store.format2 import make as format2
from webfresh import filters
from webfresh.model.browser import RenderRecord
from webfresh.store import migrations
from webfresh.store.database import Database
from webfresh.util.fingerprints import fingerprint_of
from webfresh.util.text import pack, unpack

FORMAT_1 = Path(__file__).with_name("format1")
FORMAT_2 = FORMAT_1.with_name("format2")
CHANGED = ["text", "head", "news id", "feed", "price", "browser"]


def put_in_place(folder, site, monkeypatch):
    shutil.copy(folder / "jobs.yaml", ".")
    shutil.copyfile(folder / "history.sqlite", "jobs.webfresh.db")
    Path("config/webfresh").mkdir(parents=True)
    shutil.copy(folder / "config.yaml", "config/webfresh")
    Path("mirror.bin").write_bytes(b"\0binary")
    for name, value in {"PROXY": site.origin, "HOOK": site.answer("/hook", 200), "TOKEN": "a-real-secret"}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def old(wf, site, monkeypatch):
    put_in_place(FORMAT_1, site, monkeypatch)
    serve(site, 2)
    return site


@pytest.fixture
def second(wf, site, monkeypatch):
    put_in_place(FORMAT_2, site, monkeypatch)
    format2.serve(site, 2)
    return site


def histories():
    with webfresh.History(jobs := webfresh.load(config="config/webfresh/config.yaml")) as history:
        return {job.name: [(each.kind, each.text) for each in history.versions(job)] for job in jobs.jobs}


def plain(wf):
    return {result.name: result for result in wf.results(*range(1, 8))}


def test_it_is_read_without_being_touched(old, wf):
    found = histories()
    assert found["text"] == [("new", "line\nedition 1\n"), ("changed", "line\nedition 2\n")]
    assert [name for name, versions in found.items() if len(versions) == 2] == CHANGED
    assert len(wf("--changes", "2020-01-01").out.splitlines()) == len(CHANGED)
    assert Path("jobs.webfresh.db").read_bytes() == (FORMAT_1 / "history.sqlite").read_bytes()


def test_history_stays_whole(old, wf):
    before = histories()
    plain(wf)
    assert {name: versions[: len(before[name])] for name, versions in histories().items()} == before
    assert wf.sql("PRAGMA user_version") == [(3,)]


def test_validators_still_give_304_except_for_pages_that_may_lead_elsewhere(old, wf):
    found = plain(wf)
    assert {each.status for each in found.values()} == {"unchanged"}
    assert [name for name, each in found.items() if not each.not_modified] == ["head", "story", "news id", "price"]


def test_a_new_body_with_the_same_content_is_no_change(old, wf):
    old.put("http://site.test/page.html", "<h1>Head 2</h1><!-- new --><p>Story 123456</p>")
    assert {each.status for each in plain(wf).values()} == {"unchanged"}


def test_frames_that_are_now_read_are_no_change(old, wf, browser):
    assert wf.one("browser").status == "unchanged"
    assert (old.requests[0].status, "In a frame" in histories()["browser"][-1][1]) == (304, True)


def test_a_short_cut_that_was_verified_without_frames_is_not_taken():
    page = migrations._page(pack(msgspec.msgpack.encode({"earned": True})))
    assert not msgspec.msgpack.decode(unpack(page), type=RenderRecord).verified


def test_real_changes_are_reported(old, wf):
    serve(old, 3)
    found = plain(wf)
    assert [name for name, each in found.items() if each.status == "changed"] == CHANGED[:-1]
    assert [entry["title"] for entry in found["feed"].entries] == ["Entry 4"]
    assert changes(found["news id"]) == ["-# Head 2", "+# Head 3"]


def test_pending_alerts_arrive_and_a_known_error_is_not_sent_again(old, wf):
    wf("missing"), wf("missing")
    events = [event for request in old.asked("/hook") for event in json.loads(request.body)["events"]]
    assert [(event["status"], event["name"]) for event in events] == [("changed", name) for name in CHANGED]


def test_a_request_that_was_edited_before_the_upgrade_is_sent_whole(old, wf, monkeypatch):
    monkeypatch.setenv("TOKEN", "another-secret")
    assert (wf.one("text").status, old.requests[0].status) == ("unchanged", 200)


def test_a_new_field_with_a_default_changes_no_fingerprint():
    before = msgspec.defstruct("Keys", [("a", int, 0)])
    after = msgspec.defstruct("Renamed", [("new", dict, {}), ("a", int, 0)])
    assert fingerprint_of(before(1)) == fingerprint_of(after(a=1)) != fingerprint_of(after(a=2))


@pytest.mark.parametrize(("text", "status"), [(b"one", "unchanged"), (b"two", "changed")])
def test_a_gz_mirror_that_was_stored_unpacked_changes_only_with_its_content(wf, site, monkeypatch, text, status):
    wf.jobs({"url": site.put("/x.gz", b"one"), "file": "x.gz"})
    with monkeypatch.context() as patch:
        patch.setattr(filters, "__version__", "1.0.0")
        wf()
    site.put("/x.gz", packed := gzip.compress(text), Content_Encoding="gzip")
    assert (wf.one().status, Path("x.gz").read_bytes()) == (status, packed)


def test_format_2_stays_whole_and_raises_no_false_alert(second, wf):
    before = histories()
    assert {each.status for each in wf.results("--force")} == {"unchanged"}
    assert {name: versions[: len(before[name])] for name, versions in histories().items()} == before
    assert "a minor change" in wf("--dump-history", "teasers").out
    assert [hit.name for hit in wf.results("--search", "for 10 days") if not hit.appeared] == [
        "whole", "terms", "site: http://site.test/terms.html",
    ]  # fmt: skip


def test_format_2_keeps_its_pending_alerts_and_misses_no_change(second, wf):
    pending = len(wf.sql("SELECT 1 FROM outbox"))
    format2.serve(second, 3)
    changed = [each.name for each in wf.results("--force") if each.status == "changed"]
    events = [event["name"] for request in second.asked("/hook") for event in json.loads(request.body)["events"]]
    assert (pending, sorted(events)) == (8, sorted(changed * 2))


# Opens the database to write. It dies after so many steps of SQLite, or may make no file larger than so many bytes.
UPGRADE = """
import itertools, os, resource, sys
from webfresh.errors import DatabaseError
from webfresh.store import database, locks

def upgrade(path, steps, size):
    connect, count = locks.connect, itertools.count()
    def doomed(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA cache_size = 2")  # so that the log has pages that are not committed
        connection.set_progress_handler(lambda: next(count) == steps and os._exit(9), 10)
        return connection
    locks.connect = doomed
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    try:
        database.Database(path, "exclusive").close()
    except DatabaseError:
        os._exit(2)
    os._exit(0)

for trial in sys.argv[1:]:
    path, steps, size = trial.split()
    print(os.waitstatus_to_exitcode(os.waitpid(os.fork() or upgrade(path, int(steps), int(size)), 0)[1]), flush=True)
"""


def contents(path):
    Database(path, "exclusive").close()
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2], ids=["1", "2"])
@pytest.mark.parametrize("mishap", ["kill", "full disk"])
def test_a_migration_that_is_cut_short_anywhere_loses_nothing(folder, mishap):
    rng = random.Random(1)
    limits = [f"{rng.randrange(1500)} -1" if mishap == "kill" else f"-1 {rng.randrange(250_000)}" for _ in range(25)]
    paths = [shutil.copyfile(folder / "history.sqlite", f"{number}.db") for number in range(len(limits))]
    trials = [f"{path} {limit}" for path, limit in zip(paths, limits, strict=True)]
    ends = subprocess.run([sys.executable, "-c", UPGRADE, *trials], capture_output=True, text=True).stdout.split()
    assert (len(ends), set(ends)) == (len(trials), {"0", "9" if mishap == "kill" else "2"})
    expected = contents(shutil.copyfile(folder / "history.sqlite", "undisturbed.db"))
    assert [path for path in paths if contents(path) != expected] == []
