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
    path = path[1:] if path.startswith("$") else path if path.startswith((".", "[")) else f".{path}"
    stages = [""]
    for step in _all(_STEP, path):
        if name := step["deep"]:
            stages += ["..", "objects", f"select(has({_string(name)}))", _key(name)]
        elif name := step["key"] or step["bracketed"]:
            stages[-1] += _key(name)
        elif step["index"]:
            stages[-1] += f"[{step['index']}]"
        elif step["slice"] and step["slice"] != ":":
            stages[-1] += f"[{step['slice']}][]"
        else:
            stages[-1] += "[]"
        if step["test"]:
            tests = _all(_TEST, re.sub(r"^\((.*)\)$", r"\1", step["test"].strip()))
            stages += [f"select({' and '.join(map(_test, tests))})", ""]
    return " | ".join(f".{stage}" if stage[0] == "[" else stage for stage in stages if stage) or "."


def _all(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Matches that make up the whole text."""
    matches: list[re.Match[str]] = []
    while (start := matches[-1].end() if matches else 0) < len(text):
        if not (match := pattern.match(text, start)) or not match[0]:
            raise ValueError(text[start:])
        matches.append(match)
    return matches


def _test(match: re.Match[str]) -> str:
    path, operator, value = as_jq(match["path"] or "$"), match["operator"], match["value"]
    if not operator:
        return f"{path} != null"
    value = _string(value) if value[0] in "'\"" else value
    if operator == "=~":
        return f"({path} | strings | test({value}))"
    return f"{path} {'==' if operator == '=' else operator} {value}"


def _string(name: str) -> str:
    return json.dumps(name[1:-1] if name[0] in "'\"" else name, ensure_ascii=False)


def _key(name: str) -> str:
    text = _string(name)
    return f".{text[1:-1]}" if re.fullmatch(r'"[A-Za-z_]\w*"', text, re.A) else f".{text}"
