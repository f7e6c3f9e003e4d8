"""Reads the history of webchanges or urlwatch into that of the same jobs here."""

import contextlib
import hashlib
import os
import re
import sqlite3
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from webfresh.compare.diff.summary import summary_of
from webfresh.compare.diff.unified import hunks
from webfresh.errors import ConfigError
from webfresh.model.changes import Change
from webfresh.model.state import NewVersion, Snapshot, State
from webfresh.store.archive import Archive
from webfresh.store.journal import add_history
from webfresh.store.locks import connect
from webfresh.store.records import Record
from webfresh.util.text import decode, digest, encode, pack


class Imported(NamedTuple):
    """What an import brought over."""

    tool: str
    jobs: int
    versions: int
    kept: int  # jobs that had history here already
    unmatched: int  # histories there whose job is not in the list


class _Row(NamedTuple):
    time: float
    data: str | bytes | None
    failed: bool
    etag: str


def import_history(archive: Archive, path: str, keep: int) -> Imported:
    tool, histories = _read(path)
    jobs = versions = kept = 0
    matched = set()
    for database in archive.databases:
        with database.transaction():
            for record in archive.records.values():
                location = record.job.written_link or record.job.written
                guid = hashlib.sha1(encode(location), usedforsecurity=False).hexdigest()
                if record.database is not database or guid not in histories:
                    continue
                matched.add(guid)
                if record.state.digest:
                    kept += 1
                    continue
                count = _write(record, tool, histories[guid], keep)
                if count:
                    jobs += 1
                    versions += count
    return Imported(tool, jobs, versions, kept, len(histories) - len(matched))


def _read(path: str) -> tuple[str, dict[str, list[_Row]]]:
    if path.startswith(("redis://", "rediss://")):
        raise ConfigError(
            "a history in Redis cannot be imported; run the old tool once with its SQLite database and import that,"
            " or go on without: the first run here records each job and reports no change"
        )
    if os.path.isdir(path):
        return "webchanges", _text_files(path)
    if not os.path.isfile(path):
        raise ConfigError(f"{path}: no such file")
    histories: dict[str, list[_Row]] = {}
    try:
        with contextlib.closing(connect(os.path.abspath(path), "mode=ro")) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if "webchanges" in tables:
                for guid, time, blob in connection.execute(
                    "SELECT uuid, timestamp, msgpack_data FROM webchanges ORDER BY timestamp"
                ):
                    fields = msgspec.msgpack.decode(blob, type=dict)
                    row = _Row(float(time), fields.get("d"), bool(fields.get("t")), str(fields.get("e") or ""))
                    histories.setdefault(guid, []).append(row)
                return "webchanges", histories
            if "CacheEntry" in tables:
                for guid, time, data, tries, etag in connection.execute(
                    "SELECT guid, timestamp, data, tries, etag FROM CacheEntry ORDER BY id"
                ):
                    histories.setdefault(guid, []).append(_Row(float(time), data, bool(tries), str(etag or "")))
                return "urlwatch", histories
    except (sqlite3.Error, msgspec.DecodeError, TypeError, ValueError) as error:
        raise ConfigError(f"{path}: cannot be read as the history of webchanges or urlwatch: {error}") from None
    raise ConfigError(f"{path}: this is not the SQLite history of webchanges or urlwatch")


def _text_files(folder: str) -> dict[str, list[_Row]]:
    """webchanges' `textfiles` engine: the latest text of each job, in a file named by its guid."""
    try:
        files = [each for each in Path(folder).iterdir() if re.fullmatch("[0-9a-f]{40}", each.name)]
        histories = {each.name: [_Row(each.stat().st_mtime, each.read_bytes(), False, "")] for each in files}
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None
    if not histories:
        raise ConfigError(f"{folder}: this folder has none of webchanges' text files; give its database file")
    return histories


def _texts(record: Record, rows: list[_Row]) -> list[tuple[float, str]]:
    # An error row repeats the last good text, which is all that is left once errors have pushed it out.
    good = [row for row in rows if not row.failed and row.data is not None] or [row for row in rows if row.data][-1:]
    texts: list[tuple[float, str]] = []
    for row in good:
        if isinstance(row.data, bytes):
            text = decode(row.data)
        else:
            text = str(row.data).replace("\r\n", "\n")
        text = record.job.secrets.redact(text)
        if not texts or texts[-1][1] != text:
            texts.append((row.time, text))
    return texts


def _write(record: Record, tool: str, rows: list[_Row], keep: int) -> int:
    versions: list[tuple[float, NewVersion]] = []
    before: str | None = None
    for time, text in _texts(record, rows)[-keep:]:
        snapshot = Snapshot(digest(encode(text)), pack(encode(text)))
        change = None
        if before is not None:
            change = Change(hunks(before, text))
            change = replace(change, summary=summary_of(change))
        before = text
        versions.append((time, NewVersion("imported", snapshot, change)))
    if versions:
        etag = next((row.etag for row in reversed(rows) if not row.failed), "")
        add_history(record, versions, State(snapshot.digest, imported_from=tool, imported_etag=etag, changed=time))
    return len(versions)
