"""One line for each change, made once and shown everywhere."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare.diff import amounts, edits, words
from webfresh.compare.diff.unified import hunks as line_hunks
from webfresh.compare.diff.unified import split
from webfresh.model.changes import Change, Dialect, Hunk
from webfresh.model.content import BY_HASH
from webfresh.model.entries import Entry
from webfresh.model.job import Job
from webfresh.util.text import human_size, isolated, one_line, plural

LONGEST = 200
_QUOTE = 48
_READ_LINES = 60  # of each side; past these, or this many characters, lines are counted and not read
_READ_SIZE = 60_000
_EXCERPT = 2000
_HEADED_HUNKS = 1000
_ADDRESS = ("http://", "https://", "!http")  # how a link or a picture with no words begins
_LABEL_WORDS = 5
_SHORT_VALUE = 24  # characters. So few say little without their label.
_KEY = re.compile(r"""(?:^|[{,])\s*"?(\w[\w .-]{0,30})"?: *"?$""")
_WORD_PART = rf"""[^\s"“”()\[\]{{}},;|、。，{words.UNSPACED}]{{0,20}}"""


class _Edit(NamedTuple):
    words: str
    heading: str = ""
    is_minor: bool = False  # in white space, a link's address or a date stamp: named only if there is nothing else
    is_removal: bool = False  # as a list moves on, what has come says more than what has gone


def described(change: Change, old: str, new: str, job: Job, content_type: str = "") -> Change:
    """The change between these two texts, with its summary and what else a reader's diff needs of them."""
    how = job.comparison
    kind = filters.result_of(how.filters)
    is_figure = kind in ("figure", "price")
    if change.hunks and not change.entries and change.layout != "verbatim":
        context = how.differ.options.get("context_lines") if how.differ else None
        change = replace(change, keeps_context=(context, how.contextlines) != (None, None), is_price=kind == "price")
        dialect = dialect_of(job, new, content_type)
        if dialect and not is_figure:
            change = replace(change, markdown=True, dialect=dialect, hunks=_with_headings(change.hunks, new))
    if change.hunks and not how.diff_filters and (is_figure or amounts.are_figures(old, new)):
        change = replace(change, summary=one_line(amounts.summary(old, new), LONGEST))
    elif change.hunks and how.differ and how.differ.name == "command" and not how.diff_filters:
        change = replace(change, summary=summary_of(Change(line_hunks(old, new, 0))))  # its output has no set form
    return replace(change, summary=summary_of(change))


def summary_of(change: Change) -> str:
    """A change that was stored without a summary gets one from its lines."""
    if change.summary:
        return change.summary
    if change.picture:
        return one_line(change.picture.sentence, LONGEST)
    return one_line(_of_entries(change.entries) if change.entries else _of_lines(change), LONGEST)


def dialect_of(job: Job, text: str, content_type: str) -> Dialect | None:
    """None if the text is no Markdown. `content_type` is that of the body which it was made from."""
    if job.alerts.monospace:
        return None
    for call in job.comparison.filters:
        if call.name == "content":
            is_document = content_type.startswith("application/") and "html" not in content_type
            return "commonmark" if is_document else "page"
        if call.name == "html2text":
            return "html2text" if call.options.get("method", "html2text") in ("html2text", "pyhtml2text") else None
    if text[:100].lstrip().startswith(("<", "{", '["', "[{", "[\n")):
        return None
    if job.location.lower().endswith(".md") or "](http" in text[:100_000]:
        return "commonmark"
    return None


def _with_headings(hunks: list[Hunk], new: str) -> list[Hunk]:
    lines, found, heading, searched = split(new), [], "", 0
    for hunk in hunks[:_HEADED_HUNKS]:
        heading = next(filter(edits.is_heading, reversed(lines[searched : hunk.new_start])), heading)
        searched = hunk.new_start
        found.append(replace(hunk, heading=heading[:1000]))
    return found + hunks[_HEADED_HUNKS:]


