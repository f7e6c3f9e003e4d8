"""The pages for looking back: a search of all history, and one version of a job."""

from flask import Blueprint, abort, request

from webfresh.web.endpoints import SearchQuery, query, service
from webfresh.web.pages import Page, about, clock, go, render

routes = Blueprint("versions", __name__)


@routes.get("/history")
def search() -> Page:
    asked = query(SearchQuery)
    hits = []
    if asked.q.strip():
        hits = service().search(asked.q, asked.limit, asked.job)
    return render("search.html", asked=asked, hits=hits)


@routes.get("/jobs/<id>/versions")
def as_of(id: str) -> Page:
    """The version that stood at the end of a day, or else the newest."""
    moment = float("inf")
    if request.args.get("day"):
        try:
            moment = clock().end_of(request.args["day"])
        except (ValueError, OverflowError, OSError):
            abort(400, "A day is written as 2027-01-31.")
    return go(".show", id=id, number=service().version_at(id, moment).number)


@routes.get("/jobs/<id>/versions/<int:number>")
def show(id: str, number: int) -> Page:
    record = service().history(id)
    version = service().version(id, number)
    marks = record.outline()
    numbers = [mark.number for mark in marks]
    return render(
        "version.html",
        version=version,
        own=record.job,
        first_day=clock().show(marks[0].time, "%Y-%m-%d"),
        earlier=max((each for each in numbers if each < number), default=None),
        later=min((each for each in numbers if each > number), default=None),
        **about(id),
    )
