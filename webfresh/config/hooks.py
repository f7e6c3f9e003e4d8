"""Runs hooks files, webfresh's own and those of urlwatch and webchanges, and collects what they offer."""

import functools
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from webfresh.compat.hooks import is_for_a_peer
from webfresh.config import calls, rules
from webfresh.config.nodes import Node, Source, from_python
from webfresh.config.plugins import KINDS, Plugin, Plugins
from webfresh.config.reader import Reader
from webfresh.errors import CheckError, ConfigError
from webfresh.model.job import Call, Job
from webfresh.model.request import Factory
from webfresh.model.values import normal
from webfresh.util.text import digest
from webfresh.util.urls import host_of, is_web, origin_of

_Functions = dict[str, Callable[..., Any]]


class _Offer(NamedTuple):
    """What one hooks file has."""

    tables: dict[str, dict[str, Plugin]]  # by kind, and under "automatic"
    refused: list[Any]


def load_hooks(names: Iterable[str]) -> Plugins:
    plugins = Plugins()
    for source in map(Source.open, names):
        if source.others_can_write:
            raise ConfigError(
                f"{source.name}: others can write this file, so it is not run; chmod go-w it and its folder"
            )
        offer = _run(source.name, source.path, source.data)
        for kind in KINDS:
            plugins.named[kind] |= offer.tables[kind]
        plugins.automatic += offer.tables["automatic"].values()
        plugins.refused += offer.refused
    return plugins


def hooks_beside(sources: Iterable[Source | None]) -> list[str]:
    """The hooks files that urlwatch or webchanges would load with these job and config files."""
    names = (os.path.join(os.path.dirname(source.name), "hooks.py") for source in sources if source and source.path)
    found = {os.path.realpath(name): name for name in names if os.path.isfile(name) and os.access(name, os.R_OK)}
    return [name for name in found.values() if is_for_a_peer(Source.open(name).data)]


def _run(name: str, path: str | None, code: bytes) -> _Offer:
    functions: dict[str, _Functions] = {kind: {} for kind in (*KINDS, "automatic")}
    refused = []
    is_a_peers = is_for_a_peer(code)
    if is_a_peers:
        module, classes = _execute_for_a_peer(name, path, code)
        functions["filters"] |= classes.named
        functions["automatic"] |= {str(place): each for place, each in enumerate(classes.automatic)}
        refused = classes.refused
    else:
        module = _execute(name, path, code)
    tables = {kind: getattr(module, kind.upper(), {}) for kind in KINDS}
    is_empty = not is_a_peers and not any(tables.values())
    if is_empty or not all(map(_is_table, tables.values())):
        raise ConfigError(f'{name}: expected FILTERS = {{"name": function}}, or CHANNELS, AUTH or ADAPTERS like it')
    functions["adapters"] = {_prefix(name, key): function for key, function in tables.pop("adapters").items()}
    for kind, table in tables.items():
        functions[kind] |= {normal(str(key)): function for key, function in table.items()}
    version = digest(code)
    plugins = {
        kind: {key: Plugin(each, version, (_hooked, (name, path, code, kind, key))) for key, each in table.items()}
        for kind, table in functions.items()
    }
    return _Offer(plugins, refused)


def _is_table(table: object) -> bool:
    return isinstance(table, dict) and all(map(callable, table.values()))


def _prefix(name: str, key: object) -> str:
    """A host ends with a slash, or `https://example.org` would take in `https://example.org.test` too."""
    prefix = str(key).lower()
    if not is_web(prefix):
        raise ConfigError(f"{name}: expected each key of ADAPTERS to start with http:// or https://")
    if not host_of(prefix):
        return prefix
    return f"{origin_of(prefix)}/{''.join(prefix.split('/', 3)[3:])}"


_run_once = functools.lru_cache(maxsize=16)(_run)


def _hooked(name: str, path: str | None, code: bytes, kind: str, key: str) -> Plugin:
    """How a worker process comes by a function of a hooks file."""
    return _run_once(name, path, code).tables[kind][key]


