"""Stand-ins for the packages `urlwatch` and `webchanges`: their filter classes, and what those are given."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from webfresh.model.job import Job

_PEERS = ("urlwatch", "webchanges")
_LOADING = threading.RLock()
# urlwatch's names, then those that only webchanges has.
_BUILT_IN = {
    "BeautifyFilter": "beautify", "Html2TextFilter": "html2text", "Csv2TextFilter": "csv2text",
    "Pdf2TextFilter": "pdf2text", "Ical2TextFilter": "ical2text", "JsonFormatFilter": "format-json",
    "PrettyXMLFilter": "pretty-xml", "GrepFilter": "grep", "InverseGrepFilter": "grepi", "StripFilter": "strip",
    "StripLinesFilter": "striplines", "GetElementById": "element-by-id", "GetElementByClass": "element-by-class",
    "GetElementByStyle": "element-by-style", "GetElementByTag": "element-by-tag", "Sha1Filter": "sha1sum",
    "HexdumpFilter": "hexdump", "CssFilter": "css", "XPathFilter": "xpath", "RegexSub": "re.sub",
    "RegexFindall": "re.findall", "SortFilter": "sort", "RemoveDuplicateLinesFilter": "remove-duplicate-lines",
    "ReverseFilter": "reverse", "ShellPipeFilter": "shellpipe", "OCRFilter": "ocr", "JQFilter": "jq",
    "PypdfFilter": "pypdf", "FormatJsonFilter": "format-json", "JsontoYamlFilter": "jsontoyaml",
    "Sha1SumFilter": "sha1sum", "Sha256SumFilter": "sha256sum", "HexDumpFilter": "hexdump", "Ascii85": "ascii85",
    "Base64": "base64", "CSSFilter": "css", "AbsoluteLinksFilter": "absolute_links", "FormatXMLFilter": "format-xml",
    "ElementByIdFilter": "element-by-id", "ElementByClassFilter": "element-by-class",
    "ElementByStyleFilter": "element-by-style", "ElementByTagFilter": "element-by-tag", "ExecuteFilter": "execute",
    "BetweenLinesFilter": "between", "KeepLinesContainingFilter": "keep_lines_containing",
    "DeleteLinesContainingFilter": "delete_lines_containing", "GrepIFilter": "grepi", "ReSubFilter": "re.sub",
    "RemoveRepeatedFilter": "remove_repeated",
}  # fmt: skip
_BINARY = ("pdf2text", "pypdf", "ocr", "base64", "ascii85")
_NAMES = ("FilterBase", "AutoMatchFilter", "RegexMatchFilter", *_BUILT_IN)

_defined: list[Any] = []  # by the file that is being loaded


class Registered:
    """The base of every stand-in. It notes each class that a user derives."""

    peer = ""
    part = ""  # the module of its base: filters, reporters, jobs or differs

    def __init_subclass__(cls) -> None:
        if is_users(cls):
            _defined.append(cls)


def is_users(value: object) -> bool:
    """Whether it is a class that a user derived from one of the peers'."""
    return isinstance(value, type) and issubclass(value, Registered) and not value.__module__.startswith(__package__)


class PeerJob:
    """A filter's `self.job`."""

    def __init__(self, job: Job) -> None:
        request = job.request
        self.url = job.url or None
        self.command = job.command or None
        self.navigate = self.use_browser = self.name = None
        if job.browser:
            self.navigate = job.url
            self.use_browser = True
        if job.name not in (job.location, job.link, job.written_link):
            self.name = job.name
        self.user_visible_url = job.written_link or None
        self.note = job.alerts.note or None
        self.index_number = job.index
        self.tags = set(job.tags)
        self.method = request.method
        self.data = request.data
        self.encoding = request.encoding
        self.headers = dict(request.headers)
        self.cookies = dict(request.cookies)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def get_location(self) -> str:
        return self.user_visible_url or self.url or self.command or ""

    def get_indexed_location(self) -> str:
        return f"Job {self.index_number}: {self.get_location()}"

    def pretty_name(self) -> str:
        return self.name or self.get_location()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"webfresh gives a filter no job.{name}")


