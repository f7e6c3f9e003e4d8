"""Regular expressions for what differs between two texts, anchored by what does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
# A date is one token, so that a rule made when its minute changed still holds when its month does.
_TOKEN = re.compile(
    rf"(?P<age>{_AGE})"
    r"|(?P<code>(?=[A-Za-z]*+[0-9])(?=[0-9]*+[A-Za-z]++[0-9])[A-Za-z0-9]{8,}+)"
    rf"|(?P<date>(?={_DATE_START}){_DATE_PART}(?:(?:[-/:T]|[.,]? ?){_DATE_PART}){{1,9}})"
    rf"|(?P<number>{_NUMBER})|(?P<word>[^\W0-9]+)|(?P<other>\s+|.)"
)
_FIGURES = {"age": "time", "code": "code", "date": "date", "number": "figure"}  # each kind's name in a description
_WORDS = re.compile(r"[^\W\d_]{2}")
_HEADLINE = re.compile(r"[*# ]*\[[^][]{20,}\]\(")
_MOST_REGIONS = 200
_LONG = 60  # characters of a line that are enough to anchor a pattern

Reach = Literal["place", "kind", "line", "block"]


class Pattern(NamedTuple):
    key: Literal["ignore_lines", "ignore_text"]
    regex: str
    description: str
    is_figure: bool = False


class _Token(NamedTuple):
    text: str
    kind: str


class _Region(NamedTuple):
    """Differing lines or tokens, on each side."""

    old: range
    new: range


class Texts:
    def __init__(self, old: str, new: str, how: Comparison) -> None:
        self._texts, self._how = (old, new), how
        self._old, self._new = old.split("\n"), new.split("\n")
        self._regions = _regions(self._old, self._new)
        self._counts = before, after = Counter(self._old), Counter(self._new)
        self._has_turnover = all(any(map(_HEADLINE.match, lines)) for lines in (before - after, after - before))
        edits = [each for each in self._regions if len(each.old) == len(each.new)]
        pairs = [(self._old[i], self._new[j]) for each in edits for i, j in zip(*each, strict=True)]
        self._badges = Counter(_badge(*pair) for pair in pairs[:_MOST_REGIONS])

    def covers(self) -> Iterator[list[Pattern]]:
        """Sets of patterns, from narrow to wide, that should each hide every difference. The caller checks."""
        reaches: tuple[Reach, ...] = ("place", "kind", "line", "block")
        for reach in reaches if len(self._regions) <= _MOST_REGIONS else ("block",):
            covered = [(region, self._cover(region, reach)) for region in self._regions]
            blocks = self._blocks([region for region, patterns in covered if patterns is None])
            if blocks and self._how.ignore_order:  # these lines are sorted, and the page's are not
                continue
            # What lies inside a block needs no pattern of its own.
            own = [
                pattern
                for region, patterns in covered
                for pattern in patterns or ()
                if not any(block.new.start <= region.new.start <= block.new.stop for block in blocks)
            ]
            yield list({each.regex: each for each in (*map(self._block, blocks), *own)}.values())

    def _cover(self, region: _Region, reach: Reach) -> list[Pattern] | None:
        """None where it takes a block."""
        if reach == "block" or len(region.old) + len(region.new) > _MOST_REGIONS:
            return None
        old, new = [self._old[at] for at in region.old], [self._new[at] for at in region.new]
        if reach != "line" and len(old) == len(new):
            found = [self._in_line(*pair, alone=reach == "place") for pair in zip(old, new, strict=True)]
            if all(found):
                return [pattern for patterns in found for pattern in patterns]
        if self._rolling(region):
            return None
        lines = {each.regex: each for each in map(self._line, old + new)}
        # Lines that took the place of others will be different again next time.
        recur = {_shape(_tokens(line)) for line in old} == {_shape(_tokens(line)) for line in new} or not (old and new)
        are_telling = all(_WORDS.search(line) and len(line) <= 4 * _LONG for line in old + new)
        return list(lines.values()) if recur and are_telling and len(lines) <= 3 else None

    def _in_line(self, old_line: str, new_line: str, *, alone: bool) -> list[Pattern]:
        if (badge := _badge(old_line, new_line)) and self._badges[badge] > 1:
            return [badge._replace(regex=self._loose(badge.regex))]
        old, new = _tokens(old_line), _tokens(new_line)
        spans = _regions(old, new)
        if not spans or len(spans) > _MOST_REGIONS:
            return []
        if not all(_is_figure(old, new, span) for span in spans):
            first, last = spans[0], spans[-1]
            spans = [_Region(range(first.old.start, last.old.stop), range(first.new.start, last.new.stop))]
        patterns = []
        for at, span in enumerate(spans):
            start, stop = spans[at - 1].new.stop if at else 0, spans[at + 1].new.start if spans[at + 1 :] else len(new)
            before, after = new[start : span.new.start], new[span.new.stop : stop]
            if _is_figure(old, new, span):
                shapes = dict.fromkeys(self._loose(_shape([x])) for x in (old[span.old.start], new[span.new.start]))
                middle = "|".join(shapes) if len(shapes) == 1 else f"(?:{'|'.join(shapes)})"
                noun = _FIGURES[new[span.new.start].kind]
            else:
                middle, noun = ".*?", "text"
            pattern = self._anchored(before, middle, after, (at == 0, at == len(spans) - 1), noun, alone)
            if pattern is None:
                return []
            patterns.append(pattern)
        return patterns

    def _anchored(
        self, before: list[_Token], middle: str, after: list[_Token], ends: tuple[bool, bool], noun: str, alone: bool
    ) -> Pattern | None:
        """With the least context that has a word in it and, if `alone`, is found nowhere else."""
        for size in (4, 8, 16, 32) if alone or noun == "text" else (2, 4):
            left, right = "".join(x.text for x in before[-size:]), "".join(x.text for x in after[:size])
            start = "^" * (ends[0] and size >= len(before)) + self._loose(_literal(left))
            end = self._loose(_literal(right)) + "$" * (ends[1] and size >= len(after))
            regex = self._between(start, middle, end)
            if not _WORDS.search(left + right) or not (start and end):
                continue
            if (alone or noun == "text") and any(self._count(start, middle, end, x) != 1 for x in self._texts):
                continue
            return Pattern("ignore_text", regex, f"the {noun} in {_quoted(f'{left}…{right}')}", noun != "text")
        return None

    @staticmethod
    def _count(start: str, middle: str, end: str, text: str) -> int:
        return len(re.findall(f"{start}{middle}(?={end})", text, re.M))

    def _line(self, line: str) -> Pattern:
        tokens = _tokens(line)
        shape = self._loose(f"^{_shape(tokens)}$")
        has_figures = any(token.kind in _FIGURES for token in tokens)
        description = f"{'lines like' if has_figures else 'the line'} {_quoted(line)}"
        if self._how.ignore_text:  # `ignore_lines` would come before those patterns, and see another line
            return Pattern("ignore_text", rf"\n{shape}", description)
        return Pattern("ignore_lines", shape, description)

    def _blocks(self, regions: list[_Region]) -> list[_Region]:
        """Each region, widened to the nearest lines that occur once in both texts."""
        if not regions:
            return []
        old_places = {line: at for at, line in enumerate(self._old)}
        changed = {at for region in self._regions for at in region.new}

        def is_anchor(at: int, rolling: set[tuple[str, bool]]) -> bool:
            line = self._new[at]
            is_lasting = at not in changed and _form(line) not in rolling
            return is_lasting and all(x[line] == 1 for x in self._counts) and bool(_WORDS.search(line))

        blocks: list[_Region] = []
        for region in regions:
            if blocks and region.new.start <= blocks[-1].new.stop:
                continue
            rolling = self._rolling(region)
            start = next((at + 1 for at in reversed(range(region.new.start)) if is_anchor(at, rolling)), 0)
            end = len(self._new)
            stop = next((at for at in range(region.new.stop, end) if is_anchor(at, rolling)), end)
            old_start = old_places[self._new[start - 1]] + 1 if start else 0
            old_stop = old_places[self._new[stop]] if stop < end else len(self._old)
            blocks.append(_Region(range(old_start, old_stop), range(start, stop)))
        return blocks

    def _rolling(self, region: _Region) -> set[tuple[str, bool]]:
        """If headlines came and went, the forms of their lines: the headlines beside them will go as well."""
        lines = [*(self._old[at] for at in region.old), *(self._new[at] for at in region.new)]
        return set(map(_form, lines)) if self._has_turnover and any(map(_HEADLINE.match, lines)) else set()

    def _block(self, block: _Region) -> Pattern:
        above = self._new[block.new.start - 1] if block.new.start else None
        below = self._new[block.new.stop] if block.new.stop < len(self._new) else None
        start = r"\A" if above is None else self._edge(above, above[-_LONG:], "{}$")
        end = r"\Z" if below is None else self._edge(below, below[:_LONG], "^{}")
        first, last = _quoted(above) if above else "the start", _quoted(below) if below else "the end"
        return Pattern("ignore_text", self._between(start, r"[\s\S]*?", end), f"everything between {first} and {last}")

    def _edge(self, line: str, part: str, form: str) -> str:
        """A line that bounds a block; of a long one, only the end that touches the block, if that is enough."""
        is_enough = part != line and all(text.count(part) == 1 for text in self._texts)
        return self._loose(form.format(_literal(part)) if is_enough else f"^{_literal(line)}$")

    def _between(self, start: str, middle: str, end: str) -> str:
        # A lookbehind keeps the anchor in the text, but must be of a fixed width.
        is_bare = start in ("^", r"\A") or self._how.ignore_whitespace
        return (start if is_bare else f"(?<={start})") + middle + (end if end in ("$", r"\Z") else f"(?={end})")

    def _loose(self, regex: str) -> str:
        """Patterns are applied before white space is evened out, so they must take any."""
        if not self._how.ignore_whitespace:
            return regex
        return re.sub(
            r"^\^|(?<!\\)\$$| ", lambda x: {"^": r"^[^\S\n]*", "$": r"[^\S\n]*$", " ": r"[^\S\n]+"}[x[0]], regex
        )


def _regions(old: Sequence[object], new: Sequence[object]) -> list[_Region]:
    regions, i, j = [], 0, 0
    for start_old, start_new, size in common_blocks(old, new):
        if (i, j) != (start_old, start_new):
            regions.append(_Region(range(i, start_old), range(j, start_new)))
        i, j = start_old + size, start_new + size
    return regions


def _badge(old_line: str, new_line: str) -> Pattern | None:
    """The words, such as "online" or "NEW", that are all that one line has and the other lacks."""
    short, long = sorted(([x.text for x in _tokens(line)] for line in (old_line, new_line)), key=len)
    start = next((at for at, text in enumerate(short) if text != long[at]), len(short))
    stop = start + len(long) - len(short)
    words = "".join(long[start:stop])
    if long[stop:] != short[start:] or len(words) > _LONG or not _WORDS.search(words):
        return None
    left = r"\b" * words[0].isalnum() if start else "^"
    right = r"\b" * words[-1].isalnum() if long[stop:] else "$"
    return Pattern("ignore_text", left + _literal(words) + right, f"{_quoted(words)} as it comes and goes")


def _form(line: str) -> tuple[str, bool]:
    """How a line of Markdown begins, and whether it is long."""
    start = line[: len(line) - len(line.lstrip("*#|[ "))]
    return start, not start and len(line) > _LONG


def _tokens(line: str) -> list[_Token]:
    return [_Token(match[0], match.lastgroup or "") for match in _TOKEN.finditer(line)]


def _is_figure(old: list[_Token], new: list[_Token], span: _Region) -> bool:
    is_one = len(span.old) == len(span.new) == 1
    return is_one and old[span.old.start].kind in _FIGURES and new[span.new.start].kind in _FIGURES


def _shape(tokens: list[_Token]) -> str:
    """Words as they are, and any figure where there is one."""

    def shape(token: _Token) -> str:
        if token.kind == "date":
            parts = re.findall(r"[0-9]+|[A-Za-z]+|.", token.text)
            return "".join("[0-9]+" if x.isdigit() else "[A-Za-z]+" if x.isalpha() else _literal(x) for x in parts)
        return {"age": r"\w+ \w+", "code": "[A-Za-z0-9]+", "number": _NUMBER}.get(token.kind) or _literal(token.text)

    return "".join(map(shape, tokens))


def _literal(text: str) -> str:
    """Unlike `re.escape`, this leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?{}[\]|()]", r"\\\g<0>", text)


def _quoted(text: str) -> str:
    return f'"{one_line(text, 60)}"'
