"""Changes a job file and leaves the rest of it as it is, byte for byte.

Each edit is made in the text. The result is then read again, and refused unless it says just what was meant.
"""

import codecs
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from webfresh import mirror
from webfresh.config import spans
from webfresh.config.load import flattened
from webfresh.config.nodes import Node, Pairs, Parser, Source
from webfresh.config.plugins import Plugins
from webfresh.config.reader import Reader
from webfresh.config.spans import Span, Uneditable, canonical
from webfresh.config.spans import dump as dump
from webfresh.errors import CheckError, ConfigError

Verify = Callable[[Source], object]  # raises ConfigError for a file that must not be saved
Keys = dict[str, Any]
Changes = Mapping[str, Any]  # None removes a key
Place = tuple[str | None, int, int]  # a job's file, its line, and how many jobs before it begin on that line
_LINE_END = r"[ \t]*(?:\r\n|\n|\r|\Z)"
_COMMENTS = r"(?:[ \t]*(?:#[^\r\n]*)?(?:\r\n|\n|\r))*+"  # lines of them, and blank ones


class Conflict(ConfigError):
    """The file is no longer what the edit was made for."""


class Written(NamedTuple):
    """A job as its file has it, with aliases and merges resolved."""

    keys: Keys
    place: Place
    source: Source
    included: frozenset[str]  # the keys whose values come from another file


class _Entry(NamedTuple):
    span: Span
    parent: Span | None  # the list that it is an item of
    words: Span | None = None  # the text of several URLs that it is one of


def written_jobs(source: Source) -> list[Written]:
    found, seen = [], Counter[tuple[str | None, int]]()
    for node in flattened(Reader({}, Plugins([])), Parser().items(source)):
        assert isinstance(node.value, Pairs)
        keys = {canonical(str(key.value)): value for key, value in node.value if value.value is not None}
        included = frozenset(name for name, value in keys.items() if not _is_from(value, node.source))
        line = node.source.path, node.line
        found.append(
            Written({name: plain(each) for name, each in keys.items()}, (*line, seen[line]), node.source, included)
        )
        seen[line] += 1
    return found


def plain(node: Node) -> Any:
    """As JSON would have it. Text becomes a number only if nothing of its spelling is lost."""
    if isinstance(node.value, Pairs):
        return {str(key.value): plain(value) for key, value in node.value}
    if isinstance(node.value, list):
        return [plain(item) for item in node.value]
    if node.value in ("true", "false") and node.end >= 0:
        return node.value == "true"
    if node.value and node.end >= 0 and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", node.value):
        number = float(node.value) if "." in node.value else int(node.value)
        return number if str(number) == node.value else node.value
    return node.value


def as_read(keys: Changes) -> Keys:
    """The keys as `written_jobs` will give them once they are saved."""
    (node,) = Parser().documents(Source("keys", None, dump(dict(keys)).encode()))
    return {canonical(name): value for name, value in plain(node).items()}


def with_jobs(source: Source, jobs: Sequence[Keys]) -> Source:
    codec, _, text = _text(source)
    documents = [node for node in Parser().documents(source) if node.value is not None]
    dumped = [dump(job) for job in jobs]
    if documents and (dash := _open_list(source, documents[-1])):
        addition = "".join(dash + spans.indented(job, len(dash), "\n") + "\n" for job in dumped)
    else:
        addition = "---\n" * bool(documents) + "---\n".join(dumped)
    if text and not text.endswith(("\n", "\r")):
        addition = "\n" + addition
    return Source(source.name, source.path, source.data + addition.replace("\n", spans.newline(text)).encode(codec))


def append_jobs(path: str, jobs: Sequence[Keys], verify: Verify) -> None:
    source = Source.open_or_new(path)
    save(source, with_jobs(source, jobs).data, verify)


