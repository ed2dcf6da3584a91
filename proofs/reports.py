"""Public bug reports as designs: each is violated, and then proved once the missing rule is on.

`docs/field-reports.md` gives their symptoms. Figures that a report does not give are ours.
"""

from budgetproof.claims import (
    ALL,
    NONE,
    Bool,
    Step,
    each_step,
    ledger_exact,
    no_leak,
    no_needless_refusal,
    no_overflow,
    refuted,
    spend_bounded,
    synthesis_fits,
    terminates,
    theorem,
)

SEVEN_RESULTS = """
    [agents.lead]
    window = 200_000
    overhead = 60_000
    synthesis = 20_000
    [agents.researcher]
    parent = "lead"
    count = 7
    returns = [4_000, 20_000]
"""


@refuted(breaks=synthesis_fits, design=SEVEN_RESULTS, rules=NONE)
def seven_results_leave_no_room_to_compact() -> None:
    """They land together in the parent: github.com/anthropics/claude-code/issues/23463"""


@theorem(
    holds=[synthesis_fits, no_overflow],
    design=SEVEN_RESULTS,
    rules=NONE.but(reserve_synthesis=True, conservation=True),
)
def seven_results_fit_if_their_room_is_reserved() -> None:
    """A researcher starts only when its result and the join have room."""


INHERITED_TOOLS = """
    [agents.parent]
    window = 1_000_000
    overhead = 209_117
    [agents.child]
    parent = "parent"
    window = 200_000
    overhead = 209_117
"""


@refuted(breaks=no_overflow, design=INHERITED_TOOLS, rules=NONE)
def inherited_tools_overflow_the_child() -> None:
    """They fit only the parent's window: github.com/anthropics/claude-code/issues/37793"""


@theorem(holds=no_overflow, design=INHERITED_TOOLS, rules=NONE.but(conservation=True))
def inherited_tools_are_refused_at_the_spawn() -> None:
    """Nothing overflows, and no rule can make this design finish."""


EIGHT_CHILDREN = """
    [agents.parent]
    spend = 5
    calls = 1
    call_cost = 1
    [agents.child]
    parent = "parent"
    count = 8
    calls = [0, 1]
    call_cost = 1
"""
SHARED = NONE.but(inherit_limit=True, refund_unspent_only=True)


@refuted(breaks=spend_bounded, design=EIGHT_CHILDREN, rules=SHARED.but(call_check="settled"))
def eight_children_check_and_then_count() -> None:
    """Up to 9 requests under a limit of 5: github.com/pydantic/pydantic-ai-harness/issues/696"""


@theorem(holds=spend_bounded, design=EIGHT_CHILDREN, rules=SHARED.but(call_check="reserve"))
def eight_children_reserve_and_then_call() -> None:
    """A request counts from the moment that it begins."""


DEFAULT_LIMITS = """
    [agents.parent]
    spend = 10
    [agents.child]
    parent = "parent"
    spend = 50
    calls = [1, 50]
    call_cost = 1
"""
RESERVING = SHARED.but(call_check="reserve")


@refuted(breaks=spend_bounded, design=DEFAULT_LIMITS, rules=RESERVING.but(inherit_limit=False))
def a_child_falls_back_to_a_default_limit() -> None:
    """Usage is shared, the limit is not: github.com/pydantic/pydantic-ai-harness/issues/588"""


@theorem(holds=spend_bounded, design=DEFAULT_LIMITS, rules=RESERVING)
def a_child_inherits_the_limit() -> None:
    """Each call is checked against every ancestor's limit."""


CANCELLED_CALLS = """
    [agents.key]
    spend = 800
    calls = [1, 3]
    call_cost = [280, 400]
    may_cancel = true
"""


@each_step("begin")
def a_call_that_fits_may_begin(step: Step) -> Bool:
    me = step.before[step.move.agent]
    return step.accepted | (me.billed + step.move.tokens > me.figures.spend)


@refuted(breaks=a_call_that_fits_may_begin, design=CANCELLED_CALLS, rules=RESERVING)
def cancelling_skips_the_refund() -> None:
    """The counter is full, and true spend is not: github.com/BerriAI/litellm/pull/30522"""


@theorem(
    holds=[a_call_that_fits_may_begin, no_leak],
    design=CANCELLED_CALLS,
    rules=RESERVING.but(release_on_cancel=True),
)
def cancelling_frees_the_reservation() -> None:
    """A cancelled call settles at what it was billed, and frees the rest."""


THREAD_SLOTS = """
    [agents.host]
    pool = 13
    overhead = 1
    [agents.thread]
    parent = "host"
    count = 13
    overhead = 1
"""


@refuted(breaks=no_needless_refusal, design=THREAD_SLOTS, rules=ALL, faults=["keep-on-finish"])
def finished_children_keep_their_slots() -> None:
    """A spawn is refused although children are done: github.com/openai/codex/issues/39694"""


@theorem(holds=[no_needless_refusal, no_leak], design=THREAD_SLOTS, rules=ALL)
def finished_children_give_their_slots_back() -> None:
    """A child is released in the step in which it ends."""


SHARED_COUNTER = """
    [agents.crew]
    [agents.member]
    parent = "crew"
    count = 2
    calls = [0, 1]
    call_cost = 155
"""


@refuted(breaks=ledger_exact, design=SHARED_COUNTER, rules=ALL, faults=["settle-twice"])
def a_shared_counter_is_added_once_per_agent() -> None:
    """155 tokens are reported as 310: github.com/crewAIInc/crewAI/issues/7259"""


@theorem(holds=ledger_exact, design=SHARED_COUNTER, rules=ALL)
def each_call_is_counted_once() -> None:
    """A call is settled at the agent that made it."""


ENDLESS_DELEGATION = """
    [agents.explorer]
    task = "explore"
    fuel = 19
    [agents.explorer.delegates]
    fanout = 1
"""


@refuted(breaks=terminates, design=ENDLESS_DELEGATION, rules=NONE.but(breaker="signature"))
def an_agent_delegates_its_task_again_and_again() -> None:
    """20 levels, with no repeat in any layer: github.com/anomalyco/opencode/issues/18100"""


@theorem(holds=terminates, design=ENDLESS_DELEGATION, rules=NONE.but(breaker="fuel"))
def fuel_ends_the_delegation() -> None:
    """Each spawn burns the root's fuel, however deep it is."""


RUNAWAY = """
    [agents.host]
    fuel = 20
    may_cancel = true
    [agents.agent]
    parent = "host"
    count = 2
    [agents.agent.delegates]
    fanout = 3
    depth = 4
"""


@refuted(breaks=terminates, design=RUNAWAY, rules=NONE)
def two_spawns_grow_to_hundreds() -> None:
    """Up to 242 agents: github.com/anthropics/claude-code/issues/69332"""


@refuted(breaks=no_leak, design=RUNAWAY, rules=NONE.but(release_on_cancel=True))
def the_hundreds_outlive_their_host() -> None:
    """Cancelling it stops none of them: github.com/anthropics/claude-code/issues/69332"""


@theorem(
    holds=[terminates, no_leak],
    design=RUNAWAY,
    rules=NONE.but(breaker="fuel", release_on_cancel=True, cancel_descendants=True),
)
def fuel_and_cancellation_reach_every_descendant() -> None:
    """The tree stays within its fuel, and ends leaves first."""
