"""What users are notified of."""

from typing import Literal

from msgspec import Struct

from webfresh.model.changes import Change

EventKind = Literal["new", "changed", "unchanged", "error", "recovered", "notice"]


class Event(Struct, frozen=True, omit_defaults=True):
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
    index: int = 0  # the job's
    silent: bool = False  # a recovery that is not sent, and only withdraws an error that is still pending
    is_reminder: bool = False  # an error that the channels have been notified of before
    diff_url: str = ""  # its place in the app or the site; set as it is sent, since that address may change
