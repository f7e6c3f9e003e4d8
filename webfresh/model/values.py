"""Types for values that users write, each with the rule that reads it.

`config.reader` and `config.schema` act on these annotations, wherever they stand: in a group of job
keys, a config section or the signature of a filter.
"""

import codecs
import re
import shlex
import sys
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT_WORDS = {
    **dict.fromkeys(("", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "m"),
    **dict.fromkeys(("hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("day", "days"), "d"),
    **dict.fromkeys(("week", "weeks"), "w"),
}
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})"
_LONGEST = 3650 * 86400


class Parsed(NamedTuple):
    """Read the typed text with `parse`, which raises ValueError to refuse it."""

    parse: Callable[[str], Any]


class Role(NamedTuple):
    """Read the value by the rule of this name in `config`, which knows its file and line."""

    name: str


def normal(name: str) -> str:
    """One spelling for a key: `Re.Sub`, `re-sub` and `re_sub` are the same."""
    return name.strip().lower().replace("-", "_").replace(".", "_")


def duration(text: str) -> float:
    """Seconds from `90`, `15m`, `1h30m` or `2 days`."""
    rest = text.strip().lower()
    parts = re.findall(rf"{_AMOUNT}\s*([a-z]*)\s*", rest)
    units = [_UNIT_WORDS.get(unit, unit) for _, unit in parts]
    if (
        not parts
        or re.sub(r"\s", "", rest) != "".join(amount + unit for amount, unit in parts)
        or not set(units) <= set(_UNITS)
        or (len(parts) > 1 and not all(unit for _, unit in parts))
    ):
        raise ValueError(f"expected a length of time such as 30s, 15m, 6h or 1d, not {text!r}")
    seconds = sum(float(amount) * _UNITS[unit] for (amount, _), unit in zip(parts, units, strict=True))
    if seconds > _LONGEST:
        raise ValueError(f"{text!r} is more than ten years")
    return seconds


def size(text: str) -> int:
    """Bytes from `2048`, `500 kB` or `2GiB`."""
    match = re.fullmatch(rf"{_AMOUNT}\s*(?:([kmgt])(i)?)?b?", text.strip().lower())
    if match:
        power = " kmgt".index(match[2] or " ")
        if count := int(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return count
    raise ValueError(f"expected a size such as 500kB, 100MB or 2GB, not {text!r}")


def regex(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is not a valid regular expression: {error}") from None
    return text


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or int(text) < minimum:
            raise ValueError(f"expected a whole number of {minimum} or more, not {text!r}")
        return int(text)

    return whole_number


def encoding(text: str) -> str:
    try:
        b"a".decode(text.strip(), "replace")
    except (LookupError, ValueError):
        raise ValueError(f"{text!r} is not a known encoding; try utf-8 or windows-1252") from None
    return codecs.lookup(text.strip()).name


def base_url(text: str) -> str:
    """An address that others are built on, without its last slash."""
    parts = re.fullmatch(r"(?i)(https?://[\w.:\[\]-]+)((?:/[\w~-][\w.~-]*)*)/*", text.strip(), re.A)
    if not parts:
        raise ValueError("expected an address such as https://watch.example.org or https://example.org/watch")
    return parts[1].lower() + parts[2]


def words(command: str) -> list[str]:
    """Split a command line as a shell would, without running one."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":  # a backslash parts folders, and only double quotes group
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


def _program(text: str) -> str:
    if not words(text):
        raise ValueError("the command is empty")
    return text


Count = Annotated[int, Parsed(at_least(0))]
Positive = Annotated[int, Parsed(at_least(1))]
Duration = Annotated[float, Parsed(duration)]
Size = Annotated[int, Parsed(size)]
Regex = Annotated[str, Parsed(regex)]
Encoding = Annotated[str, Parsed(encoding)]
BaseUrl = Annotated[str, Parsed(base_url)]
Label = Annotated[str, Parsed(lambda text: " ".join(text.split()))]

Secret = Annotated[str, Role("secret")]  # `${VAR}` is expanded, and the value kept out of sight
Credential = Annotated[str, Role("credential")]  # kept out of sight even if written out
WebAddress = Annotated[str, Role("web_address")]
FilePath = Annotated[str, Role("path")]  # relative to the file that names it
Selector = Annotated[str, Role("selector")]  # a ` #` after it would be lost as a comment
ShellLine = Annotated[str, Role("command")]  # refused in a file that others can write
Program = Annotated[str, Role("command"), Parsed(_program)]
Labels = Annotated[tuple[str, ...], Role("labels")]  # a list, or one text with commas
