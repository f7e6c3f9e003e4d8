"""Filters on lines and plain text."""

import re as regex
from collections.abc import Callable
from typing import Literal

from webfresh.errors import NothingMatched
from webfresh.model.values import Regex


def keep_lines_containing(content: str, text: str | None = None, *, re: Regex | None = None) -> str:
    return "\n".join(filter(_test(text, re), content.split("\n"))).rstrip()


def delete_lines_containing(content: str, text: str | None = None, *, re: Regex | None = None) -> str:
    matches = _test(text, re)
    return "\n".join(line for line in content.split("\n") if not matches(line)).rstrip()


def grep(content: str, re: Regex) -> str:
    return keep_lines_containing(content, re=re)


def grepi(content: str, re: Regex) -> str:
    return delete_lines_containing(content, re=re)


def _test(text: str | None, pattern: str | None) -> Callable[[str], object]:
    if pattern is None:
        pattern = regex.escape(text or "")
    return regex.compile(pattern).search


def between(text: str, *, start: Regex | None = None, end: Regex | None = None) -> str:
    lines = text.split("\n")
    if start is not None:
        first = _first_match(lines, start)
        if first is None:
            raise NothingMatched(f"no line matches {start!r}")
        lines = lines[first + 1 :]
    if end is not None:
        lines = lines[: _first_match(lines, end)]
    return "\n".join(lines).rstrip()


def _first_match(lines: list[str], pattern: str) -> int | None:
    return next((at for at, line in enumerate(lines) if regex.search(pattern, line)), None)


def strip(
    text: str, chars: str | None = None, *, side: Literal["left", "right"] | None = None, splitlines: bool = False
) -> str:
    cut = {"left": str.lstrip, "right": str.rstrip, None: str.strip}[side]
    if splitlines:
        return "\n".join(cut(line, chars) for line in text.splitlines())
    return cut(text, chars)


def striplines(text: str) -> str:
    return strip(text, splitlines=True)


def sort(text: str, separator: str = "\n", *, reverse: bool = False) -> str:
    # Items that differ only in case are ordered too, so that their order on the page plays no part.
    return separator.join(sorted(_items(text, separator), key=lambda item: (item.casefold(), item), reverse=reverse))


def reverse(text: str, separator: str = "\n") -> str:
    return separator.join(reversed(_items(text, separator)))


def remove_repeated(text: str, separator: str = "\n", *, ignore_case: bool = False, adjacent: bool = True) -> str:
    kept = []
    seen: set[str] = set()
    for item in _items(text, separator):
        key = item
        if ignore_case:
            key = item.strip().casefold()
        if key not in seen:
            kept.append(item)
        if adjacent:
            seen.clear()
        seen.add(key)
    return separator.join(kept)


def remove_duplicate_lines(text: str, separator: str = "\n") -> str:
    return remove_repeated(text, separator, adjacent=False)


def _items(text: str, separator: str) -> list[str]:
    if not separator:
        return list(text)
    if separator == "\n":
        text = text.removesuffix("\n")
    return text.split(separator)


def re_sub(text: str, pattern: Regex, *, repl: str = "") -> str:
    return regex.sub(pattern, repl, text)


def re_findall(text: str, pattern: Regex, *, repl: str | None = None) -> str:
    matches = regex.finditer(pattern, text)
    if repl is None:
        return "\n".join(match[0] for match in matches)
    return "\n".join(match.expand(repl) for match in matches)


def _check_test(text: str | None = None, re: str | None = None) -> None:
    if (text is None) == (re is None):
        raise ValueError("give either `text` or `re`")


def _check_bounds(start: str | None = None, end: str | None = None) -> None:
    if start is None and end is None:
        raise ValueError("give `start`, `end` or both")


def _check_template(pattern: str, repl: str = "") -> None:
    try:
        regex.sub(pattern, repl, "")
    except (regex.error, IndexError) as error:
        raise ValueError(f"`repl` is not valid: {error}") from None


CHECKS = {
    keep_lines_containing: _check_test,
    delete_lines_containing: _check_test,
    between: _check_bounds,
    re_sub: _check_template,
    re_findall: _check_template,
}
