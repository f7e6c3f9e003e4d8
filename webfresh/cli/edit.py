"""The actions that add to the user's files and history."""

import os
import re
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from webfresh import api
from webfresh.cli import console, loading, report_error
from webfresh.config import editing, places
from webfresh.config.load import SCHEMES, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.values import words


def _job_file(args: Namespace) -> str:
    """The one file to change; it need not exist yet."""
    try:
        files = places.job_files(args.jobs)
    except ConfigError:
        files = args.jobs or ["jobs.yaml"]
    if files[1:]:
        raise ConfigError("give the one job file to change, with --jobs")
    return str(files[0])


def _existing(args: Namespace, path: str) -> list[Job]:
    return loading.read(args, Source.open(path)).jobs if os.path.exists(path) else []


def do_add(args: Namespace) -> None:
    from webfresh.cli.guess import guess

    def examine(entry: dict[str, Any]) -> tuple[Job, dict[str, Any], str | None]:
        job = make_jobs([entry], loading.config_source(args), args.hooks, os.devnull, "--add").jobs[0]
        suggested, feed = guess(job, api.fetch(job).body)
        return (
            job,
            {key: value for key, value in ({"name": None, "url": None} | suggested | entry).items() if value},
            feed,
        )

    path, value = _job_file(args), args.value.strip()
    existing = _existing(args, path)
    if re.match(r"\w+=", value):  # the peers' url=...,name=...
        entry = dict(pair.split("=", 1) for pair in re.split(r",(?=\w+=)", value))
    else:
        entry = {"url": value if value.lower().startswith(SCHEMES) or "://" in value else f"https://{value}"}
    job, entry, feed = examine(entry | ({"tags": args.tags} if args.tags else {}))
    if feed:
        if (
            not args.yes
            and sys.stdin.isatty()
            and console.ask(f"The page has a feed, {feed}. Watch that instead?", default=True)
        ):
            job, entry, _ = examine({"url": feed} | ({"tags": args.tags} if args.tags else {}))
        else:
            console.say(f"The page has a feed, which is often quieter to watch: {feed}")
    if twin := next((each for each in existing if each.location == job.location), None):
        console.say(f"Nothing added: job {twin.index} ({twin.name}) in {path} watches this already.")
        return
    editing.append_jobs(path, [entry], lambda source: loading.read(args, source))
    shown = entry | {"url": job.location} if "url" in entry else entry
    console.say(f"Added to {path}:\n{editing.dump(shown).rstrip()}")


def do_edit_jobs(args: Namespace) -> int:
    return _edit(_job_file(args), lambda source: loading.read(args, source))


def do_edit_config(args: Namespace) -> int:
    path = args.config or os.path.join(places.config_folder(), "config.yaml")
    return _edit(path, lambda source: read_jobs([], source, args.hooks, None))


def _edit(path: str, verify: Callable[[Source], object]) -> int:
    source = Source.open_or_new(path)
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if sys.platform == "win32" else "vi")
    handle, draft = tempfile.mkstemp(prefix="webfresh-", suffix=".yaml")
    with open(handle, "wb") as file:
        file.write(source.data)
    while True:
        try:
            if subprocess.run([*words(editor), draft], check=False).returncode:
                raise ConfigError(f"the editor ({editor}) failed")
            editing.save(source, Source.open(draft).data, verify)
        except ConfigError as error:
            report_error(error)
            if sys.stdin.isatty() and console.ask("Edit it again?", default=True):
                continue
            console.complain(f"{path} is unchanged; your draft is in {draft}")
            return 2
        os.unlink(draft)
        print(f"Saved {path}.")
        return 0
