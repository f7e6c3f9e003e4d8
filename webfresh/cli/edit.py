"""The actions that edit the user's files."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from webfresh import api
from webfresh.api.editor import Duplicate, Editor
from webfresh.cli import console, loading, report_error
from webfresh.config import editing, places
from webfresh.config.load import read_jobs
from webfresh.config.nodes import Source
from webfresh.errors import CheckError, ConfigError
from webfresh.model.job import Job
from webfresh.model.values import words
from webfresh.store.archive import Archive
from webfresh.util.text import plural

if TYPE_CHECKING:
    from webfresh.api.adding import Sample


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


def editor_for(args: Namespace, job_file: str = "jobs.yaml", *, restricted: bool = False) -> Editor:
    if args.config:
        Source.open(args.config)  # one that is named must exist
    config = args.config or os.path.join(places.config_folder(), "config.yaml")
    return Editor(job_file, config=config, hooks=args.hooks, database=args.database, restricted=restricted)


def do_add(args: Namespace) -> None:
    from webfresh.api import adding

    path, value = _job_file(args), args.value.strip()
    editor, existing, tags = editor_for(args, path), _existing(args, path), {"tags": args.tags}
    if re.match(r"\w+=", value):  # the peers' url=...,name=...
        keys = dict(pair.split("=", 1) for pair in re.split(r",(?=\w+=)", value))
    else:
        keys = {"url": adding.as_url(value)}
    job = editor.job(keys | tags, "--add")
    twins = [each for each in existing if (each.url, each.command) == (job.url, job.command)]
    if twins and not args.containing:
        console.say(f"Nothing added: job {twins[0].index} ({twins[0].name}) in {path} watches this already.")
        return
    with api.Bench(headless=not args.no_headless) as bench:
        found = _sample(editor, bench, keys | tags)
        seen = found.suggestion
        filters = adding.filters_for(seen.filter)
        if args.containing:
            filters = adding.filters_for(seen.filter, [adding.selector_containing(bench, found, args.containing)])
        elif job.comparison.filters:
            filters = []
        elif seen.offer == "price" and _takes(args, "The page sells a product", "only its price and stock", "price"):
            filters = ["price"]
        elif (
            seen.feed
            and _takes(args, f"The page has a feed, {seen.feed}", "that", "")
            and (feed := _feed(editor, bench, keys | tags | {"url": seen.feed}))
        ):
            found, filters = feed, adding.filters_for(feed.suggestion.filter)
        elif seen.offer == "items" and _takes(args, "The page is a list", "only its new items", "items"):
            filters = ["items"]
    keys = found.with_filters(filters)
    try:
        job = editor.add(keys, found.baseline)
    except Duplicate as error:
        console.say(f"Nothing added: {error}.")
        return
    shown = keys | {"url": job.location} if "url" in keys else keys
    console.say(f"Added to {path}:\n{editing.dump(shown).rstrip()}")


def _sample(editor: Editor, bench: api.Bench, keys: dict[str, Any]) -> "Sample":
    from webfresh.api.adding import sample

    try:
        return sample(editor, bench, keys)
    except CheckError as error:
        raise CheckError(f"{editor.job(keys).location}: {error}") from None


def _feed(editor: Editor, bench: api.Bench, keys: dict[str, Any]) -> "Sample | None":
    try:
        return _sample(editor, bench, keys)
    except CheckError as error:
        console.say(f"The page's feed does not work, so the page itself is watched ({error}).")
        return None


def _takes(args: Namespace, finding: str, what: str, filter: str) -> bool:
    if args.yes:
        return True
    if sys.stdin.isatty():
        return console.ask(f"{finding}. Watch {what} instead?", default=True)
    how = f"give the job filters: [{filter}]" if filter else "add its URL"
    console.say(f"{finding}. To watch {what} instead, which is often quieter, {how}.")
    return False


def do_enable(args: Namespace, *, enabled: bool = True) -> None:
    listed, jobs = loading.several(args)
    editor_for(args).change(listed, [job for job in jobs if job.enabled != enabled], {"enabled": enabled})
    for job in jobs:
        console.say(f"{job.name} is {'enabled' if enabled else 'disabled'}{' already' * (job.enabled == enabled)}.")


def do_disable(args: Namespace) -> None:
    do_enable(args, enabled=False)


def do_delete(args: Namespace) -> int:
    (listed, jobs), editor = loading.several(args), editor_for(args)
    editor.draft(listed, jobs, None)  # so that nothing is asked that cannot be done
    with api.History(listed) as history:
        lines = [f"job {job.index}, {job.name}, and {plural(len(history.versions(job)), 'version')}" for job in jobs]
    console.say("\n  ".join(["This will remove:", *lines]))
    if not console.confirmed(args.yes):
        return 1
    editor.delete(listed, jobs)
    print("Removed.")
    return 0


def do_ignore_change(args: Namespace) -> int:
    from webfresh.api.ignoring import propose
    from webfresh.compare.diff.summary import summary_of
    from webfresh.compare.ignoring import NoRule
    from webfresh.report.times import Clock

    (listed, job), editor = loading.one(args), editor_for(args)
    with Archive(listed.jobs, listed.databases, "read") as archive, api.Bench() as bench:
        try:
            rule = propose(bench, archive.records[job.index])
        except NoRule as error:
            raise NoRule(f"{job.name}: {error}") from None
    drafts, clock = editor.draft(listed, [job], rule.keys), Clock(listed.style.tz)
    console.say(f"This will ignore {rule.description}, by adding to {job.name}:")
    console.say(textwrap.indent(editing.dump(rule.added).rstrip(), "  "))
    print(f"It would have hidden {plural(len(rule.also_hidden), 'other change')}{':' if rule.also_hidden else '.'}")
    for version in rule.also_hidden:
        console.say(f"  {clock.brief(version.time)}  {summary_of(version.change) if version.change else ''}")
    if not console.confirmed(args.yes):
        return 1
    editor.save(listed, drafts)
    print("Added.")
    return 0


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
            if (
                sys.stdin.isatty()
                and not isinstance(error, editing.Conflict)
                and console.ask("Edit it again?", default=True)
            ):
                continue
            console.complain(f"{path} was not saved; your draft is in {draft}")
            return 2
        os.unlink(draft)
        print(f"Saved {path}.")
        return 0
