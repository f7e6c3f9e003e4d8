"""The JSON API, which static/openapi.yaml describes."""

import io
import math
from datetime import date
from typing import IO, Annotated, Any, TypeVar

import msgspec
from flask import Blueprint, current_app, request, send_file
from msgspec import Meta, Struct
from werkzeug import Response

from webfresh.api.samples import Choice
from webfresh.api.service import Action, Order, Service, Show
from webfresh.compare.diff.summary import summary_of
from webfresh.compare.diff.unified import as_lines
from webfresh.model.changes import Change
from webfresh.model.results import TimelineEntry
from webfresh.model.state import MinorChange, Version
from webfresh.report import export
from webfresh.report.times import iso
from webfresh.store.records import Record
from webfresh.version import __version__

routes = Blueprint("api", __name__)
Json = dict[str, Any]
Shape = TypeVar("Shape")
Limit = Annotated[int, Meta(ge=1, le=500)]
_PREVIEWED = 50_000  # characters


class Strict(Struct, forbid_unknown_fields=True):
    """The shape of a query or of a request's body."""


class JobQuery(Strict):
    q: str = ""
    tag: str = ""
    show: Show = "all"
    sort: Order = "file"
    reverse: bool = False
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Limit = 100


class ChangeQuery(Strict):
    job: str = ""
    q: str = ""
    tag: str = ""
    unread: bool = False
    before: float = math.inf
    limit: Limit = 100


class MinorQuery(Strict):
    job: str = ""
    before: float = math.inf
    limit: Limit = 100


class Rules(Strict):
    rules: list[str]


class Pair(Strict):
    old: int
    new: int


class SearchQuery(Strict):
    q: str = ""
    job: str = ""
    limit: Limit = 100


class AsOf(Strict):
    at: float


class OneOrAll(Strict):
    job: str = ""


class NewJob(Strict):
    keys: Json = {}
    sample: str = ""
    choice: Choice | None = None


class Edit(Strict):
    keys: Json | str
    revision: str | None = None


class Act(Strict):
    action: Action
    jobs: list[str]


class Until(Strict):
    until: float = math.inf


class Address(Strict):
    url: str


class NewChannel(Address):
    name: str = ""


class NewSample(Address):
    use_browser: bool = False


class Where(Strict):
    where: int | str


def service() -> Service:
    found: Service = current_app.config["SERVICE"]
    return found


def query(shape: type[Shape]) -> Shape:
    arguments = {name: value for name, value in request.args.items() if name != "done"}
    return msgspec.convert(arguments, shape, strict=False)


def matches(asked: JobQuery) -> list[Record]:
    return service().ordered(service().jobs(asked.q, asked.tag, asked.show), asked.sort, reverse=asked.reverse)


def matching_changes(asked: ChangeQuery, count: int) -> list[tuple[Record, TimelineEntry]]:
    return service().changes(asked.before, count, asked.job, words=asked.q, tag=asked.tag, unread=asked.unread)


def _body(shape: type[Shape]) -> Shape:
    return msgspec.json.decode(request.get_data() or b"{}", type=shape)


@routes.get("/openapi.yaml")
def description() -> Response:
    return current_app.send_static_file("openapi.yaml")


@routes.get("/status")
def status() -> Json:
    watch = service().watch
    jobs = len(service().listed.jobs)
    return {"version": __version__, "generation": watch.generation, "jobs": jobs, "mistakes": watch.mistakes}


@routes.get("/changes")
def changes() -> Json:
    asked = query(ChangeQuery)
    entries = [entry for _, entry in matching_changes(asked, asked.limit)]
    found = [msgspec.to_builtins(entry) | {"time": iso(entry.time)} for entry in entries]
    if len(entries) < asked.limit:
        return {"changes": found, "next": None}
    return {"changes": found, "next": entries[-1].time}


@routes.get("/changes/minor")
def minor_changes() -> Json:
    asked = query(MinorQuery)
    pairs = service().minor_changes(asked.before, asked.limit, asked.job)
    found = [{"id": service().archive.id_of(record), "name": record.job.name} | _minor(each) for record, each in pairs]
    if len(pairs) < asked.limit:
        return {"changes": found, "next": None}
    return {"changes": found, "next": pairs[-1][1].time}


@routes.post("/changes/read")
def read() -> Json:
    service().mark_read(_body(Until).until)
    return {}


@routes.get("/jobs")
def jobs() -> Json:
    asked = query(JobQuery)
    found = matches(asked)
    page = service().shown(found[asked.offset : asked.offset + asked.limit])
    return {"total": len(found), "jobs": list(map(_job, page))}


@routes.post("/jobs")
def add() -> tuple[Json, int]:
    asked = _body(NewJob)
    return job(service().add(asked.keys, asked.sample, asked.choice)), 201


@routes.post("/jobs/actions")
def act() -> Json:
    asked = _body(Act)
    if asked.action == "check":
        return {"not_checked": service().check(asked.jobs)}
    service().act(asked.action, asked.jobs)
    return {}


