"""One line for each change, made once and shown everywhere."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, islice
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
_QUOTE = 48  # characters of each side of a replacement
_LONG_QUOTE = 100  # of a text that has come or gone
_SHORT_LINE = 80  # characters. Such a line may be a date stamp, or a name and its value.
_NEAR = 200  # characters before an edit, in which its label is looked for
_LEAST_MOVED = 3  # lines, from which a list counts as sorted anew
_MOST_TITLES = 3
_TITLES_SIZE = 50  # characters, after which no further title is named
_READ_LINES = 60  # of each side; past these, or this many characters, lines are counted and not read
_READ_SIZE = 60_000
_EXCERPT = 2000  # characters around the first difference of a longer line
_HEADED_HUNKS = 1000
_ADDRESS = ("http://", "https://", "!http")  # how a link or a picture with no words begins
_LABEL_WORDS = 5
_SHORT_VALUE = 24  # characters. So few say little without their label.
_LOOSE_ENDS = " .,;:)-–—*"  # of the sentence before an insertion
_STATES = {  # as `content` marks them: what to say when the mark comes, and when it goes
    "~~": ("Struck out", "No longer struck out"),
    "(disabled)": ("Now disabled", "Now enabled"),
}
_STATES_HEADING = "## (states)"
_HIDDEN = "Hidden: "
_KEY = re.compile(r"""(?:^|[{,])\s*"?(\w[\w .-]{0,30})"?: *"?$""")
_WORD_PART = rf"""[^\s"“”()\[\]{{}},;|、。，{words.UNSPACED}]{{0,20}}"""


class _Edit(NamedTuple):
    words: str
    heading: str = ""
    is_minor: bool = False  # in white space, a link's address or a date stamp: named only if there is nothing else
    is_slight: bool = False  # a word or two, or what has gone: as a list moves on, what has come says more


def described(change: Change, old: str, new: str, job: Job, content_type: str = "") -> Change:
    """The change between these two texts, with its summary and what else a reader's diff needs of them."""
    how = job.comparison
    kind = filters.result_of(how.filters)
    is_figure = kind in ("figure", "price")
    if change.hunks and not change.entries and change.layout != "verbatim":
        keeps_context = how.contextlines is not None
        if how.differ and how.differ.options.get("context_lines") is not None:
            keeps_context = True
        change = replace(change, keeps_context=keeps_context, is_price=kind == "price")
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
    if change.entries:
        return one_line(_of_entries(change.entries), LONGEST)
    return one_line(_of_lines(change), LONGEST)


def dialect_of(job: Job, text: str, content_type: str) -> Dialect | None:
    """None if the text is no Markdown. `content_type` is that of the body which it was made from."""
    if job.alerts.monospace:
        return None
    for call in job.comparison.filters:
        if call.name == "content":
            if content_type.startswith("application/") and "html" not in content_type:  # a document
                return "commonmark"
            return "page"
        if call.name == "html2text":
            if call.options.get("method", "html2text") in ("html2text", "pyhtml2text"):
                return "html2text"
            return None
    if text[:100].lstrip().startswith(("<", "{", '["', "[{", "[\n")):
        return None
    if job.location.lower().endswith(".md") or "](http" in text[:100_000]:
        return "commonmark"
    return None


def _with_headings(hunks: list[Hunk], new: str) -> list[Hunk]:
    lines = split(new)
    found = []
    heading = ""
    searched = 0
    for hunk in hunks[:_HEADED_HUNKS]:
        heading = next(filter(edits.is_heading, reversed(lines[searched : hunk.new_start])), heading)
        searched = hunk.new_start
        found.append(replace(hunk, heading=heading[:1000]))
    return found + hunks[_HEADED_HUNKS:]


def _of_entries(entries: list[Entry]) -> str:
    kinds: dict[str, list[Entry]] = {"new": [], "updated": [], "removed": []}
    for entry in entries:
        kinds[_kind(entry)].append(entry)
    titles: list[str] = []
    for entry in islice(chain(*kinds.values()), _MOST_TITLES):
        if sum(map(len, titles)) < _TITLES_SIZE:
            titles.append(_part(entry.title or entry.link or entry.summary or "(no title)", 70))
    if len(entries) > len(titles):
        titles.append("…")
    counts = ", ".join(f"{len(each):,} {kind}" for kind, each in kinds.items() if each)
    return f"{counts}: {', '.join(titles)}"


