"""Entries of the text rules, which are plain words or `/pattern/flags`, as regular expressions."""

import re
from collections.abc import Sequence

_SLASHED = re.compile(r"/(.*?)/([a-zA-Z]*)")


def escaped(text: str) -> str:
    """Unlike re.escape, it leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?()[\]{}|]", r"\\\g<0>", text)


def parts_of(entry: str) -> tuple[str, str]:
    """The flags and the pattern."""
    match = _SLASHED.fullmatch(entry)
    return (match[2] or "i", match[1]) if match else ("i", escaped(entry))


def any_of(patterns: Sequence[tuple[str, str]]) -> str:
    if len(flags := {flags for flags, _ in patterns}) == 1:
        return "".join(f"(?{each})" for each in flags if each) + "|".join(pattern for _, pattern in patterns)
    return "|".join(f"(?{flags}:{pattern})" for flags, pattern in patterns)


def groups_in(pattern: str) -> int:
    try:
        return re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError):
        return 0  # the job reader says what is wrong with it
