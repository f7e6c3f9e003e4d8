"""What the app's pages and its JSON API can do, with a running watch."""

import contextlib
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import IO, Any, Literal, NamedTuple

from msgspec.structs import replace

from webfresh.api import Bench, channels, ignoring, settings
from webfresh.api.editor import Draft, Editor
from webfresh.api.samples import Choice, NotFound, Samples
from webfresh.compare.difference import between
from webfresh.compare.reading import figure_in
from webfresh.config.allowlist import Forbidden
from webfresh.config.editing import Changes, Conflict, Keys
from webfresh.config.load import JobList
from webfresh.engine.scheduler import UNSCHEDULED
from webfresh.engine.watch import Watch
from webfresh.errors import CheckError, ConfigError, DatabaseError
from webfresh.model.changes import Change
from webfresh.model.job import Job
from webfresh.model.results import SearchHit, TimelineEntry
from webfresh.model.state import MinorChange, Standing, Version
from webfresh.notify.channel import Channel
from webfresh.report import export
from webfresh.schedule import paused_until
from webfresh.store import search, timeline, upkeep
from webfresh.store.archive import Archive
from webfresh.store.records import Record
from webfresh.util.urls import host_of

Action = Literal["check", "pause", "resume", "delete", "read"]
Show = Literal["all", "unread", "failing", "disabled"]
Order = Literal["file", "name", "state", "figure", "changed", "checked", "next"]
Obstacle = Literal["paused", "busy"]  # to a check: the user's pause, or one that the site has asked for
_WORST_FIRST = ("error", "ignored", "paused", "waiting", "ok", "disabled")
_UNDO_TIME = 3600
_MOST_UNDONE = 20  # deletions, each of which holds a copy of the job file
_MOST_TAGS = 500  # to choose from
_MOST_WORDS = 5  # of a search
_PATIENCE = 5  # seconds for the watch to open its database


class Deletion(NamedTuple):
    """What it takes to undo one."""

    time: float
    names: list[str]
    drafts: list[Draft]


class Clash(Conflict):
    """Keys that someone has changed were changed in the file meanwhile."""

    def __init__(self, theirs: Keys) -> None:
        super().__init__(f"{', '.join(theirs)} was changed in the job file meanwhile, so nothing was saved")
        self.theirs = theirs


