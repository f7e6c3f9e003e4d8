"""A job, as a few small groups. Each field of a group is the job-file key of the same name."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from webfresh.model.browser import Browser
from webfresh.model.request import Request
from webfresh.model.values import Count, Duration, Label, Labels, Positive, Regex, Role
from webfresh.util.fingerprints import fingerprint_of
from webfresh.util.redaction import Secrets, safe_url
from webfresh.util.text import one_line
from webfresh.util.urls import is_same_site, login_of, with_login_of

NO_LIMITS = (None, None)


class Call(Struct, frozen=True):
    """A filter or a differ with its options."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any] = {}
    source: str = ""  # a digest of the function's code, if a user wrote it


class IgnoreRule(Struct, frozen=True):
    """One of a job's `ignore_*` keys, or one of its patterns."""

    key: str
    pattern: str = ""

    @property
    def name(self) -> str:
        """As a minor change has it."""
        if self.pattern:
            return f"{self.key}: {self.pattern}".replace("\n", "\\n")
        return self.key


class Comparison(Struct, frozen=True):
    filters: Annotated[tuple[Call, ...], Role("filters")] = ()
    allow_empty: bool = False
    paginate: Positive | None = None
    ignore_lines: tuple[Regex, ...] = ()
    ignore_text: tuple[Regex, ...] = ()
    ignore_whitespace: bool = False
    ignore_order: bool = False
    never_minor: Annotated[tuple[str, ...], Role("rule_names")] = ()
    compared_versions: Positive = 1
    treat_new_as_changed: bool = False
    differ: Annotated[Call | None, Role("differ")] = None
    contextlines: Count | None = None
    additions_only: Annotated[float | None, Role("safeguard")] = None  # the share of text that must remain
    deletions_only: bool = False
    diff_filters: Annotated[tuple[Call, ...], Role("filters")] = ()

    @property
    def reads_content(self) -> bool:
        return any(call.name == "content" for call in self.filters)

    @property
    def ignore_rules(self) -> list[IgnoreRule]:
        patterns = [IgnoreRule(key, each) for key in ("ignore_lines", "ignore_text") for each in getattr(self, key)]
        return patterns + [IgnoreRule(key) for key in ("ignore_whitespace", "ignore_order") if getattr(self, key)]

    @property
    def reads_pages(self) -> bool:
        """Whether each check goes past the first page, which then cannot vouch for the rest."""
        return (self.paginate or 1) > 1

    @property
    def reads_whole_page(self) -> bool:
        return bool(self.filters) and all(call.name in ("content", "html2text") for call in self.filters)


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
    """It is met if any of its keys is."""

    below: float | None = None
    above: float | None = None
    changed_by: Annotated[Margin | None, Role("margin")] = None
    added: Regex | None = None
    removed: Regex | None = None
    present: Regex | None = None
    absent: Regex | None = None
    about: Label | None = None  # a model judges it
    all: Annotated[tuple["Condition", ...], Role("conditions")] = ()

    def parts(self) -> Iterator["Condition"]:
        yield self
        for inner in self.all:
            yield from inner.parts()

    @property
    def numeric(self) -> bool:
        return any((each.below, each.above, each.changed_by) != (None, None, None) for each in self.parts())

    @property
    def subjects(self) -> list[str]:
        return [each.about for each in self.parts() if each.about]

    @property
    def limits(self) -> tuple[float | None, ...]:
        return tuple(limit for each in self.parts() for limit in (each.below, each.above))


class Alerts(Struct, frozen=True):
    alert_if: Condition | None = None
    summarize: bool = False
    notify: Labels | None = None
    note: str = ""
    monospace: bool = False
    max_tries: Count | None = None
    suppress_errors: bool = False
    suppress_repeated_errors: bool | None = None
    suppress_error_ended: bool = False
    ignore_connection_errors: bool = False
    ignore_timeout_errors: bool = False
    ignore_too_many_redirects: bool = False
    ignore_incomplete_reads: bool = False
    ignore_http_error_codes: Annotated[tuple[str, ...], Role("status_codes")] = ()


