"""`alert_if`, all of it. Patterns look at the texts, whatever the job's differ shows of them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from webfresh.compare.reading import has_price
from webfresh.extract.figures import Figure
from webfresh.model.changes import Hunk
from webfresh.model.job import Condition, Job, Margin
from webfresh.model.results import Verdict
from webfresh.model.state import State

CONTEXT = 2  # lines above a match that say what it belongs to, if its own line does not
_NEAR = 60  # characters on each side of a match that say so, at most
_SENTENCE_END = re.compile(r"[.!?]\s|[。\n]")
_WORD = re.compile(r"[/=]?\w+")  # a figure in an address is a name
_ROUNDING = 1e-9  # 0.3 - 0.2 must count as 0.1


class Facts(NamedTuple):
    """What is known of a new version."""

    text: str
    figure: Figure | None
    previous: Figure | None  # the baseline's
    hunks: list[Hunk] | None  # with `CONTEXT`; None if nothing has changed


class _Reason(NamedTuple):
    words: str
    is_limit: bool = False


def judge(job: Job, state: State, facts: Facts) -> Verdict:
    condition = job.alerts.alert_if
    last = _reference(state, facts)
    value, currency = None, ""
    if last:
        value, currency = last.value, last.currency
    if condition is None:
        return Verdict(value=value, currency=currency)
    # A limit that holds from the start, or after an edit, would otherwise wait for the next change.
    has_new_limits = not state.digest or job.limits != state.limits
    if facts.hunks is None and not has_new_limits:
        return Verdict(value=value, currency=currency)

    held = "alert_if is not met"
    if _differ_in_currency(facts.figure, last):
        facts = facts._replace(figure=None)
        held += ", as the currency is another"
    test = _Test(facts, last, is_price=has_price(job))
    reasons = list(test.reasons(condition))
    if facts.hunks is None:
        return Verdict([reason.words for reason in reasons if reason.is_limit], "", value, currency)
    if reasons:
        return Verdict([reason.words for reason in reasons], "", value, currency)
    if condition.subjects:  # the model is asked only if its yes would matter
        reasons = list(test._replace(is_about=True).reasons(condition))
        if reasons:
            words = [reason.words for reason in reasons if reason.words]
            return Verdict(words, "", value, currency, condition.subjects[0])
    return Verdict([], held, value, currency)


def _reference(state: State, facts: Facts) -> Figure | None:
    """The figure that `changed_by` measures from: that of the last alert, while it is still comparable."""
    figure, previous = facts.figure, facts.previous
    if state.alerted_value is None:
        return previous or figure
    if previous is None:
        return Figure(state.alerted_value, state.alerted_currency, True)
    if previous.value != state.value:  # the filters read it anew
        return previous
    last = Figure(state.alerted_value, state.alerted_currency or previous.currency, True)
    has_moved_abroad = _differ_in_currency(figure, last) and not _differ_in_currency(figure, previous)
    if facts.hunks is not None and has_moved_abroad:
        return previous
    return last


def _differ_in_currency(one: Figure | None, other: Figure | None) -> bool:
    return bool(one and other and one.currency and other.currency and one.currency != other.currency)


class _Test(NamedTuple):
    """Tries conditions on one version."""

    facts: Facts
    last: Figure | None  # of the last alert
    is_price: bool
    is_about: bool = False  # what the model is taken to say

    def reasons(self, condition: Condition) -> Iterator[_Reason]:
        """One for each key that holds."""
        if condition.about and self.is_about:
            yield _Reason("")
        if self.facts.figure:
            yield from self._of_figure(condition, self.facts.figure)
        yield from self._of_text(condition)
        together = [list(self.reasons(each)) for each in condition.all]
        if all(together):
            for reasons in together:
                yield from reasons

    def _of_figure(self, condition: Condition, figure: Figure) -> Iterator[_Reason]:
        has_changed = self.facts.hunks is not None
        for side, limit in (("below", condition.below), ("above", condition.above)):
            if limit is None or not _is_past(figure, side, limit):
                continue
            if has_changed and _is_past(self.facts.previous, side, limit):
                side = f"still {side}"
            yield _Reason(f"{figure.value:.15g} is {side} {limit:.15g}", is_limit=True)
        if condition.changed_by and self.last and has_changed and _has_moved(self.last, figure, condition.changed_by):
            yield _Reason(f"{self.last.value:.15g} has become {figure.value:.15g} since the last alert")

    def _of_text(self, condition: Condition) -> Iterator[_Reason]:
        hunks = self.facts.hunks or []
        if condition.added is not None and _is_gained(self._regex(condition.added), hunks, "+", "-"):
            yield _Reason(f"text that matches {condition.added!r} was added")
        if condition.removed is not None and _is_gained(self._regex(condition.removed), hunks, "-", "+"):
            yield _Reason(f"text that matches {condition.removed!r} was removed")
        if condition.present is not None and re.search(self._regex(condition.present), self.facts.text, re.M):
            yield _Reason(f"text that matches {condition.present!r} is present")
        if condition.absent is not None and not re.search(self._regex(condition.absent), self.facts.text, re.M):
            yield _Reason(f"text that matches {condition.absent!r} is absent")

    def _regex(self, pattern: str) -> str:
        """`price` writes InStock, and people write "in stock"."""
        if self.is_price and re.fullmatch(r"\w+(?: \w+)+", pattern):
            return "(?i)" + pattern.replace(" ", " ?")
        return pattern


def _is_past(figure: Figure | None, side: str, limit: float) -> bool:
    if figure is None:
        return False
    if side == "below":
        return figure.value < limit and figure.in_stock
    return figure.value > limit


def _has_moved(old: Figure, new: Figure, margin: Margin) -> bool:
    needed = margin.amount
    if margin.percent:
        needed *= abs(old.value) / 100
    return new.value != old.value and abs(new.value - old.value) >= needed * (1 - _ROUNDING)


def _is_gained(pattern: str, hunks: list[Hunk], here: str, there: str) -> bool:
    """Whether the lines with one sign have a match that those with the other lack.

    A match is known by the words around it, so one that has only moved cancels out, and one in another row does not.
    A figure on both sides is a label, as in "size 42". Any other has merely changed, as in "3 left".
    """
    labels = _figures(hunks, here) & _figures(hunks, there)

    def mentions(sign: str) -> Counter[tuple[str, ...]]:
        return Counter(
            (match, *(word for word in words if word in labels or not word.isdigit()))
            for hunk in hunks
            for match, words in _mentions(pattern, hunk, sign)
        )

    return bool(mentions(here) - mentions(there))


def _figures(hunks: list[Hunk], sign: str) -> set[str]:
    marked = "\n".join(line for hunk in hunks for line in hunk.lines if line[0] == sign)
    return set(re.findall(r"\d+", marked))


def _mentions(pattern: str, hunk: Hunk, sign: str) -> Iterator[tuple[str, list[str]]]:
    """Each match in the lines with this sign, and the other words of its sentence, or else of the lines above."""
    side = [line for line in hunk.lines if line[0] in (sign, " ")]
    for at, marked in enumerate(side):
        if marked[0] != sign:
            continue
        line = marked[1:]
        for match in re.finditer(pattern, line):
            before = line[max(match.start() - _NEAR, 0) : match.start()]
            after = line[match.end() : match.end() + _NEAR]
            if not re.search(r"[^\W\d]", before + after):
                above = " ".join(each[1 : 2 * _NEAR] for each in side[max(at - CONTEXT, 0) : at])
                yield match[0], _WORD.findall(f"{above} {before} {after}")
            else:
                sentence = f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after)[0]}"
                yield match[0], _WORD.findall(sentence)
