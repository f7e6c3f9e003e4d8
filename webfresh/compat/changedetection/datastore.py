"""Reads a datastore, in either layout: its files, settings, tags and watches. Fields are named as they are there."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import IO, Any, TypeVar, cast

import msgspec
from msgspec import Struct, field

from webfresh.errors import CheckError, ConfigError
from webfresh.fetch.http.compression import decompressed
from webfresh.model.responses import LARGE
from webfresh.util.text import decode, human_size, read_at_most, storable

T = TypeVar("T")
INDEXES = ("changedetection.json", "url-watches.json")  # an upgrade leaves the second behind, stale
MAX_INDEX = 500_000_000  # the old layout holds every watch in it
ALLOWANCE = 1_000_000_000  # that may be unpacked in all, and RATIO more for each byte that is read
RATIO = 100
_TYPES = {"pdf": "pdf", "json": "json", "html": "html", "rss": "feed", "atom": "feed", "xml": "xml", "text/": "text"}
_SUFFIXES = {"pdf": "pdf", "json": "json", "rss": "feed", "atom": "feed", "xml": "xml", "txt": "text", "csv": "text"}


class Unreadable(Exception):
    """One file is damaged, or too large."""


class Files:
    """The files of a backup zip or a folder. None is written, none is unpacked to disk, none lies outside."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._left = ALLOWANCE
        self._zip: zipfile.ZipFile | None = None
        self._root = ""
        try:
            folder = path
            if os.path.basename(path) in INDEXES:
                folder = os.path.dirname(path) or os.curdir
            if os.path.isdir(folder):
                self._root = os.path.join(os.path.realpath(folder), "")
                names = os.listdir(self._root)
            else:
                self._zip = zipfile.ZipFile(path)
                names = self._top_of_zip(self._zip.namelist())
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise ConfigError(f"{path}: this is neither a whole zip file nor a folder") from None
        self.top = sorted(set(names))
        self.index = next((name for name in INDEXES if name in self.top), "")

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    def read(self, *parts: str, limit: int = LARGE) -> bytes | None:
        """None if there is no such file. One that ends in .br is unpacked."""
        try:
            opened = self._open(parts)
            if not opened:
                return None
            file, size_on_disk = opened
            with file:
                data = read_at_most(file, limit + 1)
            self._left += RATIO * min(size_on_disk, len(data))
            if parts[-1].endswith(".br") and len(data) <= limit:
                return self._joined(decompressed([data], "br"), limit)
            return self._joined([data], limit)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, CheckError) as error:
            raise Unreadable(f"{parts[-1]}: {getattr(error, 'strerror', None) or error}") from None

    def _top_of_zip(self, names: list[str]) -> list[str]:
        """A datastore that was zipped by hand has a folder around it."""
        roots = (name.removesuffix(index) for name in names for index in INDEXES if f"/{name}".endswith(f"/{index}"))
        self._root = min(roots, key=len, default="")
        return [name.removeprefix(self._root).partition("/")[0] for name in names if name.startswith(self._root)]

    def _open(self, parts: tuple[str, ...]) -> tuple[IO[bytes], int] | None:
        """The file, and its size on disk."""
        if self._zip:
            try:
                member = self._zip.getinfo(self._root + "/".join(parts))
            except KeyError:
                return None
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack all at once
                raise CheckError("it is not compressed with deflate")
            return self._zip.open(member), min(member.compress_size, os.path.getsize(self.path))
        path = os.path.join(self._root, *parts)
        if not os.path.isfile(path):
            return None
        if not os.path.realpath(path).startswith(self._root):
            raise CheckError("it lies outside the datastore")
        return open(path, "rb"), os.path.getsize(path)

    def _joined(self, pieces: Iterable[bytes], limit: int) -> bytes:
        data = bytearray()
        for piece in pieces:
            data += piece
            self._left -= len(piece)
            if self._left < 0:
                raise ConfigError(f"{self.path}: it unpacks to over {RATIO} times its size, as no real backup does")
            if len(data) > limit:
                raise CheckError(f"it is larger than {human_size(limit)}")
        return bytes(data)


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
    def format(self) -> str:
        """By the media type that it last got, or else by its URL; empty if neither tells."""
        if self.content_type:
            return next((kind for word, kind in _TYPES.items() if word in self.content_type.lower()), "")
        return _SUFFIXES.get(self.url.partition("?")[0].rpartition(".")[2].lower(), "")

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
    """Its watches have their tags' and the global text rules added to their own."""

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
            tags = _mapping(application.get("tags"))
            watches = _mapping(index.get("watching"))
        except _DAMAGED as error:
            raise ConfigError(f"{files.path}: its settings cannot be read: {error}") from None
        for uuid in dict.fromkeys((*tags, *watches, *files.top)):
            try:
                raw = self._json(uuid, "tag.json") or tags.get(uuid)
                if raw:
                    self.tags[uuid] = _typed(raw, Watch)
                    continue
                raw = watches.get(uuid) or self._json(uuid, "watch.json")
                if raw:
                    self.watches.append(self._watch(uuid, _mapping(raw)))
            except _DAMAGED as error:
                self.unreadable[uuid] = str(error)
        self.watches.sort(key=lambda watch: watch.date_created)
        for watch in self.watches:
            self._add_from_tags(watch)

    def tags_of(self, watch: Watch) -> list[Watch]:
        return [self.tags[uuid] for uuid in watch.tags]

    def header_file(self, *parts: str) -> dict[str, str]:
        if parts[0] not in self.files.top:
            return {}
        lines = decode(self.files.read(*parts) or b"").splitlines()
        pairs = (line.partition(":") for line in lines if not line.lstrip().startswith("#"))
        return {name.strip(): value.strip() for name, colon, value in pairs if colon}

    def _json(self, *parts: str, **limit: int) -> Any:
        data = self.files.read(*parts, **limit)
        if data is None:
            return None
        return json.loads(decode(data), parse_constant=lambda _: None)

    def _proxies(self) -> dict[str, str]:
        by_hand = {key: _mapping(each).get("url") for key, each in _mapping(self._json("proxies.json")).items()}
        extra = {f"ui-0{each.get('proxy_name')}": each.get("proxy_url") for each in self.settings.extra_proxies}
        return {key: str(url) for key, url in (by_hand | extra).items() if url}

    def _watch(self, uuid: str, raw: dict[str, Any]) -> Watch:
        if raw.get("processor") == "restock_diff":
            restock = _mapping(self._json(uuid, "restock_diff.json"))
            if restock:
                raw = raw | {"restock_settings": restock.get("restock_diff")}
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
        for name in ("llm_intent", "llm_change_summary"):
            setattr(watch, name, next(filter(None, (getattr(owner, name).strip() for owner in (watch, *tags))), ""))
        watch.restock_settings = next(
            (tag.restock_settings for tag in tags if tag.overrides_watch and tag.restock_settings),
            watch.restock_settings,
        )


def _matches(pattern: str, url: str) -> bool:
    pattern = pattern.strip().lower()
    if set(pattern) & set("*?["):
        return fnmatchcase(url.lower(), pattern)
    return bool(pattern) and pattern in url.lower()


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
    if isinstance(value, str):
        return storable(value)
    return value
