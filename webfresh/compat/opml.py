"""Feed lists in OPML, as feed readers exchange them."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from webfresh.errors import ConfigError
from webfresh.model.job import Job
from webfresh.pipeline.filters.repair import repair_characters
from webfresh.util.text import decode, encode, printable
from webfresh.util.urls import is_web


def read_opml(data: bytes, path: str) -> list[dict[str, Any]]:
    """A job for each feed, with its folders as tags."""
    text = repair_characters(decode(data, "text/xml"))
    body = text.lstrip()
    try:
        root = etree.fromstring(encode(body), etree.XMLParser(encoding="utf-8", resolve_entities=False))
    except etree.XMLSyntaxError as error:
        line = (error.lineno or 1) + text[: len(text) - len(body)].count("\n")
        raise ConfigError(f"{path}:{line}: not valid XML: {error.msg.partition(', line')[0]}") from None
    if etree.QName(root).localname.lower() != "opml":
        raise ConfigError(f"{path}: this is not OPML; its first element is <{etree.QName(root).localname}>")
    jobs: dict[str, dict[str, Any]] = {}
    for outline in root.iter(etree.Element):
        fields = _fields(outline)
        if not (
            url := re.sub(
                r"(?i)^feed:(?://|(?=http))", lambda m: "http://" * m[0].endswith("/"), fields.get("xmlurl", "")
            )
        ):
            continue
        if not is_web(url):
            raise ConfigError(f"{path}:{outline.sourceline}: xmlUrl is not an http or https URL")
        folders = [_title(_fields(folder)) for folder in outline.iterancestors()][::-1]
        categories = [each.strip(" /") for each in fields.get("category", "").split(",")]
        # A list from elsewhere must not be able to send one of the user's variables to its own server.
        job = jobs.setdefault(
            url, {"name": _title(fields), "url": url.replace("${", "$%7B"), "tags": [], "filters": ["feed"]}
        )
        job["tags"] = list(dict.fromkeys(filter(None, (*job["tags"], *folders, *categories))))
    return [{key: value for key, value in job.items() if value} for job in jobs.values()]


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
