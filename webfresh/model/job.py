"""A job, as a few small groups. Each field of a group is the job-file key of the same name."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from msgspec import Struct

from webfresh.model.browser import Browser
from webfresh.model.request import Request
from webfresh.model.values import Count, Duration, Labels, Positive, Regex, Role
from webfresh.util.redaction import Secrets
from webfresh.util.text import fingerprint
from webfresh.util.urls import login_of


class Call(Struct, frozen=True):
    """A filter or a differ with its options."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any] = {}
    source: str = ""  # a digest of the function's code, if a user wrote it


class Comparison(Struct, frozen=True):
    filters: Annotated[tuple[Call, ...], Role("filters")] = ()
    allow_empty: bool = False
    ignore_lines: tuple[Regex, ...] = ()
    ignore_text: tuple[Regex, ...] = ()
    ignore_whitespace: bool = False
    ignore_order: bool = False
    compared_versions: Positive = 1
    treat_new_as_changed: bool = False
    differ: Annotated[Call | None, Role("differ")] = None
    contextlines: Count | None = None
    additions_only: Annotated[float | None, Role("safeguard")] = None  # the share of text that must remain
    deletions_only: bool = False
    diff_filters: Annotated[tuple[Call, ...], Role("filters")] = ()


class Schedule(Struct, frozen=True):
    every: Annotated[float | str | None, Role("every")] = None  # seconds, "auto" or a cron expression
    min_every: Duration = 900
    max_every: Duration = 86400

    @property
    def is_cron(self) -> bool:
        return isinstance(self.every, str) and self.every != "auto"


class Margin(Struct, frozen=True):
    amount: float
    percent: bool = False


class Condition(Struct, frozen=True):
    below: float | None = None
    above: float | None = None
    changed_by: Annotated[Margin | None, Role("margin")] = None
    added: Regex | None = None
    removed: Regex | None = None

    @property
    def numeric(self) -> bool:
        return (self.below, self.above, self.changed_by) != (None, None, None)

    @property
    def textual(self) -> bool:
        return (self.added, self.removed) != (None, None)


class Alerts(Struct, frozen=True):
    alert_if: Condition | None = None
    notify: Labels | None = None
    note: str = ""
    monospace: bool = False
    max_tries: Count = 1
    suppress_errors: bool = False
    suppress_repeated_errors: bool | None = None
    suppress_error_ended: bool = False
    ignore_connection_errors: bool = False
    ignore_timeout_errors: bool = False
    ignore_too_many_redirects: bool = False
    ignore_incomplete_reads: bool = False
    ignore_http_error_codes: Annotated[tuple[str, ...], Role("status_codes")] = ()


class Job(Struct, frozen=True, kw_only=True):
    """One resource to watch. Made by `webfresh.load` or `webfresh.build`."""

    index: int
    name: str
    location: str  # the URL or command as written, less its secrets
    link: str = ""  # where a reader is sent
    id: str = ""
    tags: tuple[str, ...] = ()
    enabled: bool = True
    source: str = ""  # the job file
    url: str = ""
    command: str = ""
    file: str | None = None
    request: Request = Request()
    browser: Browser | None = None
    comparison: Comparison = Comparison()
    schedule: Schedule = Schedule()
    alerts: Alerts = Alerts()
    secrets: Secrets = Secrets()
    written: str = ""  # the URL or command as it stands in the job file
    written_link: str = ""  # the same for user_visible_url

    def __repr__(self) -> str:
        return f"<Job {self.index}: {self.name}>"  # the fields hold secrets

    @property
    def is_remote(self) -> bool:
        return self.url.startswith("http")

    @property
    def login(self) -> tuple[str, str] | None:
        if self.browser and self.browser.http_credentials:
            user, _, password = self.browser.http_credentials.partition(":")
            return user, password
        return login_of(self.url)

    @property
    def streams(self) -> bool:
        """Whether the body goes straight to the mirror file, at any size."""
        return self.file is not None and not self.comparison.filters and self.browser is None

    @property
    def timeout(self) -> float:
        return self.request.seconds

    @property
    def max_size(self) -> int:
        return self.request.size_limit

    def has_tag(self, tags: Iterable[str]) -> bool:
        return not set(map(str.casefold, self.tags)).isdisjoint(map(str.casefold, tags))

    def request_fingerprint(self) -> str:
        """Changes with whatever could make the server answer differently."""
        request = self.request
        return fingerprint(
            self.url or self.command, request.method, request.headers, request.cookies, request.data,
            request.no_redirects, request.initialization_url, request.client_cert,
            self.browser,
        )  # fmt: skip

    def filter_fingerprint(self) -> str:
        """Changes with whatever could make another text from the same body."""
        how = self.comparison
        return fingerprint(
            [(step.name, step.options, step.source) for step in how.filters], self.request.encoding,
            how.ignore_lines, how.ignore_text, how.ignore_whitespace, how.ignore_order, how.allow_empty,
            sorted({placeholder.rstrip("}").partition(":")[0] for _, placeholder in self.secrets.pairs}),
        )  # fmt: skip