def edited(source: Source, edits: Mapping[Place, Changes | None]) -> Source:
    """With these jobs changed, or for None, removed. Raises `Uneditable`."""
    before = written_jobs(source)
    codec, bom, text = _text(source)
    entries, line_break = _entries(source, text), spans.newline(text)
    if not edits.keys() <= entries.keys():
        raise Uneditable("it is an alias, or a part of something else")
    for job in reversed(before):  # from the end, so that the others stay where they are
        if (changes := edits.get(job.place, {})) is None:
            text = _without(text, entries[job.place])
        elif changes:
            text = _changed(text, entries[job.place], job.keys, changes, line_break)
    result = Source(source.name, source.path, (bom + text).encode(codec))
    wanted = [_with(job.keys, changes) for job in before if (changes := edits.get(job.place, {})) is not None]
    try:
        is_as_meant = [job.keys for job in written_jobs(result)] == wanted
    except ConfigError:
        is_as_meant = False
    if not is_as_meant:
        shares = re.search(r"(?<!\S)[&*]\w|<<", text)
        raise Uneditable("it shares values through an anchor or a merge" if shares else "its layout is too unusual")
    return result


def with_setting(source: Source, path: Sequence[str], value: Any, *, extend: bool = False) -> Source:
    """For the config file. Raises `Uneditable`."""
    codec, bom, text = _text(source)
    line_break = spans.newline(text)
    if any(span.kind == "mapping" for span in spans.parse(text)):
        text = spans.with_value(text, path, value, line_break, extend=extend)
    else:
        for name in reversed(path):
            value = {name: value}
        text += (line_break if text and not text.endswith(("\n", "\r")) else "") + dump(value).replace("\n", line_break)
    return Source(source.name, source.path, (bom + text).encode(codec))


