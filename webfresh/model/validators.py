"""What a server gave to make a later request conditional."""

from msgspec import Struct


class Validators(Struct, frozen=True, omit_defaults=True):
    scope: str  # a fingerprint of the URL that gave them
    etag: str = ""
    last_modified: str = ""
    date_is_safe: bool = False
    expires: float = 0  # from then on they are not sent, and so are confirmed by a whole fetch
    confirm_at: float = 0  # from then on a 304 is checked by a whole fetch
    known_since: float = 0  # when the job first got any
