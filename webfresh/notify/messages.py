"""Fits events into messages that a channel will take."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from webfresh.model.changes import Change, Event, Hunk
from webfresh.model.settings import Style
from webfresh.notify.channel import Message, Section
from webfresh.report.text import has_details, headline
from webfresh.util.text import encode, one_line

_PART = 30  # room for the line that numbers a part
_LEAST_SHARE = 400  # bytes, in which some of a diff is still worth showing


class Composer:
    """Makes one channel's messages. With `home`, the address of all changes, a chat gets one in place of many."""

    def __init__(self, section: Section, style: Style, home: str = "") -> None:
        self._home = home
        self._section = section
        self._style = style
        self.is_separate = section.is_separate(style) if section.separate is None else section.separate

    @cached_property
    def _limit(self) -> int:
        limit = self._section.limit()
        return max(min(self._section.max_message_length or limit, limit) - _PART, 50)

    def pack(self, events: Sequence[Event]) -> tuple[list[Event], list[range]]:
        """The events, each shortened to fit, and which of them go in each message."""
        fitted: list[Event] = []
        spans: list[range] = []
        room = 0
        for place, whole in enumerate(events):
            event, size = self._fit(whole, self._limit)
            fitted.append(event)
            if self.is_separate or size > room or len(spans[-1]) == self._section.most_events:
                spans.append(range(place, place))
                room = self._limit
            spans[-1] = range(spans[-1].start, place + 1)
            room -= size + len("\n\n")
        if spans and self._cuts():
            return fitted, [range(len(fitted))]
        return fitted, spans

    def compose(self, events: list[Event], part: str = "") -> Message:
        body = self._section.body(events, self._style)
        if self._is_brief():
            title = subject(self._section.subject, [replace(each, change=None) for each in events])
        else:
            title = subject(self._section.subject, events)
        if self._section.is_data():
            return Message(title, body, events, self._style)
        if len(events) > 1 and self._cuts() and not self._fits(body):
            body = self._cut(events)
        if not self._fits(body):  # even the name is too long
            ending = f" (shortened) {events[0].diff_url}".rstrip()
            body = encode(body)[: max(self._limit - len(events[0].diff_url), 0)].decode(errors="ignore") + ending
        if part:
            title = f"{title} {part}".strip()
            body = f"{body.rstrip()}\n{part}\n"
        return Message(title, body, events, self._style)

    def _cuts(self) -> bool:
        return bool(self._home) and not self.is_separate and self._section.is_chat()

    def _fits(self, body: str) -> bool:
        return len(encode(body)) <= self._limit

    def _cut(self, events: list[Event]) -> str:
        """One message for them all: with shorter diffs, or else a line for each, as far as there is room."""
        share = self._limit // len(events) - len("\n\n")
        if share >= _LEAST_SHARE:
            body = self._section.body([self._fit(event, share)[0] for event in events], self._style)
            if self._fits(body):
                return body
        escape = self._section.markup()
        room = self._limit - len(encode(self._rest(events)))
        waiting = deque(sorted(events, key=lambda event: event.change is not None))  # errors and notices first
        body = ""
        while waiting:
            line = escape(self._line(waiting[0]), "") + "\n"
            room -= len(encode(line))
            if room < 0:
                return body + self._rest(waiting)
            body += line
            waiting.popleft()
        return body

    def _line(self, event: Event) -> str:
        line = f"{event.kind.upper()}: {one_line(event.name, 60)}"
        if not self._is_brief() and headline(event):
            line += f": {one_line(headline(event), 80)}"
        return f"{line} {event.diff_url}".rstrip()

    def _rest(self, events: Sequence[Event]) -> str:
        return self._section.markup()(f"And {_counts(events)}: {self._home}", "") + "\n"

    def _is_brief(self) -> bool:
        return not (has_details(self._style.text) and has_details(self._style.markdown))

    def _size(self, event: Event) -> int:
        return len(encode(self._section.body([event], self._style)))

    def _fit(self, event: Event, limit: int) -> tuple[Event, int]:
        size = self._size(event)
        keep = min(size, limit)
        short = event
        while size > limit and keep > 0:
            short = shortened(event, keep)
            size = self._size(short)
            keep = min(keep * limit // size, keep * 9 // 10)
        return short, size


def subject(template: str, events: Sequence[Event]) -> str:
    job_files = sorted({event.job_file for event in events} - {"", "jobs"})
    fields = {
        "count": str(len(events)),
        "summary": _counts(events),
        "jobs": one_line(", ".join(dict.fromkeys(event.name for event in events[:100])), 120),
        "jobs_files": "".join(f" ({name})" for name in job_files),
    }
    if "{headline}" in template:
        fields["headline"] = _headline(events)
    return one_line(re.sub(r"\{(\w+)\}", lambda match: fields.get(match[1], match[0]), template), 200)


def _counts(events: Sequence[Event]) -> str:
    counts = []
    for kind, count in Counter(event.kind for event in events).items():
        if count > 1 and kind in ("error", "notice"):
            counts.append(f"{count} {kind}s")
        else:
            counts.append(f"{count} {kind}")
    return ", ".join(counts)


def _headline(events: Sequence[Event]) -> str:
    """What changed, by job. Of several events, the counts come first."""
    first = events[:10]
    lines = []
    for event in first:
        if not (event.change and headline(event)):
            lines.append(event.name)
        elif len(events) == 1:
            return f"{one_line(event.name, 60)}: {headline(event)}"
        else:
            lines.append(f"{one_line(event.name, 60)}: {one_line(headline(event), 60)}")
    joint = "; " if any(event.change for event in first) else ", "
    return f"{_counts(events)}: {one_line(joint.join(dict.fromkeys(lines)), 150)}"


def shortened(event: Event, keep: int) -> Event:
    """With about `keep` characters of its diff."""
    change = event.change
    if change is None:
        return replace(event, message=f"{event.message[:keep]} (shortened)", note=event.note[:keep])
    hunks = _first(change, keep)
    entries = change.entries[: sum(not line.startswith("  ", 1) for hunk in hunks for line in hunk.lines)]
    summary = one_line(headline(event), max(keep, 40))
    gist = one_line(change.gist, max(keep // 2, 1))
    where = "the link" if event.diff_url else "webfresh --diff"
    return replace(
        event,
        change=replace(change, hunks=hunks, entries=entries, summary=summary, gist=gist),
        note=event.note[:keep],
        message=f"{event.message} Shortened: {where} shows all of it.".strip(),
    )


def _first(change: Change, keep: int) -> list[Hunk]:
    """The first changed lines, without context. Removals get half the room at most, if anything was added."""
    from webfresh.compare.diff import words

    is_verbatim = change.layout == "verbatim"
    hunks = change.hunks
    if not is_verbatim:
        hunks = list(words.trimmed(hunks, keep, keep))
    sizes = {sign: sum(len(line) + 2 for line in change.marked(sign)) for sign in "-+"}
    old_room = min(sizes["-"], max(keep // 2, keep - sizes["+"]))
    room = {"-": old_room, "+": keep - old_room}
    found = []
    for hunk in hunks:
        lines = []
        for line in hunk.lines if is_verbatim else _changed_parts(hunk, keep // 2):
            side = "-" if line[0] == "-" else "+"
            if room[side] <= 1:
                continue
            if len(line) > room[side]:
                line = line[: room[side] - 1] + "…"
            lines.append(line)
            room[side] -= len(line) + 1
        if lines:
            found.append(replace(hunk, lines=lines))
        if max(room.values()) <= 1:
            break
    return found


def _changed_parts(hunk: Hunk, length: int) -> Iterator[str]:
    """The changed lines. Of a long one, the part where it differs from its other version."""
    from webfresh.compare.diff import words

    if all(len(line) <= length for line in hunk.lines):
        yield from (line for line in hunk.lines if line[0] != " ")
        return
    for row in words.rows(hunk):
        if row.sign != "!":
            continue
        if row.old is None:
            yield f"+{row.new}"
        elif row.new is None:
            yield f"-{row.old}"
        else:
            old, new = words.near_difference(row.old, row.new, max(length - 4, 4))
            yield from (f"-{old}", f"+{new}")


def plainer_forms(event: Event) -> Iterator[Event]:
    """For a channel that refuses the event: without anything from its site, then without its job too."""
    yield replace(
        event, change=None, note="", message="The channel refused the details: see webfresh --diff or --errors."
    )
    yield Event(event.kind, "A job", "A job", event.time, message="The channel refused its name: see webfresh --list.")
