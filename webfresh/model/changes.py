"""What differs between two versions."""

from typing import Literal

from msgspec import Struct

from webfresh.model.entries import Entry

Layout = Literal["unified", "wdiff", "table", "verbatim"]


class Hunk(Struct, frozen=True):
    old_start: int  # lines before the hunk
    new_start: int
    lines: list[str]  # each begins with " ", "-", "+", or "\" for a remark


class Change(Struct, frozen=True, omit_defaults=True):
    """What differs between two versions, ready to be rendered."""

    hunks: list[Hunk] = []
    layout: Layout = "unified"
    ranges: bool = True
    color: bool = True
    tabsize: int = 8
    entries: list[Entry] = []
    summary: str = ""  # one line

    def marked(self, sign: str) -> list[str]:
        return [line[1:] for hunk in self.hunks for line in hunk.lines if line.startswith(sign)]
