"""Reads nodes as the types that fields and parameters declare, and collects every mistake."""

import math
import os
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Union
from urllib.parse import quote

import msgspec

from webfresh.config.nodes import Node, Pairs
from webfresh.config.plugins import Plugins
from webfresh.model.values import Parsed, Role, normal

INVALID: Any = object()
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")

Rule = Callable[["Reader", Node], Any]


class Field(NamedTuple):
    name: str
    type: Any
    required: bool = False
    short: bool = False  # a lone value fills it


class Reader:
    """`read` returns INVALID for a value that has a mistake, and notes it in `problems`."""

    def __init__(self, roles: Mapping[str, Rule], plugins: Plugins) -> None:
        self.roles, self.plugins = roles, plugins
        self.problems: list[str] = []
        self.secrets: list[tuple[str, str]] = []
        self.needs_variables = True
        self.context = ""

    def complain(self, node: Node, message: str) -> Any:
        self.problems.append(f"{node.where}: {self.context}{message}")
        return INVALID

    def read(self, node: Node, kind: Any, name: str = "") -> Any:
        outer = self.context
        self.context = f"{name}: " if name else outer
        try:
            return _rule(kind)(self, node)
        except ValueError as error:
            return self.complain(node, str(error))
        finally:
            self.context = outer

    def entries(self, node: Node, *, normalise: bool = True) -> Iterator[tuple[str, Node, Node]]:
        """The name, key and value of each entry of a mapping."""
        if not isinstance(node.value, Pairs):
            hint = "; it has a no-break space after a colon" * (isinstance(node.value, str) and ":\xa0" in node.value)
            raise ValueError(f"expected `key: value` lines, not {describe(node)}{hint}")
        seen: dict[str, Node] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                self.complain(key, f"expected a key, not {describe(key)}")
            elif not (normalise and key.value.startswith("_")):  # a remark, as in webchanges
                name = normal(key.value) if normalise else key.value.strip()
                if seen.setdefault(name, key) is key:
                    yield name, key, value
                else:
                    hint = "; is a `---` missing between two jobs?" if name in ("url", "name") else ""
                    self.complain(key, f"duplicate key {name!r}, first on line {seen[name].line}{hint}")

    def is_empty(self, node: Node, name: str) -> bool:
        """Whether a key was left without a value, which counts as leaving it out."""
        if node.value is None and (comment := node.lost_comment()):
            self.complain(node, f'YAML reads {comment} as a comment; quote it: {name}: "{comment}"')
        return node.value is None

    def options(self, node: Node, fields: Mapping[str, Field], *, others: bool = False) -> Any:
        """Keyword arguments from a mapping, or from a lone value for the short field."""
        before = len(self.problems)
        found: dict[str, Any] = {}
        short = next((field for field in fields.values() if field.short), None)
        if node.value is not None and not isinstance(node.value, Pairs) and short:
            found[short.name] = self.read(node, short.type)
        elif node.value is not None:
            for name, key, value in self.entries(node):
                if name not in fields and not others:
                    self.complain(key, unknown("key", name, fields))
                elif not self.is_empty(value, name):
                    field = fields.get(name) or Field(name, Any)
                    found[field.name] = self.read(value, field.type, self.context + name)
        missing = [name for name, field in fields.items() if field.required and field.name not in found]
        if missing and len(self.problems) == before:
            self.complain(node, f"needs {' and '.join(f'`{name}`' for name in missing)}")
        return found if len(self.problems) == before else INVALID

    def expand(self, text: str, *, in_url: bool = False) -> str:
        """Put in the value of each `${VAR}`, and note it as a secret."""

        def value_of(match: re.Match[str]) -> str:
            if match[1]:
                return match[0][1:]
            if (value := os.environ.get(match[2])) is None:
                if self.needs_variables:
                    raise ValueError(f"the environment variable {match[2]} is not set")
                return match[0]
            value = value.rstrip("\r\n")  # as left by a file of variables saved on Windows
            self.secrets.append((match[2], value))
            before, after = text[: match.start()], text[match.end() :]
            is_login = re.search(r"://[^/?#@]*$", before) and re.match(r"[^/?#]*@", after)
            return (
                quote(os.fsencode(value), safe="") if in_url and (is_login or re.search(r"\?.*=$", before)) else value
            )

        return _VARIABLE.sub(value_of, text) if "${" in text else text


def describe(node: Node) -> str:
    """The shape of a value; not the value, which may be a secret."""
    shapes: dict[type, str] = {Pairs: "`key: value` lines", list: "a list", str: "a single value"}
    return shapes.get(type(node.value), "nothing")


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    import difflib

    choices = sorted(known)
    containing = [each for each in choices if len(name) > 2 and name.casefold() in each.casefold()]
    if close := difflib.get_close_matches(name[:60], choices, 1, 0.6) or containing:
        return f"unknown {what} {name[:60]!r}; did you mean {close[0]!r}?"
    return f"unknown {what} {name[:60]!r}" + (f"; expected {', '.join(choices)}" if 0 < len(choices) <= 12 else "")


