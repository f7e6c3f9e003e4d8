"""Two texts to a `Change`.

A differ is a function of the old text, the new text and the job; its other parameters are its options.
"""

from webfresh.util.registry import Registry

_MODULES = {"diff.unified": "unified wdiff table ai_google command", "diff.tree": "deepdiff", "images": "image"}
BUILT_IN = Registry("webfresh.compare", _MODULES)
find = BUILT_IN.find
