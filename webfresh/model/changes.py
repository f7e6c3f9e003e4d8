"""What differs between two versions, and the events that users are notified of."""

from typing import Literal

from msgspec import Struct

from webfresh.model.entries import Entry
from webfresh.model.images import Picture

Layout = Literal["unified", "wdiff", "table", "verbatim"]
# Kinds of Markdown. `content` escapes nothing on a page, and `html2text` little, so less counts as markup in theirs.
Dialect = Literal["commonmark", "html2text", "page"]


class Hunk(Struct, frozen=True, omit_defaults=True):
    old_start: int  # lines before the hunk
    new_start: int
    lines: list[str]  # each begins with " ", "-", "+", or "\" for a remark
    heading: str = ""  # the last Markdown heading above its first line, as written


class Change(Struct, frozen=True, omit_defaults=True):
    """What differs between two versions, ready to be rendered."""

    hunks: list[Hunk] = []
    layout: Layout = "unified"
    ranges: bool = True
    color: bool = True
    tabsize: int = 8
    entries: list[Entry] = []
    summary: str = ""  # one line
    markdown: bool = False  # whether the lines are Markdown
    dialect: Dialect = "commonmark"
    keeps_context: bool = False  # the job chose its context lines, so none is folded away
    is_price: bool = False  # whether the lines are from the `price` filter
    picture: Picture | None = None
    gist: str = ""  # a sentence or two that a model wrote
    rules: tuple[str, ...] = ()  # those that made it minor; or, if it is news, that set aside the parts it is in

    def marked(self, sign: str) -> list[str]:
        return [line[1:] for hunk in self.hunks for line in hunk.lines if line[:1] == sign]


EventKind = Literal["new", "changed", "unchanged", "error", "recovered", "notice"]


class Event(Struct, frozen=True, omit_defaults=True):
    kind: EventKind
    name: str
    location: str
    time: float
    link: str = ""
    note: str = ""
    tags: tuple[str, ...] = ()
    message: str = ""
    change: Change | None = None
    since: float = 0  # when the version before was recorded
    job_file: str = ""  # its name, without folder or ending
    monospace: bool = False
    index: int = 0  # the job's
    silent: bool = False  # a recovery that is not sent, and only withdraws an error that is still pending
    is_reminder: bool = False  # an error that the channels have been notified of before
    diff_url: str = ""  # its place in the app or the site; set as it is sent, since that address may change
