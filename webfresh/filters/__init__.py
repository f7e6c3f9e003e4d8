"""The filters by name, and the loop that runs them.

A filter is a plain function. Its first parameter takes the content: as text, as `bytes` or as a
`Document`, by its annotation. The others are its options, and the one that is not keyword-only is
what `name: value` fills. It returns text, bytes or typed content.
"""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.document import Document as Document
from webfresh.model.content import Text
from webfresh.model.entries import Entries
from webfresh.model.job import Call
from webfresh.util import stage
from webfresh.util.registry import Registry
from webfresh.util.text import storable
from webfresh.version import __version__

_MODULES = {
    "filters.select": "css xpath element_by_id element_by_class element_by_style element_by_tag",
    "filters.markup": "beautify absolute_links format_xml pretty_xml",
    "filters.html_text": "html2text",
    "filters.content": "content",
    "filters.lines": "keep_lines_containing delete_lines_containing grep grepi between strip striplines sort reverse"
    " remove_repeated remove_duplicate_lines re_sub re_findall",
    "filters.data": "format_json jsontoyaml jq",
    "filters.tables": "csv2text",
    "filters.binary": "sha1sum sha256sum hexdump base64 ascii85",
    "filters.formats": "pdf2text pypdf ocr ical2text",
    "extract.numbers": "number",
    "filters.price": "price",
    "filters.shell": "shellpipe execute",
    "filters.feed": "feed",
    "filters.items": "items",
}
BUILT_IN = Registry("webfresh", _MODULES)
find = BUILT_IN.find
ENTRY_FILTERS = ("feed", "items")

# An upgrade of one of these may lay the same content out differently.
_LIBRARIES = {"html2text": "html_to_markdown", "pdf2text": "pypdf", "pypdf": "pypdf"}


def apply(calls: Iterable[Call], document: Document, *, allow_empty: bool = False) -> Text | Entries:
    aside = None
    for call in calls:
        try:
            result = _run(call, document)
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
            aside, result = result.aside, result.text
        document.content = storable(result) if isinstance(result, str) else result
    return Text(document.text, aside)


def toolchain(calls: Iterable[Call]) -> str:
    """The versions of the code behind filters that have just run."""
    libraries = (sys.modules.get(_LIBRARIES[call.name]) for call in calls if call.name in _LIBRARIES)
    return " ".join([__version__, *(str(getattr(library, "__version__", "")) for library in libraries)])


def _run(call: Call, document: Document) -> str | bytes | Text | Entries:
    stage.enter(call.name)
    wanted = _input_type(call.function)
    content = document if wanted is Document else document.data if wanted in (bytes, "bytes") else document.text
    result = call.function(content, **call.options)
    if not isinstance(result, str | bytes | Text | Entries):
        raise CheckError(f"a filter must return text, not {type(result).__name__}")
    return result


@cache
def _input_type(function: Callable[..., Any]) -> object:
    import inspect

    return next(iter(inspect.signature(function).parameters.values())).annotation
