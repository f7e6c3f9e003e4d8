"""What a fetch gives."""

from msgspec import Struct

from webfresh.model.browser import RenderRecord
from webfresh.model.validators import Validators

LARGE = 32_000_000  # content past this many bytes is compared by its hash


class Staging(Struct, frozen=True):
    """Where a download for a mirror file goes as it comes."""

    path: str
    target: str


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


class ResponseInfo(Struct, frozen=True):
    """What a successful fetch says, besides its body."""

    http_status: int | None = None
    not_modified: bool = False
    validators: Validators | None = None
    fresh_for: float = 0
    moved_to: str = ""
    page: RenderRecord | None = None
    doubt: str = ""  # why a change in this body would not be believed
    claimed_unchanged: bool = False  # the server said 304 just before it sent this body
