"""Users' own filters and channels, from hooks files and entry points."""

import functools
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from webfresh.compat.hooks import is_for_a_peer
from webfresh.config.nodes import Source, from_python
from webfresh.errors import CheckError, ConfigError
from webfresh.model.job import Call
from webfresh.model.values import normal
from webfresh.util.text import digest

if TYPE_CHECKING:
    from webfresh.compat.hooks.adapters import Refused

Kind = Literal["filters", "channels"]
_KINDS: tuple[Kind, ...] = ("filters", "channels")


class Plugin:
    """A user's function. It travels to a worker as the call that loads it there."""

    def __init__(self, function: Callable[..., Any], version: str, loader: tuple[Any, ...]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._loader = function, loader
        self.version = version  # changes with its code

    @property
    def function(self) -> Callable[..., Any]:
        return self._function

    def __call__(self, *values: Any, **options: Any) -> Any:
        return self._function(*values, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._loader

    @property
    def takes_any_option(self) -> bool:
        import inspect

        return any(each.kind is each.VAR_KEYWORD for each in inspect.signature(self._function).parameters.values())


class _Loaded(NamedTuple):
    """What one hooks file offers."""

    tables: dict[str, dict[str, Plugin]]  # by kind, and under "automatic"
    refused: list["Refused"]


class Plugins:
    def __init__(self, hooks: Iterable[str] = ()) -> None:
        self._found: dict[Kind, dict[str, Plugin]] = {kind: {} for kind in _KINDS}
        self.automatic: list[Plugin] = []  # the peers' filters that choose their jobs themselves
        self.refused: list[Refused] = []
        for source in map(Source.open, hooks):
            if source.others_can_write:
                raise ConfigError(
                    f"{source.name}: others can write this file, so it is not run; chmod go-w it and its folder"
                )
            tables, refused = _run(source.name, source.path, source.data)
            for kind in _KINDS:
                self._found[kind] |= tables[kind]
            self.automatic += tables["automatic"].values()
            self.refused += refused

    def hooked(self, kind: Kind, name: str) -> Plugin | None:
        """Raises ValueError for the name of a peer's reporter class."""
        if kind == "channels" and name not in self._found[kind] and (message := self.refusal("reporters", name)):
            raise ValueError(message)
        return self._found[kind].get(name)

    def refusal(self, part: str, name: str) -> str:
        return next((each.message for each in self.refused if (each.part, each.kind) == (part, name)), "")

    def installed(self, kind: Kind, name: str) -> Plugin | None:
        plugin = _installed(kind, name)
        return plugin and self._found[kind].setdefault(name, plugin)

    def names(self, kind: Kind) -> list[str]:
        return sorted({*self._found[kind], *(normal(point.name) for point in _entry_points(kind))})


def hooks_beside(sources: Iterable[Source | None]) -> list[str]:
    """The hooks files that urlwatch or webchanges would load with these job and config files."""
    names = (os.path.join(os.path.dirname(source.name), "hooks.py") for source in sources if source and source.path)
    found = {os.path.realpath(name): name for name in names if os.path.isfile(name) and os.access(name, os.R_OK)}
    return [name for name in found.values() if is_for_a_peer(Source.open(name).data)]


def _run(name: str, path: str | None, code: bytes) -> _Loaded:
    functions: dict[str, dict[str, Callable[..., Any]]] = {"filters": {}, "channels": {}, "automatic": {}}
    refused = []
    if is_a_peers := is_for_a_peer(code):
        from webfresh.compat.hooks import adapters, classes, modules

        with modules.collecting() as defined:
            module = _execute(name, path, code)
            # One that it imports from a file of its own is defined only the first time.
            imported = (each for each in vars(module).values() if classes.is_users(each) and each not in defined)
            hooks = adapters.Hooks(name, [*imported, *defined], _built_in)
        functions["filters"] |= hooks.named
        functions["automatic"] |= {str(place): each for place, each in enumerate(hooks.automatic)}
        refused = hooks.refused
    else:
        module = _execute(name, path, code)
    tables = {kind: getattr(module, kind.upper(), {}) for kind in _KINDS}
    if not (is_a_peers or any(tables.values())) or not all(
        isinstance(table, dict) and all(map(callable, table.values())) for table in tables.values()
    ):
        raise ConfigError(f'{name}: expected FILTERS = {{"name": function}}, CHANNELS = {{...}} or both')
    for kind, table in tables.items():
        functions[kind] |= {normal(str(key)): function for key, function in table.items()}
    version = digest(code)
    plugins = {
        kind: {key: Plugin(each, version, (_hooked, (name, path, code, kind, key))) for key, each in table.items()}
        for kind, table in functions.items()
    }
    return _Loaded(plugins, refused)


def _execute(name: str, path: str | None, code: bytes) -> types.ModuleType:
    module = types.ModuleType("webfresh_hooks")
    module.__file__ = path
    sys.modules[module.__name__] = module  # while it runs, for dataclasses
    try:
        exec(compile(code, name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        hint = f"; install it for {sys.executable}" if isinstance(error, ModuleNotFoundError) else ""
        raise ConfigError(f"{name}:{_line(error, name)}: {type(error).__name__}: {error}{hint}") from None
    finally:
        sys.modules.pop(module.__name__, None)
    return module


def _built_in(name: str, options: Any) -> Call:
    """For a hook that calls a built-in filter."""
    from webfresh.config.reader import Reader
    from webfresh.config.rules import ROLES

    reader = Reader(ROLES, Plugins())
    calls: tuple[Call, ...] = ROLES["filters"](reader, from_python({name: options}, Source("hooks"), 1))
    if reader.problems:
        raise CheckError(reader.problems[0].removeprefix("hooks:1: "))
    return calls[0]


_run_once = functools.lru_cache(maxsize=16)(_run)


def _hooked(name: str, path: str | None, code: bytes, kind: str, key: str) -> Plugin:
    return _run_once(name, path, code).tables[kind][key]


def _installed(kind: Kind, name: str) -> Plugin | None:
    for point in _entry_points(kind):
        if normal(point.name) == name:
            try:
                return Plugin(point.load(), point.dist.version if point.dist else "", (_installed_once, (kind, name)))
            except Exception as error:
                raise ValueError(f"the plug-in {point.value} cannot be loaded: {error}") from None
    return None


@functools.cache
def _installed_once(kind: Kind, name: str) -> Plugin | None:
    return _installed(kind, name)


def _entry_points(kind: Kind) -> Any:
    from importlib.metadata import entry_points

    return entry_points(group=f"webfresh.{kind}")


def _line(error: BaseException, filename: str) -> int:
    import traceback

    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    return (lines[-1] if lines else getattr(error, "lineno", None)) or 1
