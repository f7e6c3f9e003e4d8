"""YAML as a tree of text that remembers its lines, within limits of size, depth and expansion."""

import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import yaml
from msgspec import Struct

from webfresh.errors import ConfigError
from webfresh.util.text import decode, human_size, read_at_most

MAX_BYTES = 100_000_000
MAX_DEPTH = 50
MAX_ALIAS = 100_000  # values behind one alias
MAX_EXPANSION = 20_000_000  # values behind all the aliases and includes of a file

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Source:
    """A file that holds jobs or settings. Values that a program passes in have no path."""

    def __init__(self, name: str, path: str | None = None, data: bytes = b"") -> None:
        self.name, self.path, self.data = name, path, data

    @classmethod
    def open(cls, name: str) -> "Source":
        try:
            with open(name, "rb") as file:
                data = read_at_most(file, MAX_BYTES + 1)
        except OSError as error:
            raise ConfigError(f"{name}: {error.strerror}") from None
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{name}: the file is larger than the limit of {human_size(MAX_BYTES)}")
        return cls(name, os.path.abspath(name), data)

    @classmethod
    def open_or_new(cls, name: str) -> "Source":
        return cls.open(name) if os.path.exists(name) else cls(name, os.path.abspath(name))

    @cached_property
    def lines(self) -> list[str]:
        return re.split("[\n\r\x85\u2028\u2029]", decode(self.data))

    @cached_property
    def others_can_write(self) -> bool:
        if self.path is None:
            return False
        return _is_open_to_others(os.path.realpath(self.path)) or _is_open_to_others(os.path.dirname(self.path))

    def resolve(self, path: str) -> str:
        return os.path.abspath(os.path.join(os.path.dirname(self.path or ""), os.path.expanduser(path)))


class Pairs(tuple[tuple["Node", "Node"], ...]):
    """A mapping, with its duplicate keys still in it."""


class Node(Struct, gc=False):
    value: "str | list[Node] | Pairs | None"
    source: Source
    line: int
    end: int = -1  # the column after a value without quotes, which alone may mean a number or null

    @property
    def where(self) -> str:
        return f"{self.source.name}:{self.line}"

    def lost_comment(self) -> str:
        """A `#word` right after this value, which YAML took for a comment."""
        if self.end < 0 or b"#" not in self.source.data or self.line > len(self.source.lines):
            return ""
        match = re.match(r"\s+(#[^\s#].*)", self.source.lines[self.line - 1][self.end :])
        return match[1].strip() if match else ""


def from_python(value: Any, source: Source, line: int, depth: int = 0) -> Node:
    if depth > MAX_DEPTH:
        raise ConfigError(f"{source.name}:{line}: nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        pairs = (
            (Node(str(key), source, line), from_python(each, source, line, depth + 1)) for key, each in value.items()
        )
        return Node(Pairs(pairs), source, line)
    if isinstance(value, list | tuple):
        return Node([from_python(each, source, line, depth + 1) for each in value], source, line)
    if isinstance(value, bool | int | float):
        return Node(str(value).lower(), source, line, end=0)
    return Node(None if value is None else str(value), source, line)


