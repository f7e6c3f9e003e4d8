"""The loop of a worker process. It reads tasks from stdin, and writes each one's stages and its reply."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from functools import partial
from typing import IO

import webfresh.compare.examine  # noqa: F401  (before any job's time runs)
from webfresh.model.results import Failure
from webfresh.util import stage

_ORPHAN_GRACE = 10


def serve() -> None:
    tasks = open(os.dup(0), "rb")  # noqa: SIM115
    replies = open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)  # what a hook prints must not be taken for a reply
    stage.listeners.append(partial(_send, replies))
    gc.set_threshold(50_000, 20, 20)
    try:
        while tasks.peek(1):
            _send(replies, (_perform(tasks, nowhere),))
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        pass  # the parent has gone
    os._exit(0)


def _perform(tasks: IO[bytes], nowhere: int) -> object:
    function, job, arguments = pickle.load(tasks)  # a hooks file that fails to load here ends the process
    _end_after(job.timeout and job.timeout + _ORPHAN_GRACE, nowhere)
    stage.enter("filtering")
    try:
        return function(job, *arguments)
    except Exception as error:
        return Failure.of(error)
    finally:
        _end_after(0, nowhere)


def _end_after(seconds: float, nowhere: int) -> None:
    """Or never, for 0. If the parent is killed, this ends even a loop that never lets Python run."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _send(replies: IO[bytes], message: object) -> None:
    pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
