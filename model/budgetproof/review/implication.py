"""Whether one revision's statement follows from the other's."""

from collections.abc import Mapping
from contextlib import suppress

from budgetproof.review.events import any_tree, spare_agents
from budgetproof.review.graph import same, terms_in
from budgetproof.review.revision import Pair
from budgetproof.solver import UndecidedError
from budgetproof.terms import Bool, BoolTerm, Term, all_of, implies, not_

SPARE = 3
"""The agents that statements are about, besides the one that acts and its parent."""

Statement = Mapping[str, Bool]
"""What is said of a state, or of each kind of step."""


def shape_changes(pair: Pair) -> list[str]:
    """What keeps the formulas of two revisions from being about the same things."""
    old, new = pair.ask("shape")
    changes = []
    for part in ("state variable", "figure", "rule"):
        for name in old[part] | new[part]:
            before, after = old[part].get(name), new[part].get(name)
            if before is None or after is None:
                changes.append(f"the {part} {name} is {'new' if before is None else 'gone'}")
            elif before != after:
                changes.append(f"the {part} {name} was {before}, and is {after}")
    return changes


def follows(
    pair: Pair, premise: Statement, conclusion: Statement, *, unsaid: bool = True
) -> bool | None:
    """In every state, reachable or not. `unsaid` is what a statement says where it is silent."""
    answers = [
        _follows(pair, premise.get(key, unsaid), conclusion.get(key, unsaid))
        for key in {**premise, **conclusion}
    ]
    return False if False in answers else None if None in answers else True


def _follows(pair: Pair, premise: Bool, conclusion: Bool) -> bool | None:
    """It is false only if named agents show that, since sums that differ may yet be related."""
    if same(premise, conclusion):
        return True
    if shape_changes(pair):
        return None
    claim = implies(premise, conclusion)
    alone = [pair.graph.sums[x.op] == 0 for x in terms_in([claim]) if x.op in pair.graph.sums]
    with suppress(UndecidedError), pair.solver.assuming(any_tree(pair, SPARE)):
        if pair.solver.prove("implication", claim):
            return True if spare_agents(claim) <= SPARE else None
        if pair.solver.solve("implication", all_of(not_(claim), *alone)):
            return False
    return None


def follows_in_form(pair: Pair, premise: Bool, conclusion: Bool) -> bool:
    """Whether it follows with each comparison read as any truth value.

    A true statement about numbers follows from anything, so only its form can be compared.
    """

    def opaque(term: Term) -> Bool | None:
        return atoms.get(id(term))

    comparisons = (x for x in terms_in([premise, conclusion]) if x.op in ("=", "<="))
    atoms = {id(term): BoolTerm(f"comparison{n}") for n, term in enumerate(comparisons)}
    with suppress(UndecidedError):
        return pair.solver.prove("form", pair.graph.rewrite(implies(premise, conclusion), opaque))
    return False