def _kind(entry: Entry) -> str:
    if entry.removed:
        return "removed"
    if entry.updated:
        return "updated"
    return "new"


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
    hunks, is_whole = _sample(_without_moves(change, set(removed), set(added)))
    found = [edit for hunk in hunks for edit in _edits(change, hunk, is_whole)]
    if not found:  # the words of another program
        printed = (line[1:] for hunk in change.hunks for line in hunk.lines if line[1:].strip())
        return one_line(next(printed, ""), 100)
    edit = min(found, key=lambda each: (each.is_minor, each.is_slight, -len(each.words)))
    heading = one_line(edits.plain(edit.heading, change.dialect), 50).rstrip(":")
    told = edit.words
    if re.fullmatch(r"\([a-z-]+\)", heading):  # a part that `content` set aside
        told += f" {heading}"
    elif heading:
        told += f" under {isolated(heading)}"
    if is_whole and len(found) == 1:
        return told
    if is_whole:
        return f"{told}, and {plural(len(found) - 1, 'more edit')}"
    if change.layout == "verbatim":
        return f"{told}, and {plural(sum(len(hunk.lines) for hunk in change.hunks) - 1, 'more line')}"
    return f"{told}, and more: {plural(len(added), 'line')} added, {len(removed):,} removed"


def _without_moves(change: Change, removed: set[str], added: set[str]) -> Change:
    """In a list that is sorted anew, a line would seem to have become the one that took its place."""
    moved = removed & added
    if change.layout == "verbatim" or len(moved) < _LEAST_MOVED or removed == added:
        return change
    hunks = []
    for hunk in change.hunks:
        lines = []
        for line in hunk.lines:
            if line[0] not in "+-" or line[1:] not in moved:
                lines.append(line)
            elif line[0] == "+":
                lines.append(f" {line[1:]}")
        if any(line[0] != " " for line in lines):
            hunks.append(replace(hunk, lines=lines))
    return replace(change, hunks=hunks)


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
    lines = [sign + text for sign, text in (("-", old), ("+", new)) if text]
    marked = (line for hunk in change.hunks for line in hunk.lines if line[:1] in ("-", "+"))
    is_all = len(list(islice(marked, 3))) == len(lines) and max(len(old), len(new)) < _EXCERPT
    return [replace(hunks[0], lines=lines)], is_all


def _edits(change: Change, hunk: Hunk, is_whole: bool) -> Iterator[_Edit]:
    shown = hunk
    if change.layout != "verbatim":
        shown = replace(hunk, lines=list(map(_without_long_context, hunk.lines)))
    above = ""
    for sign, group in groupby(edits.lines(change, shown), lambda line: line.sign.replace("-", "+")):
        run = list(group)
        if sign == " ":
            above = ""
            if run[-1].spans and "b" not in run[-1].spans[0].tags:
                above = run[-1].text
        elif sign == "!":
            for line in run:
                yield from _of_edited_line(line, above, change.dialect == "page")
                above = ""
        elif sign == "+" and change.layout == "verbatim":
            yield from (_Edit(f"{_verb(line.sign == '+')} {one_line(line.text, 90)}") for line in run)
        elif sign == "+":
            yield _of_block(run, is_whole)
        elif sign == "\\" and hunk.lines[0][0] != "\\":  # the remark on the last newline
            yield _Edit("White space changed", is_minor=True)


def _without_long_context(line: str) -> str:
    """To render it would be most of the work."""
    if line[0] != " " or len(line) < _QUOTE or edits.is_heading(line[1:]):
        return line
    return " "


def _verb(has_come: bool) -> str:
    if has_come:
        return "Added"
    return "Removed"


