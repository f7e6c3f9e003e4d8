"""What is stored of a job."""

from typing import Literal

from msgspec import Struct

from webfresh.model.changes import Change
from webfresh.model.validators import Validators

VersionKind = Literal["new", "changed", "refiltered", "imported"]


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


class Stored(Struct, frozen=True):
    """A job's state and packed content, as a worker gets them."""

    state: State = State()
    baseline: bytes | None = None
    raw: bytes | None = None
    memory: bytes | None = None  # of a feed's entries
    recent: tuple[str, ...] = ()  # digests of the versions that count as unchanged


class Snapshot(Struct, frozen=True):
    digest: str
    content: bytes  # packed UTF-8
    value: float | None = None


class NewVersion(Struct, frozen=True):
    kind: VersionKind
    snapshot: Snapshot
    change: Change | None = None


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
