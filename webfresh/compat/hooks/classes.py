"""The peers' filter classes, and the `job` and `state` that those are given."""

from collections.abc import Callable
from functools import cache
from typing import Any

from webfresh.model.job import Job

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
NAMES = ("FilterBase", "AutoMatchFilter", "RegexMatchFilter", *_BUILT_IN)

defined: list[Any] = []  # by the file that is being loaded


class Registered:
    peer = ""
    part = ""  # the module of its base: filters, reporters, jobs or differs

    def __init_subclass__(cls) -> None:
        if is_users(cls):
            defined.append(cls)


def is_users(value: object) -> bool:
    """Whether it is a class that a user derived from one of the peers'."""
    return isinstance(value, type) and issubclass(value, Registered) and not value.__module__.startswith(__package__)


class PeerJob:
    def __init__(self, job: Job) -> None:
        request = job.request
        self.url, self.command = job.url or None, job.command or None
        self.navigate = job.url if job.browser else None
        self.use_browser = True if job.browser else None
        self.name = None if job.name in (job.location, job.link, job.written_link) else job.name
        self.user_visible_url, self.note = job.written_link or None, job.alerts.note or None
        self.index_number, self.tags = job.index, set(job.tags)
        self.method, self.data, self.encoding = request.method, request.data, request.encoding
        self.headers, self.cookies = dict(request.headers), dict(request.cookies)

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
    def __init__(self, job: Job, run_any: Run, run_built_in: Run) -> None:
        self.job, self.run_any, self.run_built_in = PeerJob(job), run_any, run_built_in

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
        return result[0] if mime_type is None else result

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
        return result if mime_type else result[0]


@cache
def stand_in(peer: str, name: str) -> type:
    members: dict[str, Any] = {"peer": peer, "__module__": __name__}
    if kind := _BUILT_IN.get(name):
        members |= {"built_in": kind, "__kind__": kind, "__uses_bytes__": kind in _BINARY}
    return type(name, (_BuiltIn if kind else globals()[name],), members)
