"""The actions that help to set webfresh up: a browser, a timer, and lists of what it knows."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from argparse import Namespace
from typing import Any

from webfresh.cli import console, loading
from webfresh.cli.arguments import flag_of
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.util import extras
from webfresh.util.text import decode

_SERVICE = """\
# ~/.config/systemd/user/webfresh.service
[Unit]
Description=webfresh

[Service]
WorkingDirectory={folder}
EnvironmentFile=-%h/.config/webfresh/environment
ExecStart={command}
"""
_STAYING_UP = """\
Restart=on-failure
RestartSec=30

[Install]
WantedBy=default.target

# Save the file above, then run: systemctl --user enable --now webfresh.service
"""
_WITH_TIMER = """\
Type=oneshot

# ~/.config/systemd/user/webfresh.timer
[Unit]
Description=Run webfresh regularly

[Timer]
OnCalendar={calendar}
AccuracySec=1s
Persistent=true

[Install]
WantedBy=timers.target

# Save the two files above, then run: systemctl --user enable --now webfresh.timer
"""
_LINGER = "# So that it goes on after you log out, run: loginctl enable-linger"

_PLACES = {"systemd": "~/.config/webfresh/environment", "launchd": "EnvironmentVariables", "cron": "the crontab"}
_OBEYED = re.compile(
    r"(?i:(?:https?|all|no)_proxy)|(?:REQUESTS|CURL)_CA_BUNDLE|SSL_CERT_(?:FILE|DIR)|NETRC|TZ"
    r"|WEBFRESH_\w+|PLAYWRIGHT_BROWSERS_PATH|XDG_(?:CONFIG|DATA)_HOME"
)
# The options that a unit passes on.
_PATH_OPTIONS = ("config", "database", "html", "atom", "log_file")
_OTHER_OPTIONS = ("max_workers", "max_per_host", "max_snapshots", "cluster", "footnote", "public_url")


def do_install_browser(args: Namespace) -> int:
    from webfresh.config.reader import unknown
    from webfresh.config.rules import ENGINES

    if args.value not in ENGINES:
        raise ConfigError(unknown("browser", args.value, ENGINES))
    if subprocess.run([sys.executable, "-m", "playwright", "install", args.value], check=False).returncode:
        console.complain(
            "webfresh: the download failed; a browser from your system's packages works too, such as chromium"
        )
        return 1
    return 0


def do_schema(args: Namespace) -> None:
    from webfresh.config.schema import job_file_schema

    print(json.dumps(job_file_schema(), indent=2))


def do_features(args: Namespace) -> None:
    from webfresh import filters, notify
    from webfresh.compare import diff
    from webfresh.config.hooks import hooks_beside, load_hooks
    from webfresh.config.keys import job_keys

    files = [*args.jobs, args.config]
    if not args.jobs:
        files = [places.usual_job_file(), args.config or places.usual_config()]
    plugins = load_hooks(args.hooks or hooks_beside(Source(path, path) for path in files if path))
    for title, names in {
        "Job keys": list(job_keys()),
        "Filters": [*(name.replace("re_", "re.") for name in filters.BUILT_IN), *plugins.names("filters")],
        "Differs": list(diff.BUILT_IN),
        "Channels": ["stdout", *notify.BUILT_IN, *plugins.names("channels")],
        "Extras": [f"{extra} ({'installed' if extras.is_installed(extra) else 'missing'})" for extra in extras.EXTRAS],
    }.items():
        print(f"{title}:\n{textwrap.fill(', '.join(names), 100, initial_indent='  ', subsequent_indent='  ')}\n")
    print("In any of these names, - and _ are the same.")


def do_print_timer(args: Namespace) -> None:
    """Print a unit that starts webfresh regularly, or one that keeps it up."""
    stays_up = args.watch or args.serve is not None
    if stays_up and args.value == "cron":
        raise ConfigError("cron cannot keep a program up; choose systemd or launchd, or leave out --watch and --serve")
    listed = loading.load(args)
    kind = "service"
    minutes = 0
    if not stays_up:
        kind = "timer"
        minutes = _minutes(listed)
    names = ", ".join(_variables(listed))
    if names:
        console.complain(f"A {kind} does not see your shell's variables. Set these in {_PLACES[args.value]}: {names}")
    print_unit = {"systemd": _systemd, "launchd": _launchd, "cron": _cron}[args.value]
    print_unit(_command_line(args, listed), minutes)


def _systemd(words: list[str], minutes: int) -> None:
    command = " ".join(map(_systemd_word, words)).replace("%", "%%").replace("$", "$$")
    if not minutes:
        rest = _STAYING_UP
    elif minutes == 60:
        rest = _WITH_TIMER.format(calendar="hourly")
    else:
        rest = _WITH_TIMER.format(calendar=f"*:0/{minutes}")
    print(_SERVICE.format(folder=os.getcwd().replace("%", "%%"), command=command) + rest + _LINGER)


def _systemd_word(word: str) -> str:
    if shlex.quote(word) == word:
        return word
    return json.dumps(word, ensure_ascii=False)


def _launchd(words: list[str], minutes: int) -> None:
    import plistlib

    log = os.path.expanduser("~/Library/Logs/webfresh.log")
    agent: dict[str, Any] = {
        "Label": "webfresh", "ProgramArguments": words, "WorkingDirectory": os.getcwd(), "RunAtLoad": True,
        "StandardOutPath": log, "StandardErrorPath": log,
    }  # fmt: skip
    if minutes:  # unlike StartInterval, a calendar entry that was missed during sleep fires on waking
        agent["StartCalendarInterval"] = [{"Minute": minute} for minute in range(0, 60, minutes)]
    else:
        agent |= {"KeepAlive": {"SuccessfulExit": False}, "ThrottleInterval": 30}
    print(plistlib.dumps(agent).decode(), end="")
    console.complain("Save this as ~/Library/LaunchAgents/webfresh.plist, then run: launchctl load on that file")


def _cron(words: list[str], minutes: int) -> None:
    line = f"cd {shlex.quote(os.getcwd())} && {shlex.join(words)}".replace("%", r"\%")
    print("# Add with `crontab -e`. The second line catches up after downtime.")
    minute = "0" if minutes == 60 else f"*/{minutes}"
    print(f"{minute} * * * * {line}\n@reboot sleep 60; {line}")


def _variables(listed: JobList) -> list[str]:
    """Those that the files use, and those that are set and bear on a run."""
    texts = (decode(Source.open(path).data) for path in listed.files)
    used = {name for text in texts for name in re.findall(r"(?<!\$)\$\{(\w+)\}", text)}
    return sorted(used | {name for name, value in os.environ.items() if value and _OBEYED.fullmatch(name)})


def _command_line(args: Namespace, listed: JobList) -> list[str]:
    words = [sys.executable, "-P", "-m", "webfresh"]  # without -P, a module in the working folder would be imported
    for flag, paths in (("--jobs", args.jobs or list(listed.databases)), ("--hooks", args.hooks)):
        for path in paths:
            if os.path.exists(path):  # else it is a pattern, or a name in the config folder
                path = os.path.abspath(path)
            words += [flag, path]
    for name in (*_PATH_OPTIONS, *_OTHER_OPTIONS):
        value = getattr(args, name)
        if value is None:
            continue
        if name in _PATH_OPTIONS:
            value = os.path.abspath(value)
        words += [flag_of(name), str(value)]
    if args.watch:
        words.append("--watch")
    if args.serve is not None:
        words += filter(None, ["--serve", args.serve])
    if args.tags:
        words += ["--tags", *args.tags]
    return words


def _minutes(listed: JobList) -> int:
    """Often enough for the most frequent job, and at least hourly."""
    needs = [3600.0]
    for schedule in {job.schedule for job in listed.jobs if job.enabled}:
        if schedule.every == "auto":
            needs.append(schedule.min_every)
        elif isinstance(schedule.every, str):
            if not schedule.every.startswith("0 "):  # a cron expression that is not on the hour
                needs.append(60)
        elif schedule.every:
            needs.append(schedule.every)
    for minutes in (60, 30, 20, 15, 10, 5, 2):
        if all(need % (minutes * 60) == 0 for need in needs):
            return minutes
    return 1
