"""The actions that remove history. Each says what it will do, and asks."""

from argparse import Namespace
from collections.abc import Callable, Iterable

from webfresh import api
from webfresh.api.editor import histories_of
from webfresh.cli import console, loading
from webfresh.cli.arguments import parse_time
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
    key = (job.index, job.location)
    return _remove(
        args,
        listed,
        lambda records: upkeep.newest(each for each in records if (each.job.index, each.job.location) == key),
    )


def do_erase(args: Namespace) -> int:
    if args.names:
        raise ConfigError("--erase takes one JOB")
    listed = loading.load(args)
    with Archive(listed.jobs, listed.databases, "shared") as archive:
        histories = histories_of(listed, archive, args.value)
        lines = [
            f"all history of {each.job.name}, which will begin anew"
            if isinstance(each, Record)
            else f"all history of {each.name}, which is no longer listed"
            for each in histories
        ]
        console.say("\n  ".join(["This will remove:", *lines]))
        if not console.confirmed(args.yes):
            return 1
        upkeep.erase(histories)
    print("Removed.")
    return 0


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
        jobs = loading.narrowed(listed, args)
        records = [api.record_of(listed, archive, job) for job in (listed.jobs if jobs is None else jobs)]
        cuts = plan(each for record in records for each in (record, *pages.under(record)))
        lines = [
            f"{plural(len(cut.numbers), 'version')} of {cut.record.job.name} ({_span(cut.numbers)})" for cut in cuts
        ]
        pending: list[outbox.OutboxEntry] = []
        if orphans:
            lines += _unlisted(archive)
            outbox.adopt(archive.databases)
            for key, name in stranded(listed.channels, archive.databases, UNWRITTEN).items():
                entries = outbox.pending(archive.databases, key)
                lines.append(f"{plural(len(entries), 'alert')} pending for {name}, which is no longer configured")
                pending += entries
        if not lines:
            print("There is nothing to remove.")
            return 0
        console.say("\n  ".join(["This will remove:", *lines]))
        if not console.confirmed(args.yes):
            return 1
        outbox.settle(pending)
        upkeep.carry_out(archive, cuts, orphans=orphans)
    print("Removed.")
    return 0


def _unlisted(archive: Archive) -> list[str]:
    lines = [f"all history of {location}, which is no longer listed" for _, _, location in archive.orphans]
    for record, count in archive.stray_pages():
        lines.append(f"all history of {plural(count, 'page')} of {record.job.name}, which no longer has each")
    return lines


def _span(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"number {numbers[0]}"
    return f"{numbers[0]} to {numbers[-1]}"
