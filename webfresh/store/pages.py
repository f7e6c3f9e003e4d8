"""The rows of the pages that a job with `each` watches."""

from collections.abc import Sequence

from webfresh.model.job import Job
from webfresh.model.state import Listing
from webfresh.store import matching
from webfresh.store.identity import Identity, traits_of
from webfresh.store.records import Record
from webfresh.util.text import one_line

KEPT_ABSENT = 30 * 86400  # a page that has left its list may come back, and its changes stay in the timeline
COLUMNS = "id, location, title, state"


def record(parent: Record, row: int, location: str, title: str, state: bytes | None) -> Record:
    job = parent.job.linked(parent.job.secrets.expand(location), title)
    return Record(job, parent.database, row, next(traits_of([job])), state, parent)


def under(parent: Record) -> list[Record]:
    if not parent.job.each:
        return []
    query = f"SELECT {COLUMNS} FROM jobs WHERE parent = ?"
    return [record(parent, *page) for page in parent.database.query(query, parent.row)]


def at(parent: Record, location: str) -> Record | None:
    query = f"SELECT {COLUMNS} FROM jobs WHERE parent = ? AND location = ?"
    for page in parent.database.query(query, parent.row, location):
        return record(parent, *page)
    return None


def named(parent: Record, name: str) -> list[Record]:
    """The pages with this address, name or title."""
    name = name.strip().casefold()
    prefix = f"{parent.job.name}: "
    found = []
    for row, location, title, state in parent.database.query(
        f"SELECT {COLUMNS} FROM jobs WHERE parent = ?", parent.row
    ):
        names = (location, parent.job.secrets.expand(location), title, one_line(prefix + (title or location), 200))
        if name and name in map(str.casefold, names):
            found.append(record(parent, row, location, title, state))
    return [page for page in found if page.job.location.casefold() == name] or found


def listing(record: Record) -> Listing | None:
    data = record.database.value("SELECT listing FROM listings WHERE job = ?", record.row)
    if data is None:
        return None
    return record.database.thaw(data, Listing)


def links_under(parent: Record) -> set[str]:
    """Those of all the sitemaps that its index has named."""
    rows = parent.database.query("SELECT listing FROM listings JOIN jobs ON job = id WHERE parent = ?", parent.row)
    return {link for (data,) in rows for link, _ in parent.database.thaw(data, Listing).links}


def attach(parent: Record, pages: Sequence[tuple[Job, str]]) -> list[Record]:
    """A record for each page, which comes with its title. No two may have one location."""
    database = parent.database
    records = []
    with database.transaction() as connection:
        if database.value("SELECT id FROM jobs WHERE id = ?", parent.row) is None:  # it was erased during its check
            return []
        query = "SELECT location, id, title, state FROM jobs WHERE parent = ?"
        known = {location: rest for location, *rest in database.query(query, parent.row)}
        for (job, title), traits in zip(pages, traits_of([job for job, _ in pages]), strict=True):
            row, old_title, state = known.get(job.location) or (None, "", None)
            row = row or matching.insert(connection, Identity(job.location, "", "", ""), None, parent.row)
            if title != old_title:
                connection.execute("UPDATE jobs SET title = ? WHERE id = ?", (title, row))
            records.append(Record(job, database, row, traits, state, parent))
    return records


def expect(parent: Record, due: Sequence[Record]) -> None:
    """Each stays marked until its check is committed, so that a run that is stopped leaves its job due."""
    with parent.database.transaction() as connection:
        connection.execute("UPDATE jobs SET unchecked = 0 WHERE parent = ? AND unchecked", (parent.row,))
        connection.executemany("UPDATE jobs SET unchecked = 1, absent = 0 WHERE id = ?", [(each.row,) for each in due])


def give_up(parent: Record, locations: set[str]) -> int:
    """Returns how many of these were watched until now."""
    if not locations:
        return 0
    watched = parent.database.query("SELECT id, location FROM jobs WHERE parent = ? AND NOT absent", parent.row)
    rows = [row for row, location in watched if location in locations]
    with parent.database.transaction() as connection:
        connection.executemany("UPDATE jobs SET absent = 1 WHERE id = ?", [(row,) for row in rows])
    return len(rows)


def forget_absent(parent: Record, present: set[int | None], now: float) -> None:
    database = parent.database
    rows = database.query("SELECT id, state FROM jobs WHERE parent = ?", parent.row)
    for row, state in rows:
        if row not in present and Record(parent.job, database, row, "", state).state.checked < now - KEPT_ABSENT:
            database.query("DELETE FROM jobs WHERE id = ?", row)
