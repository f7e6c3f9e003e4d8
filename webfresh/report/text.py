"""The report as text: plain, in colour, or in a chat service's markup."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from webfresh.compare.diff import unified
from webfresh.model.changes import Change, Event, Hunk
from webfresh.model.settings import Style, TextStyle
from webfresh.report.times import Clock
from webfresh.util.text import one_line, printable
from webfresh.version import __version__

FOOTER = f"webfresh {__version__}"
LINK_LABEL = "Details"
GIST_LABEL = "Written by a model"
_COLORS = {
    "+": "32", "-": "31", "@": "36", "\\": "2", "new": "1;34", "changed": "1;33", "unchanged": "2",
    "error": "1;31", "recovered": "1;32", "notice": "1;35", "bold": "1",
}  # fmt: skip
_BRIGHT_COLORS = {"+": "92", "-": "91"}
_LONGEST_HIGHLIGHT = 20_000  # lines in a hunk
_TABLE_WIDTH = 120
_GAP = "\u200b"  # unseen, but it ends the markup
_LIVE_IN_CHAT = re.compile(
    r"@(?=(?:everyone|here|channel|all|room)\b)|(?<![\w/])@(?=\w)"  # mentions
    r"|<(?=[!@#/a-zA-Z])"  # tags, and Slack's links and mentions
    r"|\](?=[(\[:])|`(?=`)",  # Markdown's links, images and fences
    re.I,
)


class Paint:
    """Makes text safe for a terminal, and colours it unless `mode` is "false"."""

    def __init__(self, mode: str = "false") -> None:
        self.is_on = mode != "false"
        self._colors = _COLORS
        if mode == "bright":
            self._colors = _COLORS | _BRIGHT_COLORS

    def __call__(self, text: str, kind: str = "", *, strong: bool = False) -> str:
        text = printable(text)
        code = self._colors.get(kind)
        if not (self.is_on and code and text):
            return text
        if strong:
            code += ";7"
        return f"\x1b[{code}m{text}\x1b[0m"


PLAIN = Paint()


def render(events: Sequence[Event], style: Style, paint: Paint = PLAIN) -> str:
    clock = Clock(style.tz)
    lines: list[str] = []
    for event in events:
        block = "\n".join(_block(event, style.text, clock, paint))
        lines.append(block)
        if "\n" in block:  # a blank line sets a diff apart; one-line events read better as a list
            lines.append("")
    parts = ["\n".join(lines).rstrip("\n")]
    if style.footnote:
        parts.append(printable(style.footnote))
    if style.text.footer:
        parts.append(f"-- \n{FOOTER}")
    return "\n\n".join(parts) + "\n"


def overview(events: Sequence[Event], style: Style) -> str:
    """A line for each change, to stand above the report."""
    lines = [f"* {one_line(event.name)}: {headline(event)}\n" for event in events if event.change]
    if not lines or not has_details(style.text):
        return ""
    return "".join(lines) + "\n"


def has_details(looks: TextStyle) -> bool:
    return looks.details and not looks.minimal


def remarks(event: Event) -> list[str]:
    return [*event.note.splitlines(), *event.message.splitlines()]


def headline(event: Event) -> str:
    """The event in one line, less its job's name."""
    from webfresh.compare.diff.summary import LONGEST, summary_of

    summary = ""
    if event.change:
        summary = summary_of(event.change)
    return summary or one_line(event.message, LONGEST)


def _above_diff(change: Change) -> Iterator[str]:
    """A model's words are kept to one line, so that they cannot pass for a part of the diff."""
    if change.gist:
        yield f"{GIST_LABEL}: {one_line(change.gist, 1000)}"
    if change.picture:
        yield one_line(change.picture.sentence)


def _block(event: Event, looks: TextStyle, clock: Clock, paint: Paint) -> Iterator[str]:
    """The lines of one event."""
    title = f"{paint(event.kind.upper() + ':', event.kind)} {paint(event.name, 'bold')}"
    address = event.link or event.location
    if address != event.name and not looks.minimal:
        title += paint(f" ({' '.join(address.split())})", "\\")
    yield title
    if event.diff_url:
        yield paint(f"  {LINK_LABEL}: {event.diff_url}", "\\")
    if not has_details(looks):
        if event.kind == "error":
            yield paint(f"  {event.message}")
        return
    for line in remarks(event):
        yield paint(f"  {line}")
    change = event.change
    if not change:
        return
    for line in _above_diff(change):
        yield f"  {line}"
    if change.picture or not change.hunks:
        return
    if looks.line_length:
        yield paint("─" * min(looks.line_length, 1000), "\\")
    if change.layout == "unified" and change.ranges:
        before = clock.show(event.since) if event.since else "nothing"
        yield paint(f"--- {before}", "\\")
        yield paint(f"+++ {clock.show(event.time)}", "\\")
    yield from diff_lines(change, paint, looks.line_length)