class Service:
    """Any thread may call it. Jobs are named by id. What it returns of a job is fit to show."""

    def __init__(self, watch: Watch, editor: Editor, bench: Bench) -> None:
        assert editor.restricted
        self.watch = watch
        self._editor = editor
        self._bench = bench
        self._deletions: deque[Deletion] = deque(maxlen=_MOST_UNDONE)
        self.samples = Samples(editor, bench)

    @property
    def listed(self) -> JobList:
        return self.watch.selection.listed

    @property
    def archive(self) -> Archive:
        if self.watch.archive is None:
            self.watch.sync(_PATIENCE)
        archive = self.watch.archive
        if archive is None:
            raise DatabaseError("the database cannot be used at present; webfresh's own output says why")
        return archive

    def record(self, id: str) -> Record:
        return _shown(self._record(id))

    def id_of(self, job: Job) -> str:
        """Of a job that has been read from its file again."""
        twins = (each for each in self.archive.records.values() if each.job.url == job.url)
        for record in twins:
            if (record.job.name, record.job.filter_fingerprint()) == (job.name, job.filter_fingerprint()):
                return self.archive.id_of(record)
        raise NotFound("the job is not among those that are being watched")

    def jobs(self, words: str = "", tag: str = "", show: Show = "all") -> list[Record]:
        """In the order of the job file. Pass each through `shown` that is to be shown."""
        found = list(self.archive.records.values())
        for word in words.casefold().split()[:_MOST_WORDS]:
            found = [each for each in found if word in _searched(_shown(each).job)]
        if tag:
            found = [each for each in found if tag in each.job.tags]
        if show == "unread":
            unread = self.unread()
            return [each for each in found if each.job.index in unread]
        if show == "failing":
            return [each for each in found if each.job.enabled and each.state.error]
        if show == "disabled":
            return [each for each in found if not each.job.enabled]
        return found

    def ordered(self, records: list[Record], order: Order, *, reverse: bool = False) -> list[Record]:
        """What is most of note comes first: the failing, the latest, the soonest. Those that lack the value go last."""
        ranks = [(self._rank(record, order), record) for record in records]
        ranked = sorted((pair for pair in ranks if pair[0] is not None), key=lambda pair: pair[0], reverse=reverse)
        return [record for _, record in ranked] + [record for rank, record in ranks if rank is None]

    def _rank(self, record: Record, order: Order) -> Any:
        if order == "file":
            return record.job.index
        if order == "name":
            return _shown(record).job.name.casefold()
        standing = self.standing(record)
        if order == "state":
            return _WORST_FIRST.index(standing.state)
        if order == "figure":
            return standing.value
        if order == "next":
            return standing.next_check
        moment = standing.last_change if order == "changed" else standing.last_check
        if moment is None:
            return None
        return -moment

    @staticmethod
    def shown(records: Sequence[Record]) -> list[Record]:
        return list(map(_shown, records))

    def tags(self) -> list[str]:
        return sorted({tag for job in self.listed.jobs for tag in job.tags})[:_MOST_TAGS]

    def unread(self) -> dict[int, int]:
        return timeline.unread(self.archive)

    def changes(
        self, before: float, count: int, id: str = "", *, words: str = "", tag: str = "", unread: bool = False
    ) -> list[tuple[Record, TimelineEntry]]:
        """About so many: those of one moment are never parted, since the next page begins before it."""
        only = None
        if tag or unread:
            only = {each.job.index for each in self.jobs(tag=tag, show="unread" if unread else "all")}
        if id:
            index = self._record(id).job.index
            only = {index} if only is None else only & {index}
        changes = timeline.changes(self.archive, before=before, only=only, is_wanted=_sieve(words, unread))
        found = list(islice(changes, count))
        for pair in changes:
            if pair[1].time != found[-1][1].time:
                break
            found.append(pair)
        shown = ((_shown(record), entry) for record, entry in found)
        return [(each, replace(entry, name=each.job.name, location=each.job.location)) for each, entry in shown]

    def standing(self, record: Record) -> Standing:
        """Under a watch, a job without `every` has a next check too."""
        now = time.time()
        standing = self.archive.standing(record, now)
        if record.job.schedule.every or not record.job.enabled:
            return standing
        due = now
        if record.state.checked:
            due = record.state.checked + UNSCHEDULED
        return replace(standing, next_check=max(due, standing.next_check or 0))

    def history(self, id: str) -> Record:
        """Under `each`, a page has versions of its own. For everything else, its id stands for its job."""
        return _shown(self._job_or_page(id))

    def version(self, id: str, number: int) -> Version:
        found = None
        if 0 < number < 2**62:  # SQLite's integers end there
            found = self._job_or_page(id).version(number)
        if not found:
            raise NotFound(f"there is no version {number}")
        return found

    def version_at(self, id: str, moment: float) -> Version:
        number = self._job_or_page(id).number_at(moment)
        if number is None:
            raise NotFound("this job's history begins later")
        return self.version(id, number)

    def original(self, id: str, number: int) -> bytes:
        record = self._job_or_page(id)
        if not record.job.is_remote:  # it would be all of the file, or all that the command printed
            raise Forbidden("the app shows only what the filters leave of a file or a command; use --show --original")
        found = record.original(self.version(id, number).number)
        if found is None:
            raise NotFound(f"the original of version {number} is not kept")
        return found

    def search(self, text: str, count: int, id: str = "") -> list[SearchHit]:
        """The newest so many."""
        only = None
        if id:
            only = [self._job_or_page(id)]
        for database in self.archive.databases:
            if search.is_behind(database):
                search.index(database)
        shown = ((_shown(record).job, hit) for record, hit in islice(search.find(self.archive, text, only), count))
        return [replace(hit, name=job.name, location=job.location) for job, hit in shown]

    def export(self, id: str = "") -> IO[bytes]:
        """A temporary zip file, of one job or all."""
        records = [self.history(id)] if id else self.shown(self.jobs())
        file = self._temporary_file()
        export.write_zip(file, export.files(self.archive, records, local_originals=False))
        file.seek(0)
        return file

    def backup(self) -> IO[bytes]:
        """A temporary file."""
        if len(self.archive.databases) != 1:
            raise Conflict("each job file has its own database; back up one at a time, with --backup")
        (database,) = self.archive.databases
        if upkeep.has_local_jobs(self.archive, database):
            raise Forbidden("this history holds commands or local files, which the app does not show; use --backup")
        file = self._temporary_file()
        with tempfile.TemporaryDirectory(dir=os.path.dirname(database.path)) as folder:
            path = os.path.join(folder, "backup")
            upkeep.back_up(database, path)
            with open(path, "rb") as backup:
                shutil.copyfileobj(backup, file)
        file.seek(0)
        return file

    def _temporary_file(self) -> IO[bytes]:
        """Beside the history, since the system's folder for these may be in memory."""
        return tempfile.TemporaryFile(dir=os.path.dirname(self.archive.databases[0].path))

    def compare(self, id: str, old: int, new: int) -> Change:
        record = self._job_or_page(id)
        snapshots = (record.snapshot(self.version(id, number).number) for number in (old, new))
        later = record.versions(with_text=False, last=max(new - old, 0), until=new)
        changes = [each.change for each in later if each.change and each.number > old]
        content_type = record.state.origin.content_type
        change: Change = self._bench.process(between, record.job, *snapshots, changes, content_type)
        return change

    def mark_read(self, until: float) -> None:
        timeline.mark_read(self.archive, until=until)
        self.watch.generation += 1

    def exists(self, id: str) -> bool:
        return self.archive.find(id) is not None

    def check(self, ids: Sequence[str]) -> dict[str, Obstacle]:
        """Returns those of the jobs that cannot be checked now."""
        obstacles: dict[str, Obstacle] = {}
        for record in self._records(ids):
            id = self.archive.id_of(record)
            if not record.job.enabled:
                obstacles[id] = "paused"
            elif self._is_site_busy(record):
                obstacles[id] = "busy"
            else:
                self.watch.check_now([id])
        return obstacles

    def _is_site_busy(self, record: Record) -> bool:
        pause = max(record.state.paused_until, self.archive.host_pause(host_of(record.job.url)))
        return bool(paused_until(pause, time.time()))

    def act(self, action: Action, ids: Sequence[str]) -> None:
        if action == "check":
            self.check(ids)
        elif action == "read":
            for record in self._records(ids):
                timeline.mark_read(self.archive, record, until=time.time())
        elif action == "delete":
            self._delete(ids)
        else:
            self._enable(ids, action == "resume")

    def _enable(self, ids: Sequence[str], enabled: bool) -> None:
        with self._editing():
            jobs = [record.job for record in self._records(ids) if record.job.enabled != enabled]
            self._editor.change(self.listed, jobs, {"enabled": enabled})

    def _delete(self, ids: Sequence[str]) -> None:
        with self._editing():
            records = self._records(ids)
            drafts = self._editor.draft(self.listed, [record.job for record in records], None)
            self._editor.save(self.listed, drafts)
            self._deletions.append(Deletion(time.time(), [each.job.name for each in self.shown(records)], drafts))

    @property
    def deletion(self) -> Deletion | None:
        """The last that has not been undone, for as long as it can be."""
        with contextlib.suppress(IndexError):
            last = self._deletions[-1]
            if time.time() - last.time < _UNDO_TIME:
                return last
            self._deletions.clear()
        return None

    def undo(self, moment: float) -> None:
        """The deletion that was made then. The store still has the jobs' history."""
        with self._editing():
            deletion = self.deletion
            if deletion is None or deletion.time != moment:
                raise NotFound("this can no longer be undone")
            self._editor.restore(deletion.drafts)
            self._deletions.pop()

    def settings(self, id: str) -> settings.Settings:
        with contextlib.suppress(Conflict):
            return settings.settings_of(self._editor, self.listed, self._record(id).job)
        with self._editor.lock:  # the watch is taking in an edit
            self.watch.sync()
            return settings.settings_of(self._editor, self.listed, self._record(id).job)

    def change(self, id: str, keys: Changes | str, revision: str | None = None) -> None:
        """`keys` may be the job's YAML. With a `revision`, the settings must still be the ones that had it."""
        with self._editing():
            job = self._record(id).job
            old = self.settings(id)
            if revision not in (None, old.revision):
                raise Conflict("this job was changed meanwhile, so nothing was saved")
            if isinstance(keys, str):
                keys = settings.difference(old.keys, settings.keys_in(self._editor, job, old, keys))
            self._change(id, keys)

    def keys_in(self, id: str, text: str) -> Keys:
        """Those that are typed as YAML for this job."""
        return settings.keys_in(self._editor, self._record(id).job, self.settings(id), text)

    def keys_of_a_new_job(self, text: str) -> Keys:
        return settings.keys_in(self._editor, None, settings.Settings({}, {}, []), text)

    def merge(self, id: str, base: Keys, changes: Keys) -> None:
        """Make the changes that someone has made to `base`. What the file has gained since stays, or is a `Clash`."""
        with self._editing():
            now = self.settings(id).keys
            theirs = settings.difference(base, now)
            clashing = {name: theirs[name] for name in changes if theirs.get(name, changes[name]) != changes[name]}
            if clashing:
                raise Clash(clashing)
            self._change(id, changes)

    def _change(self, id: str, keys: Changes) -> None:
        record = self._record(id)
        drafts = self._editor.draft(self.listed, [record.job], keys)
        if "alert_if" in keys and not keys.keys() & {"url", "filters"}:
            try:
                figure_in(drafts[0].edited[0], record.text())
            except CheckError:
                raise ConfigError(
                    "a limit needs a single number, which this job's text is not; first pick the price or the number"
                ) from None
        self._editor.save(self.listed, drafts)

    def refilter(self, id: str, sample: str, choice: Choice) -> None:
        """Give a job the filters that were picked in a sample of it."""
        filters = self.samples.outcome(sample, choice).filters
        with self._editing():
            job = self._record(id).job
            sampled = self.samples.get(sample).job
            if (job.url, job.comparison.filters) != (sampled.url, sampled.comparison.filters):
                raise Conflict("this job's URL or filters were changed meanwhile, so nothing was saved")
            self._editor.change(self.listed, [job], {"filters": filters})

    def add(self, keys: Changes, sample: str = "", choice: Choice | None = None) -> str:
        """Returns the new job's id. With a sample, `keys` add to those that the choice gives."""
        fetched = None
        if sample:
            found, filters = self.samples.chosen(sample, choice or Choice())
            keys = found.with_filters(filters) | dict(keys)
            if self._editor.job(keys).fetches_like(found.job):
                fetched = found.baseline
        with self._editing():
            job = self._editor.add(keys, fetched)
        return self.id_of(job)

    def sample_of(self, id: str) -> str:
        return self.samples.take_of(self._record(id).job)

    def propose(self, id: str, number: int) -> ignoring.Proposal:
        return ignoring.propose(self._bench, self._record(id), number)

    def ignore(self, id: str, number: int) -> None:
        with self._editing():
            self._editor.change(self.listed, [self._record(id).job], self.propose(id, number).keys)

    def tell(self, id: str, rules: Sequence[str]) -> None:
        """From now on, alert on what these rules have held back. A page's rules are those of its `each` job."""
        with self._editing():
            record = self.history(id)
            job = (record.parent or record).job
            self._editor.change(self.listed, [job], ignoring.keys_to_tell(job, rules))

    def minor_changes(self, before: float, count: int, id: str = "") -> list[tuple[Record, MinorChange]]:
        """As `changes`."""
        only = None
        if id:
            only = {self._record(id).job.index}
        changes = timeline.minor_changes(self.archive, before=before, only=only)
        found = list(islice(changes, count))
        found += takewhile(lambda pair: pair[1].time == found[-1][1].time, changes)
        return [(_shown(record), minor) for record, minor in found]

    def channel_statuses(self) -> list[channels.ChannelStatus]:
        return channels.channel_statuses(self.listed, self.archive)

    def channel_users(self, name: str) -> list[Record]:
        records = self.archive.records
        return [_shown(records[job.index]) for job in channels.users_of(self.listed, self._channel(name))]

    def add_channel(self, url: str, name: str = "") -> str:
        with self._editing():
            if any(job.command for job in self.listed.jobs):
                raise Forbidden(
                    "alerts show a job's command, which may hold a secret; add the channel in the config file"
                )
            return channels.add_channel(self._editor, url, name)

    def remove_channel(self, name: str, instead: Sequence[str] | None = None) -> None:
        with self._editing():
            channels.remove_channel(self._editor, self.listed, self._channel(name).name, instead)

    def test_channel(self, name: str) -> None:
        channels.send_test(self._channel(name), self.listed)

    def _channel(self, name: str) -> Channel:
        for channel in self.listed.channels:
            if channel.name == name:
                return channel
        raise NotFound("there is no such channel")

    def _records(self, ids: Sequence[str]) -> list[Record]:
        return [self._record(id) for id in dict.fromkeys(ids)]

    def _record(self, id: str) -> Record:
        record = self._job_or_page(id)
        return record.parent or record

    def _job_or_page(self, id: str) -> Record:
        record = self.archive.find(id)
        if not record:
            raise NotFound("there is no such job; it may have been removed")
        return record

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        with self._editor.lock:
            self.watch.sync()
            if self.watch.mistakes:
                raise Conflict("the files have mistakes, which must first be put right by hand", *self.watch.mistakes)
            yield
            self.watch.sync()


