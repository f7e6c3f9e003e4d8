"""The settings, tags and watches of a datastore, in either layout. Fields are named as they are there."""

import json
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct, field

from webfresh.compat.changedetection.files import MAX_INDEX, Files, Unreadable
from webfresh.errors import ConfigError
from webfresh.util.text import decode, storable

T = TypeVar("T")


class Interval(Struct):
    weeks: float = 0
    days: float = 0
    hours: float = 0
    minutes: float = 0
    seconds: float = 0

    @property
    def total(self) -> float:
        return (((self.weeks * 7 + self.days) * 24 + self.hours) * 60 + self.minutes) * 60 + self.seconds


class Restock(Struct):
    in_stock_processing: str = "in_stock_only"
    follow_price_changes: bool = True
    price_change_min: float = 0
    price_change_max: float = 0
    price_change_threshold_percent: float = 0


class BrowserStep(Struct):
    operation: str = ""
    selector: str = ""
    optional_value: str = ""


class Rule(Struct):
    field: str = "None"
    operator: str = "None"
    value: str | float = ""


class Watch(Struct):
    """Or a tag, which has the same keys."""

    uuid: str = ""
    url: str = ""
    title: str = ""
    page_title: str = ""
    link_to_open: str = ""
    paused: bool = False
    tags: list[str] = []
    tag: str = ""  # before 0.43
    date_created: float = 0
    processor: str = "text_json_diff"
    fetch_backend: str = "system"
    method: str = "GET"
    body: str = ""
    headers: dict[str, str | int] = {}
    ignore_status_codes: bool = False
    proxy: str = ""
    time_between_check: Interval = field(default_factory=Interval)
    time_between_check_use_default: bool | None = None
    time_schedule_limit: dict[str, Any] = {}
    webdriver_delay: float = 0
    webdriver_js_execute_code: str = ""
    browser_steps: list[BrowserStep] = []
    include_filters: list[str] = []
    css_filter: str = ""  # before 0.39.22
    subtractive_selectors: list[str] = []
    ignore_text: list[str] = []
    extract_text: list[str] = []
    extract_lines_containing: list[str] = []
    trigger_text: list[str] = []
    text_should_not_be_present: list[str] = []
    trim_text_whitespace: bool = False
    remove_duplicate_lines: bool = False
    sort_text_alphabetically: bool = False
    filter_text_added: bool = True
    filter_text_removed: bool = True
    filter_text_replaced: bool = True
    check_unique_lines: bool = False
    conditions: list[Rule] = []
    conditions_match_logic: str = "ALL"
    track_ldjson_price_data: str = ""
    notification_urls: list[str] = []
    notification_muted: bool = False
    notification_title: str = ""
    notification_body: str = ""
    notification_screenshot: bool = False
    llm_intent: str = ""
    llm_change_summary: str = ""
    llm_backend_profile: bool = True
    restock_settings: Restock | None = None
    restock: dict[str, Any] = {}
    content_type: str = ""
    history: dict[str, str] = {}  # before 0.39.15
    overrides_watch: bool = False  # this and the next are a tag's
    url_match_pattern: str = ""

    @property
    def follows_all_lines(self) -> bool:
        kinds = {self.filter_text_added, self.filter_text_removed, self.filter_text_replaced}
        return len(kinds) == 1 or self.processor != "text_json_diff"


class Settings(Struct):
    """Those under `requests` and `application`."""

    headers: dict[str, str | int] = {}
    time_between_check: Interval = field(default_factory=lambda: Interval(hours=3))
    time_schedule_limit: dict[str, Any] = {}
    timeout: float = 0
    default_ua: dict[str, str] = {}
    proxy: str = ""
    extra_proxies: list[dict[str, str]] = []
    fetch_backend: str = "html_requests"
    webdriver_delay: float = 0
    global_ignore_text: list[str] = []
    global_subtractive_selectors: list[str] = []
    ignore_whitespace: bool = True
    render_anchor_tag_content: bool = False
    empty_pages_are_a_change: bool = False
    all_paused: bool = False
    all_muted: bool = False
    notification_urls: list[str] = []
    notification_body: str = ""


_RENAMED = {"content-type": "content_type", "processor_config_restock_diff": "restock_settings"}
_LISTS = (
    "include_filters", "subtractive_selectors", "ignore_text", "extract_text", "extract_lines_containing",
    "trigger_text", "text_should_not_be_present",
)  # fmt: skip
_DAMAGED = (Unreadable, ValueError, RecursionError)


