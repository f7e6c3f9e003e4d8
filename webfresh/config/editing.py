"""Changes a job file or the config file, and leaves the rest of it as it is, byte for byte.

Each edit is made in the text. The result is then read again, and refused unless it says just what was meant.
"""

import contextlib
import json
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from webfresh import mirror
from webfresh.config import spans
from webfresh.config.config_file import config_document
from webfresh.config.jobs import job_nodes
from webfresh.config.keys import canonical
from webfresh.config.nodes import Node, Pairs, Parser, Source
from webfresh.config.spans import Span, Uneditable
from webfresh.config.spans import dump as dump
from webfresh.errors import CheckError, ConfigError
from webfresh.model.state import State

Verify = Callable[[Source], object]  # raises ConfigError for a file that must not be saved
Keys = dict[str, Any]
Changes = Mapping[str, Any]  # None removes a key
Place = tuple[str | None, int, int]  # a job's file, its line, and how many jobs before it begin on that line
_LINE_END = r"[ \t]*(?:\r\n|\n|\r|\Z)"
_COMMENTS = r"(?:[ \t]*(?:#[^\r\n]*)?(?:\r\n|\n|\r))*+"  # lines of them, and blank ones
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_NEAR = 200  # characters before a job in which its document's markers are looked for
# A job that is commented out, or a line for the text editor, is no remark on the job below it.
_NO_REMARK = re.compile(r"#[\s#]*(---|- https?://|(- )?\{?(url|uri|navigate|command|yaml-language-server|vim?):)")


class Conflict(ConfigError):
    """The file is no longer what the edit was made for."""


class Written(NamedTuple):
    """A job as its file has it, with aliases and merges resolved."""

    keys: Keys
    place: Place
    source: Source
    included: frozenset[str]  # the keys whose values come from another file


class _Entry(NamedTuple):
    """Where a job stands in the text."""

    span: Span
    parent: Span | None  # the list that it is an item of
    words: Span | None = None  # the text of several URLs that it is one of


# Reading what is written


def written_jobs(source: Source) -> list[Written]:
    found = []
    seen = Counter[tuple[str | None, int]]()
    for node in job_nodes(Parser().items(source), []):
        values = {canonical(str(key.value)): value for key, value in node.pairs if value.value is not None}
        included = frozenset(name for name, value in values.items() if not _is_from(value, node.source))
        line = node.source.path, node.line
        keys = {name: plain(value) for name, value in values.items()}
        found.append(Written(keys, (*line, seen[line]), node.source, included))
        seen[line] += 1
    return found


def written_setting(config: Source, path: Sequence[str]) -> Any:
    """What the config file has under these keys, or None."""
    node = config_document(Parser(), config)
    for name in path:
        if node:
            node = next((value for key, value in node.pairs if canonical(str(key.value)) == canonical(name)), None)
    if node is None:
        return None
    return plain(node)


def plain(node: Node) -> Any:
    """As JSON would have it. Text becomes a number only if nothing of its spelling is lost."""
    if isinstance(node.value, Pairs):
        return {str(key.value): plain(value) for key, value in node.value}
    if isinstance(node.value, list):
        return [plain(item) for item in node.value]
    if not node.value or not node.is_unquoted:
        return node.value
    if node.value in ("true", "false") or _NUMBER.fullmatch(node.value):
        value = json.loads(node.value)
        if json.dumps(value) == node.value:
            return value
    return node.value


def as_read(keys: Changes) -> Keys:
    """The keys as `written_jobs` will give them once they are saved."""
    (node,) = Parser().documents(Source("keys", None, dump(dict(keys)).encode()))
    return {canonical(name): value for name, value in plain(node).items()}


def _is_from(node: Node, source: Source) -> bool:
    if node.source is not source:
        return False
    if isinstance(node.value, list):
        return all(_is_from(item, source) for item in node.value)
    return all(_is_from(value, source) for _, value in node.pairs)


# The edits


def with_jobs(source: Source, jobs: Sequence[Keys]) -> Source:
    """With these at its end, in the file's own style."""
    documents = [node for node in Parser().documents(source) if node.value is not None]
    dumped = [dump(job) for job in jobs]
    if not documents:
        return _with_lines(source, "---\n".join(dumped))
    dash = _dash_of_open_list(source, documents[-1])
    if dash:
        return _with_lines(source, "".join(dash + spans.indented(job, len(dash), "\n") + "\n" for job in dumped))
    return _with_lines(source, "".join(f"---\n{job}" for job in dumped))


