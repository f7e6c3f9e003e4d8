import sys
from pathlib import Path

from conftest import changes, filtered


def test_hooks_add_filters_and_channels(wf, site):
    hooks = (
        "def shout(text, times: int = 1):\n    return text.upper() + '!' * times\n"
        "def note(message, path):\n    open(path, 'a').write(message.text)\n"
        "FILTERS, CHANNELS = {'shout': shout}, {'note': note}\n"
    )
    Path("hooks.py").write_text(hooks)
    wf.config(report={"note": {"path": "notes"}})
    wf.jobs({"url": site.put("/a", "a"), "filters": [{"shout": 2}]})
    wf("--hooks", "hooks.py")
    Path("hooks.py").write_text(hooks.replace("'!'", "'?'"))
    site.put("/a", "b")
    assert changes(wf.one("--hooks", "hooks.py")) == ["-A??", "+B??"]
    assert "+B??" in Path("notes").read_text()
    Path("hooks.py").write_text("\n1 / 0")
    assert wf("--hooks", "hooks.py").err == "hooks.py:2: ZeroDivisionError: division by zero\n"


def test_an_entry_point_adds_a_filter(home, monkeypatch):
    Path("extra-1.dist-info").mkdir()
    Path("extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    Path("extra-1.dist-info/entry_points.txt").write_text("[webfresh.filters]\nsize = extra_filters:size\n")
    Path("extra_filters.py").write_text("def size(data: bytes):\n    return str(len(data))\n")
    monkeypatch.setattr(sys, "path", [str(home), *sys.path])
    assert filtered("é", "size") == "2"
