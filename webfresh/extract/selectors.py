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
_LOGIC = {":is(": "is", ":where(": "is", ":matches(": "is", ":not(": "not", ":has(": "has"}
_NTH = re.compile(r":nth-(last-)?(child|of-type)\(")
_EDGE = re.compile(r":(first|last|only)-(child|of-type)")
# As a browser has them. Each library overlooks a part of this.
_CONTROL = ":is(button, input, select, textarea, fieldset)"
_DISABLED_CONTROL = (
    f":is({_CONTROL}[disabled], fieldset[disabled] > {_CONTROL},"
    f" fieldset[disabled] > :not(legend:first-of-type) {_CONTROL})"
)
_DISABLED = (
    f"{_DISABLED_CONTROL}, select{_DISABLED_CONTROL} :is(optgroup, option),"
    " :is(optgroup, option)[disabled], optgroup[disabled] > option"
)
_DEFINED = {":disabled": _DISABLED, ":enabled": f":is({_CONTROL}, optgroup, option):not({_DISABLED})"}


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

    def takes(self, place: int) -> bool:
        """Whether `an+b` is this place for some n of 0 or more."""
        offset = place - self.b
        if not self.a:
            return offset == 0
        return offset % self.a == 0 and offset // self.a >= 0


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
            if isinstance(test, Logic):
                yield from simple_parts(test.selectors)
            elif isinstance(test, Position):
                yield from simple_parts(test.among)


def _tokens(selector: str) -> Iterator[str]:
    bare = "".join(token for token in _TOKEN.findall(selector) if not token.startswith("/*"))
    for token in _TOKEN.findall(bare.strip()):
        if token in ("[", '"', "'"):
            raise ValueError(f"a {token} is not closed")
        if "\\" in token:  # an escape may end in a space
            yield token
        else:
            yield token.strip() or " "


def _list(tokens: deque[str], *, relative: bool = False) -> Selectors:
    """Selectors between commas. A relative one, as in `:has(> a)`, may start with a combinator."""
    chains = [_chain(tokens, relative)]
    while tokens and tokens[0] == ",":
        tokens.popleft()
        chains.append(_chain(tokens, relative))
    return tuple(chains)


def _chain(tokens: deque[str], relative: bool) -> Chain:
    chain = []
    if not (relative and tokens and tokens[0] in _COMBINATORS):
        chain.append(_compound(tokens, " "))
    while tokens and tokens[0] in _COMBINATORS:
        chain.append(_compound(tokens, tokens.popleft()))
    return tuple(chain)


def _compound(tokens: deque[str], combinator: str) -> Compound:
    simple = ""
    parts = []
    tests: list[Test] = []
    while tokens and tokens[0] not in (*_COMBINATORS, ",", ")"):
        token = tokens.popleft()
        inner = []
        written = token
        if _opens(token):
            inner = _enclosed(tokens)
            written += f"{''.join(inner)})"
        parts.append(written)
        found = _tests(token.lower(), inner)
        if found:
            tests += found
        elif tests and token[0] not in ".#[:":
            raise ValueError(f"{token!r} is out of place")
        elif token.lower() == ":scope":
            simple += ":root"
        else:
            simple += written
    if not parts and tokens:
        raise ValueError(f"something is missing before {tokens[0]!r}")
    if not parts:
        raise ValueError("something is missing at its end")
    return Compound(combinator, simple or "*", tuple(tests), tuple(parts))


def _opens(token: str) -> bool:
    return token.endswith("(") and "\\" not in token


def _enclosed(tokens: deque[str]) -> list[str]:
    inner: list[str] = []
    depth = 1
    while tokens:
        token = tokens.popleft()
        if _opens(token):
            depth += 1
        elif token == ")":
            depth -= 1
        if not depth:
            return inner
        inner.append(token)
    raise ValueError("a ( is not closed")


def _tests(name: str, inner: list[str]) -> list[Test]:
    """What a pseudo-class asks for. Empty for one that is left to the tree's library, and for any other part."""
    if name in _LOGIC:
        return [Logic(_LOGIC[name], _list(deque(inner), relative=name == ":has("))]
    if name in _DEFINED:
        return [Logic("is", parse(_DEFINED[name]))]
    if name == ":contains(":
        if len(inner) != 1:
            raise ValueError(":contains() takes one text, in quotes")
        text = inner[0]
        if text[0] in "\"'":
            text = text[1:-1]
        return [Contains(unescape(text))]
    edge = _EDGE.fullmatch(name)
    if edge:
        ends = {"first": [False], "last": [True], "only": [False, True]}[edge[1]]
        return [Position(0, 1, from_end, edge[2] == "of-type") for from_end in ends]
    nth = _NTH.fullmatch(name)
    if nth:
        series, *among = re.split(r"(?i) of\b", "".join(inner), maxsplit=1)
        position = Position(*_series(series), from_end=bool(nth[1]), of_type=nth[2] == "of-type")
        if among:
            position = position._replace(among=parse(among[0]))
        return [position]
    return []


