"""Admission: floors, headroom, the residual, and dependencies."""

from budgetproof.claims import (
    ALL,
    DUE,
    NONE,
    OCCUPANCY,
    TRAITS,
    Bool,
    Bounds,
    Figures,
    Int,
    Node,
    Record,
    State,
    Step,
    all_of,
    always,
    arithmetic,
    each_step,
    floors_honoured,
    implies,
    ite,
    no_false_pass,
    no_needless_refusal,
    no_overflow,
    not_,
    refuted,
    share,
    synthesis_fits,
    theorem,
    when,
)

ONE_BALANCE = NONE.but(conservation=True)
THREE_AGENTS = Bounds(agents=3)


def its_floor_fits_its_limits(agent: Figures) -> Bool:
    need = agent.floor + agent.synthesis
    return all_of(
        agent.floor == agent.overhead + agent.work_least,
        implies(agent.has_window, need <= agent.window),
        implies(agent.has_pool, need <= agent.pool),
    )


@always
def floors_are_granted_and_fit(state: State, agent: Node) -> Bool:
    me = state[agent]
    granted = implies(me.working, me.grant >= agent.figures.floor)
    return granted & DUE.fits_window(state, agent) & DUE.fits_pool(state, agent)


@each_step("spawn")
def an_admission_fills_the_pool(step: Step) -> Bool:
    agent, parent = step.move.agent, step.move.agent.parent
    full = parent.figures.has_pool & (DUE.in_pool(step.attempt, parent) == parent.figures.pool)
    return all_of(step.accepted, full, agent.figures.floor > 0, parent.figures.synthesis > 0)


@theorem(holds=floors_are_granted_and_fit, witness=an_admission_fills_the_pool)
def grants_and_headroom_fit() -> None:
    """Every grant is at least its floor, and floors, headroom and slices fit every limit."""


@arithmetic
def a_higher_priority_never_gets_less(free: Int, low: Int, more: Int, weights: Int) -> Bool:
    """Shares of the residual never fall as priority rises."""
    return share(free, low, weights) <= share(free, low + more, weights)


@arithmetic
def rounding_loses_less_than_a_token_each(
    free: Int, weights: Int, children: Int, counted: Int, shared: Int, priority: Int
) -> Bool:
    """The step of an induction over children: what they are given, times the sum of the weights,
    falls short of their exact part by less than that sum for each, and never passes it."""

    def within(children: Int, counted: Int, shared: Int) -> Bool:
        short = free * counted - weights * shared
        return (short >= 0) & (short <= children * (weights - 1))

    one_more = within(children + 1, counted + priority, shared + share(free, priority, weights))
    return implies((weights > 0) & within(children, counted, shared), within(0, 0, 0) & one_more)


@arithmetic
def rounding_leaves_fewer_tokens_than_children(
    free: Int, weights: Int, children: Int, shared: Int
) -> Bool:
    """Its end, when all weights are counted: the shares fit, and little stays free."""
    short = free * weights - weights * shared
    counted = all_of(weights > 0, children > 0, short >= 0, short <= children * (weights - 1))
    return implies(counted, (shared <= free) & (free - shared < children))


@arithmetic
def admission_has_three_cases(floors: Int, demand: Int, room: Int) -> Bool:
    """With floors within demand, exactly one holds: demand fits, only floors fit, or neither."""
    cases = (demand <= room, (floors <= room) & (room < demand), room < floors)
    return implies(floors <= demand, when(cases[0]) + when(cases[1]) + when(cases[2]) == 1)


@each_step("spawn")
def admitted_only_if_floors_fit(step: Step) -> Bool:
    agent, after = step.move.agent, step.attempt
    return implies(step.accepted, DUE.fits(after, agent) & DUE.fits_window(after, agent.parent))


@each_step("spawn")
def a_child_has_to_wait(step: Step) -> Bool:
    return step.refused_by("admit-by-floor") & step.move.agent.figures.has_parent


@theorem(holds=[admitted_only_if_floors_fit, no_needless_refusal], witness=a_child_has_to_wait)
def admission_refuses_exactly_when_floors_do_not_fit() -> None:
    """An agent is refused for room if, and only if, the floors and promises do not fit with it."""


@refuted(
    breaks=floors_honoured,
    rules=ALL.but(admit_by_floor=False),
    traits=[],
    given=[its_floor_fits_its_limits],
)
def admitting_regardless_starves_someone() -> None:
    """When the floors do not fit, refusal is the only safe answer."""


@refuted(
    breaks=synthesis_fits,
    rules=ALL.but(guard_draws=False, check_synthesis=False),
    traits=[],
    given=[its_floor_fits_its_limits],
    bounds=THREE_AGENTS,
)
def unguarded_headroom_is_eaten() -> None:
    """Headroom that is set aside at admission, but not guarded at each draw, does not survive."""


