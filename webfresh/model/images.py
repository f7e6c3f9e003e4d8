"""Content that is watched for how it looks, and a change in it."""

from msgspec import Struct


class Image(Struct, frozen=True):
    """A screenshot, or an image that a URL serves."""

    data: bytes  # an image file that `compare.images.read` takes again, and gives this same value for
    width: int
    height: int
    text: str  # one line, which differs if any pixel does


class Encoded(Struct, frozen=True):
    data: bytes
    media_type: str  # image/png or image/jpeg


class Region(Struct, frozen=True):
    """A rectangle, in a `Picture`'s pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int


class Picture(Struct, frozen=True):
    """A change in looks. Its three images have one size, and what has not changed is at the same place in each."""

    before: Encoded
    after: Encoded
    marked: Encoded  # `after` with the regions outlined, for where nothing can be laid over an image
    width: int
    height: int
    regions: list[Region]
    sentence: str  # the change in words, for where no image can be shown
