"""Lists of addresses: OPML, newsboat's `urls` file, a table with a column of them, or just one on each line."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from lxml import etree

from webfresh.errors import CheckError, ConfigError
from webfresh.extract import repair
from webfresh.model.job import Job
from webfresh.util.text import decode, one_line, printable
from webfresh.util.urls import is_web, without_login_and_query

_FIRST_TAG = re.compile(r"<!--.*?-->|<(?:[\w.-]+:)?([a-zA-Z][\w.-]*)", re.S)
_ADDRESS = re.compile(r"""(?is)<!--.*?-->|\sxmlUrl\s*=\s*["']?([^\s"'<>]+)""")
_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)')
_NEWSBOAT = re.compile(r'^"?(?:query|exec|filter):|^https?://\S+\s(?:.*\s)?"?[~!]', re.M)
_URL = re.compile(r"(?i)(?:feed:(?://)?)?https?://[^\s\"<>]*|feed://[^\s\"<>]*")
_BARE_HOST = re.compile(r"(?:[\w-]+\.)+[^\W\d_]{2,}(?::\d+)?(?:/\S*)?")
_URL_HEADER = re.compile(r"(?i)(?:(?:feed|xml|page|site)[ _-]?)?(?:url|link|address)s?")
_KINDS = {  # by the part of the URL after the host; the first that fits
    r"sitemap[^/]*\.(?:xml|txt)(?:\.gz)?(?:\?|$)": ["items"],
    r"\.(?:rss|atom|rdf)(?:\?|$)|[/?&=.](?:feeds?|rss2?|atom)(?:[/?&=]|\.(?:xml|php|json|aspx)|$)|/index\.xml$": [
        "feed"
    ],
    r"\.(?:json|xml|txt|csv|md|ics|ya?ml|pdf|zip|gz|png|jpe?g)(?:\?|$)": [],
    "": ["content"],
}


class _Row(NamedTuple):
    line: int
    url: str
    name: str
    tags: list[str]


class _Listed:
    """The jobs that a list gives, and remarks on what was passed over."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.remarks: list[str] = []
        self._jobs: dict[str, dict[str, Any]] = {}

    @property
    def jobs(self) -> list[dict[str, Any]]:
        return [{key: value for key, value in job.items() if value} for job in self._jobs.values()]

    def add(self, line: int, url: str, name: str, tags: Iterable[str], filters: list[str]) -> None:
        """An address that comes again only adds its tags."""
        url = re.sub(r"(?i)^feed:(?=http)", "", url)
        url = re.sub(r"(?i)^feed://", "http://", url)
        # A list from elsewhere must not be able to send one of the user's variables to its own server.
        url = url.replace("${", "$%7B")
        if not _is_usable(url):
            shown = re.sub(r"(?<=//).*@|\?.*", "", without_login_and_query(url))
            if name:
                shown = f"{name} ({shown})"
            self.skip(line, shown, "not a valid http or https URL")
            return
        job = self._jobs.setdefault(url, {"name": printable(name), "url": url, "tags": [], "filters": filters})
        job["tags"] = list(dict.fromkeys(filter(None, (*job["tags"], *map(printable, tags)))))

    def skip(self, line: int, what: str, reason: str) -> None:
        self.remarks.append(f"{self.path}:{line}: passed over {one_line(what, 120)}: {reason}")


def _is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = parts.hostname and " " not in parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(has_host) and is_web(url) and url.isprintable() and not re.search(r" https?://", url)


def read_list(data: bytes, path: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The jobs, and a remark on each entry that was passed over. Nothing is fetched."""
    text = decode(data, "text/xml").replace("\r\n", "\n").replace("\r", "\n")
    listed = _Listed(path)
    if re.match(r"\s*<(?!https?:)", text) or "<opml" in text[:2000].lower():
        _read_opml(text, listed)
    elif "\0" in text or text.lstrip().startswith(("{", '["', "[\n", "[{")):
        raise ConfigError(f"{path}: this is neither OPML nor a list with a URL on each line")
    else:
        lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if re.match(r"(?!\s*#).*[^\s,;]", line)]
        is_newsboat = os.path.basename(path) == "urls" or _NEWSBOAT.search(text)
        for row in _table(text) or _lines(lines, listed):
            listed.add(*row, ["feed"] if is_newsboat else _filters(row.url))
    if not listed.jobs:
        raise ConfigError("\n".join([*listed.remarks, f"{path}: there is no http or https URL to import"]))
    return listed.jobs, listed.remarks


def _table(text: str) -> list[_Row]:
    """The rows below a header that names a column of URLs, or else of a table that plainly has one."""
    for delimiter in sorted(",;\t", key=text.count, reverse=True):
        if delimiter not in text:
            continue
        records = _records(text, delimiter)
        for place, (_, cells) in enumerate(records[:10]):
            names = [name.lower() for name in cells]
            column = next(filter(_URL_HEADER.fullmatch, names), None)
            if column and len(names) > 1:
                rows = [(at, cells) for at, cells in records[place + 1 :] if cells[1:] or cells[0][0] != "#"]
                return [_row(at, dict(zip(names, cells, strict=False)), column) for at, cells in rows]
        found = _unnamed_table(records, delimiter)
        if found:
            return found
    return []


