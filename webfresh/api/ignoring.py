"""From a change that was not worth an alert to the keys that keep its kind quiet."""

from typing import Any, NamedTuple

from webfresh.api import Bench
from webfresh.compare import ignore_rules, reading
from webfresh.compare.ignore_rules import NoRule, Rule
from webfresh.config.editing import as_read
from webfresh.model.job import Job
from webfresh.model.state import Stored, Version
from webfresh.store.records import Record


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


def _rule(job: Job, texts: list[str], at: int, stored: Stored) -> tuple[Rule, list[int]] | str:
    """The rule and the versions that it hides, or why there is none. It runs in a worker process."""
    try:
        rule = ignore_rules.rule_for(job, texts[at - 1], texts[at], reading.stored_body(job, stored))
    except NoRule as error:
        return str(error)
    return rule, ignore_rules.hidden_by(job, rule, texts)
