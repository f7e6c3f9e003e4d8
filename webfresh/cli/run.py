"""The main action: check the jobs, once or with `--watch`, and print what came of it."""

import contextlib
import io
import json
import os
import select
import sys
import threading
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import msgspec

from webfresh.cli import console, loading
from webfresh.cli.console import Progress, Stop
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.engine import results
from webfresh.engine.run import Run
from webfresh.engine.terminal import Terminal
from webfresh.errors import BusyError, ConfigError, DeliveryError
from webfresh.model.changes import Event
from webfresh.model.job import Job
from webfresh.model.results import Result
from webfresh.model.settings import Style
from webfresh.store.archive import Archive
from webfresh.util.text import plural

if TYPE_CHECKING:
    from webfresh.engine.watch import Watch

_PATIENCE = 2  # seconds that a line of JSON waits for stdout
_STATUS_WORDS = {"changed": "changed", "new": "new", "error": "failed", "unchanged": "unchanged", "skipped": "skipped"}


def do_run(args: Namespace) -> int:
    with Stop().on_signals(is_usual_end=args.watch) as stop:
        if args.watch:
            watch, on_result = start_watch(args, stop, lambda: load_jobs(args))
            for result in watch:
                on_result(result)
            return 0
        try:
            status = _run_once(args, stop)
        except BusyError:
            if not stop.signal:
                raise
        if stop.signal:
            return 128 + stop.signal
        return status


def start_watch(args: Namespace, stop: Stop, load: Callable[[], JobList]) -> tuple["Watch", Callable[[Result], None]]:
    """A watch that prints as the arguments say, and the function to give each of its results to."""
    from webfresh.engine.watch import Selection, Watch

    def selection() -> Selection:
        listed = load()
        if args.names or args.tags:
            return Selection(listed, {job.index for job in loading.chosen(listed, args)})
        return Selection(listed, None)

    def new_files() -> list[str]:
        found = []
        if not args.config:
            found.append(places.usual_config())
        with contextlib.suppress(ConfigError):
            found += places.job_files(args.jobs)
        return [os.path.abspath(path) for path in found if path]

    def on_result(result: Result) -> None:
        if result.status != "skipped":
            write(result)

    if args.metadata:
        raise ConfigError("--metadata goes with a single run")
    terminal, write = _output(args, lambda: watch.selection.listed.style)
    options = {"force": args.force, "headless": not args.no_headless, "cluster": args.cluster}
    watch = Watch(selection, new_files, terminal, console.report_error, stop, **options)
    return watch, on_result


def load_jobs(args: Namespace) -> JobList:
    listed = loading.load(args, args.names)
    if not listed.jobs:
        console.complain("webfresh: there are no jobs in the job file")
    if sys.stderr.isatty():
        for remark in loading.remarks(listed, args):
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
        lines = _JsonLines()
        return lines.terminal, lines.write
    if args.metadata:
        return Terminal(None), name_error
    return Terminal(report), lambda _: None


def _run_once(args: Namespace, stop: Stop) -> int:
    """Returns the exit status."""
    listed = load_jobs(args)
    jobs = loading.chosen(listed, args)
    counts: Counter[str] = Counter()
    began = time.monotonic()
    progress = Progress(len(jobs), is_wanted=not args.json)
    terminal, write = _output(args, lambda: listed.style, progress.close)
    run = Run(
        listed=listed, jobs=jobs, terminal=terminal, stop=stop, force=args.force or bool(args.names),
        headless=not args.no_headless, cluster=args.cluster,
    )  # fmt: skip
    problems = []
    with contextlib.closing(progress), contextlib.closing(iter(run)) as finished:
        try:
            for result in finished:
                counts[result.status] += 1
                progress.advance()
                write(result)
        except DeliveryError as error:
            problems = str(error).split("\n")
    if args.metadata:
        _print_metadata(listed, jobs)
    for problem in problems:
        console.complain(f"webfresh: {problem}")
    if sys.stderr.isatty() and not args.json:
        for name in run.stranded:
            console.complain(
                f"webfresh: alerts are pending for {name}; configure it again, or drop them with --gc-database"
            )
        print(_summary(counts, time.monotonic() - began, run.held_back), file=sys.stderr)
    if counts["error"] or problems:
        return 1
    return 0


def _summary(counts: Counter[str], seconds: float, held_back: bool) -> str:
    line = f"{plural(counts.total(), 'job')} in {seconds:.1f} s"
    if counts:
        line += ": " + ", ".join(
            f"{counts[status]:,} {word}" for status, word in _STATUS_WORDS.items() if counts[status]
        )
    if held_back:
        line += ". Most of that was waiting for a free worker: a larger --max-workers would help"
    return line + "."


def _print_metadata(listed: JobList, jobs: Sequence[Job]) -> None:
    import yaml

    from webfresh.report.times import iso

    entries = []
    with Archive(listed.jobs, listed.databases, "read") as archive:
        for job in jobs:
            state = archive.records[job.index].state
            entry: dict[str, str | None] = {"name": job.name, "uri": job.location}
            entry |= {"etag": None, "date": None, "hash": state.digest or None, "checked": None, "file": job.file}
            if state.validators:
                entry["etag"] = state.validators.etag or None
                entry["date"] = state.validators.last_modified or None
            if job.file:
                entry["hash"] = state.mirror_digest or None
            if state.checked:
                entry["checked"] = iso(state.checked)
            entries.append(entry)
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    print(yaml.dump(entries, Dumper=dumper, sort_keys=False, width=10**6), end="")


class _JsonLines:
    """`--json`'s lines. A stdout that is full, slow or gone must not hold back the checks or the channels."""

    def __init__(self) -> None:
        self.terminal = Terminal(self._catch_up, is_json=True)
        self._began = time.time()
        self._backlog = bytearray()
        self._is_broken = False  # for good, so that only the outbox need keep what follows
        self._lock = threading.Lock()

    def write(self, result: Result) -> None:
        """If the line cannot be written now, the result's events are kept until it has been."""
        with self._lock:
            patience = 0 if self._backlog else _PATIENCE
            if not self._is_broken:
                self._backlog += json.dumps(msgspec.to_builtins(result)).encode() + b"\n"
            try:
                self._flush(patience)
            except OSError as error:  # `_catch_up` raises it, and by then the channels are being served
                self._is_broken = isinstance(error, BrokenPipeError)
            if self._backlog:
                self.terminal.fall_behind()

    def _catch_up(self, events: list[Event]) -> None:
        for event in events:
            if event.time >= self._began:  # those of this run are in the backlog
                continue
            result = results.of_event(event)
            if result:
                self.write(result)
        while True:
            with self._lock:
                self._flush(0.05)
                if not self._backlog:
                    return self.terminal.catch_up()
            time.sleep(0.05)

    def _flush(self, patience: float) -> None:
        descriptor = _pollable()
        if descriptor is None:
            sys.stdout.write(self._backlog.decode())
            sys.stdout.flush()
            self._backlog.clear()
            return
        most = getattr(select, "PIPE_BUF", 512)  # so much never blocks
        while self._backlog and select.select([], [descriptor], [], patience)[1]:
            del self._backlog[: os.write(descriptor, self._backlog[:most])]


def _pollable() -> int | None:
    if sys.platform == "win32":
        return None
    try:
        return sys.stdout.fileno()
    except io.UnsupportedOperation:
        return None
