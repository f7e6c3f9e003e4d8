"""What earlier checks know of an HTML list that was found without a selector."""

from collections.abc import Iterable
from functools import cache

from webfresh.extract.feeds import marks
from webfresh.extract.feeds.fields import absolute, steady
from webfresh.extract.feeds.marks import recall
from webfresh.extract.lists.groups import Group
from webfresh.extract.payload import Payload
from webfresh.model.entries import Place

_MOST_GROUPS = 100


class LastSeen:
    """Links are given as the page writes them, relative to `base`."""

    def __init__(self, payload: Payload, base: str) -> None:
        memory, job = recall(payload.memory), payload.job
        place = memory.place or Place()
        self.base, self.groups, self.score, self.quality = base, place.groups, place.score, place.quality
        self.listed = {mark.link for mark in marks.from_bytes(memory.present) if mark.link} if self.groups else set()
        self._beside = set(place.other_links)
        self._hash = cache(lambda href: marks.hashed("".join(steady(marks.without_noise(job, absolute(base, href))))))

    def was_listed(self, href: str) -> bool:
        return bool(self.listed) and self._hash(href) in self.listed

    def was_beside(self, href: str) -> bool:
        """Whether the page had this link, but not in the list."""
        return bool(self._beside) and self._hash(href) in self._beside

    def next_place(self, groups: list[str], best: Group, hrefs: Iterable[str], own: Iterable[str]) -> Place:
        """`hrefs` are the page's, and `own` the list's."""
        others = sorted(set(map(self._hash, hrefs)) - {0, *map(self._hash, own)})
        return Place([*dict.fromkeys(groups)][:_MOST_GROUPS], max(best.score, self.score), best.quality, others)
