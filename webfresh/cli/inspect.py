"""The actions that only read."""

import json
import re
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from itertools import pairwise

import msgspec

from webfresh import api
from webfresh.cli import console, loading
from webfresh.cli.dates import parse_time
from webfresh.compare import compare
from webfresh.config.load import JobList
from webfresh.config.reader import unknown
from webfresh.engine import stages
from webfresh.errors import CheckError, ConfigError, DeliveryError
from webfresh.model.changes import Change
from webfresh.model.events import Event
from webfresh.model.job import Job
from webfresh.model.settings import Style
from webfresh.model.state import Standing, Version
from webfresh.report import text
from webfresh.report.times import Clock, iso
from webfresh.store.archive import Archive
from webfresh.util.text import one_line, plural, printable


def do_list(args: Namespace, *, errors_only: bool = False) -> int:
    listed = loading.load(args)
    jobs = [
        job
        for job in loading.chosen(listed, args)
        if not args.value or re.search(args.value, f"{job.name} {job.location}", re.I)
    ]
    with api.History(listed) as history:
        rows = [
            (job, standing) for job in jobs if (standing := history.standing(job)).state == "error" or not errors_only
        ]
    if args.json:
        sys.stdout.writelines(json.dumps(_as_data(*row)) + "\n" for row in rows)
    elif rows:
        _print_table(rows, Clock(listed.style.tz))
    return 0


def do_errors(args: Namespace) -> int:
    return do_list(args, errors_only=True)


def do_changes(args: Namespace) -> None:
    listed = loading.load(args)
    if args.value and not _is_time(args.value) and listed.find(args.value):
        args.value, args.names = None, [args.value, *args.names]
    since = parse_time(args.value or "1d", listed.style.tz)
    paint, clock = text.Paint(console.color_mode()), Clock(listed.style.tz)
    with api.History(listed) as history:
        for entry in history.changes(since, loading.chosen(listed, args) if args.names or args.tags else None):
            if args.json:
                print(json.dumps(msgspec.to_builtins(entry) | {"time": iso(entry.time)}))
            else:
                held = paint(f" (no alert: {entry.held})", "\\") if entry.held else ""
                print(f"{clock.brief(entry.time)}  {paint(entry.name, 'bold')}: {paint(entry.summary)}{held}")


def _is_time(word: str) -> bool:
    try:
        return bool(parse_time(word))
    except ConfigError:
        return False


def _as_data(job: Job, standing: Standing) -> dict[str, object]:
    times = {name: getattr(standing, name) for name in ("last_check", "last_change", "next_check")}
    return {
        "index": job.index, "name": job.name, "location": job.location, "tags": job.tags, "state": standing.state,
        **{name: moment and iso(moment) for name, moment in times.items()}, "error": standing.error,
    }  # fmt: skip


def _print_table(rows: list[tuple[Job, Standing]], clock: Clock) -> None:
    paint, width, now = text.Paint(console.color_mode()), len(str(rows[-1][0].index)), time.time()
    colors = {"ok": "+", "error": "-", "paused": "changed", "ignored": "changed"}
    lines = [paint(f"{'#':>{width}}  STATE     LAST CHANGE       NEXT CHECK        JOB", "bold")]
    for job, standing in rows:
        due = clock.brief(standing.next_check) if (standing.next_check or 0) > now else "next run" * job.enabled
        where = paint(f" ({one_line(job.location)})", "\\") if job.location != job.name else ""
        state = paint(f"{standing.state:8}", colors.get(standing.state, "\\"))
        changed = clock.brief(standing.last_change) or "-"
        lines.append(f"{job.index:{width}}  {state}  {changed:16}  {due or '-':16}  {paint(job.name)}{where}")
        if remark := standing.error or standing.notice:
            lines.append(paint(f"{'':{width + 48}}{remark}", "-" if standing.error else "\\"))
    print("\n".join(lines))


def print_metadata(listed: JobList, jobs: Sequence[Job]) -> None:
    import yaml

    entries = []
    with Archive(listed.jobs, listed.databases, "read") as archive:
        for job in jobs:
            state = archive.records[job.index].state
            etag, date = (state.validators.etag, state.validators.last_modified) if state.validators else ("", "")
            facts = {"etag": etag, "date": date, "hash": state.mirror_digest if job.file else state.digest}
            facts |= {"checked": iso(state.checked) if state.checked else "", "file": job.file or ""}
            entries.append(
                {"name": job.name, "uri": job.location} | {key: value or None for key, value in facts.items()}
            )
    print(
        yaml.dump(entries, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False, width=10**6), end=""
    )


def do_test(args: Namespace) -> int:
    if args.value is None and args.names:
        args.value = args.names[0]
    if args.value is None:
        listed = loading.load(args)
        for remark in loading.remarks(listed, args):
            console.complain(f"webfresh: {remark}")
        for channel in listed.channels:
            try:
                channel.section.limit()  # this has Apprise read its URL
            except DeliveryError as error:
                raise ConfigError(f"{channel.name}: {error}") from None
        print(f"{plural(len(listed.jobs), 'job')} and {plural(len(listed.channels), 'channel')}: no mistakes found.")
        return 0
    _, job = loading.one(args)
    if args.screenshot and not (job.browser and args.screenshot.lower().endswith((".png", ".jpg", ".jpeg"))):
        raise ConfigError("--screenshot needs a job with use_browser: true, and a file that ends in .png or .jpg")
    try:
        content = api.preview(job, headless=not args.no_headless, screenshot=args.screenshot)
    except CheckError as error:
        raise CheckError(f"{job.name}: {error}") from None
    console.say(content.removesuffix("\n"))
    return 0


