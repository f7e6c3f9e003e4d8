"""Two texts to a `Change`.

A differ is a function of the old text, the new text and the job; its other parameters are its options.
"""

import importlib
from collections.abc import Callable
from typing import Any

BUILT_IN = {"unified": "lines", "wdiff": "lines", "table": "lines", "deepdiff": "tree", "command": "external"}


def find(name: str) -> Callable[..., Any] | None:
    if name not in BUILT_IN:
        return None
    function: Callable[..., Any] = getattr(importlib.import_module(f"{__name__}.{BUILT_IN[name]}"), name)
    return function
