"""Which stored history belongs to which job.

An explicit id decides. Otherwise a job takes the row for its location that is most like it, so
that it can be renamed, moved or edited, and can share its URL with others.
"""

import os
import zlib
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from webfresh.model.job import Job
from webfresh.util.fingerprints import fingerprint_of


class Traits(NamedTuple):
    """Fingerprints of a job. They are stored between commas, in this order."""

    filters: str
    name: str
    request: str
    mirror: str
    rest: str

    @property
    def definition(self) -> str:
        return self.filters + self.request


_NAME, _FILTERS = map(Traits._fields.index, ("name", "filters"))
# Each choice of traits that may agree, the most telling first.
_LIKENESSES = [chosen for size in range(5, -1, -1) for chosen in combinations(range(5), size)]


class Identity(NamedTuple):
    location: str
    given_id: str
    source: str
    traits: str


def traits_of(job: Job) -> str:
    name, alerts = "" if job.name == job.location else job.name, job.alerts
    rest = (
        fingerprint_of(job.tags, alerts.notify, alerts.alert_if) if job.tags or alerts.notify or alerts.alert_if else ""
    )
    mirror = checksum(os.path.basename(job.file)) if job.file else ""
    return ",".join(Traits(job.filter_fingerprint(), checksum(name), job.request_fingerprint(), mirror, rest[:8]))


def checksum(text: str) -> str:
    return f"{zlib.crc32(ascii(text).encode()):x}" if text else ""


def match(jobs: Sequence[Identity], rows: dict[int, Identity], is_current: Callable[[int], bool]) -> list[int | None]:
    """The row of each job. A row that is not current needs the same name or filters as well."""
    found: list[int | None] = [None] * len(jobs)
    wanted_ids = {job.given_id: place for place, job in enumerate(jobs) if job.given_id}
    free: dict[str, list[int]] = {}
    for row in sorted(rows, key=lambda row: not is_current(row)):
        place = wanted_ids.get(rows[row].given_id)
        if place is None:
            free.setdefault(rows[row].location, []).append(row)
        elif found[place] is None:
            found[place] = row
    waiting: dict[str, list[int]] = {}
    for place, job in enumerate(jobs):
        if found[place] is None and job.location in free:
            waiting.setdefault(job.location, []).append(place)
    for location, places in waiting.items():
        candidates = free[location]
        if len(places) == len(candidates) == 1 and is_current(candidates[0]):
            found[places[0]] = candidates[0]
        else:
            for place, row in _pair(
                {place: jobs[place] for place in places}, {row: rows[row] for row in candidates}, is_current
            ):
                found[place] = row
    return found


def _pair(
    jobs: dict[int, Identity], rows: dict[int, Identity], is_current: Callable[[int], bool]
) -> list[tuple[int, int]]:
    pairs = []
    for chosen in _LIKENESSES:
        alike: dict[tuple[str, ...], list[int]] = {}
        for row, identity in reversed(rows.items()):
            traits = identity.traits.split(",")
            if is_current(row) or _FILTERS in chosen or (_NAME in chosen and traits[_NAME]):
                alike.setdefault(tuple(traits[at] for at in chosen), []).append(row)
        for place, identity in list(jobs.items()):
            traits = identity.traits.split(",")
            if candidates := alike.get(tuple(traits[at] for at in chosen)):
                pairs.append((place, candidates.pop()))
                del jobs[place], rows[pairs[-1][1]]
        if not jobs or not rows:
            break
    return pairs