def unknown_or_hooked(what: str, name: str, known: list[str]) -> str:
    """For a filter or a channel. Only a near miss is surely a typo, and no name from a hooks file."""
    import difflib

    message = unknown(what, name, known)
    if difflib.get_close_matches(name[:60], known, 1, 0.8):
        return message
    return (
        f"{message}{' If' if message.endswith('?') else '; if'} it comes from a hooks.py, name that file with --hooks"
    )


def text(node: Node) -> str:
    if not isinstance(node.value, str):
        hint = "; put it in quotes" if node.value is not None else ""
        raise ValueError(f"expected text, not {describe(node)}{hint}")
    return node.value


def boolean(node: Node) -> bool | None:
    return _BOOLEANS.get(node.value.strip().lower()) if isinstance(node.value, str) else None


def items(node: Node) -> list[Node]:
    """The items of a list, less the empty ones. A lone value is a list of one."""
    found = node.value if isinstance(node.value, list) else [node]
    return [item for item in found if item.value is not None or item.lost_comment()]


def plain(reader: Reader, node: Node, convert: Callable[[str], str] = str) -> Any:
    """A value of any shape, typed as JSON would have it."""
    if isinstance(node.value, Pairs):
        return {name: plain(reader, value, convert) for name, _, value in reader.entries(node, normalise=False)}
    if isinstance(node.value, list):
        return [plain(reader, item, convert) for item in node.value]
    if node.value is not None and node.end >= 0:
        if node.value.lower() in ("true", "false"):
            return boolean(node)
        if match := _JSON_NUMBER.fullmatch(node.value):
            return float(node.value) if match[2] else int(node.value)
    return node.value and convert(node.value)


@cache
def fields_of(target: Any, skip: int = 0) -> dict[str, Field]:
    """The keys of a Struct, or the options of a function after its first `skip` parameters."""
    if isinstance(target, type):
        hints = typing.get_type_hints(target, include_extras=True)
        struct: Any = target
        names, defaults = struct.__struct_fields__, struct.__struct_defaults__
        optional = {
            name for name, value in zip(names[::-1], defaults[::-1], strict=False) if value is not msgspec.NODEFAULT
        }
        short = set(struct.__match_args__[:1]) - optional
        found = [Field(name, hints[name], name not in optional, name in short) for name in names]
    else:
        import inspect

        parameters = list(inspect.signature(target, eval_str=True).parameters.values())[skip:]
        found = [
            Field(
                each.name,
                Any if each.annotation is each.empty else each.annotation,
                each.default is each.empty,
                place == 0 and each.kind is not each.KEYWORD_ONLY,
            )
            for place, each in enumerate(parameters)
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        ]
    return {field.name.rstrip("_"): field for field in found}


@cache
def _rule(kind: Any) -> Rule:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return lambda reader, node: _annotated(reader, node, parts[1:])
    if origin in (Union, types.UnionType):
        choices = [part for part in parts if part is not type(None)]
        return _rule(choices[0]) if len(choices) == 1 else plain
    if origin is Literal:
        return lambda _, node: _choice(node, parts)
    if origin in (tuple, list):
        return lambda reader, node: _valid(origin, [reader.read(item, parts[0]) for item in items(node)])
    if origin is dict:
        return lambda reader, node: _mapping(reader, node, parts[1])
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return lambda reader, node: (
            found if (found := reader.options(node, fields_of(kind))) is INVALID else kind(**found)
        )
    scalars: dict[Any, Rule] = {str: lambda _, node: text(node), bool: _flag, int: _integer, float: _number}
    return scalars.get(kind, plain)


def _annotated(reader: Reader, node: Node, marks: tuple[Any, ...]) -> Any:
    value = None
    for mark in marks:
        if isinstance(mark, Role):
            value = reader.roles[mark.name](reader, node)
        elif isinstance(mark, Parsed):
            value = mark.parse(text(node) if value is None else value)
    return value


def _valid(make: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    return INVALID if any(value is INVALID for value in values) else make(values)


def _mapping(reader: Reader, node: Node, kind: Any) -> Any:
    entries = [
        (name, value) for name, _, value in reader.entries(node, normalise=False) if not reader.is_empty(value, name)
    ]
    values = [reader.read(value, kind, reader.context + name) for name, value in entries]
    return _valid(lambda _: {name: value for (name, _), value in zip(entries, values, strict=True)}, values)


def _choice(node: Node, choices: tuple[str, ...]) -> str:
    word = text(node).strip().lower()
    if word not in choices and (word := str(_BOOLEANS.get(word, word)).lower()) not in choices:
        raise ValueError(unknown("value", text(node), choices))
    return word


def _flag(_: Reader, node: Node) -> bool:
    if (value := boolean(node)) is None:
        raise ValueError(f"expected true or false, not {_quoted(node)}")
    return value


def _integer(_: Reader, node: Node) -> int:
    if not (isinstance(node.value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", node.value)):
        raise ValueError(f"expected a whole number, not {_quoted(node)}")
    return int(node.value)


def _number(_: Reader, node: Node) -> float:
    try:
        if math.isfinite(value := float(text(node))):
            return value
    except ValueError:
        pass
    raise ValueError(f"expected a number such as 1299.5, not {_quoted(node)}")


def _quoted(node: Node) -> str:
    return repr(node.value[:60]) if isinstance(node.value, str) else describe(node)
