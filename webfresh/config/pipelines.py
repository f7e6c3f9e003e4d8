"""The rules for filters, differs and browser steps, in each of their short and long forms."""

import re
import sys
from collections.abc import Callable
from typing import Any

from webfresh import filters
from webfresh.compare import diff
from webfresh.config import peer_hooks
from webfresh.config.keys import unsupported
from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import INVALID, Field, Reader, Rule, fields_of, items, text, unknown, unknown_or_hooked
from webfresh.filters import ENTRY_FILTERS
from webfresh.model import values
from webfresh.model.browser import Step
from webfresh.model.job import Call, Condition
from webfresh.model.values import Duration, Secret, Selector, normal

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


def _filters(reader: Reader, node: Node) -> Any:
    steps = []
    for item in items(node):
        if isinstance(item.value, str):
            steps += [_filter(reader, name, item, value) for name, value in _short_form(reader, item)]
        elif isinstance(item.value, Pairs) and len(item.value) > 1:
            first, second = (key for key, _ in item.value[:2])
            hint = f"start it with `- ` if it is a filter, or indent it further if it is an option of {first.value}"
            steps.append(reader.complain(second, f"{second.value!r} stands beside {first.value!r}; {hint}"))
        else:
            steps += [_filter(reader, *entry) for entry in reader.entries(item)]
    if INVALID in steps:
        return INVALID
    for name in {step.name for step in steps[:-1]}.intersection(ENTRY_FILTERS):
        raise ValueError(f"{name} must be the last filter; narrow it with include and exclude, or with diff_filters")
    return tuple(steps)


def _short_form(reader: Reader, item: Node) -> list[tuple[str, Node]]:
    """urlwatch's `css:.a,strip`. A comma starts a new filter only before the name of one."""
    found: list[list[str]] = []
    for part in text(item).split(","):
        name, colon, value = part.partition(":")
        if (
            found
            and found[-1][1]
            and normal(name) not in filters.BUILT_IN
            and not reader.plugins.hooked("filters", normal(name))
        ):
            found[-1][1] += f",{part}"
        elif name.strip() or colon:
            found.append([normal(name), value])
    return [(name, Node(value or None, item.source, item.line)) for name, value in found]


def _filter(reader: Reader, name: str, key: Node, value: Node) -> Any:
    plugin = reader.plugins.hooked("filters", name)
    function = None if plugin else filters.find(name)
    plugin = plugin or (None if function else reader.plugins.installed("filters", name))
    if plugin and hasattr(plugin.function, "subfilter"):  # a peer's class
        options = peer_hooks.options_for(reader, plugin.function, value)
        return options if options is INVALID else Call(name, plugin, options, plugin.version)
    if plugin:
        options = _options(reader, name, value, plugin.function, 1, others=plugin.takes_any_option)
        return options if options is INVALID else Call(name, plugin, options, plugin.version)
    if function is None:
        known = [*filters.BUILT_IN, *reader.plugins.names("filters")]
        return reader.complain(key, unknown_or_hooked("filter", name, known))
    options = _options(reader, name, value, function, 1)
    return options if options is INVALID else Call(name, function, options)


def _options(
    reader: Reader, name: str, node: Node, function: Callable[..., Any], skip: int, *, others: bool = False
) -> Any:
    outer, before = reader.context, len(reader.problems)
    reader.context = ""
    reader.is_empty(node, name)
    reader.context = f"{name}: "
    try:
        fields = fields_of(function, skip)
        if isinstance(node.value, str) and not any(field.short for field in fields.values()):
            raise ValueError(f"takes {'the options ' + ', '.join(fields) if fields else 'no value'}")
        options = reader.options(node, fields, others=others) if len(reader.problems) == before else INVALID
        if options is not INVALID and (
            check := getattr(sys.modules.get(function.__module__), "CHECKS", {}).get(function)
        ):
            check(**options)
        return options
    except ValueError as error:
        return reader.complain(node, str(error))
    finally:
        reader.context = outer


def differ(reader: Reader, node: Node) -> Any:
    """`wdiff`, `{wdiff: {...}}` or webchanges' `{name: wdiff, ...}`."""
    if isinstance(node.value, str):
        return differ_named(reader, normal(node.value), Node(None, node.source, node.line))
    entries = {name: (key, value) for name, key, value in reader.entries(node)}
    if len(entries) == 1 and (name := next(iter(entries))) in diff.BUILT_IN:
        return differ_named(reader, name, entries[name][1])
    name = (
        normal(text(entries.pop("name")[1])) if "name" in entries else "command" if "command" in entries else "unified"
    )
    return differ_named(reader, name, Node(Pairs(entries.values()), node.source, node.line))


def differ_named(reader: Reader, name: str, node: Node) -> Any:
    if (function := diff.find(name)) is None:
        message = reader.plugins.refusal("differs", name) or unsupported(name)
        return reader.complain(node, message or unknown("differ", name, diff.BUILT_IN))
    for key, _ in node.value if isinstance(node.value, Pairs) else ():
        if name == "ai_google" and normal(str(key.value)) not in fields_of(function, 3):
            return reader.complain(
                key, f"ai_google: remove {key.value}; the model and its limits are the config's `model`"
            )
        if message := unsupported(str(key.value)):
            return reader.complain(key, message)
    options = _options(reader, name, node, function, 3)
    return options if options is INVALID else Call(name, function, options)


def _steps(reader: Reader, node: Node) -> Any:
    actions = [_action(reader, item) for item in items(node)]
    return INVALID if INVALID in actions else tuple(actions)


def _action(reader: Reader, item: Node) -> Any:
    if isinstance(item.value, str):
        item = Node(Pairs([(item, Node(None, item.source, item.line))]), item.source, item.line)
    entries = list(reader.entries(item))
    kinds = [name for name, _, _ in entries if name in STEPS]
    if len(kinds) != 1:
        first = entries[0][0] if entries else ""
        return reader.complain(item, "give each step its own `- `" if kinds else unknown("step", first, STEPS))
    fields = STEPS[kinds[0]]
    # Options may stand beside the step's name as well as under it.
    pairs = [(key, value) for name, key, value in entries if name != kinds[0]]
    main = next(value for name, _, value in entries if name == kinds[0])
    if isinstance(main.value, Pairs):
        pairs += main.value
    elif not reader.is_empty(main, kinds[0]):
        pairs.append((Node(next(iter(fields)), main.source, main.line), main))
    found = reader.options(Node(Pairs(pairs), item.source, item.line), fields)
    if found is INVALID:
        return INVALID
    if kinds[0] == "fill" and re.search("passw|pwd", found["target"], re.I):
        reader.secrets.append(("password", found["value"]))
    if kinds[0] == "wait" and re.match(r"\.?[0-9]", found["target"]):
        found["value"] = str(values.duration(found.pop("target")))
    return Step(kinds[0], **found)


def _conditions(reader: Reader, node: Node) -> Any:
    """What `all` holds: a list of conditions, or a mapping of which each key is one."""
    parts = (
        [Node(Pairs([pair]), node.source, node.line) for pair in node.value]
        if isinstance(node.value, Pairs)
        else items(node)
    )
    found = [reader.read(part, Condition) for part in parts]
    if not found or Condition() in found:
        raise ValueError("expected conditions, such as `below: 35`")
    return INVALID if INVALID in found else tuple(found)


ROLES: dict[str, Rule] = {"filters": _filters, "differ": differ, "steps": _steps, "conditions": _conditions}
