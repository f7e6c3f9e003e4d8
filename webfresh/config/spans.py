"""Where each value stands in a YAML text, and changes to one value that leave the text around it alone."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import yaml
from msgspec import Struct

from webfresh.config.keys import ALIASES
from webfresh.config.nodes import MAX_DEPTH
from webfresh.model.values import normal

BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_REST_OF_LINE = re.compile("[^\n\r\x85\u2028\u2029]*")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Uneditable(Exception):
    """The message says why."""


class Span(Struct, gc=False):
    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int  # at its anchor or tag, if it has one
    end: int  # after its last value; comments that follow are not part of it
    value: str = ""
    children: list["Span"] = []  # of a mapping, keys and values in turn
    is_flow: bool = False
    is_plain: bool = False  # a scalar without quotes
    tag: str | None = None
    anchor: str | None = None

    @property
    def pairs(self) -> list[tuple["Span", "Span"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def leaves(self) -> Iterator["Span"]:
        if self.kind in ("scalar", "alias"):
            yield self
        for child in self.children:
            yield from child.leaves()


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # as people write lists

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Always on one line, so that it can be indented at will."""
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if BREAK.search(data) else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def canonical(key: str) -> str:
    """One spelling for a job's key and its aliases."""
    return ALIASES.get(normal(key), normal(key))


def dump(value: Any, *, flow: bool = False) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9, default_flow_style=flow)


def parse(text: str) -> list[Span]:
    """Each document of a valid text that has no BOM."""
    starts = [0, *(match.end() for match in BREAK.finditer(text)), len(text)]
    root = Span("list", 0, 0)
    open_spans = [root]
    for event in yaml.parse(text, _Loader):
        first: Any = event.start_mark
        last: Any = event.end_mark
        start, end = starts[first.line] + first.column, starts[last.line] + last.column
        if isinstance(event, yaml.CollectionEndEvent):
            span = open_spans.pop()
            span.end = end if span.is_flow else span.children[-1].end
        elif isinstance(event, yaml.CollectionStartEvent):
            kind: Any = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
            span = Span(kind, start, end, is_flow=bool(event.flow_style), tag=event.tag, anchor=event.anchor)
            open_spans[-1].children.append(span)
            open_spans.append(span)
            if len(open_spans) > MAX_DEPTH + 2:
                raise Uneditable(f"it is nested more than {MAX_DEPTH} deep")
        elif isinstance(event, yaml.ScalarEvent):
            end = start + len(text[start:end].rstrip("\r\n ")) if event.style in ("|", ">") else end
            span = Span("scalar", start, end, event.value, is_plain=not event.style, tag=event.tag, anchor=event.anchor)
            open_spans[-1].children.append(span)
        elif isinstance(event, yaml.AliasEvent):
            open_spans[-1].children.append(Span("alias", start, end))
    return root.children


def line_start(text: str, at: int) -> int:
    while at and not BREAK.match(text, at - 1):
        at -= 1
    return at


def line_end(text: str, at: int) -> int:
    match = _REST_OF_LINE.match(text, at)
    assert match
    return match.end()


def next_line(text: str, at: int) -> int:
    match = BREAK.match(text, line_end(text, at))
    return match.end() if match else len(text)


def column(text: str, at: int) -> int:
    return at - line_start(text, at)


def newline(text: str) -> str:
    match = re.search("\r\n|\n|\r", text)
    return match[0] if match else "\n"


def indented(lines: str, width: int, line_break: str) -> str:
    """All but the first line, which goes where the text is put."""
    return lines.rstrip("\n").replace("\n", line_break + " " * width)


def dash_before(text: str, item: Span) -> int:
    """Where the `-` of an item of a block list is."""
    end = item.start
    while not (dash := re.match(r"[ -]*-(?=\s|$)", text[(start := line_start(text, end)) : end])):
        if not start:
            raise Uneditable("its list is written in a way that cannot be edited")
        end = start - 1
    return start + dash.end() - 1


