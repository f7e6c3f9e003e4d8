"""What comes of checking a job."""

from typing import Literal

from msgspec import Struct

from webfresh.errors import Cause, CheckError
from webfresh.model.changes import Change, Event
from webfresh.model.entries import Entry
from webfresh.model.responses import ResponseInfo, Staged
from webfresh.model.state import Listing, NewVersion, Origin, Snapshot, State, VersionKind

Status = Literal["new", "changed", "unchanged", "error", "skipped"]


class Verdict(Struct, frozen=True):
    """What `alert_if` makes of a version."""

    reasons: list[str] = []  # each condition that is met, in words
    held: str = ""  # if none is, why the change raises no alert
    value: float | None = None  # what `changed_by` measures from next, unless there is an alert
    currency: str = ""
    about: str = ""  # set if the reasons count only when the change is about this, which a model must judge


class Compared(Struct, frozen=True, kw_only=True):
    """A body, filtered and compared with the baseline."""

    info: ResponseInfo = ResponseInfo()
    origin: Origin
    raw: bytes | None = None  # packed
    refiltered: Snapshot | None = None  # the baseline as today's filters make it, if that differs
    snapshot: Snapshot | None = None  # None if nothing changed
    change: Change | None = None
    minor: Change | None = None
    value: float | None = None
    currency: str = ""
    verdict: Verdict = Verdict()
    memory: bytes | None = None
    aside: bytes | None = None  # packed
    told: bytes | None = None  # see `Stored`
    ttl: float = 0
    mirror: bytes | Staged | None = None
    listing: Listing | None = None
    excerpt: str | None = None  # the change as a model is shown it, if one is to be asked
    is_burst: bool = False  # its entries are all new, so more may be on the next page
    notice: str = ""


class Unchanged(Struct, frozen=True):
    """A 304, or the same body again, under the same filters."""

    info: ResponseInfo


class Failure(Struct, frozen=True):
    """Why a check or a task has failed."""

    message: str
    cause: Cause = "other"
    http_status: int | None = None
    transient: bool = False  # worth a retry within this check
    retry_after: float | None = None
    traceback: str = ""
    paused_until: float = 0  # set if nothing was asked, since the host wants a pause

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Its texts may still hold secrets."""
        trace = ""
        unexpected = error.__cause__ if isinstance(error, CheckError) else error
        if unexpected:
            import traceback

            trace = "".join(traceback.format_exception(unexpected))
        if isinstance(error, CheckError):
            return cls(str(error), error.cause, error.http_status, error.transient, error.retry_after, trace)
        if isinstance(error, MemoryError):
            return cls("it ran out of memory", traceback=trace)
        return cls(f"unexpected {type(error).__name__}: {error}", traceback=trace)

    @property
    def is_unreachable(self) -> bool:
        return self.cause in ("connection", "timeout") and self.http_status is None

    @property
    def may_pass(self) -> bool:
        """Whether the next check may well succeed with nothing fixed."""
        if self.cause == "http":
            return self.transient or self.http_status in (408, 429) or (self.http_status or 0) >= 500
        return self.cause in ("connection", "timeout", "incomplete", "empty")


Observation = Compared | Unchanged | Failure


class Outcome(Struct):
    """What to store and report after a check."""

    state: State
    status: Status
    versions: list[NewVersion] = []
    printed: list[Event] = []  # for stdout
    notified: list[Event] = []  # for the channels
    change: Change | None = None
    notice: str = ""

    def report(self, event: Event) -> None:
        self.printed.append(event)
        self.notified.append(event)


class Result(Struct, frozen=True, kw_only=True):
    """What became of one job in one run. `--json` prints these fields."""

    index: int
    name: str
    location: str
    status: Status
    not_modified: bool = False
    http_status: int | None = None
    summary: str | None = None
    diff: str | None = None
    entries: list[Entry] | None = None
    error: str | None = None
    notice: str | None = None


class TimelineEntry(Struct, frozen=True, kw_only=True):
    """A change to one job, among those to all. `--changes --json` prints these fields."""

    id: str  # the job's, which outlasts edits to it
    index: int
    name: str
    location: str
    version: int
    time: float
    summary: str
    held: str | None  # why it raised no alert
    unread: bool


class MinorEntry(Struct, frozen=True, kw_only=True):
    """A minor change to one job, among those to all. `--changes --minor --json` prints these fields."""

    id: str
    index: int
    name: str
    location: str
    time: float
    summary: str
    rules: tuple[str, ...]  # that kept it from being an alert


class SearchHit(Struct, frozen=True, kw_only=True):
    """A version that has a text more or less often than the one before. `--search --json` prints these fields."""

    id: str
    index: int
    name: str
    location: str
    version: int
    time: float
    kind: VersionKind
    appeared: bool  # else it disappeared
    before: int  # how often the version before has it
    after: int
    excerpt: str

    @property
    def what(self) -> str:
        """In words."""
        words = "appeared" if self.appeared else "disappeared"
        if self.before and self.after:
            words += f" ({self.before:,} before, {self.after:,} after)"
        if self.kind == "refiltered":
            words += " as the filters were edited"
        return words
