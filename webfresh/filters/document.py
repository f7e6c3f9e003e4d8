"""What passes from filter to filter."""

from msgspec import Struct

from webfresh.job import Job
from webfresh.text import decode, encode


class Item(Struct, frozen=True):
    """An entry as a feed gives it."""

    id: str
    title: str
    link: str
    date: str
    text: str
    wanted: bool = True  # by the filter's include and exclude


class Feed(Struct, frozen=True):
    items: list[Item]
    new_only: bool
    ttl: float


class Document(Struct):
    content: str | bytes
    job: Job
    content_type: str = ""
    url: str = ""
    feed: Feed | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return decode(self.content, self.content_type, self.job.request.encoding)

    @property
    def data(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else encode(self.content)

    @property
    def is_binary(self) -> bool:
        if isinstance(self.content, str) or self.job.request.encoding:
            return False
        if self.content.startswith((b"\xff\xfe", b"\xfe\xff")) or "utf-16" in self.content_type.lower():
            return False
        return self.content.startswith((b"%PDF", b"\xff\xd8\xff")) or b"\0" in self.content[:8192]
