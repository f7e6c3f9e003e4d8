"""Which stored history belongs to which job.

An explicit id decides. Otherwise a job takes the row for its location that is most like it, so
that it can be renamed, moved or edited, and can share its URL with others. Failing that, it takes the one row
that had its name and is left over, so that its URL can be edited.
"""

import os
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from webfresh.model.job import Job
from webfresh.util.fingerprints import fingerprint_of
from webfresh.util.text import fingerprint


class Traits(NamedTuple):
    """Fingerprints of a job. They are stored between commas, in this order."""

    filters: str
    name: str
    request: str
    mirror: str
    rest: str


_NAME = Traits._fields.index("name")
_FILTERS = Traits._fields.index("filters")
_MOST_KINDS = 1000
# Each choice of traits that may agree, the most telling first.
_LIKENESSES = [chosen for size in range(5, -1, -1) for chosen in combinations(range(5), size)]


class Identity(NamedTuple):
    """What a row remembers of its job."""

    location: str
    given_id: str
    source: str
    traits: str


def traits_of(jobs: Sequence[Job]) -> Iterator[str]:
    """What jobs of a long list have in common is hashed once."""
    common: dict[object, tuple[str, str, str]] = {}
    for job in jobs:
        key = (
            id(job.request),
            id(job.comparison),
            id(job.alerts),
            id(job.browser),
            id(job.secrets),
            job.tags,
            id(job.each),
        )
        known = common.get(key)
        if not known:
            known = job.filter_fingerprint(), job.options_fingerprint(), _rest(job)
            if len(common) < _MOST_KINDS:
                common[key] = known
        filters, options, rest = known
        name = mirror = ""
        if job.name != job.location:
            name = checksum(job.name)
        if job.file:
            mirror = checksum(os.path.basename(job.file))
        yield f"{filters},{name},{fingerprint(job.url or job.command, options)},{mirror},{rest}"


def _rest(job: Job) -> str:
    parts = (job.tags, job.alerts.notify, job.alerts.alert_if)
    if not any(parts):
        return ""
    return fingerprint_of(*parts)[:8]


def checksum(text: str) -> str:
    if not text:
        return ""
    return f"{zlib.crc32(ascii(text).encode()):x}"


def match(
    jobs: Sequence[Identity], rows: dict[int, Identity], is_current: Callable[[int], bool], deleted: Container[int] = ()
) -> list[int | None]:
    """The row of each job. A row that is neither current nor deleted needs the same name or filters as well."""
    exact = {own: row for row, own in rows.items()}
    found = [exact.get(job) for job in jobs]
    if len(exact) == len(rows) and None not in found and len(set(found)) == len(found):
        return found  # nothing has been edited
    found = [None] * len(jobs)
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
                {place: jobs[place] for place in places},
                {row: rows[row] for row in candidates},
                lambda row: is_current(row) or row in deleted,
            ):
                found[place] = row
    return found


def match_by_name(jobs: dict[int, Identity], rows: dict[int, Identity]) -> list[tuple[int, int]]:
    """Pairs what `match` has left over, where one job and one row of a job file have a name to themselves."""
    by_name = _by_name(rows)
    pairs = []
    for name, places in _by_name(jobs).items():
        candidates = by_name.get(name, [])
        if len(places) == len(candidates) == 1:
            pairs.append((places[0], candidates[0]))
    return pairs


def _by_name(identities: dict[int, Identity]) -> dict[tuple[str, ...], list[int]]:
    found: dict[tuple[str, ...], list[int]] = {}
    for key, own in identities.items():
        name = own.traits.split(",")[_NAME]
        if name:
            found.setdefault((name, own.source, own.given_id), []).append(key)
    return found


def _pair(
    jobs: dict[int, Identity], rows: dict[int, Identity], suits_any: Callable[[int], bool]
) -> list[tuple[int, int]]:
    pairs = []
    for chosen in _LIKENESSES:
        alike: dict[tuple[str, ...], list[int]] = {}
        for row, identity in reversed(rows.items()):
            traits = identity.traits.split(",")
            if suits_any(row) or _FILTERS in chosen or (_NAME in chosen and traits[_NAME]):
                alike.setdefault(tuple(traits[at] for at in chosen), []).append(row)
        for place, identity in list(jobs.items()):
            traits = identity.traits.split(",")
            candidates = alike.get(tuple(traits[at] for at in chosen))
            if candidates:
                row = candidates.pop()
                pairs.append((place, row))
                del jobs[place], rows[row]
        if not jobs or not rows:
            break
    return pairs
