"""Reads nodes as the types that fields and parameters declare, and collects every mistake."""

import contextlib
import json
import math
import os
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Annotated, Any, Literal, NamedTuple, Union
from urllib.parse import quote

import msgspec

from webfresh.config.nodes import Node, Pairs, Source
from webfresh.config.plugins import Plugins
from webfresh.errors import ConfigError
from webfresh.model.values import Parsed, Role, normal

INVALID: Any = object()
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_QUOTED = 60  # characters of a wrong value that a message repeats
_MOST_LISTED = 12  # choices that a message names
_SIMILAR = 0.6  # difflib's ratios
_NEAR_MISS = 0.8

Rule = Callable[["Reader", Node], Any]


class Field(NamedTuple):
    """A key of a struct, or an option of a function."""

    name: str
    type: Any
    required: bool = False
    short: bool = False  # a lone value fills it


class Reader:
    """Turns nodes into values. For one that has a mistake it returns INVALID, and notes it in `problems`."""

    def __init__(self, roles: Mapping[str, Rule], plugins: Plugins) -> None:
        self.roles = roles
        self.plugins = plugins
        self.problems: list[str] = []
        self.secrets: list[tuple[str, str]] = []
        self.needs_variables = True
        self.context = ""  # what each message starts with

    def complain(self, node: Node, message: str) -> Any:
        self.problems.append(f"{node.where}: {self.context}{message}")
        return INVALID

    def read(self, node: Node, kind: Any, name: str = "") -> Any:
        outer = self.context
        if name:
            self.context = f"{name}: "
        try:
            return _rule(kind)(self, node)
        except ValueError as error:
            return self.complain(node, str(error))
        finally:
            self.context = outer

    def entries(self, node: Node, *, normalise: bool = True) -> Iterator[tuple[str, Node, Node]]:
        """The name, key and value of each entry of a mapping."""
        if not isinstance(node.value, Pairs):
            message = f"expected `key: value` lines, not {describe(node)}"
            if isinstance(node.value, str) and ":\xa0" in node.value:
                message += "; it has a no-break space after a colon"
            raise ValueError(message)
        seen: dict[str, Node] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                self.complain(key, f"expected a key, not {describe(key)}")
                continue
            if not normalise:
                name = key.value.strip()
            elif key.value.startswith("_"):  # a remark, as in webchanges
                continue
            else:
                name = normal(key.value)
            if seen.setdefault(name, key) is key:
                yield name, key, value
                continue
            message = f"duplicate key {name!r}, first on line {seen[name].line}"
            if name in ("url", "name"):
                message += "; is a `---` missing between two jobs?"
            self.complain(key, message)

    def is_empty(self, node: Node, name: str) -> bool:
        """Whether a key was left without a value, which counts as leaving it out."""
        if node.value is not None:
            return False
        comment = node.lost_comment()
        if comment:
            self.complain(node, f'YAML reads {comment} as a comment; quote it: {name}: "{comment}"')
        return True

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
        if len(self.problems) > before:
            return INVALID
        missing = [f"`{name}`" for name, field in fields.items() if field.required and field.name not in found]
        if missing:
            return self.complain(node, f"needs {' and '.join(missing)}")
        return found

    def expand(self, text: str, *, in_url: bool = False) -> str:
        """Put in the value of each `${VAR}`, and note it as a secret."""
        if "${" not in text:
            return text

        def value_of(match: re.Match[str]) -> str:
            is_escaped, name = match.groups()
            if is_escaped:
                return match[0][1:]
            try:
                value = variable(name)
            except ValueError:
                if self.needs_variables:
                    raise
                return match[0]
            self.secrets.append((name, value))
            if in_url and _is_in_login_or_query(text[: match.start()], text[match.end() :]):
                return quote(os.fsencode(value), safe="")
            return value

        return _VARIABLE.sub(value_of, text)