def _of_entries(entries: list[Entry]) -> str:
    kinds = ["removed" if entry.removed else "updated" if entry.updated else "new" for entry in entries]
    order = [kind for kind in ("new", "updated", "removed") if kind in kinds]
    named = (entry for kind in order for entry, its in zip(entries, kinds, strict=True) if its == kind)
    titles: list[str] = []
    for entry in islice(named, 3):
        if sum(map(len, titles)) < 50:
            titles.append(_part(entry.title or entry.link or entry.summary or "(no title)", 70))
    counts = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in order)
    return f"{counts}: {', '.join(titles + ['…'] * (len(entries) > len(titles)))}"


def _of_lines(change: Change) -> str:
    if change.layout == "verbatim" and change.hunks and not _is_by_path(change.hunks[0].lines[:_READ_LINES]):
        # What diff_filters or a program left of a unified diff.
        kept = [line for line in change.hunks[0].lines if not line.startswith(("--- ", "+++ "))]
        change = Change([Hunk(0, 0, kept)])
    removed, added = change.marked("-"), change.marked("+")
    if len(removed) <= len(added) == 1:
        old, new = "".join(removed), added[0]
        if BY_HASH.fullmatch(new):
            return _of_files(old, new)
        has_label = any(line[0] == " " and line.strip() for hunk in change.hunks for line in hunk.lines)
        figures = amounts.are_figures(old, new) and not has_label and amounts.summary(old, new)
        if figures:
            return figures
    if removed and len(removed) == len(added) and Counter(removed) == Counter(added) and not _has_remark(change):
        return f"{plural(len(added), 'line')} moved"
    hunks, is_whole = _sample(change)
    found = [edit for hunk in hunks for edit in _edits(change, hunk, is_whole)]
    if not found:  # the words of another program
        printed = (line[1:] for hunk in change.hunks for line in hunk.lines if line[1:].strip())
        return one_line(next(printed, ""), 100)
    edit = min(found, key=lambda each: (each.is_minor, each.is_removal, -len(each.words)))
    heading = one_line(edits.plain(edit.heading, change.dialect), 50).rstrip(":")
    told = edit.words
    if re.fullmatch(r"\([a-z-]+\)", heading):  # a part that `content` set aside
        told += f" {heading}"
    elif heading:
        told += f" under {isolated(heading)}"
    if is_whole:
        return told + f", and {plural(len(found) - 1, 'more edit')}" * (len(found) > 1)
    if change.layout == "verbatim":
        return f"{told}, and {plural(sum(len(hunk.lines) for hunk in change.hunks) - 1, 'more line')}"
    return f"{told}, and more: {plural(len(added), 'line')} added, {len(removed):,} removed"


def _is_by_path(lines: list[str]) -> bool:
    return all(edits.VALUE_CHANGE.fullmatch(line) or re.match(r'[-+](?:[^\s"]|"[^"]*")*: \S', line) for line in lines)


def _has_remark(change: Change) -> bool:
    return any(line[0] == "\\" for line in change.hunks[-1].lines)


def _of_files(old: str, new: str) -> str:
    found = filter(None, map(BY_HASH.fullmatch, (old, new)))
    sizes = dict.fromkeys(human_size(int(match[1].replace(",", ""))) for match in found)
    return f"The file changed: {' → '.join(sizes)}"


