import contextlib
import sys

import pytest

from webfresh.model.values import words
from webfresh.store import locks


@pytest.mark.parametrize(
    ("platform", "line", "expected"),
    [
        ("win32", r'''C:\bin\say.exe --title="Page changed" it's "" "C:\My files\" #1''', [r"C:\bin\say.exe", "--title=Page changed", "it's", "", "C:\\My files\\", "#1"]),
        ("linux", r'''say --title="Page changed" 'a b' c\ d #1''', ["say", "--title=Page changed", "a b", "c d", "#1"]),
    ],
)  # fmt: skip
def test_a_command_is_split_as_its_system_would(monkeypatch, platform, line, expected):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = words(line)
    assert found == expected


@pytest.mark.skipif(sys.platform == "win32", reason="there it would name a server")
def test_a_database_under_two_slashes_is_a_path(wf, site, home):
    path = f"/{home}/share 100%?#/history.db"
    wf.jobs(site.put("/a", "a"))
    assert wf.statuses("--database", path) + wf.statuses("--database", path) == ["new", "unchanged"]
    with contextlib.closing(locks.connect(path, "mode=ro")) as connection:
        assert connection.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
