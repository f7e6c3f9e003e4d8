"""The rules for filters, differs, browser steps, conditions and auth, in each of their short and long forms."""

import contextlib
import re
import sys
from collections.abc import Callable
from typing import Any

import yaml

from webfresh import filters
from webfresh.compare import diff
from webfresh.config.keys import unsupported
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import (
    INVALID,
    Field,
    Reader,
    Rule,
    all_valid,
    fields_of,
    items,
    plain,
    text,
    unknown,
    unknown_or_hooked,
)
from webfresh.model import values
from webfresh.model.browser import Step
from webfresh.model.job import Call, Condition
from webfresh.model.request import Factory
from webfresh.model.values import Duration, Secret, Selector, normal
from webfresh.util.redaction import SENSITIVE_NAME

_SELECTOR = {"selector": Field("target", Selector, required=True, short=True)}
_WITH_VALUE = {"selector": Field("target", Selector, required=True), "value": Field("value", Secret, required=True)}
_ANY_STEP = {"optional": Field("optional", bool), "timeout": Field("timeout", Duration)}
STEPS = {
    kind: fields | _ANY_STEP
    for kind, fields in {
        "click": _SELECTOR,
        "fill": _WITH_VALUE,
        "select": _WITH_VALUE,
        "press": {"key": Field("value", str, required=True, short=True), "selector": Field("target", Selector)},
        "scroll": {"to": Field("target", Selector, short=True)},
        "wait": {"for": Field("target", Selector, required=True, short=True)},
        "goto": {"url": Field("value", Secret, required=True, short=True)},
        "evaluate": {"script": Field("value", str, required=True, short=True)},
    }.items()
}


def filter_options(function: Callable[..., Any]) -> dict[str, Field]:
    return fields_of(function, 1)  # after the content


def differ_options(function: Any) -> dict[str, Field]:
    return fields_of(function, 3)  # after what it compares


def read_filters(reader: Reader, node: Node) -> Any:
    found = []
    for item in items(node):
        if isinstance(item.value, str):
            found += [_filter(reader, name, item, value) for name, value in _short_form(reader, item)]
        elif len(item.pairs) > 1:
            (first, _), (second, _) = item.pairs[:2]
            hint = f"start it with `- ` if it is a filter, or indent it further if it is an option of {first.value}"
            found.append(reader.complain(second, f"{second.value!r} stands beside {first.value!r}; {hint}"))
        else:
            found += [_filter(reader, *entry) for entry in reader.entries(item)]
    if all_valid(found) is INVALID:
        return INVALID
    for call in found[:-1]:
        if filters.gives(call) == "entries":
            raise ValueError(
                f"{call.name} must be the last filter; narrow it with include and exclude, or with diff_filters"
            )
    return tuple(found)


def _short_form(reader: Reader, item: Node) -> list[tuple[str, Node]]:
    """urlwatch's `css:.a,strip`. A comma starts a new filter only before the name of one."""
    names: list[str] = []
    arguments: list[str] = []
    for part in text(item).split(","):
        written, colon, argument = part.partition(":")
        name = normal(written)
        is_filter = name in filters.BUILT_IN or reader.plugins.hooked("filters", name)
        if arguments and arguments[-1] and not is_filter:
            arguments[-1] += f",{part}"
        elif name or colon:
            names.append(name)
            arguments.append(argument)
    return [(name, item.holding(argument or None)) for name, argument in zip(names, arguments, strict=True)]


def _filter(reader: Reader, name: str, key: Node, value: Node) -> Any:
    """A hooks file's filter goes before a built-in one, and that before an installed one."""
    plugin = reader.plugins.hooked("filters", name)
    if not plugin:
        function = filters.find(name)
        if function:
            return _call(name, function, _options(reader, name, value, function, filter_options))
        plugin = reader.plugins.installed("filters", name)
    if not plugin:
        known = [*filters.BUILT_IN, *reader.plugins.names("filters")]
        return reader.complain(key, unknown_or_hooked("filter", name, known))
    if hasattr(plugin.function, "subfilter"):
        options = _options_for_a_peer(reader, plugin.function, value)
    else:
        options = _options(reader, name, value, plugin.function, filter_options, others=plugin.takes_any_option)
    return _call(name, plugin, options, plugin.version)


def _call(name: str, function: Callable[..., Any], options: Any, source: str = "") -> Any:
    if options is INVALID:
        return INVALID
    return Call(name, function, options, source)


def _options(
    reader: Reader,
    name: str,
    node: Node,
    function: Callable[..., Any],
    options_of: Callable[[Any], dict[str, Field]],
    *,
    others: bool = False,
) -> Any:
    outer = reader.context
    before = len(reader.problems)
    try:
        reader.context = ""
        if reader.is_empty(node, name) and len(reader.problems) > before:
            return INVALID
        reader.context = f"{name}: "
        fields = options_of(function)
        if isinstance(node.value, str) and not fields:
            raise ValueError("takes no value")
        if isinstance(node.value, str) and not any(field.short for field in fields.values()):
            raise ValueError(f"takes the options {', '.join(fields)}")
        options = reader.options(node, fields, others=others)
        check = getattr(sys.modules.get(function.__module__), "CHECKS", {}).get(function)
        if check and options is not INVALID:
            check(**options)
        return options
    except ValueError as error:
        return reader.complain(node, str(error))
    finally:
        reader.context = outer


