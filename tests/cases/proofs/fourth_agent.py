"""A false invariant. Its proof must see a grader, its parent, its subject and its grandparent."""

from budgetproof.claims import NONE, Bounds, always, summable, theorem, when

RULES = NONE.but(independent_grader=True)


def graded_down(agent):
    return when(agent.running & agent.degraded)


@summable(graded_down)
def is_a_count(_, count):
    return count >= 0


@always
def no_grandchild_is_graded_down(state, agent):
    return state.sum("below", agent, graded_down) == state.sum("children", agent, graded_down)


@theorem(
    holds=no_grandchild_is_graded_down,
    lemmas=[is_a_count, no_grandchild_is_graded_down],
    rules=RULES,
    traits=["grading"],
)
def on_any_tree():
    """FALSE: a grader two levels down never fails a rubric item."""


@theorem(
    holds=no_grandchild_is_graded_down,
    rules=RULES,
    traits=["grading"],
    bounds=Bounds(agents=4, levels=3, items=0, events=6),
)
def the_same_without_the_induction():
    """The same property, rules and traits."""
