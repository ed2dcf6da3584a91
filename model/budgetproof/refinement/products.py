"""Prices multiply two variables, on which solvers are slow. This takes the products out."""

from itertools import combinations
from typing import Any

from budgetproof.terms import Bool, IntTerm, Term, all_of, implies


def linear(goal: Bool) -> Bool:
    """A goal with a variable in the place of each product. Where it is valid, so is the original.

    All that it knows of those variables is true of products: equal factors give equal products,
    and the product of factors that are not negative is not negative.
    """
    products: dict[str, tuple[Any, Any, IntTerm]] = {}
    by_id: dict[int, Any] = {}
    by_parts: dict[tuple[object, ...], Term] = {}

    def rebuild(term: Any) -> Any:
        if not isinstance(term, Term):
            return term
        if id(term) not in by_id:
            args = tuple(map(rebuild, term.args))
            parts = term.op, *(id(x) if isinstance(x, Term) else (x,) for x in args)
            if parts not in by_parts:
                by_parts[parts] = build(term, args)
            by_id[id(term)] = by_parts[parts]
        return by_id[id(term)]

    def build(term: Term, args: tuple[Any, ...]) -> Term:
        if term.op == "*" and all(isinstance(x, Term) for x in args):
            name = f"product.{len(products)}"
            products[name] = args[0], args[1], IntTerm(name)
            return products[name][2]
        return (IntTerm if isinstance(term, IntTerm) else type(term))(term.op, args)

    rebuilt = rebuild(goal)
    signs = (implies((x >= 0) & (y >= 0), xy >= 0) for x, y, xy in products.values())
    equal = (
        implies(((x == u) & (y == v)) | ((x == v) & (y == u)), xy == uv)
        for (x, y, xy), (u, v, uv) in combinations(products.values(), 2)
    )
    return implies(all_of(*signs, *equal), rebuilt)
