"""A hooks.py that was written for urlwatch or webchanges, run without either of them."""

import re

_IMPORT = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(?:from|import)[ \t]+(?:urlwatch|webchanges)\b", re.M)


def is_for_a_peer(code: bytes) -> bool:
    """Found out without running it: other programs keep a hooks.py too."""
    return bool(_IMPORT.search(code))