def _sample(change: Change) -> tuple[list[Hunk], bool]:
    """As much of the change as is quickly read, and whether that is all of it."""
    if change.layout == "verbatim":
        lines = list(islice((line for hunk in change.hunks for line in hunk.lines), _READ_LINES + 1))
        return [Hunk(0, 0, [line[:_READ_SIZE] for line in lines])], len(lines) <= _READ_LINES
    hunks = list(words.trimmed(change.hunks, _READ_LINES, _READ_SIZE))
    if sum(len(line) for each in hunks for line in each.lines if line[0] != " ") < _READ_SIZE:
        return hunks, hunks == change.hunks
    first = next((row for hunk in hunks for row in words.rows(hunk) if row.sign == "!" and (row.old or row.new)), None)
    if first is None:
        return hunks[:1], False
    old, new = words.near_difference(first.old or "", first.new or "", _EXCERPT)
    lines = [f"-{old}"] * bool(old) + [f"+{new}"] * bool(new)
    marked = (line for hunk in change.hunks for line in hunk.lines if line[:1] in ("-", "+"))
    is_all = len(list(islice(marked, 3))) == len(lines) and max(len(old), len(new)) < _EXCERPT
    return [replace(hunks[0], lines=lines)], is_all


def _edits(change: Change, hunk: Hunk, is_whole: bool) -> Iterator[_Edit]:
    # Long context is blanked, except for headings: to render it would be most of the work.
    bare = [line if line[0] != " " or len(line) < _QUOTE or edits.is_heading(line[1:]) else " " for line in hunk.lines]
    lines = edits.lines(change, hunk if change.layout == "verbatim" else replace(hunk, lines=bare))
    above = ""
    for sign, run in groupby(lines, lambda line: "±" if line.sign in "+-" else line.sign):
        if sign == " ":
            last = list(run)[-1]
            above = last.text * ("b" not in last.spans[0].tags) if last.spans else ""
            continue
        if sign == "!":
            for line in run:
                is_address = line.text.startswith(_ADDRESS)
                yield from (edit._replace(is_minor=edit.is_minor or is_address) for edit in _within(line, above))
                above = ""
        elif sign == "±" and change.layout == "verbatim":
            yield from (
                _Edit(f"{'Added' if each.sign == '+' else 'Removed'} {one_line(each.text, 90)}") for each in run
            )
        elif sign == "±":
            yield from _block(list(run), is_whole)
        elif sign == "\\" and hunk.lines[0][0] != "\\":  # the remark on the last newline
            yield _Edit("White space changed", is_minor=True)


def _block(lines: list[edits.Line], is_whole: bool) -> Iterator[_Edit]:
    """Lines that came, went, or took the place of others."""
    old, new = ([line for line in lines if line.sign == sign and line.text.strip("•| \t")] for sign in "-+")
    if not (old or new):
        yield _Edit("White space changed", lines[0].heading, is_minor=True)
        return
    side = new or old
    shown = _most_telling(side)
    heading = side[0].heading
    if _is_heading(shown):  # the heading above is then that of its neighbour
        heading = ""
    is_address = shown.text.startswith(_ADDRESS)
    if len(old) == len(new) == 1 and len(old[0].text) <= _QUOTE:
        yield _Edit(f"{_quoted(old[0].text)} → {_quoted(shown.text, 80)}", heading, is_address)
        return
    verb = "Removed"
    if new:
        verb = "Now" if old else "Added"
    count = f" {len(side)} lines:" * (is_whole and len(side) > 1 and not (old and new))
    yield _Edit(f"{verb}{count} {_quoted(shown.text, 100)}", heading, is_address, is_removal=not new)


def _is_heading(line: edits.Line) -> bool:
    return all("b" in span.tags for span in line.spans)


def _most_telling(lines: list[edits.Line]) -> edits.Line:
    """A title, or else the first line with words. An entry may begin with its date or its picture."""
    worded = [line for line in lines[:_LABEL_WORDS] if re.search(r"[^\W\d]{4}", line.text)]
    worded = [line for line in worded if not line.text.startswith((*_ADDRESS, "!["))] or lines
    return next(filter(_is_heading, worded), worded[0])


