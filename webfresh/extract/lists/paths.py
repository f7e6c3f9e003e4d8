"""Where a list and the parts of its items are: CSS selectors for HTML, jq paths for JSON."""

import re
from typing import NamedTuple

from webfresh.extract.json_data import valid_query
from webfresh.extract.selecting import valid_css


class Paths(NamedTuple):
    selector: str | None = None
    title: str | None = None
    link: str | None = None
    id: str | None = None


def split_attribute(path: str) -> tuple[str, str]:
    """`a.more@href` names an attribute of an element, and `@data-id` one of the item itself."""
    match = re.fullmatch(r"(?s)(.*?)(?<!\\)@([\w:-]+)\s*", path)
    return (match[1].strip(), match[2].lower()) if match else (path, "")


def valid_path(path: str) -> str:
    """Which kind it has to be is known only when the content is there."""
    try:
        valid_css(split_attribute(path)[0] or "*")
    except ValueError as as_css:
        try:
            valid_query(path)
        except ValueError:
            raise ValueError(f"{as_css}; nor is it a jq path") from None
    return path