def _execute(name: str, path: str | None, code: bytes) -> types.ModuleType:
    module = types.ModuleType("webfresh_hooks")
    module.__file__ = path
    sys.modules[module.__name__] = module  # while it runs, for dataclasses
    try:
        exec(compile(code, name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        message = f"{name}:{_line_of(error, name)}: {type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError):
            message += f"; install it for {sys.executable}"
        raise ConfigError(message) from None
    finally:
        sys.modules.pop(module.__name__, None)
    return module


def _line_of(error: BaseException, filename: str) -> int:
    import traceback

    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == filename:
            return frame.lineno or 1
    return getattr(error, "lineno", None) or 1


def _execute_for_a_peer(name: str, path: str | None, code: bytes) -> tuple[types.ModuleType, Any]:
    """The module, and the classes that it derives from the peer's."""
    from webfresh.compat.hooks import adapters, stand_ins

    with stand_ins.collecting() as defined:
        module = _execute(name, path, code)
        # One that it imports from a file of its own is defined only the first time.
        imported = (each for each in vars(module).values() if stand_ins.is_users(each) and each not in defined)
        return module, adapters.Hooks(name, [*imported, *defined], _built_in_filter)


def _built_in_filter(name: str, options: Any) -> Call:
    """For a peer's hook that calls one."""
    reader = Reader(rules.ROLES | calls.ROLES, Plugins())
    found: tuple[Call, ...] = calls.read_filters(reader, from_python({name: options}, Source("hooks"), 1))
    if reader.problems:
        raise CheckError(reader.problems[0].removeprefix("hooks:1: "))
    return found[0]


def job_class_refusal(plugins: Plugins, node: Node) -> str:
    """Why this job cannot be run, if a peer would run it with a class from the hooks file."""
    job_classes = [each for each in plugins.refused if each.part == "jobs"]
    if not job_classes:
        return ""
    keys = {normal(str(key.value)): normal(str(value.value)) for key, value in node.pairs}
    for each in job_classes:
        own_keys = each.required - {"url", "navigate", "command"}
        is_implied = "kind" not in keys and own_keys and own_keys <= keys.keys()
        if is_implied or _peers_kind(keys) == each.kind:
            return str(each.message)
    return ""


def _peers_kind(keys: dict[str, str]) -> str:
    if keys.get("kind"):
        return keys["kind"]
    if "command" in keys:
        return "shell"
    if "navigate" in keys:
        return "browser"
    return "url"


def with_adapters(plugins: Plugins, job: Job) -> Job:
    """An adapter may hold a login, so a job gets only those for its own site and for every site."""
    if not plugins.named["adapters"] or job.browser or not job.is_remote:
        return job
    hosts = ("", host_of(job.url), host_of(job.request.initialization_url or ""))
    mounted = sorted(plugins.named["adapters"].items(), key=lambda pair: -len(pair[0]))
    adapters = tuple(Factory(prefix, plugin) for prefix, plugin in mounted if host_of(prefix) in hosts)
    if job.each:
        page = replace(job.each.page, request=replace(job.each.page.request, adapters=adapters))
        job = replace(job, each=replace(job.each, page=page))
    return replace(job, request=replace(job.request, adapters=adapters))


def with_automatic_filters(reader: Reader, node: Node, job: Job) -> Job:
    """A peer's filters that choose their jobs themselves run before the job's own."""
    chosen = []
    for plugin in reader.plugins.automatic:
        function: Any = plugin.function
        try:
            if function.matches(job):
                chosen.append(Call(function.name, plugin, {}, plugin.version))
        except Exception as error:
            reader.complain(node, job.secrets.redact(f"{function.name}.match: {type(error).__name__}: {error}"))
    if not chosen:
        return job
    return replace(job, comparison=replace(job.comparison, filters=(*chosen, *job.comparison.filters)))
