"""What a job's filters give. Each type has its own comparison."""

import re

from msgspec import Struct

from webfresh.model.entries import Entries
from webfresh.model.images import Image

BY_HASH = re.compile(r"([0-9,]+) bytes, SHA-256 [0-9a-f]{64}\n?")


def by_hash(size: int, sha256: str) -> str:
    """The text that stands for content that is binary or too long."""
    return f"{size:,} bytes, SHA-256 {sha256}\n"


class Text(Struct, frozen=True):
    text: str
    aside: str | None = None  # what a filter has set aside as not the subject; a change in it alone is minor


Content = Text | Entries | Image
