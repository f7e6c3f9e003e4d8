"""JSONPath, as a jq program."""

import json
import re

_QUOTED = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_NAME = rf"(?:[\w@-]+|{_QUOTED})"
_STEP = re.compile(
    rf"\.\.(?P<deep>{_NAME})|\.(?P<key>{_NAME})|\.?\[\s*(?:(?P<bracketed>{_QUOTED})|(?P<index>-?[0-9]+)"
    rf"|(?P<slice>-?[0-9]*:-?[0-9]*)|\*|\?\s*(?P<test>(?:{_QUOTED}|[^]'\"])+))\s*\]|\.\*"
)
_TEST = re.compile(
    rf"\s*(?:@|(?=\w))(?P<path>(?:\.?{_NAME})(?:\.{_NAME})*)?\s*"
    rf"(?:(?P<operator>=~|[=!<>]=|[=<>])\s*(?P<value>{_QUOTED}|-?[0-9.]+|true|false))?\s*(?:&&?|$)"
)


def as_jq(path: str) -> str:
    """Raises ValueError for what it does not know, such as arithmetic."""
    path = path.strip()
    if not path.startswith(("$", ".", "[")):
        path = f".{path}"
    stages = [""]
    for step in _all(_STEP, path.removeprefix("$")):
        if step["deep"]:
            stages += ["..", "objects", f"select(has({_string(step['deep'])}))", _key(step["deep"])]
        elif step["key"] or step["bracketed"]:
            stages[-1] += _key(step["key"] or step["bracketed"])
        elif step["index"]:
            stages[-1] += f"[{step['index']}]"
        elif step["slice"] and step["slice"] != ":":
            stages[-1] += f"[{step['slice']}][]"
        else:
            stages[-1] += "[]"
        if step["test"]:
            tests = _all(_TEST, re.sub(r"^\((.*)\)$", r"\1", step["test"].strip()))
            stages += [f"select({' and '.join(map(_test, tests))})", ""]
    return " | ".join(re.sub(r"^\[", ".[", stage) for stage in stages if stage) or "."


def _all(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Matches that make up the whole text."""
    matches: list[re.Match[str]] = []
    start = 0
    while start < len(text):
        match = pattern.match(text, start)
        if not match or not match[0]:
            raise ValueError(text[start:])
        matches.append(match)
        start = match.end()
    return matches


def _test(match: re.Match[str]) -> str:
    path = as_jq(match["path"] or "$")
    operator, value = match.group("operator", "value")
    if not operator:
        return f"{path} != null"
    if value[0] in "'\"":
        value = _string(value)
    if operator == "=~":
        return f"({path} | strings | test({value}))"
    if operator == "=":
        operator = "=="
    return f"{path} {operator} {value}"


def _string(name: str) -> str:
    if name[0] in "'\"":
        name = name[1:-1]
    return json.dumps(name, ensure_ascii=False)


def _key(name: str) -> str:
    text = _string(name)
    if re.fullmatch(r'"[A-Za-z_]\w*"', text, re.A):
        return f".{text[1:-1]}"
    return f".{text}"
