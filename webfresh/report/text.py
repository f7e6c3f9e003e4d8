"""The report as plain text, in colour if asked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from webfresh.compare.diff import unified
from webfresh.model.changes import Change, Hunk
from webfresh.model.events import Event
from webfresh.model.settings import Style, TextStyle
from webfresh.report.times import Clock
from webfresh.util.text import one_line, printable
from webfresh.version import __version__

FOOTER = f"webfresh {__version__}"
GIST_LABEL = "Written by a model"
_COLORS = {
    "+": "32", "-": "31", "@": "36", "\\": "2", "new": "1;34", "changed": "1;33", "unchanged": "2",
    "error": "1;31", "recovered": "1;32", "notice": "1;35", "bold": "1",
}  # fmt: skip
_LONGEST_HIGHLIGHT = 20_000


class Paint:
    """Makes text safe for a terminal, and colours it unless `mode` is "false"."""

    def __init__(self, mode: str = "false") -> None:
        self.is_on, self._is_bright = mode != "false", mode == "bright"

    def __call__(self, text: str, kind: str = "", *, strong: bool = False) -> str:
        text, code = printable(text), _COLORS.get(kind)
        if not (self.is_on and code and text):
            return text
        code = f"9{code[1]}" if self._is_bright and kind in "+-" else code
        return f"\x1b[{code}{';7' if strong else ''}m{text}\x1b[0m"


PLAIN = Paint()


def render(events: Sequence[Event], style: Style, paint: Paint = PLAIN) -> str:
    clock, looks = Clock(style.tz), style.text
    blocks = ["\n".join(_block(event, looks, clock, paint)) for event in events]
    # A blank line sets a diff apart; one-line events read better as a list.
    parts = [f"{block}\n" + "\n" * ("\n" in block) for block in blocks]
    closing = [printable(style.footnote)] * bool(style.footnote) + [f"-- \n{FOOTER}"] * looks.footer
    return "\n\n".join(["".join(parts).rstrip("\n"), *closing]) + "\n"


def overview(events: Sequence[Event], style: Style) -> str:
    """A line for each change, to stand above the report."""
    if style.text.minimal or not style.text.details:
        return ""
    lines = [f"* {one_line(event.name)}: {headline(event)}\n" for event in events if event.change]
    return "".join(lines) + "\n" * bool(lines)


def remarks(event: Event) -> list[str]:
    return [line for text in (event.note, event.message) for line in text.splitlines()]


def headline(event: Event) -> str:
    """The event in one line, less its job's name."""
    from webfresh.compare.diff.summary import LONGEST, summary_of

    return (summary_of(event.change) if event.change else "") or one_line(event.message, LONGEST)


def above_diff(change: Change) -> list[str]:
    """A model's words are kept to one line, so that they cannot pass for a part of the diff."""
    gist = [f"{GIST_LABEL}: {one_line(change.gist, 1000)}"] if change.gist else []
    return gist + ([one_line(change.picture.sentence)] if change.picture else [])


def _block(event: Event, looks: TextStyle, clock: Clock, paint: Paint) -> Iterator[str]:
    where = event.link or event.location
    title = f"{paint(event.kind.upper() + ':', event.kind)} {paint(event.name, 'bold')}"
    yield title + (paint(f" ({' '.join(where.split())})", "\\") if where != event.name and not looks.minimal else "")
    if looks.minimal or not looks.details:
        if event.kind == "error":
            yield paint(f"  {event.message}")
        return
    yield from (paint(f"  {line}") for line in remarks(event))
    yield from (f"  {line}" for line in (above_diff(event.change) if event.change else ()))
    if (change := event.change) and change.hunks and not change.picture:
        if looks.line_length:
            yield paint("─" * min(looks.line_length, 1000), "\\")
        if change.layout == "unified" and change.ranges:
            yield paint(f"--- {clock.show(event.since) if event.since else 'nothing'}", "\\")
            yield paint(f"+++ {clock.show(event.time)}", "\\")
        yield from diff_lines(change, paint, looks.line_length)


def diff_lines(change: Change, paint: Paint = PLAIN, width: int = 0) -> Iterable[str]:
    if not paint.is_on and change.layout in ("verbatim", "unified"):
        return printable("\n".join(unified.as_lines(change))).split("\n") if change.hunks else []
    if change.layout == "verbatim":
        return [paint(line, line[:1]) for line in unified.as_lines(change)]
    lines: list[str] = []
    for hunk in change.hunks:
        lines += [paint(unified.heading(hunk), "@")] if change.ranges else []
        if change.layout == "wdiff":
            lines += _by_words(hunk, paint if change.color else PLAIN)
        elif change.layout == "table":
            lines += _side_by_side(hunk, paint, max((width or 120) - 3, 20) // 2, change.tabsize)
        else:
            lines += _highlighted(hunk, paint)
    return lines


def _highlighted(hunk: Hunk, paint: Paint) -> Iterator[str]:
    from webfresh.compare.diff import words

    if len(hunk.lines) > _LONGEST_HIGHLIGHT:
        yield from (paint(line, line[0]) for line in hunk.lines)
        return
    for sign, found in words.in_order(hunk):
        yield paint(sign, sign) + "".join(paint(text, sign, strong=mark != " ") for mark, text in found)


def _by_words(hunk: Hunk, paint: Paint) -> Iterator[str]:
    from webfresh.compare.diff import words

    marks = {" ": "{}", "-": "[-{}-]", "+": "{{+{}+}}"}
    for row in words.rows(hunk):
        if row.sign != "!":
            yield paint(row.sign.strip() + (row.new or ""), row.sign)
        else:
            yield "".join(
                paint(marks[sign].format(text), sign) for sign, text in words.pieces(row.old or "", row.new or "")
            )


def _side_by_side(hunk: Hunk, paint: Paint, width: int, tabsize: int) -> Iterator[str]:
    from webfresh.compare.diff import words

    for row in words.rows(hunk):
        differs = row.sign == "!"
        gutter = " " if not differs else "<" if row.new is None else ">" if row.old is None else "|"
        cells = (printable(text or "").expandtabs(tabsize) for text in (row.old, row.new))
        wrapped = ([cell[at : at + width] for at in range(0, len(cell) or 1, width)] for cell in cells)
        for old, new in zip_longest(*wrapped, fillvalue=""):
            yield f"{paint(old.ljust(width), '-' * differs)} {gutter} {paint(new, '+' * differs)}".rstrip()
