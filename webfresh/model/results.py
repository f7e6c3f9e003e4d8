"""What comes of checking a job."""

from typing import Literal

from msgspec import Struct

from webfresh.errors import Cause
from webfresh.model.changes import Change
from webfresh.model.entries import Entry
from webfresh.model.events import Event
from webfresh.model.responses import ResponseInfo, Staged
from webfresh.model.state import NewVersion, Origin, Snapshot, State

Status = Literal["new", "changed", "unchanged", "error", "skipped"]


class Compared(Struct, frozen=True, kw_only=True):
    """A body, filtered and compared with the baseline."""

    info: ResponseInfo = ResponseInfo()
    origin: Origin
    raw: bytes | None = None  # packed
    refiltered: Snapshot | None = None  # the baseline as today's filters make it, if that differs
    snapshot: Snapshot | None = None  # None if nothing changed
    change: Change | None = None
    value: float | None = None
    previous_value: float | None = None
    shifts: list[str] = []  # how alert_if's patterns are met
    memory: bytes | None = None
    ttl: float = 0
    mirror: bytes | Staged | None = None


class Unchanged(Struct, frozen=True):
    """A 304, or the same body again, under the same filters."""

    info: ResponseInfo


class Failure(Struct, frozen=True):
    message: str
    cause: Cause = "other"
    http_status: int | None = None
    transient: bool = False
    retry_after: float | None = None


Observation = Compared | Unchanged | Failure


class Outcome(Struct):
    """What to store and tell after a check."""

    state: State
    status: Status
    versions: list[NewVersion] = []
    events: list[Event] = []
    change: Change | None = None
    notice: str = ""


class Result(Struct, frozen=True, kw_only=True):
    """What became of one job in one run. `--json` prints these fields."""

    index: int
    name: str
    location: str
    status: Status
    not_modified: bool = False
    http_status: int | None = None
    diff: str | None = None
    entries: list[Entry] | None = None
    error: str | None = None
    notice: str | None = None
