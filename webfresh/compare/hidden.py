"""What a job's ignore rules hide. That is a minor change, and it is told once its rule is removed."""

import re

import msgspec
from msgspec.structs import replace

from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import hunks
from webfresh.compare.judging import explained
from webfresh.compare.reading import Reading
from webfresh.model.changes import Change
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.job import IgnoreRule, Job
from webfresh.model.state import Origin, Stored
from webfresh.util.text import encode, pack, unpack


class Told(msgspec.Struct, frozen=True, array_like=True):
    """What a job with ignore rules keeps beside its baseline."""

    raw: bytes | None  # the body that the user was last told of
    origin: Origin
    memory: bytes | None  # of the entries, as it was then
    hidden: dict[str, bytes]  # by the name of each rule, the lines that it last applied to; packed


def recall(stored: Stored) -> Told | None:
    if stored.told is None:
        return None
    try:
        return msgspec.msgpack.decode(stored.told, type=Told)
    except msgspec.DecodeError:
        return None


def as_last_told(job: Job, stored: Stored, told: Told | None) -> Stored:
    """Once a rule is removed, the last body may hold news. The one to compare with is then the one that was told of."""
    if told is None or told.raw is None or set(told.hidden) <= {rule.name for rule in job.comparison.ignore_rules}:
        return stored
    origin = replace(told.origin, filters=stored.state.origin.filters)
    return replace(stored, raw=told.raw, memory=told.memory, state=replace(stored.state, origin=origin))


def follow(
    job: Job, stored: Stored, told: Told | None, reread: Reading | None, new: Reading
) -> tuple[Change | None, Told | None]:
    """What the rules have hidden since the last check, and what to keep for the next.

    `reread` is the last body under today's job, if that was edited.
    """
    after = lines_by_rule(job, new)
    if not after:
        return None, None
    told = told or Told(stored.raw, stored.state.origin, stored.memory, {})
    before = lines_by_rule(job, reread) or {name: unpack(lines).decode() for name, lines in told.hidden.items()}
    kept = {name: pack(encode(lines)) for name, lines in after.items()}
    if isinstance(new.content, Entries):
        before, after = _of_same_entries(job, before, after)
    return _change(job, before, after), replace(told, hidden=kept)


def lines_by_rule(job: Job, reading: Reading | None) -> dict[str, str]:
    """The lines that each rule applies to, as the filters gave them."""
    rules = job.comparison.ignore_rules
    if not (rules and reading):
        return {}
    content = reading.content
    if isinstance(content, Entries):
        return {rule.name: _touched_entries(job, rule, content) for rule in rules if rule.pattern}
    if not isinstance(content, Text) or reading.is_hash:
        return {}
    text = job.secrets.redact("\n".join([content.text, *(part.text for part in content.parts)]))
    return {rule.name: _touched(rule, text, job.secrets.redact(content.text)) for rule in rules}


def _touched(rule: IgnoreRule, text: str, subject: str) -> str:
    if rule.key == "ignore_lines":
        return "\n".join(filter(re.compile(rule.pattern).search, text.split("\n")))
    if rule.key != "ignore_text":
        return subject
    found = []
    end = -1
    for match in re.finditer(rule.pattern, text, re.M):
        if match.end() > end and match[0]:
            start = max(text.rfind("\n", 0, match.start()), end) + 1
            end = text.find("\n", match.end() - 1) % (len(text) + 1)
            found.append(text[start:end])
    return "\n".join(found)


def _touched_entries(job: Job, rule: IgnoreRule, source: Entries) -> str:
    """The entries that `ignore_lines` leaves out; or a line for each entry, with what `ignore_text` applies to."""
    from webfresh.extract.feeds.fields import spaced, whole_text
    from webfresh.extract.feeds.marks import without_noise

    lines = []
    for item in source.items:
        if not item.wanted:
            continue
        if rule.key == "ignore_text":
            name = spaced(without_noise(job, f"{item.title}\n{item.link}"))
            text = job.secrets.redact("\n".join([item.title, item.link, whole_text(item)]))
            lines.append(f"{name}\t{spaced(_touched(rule, text, text))}")
        elif re.search(rule.pattern, item.title):
            lines.append(spaced(job.secrets.redact(f"{item.title} {item.link}")))
    return "\n".join(lines)


def _of_same_entries(job: Job, before: dict[str, str], after: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Entries come and go. That hides nothing, unless `ignore_lines` leaves out one that has come."""
    old_sides, new_sides = {}, {}
    for rule in job.comparison.ignore_rules:
        if rule.name not in before or rule.name not in after:
            continue
        old, new = before[rule.name].split("\n"), after[rule.name].split("\n")
        common = set(old) & set(new)
        old, new = ([line for line in side if line not in common] for side in (old, new))
        if rule.key == "ignore_lines":
            old = []
        else:
            names = set(map(_name, old)) & set(map(_name, new))
            old, new = ([line for line in side if _name(line) in names] for side in (old, new))
        old_sides[rule.name], new_sides[rule.name] = "\n".join(old), "\n".join(new)
    return old_sides, new_sides


def _name(line: str) -> str:
    return line.partition("\t")[0]


def set_aside(job: Job, reading: Reading) -> str:
    """All that is no part of the job's text, under the rules that say why."""
    from webfresh.extract.content.details import PLAIN

    texts: dict[str, list[str]] = {}
    if isinstance(reading.content, Text):
        for part in reading.content.parts:
            shown = job.secrets.redact(part.text).split("\n")
            if part.rule == "shapes":
                shown = [line for line in shown if not line.endswith(f": {PLAIN}")]
            if shown:
                texts.setdefault(part.rule, []).extend(shown)
    lines = lines_by_rule(job, reading)
    texts |= {rule.name: [lines.get(rule.name, "")] for rule in job.comparison.ignore_rules if rule.pattern}
    sections = ("\n".join([f"=== {explained([rule])}", *parts]) for rule, parts in texts.items())
    return "\n\n".join(sections) or "Nothing is set aside."


def _change(job: Job, before: dict[str, str], after: dict[str, str]) -> Change | None:
    """Between two results of `lines_by_rule`."""
    rules = [rule for rule in job.comparison.ignore_rules if rule.name in before and rule.name in after]
    names = [rule.name for rule in rules if _hides(rule, before[rule.name], after[rule.name])]
    if not names:
        return None
    old, new = ("\n".join(side[name] for name in names) for side in (before, after))
    return described(Change(hunks(old, new, 1), rules=tuple(names)), old, new, job)


def _hides(rule: IgnoreRule, old: str, new: str) -> bool:
    """Whether the rule hides a difference between the lines that it applies to."""
    if old == new:
        return False
    if rule.key == "ignore_order":
        return sorted(old.split("\n")) == sorted(new.split("\n"))
    if rule.key == "ignore_whitespace":
        return old.split() == new.split()
    if rule.key == "ignore_lines":
        return True
    old_matches, new_matches = ([match[0] for match in re.finditer(rule.pattern, side, re.M)] for side in (old, new))
    return old_matches != new_matches or not old_matches  # a pattern may look beyond its lines


def packed(told: Told | None) -> bytes | None:
    if told is None:
        return None
    return msgspec.msgpack.encode(told)
