"""`alert_if`'s `added` and `removed`. They look at the texts, whatever the job's differ shows of them."""

import re
from collections import Counter

from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Condition


def shifts(condition: Condition, hunks: list[Hunk]) -> list[str]:
    """Each of the two that is met, in words. The hunks have no context."""
    return [
        f"text that matches {pattern!r} was {verb}"
        for verb, pattern, signs in (("added", condition.added, "+-"), ("removed", condition.removed, "-+"))
        if pattern is not None and _is_gained(pattern, hunks, *signs)
    ]


def _is_gained(pattern: str, hunks: list[Hunk], here: str, there: str) -> bool:
    # A line that was moved, or edited elsewhere, stands on both sides and cancels out.
    if _matches(pattern, Change(hunks).marked(here)) - _matches(pattern, Change(hunks).marked(there)):
        return True
    # So would one item that is back in stock as another sells out, were it not for their lines' beginnings.
    sides = ((Change([hunk]).marked(here), Change([hunk]).marked(there)) for hunk in hunks)
    return any(
        (match := re.search(pattern, line))
        and other.startswith(line[: match.start()])
        and not re.search(pattern, other)
        for lines, others in sides
        if len(lines) == len(others)
        for line, other in zip(lines, others, strict=True)
    )


def _matches(pattern: str, lines: list[str]) -> Counter[str]:
    return Counter(match[0] for line in lines for match in re.finditer(pattern, line))
