"""Users' own filters, channels, auth classes and adapters, from hooks files and installed packages."""

import functools
from collections.abc import Callable
from typing import Any, Literal

from webfresh.model.values import normal

Kind = Literal["filters", "channels", "auth", "adapters"]
KINDS: tuple[Kind, ...] = ("filters", "channels", "auth", "adapters")


class Plugin:
    """A user's function. It travels to a worker as the call that loads it there."""

    def __init__(self, function: Callable[..., Any], version: str, loader: tuple[Any, ...]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.version = version  # changes with its code
        self._loader = loader

    def __call__(self, *values: Any, **options: Any) -> Any:
        return self.function(*values, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._loader

    @property
    def takes_any_option(self) -> bool:
        import inspect

        return any(each.kind is each.VAR_KEYWORD for each in inspect.signature(self.function).parameters.values())


class Plugins:
    """What the hooks files of a job list offer, and the way to what is installed."""

    def __init__(self) -> None:
        self.named: dict[Kind, dict[str, Plugin]] = {kind: {} for kind in KINDS}
        self.automatic: list[Plugin] = []  # the peers' filters that choose their jobs themselves
        self.refused: list[Any] = []  # the peers' classes that cannot be run

    def hooked(self, kind: Kind, name: str) -> Plugin | None:
        """Raises ValueError for the name of a peer's reporter class."""
        plugin = self.named[kind].get(name)
        if plugin is None and kind == "channels" and self.refusal("reporters", name):
            raise ValueError(self.refusal("reporters", name))
        return plugin

    def refusal(self, part: str, name: str) -> str:
        return next((each.message for each in self.refused if (each.part, each.kind) == (part, name)), "")

    def installed(self, kind: Kind, name: str) -> Plugin | None:
        plugin = _installed(kind, name)
        if plugin is None:
            return None
        return self.named[kind].setdefault(name, plugin)

    def names(self, kind: Kind) -> list[str]:
        return sorted({*self.named[kind], *(normal(point.name) for point in _entry_points(kind))})


def _installed(kind: Kind, name: str) -> Plugin | None:
    point = next((each for each in _entry_points(kind) if normal(each.name) == name), None)
    if point is None:
        return None
    try:
        return Plugin(point.load(), getattr(point.dist, "version", ""), (_installed_once, (kind, name)))
    except Exception as error:
        raise ValueError(f"the plug-in {point.value} cannot be loaded: {error}") from None


@functools.cache
def _installed_once(kind: Kind, name: str) -> Plugin | None:
    return _installed(kind, name)


def _entry_points(kind: Kind) -> Any:
    from importlib.metadata import entry_points

    return entry_points(group=f"webfresh.{kind}")
