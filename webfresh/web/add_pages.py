"""The pages on which an address is typed, and what to watch in it is picked."""

from flask import Blueprint, request
from werkzeug import Response

from webfresh.api.samples import Choice
from webfresh.errors import CheckError, ConfigError
from webfresh.model.job import Job
from webfresh.util.text import printable
from webfresh.web import access
from webfresh.web.endpoints import service
from webfresh.web.pages import Page, go, problems_of, render

routes = Blueprint("add", __name__)


@routes.get("/add")
def address() -> Page:
    """A link only fills the box, since any site can make one."""
    return render("add.html", url=request.args.get("url", ""))


@routes.post("/add")
def fetch() -> Page:
    url = request.values.get("url", "")
    try:
        return go(".sample", key=service().samples.take(url, use_browser="use_browser" in request.form))
    except (CheckError, ConfigError) as error:
        return render("add.html", url=url, problems=problems_of(error)), 422


@routes.post("/jobs/<id>/pick")
def pick(id: str) -> Page:
    return go(".sample", key=service().sample_of(id), job=id)


@routes.get("/samples/<key>")
def sample(key: str) -> Page:
    found = service().samples.get(key)
    choice: Choice | None = Choice()
    if request.args.get("job"):
        choice = _choice_of(found.job)
    return _picker(key, choice or Choice(), found.suggestion.name, replaces=choice is None)


@routes.post("/samples/<key>")
def save(key: str) -> Page:
    form = request.form
    choice = Choice(form.get("filter"), form.getlist("only"), form.getlist("without"))
    name = form.get("name", "")
    id = request.args.get("job")
    try:
        if id:
            service().refilter(id, key, choice)
            return go("history.job", id=id, done="save")
        keys = {}
        if name:
            keys["name"] = name
        return go("history.job", id=service().add(keys, key, choice), done="add")
    except (CheckError, ConfigError) as error:
        return _picker(key, choice, name, replaces=False, problems=problems_of(error)), 422


@routes.get("/samples/<key>/copy")
def copy(key: str) -> Page:
    headers = {"Content-Security-Policy": access.COPY_POLICY}
    return Response(printable(service().samples.copy(key)), mimetype="text/html", headers=headers)


def _picker(key: str, choice: Choice, name: str, **values: object) -> str:
    samples = service().samples
    choices = samples.choices(key)
    if choice.filter and choice.filter not in choices:
        choices.append(choice.filter)
    id = request.args.get("job", "")
    values["lists"] = samples.lists(key)
    return render(
        "sample.html", key=key, id=id, found=samples.get(key), choices=choices, choice=choice, name=name, **values
    )


def _choice_of(job: Job) -> Choice | None:
    """The picker's state for the job's filters; None if they are more than it can say."""
    if not job.comparison.filters:
        return None
    *before, last = job.comparison.filters
    if last.options or [call.name for call in before] not in ([], ["css"]):
        return None
    choice = Choice(last.name)
    for call in before:
        if call.options.keys() - {"selector", "exclude"}:
            return None
        if call.options["selector"] != "html":
            if last.name == "html2text":  # which the picker has only for the whole page
                return None
            choice.only.append(call.options["selector"])
        if call.options.get("exclude"):
            choice.without.append(call.options["exclude"])
    return choice
