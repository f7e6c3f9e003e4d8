"""Built-in filters, differs and channels by name. Each one's module is imported on first use."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any


class Registry:
    """`modules` gives the names in each module of the package, between spaces."""

    def __init__(self, package: str, modules: dict[str, str], attribute: Callable[[str], str] = str) -> None:
        self._modules = {name: f"{package}.{module}" for module, names in modules.items() for name in names.split()}
        self._attribute = attribute
        self._found: dict[str, Any] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def find(self, name: str) -> Any:
        """None for an unknown name."""
        if name not in self._found and name in self._modules:
            self._found[name] = getattr(importlib.import_module(self._modules[name]), self._attribute(name))
        return self._found.get(name)
