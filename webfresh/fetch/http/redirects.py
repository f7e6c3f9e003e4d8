from typing import Any

from msgspec import Struct


class RedirectState(Struct):
    """A fetch on its way along its redirects. Any worker can take it further."""

    url: str
    method: str
    body: bytes | None
    hops: int = 0
    permanent_hops: int = 0
    moved_to: str = ""
    jar: Any = None
    got_cookie: bool = False
    spent: float = 0  # seconds of the job's timeout
