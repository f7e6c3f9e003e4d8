import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

import webfresh
from webfresh.config import nodes

URL = "http://127.0.0.1:1/page"


def load(text, **options):
    Path("jobs.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return webfresh.load("jobs.yaml", **options).jobs


def problems(text, **options):
    with pytest.raises(webfresh.ConfigError) as caught:
        load(text, **options)
    return list(caught.value.problems)


def with_config(config, jobs):
    Path("settings.yaml").write_text(config)
    return load(jobs, config="settings.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "url: http://a.test/\n---\nurl: http://b.test/\n",
        "---\n---\nurl: http://a.test/\n---\n# nothing\n---\nuri: http://b.test/\n---\n",
        "- uri: http://a.test/\n-\n- url: http://b.test/\n",
        "- http://a.test/\n- http://b.test/",
        "http://a.test/\nhttp://b.test/\n",
        "URL:   http://a.test/  \r\n---\r\nUrl: ' HTTP://b.test/'\r\nname:\r\n",
        "[http://a.test/, {url: 'http://b.test/'}]",
    ],
)
def test_every_shape_of_file_gives_the_same_jobs(text):
    assert [job.url for job in load(text)] == ["http://a.test/", "http://b.test/"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(encoding):
    assert load(f"name: Café ☕\r\nurl: {URL}\r\n".encode(encoding))[0].name == "Café ☕"


def test_a_legacy_encoding_is_named_with_its_line():
    (problem,) = problems(f"url: {URL}\nname: Café au lait\n".encode("cp1252"))
    assert problem.startswith("jobs.yaml:2: this is not UTF-8")


def test_text_stays_as_typed():
    (job,) = load(f"name: 1.10\nurl: {URL}\ntags: [no, 0123]\ncookies: {{id: 0123}}\nheaders: {{dnt: 1}}\nmethod: get")
    assert (job.name, job.tags, job.request.method) == ("1.10", ("no", "0123"), "GET")
    assert (job.request.cookies, job.request.headers) == ({"id": "0123"}, {"Dnt": "1"})


def test_all_mistakes_come_at_once_and_nothing_is_fetched(wf, site):
    Path("jobs.yaml").write_text(
        f"url: {site.put('/a', 'a')}\n---\nurl: {URL}\nfliters: [strip]\ntimeout: soon\nname: a\nname: b\n"
        f"---\nurl: {URL}\nfilters:\n  - css: #main\n  - html2txt\n"
    )
    done = wf()
    assert done.status == 2
    assert done.err.splitlines() == [
        "jobs.yaml:4: unknown key 'fliters'; did you mean 'filters'?",
        "jobs.yaml:5: timeout: expected a length of time such as 30s, 15m, 6h or 1d, not 'soon'",
        "jobs.yaml:7: duplicate key 'name', first on line 6; is a `---` missing between two jobs?",
        'jobs.yaml:11: YAML reads #main as a comment; quote it: css: "#main"',
        "jobs.yaml:12: filters: unknown filter 'html2txt'; did you mean 'html2text'?",
    ]
    assert not site.requests


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("filters: [{css: 'a[['}]", "not a valid CSS selector"),
        ("filters:\n- css: div #main", 'quote it: "div #main"'),
        ("filters: [{xpath: '//a[@'}]", "not valid XPath"),
        ("filters: [{xpath: 'cuont(//a)'}]", "not valid XPath"),
        ("filters: [{grep: '('}]", "not a valid regular expression"),
        ("filters: [{re.sub: {pattern: a, repl: '\\2'}}]", "`repl` is not valid"),
        ("filters: [{jq: '.a | |'}]", "not a valid jq program"),
        ("filters: [{css: {selector: a, maxitem: 1}}]", "did you mean 'maxitems'"),
        ("filters: [{css: a, exclude: b}]", "'exclude' stands beside 'css'"),
        ("filters: [css]", "needs `selector`"),
        ("filters: [{sha1sum: x}]", "takes no value"),
        ("filters: [feed, sort]", "feed must be the last filter"),
        ("filters: [keep_lines_containing]", "either `text` or `re`"),
        ("wait_for_selector: a", "needs use_browser: true"),
        ("use_browser: true\nencoding: utf-8", "does not apply to a browser job"),
        ("use_browser: true\nsteps: [{clik: a}]", "did you mean 'click'"),
        ("use_browser: firefox\nheaders: {A: b}", "Chromium-based"),
        ("impersonate: chrome", "does not support impersonate; the nearest thing is use_browser"),
        ("differ: {name: image, data_type: url}", "data_type url is not supported"),
        ("enabled: maybe", "expected true or false"),
        ("headers: [a]", "expected `key: value` lines"),
        ('headers: {A: "b\\r\\nC: d"}', "line break"),
        ("headers: {A: '${WEBFRESH_UNSET}'}", "WEBFRESH_UNSET is not set"),
        ("every: 15", "needs a unit"),
        ("every: 1M", "minutes or months"),
        ("every: */5 * * * *", '"quotes"'),
        ("interval: 5m", "did you mean 'every'"),
        ("selector: .a", "under `filters:`"),
        ("name:\xa0a\ntags: b", "no-break space"),
        ("file: /dev/stdout", "regular file"),
        ("file: folder/", "regular file"),
        ("every: '61 * * * *'", "not a cron expression"),
        ("encoding: klingon", "not a known encoding"),
        ("notify: [mail]", "unknown channel"),
        ("command: ls", "either url or command"),
        ("data: {a: {b: c}}", "data_as_json"),
        ("file: jobs.yaml", "would overwrite"),
        ("alert_if: {below: '1,5'}", "expected a number"),
        ("headers:\n\tA: b", "spaces, not tabs"),
        ('note: "a\\d"', "single quotes"),
    ],
)
def test_a_mistake_has_its_line_and_cause(lines, said):
    (problem,) = problems(f"url: {URL}\n{lines}\n")
    assert said in problem
    assert problem.startswith(("jobs.yaml:1:", "jobs.yaml:2:", "jobs.yaml:3:"))