def _of_block(lines: list[edits.Line], is_whole: bool) -> _Edit:
    """Lines that came, went, or took the place of others."""
    old, new = ([line for line in lines if line.sign == sign and line.text.strip("•| \t")] for sign in "-+")
    if not (old or new):
        return _Edit("White space changed", lines[0].heading, is_minor=True)
    side = new or old
    shown = _most_telling(side)
    heading = side[0].heading
    if _is_heading(shown):  # the heading above is then that of its neighbour
        heading = ""
    is_address = shown.text.startswith(_ADDRESS)
    if heading == _STATES_HEADING and (old or new)[0].text.startswith(_HIDDEN):
        return _Edit(_of_hiding(old, new), heading)
    if len(old) == len(new) == 1 and len(old[0].text) <= _QUOTE:
        return _Edit(f"{_quoted(old[0].text)} → {_quoted(shown.text, _SHORT_LINE)}", heading, is_address)
    verb = _verb(bool(new))
    if old and new:
        verb = "Now"
    elif is_whole and len(side) > 1:
        verb += f" {len(side)} lines:"
    return _Edit(f"{verb} {_quoted(shown.text, _LONG_QUOTE)}", heading, is_address, is_slight=not new)


def _of_hiding(old: list[edits.Line], new: list[edits.Line]) -> str:
    if old:
        return f"Now shown: {_quoted(old[0].text.removeprefix(_HIDDEN), _LONG_QUOTE)}"
    return f"Now hidden: {_quoted(new[0].text.removeprefix(_HIDDEN), _LONG_QUOTE)}"


def _is_heading(line: edits.Line) -> bool:
    return all("b" in span.tags for span in line.spans)


def _most_telling(lines: list[edits.Line]) -> edits.Line:
    """A title, or else the first line with words. An entry may begin with its date or its picture."""
    worded = [line for line in lines[:_LABEL_WORDS] if re.search(r"[^\W\d]{4}", line.text)]
    worded = [line for line in worded if not line.text.startswith((*_ADDRESS, "!["))] or lines
    return next(filter(_is_heading, worded), worded[0])


def _of_edited_line(line: edits.Line, above: str, is_page: bool) -> list[_Edit]:
    old, new = ("".join(span.text for span in line.spans if span.sign != sign) for sign in "+-")
    heading = line.heading
    if _is_heading(line):
        heading = ""
    if heading == _STATES_HEADING and old.startswith(_HIDDEN):
        return [_Edit(f"Now shown: {_quoted(old.removeprefix(_HIDDEN), _LONG_QUOTE)}", heading)]
    for mark, (has_come, has_gone) in _STATES.items():
        if is_page and old.count(mark) != new.count(mark) and _without(mark, old) == _without(mark, new):
            verb = has_gone
            if new.count(mark) > old.count(mark):
                verb = has_come
            return [_Edit(f"{verb}: {_quoted(_without(mark, new), _LONG_QUOTE)}", heading)]
    found = [edit._replace(heading=heading) for edit in _within(line, above)]
    if line.text.startswith(_ADDRESS):
        return [edit._replace(is_minor=True) for edit in found]
    is_reworded = sum(not edit.is_minor for edit in found) > 1 and not re.search(r"\d|\|", old + new)
    if is_reworded and max(len(old), len(new)) <= _QUOTE:  # its scraps say less than the whole line
        words = [span for span in line.spans if span.tags != edits.ADDRESS]
        old, new = ("".join(span.text for span in words if span.sign != sign) for sign in "+-")
        return [_Edit(f"{_quoted(old)} → {_quoted(new)}", heading)]
    return found


def _without(mark: str, text: str) -> str:
    return " ".join(text.replace(mark, "").lstrip("* ").split())


class _Stretch(NamedTuple):
    """What has changed at one place of a line, and the new words around it."""

    old: str
    new: str
    start: str  # all of the line before it, or its last `_NEAR` characters
    before: str  # what has stayed next to it
    after: str


