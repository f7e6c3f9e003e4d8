"""The pages for reading: the timeline, a job's history, a comparison, and a rule to ignore a change."""

import time

import msgspec
from flask import Blueprint, abort, request

from webfresh.api.ignoring import hidden_lately, rules_in_force
from webfresh.report.history import history_of
from webfresh.report.rows import anchor, change_rows
from webfresh.web.endpoints import ChangeQuery, MinorQuery, Pair, matching_changes, query, service
from webfresh.web.pages import ROWS, Page, about, clock, go, here, render

routes = Blueprint("history", __name__)
_MINOR_ROWS = 20
_MOST_VERSIONS = 500  # to choose from


@routes.get("/")
def timeline() -> Page:
    now = time.time()
    asked = query(ChangeQuery)
    rows = change_rows(service().archive, matching_changes(asked, ROWS), clock())
    older = ""
    if len(rows) >= ROWS:
        older = here(before=repr(rows[-1].time))
    return render(
        "timeline.html",
        rows=rows,
        asked=asked,
        all_tags=service().tags(),
        older=older,
        unread=sum(service().unread().values()),
        count=len(service().listed.jobs),
        failing=len(service().jobs(show="failing")),
        now=now,
    )


@routes.post("/read")
def read() -> Page:
    service().mark_read(request.form.get("until", 0.0, float))
    return go(".timeline")


@routes.get("/jobs/<id>")
def job(id: str) -> Page:
    record = service().record(id)
    past = history_of(service().archive, record)
    return render(
        "history_page.html", past=past, hidden=hidden_lately(record), rules_in_force=rules_in_force, **about(id)
    )


@routes.get("/minor")
def minor() -> Page:
    asked = query(MinorQuery)
    pairs = service().minor_changes(asked.before, _MINOR_ROWS, asked.job)
    older = ""
    if len(pairs) >= _MINOR_ROWS:
        older = here(before=repr(pairs[-1][1].time))
    changes = [(service().archive.id_of(record.parent or record), record.job, each) for record, each in pairs]
    return render("minor.html", changes=changes, older=older, rules_in_force=rules_in_force)


@routes.post("/jobs/<id>/tell")
def tell(id: str) -> Page:
    """The names come as JSON, since a form would alter the line breaks of a pattern. A second click does nothing."""
    names = [msgspec.json.decode(name, type=str) for name in request.form.getlist("rule")]
    rules = rules_in_force(service().record(id).job, names)
    if rules:
        service().tell(id, rules)
    return go(".job", id=id, done="save")


@routes.get("/jobs/<id>/changes/<int:number>")
def change(id: str, number: int) -> Page:
    """Where an alert links to. The job's page has only the latest changes."""
    record = service().history(id)
    listed = record.parent or record
    place = anchor(record, number)
    if any(step.anchor == place for step in history_of(service().archive, listed).steps):
        return go(".job", id=service().archive.id_of(listed), _anchor=place)
    return go(".compare", id=id, old=max(number - 1, 1), new=number)


@routes.get("/jobs/<id>/compare")
def compare(id: str) -> Page:
    versions = service().history(id).versions(with_text=False, last=_MOST_VERSIONS)
    if not versions:
        abort(404, "This job has no versions yet.")
    pair = Pair(versions[0].number, versions[-1].number)
    if request.args:
        pair = query(Pair)
    change = service().compare(id, pair.old, pair.new)
    return render("compare.html", versions=versions[::-1], pair=pair, change=change, **about(id))


@routes.route("/jobs/<id>/ignore/<int:number>", methods=["GET", "POST"])
def ignore(id: str, number: int) -> Page:
    if request.method == "POST":
        service().ignore(id, number)
        return go(".job", id=id, done="save")
    return render("ignore.html", rule=service().propose(id, number), **about(id))
