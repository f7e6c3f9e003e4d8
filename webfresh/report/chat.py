"""The report for chat services, which act on markup and mentions wherever they find them."""

import re
from collections.abc import Callable, Sequence

from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.report import text
from webfresh.util.text import printable

_GAP = "\u200b"  # unseen, but it ends the markup
_LIVE = re.compile(
    r"@(?=(?:everyone|here|channel|all|room)\b)|(?<![\w/])@(?=\w)"  # mentions
    r"|<(?=[!@#/a-zA-Z])"  # tags, and Slack's links and mentions
    r"|\](?=[(\[:])|`(?=`)",  # Markdown's links, images and fences
    re.I,
)


def defuse(report: str) -> str:
    return _LIVE.sub(rf"\g<0>{_GAP}", report)


def markdown(
    events: Sequence[Event],
    style: Style,
    *,
    bold: str = "**",
    language: str = "diff",
    escape: Callable[[str], str] = str,
) -> str:
    """What comes from a site stands in a code block or span, which it cannot close."""
    looks, blocks = style.markdown, []
    for event in events:
        where = event.link or event.location
        lines = [f"{bold}{event.kind.upper()}:{bold} {escape(defuse(printable(event.name)))}"]
        if event.change and looks.details and not (looks.minimal or event.change.picture):
            summary = escape(defuse(text.headline(event).replace("`", "'")))
            lines += [f"`{summary}`"] * bool(summary)
        if where != event.name and not looks.minimal:
            lines.append(escape(defuse(printable(where))))
        quoted = [printable(line) for line in text.remarks(event)]
        if change := event.change:
            quoted += text.above_diff(change)
            quoted += () if change.picture else text.diff_lines(change, width=looks.line_length)
        if quoted and ((looks.details and not looks.minimal) or event.kind == "error"):
            lines += [f"```{language}", escape(defuse("\n".join(quoted))), "```"]
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, *[escape(style.footnote)] * bool(style.footnote), *[text.FOOTER] * looks.footer])


def slack(events: Sequence[Event], style: Style) -> str:
    """Slack's own markup has these three escapes and no others."""
    return markdown(
        events,
        style,
        bold="*",
        language="",
        escape=lambda part: part.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
    )
