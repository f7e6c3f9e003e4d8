"""A change in the unified format."""

from webfresh.model.changes import Change, Hunk


def heading(hunk: Hunk) -> str:
    signs = [line[0] for line in hunk.lines]
    same = signs.count(" ")
    old, new = _span(hunk.old_start, same + signs.count("-")), _span(hunk.new_start, same + signs.count("+"))
    return f"@@ -{old} +{new} @@"


def as_lines(change: Change) -> list[str]:
    if change.layout == "verbatim":
        return [line.removeprefix(" ") for hunk in change.hunks for line in hunk.lines]
    lines = []
    for hunk in change.hunks:
        if change.ranges:
            lines.append(heading(hunk))
        lines += hunk.lines
    return lines


def as_text(change: Change) -> str:
    files = ["--- old", "+++ new"] if change.layout != "verbatim" and change.ranges and change.hunks else []
    return "".join(f"{line}\n" for line in (*files, *as_lines(change)))


def _span(before: int, length: int) -> str:
    return str(before + 1) if length == 1 else f"{before + bool(length)},{length}"
