"""The items of a JSON document."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from webfresh.errors import CheckError, NothingMatched
from webfresh.extract.feeds.fields import absolute, normal_date, plain_text, spaced
from webfresh.extract.feeds.marks import recall
from webfresh.extract.json_data import load_json, run_query
from webfresh.extract.lists.paths import Paths
from webfresh.extract.payload import Payload
from webfresh.model.entries import Entries, Item, Place
from webfresh.util import jsontext
from webfresh.util.text import one_line, storable

# The usual names of each field, the best first, in lower case and without separators.
_NAMES = {
    "id": ("id", "guid", "uuid"),
    "title": ("title", "headline", "subject", "name", "label"),
    "link": ("htmlurl", "weburl", "absoluteurl", "permalink", "link", "url", "href"),
    "date": ("publishedat", "published", "datepublished", "date", "createdat", "created"),
    "text": ("summary", "description", "excerpt", "text", "body", "content"),
}
_DEPTH = 5


def read_json(payload: Payload, paths: Paths) -> Entries:
    source, last = payload.text, recall(payload.memory).place or Place()
    values = load_json(source, jsontext.read_all)
    place, is_guess = None, False
    if paths.selector:
        rows = [row for found in run_query(source, f"[{paths.selector}\n]") for row in found]
        if rows and all(row is None for row in rows):
            raise NothingMatched(f"{paths.selector!r} gives null")
        rows = rows[0] if len(rows) == 1 and isinstance(rows[0], list) else rows
    elif len(values) > 1:  # one on each line
        rows = values
    else:
        place, rows, is_guess = _main_list(values[0], last)
    rows = [row for row in rows if row is not None]
    given = {name: _column(rows, name, path) for name in ("title", "link", "id") if (path := getattr(paths, name))}
    items = [_item(row, {name: each[at] for name, each in given.items()}, payload.url) for at, row in enumerate(rows)]
    return Entries("", items, place=place, is_guess=is_guess)


def _main_list(value: Any, last: Place) -> tuple[Place, list[Any], bool]:
    """The array whose objects have the most that entries have; and whether that is a guess, the last one being gone."""
    arrays = dict(_arrays(value, "", _DEPTH))

    def likeness(path: str) -> int:
        keys = {_plain(key) for row in arrays[path][:20] for key in _fields(row)}
        return sum(not keys.isdisjoint(names) for names in _NAMES.values())

    paths = [path for path, rows in arrays.items() if isinstance(value, list) or (rows and isinstance(rows[0], dict))]
    best = max(paths, key=lambda path: (likeness(path), len(arrays[path])), default=None)
    own = next((path for path in last.groups if path in arrays), None)
    # Only a far better one takes over, as the real list does if it was empty at first.
    if own is not None and (best is None or likeness(best) < last.score + 2):
        best = own
    if best is None:
        raise NothingMatched("found no array of objects; give its jq path as the selector")
    return Place([best], max(likeness(best), last.score)), arrays[best], bool(last.groups) and own is None


def _arrays(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            if key.lower() not in ("error", "errors"):
                yield from _arrays(inner, f"{path}.{storable(key)}", depth - 1)


def _column(rows: list[Any], name: str, path: str) -> list[str]:
    column = [_shown(value) for value in run_query(jsontext.write([rows]), f"map([({path}\n)?][0])")[0]]
    if rows and not any(column):
        raise CheckError(f"{name}: {path!r} gives nothing in any item")
    return column


def _item(row: Any, given: dict[str, str], url: str) -> Item:
    if not isinstance(row, dict):
        text = _shown(row)
        row = {"link" if text.startswith(("http://", "https://")) else "title": text}
    rest = {key: shown for key, value in _fields(row).items() if (shown := _shown(value))}
    keys = {_plain(key): key for key, value in _fields(row).items() if key in rest and isinstance(value, str | int)}
    found = {
        field: given[field] if field in given else next((rest.pop(keys[name]) for name in names if name in keys), "")
        for field, names in _NAMES.items()
    }
    # The other fields follow the text, so that include and updates see them.
    others = ", ".join(
        f"{storable(key)}: {value}" for key, value in sorted(rest.items()) if value not in given.values()
    )
    text = spaced(f"{plain_text(found['text'])} {others}")
    link = absolute(url, found["link"])
    title = spaced(found["title"]) or one_line(text, 80) or link
    item = Item(found["id"] or link, title, link, normal_date(found["date"]), text)
    return replace(item, id_by="user") if given.get("id") else item


def _fields(row: Any) -> dict[str, Any]:
    """Many APIs put each record into a wrapper, as in {"node": {...}} or {"id": 1, "attributes": {...}}."""
    if not isinstance(row, dict):
        return {}
    inner = [key for key, value in row.items() if isinstance(value, dict)]
    wrapper = next((key for key in inner if key in ("node", "data", "attributes", "fields", "_source")), None)
    return {key: value for key, value in row.items() if key != wrapper} | row[wrapper] if wrapper else row


def _plain(key: str) -> str:
    return re.sub(r"[-_ ]", "", key.lower())


def _shown(value: Any) -> str:
    if value is None:
        return ""
    return storable(value if isinstance(value, str) else jsontext.write([value], sort_keys=True))
