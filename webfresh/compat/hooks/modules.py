"""Stand-ins for the packages `urlwatch` and `webchanges`, of which only the filters work."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from webfresh.compat.hooks import classes

_PEERS = ("urlwatch", "webchanges")
_LOADING = threading.RLock()


class _Unsupported(classes.Registered):
    """It can be imported and subclassed, so that it stops nothing until it is used."""

    __required__ = __optional__ = ()

    def __new__(cls, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"{cls.__name__} needs {cls.peer} itself; webfresh runs only its filter classes")


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        peer, part, *_ = *self.__name__.split("."), ""
        if name == "__all__" and part == "filters":
            return list(classes.NAMES)
        if name.startswith("__") or not part:  # the import system then looks for a submodule
            raise AttributeError(name)
        if part == "filters" and name in classes.NAMES:
            found = classes.stand_in(peer, name)
        else:
            found = type(name, (_Unsupported,), {"peer": peer, "part": part, "__module__": __name__})
        return vars(self).setdefault(name, found)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in _PEERS else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _PEERS:
            vars(module).update(__project_name__=module.__name__, pkgname=module.__name__, __version__="0")


_FINDER = _Finder()


@contextlib.contextmanager
def collecting() -> Iterator[list[Any]]:
    """The classes that are derived from the peers' meanwhile. The finder stays, for imports within functions."""
    with _LOADING:
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        classes.defined = []
        yield classes.defined
