"""The actions that help to set webfresh up."""

import json
import subprocess
import sys
import textwrap
from argparse import Namespace

from webfresh.cli import console
from webfresh.config import places
from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.util import extras


def do_print_timer(args: Namespace) -> None:
    from webfresh.cli.units import print_unit

    print_unit(args)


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
    from webfresh.config.keys import job_keys
    from webfresh.config.plugins import Plugins, hooks_beside

    files = [*args.jobs, args.config] if args.jobs else [places.usual_job_file(), args.config or places.usual_config()]
    plugins = Plugins(args.hooks or hooks_beside(Source(path, path) for path in files if path))
    for title, names in {
        "Job keys": list(job_keys()),
        "Filters": [*(name.replace("re_", "re.") for name in filters.BUILT_IN), *plugins.names("filters")],
        "Differs": list(diff.BUILT_IN),
        "Channels": ["stdout", *notify.BUILT_IN, *plugins.names("channels")],
        "Extras": [f"{extra} ({'installed' if extras.is_installed(extra) else 'missing'})" for extra in extras.EXTRAS],
    }.items():
        print(f"{title}:\n{textwrap.fill(', '.join(names), 100, initial_indent='  ', subsequent_indent='  ')}\n")
    print("In any of these names, - and _ are the same.")