def _within(line: edits.Line, above: str) -> Iterator[_Edit]:
    runs = [list(run) for _, run in groupby(line.spans, lambda span: span.sign == " ")]
    is_stamp = len(line.text) < _SHORT_LINE and bool(re.search(r"\b20[0-9]{2}\b", line.text))
    texts = ["".join(span.text for span in run if span.sign != "-") for run in runs]
    row = ""
    if texts[0].startswith("|") and runs[0][0].sign == " " and texts[0].count("|") > 1:
        row = next(filter(str.strip, texts[0].split("|")[:-1]), "")
    for at, run in enumerate(runs):
        if run[0].sign == " ":
            continue
        old, new = ("".join(span.text for span in run if span.sign == sign) for sign in "-+")
        before = "".join(texts[max(at - 1, 0) : at])[-_NEAR:]
        after = "".join(texts[at + 1 : at + 2])
        is_value = before.endswith(": ") and at == 1 and not after.strip(",") and len(before) < _SHORT_LINE
        if old.split() == new.split():
            yield _Edit("White space changed", is_minor=True)
        elif all(span.tags == edits.ADDRESS for span in run):
            yield _Edit(_of_link(line), is_minor=True)
        elif is_value and old and new:
            name = before.replace('"', "").strip("• ")
            yield _Edit(f"{isolated(name)} {_part(old)} → {_part(new)}", is_minor=is_stamp)
        elif old.strip() and new.strip():
            stretch = _Stretch(old, new, "".join(texts[:at])[-_NEAR:], before, after)
            yield _Edit(_of_replacement(stretch, row, above), is_minor=is_stamp)
        else:
            yield _of_insertion(old, new, before, row)


def _of_replacement(stretch: _Stretch, row: str, above: str) -> str:
    """It takes in the rest of its word, so that $10 keeps its sign and a date is whole."""
    old, new, _, before, after = stretch
    key = _KEY.search(before)
    if key:
        label, start = key[1], ""
    else:
        label, start = row, _word_part(before[::-1])[::-1]
    end = _word_part(after).rstrip(".:!?")
    if not label and re.search(r"\d", old + new) and len(new) <= _SHORT_VALUE:
        label = _last_words(stretch.start.removesuffix(start))
        end += _first_words(after.removeprefix(end))
        if not (before.strip("• ") or after.strip()):
            label = above
    return _labelled(label, f"{_quoted(start + old + end)} → {_quoted(start + new + end)}")


def _of_insertion(old: str, new: str, before: str, row: str) -> _Edit:
    """Words that have come into a line, or have gone from it."""
    text = new.strip() or old.strip()
    has_words = bool(re.search(r"\w", text))
    is_short = len(text) <= _SHORT_VALUE
    if has_words and not is_short:
        text = text.lstrip(_LOOSE_ENDS)
    told = f"{_verb(bool(new.strip()))} {_quoted(text, _LONG_QUOTE)}"
    if is_short and re.search(r"\w", _last_words(before)):
        told += f" after {_quoted(_last_words(before))}"
    return _Edit(_labelled(row, told), is_minor=not has_words, is_slight=is_short)


def _of_link(line: edits.Line) -> str:
    """With its words, and the name of what it now leads to."""
    link = next((span for span in line.spans if span.href), None)
    address = "".join(span.text for span in line.spans if span.tags == edits.ADDRESS and span.sign != "-")
    name = address.strip(" ()").partition("?")[0].rstrip("/").rpartition("/")[2]
    if not (link and name) or address.count(" (") > 1:
        return "A link changed"
    if line.heading == "## (pictures)":
        return f"The picture {_quoted(link.text.strip('![]'))} is now {_part(name)}"
    label = link.text.strip("![]")
    if " " not in label:  # as "here" is
        before = "".join(span.text for span in line.spans[: line.spans.index(link)])
        label = f"{_last_words(before)} {label}"
    return f"The link {_quoted(label)} now leads to {_part(name)}"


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
    return _start_of(r"(?: [^\W\d]+\b){1,2}(?!\s)| [^\W\d]{4,}", text)


def _word_part(text: str) -> str:
    return _start_of(_WORD_PART, text)


def _start_of(pattern: str, text: str) -> str:
    match = re.match(pattern, text)
    if not match:
        return ""
    return match[0]


def _quoted(text: str, limit: int = _QUOTE) -> str:
    words = re.sub(r"!\[([^][]*)\]", r"\1", text[: 10 * limit])  # `content` gives an image as its description alone
    words = re.sub(r"(?: ?\|)+ ", " · ", words.strip("•| \t"))  # the cells of a row
    return f'"{_part(words, limit)}"'


def _part(text: str, limit: int = _QUOTE) -> str:
    return isolated(one_line(text, limit))
