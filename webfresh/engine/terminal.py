"""stdout, as a run sees it: one more channel of the outbox."""

from collections.abc import Callable

from webfresh.model.changes import Event
from webfresh.notify.channel import STDOUT

UNWRITTEN = "stdout.json"  # the outbox key of events whose line of JSON could not be written in time


class Terminal:
    """`report` takes the pending events, and raises if it cannot. Without one, nothing is kept."""

    def __init__(self, report: Callable[[list[Event]], None] | None, *, is_json: bool = False) -> None:
        self.report = report
        self.usual_key: str | None = None
        self.keys: tuple[str, ...] = ()  # those whose events it takes
        if report and is_json:
            self.keys = (UNWRITTEN,)
        elif report:
            self.usual_key = STDOUT
            self.keys = (STDOUT, UNWRITTEN)
        self.key = self.usual_key  # under which new events are kept

    def fall_behind(self) -> None:
        """Keep the events of the result in hand, and of those that follow."""
        self.key = UNWRITTEN

    def catch_up(self) -> None:
        self.key = self.usual_key