@pytest.mark.parametrize(
    "url", ["example.org", "ftp://a.test/", "http://", "http://a.test:99999/", "http://u:hunter/2@a.test/"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    (problem,) = problems(f"url: {url}")
    assert problem.startswith("jobs.yaml:1: url:")
    assert "hunter" not in problem


def test_two_jobs_cannot_share_a_file_or_an_id():
    found = problems(f"- {{url: '{URL}', file: a, id: x}}\n- {{url: '{URL}', file: ./b/../a, id: x}}")
    assert [problem.split(": ")[1] for problem in found] == [
        f"the job at jobs.yaml:1 has the same {key}" for key in ("id", "file")
    ]


def test_limits(monkeypatch):
    assert "nested more than 50" in problems("[" * 60 + "]" * 60)[0]
    assert "nest" in problems("[" * 100_000)[0]
    bomb = (
        "- {url: 'http://a.test/', _0: &a0 [x, x], "
        + ", ".join(f"_{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40))
        + "}"
    )
    assert "aliases expand" in problems(bomb)[0]
    chain = "{_0: &a0 [x], " + ", ".join(f"_{n}: &a{n} [*a{n - 1}]" for n in range(1, 2000)) + "}"
    assert "nested more than 50" in problems(chain)[0]
    monkeypatch.setattr(nodes, "MAX_BYTES", 10)
    assert "larger than the limit" in problems(f"url: {URL}")[0]


def test_anchors_merges_and_includes():
    Path("parts").mkdir()
    Path("parts/more.yaml").write_text(f"url: {URL}3\nfile: out\n---\nurl: {URL}4\nfilters: !include steps.yaml\n")
    Path("parts/steps.yaml").write_text("- strip\n")
    jobs = load(
        f"- &first {{url: '{URL}1', timeout: 5}}\n- {{<<: *first, url: '{URL}2'}}\n- !include parts/more.yaml\n"
    )
    assert [(job.url[-1], job.timeout) for job in jobs] == [("1", 5), ("2", 5), ("3", 600), ("4", 60)]
    assert (jobs[2].file, jobs[3].comparison.filters[0].name) == (os.path.abspath("parts/out"), "strip")
    assert "includes itself" in problems("!include jobs.yaml")[0]


def test_defaults_merge_by_kind():
    plain, rendered, command = with_config(
        "job_defaults:\n  all: {timeout: 5, headers: {a: '1', b: '1'}}\n  url: {headers: {B: '2'}}\n"
        "  browser: {timeout: 7}\n  shell: {timeout: 9}\n",
        f"- {{url: '{URL}', headers: {{c: '3'}}}}\n- {{navigate: '{URL}', wait_for: p}}\n- command: date",
    )
    assert plain.request.headers == {"A": "1", "B": "2", "C": "3"}
    assert [job.timeout for job in (plain, rendered, command)] == [5, 7, 9]
    assert (rendered.browser.wait_for_selector[0].selector, command.request.headers) == ("p", {})


def test_the_config_may_be_empty_and_its_mistakes_have_lines():
    assert with_config("# nothing\n", URL)
    Path("settings.yaml").write_text("display:\n  neww: true\njob_defaults:\n  timeout: 5\nreport:\n  emial: {to: a}\n")
    assert sorted(problem.split(": ")[0] for problem in problems(URL, config="settings.yaml")) == [
        f"settings.yaml:{n}" for n in (2, 4, 6)
    ]


def test_urlwatchs_filter_string():
    (job,) = load(f"url: {URL}\nfilter: 'css:.a, .b,html2text:re,strip'")
    assert [(step.name, step.options) for step in job.comparison.filters] == [
        ("css", {"selector": ".a, .b"}), ("html2text", {"method": "re"}), ("strip", {}),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "job", ["command: date", f"{{url: '{URL}', filters: [{{shellpipe: cat}}]}}", f"{{url: '{URL}', diff_tool: diff}}"]
)
def test_commands_are_refused_in_a_file_that_others_can_write(job):
    assert load(job)
    os.chmod("jobs.yaml", 0o666)
    assert "others can write" in problems(job)[0]
    assert load(URL)


def test_a_disabled_job_needs_no_variables():
    assert not load("url: http://a.test/${WEBFRESH_UNSET}\nenabled: no")[0].enabled


def test_where_job_files_are_found(wf, site, home):
    done = wf()
    assert (done.status, "webfresh --add" in done.err) == (2, True)
    for path in ("config/webfresh/jobs.yaml", "wfreshen.cfg", "jobs.yaml"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        wf.jobs({"name": path, "url": site.put("/a", "a")}, path=path)
        assert (wf.one().name, wf.one().status) == (path, "unchanged")
    assert sorted(str(path.relative_to(home)) for path in home.rglob("*.db")) == [
        "data/webfresh/jobs.webfresh.db", "jobs.webfresh.db", "wfreshen.webfresh.db",
    ]  # fmt: skip


def test_each_of_several_files_keeps_its_own_history(wf, site):
    for name in "ab":
        wf.jobs(site.put(f"/{name}", name), path=f"list-{name}.yaml")
    assert wf.statuses("--jobs", "list-*") == ["new", "new"]
    assert wf.statuses("--jobs", "list-*", "--jobs", "list-a.yaml") == ["unchanged", "unchanged"]
    assert wf.statuses("--urls", "list-b") == ["unchanged"]


def test_the_example_file_is_valid_and_fits_the_schema(wf):
    shutil.copy(Path(__file__).parents[2] / "jobs.example.yaml", "jobs.yaml")
    assert "no mistakes" in wf("--test").out
    assert not Path("jobs.webfresh.db").exists()
    schema = json.loads(wf("--schema").out)
    for job in yaml.safe_load_all(Path("jobs.yaml").read_text()):
        jsonschema.validate(job, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"url": URL, "fliters": []}, schema)


def test_a_second_config_document_is_refused_without_a_job_file_too(wf):
    Path("settings.yaml").write_text("max_workers: 1\n---\nmax_per_host: 1\n")
    assert wf(URL, "--config", "settings.yaml").err.startswith("settings.yaml:3: a config file holds one document")


def test_json_with_a_surrogate_pair():
    Path("jobs.json").write_text(r'[{"name": "Smile \ud83d\ude00", "url": "http://a.test/"}]')
    assert webfresh.load("jobs.json").jobs[0].name == "Smile 😀"


def test_never_minor_is_refused_where_it_would_do_nothing(wf):
    wf.jobs({"url": "http://a.test/", "filters": ["html2text"], "never_minor": ["sidebar"]})
    assert "never_minor needs the content filter" in wf("--test").err
