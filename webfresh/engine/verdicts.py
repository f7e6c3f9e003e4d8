"""What a model says of a change. Only a well-formed "no" on the whole diff keeps an alert back."""

import math
import re
import time
from collections import deque
from typing import TYPE_CHECKING

from msgspec.structs import replace

from webfresh.engine.steps import Failed, Steps, Turn, perform
from webfresh.engine.tasks import Ask
from webfresh.model.job import Job
from webfresh.model.results import Compared, Failure
from webfresh.model.settings import Model
from webfresh.util.text import one_line

if TYPE_CHECKING:
    from webfresh.fetch.chat import Reply

LONGEST_DIFF = 8000  # characters, which fits the 4,096 tokens that local servers often allow
_REST = 300  # seconds for which a model that could not be reached is not asked again
_HOUR = 3600
_LONGEST_WAIT = 60  # seconds for which one alert waits out rate limits, in all
_BACKOFF = (2, 4, 8)  # where a 429 does not say how long
_TOO_LONG = "the diff is too long to show it whole"


class Judge:
    """Asks the model about changes, within `max_calls` for each run, or for each hour of a watch."""

    def __init__(self, model: Model | None, *, is_batch: bool) -> None:
        self.model = model
        self._span = math.inf if is_batch else _HOUR
        self._calls: deque[float] = deque()
        self._trouble = ""
        self._resting_until = 0.0
        self._not_before = 0.0  # the end of a rate limit that is worth waiting for

    def ask_model(self, job: Job, compared: Compared) -> Steps[Compared]:
        """Gives the change with the model's summary and verdict, or with the reason why there is none."""
        from webfresh.fetch.chat import Question

        yield Turn("model")
        diff = compared.excerpt
        is_cut = len(diff or "") > LONGEST_DIFF
        if not (self.model and diff):
            return _without_verdict(compared, "there is no text to show it")
        if is_cut and not job.wants_summary:
            return _without_verdict(compared, _TOO_LONG)
        obstacle = self._admit(self.model)
        if obstacle:
            return _without_verdict(compared, obstacle)

        question = Question(self.model, diff[:LONGEST_DIFF], compared.verdict.about, _summary_instructions(job))
        try:
            reply = yield from self._ask_patiently(Ask(question))
        except Failed as error:
            self._note(error.failure)
            return _without_verdict(compared, one_line(error.failure.message))
        if job.wants_summary:
            compared = _with_summary(compared, reply, is_cut)
        return _with_verdict(compared, reply, is_cut)

    def _ask_patiently(self, task: Ask) -> Steps["Reply"]:
        """Waits out short rate limits, also those that another question has met."""
        patience_ends = time.monotonic() + _LONGEST_WAIT
        backoff = iter(_BACKOFF)
        while True:
            while time.monotonic() < self._not_before:
                yield Turn("model", after=self._not_before - time.monotonic())
            try:
                reply: Reply = yield from perform(task)
            except Failed as error:
                wait = error.failure.retry_after
                if not wait and error.failure.http_status == 429:
                    wait = next(backoff, None)
                if not wait or time.monotonic() + wait > patience_ends:
                    raise
                self._not_before = time.monotonic() + wait
                yield Turn("model", after=wait)
            else:
                return reply

    def _admit(self, model: Model) -> str:
        """Count a call, or say why none can be made."""
        now = time.monotonic()
        while self._calls and now - self._calls[0] > self._span:
            self._calls.popleft()
        if now < self._resting_until:
            return self._trouble
        if len(self._calls) >= model.max_calls:
            return f"max_calls ({model.max_calls}) is used up"
        self._calls.append(now)
        return ""

    def _note(self, failure: Failure) -> None:
        if failure.retry_after or failure.is_unreachable or failure.http_status in (401, 403, 404, 429):
            self._trouble = failure.message
            self._resting_until = time.monotonic() + (failure.retry_after or _REST)


def _with_summary(compared: Compared, reply: "Reply", is_cut: bool) -> Compared:
    assert compared.change
    gist = reply.summary
    if gist and is_cut:
        gist += " (It was shown only the start.)"
    return replace(compared, change=replace(compared.change, gist=gist))


def _with_verdict(compared: Compared, reply: "Reply", is_cut: bool) -> Compared:
    subject = compared.verdict.about
    if not subject:
        return compared
    if reply.reason:
        subject += f": {reply.reason}"
    if reply.relevant:
        return _with_reason(compared, f"the model finds that this is about {subject}")
    if is_cut:
        return _without_verdict(compared, _TOO_LONG)
    held = f"the model finds that it is not about {subject}"
    return replace(compared, verdict=replace(compared.verdict, reasons=[], held=held))


def _without_verdict(compared: Compared, why: str) -> Compared:
    if compared.verdict.about:
        return _with_reason(compared, f"the model gave no verdict: {why}")
    if compared.excerpt:
        return _with_reason(compared, f"the model gave no summary: {why}")
    return compared


def _with_reason(compared: Compared, reason: str) -> Compared:
    return replace(compared, verdict=replace(compared.verdict, reasons=[*compared.verdict.reasons, reason]))


def _summary_instructions(job: Job) -> str | None:
    """Those of webchanges' `ai_google`, whose placeholders stand for texts that the model gets as its diff."""
    if not job.wants_summary:
        return None
    if job.comparison.differ is None:
        return ""
    options = job.comparison.differ.options
    given = " ".join(options.get(name) or "" for name in ("system_instructions", "prompt"))
    return re.sub(r"\{(?:unified_diff(?:_new)?|old_text|new_text)\}", "(see the diff)", given).strip()
