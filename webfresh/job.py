"""A job, as a few small groups. Each field of a group is the job-file key of the same name."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from msgspec import Struct

from webfresh.secrets import Secrets
from webfresh.text import fingerprint
from webfresh.urls import login_of
from webfresh.values import (
    Count,
    Credential,
    Duration,
    Encoding,
    FilePath,
    Labels,
    Positive,
    Regex,
    Role,
    Secret,
    Selector,
    Size,
    WebAddress,
)

LoadState = Literal["commit", "domcontentloaded", "load", "networkidle", "networkidle0", "networkidle2"]
ResourceType = Literal[
    "stylesheet", "image", "media", "font", "script", "texttrack", "xhr", "fetch", "eventsource",
    "websocket", "manifest", "other", "document",
]  # fmt: skip
Proxy = Annotated[str, Role("proxy")]


class Step(Struct, frozen=True):
    """A filter or a differ with its options."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any] = {}
    source: str = ""  # a digest of the function's code, if a user wrote it


class Request(Struct, frozen=True):
    method: Annotated[str, Role("method")] = ""
    headers: Annotated[dict[str, str], Role("headers")] = {}
    cookies: Annotated[dict[str, str], Role("cookies")] = {}
    data: Annotated[str | None, Role("data")] = None
    encoding: Encoding | None = None
    timeout: Duration | None = None
    max_size: Size | None = None
    retries: Count = 1
    same_site_delay: Duration = 0
    proxy: Proxy | None = None
    http_proxy: Proxy | None = None
    https_proxy: Proxy | None = None
    ssl_no_verify: bool = False
    ca_file: FilePath | None = None
    client_cert: FilePath | None = None
    client_key: FilePath | None = None
    ignore_dh_key_too_small: bool = False
    no_redirects: bool = False
    no_conditional_request: bool = False
    initialization_url: WebAddress | None = None
    empty_as_transient: bool = False
    stderr: Literal["ignore", "urlwatch", "fail", "stdout"] = "ignore"

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.data is None else "POST")

    @property
    def idempotent(self) -> bool:
        return self.verb in ("GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE")

    def proxy_for(self, url: str) -> str | None:
        return (self.https_proxy if url.startswith("https:") else self.http_proxy) or self.proxy


class Action(Struct, frozen=True):
    """One of a browser job's `steps`."""

    kind: str
    target: str = ""
    value: str = ""
    optional: bool = False
    timeout: float | None = None


class SelectorWait(Struct, frozen=True):
    selector: Selector
    state: Literal["attached", "detached", "visible", "hidden"] = "visible"
    strict: bool = False
    timeout: float | None = None  # milliseconds, here and below, as webchanges has it


class FunctionWait(Struct, frozen=True):
    expression: str
    arg: Any = None
    polling: float | None = None
    timeout: float | None = None


class UrlWait(Struct, frozen=True):
    url: str
    wait_until: Literal["commit", "domcontentloaded", "load", "networkidle"] = "load"
    timeout: float | None = None


class Browser(Struct, frozen=True):
    browser: Annotated[str, Role("engine")] = "chromium"
    wait_until: LoadState | None = None
    wait_for_selector: tuple[SelectorWait, ...] = ()
    wait_for_function: FunctionWait | None = None
    wait_for_url: UrlWait | None = None
    wait_for_timeout: Duration | None = None
    steps: Annotated[tuple[Action, ...], Role("steps")] = ()
    init_script: str | None = None
    initialization_js: str | None = None
    evaluate: str | None = None
    block_elements: tuple[ResourceType, ...] = ("media", "font")
    user_data_dir: FilePath | None = None
    referer: Secret | None = None
    http_credentials: Credential | None = None
    switches: Annotated[tuple[str, ...], Role("switches")] = ()
    ignore_default_args: Annotated[tuple[str, ...] | bool, Role("default_args")] = False
    connect_over_cdp: Annotated[str | None, Role("cdp")] = None

    @property
    def is_chromium(self) -> bool:
        return self.browser not in ("firefox", "webkit")


class Comparison(Struct, frozen=True):
    filters: Annotated[tuple[Step, ...], Role("filters")] = ()
    allow_empty: bool = False
    ignore_lines: tuple[Regex, ...] = ()
    ignore_text: tuple[Regex, ...] = ()
    ignore_whitespace: bool = False
    ignore_order: bool = False
    compared_versions: Positive = 1
    treat_new_as_changed: bool = False
    differ: Annotated[Step | None, Role("differ")] = None
    contextlines: Count | None = None
    additions_only: Annotated[float | None, Role("safeguard")] = None  # the share of text that must remain
    deletions_only: bool = False
    diff_filters: Annotated[tuple[Step, ...], Role("filters")] = ()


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
        return (600 if self.streams else 60) if self.request.timeout is None else self.request.timeout

    @property
    def max_size(self) -> int:
        return self.request.max_size or (2_000_000_000 if self.streams else 100_000_000)

    def has_tag(self, tags: Iterable[str]) -> bool:
        return not set(map(str.casefold, self.tags)).isdisjoint(map(str.casefold, tags))

    def request_print(self) -> str:
        """Changes with whatever could make the server answer differently."""
        request = self.request
        return fingerprint(
            self.url or self.command, request.method, request.headers, request.cookies, request.data,
            request.no_redirects, request.initialization_url, request.client_cert,
            self.browser,
        )  # fmt: skip

    def recipe_print(self) -> str:
        """Changes with whatever could make another text from the same body."""
        how = self.comparison
        return fingerprint(
            [(step.name, step.options, step.source) for step in how.filters], self.request.encoding,
            how.ignore_lines, how.ignore_text, how.ignore_whitespace, how.ignore_order, how.allow_empty,
            sorted({placeholder.rstrip("}").partition(":")[0] for _, placeholder in self.secrets.pairs}),
        )  # fmt: skip
