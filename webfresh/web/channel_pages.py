"""The page on which channels are added, tried and removed."""

from flask import Blueprint, request

from webfresh.errors import ConfigError, DeliveryError
from webfresh.web.endpoints import service
from webfresh.web.pages import Page, go, problems_of, render

routes = Blueprint("channels", __name__)


@routes.get("/channels")
def show(problems: list[str] | None = None) -> str:
    channels = service().listed.channels
    return render("channels.html", channels=channels, doomed=request.args.get("remove"), problems=problems)


@routes.post("/channels")
def act() -> Page:
    form = request.form
    try:
        if form.get("remove"):
            service().remove_channel(form["remove"])
            return go(".show", done="delete")
        if form.get("test"):
            service().test_channel(form["test"])
            return go(".show", done="test")
        service().add_channel(form["url"])
        return go(".show", done="channel")
    except (ConfigError, DeliveryError) as error:
        return show(problems_of(error)), 422
