"""What a job's filters give. Each type has its own comparison."""

import re
from typing import Literal

from msgspec import Struct

from webfresh.model.entries import Entries
from webfresh.model.images import Image

BY_HASH = re.compile(r"([0-9,]+) bytes, SHA-256 [0-9a-f]{64}\n?")


def by_hash(size: int, sha256: str) -> str:
    """The text that stands for content that is binary or too long."""
    return f"{size:,} bytes, SHA-256 {sha256}\n"


class Part(Struct, frozen=True, array_like=True):
    """Text that is not a page's subject, with the rule that set it aside."""

    rule: str
    text: str
    is_judged: bool = False  # a change in it may be news; if not, each is minor


class Text(Struct, frozen=True):
    text: str
    parts: tuple[Part, ...] = ()
    genre: Literal["", "page", "terms"] = ""  # set where the text is a whole page's subject, and some edits are minor


Content = Text | Entries | Image
