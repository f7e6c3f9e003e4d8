"""Brings a shard up to date: its rows for the lists, and its jobs' pages and feeds."""

import hashlib
import marshal
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import msgspec

from webfresh.report import atom, html
from webfresh.report.history import history_of
from webfresh.report.rows import JobRow, job_rows
from webfresh.report.site import parts
from webfresh.report.site.folder import Folder
from webfresh.report.site.parts import Shard, Tag
from webfresh.report.times import Clock
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.version import __version__

SIZE = 1000  # rows


def stamp(*values: object) -> str:
    """As `fingerprint`, and many times faster. Format 2 writes equal values alike, whichever objects hold them."""
    return hashlib.sha256(marshal.dumps(values, 2)).hexdigest()[:12]  # type: ignore[arg-type]


def script(kind: str, rows: object) -> bytes:
    """A page that was opened from a file may load scripts, but no other data."""
    return b'receive("%s",%s)\n' % (kind.encode(), msgspec.json.encode(rows))


class Shards:
    def __init__(self, folder: Folder, archive: Archive, clock: Clock, now: float) -> None:
        self._folder, self._archive, self._clock, self._now = folder, archive, clock, now
        self.edition = stamp(__version__, html.stylesheet(), clock.show(0), clock.show(15_000_000))

    def updated(self, name: str, records: Sequence[Record], old: Shard | None) -> Shard:
        """Unless something differs, no state is decoded and nothing is rendered."""
        start = (records[0].row or 0) // SIZE * SIZE
        histories = timeline.stamps(records[0].database, start, start + SIZE - 1)
        source = stamp(self.edition, self._pauses, histories, [_source(record) for record in records])
        if old and old.stamp == source and self._folder.has(parts.data_of(name)) and self._has(*old.pages):
            return old
        rows, pages = job_rows(self._archive, records, self._clock, self._now), {}
        tagged: dict[str, list[str]] = {}
        for record, row in zip(records, rows, strict=True):
            # A page does not show the last check, and so is rendered again only when something happens.
            shown = row.state, row.remark, row.changed, row.summary
            pages[row.id] = stamp(self.edition, _definition(record), shown, histories.get(record.row or 0))
            if not old or old.pages.get(row.id) != pages[row.id] or not self._has(row.id):
                self._write_page(record, row)
            for tag in row.tags:
                tagged.setdefault(tag, []).append(pages[row.id])
        self._folder.write(parts.data_of(name), script("jobs", rows))
        first = sorted(rows, key=lambda row: row.rank, reverse=True)[: parts.PAGE]
        tags = merged([Tag(tag, stamp(stamps)) for tag, stamps in tagged.items()])
        return Shard(source, pages, dict(Counter(row.state for row in rows)), tags, first)

    @cached_property
    def _pauses(self) -> list[object]:
        """A host's pause begins and ends with no change to its other jobs."""
        return [timeline.paused_hosts(database, self._now) for database in self._archive.databases]

    def _has(self, *ids: str) -> bool:
        pages, feeds = self._folder.names("jobs"), self._folder.names("feeds")
        return all(f"{id}.html" in pages and f"{id}.xml" in feeds for id in ids)

    def _write_page(self, record: Record, row: JobRow) -> None:
        past, clock = history_of(self._archive, record), self._clock
        page = html.render("job.html", job=record.job, row=row, past=past, clock=clock, edition=self.edition)
        self._folder.write(parts.page_of(row.id), page)
        self._folder.write(parts.feed_of(row.id), atom.job_feed(self._archive, record, clock, past))


def merged(tags: Sequence[Tag]) -> dict[str, Tag]:
    groups: dict[str, list[Tag]] = {}
    for tag in tags:
        groups.setdefault(parts.tag_key(tag.name), []).append(tag)
    return {key: Tag(group[0].name, stamp([tag.stamp for tag in group])) for key, group in groups.items()}


def _definition(record: Record) -> tuple[object, ...]:
    job = record.job
    return job.name, job.location, job.link, job.tags, job.alerts.note, job.alerts.monospace, bool(job.each)


def _source(record: Record) -> tuple[object, ...]:
    job, when = record.job, record.job.schedule
    return record.row, record.encoded, _definition(record), job.enabled, when.every, when.min_every, when.max_every
