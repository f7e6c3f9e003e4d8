"""The narrowest `ignore_*` rule that would have kept a change quiet."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webfresh import filters
from webfresh.compare.patterns import Pattern, Texts
from webfresh.compare.reading import as_compared, without_noise
from webfresh.errors import CheckError, WebfreshError
from webfresh.extract.payload import Payload
from webfresh.model.content import BY_HASH
from webfresh.model.job import Comparison, Job
from webfresh.model.responses import Body

_MOST_PATTERNS = 12  # more are of no use to a reader of the job file


class NoRule(WebfreshError):
    """No rule hides this change and leaves the job of use. The message says why."""


class Rule(NamedTuple):
    """Job keys that keep one kind of change quiet."""

    keys: dict[str, list[str] | bool]  # a list goes after what the job has under that key
    description: str  # completes "Ignore ..."

    def added_to(self, how: Comparison) -> Comparison:
        for key, value in self.keys.items():
            if isinstance(value, list):
                how = replace(how, **{key: tuple(dict.fromkeys([*getattr(how, key), *value]))})
            else:
                how = replace(how, **{key: value})
        return how


_ORDER = Rule({"ignore_order": True}, "the order of the lines")


def rule_for(job: Job, old: str, new: str, body: Body | None = None) -> Rule:
    """`old` and `new` are stored versions. With the body that `new` was made from, the rule is tried on that too."""
    how = job.comparison
    _refuse_unfit(job, old, new)
    filtered = _filtered(job, body, new)
    reason = "the change is too scattered for a rule"
    for rule, hides_words in _candidates(how, old, new):
        kept = _applied(how, rule, new)
        if as_compared(how, kept) != as_compared(how, _applied(how, rule, old)):
            continue
        if rule.added_to(how) == how:
            raise NoRule("the job has the rule for this change already")
        # The job's own rules and the new one may get in each other's way.
        if filtered and as_compared(how, without_noise(rule.added_to(how), filtered)) != as_compared(how, kept):
            continue
        if not re.search(r"\w", kept) or (hides_words and 2 * len(kept) < min(len(old), len(new))):
            reason = "a rule for this change would hide most of what the job watches"
        elif _differ_can_read(job, kept):
            return rule
        else:
            reason = "deepdiff could not read what a rule for this change leaves"
    raise NoRule(f"{reason}; narrow the job's filters instead")


def hidden_by(job: Job, rule: Rule, versions: Sequence[str]) -> list[int]:
    """The places of the versions that would have been no change from the one before them. The oldest comes first."""
    how = job.comparison
    kept = [as_compared(how, _applied(how, rule, text)) for text in versions]
    return [at for at in range(1, len(kept)) if kept[at] == kept[at - 1] and versions[at] != versions[at - 1]]


def _refuse_unfit(job: Job, old: str, new: str) -> None:
    kind = filters.result_of(job.comparison.filters)
    if old == new:
        raise NoRule("the two versions are the same")
    if job.watches_looks:
        raise NoRule("this job watches a picture; leave a part of a screenshot out with mask")
    if kind == "entries":
        raise NoRule("this job reports entries; choose among them with alert_if")
    if kind in ("figure", "price") or (job.alerts.alert_if and job.alerts.alert_if.numeric):
        raise NoRule("this job watches one figure; say which changes matter with alert_if")
    if BY_HASH.fullmatch(old) or BY_HASH.fullmatch(new):
        raise NoRule("this job's content is compared as a whole, so no part of it can be ignored")


def _filtered(job: Job, body: Body | None, new: str) -> str | None:
    """The text before the job's own rules, if the body still gives the stored version."""
    if body is None or body.data is None:
        return None
    how = job.comparison
    try:
        content = filters.apply(how.filters, Payload(body.data, job, body.content_type, body.url))
    except CheckError:
        return None
    text = job.secrets.redact(content.text)
    if without_noise(how, text) != new:
        return None
    return text


def _applied(how: Comparison, rule: Rule, stored: str) -> str:
    """The job's own patterns have been applied to a stored version already."""
    return without_noise(rule.added_to(replace(how, ignore_lines=(), ignore_text=())), stored)


def _differ_can_read(job: Job, text: str) -> bool:
    differ = job.comparison.differ
    if differ and differ.name == "deepdiff":
        try:
            differ.function(text, text, job, **differ.options)
        except CheckError:
            return False
    return True


def _candidates(how: Comparison, old: str, new: str) -> Iterator[tuple[Rule, bool]]:
    """From narrow to wide, each with whether it hides more than figures."""
    if old.split() == new.split():
        yield Rule({"ignore_whitespace": True}, "changes in white space"), False
    in_order = ["\n".join(sorted(text.split("\n"))) for text in (old, new)]
    if in_order[0] == in_order[1]:
        yield _ORDER, False
    covers = _covers(how, old, new)
    if not (how.ignore_order or any(map(_are_figures, covers))):
        # Rows may swap places while a date stamp moves on. A block around them would hide their edits too.
        for rule in map(_rule, filter(_are_figures, _covers(replace(how, ignore_order=True), *in_order))):
            yield Rule(rule.keys | _ORDER.keys, f"{rule.description}; {_ORDER.description}"), False
    for patterns in covers:
        yield _rule(patterns), not _are_figures(patterns)


def _covers(how: Comparison, old: str, new: str) -> list[list[Pattern]]:
    return [each for each in Texts(old, new, how).covers() if 0 < len(each) <= _MOST_PATTERNS]


def _are_figures(patterns: list[Pattern]) -> bool:
    return all(each.is_figure for each in patterns)


def _rule(patterns: list[Pattern]) -> Rule:
    keys: dict[str, list[str] | bool] = {}
    for key in ("ignore_lines", "ignore_text"):
        regexes = [each.regex for each in patterns if each.key == key]
        if regexes:
            keys[key] = regexes
    return Rule(keys, "; ".join(each.description for each in patterns))
