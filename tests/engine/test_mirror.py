import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import pytest
import yaml

from tests.conftest import COMMAND, need

BYTES = bytes(range(256)) * 8


def identity(path):
    status = os.stat(path)
    return status.st_mtime_ns, status.st_ino


@pytest.mark.parametrize("body", [BYTES, b"", b"caf\xe9\r\n", BYTES * 1000], ids=["binary", "empty", "text", "large"])
def test_exact_bytes_touched_only_when_they_differ(wf, site, body):
    Path("lists").mkdir()
    wf.jobs({"url": site.put("/a", body, etag=False), "file": "out/a.bin"}, path="lists/jobs.yaml")
    assert wf.statuses("--jobs", "lists/jobs.yaml") == ["new"]
    mirror = Path("lists/out/a.bin")
    before = identity(mirror)
    assert wf.statuses("--jobs", "lists/jobs.yaml") == ["unchanged"]
    assert (mirror.read_bytes(), identity(mirror)) == (body, before)
    site.put("/a", body + b"!")
    assert wf.statuses("--jobs", "lists/jobs.yaml") == ["changed"]
    assert (mirror.read_bytes(), os.listdir("lists/out")) == (body + b"!", ["a.bin"])


def test_a_file_that_is_right_already_is_left_alone(wf, site):
    Path("a").write_text("same")
    before = identity("a")
    wf.jobs({"url": site.put("/a", "same"), "file": "a"})
    assert (wf.one().status, identity("a")) == ("new", before)


def test_filtered_text_and_an_edited_filter(wf, site):
    url = site.put("/a.html", "<h1>Head</h1><p>Text</p>")
    wf.jobs({"url": url, "file": "a", "filters": [{"css": "p"}, "html2text"]})
    wf()
    assert Path("a").read_text() == "Text"
    wf.jobs({"url": url, "file": "a", "filters": [{"css": "h1"}, "html2text"]})
    assert (wf.one().status, Path("a").read_text()) == ("unchanged", "# Head")


@pytest.mark.parametrize("keys", [{}, {"filters": ["strip"]}, {"every": "1d"}])
def test_restored_when_missing_or_altered(wf, site, keys):
    wf.jobs({"url": site.put("/a", "right"), "file": "a", **keys})
    wf()
    os.unlink("a")
    assert (wf.one().status, Path("a").read_text()) == ("unchanged", "right")
    before = os.stat("a")
    Path("a").write_text("wrong")
    os.utime("a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (wf.one().status, Path("a").read_text()) == ("unchanged", "right")


def test_left_alone_on_an_error(wf, site):
    Path("out").mkdir()
    wf.jobs({"url": site.put("/a", "good"), "file": "out/a", "retries": 0})
    wf()
    site.route("/a", lambda request: request.raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n", BYTES * 1000))
    assert wf.one().error == "the body was cut short"
    assert (Path("out/a").read_text(), os.listdir("out")) == ("good", ["a"])


def test_replacing_keeps_mode_and_link(wf, site):
    Path("real").write_text("old")
    os.chmod("real", 0o750)
    os.utime("real", (1, 1))
    os.symlink("real", "link")
    wf.jobs({"url": site.put("/a", "new"), "file": "link"})
    wf()
    assert (os.readlink("link"), Path("real").read_text(), os.stat("real").st_mode & 0o777) == ("real", "new", 0o750)
    assert os.stat("real").st_mtime > 1


def test_a_file_that_cannot_be_written_loses_no_change(wf, site):
    wf.jobs({"url": site.put("/a", "one"), "file": "a"})
    wf()
    os.unlink("a")
    os.mkdir("a")
    site.put("/a", "two")
    assert "not a regular file" in wf.one().error
    os.rmdir("a")
    assert wf.one().status == "changed"


def test_a_large_download_is_not_held_in_memory(wf, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 120000000\r\n\r\n"
    wf.jobs({"url": site.route("/a", lambda request: request.raw(head, *[b"x" * 1_000_000] * 120)), "file": "a"})
    tracemalloc.start()
    status, peak = wf.one().status, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, os.path.getsize("a")) == ("new", 120_000_000)
    assert peak < 20_000_000
    os.unlink("a")


def test_urls_without_a_job_file(wf, site):
    first, second = site.put("/a", "a", etag='"7"'), site.put("/b", "b")
    assert wf.statuses(first, second) == ["new", "new"]
    assert wf.one(second).not_modified
    assert wf(first, "-o", "a.txt").status == 0
    assert (wf.one("-o", "a.txt", first).not_modified, Path("a.txt").read_text()) == (True, "a")
    assert wf(first, second, "-o", "x").status == 2
    (entry,) = yaml.safe_load(wf(first, "-o", "a.txt", "--metadata").out)
    assert list(entry) == ["name", "uri", "etag", "date", "hash", "checked", "file"]
    assert (entry["etag"], entry["hash"][:8], entry["file"]) == ('"7"', "ca978112", os.path.abspath("a.txt"))


def test_make_rebuilds_only_what_changed(site):
    for name in "ab":
        site.put(f"/{name}", name)
    Path("Makefile").write_text(
        f"all: a.out b.out\n%.out: %.txt\n\t@echo built $@; cp $< $@\n"
        f"a.txt b.txt: %.txt: FORCE\n\t@{COMMAND} {site.origin}/$* -o $@ >/dev/null\nFORCE:\n"
    )

    def make():
        done = subprocess.run([need(shutil.which("make")), "-sj2"], capture_output=True, text=True, check=True)
        return sorted(done.stdout.split("\n")[:-1])

    assert (make(), make()) == (["built a.out", "built b.out"], [])
    site.put("/b", "B")
    assert make() == ["built b.out"]


def test_a_mirror_that_missed_a_change_catches_up(wf, site):
    url = site.put("/a", "one")
    wf(url, "-o", "a")
    site.put("/a", "two")
    wf(url)
    wf(url, "-o", "a")
    assert Path("a").read_text() == "two"
