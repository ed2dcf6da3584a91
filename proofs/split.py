"""The token contract between layers: the split that decays with depth, and the leaf floor."""

from fractions import Fraction

from budgetproof.claims import (
    ALL,
    NONE,
    Bool,
    Figures,
    Int,
    Node,
    Record,
    State,
    Step,
    World,
    all_of,
    always,
    arithmetic,
    each_step,
    floors_honoured,
    implies,
    no_overflow,
    not_,
    refuted,
    split,
    summable,
    terminates,
    theorem,
    when,
)
from budgetproof.claims.measures import promised_or_slot

KEEP, DECAY, LEAF_FLOOR = Fraction(35, 100), Fraction(55, 100), 8_000


def _layers(*, raised: bool) -> str:
    """200,000 split three ways over three levels. Each layer uses what it keeps."""
    pool: Int = 200_000
    tables = []
    for depth in range(3):
        part, whole = (KEEP * DECAY**depth).as_integer_ratio()
        kept, each = split(pool, part=part, whole=whole, fanout=3)
        place = f'parent = "layer{depth - 1}"\ncount = 3' if depth else f"pool = {pool}"
        tables.append(f"[agents.layer{depth}]\n{place}\nwork = {kept}")
        pool = each
    leaf = f'[agents.leaf]\nparent = "layer2"\ncount = 3\nwork = {LEAF_FLOOR}\noptional = true'
    return "\n".join([*tables, leaf, f"pool = {LEAF_FLOOR if raised else pool}"])


@arithmetic
def the_split_never_mints(pool: Int, part: Int, whole: Int, fanout: Int, minimum: Int) -> Bool:
    """What a layer keeps and what its children get are within its pool, for any fraction."""
    kept, each = split(pool, part=part, whole=whole, fanout=fanout, minimum=minimum)
    return implies(
        (whole > 0) & (fanout > 0), all_of(kept >= 0, each >= 0, kept + fanout * each <= pool)
    )


@refuted(breaks=no_overflow, design=_layers(raised=True), rules=NONE)
def raising_leaves_to_their_floor_mints_tokens() -> None:
    """Raising 27 leaves from 3,476 to 8,000 hands out 322,129 of 200,000."""


@theorem(holds=[no_overflow, floors_honoured], design=_layers(raised=False), rules=ALL)
def a_floor_as_an_admission_test_conserves_tokens() -> None:
    """A child that cannot be funded is refused, and its layer finishes as a forced leaf."""


@refuted(breaks=floors_honoured, design=_layers(raised=False), rules=NONE.but(conservation=True))
def a_floor_on_the_childrens_pool_starves_each_leaf() -> None:
    """The children's 10,428 together pass the floor of 8,000, and each of the three has 3,476."""


@refuted(
    breaks=terminates,
    design="""
        [agents.layer]
        pool = 200_000
        fuel = 40
        [agents.layer.delegates]
        fanout = 1
    """,
    rules=NONE.but(conservation=True),
)
def the_budget_alone_does_not_limit_depth() -> None:
    """A layer's share rounds to 0, so the pool stays at 82,267 and delegation passes any bound."""


@arithmetic
def a_share_that_rounds_to_nothing_passes_the_whole_pool(pool: Int, part: Int, whole: Int) -> Bool:
    """That is why: once the fraction is below one token, an only child gets all."""
    return implies(pool * part < whole, split(pool, part=part, whole=whole, fanout=1)[1] == pool)


@arithmetic
def a_minimum_per_layer_limits_depth(
    budget: Int, depth: Int, pool: Int, part: Int, whole: Int, fanout: Int, minimum: Int
) -> Bool:
    """The step of an induction over depth: the pool at depth d is at most budget - d × minimum.
    So no layer deeper than budget ÷ minimum has a token."""
    _, each = split(pool, part=part, whole=whole, fanout=fanout, minimum=minimum)
    here = all_of(whole > 0, fanout > 0, pool + depth * minimum <= budget)
    return implies(here, (each == 0) | (each + (depth + 1) * minimum <= budget))


def has_the_leaf_floor(agent: Figures) -> Bool:
    return agent.floor >= LEAF_FLOOR


def _unjoined(agent: Record) -> Int:
    return when(agent.live & not_(agent.joined))


@summable(_unjoined, promised_or_slot, over=("below",))
def each_unjoined_agent_is_promised_the_floor(world: World, unjoined: Int, promised: Int) -> Bool:
    return LEAF_FLOOR * unjoined <= promised


@always
def few_agents_are_under_way(state: State, agent: Node) -> Bool:
    it = agent.figures
    return implies(it.has_pool, LEAF_FLOOR * state.subtree(agent, _unjoined) <= it.pool)


@each_step("spawn")
def spawns_have_a_line_under_way(step: Step) -> Bool:
    after = step.attempt
    return after.along_line(step.move.agent, lambda node: _unjoined(after[node]) == 1)


@theorem(
    holds=[few_agents_are_under_way, spawns_have_a_line_under_way],
    given=[has_the_leaf_floor],
    lemmas=[each_unjoined_agent_is_promised_the_floor],
)
def admitting_by_floor_limits_depth() -> None:
    """At most pool ÷ 8,000 agents in a pool are live and yet to join. So is each agent in the line
    of a spawn, and that bounds the depth: 25 layers in 200,000."""
