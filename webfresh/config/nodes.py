"""YAML as a tree of text that remembers its lines, within limits of size, depth and expansion."""

import codecs
import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import yaml
from msgspec import Struct

from webfresh.errors import ConfigError
from webfresh.util.text import human_size, read_at_most

MAX_BYTES = 100_000_000
MAX_DEPTH = 50
MAX_ALIAS = 100_000  # values behind one alias
MAX_EXPANSION = 20_000_000  # values behind all the aliases and includes of a file
_COST_OF_AN_INCLUDE = 100  # in values

Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as YAML counts lines
BOM = "\ufeff"
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Source:
    """A file that holds jobs or settings. Values that a program passes in have no path."""

    def __init__(self, name: str, path: str | None = None, data: bytes = b"") -> None:
        self.name = name  # as the user gave it, for messages
        self.path = path
        self.data = data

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
        if os.path.exists(name):
            return cls.open(name)
        return cls(name, os.path.abspath(name))

    @property
    def _codec(self) -> str:
        return _UTF_16.get(self.data[:2], "utf-8")

    @cached_property
    def text(self) -> str:
        """Without its BOM."""
        return self.data.decode(self._codec, "replace").removeprefix(BOM)

    def with_text(self, text: str) -> "Source":
        """The same file with another content, in its own encoding."""
        bom = BOM.encode(self._codec)
        if not self.data.startswith(bom):
            bom = b""
        return Source(self.name, self.path, bom + text.encode(self._codec))

    @cached_property
    def lines(self) -> list[str]:
        return LINE_BREAK.split(self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return line_starts(self.text)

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
    """A value as it was typed. What it means depends on the type that it is read as."""

    value: "str | list[Node] | Pairs | None"
    source: Source
    line: int
    end: int = -1  # the column after a value without quotes, which alone may mean a number or null

    @property
    def where(self) -> str:
        return f"{self.source.name}:{self.line}"

    @property
    def is_unquoted(self) -> bool:
        return self.end >= 0

    @property
    def pairs(self) -> Pairs:
        """Empty unless it is a mapping."""
        if isinstance(self.value, Pairs):
            return self.value
        return Pairs()

    def holding(self, value: "str | list[Node] | Pairs | None") -> "Node":
        """Another value, whose mistakes are reported on this one's line."""
        return Node(value, self.source, self.line)

    def lost_comment(self) -> str:
        """A `#word` right after this value, which YAML took for a comment."""
        if not self.is_unquoted or b"#" not in self.source.data or self.line > len(self.source.lines):
            return ""
        match = re.match(r"\s+(#[^\s#].*)", self.source.lines[self.line - 1][self.end :])
        if not match:
            return ""
        return match[1].strip()


def from_python(value: Any, source: Source, line: int, depth: int = 0) -> Node:
    """What a program passes in, as if a file had it on this line."""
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
    if value is None:
        return Node(None, source, line)
    return Node(str(value), source, line)


class _Anchor(NamedTuple):
    node: Node
    size: int  # in values
    height: int


class Parser:
    """Reads a file and what it includes."""

    def __init__(self) -> None:
        self.files: list[Source] = []
        self.is_divisible = True  # whether some of the lines mean the same without the others
        self._including: list[str | None] = []
        self._count = 0
        self._expanded = 0
        self._deepest = 0

    def items(self, source: Source) -> Iterator[Node]:
        """Each document, or each item of one that is a list: one at a time, as a file may be long."""
        return self._documents(source, 0, unwrap=True)

    def documents(self, source: Source) -> list[Node]:
        return list(self._documents(source, 0, unwrap=False))

    def _documents(self, source: Source, depth: int, *, unwrap: bool) -> Iterator[Node]:
        if source.path:
            self.files.append(source)
        self._including.append(source.path)
        anchors: dict[str, _Anchor] = {}
        try:
            loader = Loader(_with_whole_characters(source))
            for event in iter(loader.get_event, None):
                if unwrap and type(event) is yaml.SequenceStartEvent:
                    if event.flow_style:
                        self.is_divisible = False
                    for item in self._children(loader, source, anchors, depth):
                        if isinstance(item.value, list):
                            self.is_divisible = False
                        yield item
                elif isinstance(event, yaml.NodeEvent):
                    yield self._node(event, loader, source, anchors, depth)
        except yaml.YAMLError as error:
            raise ConfigError(explain(error, source)) from None
        finally:
            self._including.pop()

    def _children(self, loader: Any, source: Source, anchors: dict[str, _Anchor], depth: int) -> Iterator[Node]:
        while not isinstance(event := loader.get_event(), yaml.CollectionEndEvent):
            yield self._node(event, loader, source, anchors, depth + 1)

    def _node(self, event: Any, loader: Any, source: Source, anchors: dict[str, _Anchor], depth: int) -> Node:
        kind = type(event)
        line = event.start_mark.line + 1
        count_before = self._count
        self._count += 1
        if kind is yaml.ScalarEvent and event.tag is None and event.anchor is None:
            return _scalar(event, source, line)
        node = Node(None, source, line)
        if kind is yaml.AliasEvent:
            return self._alias(node, anchors.get(event.anchor), depth)
        deepest_before = self._deepest
        self._deepest = depth
        self._admit(node, depth, 0)
        if event.tag == "!include" and kind is yaml.ScalarEvent:
            node = self._include(node, event.value, depth)
        elif event.tag and not re.fullmatch(r"tag:yaml.org,2002:\w+", event.tag):
            raise ConfigError(
                f"{node.where}: a value that starts with ! is a tag, and this one is unknown; if it is text, quote it"
            )
        elif kind is yaml.ScalarEvent:
            node = _scalar(event, source, line)
        elif kind is yaml.SequenceStartEvent:
            node.value = list(self._children(loader, source, anchors, depth))
        else:
            node.value = _pairs(list(self._children(loader, source, anchors, depth)))
        if event.anchor:
            self.is_divisible = False
            anchors[event.anchor] = _Anchor(node, self._count - count_before, self._deepest - depth)
        self._deepest = max(deepest_before, self._deepest)
        return node

    def _alias(self, node: Node, anchor: _Anchor | None, depth: int) -> Node:
        if anchor is None:
            raise ConfigError(f"{node.where}: this * alias has no & anchor before it; if it is text, quote it")
        self._count += anchor.size
        self._admit(node, depth + anchor.height, anchor.size)
        return anchor.node

    def _admit(self, node: Node, depth: int, expansion: int) -> None:
        """Holds the limits."""
        self._deepest = max(self._deepest, depth)
        self._expanded += expansion
        if depth > MAX_DEPTH:
            raise ConfigError(f"{node.where}: nested more than {MAX_DEPTH} deep")
        if expansion > MAX_ALIAS or self._expanded > MAX_EXPANSION:
            raise ConfigError(
                f"{node.where}: aliases expand past the limit ({MAX_ALIAS:,} values each, {MAX_EXPANSION:,} in all)"
            )

    def _include(self, node: Node, name: str, depth: int) -> Node:
        self.is_divisible = False
        if node.source.resolve(name.strip()) in self._including:
            raise ConfigError(f"{node.where}: {name} includes itself")
        self._admit(node, depth + 1, _COST_OF_AN_INCLUDE)
        try:
            source = Source.open(os.path.join(os.path.dirname(node.source.name), os.path.expanduser(name.strip())))
        except ConfigError as error:
            raise ConfigError(f"{node.where}: cannot include {error}") from None
        source.others_can_write |= node.source.others_can_write
        documents = list(self._documents(source, depth + 1, unwrap=False))
        if len(documents) == 1:
            return documents[0]
        return node.holding(documents)


def _scalar(event: Any, source: Source, line: int) -> Node:
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return Node(event.value, source, line)
    node = Node(event.value, source, line)
    if event.value in _NULLS:
        node.value = None
    end = event.end_mark
    if end.line + 1 == line:
        node.end = end.column
    return node


def _pairs(children: list[Node]) -> Pairs:
    """A mapping, with what `<<` merges in behind its own keys."""
    pairs = []
    merged = []
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.value != "<<":
            pairs.append((key, value))
        elif isinstance(value.value, list):
            merged += value.value
        else:
            merged.append(value)
    for mapping in merged:
        if not isinstance(mapping.value, Pairs):
            raise ConfigError(f"{mapping.where}: << takes a mapping, or a list of them")
        present = {str(key.value) for key, _ in pairs}
        pairs += [(key, value) for key, value in mapping.value if str(key.value) not in present]
    return Pairs(pairs)


def line_starts(text: str) -> list[int]:
    """The offset of each line, and last the text's length."""
    return [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]


def mask_surrogates(text: str) -> str:
    """JSON escapes an emoji as two halves, which libyaml refuses. This text has its values in the same places."""
    return _SURROGATE_PAIR.sub(r"\\ufffd\\ufffd", text)


def _with_whole_characters(source: Source) -> bytes | str:
    """The content, with YAML's escape in place of each surrogate pair between double quotes."""
    if b"\\" not in source.data or not _SURROGATE_PAIR.search(source.text):
        return source.data

    def joined(escape: re.Match[str]) -> str:
        if escape[0] == "\\\\":
            return escape[0]
        character = bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be")
        return f"\\U{ord(character):08x}"

    text = source.text
    starts = source.line_starts
    parts = []
    done = 0
    token: Any
    for token in yaml.scan(source.with_text(mask_surrogates(text)).data, Loader):
        if getattr(token, "style", "") == '"':
            start = starts[token.start_mark.line] + token.start_mark.column
            end = starts[token.end_mark.line] + token.end_mark.column
            parts += [text[done:start], re.sub(rf"\\\\|{_SURROGATE_PAIR.pattern}", joined, text[start:end])]
            done = end
    return "".join(parts) + text[done:]


def explain(error: yaml.YAMLError, source: Source) -> str:
    """The parser's complaint, with its line and what to do about it."""
    if isinstance(error, yaml.reader.ReaderError):
        line = source.data.count(b"\n", 0, error.position) + 1
        cause = "not UTF-8 text"
        if "control" in error.reason and b"\0" not in source.data:
            cause = "a control character"
        return f"{source.name}:{line}: this is {cause}; save the file as UTF-8"
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    line = error.problem_mark.line
    is_unfinished = "end of stream" in str(error.problem) or re.search("simple key|flow", str(error.context))
    if is_unfinished and error.context_mark:
        line = error.context_mark.line
    return f"{source.name}:{line + 1}: not valid YAML ({error.problem}); {_hint(error, source.lines, line)}"


def _hint(error: yaml.MarkedYAMLError, lines: list[str], line: int) -> str:
    text = "".join(lines[line : line + 1])
    if re.match(r" *\t", text):
        return "indent with spaces, not tabs"
    if text.startswith("```"):
        return "remove the ``` lines"
    if "\xa0" in "".join(lines[max(line - 1, 0) : line + 1]):
        return "replace the no-break space here, or on the line above, with a space"
    if re.search(r":\s+\*", text) or ("${" in text and "flow" in str(error.context)):
        return 'put the value in "quotes"'
    if "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        return "put text with backslashes in 'single quotes'"
    return "check the indentation, and quote a value that has `: ` in it or starts with a symbol"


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
        group = grp.getgrgid(status.st_gid)
        owner = pwd.getpwuid(status.st_uid).pw_name
    except KeyError:
        return True
    return group.gr_name != owner or owner == "root" or bool(set(group.gr_mem) - {owner})
