"""Terms as SMT-LIB 2 text: what every solver is given, and what `prove --export` writes."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from budgetproof.terms import BoolTerm, Term, Value


@dataclass(frozen=True)
class Formula:
    """The text of a term, with what it takes to declare it."""

    text: str
    variables: dict[str, str]
    """The sort of each variable."""
    linear: bool

    def assertion(self, declared: Container[str]) -> str:
        """The commands that declare what is new in it, and assert it."""
        new = (f"{name} {sort}" for name, sort in self.variables.items() if name not in declared)
        return "".join(f"(declare-const {each})\n" for each in new) + f"(assert {self.text})\n"


def script(formulas: Sequence[Formula]) -> str:
    """The question whether some formulas can hold together."""
    logic = "QF_LIA" if all(formula.linear for formula in formulas) else "QF_NIA"
    commands = [f"(set-logic {logic})\n"]
    declared: set[str] = set()
    for formula in formulas:
        commands.append(formula.assertion(declared))
        declared |= formula.variables.keys()
    return "".join(commands) + "(check-sat)\n"


def _constant(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    assert isinstance(value, int)
    return str(int(value)) if value >= 0 else f"(- {-value})"


def to_formula(root: Value) -> Formula:
    """Print a term. Equal subterms are bound once by `let`, so the text stays linear in size."""
    if not isinstance(root, Term):
        return Formula(_constant(root), {}, linear=True)
    names: dict[int, Any] = {}
    bound: dict[str, str] = {}
    heights: dict[str, int] = defaultdict(int)
    layers: dict[int, list[str]] = defaultdict(list)
    variables: dict[str, str] = {}
    linear = True
    stack: list[Value] = [root]
    # A fifth of a run's time in Python goes here, so the loops over arguments are left to `map`.
    while stack:
        term = stack.pop()
        if id(term) in names:
            continue
        if not isinstance(term, Term):
            names[id(term)] = _constant(term)
        elif not term.args:
            names[id(term)] = term.op
            variables[term.op] = "Bool" if isinstance(term, BoolTerm) else "Int"
        elif None in (args := [*map(names.get, map(id, term.args))]):
            stack.append(term)
            stack += term.args
        elif (text := f"({term.op} {' '.join(args)})") in bound:  # type: ignore[arg-type]
            names[id(term)] = bound[text]
        else:
            name = names[id(term)] = bound[text] = f"?{len(bound)}"
            height = heights[name] = 1 + max(map(heights.__getitem__, args))  # type: ignore[arg-type]
            layers[height].append(f"({name} {text})")
            linear = linear and (term.op not in ("*", "div") or _is_linear(term))
    lets = "".join(f"(let ({' '.join(layers[height])})\n" for height in sorted(layers))
    return Formula(lets + names[id(root)] + ")" * len(layers), variables, linear)


def _is_linear(term: Term) -> bool:
    return term.op == "*" and not isinstance(term.args[0], Term)
