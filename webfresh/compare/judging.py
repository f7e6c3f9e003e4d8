"""What of a changed text is news, and what is minor: in its subject, and in the parts that `content` set aside."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from webfresh.compare.diff.summary import described
from webfresh.compare.diff.unified import hunks
from webfresh.compare.reading import Reading, without_noise
from webfresh.model.changes import Change
from webfresh.model.content import Part, Text
from webfresh.model.job import Job
from webfresh.model.state import Stored
from webfresh.util.relative_times import has_only_aged
from webfresh.util.text import pack, unpack

_LEAST_SUBJECT = 200  # characters. On a shorter page, a date stamp or a link may be all that there is to watch.


class Sighting(msgspec.Struct, frozen=True, array_like=True):
    """A page as it was last seen. Its baseline is as it was last reported."""

    subject: str | None  # None if it is the baseline's
    parts: tuple[Part, ...]


class Judgement(NamedTuple):
    is_news: bool = False
    before: str = ""  # the subject, and then the parts that have news
    after: str = ""
    rules: tuple[str, ...] = ()  # of those parts
    minor: Change | None = None
    sighting: bytes | None = None  # packed, for the next check


@cache
def reasons() -> dict[str, str]:
    """Why each rule calls a change minor, by the rule's name."""
    from webfresh.compare import slight
    from webfresh.extract.content import rules

    return rules.REASONS | slight.REASONS


def explained(rules: Sequence[str]) -> str:
    """The rules with their reasons. The name of an ignore rule says it all."""
    return "; ".join(f"{rule}: {reasons()[rule]}" if rule in reasons() else rule for rule in rules)


def judge(job: Job, stored: Stored, old: Reading | None, new: Reading, is_outdated: bool) -> Judgement:
    """`old` is the baseline, or `new` itself if the two are known to say the same."""
    is_another = old is not None and new.digest != old.digest and new.digest not in stored.recent
    if not job.comparison.reads_content:
        return Judgement(is_another, old.text if old else "", new.text)
    parts = _parts(job, new)
    if old is None or stored.baseline is None:
        return Judgement(after=new.text, sighting=_packed(None, parts))
    baseline = unpack(stored.baseline).decode()
    last = _last_seen(job, stored, old, is_outdated) or Sighting(old.text, parts)
    last_subject = last.subject or baseline

    slight_rules: list[str] = []
    if is_another:
        slight_rules = _minor_by(job, old.text, new)
        if slight_rules and last_subject not in (old.text, new.text):
            slight_rules = _minor_by(job, last_subject, new)
    elif _without_tokens(last_subject) != _without_tokens(new.text):
        slight_rules = ["style"]
        if "style" in job.comparison.never_minor:
            is_another, slight_rules, old = True, [], replace(old, text=last_subject)
    has_news = is_another and not slight_rules
    if last_subject == new.text:
        slight_rules = []

    changed = _changed_rules(last.parts, parts)
    news = [rule for rule in changed if _has_news(job, rule, last.parts, parts, new)]
    minor_rules = [rule for rule in changed if rule not in news]
    minor = None
    if slight_rules or minor_rules:
        before = _joined(last_subject * bool(slight_rules), last.parts, minor_rules)
        after = _joined(new.text * bool(slight_rules), parts, minor_rules)
        change = Change(hunks(before, after, 1), rules=(*slight_rules, *minor_rules))
        minor = described(change, before, after, job)

    is_news = has_news or bool(news)
    subject = None
    if not is_news and (is_outdated or new.text != baseline):
        subject = new.text
    before = _joined(old.text if has_news else new.text, last.parts, news)
    return Judgement(is_news, before, _joined(new.text, parts, news), tuple(news), minor, _packed(subject, parts))


def _parts(job: Job, reading: Reading) -> tuple[Part, ...]:
    """Without secrets, and without what the job ignores."""
    if not isinstance(reading.content, Text):
        return ()
    redact = job.secrets.redact
    return tuple(replace(part, text=without_noise(job.comparison, redact(part.text))) for part in reading.content.parts)


def _packed(subject: str | None, parts: tuple[Part, ...]) -> bytes:
    return pack(msgspec.msgpack.encode(Sighting(subject, parts)))


def _last_seen(job: Job, stored: Stored, old: Reading, is_outdated: bool) -> Sighting | None:
    """None if it is not known. After an edit or an upgrade, `old` is the last body, read anew."""
    if is_outdated:
        parts = _parts(job, old)
        if parts:
            return Sighting(old.text, parts)
        return None
    if stored.aside is None:
        return None
    try:
        return msgspec.msgpack.decode(unpack(stored.aside), type=Sighting)
    except msgspec.DecodeError:
        return None


def _minor_by(job: Job, old: str, new: Reading) -> list[str]:
    """The rules by which a change of the subject is minor, if it is."""
    never_minor = job.comparison.never_minor
    if "date-stamp" not in never_minor and has_only_aged(old, new.text):
        return ["date-stamp"]
    if not (isinstance(new.content, Text) and new.content.genre) or len(new.text) < _LEAST_SUBJECT:
        return []
    from webfresh.compare.slight import Edit

    return Edit(old.split("\n"), new.text.split("\n"), never_minor).minor_by()


def _without_tokens(text: str) -> str:
    from webfresh.extract.content.wording import without_tokens

    return without_tokens(text)


def _changed_rules(old: Sequence[Part], new: Sequence[Part]) -> list[str]:
    if old == new:
        return []
    changed = []
    for rule in dict.fromkeys(part.rule for part in (*new, *old)):
        before, after = _text_of(old, rule), _text_of(new, rule)
        if before != after and _differ(rule, before, after):
            changed.append(rule)
    return changed


def _differ(rule: str, before: str, after: str) -> bool:
    from webfresh.compare import wordless

    if rule == "shapes":  # their words are the page's, and are compared there
        return wordless.has_other_shapes(before.split("\n"), after.split("\n"))
    return _without_tokens(before) != _without_tokens(after)


def _has_news(job: Job, rule: str, old: Sequence[Part], new: Sequence[Part], reading: Reading) -> bool:
    from webfresh.compare import news

    never_minor = job.comparison.never_minor
    if rule in never_minor:
        return True
    title = next((line for line in reading.text.split("\n") if line.startswith("# ")), "")
    is_terms = isinstance(reading.content, Text) and reading.content.genre == "terms"
    return news.is_news(rule, old, new, title, is_terms=is_terms, never_minor=never_minor)


def _text_of(parts: Sequence[Part], rule: str) -> str:
    return "\n".join(part.text for part in parts if part.rule == rule)


def _joined(subject: str, parts: Sequence[Part], rules: Sequence[str]) -> str:
    """Each rule's parts get a heading, so that a diff says where on the page they stand."""
    texts = [text for rule in rules for text in (f"## ({rule})", _text_of(parts, rule))]
    return "\n".join(filter(None, [subject, *texts]))
