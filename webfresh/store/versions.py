"""Writes and reads a job's versions, most of which are stored as deltas.

The newest version is always whole. When the next arrives, its text and its original are each compressed
against a base: an earlier version of the same job that stayed whole. There are no chains, so a read costs two
decompressions at most, and any version can be removed. Each base is stored twice, in its own version and in
`bases`, so one damaged row loses one version at most.
"""

import contextlib
import hashlib
import sqlite3
from typing import Literal, NamedTuple

from webfresh.model.state import NewVersion
from webfresh.store.database import Database, freeze
from webfresh.util.text import pack, unpack, zstd

Column = Literal["content", "original"]

# In place of a second copy. As an original, it stands for the version's picture or else its text; as a job's
# last body, for the newest version's original.
SAME = b"="
_DELTA = b"d"  # begins a delta, and is followed by the number of its base. No zstd frame begins so
_HEADER = 5
_LEAST_GAIN = 200  # bytes; what is smaller than this stays whole


class Served(NamedTuple):
    """The response that a version was made from."""

    url: str | None = None
    status: int | None = None
    content_type: str | None = None
    sha256: bytes | None = None
    original: bytes | None = None  # packed


def add(connection: sqlite3.Connection, row: int | None, when: float, version: NewVersion, served: Served) -> int:
    """Returns the version's number."""
    (last,) = connection.execute("SELECT coalesce(max(number), 0) FROM versions WHERE job = ?", (row,)).fetchone()
    number: int = last + 1
    snapshot = version.snapshot
    is_picture = snapshot.image and served.original and hashlib.sha256(snapshot.image).digest() == served.sha256
    if is_picture or (served.original == snapshot.content and not snapshot.image):
        served = served._replace(original=SAME)
    change = None
    if version.change:
        change = freeze(version.change)
    content = (snapshot.digest, snapshot.value, change, snapshot.content, snapshot.image)
    connection.execute(
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (row, number, when, version.kind, *content, *served),
    )
    if version.change:
        is_unread = version.kind != "imported" and not version.held
        connection.execute(
            "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?)",
            (row, number, when, is_unread, version.change.summary, version.held),
        )
    if last > 1:
        for column in ("content", "original"):
            with contextlib.suppress(zstd.ZstdError):  # a damaged row must not stop the checks
                _shrink(connection, row, last, column)
        # A row that shrinks in place leaves its page mostly empty. Moved to the end, it lets SQLite pack the pages.
        connection.execute(
            "UPDATE versions SET rowid = (SELECT max(rowid) + 1 FROM versions) WHERE job = ? AND number = ?",
            (row, last),
        )
    return number


def drop_unused_bases(connection: sqlite3.Connection, row: int | None) -> None:
    connection.execute(
        "DELETE FROM bases WHERE job = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE job = ?1"
        " AND number > bases.number AND number <= bases.last AND (bases.name = 'content' OR length(original) > 1))",
        (row,),
    )


class Reader:
    """Unpacks what one job's versions hold, and keeps the last base at hand. Damage raises `ZstdError`."""

    def __init__(self, database: Database, row: int | None) -> None:
        self._database = database
        self.row = row
        self._prefixes: dict[Column, tuple[int, zstd.ZstdDict]] = {}

    def unpack(self, data: bytes, column: Column = "content") -> bytes:
        """A version's change is stored against the base of its text."""
        number = _base_of(data)
        if number is None:
            return unpack(data)
        return zstd.decompress(data[_HEADER:], zstd_dict=self._prefix(column, number).as_prefix)

    def whole(self, data: bytes, column: Column = "content") -> bytes:
        """Packed by itself."""
        if _base_of(data) is None:
            return data
        return pack(self.unpack(data, column))

    def _prefix(self, column: Column, number: int) -> zstd.ZstdDict:
        if column not in self._prefixes or self._prefixes[column][0] != number:
            self._prefixes[column] = (number, zstd.ZstdDict(self._base(column, number), is_raw=True))
        return self._prefixes[column][1]

    def _base(self, column: Column, number: int) -> bytes:
        for query in (
            f"SELECT data FROM bases WHERE job = ? AND number = ? AND name = '{column}'",
            f"SELECT {column} FROM versions WHERE job = ? AND number = ? AND {column} IS NOT NULL",
        ):
            for (data,) in self._database.query(query, self.row, number):
                with contextlib.suppress(zstd.ZstdError):
                    return unpack(data)
        raise zstd.ZstdError(f"version {number}, on which later ones are based, cannot be read")


def _shrink(connection: sqlite3.Connection, row: int | None, number: int, column: Column) -> None:
    """Store this as a delta against the base of the version before, or against that version, if that pays."""
    rows = connection.execute(
        f"SELECT number, {column} FROM versions WHERE job = ? AND number <= ? ORDER BY number DESC LIMIT 2",
        (row, number),
    ).fetchall()
    if len(rows) < 2 or not (rows[0][1] and rows[1][1]):
        return
    (_, whole), (previous_number, previous) = rows
    if len(whole) < _LEAST_GAIN or (_base_of(previous) is None and len(previous) < _LEAST_GAIN):
        return
    key = (row, _base_of(previous) or previous_number, column)
    known = connection.execute(
        "SELECT data, count, size FROM bases WHERE job = ? AND number = ? AND name = ?", key
    ).fetchone()
    base, count, size = known or (previous, 1, 2 * len(previous))
    prefix = unpack(base)
    delta = _delta(unpack(whole), prefix, key[1])
    # Deltas grow as a page drifts from its base. Past the average of the versions that share it, a new base is cheaper.
    if len(delta) > min(len(whole) / 2, size / count):
        return
    if not known:
        connection.execute("INSERT INTO bases VALUES (?, ?, ?, 0, ?, ?, ?)", (*key, count, size, base))
    connection.execute(
        "UPDATE bases SET last = ?, count = count + 1, size = size + ? WHERE job = ? AND number = ? AND name = ?",
        (number, len(delta), *key),
    )
    connection.execute(f"UPDATE versions SET {column} = ? WHERE job = ? AND number = ?", (delta, row, number))
    if column == "content":  # a change quotes whole lines, and one line may be the whole page
        query = "SELECT change FROM versions WHERE job = ? AND number = ? AND length(change) > ? AND image IS NULL"
        for (change,) in connection.execute(query, (row, number, 5 * _LEAST_GAIN)).fetchall():
            delta = _delta(unpack(change), prefix, key[1])
            connection.execute("UPDATE versions SET change = ? WHERE job = ? AND number = ?", (delta, row, number))


def _delta(data: bytes, prefix: bytes, base: int) -> bytes:
    parameter = zstd.CompressionParameter
    options: dict[int, int] = {
        parameter.compression_level: 1,
        parameter.checksum_flag: 1,
        # Without these two, zstd would not look as far back as the start of a large page.
        parameter.hash_log: max(len(prefix).bit_length() - 3, 10),
        parameter.window_log: min(max((len(prefix) + len(data)).bit_length(), 10), 27),
    }
    frame = zstd.compress(data, options=options, zstd_dict=zstd.ZstdDict(prefix, is_raw=True).as_prefix)
    return _DELTA + base.to_bytes(_HEADER - 1) + frame


def _base_of(data: bytes) -> int | None:
    if data.startswith(_DELTA):
        return int.from_bytes(data[1:_HEADER])
    return None
