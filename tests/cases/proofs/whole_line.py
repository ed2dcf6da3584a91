"""A false property of steps. Its proof must not take the named agents for the whole line."""

from budgetproof.claims import each_step, implies, theorem, when


@each_step("spawn")
def at_most_three_levels(step):
    depth = sum(when(is_above) for is_above, _ in step.move.agent.line)
    return implies(step.accepted, depth <= 3)


@theorem(holds=at_most_three_levels)
def on_any_tree():
    """FALSE: the rules never admit an agent below the third level."""


@theorem(
    holds=at_most_three_levels,
    design="""
    [agents.a]
    [agents.b]
    parent = "a"
    [agents.c]
    parent = "b"
    [agents.d]
    parent = "c"
    [rules]
    all = true
""",
)
def on_a_chain_of_four():
    """The same property on one tree."""
