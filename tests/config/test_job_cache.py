"""A long job file that has not changed is not read again."""

import random
from pathlib import Path

import pytest

import webfresh
from webfresh.config import cache, load

PLAIN = "".join(
    f"- {{name: Job {n}, url: 'http://a.test/{n}', every: 1h, filters: [{{css: '#n{n % 3}'}}]}}\n" for n in range(900)
)
PRIVATE = """\
- url: http://me:hunter2@a.test/
- url: http://a.test/?k=${SHORT}
- url: http://a.test/
  headers: {X-Thing: hunter2, User-Agent: "${SHORT}"}
- command: echo hunter2
- {url: "http://a.test/", filters: [{shellpipe: "cat # hunter2"}]}
"""


@pytest.fixture
def built(monkeypatch):
    """Loads the file as a new process would, and gives its jobs and how many of them were built."""
    monkeypatch.setenv("SHORT", "q9z")
    calls, build = [], load.build_job
    monkeypatch.setattr(load, "build_job", lambda *args: calls.append(1) or build(*args))

    def run(**options):
        calls.clear()
        cache._remembered.clear()
        return webfresh.load(**options).jobs, len(calls)

    return run


def test_the_cache_gives_the_same_jobs_and_holds_no_secret(built):
    Path("jobs.yaml").write_text(PRIVATE + PLAIN + PRIVATE)
    assert built()[0] == (again := built())[0]
    (cached,) = Path("cache/webfresh/jobs").iterdir()
    assert (again[1], b"hunter2" in cached.read_bytes(), b"q9z" in cached.read_bytes()) == (10, False, False)


def test_a_variable_is_read_anew(built, monkeypatch):
    Path("jobs.yaml").write_text(PRIVATE + PLAIN)
    built()
    monkeypatch.setenv("SHORT", "new")
    assert built()[0][1].url.endswith("=new")
    monkeypatch.delenv("SHORT")
    with pytest.raises(webfresh.ConfigError, match=r"jobs.yaml:2: .*SHORT is not set"):
        built()


def test_an_edit_to_the_file_the_config_or_an_included_file_is_seen(built):
    Path("jobs.yaml").write_text(PLAIN)
    for tries in (2, 3):
        Path("config.yaml").write_text(f"job_defaults: {{all: {{max_tries: {tries}}}}}")
        assert built(config="config.yaml")[0][0].alerts.max_tries == tries
    Path("jobs.yaml").write_text(PLAIN + "- !include other.yaml\n")
    for name in "ab":
        Path("other.yaml").write_text(f"{{name: {name}, url: 'http://a.test/'}}")
        assert built()[0][-1].name == name


def test_a_damaged_cache_is_passed_over(built):
    Path("jobs.yaml").write_text(PLAIN)
    jobs, _ = built()
    (cached,) = Path("cache/webfresh/jobs").iterdir()
    cached.write_bytes(cached.read_bytes()[:5000])
    assert built() == (jobs, 900)


@pytest.mark.parametrize("layout", ["# About {0}\n- name: J{0}\n  url: {1}\n", "---\nname: J{0}  # mine\nurl: {1}\n"])
def test_edits_to_parts_of_a_long_file_give_what_an_edit_of_the_whole_does(monkeypatch, layout):
    monkeypatch.setattr("webfresh.api.editor._FAR", 4)
    text = "".join(layout.format(n, f"http://a.test/{n}") for n in range(30))
    rng = random.Random(1)
    for _ in range(12):
        places = rng.sample(range(30), rng.randint(1, 5))
        keys = rng.choice([None, {"enabled": False}, {"name": None, "tags": ["a", "b"]}])
        results = []
        for smallest in (0, len(text) + 1000):
            monkeypatch.setattr(cache, "SMALLEST", smallest)
            cache._remembered.clear()
            Path("jobs.yaml").write_text(text)
            listed, editor = webfresh.load(), webfresh.Editor()
            editor.save(listed, editor.draft(listed, [listed.jobs[at] for at in places], keys))
            results.append((Path("jobs.yaml").read_text(), webfresh.load().jobs))
        assert results[0] == results[1]