def _options_for_a_peer(reader: Reader, function: Any, node: Node) -> Any:
    try:
        return {"subfilter": function.subfilter(_as_the_peers_read(reader, node))}
    except ValueError as error:
        return reader.complain(node, f"{function.name}: {error}")


def _as_the_peers_read(reader: Reader, node: Node) -> Any:
    """Typed as in YAML 1.1, where `no` is false."""
    if isinstance(node.value, Pairs):
        return {name: _as_the_peers_read(reader, value) for name, _, value in reader.entries(node, normalise=False)}
    if isinstance(node.value, list):
        return [_as_the_peers_read(reader, item) for item in node.value]
    if node.value and node.is_unquoted:
        with contextlib.suppress(yaml.YAMLError, ValueError):
            value = yaml.safe_load(node.value)
            if isinstance(value, int | float):
                return value
    return node.value


def _differ(reader: Reader, node: Node) -> Any:
    """`wdiff`, `{wdiff: {...}}` or webchanges' `{name: wdiff, ...}`."""
    if isinstance(node.value, str):
        return differ_named(reader, normal(node.value), node.holding(None))
    entries = {name: (key, value) for name, key, value in reader.entries(node)}
    for name, (_, value) in entries.items():
        if len(entries) == 1 and name in diff.BUILT_IN:
            return differ_named(reader, name, value)
    if "name" in entries:
        _, value = entries.pop("name")
        name = normal(text(value))
    elif "command" in entries:
        name = "command"
    else:
        name = "unified"
    return differ_named(reader, name, node.holding(Pairs(entries.values())))


def differ_named(reader: Reader, name: str, node: Node) -> Any:
    function = diff.find(name)
    if function is None:
        message = reader.plugins.refusal("differs", name) or unsupported(name)
        return reader.complain(node, message or unknown("differ", name, diff.BUILT_IN))
    for key, _ in node.pairs:
        option = str(key.value)
        if name == "ai_google" and normal(option) not in differ_options(function):
            return reader.complain(
                key, f"ai_google: remove {option}; the model and its limits are the config's `model`"
            )
        if unsupported(option):
            return reader.complain(key, unsupported(option))
    return _call(name, function, _options(reader, name, node, function, differ_options))


def _steps(reader: Reader, node: Node) -> Any:
    return all_valid([_step(reader, item) for item in items(node)])


def _step(reader: Reader, item: Node) -> Any:
    if isinstance(item.value, str):
        item = item.holding(Pairs([(item, item.holding(None))]))
    entries = {name: (key, value) for name, key, value in reader.entries(item)}
    kinds = [name for name in entries if name in STEPS]
    if not kinds:
        return reader.complain(item, unknown("step", next(iter(entries), ""), STEPS))
    if len(kinds) > 1:
        return reader.complain(item, "give each step its own `- `")
    kind = kinds[0]
    _, main = entries.pop(kind)
    pairs = list(entries.values())  # options may stand beside the step's name as well as under it
    if isinstance(main.value, Pairs):
        pairs += main.value
    elif not reader.is_empty(main, kind):
        first_option = next(iter(STEPS[kind]))
        pairs.append((main.holding(first_option), main))
    found = reader.options(item.holding(Pairs(pairs)), STEPS[kind])
    if found is INVALID:
        return INVALID
    if kind == "fill" and re.search("passw|pwd", found["target"], re.I):
        reader.secrets.append(("password", found["value"]))
    if kind == "wait" and re.match(r"\.?[0-9]", found["target"]):
        found["value"] = str(values.duration(found.pop("target")))
    return Step(kind, **found)


def _conditions(reader: Reader, node: Node) -> Any:
    """What `all` holds: a list of conditions, or a mapping of which each key is one."""
    parts = items(node)
    if isinstance(node.value, Pairs):
        parts = [node.holding(Pairs([pair])) for pair in node.value]
    found = [reader.read(part, Condition) for part in parts]
    if not found or Condition() in found:
        raise ValueError("expected conditions, such as `below: 35`")
    return all_valid(found)


def _auth(reader: Reader, node: Node) -> Factory:
    """`name`, or `{name: {option: value}}`. The options are the arguments of the class."""
    import inspect

    name = ""
    options: Any = {}
    if isinstance(node.value, str):
        name = normal(node.value)
    elif len(node.pairs) == 1:
        name, _, value = next(reader.entries(node, normalise=False))
        name = normal(name)
        options = plain(reader, value, reader.expand) or {}
    if not (name and isinstance(options, dict)):
        raise ValueError("expected one name from a hooks file's AUTH, with its `option: value` lines under it")
    plugin = reader.plugins.hooked("auth", name) or reader.plugins.installed("auth", name)
    if plugin is None:
        raise ValueError(unknown_or_hooked("auth", name, reader.plugins.names("auth")))
    try:
        inspect.signature(plugin.function).bind(**options)
    except TypeError as error:
        raise ValueError(f"{name}: {error}") from None
    reader.secrets += [(key, each) for key, each in options.items() if isinstance(each, str) and _is_secret(key)]
    return Factory(name, plugin, options)


def _is_secret(option: str) -> bool:
    return bool(SENSITIVE_NAME.search(option)) and not option.endswith("url")


ROLES: dict[str, Rule] = {
    "filters": read_filters,
    "differ": _differ,
    "steps": _steps,
    "conditions": _conditions,
    "auth": _auth,
}