def _unnamed_table(records: list[tuple[int, list[str]]], delimiter: str) -> list[_Row]:
    """A URL may have commas of its own, so there must be a header, a cell before it, or a cell with a space."""
    rows = [(at, cells) for at, cells in records if any(map(_URL.search, cells))]
    shapes = {tuple(bool(_URL.fullmatch(cell)) for cell in cells) for _, cells in rows}  # which cells are URLs
    if delimiter == "\t" or len(shapes) != 1:
        return []
    shape = shapes.pop()
    if len(shape) < 2 or shape.count(True) != 1:
        return []
    header = next((cells for at, cells in records if at < rows[0][0] and len(cells) == len(shape)), [])
    if shape[0] and not (header or any(" " in cell for _, cells in rows for cell in cells)):
        return []
    names = [name.lower() for name in header] or [""] * len(shape)
    if not header:
        names[shape.index(False)] = "name"
    names[shape.index(True)] = "url"
    return [_row(at, dict(zip(names, cells, strict=True)), "url") for at, cells in rows]


def _records(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Each with the line on which it ends. A quoted cell may span lines."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        records = [(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [(at, cells) for at, cells in records if any(cells)]


def _row(line: int, cells: dict[str, str], column: str) -> _Row:
    tags = [tag.strip() for tag in cells.get("tags", "").split(",")]
    return _Row(line, _with_scheme(cells.get(column, "")), cells.get("name") or cells.get("title", ""), tags)


def _lines(lines: list[tuple[int, str]], listed: _Listed) -> Iterator[_Row]:
    """Words after a URL are its tags. Its name is a tag that starts with `~`, or else the words before it."""
    for at, line in lines:
        line = re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+|\s#.*", "", line).strip()
        kind = re.match(r'"?(query|exec|filter):', line)
        if kind:
            listed.skip(at, f"newsboat's {kind[1]} feed", "webfresh imports only plain URLs")
            continue
        if _URL_HEADER.fullmatch(line.strip('":,;')):
            continue
        match = _URL.search(line)
        if not match:
            yield _Row(at, _with_scheme(line.rstrip(",;")), "", [])
            continue
        before = line[: match.start()]
        url = match[0].rstrip(",;")
        after = line[match.end() :].lstrip('">')
        if before.endswith("("):  # Markdown
            url = url.rpartition(")")[0] or url
        name = before.strip(' \t"<[](,;:-')
        tags = []
        for quoted, bare in _WORD.findall(after):
            word = re.sub(r"\\(.)", r"\1", quoted) or bare
            if word.startswith("~"):
                name = word[1:]
            elif _URL.match(word):
                yield _Row(at, word.rstrip(",;"), "", [])
            elif not word.startswith("!"):  # newsboat hides such a feed from its own list
                tags += [tag.strip(" ;") for tag in word.split(",")]
        yield _Row(at, url, name, tags)


def _with_scheme(url: str) -> str:
    if _BARE_HOST.fullmatch(url):
        return f"https://{url}"
    return url


def _filters(url: str) -> list[str]:
    host, slash, rest = url.lower().partition("//")[2].partition("/")
    if host.startswith(("feeds.", "feed.", "rss.")) or url.lower().startswith("feed:"):
        return ["feed"]
    return next([*filters] for pattern, filters in _KINDS.items() if re.search(pattern, slash + rest))


def _read_opml(text: str, listed: _Listed) -> None:
    """Adds a job for each feed, with its folders as tags."""
    start = next((match for match in _FIRST_TAG.finditer(text) if match[1]), None)
    if not start:
        raise ConfigError(f"{listed.path}: this is not OPML")
    if start[1].lower() != "opml":
        raise ConfigError(f"{listed.path}: this is not OPML; its first element is <{start[1]}>")
    try:
        root, is_repaired = repair.parse(text, start)
    except CheckError as error:
        raise ConfigError(f"{listed.path}: {error}") from None
    lines_above = text.count("\n", 0, start.start()) + 1 - root.sourceline
    read = set()
    for outline in root.iter(etree.Element):
        fields = _fields(outline)
        url = fields.get("xmlurl")
        if url:
            folders = [_title(each) for each in map(_fields, outline.iterancestors()) if not each.get("xmlurl")]
            categories = [each.strip(" /") for each in fields.get("category", "").split(",")]
            listed.add(outline.sourceline + lines_above, url, _title(fields), [*folders[::-1], *categories], ["feed"])
            read.add(re.split("[\\s&'\"]", url)[0])
    if not is_repaired:
        return
    for match in _ADDRESS.finditer(text):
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
