"""Finds the versions in which a text appeared or disappeared.

Each version has a row in `edits`. Under that row's id, the index holds the trigrams of what differs from the version
before (`core`) and of a little text on each side (`near`). It only names candidates: the versions themselves
decide, so whatever is not yet indexed is simply a candidate too. No check waits for it.
"""

import contextlib
import heapq
import re
import sqlite3
import time
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from webfresh.errors import ConfigError, DatabaseError
from webfresh.model.results import SearchHit
from webfresh.store.archive import Archive
from webfresh.store.database import Database
from webfresh.store.records import Record
from webfresh.store.versions import Reader
from webfresh.util.text import one_line, storable, zstd

LONGEST_SEARCH = 1000  # characters
_CONTEXT = 24  # characters that are indexed on each side of an edit
_ANCHOR = 48  # characters by which a stretch of the old text is found again in the new
_BATCH = 500  # versions in one transaction, at most
_BATCH_TIME = 0.2  # seconds
_READING = 0.15  # the share of a batch's time in which it is read; to write whole texts takes the rest
_RATE = 2_000_000  # packed bytes that can be indexed in a second, at worst
_FEW = 100  # versions; a search reads so many sooner than it indexes them
_FIRST_PAGE = 400  # candidates; most searches need no more
_COMMON = 100_000  # places in the index
_LEAST_STALE = 1_000_000  # characters of removed versions that may stay in the index
_EXCERPT = 60  # characters on each side of a hit
# Markdown's marks, the soft hyphen, and the dot that casefold() leaves of İ
_UNSEEN = "\\*_`~[]\u00ad\u0307\0"
_LINK_END = re.compile(r"\]\(((?:[^()\n]|\([^()\n]*+\))++)\)")
_NOT_IN_EXCERPTS = re.compile(r"^#+ |[][]", re.M)

_SCHEMA = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS trigrams USING fts5("
    "core, near, content = '', detail = column, columnsize = 0, tokenize = 'trigram case_sensitive 1')",
    "CREATE VIRTUAL TABLE IF NOT EXISTS trigram_places USING fts5vocab(trigrams, instance)",
)


class _Span(NamedTuple):
    """A stretch of the old text, and the one that takes its place in the new."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class _Pair(NamedTuple):
    """A version's text, and that of the one before."""

    old: str
    new: str


def find(archive: Archive, text: str, only: Collection[Record] | None = None) -> Iterator[tuple[Record, SearchHit]]:
    """Each version that has the text more or less often than the one before. Newest first, and lazily."""
    needle = folded(storable(text))
    if not needle or len(needle) > LONGEST_SEARCH:
        raise ConfigError(f"a search takes a text of 1 to {LONGEST_SEARCH:,} characters")
    each = (_hits(archive, database, needle, only) for database in archive.databases)
    return heapq.merge(*each, key=lambda pair: -pair[1].time)


def folded(text: str) -> str:
    """Without what a search does not tell apart: letter case, the kind and amount of white space, and markup."""
    return " ".join(_in_one_case(_unlinked(text)).split())


def is_behind(database: Database) -> bool:
    """Whether it pays to call `index` before a search."""
    query = "SELECT count(*), total(weight) FROM (SELECT weight FROM edits WHERE size IS NULL LIMIT ?)"
    ((count, weight),) = database.query(query, _FEW)
    return bool(count == _FEW or weight > _RATE / 10)


def index(database: Database, seconds: float = 86400) -> bool:
    """Index versions for about so long. Returns whether there is more that another such call could do."""
    end = time.monotonic() + seconds
    query = "SELECT id, job, number FROM edits WHERE size IS NULL AND weight <= ? ORDER BY id LIMIT ?"
    # With a full disk, a busy database or an SQLite without trigrams, a search is only slower.
    with contextlib.suppress(DatabaseError):
        if database.value("SELECT stale > max(indexed / 2, ?) FROM about", _LEAST_STALE):
            with database.transaction() as connection:
                clear(connection)
        while True:
            waiting = database.query(query, seconds * _RATE, _BATCH)
            if not waiting:
                break
            now = time.monotonic()
            if now >= end:
                return True
            _index_some(database, waiting, now + min((end - now) * _READING, _BATCH_TIME))
    return False


def clear(connection: sqlite3.Connection) -> None:
    """The index cannot forget one version, so it is begun anew."""
    connection.execute("DROP TABLE IF EXISTS trigram_places")
    connection.execute("DROP TABLE IF EXISTS trigrams")
    connection.execute("UPDATE edits SET size = NULL WHERE size NOT NULL")
    connection.execute("UPDATE about SET indexed = 0, stale = 0")


