"""The pages of one list as one body, so that they are compared, kept and filtered again together."""

import json
import re

from msgspec.structs import replace

from webfresh.model.responses import Body
from webfresh.util.text import digest

_TYPE = "multipart/x-webfresh-pages; boundary="
_CUT = "; cut"
_BUNDLE = re.compile(f"{_TYPE}([0-9a-f]+)({_CUT})?")


def bundled(pages: list[Body], *, is_cut: bool = False) -> Body:
    """Each page follows a line with the boundary, its type and its URL. Redaction alters lengths, so none is given.

    `is_cut` says that the list goes on after the last of them.
    """
    first = pages[0]
    if len(pages) == 1:
        return first
    ending = _CUT * is_cut
    boundary = digest("".join([*(page.digest for page in pages), ending]).encode())
    parts = []
    for page in pages:
        parts += [f"{boundary}{json.dumps([page.content_type, page.url])}\n".encode(), page.loaded().data or b""]
    data = b"".join(parts)
    secrets = tuple(dict.fromkeys(pair for page in pages for pair in page.secrets))
    return Body(data, boundary, len(data), _TYPE + boundary + ending, first.url, secrets=secrets)


def pages_of(body: Body) -> list[Body]:
    """The body itself, unless it is a bundle."""
    bundle = _BUNDLE.fullmatch(body.content_type)
    if not bundle:
        return [body]
    pages = []
    for part in (body.data or b"").split(bundle[1].encode())[1:]:
        head, _, data = part.partition(b"\n")
        content_type, url = json.loads(head)
        pages.append(replace(body, data=data, size=len(data), content_type=content_type, url=url))
    return pages or [body]


def is_cut(content_type: str) -> bool:
    """Whether it is that of a bundle whose list goes on."""
    bundle = _BUNDLE.fullmatch(content_type)
    return bool(bundle and bundle[2])
