"""Finds the remembered entry that each unfamiliar one is another form of.

Feeds repeat ids, regenerate them, share one link among all entries, and sign their links. So no one field is trusted:
the rules go from the strongest likeness to the weakest, and the weak ones hold only where many entries agree.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter

from webfresh.compare.entries.marks import Mark, as_bytes, related
from webfresh.model.entries import Item

Test = Callable[[Mark, Mark], object]  # of a new mark and an old one
_CANDIDATES = 50  # among old marks that are all alike, so that a feed of twins takes linear time


class Matcher:
    """`new` is what the source has now and `kept` does not cover. `recent` left since the last check, `old` before."""

    def __init__(self, new: dict[Mark, Item], kept: list[Mark], recent: list[Mark], old: list[Mark]) -> None:
        self.pairs: dict[Mark, Mark] = {}
        self._items, self._kept, self._recent = new, kept, set(recent)
        self._new = dict.fromkeys(new)
        self._earlier = related(as_bytes(recent), [*new])[0] + old
        self._old = dict.fromkeys(self._earlier)
        if self._old:
            self._by_identity()
            self._by_content()

    @cached_property
    def _repeated(self) -> set[object]:
        return _repeated("id link", [*self._kept, *self._items]) | _repeated("id link", [*self._kept, *self._earlier])

    def is_repeated(self, mark: Mark) -> bool:
        """Whether the id and the link fail to tell this entry from others."""
        return not mark.id or (mark.id, mark.link) in self._repeated

    def updated(self) -> set[Mark]:
        """Those that say something else now. When many links change in the same way, that is a token's doing."""
        edited = {new for new, old in self.pairs.items() if (new.title, new.text) != (old.title, old.text)}
        others = {new: old for new, old in self.pairs.items() if new not in edited}
        moved = {new for new, old in others.items() if (new.place, new.addresses) != (old.place, old.addresses)}
        if len(moved) == len(others) + len(self._kept) > 2:
            return edited
        in_query = {new for new in moved if new.paths == others[new].paths}
        return edited | (moved - in_query if len(in_query) > 1 else moved)

    def _by_identity(self) -> None:
        items, is_repeated = self._items, self.is_repeated
        shared = _repeated("id", [*self._kept, *items])
        # Dates that are all the same are the time of the build, and tell nothing apart.
        is_stamped = len({item.date[:16] for item in items.values()}) == 1 and not self._kept

        def is_alone(new: Mark, _: Mark) -> bool:
            return not is_repeated(new) and new.id not in shared

        self._pair("id link title text date")
        self._pair("id link title text", lambda new, old: new.id and is_stamped and old in self._recent)
        self._pair("id link title date", lambda new, _: new.id and new.date)
        self._pair("id link title", lambda new, _: not is_repeated(new))
        self._pair("id title", is_alone)
        self._pair("id", lambda new, old: items[new].id_by == "user" and is_alone(new, old))
        self._pair(
            "id link",
            lambda new, old: (
                is_alone(new, old) and (items[new].id_by != "link" or new.date == old.date or new.text == old.text != 0)
            ),
        )

    def _by_content(self) -> None:
        """For ids that were regenerated, a site that has moved, and links with tokens."""
        is_all_new = not self._kept and not self.pairs
        shared = _repeated("link", [*self._kept, *self._items])

        def is_same(new: Mark, old: Mark) -> object:
            if new.link != old.link:
                return True
            return (is_all_new and (new.date or old in self._recent)) or (new.date and new.link not in shared)

        self._pair("place title text date", is_same)
        alike = self._unique_pairs("paths title text date", self._recent)
        if len(alike) > 1:
            self._accept(alike)
        if not is_all_new:
            return
        most = max(1, min(len(self._items), len(self._recent)) // 2)
        for fields in ("title text date", "place title", "paths title", "place text", "link date"):
            alike = self._unique_pairs(fields, self._old)
            if len(self.pairs) + len(alike) > most:
                self._accept({new: old for new, old in alike.items() if new.link not in shared or "date" in fields})

    def _pair(self, fields: str, test: Test = lambda new, old: True) -> None:
        if not self._new:
            return
        key = attrgetter(*fields.split())
        alike: dict[object, list[Mark]] = {}
        for old in reversed(self._old):
            alike.setdefault(key(old), []).append(old)
        for new in list(self._new):
            candidates = alike.get(key(new), [])
            for back, old in enumerate(candidates[: -_CANDIDATES - 1 : -1], 1):
                if test(new, old):
                    self._accept({new: candidates.pop(-back)})
                    break

    def _unique_pairs(self, fields: str, among: Iterable[Mark]) -> dict[Mark, Mark]:
        """Only where no other entry, now or before, has the same values, and the entry has a title."""
        key = attrgetter(*fields.split())
        common = _repeated(fields, [*self._kept, *self._items])
        common |= _repeated(fields, [*self._kept, *self.pairs.values(), *self._old])
        alike = {key(old): old for old in among if old in self._old and old.title and key(old) not in common}
        return {new: alike[key(new)] for new in self._new if key(new) in alike}

    def _accept(self, pairs: dict[Mark, Mark]) -> None:
        for new, old in pairs.items():
            del self._new[new], self._old[old]
        self.pairs |= pairs


def _repeated(fields: str, marks: list[Mark]) -> set[object]:
    return {key for key, count in Counter(map(attrgetter(*fields.split()), marks)).items() if count > 1}
