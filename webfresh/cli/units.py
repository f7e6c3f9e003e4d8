"""`--print-timer`: a unit that starts webfresh regularly, or one that keeps it up."""

import json
import os
import re
import shlex
import sys
from argparse import Namespace
from typing import Any

from webfresh.cli import console, loading
from webfresh.config.load import JobList
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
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


def print_unit(args: Namespace) -> None:
    stays_up = args.watch or args.serve is not None
    if stays_up and args.value == "cron":
        raise ConfigError("cron cannot keep a program up; choose systemd or launchd, or leave out --watch and --serve")
    listed = loading.load(args)
    if names := _variables(listed):
        console.complain(
            f"A {'service' if stays_up else 'timer'} does not see your shell's variables."
            f" Set these in {_PLACES[args.value]}: {', '.join(names)}"
        )
    {"systemd": _systemd, "launchd": _launchd, "cron": _cron}[args.value](
        _command_line(args, listed), 0 if stays_up else _minutes(listed)
    )


def _systemd(words: list[str], minutes: int) -> None:
    quoted = (json.dumps(word, ensure_ascii=False) if shlex.quote(word) != word else word for word in words)
    command = " ".join(quoted).replace("%", "%%").replace("$", "$$")
    rest = _WITH_TIMER.format(calendar="hourly" if minutes == 60 else f"*:0/{minutes}") if minutes else _STAYING_UP
    print(_SERVICE.format(folder=os.getcwd().replace("%", "%%"), command=command) + rest + _LINGER)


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
    print(f"{'0' if minutes == 60 else f'*/{minutes}'} * * * * {line}\n@reboot sleep 60; {line}")


def _variables(listed: JobList) -> list[str]:
    """Those that the files use, and those that are set and bear on a run."""
    texts = (decode(Source.open(path).data) for path in listed.files)
    used = {name for text in texts for name in re.findall(r"(?<!\$)\$\{(\w+)\}", text)}
    return sorted(used | {name for name, value in os.environ.items() if value and _OBEYED.fullmatch(name)})


def _command_line(args: Namespace, listed: JobList) -> list[str]:
    words = [sys.executable, "-P", "-m", "webfresh"]  # without -P, a module in the working folder would be imported
    for flag, paths in (("--jobs", args.jobs or list(listed.databases)), ("--hooks", args.hooks)):
        words += [word for path in paths for word in (flag, os.path.abspath(path) if os.path.exists(path) else path)]
    for name in (
        "config",
        "database",
        "html",
        "atom",
        "log_file",
        "max_workers",
        "max_per_host",
        "max_snapshots",
        "cluster",
        "footnote",
        "public_url",
    ):
        if (value := getattr(args, name)) is not None:
            is_path = name in ("config", "database", "html", "atom", "log_file")
            words += [f"--{name.replace('_', '-')}", os.path.abspath(value) if is_path else str(value)]
    words += ["--watch"] * args.watch
    if args.serve is not None:
        words += filter(None, ["--serve", args.serve])
    return words + (["--tags", *args.tags] if args.tags else [])


def _minutes(listed: JobList) -> int:
    """Often enough for the most frequent job, and at least hourly."""
    needs = [3600.0]
    for schedule in {job.schedule for job in listed.jobs if job.enabled}:
        if schedule.every == "auto":
            needs.append(schedule.min_every)
        elif isinstance(schedule.every, str):
            needs.append(3600 if schedule.every.startswith("0 ") else 60)
        elif schedule.every:
            needs.append(schedule.every)
    return next(
        (minutes for minutes in (60, 30, 20, 15, 10, 5, 2) if all(need % (minutes * 60) == 0 for need in needs)), 1
    )