def _history(args: Namespace) -> tuple[JobList, Job, list[Version]]:
    listed, job = loading.one(args)
    with api.History(listed) as history:
        if not (versions := history.versions(job)):
            raise CheckError(f"{job.name} has no history yet; run webfresh first")
    return listed, job, versions


def do_dump_history(args: Namespace) -> None:
    listed, job, versions = _history(args)
    paint, clock = text.Paint(console.color_mode()), Clock(listed.style.tz)
    for version in versions:
        print(paint(f"=== version {version.number}, {clock.show(version.time)}, {version.kind}", "bold"))
        print(printable(version.text.removesuffix("\n")))
    with api.History(listed) as history:
        for minor in history.minor_changes(job):
            print(paint(f"=== a minor change, {clock.show(minor.time)}", "bold"))
            print("\n".join(text.diff_lines(minor.change, paint)))


def do_diff(args: Namespace) -> None:
    listed, job, versions = _history(args)
    if args.names[2:]:
        raise ConfigError("--diff takes a JOB, and then FROM and TO at most")
    picked = [_version(versions, name, listed.style.tz) for name in args.names]
    if not picked:  # the last real change, passing over edits to the filters
        picked = next(([old, new] for old, new in reversed(list(pairwise(versions))) if new.kind != "refiltered"), [])
    if not picked:
        console.say(f"{job.name} has not changed since it was first seen.")
        return
    old, new = (*picked, versions[-1])[:2]
    _print_change(listed, job, old, new, _between(listed, job, old, new))


def _between(listed: JobList, job: Job, *versions: Version) -> Change:
    with Archive(listed.jobs, listed.databases, "read") as archive:
        old, new = (archive.records[job.index].snapshot(each.number) for each in versions)
    if not (old and new):
        raise CheckError(f"the history of {job.name} has just been cut")
    return stages.between(job, old, new)


def _version(versions: list[Version], name: str, zone: str | None) -> Version:
    if re.fullmatch(r"-?[0-9]{1,8}", name):
        number = int(name) if int(name) > 0 else versions[-1].number + int(name)
        for version in versions:
            if version.number == number:
                return version
        raise ConfigError(f"there is no version {name}; those kept are {versions[0].number} to {versions[-1].number}")
    moment = parse_time(name, zone, end_of_day=True)
    return next((version for version in reversed(versions) if int(version.time) <= moment), versions[0])


def do_test_differ(args: Namespace) -> None:
    listed, job, versions = _history(args)
    pairs = [(old, new) for old, new in pairwise(versions) if new.kind != "refiltered"]
    if not pairs:
        raise CheckError(f"{job.name} has not changed yet, so there is nothing to compare")
    count = int(args.names[0]) if args.names and args.names[0].isdecimal() else 0
    with api.Bench() as bench:
        for old, new in pairs[-count:]:
            if new.change and new.change.entries:
                change = bench.process(compare.narrow, job, new.change)
            elif job.watches_looks:
                change = _between(listed, job, old, new)
            else:
                change = bench.process(compare.difference, job, old.text, new.text)
            _print_change(listed, job, old, new, change)


def _print_change(listed: JobList, job: Job, old: Version, new: Version, change: Change) -> None:
    message = f"version {old.number} to {new.number}" + ": no difference" * (not (change.hunks or change.picture))
    event = Event("changed", job.name, job.location, new.time, message=message, change=change, since=old.time)
    print(text.render([event], Style(tz=listed.style.tz), text.Paint(console.color_mode())), end="")


def do_test_reporter(args: Namespace) -> int:
    from webfresh.api.channels import sample_alert, send_test

    listed, events = loading.read(args), [sample_alert()]
    if args.value == "stdout":
        print(text.render(events, listed.style, text.Paint(console.color_mode(listed.style.stdout.color))), end="")
        return 0
    if not (channels := [channel for channel in listed.channels if channel.is_named(args.value)]):
        known = unknown("channel", args.value, ["stdout", *(channel.name for channel in listed.channels)])
        raise ConfigError(f"{known} (channels go under `report` in the config)", *loading.remarks(listed, args)[-1:])
    status = 0
    for channel in channels:
        try:
            send_test(channel, listed.style)
            print(f"{channel.name}: sent")
        except DeliveryError as error:
            console.complain(f"{channel.name}: {error}")
            status = 1
    return status


def do_export_opml(args: Namespace) -> None:
    from webfresh import mirror
    from webfresh.compat.opml import write_opml

    listed = loading.load(args)
    feeds = [
        job
        for job in loading.chosen(listed, args)
        if job.is_remote and any(step.name == "feed" for step in job.comparison.filters)
    ]
    if args.value in (None, "-"):
        print(write_opml(feeds), end="")
    else:
        mirror.write(args.value, write_opml(feeds).encode())
        print(f"Wrote {plural(len(feeds), 'feed')} to {args.value}.")
