"""Delivers what is pending. Each channel has a thread, so that a dead one delays no other."""

import queue
import threading
from collections.abc import Callable, Sequence

from webfresh.errors import ChannelDown, DeliveryError, MessageRefused
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.notify.channel import Channel, inherited
from webfresh.notify.messages import Composer, plainer_forms
from webfresh.store import outbox
from webfresh.store.database import Database
from webfresh.store.outbox import OutboxEntry
from webfresh.util.text import one_line, plural

_BENEFIT_OF_DOUBT = 2  # runs for which a failure of unknown cause is taken for an outage
_MOST_FAILURES = 25  # in a row; past that the fault is the channel's


def deliver(
    channels: Sequence[Channel], databases: Sequence[Database], style: Style, stop: threading.Event
) -> list[str]:
    """Returns what went wrong. This thread writes to the database for the others."""
    requests: queue.SimpleQueue[tuple[list[OutboxEntry], threading.Event] | Courier] = queue.SimpleQueue()

    def settle(entries: list[OutboxEntry]) -> None:
        # The next message waits until this one is on record, so that a kill repeats one at most.
        requests.put((entries, is_done := threading.Event()))
        while not is_done.wait(0.1) and not is_over.is_set():
            pass

    def work(courier: Courier) -> None:
        try:
            courier.deliver()
        finally:  # also if a user's function calls sys.exit
            requests.put(courier)

    is_over, keys = threading.Event(), outbox.addressees(databases)
    couriers = [
        Courier(each, entries, style, settle, is_over)
        for each in channels
        if (entries := outbox.pending(databases, *inherited(each, channels, keys)))
    ]
    for courier in couriers:
        threading.Thread(target=work, args=(courier,), name="webfresh-delivery", daemon=True).start()
    busy = len(couriers)
    try:
        while busy and not (stop.is_set() and requests.empty()):
            try:
                request = requests.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(request, Courier):
                outbox.count_try([] if request.is_down else request.pending)
                busy -= 1
            else:
                outbox.settle(request[0])
                request[1].set()
    finally:
        is_over.set()
    return [courier.problem for courier in couriers if courier.pending and not stop.is_set()]


class Courier:
    """One channel's entries, in order. One that is refused in every form stays pending, and blocks no other."""

    def __init__(
        self,
        channel: Channel,
        entries: list[OutboxEntry],
        style: Style,
        settle: Callable[[list[OutboxEntry]], None],
        is_over: threading.Event,
    ) -> None:
        self._channel, self._style, self._settle, self._is_over = channel, style, settle, is_over
        self._entries = entries
        self._unsent = set(range(len(entries)))
        self._failures = 0
        self._cause = "it stopped without a response"
        self.is_down = False

    @property
    def problem(self) -> str:
        return f"{self._channel.name}: {self._cause} ({plural(len(self._unsent), 'alert')} kept for the next run)"

    @property
    def pending(self) -> list[OutboxEntry]:
        return [self._entries[place] for place in self._unsent]

    def deliver(self) -> None:
        try:
            self._composer = Composer(self._channel.section, self._style)
            events, spans = self._composer.pack([entry.event for entry in self._entries])
            is_split = len(spans) > 1 and not self._composer.is_separate
            for number, span in enumerate(spans, 1):
                self._send(span, events, f"(part {number} of {len(spans)})" * is_split)
        except Exception as error:  # a user's function may raise anything
            self._cause, self.is_down = describe(self._channel, error), isinstance(error, ChannelDown)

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
        if self._is_over.is_set() or self._failures >= _MOST_FAILURES:
            raise ChannelDown(self._cause)
        try:
            self._channel.section.send(self._composer.compose(events, part))
        except Exception as error:
            is_outage = isinstance(error, ChannelDown) or self._entries[span.start].tries < _BENEFIT_OF_DOUBT
            if is_outage and not isinstance(error, MessageRefused):
                raise
            self._cause, self._failures = describe(self._channel, error), self._failures + 1
            return False
        self._failures = 0
        self._unsent.difference_update(span)
        self._settle(self._entries[span.start : span.stop])
        return True


def describe(channel: Channel, error: Exception) -> str:
    said = str(error) if isinstance(error, DeliveryError) else f"{type(error).__name__}: {error}"
    return one_line(channel.secrets.redact(said))
