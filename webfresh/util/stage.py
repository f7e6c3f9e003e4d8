"""Lets a worker process say what it is doing, so that a crash or a timeout can be blamed on it by name."""

from collections.abc import Callable

listeners: list[Callable[[str], None]] = []


def enter(name: str) -> None:
    for listener in listeners:
        listener(name)
