"""How a revision's exporter talks to `diff`, which may be of another revision.

A request is one line of JSON: `{"ask": NAME, ...arguments}`. A reply is one line too:
`{"nodes": [...], "value": ...}` or `{"error": TEXT}`. A term in a value is `{"$": N}`, where N is
its position among the nodes. A node is a constant, or one of these with arguments by position:

    ["Int", NAME] and ["Bool", NAME]   a variable
    ["sum", GROUP, N]                  a measure, by its definition, over a group's unnamed agents
    [OPERATOR, N, ...]                 an SMT-LIB operator
"""

import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from budgetproof.terms import BoolTerm, Term, Value

VERSION = 1
"""Raised when a reply, or the name of a variable in one, changes its meaning."""

REST_OF_LINE = "rest_of_line"
"""The variable that marks each statement about a whole line."""

Json: TypeAlias = Any
Summand = Callable[[str], tuple[str, Value] | None]
"""The group and the measure's definition, if a variable's name is that of a sum."""


def subterms(root: Value, seen: set[int] | None = None) -> Iterator[Term]:
    """Each subterm whose id has not been seen, after its arguments."""
    seen = set() if seen is None else seen
    stack = [root] if isinstance(root, Term) else []
    while stack:
        term = stack[-1]
        if id(term) in seen:
            stack.pop()
        elif todo := [x for x in term.args if isinstance(x, Term) and id(x) not in seen]:
            stack += todo
        else:
            seen.add(id(term))
            yield stack.pop()


def encode(value: Json, summand: Summand) -> str:
    """The reply that carries a value."""
    nodes: dict[str, int] = {}
    positions: dict[int, int] = {}
    seen: set[int] = set()
    alive: list[Value] = []  # So that no other term gets an id that has been seen.

    def position(node: Json) -> int:
        return nodes.setdefault(json.dumps(node), len(nodes))

    def known(term: Value) -> int:
        return positions[id(term)] if isinstance(term, Term) else position(term)

    def add(root: Value) -> int:
        alive.append(root)
        for term in subterms(root, seen):
            if term.args:
                node = [term.op, *map(known, term.args)]
            elif summed := summand(term.op):
                node = ["sum", summed[0], add(summed[1])]
            else:
                node = ["Bool" if isinstance(term, BoolTerm) else "Int", term.op]
            positions[id(term)] = position(node)
        return known(root)

    text = json.dumps(value, default=lambda term: {"$": add(term)})
    return f'{{"nodes": [{",".join(nodes)}], "value": {text}}}'
