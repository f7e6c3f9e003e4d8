import json
import os
import shutil
import sqlite3
import ssl
import subprocess
import sys
import sysconfig
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
import yaml
from hypothesis import HealthCheck, settings

import webfresh
from tests.server import Site
from webfresh.cli import main
from webfresh.engine.processes import Processes

settings.register_profile(
    "quick", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("quick"), derandomize=False, max_examples=10_000)
settings.load_profile("quick")

COMMAND = shutil.which("webfresh", path=sysconfig.get_path("scripts"))


def need(program):
    """Skip without it, except in CI, where every test must run."""
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("a program that this test drives is not installed")
    return program


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a folder of its own, and sees none of the user's settings."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path.parent / "driver"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True)
def filters_in_this_process(request, monkeypatch):
    """For speed, and so that patches reach them. The installed command always has its worker processes."""
    if "worker_processes" not in request.keywords:
        monkeypatch.setattr(Processes, "run", lambda _, task: task.function(task.job, *task.arguments))


@pytest.fixture
def sites():
    made = []

    def make(tls=None):
        made.append(Site(tls))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture
def hook(site):
    """Gives the address of a webhook that accepts whatever it is sent."""
    site.fallback = lambda request: request.reply("ok")
    return lambda name, scheme="http": f"{scheme}://{site.host}/hook/{name}"


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, home):
    """A server's context. Its authority is in ca.pem."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(context)
    authority.cert_pem.write_to_path(home / "ca.pem")
    return context


@pytest.fixture
def browser():
    from webfresh.fetch.browser.launch import on_this_system

    return need(os.environ.get("WEBFRESH_BROWSER_PATH") or on_this_system() or _playwrights_own())


def _playwrights_own():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return shutil.which(playwright.chromium.executable_path)


@pytest.fixture
def clock(monkeypatch):
    """Moves the wall clock, for runs in this process."""
    real, shift = time.time, SimpleNamespace(seconds=0)
    monkeypatch.setattr(time, "time", lambda: real() + shift.seconds)

    def advance(seconds):
        shift.seconds += seconds

    return advance


class Webfresh:
    """The command: in this process for speed, or with `start` and `process`, as installed."""

    def __init__(self, capsys):
        self.capsys, self.started = capsys, []

    def jobs(self, *jobs, path="jobs.yaml"):
        Path(path).write_text(yaml.safe_dump_all(jobs, sort_keys=False), encoding="utf-8")

    def config(self, **settings):
        path = Path("config/webfresh/config.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(settings))

    def __call__(self, *args):
        self.capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        out, err = self.capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    def results(self, *args):
        done = self("--json", *args)
        assert done.status in (0, 1), done.err
        return sorted((SimpleNamespace(**json.loads(line)) for line in done.out.splitlines()), key=lambda r: r.index)

    def statuses(self, *args):
        return [result.status for result in self.results(*args)]

    def one(self, *args):
        (result,) = self.results(*args)
        return result

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
        self.started.append(subprocess.Popen([COMMAND, *map(str, args)], **pipes | options))
        return self.started[-1]

    def process(self, *args, **options):
        child = self.start(*args, **options)
        out, err = child.communicate(timeout=90)
        return SimpleNamespace(status=child.returncode, out=out, err=err)

    def sql(self, query, *values):
        with closing(sqlite3.connect("jobs.webfresh.db")) as connection, connection:
            return connection.execute(query, values).fetchall()

    def everything_stored(self):
        """The whole database as bytes, with what is compressed in it unpacked."""

        def opened(data):
            starts = [at for at in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", at)]
            return data + b"".join(opened(_frame(data[at:])) for at in starts)

        tables = [name for (name,) in self.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")]
        cells = (cell for table in tables for row in self.sql(f"SELECT * FROM {table}") for cell in row)
        return b"\n".join(opened(cell) if isinstance(cell, bytes) else str(cell).encode() for cell in cells)


def _frame(data):
    from webfresh.util.text import zstd

    try:
        return zstd.ZstdDecompressor().decompress(data)
    except zstd.ZstdError:
        return b""


@pytest.fixture
def wf(capsys):
    command = Webfresh(capsys)
    yield command
    for child in command.started:
        child.kill()
        child.communicate()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def changes(result):
    """The added and removed lines of a result's diff."""
    lines = result.diff.splitlines()
    return [line for line in lines if line.startswith(("+", "-")) and line not in ("--- old", "+++ new")]


def filtered(content, *filters, **keys):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    job = {"url": "file:input", "filters": list(filters), **keys}
    return webfresh.preview(webfresh.build([job], database="unused").jobs[0])
