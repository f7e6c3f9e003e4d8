"""The files of a backup zip or a datastore folder. None is written, none is unpacked to disk, none lies outside."""

import os
import zipfile
import zlib
from collections.abc import Iterable
from typing import IO

from webfresh.errors import CheckError, ConfigError
from webfresh.fetch.http.compression import decompressed
from webfresh.model.responses import LARGE
from webfresh.util.text import human_size, read_at_most

INDEXES = ("changedetection.json", "url-watches.json")  # an upgrade leaves the second behind, stale
MAX_INDEX = 500_000_000  # the old layout holds every watch in it
ALLOWANCE = 1_000_000_000  # that may be unpacked in all, and RATIO more for each byte that is read
RATIO = 100


class Unreadable(Exception):
    """One file is damaged, or too large."""


class Files:
    def __init__(self, path: str) -> None:
        self.path, self._left = path, ALLOWANCE
        self._zip: zipfile.ZipFile | None = None
        self._root = ""
        try:
            if os.path.isdir(path) or os.path.basename(path) in INDEXES:
                self._root = os.path.join(os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path)), "")
                names = os.listdir(self._root)
            else:
                self._zip = zipfile.ZipFile(path)
                names = self._top_of_zip(self._zip.namelist())
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise ConfigError(f"{path}: this is neither a whole zip file nor a folder") from None
        self.top = sorted(set(names))
        self.index = next((name for name in INDEXES if name in self.top), "")

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    def read(self, *parts: str, limit: int = LARGE) -> bytes | None:
        """None if there is no such file. One that ends in .br is unpacked."""
        try:
            if not (opened := self._open(parts)):
                return None
            with opened[0] as file:
                data = read_at_most(file, limit + 1)
            self._left += RATIO * min(opened[1], len(data))
            is_packed = parts[-1].endswith(".br") and len(data) <= limit
            return self._joined(decompressed([data], "br") if is_packed else [data], limit)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, CheckError) as error:
            raise Unreadable(f"{parts[-1]}: {getattr(error, 'strerror', None) or error}") from None

    def _top_of_zip(self, names: list[str]) -> list[str]:
        """A datastore that was zipped by hand has a folder around it."""
        roots = (name.removesuffix(index) for name in names for index in INDEXES if f"/{name}".endswith(f"/{index}"))
        self._root = min(roots, key=len, default="")
        return [name.removeprefix(self._root).partition("/")[0] for name in names if name.startswith(self._root)]

    def _open(self, parts: tuple[str, ...]) -> tuple[IO[bytes], int] | None:
        """The file, and its size on disk."""
        if self._zip:
            try:
                member = self._zip.getinfo(self._root + "/".join(parts))
            except KeyError:
                return None
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack all at once
                raise CheckError("it is not compressed with deflate")
            return self._zip.open(member), min(member.compress_size, os.path.getsize(self.path))
        if not os.path.isfile(path := os.path.join(self._root, *parts)):
            return None
        if not os.path.realpath(path).startswith(self._root):
            raise CheckError("it lies outside the datastore")
        return open(path, "rb"), os.path.getsize(path)

    def _joined(self, pieces: Iterable[bytes], limit: int) -> bytes:
        data = bytearray()
        for piece in pieces:
            data += piece
            self._left -= len(piece)
            if self._left < 0:
                raise ConfigError(f"{self.path}: it unpacks to over {RATIO} times its size, as no real backup does")
            if len(data) > limit:
                raise CheckError(f"it is larger than {human_size(limit)}")
        return bytes(data)
