"""A database that 1.0.0 wrote: see format1/make.py."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import webfresh
from tests.conftest import changes
from tests.store.format1.make import serve
from webfresh import filters
from webfresh.model.browser import RenderRecord
from webfresh.store import migrations
from webfresh.util.fingerprints import fingerprint_of
from webfresh.util.text import pack, unpack

FORMAT_1 = Path(__file__).with_name("format1")
CHANGED = ["text", "head", "news id", "feed", "price", "browser"]


@pytest.fixture
def old(wf, site, monkeypatch):
    shutil.copy(FORMAT_1 / "jobs.yaml", ".")
    shutil.copyfile(FORMAT_1 / "history.sqlite", "jobs.webfresh.db")
    Path("config/webfresh").mkdir(parents=True)
    shutil.copy(FORMAT_1 / "config.yaml", "config/webfresh")
    Path("mirror.bin").write_bytes(b"\0binary")
    for name, value in {"PROXY": site.origin, "HOOK": site.answer("/hook", 200), "TOKEN": "a-real-secret"}.items():
        monkeypatch.setenv(name, value)
    serve(site, 2)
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


def test_a_kill_during_the_migration_loses_nothing(old, wf):
    before = histories()
    kill = "import os; from webfresh.store import migrations; migrations._page = lambda _: os._exit(9)"
    assert subprocess.run([sys.executable, "-c", f"{kill}; from webfresh.cli import main; main([])"]).returncode == 9
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        wf.sql("SELECT parent FROM jobs")
    assert (histories(), {each.status for each in plain(wf).values()}) == (before, {"unchanged"})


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
