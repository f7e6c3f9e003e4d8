"""Users' own filters and channels: plain functions from hooks files and entry points."""

import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from webfresh.config.nodes import Source
from webfresh.errors import ConfigError
from webfresh.model.values import normal
from webfresh.util.text import digest

Kind = Literal["filters", "channels"]


class Plugin(NamedTuple):
    function: Callable[..., Any]
    version: str  # changes with its code

    @property
    def takes_any_option(self) -> bool:
        import inspect

        return any(each.kind is each.VAR_KEYWORD for each in inspect.signature(self.function).parameters.values())


class Plugins:
    def __init__(self, hooks: Iterable[str] = ()) -> None:
        self._found: dict[Kind, dict[str, Plugin]] = {"filters": {}, "channels": {}}
        for path in hooks:
            self._run(Source.open(path))

    def hooked(self, kind: Kind, name: str) -> Plugin | None:
        return self._found[kind].get(name)

    def installed(self, kind: Kind, name: str) -> Plugin | None:
        for point in _entry_points(kind):
            if normal(point.name) == name:
                try:
                    plugin = Plugin(point.load(), point.dist.version if point.dist else "")
                except Exception as error:
                    raise ValueError(f"the plug-in {point.value} cannot be loaded: {error}") from None
                return self._found[kind].setdefault(name, plugin)
        return None

    def names(self, kind: Kind) -> list[str]:
        return sorted({*self._found[kind], *(normal(point.name) for point in _entry_points(kind))})

    def _run(self, source: Source) -> None:
        if source.others_can_write:
            raise ConfigError(
                f"{source.name}: others can write this file, so it is not run; chmod go-w it and its folder"
            )
        module = types.ModuleType("webfresh_hooks")
        module.__file__ = source.path
        # Listed only while it runs, for dataclasses; unlisted, its functions travel to a cluster by value.
        sys.modules[module.__name__] = module
        try:
            exec(compile(source.data, source.name, "exec"), vars(module))
        except Exception as error:
            raise ConfigError(f"{source.name}:{_line(error, source.name)}: {type(error).__name__}: {error}") from None
        finally:
            sys.modules.pop(module.__name__, None)
        tables = {kind: getattr(module, kind.upper(), {}) for kind in self._found}
        if not any(tables.values()) or not all(
            isinstance(table, dict) and all(map(callable, table.values())) for table in tables.values()
        ):
            raise ConfigError(f'{source.name}: expected FILTERS = {{"name": function}}, CHANNELS = {{...}} or both')
        for kind, table in tables.items():
            self._found[kind] |= {normal(str(name)): Plugin(each, digest(source.data)) for name, each in table.items()}


def _entry_points(kind: Kind) -> Any:
    from importlib.metadata import entry_points

    return entry_points(group=f"webfresh.{kind}")


def _line(error: Exception, filename: str) -> int:
    import traceback

    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    return (lines[-1] if lines else getattr(error, "lineno", None)) or 1
