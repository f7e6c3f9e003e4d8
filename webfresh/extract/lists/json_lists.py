"""The items of a JSON document: those that a jq path gives, or else the records that look most like entries."""

import html
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from math import log
from typing import Any

from msgspec.structs import replace

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.feeds.fields import absolute, normal_date, plain_text, spaced
from webfresh.extract.json_data import run_query
from webfresh.extract.lists import METHOD, MOST_CHOICES, SHOWN_TITLES, Choice, Paths
from webfresh.model.entries import Entries, Item, Place
from webfresh.util import jsontext
from webfresh.util.text import storable

_CLEAR_SCORE = 4.5
_PLAUSIBLE = 1.5  # the lead in score at which one array is clearly the better list
_DEPTH = 8  # at which a list is still found
_RECORD_DEPTH = 4  # at which a field of its records is
_SAMPLE = 24
_MOST_FIELDS = 200
_LONG_LIST = 30
_RICH_RECORD = 400  # characters
_TITLE = 120
_SHORT_TEXT = 25
# The usual names of each field, the best first, in lower case and without separators.
_NAMES = {
    "id": ("id", "guid", "uuid"),
    "title": ("title", "headline", "subject", "name", "label"),
    "link": ("htmlurl", "weburl", "absoluteurl", "permalink", "link", "url", "href", "linksself"),
    "date": ("publishedat", "published", "datepublished", "date", "createdat", "created"),
    "text": ("summary", "description", "excerpt", "text", "body", "content"),
}
# Many APIs put each record into one of these, as in {"node": {...}}; or each value, as in {"rendered": "..."}.
_WRAPPERS = ("node", "data", "item", "attributes", "fields", "properties", "_source")
_VALUE_WRAPPERS = ("rendered", "value", "label", "href")
_TITLE_NAME = re.compile(r"tit(?:le|el|ulo|re)|name|headline|subject|summary|position|caption")
_LINK_NAME = re.compile(r"url|link|href|uri$|path$")
_PICTURE = re.compile(r"image|img|logo|thumb|photo|picture|icon|avatar|report|\.(?:jpe?g|png|gif|webp|svg)\b", re.I)
_BESIDE = re.compile(
    r"included|facet|filter|aggregation|menu|nav|breadcrumb|footer|locale|language|categories|tags", re.I
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_WORDS = re.compile(r"[^\W\d_]{2,}")
_ANCHOR = re.compile(r"""\s*<a\s[^<>]*?href=["']([^"'<>]+)""", re.I)  # a value that is a link in HTML
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.A)
Fields = dict[str, str]  # a record's values by their paths


class Records:
    """The objects at one path of a document, which may be a list."""

    def __init__(self, path: str) -> None:
        self.path = path  # in jq
        self.rows: list[Any] = []

    @cached_property
    def sample(self) -> list[Fields]:
        return [_fields(row, nested_lists=False) for row in self.rows[:_SAMPLE]]

    @cached_property
    def keys(self) -> set[str]:
        return {key for fields in self.sample for key in fields}

    @cached_property
    def score(self) -> float:
        """About 2 for the options of a filter, 5 for titles with links, and 9 for a page of whole entries."""
        if not self.rows:
            return 0
        sharing = Counter(value for fields in self.sample for value in set(fields.values()))
        own_size = sum(min(len(value), _TITLE) for value, count in sharing.items() if count == 1) / len(self.sample)
        names = set(map(_plain, self.keys))
        score = log(1 + min(own_size, _RICH_RECORD)) + 0.5 * log(min(len(self.rows), _LONG_LIST))
        score += 0.5 * sum(not names.isdisjoint(usual) for usual in _NAMES.values())
        score += any(map(_DATE.match, sharing))
        return score - 1.5 * self.path.count("[]") - 3 * bool(_BESIDE.search(self.path))

    def is_like(self, other: "Records") -> bool:
        """Whether the two are parts of one list, as `upcoming` and `past` are."""
        is_beside = self.path.rpartition(".")[0] == other.path.rpartition(".")[0]
        is_alike = len(self.keys & other.keys) > 0.8 * len(self.keys | other.keys)
        return is_beside and is_alike and not _BESIDE.search(self.path)


