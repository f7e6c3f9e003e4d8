"""Adds a channel to the config file, tries one, and removes one. No edit sends a job's alerts to another recipient."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from webfresh.api.editor import Editor
from webfresh.config import allowlist, editing
from webfresh.config.config_file import CHANNEL_NAME, NAME_RULE, kind_of
from webfresh.config.editing import Conflict
from webfresh.config.load import JobList
from webfresh.config.nodes import Source
from webfresh.config.reader import unknown
from webfresh.config.spans import Uneditable
from webfresh.errors import ConfigError, DeliveryError
from webfresh.model.changes import Change, Event, Hunk
from webfresh.model.job import Job
from webfresh.model.values import normal
from webfresh.notify.channel import STDOUT, Channel, inherited
from webfresh.report.links import home_of
from webfresh.report.times import iso
from webfresh.store import outbox
from webfresh.store.archive import Archive
from webfresh.util.text import plural

_USERS_SHOWN = 5
_NO_ADDRESS = (
    "expected a webhook's address with its https://, or an Apprise URL such as ntfy://topic; "
    "for mail, write a channel with `kind: email` in the config file"
)


class ChannelStatus(Struct, frozen=True):
    """How a channel is doing. Times are in seconds since 1970."""

    name: str
    kind: str
    tags: tuple[str, ...]
    last_delivery: float | None
    last_failure: float | None
    last_error: str | None
    pending: int  # alerts

    @property
    def is_failing(self) -> bool:
        return (self.last_failure or 0) > (self.last_delivery or 0)

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return fields | {name: iso(fields[name]) for name in ("last_delivery", "last_failure") if fields[name]}


def channel_statuses(listed: JobList, archive: Archive | None = None) -> list[ChannelStatus]:
    """In the order of the config. `archive` is the list's history, if that is open already."""
    if archive is None:
        with Archive(listed.jobs, listed.databases, "read") as opened:
            return channel_statuses(listed, opened)
    deliveries = outbox.deliveries(archive.databases)
    statuses = []
    for channel in listed.channels:
        total = outbox.Delivery()
        for key in inherited(channel, listed.channels, deliveries):
            total = total.joined(deliveries[key])
        statuses.append(ChannelStatus(channel.name, channel.kind, channel.section.tags, *total))
    return statuses


def sample_alert(diff_url: str = "") -> Event:
    change = Change([Hunk(0, 0, [" Steel kettle, 1.7 l", "-Price: 39.50 EUR", "+Price: 34.90 EUR"])])
    link = "https://example.org/kettle"
    message = "This is a test of webfresh."
    now = time.time()
    return Event(
        "changed", "Sample", link, now, link, message=message, change=change, since=now - 3600, diff_url=diff_url
    )


def send_test(channel: Channel, listed: JobList) -> None:
    """Raises `DeliveryError`, with no secret in it."""
    from webfresh.notify.delivery import describe
    from webfresh.notify.messages import Composer

    try:
        sample = sample_alert(home_of(listed.settings))
        channel.section.send(Composer(channel.section, listed.style).compose([sample]))
    except Exception as error:
        raise DeliveryError(describe(channel, error)) from None


def find(listed: JobList, name: str) -> Channel:
    """The one channel of this name."""
    found = [channel for channel in listed.channels if normal(channel.name) == normal(name)]
    found = found or [channel for channel in listed.channels if channel.is_named(name)]
    if len(found) != 1:
        raise ConfigError(unknown("channel", name, [channel.name for channel in listed.channels]))
    return found[0]


def users_of(listed: JobList, channel: Channel) -> list[Job]:
    """The jobs that name the channel in `notify`."""
    return [job for job in listed.jobs if any(map(channel.is_named, job.alerts.notify or ()))]


def add_channel(editor: Editor, address: str | Mapping[str, Any], name: str = "") -> str:
    """Add one under `channels`, by a webhook's address, an Apprise URL, or a `kind` and its keys.

    Returns its name. If none is given, it is named after its service.
    """
    if isinstance(address, str):
        address = address.strip()
        if "://" not in address and "${" not in address:
            raise ConfigError(_NO_ADDRESS)
    else:
        address = dict(address)
    if editor.restricted:
        allowlist.check_channel(str(address))
    with editor.lock:
        old = _config_of(editor)
        present = editor.read(config=old).channels
        taken = {STDOUT}.union(*(channel.names for channel in present))
        for section in ("channels", "report"):  # with those that are switched off
            taken.update(map(normal, editing.written_setting(old, [section]) or ()))
        name = name.strip() or _free_name(address, taken | _awaited(editor, old))
        if not CHANNEL_NAME.fullmatch(name):
            raise ConfigError(NAME_RULE)
        if normal(name) in taken:
            raise ConfigError(f"the name {name} is in use; choose another")
        try:
            new = editing.with_setting(old, ["channels", name], address)
        except Uneditable as error:
            raise ConfigError(f"add this channel by hand, in {old.name}: {error}") from None
        after = editor.read(config=new).channels
        if not {channel.key for channel in present} <= {channel.key for channel in after}:
            raise ConfigError(f"add this channel by hand, in {old.name}")
        for added in after:
            if added.is_named(name):
                _check_new(added, present)
        editing.save(old, new.data, private=True)
    return name


