"""Renders HTML: the templates, a mail that fits, and a diff's rows."""

import re
from base64 import b64encode
from binascii import b2a_qp
from collections.abc import MutableMapping, Sequence
from functools import cache
from html import escape
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup

from webfresh.compare.diff import edits
from webfresh.compare.diff.amounts import amount
from webfresh.compare.diff.edits import Span
from webfresh.compare.diff.summary import LONGEST, dialect_of, summary_of
from webfresh.compare.judging import explained
from webfresh.model.changes import Event
from webfresh.model.images import Encoded
from webfresh.model.job import Job
from webfresh.model.settings import Style
from webfresh.report import layout
from webfresh.report.layout import Cell, Layout, Passage
from webfresh.report.text import FOOTER, GIST_LABEL, headline, remarks
from webfresh.report.times import Clock, iso
from webfresh.util.text import digest, encode, one_line, plural, printable
from webfresh.util.urls import is_web

MAIL_SIZE = 98_000  # bytes, as sent; Gmail clips a message at 102 kB
_MOST_ROOM = 48_000  # for one change in a mail
_LEAST_ROOM = 750
_SHORTEST_LINE = 25  # of a mail's list; below that it has names alone
_PICTURES_SIZE = 5_000_000
_MOST_RENDERED = 200_000  # characters of a whole text

# Outlook for Windows pads only table cells, so other elements have margins.
_CELL = "padding:3px 16px;vertical-align:top;white-space:pre-wrap;"
_STYLES = {
    "diff": "width:100%;border-collapse:collapse;table-layout:fixed;margin:6px 0",
    "passage": "border-top:1px solid #e3e7ec",
    "under": "margin:10px 16px 0;color:#59636e;font-size:12px;font-weight:600",
    "edit": _CELL,
    "blank": _CELL,
    "same": _CELL + "color:#59636e",
    "note": _CELL + "color:#59636e;font-size:12px",
    "del": _CELL + "background:#ffebe9;color:#1f2328",
    "add": _CELL + "background:#e6ffec;color:#1f2328",
    "gone": "background:#ffd3d0;color:#82071e",
    "come": "background:#b4f1c5;color:#04401a;text-decoration:none",
    "entry": "margin:0 16px;padding:10px 0;border-top:1px solid #e3e7ec",
    "title": "font-weight:600;color:#0b62c4;text-decoration:none",
    "when": "color:#59636e;font-size:12px",
    "summary": "font-size:14px",
    "gist": "padding:10px 16px;background:#f6f1ff;color:#1f2328",
    "shot": "display:block;max-width:100%;height:auto;margin:4px 0 10px;border:1px solid #e3e7ec",
}
_MONOSPACE = ' style="font:13px/1.6 ui-monospace,Menlo,Consolas,monospace"'
_UNFOLD = '<label class="unfold"><input type="checkbox"> Text around it</label>'
_INDENTATION = re.compile(" (?= )")
_SIGNS = {"add": "+ ", "del": "− "}


def render(template: str, **values: Any) -> str:
    return printable(environment().get_template(template).render(values))


@cache
def macro(template: str, name: str) -> Any:
    return getattr(environment().get_template(template).module, name)


