"""The static site's files, and the notes beside them on what they were made from."""

import contextlib
import hashlib
import marshal
import os
import re
from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec import Struct

from webfresh import mirror
from webfresh.report.rows import ChangeRow, JobRow
from webfresh.util.text import encode, fingerprint

Note = TypeVar("Note")
_NOTES = ".webfresh"


class Tag(Struct, frozen=True, array_like=True):
    name: str
    stamp: str  # changes when its feed may have


class Shard(Struct, frozen=True):
    """A part's jobs in one range of rows. A job stays in its shard, whatever is added or removed around it."""

    stamp: str  # of all that the shard is made from
    pages: dict[str, str]  # for each job's id, the same of its page and its feed
    states: dict[str, int]
    tags: dict[str, Tag]  # by `tag_key`
    first: list[JobRow]


class Part(Struct, frozen=True):
    """One job file's share of the site, which only its own runs change. The index is made from all parts."""

    place: str  # a fingerprint of where the job file is
    last_run: float
    shards: list[str]
    tags: dict[str, Tag]
    recent: dict[int, int]  # how many changes came in each minute of the last day
    changes: int  # how many are listed
    stamp: str  # of that list
    first: list[ChangeRow]


class Folder:
    """Reads and writes the site's files. A name has at most one folder, before a slash."""

    def __init__(self, path: str, owner: str) -> None:
        self._path = path
        self._owner = owner
        self._listings: dict[str, set[str]] = {}

    def names(self, folder: str) -> set[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = set(os.listdir(os.path.join(self._path, folder)))
            except OSError:
                self._listings[folder] = set()
        return self._listings[folder]

    def has(self, name: str) -> bool:
        folder, _, file = name.rpartition("/")
        return file in self.names(folder)

    def write(self, name: str, content: str | bytes) -> None:
        """Leaves a file alone if it holds the same, and else replaces it in one step."""
        if isinstance(content, str):
            content = encode(content)
        path = os.path.join(self._path, name)
        folder, _, file = name.rpartition("/")
        is_new = bool(folder) and file not in self.names(folder)
        if not (is_new and _create(path, content)):
            mirror.write(path, content, owner=self._owner)
        self.names(folder).add(file)

    def remove(self, name: str) -> None:
        folder, _, file = name.rpartition("/")
        if file in self.names(folder):  # and so no note can name a file elsewhere
            self.names(folder).discard(file)
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(self._path, name))

    def read(self, name: str, kind: type[Note]) -> Note | None:
        """None for a note that is missing or damaged, so that what it stood for is made again."""
        try:
            with open(os.path.join(self._path, name), "rb") as file:
                return msgspec.json.decode(file.read(), type=kind)
        except (OSError, ValueError):
            return None

    def note(self, name: str, note: object) -> None:
        self.write(name, msgspec.json.encode(note))

    def parts(self) -> dict[str, Part]:
        names = [file.removesuffix(".json") for file in sorted(self.names(_NOTES))]
        return self.notes([name for name in names if re.fullmatch(r"\w+-\w+", name)], Part)

    def notes(self, names: Iterable[str], kind: type[Note]) -> dict[str, Note]:
        """Those of these notes that can be read."""
        found = {name: self.read(note_of(name), kind) for name in names}
        return {name: note for name, note in found.items() if note}


def _create(path: str, data: bytes) -> bool:
    """Nothing links to a new file yet, so it needs no staging, which would take most of a first run's time."""
    try:
        with open(path, "xb", buffering=0) as file:
            return file.write(data) == len(data)
    except OSError:
        return False


def stamp(*values: object) -> str:
    """As `fingerprint`, and many times faster. Format 2 writes equal values alike, whichever objects hold them."""
    return hashlib.sha256(marshal.dumps(values, 2)).hexdigest()[:12]  # type: ignore[arg-type]


def merged(tags: Iterable[Tag]) -> dict[str, Tag]:
    """One tag for each key, with a stamp of all that have that key."""
    groups: dict[str, list[Tag]] = {}
    for tag in tags:
        groups.setdefault(tag_key(tag.name), []).append(tag)
    return {key: Tag(group[0].name, stamp([tag.stamp for tag in group])) for key, group in groups.items()}


def tag_key(tag: str) -> str:
    """A tag as a part of a file's name. Case makes no difference."""
    folded = tag.casefold()
    plain = re.sub("[^a-z0-9]+", "-", folded)[:40]
    if plain == folded:
        return plain
    return f"{plain.strip('-')}_{fingerprint(folded)[:8]}"


def page_of(id: str) -> str:
    return f"jobs/{id}.html"


def feed_of(id: str) -> str:
    return f"feeds/{id}.xml"


def feed_of_tag(key: str) -> str:
    return f"feeds/tag-{key}.xml"


def data_of(name: str) -> str:
    """A shard's jobs, or a part's changes."""
    return f"data/{name}.js"


def note_of(name: str) -> str:
    return f"{_NOTES}/{name}.json"


def posts_of(part: str, tag: str) -> str:
    return note_of(f"{part}-tag-{tag}")
