"""The list of jobs with its actions, and the form in which a job is edited."""

import re
from typing import Any
from urllib.parse import urlencode

import msgspec
from flask import Blueprint, redirect, request, url_for

from webfresh.api.service import Action
from webfresh.config.editing import Conflict, dump
from webfresh.errors import ConfigError
from webfresh.web import forms
from webfresh.web.endpoints import JobQuery, query, service
from webfresh.web.pages import ROWS, Page, about, go, problems_of, render, rows_of

routes = Blueprint("jobs", __name__)
_MOST_TAGS = 500


@routes.get("/jobs")
def show() -> Page:
    asked = query(JobQuery)
    found = service().jobs(asked.q, asked.tag, asked.show)
    page = service().shown(found[asked.offset : asked.offset + ROWS])
    unread = service().unread()
    return render(
        "jobs.html",
        rows=rows_of(page),
        asked=asked,
        total=len(found),
        size=ROWS,
        unread={service().archive.id_of(each): unread.get(each.job.index) for each in page},
        all_tags=sorted({tag for job in service().listed.jobs for tag in job.tags})[:_MOST_TAGS],
    )


@routes.post("/jobs")
def act() -> Page:
    action = msgspec.convert(request.form.get("action"), Action)
    ids = request.form.getlist("job")
    back = request.form.get("back", "")
    if not re.fullmatch(re.escape(url_for(".show")) + r"(/[\w-]+)?(\?[!-~]*)?", back, re.A):
        back = url_for(".show")
    if not ids:
        return redirect(back, 303)
    if action == "delete" and "sure" not in request.form:
        return render("delete.html", jobs={id: service().record(id).job for id in ids}, back=back)
    service().act(action, ids)
    if action == "delete":
        return go(".show", done=action)
    path, _, arguments = back.partition("?")
    return redirect(f"{path}?{urlencode({'done': action})}&{arguments}".rstrip("&"), 303)


@routes.get("/jobs/<id>/edit")
def edit(id: str, **changed: Any) -> str:
    own = service().settings(id)
    fields = forms.fields_of(own.keys)
    values = {"fields": fields, "text": _as_yaml(own.keys), "revision": own.revision, "lines": [], "current": ""}
    names = sorted({*(channel.name for channel in service().listed.channels), *fields["notify"]})
    return render("edit.html", own=own, names=names, conditions=forms.CONDITIONS, **values | changed, **about(id))


@routes.post("/jobs/<id>/edit")
def save(id: str) -> Page:
    own = service().settings(id)
    form = request.form
    keys: Any
    typed: dict[str, Any]
    if "yaml" in form:
        keys = form["yaml"].replace("\r\n", "\n")
        typed = {"text": keys}
    else:
        keys = forms.changes(forms.fields_of(own.keys), forms.typed(form))
        typed = {"fields": forms.typed(form)}
    try:
        service().change(id, keys, form["revision"])
        return go("history.job", id=id, done="save")
    except Conflict as error:  # what was typed is shown beside what is there, and cannot be sent again
        current = _as_yaml(own.keys)
        return edit(id, problems=problems_of(error), current=current, revision=form["revision"], **typed), 409
    except ConfigError as error:
        lines = [(int(line), message) for line, message in re.findall(r"(?m)^line:([0-9]+): (.*)", str(error))]
        if lines:
            return edit(id, lines=lines, **typed), 422
        return edit(id, problems=problems_of(error), **typed), 422


def _as_yaml(keys: dict[str, Any]) -> str:
    if not keys:
        return ""
    return dump(keys)