def edited(source: Source, edits: Mapping[Place, Changes | None]) -> Source:
    """With these jobs changed, or for None, removed. Raises `Uneditable`."""
    text = source.text
    line_break = spans.newline(text)
    entries = _entries(source)
    if not edits.keys() <= entries.keys():
        raise Uneditable("it is an alias, or a part of something else")
    meant = []
    for job in reversed(written_jobs(source)):  # from the end, so that the others stay where they are
        changes = edits.get(job.place, {})
        if changes is None:
            text = _without(text, entries[job.place])
        elif changes:
            changes = as_read(changes)
            text = _changed(text, entries[job.place], job.keys, changes, line_break)
            meant.append({name: value for name, value in (job.keys | changes).items() if value is not None})
        else:
            meant.append(job.keys)
    result = source.with_text(text)
    with contextlib.suppress(ConfigError):
        if [job.keys for job in reversed(written_jobs(result))] == meant:
            return result
    if re.search(r"(?<!\S)[&*]\w|<<", source.text):
        raise Uneditable("it shares values through an anchor or a merge")
    raise Uneditable("its layout is too unusual")


def reverted(before: Source, after: Source, now: Source) -> Source:
    """The file as it is `now`, with the jobs put back that an edit removed. Raises `Uneditable`."""
    if now.data == after.data:
        return before
    import difflib

    old, left, lines = (source.text.splitlines(keepends=True) for source in (before, after, now))
    moved = {0: 0}  # where the line that follows each of `left` is now
    for start, start_now, size in difflib.SequenceMatcher(None, left, lines).get_matching_blocks():
        moved |= {start + step: start_now + step for step in range(1, size + 1)}
        moved.setdefault(start, start_now)
    for kind, at, _, start, end in reversed(difflib.SequenceMatcher(None, left, old).get_opcodes()):
        if kind == "insert" and at in moved:
            lines[moved[at] : moved[at]] = old[start:end]
    result = now.with_text("".join(lines))
    with contextlib.suppress(ConfigError):
        if _census(result) + _census(after) == _census(now) + _census(before):
            return result
    raise Uneditable("the lines around it have been changed")


def _census(source: Source) -> Counter[str]:
    return Counter(repr(job.keys) for job in written_jobs(source))


def with_setting(config: Source, path: Sequence[str], value: Any, *, extend: bool = False) -> Source:
    """The config file with the value under these keys set, extended or for None removed. Raises `Uneditable`."""
    text = config.text
    if any(span.kind == "mapping" for span in spans.parse(text)):
        return config.with_text(spans.with_value(text, path, value, spans.newline(text), extend=extend))
    return _with_lines(config, dump(spans.nested(path, value)))


# Saving


def append_jobs(path: str, jobs: Sequence[Keys], verify: Verify) -> None:
    source = Source.open_or_new(path)
    save(source, with_jobs(source, jobs).data, verify)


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
        mirror.write(source.name, data, State())  # with a state, the content is synced before it is renamed
    except CheckError as error:
        raise ConfigError(str(error)) from None
    _sync_folder(os.path.dirname(os.path.realpath(source.name)))


