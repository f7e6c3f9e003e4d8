"""The latest changes as an Atom feed (RFC 4287)."""

import uuid
from typing import NamedTuple

from webfresh.model.job import Job
from webfresh.model.state import Version
from webfresh.report import html
from webfresh.report.times import Clock

ENTRIES = 100


class Item(NamedTuple):
    job: Job
    key: str
    version: Version


def render(items: list[Item], name: str, clock: Clock | None = None) -> str:
    """`name` sets this feed apart from any other."""
    changes = [item for item in items if (change := item.version.change) and (change.hunks or change.picture)]
    changes = sorted(changes, key=lambda item: -item.version.time)[:ENTRIES]
    clock = clock or Clock()
    entries = [
        (
            item,
            _urn(f"{item.key} {item.version.time}"),
            html.render("entry.html", change=item.version.change, clock=clock),
        )
        for item in changes
    ]
    updated = max((item.version.time for item in changes or items), default=0)
    return html.render("atom.xml", entries=entries, id=_urn(name), updated=updated)


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"webfresh:{name}").urn