def variable(name: str) -> str:
    """From the environment, or else from the file that `NAME_FILE` names, as containers are given secrets."""
    if name in os.environ:
        return os.environ[name].rstrip("\r\n")  # as left by a file of variables saved on Windows
    path = os.environ.get(f"{name}_FILE", "").strip()
    if not path:
        raise ValueError(f"the environment variable {name} is not set, nor is {name}_FILE")
    try:
        return Source.open(path).text.rstrip("\r\n")
    except ConfigError as error:
        raise ValueError(f"{name}_FILE: {error}") from None


def _is_in_login_or_query(before: str, after: str) -> bool:
    is_in_login = re.search(r"://[^/?#@]*$", before) and re.match(r"[^/?#]*@", after)
    return bool(is_in_login or re.search(r"\?.*=$", before))


def describe(node: Node) -> str:
    """The shape of a value; not the value, which may be a secret."""
    shapes: dict[type, str] = {Pairs: "`key: value` lines", list: "a list", str: "a single value"}
    return shapes.get(type(node.value), "nothing")


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    import difflib

    message = f"unknown {what} {name[:_QUOTED]!r}"
    choices = sorted(known)
    close = difflib.get_close_matches(name[:_QUOTED], choices, 1, _SIMILAR)
    if not close and len(name) > 2:
        close = [each for each in choices if name.casefold() in each.casefold()]
    if close:
        return f"{message}; did you mean {close[0]!r}?"
    if 0 < len(choices) <= _MOST_LISTED:
        return f"{message}; expected {', '.join(choices)}"
    return message


def unknown_or_hooked(what: str, name: str, known: list[str]) -> str:
    """For a filter or a channel. Only a near miss is surely a typo, and no name from a hooks file."""
    import difflib

    message = unknown(what, name, known)
    if difflib.get_close_matches(name[:_QUOTED], known, 1, _NEAR_MISS):
        return message
    advice = "it comes from a hooks.py, name that file with --hooks"
    if message.endswith("?"):
        return f"{message} If {advice}"
    return f"{message}; if {advice}"


def text(node: Node) -> str:
    if isinstance(node.value, str):
        return node.value
    if node.value is None:
        raise ValueError("expected text, not nothing")
    raise ValueError(f"expected text, not {describe(node)}; put it in quotes")


def boolean(node: Node) -> bool | None:
    """None if the value is something else."""
    if not isinstance(node.value, str):
        return None
    return _BOOLEANS.get(node.value.strip().lower())


def is_switched_off(node: Node) -> bool:
    """Whether a job or a channel has `enabled: false`."""
    return any(boolean(value) is False and normal(str(key.value)) == "enabled" for key, value in node.pairs)


def items(node: Node) -> list[Node]:
    """The items of a list, less the empty ones. A lone value is a list of one."""
    found = node.value if isinstance(node.value, list) else [node]
    return [item for item in found if item.value is not None or item.lost_comment()]


def all_valid(values: list[Any]) -> Any:
    """The values as a tuple, or INVALID if one of them is."""
    if any(value is INVALID for value in values):
        return INVALID
    return tuple(values)


def plain(reader: Reader, node: Node, convert: Callable[[str], str] = str) -> Any:
    """A value of any shape, typed as JSON would have it."""
    if isinstance(node.value, Pairs):
        return {name: plain(reader, value, convert) for name, _, value in reader.entries(node, normalise=False)}
    if isinstance(node.value, list):
        return [plain(reader, item, convert) for item in node.value]
    if not node.value:
        return node.value
    if node.is_unquoted and node.value.lower() in ("true", "false"):
        return boolean(node)
    if node.is_unquoted and _JSON_NUMBER.fullmatch(node.value):
        return json.loads(node.value)
    return convert(node.value)


@cache
def fields_of(target: Any, skip: int = 0) -> dict[str, Field]:
    """The keys of a Struct, or the options of a function after its first `skip` parameters."""
    if isinstance(target, type):
        found = _fields_of_struct(target)
    else:
        found = _fields_of_function(target, skip)
    return {field.name.rstrip("_"): field for field in found}


