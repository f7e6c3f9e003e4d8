"""What a model says of a change. Only a well-formed "no" on the whole diff keeps an alert back."""

import re
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from webfresh.engine.pools import Pools
from webfresh.engine.tasks import Ask, Task
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure
from webfresh.model.settings import Model
from webfresh.util.text import one_line

if TYPE_CHECKING:
    from webfresh.fetch.chat import Reply

LONGEST_DIFF = 8000  # characters, which fits the 4,096 tokens that local servers often allow
_REST = 300  # seconds for which a model that could not be reached is not asked again
_HOUR = 3600


class Opinions:
    def __init__(self, pools: Pools, model: Model | None, *, is_one_run: bool) -> None:
        self.model, self._pools = model, pools
        self._span = float("inf") if is_one_run else _HOUR
        self._calls: deque[float] = deque()
        self._trouble, self._troubled_until = "", 0.0

    def seek(self, job: Job, seen: Compared, then: Callable[[Compared], None]) -> None:
        self._pools.ask(_Consultation(self, job, seen, then))

    def admit(self) -> str:
        """Count a call, or say why none can be made."""
        now = time.monotonic()
        while self._calls and now - self._calls[0] > self._span:
            self._calls.popleft()
        if now < self._troubled_until:
            return self._trouble
        if self.model and len(self._calls) >= self.model.max_calls:
            return f"max_calls ({self.model.max_calls}) is used up"
        self._calls.append(now)
        return ""

    def note(self, failure: Failure) -> None:
        if failure.is_unreachable or failure.http_status in (401, 403, 404, 429):
            self._trouble, self._troubled_until = failure.message, time.monotonic() + _REST


class _Consultation(NamedTuple):
    opinions: Opinions
    job: Job
    seen: Compared
    then: Callable[[Compared], None]

    @property
    def is_cut(self) -> bool:
        return len(self.seen.excerpt or "") > LONGEST_DIFF

    def task(self) -> Task | None:
        from webfresh.fetch.chat import Question

        model, diff = self.opinions.model, self.seen.excerpt
        if not (model and diff):
            obstacle = "there is no text to show it"
        elif self.is_cut and not self.job.wants_summary:
            obstacle = "the diff is too long to show it whole"
        elif not (obstacle := self.opinions.admit()):
            summary = _instructions(self.job) if self.job.wants_summary else None
            return Ask(Question(model, diff[:LONGEST_DIFF], self.seen.verdict.about, summary))
        self.then(self._without_opinion(obstacle))
        return None

    def finish(self, reply: "Reply | Failure") -> None:
        if isinstance(reply, Failure):
            self.opinions.note(reply)
            return self.then(self._without_opinion(one_line(reply.message)))
        seen, verdict = self.seen, self.seen.verdict
        assert seen.change
        gist = (
            reply.summary + " (It was shown only the start.)" * self.is_cut
            if reply.summary and self.job.wants_summary
            else ""
        )
        seen, reason = replace(seen, change=replace(seen.change, gist=gist)), f": {reply.reason}" * bool(reply.reason)
        if not verdict.about:
            return self.then(seen)
        if reply.relevant:
            said = f"the model finds that this is about {verdict.about}{reason}"
        elif self.is_cut:
            said = "the model gave no verdict: the diff is too long to show it whole"
        else:
            held = f"the model finds that it is not about {verdict.about}{reason}"
            return self.then(replace(seen, verdict=replace(verdict, reasons=[], held=held)))
        return self.then(replace(seen, verdict=replace(verdict, reasons=[*verdict.reasons, said])))

    def _without_opinion(self, why: str) -> Compared:
        verdict = self.seen.verdict
        if not (verdict.about or self.seen.excerpt):
            return self.seen
        said = f"the model gave no {'verdict' if verdict.about else 'summary'}: {why}"
        return replace(self.seen, verdict=replace(verdict, reasons=[*verdict.reasons, said]))


def _instructions(job: Job) -> str:
    """Those of webchanges' `ai_google`, whose placeholders stand for texts that the model gets as its diff."""
    options = job.comparison.differ.options if job.comparison.differ else {}
    given = " ".join(options.get(name) or "" for name in ("system_instructions", "prompt"))
    return re.sub(r"\{(?:unified_diff(?:_new)?|old_text|new_text)\}", "(see the diff)", given).strip()
