"""The actions that read history."""

import json
import re
from argparse import Namespace
from itertools import pairwise

import msgspec

from webfresh import api
from webfresh.cli import console, loading
from webfresh.cli.arguments import parse_time
from webfresh.compare import difference
from webfresh.config.load import JobList
from webfresh.engine import stages
from webfresh.errors import CheckError, ConfigError
from webfresh.model.changes import Change
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.settings import Style
from webfresh.model.state import Version
from webfresh.report import text
from webfresh.report.times import Clock, iso
from webfresh.store.archive import Archive
from webfresh.util.text import printable


def do_changes(args: Namespace) -> None:
    listed = loading.load(args)
    if args.value and not _is_time(args.value) and listed.find(args.value):
        args.names.insert(0, args.value)
        args.value = None
    since = parse_time(args.value or "1d", listed.style.tz)
    paint = text.Paint(console.color_mode())
    clock = Clock(listed.style.tz)
    with api.History(listed) as history:
        for entry in history.changes(since, loading.narrowed(listed, args)):
            if args.json:
                print(json.dumps(msgspec.to_builtins(entry) | {"time": iso(entry.time)}))
                continue
            line = f"{clock.brief(entry.time)}  {paint(entry.name, 'bold')}: {paint(entry.summary)}"
            if entry.held:
                line += paint(f" (no alert: {entry.held})", "\\")
            print(line)


def _is_time(word: str) -> bool:
    try:
        return bool(parse_time(word))
    except ConfigError:
        return False


def _history(args: Namespace) -> tuple[JobList, Job, list[Version]]:
    listed, job = loading.one(args)
    with api.History(listed) as history:
        versions = history.versions(job)
    if not versions:
        raise CheckError(f"{job.name} has no history yet; run webfresh first")
    return listed, job, versions


def do_dump_history(args: Namespace) -> None:
    listed, job, versions = _history(args)
    paint = text.Paint(console.color_mode())
    clock = Clock(listed.style.tz)
    for version in versions:
        print(paint(f"=== version {version.number}, {clock.show(version.time)}, {version.kind}", "bold"))
        print(printable(version.text.removesuffix("\n")))
    with api.History(listed) as history:
        for minor in history.minor_changes(job):
            print(paint(f"=== a minor change, {clock.show(minor.time)}", "bold"))
            print("\n".join(text.diff_lines(minor.change, paint)))


def do_diff(args: Namespace) -> None:
    listed, job, versions = _history(args)
    if len(args.names) > 2:
        raise ConfigError("--diff takes a JOB, and then FROM and TO at most")
    if args.names:
        picked = [_version(versions, name, listed.style.tz) for name in args.names]
        old, new = (*picked, versions[-1])[:2]
    elif _real_changes(versions):
        old, new = _real_changes(versions)[-1]
    else:
        console.say(f"{job.name} has not changed since it was first seen.")
        return
    _print_change(listed, job, old, new, _between(listed, job, old, new))


def _real_changes(versions: list[Version]) -> list[tuple[Version, Version]]:
    """Each with the version before it. Edits to the filters are passed over."""
    return [(old, new) for old, new in pairwise(versions) if new.kind != "refiltered"]


def _between(listed: JobList, job: Job, *versions: Version) -> Change:
    with Archive(listed.jobs, listed.databases, "read") as archive:
        old, new = (archive.records[job.index].snapshot(each.number) for each in versions)
    if not (old and new):
        raise CheckError(f"the history of {job.name} has just been cut")
    return stages.between(job, old, new)


def _version(versions: list[Version], name: str, zone: str | None) -> Version:
    if re.fullmatch(r"-?[0-9]{1,8}", name):
        number = int(name)
        if number <= 0:
            number += versions[-1].number
        for version in versions:
            if version.number == number:
                return version
        raise ConfigError(f"there is no version {name}; those kept are {versions[0].number} to {versions[-1].number}")
    moment = parse_time(name, zone, end_of_day=True)
    return next((version for version in reversed(versions) if int(version.time) <= moment), versions[0])


def do_test_differ(args: Namespace) -> None:
    listed, job, versions = _history(args)
    pairs = _real_changes(versions)
    if not pairs:
        raise CheckError(f"{job.name} has not changed yet, so there is nothing to compare")
    if args.names and args.names[0].isdecimal():
        pairs = pairs[-int(args.names[0]) :]
    with api.Bench() as bench:
        for old, new in pairs:
            if new.change and new.change.entries:
                change = bench.process(difference.narrow, job, new.change)
            elif job.watches_looks:
                change = _between(listed, job, old, new)
            else:
                change = bench.process(difference.difference, job, old.text, new.text)
            _print_change(listed, job, old, new, change)


def _print_change(listed: JobList, job: Job, old: Version, new: Version, change: Change) -> None:
    message = f"version {old.number} to {new.number}"
    if not (change.hunks or change.picture):
        message += ": no difference"
    event = Event("changed", job.name, job.location, new.time, message=message, change=change, since=old.time)
    print(text.render([event], Style(tz=listed.style.tz), text.Paint(console.color_mode())), end="")
