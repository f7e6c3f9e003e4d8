"""Where each value stands in a YAML text, and changes to one value that leave the text around it alone."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import yaml
from msgspec import Struct

from webfresh.config.keys import canonical
from webfresh.config.nodes import LINE_BREAK, MAX_DEPTH, Loader, line_starts, mask_surrogates

_REST_OF_LINE = re.compile("[^\n\r\x85\u2028\u2029]*")
_NO_WRAPPING = 10**9  # a width


class Uneditable(Exception):
    """The message says why."""


class Span(Struct, gc=False):
    """A value, by its offsets in the text."""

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

    def pair(self, name: str) -> tuple["Span", "Span"] | None:
        """The key of this name, however it is spelt, and its value."""
        return next((pair for pair in self.pairs if canonical(pair[0].value) == canonical(name)), None)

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
        style = '"' if LINE_BREAK.search(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(value: Any, *, flow: bool = False) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NO_WRAPPING, default_flow_style=flow
    )


def parse(text: str) -> list[Span]:
    """Each document of a valid text that has no BOM."""
    starts = line_starts(text)
    root = Span("list", 0, 0)
    open_spans = [root]
    event: Any
    for event in yaml.parse(mask_surrogates(text), Loader):
        start = starts[event.start_mark.line] + event.start_mark.column
        end = starts[event.end_mark.line] + event.end_mark.column
        if isinstance(event, yaml.CollectionEndEvent):
            span = open_spans.pop()
            span.end = end
            if not span.is_flow:
                span.end = span.children[-1].end
        elif isinstance(event, yaml.CollectionStartEvent):
            span = Span("list", start, end, is_flow=bool(event.flow_style), tag=event.tag, anchor=event.anchor)
            if isinstance(event, yaml.MappingStartEvent):
                span.kind = "mapping"
            open_spans[-1].children.append(span)
            open_spans.append(span)
            if len(open_spans) > MAX_DEPTH + 2:
                raise Uneditable(f"it is nested more than {MAX_DEPTH} deep")
        elif isinstance(event, yaml.ScalarEvent):
            if event.style in ("|", ">"):
                end = start + len(text[start:end].rstrip("\r\n "))
            span = Span("scalar", start, end, event.value, is_plain=not event.style, tag=event.tag, anchor=event.anchor)
            open_spans[-1].children.append(span)
        elif isinstance(event, yaml.AliasEvent):
            open_spans[-1].children.append(Span("alias", start, end))
    return root.children


def line_start(text: str, at: int) -> int:
    while at and not LINE_BREAK.match(text, at - 1):
        at -= 1
    return at


def line_end(text: str, at: int) -> int:
    match = _REST_OF_LINE.match(text, at)
    assert match
    return match.end()


def next_line(text: str, at: int) -> int:
    match = LINE_BREAK.match(text, line_end(text, at))
    if not match:
        return len(text)
    return match.end()


def end_of_line_above(text: str, at: int) -> int:
    start = line_start(text, at)
    if text.endswith("\r\n", 0, start):
        return start - 2
    return max(start - 1, 0)


def column(text: str, at: int) -> int:
    return at - line_start(text, at)


def newline(text: str) -> str:
    """The line break that this text uses."""
    match = re.search("\r\n|\n|\r", text)
    if not match:
        return "\n"
    return match[0]


def indented(lines: str, width: int, line_break: str) -> str:
    """All but the first line, which goes where the text is put."""
    return lines.rstrip("\n").replace("\n", line_break + " " * width)


def dash_before(text: str, item: Span) -> int:
    """Where the `-` of an item of a block list is."""
    end = item.start
    while end >= 0:
        start = line_start(text, end)
        dash = re.match(r"[ -]*-(?=\s|$)", text[start:end])
        if dash:
            return start + dash.end() - 1
        end = start - 1
    raise Uneditable("its list is written in a way that cannot be edited")


def without_item(text: str, parent: Span, start: int, end: int) -> str:
    """Less a part of a flow collection, and one comma."""
    comma_after = re.compile(r"\s*, *").match(text, end)
    if comma_after:
        return text[:start] + text[comma_after.end() :]
    comma_before = re.compile(r", *\Z").search(text, parent.start, start)
    if comma_before:
        start = comma_before.start()
    return text[:start] + text[end:]


def with_value(text: str, path: Sequence[str], value: Any, line_break: str, *, extend: bool = False) -> str:
    """A text that is one mapping, with the value under these keys set, or removed if it is None.

    With `extend`, the value is a list of items that go after those of the list that is there.
    """
    mapping = next(span for span in parse(text) if span.kind == "mapping")
    name, *rest = path
    pair = mapping.pair(name)
    while rest and pair and pair[1].kind == "mapping":
        mapping = pair[1]
        name, *rest = rest
        pair = mapping.pair(name)
    value = nested(rest, value)
    if pair is None:
        if value is None:
            return text
        return _with_pair(text, mapping, name, value, line_break)
    key, old = pair
    if old.tag == "!include":
        raise Uneditable(f"its {name} comes from {old.value}; edit that file")
    if old.kind == "alias" and (extend or rest):
        raise Uneditable(f"its {name} is an alias")
    if extend and old.kind == "list":
        return _with_items(text, old, value, line_break)
    if not mapping.is_flow:
        return _replaced_in_block(text, mapping, key, old, value, line_break)
    if value is None:
        return without_item(text, mapping, key.start, old.end)
    return text[: key.start] + _inside_brackets({key.value: value}) + text[old.end :]


def nested(path: Sequence[str], value: Any) -> Any:
    for name in reversed(path):
        value = {name: value}
    return value


def _inside_brackets(collection: Any) -> str:
    return dump(collection, flow=True).strip()[1:-1]


def _into_flow(text: str, parent: Span, addition: str) -> str:
    if not parent.children:
        return text[: parent.end - 1] + addition + text[parent.end - 1 :]
    at = parent.children[-1].end
    return f"{text[:at]}, {addition}{text[at:]}"


def _below(text: str, parent: Span, width: int, lines: str, line_break: str) -> str:
    at = line_end(text, parent.end)
    return text[:at] + indented(f"\n{lines}", width, line_break) + text[at:]


def _with_pair(text: str, mapping: Span, name: str, value: Any, line_break: str) -> str:
    if mapping.is_flow:
        return _into_flow(text, mapping, _inside_brackets({name: value}))
    return _below(text, mapping, column(text, mapping.children[0].start), dump({name: value}), line_break)


def _with_items(text: str, items: Span, values: list[Any], line_break: str) -> str:
    if items.is_flow:
        return _into_flow(text, items, _inside_brackets(values))
    return _below(text, items, column(text, dash_before(text, items.children[0])), dump(values), line_break)


def _replaced_in_block(text: str, mapping: Span, key: Span, old: Span, value: Any, line_break: str) -> str:
    """The comments among the old value's lines move above the new one."""
    lines = []
    if value is not None:
        lines = dump({key.value: value}).rstrip("\n").split("\n")
    if len(lines) == 1 and not LINE_BREAK.search(text, key.start, old.end):
        quote = text[old.start : old.start + 1]
        if isinstance(value, str) and quote in ("'", '"') and not LINE_BREAK.search(value):
            quoted = yaml.safe_dump(value, default_style=quote, allow_unicode=True, width=_NO_WRAPPING)
            return text[: old.start] + quoted.rstrip("\n") + text[old.end :]
        return text[: key.start] + lines[0] + text[old.end :]
    end = line_end(text, old.end)
    lines = _comments_around(text, old, key.end, end) + lines
    if lines:
        return text[: key.start] + indented("\n".join(lines), column(text, key.start), line_break) + text[end:]
    if key is mapping.children[0] and len(mapping.pairs) > 1:  # the next key takes its place, which may be after a dash
        return text[: key.start] + text[next_line(text, end) :].lstrip(" ")
    return text[: end_of_line_above(text, key.start)] + text[end:]


def _comments_around(text: str, value: Span, start: int, end: int) -> list[str]:
    gaps = []
    for leaf in value.leaves():
        gaps.append(text[start : leaf.start])
        start = leaf.end
    gaps.append(text[start:end])
    return [comment for gap in gaps for comment in re.findall(f"#{_REST_OF_LINE.pattern}", gap)]
