"""What is stored of a job."""

from typing import Literal

from msgspec import Struct

from webfresh.model.changes import Change
from webfresh.model.job import NO_LIMITS
from webfresh.model.request import Validators

VersionKind = Literal["new", "changed", "refiltered", "imported"]


class Origin(Struct, frozen=True, omit_defaults=True):
    """The body that the baseline was made from, and how."""

    digest: str = ""
    content_type: str = ""
    url: str = ""  # the base of relative links
    filters: str = ""  # their fingerprint
    toolchain: str = ""


class State(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a job, apart from its content."""

    digest: str = ""  # of the baseline; empty before the first success
    origin: Origin = Origin()
    imported_from: str = ""
    imported_etag: str = ""  # of the body that the other tool made the baseline from
    lacks_frames: bool = False  # the baseline is from format 1, which left a page's frames out
    request: str = ""  # the fingerprint of the request that the validators belong to
    validators: Validators | None = None
    sends_false_304: bool = False
    mirror_digest: str = ""
    mirror_stamp: str = ""

    value: float | None = None
    currency: str = ""
    alerted_value: float | None = None
    alerted_currency: str = ""
    limits: tuple[float | None, ...] = NO_LIMITS  # alert_if's below and above, as last applied

    checked: float = 0
    changed: float = 0
    definition: str = ""  # the fingerprint of the job as last checked
    slot: float = 0  # the moment of the schedule that the last check stood for
    pace: float = 0  # seconds between checks under `every: auto`
    ttl: float = 0  # seconds for which a feed asks to be left alone
    fresh_until: float = 0
    paused_until: float = 0

    error: str = ""
    ignored_error: str = ""
    failing_since: float = 0
    failures: int = 0  # in a row
    excused: int = 0  # those of them that may have been the network's fault, and so cause no backoff
    offline: int = 0  # checks in a row that failed while the network was down
    unreachable: bool = False
    was_empty: bool = False  # the last check failed for an empty body, or an error page with status 200
    has_lost_track: bool = False  # among these failures, the baseline's own filters failed on the page
    error_printed: bool = False
    error_notified: bool = False
    notice: str = ""  # the last one given
    moved_from: str = ""  # the fingerprint of the location that all this is of, if the job has since got another
    has_new_location: bool = False  # so the next version is a baseline, of which nobody is told
    thinned: Literal["", "untold", "told"] = ""  # whether its history has outgrown the size budget


class Stored(Struct, frozen=True):
    """A job's state and packed content, as a worker gets them."""

    state: State = State()
    baseline: bytes | None = None
    raw: bytes | None = None
    memory: bytes | None = None  # of the entries seen
    aside: bytes | None = None  # the text that the filters set aside
    image: bytes | None = None  # the baseline's, if its looks are watched
    recent: tuple[str, ...] = ()  # digests of the versions that count as unchanged
    told: bytes | None = None  # for a job with ignore rules: what the user was last told of, and what they hide


class Snapshot(Struct, frozen=True):
    digest: str
    content: bytes  # packed UTF-8
    value: float | None = None
    image: bytes | None = None


class NewVersion(Struct, frozen=True):
    kind: VersionKind
    snapshot: Snapshot
    change: Change | None = None
    held: str = ""  # why the change raised no alert


class Version(Struct, frozen=True):
    """One entry of a job's history."""

    number: int
    time: float
    kind: VersionKind
    text: str
    value: float | None = None
    change: Change | None = None
    # Of the response. None for a version that was imported, or stored before format 3.
    url: str | None = None  # after redirects
    status: int | None = None
    content_type: str | None = None
    sha256: str | None = None
    has_original: bool = False
    is_damaged: bool = False  # its text or its change cannot be read


class MinorChange(Struct, frozen=True):
    """A change that raised no alert, by the rules that it names."""

    time: float
    change: Change


class Standing(Struct, frozen=True, kw_only=True):
    """How a job stands between runs. Times are in seconds since 1970, and None for never."""

    state: Literal["ok", "error", "ignored", "paused", "waiting", "disabled"]
    last_check: float | None
    last_change: float | None
    next_check: float | None  # None if it is due at every run
    error: str | None
    value: float | None
    currency: str | None = None
    failing_since: float | None = None
    notice: str | None = None  # why it is paused, the error that is ignored, or that it has moved


class Listing(Struct, frozen=True):
    """What a job with `each` last found: links, without secrets, each with its title."""

    links: list[tuple[str, str]]
    is_index: bool = False  # they lead to sitemaps
