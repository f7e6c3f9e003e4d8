"""A diff as HTML. This is not a template, since a macro for each cell and word took half of a site's time."""

from html import escape

from markupsafe import Markup

from webfresh.compare.diff.markdown import Span
from webfresh.report.layout import Cell, Layout, Passage
from webfresh.util.text import one_line
from webfresh.util.urls import is_web

_CELL = "padding:3px 16px;vertical-align:top;white-space:pre-wrap;"
_STYLES = {
    "diff": "width:100%;border-collapse:collapse;table-layout:fixed;margin:6px 0;overflow-wrap:anywhere",
    "passage": "border-top:1px solid #e3e7ec",
    "under": "padding:10px 16px 0;color:#59636e;font-size:12px;font-weight:600",
    "edit": _CELL,
    "blank": _CELL,
    "same": _CELL + "color:#59636e",
    "note": _CELL + "color:#59636e;font-size:12px",
    "del": _CELL + "background:#ffebe9;color:#1f2328",
    "add": _CELL + "background:#e6ffec;color:#1f2328",
    "gone": "background:#ffd3d0;color:#82071e",
    "come": "background:#b4f1c5;color:#04401a;text-decoration:none",
    "entry": "padding:10px 16px;border-top:1px solid #e3e7ec",
    "title": "font-weight:600;color:#0b62c4;text-decoration:none",
    "when": "color:#59636e;font-size:12px",
    "summary": "font-size:14px",
    "gist": "padding:10px 16px;background:#f6f1ff;color:#1f2328",
    "shot": "display:block;max-width:100%;height:auto;margin:4px 0 10px;border:1px solid #e3e7ec",
}
_MONOSPACE = ' style="font:13px/1.6 ui-monospace,Menlo,Consolas,monospace"'
_UNFOLD = '<label class="unfold"><input type="checkbox"> Text around it</label>'
_SIGNS = {"add": "+ ", "del": "− "}


def look(name: str, inline: bool) -> Markup:
    return Markup(_look(name, inline))


def diff(laid: Layout, *, inline: bool, monospace: bool) -> Markup:
    """`inline` puts styles on the elements, and leaves out what is folded."""
    passages = "".join(_passage(passage, inline) for passage in laid.passages)
    return Markup(f"<div{_MONOSPACE * monospace}>\n{passages}</div>")


def _look(name: str, inline: bool) -> str:
    return f'class="{name}" style="{_STYLES[name]}"' if inline else f'class="{name}"'


def _passage(passage: Passage, inline: bool) -> str:
    columns = max(len(row.cells) for row in passage.rows)
    lines = [f"<div {_look('passage', inline)}>"]
    if passage.heading:
        lines.append(f'<div {_look("under", inline)} dir="auto">{escape(one_line(passage.heading, 150))}</div>')
    lines.append(f'<table {_look("diff", inline)} role="presentation">')
    for row in passage.rows:
        if not (inline and row.is_folded):
            cells = "".join([_cell(cell, len(row.cells) < columns, inline) for cell in row.cells])
            lines.append(f'<tr class="folded">{cells}</tr>' if row.is_folded else f"<tr>{cells}</tr>")
    return "\n".join([*lines, f"</table>{_UNFOLD * (not inline and passage.has_folds)}</div>\n"])


def _cell(cell: Cell, is_wide: bool, inline: bool) -> str:
    words, before = [_SIGNS.get(cell.kind, "") * inline], ""
    for span in cell.spans:
        words += "\u2009" * (before + span.sign == "-+"), _marked(span, inline)
        before = span.sign
    wide = ' colspan="2"' * is_wide
    return f'<td {_look(cell.kind, inline)} dir="auto"{wide}>{"".join(words)}</td>'


def _marked(span: Span, inline: bool) -> str:
    text = escape(span.text, quote=False)
    for tag in reversed(span.tags):
        text = f"<{tag}>{text}</{tag}>"
    if span.href and is_web(span.href):
        text = f'<a href="{escape(span.href)}" rel="noreferrer">{text}</a>'
    if span.sign == "-":
        return f"<del {_look('gone', inline)}>{text}</del>"
    if span.sign == "+":
        return f"<ins {_look('come', inline)}>{text}</ins>"
    if span.is_folded:
        return "" if inline else f'<span class="folded">{text}</span>'
    return f'<span class="gap">{text}</span>' if span.sign == "…" and not inline else text
