"""CSS selectors, matched a set of elements at a time.

The tree's own library tests names, classes and attributes. Combinators, positions, `:has` and the like are done here:
lexbor and libxml2 try them anew for each element, in quadratic time or worse, and each gets some of them wrong.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

Node = Any
NAME = r"(?:[\w-]|[^\x00-\x7f]|\\[0-9a-fA-F]{1,6}\s?|\\.)++"
STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_TOKEN = re.compile(
    rf"""/\*.*?\*/|{STRING}|\[(?:{STRING}|\\.|[^]"'\\])*+]|\(\s*|\s*\)|\s*[>+~,]\s*|\s+"""
    rf"|::?[\w-]+(?:\(\s*)?|[.#]?{NAME}|.",
    re.S,
)
_COMBINATORS = (" ", ">", "+", "~")
_NTH = re.compile(r":nth-(last-)?(child|of-type)\(")
_EDGE = re.compile(r":(first|last|only)-(child|of-type)")


class Tree(Protocol):
    def find(self, simple: str) -> list[Node]:
        """In document order. `simple` may hold `>`, and nothing else that is matched here."""

    def parent(self, node: Node) -> Node | None: ...
    def previous(self, node: Node) -> Node | None: ...
    def children(self, node: Node) -> Iterable[Node]: ...
    def text(self, node: Node) -> str: ...
    def attribute(self, node: Node, name: str) -> str: ...


class Unsupported(ValueError):
    """A tree's library does not know this part of a selector."""


class Logic(NamedTuple):
    name: str  # is, not or has
    selectors: "Selectors"


class Position(NamedTuple):
    """`:nth-child(an+b of among)`, and its relatives."""

    a: int
    b: int
    from_end: bool
    of_type: bool
    among: "Selectors" = ()


class Contains(NamedTuple):
    text: str


Test = Logic | Position | Contains


class Compound(NamedTuple):
    combinator: str  # to the compound before it
    simple: str
    tests: tuple[Test, ...]
    parts: tuple[str, ...]  # as written: the name, each class, and so on


Chain = tuple[Compound, ...]
Selectors = tuple[Chain, ...]


@lru_cache(maxsize=4096)
def parse(selector: str) -> Selectors:
    """Raises ValueError. The simple parts are left for a tree to judge."""
    tokens = deque(_tokens(selector))
    selectors = _list(tokens)
    if tokens:
        raise ValueError("a ) has no (")
    return selectors


def simple_parts(selectors: Selectors) -> Iterator[str]:
    for compound in (compound for chain in selectors for compound in chain):
        yield compound.simple
        for test in compound.tests:
            if not isinstance(test, Contains):
                yield from simple_parts(test.selectors if isinstance(test, Logic) else test.among)


def _tokens(selector: str) -> Iterator[str]:
    bare = "".join(token for token in _TOKEN.findall(selector) if not token.startswith("/*"))
    for token in _TOKEN.findall(bare.strip()):
        if token in ("[", '"', "'"):
            raise ValueError(f"a {token} is not closed")
        yield token if "\\" in token else token.strip() or " "


def _list(tokens: deque[str], *, relative: bool = False) -> Selectors:
    chains: list[Chain] = []
    while not chains or (tokens and tokens[0] == "," and tokens.popleft()):
        chain = [_compound(tokens, tokens.popleft() if relative and tokens and tokens[0] in _COMBINATORS else " ")]
        while tokens and tokens[0] in _COMBINATORS:
            chain.append(_compound(tokens, tokens.popleft()))
        chains.append(tuple(chain))
    return tuple(chains)


def _compound(tokens: deque[str], combinator: str) -> Compound:
    simple, parts = "", []
    tests: list[Test] = []
    while tokens and tokens[0] not in (*_COMBINATORS, ",", ")"):
        token = tokens.popleft()
        inner = _enclosed(tokens) if token.endswith("(") and "\\" not in token else None
        parts.append(token if inner is None else f"{token}{''.join(inner)})")
        if found := _tests(token.lower(), inner or []):
            tests += found
        elif tests and token[0] not in ".#[:":
            raise ValueError(f"{token!r} is out of place")
        else:
            simple += ":root" if token.lower() == ":scope" else parts[-1]
    if not parts:
        raise ValueError(f"something is missing {f'before {tokens[0]!r}' if tokens else 'at its end'}")
    return Compound(combinator, simple or "*", tuple(tests), tuple(parts))


def _enclosed(tokens: deque[str]) -> list[str]:
    inner: list[str] = []
    depth = 1
    while tokens:
        token = tokens.popleft()
        depth += (token.endswith("(") and "\\" not in token) - (token == ")")
        if not depth:
            return inner
        inner.append(token)
    raise ValueError("a ( is not closed")


def _tests(name: str, inner: list[str]) -> list[Test]:
    if name in (":is(", ":where(", ":matches(", ":not(", ":has("):
        return [
            Logic(name[1:-1] if name in (":not(", ":has(") else "is", _list(deque(inner), relative=name == ":has("))
        ]
    if name == ":contains(":
        if len(inner) != 1:
            raise ValueError(":contains() takes one text, in quotes")
        return [Contains(unescape(inner[0][1:-1] if inner[0][0] in "\"'" else inner[0]))]
    if edge := _EDGE.fullmatch(name):
        ends = {"first": [False], "last": [True], "only": [False, True]}[edge[1]]
        return [Position(0, 1, from_end, edge[2] == "of-type") for from_end in ends]
    if nth := _NTH.fullmatch(name):
        series, *among = re.split(r"(?i) of\b", "".join(inner), maxsplit=1)
        return [Position(*_series(series), bool(nth[1]), nth[2] == "of-type", parse(among[0]) if among else ())]
    return []


def _series(text: str) -> tuple[int, int]:
    series = text.lower().replace(" ", "")
    series = {"odd": "2n+1", "even": "2n"}.get(series, series)
    if re.fullmatch(r"[+-]?[0-9]+", series):
        return 0, int(series)
    if match := re.fullmatch(r"([+-]?)([0-9]*)n([+-][0-9]+)?", series):
        return int(match[1] + (match[2] or "1")), int(match[3] or 0)
    raise ValueError(f"{text!r} is not a position such as 2, odd or 3n+1")


def unescape(text: str) -> str:
    return re.sub(r"(?s)\\(?:([0-9a-fA-F]{1,6})\s?|(.))", lambda x: x[2] or chr(min(int(x[1], 16), 0x10FFFF)), text)


def select(tree: Tree, selectors: Selectors) -> list[Node]:
    """Each match once, in document order."""
    matches = [found for chain in selectors if (found := _follow(tree, chain))]
    if len(matches) < 2:
        return matches[0] if matches else []
    every = set().union(*matches)
    return [node for node in tree.find("*") if node in every]


def outside(tree: Tree, nodes: list[Node], others: list[Node]) -> list[Node]:
    """The nodes that are neither among the others nor inside one."""
    is_inside = _leads_to(excluded := set(others), tree.parent, True)
    return [node for node in nodes if node not in excluded and not is_inside(node)]


def _follow(tree: Tree, chain: Chain) -> list[Node]:
    found: list[Node] | None = None
    query = ""
    for compound in chain:
        # The library is quick at `>`, and leaves fewer elements to look at here.
        query = f"{query} > {compound.simple}" if compound.combinator == ">" else compound.simple
        candidates = tree.find(query)
        if found is not None:
            candidates = list(filter(_leads_to(set(found), *_walk(tree, compound.combinator)), candidates))
        if not (found := _passing(tree, candidates, compound.tests)):
            break
    return found or []


def _walk(tree: Tree, combinator: str) -> tuple[Callable[[Node], Node | None], bool]:
    """The step from a combinator's right side to its left, and whether it may be repeated."""
    return tree.parent if combinator in " >" else tree.previous, combinator in " ~"


def _leads_to(goals: set[Node], step: Callable[[Node], Node | None], repeat: bool) -> Callable[[Node], bool]:
    if not repeat:
        return lambda node: step(node) in goals
    known: dict[Node, bool] = {None: False} | dict.fromkeys(goals, True)

    def leads(node: Node) -> bool:
        path = []
        while (result := known.get(node := step(node))) is None:
            path.append(node)
        for each in path:
            known[each] = result
        return result

    return leads


def _anchors(tree: Tree, chain: Chain) -> set[Node]:
    """The elements that `:has(chain)` holds for."""
    reached: set[Node] | None = None
    for compound in reversed(chain):
        candidates = [node for node in tree.find(compound.simple) if reached is None or node in reached]
        step, repeat = _walk(tree, compound.combinator)
        reached = set()
        for node in _passing(tree, candidates, compound.tests):
            while (node := step(node)) is not None and node not in reached:
                reached.add(node)
                if not repeat:
                    break
    return reached or set()


def _passing(tree: Tree, nodes: list[Node], tests: Iterable[Test]) -> list[Node]:
    for test in tests:
        if not nodes:
            break
        if isinstance(test, Contains):
            nodes = [node for node in nodes if test.text in tree.text(node)]
        elif isinstance(test, Position):
            nodes = _at(tree, nodes, test)
        else:
            match = _anchors if test.name == "has" else _follow
            holding: set[Node] = set().union(*(match(tree, chain) for chain in test.selectors))
            nodes = [node for node in nodes if (node in holding) != (test.name == "not")]
    return nodes


def _at(tree: Tree, nodes: list[Node], position: Position) -> list[Node]:
    a, b, from_end, of_type, among = position
    counted = set(select(tree, among)) if among else None
    fitting = set()
    for parent, node in {tree.parent(node): node for node in nodes}.items():
        siblings = [node] if parent is None else list(tree.children(parent))
        places: Counter[str] = Counter()
        for sibling in reversed(siblings) if from_end else siblings:
            if counted is None or sibling in counted:
                places[kind := sibling.tag if of_type else ""] += 1
                offset = places[kind] - b
                if offset == 0 or (a and offset % a == 0 and offset // a > 0):
                    fitting.add(sibling)
    return [node for node in nodes if node in fitting]
