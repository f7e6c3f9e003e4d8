"""The app's pages. A form posts to a page, which sends the browser on, or shows the form again with what is wrong."""

import re
import time
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from flask import Blueprint, abort, redirect, request, url_for
from msgspec.structs import replace
from werkzeug import Response

from webfresh.api.samples import Choice
from webfresh.api.service import Action
from webfresh.config.editing import Conflict, dump
from webfresh.errors import CheckError, ConfigError, DeliveryError
from webfresh.report import html
from webfresh.report.history import history_of
from webfresh.report.rows import JobRow, change_rows, job_rows
from webfresh.report.times import Clock
from webfresh.store.records import Record
from webfresh.util.text import printable
from webfresh.web import access, forms
from webfresh.web.endpoints import ChangeQuery, JobQuery, Pair, query, service

routes = Blueprint("pages", __name__)
Page = str | Response | tuple[str, int]
_ROWS = 50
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


def _clock() -> Clock:
    return Clock(service().listed.style.tz)


def _rows(records: list[Record]) -> list[JobRow]:
    rows = job_rows(service().archive, records, _clock(), time.time())
    return [
        replace(row, label=_STATES.get(row.state, row.label), due=_clock().brief(service().standing(record).next_check))
        for row, record in zip(rows, records, strict=True)
    ]


def _render(template: str, **values: Any) -> str:
    watch = service().watch
    common = {
        "generation": watch.generation, "mistakes": watch.mistakes[:20], "clock": _clock(), "problems": [],
        "done": _DONE.get(request.args.get("done", "")), "path": request.path, "here": _here, "dump": dump,
        "link": lambda id: f"/jobs/{id}",
    }  # fmt: skip
    return printable(_environment().get_template(template).render(common | values))


def failure(problems: list[str], status: int) -> str:
    """It says nothing of the jobs, since the request may not have been admitted."""
    return printable(_environment().get_template("failure.html").render(problems=problems, status=status))


def _here(**changes: object) -> str:
    arguments = {name: value for name, value in (request.args.to_dict() | {"done": ""} | changes).items() if value}
    return f"{request.path}?{urlencode(arguments)}".rstrip("?")


def _go(path: str, done: str = "") -> Response:
    return redirect(f"{path}{'&' if '?' in path else '?'}done={done}" if done in _DONE else path, 303)


def _problems(error: Exception) -> list[str]:
    return [re.sub(r"^(\S+|the new job):[0-9]+: ", "", line) for line in str(error).split("\n")[:20]]


@routes.get("/style.css")
def style() -> Response:
    return Response(html.stylesheet(), mimetype="text/css", headers={"Cache-Control": "private, max-age=300"})


@routes.get("/")
def timeline() -> Page:
    now, archive = time.time(), service().archive
    rows = change_rows(archive, service().changes(query(ChangeQuery).before, _ROWS), _clock())
    older = _here(before=repr(rows[-1].time)) if len(rows) >= _ROWS else ""
    unread, count = sum(service().unread().values()), len(service().listed.jobs)
    failing = len(service().jobs(show="failing"))
    return _render("timeline.html", rows=rows, older=older, unread=unread, count=count, failing=failing, now=now)


@routes.post("/read")
def read() -> Page:
    service().mark_read(request.form.get("until", 0.0, float))
    return _go("/")


@routes.get("/jobs")
def jobs() -> Page:
    asked, archive = query(JobQuery), service().archive
    found = service().jobs(asked.q, asked.tag, asked.show)
    page, unread = service().shown(found[asked.offset : asked.offset + _ROWS]), service().unread()
    return _render(
        "jobs.html", rows=_rows(page), asked=asked, total=len(found), size=_ROWS,
        unread={archive.id_of(each): unread.get(each.job.index) for each in page},
        all_tags=sorted({tag for job in service().listed.jobs for tag in job.tags})[:500],
    )  # fmt: skip


@routes.post("/jobs")
def act() -> Page:
    action, ids = msgspec.convert(request.form.get("action"), Action), request.form.getlist("job")
    back = request.form.get("back", "")
    back = back if re.fullmatch(r"/jobs(/[\w-]+)?(\?[!-~]*)?", back, re.A) else "/jobs"
    if action == "delete" and ids and "sure" not in request.form:
        return _render("delete.html", jobs={id: service().record(id).job for id in ids}, back=back)
    service().act(action, ids)
    return _go("/jobs" if action == "delete" else back, action if ids else "")


def _about(id: str) -> dict[str, Any]:
    record = service().record(id)
    return {"id": id, "job": record.job, "row": _rows([record])[0]}


@routes.get("/jobs/<id>")
def job(id: str) -> Page:
    return _render("history_page.html", past=history_of(service().archive, service().record(id)), **_about(id))


