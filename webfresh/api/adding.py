"""From a URL to the keys of a job."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from webfresh.api import Bench, suggestions
from webfresh.api.editor import Editor
from webfresh.api.suggestions import Suggestion
from webfresh.config.load import SCHEMES
from webfresh.errors import CheckError
from webfresh.model.job import Job
from webfresh.model.responses import Body, Fetched


class Sample(NamedTuple):
    """What a job's URL serves at present."""

    keys: dict[str, Any]
    job: Job
    fetched: Fetched
    suggestion: Suggestion

    @property
    def body(self) -> Body:
        assert self.fetched.body
        return self.fetched.body

    @property
    def baseline(self) -> Fetched | None:
        return None if self.suggestion.needs_browser else self.fetched

    def with_filters(self, filters: list[Any]) -> dict[str, Any]:
        """The keys to add. Those that were given go before those that are suggested."""
        found = self.suggestion
        suggested = {"name": found.name, "url": None, "use_browser": found.needs_browser, "filters": filters}
        return {key: value for key, value in (suggested | self.keys).items() if value}


def as_url(typed: str) -> str:
    typed = typed.strip()
    return typed if typed.lower().startswith(SCHEMES) or "://" in typed else f"https://{typed}"


def sample(editor: Editor, bench: Bench, keys: dict[str, Any]) -> Sample:
    """One request, unless the page turns out to need a browser."""
    found = sample_of(bench, editor.job(keys), keys)
    if found.suggestion.needs_browser:
        with contextlib.suppress(CheckError):  # the job can be added before a browser is installed
            rendered = sample(editor, bench, keys | {"use_browser": True})
            bench.text(editor.job(rendered.with_filters(["content"])), rendered.body)
            return rendered
    return found


def sample_of(bench: Bench, job: Job, keys: dict[str, Any]) -> Sample:
    fetched = bench.fetch(job)
    return Sample(keys, job, fetched, bench.process(suggestions.suggest, job, fetched.body))


def selector_containing(bench: Bench, found: Sample, text: str) -> str:
    if not found.suggestion.is_page:
        raise CheckError("only a part of an HTML page can be chosen by its text")
    selector: str = bench.process(suggestions.selector_with, found.job, found.body, text)
    return selector


def filters_for(last: str, only: Sequence[str] = (), without: Sequence[str] = ()) -> list[Any]:
    """`last`, on the parts that the selectors choose."""
    selector = ", ".join(only) or "html"
    css = {"selector": selector, "exclude": ", ".join(without)} if without else selector
    return [*[{"css": css}] * bool(only or without), *filter(None, [last])]
