"""Recognises entries in the memory that webfresh 1.0 stored.

That has four hashes for each entry, of its identity, link, title and text as 1.0 cleaned them. So the cleaning here
must stay as it is. A mark is used up when its entry is seen again.
"""

import html
from hashlib import sha256
from typing import NamedTuple

from webfresh.extract.feeds.fields import INLINE_TAG, SIGN_OF_HTML, TAG, WRAPPER, joined, spaced
from webfresh.extract.feeds.marks import without_noise
from webfresh.model.entries import Item, Written
from webfresh.model.job import Job
from webfresh.util.text import encode


class _Mark(NamedTuple):
    identity: bytes
    link: bytes
    title: bytes
    text: bytes


class OldMarks:
    def __init__(self, job: Job, data: bytes) -> None:
        self._job = job
        parts = iter([data[at : at + 8] for at in range(0, len(data), 8)])
        self._marks = list(map(_Mark._make, zip(parts, parts, parts, parts, strict=False)))
        self._used: set[_Mark] = set()
        self._by_identity: dict[bytes, list[_Mark]] = {}
        for mark in self._marks:
            self._by_identity.setdefault(mark.identity, []).append(mark)
        # The identity of these has the date in it, which 1.0 sometimes read wrongly.
        self._unlinked = {(mark.title, mark.text): mark for mark in self._marks if mark.link == _hashed("")}

    def knows(self, item: Item, *, is_unique: bool) -> bool:
        """Whether the entry is there just as it is now. Its link may have been resolved otherwise then."""
        new = self._mark(item)
        if not item.id:
            return self._use(self._unlinked.get(new[2:]))
        alike = self._by_identity.get(new.identity, ())
        return self._use(next((old for old in alike if old == new or (is_unique and old[2:] == new[2:])), None))

    def knows_earlier_form(self, item: Item, *, is_unique: bool) -> bool:
        new, enough = self._mark(item), any if is_unique else all
        alike = (old for old in self._by_identity.get(new.identity, ()) if old not in self._used)
        return self._use(next((old for old in alike if enough((old.link == new.link, old.title == new.title))), None))

    def unused(self) -> bytes:
        return b"".join(b"".join(mark) for mark in self._marks if mark not in self._used)

    def _use(self, mark: _Mark | None) -> bool:
        if mark:
            self._used.add(mark)
        return mark is not None

    def _mark(self, item: Item) -> _Mark:
        title, text = (_title(item.written.title), _text(item.written)) if item.written else (item.title, item.text)
        link, title, text = (without_noise(self._job, part) for part in (item.link, title, text))
        identity = self._job.secrets.redact(item.id) if item.id != item.link else link
        return _Mark._make(map(_hashed, (identity, link, title, text)))


def _hashed(text: str) -> bytes:
    return sha256(encode(text)).digest()[:8]


def _title(title: str) -> str:
    return spaced(html.unescape(WRAPPER.sub(" ", INLINE_TAG.sub("", title))))


def _text(entry: Written) -> str:
    summary, content = (
        spaced(html.unescape(TAG.sub(" ", INLINE_TAG.sub("", text)) if SIGN_OF_HTML.search(text) else text))
        for text in (entry.summary, entry.content)
    )
    return summary if entry.content in ("", entry.summary) else joined(summary, content)
