"""Line diffs: the differs that make hunks, and hunks in the unified format."""

import re
from collections import Counter

from webfresh.compare.diff.align import common_blocks
from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Job
from webfresh.model.values import Count, Program, words
from webfresh.util.text import decode, encode, strip_tags

SAFEGUARD = 0.25
NO_NEWLINE = "\\ No newline at end of file"
_MOSTLY_GONE = "\\ Deletions are shown, since most of the text is gone"


def unified(
    old: str,
    new: str,
    job: Job,
    context_lines: Count | None = None,
    *,
    range_info: bool = True,
    additions_only: bool = False,
    deletions_only: bool = False,
) -> Change:
    found = _hunks_for(job, old, new, context_lines, SAFEGUARD if additions_only else None, deletions_only)
    return Change(found, ranges=range_info)


def wdiff(
    old: str, new: str, job: Job, context_lines: Count | None = None, *, range_info: bool = True, color: bool = True
) -> Change:
    return Change(_hunks_for(job, old, new, context_lines), "wdiff", range_info, color)


def table(old: str, new: str, job: Job, tabsize: Count = 8) -> Change:
    return Change(_hunks_for(job, old, new, None), "table", tabsize=min(tabsize, 32))


def ai_google(
    old: str, new: str, job: Job, *, prompt: str = "", system_instructions: str = "", additions_only: bool = False
) -> Change:
    """webchanges' name for a unified diff with a model's summary, which the engine adds from the first two options."""
    return unified(old, new, job, additions_only=additions_only)


def _hunks_for(
    job: Job, old: str, new: str, context: int | None, safeguard: float | None = None, deletions: bool = False
) -> list[Hunk]:
    how = job.comparison
    safeguard = how.additions_only if safeguard is None else safeguard
    sign = "+" if safeguard is not None else "-" if deletions or how.deletions_only else ""
    context = how.contextlines if context is None else context
    found = hunks(old, new, (0 if sign else 3) if context is None else context)
    if safeguard and old and len(new) <= len(old) * safeguard:
        return [Hunk(found[0].old_start, found[0].new_start, [_MOSTLY_GONE, *found[0].lines]), *found[1:]]
    return _only(sign, found) if sign else found


def hunks(old: str, new: str, context: int = 3) -> list[Hunk]:
    before, after = split(old), split(new)
    # Filtered text seldom ends in a newline, so that is remarked on only where it changes.
    if old and new and old.endswith("\n") != new.endswith("\n"):
        (after if old.endswith("\n") else before)[-1] += "\n" + NO_NEWLINE
    found: list[Hunk] = []
    lines: list[str] | None = None
    i = j = 0
    for start_old, start_new, size in common_blocks(before, after):
        if start_old > i or start_new > j:
            if lines is None:
                lead = min(context, i, j)
                lines = [" " + line for line in before[i - lead : i]]
                found.append(Hunk(i - lead, j - lead, lines))
            _extend(lines, "-", before[i:start_old])
            _extend(lines, "+", after[j:start_new])
        i, j = start_old + size, start_new + size
        if lines is not None:
            joins_next = size <= 2 * context and (i < len(before) or j < len(after))
            lines += [" " + line for line in before[start_old : i if joins_next else min(start_old + context, i)]]
            lines = lines if joins_next else None
    return found


def split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _extend(lines: list[str], sign: str, added: list[str]) -> None:
    if added:
        lines += [sign + line for line in added]
        lines[-1:] = lines[-1].split("\n")  # the remark on a last line becomes a line of its own


def _only(sign: str, found: list[Hunk]) -> list[Hunk]:
    """Keep the lines with this sign, less those that merely moved."""
    other = "-" if sign == "+" else "+"
    moved = Counter(line[1:] for hunk in found for line in hunk.lines if line[0] == other)
    kept = []
    for hunk in found:
        lines = []
        for line in hunk.lines:
            if line[0] == sign and moved[line[1:]] > 0:
                moved[line[1:]] -= 1
            elif line[0] in (sign, " "):
                lines.append(line)
        if any(line[0] == sign and line[1:].strip() for line in lines):
            kept.append(Hunk(hunk.old_start, hunk.new_start, lines))
    return kept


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


def command(
    old: str, new: str, job: Job, command: Program, *, is_html: bool = False, context_lines: Count | None = None
) -> Change:
    import tempfile
    from pathlib import Path

    from webfresh.util import process

    with tempfile.TemporaryDirectory(prefix="webfresh-") as folder:
        files = [Path(folder, "old"), Path(folder, "new")]
        for file, text in zip(files, (old, new), strict=True):
            file.write_bytes(encode(text))
        finished = process.run([*words(command), *map(str, files)], timeout=job.timeout, max_size=job.max_size)
        # Diff tools exit with 1 to say that the files differ.
        output = decode(finished.output(accept=(0, 1) if finished.stdout or not finished.stderr else (0,)))
    if is_html:
        output = strip_tags(re.sub(r"(?i)<br\s*/?>|</(?:p|tr|div)>", "\n", output))
    lines = split(re.sub(r"\x1b\[[0-9;]*m", "", output))
    return verbatim(lines if context_lines is None else _near_marks(lines, context_lines))


def verbatim(lines: list[str]) -> Change:
    """Lines that are shown as they are."""
    marked = [line if line.startswith(("+", "-")) else " " + line for line in lines]
    return Change([Hunk(0, 0, marked)] if any(map(str.strip, lines)) else [], "verbatim")


def _near_marks(lines: list[str], context: int) -> list[str]:
    """The lines around those that a diff or wdiff program has marked."""
    marked = [at for at, line in enumerate(lines) if re.search(r"^[-+<>!]|\[-|-\]|\{\+|\+\}", line)]
    near = {at for mark in marked for at in range(max(mark - context, 0), min(mark + context + 1, len(lines)))}
    return [line for at, line in enumerate(lines) if at in near] if marked else lines
