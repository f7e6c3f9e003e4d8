"""The config file. Each field is the key of the same name."""

from typing import Annotated, Literal

from msgspec import Struct

from webfresh.model.values import (
    BaseUrl,
    Count,
    Credential,
    Duration,
    FilePath,
    Label,
    Parsed,
    Positive,
    Size,
    WebAddress,
)


def _time_zone(name: str) -> str:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name.strip()).key
    except (LookupError, OSError, ValueError):
        raise ValueError(f"{name!r} is not a time zone; expected a name such as Europe/Paris") from None


def _engine(name: str) -> str:
    if name.strip().lower() != "sqlite3":
        raise ValueError(
            "webfresh keeps its history in SQLite; remove this key, and bring the history over with --import-history"
        )
    return name


class Display(Struct, frozen=True):
    new: bool = True
    error: bool = True
    unchanged: bool = False
    empty_diff: bool = False


class HostLimit(Struct, frozen=True):
    concurrency: Positive | None = None
    delay: Duration = 0


class Retention(Struct, frozen=True):
    engine: Annotated[str, Parsed(_engine)] = "sqlite3"
    max_snapshots: Count = 0  # all
    max_job_size: Size = 200_000_000  # bytes of one job's history


class TextStyle(Struct, frozen=True):
    details: bool = True
    minimal: bool = False
    footer: bool = False
    separate: bool = False
    line_length: Count = 0


class HtmlStyle(Struct, frozen=True):
    diff: Literal["unified", "table"] = "unified"
    footer: bool = True
    separate: bool = False
    title: str = ""


class Stdout(Struct, frozen=True):
    enabled: bool = True
    color: Literal["true", "false", "normal", "bright"] = "true"


class Style(Struct, frozen=True):
    """The sections of `report` that say how reports look."""

    text: TextStyle = TextStyle()
    markdown: TextStyle = TextStyle()
    html: HtmlStyle = HtmlStyle()
    stdout: Stdout = Stdout()
    tz: Annotated[str, Parsed(_time_zone)] | None = None
    footnote: str = ""  # a top-level key


class Model(Struct, frozen=True, kw_only=True):
    """An OpenAI-compatible chat endpoint."""

    url: WebAddress
    name: Label
    key: Credential = ""
    timeout: Duration = 60
    max_calls: Positive = 50  # in a run, or in an hour of a watch


class Settings(Struct, frozen=True):
    display: Display = Display()
    max_workers: Positive | None = None
    max_per_host: Positive = 6
    hosts: dict[str, HostLimit] = {}
    database: Retention = Retention()
    html: FilePath | None = None
    atom: FilePath | None = None
    heartbeat_url: WebAddress | None = None
    public_url: BaseUrl | None = None  # of the app, as its readers reach it
    site_url: BaseUrl | None = None  # where the folder in `html`, or else that of `atom`, is served
    model: Model | None = None

    @property
    def pools(self) -> tuple[object, ...]:
        return self.max_workers, self.max_per_host, self.hosts
