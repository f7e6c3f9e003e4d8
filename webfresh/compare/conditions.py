"""`alert_if`, all of it. Patterns look at the texts, whatever the job's differ shows of them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from webfresh.extract.figures import Figure
from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Condition, Job, Margin
from webfresh.model.results import Verdict
from webfresh.model.state import State


class Facts(NamedTuple):
    text: str
    figure: Figure | None
    previous: Figure | None  # the baseline's
    hunks: list[Hunk] | None  # without context; None if nothing has changed
    is_price: bool = False


def judge(job: Job, state: State, facts: Facts) -> Verdict:
    condition, figure = job.alerts.alert_if, facts.figure
    last = _reference(state, facts)
    value, currency = (last.value, last.currency) if last else (None, "")
    # A limit that holds from the start, or after an edit, would otherwise wait for the next change.
    if condition is None or (facts.hunks is None and state.digest and job.limits == state.limits):
        return Verdict(value=value, currency=currency)
    is_foreign = bool(figure and last and _differ_in_currency(figure, last))
    facts = facts._replace(figure=None) if is_foreign else facts
    facts = facts._replace(is_price=[call.name for call in job.comparison.filters[-1:]] == ["price"])
    reasons = list(_met(condition, facts, last, is_about=False))
    if facts.hunks is None:
        return Verdict([reason.words for reason in reasons if reason.is_limit], "", value, currency)
    if not reasons and condition.subjects and (reasons := list(_met(condition, facts, last, is_about=True))):
        return Verdict([reason.words for reason in reasons if reason.words], "", value, currency, condition.subjects[0])
    held = "" if reasons else "alert_if is not met" + ", as the currency is another" * is_foreign
    return Verdict([reason.words for reason in reasons], held, value, currency)


class _Reason(NamedTuple):
    words: str
    is_limit: bool = False


def _reference(state: State, facts: Facts) -> Figure | None:
    """The figure that `changed_by` measures from: that of the last alert, while it is still comparable."""
    figure, previous = facts.figure, facts.previous
    if state.alerted_value is None or (previous and previous.value != state.value):  # the filters read it anew
        return previous or figure
    last = Figure(state.alerted_value, state.alerted_currency or (previous.currency if previous else ""), True)
    has_switched = figure and previous and facts.hunks is not None and not _differ_in_currency(figure, previous)
    return previous if has_switched and figure and _differ_in_currency(figure, last) else last


def _differ_in_currency(one: Figure, other: Figure) -> bool:
    return bool(one.currency and other.currency) and one.currency != other.currency


def _met(condition: Condition, facts: Facts, last: Figure | None, *, is_about: bool) -> Iterator[_Reason]:
    """`is_about` is what the model is taken to say, so that it is asked only if that matters."""
    if condition.about and is_about:
        yield _Reason("")
    if figure := facts.figure:
        if condition.below is not None and figure.value < condition.below and figure.in_stock:
            yield _Reason(f"{figure.value:.15g} is below {condition.below:.15g}", is_limit=True)
        if condition.above is not None and figure.value > condition.above:
            yield _Reason(f"{figure.value:.15g} is above {condition.above:.15g}", is_limit=True)
        if condition.changed_by and last and facts.hunks is not None and _has_moved(last, figure, condition.changed_by):
            yield _Reason(f"{last.value:.15g} has become {figure.value:.15g} since the last alert")
    for verb, pattern, signs in (("added", condition.added, "+-"), ("removed", condition.removed, "-+")):
        if pattern is not None and _is_gained(_regex(pattern, facts), facts.hunks or [], *signs):
            yield _Reason(f"text that matches {pattern!r} was {verb}")
    for word, pattern, wanted in (("present", condition.present, True), ("absent", condition.absent, False)):
        if pattern is not None and bool(re.search(_regex(pattern, facts), facts.text, re.M)) == wanted:
            yield _Reason(f"text that matches {pattern!r} is {word}")
    together = [list(_met(each, facts, last, is_about=is_about)) for each in condition.all]
    if all(together):
        yield from (reason for reasons in together for reason in reasons)


def _regex(pattern: str, facts: Facts) -> str:
    """`price` writes InStock, and people write "in stock"."""
    is_words = facts.is_price and re.fullmatch(r"\w+(?: \w+)+", pattern)
    return "(?i)" + pattern.replace(" ", " ?") if is_words else pattern


def _has_moved(old: Figure, new: Figure, margin: Margin) -> bool:
    needed = abs(old.value) * margin.amount / 100 if margin.percent else margin.amount
    return new.value != old.value and abs(new.value - old.value) >= needed * (1 - 1e-9)  # 0.3 - 0.2 must count as 0.1


def _is_gained(pattern: str, hunks: list[Hunk], here: str, there: str) -> bool:
    # A line that was moved, or edited elsewhere, stands on both sides and cancels out.
    if _matches(pattern, Change(hunks).marked(here)) - _matches(pattern, Change(hunks).marked(there)):
        return True
    # So would one item that is back in stock as another sells out, were it not for their lines' beginnings.
    sides = ((Change([hunk]).marked(here), Change([hunk]).marked(there)) for hunk in hunks)
    return any(
        (match := re.search(pattern, line))
        and other.startswith(line[: match.start()])
        and not re.search(pattern, other)
        for lines, others in sides
        if len(lines) == len(others)
        for line, other in zip(lines, others, strict=True)
    )


def _matches(pattern: str, lines: list[str]) -> Counter[str]:
    return Counter(match[0] for line in lines for match in re.finditer(pattern, line))
