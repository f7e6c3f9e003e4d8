"""A static site of every job's state and history. An update renders only what differs."""

import os
import platform
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from webfresh.report import atom, html
from webfresh.report import site_files as files
from webfresh.report.history import history_of
from webfresh.report.rows import ChangeRow, JobRow, change_rows, job_rows
from webfresh.report.site_files import Folder, Part, Shard, Tag, merged, stamp
from webfresh.report.times import Clock
from webfresh.schedule import DAY
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import fingerprint, one_line
from webfresh.version import __version__

SHARD_SIZE = 1000  # rows of the database
_PAGE_SIZE = 50  # rows of a list
_CHANGES = 2000
_OLD_MANIFEST = ".pages.json"  # 1.0.0's list of its pages


class _Contents(NamedTuple):
    """What the site holds, as its notes tell it."""

    parts: dict[str, Part]
    shards: dict[str, Shard]

    def tags(self) -> dict[str, Tag]:
        return merged(tag for part in self.parts.values() for tag in part.tags.values())


class Site:
    """One update. Notes are written after what they vouch for, so the next update finishes one that was cut short."""

    def __init__(self, path: str, archive: Archive, clock: Clock, now: float, url: str | None) -> None:
        """`url` is where the folder is served, if that is known."""
        self._url = url
        self._archive = archive
        self._clock = clock
        self._now = now
        self._folder = Folder(path, " ".join(database.writer for database in archive.databases))
        self._edition = stamp(__version__, html.stylesheet(), url, clock.show(0), clock.show(15_000_000))
        self._records: dict[str, list[Record]] = {}  # by job file
        for record in list(archive.records.values()):
            self._records.setdefault(record.job.source, []).append(record)
        self._part_names = {
            source: self._part_name(records[0], records[0].source()) for source, records in self._records.items()
        }

    def update(self, databases: Mapping[str, str]) -> None:
        """`databases` gives the path for each job file of this run."""
        folder = self._folder
        places = {source: _place(source, database) for source, database in databases.items()}
        old_parts = folder.parts()
        before = _Contents(old_parts, folder.notes(_shard_names(old_parts.values()), Shard))
        own = self._write_own_parts(places, before.shards)

        others = {name: part for name, part in old_parts.items() if self._is_anothers(name, part, places.values())}
        parts = dict(sorted((others | own.parts).items()))
        shards = before.shards | own.shards
        after = _Contents(parts, {name: shards[name] for name in _shard_names(parts.values()) if name in shards})
        self._write_tag_feeds(before, after)
        self._write_index(after)
        self._remove_unlisted(before, after)

        for name, shard in own.shards.items():
            if shard is not before.shards.get(name):
                folder.note(files.note_of(name), shard)
        for name, part in own.parts.items():
            folder.note(files.note_of(name), part)

    def _part_name(self, record: Record, source: str) -> str:
        """Like a job's id, it outlasts a move of the folder."""
        return f"{_prefix(self._archive.id_of(record))}-{fingerprint(source)[:6]}"

    def _is_anothers(self, name: str, part: Part, places: Collection[str]) -> bool:
        """Not if its job file has a new history now, or has passed its jobs to a file of another name."""
        if name in self._part_names.values() or part.place in places:
            return False
        for source, own in self._part_names.items():
            if _prefix(own) == _prefix(name):
                record = self._records[source][0]
                return any(self._part_name(record, each) == name for each in record.all_sources())
        return True

    def _write_own_parts(self, places: Mapping[str, str], old_shards: Mapping[str, Shard]) -> _Contents:
        archive = self._archive
        changes: dict[str, list[ChangeRow]] = defaultdict(list)
        latest = list(islice(timeline.changes(archive), _CHANGES))
        for (record, _), row in zip(latest, change_rows(archive, latest, self._clock), strict=True):
            changes[(record.parent or record).job.source].append(replace(row, unread=False))
        recent: dict[str, Counter[int]] = defaultdict(Counter)
        for record, time in timeline.times(archive, self._now - DAY):
            recent[record.job.source][int(time // 60)] += 1

        own = _Contents({}, {})
        for source, records in self._records.items():
            name = self._part_names[source]
            shards = self._write_shards(name, records, old_shards)
            script = _script("changes", changes[source])
            self._folder.write(files.data_of(name), script)
            own.shards.update(shards)
            own.parts[name] = Part(
                place=places.get(source, ""),
                last_run=archive.last_run(),
                shards=list(shards),
                tags=merged(tag for shard in shards.values() for tag in shard.tags.values()),
                recent=dict(recent[source]),
                changes=len(changes[source]),
                stamp=stamp(script),
                first=changes[source][:_PAGE_SIZE],
            )
        return own

    def _write_shards(self, part: str, records: list[Record], old: Mapping[str, Shard]) -> dict[str, Shard]:
        groups: dict[int, list[Record]] = defaultdict(list)
        for record in records:
            groups[(record.row or 0) // SHARD_SIZE].append(record)
        shards = {}
        for number, group in sorted(groups.items()):
            name = f"{part}-{number}"
            shards[name] = self._write_shard(name, number * SHARD_SIZE, group, old.get(name))
        return shards

    def _write_shard(self, name: str, first_row: int, records: Sequence[Record], old: Shard | None) -> Shard:
        """Its rows for the lists, and its jobs' pages and feeds. Unless something differs, no state is decoded."""
        histories = timeline.stamps(records[0].database, first_row, first_row + SHARD_SIZE - 1)
        source = stamp(self._edition, self._pauses, histories, [_shown_in_row(record) for record in records])
        if old and old.stamp == source and self._folder.has(files.data_of(name)) and self._has_pages(old.pages):
            return old
        rows = job_rows(self._archive, records, self._clock, self._now)
        pages = {}
        tagged: dict[str, list[str]] = defaultdict(list)
        for record, row in zip(records, rows, strict=True):
            # A page does not show the last check, and so is rendered again only when something happens.
            standing = (row.state, row.remark, row.changed, row.summary)
            pages[row.id] = stamp(self._edition, _shown_on_page(record), standing, histories.get(record.row or 0))
            if not old or old.pages.get(row.id) != pages[row.id] or not self._has_pages([row.id]):
                self._write_page(record, row)
            for tag in row.tags:
                tagged[tag].append(pages[row.id])
        self._folder.write(files.data_of(name), _script("jobs", rows))
        states = Counter(row.state for row in rows)
        tags = merged(Tag(tag, stamp(stamps)) for tag, stamps in tagged.items())
        return Shard(source, pages, dict(states), tags, _first_jobs(rows))

    @cached_property
    def _pauses(self) -> list[object]:
        """A host's pause begins and ends with no change to its other jobs."""
        return [timeline.paused_hosts(database, self._now) for database in self._archive.databases]

    def _has_pages(self, ids: Iterable[str]) -> bool:
        pages = self._folder.names("jobs")
        feeds = self._folder.names("feeds")
        return all(f"{id}.html" in pages and f"{id}.xml" in feeds for id in ids)

    def _write_page(self, record: Record, row: JobRow) -> None:
        past = history_of(self._archive, record)
        page = html.render("job.html", job=record.job, row=row, past=past, clock=self._clock, edition=self._edition)
        self._folder.write(files.page_of(row.id), page)
        feed = files.feed_of(row.id)
        self._folder.write(feed, atom.job_feed(self._archive, record, self._clock, past, self._address_of(feed)))

    def _address_of(self, name: str) -> str:
        if not self._url:
            return ""
        return f"{self._url.rstrip('/')}/{name}"

    def _write_tag_feeds(self, before: _Contents, after: _Contents) -> None:
        """Each part keeps its posts for a tag, since the feed is of all parts."""
        folder = self._folder
        old_tags = before.tags()
        for key, tag in after.tags().items():
            feed = files.feed_of_tag(key)
            if old_tags.get(key) == tag and folder.has(feed):
                continue
            own: dict[str, list[atom.Post]] = {name: [] for name in self._part_names.values()}
            for job, post in atom.posts_of(self._archive, self._jobs_by_tag[key], self._clock):
                own[self._part_names[job.source]].append(post)
            names = [name for name, part in after.parts.items() if key in part.tags]
            posts = []
            for name in names:
                if name in own:
                    folder.note(files.posts_of(name, key), own[name])
                    posts += own[name]
                else:
                    posts += folder.read(files.posts_of(name, key), list[atom.Post]) or []
            folder.write(feed, atom.feed_of_tag(tag.name, posts, min(names), self._address_of(feed)))

    @cached_property
    def _jobs_by_tag(self) -> dict[str, set[int]]:
        """The jobs' indexes, by `tag_key`."""
        by_name: dict[str, set[int]] = defaultdict(set)
        for records in self._records.values():
            for record in records:
                for tag in record.job.tags:
                    by_name[tag].add(record.job.index)
        by_key: dict[str, set[int]] = defaultdict(set)
        for tag, indexes in by_name.items():
            by_key[files.tag_key(one_line(tag))] |= indexes
        return by_key

    def _write_index(self, contents: _Contents) -> None:
        parts = contents.parts.values()
        states: Counter[str] = Counter()
        for shard in contents.shards.values():
            states.update(shard.states)
        changes = sorted((row for part in parts for row in part.first), key=lambda row: -row.time)
        change_count = sum(part.changes for part in parts)
        since = (self._now - DAY) // 60
        lists = {
            "jobs": {
                "files": [f"{files.data_of(name)}?{shard.stamp}" for name, shard in contents.shards.items()],
                "fields": JobRow.__struct_fields__,
                "total": states.total(),
            },
            "changes": {
                "files": [f"{files.data_of(name)}?{part.stamp}" for name, part in contents.parts.items()],
                "fields": ChangeRow.__struct_fields__,
                "total": change_count,
                "isCut": change_count >= _CHANGES,
            },
        }
        page = html.render(
            "index.html",
            jobs=_first_jobs(row for shard in contents.shards.values() for row in shard.first),
            changes=changes[:_PAGE_SIZE],
            states=states,
            lists=lists,
            tags={tag.name: files.feed_of_tag(key) for key, tag in contents.tags().items()},
            recent=sum(count for part in parts for minute, count in part.recent.items() if minute >= since),
            last_run=max((part.last_run for part in parts), default=self._archive.last_run()),
            page_size=_PAGE_SIZE,
            link=files.page_of,
            blank_job=JobRow(),
            blank_change=ChangeRow(),
            clock=self._clock,
            edition=self._edition,
        )
        self._folder.write("webfresh.css", html.stylesheet())
        self._folder.write("webfresh.js", html.source("index.js"))
        self._folder.write("webfresh-job.js", html.source("job.js"))
        self._folder.write("index.html", page)

    def _remove_unlisted(self, before: _Contents, after: _Contents) -> None:
        """Only files that a note names: the folder may hold the user's own."""
        folder = self._folder
        self._remove_unlisted_pages(before, after)
        for key in before.tags().keys() - after.tags().keys():
            folder.remove(files.feed_of_tag(key))
        for name, part in before.parts.items():
            for key in part.tags:
                if name not in after.parts or key not in after.parts[name].tags:
                    folder.remove(files.posts_of(name, key))
        listed_before = {*before.parts, *_shard_names(before.parts.values())}
        for name in listed_before - {*after.parts, *after.shards}:
            folder.remove(files.data_of(name))
            folder.remove(files.note_of(name))

    def _remove_unlisted_pages(self, before: _Contents, after: _Contents) -> None:
        folder = self._folder
        ids = {id for name, shard in before.shards.items() if shard is not after.shards.get(name) for id in shard.pages}
        manifest = folder.read(_OLD_MANIFEST, dict[str, str]) or {}
        own_prefixes = set(map(_prefix, self._part_names.values()))
        ids.update(id for id in manifest if _prefix(id) in own_prefixes)
        if ids:
            for id in ids.difference(*(shard.pages for shard in after.shards.values())):
                folder.remove(files.page_of(id))
                folder.remove(files.feed_of(id))
        others = {id: each for id, each in manifest.items() if id not in ids}
        if others:
            folder.note(_OLD_MANIFEST, others)
        else:
            folder.remove(_OLD_MANIFEST)


def _shard_names(parts: Iterable[Part]) -> list[str]:
    return [name for part in parts for name in part.shards]


def _first_jobs(rows: Iterable[JobRow]) -> list[JobRow]:
    return sorted(rows, key=lambda row: row.rank, reverse=True)[:_PAGE_SIZE]


def _script(kind: str, rows: object) -> bytes:
    """A page that was opened from a file may load scripts, but no other data."""
    return b'receive("%s",%s)\n' % (kind.encode(), msgspec.json.encode(rows))


def _shown_on_page(record: Record) -> tuple[object, ...]:
    job = record.job
    return job.name, job.location, job.link, job.tags, job.alerts.note, job.alerts.monospace, bool(job.each)


def _shown_in_row(record: Record) -> tuple[object, ...]:
    job = record.job
    when = job.schedule
    return record.row, record.encoded, _shown_on_page(record), job.enabled, when.every, when.min_every, when.max_every


def _prefix(name: str) -> str:
    """Names the history that a job's id, or a part, is from."""
    return name.partition("-")[0]


def _place(source: str, database: str) -> str:
    if os.path.isabs(source):
        return fingerprint(platform.node(), source)
    return fingerprint(platform.node(), database)