def remove_channel(editor: Editor, listed: JobList, name: str, instead: Sequence[str] | None = None) -> None:
    """Jobs that name the channel get those in `instead`, which may be none. Without that, it raises `Conflict`."""
    channel = find(listed, name)
    others = [each for each in listed.channels if each is not channel]
    users = users_of(listed, channel)
    for job in listed.jobs:
        own = job.each.page.alerts.notify if job.each else None
        if own and own != job.alerts.notify and any(map(channel.is_named, own)):
            raise ConfigError(f"job {job.index} names {channel.name} under `each`; change that by hand first")
    if users and instead is None:
        raise Conflict(f"{channel.name} is used by {describe_users(users)}; say which channel to use instead")
    replacements = [find(listed, each).name for each in instead or () if normal(each) != STDOUT]
    if channel.name in replacements:
        raise ConfigError(f"{channel.name} cannot take its own place")

    def rerouted(notify: Sequence[str]) -> list[str]:
        """Never absent, since a job without `notify` alerts every channel."""
        if not any(map(channel.is_named, notify)):
            return list(notify)
        kept = [each for each in notify if not channel.is_named(each) or any(o.is_named(each) for o in others)]
        return list(dict.fromkeys(kept + replacements))

    with editor.lock:
        old = _config_of(editor)
        if [each.key for each in editor.read(config=old).channels] != [each.key for each in listed.channels]:
            raise Conflict(f"{old.name} was changed meanwhile, so nothing was saved")
        with_defaults = _with_defaults_rerouted(old, rerouted)
        new = _without(editor, with_defaults, channel, others)
        edits: dict[tuple[str, ...], list[Job]] = {}
        for job in users_of(_reread(editor, listed, with_defaults), channel):
            edits.setdefault(tuple(rerouted(job.alerts.notify or ())), []).append(job)
        for notify, jobs in edits.items():  # all are checked before any is saved
            editor.draft(listed, jobs, {"notify": list(notify)})
        # The jobs go first, so that the files load at every step.
        for notify, jobs in edits.items():
            editor.change(listed, jobs, {"notify": list(notify)})
        _reread(editor, listed, new)
        editing.save(old, new.data)


def describe_users(jobs: Sequence[Job]) -> str:
    """By index, since a job's name may be a command with a secret in it."""
    indexes = ", ".join(str(job.index) for job in jobs[:_USERS_SHOWN])
    if len(jobs) > _USERS_SHOWN:
        indexes += ", …"
    return f"{plural(len(jobs), 'job')} ({indexes})"


def _config_of(editor: Editor) -> Source:
    if not editor.config:
        raise ConfigError("channels are kept in the config file, and this editor was given none")
    return Source.open_or_new(editor.config)


def _awaited(editor: Editor, config: Source) -> set[str]:
    """The names of removed channels that have alerts pending, which a new channel of such a name would get."""
    listed = editor.read(Source.open_or_new(editor.job_file), config=config)
    with Archive(listed.jobs, listed.databases, "read") as archive:
        keys = [key for key, delivery in outbox.deliveries(archive.databases).items() if delivery.pending]
    return {normal(key.rpartition("#")[0]) for key in keys}


def _free_name(address: str | dict[str, Any], taken: set[str]) -> str:
    if not isinstance(address, str):
        stem = str(address.get("kind", "channel"))
    elif kind_of(address) != "apprise":
        stem = kind_of(address)
    elif "://" in address:
        stem = address.partition("://")[0].lower()
    else:
        stem = "channel"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if normal(name) not in taken)


def _check_new(added: Channel, present: Sequence[Channel]) -> None:
    try:
        added.section.limit()  # this has Apprise read the URL
    except DeliveryError as error:
        raise ConfigError(str(error)) from None
    for channel in present:
        if channel.section == added.section:
            raise ConfigError(f"this channel is there already, as {channel.name}")


def _reread(editor: Editor, listed: JobList, config: Source) -> JobList:
    """The job files under another config. Raises `ConfigError` if they do not load."""
    paths = [path for path in listed.databases if os.path.exists(path)]
    return editor.read(*map(Source.open, paths), config=config)


def _with_defaults_rerouted(config: Source, rerouted: Callable[[Sequence[str]], list[str]]) -> Source:
    for kind in editing.written_setting(config, ["job_defaults"]) or ():
        path = ["job_defaults", kind, "notify"]
        written = editing.written_setting(config, path) or []
        if not isinstance(written, list):
            written = str(written).split(",")
        names = [str(name).strip() for name in written]
        if rerouted(names) == names:
            continue
        try:
            config = editing.with_setting(config, path, rerouted(names))
        except Uneditable as error:
            raise ConfigError(f"change `notify` under job_defaults by hand, in {config.name}: {error}") from None
    return config


def _without(editor: Editor, config: Source, channel: Channel, others: Sequence[Channel]) -> Source:
    """The config with the first removal that leaves each other channel its names and its destination."""
    wanted = [(each.names, each.destination) for each in others]
    for path, value in _removals(config, channel, others):
        with contextlib.suppress(Uneditable, ConfigError):
            new = editing.with_setting(config, path, value)
            if [(each.names, each.destination) for each in editor.read(config=new).channels] == wanted:
                return new
    raise ConfigError(f"remove this channel by hand, in {config.name}")


def _removals(config: Source, channel: Channel, others: Sequence[Channel]) -> Iterator[tuple[list[str], Any]]:
    """The settings that might take a channel out, each with its path."""
    name, _, part = channel.name.partition("/")
    siblings = [each.name.partition("/")[2] for each in others if each.name.startswith(f"{name}/")]
    for section in (["channels", name], ["report", name]):
        yield section, None
        for path in (section, [*section, "urls"], [*section, "chat_id"]):
            urls = editing.written_setting(config, path)
            if isinstance(urls, dict) and part:
                yield [*path, part], None
            elif isinstance(urls, list):
                shorter = [urls[:at] + urls[at + 1 :] for at in range(len(urls))]
                yield from ((path, each) for each in shorter)
                # URLs in a list are named by their position, so their names may have to be written out.
                if "!include" not in config.text:
                    yield from ((path, dict(zip(siblings, each, strict=False))) for each in shorter)
