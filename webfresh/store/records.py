"""One job's row, and what is stored under it."""

import msgspec
from msgspec import Struct

from webfresh.model.browser import RenderRecord
from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Snapshot, State, Stored, Version
from webfresh.store.database import Database
from webfresh.util.text import unpack

_decode_state = msgspec.msgpack.Decoder(State).decode
_NEW = State()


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
        try:
            return _decode_state(self.encoded) if self.encoded else _NEW
        except msgspec.DecodeError as error:
            raise self.database.damaged(error) from None

    def reread(self) -> "Record | None":
        """As other processes have left it, unless they have removed it."""
        rows = self.database.query("SELECT state FROM jobs WHERE id = ?", self.row)
        return msgspec.structs.replace(self, encoded=rows[0][0]) if rows else None

    def has_unchecked_pages(self) -> bool:
        return bool(self.database.query("SELECT 1 FROM jobs WHERE parent = ? AND unchecked LIMIT 1", self.row))

    def source(self) -> str:
        """The job file, as seen from the database."""
        return "".join(source for (source,) in self.database.query("SELECT source FROM jobs WHERE id = ?", self.row))

    def all_sources(self) -> list[str]:
        """The same, of every job that is listed in this database."""
        query = "SELECT DISTINCT source FROM jobs WHERE NOT absent AND parent IS NULL"
        return [source for (source,) in self.database.query(query)]

    def has_raw_body(self) -> bool:
        return bool(self.database.query("SELECT 1 FROM bodies WHERE job = ? AND length(raw)", self.row))

    def stored(self) -> Stored:
        if not (state := self.state).digest:
            return Stored(state)
        rows = self.database.query(
            "SELECT content, raw, memory, aside, image FROM versions LEFT JOIN bodies USING (job)"
            " WHERE job = ? ORDER BY number DESC LIMIT 1",
            self.row,
        )
        stored = Stored(state, *(rows[0] if rows else ()))
        if (count := self.job.comparison.compared_versions) == 1:
            return stored
        rows = self.database.query(
            "SELECT digest FROM versions WHERE job = ? ORDER BY number DESC LIMIT ?", self.row, count
        )
        return msgspec.structs.replace(stored, recent=tuple(digest for (digest,) in rows))

    def last_rendering(self) -> RenderRecord | None:
        rows = self.database.query("SELECT page FROM renderings WHERE job = ?", self.row)
        return self.database.thaw(rows[0][0], RenderRecord) if rows else None

    def versions(self, *, with_text: bool = True, last: int = -1, until: int | None = None) -> list[Version]:
        """The `last` so many up to number `until`, oldest first."""
        rows = self.database.query(
            f"SELECT number, time, kind, value, change, {'content' if with_text else 'NULL'} FROM versions"
            " WHERE job = ? AND number <= ? ORDER BY number DESC LIMIT ?",
            self.row, 1 << 62 if until is None else until, last,
        )  # fmt: skip
        thaw = self.database.thaw
        with self.database.errors():
            return [
                Version(
                    number, time, kind, unpack(text).decode() if text else "", value, change and thaw(change, Change)
                )
                for number, time, kind, value, change, text in reversed(rows)
            ]

    def text(self) -> str:
        """Of the last version."""
        rows = self.database.query("SELECT content FROM versions WHERE job = ? ORDER BY number DESC LIMIT 1", self.row)
        with self.database.errors():
            return unpack(rows[0][0]).decode() if rows else ""

    def held(self) -> dict[int, str]:
        """Why each change that raised no alert did not, by its version's number."""
        return dict(self.database.query("SELECT number, held FROM timeline WHERE job = ? AND held != ''", self.row))

    def version_count(self) -> int:
        return int(self.database.query("SELECT count(*) FROM versions WHERE job = ?", self.row)[0][0])

    def version(self, number: int, *, with_text: bool = True) -> Version | None:
        found = self.versions(with_text=with_text, last=1, until=number)
        return found[0] if found and found[0].number == number else None

    def snapshot(self, number: int) -> Snapshot | None:
        query = "SELECT digest, content, value, image FROM versions WHERE job = ? AND number = ?"
        return next((Snapshot(*row) for row in self.database.query(query, self.row, number)), None)

    def was_refiltered(self, first: int, last: int) -> bool:
        query = "SELECT 1 FROM versions WHERE job = ? AND number BETWEEN ? AND ? AND kind = 'refiltered'"
        return bool(self.database.query(query, self.row, first, last))

    def alerted(self, first: int, last: int) -> set[int]:
        """The numbers of the versions in this range that raised an alert."""
        query = "SELECT number FROM timeline WHERE job = ? AND number BETWEEN ? AND ? AND held = ''"
        return {number for (number,) in self.database.query(query, self.row, first, last)}

    def minor_changes(self) -> list[MinorChange]:
        """Oldest first."""
        rows = self.database.query("SELECT time, change FROM minor_changes WHERE job = ? ORDER BY rowid", self.row)
        return [MinorChange(time, self.database.thaw(change, Change)) for time, change in rows]
