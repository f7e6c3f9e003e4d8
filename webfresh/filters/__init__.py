"""The filters by name, and the loop that runs them.

A filter is a plain function, and its signature declares it:

- The first parameter takes the content: as `str`, as `bytes` or as the whole `Payload`.
- The others are its options, and the one that is not keyword-only is what `name: value` fills.
- The return type says what it gives: `str`, `bytes`, `Entries`, or one of the kinds of text below.

A module's `CHECKS` has the rules across a filter's options, which the job reader applies once each option is valid.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Annotated, Any, Literal

from msgspec.structs import replace

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.payload import Payload
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.job import Call
from webfresh.util import stage
from webfresh.util.registry import Registry
from webfresh.util.text import storable
from webfresh.version import __version__

Kind = Literal["bytes", "text", "markdown", "figure", "price", "entries"]
Markdown = Annotated[str, "markdown"]
FigureText = Annotated[str, "figure"]  # one number, which `figures.figure_of` reads back
PriceText = Annotated[str, "price"]  # a figure with its currency, stock and variants
_KINDS: dict[object, Kind] = {
    bytes: "bytes",
    Markdown: "markdown",
    Text: "markdown",  # with what was set aside
    FigureText: "figure",
    PriceText: "price",
    Entries: "entries",
}

_MODULES = {
    "select": "css xpath element_by_id element_by_class element_by_style element_by_tag",
    "markup": "beautify absolute_links format_xml pretty_xml",
    "html_text": "html2text",
    "content": "content",
    "lines": "keep_lines_containing delete_lines_containing grep grepi between strip striplines sort reverse"
    " remove_repeated remove_duplicate_lines re_sub re_findall",
    "data": "format_json jsontoyaml jq csv2text",
    "formats": "pdf2text pypdf ocr ical2text sha1sum sha256sum hexdump base64 ascii85",
    "price": "number price",
    "shell": "shellpipe execute",
    "feed": "feed",
    "items": "items",
}
BUILT_IN = Registry(__name__, _MODULES)
find = BUILT_IN.find

_TIDYING = ("strip", "striplines", "remove_repeated", "remove_duplicate_lines")
_CLEANING = ("delete_lines_containing", "grepi", "re_sub", "strip", "striplines")
# An upgrade of one of these may lay the same content out differently.
_LIBRARIES = {
    "html2text": ("html-to-markdown", "inscriptis"),
    "content": ("firecrawl-anydoc", "pypdfium2", "python-calamine"),
    "pdf2text": ("pypdfium2",),
    "pypdf": ("pypdfium2",),
}


def gives(call: Call) -> Kind:
    """What a filter gives, by its return type. A user's filter gives text unless it says otherwise."""
    declared = getattr(call.function, "__annotations__", {}).get("return")
    kind = _KINDS.get(declared, "text")
    if kind == "markdown" and not call.options.get("method", "html2text").endswith("html2text"):
        return "text"  # the other methods of `html2text` give bare text
    return kind


def result_of(calls: Sequence[Call]) -> Kind:
    """What a job's filters give in the end. A figure that is only tidied stays one."""
    if not calls:
        return "bytes"
    before: Kind = next((gives(call) for call in reversed(calls) if call.name not in _TIDYING), "text")
    if before in ("figure", "price"):
        return before
    return gives(calls[-1])


def apply(calls: Iterable[Call], payload: Payload, *, allow_empty: bool = False) -> Text | Entries:
    """Run the filters in turn. However one fails, the CheckError names it."""
    page = Text("")  # the last that a filter gave, for what it set aside
    for call in calls:
        try:
            result = _run(call, payload)
        except NothingMatched as error:
            if allow_empty:
                return Text("")
            raise CheckError(f"{call.name}: {error} (if that may happen, set allow_empty: true)") from None
        except CheckError as error:
            raise CheckError(f"{call.name}: {error}") from None
        except MemoryError:
            raise CheckError(f"{call.name}: it ran out of memory") from None
        except SystemExit:
            raise CheckError(f"{call.name}: it called sys.exit()") from None
        except Exception as error:  # parsers and users' functions fail in ways of their own
            raise CheckError(f"{call.name}: {str(error) or type(error).__name__}") from error
        if isinstance(result, Entries):  # only the last filter may give these
            return result
        if isinstance(result, Text):
            page = result
            result = result.text
        elif page.parts:
            page = _filtered_parts(page, call, payload)
        if isinstance(result, str):
            result = storable(result)
        payload.content = result
    return replace(page, text=payload.text)


def _filtered_parts(page: Text, call: Call, payload: Payload) -> Text:
    """What a filter cleans out of a subject goes from its parts too. Any other filter picks what is to be watched."""
    if call.name not in _CLEANING:
        return Text("", tuple(replace(part, is_judged=False) for part in page.parts))
    parts = (replace(part, text=str(_run(call, replace(payload, content=part.text)))) for part in page.parts)
    return replace(page, parts=tuple(parts))


def toolchain(calls: Iterable[Call]) -> str:
    """The versions of the code behind filters."""
    libraries = (library for call in calls for library in _LIBRARIES.get(call.name, ()))
    return " ".join([__version__, *map(_version_of, libraries)])


@cache
def _version_of(library: str) -> str:
    from importlib import metadata

    return metadata.version(library)


def _run(call: Call, payload: Payload) -> str | bytes | Text | Entries:
    stage.enter(call.name)
    result = call.function(_input(call, payload), **call.options)
    if not isinstance(result, str | bytes | Text | Entries):
        raise CheckError(f"a filter must return text, not {type(result).__name__}")
    return result


def _input(call: Call, payload: Payload) -> str | bytes | Payload:
    wanted = _input_type(call.function)
    if wanted is Payload:
        return payload
    if wanted in (bytes, "bytes"):
        return payload.data
    return payload.text


@cache
def _input_type(function: Callable[..., Any]) -> object:
    import inspect

    return next(iter(inspect.signature(function).parameters.values())).annotation
