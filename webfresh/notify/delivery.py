"""Delivers what is owed. Each channel has a thread, so that a dead one delays no other."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence

from webfresh.errors import ChannelDown, DeliveryError, MessageRefused
from webfresh.model import Event
from webfresh.notify.channel import Channel
from webfresh.notify.messages import Composer, bare
from webfresh.settings import Style
from webfresh.store import outbox
from webfresh.store.database import Database
from webfresh.store.outbox import Letter
from webfresh.text import one_line, plural

_BENEFIT_OF_DOUBT = 2  # runs for which a failure of unknown cause is taken for an outage
_MOST_FAILURES = 25  # in a row; past that the fault is the channel's


def deliver(
    channels: Sequence[Channel], databases: Sequence[Database], style: Style, stop: threading.Event
) -> list[str]:
    """Returns what went wrong. This thread writes to the database for the others."""
    requests: queue.SimpleQueue[tuple[list[Letter], threading.Event] | Courier] = queue.SimpleQueue()

    def settle(letters: list[Letter]) -> None:
        # The next message waits until this one is on record, so that a kill repeats one at most.
        requests.put((letters, is_done := threading.Event()))
        while not is_done.wait(0.1) and not is_over.is_set():
            pass

    def work(courier: Courier) -> None:
        courier.deliver()
        requests.put(courier)

    is_over = threading.Event()
    couriers = [
        Courier(each, letters, style, settle, is_over)
        for each in channels
        if (letters := outbox.owed(databases, each.name))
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
                outbox.count_try(request.owed)
                busy -= 1
            else:
                outbox.settle(request[0])
                request[1].set()
    finally:
        is_over.set()
    return [problem for courier in couriers for problem in courier.problems]


class Courier:
    """One channel's letters, in order. A letter that is refused steps aside for those behind it."""

    def __init__(
        self,
        channel: Channel,
        letters: list[Letter],
        style: Style,
        settle: Callable[[list[Letter]], None],
        is_over: threading.Event,
    ) -> None:
        self._channel, self._style, self._settle, self._is_over = channel, style, settle, is_over
        self._letters = letters
        self._unsent = set(range(len(letters)))
        self._failures = self._successes = 0
        self._cause = ""
        self.problems: list[str] = []

    @property
    def owed(self) -> list[Letter]:
        return [self._letters[place] for place in self._unsent]

    def deliver(self) -> None:
        try:
            self._composer = Composer(self._channel.section, self._style)
            self._events, spans = self._composer.pack([letter.event for letter in self._letters])
            for place in self._send_all(spans):
                self._send_refused(place)
        except Exception as error:  # a user's function may raise anything
            self._cause = describe(self._channel, error)
        if self._unsent:
            self.problems.append(
                f"{self._channel.name}: {self._cause} ({plural(len(self._unsent), 'alert')} kept for the next run)"
            )

    def _send_all(self, spans: list[range]) -> list[int]:
        """Returns the letters that were refused on their own, found by halving their messages."""
        is_split = len(spans) > 1 and not self._composer.is_separate
        waiting = deque((span, f"(part {number} of {len(spans)})" * is_split) for number, span in enumerate(spans, 1))
        refused = []
        while waiting:
            span, part = waiting.popleft()
            if self._try(span, self._events[span.start : span.stop], part):
                continue
            if len(span) == 1:
                refused.append(span.start)
            else:
                waiting.extendleft([(span[len(span) // 2 :], part), (span[: len(span) // 2], part)])
        return refused

    def _send_refused(self, place: int) -> None:
        span, event = range(place, place + 1), self._events[place]
        works = self._successes > 0  # so an outage may have ended since the letter was refused
        if (works and self._try(span, [event])) or self._try(span, [bare(event)]) or not works:
            return
        self.problems.append(
            f"{self._channel.name}: gave up on the alert for {event.name}, which it always refuses: {self._cause}"
        )
        self._done(span)

    def _try(self, span: range, events: list[Event], part: str = "") -> bool:
        """False if the message was refused. Raises if the channel is down."""
        if self._is_over.is_set() or self._failures >= _MOST_FAILURES:
            raise ChannelDown(self._cause or "the run was stopped")
        try:
            self._channel.section.send(self._composer.compose(events, part))
        except Exception as error:
            is_outage = isinstance(error, ChannelDown) or self._letters[span.start].tries < _BENEFIT_OF_DOUBT
            if is_outage and not isinstance(error, MessageRefused):
                raise
            self._cause, self._failures = describe(self._channel, error), self._failures + 1
            return False
        self._failures, self._successes = 0, self._successes + 1
        self._done(span)
        return True

    def _done(self, span: range) -> None:
        self._unsent.difference_update(span)
        self._settle(self._letters[span.start : span.stop])


def describe(channel: Channel, error: Exception) -> str:
    said = str(error) if isinstance(error, DeliveryError) else f"{type(error).__name__}: {error}"
    return one_line(channel.secrets.hide(said))