def read_json(values: list[Any], url: str, paths: Paths, last: Place) -> Entries:
    """`values` has the document, or one for each of its lines."""
    place = Place(method=METHOD)
    is_guess = False
    if paths.selector:
        parts = {"": _selected(values, paths.selector)}
    elif len(values) > 1:
        parts = {"": values}
    else:
        arrays, place, is_guess = _main_list(values[0], last)
        parts = {array.path.rpartition(".")[2]: array.rows for array in arrays}
    sections = [section for section, rows in parts.items() for row in rows if row is not None]
    rows = [row for rows in parts.values() for row in rows if row is not None]
    records = list(map(_fields, rows))
    columns = _columns(records, last.columns)
    given = {
        name: _column(rows, name, getattr(paths, name)) for name in ("title", "link", "id") if getattr(paths, name)
    }
    items = []
    for at, fields in enumerate(records):
        item = _item(fields, columns, {name: column[at] for name, column in given.items()}, url)
        if len(parts) > 1:
            item = replace(item, section=sections[at])
        items.append(item)
    return Entries("", items, place=replace(place, columns=list(columns.values())), is_guess=is_guess)


def choices(values: list[Any], url: str) -> list[Choice]:
    """The list that is found, and then any others that are about as likely to be meant."""
    own, _, _ = _main_list(values[0], Place())
    others = [
        array
        for array in _ranked(values[0])
        if array.score > own[0].score - _PLAUSIBLE and not any(array.path.startswith(each.path) for each in own)
    ]
    found = []
    for array in [own[0], *others][:MOST_CHOICES]:
        selector = f"{array.path or '.'}[]?".replace("[]", "[]?").replace("??", "?")
        items = read_json([array.rows], url, Paths(), Place()).items
        if array is own[0]:
            selector = ""
        found.append(Choice(selector, len(items), [item.title for item in items[:SHOWN_TITLES]]))
    return found


def has_clear_list(value: Any) -> bool:
    return any(array.score >= _CLEAR_SCORE for array in _ranked(value))


def is_path(group: str) -> bool:
    """Whether a remembered group is of JSON, and not of HTML."""
    return group[:1] in ("", ".", "(")


def _ranked(value: Any) -> list[Records]:
    """Every array of objects, and every object of like objects, the best first."""
    found: dict[str, Records] = {}
    for path, rows in _arrays(value, "", _DEPTH):
        found.setdefault(path, Records(path)).rows += rows
    return sorted(found.values(), key=lambda records: -records.score)


def markup_in(value: Any, depth: int = _RECORD_DEPTH) -> str:
    """The longest string outside any array that is HTML, as a page's "Load more" gets it."""
    if isinstance(value, str) and value.lstrip().startswith("<") and "</" in value:
        return storable(value)
    if isinstance(value, dict) and depth:
        return max((markup_in(inner, depth - 1) for inner in value.values()), key=len, default="")
    return ""


def _selected(values: list[Any], selector: str) -> list[Any]:
    rows = [row for found in run_query(jsontext.write(values), f"[{selector}\n]") for row in found]
    if rows and all(row is None for row in rows):
        raise NothingMatched(f"{selector!r} gives null")
    if len(rows) == 1 and isinstance(rows[0], list):
        return rows[0]
    if len(rows) == 1 and _is_keyed(rows[0]):
        return _keyed_rows(rows[0])
    return rows


