"""The main action: check the jobs, once or with `--watch`, and print what came of it."""

import contextlib
import os
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from webfresh.cli import console, loading, report_error
from webfresh.cli.console import Stop
from webfresh.cli.progress import Progress
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.engine.run import Run
from webfresh.engine.terminal import Terminal
from webfresh.errors import BusyError, ConfigError, DeliveryError
from webfresh.model.events import Event
from webfresh.model.results import Result
from webfresh.model.settings import Style
from webfresh.util.text import plural

if TYPE_CHECKING:
    from webfresh.engine.watch import Watch


def do_run(args: Namespace) -> int:
    if args.screenshot or (args.json and args.metadata):
        raise ConfigError(
            "--screenshot goes with --test JOB" if args.screenshot else "give either --json or --metadata"
        )
    with Stop().on_signals(is_usual_end=args.watch or args.serve is not None) as stop:
        if args.serve is not None:
            from webfresh.cli.serve import serve

            return serve(args, stop)
        if args.watch:
            watch, on_result = start_watch(args, stop, lambda: load_jobs(args))
            for result in watch:
                on_result(result)
            return 0
        status = 0
        try:
            status = _check(args, stop)
        except BusyError:
            if not stop.signal:
                raise
        return 128 + stop.signal if stop.signal else status


def start_watch(args: Namespace, stop: Stop, load: Callable[[], JobList]) -> tuple["Watch", Callable[[Result], None]]:
    """A watch that prints as the arguments say, and the function to give each of its results to."""
    from webfresh.engine.watch import Selection, Watch

    def select() -> Selection:
        listed = load()
        return Selection(
            listed, {job.index for job in loading.chosen(listed, args)} if args.names or args.tags else None
        )

    def new_files() -> list[str]:
        found = list(filter(None, [usual_config()]))
        with contextlib.suppress(ConfigError):
            found += places.job_files(args.jobs)
        return list(map(os.path.abspath, found))

    def usual_config() -> str | None:
        return None if args.config else places.usual_config()

    if args.metadata:
        raise ConfigError("--metadata goes with a single run")
    terminal, write = _output(args, lambda: watch.selection.listed.style)
    options = {"force": args.force, "headless": not args.no_headless, "cluster": args.cluster}
    watch = Watch(select, new_files, terminal, report_error, stop, **options)
    return watch, lambda result: None if result.status == "skipped" else write(result)


def load_jobs(args: Namespace) -> JobList:
    listed = loading.load(args, args.names)
    remarks = loading.remarks(listed, args) if sys.stderr.isatty() else []
    for remark in ["there are no jobs in the job file"] * (not listed.jobs) + remarks:
        console.complain(f"webfresh: {remark}")
    if any(job.browser for job in listed.jobs):  # Playwright's driver starts a quarter faster with this
        os.environ.setdefault("NODE_COMPILE_CACHE", os.path.join(places.cache_folder(), "driver"))
    return listed


def _output(
    args: Namespace, style: Callable[[], Style], before: Callable[[], None] = lambda: None
) -> tuple[Terminal, Callable[[Result], None]]:
    """What takes the report, and what takes each result."""

    def report(events: list[Event]) -> None:
        from webfresh.report import text

        before()
        print(text.render(events, style(), text.Paint(console.color_mode(style().stdout.color))), end="", flush=True)

    def name_error(result: Result) -> None:
        if result.error:
            console.complain(f"ERROR: {result.name}: {result.error}")

    if args.json:
        from webfresh.cli.lines import JsonLines

        lines = JsonLines()
        return lines.terminal, lines.write
    return (Terminal(None), name_error) if args.metadata else (Terminal(report), lambda _: None)


def _check(args: Namespace, stop: Stop) -> int:
    """One run. Returns its exit status."""
    listed = load_jobs(args)
    jobs = loading.chosen(listed, args)
    counts: Counter[str] = Counter()
    began, progress = time.monotonic(), Progress(len(jobs), is_wanted=not args.json)
    terminal, write = _output(args, lambda: listed.style, progress.close)
    run = Run(
        listed=listed, jobs=jobs, terminal=terminal, stop=stop, force=args.force or bool(args.names),
        headless=not args.no_headless, cluster=args.cluster,
    )  # fmt: skip
    problems = []
    with contextlib.closing(progress), contextlib.closing(iter(run)) as results:
        try:
            for result in results:
                counts[result.status] += 1
                progress.advance()
                write(result)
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
                f"webfresh: alerts are pending for {name}; configure it again, or drop them with --gc-database"
            )
        print(_summary(counts, time.monotonic() - began, run.held_back), file=sys.stderr)
    return 1 if counts["error"] or problems else 0


def _summary(counts: Counter[str], seconds: float, held_back: bool) -> str:
    words = {"changed": "changed", "new": "new", "error": "failed", "unchanged": "unchanged", "skipped": "skipped"}
    parts = ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])
    hint = " Most of that was waiting for a free worker: a larger --max-workers would help." * held_back
    return f"{plural(counts.total(), 'job')} in {seconds:.1f} s{': ' * bool(parts)}{parts}.{hint}"
