"""A static site of every job's state and history."""

import os
import platform
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice

from msgspec.structs import replace

from webfresh.report import atom, html
from webfresh.report.rows import ChangeRow, JobRow, change_rows
from webfresh.report.site import parts, shards
from webfresh.report.site.folder import Folder
from webfresh.report.site.parts import Part, Shard, Tag
from webfresh.report.times import Clock
from webfresh.schedule import DAY
from webfresh.store import timeline
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.text import fingerprint, one_line

_CHANGES = 2000
_OLD_MANIFEST = ".pages.json"  # 1.0.0's list of its pages


class Site:
    """One update. Notes are written after what they vouch for, so the next update finishes one that was cut short."""

    def __init__(self, path: str, archive: Archive, clock: Clock, now: float) -> None:
        self._archive, self._clock, self._now = archive, clock, now
        self._folder = Folder(path, " ".join(database.writer for database in archive.databases))
        self._maker = shards.Shards(self._folder, archive, clock, now)
        self._records: dict[str, list[Record]] = {}  # by job file
        for record in list(archive.records.values()):
            self._records.setdefault(record.job.source, []).append(record)
        self._names = {source: self._name(each[0], each[0].source()) for source, each in self._records.items()}

    def update(self, databases: Mapping[str, str]) -> None:
        """`databases` gives the path for each job file of this run."""
        folder = self._folder
        places = {source: _place(source, database) for source, database in databases.items()}
        before = dict(parts.read_parts(folder))
        old = {name: folder.read(parts.note_of(name), Shard) for part in before.values() for name in part.shards}
        others = {name: part for name, part in before.items() if self._is_anothers(name, part, places.values())}
        own, made = self._own_parts(places, old)
        after = dict(sorted((others | own).items()))
        now = {
            name: shard for part in after.values() for name in part.shards if (shard := made.get(name, old.get(name)))
        }

        self._write_tag_feeds(before, own, after)
        self._write_index(after, now)
        self._remove_unlisted(before, after, old, now)
        for name, shard in made.items():
            if shard is not old.get(name):
                folder.note(parts.note_of(name), shard)
        for name, part in own.items():
            folder.note(parts.note_of(name), part)

    def _name(self, record: Record, source: str) -> str:
        """Of a job file's part. Like a job's id, it outlasts a move of the folder."""
        return f"{_prefix(self._archive.id_of(record))}-{fingerprint(source)[:6]}"

    def _is_anothers(self, name: str, part: Part, places: Collection[str]) -> bool:
        """Not if its job file has a new history now, or has passed its jobs to a file of another name."""
        if name in self._names.values() or part.place in places:
            return False
        for source, own in self._names.items():
            if _prefix(own) == _prefix(name):
                record = self._records[source][0]
                return any(self._name(record, each) == name for each in record.all_sources())
        return True

    def _own_parts(
        self, places: Mapping[str, str], old: Mapping[str, Shard | None]
    ) -> tuple[dict[str, Part], dict[str, Shard]]:
        archive, own, made = self._archive, dict[str, Part](), dict[str, Shard]()
        changes: dict[str, list[ChangeRow]] = {source: [] for source in self._records}
        latest = list(islice(timeline.changes(archive), _CHANGES))
        for (record, _), row in zip(latest, change_rows(archive, latest, self._clock), strict=True):
            changes.get((record.parent or record).job.source, []).append(replace(row, unread=False))
        recent: dict[str, Counter[int]] = {}
        for record, time in timeline.times(archive, self._now - DAY):
            recent.setdefault(record.job.source, Counter())[int(time // 60)] += 1
        for source, records in self._records.items():
            name, rows, groups = self._names[source], changes[source], dict[int, list[Record]]()
            for record in records:
                groups.setdefault((record.row or 0) // shards.SIZE, []).append(record)
            named = {f"{name}-{number}": group for number, group in sorted(groups.items())}
            made |= {each: self._maker.updated(each, group, old.get(each)) for each, group in named.items()}
            self._folder.write(parts.data_of(name), data := shards.script("changes", rows))
            own[name] = Part(
                place=places.get(source, ""), last_run=archive.last_run(), shards=list(named),
                tags=shards.merged([tag for each in named for tag in made[each].tags.values()]),
                recent=dict(recent.get(source, {})), changes=len(rows), stamp=shards.stamp(data),
                first=rows[: parts.PAGE],
            )  # fmt: skip
        return own, made

    def _write_tag_feeds(self, before: Mapping[str, Part], own: Mapping[str, Part], after: Mapping[str, Part]) -> None:
        """Each part keeps its posts for a tag, since the feed is of all parts."""
        folder, was, now = self._folder, _tags(before), _tags(after)
        stale = {key for key, tag in now.items() if was.get(key) != tag or not folder.has(parts.feed_of_tag(key))}
        indexes: dict[str, set[int]] = {}
        for record in (record for records in self._records.values() for record in records) if stale else ():
            for tag in record.job.tags:
                indexes.setdefault(tag, set()).add(record.job.index)
        tagged: dict[str, set[int]] = {key: set() for key in stale}
        for tag, each in indexes.items():
            tagged.get(parts.tag_key(one_line(tag)), set()).update(each)
        for key in stale:
            posts: dict[str, list[atom.Post]] = {name: [] for name, part in after.items() if key in part.tags}
            for job, post in atom.posts_of(self._archive, tagged[key], self._clock):
                posts.get(self._names.get(job.source, ""), []).append(post)
            for name in posts:
                if name in own:
                    folder.note(parts.posts_of(name, key), posts[name])
                else:
                    posts[name] = folder.read(parts.posts_of(name, key), list[atom.Post]) or []
            everyones = (post for each in posts.values() for post in each)
            folder.write(parts.feed_of_tag(key), atom.feed_of_tag(now[key].name, everyones, min(posts)))

    def _write_index(self, found: Mapping[str, Part], now: Mapping[str, Shard]) -> None:
        every, tags = list(found.values()), _tags(found)
        states: Counter[str] = sum((Counter(shard.states) for shard in now.values()), Counter())
        jobs = sorted((row for shard in now.values() for row in shard.first), key=lambda row: row.rank, reverse=True)
        changes = sorted((row for part in every for row in part.first), key=lambda row: -row.time)
        since = (self._now - DAY) // 60
        lists = {
            "jobs": {
                "files": [f"{parts.data_of(name)}?{shard.stamp}" for name, shard in now.items()],
                "fields": JobRow.__struct_fields__,
                "total": states.total(),
            },
            "changes": {
                "files": [f"{parts.data_of(name)}?{part.stamp}" for name, part in found.items()],
                "fields": ChangeRow.__struct_fields__,
                "total": sum(part.changes for part in every),
                "isCut": sum(part.changes for part in every) >= _CHANGES,
            },
        }
        self._folder.write("webfresh.css", html.stylesheet())
        self._folder.write("webfresh.js", html.source("index.js"))
        page = html.render(
            "index.html", jobs=jobs[: parts.PAGE], changes=changes[: parts.PAGE], states=states, lists=lists,
            tags={tag.name: parts.feed_of_tag(key) for key, tag in tags.items()},
            recent=sum(count for part in every for minute, count in part.recent.items() if minute >= since),
            last_run=max((part.last_run for part in every), default=self._archive.last_run()),
            page_size=parts.PAGE, link=parts.page_of, blank_job=JobRow(), blank_change=ChangeRow(),
            clock=self._clock, edition=self._maker.edition,
        )  # fmt: skip
        self._folder.write("index.html", page)

    def _remove_unlisted(
        self,
        before: Mapping[str, Part],
        after: Mapping[str, Part],
        old: Mapping[str, Shard | None],
        now: Mapping[str, Shard],
    ) -> None:
        """Only files that a note names: the folder may hold the user's own."""
        folder = self._folder
        ids = {id for name, shard in old.items() if shard and shard is not now.get(name) for id in shard.pages}
        inherited = folder.read(_OLD_MANIFEST, dict[str, str]) or {}
        prefixes = set(map(_prefix, self._names.values()))
        ids.update(id for id in inherited if _prefix(id) in prefixes)
        for id in ids.difference(*(shard.pages for shard in now.values() if ids)):
            folder.remove(parts.page_of(id))
            folder.remove(parts.feed_of(id))
        if left := {id: stamp for id, stamp in inherited.items() if id not in ids}:
            folder.note(_OLD_MANIFEST, left)
        else:
            folder.remove(_OLD_MANIFEST)
        for key in _tags(before).keys() - _tags(after).keys():
            folder.remove(parts.feed_of_tag(key))
        for name, part in before.items():
            for key in part.tags.keys() - (after[name].tags.keys() if name in after else ()):
                folder.remove(parts.posts_of(name, key))
        for name in (old.keys() - now.keys()) | (before.keys() - after.keys()):
            folder.remove(parts.data_of(name))
            folder.remove(parts.note_of(name))


def _tags(found: Mapping[str, Part]) -> dict[str, Tag]:
    return shards.merged([tag for part in found.values() for tag in part.tags.values()])


def _prefix(name: str) -> str:
    """Names the history that a job's id, or a part, is from."""
    return name.partition("-")[0]


def _place(source: str, database: str) -> str:
    return fingerprint(platform.node(), source if os.path.isabs(source) else database)