def mail(events: Sequence[Event], style: Style, title: str) -> tuple[str, dict[str, Encoded]]:
    """The HTML, and by Content-ID the images that it shows.

    To fit, long diffs are shortened first, then the last alerts lose their details, then the list's lines are
    shortened, and only then is the list cut.
    """
    images = _images(events)
    room = max(min(_MOST_ROOM, 8 * MAIL_SIZE // (len(events) or 1)), _LEAST_ROOM)
    detailed = listed = len(events)
    width = LONGEST
    last_detailed = last_size = 0
    while True:
        page = render(
            "mail.html", events=events, listed=listed, detailed=detailed, room=room, images=images, style=style,
            title=title, width=width, clock=Clock(style.tz), footer=FOOTER,
        )  # fmt: skip
        size = len(b2a_qp(encode(page.replace("\n", "\r\n"))))
        if size <= MAIL_SIZE or not listed:
            return page, {name: image for name, image in images.items() if f'"cid:{name}"' in page}
        if room > _LEAST_ROOM:
            room = max(min(room * 2 // 3, room * MAIL_SIZE // size), _LEAST_ROOM)
        elif detailed:
            # What the last cut saved shows what an alert's details take.
            size_of_each = max((last_size - size) / (last_detailed - detailed), 1)
            last_detailed = detailed
            last_size = size
            detailed = max(detailed - 1 - int((size - MAIL_SIZE) / size_of_each), 0)
        elif width > _SHORTEST_LINE:
            width //= 2
        elif width:
            width = 0
        else:
            listed = listed * MAIL_SIZE // size


def _images(events: Sequence[Event]) -> dict[str, Encoded]:
    """The pictures of the first changes, as many as mail servers commonly take."""
    found: dict[str, Encoded] = {}
    size = 0
    for picture in (event.change.picture for event in events if event.change and event.change.picture):
        size += len(picture.before.data) + len(picture.marked.data)
        if size <= _PICTURES_SIZE:
            found |= {_content_id(image): image for image in (picture.before, picture.marked)}
    return found


def _content_id(image: Encoded) -> str:
    return f"{digest(image.data)[:16]}@webfresh.invalid"


def _data_url(image: Encoded) -> str:
    return f"data:{image.media_type};base64,{b64encode(image.data).decode()}"


class _Environment(jinja2.Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A copy, as of when the template is loaded. Jinja's own ChainMap is walked several times for each page."""
        return {**self.globals, **(d or {})}


@cache
def environment() -> jinja2.Environment:
    made = _Environment(
        loader=jinja2.PackageLoader("webfresh.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.tests["web"] = is_web
    made.filters.update(content_id=_content_id, data_url=_data_url, one_line=one_line)
    made.globals.update(
        layout=layout, remarks=remarks, headline=headline, summary_of=summary_of, amount=amount, plural=plural,
        iso=iso, look=_look, diff=_diff, whole_text=_whole_text, gist_label=GIST_LABEL, explained=explained,
    )  # fmt: skip
    return made


def source(name: str) -> str:
    loader = environment().loader
    assert loader
    return loader.get_source(environment(), name)[0]


@cache
def stylesheet() -> str:
    return render("site.css") + "\n" + render("change.css")


# A diff is written here and not in a template, since a macro for each cell and word took half of a site's time.
# `inline` puts styles on the elements, and leaves out what is folded.


@cache
def _look(name: str, inline: bool) -> Markup:
    if inline:
        return Markup(f'class="{name}" style="{_STYLES[name]}"')
    return Markup(f'class="{name}"')


def _diff(laid: Layout, *, inline: bool, monospace: bool) -> Markup:
    passages = "".join(_passage(passage, inline) for passage in laid.passages)
    font = _MONOSPACE if monospace else ""
    return Markup(f"<div{font}>\n{passages}</div>")


def _whole_text(job: Job, text: str, content_type: str | None) -> Markup:
    dialect = dialect_of(job, text, content_type or "")
    if not dialect or len(text) > _MOST_RENDERED:
        return Markup('<pre dir="auto">{}</pre>').format(text)

    def rendered(spans: list[Span]) -> str:
        return "".join(_span(span, inline=False) for span in spans)

    def row(line: str) -> str:
        cells = line[2:].removesuffix(" |").split(" | ")
        return "<tr>" + "".join(f"<td>{rendered(edits.inline(cell, [], dialect))}" for cell in cells)

    blocks = []
    for is_table, lines in groupby(text.split("\n"), lambda line: line.startswith("| ")):
        if is_table:
            table = "".join(row(line) for line in lines if not edits.is_rule(line))
            blocks.append(f'<table dir="auto">{table}</table>')
        else:
            blocks += (f'<p dir="auto">{rendered(edits.spans(line, dialect))}</p>' for line in lines if line.strip())
    return Markup('<div class="text">{}</div>').format(Markup("\n".join(blocks)))


def _passage(passage: Passage, inline: bool) -> str:
    columns = max(len(row.cells) for row in passage.rows)
    lines = [f"<div {_look('passage', inline)}>"]
    if passage.heading:
        lines.append(f'<div {_look("under", inline)} dir="auto">{escape(one_line(passage.heading, 150))}</div>')
    lines.append(f'<table {_look("diff", inline)} role="presentation">')
    for row in passage.rows:
        cells = "".join([_cell(cell, len(row.cells) < columns, inline) for cell in row.cells])
        if not row.is_folded:
            lines.append(f"<tr>{cells}</tr>")
        elif not inline:
            lines.append(f'<tr class="folded">{cells}</tr>')
    lines.append("</table>")
    if passage.has_folds and not inline:
        lines.append(_UNFOLD)
    return "\n".join(lines) + "</div>\n"


def _cell(cell: Cell, is_wide: bool, inline: bool) -> str:
    attributes = f'{_look(cell.kind, inline)} dir="auto"'
    if is_wide:
        attributes += ' colspan="2"'
    parts = []
    if inline:
        parts.append(_SIGNS.get(cell.kind, ""))
    last_sign = ""
    for span in cell.spans:
        if last_sign == "-" and span.sign == "+":
            parts.append("\N{THIN SPACE}")
        parts.append(_span(span, inline))
        last_sign = span.sign
    return f"<td {attributes}>{''.join(parts)}</td>"


def _span(span: Span, inline: bool) -> str:
    text = escape(span.text, quote=False)
    if inline:  # Outlook for Windows ignores `white-space`, and would lose a line's indentation
        text = _INDENTATION.sub("\N{NO-BREAK SPACE}", text)
    for tag in reversed(span.tags):
        text = f"<{tag}>{text}</{tag}>"
    if span.href and is_web(span.href):
        text = f'<a href="{escape(span.href)}" rel="noreferrer">{text}</a>'
    if span.sign == "-":
        return f"<del {_look('gone', inline)}>{text}</del>"
    if span.sign == "+":
        return f"<ins {_look('come', inline)}>{text}</ins>"
    if span.is_folded and inline:
        return ""
    if span.is_folded:
        return f'<span class="folded">{text}</span>'
    if span.sign == "…" and not inline:
        return f'<span class="gap">{text}</span>'
    return text
