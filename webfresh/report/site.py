"""A static site of every job's state and history."""

import contextlib
import hashlib
import json
import os
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from webfresh.model.job import Job
from webfresh.model.state import Standing, Version
from webfresh.report import html
from webfresh.report.times import Clock
from webfresh.util.text import encode, fingerprint
from webfresh.version import __version__

_MANIFEST = ".pages.json"
_EXCERPT = 5000
_TIMELINE = 50


class Watched(NamedTuple):
    job: Job
    key: str
    standing: Standing
    history_stamp: object  # changes when the job's history does
    versions: Callable[..., list[Version]]


class Chart(NamedTuple):
    path: str  # SVG, in a box of 100 by 100
    points: list[tuple[float, float, Version]]
    low: float
    high: float


class Site:
    """`write` must leave a file alone if it holds the same bytes."""

    def __init__(self, folder: str, clock: Clock, write: Callable[[str, bytes], object]) -> None:
        self._folder, self._clock, self._write = folder, clock, write

    def update(self, watched: Sequence[Watched]) -> None:
        before, after = self._manifest(), {}
        for each in watched:
            job, standing, path = each.job, each.standing, self._page(each.key)
            # A page does not show the last check, and so is rendered again only when something happens.
            after[each.key] = fingerprint(
                __version__, self._clock.show(0), job.name, job.location, job.link, job.tags, job.alerts.note,
                standing.state, standing.error, standing.last_change, each.history_stamp,
            )  # fmt: skip
            if before.get(each.key) != after[each.key] or not os.path.exists(path):
                self._write(path, encode(self._job_page(each)))
        self._write(os.path.join(self._folder, "index.html"), encode(self._index(watched)))
        for key in before.keys() - after.keys():
            if re.fullmatch(r"[\w-]+", key):
                with contextlib.suppress(OSError):
                    os.unlink(self._page(key))
        self._write(os.path.join(self._folder, _MANIFEST), json.dumps(after).encode())

    def _page(self, key: str) -> str:
        return os.path.join(self._folder, "jobs", f"{key}.html")

    def _manifest(self) -> dict[str, Any]:
        try:
            with open(os.path.join(self._folder, _MANIFEST), "rb") as file:
                return dict(json.load(file))
        except (OSError, ValueError, TypeError):
            return {}

    def _index(self, watched: Sequence[Watched]) -> str:
        script = html.source("index.js")
        latest = max((each.standing.last_check or 0 for each in watched), default=0)
        return html.render(
            "index.html",
            watched=sorted(
                watched, key=lambda each: (each.standing.state != "error", -(each.standing.last_change or 0) // 60)
            ),
            tags=sorted({tag for each in watched for tag in each.job.tags}, key=str.casefold),
            states=Counter(each.standing.state for each in watched),
            recent=sum((each.standing.last_change or 0) > latest - 86400 for each in watched if latest),
            latest=latest,
            clock=self._clock,
            script=script,
            script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def _job_page(self, each: Watched) -> str:
        versions = each.versions(with_text=False)
        text = each.versions(last=1)[0].text if versions else ""
        return html.render(
            "job.html", job=each.job, standing=each.standing, timeline=versions[::-1][:_TIMELINE], count=len(versions),
            chart=_chart(versions), text=text[:_EXCERPT], is_cut=len(text) > _EXCERPT, clock=self._clock,
        )  # fmt: skip


def _chart(versions: list[Version]) -> Chart | None:
    """A step line, since a value holds until it changes."""
    values = [(version.value, version) for version in versions if version.value is not None]
    if len(values) < 2:
        return None
    low, high = min(value for value, _ in values), max(value for value, _ in values)
    start, span = values[0][1].time, values[-1][1].time - values[0][1].time
    points = [
        (
            round(2 + 94 * (version.time - start) / (span or 1), 2),
            round(90 - 80 * (value - low) / (high - low or 1), 2),
            version,
        )
        for value, version in values
    ]
    steps = "".join(f"H{x}V{y}" for x, y, _ in points[1:])
    return Chart(f"M{points[0][0]} {points[0][1]}{steps}H100", points, low, high)
