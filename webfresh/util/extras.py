"""The optional libraries, by the name of the extra that brings each."""

from importlib.util import find_spec

EXTRAS = {  # its module, and what pip calls it
    "ical": ("icalendar", "icalendar"),
    "image": ("PIL", "Pillow"),
    "keyring": ("keyring", "keyring"),
    "cluster": ("distributed", "distributed"),
}


def is_installed(extra: str) -> bool:
    return find_spec(EXTRAS[extra][0]) is not None


def missing(extra: str) -> str:
    """It names the library, since webfresh itself may have come from anywhere."""
    return f"this needs the extra webfresh[{extra}]; run: pip install '{EXTRAS[extra][1]}'"
