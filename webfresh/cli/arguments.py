"""The command line. Flags that webchanges and urlwatch spell differently are aliases."""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from webfresh.errors import ConfigError
from webfresh.model import values
from webfresh.version import __version__

_USAGE = "webfresh [JOB ...] [options]"
_START = """Keep many web resources fresh: report what changed, and mirror what make depends on.

  webfresh --add URL        start to watch a page, a feed, a list or a price
  webfresh                  check what is due, and report what changed
  webfresh --serve          keep checking, with an app to add, tune and read watches
  webfresh --changes        read what changed in the last day
  webfresh URL -o FILE      keep a file up to date, with no job file

To see it work with no network: webfresh --demo"""
_EPILOG = """A JOB is an index (from 1), a name, an id or a URL; or the URL or name of a page under `each`.
Exit status: 0 done, 1 a job or a delivery failed, 2 bad usage or a bad file, 3 another run is busy."""

_KEYRING = "set smtp.password to ${A_VARIABLE}, or run: keyring set HOST USER"
_PEERS_FLAGS = {
    "--smtp-login": _KEYRING,
    "--xmpp-login": "use an xmpp:// URL under apprise",
    "--telegram-chats": "use a tgram://TOKEN URL under apprise, which finds the chat",
    "--edit-hooks": "edit hooks.py beside the job file, or the file that you give to --hooks",
    "--prepare-jobs": "a first run records a new job without a diff",
    "--database-engine": "history is always SQLite; see --import-history",
    "--check-new": "webfresh contacts only what you configure",
    "--detailed-versions": "see --features",
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with `action` for what is asked and `value` for what follows its flag. Exits on bad usage."""
    parser = build_parser()
    for word in argv:
        flag = word.partition("=")[0]
        if flag in _PEERS_FLAGS:
            parser.error(f"webfresh does not support {flag}; {_PEERS_FLAGS[flag]}")
    args, rest = parser.parse_known_args(argv)
    for word in rest:
        if word.startswith("-") and not word[1:].isdecimal():
            parser.error(f"unknown option {word}; {_hint(parser, word)}")
    args.names += rest  # those that follow an option
    if args.containing is not None and (args.action != "add" or not args.containing.strip()):
        parser.error("--containing takes a text, and goes with --add")
    if args.instead and args.action != "remove_channel":
        parser.error("--instead goes with --remove-channel")
    if args.serve is not None and args.action not in ("run", "demo", "print_timer"):
        parser.error(f"--serve cannot be combined with {flag_of(args.action)}")
    if args.public_url and args.serve is None:
        parser.error("--public-url goes with --serve")
    if args.original and (args.action != "show" or args.json):
        parser.error("--original goes with --show JOB, and not with --json")
    if args.minor and args.action not in ("changes", "test"):
        parser.error("--minor goes with --changes, or with --test JOB")
    if args.limit is not None and args.action != "search":
        parser.error("--limit goes with --search")
    if args.action == "run":
        if args.screenshot:
            parser.error("--screenshot goes with --test JOB")
        if args.json and args.metadata:
            parser.error("give either --json or --metadata")
        if args.serve is not None:
            args.action = "serve"
    return args


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_time(text: str, zone: str | None = None, *, end_of_day: bool = False) -> float:
    """A date, a date and time, seconds since 1970, or a length of time ago."""
    text = text.strip()
    try:
        if text.replace(".", "", 1).isdecimal() and 1e9 < float(text) < 1e10:
            return float(text)
        if text[:4].isdecimal() and text[4:5] == "-":
            moment = datetime.fromisoformat(text)
            if end_of_day and len(text) == len("2027-01-31"):
                moment += timedelta(days=1, seconds=-1)
            if zone and not moment.tzinfo:
                from zoneinfo import ZoneInfo

                moment = moment.replace(tzinfo=ZoneInfo(zone))
            return moment.timestamp()
        if text[-1:].isalpha():
            return time.time() - values.duration(text.removesuffix("ago"))
    except (ValueError, OverflowError, OSError):
        pass
    raise ConfigError(f"expected a time such as 2027-01-31, '2027-01-31 14:00' or 2h (ago), not {text!r}")


def _hint(parser: argparse.ArgumentParser, unknown: str) -> str:
    import difflib

    close = difflib.get_close_matches(unknown, re.findall(r"--[\w-]+", parser.format_help()), 1, 0.8)
    if close:
        return f"did you mean {close[0]}?"
    return "see --help"


class _Action(argparse.Action):
    """Notes which of the actions was asked for; a call has one at most."""

    def __call__(self, parser: Any, namespace: Any, given: Any, option: str | None = None) -> None:
        if namespace.action != "run":
            parser.error(f"{option} cannot be combined with {flag_of(namespace.action)}")
        namespace.action = self.dest
        namespace.value = given


def _typed(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="webfresh",
        usage=_USAGE,
        description=_START,
        epilog=_EPILOG,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=34, width=100),
        add_help=False,
    )
    parser.set_defaults(action="run", value=None)
    parser.add_argument("names", nargs="*", help=argparse.SUPPRESS)
    for add_group in (_files, _running, _output, _looking, _history, _editing, _channels, _upkeep, _setup):
        add_group(parser)
    return parser


def _group(parser: argparse.ArgumentParser, title: str, **usual: Any) -> Callable[..., None]:
    """Adds flags. Their aliases work, but are left out of the help."""
    group = parser.add_argument_group(title)

    def add(flags: str, text: str, metavar: str | None = None, *, aliases: str = "", **options: Any) -> None:
        if metavar:
            options = usual | {"metavar": metavar} | options
        elif usual and "action" not in options:
            options = usual | {"nargs": 0} | options
        else:
            options.setdefault("action", "store_true")
        added = group.add_argument(*flags.split(), help=text, **options)
        if aliases:
            group.add_argument(*aliases.split(), help=argparse.SUPPRESS, dest=added.dest, **options)

    return add


def _files(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "files")
    add(
        "--jobs",
        "a job file or a pattern; may be repeated (default: ./jobs.yaml)",
        "FILE",
        aliases="--urls",
        action="append",
        default=[],
    )
    add("--config", "settings, defaults and channels", "FILE")
    add("--database", "the history (default: beside the job file)", "FILE", aliases="--cache")
    add("--hooks", "your own filters and channels, in Python; may be repeated", "FILE", action="append", default=[])


def _running(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "running")
    positive = _typed(values.at_least(1))
    add("-o --output", "mirror the one URL to this file", "FILE")
    add("--tags", "only the jobs with one of these tags", "TAG", nargs="+", action="extend", default=[])
    add("--force", "check jobs that are not due")
    add("--watch", "stay running, and check each job when it is due")
    add("--serve", "the same, with the app (default: 127.0.0.1:8470)", "[HOST:]PORT", nargs="?", const="")
    add("--public-url", "with --serve: the address of the TLS proxy in front", "URL")
    add("--max-workers", "the size of the plain pool, and a cap on the browser pool", "N", type=positive)
    add("--max-per-host", "requests at once to one host (default: 6)", "N", type=positive)
    add("--max-snapshots", "versions to keep of each job (default: 0, for all)", "N", type=_typed(values.at_least(0)))
    add("--no-headless", "show the browser's window")
    add("--cluster", "run the work on this Dask scheduler's workers", "ADDRESS")


def _output(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "output")
    add("--json", "a line of JSON for each job; also with the actions that list things")
    add("--metadata", "each job's etag, date, hash, checked and file, as YAML")
    add("--html", "keep a static site of all jobs in this folder", "DIR")
    add("--atom", "keep an Atom feed of the changes in this file", "FILE")
    add("--footnote", "end each report with this", "TEXT")
    add("-v --verbose", "say on stderr what happens, and why", action="count", default=0)
    add("--log-file", "append the same to this file", "FILE")


def _looking(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "looking (these store nothing)", action=_Action)
    add(
        "--list",
        "each job's state, last change, next check and error",
        "REGEX",
        aliases="--list-jobs",
        nargs="?",
        type=_typed(values.regex),
    )
    add("--changes", "every change since a date or a time ago (default: 1d), newest first", "SINCE", nargs="?")
    add("--errors", "the jobs whose last check failed")
    add(
        "--test",
        "print a job's filtered content; with no JOB, check the files offline",
        "JOB",
        aliases="--test-filter",
        nargs="?",
    )
    add("--minor", "with --changes: the minor ones; with --test JOB: what is set aside, and why", action="store_true")
    add("--screenshot", "with --test JOB: save what the browser saw", "FILE", action="store")
    add(
        "--test-differ",
        "a job's stored changes, through today's differ",
        "JOB",
        aliases="--test-diff --test-diff-filter",
    )
    add("--export-opml", "the feed jobs as OPML", "FILE", nargs="?")


def _history(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "history", action=_Action)
    add("--show", "a job's newest text; a VERSION may follow, as a number or a date", "JOB")
    add("--original", "with --show: the bytes as they were served", action="store_true")
    add("--diff", "a job's last change; FROM and TO may follow, as versions or dates", "JOB")
    add("--dump-history", "every stored version of a job", "JOB")
    add("--search", "where and when this appeared and disappeared, newest first", "TEXT")
    count = _typed(values.at_least(0))
    add("--limit", "with --search: the most results; 0 for all (default: 100)", "N", action="store", type=count)
    add("--export", "write every version as a plain file, in a folder for each job", "DIR")
    add("--backup", "write a whole copy of the database, also during a run", "FILE")


def _editing(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "editing", action=_Action)
    add("--add", "fetch a URL, choose its filters, and append the job", "URL")
    add("--containing", "with --add: watch only the part of the page that shows this", "TEXT", action="store")
    add("--tell-me", "JOB RULE...: alert on what these rules of a minor change hold back", "JOB")
    add("--ignore-change", "add the rule that would have kept a job's last change quiet", "JOB")
    add("--disable", "stop checking a job, and keep its history", "JOB")
    add("--enable", "check it again", "JOB")
    add("--delete", "remove a job; its history stays for 30 days", "JOB")
    add("--edit-jobs", "open the job file in your editor, and check it before saving", aliases="--edit")
    add("--edit-config", "the same for the config file")
    add("--import-opml --import-urls", "append a job for each address in this OPML file or list of URLs", "FILE")
    add("--import-history", "read the history of webchanges or urlwatch", "DB")
    add("--import-changedetection", "take over the watches of a changedetection.io folder or backup", "PATH")


def _channels(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "channels", action=_Action)
    add("--channels", "each channel's last delivery, last error and pending alerts")
    add("--add-channel", "add one under this name, for the webhook or Apprise URL that follows", "NAME")
    add("--test-reporter", "send a sample alert through one", "NAME")
    add("--remove-channel", "remove one from the config", "NAME")
    add("--instead", "with that: what its jobs use instead, or stdout; may be repeated", "NAME", action="append")


def _upkeep(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "upkeep (these say what they will do, and ask)", action=_Action)
    keep = {"nargs": "?", "const": 1, "type": _typed(values.at_least(1))}
    add("--change-location", "give a job the URL that follows, and keep its history", "JOB")
    add("--erase", "forget all history of a job, deleted or not, at once", "JOB")
    add("--delete-snapshot", "forget a job's newest version", "JOB")
    add(
        "--rollback-database",
        "forget every version since a date, or a time ago (2h)",
        "TIME",
        aliases="--rollback-cache",
    )
    add(
        "--clean-database",
        "keep only the N newest versions of each job (default: 1)",
        "N",
        aliases="--clean-cache",
        **keep,
    )
    add("--gc-database", "the same, and forget the jobs that are no longer listed", "N", aliases="--gc-cache", **keep)
    add("-y --yes", "do not ask, here or when editing or importing; with --add, take its offer", action="store_true")


def _setup(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "setup", action=_Action)
    add("--demo", "run on sample pages that are served on this machine; takes --serve")
    add(
        "--install-browser",
        "download a browser for Playwright (default: chromium)",
        "NAME",
        aliases="--install-chrome",
        nargs="?",
        const="chromium",
    )
    add("--print-timer", "print a unit for systemd, launchd or cron", "KIND", choices=("systemd", "launchd", "cron"))
    add("--schema", "print the job file's JSON Schema")
    add("--features", "list the filters, differs and channels")
    add("-V --version", "print the version", action="version", version=f"webfresh {__version__}")
    add("-h --help", "print this", action="help")
