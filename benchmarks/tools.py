"""Each tool in an environment of its own, and how it is given a workload."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import brotli
import workloads
import yaml
from workloads import Workload

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = ROOT / "benchmarks" / ".work"
COMMAND = str(ENVIRONMENTS / "webfresh" / "bin" / "webfresh")
REQUIREMENTS = {
    "webfresh": [str(ROOT)],
    "webchanges": ["webchanges", "playwright", "psutil"],
    "urlwatch": ["urlwatch", "html2text"],
    "reader": ["reader", "sgmllib3k"],  # its own copy of feedparser needs this, and does not declare it
    "changedetection.io": ["changedetection.io"],
}
BARE_LOOP = "bare loop"  # no peer, but a bound. It runs in webfresh's environment

_READER = """
import os, sys, certifi
certifi.where = lambda: os.environ["SSL_CERT_FILE"]  # reader does not look at the variable
import reader
workers, *urls = open("feeds").read().split()
with reader.make_reader("history.db") as feeds:
    if "first" in sys.argv:
        for url in urls:
            feeds.add_feed(url)
    for result in feeds.update_feeds_iter(workers=int(workers), scheduled=False):
        if result.error:
            raise result.error
        if result.updated_feed and result.updated_feed.new:
            print(*(entry.title for entry in feeds.get_entries(feed=result.url, limit=result.updated_feed.new)))
"""
_TIMER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1000}", file=sys.stderr)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def install(tool: str) -> str:
    """Returns its version. webfresh is built anew from this checkout each time."""
    python = ENVIRONMENTS / tool / "bin" / "python"
    pip = [python, "-m", "pip", "install", "--quiet"]
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / tool], check=True)
        subprocess.run([*pip, *REQUIREMENTS[tool]], check=True)
    elif tool == "webfresh":
        subprocess.run([*pip, "--force-reinstall", "--no-deps", ROOT], check=True)
    code = f"import importlib.metadata as m; print(m.version({tool!r}))"
    return subprocess.run([python, "-c", code], check=True, capture_output=True, text=True).stdout.strip()


def can_run(tool: str, workload: Workload) -> bool:
    if tool == "changedetection.io":
        return workload.with_changedetection
    if workload.content is workloads.application:
        return tool in ("webfresh", "webchanges", BARE_LOOP)  # urlwatch cannot be given the same Chromium
    return tool != "reader" or workload.content is workloads.feed


def prepare(tool: str, workload: Workload, urls: list[str], folder: Path) -> list[str]:
    """Write the tool's files, and return its command."""
    programs = ENVIRONMENTS / tool / "bin"
    cpus = os.cpu_count() or 1
    if tool == BARE_LOOP:
        (folder / "urls").write_text("\n".join(urls))
        loop = [str(ENVIRONMENTS / "webfresh" / "bin" / "python"), str(ROOT / "benchmarks" / "bare_loop.py")]
        if workload.content is workloads.application:
            return [*loop, "browser", str(cpus)]
        return [*loop, "plain", str(workload.workers or 5 * cpus)]
    if tool == "changedetection.io":  # batch mode checks once, ends, and adds no sample watches
        return [
            str(programs / tool),
            "-b",
            "-C",
            "-d",
            str(folder / "data"),
            "-h",
            "127.0.0.1",
            "-p",
            "18482",
            "-l",
            "ERROR",
        ]
    if tool == "reader":
        (folder / "feeds").write_text("\n".join([str(workload.workers or 5 * cpus), *urls]))
        return [str(programs / "python"), "-c", _READER]
    keys: dict[str, object] = {}
    if workload.content is workloads.page:
        keys = {"filter": [{"css": "#main"}, {"html2text": "pyhtml2text"} if tool == "urlwatch" else "html2text"]}
    elif workload.content is workloads.application:
        keys = {"use_browser": True, "wait_for_selector": ".done", "filter": ["html2text"]}
    if workload.own_keys and tool == "webfresh":
        keys = workload.own_keys
    (folder / "jobs.yaml").write_text(yaml.safe_dump_all({"url": url, **keys} for url in urls))
    config = {"version_check": {"enabled": False}} if tool == "webchanges" else {"display": {"new": True}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    workers = ["--max-workers", str(workload.workers)] if workload.workers and tool != "urlwatch" else []
    files = {"--urls": "jobs.yaml", "--config": "config.yaml", "--cache": "history.db"}
    return [
        str(programs / tool),
        *(word for flag, name in files.items() for word in (flag, str(folder / name))),
        *workers,
    ]


def arguments(tool: str, urls: list[str], *, is_first: bool) -> list[str]:
    """Those that differ in a tool's first run."""
    if tool == "changedetection.io":
        return [word for url in urls for word in ("-u", url)] if is_first else ["-r", "all"]
    return ["first"] * (tool == "reader" and is_first)


def report(tool: str, output: str, folder: Path) -> str:
    """changedetection.io prints none, so its stored versions stand in."""
    if tool != "changedetection.io":
        return output
    files = (path for path in folder.glob("data/*/*.txt*"))
    return "".join(
        (brotli.decompress(path.read_bytes()) if path.suffix == ".br" else path.read_bytes()).decode() for path in files
    )


def measure(command: list[str], folder: Path, env: dict[str, str] | None = None) -> tuple[Cost, str]:
    """Run a whole process, and return its cost and its output."""
    with tempfile.TemporaryFile("w+") as output:
        os.sync()  # else the tool's first fsync would pay for writing out the server's files
        # Through a small parent, since a child's peak memory starts at that of the one that forks it.
        child = subprocess.Popen(
            [sys.executable, "-S", "-c", _TIMER, *command],
            cwd=folder,
            env=os.environ | (env or {}),
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
        errors = child.communicate()[1]
        output.seek(0)
        if child.returncode:
            raise SystemExit(f"{command[0]} failed:\n{errors[-2000:]}{output.read()[:2000]}")
        return Cost(*map(float, errors.splitlines()[-1].split())), output.read()
