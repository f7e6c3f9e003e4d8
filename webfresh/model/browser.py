"""A browser job's keys, and what is remembered of its last rendering."""

from typing import Annotated, Any, Literal

from msgspec import Struct

from webfresh.model.request import Validators
from webfresh.model.values import Count, Credential, Duration, FilePath, Role, Secret, Selector

OWN = "own "  # starts the name of an input that comes from its page's own origin


LoadState = Literal["commit", "domcontentloaded", "load", "networkidle", "networkidle0", "networkidle2"]


ResourceType = Literal[
    "stylesheet", "image", "media", "font", "script", "texttrack", "xhr", "fetch", "eventsource",
    "websocket", "manifest", "other", "document",
]  # fmt: skip


class Input(Struct, frozen=True):
    """Something that a page loaded while it was rendered."""

    url: str
    headers: dict[str, str]
    validators: Validators


class Copy(Struct, frozen=True):
    """A page's document, to render from without a download."""

    url: str
    headers: dict[str, str]
    body: bytes  # packed
    is_local: bool = False  # it came from this machine or its network


class RenderRecord(Struct, frozen=True, omit_defaults=True):
    """The last rendering of a browser job. Its URLs and its copy have their secrets hidden."""

    document: Input | None = None
    copy: Copy | None = None
    inputs: list[Input] = []
    obstacle: str = ""  # why the rendering cannot be replayed
    awaited: list[str] = []  # the names of the scripts and data that came
    day: str = ""
    verified: bool = False
    is_restless: bool = False  # it has been seen to go on after it looked finished
    is_whole: bool = False  # else it is from a release that read a page only at first sight


class RenderHints(Struct, frozen=True):
    """What a rendering is told of the last one."""

    document: Input | None = None
    copy: Copy | None = None  # to render from, with its secrets expanded
    awaited: list[str] = []
    is_first: bool = True
    is_restless: bool = False
    is_wary: bool = True  # False once the job has failed so often that what is missing may be gone permanently
    wants_first_sight: bool = False  # the baseline may have been read that way


class Step(Struct, frozen=True):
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
    steps: Annotated[tuple[Step, ...], Role("steps")] = ()
    max_scrolls: Count = 10  # to the end of a page that keeps growing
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
    screenshot: Annotated[bool | str, Role("screenshot")] = False  # the whole page, or a selector
    mask: tuple[Selector, ...] = ()

    @property
    def is_interactive(self) -> bool:
        """Whether a rendering may do something to the site, or to a session with it."""
        return bool(self.steps or self.initialization_js or self.user_data_dir or self.connect_over_cdp)

    @property
    def blocked(self) -> tuple[ResourceType, ...]:
        return tuple(kind for kind in self.block_elements if not (self.screenshot and kind == "font"))

    @property
    def is_chromium(self) -> bool:
        return self.browser not in ("firefox", "webkit")
