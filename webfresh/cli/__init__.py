"""The `webfresh` command: arguments in, exit status out."""

import gc
import importlib
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from webfresh.cli import arguments, console
from webfresh.errors import WebfreshError

# The action `name` is the function `do_name` of its module, which is imported only then.
_MODULES = {
    "run": "run",
    "serve": "serve",
    "looking": "list errors test export_opml",
    "history": "changes show search diff dump_history test_differ export backup",
    "edit": "add enable disable delete change_location ignore_change tell_me edit_jobs edit_config",
    "channels": "channels add_channel remove_channel test_reporter",
    "imports": "import_opml import_history import_changedetection",
    "upkeep": "delete_snapshot rollback_database clean_database gc_database erase",
    "setup": "install_browser print_timer schema features",
    "demo": "demo",
}


def main(argv: Sequence[str] | None = None) -> int:
    console.open_closed_streams()
    if argv is None:
        argv = sys.argv[1:]
    args = arguments.parse(argv)
    try:
        console.set_up(verbose=args.verbose > 0, log_file=args.log_file)
        status = _perform(args)
        sys.stdout.flush()
    except WebfreshError as error:
        return console.report_error(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has gone, as `head` does
        console.drop_unwritten()
        return 141
    except OSError as error:
        console.drop_unwritten()
        message = error.strerror or str(error)
        if error.filename:
            message = f"{error.filename}: {message}"
        console.complain(f"webfresh: {message}")
        return 1
    return status


def _perform(args: Namespace) -> int:
    name = next(name for name, actions in _MODULES.items() if args.action in actions.split())
    module = importlib.import_module(f"{__name__}.{name}")
    return getattr(module, f"do_{args.action}")(args) or 0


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
