"""From the arguments to a job list and the jobs chosen from it."""

import os
from argparse import Namespace

from msgspec.structs import replace

from webfresh import api
from webfresh.config import places
from webfresh.config.load import SCHEMES, JobList, make_jobs, read_jobs
from webfresh.config.nodes import Source
from webfresh.config.reader import unknown
from webfresh.errors import ConfigError
from webfresh.model.job import Job


def config_source(args: Namespace) -> Source | None:
    path = args.config or places.usual_config()
    return Source.open(path) if path else None


def read(args: Namespace, *sources: Source) -> JobList:
    return read_jobs(sources, config_source(args), args.hooks, args.database)


def load(args: Namespace, names: list[str] | None = None) -> JobList:
    """The job files; or, if the `names` are URLs that no job file has, those URLs as jobs."""
    are_urls = bool(names) and all(name.lower().startswith(SCHEMES) for name in names or ())
    lacks_job_file = bool(names) and not args.jobs and not places.usual_job_file()
    if names and lacks_job_file and not are_urls:
        hint = f"--jobs {names[0]}" if os.path.isfile(names[0]) else "a URL that starts with https:// or http://"
        raise ConfigError(f"there is no job file to look for that job in; give {hint}")
    if args.output and not (are_urls and len(args.names) == 1):
        raise ConfigError("-o needs exactly one URL; for several, give each a `file` in a job file")
    if not (args.output or lacks_job_file):
        listed = api.load(
            *args.jobs, config=args.config or places.usual_config(), hooks=args.hooks, database=args.database
        )
        if args.jobs or not are_urls or any(map(listed.find, names or ())):
            return _with_flags(listed, args)
    jobs = [{"url": url, "file": args.output} for url in dict.fromkeys(names or ())]
    database = args.database or os.path.join(places.data_folder(), "urls.webfresh.db")
    listed = make_jobs(jobs, config_source(args), args.hooks, database, "URL")
    # The site and the heartbeat in the config speak for the job file, not for a URL in passing.
    return _with_flags(
        replace(listed, settings=replace(listed.settings, html=None, atom=None, heartbeat_url=None), is_ad_hoc=True),
        args,
    )


def without_jobs(args: Namespace, job_file: str) -> JobList:
    """For a job file that has yet to be made."""
    return _with_flags(read(args, Source.open_or_new(job_file)), args)


def remarks(listed: JobList, args: Namespace) -> list[str]:
    """What is valid, but not likely to be meant."""
    found = [
        f"no job has a tag of the channel {channel.name}, so it hears only of jobs that name it in `notify`"
        for channel in listed.channels
        if channel.section.tags and not any(job.has_tag(channel.section.tags) for job in listed.jobs)
    ]
    if os.path.isfile("config.yaml") and not (args.config or os.path.abspath("config.yaml") in listed.files):
        found.append(f"./config.yaml is not read; add --config config.yaml, or move it to {places.config_folder()}")
    return found


def chosen(listed: JobList, args: Namespace) -> list[Job]:
    jobs = api.select(listed, args.names) if args.names else listed.jobs
    if not (tags := [tag.strip() for each in args.tags for tag in each.split(",")]):
        return jobs
    known = {tag.casefold() for job in listed.jobs for tag in job.tags}
    if missing := [tag for tag in tags if tag.casefold() not in known]:
        raise ConfigError(unknown("tag", missing[0], known))
    return [job for job in jobs if job.has_tag(tags)]


def one(args: Namespace) -> tuple[JobList, Job]:
    """The job that follows the action's flag."""
    listed = load(args, [args.value])
    return listed, _only(listed, args.value)


def several(args: Namespace) -> tuple[JobList, list[Job]]:
    """The jobs of a job file that follow the action's flag."""
    listed = load(args)
    return listed, api.select(listed, [_only(listed, name) for name in (args.value, *args.names)])


def _only(listed: JobList, name: str) -> Job:
    jobs = api.select(listed, [name])
    if jobs[1:]:
        raise ConfigError(f"that fits jobs {', '.join(str(job.index) for job in jobs)}; choose one by its index")
    return jobs[0]


def _with_flags(listed: JobList, args: Namespace) -> JobList:
    flags = {
        name: getattr(args, name) for name in ("max_workers", "max_per_host", "html", "atom") if getattr(args, name)
    }
    settings = replace(listed.settings, **flags)
    if args.max_snapshots is not None:
        settings = replace(settings, database=replace(settings.database, max_snapshots=args.max_snapshots))
    return replace(
        listed, settings=settings, style=replace(listed.style, footnote=args.footnote or listed.style.footnote)
    )
