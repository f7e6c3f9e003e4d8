from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from webfresh.fetch.http.cookies import Jar


class RedirectState(Struct):
    """A fetch on its way along its redirects. Any worker can take it further."""

    url: str
    method: str
    body: bytes | None
    hops: int = 0
    permanent_hops: int = 0
    moved_to: str = ""
    jar: "Jar | None" = None
    got_cookie: bool = False
    spent: float = 0  # seconds of the job's timeout
    claimed_unchanged: bool = False  # a 304 was not believed, and the body is being fetched
