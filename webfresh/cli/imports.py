"""The actions that bring jobs and history from elsewhere."""

import contextlib
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from typing import Any

from webfresh.cli import console, loading
from webfresh.compat.changedetection.datastore import Datastore, Files
from webfresh.compat.changedetection.draft import Draft, has_jinja, without_variables
from webfresh.compat.changedetection.jobs import draft_of
from webfresh.compat.changedetection.versions import import_history
from webfresh.compat.url_lists import read_list
from webfresh.config import editing
from webfresh.config.load import JobList, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.spans import Uneditable
from webfresh.errors import ConfigError, DeliveryError
from webfresh.store.archive import Archive
from webfresh.util.text import one_line, plural
from webfresh.util.urls import is_web

_NOT_VITAL = ("name", "tags", "user_visible_url", "every", "alert_if", "ignore_lines", "ignore_text", "summarize")


def do_import_opml(args: Namespace) -> None:
    if is_web(args.value):
        raise ConfigError("give a file to import; download it first, with: webfresh URL -o feeds.opml")
    path = loading.job_file(args)
    jobs, remarks = read_list(Source.open(args.value).data, args.value)
    for remark in remarks:
        console.complain(remark)
    known = {url for job in loading.jobs_in(args, path) for url in (job.url, job.location)}
    new = [job for job in jobs if job["url"] not in known]
    if new:
        editing.append_jobs(path, new, lambda source: loading.read(args, source))
    feeds = sum(job.get("filters") == ["feed"] for job in new)
    pages = len(new) - feeds
    added = []
    if feeds or not pages:
        added.append(plural(feeds, "feed"))
    if pages:
        added.append(plural(pages, "page"))
    line = f"Added {' and '.join(added)} to {path}"
    if len(new) < len(jobs):
        line += f"; {len(jobs) - len(new):,} there already"
    if remarks:
        line += f"; {len(remarks):,} passed over"
    print(line + ".")


def do_import_history(args: Namespace) -> None:
    from webfresh.compat import history

    listed = loading.load(args)
    with Archive(listed.jobs, listed.databases, "exclusive") as archive:
        done = history.import_history(archive, args.value, listed.settings.database.max_snapshots)
    print(f"Imported {plural(done.versions, 'version')} of {plural(done.jobs, 'job')} from {done.tool}.")
    if done.kept:
        print(f"Left alone: {plural(done.kept, 'job')} with history here already.")
    if done.unmatched:
        print(f"Not imported: the history of {plural(done.unmatched, 'job')} that the job file does not list.")


def do_import_changedetection(args: Namespace) -> int:
    """Plan the import, say it, ask, and do it."""
    with contextlib.closing(Files(args.value)) as files:
        store = Datastore(files)
        path = loading.job_file(args)
        listed = loading.read(args, Source.open_or_new(path))
        known = {job.id for job in listed.jobs}
        has_model = listed.settings.model is not None
        new = [draft_of(watch, store, has_model=has_model) for watch in store.watches if watch.uuid not in known]
        drafts = _valid(new, args)
        config = Source.open_or_new(loading.config_file(args))
        present = {each.section.destination(): each.name for each in listed.channels}
        offered = _offered(drafts, present, set().union(*(each.names for each in listed.channels)))
        _print_plan(store, path, new, len(drafts))
        if offered:
            # By name alone, since any part of such a URL may be a secret.
            console.say(f"Channels on offer for {config.name}: {', '.join(offered.values())}.")
            print("Any job without `notify` alerts every channel.")
        if drafts and not _agrees(args, "Add the jobs?"):
            if sys.stdin.isatty():
                print("Nothing was changed.")
            else:
                print("Nothing was changed. To go ahead, add --yes.")
            return 1
        if offered and _agrees(args, "Add the channels too?"):
            _add_channels(args, config, offered)
            present |= offered
        if drafts:
            _route(drafts, present)
            listed = _append(args, path, drafts)
        versions = _add_histories(store, listed)
    if drafts or versions:
        print(f"Added {plural(len(drafts), 'job')} and {plural(versions, 'version')}.")
    return 0


def _print_plan(store: Datastore, path: str, new: list[Draft], usable: int) -> None:
    line = f"To add to {path}: {plural(usable, 'job')}"
    if usable:
        line += ", with history"
    if len(new) < len(store.watches):
        line += f"; {len(store.watches) - len(new):,} there already"
    print(line + ".")
    losses = [(uuid, [f"passed over, as it cannot be read: {cause}"]) for uuid, cause in store.unreadable.items()]
    for draft in new:
        label = draft.label
        if draft.needs_repair:
            label += " (comes disabled)"
        losses.append((label, draft.losses))
    _list_losses(losses)


def _agrees(args: Namespace, question: str) -> bool:
    return bool(args.yes) or (sys.stdin.isatty() and console.ask(question))


