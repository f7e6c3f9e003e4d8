"""The actions that look at jobs, and store nothing."""

import json
import re
import sys
import time
from argparse import Namespace

from webfresh import api
from webfresh.cli import console, loading
from webfresh.errors import CheckError, ConfigError, DeliveryError
from webfresh.model.job import Job
from webfresh.model.state import Standing
from webfresh.report import text
from webfresh.report.times import Clock, iso
from webfresh.util.text import one_line, plural

_STATE_COLORS = {"ok": "+", "error": "-", "paused": "changed", "ignored": "changed"}
_DIM = "\\"


def do_list(args: Namespace, *, errors_only: bool = False) -> None:
    listed = loading.load(args)
    jobs = loading.chosen(listed, args)
    if args.value:
        jobs = [job for job in jobs if re.search(args.value, f"{job.name} {job.location}", re.I)]
    with api.History(listed) as history:
        rows = [(job, history.standing(job)) for job in jobs]
    if errors_only:
        rows = [(job, standing) for job, standing in rows if standing.state == "error"]
    if args.json:
        sys.stdout.writelines(json.dumps(_as_data(*row)) + "\n" for row in rows)
    elif rows:
        _print_table(rows, Clock(listed.style.tz))


def do_errors(args: Namespace) -> None:
    do_list(args, errors_only=True)


def _as_data(job: Job, standing: Standing) -> dict[str, object]:
    data = {"index": job.index, "name": job.name, "location": job.location, "tags": job.tags, "state": standing.state}
    for name in ("last_check", "last_change", "next_check"):
        moment = getattr(standing, name)
        data[name] = iso(moment) if moment else None
    return data | {"error": standing.error}


def _print_table(rows: list[tuple[Job, Standing]], clock: Clock) -> None:
    paint = text.Paint(console.color_mode())
    width = len(str(rows[-1][0].index))
    indent = " " * (width + 48)
    now = time.time()
    lines = [paint(f"{'#':>{width}}  STATE     LAST CHANGE       NEXT CHECK        JOB", "bold")]
    for job, standing in rows:
        state = paint(f"{standing.state:8}", _STATE_COLORS.get(standing.state, _DIM))
        changed = clock.brief(standing.last_change) or "-"
        if (standing.next_check or 0) > now:
            due = clock.brief(standing.next_check)
        elif job.enabled:
            due = "next run"
        else:
            due = "-"
        name = paint(job.name)
        if job.location != job.name:
            name += paint(f" ({one_line(job.location)})", _DIM)
        lines.append(f"{job.index:{width}}  {state}  {changed:16}  {due:16}  {name}")
        if standing.error:
            lines.append(paint(indent + standing.error, "-"))
        elif standing.notice:
            lines.append(paint(indent + standing.notice, _DIM))
    print("\n".join(lines))


def do_test(args: Namespace) -> None:
    from webfresh.api import adding

    if args.value is None and args.names:
        args.value = args.names[0]
    if args.value is None:
        _test_files(args)
        return
    _, job = loading.one(args)
    if args.screenshot and not (job.browser and args.screenshot.lower().endswith((".png", ".jpg", ".jpeg"))):
        raise ConfigError("--screenshot needs a job with use_browser: true, and a file that ends in .png or .jpg")
    try:
        if args.minor:
            console.say(api.preview(job, headless=not args.no_headless, screenshot=args.screenshot, minor=True))
            return
        with api.Bench(headless=not args.no_headless) as bench:
            body = bench.body(job, args.screenshot)
            content = bench.text(job, body)
            others = adding.other_lists(bench, job, body)
    except CheckError as error:
        raise CheckError(f"{job.name}: {error}") from None
    console.say(content.removesuffix("\n"))
    for each in others:
        console.complain(f"webfresh: there is another list, of {each}\n  to watch that instead: {each.as_yaml()}")


def _test_files(args: Namespace) -> None:
    listed = loading.load(args)
    for remark in loading.remarks(listed, args):
        console.complain(f"webfresh: {remark}")
    for channel in listed.channels:
        try:
            channel.section.limit()  # this has Apprise read its URL
        except DeliveryError as error:
            raise ConfigError(f"{channel.name}: {error}") from None
    print(f"{plural(len(listed.jobs), 'job')} and {plural(len(listed.channels), 'channel')}: no mistakes found.")


def do_export_opml(args: Namespace) -> None:
    from webfresh import mirror
    from webfresh.compat.url_lists import write_opml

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
