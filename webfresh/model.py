"""The plain values that pass between the parts of a run.

`State`, `Page`, `Change` and `Event` are stored as MessagePack maps: a field may be added if it has
a default, and may not be renamed without a migration.
"""

from typing import Literal

from msgspec import Struct

from webfresh.errors import Cause

Status = Literal["new", "changed", "unchanged", "error", "skipped"]
EventKind = Literal["new", "changed", "unchanged", "error", "recovered", "notice"]
VersionKind = Literal["new", "changed", "refiltered", "imported"]
Layout = Literal["unified", "wdiff", "table", "verbatim"]

OWN = "own "  # starts the name of an input that comes from its page's own origin
LARGE = 32_000_000  # content past this many bytes is compared by its hash


class Validators(Struct, frozen=True, omit_defaults=True):
    scope: str  # a fingerprint of the URL that gave them
    etag: str = ""
    last_modified: str = ""
    date_is_safe: bool = False
    expires: float = 0  # from then on they are not sent, and so are confirmed by a whole fetch


class Entry(Struct, frozen=True):
    """An entry of a feed."""

    id: str
    title: str
    link: str
    date: str
    summary: str
    updated: bool = False


class Hunk(Struct, frozen=True):
    old_start: int  # lines before the hunk
    new_start: int
    lines: list[str]  # each begins with " ", "-", "+", or "\" for a remark


class Change(Struct, frozen=True, omit_defaults=True):
    """What differs between two versions, ready to be rendered."""

    hunks: list[Hunk] = []
    layout: Layout = "unified"
    ranges: bool = True
    color: bool = True
    tabsize: int = 8
    entries: list[Entry] = []

    def marked(self, sign: str) -> list[str]:
        return [line[1:] for hunk in self.hunks for line in hunk.lines if line.startswith(sign)]


class Origin(Struct, frozen=True, omit_defaults=True):
    """The body that the baseline was made from, and how."""

    digest: str = ""
    content_type: str = ""
    url: str = ""  # the base of relative links
    recipe: str = ""
    toolchain: str = ""


class State(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a job, apart from its content."""

    digest: str = ""  # of the baseline; empty before the first success
    origin: Origin = Origin()
    imported_from: str = ""
    imported_etag: str = ""  # of the body that the other tool made the baseline from
    request: str = ""  # the fingerprint of the request that earned the validators
    validators: Validators | None = None
    mirror_digest: str = ""
    mirror_stamp: str = ""
    value: float | None = None
    alerted_value: float | None = None
    limits: tuple[float | None, float | None] = (None, None)  # alert_if's below and above, as last applied

    checked: float = 0
    changed: float = 0
    definition: str = ""  # the fingerprint of the job as last checked
    slot: float = 0  # the moment of the schedule that the last check stood for
    pace: float = 0  # seconds between checks under `every: auto`
    ttl: float = 0  # seconds for which a feed asks to be left alone
    fresh_until: float = 0
    paused_until: float = 0

    failures: int = 0
    error: str = ""
    error_told: bool = False
    notice: str = ""  # the last one told


class Input(Struct, frozen=True):
    """Something that a page loaded while it was drawn."""

    url: str
    headers: dict[str, str]
    validators: Validators


class Copy(Struct, frozen=True):
    """A page's document, to draw from without a download."""

    url: str
    headers: dict[str, str]
    body: bytes  # packed
    is_local: bool = False  # it came from this machine or its network


class Page(Struct, frozen=True, omit_defaults=True):
    """The last drawing of a browser job. Its URLs and its copy have their secrets hidden."""

    document: Input | None = None
    copy: Copy | None = None
    inputs: list[Input] = []
    obstacle: str = ""  # why the drawing cannot be replayed
    awaited: list[str] = []  # the names of the scripts and data that came
    day: str = ""
    earned: bool = False
    is_restless: bool = False  # it has been seen to go on after it looked finished


class Brief(Struct, frozen=True):
    """What a drawing is told of the last one."""

    document: Input | None = None
    copy: Copy | None = None  # to draw from, with its secrets revealed
    awaited: list[str] = []
    is_first: bool = True
    is_restless: bool = False
    is_wary: bool = True  # False once the job has failed so often that what is missing may be gone for good


class Stored(Struct, frozen=True):
    """A job's state and packed content, as a worker gets them."""

    state: State = State()
    baseline: bytes | None = None
    raw: bytes | None = None
    memory: bytes | None = None  # of a feed's entries
    recent: tuple[str, ...] = ()  # digests of the versions that count as unchanged


class Staged(Struct, frozen=True):
    """A download that waits beside its mirror file."""

    path: str
    digest: str


class Body(Struct, frozen=True):
    data: bytes | None  # None if it was too large to hold
    digest: str
    size: int
    content_type: str = ""
    url: str = ""
    staged: Staged | None = None


class Receipt(Struct, frozen=True):
    """What a successful fetch says, besides its body."""

    http_status: int | None = None
    not_modified: bool = False
    validators: Validators | None = None
    fresh_for: float = 0
    moved_to: str = ""
    page: Page | None = None
    doubt: str = ""  # why a change in this body would not be believed


class Snapshot(Struct, frozen=True):
    digest: str
    content: bytes  # packed UTF-8
    value: float | None = None


class Content(Struct, frozen=True, kw_only=True):
    """A body, filtered and compared with the baseline."""

    receipt: Receipt = Receipt()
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

    receipt: Receipt


class Failure(Struct, frozen=True):
    message: str
    cause: Cause = "other"
    http_status: int | None = None
    transient: bool = False
    retry_after: float | None = None


Observation = Content | Unchanged | Failure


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


class NewVersion(Struct, frozen=True):
    kind: VersionKind
    snapshot: Snapshot
    change: Change | None = None


class Outcome(Struct):
    """What to store and tell after a check."""

    state: State
    status: Status
    versions: list[NewVersion] = []
    events: list[Event] = []
    change: Change | None = None
    notice: str = ""


class Version(Struct, frozen=True):
    """One entry of a job's history."""

    number: int
    time: float
    kind: VersionKind
    text: str
    value: float | None = None
    change: Change | None = None


class Standing(Struct, frozen=True, kw_only=True):
    """How a job stands between runs. Times are in seconds since 1970, and None for never."""

    state: Literal["ok", "error", "paused", "waiting", "disabled"]
    last_check: float | None
    last_change: float | None
    next_check: float | None  # None if it is due at every run
    error: str | None
    value: float | None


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
