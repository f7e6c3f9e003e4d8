"""From the arguments to a job list and the jobs chosen from it."""

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from webfresh import api
from webfresh.config import places
from webfresh.config.jobs import SCHEMES
from webfresh.config.load import JobList, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.reader import unknown
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.values import base_url

if TYPE_CHECKING:
    from webfresh.api.editor import Editor


def config_source(args: Namespace) -> Source | None:
    path = args.config or places.usual_config()
    if not path:
        return None
    return Source.open(path)


def config_file(args: Namespace) -> str:
    """The config file to change; it need not exist yet."""
    return str(args.config or os.path.join(places.config_folder(), "config.yaml"))


def job_file(args: Namespace) -> str:
    """The one job file to change; it need not exist yet."""
    try:
        files = places.job_files(args.jobs)
    except ConfigError:
        files = args.jobs or ["jobs.yaml"]
    if len(files) > 1:
        raise ConfigError("give the one job file to change, with --jobs")
    return str(files[0])


def editor(args: Namespace, path: str = "jobs.yaml", *, restricted: bool = False) -> "Editor":
    from webfresh.api.editor import Editor

    if args.config:
        Source.open(args.config)  # one that is named must exist
    return Editor(path, config=config_file(args), hooks=args.hooks, database=args.database, restricted=restricted)


def read(args: Namespace, *sources: Source) -> JobList:
    return read_jobs(sources, config_source(args), args.hooks, args.database)


def jobs_in(args: Namespace, path: str) -> list[Job]:
    if not os.path.exists(path):
        return []
    return read(args, Source.open(path)).jobs


def load(args: Namespace, names: Sequence[str] = ()) -> JobList:
    """The job files; or, if the `names` are URLs that no job file has, those URLs as jobs."""
    are_urls = bool(names) and all(name.lower().startswith(SCHEMES) for name in names)
    lacks_job_file = bool(names) and not args.jobs and not places.usual_job_file()
    if lacks_job_file and not are_urls:
        hint = "a URL that starts with https:// or http://"
        if os.path.isfile(names[0]):
            hint = f"--jobs {names[0]}"
        raise ConfigError(f"there is no job file to look for that job in; give {hint}")
    if args.output and not (are_urls and len(args.names) == 1):
        raise ConfigError("-o needs exactly one URL; for several, give each a `file` in a job file")
    if args.output or lacks_job_file:
        return _bare_urls(args, names)
    config = args.config or places.usual_config()
    listed = api.load(*args.jobs, config=config, hooks=args.hooks, database=args.database)
    if are_urls and not args.jobs and not any(api.find(listed, name) for name in names):
        return _bare_urls(args, names)
    return _with_flags(listed, args)


def _bare_urls(args: Namespace, urls: Sequence[str]) -> JobList:
    jobs = [{"url": url, "file": args.output} for url in dict.fromkeys(urls)]
    database = args.database or os.path.join(places.data_folder(), "urls.webfresh.db")
    listed = make_jobs(jobs, config_source(args), args.hooks, database, "URL")
    # The site, the app and the heartbeat in the config speak for the job file, not for a URL in passing.
    settings = replace(listed.settings, html=None, atom=None, heartbeat_url=None, public_url=None, site_url=None)
    return _with_flags(replace(listed, settings=settings, is_ad_hoc=True), args)


def without_jobs(args: Namespace, path: str) -> JobList:
    """For a job file that has yet to be made."""
    return _with_flags(read(args, Source.open_or_new(path)), args)


def remarks(listed: JobList, args: Namespace) -> list[str]:
    """What is valid, but not likely to be meant."""
    found = [
        f"no job has a tag of the channel {channel.name}, so it hears only of jobs that name it in `notify`"
        for channel in listed.channels
        if channel.section.tags and not any(job.has_tag(channel.section.tags) for job in listed.jobs)
    ]
    settings = listed.settings
    if settings.site_url and not (settings.html or settings.atom):
        found.append("site_url has no effect without `html` or `atom`")
    if os.path.isfile("config.yaml") and not (args.config or os.path.abspath("config.yaml") in listed.files):
        found.append(f"./config.yaml is not read; add --config config.yaml, or move it to {places.config_folder()}")
    return found


def chosen(listed: JobList, args: Namespace) -> list[Job]:
    """A page of `each` stands for its job."""
    jobs = narrowed(listed, args)
    if jobs is None:
        return listed.jobs
    return api.select(listed, jobs)


def narrowed(listed: JobList, args: Namespace) -> list[Job] | None:
    """The chosen jobs and pages, or None if the arguments make no choice."""
    if not (args.names or args.tags):
        return None
    jobs = listed.jobs
    if args.names:
        jobs = api.jobs_or_pages(listed, args.names)
    tags = [tag.strip() for each in args.tags for tag in each.split(",")]
    if not tags:
        return jobs
    known = {tag.casefold() for job in listed.jobs for tag in job.tags}
    for tag in tags:
        if tag.casefold() not in known:
            raise ConfigError(unknown("tag", tag, known))
    return [job for job in jobs if job.has_tag(tags)]


def one(args: Namespace) -> tuple[JobList, Job]:
    """The job that follows the action's flag."""
    listed = load(args, [args.value])
    return listed, _only(listed, args.value)


def several(args: Namespace) -> tuple[JobList, list[Job]]:
    """The jobs of a job file that follow the action's flag."""
    listed = load(args)
    return listed, api.jobs_or_pages(listed, [_only(listed, name) for name in (args.value, *args.names)])


def _only(listed: JobList, name: str) -> Job:
    jobs = api.jobs_or_pages(listed, [name])
    if len(jobs) > 1:
        raise ConfigError(f"that fits jobs {', '.join(str(job.index) for job in jobs)}; choose one by its index")
    return jobs[0]


def _with_flags(listed: JobList, args: Namespace) -> JobList:
    flags = {
        name: getattr(args, name) for name in ("max_workers", "max_per_host", "html", "atom") if getattr(args, name)
    }
    settings = replace(listed.settings, **flags)
    if args.public_url:
        try:
            settings = replace(settings, public_url=base_url(args.public_url))
        except ValueError as error:
            raise ConfigError(f"--public-url: {error}") from None
    if args.max_snapshots is not None:
        settings = replace(settings, database=replace(settings.database, max_snapshots=args.max_snapshots))
    style = replace(listed.style, footnote=args.footnote or listed.style.footnote)
    return replace(listed, settings=settings, style=style)
