"""The actions that read history."""

import json
import re
import sys
from argparse import Namespace
from itertools import pairwise

import msgspec

from webfresh import api
from webfresh.cli import console, loading
from webfresh.cli.arguments import parse_time
from webfresh.compare import difference
from webfresh.compare.judging import explained
from webfresh.config.load import JobList
from webfresh.errors import CheckError, ConfigError, DatabaseError
from webfresh.model.changes import Change, Event
from webfresh.model.job import Job
from webfresh.model.results import MinorEntry
from webfresh.model.settings import Style
from webfresh.model.state import Version
from webfresh.report import text
from webfresh.report.times import Clock, iso
from webfresh.store import pages
from webfresh.store.archive import Archive
from webfresh.store.records import Mark, Record
from webfresh.util.text import decode, encode, printable

_NUMBER = re.compile(r"-?[0-9]{1,8}")  # of a version; a longer one is a time
_MOST_HITS = 100


def do_changes(args: Namespace) -> None:
    listed = loading.load(args)
    if args.value and not _is_time(args.value) and api.find(listed, args.value):
        args.names.insert(0, args.value)
        args.value = None
    since = parse_time(args.value or "1d", listed.style.tz)
    paint = text.Paint(console.color_mode())
    clock = Clock(listed.style.tz)
    with api.History(listed) as history:
        source = history.all_minor_changes if args.minor else history.changes
        for entry in source(since, loading.narrowed(listed, args)):
            if args.json:
                print(json.dumps(msgspec.to_builtins(entry) | {"time": iso(entry.time)}))
                continue
            line = f"{clock.brief(entry.time)}  {paint(entry.name, 'bold')}: {paint(entry.summary)}"
            if isinstance(entry, MinorEntry):
                line += paint(f" ({explained(entry.rules) or 'minor'})", "\\")
            elif entry.held:
                line += paint(f" (no alert: {entry.held})", "\\")
            print(line)


def _is_time(word: str) -> bool:
    try:
        return bool(parse_time(word))
    except ConfigError:
        return False


def do_show(args: Namespace) -> None:
    if len(args.names) > 1:
        raise ConfigError("--show takes a JOB, and then one VERSION at most")
    listed, job = loading.one(args)
    with api.History(listed) as history:
        version = _version(history, job, "".join(args.names) or "0", listed.style.tz)
        if args.original:
            _write(_original(history, job, version))
        elif version.is_damaged and not version.text:
            raise DatabaseError(f"version {version.number} of {job.name} is damaged; the others can still be read")
        elif args.json:
            print(json.dumps(_as_data(job, version)))
        else:
            _write(encode(version.text))


def _original(history: api.History, job: Job, version: Version) -> bytes:
    original = history.original(job, version.number)
    if original is None:
        raise CheckError(f"the original of version {version.number} of {job.name} is not kept")
    return original


def _write(data: bytes) -> None:
    """Exactly, unless a terminal would obey it."""
    if sys.stdout.isatty():
        console.say(decode(data).removesuffix("\n"))
    else:
        sys.stdout.buffer.write(data)


def _version(history: api.History, job: Job, name: str, zone: str | None) -> Version:
    if _NUMBER.fullmatch(name.strip()):
        return history.version(job, int(name))
    version = history.version(job, at=parse_time(name, zone, end_of_day=True))
    if history.version(job).number > version.number:
        try:
            history.version(job, version.number + 1)
        except ConfigError:
            console.complain(f"webfresh: versions after {version.number} were removed, and one may have stood then")
    return version


def _as_data(job: Job, version: Version) -> dict[str, object]:
    from webfresh.report.export import facts

    return {"name": job.name, "location": job.location} | facts(version) | {"text": version.text}


def do_search(args: Namespace) -> None:
    listed = loading.load(args)
    limit = _MOST_HITS if args.limit is None else args.limit
    paint = text.Paint(console.color_mode())
    clock = Clock(listed.style.tz)
    with api.History(listed) as history:
        for count, hit in enumerate(history.search(args.value, loading.narrowed(listed, args))):
            if limit and count == limit:
                console.complain(f"webfresh: these are the newest {limit:,}; for all, add --limit 0")
                break
            if args.json:
                print(json.dumps(msgspec.to_builtins(hit) | {"time": iso(hit.time)}))
                continue
            what = paint(hit.what, "+" if hit.appeared else "-")
            where = f"{paint(hit.name, 'bold')}, version {hit.version}"
            print(f"{clock.brief(hit.time)}  {where}: {what}: {paint(hit.excerpt)}")


def do_export(args: Namespace) -> None:
    listed = loading.load(args, args.names)
    with api.History(listed) as history:
        history.export(args.value, loading.narrowed(listed, args))


