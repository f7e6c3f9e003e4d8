"""The filters by name, and the loop that runs them.

A filter is a plain function. Its first parameter takes the content: as text, as `bytes` or as a
`Document`, by its annotation. The others are its options, and the one that is not keyword-only is
what `name: value` fills.
"""

import importlib
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from webfresh.errors import CheckError, NothingMatched
from webfresh.filters.document import Document as Document
from webfresh.job import Step
from webfresh.text import storable
from webfresh.version import __version__

_MODULES = {
    "select": "css xpath element_by_id element_by_class element_by_style element_by_tag",
    "markup": "beautify absolute_links format_xml pretty_xml",
    "html_text": "html2text",
    "lines": "keep_lines_containing delete_lines_containing grep grepi between strip striplines sort reverse"
    " remove_repeated remove_duplicate_lines re_sub re_findall",
    "data": "format_json jsontoyaml jq csv2text",
    "binary": "sha1sum sha256sum hexdump base64 ascii85",
    "documents": "pdf2text pypdf ocr ical2text",
    "feed": "feed",
    "numbers": "number",
    "offers": "price",
    "shell": "shellpipe execute",
}
BUILT_IN = {name: module for module, names in _MODULES.items() for name in names.split()}

# An upgrade of one of these may lay the same content out differently.
_LIBRARIES = {"html2text": "html_to_markdown", "pdf2text": "pypdf", "pypdf": "pypdf"}


@cache
def find(name: str) -> Callable[..., Any] | None:
    if name not in BUILT_IN:
        return None
    function: Callable[..., Any] = getattr(importlib.import_module(f"{__name__}.{BUILT_IN[name]}"), name)
    return function


def apply(steps: Iterable[Step], document: Document, *, allow_empty: bool = False) -> Document:
    for step in steps:
        try:
            document.content = _call(step, document)
        except NothingMatched as error:
            if not allow_empty:
                raise CheckError(f"{step.name}: {error} (if that may happen, set allow_empty: true)") from None
            document.content = ""
            break
        except CheckError as error:
            raise CheckError(f"{step.name}: {error}") from None
        except Exception as error:  # parsers and users' functions fail in ways of their own
            raise CheckError(f"{step.name}: {str(error) or type(error).__name__}") from None
    return document


def toolchain(steps: Iterable[Step]) -> str:
    """The versions of the code behind filters that have just run."""
    libraries = (sys.modules.get(_LIBRARIES[step.name]) for step in steps if step.name in _LIBRARIES)
    return " ".join([__version__, *(str(getattr(library, "__version__", "")) for library in libraries)])


def _call(step: Step, document: Document) -> str | bytes:
    wanted = _input_type(step.function)
    content = document if wanted is Document else document.data if wanted in (bytes, "bytes") else document.text
    result = step.function(content, **step.options)
    if not isinstance(result, str | bytes):
        raise CheckError(f"a filter must return text, not {type(result).__name__}")
    return storable(result) if isinstance(result, str) else result


@cache
def _input_type(function: Callable[..., Any]) -> object:
    import inspect

    return next(iter(inspect.signature(function).parameters.values())).annotation
