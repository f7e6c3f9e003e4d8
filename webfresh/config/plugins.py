"""Users' own filters and channels: plain functions from hooks files and entry points."""

import functools
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, Literal

from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.model.values import normal
from webfresh.util.text import digest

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


class Plugins:
    def __init__(self, hooks: Iterable[str] = ()) -> None:
        self._found: dict[Kind, dict[str, Plugin]] = {kind: {} for kind in _KINDS}
        for source in map(Source.open, hooks):
            if source.others_can_write:
                raise ConfigError(
                    f"{source.name}: others can write this file, so it is not run; chmod go-w it and its folder"
                )
            for kind, plugins in _run(source.name, source.path, source.data).items():
                self._found[kind] |= plugins

    def hooked(self, kind: Kind, name: str) -> Plugin | None:
        return self._found[kind].get(name)

    def installed(self, kind: Kind, name: str) -> Plugin | None:
        plugin = _installed(kind, name)
        return plugin and self._found[kind].setdefault(name, plugin)

    def names(self, kind: Kind) -> list[str]:
        return sorted({*self._found[kind], *(normal(point.name) for point in _entry_points(kind))})


def _run(name: str, path: str | None, code: bytes) -> dict[Kind, dict[str, Plugin]]:
    module = types.ModuleType("webfresh_hooks")
    module.__file__ = path
    sys.modules[module.__name__] = module  # while it runs, for dataclasses
    try:
        exec(compile(code, name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{name}:{_line(error, name)}: {type(error).__name__}: {error}") from None
    finally:
        sys.modules.pop(module.__name__, None)
    tables = {kind: getattr(module, kind.upper(), {}) for kind in _KINDS}
    if not any(tables.values()) or not all(
        isinstance(table, dict) and all(map(callable, table.values())) for table in tables.values()
    ):
        raise ConfigError(f'{name}: expected FILTERS = {{"name": function}}, CHANNELS = {{...}} or both')
    return {
        kind: {
            normal(str(key)): Plugin(function, digest(code), (_hooked, (name, path, code, kind, normal(str(key)))))
            for key, function in table.items()
        }
        for kind, table in tables.items()
    }


_run_once = functools.lru_cache(maxsize=16)(_run)


def _hooked(name: str, path: str | None, code: bytes, kind: Kind, key: str) -> Plugin:
    return _run_once(name, path, code)[kind][key]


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
