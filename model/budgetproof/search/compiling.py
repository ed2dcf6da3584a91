"""Terms as Python functions, for a search that evaluates them millions of times.

The source holds only operators, numbers and positions in a list: no name of a variable, and so
nothing that a user wrote.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from budgetproof.terms import Bool, Term, Value, subterms

_INFIX = {
    "and": "and",
    "or": "or",
    "=": "==",
    "<=": "<=",
    "+": "+",
    "-": "-",
    "*": "*",
    "div": "//",
}


def function(
    state: Mapping[str, int],
    others: Sequence[str],
    conditions: Sequence[Bool],
    results: Sequence[Value],
) -> Callable[..., Any]:
    """A function that gives the results as a tuple, or `None` unless all the conditions hold.

    It takes a sequence with each variable of `state` at its position, and then the `others`.
    """
    roots = [*conditions, *results]
    uses = Counter(id(arg) for term in subterms(roots) for arg in term.args)
    uses.update(map(id, roots))
    names: dict[int, str] = {}
    lines = [f"def compiled(s, {', '.join(f'x{n}' for n in range(len(others)))}):"]

    def text(term: Value) -> str:
        if not isinstance(term, Term):
            return repr(term if isinstance(term, bool) else int(term))
        if not term.args:
            return f"s[{state[term.op]:d}]" if term.op in state else f"x{others.index(term.op)}"
        if id(term) in names:
            return names[id(term)]
        args = [text(arg) for arg in term.args]
        if term.op == "not":
            source = f"(not {args[0]})"
        elif term.op == "ite":
            source = f"({args[1]} if {args[0]} else {args[2]})"
        else:
            source = f"({f' {_INFIX[term.op]} '.join(args)})"
        if uses[id(term)] == 1 and source.count("(") < _MOST_BRACKETS:
            return source
        names[id(term)] = f"t{len(names)}"
        lines.append(f" {names[id(term)]} = {source}")
        return names[id(term)]

    for condition in conditions:
        test = text(condition)
        lines.append(f" if not {test}: return None")
    values = "".join(f"{text(result)}, " for result in results)
    scope: dict[str, Any] = {"__builtins__": {}}
    exec("\n".join([*lines, f" return ({values})"]), scope)
    compiled: Callable[..., Any] = scope["compiled"]
    return compiled


_MOST_BRACKETS = 100
"""Python's parser refuses 200 that are nested."""
