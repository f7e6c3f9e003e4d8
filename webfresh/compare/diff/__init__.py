"""Two texts to a `Change`.

A differ is a function of the old text, the new text and the job; its other parameters are its options.
"""

from webfresh.util.registry import Registry

BUILT_IN = Registry(
    __name__, {"lines": "unified wdiff table ai_google", "tree": "deepdiff", "external": "command", "image": "image"}
)
find = BUILT_IN.find
