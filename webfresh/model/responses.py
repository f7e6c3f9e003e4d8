"""What a fetch gives."""

import weakref
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from webfresh.model.browser import RenderRecord
from webfresh.model.request import Validators

LARGE = 32_000_000  # content past this many bytes is compared by its hash


class Staging(Struct, frozen=True):
    """Where a download for a mirror file goes as it comes."""

    path: str
    target: str


class Staged(Struct, frozen=True):
    """A download that waits beside its mirror file."""

    path: str
    digest: str


class Spool:
    """A large body, in a file without a name until its turn to be filtered."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        weakref.finalize(self, file.close)

    def read(self) -> bytes:
        import mmap

        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:  # several jobs may read at once
            return mapped[:]


class Body(Struct, frozen=True):
    data: bytes | None  # None if it is too large to hold
    digest: str
    size: int
    content_type: str = ""
    url: str = ""
    staged: Staged | None = None
    spool: Spool | None = None
    secrets: tuple[tuple[str, str], ...] = ()  # its cookies, which filters may yet bring to light
    first_sight: "Body | None" = None  # the page that led here by a refresh or a frame; a rendering before scrolling

    def loaded(self) -> "Body":
        return replace(self, data=self.spool.read(), spool=None) if self.spool else self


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


class Fetched(Struct, frozen=True):
    info: ResponseInfo
    body: Body | None  # None on a 304, or if it was not wanted
    url: str = ""  # the last of its redirects
    headers: dict[str, str] = {}
    got_cookie: bool = False
