"""Which stored history belongs to which job.

An explicit id decides. Otherwise a job takes the row for its location that is most like it, so
that it can be renamed, moved or edited, and can share its URL with others.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple


class Traits(NamedTuple):
    """Fingerprints of a job. They are stored between commas, in this order."""

    recipe: str
    name: str
    request: str
    mirror: str
    rest: str


_NAME, _RECIPE = map(Traits._fields.index, ("name", "recipe"))
# Each choice of traits that may agree, the most telling first.
_LIKENESSES = [chosen for size in range(5, -1, -1) for chosen in combinations(range(5), size)]


class Identity(NamedTuple):
    location: str
    given_id: str
    source: str
    traits: str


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
            if is_current(row) or _RECIPE in chosen or (_NAME in chosen and traits[_NAME]):
                alike.setdefault(tuple(traits[at] for at in chosen), []).append(row)
        for place, identity in list(jobs.items()):
            traits = identity.traits.split(",")
            if candidates := alike.get(tuple(traits[at] for at in chosen)):
                pairs.append((place, candidates.pop()))
                del jobs[place], rows[pairs[-1][1]]
        if not jobs or not rows:
            break
    return pairs