class Each(Struct, frozen=True):
    """How the page behind every entry is watched."""

    page: "Job"  # all but its URL and its name
    max_pages: int
    other_sites: tuple[str, ...]  # hosts, or "*"

    def fingerprint(self) -> str:
        page = self.page
        return fingerprint_of(page.filter_fingerprint(), page.options_fingerprint(), self.max_pages, self.other_sites)


class Job(Struct, frozen=True):  # with kw_only, it would unpickle through Python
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
    each: Each | None = None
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
    def watches_looks(self) -> bool:
        """Whether its content is an image."""
        differ = self.comparison.differ
        return bool((self.browser and self.browser.screenshot) or (differ and differ.name == "image"))

    @property
    def wants_summary(self) -> bool:
        differ = self.comparison.differ
        return self.alerts.summarize or bool(differ and differ.name == "ai_google")

    @property
    def streams(self) -> bool:
        """Whether the body goes straight to the mirror file, at any size."""
        return self.file is not None and not self.comparison.filters and self.browser is None

    @property
    def limits(self) -> tuple[float | None, ...]:
        return self.alerts.alert_if.limits if self.alerts.alert_if else NO_LIMITS

    @property
    def timeout(self) -> float:
        return self.request.seconds

    @property
    def max_size(self) -> int:
        return self.request.size_limit

    def linked(self, url: str, title: str, *, is_list: bool = False) -> "Job":
        """The job for a page that `each` leads to, or for a sitemap that an index names."""
        assert self.each
        job = replace(self, file=None, request=self.each.page.request) if is_list else self.each.page
        location = safe_url(self.secrets.redact(url))
        name = one_line(f"{self.name}: {title or location}", 200)
        return replace(self.leading_to(job, url), name=name, location=location, link=location, id="", written=location)

    def leading_to(self, job: "Job", url: str) -> "Job":
        """`job` at an address that this one's page has named."""
        if not is_same_site(self.url, url):  # what is meant for the job's own origin goes nowhere else
            agent = {name: value for name, value in job.request.headers.items() if name == "User-Agent"}
            request = replace(job.request.without_credentials(), headers=agent, data=None)
            job = replace(job, request=request, browser=job.browser and replace(job.browser, http_credentials=None))
            return replace(job, url=url)
        return replace(job, url=with_login_of(self.url, url))

    def has_tag(self, tags: Iterable[str]) -> bool:
        return not set(map(str.casefold, self.tags)).isdisjoint(map(str.casefold, tags))

    def fetches_like(self, other: "Job") -> bool:
        """Whether one fetch can serve both. A mirror's wider limits, and how a body is read, play no part."""
        mine, theirs = (
            replace(job.request, encoding=None, max_size=None, empty_as_transient=False, timeout=None)
            for job in (self, other)
        )
        is_as_patient = self.timeout == other.timeout or self.streams or other.streams
        is_same_page = self.browser is None or (
            (self.comparison.allow_empty, self.max_size) == (other.comparison.allow_empty, other.max_size)
        )
        return (self.url, mine, self.browser) == (other.url, theirs, other.browser) and is_as_patient and is_same_page

    def options_fingerprint(self) -> str:
        """Changes with whatever but the URL could make the server respond differently."""
        request = self.request
        auth = []
        if request.auth:
            auth = [request.auth.name, request.auth.options]
        return fingerprint_of(
            request.method, request.headers, request.cookies, request.data,
            request.no_redirects, request.initialization_url, request.client_cert,
            self.browser, request.cookie_file, *auth,
        )  # fmt: skip

    def filter_fingerprint(self) -> str:
        """Changes with whatever could make another text from the same body."""
        how = self.comparison
        return fingerprint_of(
            [(call.name, call.options, call.source) for call in how.filters], self.request.encoding,
            how.ignore_lines, how.ignore_text, how.ignore_whitespace, how.ignore_order, how.allow_empty,
            self.secrets.names(), self.each and self.each.fingerprint(),
            self.watches_looks and (self.browser and (self.browser.screenshot, self.browser.mask),),
            *filter(None, [how.paginate]),
        )  # fmt: skip