# The kind of filter, its data, the media type and its subfilter, to new data and a new media type.
Run = Callable[[str, Any, str, Any], tuple[Any, str]]


class PeerState:
    """A filter's `self.state`."""

    def __init__(self, job: Job, run_any: Run, run_built_in: Run) -> None:
        self.job = PeerJob(job)
        self.run_any = run_any
        self.run_built_in = run_built_in

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"webfresh gives a filter no state.{name}: the same body must give the same text")


class FilterBase(Registered):
    """Its methods take urlwatch's arguments, or webchanges' with the media type after the data."""

    part = "filters"

    def __init__(self, *arguments: Any) -> None:
        self.state = arguments[-1]
        self.job = self.state.job

    def match(self) -> bool:
        return False

    def filter(self, data: Any, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no method `filter`")

    @classmethod
    def process(cls, kind: str, subfilter: Any, state: PeerState, data: Any, mime_type: str | None = None) -> Any:
        result = state.run_any(kind, data, mime_type or "", subfilter)
        if mime_type is None:
            return result[0]
        return result

    def raise_import_error(self, package: str, kind: str, error: str) -> None:
        raise ImportError(f"{kind} needs the package {package}: {error}")


class AutoMatchFilter(FilterBase):
    MATCH: dict[str, Any] | None = None

    def match(self) -> bool:
        keys = self.job.to_dict()
        return self.MATCH is not None and all(keys.get(name) == value for name, value in self.MATCH.items())


class RegexMatchFilter(FilterBase):
    MATCH: dict[str, Any] | None = None

    def match(self) -> bool:
        keys = self.job.to_dict()
        patterns = {name: pattern for name, pattern in (self.MATCH or {}).items() if name in keys}
        return bool(patterns) and all(pattern.match(keys[name]) for name, pattern in patterns.items())


class _BuiltIn(FilterBase):
    built_in = ""

    def filter(self, data: Any, *arguments: Any, **options: Any) -> Any:
        *mime_type, subfilter = (*arguments, *options.values()) or (None,)
        result = self.state.run_built_in(self.built_in, data, "".join(mime_type), subfilter)
        if mime_type:
            return result
        return result[0]


@cache
def _stand_in(peer: str, name: str) -> type:
    members: dict[str, Any] = {"peer": peer, "__module__": __name__}
    if name not in _BUILT_IN:
        return type(name, (globals()[name],), members)
    kind = _BUILT_IN[name]
    return type(name, (_BuiltIn,), members | {"built_in": kind, "__kind__": kind, "__uses_bytes__": kind in _BINARY})


class _Unsupported(Registered):
    """It can be imported and subclassed, so that it stops nothing until it is used."""

    __required__ = __optional__ = ()

    def __new__(cls, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"{cls.__name__} needs {cls.peer} itself; webfresh runs only its filter classes")


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        peer, part, *_ = *self.__name__.split("."), ""
        if name == "__all__" and part == "filters":
            return list(_NAMES)
        if name.startswith("__") or not part:  # the import system then looks for a submodule
            raise AttributeError(name)
        if part == "filters" and name in _NAMES:
            found = _stand_in(peer, name)
        else:
            found = type(name, (_Unsupported,), {"peer": peer, "part": part, "__module__": __name__})
        return vars(self).setdefault(name, found)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name.partition(".")[0] in _PEERS:
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _PEERS:
            vars(module).update(__project_name__=module.__name__, pkgname=module.__name__, __version__="0")


_FINDER = _Finder()


@contextlib.contextmanager
def collecting() -> Iterator[list[Any]]:
    """The classes that are derived from the peers' meanwhile. The finder stays, for imports within functions."""
    with _LOADING:
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        _defined.clear()
        yield _defined
