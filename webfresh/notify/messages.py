"""Fits events into messages that a channel will take."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from webfresh.model.changes import Change, Hunk
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.notify.channel import Message, Section
from webfresh.util.text import encode, one_line

_PART = 30  # room for the line that numbers a part
SHORTENED = "Shortened: webfresh --diff shows all of it."


class Composer:
    def __init__(self, section: Section, style: Style) -> None:
        self._section, self._style = section, style
        self._limit = max(min(section.max_message_length or section.limit(), section.limit()) - _PART, 50)
        self.is_separate = section.is_separate(style) if section.separate is None else section.separate

    def pack(self, events: Sequence[Event]) -> tuple[list[Event], list[range]]:
        """The events, each shortened to fit, and which of them go in each message."""
        fitted: list[Event] = []
        spans: list[range] = []
        room = 0
        for place, whole in enumerate(events):
            event, size = self._fit(whole)
            fitted.append(event)
            if self.is_separate or size > room:
                spans.append(range(place, place))
                room = self._limit
            spans[-1], room = range(spans[-1].start, place + 1), room - size - 2
        return fitted, spans

    def compose(self, events: list[Event], part: str = "") -> Message:
        body = self._section.body(events, self._style)
        if self._section.is_data():
            return Message(subject(self._section.subject, events), body, events, self._style)
        if len(data := encode(body)) > self._limit:  # even the name is too long
            body = data[: self._limit].decode(errors="ignore") + " (shortened)"
        title = subject(self._section.subject, events)
        return Message(f"{title} {part}".strip(), f"{body.rstrip()}\n{part}\n" if part else body, events, self._style)

    def _size(self, event: Event) -> int:
        return len(encode(self._section.body([event], self._style)))

    def _fit(self, event: Event) -> tuple[Event, int]:
        size = self._size(event)
        keep = min(size, self._limit)
        short = event
        while size > self._limit and keep > 0:
            short = shortened(event, keep)
            size = self._size(short)
            keep = min(keep * self._limit // size, keep * 9 // 10)
        return short, size


def subject(template: str, events: Sequence[Event]) -> str:
    kinds = Counter(event.kind for event in events)
    fields = {
        "count": str(len(events)),
        "summary": ", ".join(
            f"{count} {kind}{'s' * (count > 1 and kind in ('error', 'notice'))}" for kind, count in kinds.items()
        ),
        "jobs": one_line(", ".join(dict.fromkeys(event.name for event in events[:100])), 120),
        "jobs_files": "".join(f" ({name})" for name in sorted({event.job_file for event in events} - {"", "jobs"})),
    }
    return one_line(re.sub(r"\{(\w+)\}", lambda match: fields.get(match[1], match[0]), template), 200)


def shortened(event: Event, keep: int) -> Event:
    """With about `keep` characters of its diff."""
    change = event.change
    if change is None:
        return replace(event, message=f"{event.message[:keep]} (shortened)", note=event.note[:keep])
    hunks = list(_first(change, keep))
    entries = change.entries[: sum(not line.startswith("+  ") for hunk in hunks for line in hunk.lines)]
    return replace(
        event,
        change=replace(change, hunks=hunks, entries=entries),
        note=event.note[:keep],
        message=f"{event.message} {SHORTENED}".strip(),
    )


def _first(change: Change, keep: int) -> Iterator[Hunk]:
    # Context goes first: a short message should spend its room on what changed.
    for hunk in change.hunks:
        lines = []
        for line in hunk.lines:
            if keep > 1 and (line[0] != " " or change.layout == "verbatim"):
                share = keep // 2 if line[0] == "-" else keep
                lines.append(line if len(line) <= share else line[: max(share, 1)] + "…")
                keep -= len(lines[-1]) + 1
        if lines:
            yield Hunk(hunk.old_start, hunk.new_start, lines)
        if keep <= 1:
            return


def plainer_forms(event: Event) -> Iterator[Event]:
    """For a channel that refuses the event: without anything from its site, then without its job too."""
    yield replace(
        event, change=None, note="", message="The channel refused the details: see webfresh --diff or --errors."
    )
    yield Event(event.kind, "A job", "A job", event.time, message="The channel refused its name: see webfresh --list.")
