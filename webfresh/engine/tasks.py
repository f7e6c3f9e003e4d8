"""The work that pools do. Tasks and their replies are plain values, so they can travel to another machine."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from webfresh.fetch.http.redirects import RedirectState
from webfresh.model.browser import RenderHints
from webfresh.model.job import Job
from webfresh.model.request import Request, Validators
from webfresh.model.responses import Staging

if TYPE_CHECKING:
    from webfresh.fetch.chat import Question


class Download(Struct, frozen=True):
    """Gives `Fetched`, or a `RedirectState` if it leads on to another host, to wait for its turn there."""

    url: str
    request: Request
    validators: Validators | None = None
    staging: Staging | None = None
    wants_body: bool = True
    redirects: RedirectState | None = None
    stops_at_redirects: bool = False  # also at those within its host
    passes_stubs: bool = False  # a page that only refreshes to another, or frames it, counts as a redirect
    uses_netrc: bool = True


class ReadLocal(Struct, frozen=True):
    """A command's output or a file. Gives `Fetched`."""

    job: Job
    staging: Staging | None = None


class Render(Struct, frozen=True):
    """Gives `Fetched`."""

    job: Job
    hints: RenderHints = RenderHints()
    screenshot: str | None = None


class Process(Struct, frozen=True):
    """Gives `function(job, *arguments)`, from a process that is killed if it takes too long or too much."""

    function: Callable[..., Any]
    job: Job
    arguments: tuple[Any, ...]
    size: int  # of its input, in bytes
    is_safe: bool = False  # it is sure to be short, and needs no process


class Ask(Struct, frozen=True):
    """Gives the model's `Reply`."""

    question: "Question"


Task = Download | ReadLocal | Render | Process | Ask  # each may give a `Failure` instead
