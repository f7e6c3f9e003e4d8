"""Locks between processes. Each is SQLite's own on an empty file: portable, and gone with its process.

Every process that writes holds one, and its number marks the process's outbox entries and partial
downloads. Number 0 is the run lock, for which runs of a job file wait. Others take any that is free.
"""

import contextlib
import os
import sqlite3
import threading
import time
from urllib.parse import quote

from webfresh.errors import BusyError

LOCK_WAIT = 60


def attempt(database: str, number: int) -> sqlite3.Connection | None:
    """The lock, which is held until it is closed; or None if it is taken."""
    path = f"{os.path.realpath(database)}.lock{number or ''}"
    create_private(path)
    lock = connect(path, "mode=rw", timeout=0)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE;")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
        return None
    return lock


def run_lock(database: str, stop: threading.Event) -> sqlite3.Connection:
    end = time.monotonic() + LOCK_WAIT
    while True:
        lock = attempt(database, 0)
        if lock:
            return lock
        if stop.wait(0.02) or time.monotonic() > end:
            raise BusyError(f"another run is still using {database}")


def any_lock(database: str) -> tuple[int, sqlite3.Connection]:
    number = 1
    while True:
        lock = attempt(database, number)
        if lock:
            return number, lock
        number += 1


def connect(path: str, options: str, timeout: float = 30) -> sqlite3.Connection:
    quoted = quote(os.fsencode(path.replace(os.sep, "/")))
    if quoted.startswith("/"):  # after an empty authority, //server/share is a path and not a host
        quoted = "//" + quoted
    uri = f"file:{quoted}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


def create_private(path: str) -> None:
    # Never opened if it exists: to close any handle on a file drops this process's locks on it.
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
