"""What the app's pages share.

A form posts to a page, which sends the browser on, or shows the form again with what is wrong. Every address is
made by `url_for`.
"""

import re
import time
from functools import cache
from typing import Any

import jinja2
from flask import Blueprint, redirect, request, url_for
from msgspec.structs import replace
from werkzeug import Response

from webfresh.config.editing import dump
from webfresh.report import html
from webfresh.report.rows import JobRow, job_rows
from webfresh.report.times import Clock
from webfresh.store.records import Record
from webfresh.util.text import printable
from webfresh.web.endpoints import service

routes = Blueprint("pages", __name__)
Page = str | Response | tuple[str, int]
ROWS = 50  # on one page of a list
MOST_PROBLEMS = 20
_STATES = {"disabled": "paused", "paused": "site busy"}  # the buttons say Pause and Resume
_DONE = {
    "check": "Checking now. The result will appear here.",
    "pause": "Paused.",
    "resume": "Resumed.",
    "delete": "Deleted.",
    "save": "Saved to the job file.",
    "add": "Watching. This is its first version.",
    "channel": "Added to the config file. Send a test to see that it works.",
    "test": "The test was sent.",
}


@cache
def _environment() -> jinja2.Environment:
    shared = html.environment()
    assert shared.loader
    return shared.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), shared.loader]))


def render(template: str, **values: Any) -> str:
    watch = service().watch
    common = {
        "generation": watch.generation,
        "mistakes": watch.mistakes[:MOST_PROBLEMS],
        "problems": [],
        "done": _DONE.get(request.args.get("done", "")),
        "section": request.blueprint,
        "endpoint": request.endpoint,
        "clock": clock(),
        "url_for": url_for,
        "here": here,
        "link": lambda id: url_for("history.job", id=id),
        "dump": dump,
    }
    return printable(_environment().get_template(template).render(common | values))


def failure(problems: list[str], status: int) -> str:
    """It says nothing of the jobs, since the request may not have been admitted."""
    template = _environment().get_template("failure.html")
    return printable(template.render(problems=problems, status=status, url_for=url_for))


def go(endpoint: str, **values: Any) -> Response:
    """On to a page. With `done`, it says what has been done."""
    return redirect(url_for(endpoint, **values), 303)


def here(**changes: object) -> str:
    """This page's address, with other arguments."""
    assert request.endpoint
    arguments = request.args.to_dict() | {"done": ""} | changes
    given: dict[str, Any] = {name: value for name, value in arguments.items() if value and not name.startswith("_")}
    return url_for(request.endpoint, **given | (request.view_args or {}))


def problems_of(error: Exception) -> list[str]:
    """Less their places, which are in a text that the user has not seen."""
    return [re.sub(r"^(\S+|the new job):[0-9]+: ", "", line) for line in str(error).split("\n")[:MOST_PROBLEMS]]


def clock() -> Clock:
    return Clock(service().listed.style.tz)


def rows_of(records: list[Record]) -> list[JobRow]:
    rows = []
    for record, row in zip(records, job_rows(service().archive, records, clock(), time.time()), strict=True):
        due = clock().brief(service().standing(record).next_check)
        rows.append(replace(row, label=_STATES.get(row.state, row.label), due=due))
    return rows


def about(id: str) -> dict[str, Any]:
    """What each page about one job is given."""
    record = service().record(id)
    return {"id": id, "job": record.job, "row": rows_of([record])[0]}


@routes.get("/style.css")
def style() -> Response:
    return Response(html.stylesheet(), mimetype="text/css", headers={"Cache-Control": "private, max-age=300"})