@routes.get("/jobs/<id>/compare")
def compare(id: str) -> Page:
    versions = service().history(id).versions(with_text=False, last=500)
    if not versions:
        abort(404, "This job has no versions yet.")
    pair = query(Pair) if request.args else Pair(versions[0].number, versions[-1].number)
    change = service().compare(id, pair.old, pair.new)
    return _render("compare.html", versions=versions[::-1], pair=pair, change=change, **_about(id))


@routes.route("/jobs/<id>/ignore/<int:number>", methods=["GET", "POST"])
def ignore(id: str, number: int) -> Page:
    if request.method == "POST":
        service().ignore(id, number)
        return _go(f"/jobs/{id}", "save")
    return _render("ignore.html", rule=service().propose(id, number), **_about(id))


@routes.route("/jobs/<id>/edit", methods=["GET", "POST"])
def edit(id: str) -> Page:
    own, form = service().settings(id), request.form
    fields, text = forms.fields_of(own.keys), dump(own.keys) if own.keys else ""
    names = sorted({*(channel.name for channel in service().listed.channels), *fields["notify"]})
    values: dict[str, Any] = {
        "own": own,
        "fields": fields,
        "text": text,
        "revision": own.revision,
        "lines": [],
        "current": "",
    }
    if request.method == "POST":
        typed = form.get("yaml", "").replace("\r\n", "\n")
        try:
            keys = typed if "yaml" in form else forms.changes(fields, forms.typed(form))
            service().change(id, keys, form["revision"])
            return _go(f"/jobs/{id}", "save")
        except ConfigError as error:
            values |= {"text": typed} if "yaml" in form else {"fields": forms.typed(form)}
            marked = [re.match(r"line:([0-9]+): (.*)", line) for line in str(error).split("\n")]
            values["lines"] = [(int(match[1]), match[2]) for match in marked if match]
            values["problems"] = [] if values["lines"] else _problems(error)
            if isinstance(error, Conflict):  # what was typed is shown beside what is there, and cannot be sent again
                values |= {"current": text, "revision": form["revision"]}
    page = _render("edit.html", names=names, conditions=forms.CONDITIONS, **values, **_about(id))
    return page, 200 if request.method != "POST" else 409 if values["current"] else 422


@routes.route("/add", methods=["GET", "POST"])
def add() -> Page:
    """A link only fills the box, since any site can make one."""
    url = request.values.get("url", "")
    if request.method != "POST":
        return _render("add.html", url=url)
    try:
        return _go(f"/samples/{service().samples.take(url, use_browser='use_browser' in request.form)}")
    except (CheckError, ConfigError) as error:
        return _render("add.html", url=url, problems=_problems(error)), 422


@routes.post("/jobs/<id>/pick")
def pick(id: str) -> Page:
    return _go(url_for(".sample", key=service().sample_of(id), job=id, revision=service().settings(id).revision))


@routes.route("/samples/<key>", methods=["GET", "POST"])
def sample(key: str) -> Page:
    samples, form, id = service().samples, request.form, request.args.get("job", "")
    found, choices, problems = samples.get(key), samples.choices(key), []
    choice, name = (forms.choice_of(found.job) if id else Choice()), found.suggestion.name
    if request.method == "POST":
        choice, name = Choice(form.get("filter"), form.getlist("only"), form.getlist("without")), form.get("name", "")
        try:
            if not id:
                return _go(f"/jobs/{service().add({'name': name} if name else {}, key, choice)}", "add")
            service().change(id, {"filters": samples.preview(key, choice).filters}, request.args["revision"])
            return _go(f"/jobs/{id}", "save")
        except (CheckError, ConfigError) as error:
            problems = _problems(error)
    replaces, choice = choice is None, choice or Choice()
    choices += [choice.filter] if choice.filter and choice.filter not in choices else []
    page = _render(
        "sample.html", key=key, id=id, found=found, choices=choices, choice=choice, name=name, replaces=replaces,
        problems=problems,
    )  # fmt: skip
    return page, 422 if problems else 200


@routes.get("/samples/<key>/replica")
def replica(key: str) -> Page:
    headers = {"Content-Security-Policy": access.REPLICA_POLICY}
    return Response(printable(service().samples.replica(key)), mimetype="text/html", headers=headers)


@routes.route("/channels", methods=["GET", "POST"])
def channels() -> Page:
    problems = []
    if request.method == "POST":
        try:
            if name := request.form.get("remove"):
                service().remove_channel(name)
                return _go("/channels", "delete")
            if name := request.form.get("test"):
                service().test_channel(name)
            else:
                service().add_channel(request.form["url"])
            return _go("/channels", "test" if name else "channel")
        except (ConfigError, DeliveryError) as error:
            problems = _problems(error)
    listed, doomed = service().listed.channels, request.args.get("remove")
    return _render("channels.html", channels=listed, doomed=doomed, problems=problems), 422 if problems else 200
