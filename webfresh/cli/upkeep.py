"""The actions that remove or move history. Each says what it will do, and asks."""

from argparse import Namespace
from collections.abc import Callable, Iterable

from webfresh.cli import console, loading
from webfresh.cli.dates import parse_time
from webfresh.cli.edit import editor_for
from webfresh.config.load import JobList
from webfresh.engine.terminal import UNWRITTEN
from webfresh.errors import ConfigError
from webfresh.notify.channel import stranded
from webfresh.report.times import Clock
from webfresh.store import outbox, pages, upkeep
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import plural


def do_delete_snapshot(args: Namespace) -> int:
    listed, job = loading.one(args)
    return _remove(args, listed, lambda records: upkeep.newest(each for each in records if each.job is job))


def do_rollback_database(args: Namespace) -> int:
    listed = loading.load(args)
    moment = parse_time(args.value, listed.style.tz)
    print(f"Going back to {Clock(listed.style.tz).show(moment)}.")
    return _remove(args, listed, lambda records: upkeep.newer_than(records, moment))


def do_clean_database(args: Namespace) -> int:
    return _remove(args, loading.load(args), lambda records: upkeep.all_but(records, args.value))


def do_gc_database(args: Namespace) -> int:
    return _remove(args, loading.load(args), lambda records: upkeep.all_but(records, args.value), orphans=True)


def _remove(
    args: Namespace, listed: JobList, plan: Callable[[Iterable[Record]], list[upkeep.Cut]], *, orphans: bool = False
) -> int:
    with Archive(listed.jobs, listed.databases, "exclusive") as archive:
        records = [archive.records[job.index] for job in loading.chosen(listed, args)]
        cuts = plan(each for record in records for each in (record, *pages.under(record)))
        lines = [
            f"{plural(len(cut.numbers), 'version')} of {cut.record.job.name} ({_span(cut.numbers)})" for cut in cuts
        ]
        lines += [
            f"all history of {location}, which is no longer listed" for _, _, location in archive.orphans if orphans
        ]
        lines += [
            f"all history of {plural(count, 'page')} of {record.job.name}, which no longer has each"
            for record, count in archive.stray_pages()
            if orphans
        ]
        outbox.adopt(archive.databases)
        gone = stranded(listed.channels, outbox.channels(archive.databases) - {UNWRITTEN}) if orphans else {}
        pending = {key: outbox.pending(archive.databases, key) for key in gone}
        lines += [
            f"{plural(len(pending[key]), 'alert')} pending for {name}, which is no longer configured"
            for key, name in gone.items()
        ]
        if not lines:
            print("There is nothing to remove.")
            return 0
        console.say("\n  ".join(["This will remove:", *lines]))
        if not console.confirmed(args.yes):
            return 1
        outbox.settle([entry for entries in pending.values() for entry in entries])
        upkeep.carry_out(archive, cuts, orphans=orphans)
    print("Removed.")
    return 0


def do_change_location(args: Namespace) -> int:
    if len(args.names) != 1:
        raise ConfigError("--change-location takes a JOB and its new URL")
    listed, job = loading.one(args)
    editor = editor_for(args)
    drafts = editor.draft(listed, [job], {"url": args.names[0].strip()})
    location = drafts[0].moves[0][1] if drafts[0].moves else job.location
    console.say(
        f"This will change {job.name} in {job.source}, and keep its history:\n  from {job.location}\n  to   {location}"
    )
    if not console.confirmed(args.yes):
        return 1
    editor.save(listed, drafts)
    print("Changed.")
    return 0


def _span(numbers: list[int]) -> str:
    return f"{numbers[0]} to {numbers[-1]}" if numbers[1:] else f"number {numbers[0]}"