def _fields_of_struct(struct: Any) -> Iterator[Field]:
    hints = typing.get_type_hints(struct, include_extras=True)
    names = struct.__struct_fields__
    defaults = dict(zip(reversed(names), reversed(struct.__struct_defaults__), strict=False))
    for name in names:
        is_required = defaults.get(name, msgspec.NODEFAULT) is msgspec.NODEFAULT
        yield Field(name, hints[name], is_required, short=is_required and name in struct.__match_args__[:1])


def _fields_of_function(function: Callable[..., Any], skip: int) -> Iterator[Field]:
    import inspect

    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[skip:]
    for place, each in enumerate(parameters):
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            kind = Any if each.annotation is each.empty else each.annotation
            is_short = place == 0 and each.kind is not each.KEYWORD_ONLY
            yield Field(each.name, kind, each.default is each.empty, is_short)


@cache
def _rule(kind: Any) -> Rule:
    """How a value of this type is read."""
    origin = typing.get_origin(kind)
    parts = typing.get_args(kind)
    if origin is Annotated:
        return partial(_annotated, parts[1:])
    if origin in (Union, types.UnionType):
        choices = [part for part in parts if part is not type(None)]
        if len(choices) == 1:
            return _rule(choices[0])
    if origin is Literal:
        return partial(_choice, parts)
    if origin in (tuple, list):
        return partial(_sequence, origin, parts[0])
    if origin is dict:
        return partial(_mapping, parts[1])
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return partial(_struct, kind)
    scalars: dict[Any, Rule] = {str: lambda _, node: text(node), bool: _flag, int: _integer, float: _number}
    return scalars.get(kind, plain)


def _annotated(marks: tuple[Any, ...], reader: Reader, node: Node) -> Any:
    value = None
    for mark in marks:
        if isinstance(mark, Role):
            value = reader.roles[mark.name](reader, node)
        elif isinstance(mark, Parsed):
            if value is None:
                value = text(node)
            value = mark.parse(value)
    return value


def _sequence(make: Callable[[Any], Any], kind: Any, reader: Reader, node: Node) -> Any:
    values = all_valid([reader.read(item, kind) for item in items(node)])
    if values is INVALID:
        return INVALID
    return make(values)


def _mapping(kind: Any, reader: Reader, node: Node) -> Any:
    values = {
        name: reader.read(value, kind, reader.context + name)
        for name, _, value in reader.entries(node, normalise=False)
        if not reader.is_empty(value, name)
    }
    if any(value is INVALID for value in values.values()):
        return INVALID
    return values


def _struct(kind: type, reader: Reader, node: Node) -> Any:
    found = reader.options(node, fields_of(kind))
    if found is INVALID:
        return INVALID
    return kind(**found)


def _choice(choices: tuple[str, ...], _: Reader, node: Node) -> str:
    word = text(node).strip().lower()
    for spelling in (word, str(_BOOLEANS.get(word, word)).lower()):
        if spelling in choices:
            return spelling
    raise ValueError(unknown("value", text(node), choices))


def _flag(_: Reader, node: Node) -> bool:
    value = boolean(node)
    if value is None:
        raise ValueError(f"expected true or false, not {_quoted(node)}")
    return value


def _integer(_: Reader, node: Node) -> int:
    if not (isinstance(node.value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", node.value)):
        raise ValueError(f"expected a whole number, not {_quoted(node)}")
    return int(node.value)


def _number(_: Reader, node: Node) -> float:
    with contextlib.suppress(ValueError):
        value = float(text(node))
        if math.isfinite(value):
            return value
    raise ValueError(f"expected a number such as 1299.5, not {_quoted(node)}")


def _quoted(node: Node) -> str:
    if isinstance(node.value, str):
        return repr(node.value[:_QUOTED])
    return describe(node)
