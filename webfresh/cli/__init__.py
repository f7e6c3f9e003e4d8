"""The `webfresh` command: arguments in, exit status out."""

import gc
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from webfresh.cli import console
from webfresh.cli.arguments import PEERS_FLAGS, build_parser
from webfresh.errors import BusyError, ConfigError, DatabaseError, WebfreshError

_MODULES = {
    "run": "run",
    "inspect": "list errors changes test test_differ diff dump_history test_reporter export_opml",
    "edit": "add enable disable delete ignore_change edit_jobs edit_config",
    "imports": "import_opml import_history import_changedetection",
    "upkeep": "change_location delete_snapshot rollback_database clean_database gc_database",
    "setup": "install_browser print_timer schema features",
    "demo": "demo",
}
_MOST_PROBLEMS = 100


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    console.open_closed_streams()
    parser = build_parser()
    for flag in PEERS_FLAGS.keys() & {word.partition("=")[0] for word in argv}:
        parser.error(f"webfresh does not support {flag}; {PEERS_FLAGS[flag]}")
    args, rest = parser.parse_known_args(argv)
    if unknown := [word for word in rest if word.startswith("-") and not word[1:].isdecimal()]:
        import difflib

        close = difflib.get_close_matches(unknown[0], re.findall(r"--[\w-]+", parser.format_help()), 1, 0.8)
        parser.error(f"unknown option {unknown[0]}; {f'did you mean {close[0]}?' if close else 'see --help'}")
    args.names += rest  # those that follow an option
    if args.containing is not None and (args.action != "add" or not args.containing.strip()):
        parser.error("--containing takes a text, and goes with --add")
    if args.serve is not None and args.action not in ("run", "demo", "print_timer"):
        parser.error(f"--serve cannot be combined with --{args.action.replace('_', '-')}")
    if args.public_url and args.serve is None:
        parser.error("--public-url goes with --serve")
    module = next(module for module, actions in _MODULES.items() if args.action in actions.split())
    try:
        console.set_up(verbose=args.verbose > 0, log_file=args.log_file)
        status: int = getattr(importlib.import_module(f"{__name__}.{module}"), f"do_{args.action}")(args) or 0
        sys.stdout.flush()
    except WebfreshError as error:
        return report_error(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has gone, as `head` does
        console.drop_unwritten()
        return 141
    except OSError as error:
        console.drop_unwritten()
        console.complain(f"webfresh: {f'{error.filename}: ' * bool(error.filename)}{error.strerror or error}")
        return 1
    return status


def report_error(error: WebfreshError) -> int:
    """Say what went wrong, and return the exit status for it."""
    lines = str(error).split("\n")
    for line in lines[:_MOST_PROBLEMS]:
        console.complain(line if isinstance(error, ConfigError) else f"webfresh: {line}")
    if more := lines[_MOST_PROBLEMS:]:
        console.complain(f"and {len(more):,} more")
    return 3 if isinstance(error, BusyError) else 2 if isinstance(error, ConfigError | DatabaseError) else 1


def command() -> NoReturn:
    # A run makes many objects that last, and the default threshold has the collector walk them often.
    gc.set_threshold(50_000, 20, 20)
    status = main()
    gc.freeze()
    if status >= 128:
        # Stopped early: a thread may be stuck in a name lookup, and Python would wait for it.
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
