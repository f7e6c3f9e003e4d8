"""What the app's pages share.

A form posts to a page, which sends the browser on, or shows the form again with what is wrong. Every address is
made by `url_for`.
"""

import contextlib
import re
import threading
import time
from collections.abc import Callable
from functools import cache, wraps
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
_DOUBLE_CLICK = 1  # seconds after its answer in which the same form counts as sent twice
_STATES = {"disabled": "paused", "paused": "site busy"}  # the buttons say Pause and Resume
_DONE = {
    "check": "Checking now. The result will appear here.",
    "check-some": "Checking now, but for the jobs that are paused or whose site has asked to be left alone.",
    "paused": "Not checked: a paused job must be resumed first.",
    "busy": "Not checked: the site has asked to be left alone for a while.",
    "read": "Marked as read.",
    "gone": "Nothing was done: those jobs are no longer there.",
    "other-matches": "Nothing was done: other jobs match by now. Look at them, and select again.",
    "undo": "Put back, with the history.",
    "pause": "Paused.",
    "resume": "Resumed.",
    "delete": "Deleted.",
    "save": "Saved to the job file.",
    "add": "Added to the job file.",
    "channel": "Added to the config file. Send a test to see that it works.",
    "test": "The test was sent.",
}


class Repeats:
    """A form that is sent twice in a row, as by a double click, is acted on once and answered alike."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = _Sending(None)

    def once(self, view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def guarded(**values: Any) -> Any:
            if request.method != "POST":
                return view(**values)
            sending = self._sending((request.full_path, list(request.form.items(multi=True))))
            with sending.lock:
                if sending.leads_to and time.monotonic() < sending.answered + _DOUBLE_CLICK:
                    return redirect(sending.leads_to, 303)
                page = view(**values)
                if isinstance(page, Response):
                    sending.leads_to = page.location
                    sending.answered = time.monotonic()
                return page

        return guarded

    def _sending(self, form: object) -> "_Sending":
        with self._lock:
            if self._last.form != form:
                self._last = _Sending(form)
            return self._last


class _Sending:
    def __init__(self, form: object) -> None:
        self.form = form
        self.lock = threading.Lock()
        self.leads_to = ""
        self.answered = 0.0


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
    """In the reader's zone, which app.js leaves in a cookie."""
    with contextlib.suppress(LookupError, ValueError, OSError):
        return Clock(request.cookies["zone"])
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


@routes.get("/job.js")
def script() -> Response:
    return Response(
        html.source("job.js"), mimetype="text/javascript", headers={"Cache-Control": "private, max-age=300"}
    )


@routes.get("/style.css")
def style() -> Response:
    return Response(html.stylesheet(), mimetype="text/css", headers={"Cache-Control": "private, max-age=300"})
