"""What users are notified of."""

from typing import Literal

from msgspec import Struct

from webfresh.model.changes import Change

EventKind = Literal["new", "changed", "unchanged", "error", "recovered", "notice"]


class Event(Struct, frozen=True, omit_defaults=True):
    """Something to tell the user."""

    kind: EventKind
    name: str
    location: str
    time: float
    link: str = ""
    note: str = ""
    tags: tuple[str, ...] = ()
    message: str = ""
    change: Change | None = None
    since: float = 0  # when the version before was recorded
    job_file: str = ""  # its name, without folder or ending
    monospace: bool = False
    repeated: bool = False  # an error that has been told before