class Datastore:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.watches: list[Watch] = []
        self.tags: dict[str, Watch] = {}
        self.unreadable: dict[str, str] = {}  # the cause, by id
        if not files.index:
            raise ConfigError(f"{files.path}: it has no changedetection.json or url-watches.json")
        try:
            index = _mapping(self._json(files.index, limit=MAX_INDEX))
            settings = _mapping(index.get("settings"))
            application = _mapping(settings.get("application"))
            self.settings = _typed(settings | _mapping(settings.get("requests")) | application, Settings)
            self.proxies = self._proxies()
            tags, watches = _mapping(application.get("tags")), _mapping(index.get("watching"))
        except _DAMAGED as error:
            raise ConfigError(f"{files.path}: its settings cannot be read: {error}") from None
        for uuid in dict.fromkeys((*tags, *watches, *files.top)):
            try:
                if raw := self._json(uuid, "tag.json") or tags.get(uuid):
                    self.tags[uuid] = _typed(raw, Watch)
                elif raw := watches.get(uuid) or self._json(uuid, "watch.json"):
                    self.watches.append(self._watch(uuid, _mapping(raw)))
            except _DAMAGED as error:
                self.unreadable[uuid] = str(error)
        self.watches.sort(key=lambda watch: watch.date_created)
        for watch in self.watches:
            self._add_from_tags(watch)

    def tags_of(self, watch: Watch) -> list[Watch]:
        return [self.tags[uuid] for uuid in watch.tags]

    def header_file(self, *parts: str) -> dict[str, str]:
        lines = decode(self.files.read(*parts) or b"").splitlines() if parts[0] in self.files.top else []
        pairs = (line.partition(":") for line in lines if not line.lstrip().startswith("#"))
        return {name.strip(): value.strip() for name, colon, value in pairs if colon}

    def _json(self, *parts: str, **limit: int) -> Any:
        data = self.files.read(*parts, **limit)
        return None if data is None else json.loads(decode(data), parse_constant=lambda _: None)

    def _proxies(self) -> dict[str, str]:
        by_hand = {key: _mapping(each).get("url") for key, each in _mapping(self._json("proxies.json")).items()}
        extra = {f"ui-0{each.get('proxy_name')}": each.get("proxy_url") for each in self.settings.extra_proxies}
        return {key: str(url) for key, url in (by_hand | extra).items() if url}

    def _watch(self, uuid: str, raw: dict[str, Any]) -> Watch:
        if raw.get("processor") == "restock_diff" and (restock := self._json(uuid, "restock_diff.json")):
            raw = raw | {"restock_settings": _mapping(restock).get("restock_diff")}
        return _typed(raw | {"uuid": uuid}, Watch)

    def _add_from_tags(self, watch: Watch) -> None:
        matching = (uuid for uuid, tag in self.tags.items() if _matches(tag.url_match_pattern, watch.url))
        watch.tags = [uuid for uuid in dict.fromkeys((*watch.tags, *matching)) if uuid in self.tags]
        watch.include_filters = watch.include_filters or [watch.css_filter]
        watch.ignore_text += self.settings.global_ignore_text
        watch.subtractive_selectors += self.settings.global_subtractive_selectors
        tags = self.tags_of(watch)
        for name in _LISTS:
            entries = (entry.strip() for owner in (watch, *tags) for entry in getattr(owner, name))
            setattr(watch, name, list(dict.fromkeys(filter(None, entries))))
        watch.restock_settings = next(
            (tag.restock_settings for tag in tags if tag.overrides_watch and tag.restock_settings),
            watch.restock_settings,
        )


def _matches(pattern: str, url: str) -> bool:
    pattern, url = pattern.strip().lower(), url.lower()
    return fnmatchcase(url, pattern) if set(pattern) & set("*?[") else bool(pattern) and pattern in url


def _mapping(value: Any) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise ValueError(f"expected an object, not {type(value).__name__}")
    return value or {}


def _typed(raw: Any, kind: Callable[..., T]) -> T:
    """Unset is null, "", false, [] or {}, depending on what wrote it."""
    flags = _flags(kind)
    given = ((_RENAMED.get(name, name), value) for name, value in _mapping(raw).items())
    known = {
        name: _tidy(value) for name, value in given if name in flags and (value or (flags[name] and value is False))
    }
    try:
        return cast(T, msgspec.convert(known, kind, strict=False))
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


@cache
def _flags(kind: Any) -> dict[str, bool]:
    """For each field, whether false means something there."""
    return {each.name: each.type in (bool, bool | None) for each in msgspec.structs.fields(kind)}


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tidy(each) for name, each in value.items() if each not in (None, "")}
    if isinstance(value, list):
        return [_tidy(each) for each in value if each is not None]
    return storable(value) if isinstance(value, str) else value
