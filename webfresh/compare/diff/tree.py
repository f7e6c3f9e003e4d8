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
    if job.comparison.additions_only is not None or job.comparison.deletions_only:
        lines = [line for line in lines if line[0] != ("+" if job.comparison.deletions_only else "-")]
    return Change([Hunk(0, 0, lines)] if lines else [], "verbatim")


def _load(text: str, data_type: str) -> Any:
    try:
        if data_type == "json":
            values = jsontext.read_all(text)
            return values if values[1:] else values[0]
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
    # The C loader recurses without a limit, and aliases can multiply a small text without end.
    depth = aliases = 0
    for event in yaml.parse(text, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > 200:
            raise ValueError("it is nested more than 200 deep")
    value = yaml.load(text, loader)
    pending, budget = [value] if aliases else [], 100 * len(text)
    while pending:
        node = pending.pop()
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        if (budget := budget - 1) < len(pending):
            raise ValueError("its aliases make it over 100 times larger")
    return value


def _from_element(element: Any) -> Any:
    fields: dict[str, Any] = {f"@{name}": value for name, value in element.items()}
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        children.setdefault(child.tag.rpartition("}")[2], []).append(_from_element(child))
    fields |= {name: found[0] if len(found) == 1 else found for name, found in children.items()}
    text = " ".join(part.strip() for part in element.xpath("text()") if part.strip())
    return fields | ({"#text": text} if text else {}) if fields else text


class _Walk(NamedTuple):
    ignore_order: bool
    ignore_case: bool
    digits: int | None
    compact: bool

    def differences(self, path: str, old: Any, new: Any) -> Iterator[str]:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old | new:
                inner = (
                    f"{path}.{key}".removeprefix(".")
                    if str(key).lstrip("@#").isidentifier()
                    else f"{path}[{_show(key)}]"
                )
                if key in old and key in new:
                    yield from self.differences(inner, old[key], new[key])
                else:
                    yield (self._whole("-", inner, old[key]) if key in old else self._whole("+", inner, new[key]))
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
            return "list", frozenset(Counter(keys).items()) if self.ignore_order else tuple(keys)
        if isinstance(value, str):
            return value.casefold() if self.ignore_case else value
        if isinstance(value, Decimal):
            return value if self.digits is None else round(float(value), self.digits)
        if isinstance(value, int | float) and not isinstance(value, bool) and value == value:
            return value if self.digits is None else round(value, self.digits)
        return "other", repr(value)

    def _whole(self, sign: str, path: str, value: Any) -> str:
        shown = _show(value)
        return f"{sign}{path}: {shown[:79] + '…' if self.compact and len(shown) > 80 else shown}"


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
