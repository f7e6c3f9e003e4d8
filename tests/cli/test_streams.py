"""Streams and files that cannot be written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import COMMAND, need
from tests.server import eventually


def run_without_privileges(*args):
    """Root may write anything, unless it gives that up."""
    dropped = [need(shutil.which("setpriv")), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return subprocess.run([*dropped, COMMAND, *args], capture_output=True, text=True)


@pytest.fixture
def changed(wf, site):
    wf.jobs({"url": site.put("/a", "old"), "filters": ["strip"]})
    wf()
    wf.config(report={"webhook": {"webhook_url": site.answer("/hook", 200)}})
    site.put("/a", "new")


@pytest.mark.usefixtures("changed")
@pytest.mark.parametrize("closing", [">&-", "2>&-", "--json <&- >&- 2>&-"])
def test_a_run_works_with_a_stream_closed(site, closing):
    assert subprocess.run(f"{COMMAND} -v {closing}", shell=True, capture_output=True).returncode == 0
    assert b"+new" in site.asked("/hook")[0].body


@pytest.mark.usefixtures("changed")
def test_json_to_a_full_disk_holds_back_no_channel_and_loses_no_line(wf, site):
    with open("/dev/full", "w") as full:
        done = wf.process("--json", stdout=full)
    assert (done.status, done.err, len(site.asked("/hook"))) == (1, "webfresh: No space left on device\n", 1)
    assert [sorted(wf.statuses()) for _ in range(2)] == [["changed", "unchanged"], ["unchanged"]]


@pytest.mark.usefixtures("changed")
def test_json_to_a_reader_that_has_stalled_holds_back_no_channel(wf, site):
    site.put("/a", "long line\n" * 50_000)
    child = wf.start("--json")
    eventually(lambda: site.asked("/hook"))
    assert json.loads(child.communicate()[0])["status"] == "changed"
    assert wf.statuses() == ["unchanged"]


@pytest.mark.usefixtures("changed")
def test_a_run_on_a_read_only_database_breaks_no_later_run():
    os.chmod("jobs.webfresh.db", 0o400)
    refused, listed = run_without_privileges(), run_without_privileges("--list")
    assert (refused.returncode, listed.returncode) == (2, 0)
    os.chmod("jobs.webfresh.db", 0o600)
    assert "+new" in run_without_privileges().stdout


@pytest.mark.usefixtures("changed")
def test_list_works_in_a_read_only_folder(home):
    assert not list(Path().glob("*-wal"))
    home.chmod(0o500)
    listed = run_without_privileges("--list")
    home.chmod(0o700)
    assert (listed.returncode, listed.stdout.splitlines()[1].split()[1]) == (0, "ok")


def test_other_libraries_logs_are_not_shown():
    code = "import logging; from webfresh.cli import main; main(['--schema']); logging.getLogger('other').error('x')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
