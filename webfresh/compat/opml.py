"""Feed lists in OPML, as feed readers exchange them."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from webfresh.compat.listed import Listed
from webfresh.errors import CheckError, ConfigError
from webfresh.extract import repair
from webfresh.model.job import Job
from webfresh.util.text import printable

_FIRST_TAG = re.compile(r"<!--.*?-->|<(?:[\w.-]+:)?([a-zA-Z][\w.-]*)", re.S)
_ADDRESS = re.compile(r"""(?is)<!--.*?-->|\sxmlUrl\s*=\s*["']?([^\s"'<>]+)""")


def read_opml(text: str, listed: Listed) -> None:
    """Adds a job for each feed, with its folders as tags."""
    start = next((match for match in _FIRST_TAG.finditer(text) if match[1]), None)
    if not start or start[1].lower() != "opml":
        raise ConfigError(
            f"{listed.path}: this is not OPML" + (f"; its first element is <{start[1]}>" if start else "")
        )
    try:
        root, is_repaired = repair.parse(text, start)
    except CheckError as error:
        raise ConfigError(f"{listed.path}: {error}") from None
    lines_above = text.count("\n", 0, start.start()) + 1 - root.sourceline
    read = set()
    for outline in root.iter(etree.Element):
        if url := (fields := _fields(outline)).get("xmlurl"):
            folders = [_title(each) for each in map(_fields, outline.iterancestors()) if not each.get("xmlurl")]
            categories = [each.strip(" /") for each in fields.get("category", "").split(",")]
            listed.add(outline.sourceline + lines_above, url, _title(fields), [*folders[::-1], *categories], ["feed"])
            read.add(re.split("[\\s&'\"]", url)[0])
    for match in _ADDRESS.finditer(text) if is_repaired else ():
        if match[1] and match[1].partition("&")[0] not in read:
            listed.skip(text.count("\n", 0, match.start()) + 1, "a feed", "its markup cannot be read")


def write_opml(jobs: Iterable[Job]) -> str:
    """A job's first tag is its folder, and any others are its categories."""
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = "webfresh feeds"
    folders = {"": etree.SubElement(root, "body")}
    for job in jobs:
        first, *others = [printable(tag) for tag in job.tags] or [""]
        if first not in folders:
            folders[first] = etree.SubElement(folders[""], "outline", text=first)
        outline = etree.SubElement(
            folders[first], "outline", type="rss", text=printable(job.name), xmlUrl=printable(job.location)
        )
        if others:
            outline.set("category", ",".join(others))
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True).decode()


def _fields(element: Any) -> dict[str, str]:
    return {name.lower(): " ".join(value.split()) for name, value in element.items()}


def _title(fields: dict[str, str]) -> str:
    return fields.get("text") or fields.get("title") or ""