def _shown(record: Record) -> Record:
    """A command may have a secret written into it, so only its first word is shown."""
    if record.parent and record.parent.job.command:
        return replace(record, parent=_shown(record.parent))
    job = record.job
    if not job.command:
        return record
    program = job.command.split()[0]
    if not program.isidentifier():
        program = "a command"
    location = f"{program} …"
    name = job.name
    if name == " ".join(job.location.split()):  # it has no name of its own
        name = location
    return replace(record, job=replace(job, name=name, location=location, command=location, written=location))


def _searched(job: Job) -> str:
    return f"{job.name} {job.location} {job.link} {' '.join(job.tags)}".casefold()


def _sieve(words: str, only_unread: bool) -> timeline.Sieve:
    """Each word may be in a change's summary, or in its job's name, address or tags."""
    wanted = words.casefold().split()[:_MOST_WORDS]
    lacking: dict[tuple[int, int | None], list[str]] = {}  # for each job, the words that it does not have itself

    def is_wanted(record: Record, summary: str, is_unread: bool) -> bool:
        if only_unread and not is_unread:
            return False
        key = (record.job.index, record.row)
        if key not in lacking:
            own = _searched(_shown(record).job)
            lacking[key] = [word for word in wanted if word not in own]
        return all(map(summary.casefold().__contains__, lacking[key]))

    return is_wanted