def _sync_folder(folder: str) -> None:
    """So that a rename in it outlasts a power cut. Windows and some file systems cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


# Changes to the text


def _with_lines(source: Source, lines: str) -> Source:
    line_break = spans.newline(source.text)
    return source.with_text(_ended(source.text, line_break) + lines.replace("\n", line_break))


def _ended(text: str, line_break: str) -> str:
    """So that what is added begins on a new line."""
    if text and not text.endswith(("\n", "\r")):
        return text + line_break
    return text


def _dash_of_open_list(source: Source, last: Node) -> str:
    """How an item starts, if the file ends in a block list that can simply go on."""
    if last.source is not source or not isinstance(last.value, list):
        return ""
    first, *rest = source.lines[last.line - 1 :]
    dash = re.match(r" *- ", f"{first} ")
    if not dash or any(line.startswith(("---", "...")) for line in rest):
        return ""
    return dash[0]


def _entries(source: Source) -> dict[Place, _Entry]:
    found = {}
    seen = Counter[int]()
    for document in spans.parse(source.text):
        for entry in _jobs_in(source.text, document, None):
            line = bisect_right(source.line_starts, (entry.words or entry.span).start)
            found[source.path, line, seen[line]] = entry
            seen[line] += 1
    return found


def _jobs_in(text: str, span: Span, parent: Span | None) -> Iterator[_Entry]:
    if span.kind == "list":
        for child in span.children:
            yield from _jobs_in(text, child, span)
    elif span.is_plain and not (span.tag or span.anchor) and len(span.value.split()) > 1:
        for word in re.compile(r"\S+").finditer(text, span.start, span.end):
            yield _Entry(Span("scalar", *word.span(), word[0]), parent, span)
    elif span.children or (span.tag != "!include" and span.value.strip().lower() not in ("", "~", "null")):
        yield _Entry(span, parent)


def _changed(text: str, entry: _Entry, keys: Keys, changes: Keys, line_break: str) -> str:
    """The job is cut out, edited on its own and put back."""
    span, parent, words = entry
    is_flow = bool(parent and parent.is_flow)
    end = span.end
    if not (is_flow or words):
        end = spans.line_end(text, end)
    own = text[span.start : end]
    width = spans.column(text, span.start)
    if span.kind == "scalar":  # a bare URL
        if words and parent:
            raise Uneditable("it shares an item of a list with other URLs")
        own = dump({"url": keys["url"]}, flow=is_flow).strip() + text[span.end : end]
        if parent is None and (words or width):
            return _as_document(text, entry, end, _applied(own, keys, changes, line_break), line_break)
    if span.is_flow or is_flow:
        width = 0  # indentation means nothing there
    own = _applied(" " * width + own, keys, changes, line_break)
    return text[: span.start] + own[width:] + text[end:]


def _as_document(text: str, entry: _Entry, end: int, own: str, line_break: str) -> str:
    """A bare URL that gains keys needs lines of its own, and a `---` between it and other URLs."""
    words = entry.words or entry.span
    marker = f"---{line_break}"
    before = _ended(text[: entry.span.start].rstrip(" \t"), line_break)
    if entry.span.start > words.start:
        before += marker
    after = text[end:]
    if entry.span.end < words.end and not after.lstrip().startswith("---"):
        after = line_break + marker + after.lstrip()
    return before + own + after


def _applied(own: str, keys: Keys, changes: Keys, line_break: str) -> str:
    """Keys are removed last, so that the job is never empty. A list that only grows keeps its lines."""
    for name, value in sorted(changes.items(), key=lambda pair: pair[1] is None):
        old = keys.get(name)
        if value == old:
            continue
        pair = spans.parse(own)[0].pair(name)
        is_list = pair and pair[1].kind == "list"
        if is_list and isinstance(old, list) and isinstance(value, list) and value[: len(old)] == old:
            own = spans.with_value(own, [name], value[len(old) :], line_break, extend=True)
        else:
            own = spans.with_value(own, [name], value, line_break)
    return own


def _without(text: str, entry: _Entry) -> str:
    """The job's comments go with it: those on its lines, right above it, and indented below it."""
    span, parent, words = entry
    if parent and parent.is_flow and not words:
        return spans.without_item(text, parent, span.start, span.end)
    start = span.start
    if parent and not words:
        start = spans.dash_before(text, span)
    first = spans.line_start(text, start)
    lead = text[first:start].strip()
    is_document = not (parent or words)
    follows_another = lead and not (is_document and lead == "---")
    precedes_another = words and text[span.end : spans.line_end(text, span.end)].strip()
    if follows_another or precedes_another:
        return text[:start] + text[span.end :]
    end = spans.next_line(text, span.end)
    while re.compile(f" {{{start - first + 1},}}#").match(text, end):
        end = spans.next_line(text, end)
    after = text[end:]
    if not lead:  # what stands above a `---` may be about the job before
        first = _start_of_remark(text, first, after)
    return _joined(text[:first], after, is_document and not lead)


def _start_of_remark(text: str, job_start: int, after: str) -> int:
    """Where the comment lines begin that stand right above a job, and are about it."""
    own_indent = re.compile(" *").match(text, job_start)
    assert own_indent
    comment = re.compile(f" {{0,{len(own_indent[0])}}}#")
    start = job_start
    while start:
        above = spans.line_start(text, spans.end_of_line_above(text, start))
        if not comment.match(text, above):
            break
        start = above
    if _NO_REMARK.search(text, start, job_start):
        return job_start
    next_has_remark = re.match(rf"\s*(---{_LINE_END}\s*)?( *#.*\n)+(?!---|\.\.\.) *[^\s#]", after)
    if start == 0 and not next_has_remark:  # then it is more likely about the file
        return job_start
    return start


def _joined(before: str, after: str, has_spare_marker: bool) -> str:
    """What stood around a job, less the markers that were its own. YAML takes no `...` that ends nothing."""
    if re.search(r"(?m)^%[A-Z]", before[-_NEAR:]):  # a directive needs its marker
        has_spare_marker = False
    marker = re.search(rf"(?<![^\r\n])---{_LINE_END}\Z", before[-_NEAR:])
    if has_spare_marker and marker:
        before = before.removesuffix(marker[0])
        has_spare_marker = False
    if not re.fullmatch(_COMMENTS, before):
        return before + after
    if has_spare_marker:
        after = re.sub(rf"\A\s*---{_LINE_END}", "", after)
    while ending := re.match(rf"({_COMMENTS})\.\.\.{_LINE_END}", after):
        after = ending[1] + after[ending.end() :]
    return before + after
