"""Lists of addresses: OPML, newsboat's `urls` file, a table with a column of them, or just one on each line."""

import contextlib
import csv
import io
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from webfresh.compat.listed import Listed
from webfresh.compat.opml import read_opml
from webfresh.errors import ConfigError
from webfresh.util.text import decode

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


def read_list(data: bytes, path: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The jobs, and a remark on each entry that was passed over. Nothing is fetched."""
    text, listed = decode(data, "text/xml").replace("\r\n", "\n").replace("\r", "\n"), Listed(path)
    if re.match(r"\s*<(?!https?:)", text) or "<opml" in text[:2000].lower():
        read_opml(text, listed)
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
        records = _records(text, delimiter) if delimiter in text else []
        for place, (_, cells) in enumerate(records[:10]):
            names = [name.lower() for name in cells]
            if names[1:] and (column := next(filter(_URL_HEADER.fullmatch, names), None)):
                rows = [(at, cells) for at, cells in records[place + 1 :] if cells[1:] or cells[0][0] != "#"]
                return [_row(at, dict(zip(names, cells, strict=False)), column) for at, cells in rows]
        if found := _unnamed_table(records, delimiter):
            return found
    return []


def _unnamed_table(records: list[tuple[int, list[str]]], delimiter: str) -> list[_Row]:
    """A URL may have commas of its own, so there must be a header, a cell before it, or a cell with a space."""
    rows = [(at, cells) for at, cells in records if any(map(_URL.search, cells))]
    if (
        not rows
        or delimiter == "\t"
        or len(shapes := {tuple(bool(_URL.fullmatch(cell)) for cell in cells) for _, cells in rows}) > 1
    ):
        return []
    shape = shapes.pop()
    if not shape[1:] or shape.count(True) != 1:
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
    with contextlib.suppress(csv.Error):
        records = [(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
        return [(at, cells) for at, cells in records if any(cells)]
    return []


def _row(line: int, cells: dict[str, str], column: str) -> _Row:
    tags = [tag.strip() for tag in cells.get("tags", "").split(",")]
    return _Row(line, _with_scheme(cells.get(column, "")), cells.get("name") or cells.get("title", ""), tags)


def _lines(lines: list[tuple[int, str]], listed: Listed) -> Iterator[_Row]:
    """Words after a URL are its tags. Its name is a tag that starts with `~`, or else the words before it."""
    for at, line in lines:
        line = re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+|\s#.*", "", line).strip()
        if kind := re.match(r'"?(query|exec|filter):', line):
            listed.skip(at, f"newsboat's {kind[1]} feed", "webfresh imports only plain URLs")
            continue
        if _URL_HEADER.fullmatch(line.strip('":,;')):
            continue
        if not (match := _URL.search(line)):
            yield _Row(at, _with_scheme(line.rstrip(",;")), "", [])
            continue
        before, url, after = line[: match.start()], match[0].rstrip(",;"), line[match.end() :].lstrip('">')
        if before.endswith("("):  # Markdown
            url = url.rpartition(")")[0] or url
        name, tags = before.strip(' \t"<[](,;:-'), []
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
    return f"https://{url}" if _BARE_HOST.fullmatch(url) else url


def _filters(url: str) -> list[str]:
    host, slash, rest = url.lower().partition("//")[2].partition("/")
    if host.startswith(("feeds.", "feed.", "rss.")) or url.lower().startswith("feed:"):
        return ["feed"]
    return next([*filters] for pattern, filters in _KINDS.items() if re.search(pattern, slash + rest))
