"""Each job file has a part of the site, which only its own runs change. The index is made from all parts."""

import re
from collections.abc import Iterator

from msgspec import Struct

from webfresh.report.rows import ChangeRow, JobRow
from webfresh.report.site.folder import Folder
from webfresh.util.text import fingerprint

NOTES = ".webfresh"
PAGE = 50  # rows of a list


class Tag(Struct, frozen=True, array_like=True):
    name: str
    stamp: str  # changes when its feed may have


class Shard(Struct, frozen=True):
    """A part's jobs in one range of rows. A job stays in its shard, whatever is added or removed around it."""

    stamp: str  # of all that the shard is made from
    pages: dict[str, str]  # for each job's id, the same of its page and its feed
    states: dict[str, int]
    tags: dict[str, Tag]  # by `tag_key`
    first: list[JobRow]


class Part(Struct, frozen=True):
    place: str  # a fingerprint of where the job file is
    last_run: float
    shards: list[str]
    tags: dict[str, Tag]
    recent: dict[int, int]  # how many changes came in each minute of the last day
    changes: int  # how many are listed
    stamp: str  # of that list
    first: list[ChangeRow]


def tag_key(tag: str) -> str:
    """A tag as a part of a file's name. Case makes no difference."""
    folded = tag.casefold()
    plain = re.sub("[^a-z0-9]+", "-", folded)[:40]
    return plain if plain == folded else f"{plain.strip('-')}_{fingerprint(folded)[:8]}"


def page_of(id: str) -> str:
    return f"jobs/{id}.html"


def feed_of(id: str) -> str:
    return f"feeds/{id}.xml"


def feed_of_tag(key: str) -> str:
    return f"feeds/tag-{key}.xml"


def data_of(name: str) -> str:
    """A shard's jobs, or a part's changes."""
    return f"data/{name}.js"


def note_of(name: str) -> str:
    return f"{NOTES}/{name}.json"


def posts_of(part: str, tag: str) -> str:
    return note_of(f"{part}-tag-{tag}")


def read_parts(folder: Folder) -> Iterator[tuple[str, Part]]:
    for file in sorted(folder.names(NOTES)):
        name = file.removesuffix(".json")
        if re.fullmatch(r"\w+-\w+", name) and (part := folder.read(note_of(name), Part)):
            yield name, part
