"""`deepdiff`: what changed in JSON, YAML or XML, by path."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from webfresh.compare.diff.align import common_blocks
from webfresh.errors import CheckError
from webfresh.model.changes import Change, Hunk
from webfresh.model.job import Job
from webfresh.model.values import Count
from webfresh.util import jsontext
from webfresh.util.text import storable

_DEEPEST = 200  # levels of YAML; the C loader recurses without a limit
_MOST_GROWTH = 100  # aliases can multiply a small text without end
_COMPACT = 80  # characters of a value


def deepdiff(
    old: str,
    new: str,
    job: Job,
    data_type: Literal["json", "yaml", "xml"] = "json",
    *,
    ignore_order: bool = False,
    ignore_string_case: bool = False,
    significant_digits: Count | None = None,
    compact: bool = False,
) -> Change:
    after = _load(new, data_type)
    try:
        before = _load(old, data_type)
    except CheckError:
        before = None  # a bad baseline must not hold the job in error for ever
    walk = _Walk(ignore_order, ignore_string_case, significant_digits, compact)
    lines = list(walk.differences("", before, after))
    if job.comparison.deletions_only:
        lines = [line for line in lines if line[0] != "+"]
    elif job.comparison.additions_only is not None:
        lines = [line for line in lines if line[0] != "-"]
    if not lines:
        return Change([], "verbatim")
    return Change([Hunk(0, 0, lines)], "verbatim")


def _load(text: str, data_type: str) -> Any:
    try:
        if data_type == "json":
            values = jsontext.read_all(text)
            if len(values) == 1:
                return values[0]
            return values
        if data_type == "xml":
            from webfresh.extract import trees

            root = trees.parse(text, "xml")
            return {root.tag.rpartition("}")[2]: _from_element(root)}
        return _from_yaml(text)
    except CheckError as error:
        raise CheckError(f"deepdiff: {error}") from None
    except Exception as error:  # each parser has errors of its own
        raise CheckError(f"deepdiff: this is not {data_type.upper()}: {' '.join(str(error).split())[:200]}") from None


def _from_yaml(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    depth = aliases = 0
    for event in yaml.parse(text, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")
    value = yaml.load(text, loader)
    if aliases:
        _check_growth(value, _MOST_GROWTH * len(text))
    return value


def _check_growth(value: Any, budget: int) -> None:
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            pending += node.values()
        elif isinstance(node, list):
            pending += node
        budget -= 1
        if budget < len(pending):
            raise ValueError(f"its aliases make it over {_MOST_GROWTH} times larger")


def _from_element(element: Any) -> Any:
    fields: dict[str, Any] = {f"@{name}": value for name, value in element.items()}
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        children.setdefault(child.tag.rpartition("}")[2], []).append(_from_element(child))
    for name, found in children.items():
        fields[name] = found[0] if len(found) == 1 else found
    text = " ".join(part.strip() for part in element.xpath("text()") if part.strip())
    if not fields:
        return text
    if text:
        fields["#text"] = text
    return fields


class _Walk(NamedTuple):
    """Compares two values under the differ's options."""

    ignore_order: bool
    ignore_case: bool
    digits: int | None
    compact: bool

    def differences(self, path: str, old: Any, new: Any) -> Iterator[str]:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old | new:
                inner = _path_to(path, key)
                if key in old and key in new:
                    yield from self.differences(inner, old[key], new[key])
                elif key in old:
                    yield self._whole("-", inner, old[key])
                else:
                    yield self._whole("+", inner, new[key])
        elif isinstance(old, list) and isinstance(new, list):
            yield from self._in_lists(path, old, new)
        elif self._key(old) != self._key(new):
            yield f" {path or '(root)'}: {_show(old)} -> {_show(new)}"

    def _in_lists(self, path: str, old: list[Any], new: list[Any]) -> Iterator[str]:
        for gone, come in self._unmatched([self._key(item) for item in old], [self._key(item) for item in new]):
            for i, j in zip(gone, come, strict=False):
                yield from self.differences(f"{path}[{j}]", old[i], new[j])
            yield from (self._whole("-", f"{path}[{i}]", old[i]) for i in gone[len(come) :])
            yield from (self._whole("+", f"{path}[{j}]", new[j]) for j in come[len(gone) :])

    def _unmatched(self, old: list[Any], new: list[Any]) -> Iterator[tuple[list[int], list[int]]]:
        """The places, on each side, of each run of items that the other side lacks."""
        if self.ignore_order:
            yield _surplus(old, new), _surplus(new, old)
            return
        i = j = 0
        for start_old, start_new, size in common_blocks(old, new):
            yield list(range(i, start_old)), list(range(j, start_new))
            i, j = start_old + size, start_new + size

    def _key(self, value: Any) -> Any:
        """Equal for values that count as the same."""
        if isinstance(value, dict):
            return "map", frozenset((key, self._key(item)) for key, item in value.items())
        if isinstance(value, list):
            keys = map(self._key, value)
            if self.ignore_order:
                return "list", frozenset(Counter(keys).items())
            return "list", tuple(keys)
        if isinstance(value, str):
            if self.ignore_case:
                return value.casefold()
            return value
        is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
        if not is_number or value != value:  # NaN
            return "other", repr(value)
        if self.digits is None:
            return value
        if isinstance(value, Decimal):
            value = float(value)
        return round(value, self.digits)

    def _whole(self, sign: str, path: str, value: Any) -> str:
        shown = _show(value)
        if self.compact and len(shown) > _COMPACT:
            shown = shown[: _COMPACT - 1] + "…"
        return f"{sign}{path}: {shown}"


def _path_to(path: str, key: Any) -> str:
    if str(key).lstrip("@#").isidentifier():
        return f"{path}.{key}".removeprefix(".")
    return f"{path}[{_show(key)}]"


def _surplus(keys: list[Any], others: list[Any]) -> list[int]:
    left = Counter(others)
    places = []
    for place, key in enumerate(keys):
        left[key] -= 1
        if left[key] < 0:
            places.append(place)
    return places


def _show(value: Any) -> str:
    return storable(jsontext.write([value]))
