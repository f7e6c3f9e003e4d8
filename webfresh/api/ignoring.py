"""From a change to the job keys that keep its kind quiet, and from a minor change to those that have it told."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from webfresh.api import Bench
from webfresh.compare import ignore_rules, reading
from webfresh.compare.ignore_rules import NoRule, Rule
from webfresh.compare.judging import reasons
from webfresh.config.editing import as_read
from webfresh.config.reader import unknown
from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.model.state import MinorChange, Stored, Version
from webfresh.store.records import Record

_SEARCHED = 200  # minor changes
_SHOWN = 3


class Proposal(NamedTuple):
    description: str  # completes "Ignore ..."
    added: dict[str, Any]
    keys: dict[str, Any]  # the same, after the patterns that the job has
    version: Version
    also_hidden: list[Version]  # the other stored changes that would have been none


def propose(bench: Bench, record: Record, number: int | None = None) -> Proposal:
    """For the change that made this version, or for the last. Raises `NoRule`."""
    job = record.job
    versions = record.versions()
    changes = [at for at, each in enumerate(versions) if at and each.kind != "refiltered"]
    wanted = [at for at in changes if number in (None, versions[at].number)]
    if number and not wanted:
        raise NoRule("there is no such change in its history")
    if not wanted:
        raise NoRule("it has not changed yet")
    at = wanted[-1]
    stored = Stored()
    if at == len(versions) - 1:
        stored = record.stored()
    found = bench.process(_rule, job, [each.text for each in versions], at, stored)
    if isinstance(found, str):
        raise NoRule(found)
    rule, hidden = found
    comparison = rule.added_to(job.comparison)
    keys = as_read({key: getattr(comparison, key) for key in rule.keys})
    others = [versions[each] for each in hidden if each != at and each in changes]
    return Proposal(rule.description, rule.keys, keys, versions[at], others)


def keys_to_tell(job: Job, names: Sequence[str]) -> dict[str, Any]:
    """Those with which these rules hold nothing back: an ignore rule goes, and one of `content` is overruled."""
    how = job.comparison
    own = {rule.name: rule for rule in how.ignore_rules}
    keys: dict[str, Any] = {}
    for name in names:
        if name in own:
            key = own[name].key
            kept = [rule.pattern for rule in own.values() if rule.key == key and rule.name not in names]
            keys[key] = kept or None
        elif name in reasons():
            _refuse_unless_overrulable(job, name)
            keys["never_minor"] = list(dict.fromkeys([*keys.get("never_minor", how.never_minor), name]))
        else:
            raise ConfigError(unknown("rule", name, [*reasons(), *own]))
    return as_read(keys)


def _refuse_unless_overrulable(job: Job, rule: str) -> None:
    """The job's `never_minor` has to reach a `content` filter: its own, or that of its pages."""
    judged = job.each.page if job.each else job
    if not judged.comparison.reads_content:
        raise ConfigError(f"{rule} is a rule of the content filter, which job {job.index} does not use")
    if judged.comparison.never_minor != job.comparison.never_minor:
        raise ConfigError(f"job {job.index} has never_minor under `each`; add {rule} there by hand")


def rules_in_force(job: Job, names: Sequence[str]) -> list[str]:
    """Those of a minor change's rules that would still hold it back."""
    how = job.comparison
    known = {*reasons(), *(rule.name for rule in how.ignore_rules)}
    return [name for name in names if name in known and name not in how.never_minor]


def hidden_lately(record: Record) -> dict[str, list[MinorChange]]:
    """The last few changes that each of the job's ignore rules has hidden, newest first."""
    names = [rule.name for rule in record.job.comparison.ignore_rules]
    if not names:
        return {}
    latest = record.minor_changes(last=_SEARCHED)[::-1]
    return {name: [each for each in latest if name in each.change.rules][:_SHOWN] for name in names}


def _rule(job: Job, texts: list[str], at: int, stored: Stored) -> tuple[Rule, list[int]] | str:
    """The rule and the versions that it hides, or why there is none. It runs in a worker process."""
    try:
        rule = ignore_rules.rule_for(job, texts[at - 1], texts[at], reading.stored_body(job, stored))
    except NoRule as error:
        return str(error)
    return rule, ignore_rules.hidden_by(job, rule, texts)