@refuted(
    breaks=floors_honoured,
    rules=ALL.but(guard_draws=False),
    traits=[],
    given=[its_floor_fits_its_limits],
)
def unguarded_draws_eat_a_floor() -> None:
    """First come, first served: one agent's draw takes the room that was promised to another."""


@theorem(
    holds=[floors_honoured, no_overflow, synthesis_fits, no_false_pass],
    design="""
        [agents.parent]
        pool = 200
        synthesis = 20
        [agents.first]
        parent = "parent"
        work = 10
        [agents.second]
        parent = "parent"
        work = 10
        after = ["first"]
        [agents.third]
        parent = "parent"
        work = 10
        after = ["second"]
    """,
    rules=ONE_BALANCE.but(wait_for_inputs=True, structured_handoff=True),
)
def one_balance_can_serve_dependent_children() -> None:
    """Independence and no reserve are not needed for one balance to work: slack will do."""


def _value(agent: Record) -> Int:
    return ite(agent.work >= 2, 11, when(agent.work >= 1, 10))


@always
def a_full_pool_is_well_spent(state: State, agent: Node) -> Bool:
    full = agent.figures.has_pool & (OCCUPANCY.in_pool(state, agent) == agent.figures.pool)
    return implies(full, state.sum("children", agent, _value) >= 20)


@refuted(
    breaks=a_full_pool_is_well_spent,
    design="""
        [agents.parent]
        pool = 2
        [agents.child]
        parent = "parent"
        count = 2
        work = [1, 2]
    """,
    rules=ONE_BALANCE,
)
def one_balance_can_fail_independent_children() -> None:
    """Nor are they enough. If one token is worth 10 and two are worth 11, one balance lets the
    split (2, 0) happen, which is worth less than (1, 1)."""


PIPELINE = """
    [agents.parent]
    pool = 3
    overhead = 2
    [agents.retrieval]
    parent = "parent"
    pool = 2
    work = 2
    [agents.draft]
    parent = "parent"
    after = ["retrieval"]
    [agents.verifier]
    parent = "parent"
    after = ["draft"]
"""


def _starved(agent: Record) -> Int:
    return when(agent.starved)


@each_step("return")
def no_false_pass_from_afar(step: Step) -> Bool:
    agent, state = step.move.agent, step.before
    near = state[agent].starved | state.some("inputs", agent, _starved)
    return near | no_false_pass.at(step)


@refuted(
    breaks=no_false_pass_from_afar, design=PIPELINE, rules=ONE_BALANCE.but(wait_for_inputs=True)
)
def a_shortfall_two_hops_upstream_passes() -> None:
    """Retrieval starves within its allowance, the draft builds on it, and the verifier says ok."""


FREE_TEXT = ALL.but(structured_handoff=False)
NO_CUT_OFFS = [trait for trait in TRAITS if trait != "cut-offs"]
"""Only a loop can be cut off."""


def nothing_can_be_missed(agent: Figures) -> Bool:
    """No child is mandatory, and no loop can be halted before it has read a result."""
    return implies(agent.has_parent, agent.optional) & not_(agent.loops)


@theorem(holds=no_false_pass, rules=FREE_TEXT, given=[nothing_can_be_missed], traits=NO_CUT_OFFS)
def floors_and_waiting_exclude_a_false_pass() -> None:
    """If floors are honoured, inputs awaited and no child can be missed, no result is unsound,
    whatever its status says."""


@refuted(breaks=no_false_pass, rules=FREE_TEXT, traits=["cancellation"], bounds=Bounds(agents=3))
def free_text_passes_a_result_that_lacks_a_child() -> None:
    """Floors and waiting do not make up for a mandatory child that never delivers."""


@refuted(
    breaks=no_false_pass,
    rules=ALL.but(wait_for_inputs=False),
    traits=["inputs"],
    bounds=THREE_AGENTS,
)
def verifying_alongside_passes_an_unfinished_draft() -> None:
    """A verifier that runs beside the draft that it checks can say ok before that is complete."""


@refuted(
    breaks=floors_honoured,
    faults=["recompute-grants"],
    traits=[],
    given=[its_floor_fits_its_limits],
    bounds=THREE_AGENTS,
)
def recomputing_grants_revokes_used_tokens() -> None:
    """A later admission shares out tokens that are in use, and its floor is not there."""


@refuted(
    breaks=floors_honoured,
    faults=["admit-again"],
    traits=[],
    given=[its_floor_fits_its_limits],
    bounds=THREE_AGENTS,
)
def admitting_an_id_again_loses_its_floor() -> None:
    """The second admission overwrites the promise, and someone else takes the room."""


@each_step("spawn")
def only_the_waiting_are_admitted(step: Step) -> Bool:
    return not_(step.before[step.move.agent].starts > 0)


@theorem(holds=only_the_waiting_are_admitted)
def an_id_is_admitted_once() -> None:
    """No spawn is possible for an agent that has started before."""