def _series(text: str) -> tuple[int, int]:
    series = text.lower().replace(" ", "")
    series = {"odd": "2n+1", "even": "2n"}.get(series, series)
    if re.fullmatch(r"[+-]?[0-9]+", series):
        return 0, int(series)
    match = re.fullmatch(r"([+-]?)([0-9]*)n([+-][0-9]+)?", series)
    if match:
        return int(match[1] + (match[2] or "1")), int(match[3] or 0)
    raise ValueError(f"{text!r} is not a position such as 2, odd or 3n+1")


def unescape(text: str) -> str:
    return re.sub(r"(?s)\\(?:([0-9a-fA-F]{1,6})\s?|(.))", lambda x: x[2] or chr(min(int(x[1], 16), 0x10FFFF)), text)


def select(tree: Tree, selectors: Selectors) -> list[Node]:
    """Each match once, in document order."""
    matches = list(filter(None, (_follow(tree, chain) for chain in selectors)))
    if not matches:
        return []
    if len(matches) == 1:
        return matches[0]
    every = set().union(*matches)
    return [node for node in tree.find("*") if node in every]


def outside(tree: Tree, nodes: list[Node], others: list[Node]) -> list[Node]:
    """The nodes that are neither among the others nor inside one."""
    excluded = set(others)
    is_inside = _leads_to(excluded, tree.parent, repeat=True)
    return [node for node in nodes if node not in excluded and not is_inside(node)]


def _follow(tree: Tree, chain: Chain) -> list[Node]:
    found: list[Node] | None = None
    query = ""
    for compound in chain:
        # The library is quick at `>`, and leaves fewer elements to look at here.
        if compound.combinator == ">":
            query = f"{query} > {compound.simple}"
        else:
            query = compound.simple
        candidates = tree.find(query)
        if found is not None:
            candidates = list(filter(_leads_to(set(found), *_walk(tree, compound.combinator)), candidates))
        found = _passing(tree, candidates, compound.tests)
        if not found:
            break
    return found or []


def _walk(tree: Tree, combinator: str) -> tuple[Callable[[Node], Node | None], bool]:
    """The step from a combinator's right side to its left, and whether it may be repeated."""
    if combinator in " >":
        return tree.parent, combinator == " "
    return tree.previous, combinator == "~"


def _leads_to(goals: set[Node], step: Callable[[Node], Node | None], repeat: bool) -> Callable[[Node], bool]:
    if not repeat:
        return lambda node: step(node) in goals
    known: dict[Node, bool] = {None: False} | dict.fromkeys(goals, True)

    def leads(node: Node) -> bool:
        path = []
        node = step(node)
        while node not in known:
            path.append(node)
            node = step(node)
        result = known[node]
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
            node = step(node)
            while node is not None and node not in reached:
                reached.add(node)
                if not repeat:
                    break
                node = step(node)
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
            nodes = _meeting(tree, nodes, test)
    return nodes


def _meeting(tree: Tree, nodes: list[Node], logic: Logic) -> list[Node]:
    holding: set[Node] = set()
    for chain in logic.selectors:
        if logic.name == "has":
            holding.update(_anchors(tree, chain))
        else:
            holding.update(_follow(tree, chain))
    if logic.name == "not":
        return [node for node in nodes if node not in holding]
    return [node for node in nodes if node in holding]


def _at(tree: Tree, nodes: list[Node], position: Position) -> list[Node]:
    counted = set(select(tree, position.among))
    fitting = set()
    for parent, node in {tree.parent(node): node for node in nodes}.items():
        siblings = [node]
        if parent is not None:
            siblings = list(tree.children(parent))
        if position.among:
            siblings = [each for each in siblings if each in counted]
        if position.from_end:
            siblings.reverse()
        places: Counter[str] = Counter()
        for sibling in siblings:
            kind = sibling.tag if position.of_type else ""
            places[kind] += 1
            if position.takes(places[kind]):
                fitting.add(sibling)
    return [node for node in nodes if node in fitting]
