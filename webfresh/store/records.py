"""One job's row, and what is stored under it."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from webfresh.model.browser import RenderRecord
from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Snapshot, State, Stored, Version, VersionKind
from webfresh.store.database import Database
from webfresh.store.versions import SAME, Reader
from webfresh.util.text import fingerprint, unpack, zstd

_decode_state = msgspec.msgpack.Decoder(State).decode
_decode_change = msgspec.msgpack.Decoder(Change).decode
_NEW = State()
_LAST_NUMBER = 1 << 62
_AT_ONCE = 10  # versions


class Mark(NamedTuple):
    """A version's place in its history."""

    number: int
    time: float
    kind: VersionKind


class Record(Struct, gc=False):
    """A job and its row. The state stays encoded, since a list may be very long."""

    job: Job
    database: Database
    row: int | None  # None for a job that has never run, unless the database is open for writing
    traits: str  # see `identity.Traits`
    encoded: bytes | None = None
    parent: "Record | None" = None  # of a page that `each` watches

    @property
    def filter_fingerprint(self) -> str:
        return self.traits.partition(",")[0]

    @property
    def request_fingerprint(self) -> str:
        return self.traits.split(",")[2]

    @property
    def definition(self) -> str:
        filters, _, request, _ = self.traits.split(",", 3)
        return filters + request

    @property
    def state(self) -> State:
        """With another location, a job begins anew. A process that has yet to see the edit goes on as before."""
        state = self.stored_state
        if not state.moved_from or state.moved_from == fingerprint(self.job.location):
            return state
        return State(
            has_new_location=bool(state.digest) or state.has_new_location,
            changed=state.changed,
            thinned=state.thinned,
            error=state.error,  # so that whoever was told of it hears that it has ended
            error_printed=state.error_printed,
            error_notified=state.error_notified,
        )

    @property
    def stored_state(self) -> State:
        if not self.encoded:
            return _NEW
        try:
            return _decode_state(self.encoded)
        except msgspec.DecodeError as error:
            raise self.database.damaged(error) from None

    def reread(self) -> "Record | None":
        """As other processes have left it, unless they have removed it."""
        rows = self.database.query("SELECT state FROM jobs WHERE id = ?", self.row)
        if not rows:
            return None
        return msgspec.structs.replace(self, encoded=rows[0][0])

    def has_unchecked_pages(self) -> bool:
        return bool(self.database.query("SELECT 1 FROM jobs WHERE parent = ? AND unchecked LIMIT 1", self.row))

    def source(self) -> str:
        """The job file, as seen from the database."""
        return self.database.value("SELECT source FROM jobs WHERE id = ?", self.row) or ""

    def all_sources(self) -> list[str]:
        """The same, of every job that is listed in this database."""
        query = "SELECT DISTINCT source FROM jobs WHERE NOT absent AND parent IS NULL"
        return [source for (source,) in self.database.query(query)]

    def has_raw_body(self) -> bool:
        return bool(self.database.query("SELECT 1 FROM bodies WHERE job = ? AND length(raw)", self.row))

    def stored(self) -> Stored:
        state = self.state
        if not state.digest:
            return Stored(state)
        rows = self.database.query(
            "SELECT content, raw, memory, aside, told, image, CASE raw WHEN ? THEN original END"
            " FROM versions LEFT JOIN bodies USING (job) WHERE job = ? ORDER BY number DESC LIMIT 1",
            SAME, self.row,
        )  # fmt: skip
        if not rows:
            return Stored(state)
        content, raw, memory, aside, told, image, original = rows[0]
        if raw == SAME:
            raw = original
        if raw == SAME:
            raw = content
        return Stored(state, content, raw, memory, aside, image, self._recent_digests(), told)

    def last_rendering(self) -> RenderRecord | None:
        data = self.database.value("SELECT page FROM renderings WHERE job = ?", self.row)
        if data is None:
            return None
        return self.database.thaw(data, RenderRecord)

    def versions(self, *, with_text: bool = True, last: int = -1, until: int = _LAST_NUMBER) -> list[Version]:
        """The `last` so many up to number `until`, oldest first."""
        rows = self.database.query(
            "SELECT number, time, kind, value, url, status, content_type, nullif(lower(hex(sha256)), ''),"
            " typeof(original) = 'blob', change, CASE WHEN ? THEN content END FROM versions"
            " WHERE job = ? AND number <= ? ORDER BY number DESC LIMIT ?",
            with_text, self.row, until, last,
        )  # fmt: skip
        reader = Reader(self.database, self.row)
        return [_version(reader, *row) for row in reversed(rows)]

    def all_versions(self) -> Iterator[Version]:
        """Oldest first, with only a few in memory at a time."""
        numbers = [mark.number for mark in self.outline()]
        for start in range(0, len(numbers), _AT_ONCE):
            some = numbers[start : start + _AT_ONCE]
            yield from self.versions(last=len(some), until=some[-1])

    def outline(self) -> list[Mark]:
        """Of every version, oldest first."""
        query = "SELECT number, time, kind FROM versions WHERE job = ? ORDER BY number"
        return list(map(Mark._make, self.database.query(query, self.row)))

    def number_at(self, moment: float) -> int | None:
        """Of the version that stood then. Times are shown in whole seconds, so all of that second counts."""
        query = "SELECT max(number) FROM versions WHERE job = ? AND CAST(time AS INTEGER) <= ?"
        number: int | None = self.database.value(query, self.row, moment)
        return number

    def original(self, number: int) -> bytes | None:
        """The body that a version was made from, less its secrets, if that is kept."""
        query = "SELECT original, image, content FROM versions WHERE job = ? AND number = ? AND original NOT NULL"
        reader = Reader(self.database, self.row)
        for original, image, content in self.database.query(query, self.row, number):
            with self.database.errors():
                if original != SAME:
                    return reader.unpack(original, "original")
                return bytes(image or reader.unpack(content))
        return None

    def figures(self) -> list[Version]:
        """All that the chart is made from, oldest first: the versions, and what is left of those that are gone."""
        query = "SELECT number, time, kind, text, value FROM figures WHERE job = ?"
        found = [Version(*row) for row in self.database.query(query, self.row)]
        reader = Reader(self.database, self.row)
        query = (
            "SELECT number, time, kind, value, CASE WHEN value NOT NULL THEN content END FROM versions WHERE job = ?"
        )
        for number, time, kind, value, content in self.database.query(query, self.row):
            with contextlib.suppress(zstd.ZstdError):
                text = reader.unpack(content).decode() if content else ""
                found.append(Version(number, time, kind, text, value))
        return sorted(found, key=lambda version: version.number)

    def has_figures(self) -> bool:
        query = (
            "SELECT 1 FROM figures WHERE job = ?1 UNION ALL SELECT 1 FROM versions WHERE job = ?1 AND value NOT NULL"
        )
        return bool(self.database.query(f"{query} LIMIT 1", self.row))

    def text(self) -> str:
        """Of the last version."""
        data = self.database.value("SELECT content FROM versions WHERE job = ? ORDER BY number DESC LIMIT 1", self.row)
        if data is None:
            return ""
        with self.database.errors():
            return unpack(data).decode()

    def held(self) -> dict[int, str]:
        """Why each change that raised no alert did not, by its version's number."""
        return dict(self.database.query("SELECT number, held FROM timeline WHERE job = ? AND held != ''", self.row))

    def version_count(self) -> int:
        return int(self.database.value("SELECT count(*) FROM versions WHERE job = ?", self.row))

    def version(self, number: int, *, with_text: bool = True) -> Version | None:
        found = self.versions(with_text=with_text, last=1, until=number)
        if found and found[0].number == number:
            return found[0]
        return None

    def snapshot(self, number: int) -> Snapshot | None:
        query = "SELECT digest, content, value, image FROM versions WHERE job = ? AND number = ?"
        for digest, content, value, image in self.database.query(query, self.row, number):
            with self.database.errors():
                return Snapshot(digest, Reader(self.database, self.row).whole(content), value, image)
        return None

    def was_refiltered(self, first: int, last: int) -> bool:
        """Or given another URL."""
        query = "SELECT 1 FROM versions WHERE job = ? AND number BETWEEN ? AND ? AND kind IN ('refiltered', 'new')"
        return bool(self.database.query(query, self.row, first, last))

    def alerted(self, first: int, last: int) -> set[int]:
        """The numbers of the versions in this range that raised an alert."""
        query = "SELECT number FROM timeline WHERE job = ? AND number BETWEEN ? AND ? AND held = ''"
        return {number for (number,) in self.database.query(query, self.row, first, last)}

    def minor_changes(self, last: int = -1) -> list[MinorChange]:
        """The `last` so many, oldest first."""
        query = "SELECT time, change FROM minor_changes WHERE job = ? ORDER BY id DESC LIMIT ?"
        rows = self.database.query(query, self.row, last)
        return [MinorChange(time, self.database.thaw(change, Change)) for time, change in reversed(rows)]

    def _recent_digests(self) -> tuple[str, ...]:
        count = self.job.comparison.compared_versions
        if count == 1:
            return ()
        query = "SELECT digest FROM versions WHERE job = ? ORDER BY number DESC LIMIT ?"
        return tuple(digest for (digest,) in self.database.query(query, self.row, count))


def _version(reader: Reader, number: int, time: float, kind: VersionKind, value: float | None, *rest: Any) -> Version:
    """One that is damaged is marked, so that the others can still be read."""
    url, status, content_type, sha256, has_original, packed_change, content = rest
    text = ""
    change = None
    is_damaged = False
    try:
        if content:
            text = reader.unpack(content).decode()
        if packed_change:
            change = _decode_change(reader.unpack(packed_change))
    except (zstd.ZstdError, msgspec.DecodeError):
        is_damaged = True
    response = (url, status, content_type, sha256, bool(has_original))
    return Version(number, time, kind, text, value, change, *response, is_damaged)
