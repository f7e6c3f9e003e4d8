"""The schema, as numbered steps. A new database takes all of them, and an old one those that it lacks.

A released step is never edited.
"""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from webfresh.util.text import pack, unpack, zstd

APPLICATION_ID = int.from_bytes(b"WFsh")
_MEMORY_TAG = b"entries2"

# Small columns stand before large ones, so that SQLite reads them without the overflow pages.
_FORMAT_1 = f"""
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    location TEXT NOT NULL,
    given_id TEXT NOT NULL,
    source TEXT NOT NULL,
    traits TEXT NOT NULL,
    absent INTEGER NOT NULL DEFAULT 0,
    state BLOB
);
CREATE TABLE bodies (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, memory BLOB, raw BLOB);
CREATE TABLE pages (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, page BLOB NOT NULL);
CREATE TABLE versions (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    value REAL,
    change BLOB,
    content BLOB NOT NULL,
    UNIQUE (job, number)
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    event BLOB NOT NULL
);
CREATE TABLE paused_hosts (host TEXT PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE about (token TEXT NOT NULL);
INSERT INTO about VALUES (lower(hex(randomblob(8))));
PRAGMA application_id = {APPLICATION_ID}
"""

# A job's fingerprints can be renewed only with the job at hand: see format1.py.
_FORMAT_2 = """
ALTER TABLE jobs ADD fingerprints INTEGER NOT NULL DEFAULT 1;
ALTER TABLE jobs ADD parent INTEGER REFERENCES jobs ON DELETE CASCADE;
ALTER TABLE jobs ADD title TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD unchecked INTEGER NOT NULL DEFAULT 0;
CREATE TABLE listings (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, listing BLOB NOT NULL);
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
UPDATE jobs SET state = upgraded_state(state) WHERE state IS NOT NULL;
UPDATE pages SET page = upgraded_page(page);
ALTER TABLE pages RENAME TO renderings;
ALTER TABLE bodies ADD aside BLOB;
ALTER TABLE versions ADD image BLOB;
CREATE TABLE timeline (
    job INTEGER NOT NULL,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    unread INTEGER NOT NULL,
    summary TEXT NOT NULL,
    held TEXT NOT NULL,
    PRIMARY KEY (job, number),
    FOREIGN KEY (job, number) REFERENCES versions (job, number) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX timeline_by_time ON timeline (time);
CREATE INDEX timeline_unread ON timeline (job) WHERE unread;
INSERT INTO timeline SELECT job, number, time, 0, '', '' FROM versions WHERE change IS NOT NULL;
CREATE TABLE minor_changes (job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, time REAL NOT NULL, change BLOB);
CREATE INDEX minor_changes_by_job ON minor_changes (job);
ALTER TABLE outbox ADD owner INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD job INTEGER;
ALTER TABLE outbox ADD version INTEGER;
CREATE INDEX outbox_by_owner ON outbox (owner, channel);
CREATE INDEX outbox_by_job ON outbox (job, version);
CREATE TABLE digests (channel TEXT PRIMARY KEY, slot REAL NOT NULL);
ALTER TABLE about ADD last_row INTEGER NOT NULL DEFAULT 0;
UPDATE about SET last_row = (SELECT coalesce(max(id), 0) FROM jobs);
ALTER TABLE about ADD outage INTEGER NOT NULL DEFAULT 0;
ALTER TABLE about ADD last_run REAL NOT NULL DEFAULT 0
"""