@routes.get("/jobs/<id>")
def job(id: str) -> Json:
    own = service().settings(id)
    return _job(service().record(id)) | {"keys": own.keys, "other_keys": list(own.kept), "revision": own.revision}


@routes.patch("/jobs/<id>")
def change(id: str) -> Json:
    asked = _body(Edit)
    service().change(id, asked.keys, asked.revision)
    return job(id)


@routes.delete("/jobs/<id>")
def delete(id: str) -> Json:
    service().act("delete", [id])
    return {}


@routes.get("/jobs/<id>/versions")
def versions(id: str) -> Json:
    record = service().history(id)
    return {
        "versions": list(map(export.facts, record.versions(with_text=False, last=1000))),
        "minor_changes": list(map(_minor, record.minor_changes(last=1000))),
    }


@routes.get("/jobs/<id>/versions/<int:number>")
def version(id: str, number: int) -> Json:
    return _version(service().version(id, number))


@routes.get("/jobs/<id>/version")
def version_at(id: str) -> Json:
    return _version(service().version_at(id, query(AsOf).at))


@routes.get("/jobs/<id>/versions/<int:number>/original")
def original(id: str, number: int) -> Response:
    data = service().original(id, number)
    return _download(io.BytesIO(data), export.name_of_original(service().version(id, number)))


@routes.get("/search")
def search() -> Json:
    asked = query(SearchQuery)
    hits = service().search(asked.q, asked.limit, asked.job)
    return {"hits": [msgspec.to_builtins(hit) | {"time": iso(hit.time)} for hit in hits]}


@routes.get("/export")
def export_zip() -> Response:
    return _download(service().export(query(OneOrAll).job), f"webfresh-{date.today()}.zip")


@routes.get("/backup")
def backup() -> Response:
    return _download(service().backup(), f"webfresh-{date.today()}.db")


@routes.get("/jobs/<id>/compare")
def compare(id: str) -> Json:
    asked = query(Pair)
    return _change(service().compare(id, asked.old, asked.new))


@routes.get("/jobs/<id>/versions/<int:number>/ignore")
def proposal(id: str, number: int) -> Json:
    rule = service().propose(id, number)
    hidden = [each.number for each in rule.also_hidden]
    return {"description": rule.description, "keys": rule.added, "also_hidden": hidden}


@routes.post("/jobs/<id>/versions/<int:number>/ignore")
def ignore(id: str, number: int) -> Json:
    service().ignore(id, number)
    return job(id)


@routes.post("/jobs/<id>/tell")
def tell(id: str) -> Json:
    service().tell(id, _body(Rules).rules)
    return {}


@routes.post("/jobs/<id>/samples")
def sample_of(id: str) -> tuple[Json, int]:
    return _sample(service().sample_of(id)), 201


@routes.post("/samples")
def sample() -> tuple[Json, int]:
    asked = _body(NewSample)
    return _sample(service().samples.take(asked.url, use_browser=asked.use_browser)), 201


@routes.post("/samples/<id>/preview")
def preview(id: str) -> Json:
    found = service().samples.outcome(id, _body(Choice))
    return found._asdict() | {"text": found.text[:_PREVIEWED], "length": len(found.text)}


@routes.post("/samples/<id>/selector")
def selector(id: str) -> Json:
    return {"selector": service().samples.selector(id, _body(Where).where)}


@routes.get("/channels")
def channels() -> Json:
    statuses = service().channel_statuses()
    return {"channels": [status.name for status in statuses], "statuses": [status.as_json() for status in statuses]}


@routes.post("/channels")
def add_channel() -> tuple[Json, int]:
    body = _body(NewChannel)
    return {"name": service().add_channel(body.url, body.name)}, 201


@routes.delete("/channels/<path:name>")
def remove_channel(name: str) -> Json:
    service().remove_channel(name, request.args.getlist("instead") or None)
    return {}


@routes.post("/channels/<path:name>/test")
def test_channel(name: str) -> Json:
    service().test_channel(name)
    return {}


def _job(record: Record) -> Json:
    own = record.job
    standing = msgspec.to_builtins(service().standing(record))
    for name in ("last_check", "last_change", "next_check", "failing_since"):
        if standing[name]:
            standing[name] = iso(standing[name])
    facts = {"id": service().archive.id_of(record), "index": own.index, "name": own.name, "location": own.location}
    return {**facts, "tags": own.tags, **standing}


def _version(version: Version) -> Json:
    return export.facts(version) | {"text": version.text} | _change(version.change)


def _download(file: IO[bytes], name: str) -> Response:
    """Whatever it is, no browser is to show it under the app's origin."""
    response = send_file(file, "application/octet-stream", as_attachment=True, download_name=name)
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


def _change(change: Change | None) -> Json:
    if change is None:
        return {"summary": None, "diff": None}
    return {"summary": summary_of(change), "diff": "\n".join(as_lines(change))}


def _minor(minor: MinorChange) -> Json:
    return {"time": iso(minor.time), "rules": minor.change.rules} | _change(minor.change)


def _sample(id: str) -> Json:
    return {"id": id, "name": service().samples.get(id).suggestion.name, "choices": service().samples.choices(id)}
