"""The actions that bring jobs and history from elsewhere."""

from argparse import Namespace

from webfresh.cli import console, loading
from webfresh.cli.edit import _existing, _job_file
from webfresh.compat.url_lists import read_list
from webfresh.config import editing
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.store.archive import Archive
from webfresh.util.text import plural
from webfresh.util.urls import is_web


def do_import_opml(args: Namespace) -> None:
    if is_web(args.value):
        raise ConfigError("give a file to import; download it first, with: webfresh URL -o feeds.opml")
    path = _job_file(args)
    jobs, remarks = read_list(Source.open(args.value).data, args.value)
    for remark in remarks:
        console.complain(remark)
    known = {url for job in _existing(args, path) for url in (job.url, job.location)}
    if new := [job for job in jobs if job["url"] not in known]:
        editing.append_jobs(path, new, lambda source: loading.read(args, source))
    feeds = sum(job.get("filters") == ["feed"] for job in new)
    others = len(new) - feeds
    added = [plural(feeds, "feed")] * (feeds > 0 or not others) + [plural(others, "page")] * (others > 0)
    there = f"; {len(jobs) - len(new):,} there already" * (len(new) < len(jobs))
    print(f"Added {' and '.join(added)} to {path}{there}{f'; {len(remarks):,} passed over' * bool(remarks)}.")


def do_import_history(args: Namespace) -> None:
    from webfresh.compat.history import import_history

    listed = loading.load(args)
    with Archive(listed.jobs, listed.databases, "exclusive") as archive:
        done = import_history(archive, args.value, listed.settings.database.max_snapshots)
    print(f"Imported {plural(done.versions, 'version')} of {plural(done.jobs, 'job')} from {done.tool}.")
    if done.kept:
        print(f"Left alone: {plural(done.kept, 'job')} with history here already.")
    if done.unmatched:
        print(f"Not imported: the history of {plural(done.unmatched, 'job')} that the job file does not list.")


def do_import_changedetection(args: Namespace) -> int:
    from webfresh.cli.changedetection import import_datastore

    return import_datastore(args)
