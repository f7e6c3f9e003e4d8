import pytest

HINT = "it comes from a hooks.py, name that file with --hooks"


@pytest.mark.parametrize(("name", "has_hint"), [("shout", True), ("uppercase", True), ("html2txt", False)])
def test_an_unknown_filter_may_be_a_hooks_files(wf, name, has_hint):
    wf.jobs({"url": "file:a.txt", "filters": [name]})
    error = wf("--test").err
    assert (f"unknown filter {name!r}" in error, HINT in error) == (True, has_hint)


@pytest.mark.parametrize(("name", "has_hint"), [("pager", True), ("mailbox", True), ("telegramm", False)])
def test_an_unknown_channel_may_be_a_hooks_files(wf, name, has_hint):
    wf.jobs("file:a.txt")
    wf.config(report={name: {"enabled": True}})
    error = wf("--test").err
    assert (f"unknown channel {name!r}" in error, HINT in error) == (True, has_hint)
