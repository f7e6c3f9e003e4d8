"""The latest changes as an Atom feed (RFC 4287)."""

import uuid
from typing import NamedTuple

from webfresh.model.job import Job
from webfresh.model.state import Version
from webfresh.report import html

ENTRIES = 100


class Item(NamedTuple):
    job: Job
    key: str
    version: Version


def render(items: list[Item], name: str) -> str:
    """`name` sets this feed apart from any other."""
    changes = [item for item in items if item.version.change and item.version.change.hunks]
    changes = sorted(changes, key=lambda item: -item.version.time)[:ENTRIES]
    entries = [
        (item, _urn(f"{item.key} {item.version.time}"), html.render("entry.html", change=item.version.change))
        for item in changes
    ]
    updated = max((item.version.time for item in changes or items), default=0)
    return html.render("atom.xml", entries=entries, id=_urn(name), updated=updated)


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"webfresh:{name}").urn
