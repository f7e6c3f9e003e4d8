"""What every channel has in common, and which channels hear of an event."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, NamedTuple

from msgspec import Struct

from webfresh.model.changes import Event
from webfresh.model.job import Job
from webfresh.model.settings import Style
from webfresh.model.values import Labels, Parsed, Positive, Role, Secret, normal
from webfresh.notify.templates import Escape, Template, as_plain, template_fields
from webfresh.report import text
from webfresh.store import outbox
from webfresh.store.database import Database
from webfresh.util.redaction import Secrets
from webfresh.util.text import fingerprint

STDOUT = "stdout"
MOST_PICTURES = 5


class Attachment(NamedTuple):
    name: str
    media_type: str
    data: bytes


class Message(Struct, frozen=True):
    """What a channel sends at once: one alert or several."""

    subject: str
    text: str
    events: list[Event]
    style: Style

    @property
    def pictures(self) -> list[Attachment]:
        """The first few of its changes' pictures, with what changed outlined."""
        marked = [event.change.picture.marked for event in self.events if event.change and event.change.picture]
        return [
            Attachment(f"change-{number}.{each.media_type.partition('/')[2]}", each.media_type, each.data)
            for number, each in enumerate(marked[:MOST_PICTURES], 1)
        ]


def _timetable(every: Any) -> Any:
    if every == "auto":
        raise ValueError('auto is for jobs; give an interval such as 1d, or a cron expression such as "0 8 * * *"')
    if str(every).strip().lower() == "always":  # the reader passes on text that meant None
        return None
    return every


class Section(Struct, frozen=True, kw_only=True):
    """A channel's section of the config. Its fields are its keys."""

    enabled: bool = True
    tags: Labels = ()
    separate: bool | None = None
    subject: Secret = "[webfresh] {headline}"
    max_message_length: Positive | None = None
    every: Annotated[float | str | None, Role("every"), Parsed(_timetable)] = None  # when a digest is due
    template: Annotated[Template | None, Role("template")] = None

    def parts(self) -> dict[str, "Section"]:
        """Each destination that can fail on its own, by name. Raises ValueError if the keys conflict."""
        return {"": self}

    def limit(self) -> int:
        """The longest `body` that the service takes, in bytes."""
        return 10_000_000

    @property
    def most_events(self) -> int | None:
        """How many events one message may hold; None for any number."""
        return None

    def destination(self) -> str:
        """What tells this part from the others of its section, where their names can shift."""
        return ""

    def is_data(self) -> bool:
        """Whether the body is for a program, and so cannot be cut or added to."""
        return False

    def is_chat(self) -> bool:
        """Whether a person is called by each message, so that one with a link is better than many."""
        return False

    def is_separate(self, style: Style) -> bool:
        return style.text.separate or style.markdown.separate

    def markup(self) -> Escape:
        """How a template's values are escaped."""
        return as_plain

    def report(self, events: Sequence[Event], style: Style) -> str:
        """The text, if there is no template."""
        return text.render(events, style)

    def body(self, events: Sequence[Event], style: Style) -> str:
        if not self.template:
            return self.report(events, style)
        texts = [
            self.template.render(template_fields(event), self.markup()).strip() or self.report([event], style).strip()
            for event in events
        ]
        if any("\n" in each for each in texts):
            return "\n\n".join(texts) + "\n"
        return "\n".join(texts) + "\n"

    def send(self, message: Message) -> None:
        """Returns only once the message is accepted."""
        raise NotImplementedError


class Custom(Section, frozen=True, kw_only=True):
    """A user's function, from a hooks file or a plug-in."""

    function: Callable[..., object]
    options: dict[str, Any]

    def send(self, message: Message) -> None:
        self.function(message, **self.options)


class Channel(Struct, frozen=True):
    """One destination, which has its own pending alerts."""

    name: str  # `email`, or for one part of a section, `apprise/ntfy`
    kind: str
    section: Section
    secrets: Secrets
    names: frozenset[str]  # all that it answers to, in their normal spelling
    key: str  # in the outbox: the name, then # and `destination`

    @classmethod
    def of(cls, name: str, kind: str, part: str, section: Section, secrets: Secrets) -> "Channel":
        """`name` is that of the section: the user's under `channels`, and the kind under `report`."""
        full_name = f"{name}/{part}".rstrip("/")
        names = {name, full_name}
        if part and name == kind:
            names.add(part)
        key = f"{full_name}#{fingerprint(kind, section.destination())}"
        return cls(full_name, kind, section, secrets, frozenset(map(normal, names)), key)

    @property
    def destination(self) -> str:
        """Its fingerprint, which stays when the channel is renamed."""
        return self.key.rpartition("#")[2]

    def __repr__(self) -> str:
        return f"<Channel {self.name}>"  # the section holds secrets

    def is_named(self, name: str) -> bool:
        return normal(name) in self.names


def _heir(channels: Sequence[Channel], key: str, known: Collection[str]) -> Channel | None:
    """The channel that an outbox key is for: the same, else the one that was renamed, else the one that was edited."""
    name, _, destination = key.rpartition("#")
    same = [channel for channel in channels if channel.key == key]
    renamed = [channel for channel in channels if channel.destination == destination and channel.section.destination()]
    # One that has only moved up in a list of URLs has this name now, but is another recipient.
    edited = [channel for channel in channels if normal(channel.name) == normal(name) and not _moved(channel, known)]
    return next(iter(same + renamed + edited), None)


def _moved(channel: Channel, known: Collection[str]) -> bool:
    if not channel.section.destination():
        return False
    return any(key != channel.key and key.endswith(f"#{channel.destination}") for key in known)


def inherited(channel: Channel, channels: Sequence[Channel], known: Collection[str]) -> list[str]:
    """Of the keys that the outbox has known, those that are this channel's."""
    return [key for key in known if _heir(channels, key, known) is channel]


def stranded(channels: Sequence[Channel], databases: Sequence[Database], *others: str) -> dict[str, str]:
    """The keys with alerts pending that no channel inherits, each with its channel's name. `others` are no channels."""
    known = outbox.deliveries(databases)
    keys = sorted(outbox.channels(databases) - {STDOUT, *others})
    return {key: key.rpartition("#")[0] for key in keys if _heir(channels, key, known) is None}


def hears(channel: Channel, job: Job) -> bool:
    """A job's `notify` decides; without it, a channel hears of all jobs, or of those with its tags."""
    if job.alerts.notify is not None:
        return any(map(channel.is_named, job.alerts.notify))
    return not channel.section.tags or job.has_tag(channel.section.tags)


def audience(channels: Sequence[Channel], job: Job, event: Event) -> list[str]:
    return [channel.key for channel in channels if hears(channel, job)]