def _within(line: edits.Line, above: str) -> Iterator[_Edit]:
    """The edits of one line. Each takes in the rest of its word, so that $10 keeps its sign and a date is whole."""
    runs = [list(run) for _, run in groupby(line.spans, lambda span: span.sign == " ")]
    is_stamp = len(line.text) < 80 and bool(re.search(r"\b20[0-9]{2}\b", line.text))
    texts = ["".join(span.text for span in run if span.sign != "-") for run in runs]
    heading = line.heading * (not _is_heading(line))
    row = ""
    if texts[0].startswith("|") and runs[0][0].sign == " " and texts[0].count("|") > 1:
        row = next(filter(str.strip, texts[0].split("|")[:-1]), "")
    for at, run in enumerate(runs):
        if run[0].sign == " ":
            continue
        old, new = ("".join(span.text for span in run if span.sign == sign) for sign in "-+")
        before, after = texts[at - 1][-200:] if at else "", "".join(texts[at + 1 : at + 2])
        if old.split() == new.split():
            yield _Edit("White space changed", heading, is_minor=True)
        elif all(span.tags == edits.ADDRESS for span in run):
            yield _Edit(_of_link(line), heading, is_minor=True)
        elif before.endswith(": ") and at == 1 and not after.strip(",") and len(before) < 80 and old and new:
            name = before.replace('"', "").strip("• ")
            yield _Edit(f"{isolated(name)} {_part(old)} → {_part(new)}", heading, is_stamp)
        elif old.strip() and new.strip():
            key = _KEY.search(before)
            start = "" if key else _word_part(before[::-1])[::-1]
            end = _word_part(after).rstrip(".:!?")
            label = key[1] if key else row
            if not label and re.search(r"\d", old + new) and len(new) <= _SHORT_VALUE:
                label = _last_words("".join(texts[:at])[-200:].removesuffix(start))
                end += _first_words(after.removeprefix(end))
                if not (before.strip("• ") or after.strip()):
                    label = above
            yield _Edit(
                _labelled(label, " → ".join(_quoted(start + text + end) for text in (old, new))), heading, is_stamp
            )
        else:
            verb, text = ("Added", new) if new.strip() else ("Removed", old)
            told = f"{verb} {_quoted(text, 100)}"
            if len(text) <= _SHORT_VALUE and _last_words(before):
                told += f" after {_quoted(_last_words(before))}"
            yield _Edit(_labelled(row, told), heading, is_minor=not re.search(r"\w", text))


def _of_link(line: edits.Line) -> str:
    """With its words, and the name of what it now leads to."""
    link = next((span for span in line.spans if span.href), None)
    address = "".join(span.text for span in line.spans if span.tags == edits.ADDRESS and span.sign != "-")
    name = address.strip(" ()").partition("?")[0].rstrip("/").rpartition("/")[2]
    if not (link and name) or address.count(" (") > 1:
        return "A link changed"
    return f"The link {_quoted(link.text.strip('![]'))} now leads to {_part(name)}"


def _labelled(label: str, words: str) -> str:
    label = label.strip("•|:([ ")
    if not re.search(r"[^\W\d]", label):
        return words
    return f"{_part(label)}: {words}"


def _last_words(text: str) -> str:
    """Those of its last sentence or cell."""
    return " ".join(re.split(r"[.!?] |[|•]", text)[-1].split()[-_LABEL_WORDS:])


def _first_words(text: str) -> str:
    """The unit or the month after a figure."""
    match = re.match(r"(?: [^\W\d]+\b){1,2}(?!\s)| [^\W\d]{4,}", text)
    return match[0] if match else ""


def _word_part(text: str) -> str:
    match = re.match(_WORD_PART, text)
    return match[0] if match else ""


def _quoted(text: str, limit: int = _QUOTE) -> str:
    words = re.sub(r"!\[([^][]*)\]", r"\1", text[: 10 * limit])  # `content` gives an image as its description alone
    words = re.sub(r"(?: ?\|)+ ", " · ", words.strip("•| \t"))  # the cells of a row
    return f'"{_part(words, limit)}"'


def _part(text: str, limit: int = _QUOTE) -> str:
    return isolated(one_line(text, limit))
