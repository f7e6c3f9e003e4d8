"""`--watch`: a run whenever a job is due, or a file has been edited."""

import time
from argparse import Namespace

from webfresh import api, mirror
from webfresh.cli import console, loading, report_error, run
from webfresh.cli.console import Stop
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.errors import BusyError, ClusterError, ConfigError, WebfreshError
from webfresh.model.job import Job

UNSCHEDULED = 900  # seconds between checks of a job that has no `every`
_POLL = 0.5
_RETRY = 60


def watch(args: Namespace, listed: JobList, stop: Stop) -> int:
    jobs, seen = loading.chosen(listed, args), _stamps(args, listed)
    force, unscheduled_at = args.force, 0.0
    while not stop.is_set():
        began = time.time()
        is_their_turn = not 0 <= began - unscheduled_at < UNSCHEDULED
        unscheduled_at = began if is_their_turn else unscheduled_at
        try:
            run.check(args, listed, [job for job in jobs if is_their_turn or job.schedule.every], stop, force=force)
            force, wake = False, min(_next_check(listed, jobs), unscheduled_at + UNSCHEDULED)
        except (BusyError, ClusterError) as error:
            if not stop.is_set():
                report_error(error)
            wake = time.time() + _RETRY
        # In short naps and by the wall clock, which goes on while a laptop sleeps.
        while began <= (now := time.time()) < wake and not stop.wait(min(wake - now, _POLL)):
            if _stamps(args, listed) == seen:
                continue
            stop.wait(0.1)  # an editor may be halfway through saving
            seen = _stamps(args, listed)
            try:
                edited = loading.load(args, args.names)
                listed, jobs = edited, loading.chosen(edited, args)
            except WebfreshError as error:
                report_error(error)
                console.complain("webfresh: going on with the last good list")
            else:
                seen = {path: seen.get(path, stamp) for path, stamp in _stamps(args, listed).items()}
                unscheduled_at = 0
                break
    return 0


def _next_check(listed: JobList, jobs: list[Job]) -> float:
    soonest = time.time() + 0.05
    with api.History(listed) as history:
        moments = [history.standing(job).next_check for job in jobs if job.enabled and job.schedule.every]
    return max(min((moment or time.time() + _RETRY for moment in moments), default=float("inf")), soonest)


def _stamps(args: Namespace, listed: JobList) -> dict[str, str]:
    try:
        matching = places.job_files(args.jobs) if args.jobs else []
    except ConfigError:
        matching = []
    return {path: mirror.stamp(path) for path in (*listed.files, *matching)}