def _main_list(value: Any, last: Place) -> tuple[list[Records], Place, bool]:
    """The arrays of the list; and whether that is a guess, the last one being gone."""
    arrays = _ranked(value)
    own = [array for path in last.groups for array in arrays if array.path == path]
    is_guess = bool(last.groups) and not own and last.method == METHOD
    score = max((array.score for array in own), default=0)
    if last.method == METHOD or not any(array.rows for array in own):
        score = max(score, last.score)
    best = next((array for array in arrays if array.rows or not array.path), None)
    # Only a far better one takes over, as the real list does if it was empty at first.
    if best and (not own or best.score > score + _PLAUSIBLE):
        own = [best]
    if not own:
        raise NothingMatched("found no array of objects; give its jq path as the selector")
    own += [array for array in arrays if array not in own and array.is_like(own[0])]
    return own, Place([array.path for array in own], max(score, own[0].score), method=METHOD), is_guess


def _arrays(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        if not path or not value or isinstance(value[0], dict) or _is_table_row(value[0]):
            yield path, value
        inner = [(f"{path or '.'}[]", row) for row in value]
    elif isinstance(value, dict) and _is_keyed(value):
        yield path, _keyed_rows(value)
        inner = [(f"{path or '.'}[]", row) for row in value.values()]
    elif isinstance(value, dict):
        if not value and path:
            yield path, []
        inner = [
            (_step(path, key), each)
            for key, each in value.items()
            if isinstance(each, list | dict | str) and key.lower() not in ("error", "errors")
        ]
    elif isinstance(value, str) and value.startswith(('[{"', '{"')):  # ASP.NET puts its JSON into a string
        inner = []
        with suppress(ValueError, RecursionError):
            inner = [(f"({path}|fromjson)", json.loads(value))]
    else:
        return
    for inner_path, each in inner:
        if depth:
            yield from _arrays(each, inner_path, depth - 1)


def _is_table_row(value: Any) -> bool:
    """Whether it is the cells of a row, as scripts that draw tables are sent them."""
    if not isinstance(value, list) or any(isinstance(cell, list | dict) for cell in value):
        return False
    return len(value) > 1 and any(isinstance(cell, str) for cell in value)


def _step(path: str, key: str) -> str:
    if _PLAIN_KEY.fullmatch(key):
        return f"{path}.{key}"
    if any(map(str.isdigit, key)):  # a date or an id, which tomorrow's document may not have
        return f"{path or '.'}[]"
    return f"{path}.{json.dumps(key)}"


def _is_keyed(value: Any) -> bool:
    """Whether it is an object of records, each under its id."""
    if not isinstance(value, dict) or not value or not all(isinstance(row, dict) for row in value.values()):
        return False
    if all(any(map(str.isdigit, key)) for key in value):
        return True
    return len(value) > 2 and len({frozenset(row) for row in value.values()}) == 1


def _keyed_rows(value: dict[str, Any]) -> list[Any]:
    """Keys that count from 0 or 1 are places, and no ids."""
    if "0" in value or "1" in value:
        return list(value.values())
    return [{"id": key} | row for key, row in value.items()]


def _fields(row: Any, *, nested_lists: bool = True) -> Fields:
    if _is_table_row(row):
        row = {str(column): cell for column, cell in enumerate(row, 1)}
    if not isinstance(row, dict):
        text = _shown(row)
        if text.startswith(("http://", "https://")):
            return {"link": text}
        return {"title": text}
    fields: Fields = {}
    waiting: list[tuple[str, Any, int]] = [("", row, 0)]
    for path, value, depth in waiting:
        if isinstance(value, list) and value and isinstance(value[0], dict) and not nested_lists:
            continue
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict) and depth < _RECORD_DEPTH and len(waiting) < _MOST_FIELDS:
            waiting += [(_field_path(path, key, inner, fields), inner, depth + 1) for key, inner in value.items()]
        elif value not in (None, "", [], {}):
            while path in fields:
                path += "'"
            fields[path] = _shown(value)
            anchor = _ANCHOR.match(fields[path])
            if anchor:
                fields[f"{path}.href"] = html.unescape(anchor[1])
    return fields


