"""The main action: check the jobs, and print what came of it."""

import contextlib
import json
import os
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

import msgspec

from webfresh import api
from webfresh.cli import console, loading
from webfresh.cli.console import Stop
from webfresh.cli.progress import Progress
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.errors import BusyError, ConfigError, DeliveryError
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.report import text
from webfresh.util.text import plural


def do_run(args: Namespace) -> int:
    if args.screenshot or (args.json and args.metadata):
        raise ConfigError(
            "--screenshot goes with --test JOB" if args.screenshot else "give either --json or --metadata"
        )
    listed = loading.load(args, args.names)
    jobs = loading.chosen(listed, args)
    for remark in ["there are no jobs in the job file"] * (not listed.jobs) + (
        loading.remarks(listed, args) if sys.stderr.isatty() else []
    ):
        console.complain(f"webfresh: {remark}")
    if any(job.browser for job in jobs):  # Playwright's driver starts a quarter faster with this
        os.environ.setdefault("NODE_COMPILE_CACHE", os.path.join(places.cache_folder(), "driver"))
    with Stop().on_signals() as stop:
        if args.watch:
            from webfresh.cli.watch import watch

            return watch(args, listed, stop)
        status = 0
        try:
            status = check(args, listed, jobs, stop, force=args.force or bool(args.names))
        except BusyError:
            if not stop.signal:
                raise
        return 128 + stop.signal if stop.signal else status


def check(args: Namespace, listed: JobList, jobs: Sequence[Job], stop: Stop, *, force: bool) -> int:
    """One run. Returns its exit status."""
    counts: Counter[str] = Counter()
    began, progress = time.monotonic(), Progress(len(jobs), is_wanted=not args.json)
    paint = text.Paint(console.color_mode(listed.style.stdout.color))

    def report(events: list[Event]) -> None:
        progress.close()
        print(text.render(events, listed.style, paint), end="", flush=True)

    prints_data = args.json or args.metadata
    run = api.run(
        listed,
        jobs,
        force=force,
        headless=not args.no_headless,
        cluster=args.cluster,
        report=None if prints_data else report,
        stop=stop,
    )
    problems = []
    with contextlib.closing(progress), contextlib.closing(iter(run)) as results:
        try:
            for result in results:
                counts[result.status] += 1
                progress.advance()
                if args.json and not (args.watch and result.status == "skipped"):
                    print(json.dumps(msgspec.to_builtins(result)), flush=True)
                elif args.metadata and result.error:
                    console.complain(f"ERROR: {result.name}: {result.error}")
        except DeliveryError as error:
            problems = str(error).split("\n")
    if args.metadata:
        from webfresh.cli.inspect import print_metadata

        print_metadata(listed, jobs)
    for problem in problems:
        console.complain(f"webfresh: {problem}")
    if sys.stderr.isatty() and not args.json:
        for name in run.stranded:
            console.complain(
                f"webfresh: alerts are pending to {name}; configure it again, or drop them with --gc-database"
            )
        print(_summary(counts, time.monotonic() - began, run.held_back), file=sys.stderr)
    return 1 if counts["error"] or problems else 0


def _summary(counts: Counter[str], seconds: float, held_back: bool) -> str:
    words = {"changed": "changed", "new": "new", "error": "failed", "unchanged": "unchanged", "skipped": "skipped"}
    parts = ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])
    hint = " Most of that was waiting for a free worker: a larger --max-workers would help." * held_back
    return f"{plural(counts.total(), 'job')} in {seconds:.1f} s{': ' * bool(parts)}{parts}.{hint}"