def do_backup(args: Namespace) -> None:
    if args.names or args.tags:
        raise ConfigError("a backup has every job; to take some of them, use --export")
    with api.History(loading.load(args)) as history:
        history.backup(args.value)


def do_dump_history(args: Namespace) -> None:
    listed, job = loading.one(args)
    with Archive(listed.jobs, listed.databases, "read") as archive:
        record = _record(listed, archive, job)
        for each in (record, *pages.under(record)):
            if args.json:
                _dump_as_json(each)
            else:
                _dump(each, Clock(listed.style.tz))


def _dump(record: Record, clock: Clock) -> None:
    paint = text.Paint(console.color_mode())
    if record.parent:
        print(paint(f"=== {record.job.name} ({record.job.location})", "bold"))
    for version in record.all_versions():
        kind = f"{version.kind}, damaged" if version.is_damaged else version.kind
        print(paint(f"=== version {version.number}, {clock.show(version.time)}, {kind}", "bold"))
        print(printable(version.text.removesuffix("\n")))
    for minor in record.minor_changes():
        print(paint(f"=== a minor change, {clock.show(minor.time)}, {explained(minor.change.rules)}", "bold"))
        print("\n".join(text.diff_lines(minor.change, paint)))


def _dump_as_json(record: Record) -> None:
    job = record.job
    for version in record.all_versions():
        print(json.dumps(_as_data(job, version)))
    for minor in record.minor_changes():
        diff = "\n".join(text.diff_lines(minor.change, text.Paint("false")))
        fields = {"name": job.name, "location": job.location, "time": iso(minor.time), "kind": "minor", "diff": diff}
        print(json.dumps(fields | {"rules": minor.change.rules}))


def _record(listed: JobList, archive: Archive, job: Job) -> Record:
    record = api.record_of(listed, archive, job)
    if not record.version_count():
        raise CheckError(f"{job.name} has no history yet; run webfresh first")
    return record


def do_diff(args: Namespace) -> None:
    if len(args.names) > 2:
        raise ConfigError("--diff takes a JOB, and then FROM and TO at most")
    listed, job = loading.one(args)
    with Archive(listed.jobs, listed.databases, "read") as archive:
        record = _record(listed, archive, job)
        marks = record.outline()
        if args.names:
            picked = [_mark(marks, name, listed.style.tz) for name in args.names]
            old, new = (*picked, marks[-1])[:2]
        elif _real_changes(marks):
            old, new = _real_changes(marks)[-1]
        else:
            console.say(f"{job.name} has not changed since it was first seen.")
            return
        _print_change(listed, job, old, new, _between(record, old, new))


def _real_changes(marks: list[Mark]) -> list[tuple[Mark, Mark]]:
    """Each with the version before it. Edits to the filters or the URL are passed over."""
    return [(old, new) for old, new in pairwise(marks) if new.kind not in ("refiltered", "new")]


def _between(record: Record, *marks: Mark) -> Change:
    old, new = (record.snapshot(each.number) for each in marks)
    assert old and new
    with record.database.errors():
        return difference.between(record.job, old, new)


def _mark(marks: list[Mark], name: str, zone: str | None) -> Mark:
    if _NUMBER.fullmatch(name):
        number = int(name)
        if number <= 0:
            number += marks[-1].number
        for mark in marks:
            if mark.number == number:
                return mark
        raise ConfigError(f"there is no version {name}; those kept are {marks[0].number} to {marks[-1].number}")
    moment = parse_time(name, zone, end_of_day=True)
    return next((mark for mark in reversed(marks) if int(mark.time) <= moment), marks[0])


def do_test_differ(args: Namespace) -> None:
    listed, job = loading.one(args)
    with Archive(listed.jobs, listed.databases, "read") as archive, api.Bench() as bench:
        record = _record(listed, archive, job)
        pairs = _real_changes(record.outline())
        if not pairs:
            raise CheckError(f"{job.name} has not changed yet, so there is nothing to compare")
        if args.names and args.names[0].isdecimal():
            pairs = pairs[-int(args.names[0]) :]
        for first, second in pairs:
            old, new = record.versions(last=2, until=second.number)
            if new.change and new.change.entries:
                change = bench.process(difference.narrow, job, new.change)
            elif job.watches_looks:
                change = _between(record, first, second)
            else:
                change = bench.process(difference.difference, job, old.text, new.text)
            _print_change(listed, job, first, second, change)


def _print_change(listed: JobList, job: Job, old: Mark, new: Mark, change: Change) -> None:
    message = f"version {old.number} to {new.number}"
    if not (change.hunks or change.picture):
        message += ": no difference"
    event = Event("changed", job.name, job.location, new.time, message=message, change=change, since=old.time)
    print(text.render([event], Style(tz=listed.style.tz), text.Paint(console.color_mode())), end="")
