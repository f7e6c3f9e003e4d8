"""Finds the remembered entry that each unfamiliar one is another form of.

Feeds repeat ids, regenerate them, share one link among all entries, and sign their links. So no one field is trusted:
the rules go from the strongest likeness to the weakest, and the weak ones hold only where many entries agree.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter

from webfresh.extract.feeds.marks import Mark, as_bytes, related
from webfresh.model.entries import Item

Test = Callable[[Mark, Mark], object]  # of a new mark and an old one
_CANDIDATES = 50  # among old marks that are all alike, so that a feed of twins takes linear time
_TO_THE_MINUTE = len("2031-01-01T00:00")


class Matcher:
    """Pairs new marks with old ones, each at most once.

    `new` is what the source has now and `kept` does not cover. `recent` left since the last check, `old` before.
    """

    def __init__(self, new: dict[Mark, Item], kept: list[Mark], recent: list[Mark], old: list[Mark]) -> None:
        self.pairs: dict[Mark, Mark] = {}
        self._items = new
        self._kept = kept
        self._recent = set(recent)
        self._earlier = related(as_bytes(recent), list(new))[0] + old
        self._unpaired_new = dict.fromkeys(new)
        self._unpaired_old = dict.fromkeys(self._earlier)
        if self._earlier:
            self._pair_by_identity()
            self._pair_by_content()

    def _is_repeated(self, mark: Mark) -> bool:
        """Whether the id and the link fail to tell this entry from others."""
        return not mark.id or (mark.id, mark.link) in self._repeated_identities

    def updated(self) -> set[Mark]:
        """Those that say something else now. When many links change in the same way, that is a token's doing."""
        edited = {new for new, old in self.pairs.items() if (new.title, new.text) != (old.title, old.text)}
        others = {new: old for new, old in self.pairs.items() if new not in edited}
        moved = {new for new, old in others.items() if (new.place, new.addresses) != (old.place, old.addresses)}
        have_all_moved = len(moved) == len(others) + len(self._kept)
        if have_all_moved and len(moved) > 2:
            return edited
        moved_in_query = {new for new in moved if new.paths == others[new].paths}
        if len(moved_in_query) > 1:
            moved -= moved_in_query
        return edited | moved

    @cached_property
    def _repeated_identities(self) -> set[object]:
        now = _repeated("id link", [*self._kept, *self._items])
        return now | _repeated("id link", [*self._kept, *self._earlier])

    def _pair_by_identity(self) -> None:
        shared_ids = _repeated("id", [*self._kept, *self._items])
        # Dates that are all the same are the time of the build, and tell nothing apart.
        is_stamped = not self._kept and len({item.date[:_TO_THE_MINUTE] for item in self._items.values()}) == 1

        def is_alone(new: Mark, old: Mark) -> bool:
            return not self._is_repeated(new) and new.id not in shared_ids

        def is_retitled(new: Mark, old: Mark) -> bool:
            """A link that stands for an id may be used again, so the date or the text has to agree too."""
            has_own_id = self._items[new].id_by != "link"
            return is_alone(new, old) and (has_own_id or new.date == old.date or new.text == old.text != 0)

        self._pair("id link title text date")
        self._pair("id link title text", lambda new, old: new.id and is_stamped and old in self._recent)
        self._pair("id link title date", lambda new, old: new.id and new.date)
        self._pair("id link title", lambda new, old: not self._is_repeated(new))
        self._pair("id title", is_alone)
        self._pair("id", lambda new, old: self._items[new].id_by == "user" and is_alone(new, old))
        self._pair("id", lambda new, old: self._items[new].key)
        self._pair("id link", is_retitled)

    def _pair_by_content(self) -> None:
        """For ids that were regenerated, a site that has moved, and links with tokens."""
        is_all_new = not self._kept and not self.pairs
        shared_links = _repeated("link", [*self._kept, *self._items])

        def is_same(new: Mark, old: Mark) -> bool:
            if new.link != old.link:  # only the host differs
                return True
            if is_all_new:
                return bool(new.date) or old in self._recent
            return bool(new.date) and new.link not in shared_links

        self._pair("place title text date", is_same)
        alike = self._unique_pairs("paths title text date", self._recent)
        if len(alike) > 1:
            self._accept(alike)
        if not is_all_new:
            return
        half = max(1, min(len(self._items), len(self._recent)) // 2)
        for fields in ("title text date", "place title", "paths title", "place text", "link date"):
            alike = self._unique_pairs(fields, self._unpaired_old)
            if fields != "title text date":  # other words make another entry of one that is known by them
                alike = {new: old for new, old in alike.items() if not self._items[new].key}
            if len(self.pairs) + len(alike) > half:
                self._accept(
                    {new: old for new, old in alike.items() if new.link not in shared_links or "date" in fields}
                )

    def _pair(self, fields: str, test: Test = lambda new, old: True) -> None:
        """Pair marks that agree in these fields and pass the test, the latest old one first."""
        if not self._unpaired_new:
            return
        key = attrgetter(*fields.split())
        alike: dict[object, list[Mark]] = {}
        for old in reversed(self._unpaired_old):
            alike.setdefault(key(old), []).append(old)
        for new in list(self._unpaired_new):
            candidates = alike.get(key(new), [])
            for back, old in enumerate(reversed(candidates[-_CANDIDATES:]), 1):
                if test(new, old):
                    self._accept({new: candidates.pop(-back)})
                    break

    def _unique_pairs(self, fields: str, among: Iterable[Mark]) -> dict[Mark, Mark]:
        """Marks that agree in these fields, where no other entry does, now or before, and the entry has a title."""
        key = attrgetter(*fields.split())
        common = _repeated(fields, [*self._kept, *self._items])
        common |= _repeated(fields, [*self._kept, *self.pairs.values(), *self._unpaired_old])
        alike = {key(old): old for old in among if old in self._unpaired_old and old.title and key(old) not in common}
        return {new: alike[key(new)] for new in self._unpaired_new if key(new) in alike}

    def _accept(self, pairs: dict[Mark, Mark]) -> None:
        for new, old in pairs.items():
            del self._unpaired_new[new]
            del self._unpaired_old[old]
        self.pairs |= pairs


def _repeated(fields: str, marks: list[Mark]) -> set[object]:
    """The values of these fields that several marks have."""
    return {key for key, count in Counter(map(attrgetter(*fields.split()), marks)).items() if count > 1}
