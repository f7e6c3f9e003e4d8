"""Regular expressions for what differs between two texts, each anchored by what does not differ.

A pattern names its anchors and has one group, `(?P<ignore>...)`, for what it hides.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from webfresh.compare.diff.align import common_blocks
from webfresh.model.job import Comparison
from webfresh.util.text import one_line

_MONTH_OR_DAY = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|(?:Nov|Dec)(?:ember)?|(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?)\b"
)
_DATE_PART = rf"(?:{_MONTH_OR_DAY}|[0-9]{{1,4}}(?:st|nd|rd|th)?(?![0-9])|[AaPp][Mm]\b|at\b)"
_DATE_START = (
    rf"(?:[0-9]{{1,2}}\w{{0,2}}\.? )?{_MONTH_OR_DAY}[.,]? (?:[0-9]|{_MONTH_OR_DAY})"
    r"|[0-9]{1,4}(?::|[-/.][0-9]{1,2}[-/.])[0-9]"
)
_AGE = r"(?:[0-9]+|an?) (?:second|minute|hour|day|week|month|year)s?(?= ago)"
_NUMBER = r"\d+(?:[.,'’]\d+|[^\S\n]\d{3}\b)*(?:[^\S\n]?[kKM]\b)?"  # 998, 1,002, 12 998 and 1.1k are one counter
# A date is one token, so that a rule made when its minute changed still holds when its month does.
_TOKEN = re.compile(
    rf"(?P<time>{_AGE})"
    r"|(?P<code>(?=[A-Za-z]*+[0-9])(?=[0-9]*+[A-Za-z]++[0-9])[A-Za-z0-9]{8,}+)"
    rf"|(?P<date>(?={_DATE_START}){_DATE_PART}(?:(?:[-/:T]|[.,]? ?){_DATE_PART}){{1,9}})"
    rf"|(?P<figure>{_NUMBER})|(?P<word>[^\W\d]+)|(?P<other>\s+|.)"
)
_SHAPES = {"time": r"\w+ \w+", "code": "[A-Za-z0-9]+", "figure": _NUMBER}
_WORDS = re.compile(r"[^\W\d_]{2}")
_HEADLINE = re.compile(r"[*# ]*\[[^][]{20,}\]\(")
_TABLE_RULE = re.compile(r"\|[-|: ]+\|")
_CELL = r"[^|\n]*\|"
_MOST_REGIONS = 200
_MOST_LINES = 3  # that are ignored each by its own pattern
_LONG = 60  # characters of a line that are enough to anchor a pattern
_ANCHOR_SIZES = (4, 8, 16, 32)  # tokens on each side of an edit
_LABEL_REACH = 3  # lines by which a label may stand above or below its figure

Reach = Literal["place", "kind", "line", "block"]
_REACHES: tuple[Reach, ...] = ("place", "kind", "line", "block")  # from narrow to wide


class Pattern(NamedTuple):
    key: Literal["ignore_lines", "ignore_text"]
    regex: str
    description: str
    is_figure: bool = False


class _Token(NamedTuple):
    text: str
    kind: str

    @property
    def is_figure(self) -> bool:
        return self.kind not in ("word", "other")


class _Region(NamedTuple):
    """Differing lines or tokens, on each side."""

    old: range
    new: range


class _Anchor(NamedTuple):
    """What stands on each side of a change: as patterns, and as the page has it."""

    start: str
    end: str
    left: str
    right: str


class Texts:
    """Two versions, and the patterns that would hide what differs between them."""

    def __init__(self, old: str, new: str, how: Comparison) -> None:
        self._texts = (old, new)
        self._how = how
        self._old, self._new = old.split("\n"), new.split("\n")
        self._regions = _regions(self._old, self._new)
        self._changed = {at for region in self._regions for at in region.new}
        before, after = Counter(self._old), Counter(self._new)
        self._unique = {line for line, count in after.items() if count == before[line] == 1}
        self._has_turnover = all(any(map(_HEADLINE.match, lines)) for lines in (before - after, after - before))
        edits = [each for each in self._regions if len(each.old) == len(each.new)]
        pairs = [(self._old[i], self._new[j]) for each in edits for i, j in zip(*each, strict=True)]
        self._badges = Counter(_badge(*pair) for pair in pairs[:_MOST_REGIONS])

    def covers(self) -> Iterator[list[Pattern]]:
        """Sets of patterns, from narrow to wide, that should each hide every difference. The caller checks."""
        for reach in _REACHES:
            if reach != "block" and len(self._regions) > _MOST_REGIONS:
                continue
            covered = [(region, self._cover(region, reach)) for region in self._regions]
            blocks = self._blocks([region for region, patterns in covered if not patterns])
            if blocks and self._how.ignore_order:  # these lines are sorted, and the page's are not
                continue
            if any(map(self._hides_a_figure, blocks)):
                continue
            found = list(map(self._block, blocks))
            for region, patterns in covered:
                if not any(block.new.start <= region.new.start <= block.new.stop for block in blocks):
                    found += patterns
            yield list({each.regex: each for each in found}.values())

    def _cover(self, region: _Region, reach: Reach) -> list[Pattern]:
        """Empty where it takes a block."""
        if reach == "block" or len(region.old) + len(region.new) > _MOST_REGIONS:
            return []
        old, new = [self._old[at] for at in region.old], [self._new[at] for at in region.new]
        if reach != "line" and len(old) == len(new):
            found = [self._in_line(line, at, reach) for line, at in zip(old, region.new, strict=True)]
            if all(found):
                return [pattern for patterns in found for pattern in patterns]
        if self._rolling(region):
            return []
        # Lines that took the place of others will be different again next time.
        if old and new and set(map(_line_shape, old)) != set(map(_line_shape, new)):
            return []
        lines = {each.regex: each for each in map(self._line, old + new)}
        if len(lines) <= _MOST_LINES and all(_WORDS.search(line) and len(line) <= 4 * _LONG for line in old + new):
            return list(lines.values())
        return []

    def _in_line(self, old_line: str, at: int, reach: Reach) -> list[Pattern]:
        """A pattern for each edit in a line, or none if one of them has no anchor."""
        badge = _badge(old_line, self._new[at])
        if badge and self._badges[badge] > 1:
            return [badge._replace(regex=self._loose(badge.regex))]
        old, new = _tokens(old_line), _tokens(self._new[at])
        spans = _edits(old, new)
        patterns = []
        for span in spans:
            middle, noun = ".*?", "text"
            if _is_figure(old, new, span):
                figures = old[span.old.start], new[span.new.start]
                middle, noun = "|".join(dict.fromkeys(map(_shape, figures))), figures[1].kind
            middle = f"(?P<ignore>{self._loose(middle)})"
            pattern = None
            if reach == "kind" and noun != "text":
                pattern = self._by_kind(at, new, span, middle, noun)
            pattern = pattern or self._by_place(at, new, spans, span, middle, noun)
            if pattern is None:
                return []
            patterns.append(pattern)
        return patterns

    def _by_place(
        self, at: int, tokens: list[_Token], spans: list[_Region], span: _Region, middle: str, noun: str
    ) -> Pattern | None:
        """With the least context that has a word in it, and is found nowhere else."""
        others = {place for each in spans for place in each.new}
        anchors = [_beside(tokens, span, size, others) for size in _ANCHOR_SIZES]
        for anchor in (*anchors, *self._labels(at, tokens, span, others)):
            is_bounded = noun != "text" or (anchor.start and anchor.end)
            if is_bounded and _WORDS.search(anchor.left + anchor.right):
                pattern = self._pattern(anchor, middle, noun)
                if all(len(re.findall(pattern.regex, text, re.M)) == 1 for text in self._texts):
                    return pattern
        return None

    def _labels(self, at: int, tokens: list[_Token], span: _Region, edited: set[int]) -> Iterator[_Anchor]:
        """Anchors that reach past other figures: to the start of the line, and then to the lines around it.

        Those figures may be any, unless they are what tells this place from others, as in "Room 12".
        """
        before, after = _text(tokens[: span.new.start]), _text(tokens[span.new.stop :])
        if len(before) > 4 * _LONG:
            return
        near = _beside(tokens, span, _ANCHOR_SIZES[0], edited)
        for shape in (_any_figures, _literal):
            yield near._replace(start="^" + shape(before), left=before)
        if self._how.ignore_order:
            return
        line_break = r"\s+" if self._how.ignore_whitespace else r"\n"
        for shape, count in product((_any_figures, _literal), range(1, _LABEL_REACH + 1)):
            if count <= at:
                first, *rest = [*self._new[at - count : at], before]
                start = "^" * (len(first) <= _LONG) + line_break.join(map(shape, [first[-_LONG:], *rest]))
                yield near._replace(start=start, left=" ".join([first, *rest]))
            if at + count < len(self._new):
                *rest, last = [after, *self._new[at + 1 : at + count + 1]]
                end = line_break.join(map(shape, [*rest, last[:_LONG]]))
                yield _Anchor("^" + shape(before), end, before, " ".join([*rest, last]))

    def _by_kind(self, at: int, tokens: list[_Token], span: _Region, middle: str, noun: str) -> Pattern | None:
        """For like figures in many lines: by their column, or by a word beside them."""
        if self._table(at):
            return self._column(at, tokens, span, middle, noun)
        for size in (2, 4):
            anchor = _beside(tokens, span, size, set())
            if anchor.start and anchor.end and _WORDS.search(anchor.left + anchor.right):
                return self._pattern(anchor, middle, noun)
        return None

    def _column(self, at: int, tokens: list[_Token], span: _Region, middle: str, noun: str) -> Pattern | None:
        """By its place in the rows of a table, if no other table has such rows."""
        table = self._table(at)
        before, after = _text(tokens[: span.new.start]), _text(tokens[span.new.stop :])
        names = self._new[table.start].split("|")
        column = before.count("|")
        if len(names) != column + after.count("|") + 1:
            return None
        start = rf"^\|(?:{_CELL}){{{column - 1}}}{_literal(before.rpartition('|')[2])}"
        end = rf"{_literal(after.partition('|')[0])}\|(?:{_CELL}){{{after.count('|') - 1}}}$"
        regex = self._pattern(_Anchor(start, end, "", ""), middle, noun).regex
        if any(re.search(regex, line) for place, line in enumerate(self._new) if place not in table):
            return None
        return Pattern("ignore_text", regex, f"the {noun}s in the column {_quoted(names[column])}", is_figure=True)

    def _table(self, at: int) -> range:
        """The lines of the table that a line is a row of. Empty if that has no head."""
        start = stop = at
        while start and self._new[start - 1].startswith("|"):
            start -= 1
        while stop < len(self._new) and self._new[stop].startswith("|"):
            stop += 1
        if start + 1 < at < stop and _TABLE_RULE.fullmatch(self._new[start + 1]):
            return range(start, stop)
        return range(0)

    def _pattern(self, anchor: _Anchor, middle: str, noun: str) -> Pattern:
        regex = self._loose(anchor.start) + middle + _ahead(self._loose(anchor.end))
        place = one_line(f"{anchor.left[-_LONG:]}…{anchor.right[:_LONG]}")
        return Pattern("ignore_text", regex, f'the {noun} in "{place}"', noun != "text")

    def _line(self, line: str) -> Pattern:
        shape = self._loose(f"^{_line_shape(line)}$")
        description = f"the line {_quoted(line)}"
        if any(token.is_figure for token in _tokens(line)):
            description = f"lines like {_quoted(line)}"
        if self._how.ignore_text:  # `ignore_lines` would come before those patterns, and see another line
            return Pattern("ignore_text", rf"\n{shape}", description)
        return Pattern("ignore_lines", shape, description)

    def _blocks(self, regions: list[_Region]) -> list[_Region]:
        """Each region, widened to the nearest lines that occur once in both texts."""
        if not regions:
            return []
        old_places = {line: at for at, line in enumerate(self._old)}

        def is_anchor(at: int, rolling: set[tuple[str, bool]]) -> bool:
            line = self._new[at]
            is_lasting = at not in self._changed and _form(line) not in rolling
            return is_lasting and line in self._unique and bool(re.search(r"\w", line))

        blocks: list[_Region] = []
        end = len(self._new)
        for region in regions:
            if blocks and region.new.start <= blocks[-1].new.stop:
                continue
            rolling = self._rolling(region)
            start = next((at + 1 for at in reversed(range(region.new.start)) if is_anchor(at, rolling)), 0)
            stop = next((at for at in range(region.new.stop, end) if is_anchor(at, rolling)), end)
            old_start, old_stop = 0, len(self._old)
            if start:
                old_start = old_places[self._new[start - 1]] + 1
            if stop < end:
                old_stop = old_places[self._new[stop]]
            blocks.append(_Region(range(old_start, old_stop), range(start, stop)))
        return blocks

    def _hides_a_figure(self, block: _Region) -> bool:
        """Whether a block takes in a figure that has not changed, and is not part of a list of headlines."""
        rolling = self._rolling(block)
        kept = (self._new[at] for at in block.new if at not in self._changed)
        return any(re.search(r"\d", line) and _form(line) not in rolling for line in kept)

    def _rolling(self, region: _Region) -> set[tuple[str, bool]]:
        """If headlines came and went, the forms of their lines: the headlines beside them will go as well."""
        lines = [self._old[at] for at in region.old] + [self._new[at] for at in region.new]
        if self._has_turnover and any(map(_HEADLINE.match, lines)):
            return set(map(_form, lines))
        return set()

    def _block(self, block: _Region) -> Pattern:
        start, first = r"\A", "the start"
        if block.new.start:
            above = self._new[block.new.start - 1]
            start, first = self._edge(above, above[-_LONG:], "{}$"), _quoted(above)
        end, last = r"\Z", "the end"
        if block.new.stop < len(self._new):
            below = self._new[block.new.stop]
            end, last = self._edge(below, below[:_LONG], "^{}"), _quoted(below)
        regex = rf"{start}(?P<ignore>[\s\S]*?){_ahead(end)}"
        return Pattern("ignore_text", regex, f"everything between {first} and {last}")

    def _edge(self, line: str, part: str, form: str) -> str:
        """A line that bounds a block; of a long one, only the end that touches the block, if that is enough."""
        if part != line and all(text.count(part) == 1 for text in self._texts):
            return self._loose(form.format(_literal(part)))
        return self._loose(f"^{_literal(line)}$")

    def _loose(self, regex: str) -> str:
        """Patterns are applied before white space is evened out, so they must take any."""
        if not self._how.ignore_whitespace:
            return regex
        spaces = {"^": r"^[^\S\n]*", "$": r"[^\S\n]*$", " ": r"[^\S\n]+"}
        return re.sub(r"^\^|(?<!\\)\$$| ", lambda match: spaces[match[0]], regex)


def _regions(old: Sequence[object], new: Sequence[object]) -> list[_Region]:
    regions = []
    i = j = 0
    for start_old, start_new, size in common_blocks(old, new):
        if (i, j) != (start_old, start_new):
            regions.append(_Region(range(i, start_old), range(j, start_new)))
        i, j = start_old + size, start_new + size
    return regions


def _edits(old: list[_Token], new: list[_Token]) -> list[_Region]:
    """The figures that changed in a line. If words did too, all that changed between its lasting figures."""
    spans = _regions(old, new)
    if len(spans) > _MOST_REGIONS:
        return []
    if all(_is_figure(old, new, span) for span in spans):
        return spans
    joined = spans[:1]
    for span in spans[1:]:
        last = joined[-1]
        if any(token.is_figure for token in new[last.new.stop : span.new.start]):
            joined.append(span)
        else:
            joined[-1] = _Region(range(last.old.start, span.old.stop), range(last.new.start, span.new.stop))
    return joined


def _beside(tokens: list[_Token], span: _Region, size: int, edited: set[int]) -> _Anchor:
    """Up to `size` tokens on each side of an edit. They stop at a figure, so that the rule outlasts its next change."""

    def is_steady(at: int) -> bool:
        return 0 <= at < len(tokens) and at not in edited and not tokens[at].is_figure

    first, stop = span.new.start, span.new.stop
    while span.new.start - first < size and is_steady(first - 1):
        first -= 1
    while stop - span.new.stop < size and is_steady(stop):
        stop += 1
    left, right = _text(tokens[first : span.new.start]), _text(tokens[span.new.stop : stop])
    start, end = _literal(left), _literal(right)
    if first == 0:
        start = "^" + start
    if stop == len(tokens):
        end += "$"
    return _Anchor(start, end, left, right)


def _ahead(end: str) -> str:
    """The text after a match is left for the next one to begin with."""
    if end in ("", "$", r"\Z"):
        return end
    return f"(?={end})"


def _badge(old_line: str, new_line: str) -> Pattern | None:
    """The words, such as "online" or "NEW", that are all that one line has and the other lacks."""
    short, long = sorted(([x.text for x in _tokens(line)] for line in (old_line, new_line)), key=len)
    start = next((at for at, text in enumerate(short) if text != long[at]), len(short))
    stop = start + len(long) - len(short)
    words = "".join(long[start:stop])
    if long[stop:] != short[start:] or len(words) > _LONG or not _WORDS.search(words):
        return None
    regex = _literal(words)
    if not start:
        regex = "^" + regex
    elif words[0].isalnum():
        regex = r"\b" + regex
    if stop == len(long):
        regex += "$"
    elif words[-1].isalnum():
        regex += r"\b"
    return Pattern("ignore_text", regex, f"{_quoted(words)} as it comes and goes")


def _form(line: str) -> tuple[str, bool]:
    """How a line of Markdown begins, and whether it is long."""
    start = line[: len(line) - len(line.lstrip("*#|[ "))]
    return start, not start and len(line) > _LONG


def _tokens(line: str) -> list[_Token]:
    return [_Token(match[0], match.lastgroup or "") for match in _TOKEN.finditer(line)]


def _text(tokens: list[_Token]) -> str:
    return "".join(token.text for token in tokens)


def _is_figure(old: list[_Token], new: list[_Token], span: _Region) -> bool:
    return len(span.old) == len(span.new) == 1 and old[span.old.start].is_figure and new[span.new.start].is_figure


def _shape(token: _Token) -> str:
    """A word as it is, and for a figure, any of its kind."""
    if token.kind == "date":
        return _date_shape(token.text)
    return _SHAPES.get(token.kind) or _literal(token.text)


def _line_shape(line: str) -> str:
    return "".join(map(_shape, _tokens(line)))


def _any_figures(text: str) -> str:
    """With each figure any of its kind, or missing, since another rule may have taken it out."""
    return "".join(f"(?:{_shape(token)})?" if token.is_figure else _shape(token) for token in _tokens(text))


def _date_shape(date: str) -> str:
    parts = re.sub("[A-Za-z]+", "a", re.sub("[0-9]+", "0", _literal(date)))
    return parts.replace("a", "[A-Za-z]+").replace("0", r"\d+")


def _literal(text: str) -> str:
    """Unlike `re.escape`, this leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?{}[\]|()]", r"\\\g<0>", text)


def _quoted(text: str) -> str:
    return f'"{one_line(text, _LONG)}"'
