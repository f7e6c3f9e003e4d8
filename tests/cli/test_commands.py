import json
import os
import pty
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml

import webfresh
from tests.conftest import COMMAND, changes, python

FEED = "<rss><channel><title>News</title><item><title>a</title></item></channel></rss>"


@pytest.fixture
def three_versions(wf, site, clock):
    """A job named a, changed each day, the last time today."""
    clock(-3 * 86400)
    for body in ("one", "two", "three"):
        clock(86400)
        wf.jobs(
            {"name": "a", "url": site.put("/a", body), "tags": ["x"], "every": "1h"},
            {"name": "b", "url": site.origin + "/b"},
        )
        wf()


def test_json_has_exactly_one_line_for_each_job(wf, site):
    wf.jobs({"name": "a", "url": site.put("/a", "a")}, {"url": site.origin + "/b", "enabled": False})
    done = wf.process("--json")
    assert json.loads(done.out.splitlines()[1]) == {
        "index": 1, "name": "a", "location": site.origin + "/a", "status": "new", "not_modified": False,
        "http_status": 200, "summary": None, "diff": None, "entries": None, "error": None, "notice": None,
    }  # fmt: skip
    assert (len(done.out.splitlines()), done.err, wf().out) == (2, "", "")


def test_output_that_cannot_be_written_loses_no_change(wf, site):
    for number, flags in enumerate(((), ("--json",))):
        wf.jobs(site.put("/a", "before"))
        wf()
        site.put("/a", f"after {number}")
        reader, writer = os.pipe()
        os.close(reader)
        done = wf.process(*flags, stdout=writer)
        os.close(writer)
        assert (done.status, done.err, f"+after {number}" in wf().out) == (141, "", True)


def test_choosing_jobs(wf, site):
    wf.jobs(
        {"name": "Alpha", "url": site.put("/a", "a"), "tags": "x, y"},
        {"id": "beta", "url": site.put("/b", "b")},
        site.put("/c", "c"),
    )
    for args, indexes in (
        (["alpha", 3], [1, 3]),
        ([site.origin + "/b"], [2]),
        ([-1, "--force", "beta"], [2, 3]),
        (["--tags", "Y"], [1]),
    ):
        assert [result.index for result in wf.results(*args)] == indexes
    assert [
        wf(*args).status
        for args in ([4], ["Alpa"], ["--tags", "z"], ["--nonsense"], ["--list", "--errors"], ["--max-workers", 0])
    ] == [2] * 6
    assert "does not support --smtp-login" in wf("--smtp-login").err


def test_test_stores_nothing(wf, site):
    wf.jobs({"url": site.put("/a", " a "), "filter": "strip", "file": "mirror"}, site.origin + "/b")
    assert (wf("--test-filter", 1).out, wf("--test", 2).status, os.listdir()) == ("a\n", 1, ["jobs.yaml"])


@pytest.mark.usefixtures("three_versions")
def test_list_and_errors(wf):
    good, bad = map(json.loads, wf("--list", "--json").out.splitlines())
    assert (good["state"], good["last_change"] < good["next_check"], bad["state"], bad["error"]) == (
        "ok",
        True,
        "error",
        "HTTP 404 Not Found",
    )
    assert [
        len(wf(*args).out.splitlines())
        for args in (["--list"], ["--errors"], ["--list-jobs", "^a"], ["--list", "--tags", "x"])
    ] == [4, 3, 2, 2]


@pytest.mark.usefixtures("three_versions")
def test_diff_by_version_and_date(wf):
    yesterday = date.today() - timedelta(days=1)
    for args, expected in (
        ([], "-two +three"),
        ([1], "-one +three"),
        ([1, 2], "-one +two"),
        ([-2, yesterday], "-one +two"),
        (["36h"], "-one +three"),
    ):
        assert " ".join(wf("--diff", "a", *args).out.splitlines()[-2:]) == expected
    assert [wf("--diff", *args).status for args in (["a", 9], ["a", "2027-13-01"], ["b"])] == [2, 2, 1]
    assert wf("--dump-history", "a").out.splitlines()[1::2] == ["one", "two", "three"]
    assert [wf("--test-differ", "a", *count).out.count("CHANGED") for count in ([], [1])] == [2, 1]


@pytest.mark.usefixtures("three_versions")
@pytest.mark.parametrize(
    ("args", "said", "left", "then"),
    [
        (["--delete-snapshot", "a"], "1 version of a (number 3)", [1, 2], ["-two", "+three"]),
        (["--rollback-database", "36h"], "2 versions of a (2 to 3)", [1], ["-one", "+three"]),
        (["--clean-database", 2], "1 version of a (number 1)", [2, 3], None),
        (["--gc-cache"], "2 versions of a (1 to 2)", [3], None),
    ],
)
def test_upkeep_says_what_it_will_remove_and_asks(wf, args, said, left, then):
    declined = wf.process(*args)
    assert (declined.status, said in declined.out, len(wf.sql("SELECT * FROM versions"))) == (1, True, 3)
    assert wf(*args, "--yes").status == 0
    assert [number for (number,) in wf.sql("SELECT number FROM versions")] == left
    result = wf.one("a")
    assert (result.diff and changes(result)) == then


@pytest.mark.usefixtures("three_versions")
def test_only_gc_forgets_a_job_that_is_gone(wf, site):
    wf.jobs(site.put("/other", "x"))
    wf(), wf("--clean-database", "--yes")
    assert len(wf.sql("SELECT * FROM versions")) == 4
    assert f"all history of {site.origin}/a" in wf("--gc-database", "-y").out
    assert len(wf.sql("SELECT * FROM versions")) == 1


