"""The site's files, and the notes beside them on what they were made from."""

import contextlib
import os
from typing import TypeVar

import msgspec

from webfresh import mirror
from webfresh.util.text import encode

Note = TypeVar("Note")


class Folder:
    """Names have at most one folder, before a slash."""

    def __init__(self, path: str, owner: str) -> None:
        self._path, self._owner = path, owner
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
        path, data = os.path.join(self._path, name), encode(content) if isinstance(content, str) else content
        folder, _, file = name.rpartition("/")
        if not (folder and file not in self.names(folder) and _create(path, data)):
            mirror.write(path, data, owner=self._owner)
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


def _create(path: str, data: bytes) -> bool:
    """Nothing links to a new file yet, so it needs no staging, which would take most of a first run's time."""
    try:
        with open(path, "xb", buffering=0) as file:
            return file.write(data) == len(data)
    except OSError:
        return False