def _list_losses(losses: Iterable[tuple[str, list[str]]]) -> None:
    lines = [f"  {one_line(label)}: {loss}" for label, each in losses for loss in each]
    if lines:
        console.say("\n".join(["Not carried over:", *lines]))


def _valid(drafts: list[Draft], args: Namespace) -> list[Draft]:
    """Each loses the keys that the job reader refuses, so that one odd watch stops no other."""

    def problems(entries: list[dict[str, Any]]) -> dict[int, str]:
        try:
            make_jobs(entries, loading.config_source(args), args.hooks, os.devnull, "watch")
        except ConfigError as error:
            parts = [problem.split(":", 2) for problem in error.problems]
            if any(part[0] != "watch" for part in parts):
                raise
            return {int(place): message.strip() for _, place, message in reversed(parts)}
        return {}

    unusable = set()
    refused = problems([draft.entry() for draft in drafts])
    for place, draft in enumerate(drafts, 1):
        if not is_web(draft.keys["url"]) or (place in refused and problems([{"url": draft.keys["url"]}])):
            draft.losses = ["passed over, as it has no valid http or https URL"]
            draft.needs_repair = False
            unusable.add(place)
        elif place in refused:
            given = draft.keys
            draft.keys = {"url": given["url"]}
            for name, value in given.items():
                problem = problems([draft.keys | {name: value}])
                if problem:
                    draft.lose(f"its {name}: {problem[1].removeprefix(f'{name}: ')}", vital=name not in _NOT_VITAL)
                else:
                    draft.keys[name] = value
            draft.keys = {name: value for name, value in given.items() if name in draft.keys}
    return [draft for place, draft in enumerate(drafts, 1) if place not in unusable]


def _offered(drafts: list[Draft], present: dict[str, str], taken: set[str]) -> dict[str, str]:
    """A name for each notification URL that works, and is no channel yet."""
    offered: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for url in dict.fromkeys(url for draft in drafts for url in draft.notification_urls):
        if url not in present and _is_apprise_url(url):
            name = scheme = url.partition(":")[0].lower()
            while name in taken:
                counts[scheme] += 1
                name = f"{scheme}_{counts[scheme] + 1}"
            offered[url] = name
            taken.add(name)
    for draft in drafts:
        for url in draft.notification_urls:
            if url not in offered and url not in present:
                cause = "Apprise cannot use; see the webhook channel"
                if has_jinja(url):
                    cause = "has Jinja in it"
                draft.lose(f"a {url.partition(':')[0][:12]}:// notification URL, which {cause}")
    return offered


def _is_apprise_url(url: str) -> bool:
    from webfresh.notify.services import Service

    try:
        return url.partition("://")[0].isalnum() and not has_jinja(url) and bool(Service(url=url).limit())
    except DeliveryError:
        return False


def _route(drafts: list[Draft], channels: dict[str, str]) -> None:
    """Each job alerts what its watch did. One that had no notifications stays out of the others' channels."""
    if any(url in channels for draft in drafts for url in draft.notification_urls):
        for draft in drafts:
            names = [channels[url] for url in draft.notification_urls if url in channels]
            draft.keys.setdefault("notify", list(dict.fromkeys(names)) or ["stdout"])


def _add_channels(args: Namespace, config: Source, offered: dict[str, str]) -> None:
    new = config
    try:
        for url, name in offered.items():
            new = editing.with_setting(new, ["channels", name], without_variables(url))
    except Uneditable as error:
        raise ConfigError(f"{config.name}: channels cannot be added here; {error}, and try again") from None
    read_jobs([], new, args.hooks, None)
    editing.save(config, new.data, private=True)


def _append(args: Namespace, path: str, drafts: list[Draft]) -> JobList:
    read: list[JobList] = []
    _create_private(path)
    editing.append_jobs(
        path, [draft.entry() for draft in drafts], lambda source: read.append(loading.read(args, source))
    )
    return read[-1]


def _create_private(path: str) -> None:
    """Tokens and passwords are about to go there."""
    with contextlib.suppress(OSError):  # it exists; or else saving it says why
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _add_histories(store: Datastore, listed: JobList) -> int:
    """For the jobs that have none, so that a repeat finishes an import that was cut short."""
    watches = {watch.uuid: watch for watch in store.watches}
    if not any(job.id in watches for job in listed.jobs):
        return 0
    count = 0
    losses = []
    with Archive(listed.jobs, listed.databases, "exclusive") as archive, archive.databases[0].transaction():
        for record in archive.records.values():
            watch = watches.get(record.job.id)
            if watch and not record.versions(with_text=False, last=1):
                lost: list[str] = []
                count += import_history(store.files, watch, record, listed.settings.database.max_snapshots, lost)
                losses.append((record.job.name, lost))
    _list_losses(losses)
    return count
