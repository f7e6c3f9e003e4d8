"""Files that are replaced in one step, and only when their content differs."""

import contextlib
import hashlib
import os
import shutil
import sys
from typing import BinaryIO

from webfresh.errors import CheckError
from webfresh.model.responses import Staged
from webfresh.model.state import State
from webfresh.util.text import digest


def stamp(path: str) -> str:
    """Changes whenever the file does; empty if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def is_intact(path: str, state: State) -> bool:
    """Whether the file still holds what the last run put there."""
    return _holds(path, state.mirror_digest, state)


def staging_path(path: str, owner: str) -> str:
    """The same for every run of one `owner`, so that a killed run leaves nothing that piles up."""
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".webfresh-{digest(os.fsencode(owner + name))[:16]}.part")


def open_staging(staging: str, path: str) -> BinaryIO:
    os.makedirs(os.path.dirname(staging), exist_ok=True)
    discard(staging)
    # A download for a private file must not be readable on its way there.
    mode = 0o600 if os.path.exists(path) else 0o666
    return open(staging, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def discard(staging: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(staging)


def write(path: str, content: bytes | Staged, state: State | None = None, owner: str = "") -> str:
    """Make the file hold this content. Returns the content's digest."""
    if isinstance(content, Staged):
        staging = content.path
        wanted = content.digest
    else:
        staging = staging_path(path, owner)
        wanted = digest(content)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise CheckError(f"cannot write {path}: it is not a regular file")
        if _holds(path, wanted, state or State()):
            return wanted
        if isinstance(content, bytes):
            with open_staging(staging, path) as file:
                file.write(content)
                if state is not None:  # the database is about to vouch for it
                    file.flush()
                    os.fsync(file.fileno())
        _replace(staging, os.path.realpath(path))
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):  # where its folder cannot be made, it does not exist
            discard(staging)
    return wanted


def cannot_write(path: str, error: OSError) -> CheckError:
    return CheckError(f"cannot write {path}: {error.strerror or error}")


def _holds(path: str, wanted: str, state: State) -> bool:
    now = stamp(path)
    if not now or not wanted or not os.path.isfile(path):
        return False
    if now == state.mirror_stamp:
        return wanted == state.mirror_digest
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == wanted
    except OSError:
        return False


def _replace(staging: str, target: str) -> None:
    """Give the new file the old one's owner, mode and attributes, then its name."""
    with contextlib.suppress(FileNotFoundError):
        old = os.stat(target)
        if sys.platform != "win32":
            for user in (old.st_uid, -1):  # the group can often be kept when the owner cannot
                with contextlib.suppress(PermissionError):
                    os.chown(staging, user, old.st_gid)
                    break
        shutil.copystat(target, staging)
        os.utime(staging)
    os.replace(staging, target)