# No version is rewritten, so this takes little time and room. See versions.py for `bases`, and search.py for `edits`.
_FORMAT_3 = """
ALTER TABLE jobs ADD size INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET state = format_3_state(state), size = (SELECT total(length(content) + coalesce(length(change), 0)
    + coalesce(length(image), 0)) FROM versions WHERE job = jobs.id);
ALTER TABLE jobs ADD deleted REAL;
DROP INDEX jobs_by_parent;
CREATE INDEX jobs_by_parent ON jobs (parent, location) WHERE parent IS NOT NULL;
CREATE INDEX jobs_deleted ON jobs (deleted) WHERE deleted NOT NULL;
ALTER TABLE jobs ADD position INTEGER;
ALTER TABLE bodies ADD told BLOB;
UPDATE bodies SET memory = upgraded_memory(memory) WHERE memory != upgraded_memory(memory);
ALTER TABLE versions ADD url TEXT;
ALTER TABLE versions ADD status INTEGER;
ALTER TABLE versions ADD content_type TEXT;
ALTER TABLE versions ADD sha256 BLOB;
ALTER TABLE versions ADD original BLOB;
CREATE TABLE bases (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    last INTEGER NOT NULL,
    count INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (job, number, name)
);
CREATE TABLE figures (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    value REAL,
    text TEXT NOT NULL,
    PRIMARY KEY (job, number)
) WITHOUT ROWID;
ALTER TABLE minor_changes RENAME TO old_minor_changes;
CREATE TABLE minor_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    time REAL NOT NULL,
    change BLOB NOT NULL
);
INSERT INTO minor_changes (job, time, change) SELECT job, time, change FROM old_minor_changes ORDER BY rowid;
DROP TABLE old_minor_changes;
CREATE INDEX minor_changes_by_job ON minor_changes (job);
CREATE INDEX minor_changes_by_time ON minor_changes (time);
CREATE TABLE deliveries (channel TEXT PRIMARY KEY, sent REAL, failed REAL, error TEXT);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    weight INTEGER NOT NULL,
    size INTEGER,
    UNIQUE (job, number)
);
INSERT INTO edits (job, number, time, weight) SELECT job, number, time, length(content) FROM versions ORDER BY 1, 2;
CREATE INDEX edits_unindexed ON edits (id) WHERE size IS NULL;
ALTER TABLE about ADD indexed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE about ADD stale INTEGER NOT NULL DEFAULT 0;
CREATE TRIGGER version_added AFTER INSERT ON versions BEGIN
    INSERT INTO edits (job, number, time, weight) VALUES (new.job, new.number, new.time, length(new.content));
END;
CREATE TRIGGER version_removed AFTER DELETE ON versions BEGIN
    -- The next version now follows another, so it is indexed again, under a new id.
    UPDATE about SET stale = stale + (SELECT total(size) FROM
        (SELECT size FROM edits WHERE job = old.job AND number >= old.number ORDER BY number LIMIT 2));
    DELETE FROM edits WHERE job = old.job AND number = old.number;
    REPLACE INTO edits (job, number, time, weight) SELECT job, number, time, weight FROM
        (SELECT * FROM edits WHERE job = old.job AND number > old.number ORDER BY number LIMIT 1);
END
"""

_STEPS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT = len(_STEPS)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Call it inside a transaction, so that a kill leaves the old format whole."""
    functions: dict[str, Callable[[bytes], bytes | None]] = {
        "upgraded_state": _state,
        "upgraded_page": _page,
        "upgraded_memory": _memory,
        "format_3_state": _without_validators_of_html,
    }
    for name, function in functions.items():
        connection.create_function(name, 1, function)
    for step in _STEPS[version:]:
        for statement in _statements(step):  # executescript would commit first
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for part in script.split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement):  # a trigger has several parts
            yield statement
            statement = ""


def _state(data: bytes) -> bytes:
    state = msgspec.msgpack.decode(data)
    _rename(state.get("origin", {}), "recipe", "filters")
    _rename(state, "error_told", "error_printed", "error_notified")
    return msgspec.msgpack.encode(state)


def _without_validators_of_html(data: bytes | None) -> bytes | None:
    """A page that only refreshes or frames another is now followed, which a 304 would prevent."""
    try:
        state = msgspec.msgpack.decode(data or b"", type=dict)
    except msgspec.DecodeError:
        return data
    origin = state.get("origin", {})
    is_unfiltered_mirror = state.get("mirror_digest") and state["mirror_digest"] == origin.get("digest")
    if "html" in origin.get("content_type", "") and not is_unfiltered_mirror:
        state.pop("validators", None)
    return msgspec.msgpack.encode(state)


def _page(data: bytes) -> bytes:
    page = msgspec.msgpack.decode(unpack(data))
    page.pop("earned", None)  # it must be rendered again, with the frames that format 1 left out
    return pack(msgspec.msgpack.encode(page))


def _memory(data: bytes | None) -> bytes | None:
    """Of a list's entries. Format 1 had four hashes for each, and format 2 carried those along as `old_marks`."""
    if not data:
        return data
    memory = {"old_marks": data}
    if data.startswith(_MEMORY_TAG):
        try:
            memory = msgspec.msgpack.decode(unpack(data.removeprefix(_MEMORY_TAG)))
        except (msgspec.DecodeError, zstd.ZstdError):  # one job's damage must not keep the others from upgrading
            return data
    marks = memory.pop("old_marks", b"")
    if not marks:
        return data
    # Eight bytes each for identity, link, title and text. The first is of no more use.
    memory["imported"] = b"".join(marks[at + 8 : at + 32] for at in range(0, len(marks), 32))
    return _MEMORY_TAG + pack(msgspec.msgpack.encode(memory))


def _rename(fields: dict[str, Any], old: str, *new: str) -> None:
    if old in fields:
        fields.update(dict.fromkeys(new, fields.pop(old)))