def without_item(text: str, parent: Span, start: int, end: int) -> str:
    """Less a part of a flow collection, and one comma."""
    if after := re.compile(r"\s*, *").match(text, end):
        return text[:start] + text[after.end() :]
    before = re.search(r", *\Z", text[parent.start : start])
    return text[: start - len(before[0] if before else "")] + text[end:]


def with_value(text: str, path: Sequence[str], value: Any, line_break: str, *, extend: bool = False) -> str:
    """A text that is one mapping, with the value under these keys set, or removed if it is None.

    With `extend`, the value is a list of items that go after those of the list that is there.
    """
    mapping = next(span for span in parse(text) if span.kind == "mapping")
    for depth, name in enumerate(path, 1):
        pair = next((pair for pair in mapping.pairs if canonical(pair[0].value) == canonical(name)), None)
        if pair and pair[1].tag == "!include":
            raise Uneditable(f"its {name} comes from {pair[1].value}; edit that file")
        if not pair or pair[1].kind != "mapping" or depth == len(path):
            break
        mapping = pair[1]
    for inner in reversed(path[depth:]):
        value = {inner: value}
    if pair is None:
        return text if value is None else _with_pair(text, mapping, name, value, line_break)
    if extend and pair[1].kind == "list":
        return _with_items(text, pair[1], value, line_break)
    if pair[1].kind == "alias" and (extend or path[depth:]):
        raise Uneditable(f"its {name} is an alias")
    return _replaced(text, mapping, *pair, value, line_break)


def _inline(value: Any) -> str:
    return dump([value], flow=True).strip()[1:-1]


def _into_flow(text: str, parent: Span, addition: str) -> str:
    at = parent.children[-1].end if parent.children else parent.end - 1
    return f"{text[:at]}{', ' * bool(parent.children)}{addition}{text[at:]}"


def _below(text: str, parent: Span, width: int, lines: str, line_break: str) -> str:
    at = line_end(text, parent.end)
    return text[:at] + indented(f"\n{lines}", width, line_break) + text[at:]


def _with_pair(text: str, mapping: Span, name: str, value: Any, line_break: str) -> str:
    if mapping.is_flow:
        return _into_flow(text, mapping, _inline({name: value})[1:-1])
    return _below(text, mapping, column(text, mapping.children[0].start), dump({name: value}), line_break)


def _with_items(text: str, items: Span, values: list[Any], line_break: str) -> str:
    if items.is_flow:
        return _into_flow(text, items, _inline(values)[1:-1])
    return _below(text, items, column(text, dash_before(text, items.children[0])), dump(values), line_break)


def _replaced(text: str, mapping: Span, key: Span, old: Span, value: Any, line_break: str) -> str:
    if mapping.is_flow:
        if value is None:
            return without_item(text, mapping, key.start, old.end)
        return text[: key.start] + _inline({key.value: value})[1:-1] + text[old.end :]
    end, width = line_end(text, old.end), column(text, key.start)
    lines = [] if value is None else dump({key.value: value}).rstrip("\n").split("\n")
    if len(lines) == 1 and not BREAK.search(text, key.start, old.end):
        if isinstance(value, str) and text[old.start : old.start + 1] in ("'", '"') and not BREAK.search(value):
            quoted = yaml.safe_dump(value, default_style=text[old.start], allow_unicode=True, width=10**9)
            return text[: old.start] + quoted.rstrip("\n") + text[old.end :]
        return text[: key.start] + lines[0] + text[old.end :]
    edges = [key.end, *(at for leaf in old.leaves() for at in (leaf.start, leaf.end)), end]
    gaps = (text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
    lines[:0] = [comment for gap in gaps for comment in re.findall(f"#{_REST_OF_LINE.pattern}", gap)]
    if lines:
        return text[: key.start] + indented("\n".join(lines), width, line_break) + text[end:]
    if key is not mapping.children[0]:
        return text[: len(text[: line_start(text, key.start)].removesuffix("\n").removesuffix("\r"))] + text[end:]
    return text[: key.start] + text[next_line(text, end) :].lstrip(" ")
