"""The list of jobs with its actions, and the form in which a job is edited."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

import msgspec
from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from webfresh.api.service import Action, Clash
from webfresh.api.settings import difference
from webfresh.config.editing import Keys
from webfresh.errors import ConfigError
from webfresh.store.records import Record
from webfresh.util.text import fingerprint
from webfresh.web import forms
from webfresh.web.endpoints import JobQuery, matches, query, service
from webfresh.web.forms import Origin
from webfresh.web.pages import ROWS, Page, go, problems_of, render, rows_of

routes = Blueprint("jobs", __name__)


@routes.get("/jobs")
def show() -> Page:
    asked = query(JobQuery)
    found = matches(asked)
    if asked.offset >= len(found):  # an action has emptied the last page
        asked.offset = max(len(found) - 1, 0) // ROWS * ROWS
    page = service().shown(found[asked.offset : asked.offset + ROWS])
    unread = service().unread()
    return render(
        "jobs.html",
        rows=rows_of(page),
        asked=asked,
        total=len(found),
        size=ROWS,
        all_matches=_mark_of(found),
        deletion=service().deletion,
        unread={service().archive.id_of(each): unread.get(each.job.index) for each in page},
        all_tags=service().tags(),
    )


def _mark_of(records: list[Record]) -> str:
    """Stands for these jobs in a form, so that "all" never means others than were counted."""
    return fingerprint(sorted(record.row or 0 for record in records))


@routes.post("/jobs")
def act() -> Page:
    form = request.form
    action = msgspec.convert(form.get("action"), Action)
    ids = [id for id in form.getlist("job") if service().exists(id)]
    if "all" in form:
        found = matches(query(JobQuery))
        if form["all"] != _mark_of(found):
            return _back("other-matches")
        ids = list(map(service().archive.id_of, found))
    if not ids:
        return _back("gone")
    if action == "check":
        return _back(_how_checked(ids))
    if action == "delete" and len(ids) > 1 and "sure" not in form:
        names = [service().record(id).job.name for id in ids[:ROWS]]
        return render("delete.html", names=names, count=len(ids), fields=list(form.items(multi=True)), back=_origin())
    service().act(action, ids)
    if action != "delete":
        return _back(action)
    if _origin().startswith(url_for(".show") + "/"):  # the job's own page
        return go(".show")
    return _back("")


def _how_checked(ids: Sequence[str]) -> str:
    obstacles = service().check(ids)
    if not obstacles:
        return "check"
    if len(obstacles) < len(ids):
        return "check-some"
    return min(obstacles.values())


@routes.post("/jobs/undo")
def undo() -> Page:
    service().undo(request.form.get("deletion", 0.0, float))
    return _back("undo")


def _origin() -> str:
    """The list, or the job's page, that a form was sent from."""
    back = request.form.get("back", "")
    if re.fullmatch(re.escape(url_for(".show")) + r"(/[\w-]+)?(\?[!-~]*)?", back, re.A):
        return back
    return url_for(".show")


def _back(done: str) -> Response:
    path, _, arguments = _origin().partition("?")
    pairs = [pair for pair in [*parse_qsl(arguments), ("done", done)] if pair[1]]
    return redirect(f"{path}?{urlencode(pairs)}".rstrip("?"), 303)


@routes.get("/jobs/<id>/edit")
def edit(id: str) -> Page:
    return _form_with(id, {})


@routes.post("/jobs/<id>/edit")
def save(id: str) -> Page:
    """Whatever goes wrong, the form comes back with what was typed."""
    origin = msgspec.json.decode(request.form["origin"], type=Origin)
    service().watch.sync()
    try:
        if not service().exists(id):
            return _save_orphan(id, origin)
        changes = forms.changes(origin.keys, request.form, lambda text: service().keys_in(id, text))
        try:
            service().merge(id, origin.keys, changes)
        except Clash as clash:
            return _form_with(id, changes, theirs=clash.theirs), 409
    except ConfigError as error:
        return _form_as_typed(id, origin, error), 422
    if "pick" in request.form:
        return redirect(url_for("add.pick", id=id), 307)
    return go("history.job", id=id, done="save")


def _save_orphan(id: str, origin: Origin) -> Page:
    """The form's job has been deleted, or has been given another URL and so is another job."""
    successor = _successor(origin)
    if successor:
        changes = forms.changes(origin.keys, request.form, lambda text: service().keys_in(successor, text))
        return _form_with(successor, changes, is_moved=True), 409
    if "again" not in request.form:
        return _form_as_typed(id, origin), 409
    changes = forms.changes(origin.keys, request.form, service().keys_of_a_new_job)
    return go("history.job", id=service().add(_applied(origin.keys, changes)), done="save")


def _successor(origin: Origin) -> str:
    """A job that has come since the form was made, with its job's name or in its place."""
    newer = [record for record in service().jobs() if (record.row or 0) > origin.newest_row]
    namesakes = [record for record in newer if record.job.name == origin.name]
    for record in namesakes or [record for record in newer if record.job.index == origin.index]:
        return service().archive.id_of(record)
    return ""


def _applied(keys: Keys, changes: Keys) -> Keys:
    return difference({}, keys | changes)


def _form_with(id: str, changes: Keys, **values: Any) -> str:
    """For the job as it is now, and filled in with these changes."""
    keys = service().settings(id).keys
    job = service().record(id).job
    newest_row = max(record.row or 0 for record in service().jobs())
    fields = forms.fields_of(_applied(keys, changes))
    # The box shows the changes that no field can, so that the two never disagree.
    beyond = {name: value for name, value in changes.items() if not forms.has_field(name, fields)}
    text = forms.as_yaml(_applied(keys, beyond))
    return _form(id, Origin(keys, job.name, job.index, newest_row), fields, text, is_unsaved=bool(changes), **values)


def _form_as_typed(id: str, origin: Origin, error: ConfigError | None = None) -> str:
    lines = [(int(line), message) for line, message in re.findall(r"(?m)^line:([0-9]+): (.*)", str(error))]
    problems = []
    if error and not lines:
        problems = problems_of(error)
    text = forms.typed_yaml(request.form)
    return _form(id, origin, forms.typed(request.form), text, is_unsaved=True, lines=lines, problems=problems)


def _form(id: str, origin: Origin, fields: forms.Fields, text: str, **values: Any) -> str:
    own = None
    if service().exists(id):
        own = service().settings(id)
    return render(
        "edit.html",
        id=id,
        own=own,
        origin=origin,
        origin_json=msgspec.json.encode(origin).decode(),
        fields=fields,
        text=text,
        names=sorted({*(channel.name for channel in service().listed.channels), *fields["notify"]}),
        conditions=forms.CONDITIONS,
        **{"lines": [], "theirs": {}, "is_moved": False} | values,
    )
