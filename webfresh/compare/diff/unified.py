"""Line diffs: the differs that make hunks, and hunks in the unified format."""

import re
from collections import Counter

from msgspec.structs import replace

from webfresh.compare.diff.align import common_blocks
from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Comparison, Job
from webfresh.model.values import Count, Program, words
from webfresh.util.text import decode, encode, strip_tags

SAFEGUARD = 0.25  # with `additions_only`, deletions are shown when at most this share of the text remains
_CONTEXT = 3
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
    how = job.comparison
    if additions_only:
        how = replace(how, additions_only=SAFEGUARD)
    if deletions_only:
        how = replace(how, deletions_only=True)
    return Change(_hunks_for(how, old, new, context_lines), ranges=range_info)


def wdiff(
    old: str, new: str, job: Job, context_lines: Count | None = None, *, range_info: bool = True, color: bool = True
) -> Change:
    return Change(_hunks_for(job.comparison, old, new, context_lines), "wdiff", range_info, color)


def table(old: str, new: str, job: Job, tabsize: Count = 8) -> Change:
    return Change(_hunks_for(job.comparison, old, new, None), "table", tabsize=min(tabsize, 32))


def ai_google(
    old: str, new: str, job: Job, *, prompt: str = "", system_instructions: str = "", additions_only: bool = False
) -> Change:
    """webchanges' name for a unified diff with a model's summary, which the engine adds from the first two options."""
    return unified(old, new, job, additions_only=additions_only)


def command(
    old: str, new: str, job: Job, command: Program, *, is_html: bool = False, context_lines: Count | None = None
) -> Change:
    """A diff made by another program."""
    import tempfile
    from pathlib import Path

    from webfresh.util import process

    with tempfile.TemporaryDirectory(prefix="webfresh-") as folder:
        files = [Path(folder, "old"), Path(folder, "new")]
        for file, text in zip(files, (old, new), strict=True):
            file.write_bytes(encode(text))
        finished = process.run([*words(command), *map(str, files)], timeout=job.timeout, max_size=job.max_size)
    # Diff tools exit with 1 to say that the files differ.
    accepted: tuple[int, ...] = (0, 1)
    if finished.stderr and not finished.stdout:
        accepted = (0,)
    output = decode(finished.output(accept=accepted))
    if is_html:
        output = strip_tags(re.sub(r"(?i)<br\s*/?>|</(?:p|tr|div)>", "\n", output))
    lines = split(re.sub(r"\x1b\[[0-9;]*m", "", output))
    if context_lines is not None:
        lines = _near_marks(lines, context_lines)
    return verbatim(lines)


def _near_marks(lines: list[str], context: int) -> list[str]:
    """The lines around those that a diff or wdiff program has marked."""
    marked = [at for at, line in enumerate(lines) if re.search(r"^[-+<>!]|\[-|-\]|\{\+|\+\}", line)]
    if not marked:
        return lines
    near = {at for mark in marked for at in range(max(mark - context, 0), min(mark + context + 1, len(lines)))}
    return [line for at, line in enumerate(lines) if at in near]


def verbatim(lines: list[str]) -> Change:
    """Lines that are shown as they are."""
    if not any(map(str.strip, lines)):
        return Change([], "verbatim")
    marked = [line if line.startswith(("+", "-")) else " " + line for line in lines]
    return Change([Hunk(0, 0, marked)], "verbatim")


def _hunks_for(how: Comparison, old: str, new: str, context: int | None) -> list[Hunk]:
    """The hunks that a job's `contextlines`, `additions_only` and `deletions_only` ask for."""
    if context is None:
        context = how.contextlines
    if how.additions_only is not None:
        found = hunks(old, new, context or 0)
        if how.additions_only and old and len(new) <= len(old) * how.additions_only:
            return [replace(found[0], lines=[_MOSTLY_GONE, *found[0].lines]), *found[1:]]
        return _only("+", found)
    if how.deletions_only:
        return _only("-", hunks(old, new, context or 0))
    if context is None:
        return hunks(old, new)
    return hunks(old, new, context)


def hunks(old: str, new: str, context: int = _CONTEXT) -> list[Hunk]:
    before, after = split(old), split(new)
    # Filtered text seldom ends in a newline, so that is remarked on only where it changes.
    if new and old.endswith("\n") and not new.endswith("\n"):
        after[-1] += "\n" + NO_NEWLINE
    elif old and new.endswith("\n") and not old.endswith("\n"):
        before[-1] += "\n" + NO_NEWLINE
    found: list[Hunk] = []
    lines: list[str] | None = None  # of the hunk that is still open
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
        if lines is None:
            continue
        if size <= 2 * context and (i < len(before) or j < len(after)):
            lines += [" " + line for line in before[start_old:i]]
        else:
            lines += [" " + line for line in before[start_old : min(start_old + context, i)]]
            lines = None
    return found


def split(text: str) -> list[str]:
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def _extend(lines: list[str], sign: str, added: list[str]) -> None:
    if added:
        lines += [sign + line for line in added]
        lines[-1:] = lines[-1].split("\n")  # the remark on a last line becomes a line of its own


def _only(sign: str, found: list[Hunk]) -> list[Hunk]:
    """Keep the lines with this sign, less those that merely moved."""
    other = {"+": "-", "-": "+"}[sign]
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
    lines = as_lines(change)
    if change.layout != "verbatim" and change.ranges and change.hunks:
        lines = ["--- old", "+++ new", *lines]
    return "".join(f"{line}\n" for line in lines)


def _span(before: int, length: int) -> str:
    if length == 0:
        return f"{before},0"
    if length == 1:
        return str(before + 1)
    return f"{before + 1},{length}"
