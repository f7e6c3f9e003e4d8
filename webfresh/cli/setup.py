"""The actions that help to set webfresh up."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from argparse import Namespace

from webfresh.cli import console, loading
from webfresh.config import places
from webfresh.config.load import JobList
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.util.text import decode

_SYSTEMD = """\
# ~/.config/systemd/user/webfresh.service
[Unit]
Description=webfresh

[Service]
Type=oneshot
WorkingDirectory={folder}
EnvironmentFile=-%h/.config/webfresh/environment
ExecStart={command}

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


def do_print_timer(args: Namespace) -> None:
    listed = loading.load(args)
    words, minutes = _command_line(args, listed), _minutes(listed)
    if names := sorted(
        {name for path in listed.files for name in re.findall(r"(?<!\$)\$\{(\w+)\}", decode(Source.open(path).data))}
    ):
        place = {"systemd": "~/.config/webfresh/environment", "launchd": "EnvironmentVariables", "cron": "the crontab"}[
            args.value
        ]
        console.complain(f"A timer does not see your shell's variables. Set these in {place}: {', '.join(names)}")
    if args.value == "systemd":
        quoted = (json.dumps(word, ensure_ascii=False) if shlex.quote(word) != word else word for word in words)
        command = " ".join(quoted).replace("%", "%%").replace("$", "$$")
        calendar = "hourly" if minutes == 60 else f"*:0/{minutes}"
        print(_SYSTEMD.format(folder=os.getcwd().replace("%", "%%"), command=command, calendar=calendar), end="")
    elif args.value == "launchd":
        import plistlib

        log = os.path.expanduser("~/Library/Logs/webfresh.log")
        agent = {
            "Label": "webfresh", "ProgramArguments": words, "WorkingDirectory": os.getcwd(), "RunAtLoad": True,
            # Unlike StartInterval, a calendar entry that was missed during sleep fires on waking.
            "StartCalendarInterval": [{"Minute": minute} for minute in range(0, 60, minutes)],
            "StandardOutPath": log, "StandardErrorPath": log,
        }  # fmt: skip
        print(plistlib.dumps(agent).decode(), end="")
        console.complain("Save this as ~/Library/LaunchAgents/webfresh.plist, then run: launchctl load on that file")
    else:
        line = f"cd {shlex.quote(os.getcwd())} && {shlex.join(words)}".replace("%", r"\%")
        print("# Add with `crontab -e`. The second line catches up after downtime.")
        print(f"{'0' if minutes == 60 else f'*/{minutes}'} * * * * {line}\n@reboot sleep 60; {line}")


def _command_line(args: Namespace, listed: JobList) -> list[str]:
    words = [sys.executable, "-m", "webfresh"]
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
    ):
        if (value := getattr(args, name)) is not None:
            is_path = name in ("config", "database", "html", "atom", "log_file")
            words += [f"--{name.replace('_', '-')}", os.path.abspath(value) if is_path else str(value)]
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
    from importlib.util import find_spec

    from webfresh import notify
    from webfresh.config.keys import job_keys
    from webfresh.config.plugins import Plugins, hooks_beside
    from webfresh.pipeline import diff, filters

    files = [*args.jobs, args.config] if args.jobs else [places.usual_job_file(), args.config or places.usual_config()]
    plugins = Plugins(args.hooks or hooks_beside(Source(path, path) for path in files if path))
    extras = {"pdf": "pypdf", "ical": "icalendar", "keyring": "keyring", "cluster": "distributed"}
    for title, names in {
        "Job keys": list(job_keys()),
        "Filters": [*(name.replace("re_", "re.") for name in filters.BUILT_IN), *plugins.names("filters")],
        "Differs": list(diff.BUILT_IN),
        "Channels": ["stdout", *notify.BUILT_IN, *plugins.names("channels")],
        "Extras": [f"{extra} ({'installed' if find_spec(module) else 'missing'})" for extra, module in extras.items()],
    }.items():
        print(f"{title}:\n{textwrap.fill(', '.join(names), 100, initial_indent='  ', subsequent_indent='  ')}\n")
    print("In any of these names, - and _ are the same.")
