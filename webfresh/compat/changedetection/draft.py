"""A job in the making, and what could not be carried over to it."""

import re
from typing import Any

from webfresh.compat.changedetection.datastore import Watch
from webfresh.util.text import one_line
from webfresh.util.urls import without_login_and_query

_VARIABLE = re.compile(r"\$(?=\{[A-Za-z_]\w*\})", re.A)


class Draft:
    """The keys of one watch's job, as they are worked out."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.keys: dict[str, Any] = {}
        self.notification_urls: list[str] = []
        self.losses: list[str] = []
        self.needs_repair = False

    @property
    def label(self) -> str:
        return one_line(self.keys.get("name") or without_login_and_query(self.watch.url) or self.watch.uuid, 80)

    def entry(self) -> dict[str, Any]:
        """As the job file has it."""
        entry = dict(self.keys)
        if self.needs_repair:
            entry["enabled"] = False
        return entry | {"id": self.watch.uuid}

    def set(self, **keys: Any) -> None:
        """Those that have a value."""
        self.keys |= {name: value for name, value in keys.items() if value}

    def lose(self, what: str, *, vital: bool = False) -> None:
        """Without something `vital` the job would fetch or watch the wrong thing, so it comes disabled."""
        self.losses.append(one_line(what))
        self.needs_repair |= vital

    def literal(self, text: str, where: str) -> str:
        """For a key in which the peer expands Jinja, and webfresh variables."""
        if has_jinja(text):
            self.lose(f"the Jinja in {where}", vital=True)
        return without_variables(text)


def has_jinja(text: str) -> bool:
    return "{%" in text or "{{" in text


def without_variables(text: str) -> str:
    """Text from elsewhere must not be able to send one of the user's variables to its own server."""
    return _VARIABLE.sub("$$", text)
