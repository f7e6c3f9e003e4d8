"""`--demo`: the real pipeline, on sample pages that this process serves on loopback."""

import os
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from webfresh import api
from webfresh.cli import console, demo_site
from webfresh.config import editing
from webfresh.model.events import Event
from webfresh.report import text
from webfresh.store import timeline, upkeep
from webfresh.store.archive import Archive


def do_demo(args: Namespace) -> int:
    pages: dict[str, str] = {}
    with demo_site.serving(pages) as site, tempfile.TemporaryDirectory() as folder:
        jobs: list[dict[str, Any]] = [
            {"name": "Kettle", "url": f"{site}/kettle", "filters": ["price"], "tags": ["shop"]},
            {"name": "Releases", "url": f"{site}/releases.xml", "filters": ["feed"], "tags": ["work"]},
            {"name": "Terms", "url": f"{site}/terms", "filters": ["content"], "tags": ["shop"]},
            {"name": "Vacancies", "url": f"{site}/vacancies", "filters": ["items"], "tags": ["work"]},
        ]
        return _print_runs(jobs[:3], pages, folder) if args.serve is None else _serve(args, jobs, pages, Path(folder))


def _print_runs(jobs: list[dict[str, Any]], pages: dict[str, str], folder: str) -> int:
    paint, failures = text.Paint(console.color_mode()), 0
    listed = api.build(jobs, database=os.path.join(folder, "demo.db"), config={"display": {"new": False}})
    for title, day in (
        ("Run 1: everything is new", 0),
        ("Run 2: nothing has changed, so nothing is downloaded", 0),
        ("Run 3: the price has dropped, and the feed has a new entry", 1),
    ):
        pages.update(demo_site.pages_on(day))
        events: list[Event] = []
        print(paint(title, "bold"))
        for result in sorted(api.run(listed, report=events.extend), key=lambda result: result.index):
            print(f"  {result.name:9} {result.http_status}  {paint(result.status, result.status)}")
            failures += result.status == "error"
        print("\n" + text.render(events, listed.style, paint) if events else "")
    print("See it in the app:  webfresh --demo --serve\nWatch something of your own:  webfresh --add URL")
    return 1 if failures else 0


def _serve(args: Namespace, jobs: list[dict[str, Any]], pages: dict[str, str], folder: Path) -> int:
    """With a week of history, and none of the user's files."""
    from webfresh.cli.serve import serve
    from webfresh.web.access import new_token

    job_file, config = folder / "jobs.yaml", folder / "config.yaml"
    job_file.write_text(editing.dump([job | {"every": "1h"} for job in jobs]), encoding="utf-8")
    config.touch(0o600)
    listed = api.load(job_file)
    for day in range(demo_site.DAYS):
        with Archive(listed.jobs, listed.databases, "exclusive") as archive:
            if day < demo_site.DAYS - 1:
                timeline.mark_read(archive)
            upkeep.backdate(archive, 22.3 * 3600)
        pages.update(demo_site.pages_on(day))
        list(api.run(listed, force=True))
    pages.update(demo_site.pages_on(demo_site.DAYS))  # for "Check now" to find
    args.jobs, args.config, args.database, args.hooks = [str(job_file)], str(config), None, []
    with console.Stop().on_signals() as stop:
        return serve(args, stop, new_token())
