"""Where the classes of a peer's hooks file meet the job file."""

import contextlib
from typing import Any

import yaml
from msgspec.structs import replace

from webfresh.config.nodes import Node, Pairs
from webfresh.config.reader import Reader
from webfresh.model.job import Call, Job
from webfresh.model.values import normal


def options_for(reader: Reader, function: Any, node: Node) -> Any:
    try:
        return {"subfilter": function.subfilter(_as_in_yaml(reader, node))}
    except ValueError as error:
        return reader.complain(node, f"{function.name}: {error}")


def _as_in_yaml(reader: Reader, node: Node) -> Any:
    """Typed as the peers have it, for whom `no` is false."""
    if isinstance(node.value, Pairs):
        return {name: _as_in_yaml(reader, value) for name, _, value in reader.entries(node, normalise=False)}
    if isinstance(node.value, list):
        return [_as_in_yaml(reader, item) for item in node.value]
    if node.value and node.end >= 0:
        with contextlib.suppress(yaml.YAMLError, ValueError):
            if isinstance(value := yaml.safe_load(node.value), int | float):
                return value
    return node.value


def needs_a_job_class(reader: Reader, node: Node) -> bool:
    """If so, that has been noted as a mistake."""
    if not (classes := [each for each in reader.plugins.refused if each.part == "jobs"]):
        return False
    assert isinstance(node.value, Pairs)
    keys = {normal(str(key.value)): normal(str(value.value)) for key, value in node.value}
    kind = keys.get("kind") or ("shell" if "command" in keys else "browser" if "navigate" in keys else "url")
    for each in classes:
        own_keys = each.required - {"url", "navigate", "command"}
        if kind == each.kind or ("kind" not in keys and own_keys and own_keys <= keys.keys()):
            reader.complain(node, each.message)
            return True
    return False


def with_automatic_filters(reader: Reader, node: Node, job: Job) -> Job:
    """Those that choose their jobs themselves run before the job's own."""
    calls = []
    for plugin in reader.plugins.automatic:
        function: Any = plugin.function
        try:
            if function.matches(job):
                calls.append(Call(function.name, plugin, {}, plugin.version))
        except Exception as error:
            reader.complain(node, job.secrets.redact(f"{function.name}.match: {type(error).__name__}: {error}"))
    how = job.comparison
    return replace(job, comparison=replace(how, filters=(*calls, *how.filters))) if calls else job
