"""Renders the HTML templates, and lays a change out for them."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from webfresh.model.changes import Change, Hunk
from webfresh.model.events import Event
from webfresh.model.settings import Style
from webfresh.pipeline.diff import unified, words
from webfresh.pipeline.diff.words import Piece
from webfresh.report.text import FOOTER, remarks
from webfresh.report.times import Clock, iso
from webfresh.util.text import plural, printable
from webfresh.util.urls import is_web

MOST_ROWS = 500
_MOST_PIECES = 400
_LONGEST_CONTEXT = 600
_LONGEST_PIECE = 4000
_KINDS = {" ": "same", "-": "del", "+": "add", "\\": "note"}


class Cell(NamedTuple):
    kind: str  # same, del, add, mixed, note or blank
    pieces: list[Piece]


class Table(NamedTuple):
    rows: list[tuple[Cell, ...]]
    is_cut: bool


def render(template: str, **values: Any) -> str:
    return printable(_environment().get_template(template).render(values))


def mail(events: Sequence[Event], style: Style, title: str) -> str:
    return render("mail.html", events=events, style=style, title=title, clock=Clock(style.tz), footer=FOOTER)


def table(change: Change, side_by_side: bool) -> Table:
    rows = list(itertools.islice(_rows(change, side_by_side), MOST_ROWS + 1))
    return Table(rows[:MOST_ROWS], len(rows) > MOST_ROWS)


def _rows(change: Change, side_by_side: bool) -> Iterator[tuple[Cell, ...]]:
    for number, whole in enumerate(change.hunks):
        hunk = Hunk(whole.old_start, whole.new_start, [line.expandtabs(change.tabsize) for line in whole.lines])
        if number:
            yield (Cell("note", [(" ", unified.heading(hunk) if change.ranges else "…")]),)
        if change.layout == "verbatim":
            yield from ((_cell(_KINDS[line[0]], [(" ", line[1:])]),) for line in hunk.lines)
        elif side_by_side or change.layout == "table":
            yield from map(_both_sides, words.rows(hunk))
        elif change.layout == "wdiff":
            yield from ((_cell("same", words.pieces(row.old or "", row.new or "")),) for row in words.rows(hunk))
        else:
            yield from ((_cell(_KINDS[sign], pieces),) for sign, pieces in words.in_order(hunk))


def _both_sides(row: words.Row) -> tuple[Cell, ...]:
    old, new = words.sides(row)
    if row.sign == "!":
        return _cell("blank" if row.old is None else "del", old), _cell("blank" if row.new is None else "add", new)
    return (_cell(_KINDS[row.sign], new),) * (2 if row.sign == " " else 1)


def _cell(kind: str, pieces: list[Piece]) -> Cell:
    shown = []
    for sign, text in pieces[:_MOST_PIECES]:
        limit = _LONGEST_CONTEXT if sign == " " and (kind == "same" or len(pieces) > 1) else _LONGEST_PIECE
        shown.append((sign, text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-limit // 2 :]}"))
    return Cell(kind, shown + [(" ", " […]")] * (len(pieces) > _MOST_PIECES))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("webfresh.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.tests["web"] = is_web
    environment.globals.update(table=table, remarks=remarks, plural=plural, iso=iso)
    return environment


def source(name: str) -> str:
    environment = _environment()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]
