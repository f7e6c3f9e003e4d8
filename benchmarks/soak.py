"""Runs `--watch --serve` under load, an hour by default, and prints its memory, descriptors and log as time passes."""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import requests
import tools
import workloads
from server import ADDRESSES, HTTP, HTTPS, Nginx, free_port, serving

TOKEN = "the-token-of-a-soak-test"
JOBS = 1000  # a tenth are pages, and the rest feeds
EVERY = "30s"
EDITS_PER_SECOND = 3
ROWS = 6
APP_PAGES = ("/", "/jobs", "/api/jobs", "/api/changes", "/metrics", "/healthz")


def content(job: int, edition: int) -> tuple[str, str]:
    make = workloads.page if job % 10 == 0 else workloads.feed
    (file,) = make(job, edition).items()
    return file


def prepare(nginx: Nginx, folder: Path) -> None:
    jobs = []
    for job in range(JOBS):
        name, text = content(job, 100)
        nginx.put(name, text)
        url = f"https://{ADDRESSES[job % len(ADDRESSES)]}:{HTTPS}/{name}"
        jobs.append({"url": url, "every": EVERY, "filters": ["content" if name.endswith(".html") else "feed"]})
    (folder / "jobs.yaml").write_text(json.dumps(jobs, indent=0))
    (folder / "config.yaml").write_text(json.dumps({"channels": {"hook": f"http://{ADDRESSES[0]}:{HTTP}/hook"}}))


def sample(process: psutil.Process, folder: Path) -> tuple[float, ...]:
    """Its megabytes and its workers', its descriptors and threads, and the megabytes of the log and the database."""
    workers = sum(child.memory_info().rss for child in process.children(recursive=True))
    log, database = (os.path.getsize(folder / name) for name in ("jobs.webfresh.db-wal", "jobs.webfresh.db"))
    own = process.memory_info().rss
    return own / 1e6, workers / 1e6, process.num_fds(), process.num_threads(), log / 1e6, database / 1e6


def soak(nginx: Nginx, folder: Path, process: psutil.Process, origin: str, minutes: float) -> None:
    """Each second, edit some files and ask the app for a page. A row has the highest of its samples."""
    edits = itertools.count()
    pages = itertools.cycle(APP_PAGES)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    began = time.monotonic()
    for row in range(1, ROWS + 1):
        samples = []
        while time.monotonic() - began < 60 * minutes * row / ROWS:
            for edit in itertools.islice(edits, EDITS_PER_SECOND):
                nginx.put(*content(edit % JOBS, 101 + edit // JOBS))
            requests.get(origin + next(pages), headers=headers, timeout=60).raise_for_status()
            try:
                samples.append(sample(process, folder))
            except psutil.NoSuchProcess:  # a worker has just ended
                continue
            nginx.take_log()
            time.sleep(1)
        cells = " | ".join(f"{max(column):.0f}" for column in zip(*samples, strict=True))
        print(f"| {minutes * row / ROWS:.3g} | {cells} |", flush=True)
    metrics = requests.get(f"{origin}/metrics", headers=headers, timeout=60).text
    print("", *(line for line in metrics.splitlines() if line.startswith("webfresh_checks_total")), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    args = parser.parse_args()
    tools.install("webfresh")
    print("| Minutes | MB | Workers' MB | Descriptors | Threads | Log MB | Database MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as nginx:
        folder = nginx.folder / "app"
        folder.mkdir()
        prepare(nginx, folder)
        port = free_port()
        command = [tools.COMMAND, "--config", "config.yaml", "--serve", str(port)]
        variables = {"WEBFRESH_TOKEN": TOKEN, "SSL_CERT_FILE": str(nginx.trust_store), "REQUESTS_CA_BUNDLE": ""}
        variables |= {"CURL_CA_BUNDLE": "", "XDG_CACHE_HOME": str(folder)}
        with subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL) as app:
            try:
                time.sleep(5)
                soak(nginx, folder, psutil.Process(app.pid), f"http://127.0.0.1:{port}", args.minutes)
            finally:
                app.terminate()


if __name__ == "__main__":
    main()