def _unlinked(text: str) -> str:
    """With the addresses of its links at the end, so that a sentence that has a link is found as it is read."""
    pieces = _LINK_END.split(text)
    return "\n".join(["]".join(pieces[::2]), *pieces[1::2]])


def _in_one_case(text: str) -> str:
    text = unicodedata.normalize("NFC", text).casefold()
    for character in _UNSEEN:
        text = text.replace(character, "")
    return text


def _pair(database: Database, reader: Reader, row: int, number: int) -> _Pair:
    """Texts that are damaged, or have just been removed, count as empty."""
    query = "SELECT number, content FROM versions WHERE job = ? AND number <= ? ORDER BY number DESC LIMIT 2"
    rows = database.query(query, row, number)
    if not rows or rows[0][0] != number:
        return _Pair("", "")
    try:
        new, old, *_ = [reader.unpack(content).decode() for _, content in rows] + [""]
    except zstd.ZstdError:
        return _Pair("", "")
    return _Pair(old, new)


# Indexing


def _index_some(database: Database, waiting: list[tuple[int, int, int]], until: float) -> None:
    entries = []
    reader = Reader(database, None)
    last_text = last_folded = ""
    for key, row, number in waiting:
        if reader.row != row:
            reader = Reader(database, row)
        pair = _pair(database, reader, row, number)
        old = last_folded
        if pair.old != last_text:
            old = folded(pair.old)
        last_text, last_folded = pair.new, folded(pair.new)
        entries.append((key, *_words_to_index(old, last_folded)))
        if time.monotonic() >= until:
            break
    with database.transaction() as connection:
        for statement in _SCHEMA:
            connection.execute(statement)
        # Another process may have indexed or removed one meanwhile.
        claim = "UPDATE edits SET size = ? WHERE id = ? AND size IS NULL"
        own = [each for each in entries if connection.execute(claim, (_size(each), each[0])).rowcount]
        connection.executemany("INSERT INTO trigrams (rowid, core, near) VALUES (?, ?, ?)", own)
        connection.execute("UPDATE about SET indexed = indexed + ?", (sum(map(_size, own)),))


def _size(entry: tuple[int, str, str]) -> int:
    return len(entry[1]) + len(entry[2])


def _words_to_index(old: str, new: str) -> tuple[str, str]:
    """The core of each edit has every trigram that the edit touches."""
    core = []
    near: list[str] = []
    for span in _spans(old, new):
        for text, start, end in ((old, span.old_start, span.old_end), (new, span.new_start, span.new_end)):
            core.append(text[max(start - 2, 0) : end + 2])
            near += (text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT])
    # Two more characters at the end, so that every character begins a trigram.
    return "\n".join(core) + "\n\n", "\n".join(dict.fromkeys(near))


def _spans(old: str, new: str) -> Iterator[_Span]:
    """Outside these, the texts are alike. They need not be the smallest, so this is far quicker than a diff."""
    todo = [_Span(0, len(old), 0, len(new))]
    while todo:
        span = _trimmed(old, new, todo.pop())
        if span.old_start == span.old_end and span.new_start == span.new_end:
            continue
        anchor = _anchor(old, new, span)
        if anchor is None:
            yield span
            continue
        in_old, in_new = anchor
        todo.append(_Span(span.old_start, in_old, span.new_start, in_new))
        todo.append(_Span(in_old, span.old_end, in_new, span.new_end))


def _trimmed(old: str, new: str, span: _Span) -> _Span:
    """Less what both sides begin and end with. Ever shorter stretches are compared, which is quicker than a loop."""
    old_start, old_end, new_start, new_end = span
    shorter = min(old_end - old_start, new_end - new_start)
    steps = [1 << bit for bit in reversed(range(shorter.bit_length()))]
    for step in steps:
        if step <= old_end - old_start and new.startswith(old[old_start : old_start + step], new_start, new_end):
            old_start += step
            new_start += step
    for step in steps:
        if step <= old_end - old_start and new.endswith(old[old_end - step : old_end], new_start, new_end):
            old_end -= step
            new_end -= step
    return _Span(old_start, old_end, new_start, new_end)


def _anchor(old: str, new: str, span: _Span) -> tuple[int, int] | None:
    """A place within each side from which they go on alike."""
    length = span.old_end - span.old_start
    if length < 4 * _ANCHOR:
        return None
    for eighths in (4, 2, 6, 3, 5, 1):
        in_old = span.old_start + length * eighths // 8
        sample = old[in_old : in_old + _ANCHOR]
        in_new = new.find(sample, span.new_start, span.new_end)
        if in_new >= 0:
            return in_old, in_new
    return None


# Searching


