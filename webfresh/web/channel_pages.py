"""The page on which channels are added, tried and removed."""

from typing import Any

from flask import Blueprint, request

from webfresh.errors import ConfigError, DeliveryError
from webfresh.notify.channel import STDOUT
from webfresh.web.endpoints import service
from webfresh.web.pages import Page, go, problems_of, render

routes = Blueprint("channels", __name__)


@routes.get("/channels")
def show(problems: list[str] | None = None) -> str:
    """With `remove`, it asks about that channel. What was typed into a form that failed is filled in again."""
    statuses = service().channel_statuses()
    name = request.values.get("remove")
    removal: dict[str, Any] = {}
    if any(status.name == name for status in statuses):
        users = service().channel_users(str(name))
        removal = {"name": name, "users": users, "ids": [service().archive.id_of(record) for record in users]}
    return render(
        "channels.html", channels=statuses, removal=removal, nobody=STDOUT, typed=request.form, problems=problems
    )


@routes.post("/channels")
def act() -> Page:
    form = request.form
    try:
        if form.get("remove"):
            service().remove_channel(form["remove"], form.getlist("instead") or None)
            return go(".show", done="delete")
        if form.get("test"):
            service().test_channel(form["test"])
            return go(".show", done="test")
        service().add_channel(form["url"], form.get("name", ""))
        return go(".show", done="channel")
    except (ConfigError, DeliveryError) as error:
        return show(problems_of(error)), 422