def test_change_location(wf, site):
    old, new = site.put("/old", "one"), site.put("/new", "two")
    Path("jobs.yaml").write_bytes(f"# {old}\r\nurl: {old}\r\n---\r\nname: b\r\nurl: '{old}'  # moved\r\n".encode())
    wf()
    assert wf("--change-location", "b", "nonsense", "--yes").status == 2
    assert wf("--change-location", "b", new, "--yes").status == 0
    assert (
        Path("jobs.yaml").read_bytes()
        == f"# {old}\r\nurl: {old}\r\n---\r\nname: b\r\nurl: '{new}'  # moved\r\n".encode()
    )
    assert wf.statuses() == ["unchanged", "new"]


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/feed", FEED, {"name": "News", "filters": ["feed"]}),
        ("/a.json", '{"a": 1}', {"filters": ["format-json"]}),
        (
            "/a.html",
            "<title>A: b</title><link rel=alternate type=application/rss+xml href=/feed><p>text",
            {"name": "A: b", "filters": ["content"]},
        ),
        (
            "/map.xml",
            "<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'><url><loc>http://a.test/</loc></url></urlset>",
            {"filters": ["items"]},
        ),
        ("/a.txt", "text", {}),
        ("/lines.json", '{"a": 1}\n{"a": 2}', {}),
    ],
)
def test_add_picks_filters(wf, site, path, body, expected):
    url = site.put(path, body)
    out = wf("--add", url).out
    assert (yaml.safe_load(Path("jobs.yaml").read_text()), len(site.requests)) == ({"url": url, **expected}, 1)
    assert (f"{site.origin}/feed" in out) == (path in ("/a.html", "/feed"))
    assert "Nothing added" in wf("--add", url).out
    assert wf("--add", site.origin + "/missing").status == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "before",
    [
        "# mine é\nurl: http://a.test/ # why",
        "  - uri: http://a.test/\r\n    file: x\r\n",
        "[http://a.test/]\n",
        "- http://a.test/\n---\n",
        "http://a.test/\n...\n",
    ],
)
def test_add_leaves_the_rest_byte_for_byte(wf, site, before, encoding):
    Path("jobs.yaml").write_bytes(before.encode(encoding))
    assert wf("--add", site.put("/feed", FEED)).status == 0
    assert Path("jobs.yaml").read_bytes().startswith(before.encode(encoding))
    assert [job.name for job in webfresh.load().jobs] == ["http://a.test/", "News"]


def test_editing_checks_before_saving(wf, monkeypatch, home):
    wf.jobs("http://a.test/")
    before = Path("jobs.yaml").read_text()
    monkeypatch.setattr("tempfile.tempdir", str(home))
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "cp typed")
    Path("typed").write_text("urll: http://b.test/")
    done = wf("--edit-jobs")
    assert (done.status, Path("jobs.yaml").read_text()) == (2, before)
    assert "jobs.yaml:1: unknown key" in done.err and Path(done.err.split()[-1]).read_text().startswith("urll")
    Path("typed").write_text("url: http://b.test/")
    assert (wf("--edit").status, wf("--edit-config").status, Path("jobs.yaml").read_text()) == (
        0,
        2,
        "url: http://b.test/",
    )
    Path("typed").write_text("max_workers: 3")
    assert (wf("--edit-config").status, Path("config/webfresh/config.yaml").exists()) == (0, True)


def test_a_terminal_gets_colour_a_progress_bar_and_a_summary(wf, site):
    wf.jobs(site.put("/a", "one"))
    wf()
    site.route("/a", lambda request: time.sleep(1.2) or request.reply("two"))
    ours, theirs = pty.openpty()
    subprocess.run(
        [COMMAND], stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}, check=True
    )
    os.close(theirs)
    shown = b""
    while b"changed." not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    assert b"\x1b[32mtwo" in shown and b"0/1" in shown and b"1 job in " in shown


def test_demo_help_version_and_features(wf):
    demo = wf.process("--demo")
    assert (demo.status, demo.out.count("200  new"), demo.out.count(" 304 "), "+34.95 EUR" in demo.out) == (
        0,
        3,
        3,
        True,
    )
    version = subprocess.run(
        [sys.executable, "-m", "webfresh", "--version"], capture_output=True, text=True, check=True
    )
    assert version.stdout == f"webfresh {webfresh.__version__}\n"
    assert "--max-workers N" in wf("--help").out and "html2text" in wf("--features").out


def test_heavy_things_are_imported_only_when_used(wf, site):
    wf.jobs({"url": site.put("/feed", FEED), "filters": ["feed"]})
    wf()
    loaded = set(python("import sys; from webfresh.cli import main; main([]); print(*sys.modules)").split())
    heavy = {
        "playwright",
        "lxml",
        "apprise",
        "jinja2",
        "rich",
        "rapidfuzz",
        "psutil",
        "asyncio",
        "w3lib",
        "distributed",
    }
    assert ("requests" in loaded, loaded & heavy) == (True, set())
    assert "requests" not in python("import sys, webfresh; webfresh.load(); print(*sys.modules)").split()


def test_the_demo_reports_only_the_changes_that_it_announces(wf):
    changed = [line.split()[1] for line in wf("--demo").out.splitlines() if line.startswith("CHANGED")]
    assert changed == ["Kettle", "Releases"]


@pytest.mark.parametrize("name", ["jobs.yml", "jobs.yaml.txt"])
def test_a_misnamed_job_file_is_pointed_out(wf, name):
    Path(name).write_text("url: http://a.test/\n")
    done = wf("--test")
    assert (done.status, f"./{name} is not read" in done.err) == (2, True)