def _hits(
    archive: Archive, database: Database, needle: str, only: Collection[Record] | None
) -> Iterator[tuple[Record, SearchHit]]:
    rows = None
    if only is not None:
        rows = [record.row or 0 for record in only if record.database is database]
    for moment, row, number in _candidates(database, needle, rows):
        pair = _pair(database, Reader(database, row), row, number)
        before, after = (_count(needle, text) for text in pair)
        record = before != after and archive.at(database, row)
        if not record:
            continue
        job = record.job
        kind = database.value("SELECT kind FROM versions WHERE job = ? AND number = ?", row, number)
        excerpt = _excerpt(needle, pair.old, pair.new)
        if before > after:
            excerpt = _excerpt(needle, pair.new, pair.old)
        yield record, SearchHit(
            id=archive.id_of(record), index=job.index, name=job.name, location=job.location, version=number,
            time=moment, kind=kind, appeared=after > before, before=before, after=after, excerpt=excerpt,
        )  # fmt: skip


def _candidates(database: Database, needle: str, rows: list[int] | None) -> Iterator[tuple[float, int, int]]:
    """The time, job and number of each, newest first."""
    keys = "SELECT id FROM edits WHERE size IS NULL"
    values: list[str] = []
    is_common = False
    if database.query("SELECT 1 FROM sqlite_master WHERE name = 'trigrams'"):
        if len(needle) >= 3:
            keys += " UNION ALL SELECT rowid FROM trigrams WHERE trigrams MATCH ?"
            values = [_expression(needle)]
        else:
            places = "SELECT doc FROM trigram_places WHERE term >= ? AND term <= ? AND col = 'core'"
            keys += f" UNION {places}"
            values = [needle, needle + "\U0010ffff\U0010ffff"]
            is_common = bool(database.query(f"{places} LIMIT 1 OFFSET {_COMMON}", *values))
    ending = " ORDER BY time DESC, job DESC, number DESC"
    if rows is not None:
        listed = ",".join(map(str, rows))
        ending = f" WHERE job IN (SELECT id FROM jobs WHERE id IN ({listed}) OR parent IN ({listed})){ending}"
    query = f"SELECT time, job, number FROM ({keys}) AS keys CROSS JOIN edits ON edits.id = keys.id{ending}"
    if is_common:  # the newest versions will have it, and are read sooner than all its places are listed
        first = database.query(f"SELECT time, job, number FROM edits{ending} LIMIT {_FIRST_PAGE}")
    else:
        first = database.query(f"{query} LIMIT {_FIRST_PAGE}", *values)
    yield from first
    if len(first) == _FIRST_PAGE:
        yield from (each for each in database.query(query, *values) if each < first[-1])


def _expression(needle: str) -> str:
    """Where the needle came or went, an edit touched one of its pieces, and all of that piece is within the context."""
    last = max(len(needle) - _CONTEXT, 0)
    pieces = {needle[at : at + _CONTEXT] for at in (*range(0, last, _CONTEXT - 2), last)}
    choices = []
    for piece in pieces:
        trigrams = {'"' + piece[at : at + 3].replace('"', '""') + '"' for at in range(len(piece) - 2)}
        choices.append(f"({' AND '.join(trigrams)} AND core: ({' OR '.join(trigrams)}))")
    return " OR ".join(choices)


def _count(needle: str, text: str) -> int:
    text = _in_one_case(_unlinked(text))
    if " " in needle:
        if not all(word in text for word in needle.split()):  # far quicker than to even out the spaces
            return 0
        text = " ".join(text.split())
    return text.count(needle)


def _excerpt(needle: str, without: str, text: str) -> str:
    """Where `text` has the needle, and `without` has not."""
    known = set(without.split("\n"))
    lines = text.split("\n")
    own = "\n".join(line for line in lines if line not in known)
    for each in (own, text):  # the needle may run on into a line that stayed
        shown = " ".join(_NOT_IN_EXCERPTS.sub("", _unlinked(each)).split())
        place = _in_one_case(shown).find(needle)
        if place >= 0:
            return _around(shown, _unfolded(shown, place), len(needle))
    return ""


def _unfolded(text: str, place: int) -> int:
    """The place in a text for that in its folded form."""
    at = 0
    for step in (4096, 64, 1):
        while at < len(text):
            length = len(_in_one_case(text[at : at + step]))
            if length > place:
                break
            place -= length
            at += step
    return at


def _around(text: str, place: int, length: int) -> str:
    start = max(place - _EXCERPT, 0)
    excerpt = one_line(text[start : place + length + 2 * _EXCERPT], place - start + length + _EXCERPT)
    if start:
        return "…" + excerpt
    return excerpt