def save(source: Source, data: bytes, verify: Verify | None = None, *, private: bool = False) -> None:
    """Raises `Conflict` if the file no longer holds what `source` does. `private` is for a file that is new."""
    if verify:
        verify(Source(source.name, source.path, data))
    if os.path.isfile(source.name) and Source.open(source.name).data != source.data:
        raise Conflict(f"{source.name} was changed meanwhile, so nothing was saved")
    if private and not os.path.exists(source.name):
        os.makedirs(os.path.dirname(os.path.abspath(source.name)), exist_ok=True)
        os.close(os.open(source.name, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        mirror.write(source.name, data)
    except CheckError as error:
        raise ConfigError(str(error)) from None


def _with(keys: Keys, changes: Changes) -> Keys:
    return {name: value for name, value in (keys | as_read(changes)).items() if value is not None} if changes else keys


def _is_from(node: Node, source: Source) -> bool:
    if node.source is not source or not isinstance(node.value, Pairs | list):
        return node.source is source
    children = [value for _, value in node.value] if isinstance(node.value, Pairs) else node.value
    return all(_is_from(child, source) for child in children)


def _entries(source: Source, text: str) -> dict[Place, _Entry]:
    starts = [0, *(match.end() for match in spans.BREAK.finditer(text))]
    found, seen = {}, Counter[int]()
    for document in spans.parse(text):
        for entry in _jobs_in(text, document, None):
            line = bisect_right(starts, (entry.words or entry.span).start)
            found[source.path, line, seen[line]] = entry
            seen[line] += 1
    return found


def _jobs_in(text: str, span: Span, parent: Span | None) -> Iterator[_Entry]:
    if span.kind == "list":
        for child in span.children:
            yield from _jobs_in(text, child, span)
    elif span.kind == "scalar" and span.is_plain and not (span.tag or span.anchor) and span.value.split()[1:]:
        for word in re.compile(r"\S+").finditer(text, span.start, span.end):
            yield _Entry(Span("scalar", *word.span(), word[0]), parent, span)
    elif span.children or (span.tag != "!include" and span.value.strip().lower() not in ("", "~", "null")):
        yield _Entry(span, parent)


def _changed(text: str, entry: _Entry, keys: Keys, changes: Changes, line_break: str) -> str:
    span, parent, words = entry
    start, is_flow = span.start, bool(parent and parent.is_flow)
    end = span.end if is_flow or words else spans.line_end(text, span.end)
    own, width = text[start:end], spans.column(text, start)
    margin = " " * width  # the job keeps its column while it is edited on its own
    if span.kind == "scalar":
        if words and parent:
            raise Uneditable("it shares an item of a list with other URLs")
        own = dump({"url": keys["url"]}, flow=is_flow).strip() + text[span.end : end]
        if parent is None and (words or width):
            return _as_document(text, entry, end, own, keys, changes, line_break)
    return text[:start] + _applied(margin + own, keys, changes, line_break)[width:] + text[end:]


def _as_document(text: str, entry: _Entry, end: int, own: str, keys: Keys, changes: Changes, line_break: str) -> str:
    """A bare URL that gains keys needs lines of its own, and a `---` between it and other URLs."""
    span, words = entry.span, entry.words or entry.span
    before, after, marker = text[: span.start].rstrip(" \t"), text[end:], f"---{line_break}"
    before += line_break * bool(before and not before.endswith(("\n", "\r"))) + marker * (span.start > words.start)
    if span.end < words.end and not after.lstrip().startswith("---"):
        after = line_break + marker + after.lstrip()
    return before + _applied(own, keys, changes, line_break) + after


def _applied(own: str, keys: Keys, changes: Changes, line_break: str) -> str:
    for name, value in sorted(as_read(changes).items(), key=lambda pair: pair[1] is None):
        old = keys.get(name)
        if value == old:
            continue
        listed = [each for key, each in spans.parse(own)[0].pairs if canonical(key.value) == name]
        extends = listed and listed[0].kind == "list" and isinstance(value, list) and value[: len(old or ())] == old
        own = spans.with_value(
            own, [name], value[len(old or ()) :] if extends else value, line_break, extend=bool(extends)
        )
    return own


def _without(text: str, entry: _Entry) -> str:
    """The comments on the job's own lines go with it. Those above it stay, since they may head several."""
    span, parent, words = entry
    if parent and parent.is_flow and not words:
        return spans.without_item(text, parent, span.start, span.end)
    start = spans.dash_before(text, span) if parent and not words else span.start
    first, end = spans.line_start(text, start), spans.line_end(text, span.end)
    lead, is_document = text[first:start].strip(), not (parent or words)
    if (lead and not (is_document and lead == "---")) or (words and text[span.end : end].strip()):
        return text[:start] + text[span.end :]
    return _joined(text[:first], text[spans.next_line(text, end) :], is_document and not lead)


def _joined(before: str, after: str, has_spare_marker: bool) -> str:
    """What stood around a job, less the markers that were its own. YAML takes no `...` that ends nothing."""
    has_spare_marker = has_spare_marker and not re.search(r"(?m)^%[A-Z]", before[-200:])  # a directive needs one
    if has_spare_marker and (found := re.search(rf"(?<![^\r\n])---{_LINE_END}\Z", before[-200:])):
        before, has_spare_marker = before[: -len(found[0])], False
    if not re.fullmatch(_COMMENTS, before):
        return before + after
    after = re.sub(rf"\A\s*---{_LINE_END}", "", after) if has_spare_marker else after
    while ending := re.match(rf"({_COMMENTS})\.\.\.{_LINE_END}", after):
        after = ending[1] + after[ending.end() :]
    return before + after


def _open_list(source: Source, last: Node) -> str:
    """How an item starts, if the file ends in a block list that can simply go on."""
    if last.source is not source:
        return ""
    first, *rest = source.lines[last.line - 1 :]
    dash = re.match(r" *- ", f"{first} ")
    is_open = isinstance(last.value, list) and not any(line.startswith(("---", "...")) for line in rest)
    return dash[0] if dash and is_open else ""


def _text(source: Source) -> tuple[str, str, str]:
    """The codec, the BOM and the rest. The encodings that YAML allows are told apart by their first bytes."""
    codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(source.data[:2], "utf-8")
    text = source.data.decode(codec, "replace")
    return codec, "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
