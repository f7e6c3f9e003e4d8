"""What passes from filter to filter."""

from msgspec import Struct

from webfresh.model.job import Job
from webfresh.util.text import decode, encode


class Payload(Struct):
    """A body, or what the filters so far have made of it, with where it came from."""

    content: str | bytes
    job: Job
    content_type: str = ""
    url: str = ""
    memory: bytes | None = None  # of the job's entries that were seen before, unless its filters have changed

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return decode(self.content, self.content_type, self.job.request.encoding)

    @property
    def data(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        return encode(self.content)

    @property
    def is_binary(self) -> bool:
        if isinstance(self.content, str) or self.job.request.encoding:
            return False
        if self.content.startswith((b"\xff\xfe", b"\xfe\xff")) or "utf-16" in self.content_type.lower():
            return False
        return self.content.startswith((b"%PDF", b"\xff\xd8\xff")) or b"\0" in self.content[:8192]
