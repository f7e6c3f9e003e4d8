import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import webfresh
from webfresh import filters, notify
from webfresh.cli.arguments import build_parser
from webfresh.compare import diff
from webfresh.config import keys
from webfresh.config.calls import STEPS
from webfresh.config.reader import fields_of
from webfresh.config.schema import job_file_schema
from webfresh.model.job import Condition
from webfresh.model.settings import Display, HtmlStyle, Model, Settings, TextStyle
from webfresh.model.values import normal
from webfresh.notify.mail import Smtp

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MANUAL = "\n".join(PAGES.values())


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)


OUR_YAML = [example for example in examples("yaml") if not example.startswith("# .github")]


@pytest.mark.parametrize("example", OUR_YAML, ids=range(len(OUR_YAML)))
def test_a_yaml_example_loads(example, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "https://a.test/value")
    Path("cookies.txt").touch()
    is_config = example.startswith("# config.yaml")
    Path("hooks.py").write_text(next(code for code in examples("python") if code.startswith("# hooks.py")))
    Path("config.yaml").write_text(example if is_config else "model: {url: 'http://a.test/', name: m}")
    Path("jobs.yaml").write_text("http://a.test/" if is_config else example)
    assert webfresh.load(config="config.yaml", hooks=["hooks.py"]).jobs
    for document in () if is_config else yaml.safe_load_all(example):
        jsonschema.validate(document, job_file_schema())


def test_the_library_example_runs():
    Path("notes.txt").write_text(" a note ")
    (code,) = (code for code in examples("python") if "webfresh.run" in code)
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed == "Notes new None\nok ['a note']\n"


def test_every_key_and_flag_is_documented():
    prose = re.sub(r"^```.*?^```", "", MANUAL, flags=re.M | re.S) + "".join(
        f"`{name}`" for name in re.findall(r"(\w+):", "".join(examples("yaml")))
    )
    documented = {normal(word) for quoted in re.findall(r"`([^`]+)`", prose) for word in re.findall(r"[\w.-]+", quoted)}
    names = {
        *keys.job_keys(),
        *keys.ALIASES,
        *STEPS,
        *filters.BUILT_IN,
        *diff.BUILT_IN,
        *notify.BUILT_IN,
        *webfresh.__all__,
    }
    names.update(*(fields_of(filters.find(name), 1) for name in filters.BUILT_IN))
    names.update(*(fields_of(diff.find(name), 3) for name in diff.BUILT_IN))
    names.update(
        *map(
            fields_of,
            (Settings, Model, Condition, Display, TextStyle, HtmlStyle, Smtp, *map(notify.find, notify.BUILT_IN)),
        )
    )
    names.update(flag for action in build_parser()._actions for flag in action.option_strings)
    assert {name for name in names if normal(name) not in documented} == {"__version__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", PAGES[page])):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                for title in re.findall(r"^#+ (.*)", PAGES[path], re.M)
            ]