class Parser:
    """Reads a file and what it includes."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self._including: list[str | None] = []
        self._count = self._expanded = self._deepest = 0

    def items(self, source: Source) -> Iterator[Node]:
        """Each document, or each item of one that is a list: one at a time, as a file may be long."""
        return self._documents(source, 0, unwrap=True)

    def documents(self, source: Source) -> list[Node]:
        return list(self._documents(source, 0, unwrap=False))

    def _documents(self, source: Source, depth: int, *, unwrap: bool) -> Iterator[Node]:
        self.paths += [source.path] if source.path else []
        self._including.append(source.path)
        loader = None
        anchors: dict[str, tuple[Node, int, int]] = {}
        try:
            loader = _Loader(source.data)
            while (event := loader.get_event()) is not None:
                if unwrap and type(event) is yaml.SequenceStartEvent:
                    while type(event := loader.get_event()) is not yaml.SequenceEndEvent:
                        yield self._node(event, loader, source, anchors, depth + 1)
                elif isinstance(event, yaml.NodeEvent):
                    yield self._node(event, loader, source, anchors, depth)
        except yaml.YAMLError as error:
            raise ConfigError(explain(error, source)) from None
        finally:
            self._including.pop()

    def _node(
        self, event: Any, loader: Any, source: Source, anchors: dict[str, tuple[Node, int, int]], depth: int
    ) -> Node:
        kind, line, before = type(event), event.start_mark.line + 1, self._count
        self._count += 1
        if kind is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            return _scalar(event, source, line)
        node = Node(None, source, line)
        if kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise ConfigError(f"{node.where}: this * alias has no & anchor before it; if it is text, quote it")
            known, size, height = anchors[event.anchor]
            self._count += size
            self._admit(node, depth + height, size)
            return known
        outer, self._deepest = self._deepest, depth
        self._admit(node, depth, 0)
        if event.tag == "!include" and kind is yaml.ScalarEvent:
            node = self._include(node, event.value, depth)
        elif event.tag and not re.fullmatch(r"tag:yaml.org,2002:\w+", event.tag):
            raise ConfigError(
                f"{node.where}: a value that starts with ! is a tag, and this one is unknown; if it is text, quote it"
            )
        elif kind is yaml.ScalarEvent:
            node = _scalar(event, source, line)
        else:
            children = []
            while not isinstance(child := loader.get_event(), yaml.CollectionEndEvent):
                children.append(self._node(child, loader, source, anchors, depth + 1))
            node.value = children if kind is yaml.SequenceStartEvent else _pairs(children)
        if event.anchor:
            anchors[event.anchor] = node, self._count - before, self._deepest - depth
        self._deepest = max(outer, self._deepest)
        return node

    def _admit(self, node: Node, depth: int, expansion: int) -> None:
        self._deepest = max(self._deepest, depth)
        self._expanded += expansion
        if depth > MAX_DEPTH:
            raise ConfigError(f"{node.where}: nested more than {MAX_DEPTH} deep")
        if expansion > MAX_ALIAS or self._expanded > MAX_EXPANSION:
            raise ConfigError(
                f"{node.where}: aliases expand past the limit ({MAX_ALIAS:,} values each, {MAX_EXPANSION:,} in all)"
            )

    def _include(self, node: Node, name: str, depth: int) -> Node:
        path = node.source.resolve(name.strip())
        if path in self._including:
            raise ConfigError(f"{node.where}: {name} includes itself")
        self._admit(node, depth + 1, 100)  # opening a file costs as much
        try:
            source = Source.open(os.path.join(os.path.dirname(node.source.name), os.path.expanduser(name.strip())))
        except ConfigError as error:
            raise ConfigError(f"{node.where}: cannot include {error}") from None
        source.others_can_write |= node.source.others_can_write
        found = list(self._documents(source, depth + 1, unwrap=False))
        return found[0] if len(found) == 1 else Node(found, node.source, node.line)


def _scalar(event: Any, source: Source, line: int) -> Node:
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return Node(event.value, source, line)
    end = event.end_mark
    return Node(None if event.value in _NULLS else event.value, source, line, end.column if end.line < line else -1)


def _pairs(children: list[Node]) -> Pairs:
    """A mapping, with what `<<` merges in behind its own keys."""
    pairs = [pair for pair in zip(children[::2], children[1::2], strict=True) if pair[0].value != "<<"]
    if len(pairs) * 2 < len(children):
        for value in (value for key, value in zip(children[::2], children[1::2], strict=True) if key.value == "<<"):
            for merged in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(merged.value, Pairs):
                    raise ConfigError(f"{value.where}: << takes a mapping, or a list of them")
                present = {str(key.value) for key, _ in pairs}
                pairs += [pair for pair in merged.value if str(pair[0].value) not in present]
    return Pairs(pairs)


def explain(error: yaml.YAMLError, source: Source) -> str:
    if isinstance(error, yaml.reader.ReaderError):
        line = source.data.count(b"\n", 0, error.position) + 1
        cause = "a control character" if "control" in error.reason and b"\0" not in source.data else "not UTF-8 text"
        return f"{source.name}:{line}: this is {cause}; save the file as UTF-8"
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    unfinished = "end of stream" in str(error.problem) or re.search("simple key|flow", str(error.context))
    line = marks[-1 if unfinished else 0].line
    text = source.lines[line] if line < len(source.lines) else ""
    if re.match(r" *\t", text):
        hint = "indent with spaces, not tabs"
    elif text.startswith("```"):
        hint = "remove the ``` lines"
    elif "\xa0" in "".join(source.lines[max(line - 1, 0) : line + 1]):
        hint = "replace the no-break space here, or on the line above, with a space"
    elif re.search(r":\s+\*", text) or ("${" in text and "flow" in str(error.context)):
        hint = 'put the value in "quotes"'
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        hint = "put text with backslashes in 'single quotes'"
    else:
        hint = "check the indentation, and quote a value that has `: ` in it or starts with a symbol"
    return f"{source.name}:{line + 1}: not valid YAML ({error.problem}); {hint}"


def _is_open_to_others(path: str) -> bool:
    if sys.platform == "win32":
        return False
    import grp
    import pwd

    try:
        status = os.stat(path)
    except OSError:
        return False
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)) or status.st_mode & stat.S_ISVTX:
        return False  # a pipe, or a folder in which only owners may replace their files
    if status.st_mode & stat.S_IWOTH or (status.st_uid not in (0, os.geteuid()) and stat.S_ISREG(status.st_mode)):
        return True
    if not status.st_mode & stat.S_IWGRP:
        return False
    try:  # many systems give each user a group of their own, and a umask to match
        group, owner = grp.getgrgid(status.st_gid), pwd.getpwuid(status.st_uid).pw_name
    except KeyError:
        return True
    return group.gr_name != owner or owner == "root" or bool(set(group.gr_mem) - {owner})