def _field_path(path: str, key: str, value: Any, fields: Fields) -> str:
    is_wrapper = key in _WRAPPERS and not path and isinstance(value, dict)
    if is_wrapper or (key in _VALUE_WRAPPERS and path):
        return path
    return f"{path}.{storable(key)}".lstrip(".")


def _columns(records: list[Fields], known: list[str]) -> dict[str, str]:
    """The path of each usual field. A title or a link of another name is known by its values, and then remembered."""
    values: dict[str, list[str]] = {}
    for fields in records[:_SAMPLE]:
        for path, value in fields.items():
            values.setdefault(path, []).append(value)
    paths = {_plain(path): path for path in reversed(values)}
    columns = {field: next((paths[name] for name in names if name in paths), "") for field, names in _NAMES.items()}
    remembered = dict(zip(_NAMES, known, strict=False))
    judges: dict[str, Callable[[str, list[str]], float]] = {"link": _value_as_link, "title": _value_as_title}
    for field, value_of in judges.items():
        if columns[field]:
            continue
        if remembered.get(field) in values:
            columns[field] = remembered[field]
        elif field == "title" or not known:  # a link that is found later would make every entry new
            worth = {path: value_of(path, column) * len(set(column)) for path, column in values.items()}
            columns[field] = max((path for path in worth if worth[path] > 0), key=worth.__getitem__, default="")
    return columns


def _value_as_title(path: str, column: list[str]) -> float:
    value = 0.0
    for written in column:
        text = plain_text(written, start_only=True)
        words = sum(map(len, _WORDS.findall(text[: 2 * _TITLE])))
        is_phrase = " " in text or not text.isascii()
        if words and is_phrase and not text.startswith(("[", "{")) and not _DATE.match(text):
            value += min(1, words / _SHORT_TEXT) * min(1, _TITLE / len(text)) / len(column)
    return value * (1 + bool(_TITLE_NAME.search(path.lower()))) / (1 + path.count(".") / 4)


def _value_as_link(path: str, column: list[str]) -> float:
    if not _LINK_NAME.search(path.lower()) or _PICTURE.search(f"{path} {column[0]}") or len(set(column)) < len(column):
        return 0
    return all(text.startswith(("https://", "http://", "/")) for text in column) / (1 + path.count("."))


def _column(rows: list[Any], name: str, path: str) -> list[str]:
    """What a jq path gives in each row."""
    (values,) = run_query(jsontext.write([rows]), f"map([({path}\n)?][0])")
    column = list(map(_shown, values))
    if rows and not any(column):
        raise CheckError(f"{name}: {path!r} gives nothing in any item")
    return column


def _item(fields: Fields, columns: dict[str, str], given: Fields, url: str) -> Item:
    found = {field: fields.get(path, "") for field, path in columns.items() if path}
    found = dict.fromkeys(_NAMES, "") | found | given
    # The other fields follow the text, so that include and updates see them; first those that are words.
    taken = set(found.values())
    others = sorted((" " not in value or value[0] in "[{", path, value) for path, value in fields.items())
    rest = ", ".join(f"{path}: {plain_text(value)}" for _, path, value in others if value not in taken)
    text = spaced(f"{plain_text(found['text'])} {rest}")
    link = absolute(url, found["link"])
    title = plain_text(html.unescape(found["title"])) or text or link
    item = Item(found["id"] or link, title, link, normal_date(found["date"]), text)
    if given.get("id"):
        return replace(item, id_by="user")
    if not item.id:
        return replace(item, id_by="link", key=" ".join(value for _, _, value in others))
    return item


@lru_cache(maxsize=1024)
def _plain(path: str) -> str:
    return re.sub(r"[-_ .]", "", path.lower())


def _shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return storable(value)
    return storable(jsontext.write([value], sort_keys=True))
