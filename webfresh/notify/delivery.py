"""Sends one channel what is pending for it."""

import threading
import time

from msgspec.structs import replace

from webfresh.errors import ChannelDown, DatabaseError, DeliveryError, MessageRefused
from webfresh.model.changes import Event
from webfresh.model.settings import Style
from webfresh.notify.channel import Channel
from webfresh.notify.messages import Composer, plainer_forms
from webfresh.notify.sending import one_transport
from webfresh.store import outbox
from webfresh.store.outbox import OutboxEntry
from webfresh.util.text import one_line, plural

_BENEFIT_OF_DOUBT = 2  # runs for which a failure of unknown cause is taken for an outage
_MOST_FAILURES = 25  # in a row; past that the fault is the channel's


def without_blips(entries: list[OutboxEntry]) -> list[OutboxEntry]:
    """Drops each error that has recovered before it could be delivered, with its recovery."""
    errors: dict[object, list[int]] = {}
    dropped: set[int] = set()
    for place, entry in enumerate(entries):
        event = entry.event
        job: object = event.name
        if entry.job:
            job = (entry.database, entry.job)
        if event.kind == "error":
            errors.setdefault(job, []).append(place)
        elif event.kind == "recovered":
            withdrawn = errors.pop(job, None) or errors.pop(event.name, [])  # format 1 knew no rows
            # If the channel has heard of the error before, it must hear of the end too.
            is_unheard = withdrawn and not entries[withdrawn[0]].event.is_reminder
            dropped.update(withdrawn)
            if is_unheard or event.silent:
                dropped.add(place)
    outbox.settle([entries[place] for place in dropped])
    return [entry for place, entry in enumerate(entries) if place not in dropped]


class Sender:
    """One channel's entries, in order. One that is refused in every form stays pending, and blocks no other."""

    def __init__(
        self, channel: Channel, entries: list[OutboxEntry], style: Style, home: str, stop: threading.Event
    ) -> None:
        section = channel.section
        if section.every and section.separate is None:  # a digest is one message, whatever the style says
            section = replace(section, separate=False)
        self._section = section
        self._composer = Composer(section, style, home)
        self._channel = channel
        self._entries = entries
        self._stop = stop
        self._unsent = set(range(len(entries)))
        self._failures = 0
        self._cause = ""

    def deliver(self, *, counts_tries: bool) -> str:
        """Returns what went wrong, if anything did."""
        try:
            events, spans = self._composer.pack([entry.event for entry in self._entries])
            is_split = len(spans) > 1 and not self._composer.is_separate
            with one_transport():
                for number, span in enumerate(spans, 1):
                    part = f"(part {number} of {len(spans)})" if is_split else ""
                    self._send(span, events, part)
        except DatabaseError:
            raise
        except (Exception, SystemExit) as error:  # a user's function may raise anything
            self._cause = describe(self._channel, error)
            counts_tries &= not isinstance(error, ChannelDown)
        self._note_outcome()
        if not self._unsent:
            return ""
        if counts_tries:
            outbox.count_try([self._entries[place] for place in self._unsent])
        return f"{self._channel.name}: {self._cause} ({plural(len(self._unsent), 'alert')} kept for the next run)"

    def _note_outcome(self) -> None:
        if not self._entries:
            return
        database = self._entries[0].database
        if len(self._unsent) < len(self._entries):
            outbox.note_delivery(database, self._channel.key, time.time())
        if self._unsent and not self._stop.is_set():
            outbox.note_delivery(database, self._channel.key, time.time(), self._cause)

    def _send(self, span: range, events: list[Event], part: str) -> None:
        """Halve a message that is refused, until the entry at fault is found; then say less of that."""
        if self._try(span, events[span.start : span.stop], part):
            return
        if len(span) > 1:
            self._send(span[: len(span) // 2], events, part)
            self._send(span[len(span) // 2 :], events, part)
        else:
            for plainer in plainer_forms(events[span.start]):
                if self._try(span, [plainer]):
                    break

    def _try(self, span: range, events: list[Event], part: str = "") -> bool:
        """False if the message was refused. Raises if the channel is down."""
        if self._stop.is_set() or self._failures >= _MOST_FAILURES:
            raise ChannelDown(self._cause)
        try:
            self._section.send(self._composer.compose(events, part))
        except Exception as error:
            is_outage = isinstance(error, ChannelDown) or self._entries[span.start].tries < _BENEFIT_OF_DOUBT
            if is_outage and not isinstance(error, MessageRefused):
                raise
            self._cause = describe(self._channel, error)
            self._failures += 1
            return False
        self._failures = 0
        self._unsent.difference_update(span)
        outbox.settle(self._entries[span.start : span.stop])  # before the next, so that a kill repeats one at most
        return True


def describe(channel: Channel, error: BaseException) -> str:
    """In one line, with no secret in it."""
    message = str(error)
    if not isinstance(error, DeliveryError):
        message = f"{type(error).__name__}: {message}"
    return one_line(channel.secrets.redact(message))
