"""Who can get at a file."""

import os
import sys


def is_private(descriptor: int) -> bool:
    """Whether it is this user's, and closed to all others. Windows has no such check."""
    if sys.platform == "win32":
        return True
    status = os.fstat(descriptor)
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077
