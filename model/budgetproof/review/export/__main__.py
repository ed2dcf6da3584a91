"""The conversation: a line of JSON in reply to each request."""

import gc
import json
import os
import sys
from inspect import signature

from budgetproof.review import protocol
from budgetproof.review.export import ANSWERS, schedules, verdicts  # noqa: F401 (they add answers)
from budgetproof.review.export.machine import frame_of
from budgetproof.semantics.scene import RELATIONS
from budgetproof.semantics.state import _LABELS
from budgetproof.terms import BoolTerm, Term, Value


def _encoded(value: object) -> str:
    nodes: dict[str, int] = {}
    positions: dict[Term, int] = {}

    def position(term: Value) -> int:
        if isinstance(term, Term):
            return positions[term]
        return nodes.setdefault(json.dumps(term), len(nodes))

    def add(root: Value) -> int:
        stack = [root] if isinstance(root, Term) else []
        while stack:
            term = stack[-1]
            if todo := [x for x in term.args if isinstance(x, Term) and x not in positions]:
                stack += todo
            elif stack.pop() not in positions:
                node = [term.op, *map(position, term.args)] if term.args else leaf(term)
                positions[term] = nodes.setdefault(json.dumps(node), len(nodes))
        return position(root)

    def leaf(term: Term) -> list[object]:
        """A sum's variable is named after its measure, but only the definition says what it is."""
        group, _, label = term.op.rpartition(".")
        if group.removesuffix(".subtree").partition(".")[2] in RELATIONS:
            measure = next(measure for measure, each in _LABELS.items() if each == label)
            return ["sum", group, add(measure(frame_of(1).anyone))]
        name = protocol.REST_OF_LINE if group == "line" else term.op.replace("anyone.", "each.")
        return ["Bool" if isinstance(term, BoolTerm) else "Int", name]

    text = json.dumps(value, default=lambda term: {"$": add(term)})
    return f'{{"nodes": [{",".join(nodes)}], "value": {text}}}'


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Terms are many and have no cycles.
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # What a claims file prints is no reply.
        for request in map(json.loads, sys.stdin):
            try:
                answer = ANSWERS[request["ask"]]
                reply = _encoded(answer(*(request[x] for x in signature(answer).parameters)))
            except Exception as error:
                reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
            print(reply, file=replies, flush=True)
