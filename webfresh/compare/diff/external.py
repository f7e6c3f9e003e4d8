"""`command`: a diff made by another program."""

import re
import tempfile
from pathlib import Path

from webfresh.compare.diff.lines import split
from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Job
from webfresh.model.values import Count, Program, words
from webfresh.util import process
from webfresh.util.text import decode, encode, strip_tags


def command(
    old: str, new: str, job: Job, command: Program, *, is_html: bool = False, context_lines: Count | None = None
) -> Change:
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
