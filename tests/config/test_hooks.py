import sys
from pathlib import Path

import pytest

import webfresh
from tests.conftest import changes, filtered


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


URLWATCH = "import re\nfrom urlwatch import filters, jobs, reporters\nfrom urlwatch.mailer import SMTPMailer\n"
WEBCHANGES = "import re\nfrom webchanges import filters, jobs, reporters\nfrom webchanges.differs import DifferBase\n"
SHOUT = """
class Shout(filters.FilterBase):
    __kind__ = "shout"
    __no_subfilter__ = True
    def filter(self, data, subfilter):
        return data.upper()
"""


def through(code, content, *filters, **keys):
    Path("hooks.py").write_text(code)
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    job = {"url": "file:input", "filters": list(filters), **keys}
    return webfresh.preview(webfresh.build([job], database="unused", hooks=["hooks.py"]).jobs[0])


def test_a_peers_hooks_file_is_found_beside_the_job_file_and_runs_in_a_worker(wf, site):
    Path("mine").mkdir()
    automatic = """
class Tidy(filters.RegexMatchFilter):
    MATCH = {"url": re.compile(".*/a")}
    def filter(self, data, subfilter):
        from urlwatch.filters import FilterBase
        return FilterBase.process("re.sub", {"pattern": "[0-9]"}, self.state, data)
"""
    Path("mine/hooks.py").write_text(URLWATCH + SHOUT + automatic)
    wf.jobs({"url": site.put("/a", "a1"), "filter": "shout"}, path="mine/urls.yaml")
    wf("--jobs", "mine/urls.yaml")
    site.put("/a", "b2")
    assert "-A\n+B\n" in wf.process("--jobs", "mine/urls.yaml").out


def test_the_hooks_file_of_another_program_is_not_run(wf):
    Path("hooks.py").write_text("open('ran', 'w')")
    wf.jobs({"url": "file:x", "filter": "zzyzx"})
    assert "if it comes from a hooks.py, name that file with --hooks" in wf("--test").err
    assert not Path("ran").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="no modes")
def test_a_found_hooks_file_that_others_can_write_is_refused(wf):
    Path("hooks.py").write_text(URLWATCH + "open('ran', 'w')")
    Path("hooks.py").chmod(0o666)
    wf.jobs({"url": "file:x"})
    assert "others can write this file" in wf("--test").err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("head", "methods"),
    [
        (URLWATCH, "def filter(self, data): return data + self.job.pretty_name()"),
        (URLWATCH, "def filter(self, data, subfilter=None): return data + self.job.name"),
        (URLWATCH, "def __init__(self, job, state): super().__init__(job, state)\n    def filter(self, d, s): return d + self.job.name"),
        (WEBCHANGES, "def filter(self, data, subfilter): return data + self.state.job.name"),
        (WEBCHANGES, "def filter(self, data, mime_type, subfilter): return data + self.job.name, 'text/plain'"),
        (WEBCHANGES, "def __init__(self, state): super().__init__(state)\n    def filter(self, d, m, s): return d + self.job.name, m"),
    ],
)  # fmt: skip
def test_filter_classes_of_every_age(head, methods):
    assert through(f"{head}class F(filters.FilterBase):\n    __kind__ = 'my.f'\n    {methods}", "a", "my.f", name="b") == "ab"  # fmt: skip


@pytest.mark.parametrize(
    ("member", "written", "given"),
    [
        ("", "[f]", "{}"),
        ("", "f:4", "'4'"),
        ("", "[f: 4]", "4"),
        ("", "[f: {On-Off: no, b: 'no', c: [1.5]}]", "{'On-Off': False, 'b': 'no', 'c': [1.5]}"),
        ("__default_subfilter__ = 'n'", "[f: x]", "{'n': 'x'}"),
        ("__supported_subfilters__ = {'n': ''}", "[f: {m: 1}]", "jobs.yaml:2: filter: f: unknown key 'm'; it takes n"),
        ("__no_subfilter__ = True", "[f: 1]", "jobs.yaml:2: filter: f: takes no value"),
    ],
)
def test_a_subfilter_is_given_as_the_peers_give_it(wf, member, written, given):
    Path("hooks.py").write_text(f"{URLWATCH}class F(filters.FilterBase):\n __kind__ = 'f'\n {member}\n def filter(self, d, s): return repr(s)")  # fmt: skip
    Path("jobs.yaml").write_text(f"url: file:hooks.py\nfilter: {written}\n")
    done = wf("--test", 1)
    assert given in (done.out + done.err).splitlines()


