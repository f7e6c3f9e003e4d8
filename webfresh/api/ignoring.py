"""From a change that was not worth an alert to the keys that keep its kind quiet."""

from typing import Any, NamedTuple

from webfresh.api import Bench
from webfresh.compare import ignoring, reading
from webfresh.compare.ignoring import NoRule, Rule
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
    job, versions = record.job, record.versions()
    changes = [at for at, each in enumerate(versions) if at and each.kind != "refiltered"]
    if not (wanted := [at for at in changes if number in (None, versions[at].number)]):
        raise NoRule("there is no such change in its history" if number else "it has not changed yet")
    at = wanted[-1]
    stored = record.stored() if at == len(versions) - 1 else Stored()
    found = bench.process(_rule, job, [each.text for each in versions], at, stored)
    if isinstance(found, str):
        raise NoRule(found)
    rule, hidden = found
    merged = {key: getattr(rule.added_to(job.comparison), key) for key in rule.keys}
    keys = {key: list(value) if isinstance(value, tuple) else value for key, value in merged.items()}
    others = [versions[each] for each in hidden if each != at and each in changes]
    return Proposal(rule.description, rule.keys, keys, versions[at], others)


def _rule(job: Job, texts: list[str], at: int, stored: Stored) -> tuple[Rule, list[int]] | str:
    try:
        rule = ignoring.rule_for(job, texts[at - 1], texts[at], reading.stored_body(job, stored))
    except NoRule as error:
        return str(error)
    return rule, ignoring.hidden_by(job, rule, texts)
