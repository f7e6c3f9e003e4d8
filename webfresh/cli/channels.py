"""The actions that list, try, add and remove channels."""

import json
import shlex
import sys
from argparse import Namespace

from webfresh.api import channels
from webfresh.cli import console, loading
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.config.reader import unknown
from webfresh.errors import ConfigError, DeliveryError
from webfresh.notify.channel import STDOUT
from webfresh.report import text
from webfresh.report.times import Clock
from webfresh.util.text import one_line, plural


def do_channels(args: Namespace) -> None:
    listed = _listed(args)
    for remark in loading.remarks(listed, args):
        console.complain(f"webfresh: {remark}")
    clock = Clock(listed.style.tz)
    for status in channels.channel_statuses(listed):
        if args.json:
            print(json.dumps(status.as_json()))
            continue
        last_delivery = clock.brief(status.last_delivery) or "never"
        console.say(f"{status.name} ({status.kind}): last delivery {last_delivery}, {status.pending:,} pending")
        if status.last_error:
            console.say(f"  last error {clock.brief(status.last_failure)}: {status.last_error}")
    if not listed.channels and not args.json:
        print("There is no channel yet; add one with --add-channel NAME URL.")


def do_test_reporter(args: Namespace) -> int:
    listed = loading.read(args)
    if args.value == STDOUT:
        paint = text.Paint(console.color_mode(listed.style.stdout.color))
        print(text.render([channels.sample_alert()], listed.style, paint), end="")
        return 0
    named = [channel for channel in listed.channels if channel.is_named(args.value)]
    if not named:
        known = unknown("channel", args.value, [STDOUT, *(channel.name for channel in listed.channels)])
        raise ConfigError(f"{known} (channels are set in the config)", *loading.remarks(listed, args)[-1:])
    status = 0
    for channel in named:
        try:
            channels.send_test(channel, listed)
            print(f"{channel.name}: sent")
        except DeliveryError as error:
            console.complain(f"{channel.name}: {error}")
            status = 1
    return status


def do_add_channel(args: Namespace) -> None:
    if len(args.names) != 1:
        raise ConfigError("give a name and then an address, as in: --add-channel phone ntfy://TOPIC")
    editor = loading.editor(args)
    name = channels.add_channel(editor, args.names[0], args.value)
    console.say(f"Added {name} to {editor.config}. Try it with: webfresh --test-reporter {shlex.quote(name)}")


def do_remove_channel(args: Namespace) -> int:
    listed = _listed(args)
    channel = channels.find(listed, args.value)
    users = channels.users_of(listed, channel)
    instead = args.instead
    if users:
        lines = [f"{job.index}: {one_line(job.name)}" for job in users]
        console.say("\n  ".join([f"{channel.name} is used by {plural(len(users), 'job')}:", *lines]))
    if users and instead is None:
        choices = ", ".join(each.name for each in listed.channels if each is not channel)
        question = f"which should they use instead ({choices or 'there is no other'}; {STDOUT} for none)?"
        if not sys.stdin.isatty():
            raise ConfigError(f"{question} Say it with --instead")
        answer = input(f"Then {question} ").strip()
        if not answer:
            print("Nothing was changed.")
            return 1
        instead = [name.strip() for name in answer.split(",")]
    editor = loading.editor(args)
    channels.remove_channel(editor, listed, channel.name, instead)
    console.say(f"Removed {channel.name} from {editor.config}.")
    return 0


def _listed(args: Namespace) -> JobList:
    """Channels may be set up before there is any job file."""
    if args.jobs or places.usual_job_file():
        return loading.load(args)
    return loading.without_jobs(args, "jobs.yaml")
