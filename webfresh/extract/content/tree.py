"""Walks up and along a tree. Sets of elements go by `mem_id`."""

from collections.abc import Iterable, Iterator
from typing import Literal

from selectolax.lexbor import LexborNode as Node


def keys(nodes: Iterable[Node]) -> set[int]:
    return {each.mem_id for each in nodes}


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None and parent.tag != "html":
        yield (node := parent)


def siblings(node: Node, side: Literal["prev", "next"]) -> Iterator[Node]:
    """The elements on one side of a node and of each of its ancestors."""
    for each in (node, *ancestors(node)):
        while each.tag != "body" and (sibling := getattr(each, side)) is not None:
            if (each := sibling).is_element_node:
                yield each


def surroundings(node: Node) -> Iterator[Node]:
    yield from siblings(node, "prev")
    yield from siblings(node, "next")


def is_under(node: Node, holders: set[int]) -> bool:
    return node.mem_id in holders or any(each.mem_id in holders for each in ancestors(node))


def is_within(node: Node, *tags: str) -> bool:
    return any(each.tag in tags for each in ancestors(node))


def common_ancestor(first: Node, *others: Node) -> Node:
    shared = [keys(ancestors(each)) for each in others]
    return next(each for each in ancestors(first) if all(each.mem_id in holders for holders in shared))
