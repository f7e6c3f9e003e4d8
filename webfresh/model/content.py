"""What a job's filters give. Each type has its own comparison."""

from msgspec import Struct

from webfresh.model.entries import Entries
from webfresh.model.images import Image


class Text(Struct, frozen=True):
    text: str
    aside: str | None = None  # what a filter has set aside as not the subject; a change in it alone is minor


Content = Text | Entries | Image