def diff_lines(change: Change, paint: Paint = PLAIN, width: int = 0) -> list[str]:
    """The diff in its job's layout. `width` is that of a table."""
    if not change.hunks:
        return []
    if not paint.is_on and change.layout in ("verbatim", "unified"):
        return printable("\n".join(unified.as_lines(change))).split("\n")
    if change.layout == "verbatim":
        return [paint(line, line[:1]) for line in unified.as_lines(change)]
    lines: list[str] = []
    for hunk in change.hunks:
        if change.ranges:
            lines.append(paint(unified.heading(hunk), "@"))
        if change.layout == "wdiff":
            lines += _by_words(hunk, paint if change.color else PLAIN)
        elif change.layout == "table":
            lines += _side_by_side(hunk, paint, width or _TABLE_WIDTH, change.tabsize)
        else:
            lines += _highlighted(hunk, paint)
    return lines


def _highlighted(hunk: Hunk, paint: Paint) -> Iterator[str]:
    from webfresh.compare.diff import words

    if len(hunk.lines) > _LONGEST_HIGHLIGHT:
        yield from (paint(line, line[0]) for line in hunk.lines)
        return
    for sign, pieces in words.in_order(hunk):
        yield paint(sign, sign) + "".join(paint(text, sign, strong=mark != " ") for mark, text in pieces)


def _by_words(hunk: Hunk, paint: Paint) -> Iterator[str]:
    from webfresh.compare.diff import words

    marks = {" ": "{}", "-": "[-{}-]", "+": "{{+{}+}}"}
    for row in words.rows(hunk):
        if row.sign == "!":
            pieces = words.pieces(row.old or "", row.new or "")
            yield "".join(paint(marks[sign].format(text), sign) for sign, text in pieces)
        else:
            yield paint(row.sign.strip() + (row.new or ""), row.sign)


def _side_by_side(hunk: Hunk, paint: Paint, width: int, tabsize: int) -> Iterator[str]:
    from webfresh.compare.diff import words

    column = max(width - len(" | "), 20) // 2

    def wrapped(text: str | None) -> list[str]:
        cell = printable(text or "").expandtabs(tabsize)
        return [cell[at : at + column] for at in range(0, len(cell) or 1, column)]

    for row in words.rows(hunk):
        row_paint = paint
        if row.sign != "!":
            gutter = " "
            row_paint = PLAIN
        elif row.new is None:
            gutter = "<"
        elif row.old is None:
            gutter = ">"
        else:
            gutter = "|"
        for old, new in zip_longest(wrapped(row.old), wrapped(row.new), fillvalue=""):
            yield f"{row_paint(old.ljust(column), '-')} {gutter} {row_paint(new, '+')}".rstrip()


def defuse(report: str) -> str:
    """For chat services, which act on markup and mentions wherever they find them."""
    return _LIVE_IN_CHAT.sub(rf"\g<0>{_GAP}", report)


def markdown(
    events: Sequence[Event],
    style: Style,
    *,
    bold: str = "**",
    language: str = "diff",
    escape: Callable[[str], str] = str,
) -> str:
    """The report for chat. What comes from a site stands in a code block or span, which it cannot close."""

    def harmless(text: str) -> str:
        return escape(defuse(printable(text)))

    looks = style.markdown
    blocks = []
    for event in events:
        lines = [f"{bold}{event.kind.upper()}:{bold} {harmless(event.name)}"]
        if event.change and has_details(looks) and not event.change.picture:
            summary = harmless(headline(event).replace("`", "'"))
            if summary:
                lines.append(f"`{summary}`")
        address = event.link or event.location
        if address != event.name and not looks.minimal:
            lines.append(harmless(address))
        if event.diff_url:
            lines.append(f"{LINK_LABEL}: {harmless(event.diff_url)}")
        details = _details(event, looks.line_length)
        if details and (has_details(looks) or event.kind == "error"):
            lines += [f"```{language}", harmless("\n".join(details)), "```"]
        blocks.append("\n".join(lines))
    if style.footnote:
        blocks.append(escape(style.footnote))
    if looks.footer:
        blocks.append(FOOTER)
    return "\n\n".join(blocks)


def _details(event: Event, width: int) -> list[str]:
    lines = remarks(event)
    if event.change:
        lines += _above_diff(event.change)
        if not event.change.picture:
            lines += diff_lines(event.change, width=width)
    return lines


def slack(events: Sequence[Event], style: Style) -> str:
    return markdown(events, style, bold="*", language="", escape=escape_for_slack)


def escape_for_slack(text: str) -> str:
    """Slack's own markup has these three escapes and no others."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