def test_a_class_may_ask_for_bytes():
    code = (
        "class F(filters.FilterBase):\n __kind__, __uses_bytes__ = 'f', True\n def filter(self, d, s): return d.hex()"
    )
    assert through(URLWATCH + code, b"\xff", "f") == "ff"


@pytest.mark.parametrize(
    ("base", "match", "text"),
    [
        ("AutoMatchFilter", "MATCH = {'name': 'n'}", "AB"),
        ("AutoMatchFilter", "MATCH = {'name': 'n', 'command': 'x'}", "A"),
        ("AutoMatchFilter", "", "A"),
        ("RegexMatchFilter", "MATCH = {'url': re.compile('file:'), 'command': re.compile('x')}", "AB"),
        ("RegexMatchFilter", "MATCH = {'url': re.compile('input')}", "A"),
        ("RegexMatchFilter", "MATCH = {'command': re.compile('')}", "A"),
        ("FilterBase", "def match(self): return 'input' in self.job.get_location()", "AB"),
    ],
)
def test_a_class_that_matches_the_job_runs_before_its_filters(base, match, text):
    code = f"class F(filters.{base}):\n {match}\n def filter(self, data, subfilter): return data + 'b'"
    assert through(URLWATCH + SHOUT + code, "a", "shout", name="n") == text


def test_a_class_may_build_on_the_built_in_filters():
    code = """
class Price(filters.CssFilter):
    __kind__ = "cost"
    def filter(self, data, subfilter):
        text = filters.Html2TextFilter(self.job, self.state).filter(super().filter(data, {"selector": "b"}), {})
        return filters.FilterBase.process("shout", {}, self.state, text.strip())
"""
    assert through(URLWATCH + SHOUT + code, "<p>a <b>5 eur</b>", "cost") == "5 EUR"


@pytest.mark.parametrize(
    ("expression", "said"),
    [("self.state.old_data", "no state.old_data"), ("SMTPMailer()", "SMTPMailer needs urlwatch itself")],
)
def test_what_a_filter_cannot_have_is_named(expression, said):
    with pytest.raises(webfresh.CheckError, match=said):
        through(f"{URLWATCH}class F(filters.FilterBase):\n __kind__ = 'f'\n def filter(self, d, s): {expression}", "a", "f")  # fmt: skip


OTHERS = """
class Login(jobs.UrlJob):
    __kind__, __required__ = "login", ("username",)
class ToFile(reporters.TextReporter):
    __kind__ = "to-file"
class Brief(DifferBase):
    __kind__ = "brief"
"""


@pytest.mark.parametrize(
    ("keys", "report", "said"),
    [
        ({}, {"to-file": {"enabled": False}}, ()),
        (
            {},
            {"to-file": {"enabled": True}},
            ("ToFile in hooks.py is a reporter class", 'CHANNELS = {"to-file": send}'),
        ),
        ({"kind": "login"}, {}, ("Login in hooks.py is a job class", "command: python")),
        ({"username": "u"}, {}, ("Login in hooks.py is a job class",)),
        ({"differ": "brief"}, {}, ("Brief in hooks.py is a differ class",)),
    ],
)
def test_other_classes_are_errors_only_where_they_are_used(wf, keys, report, said):
    Path("hooks.py").write_text(WEBCHANGES + OTHERS)
    wf.config(report=report)
    wf.jobs({"url": "file:x", **keys})
    done = wf("--test")
    assert bool(done.status) == bool(said)
    assert all(words in done.err for words in said)


def test_a_channel_may_take_the_place_of_a_reporter_class_in_the_same_file(wf):
    Path("hooks.py").write_text(WEBCHANGES + OTHERS + "CHANNELS = {'to-file': lambda message, **options: None}")
    wf.config(report={"to-file": {"filename": "x"}})
    wf.jobs({"url": "file:x"})
    assert wf("--test").status == 0


def test_a_missing_program_fails_only_the_job_that_needs_it(wf, site, monkeypatch):
    monkeypatch.setenv("PATH", "")
    wf.jobs({"url": site.put("/a", "a")}, {"url": site.put("/b", "b"), "filter": ["ocr"]})
    first, second = wf.results()
    assert first.status == "new"
    assert "tesseract is not installed" in second.error
