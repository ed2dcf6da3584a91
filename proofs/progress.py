"""Progress: that a run can always end, and the rules with which it can always end well.

docs/stuck.md puts these theorems together, and lists what they assume.
"""

from budgetproof.claims import (
    ALL,
    NONE,
    Bool,
    Bounds,
    Step,
    all_of,
    each_step,
    implies,
    never_stuck,
    not_,
    progress,
    refuted,
    theorem,
)

RESERVING = ALL.but(reserve_children=True, reserve_calls=True)
SMALL = Bounds(agents=3, items=0, events=4)


@each_step("drop")
def a_refused_child_is_given_up(step: Step) -> Bool:
    return step.move.agent.figures.has_parent & step.before[step.move.agent].deferred


@theorem(
    holds=[progress.a_needed_step_is_possible, progress.finishing_steps_lower_the_rank],
    any_rules=True,
    given=[progress.can_loop, progress.starts_when_it_likes],
    witness=a_refused_child_is_given_up,
    bounds=SMALL,
)
def the_root_can_always_end() -> None:
    """Under any rules some step brings it nearer its end, clean or not, unless that is a spawn
    which waits for a slot."""


@each_step("spawn")
def a_first_child_finds_a_slot(step: Step) -> Bool:
    child = step.move.agent
    first = child.figures.has_parent & (step.before[child.parent].live_children == 0)
    return implies(first, not_(step.refused_by("slots")))


@each_step("spawn")
def a_second_child_finds_none(step: Step) -> Bool:
    return step.refused_by("slots")


@theorem(
    holds=a_first_child_finds_a_slot,
    given=[progress.has_a_slot],
    witness=a_second_child_finds_none,
    bounds=SMALL,
)
def yielding_leaves_a_slot_for_a_child() -> None:
    """With `yield-slot`, a parent that has no live child never waits for a slot."""


@each_step("spawn")
def a_parent_is_made_to_wait(step: Step) -> Bool:
    it = step.move.agent.figures
    return all_of(step.refused_by("reserve-children"), it.has_parent, it.child_room > 0)


@theorem(
    holds=progress.only_the_breaker_refuses_a_needed_step,
    rules=RESERVING,
    witness=a_parent_is_made_to_wait,
    bounds=SMALL,
)
def reserving_ahead_is_never_stuck() -> None:
    """With `reserve-children` and `reserve-calls` too, the next needed step is accepted, if each
    agent's floors hold what it needs and the breaker allows it."""


THREE_SLOTS = """
    [agents.host]
    slots = 3
    [agents.parent]
    parent = "host"
    count = 5
    [agents.child]
    parent = "parent"
    count = 2
"""


@refuted(breaks=never_stuck, design=THREE_SLOTS, rules=NONE)
def three_parents_hold_every_slot() -> None:
    """They wait for children that need one: github.com/can1357/oh-my-pi/issues/3749"""


@theorem(holds=never_stuck, design=THREE_SLOTS, rules=NONE.but(yield_slot=True))
def three_parents_yield_their_slots() -> None:
    """Each hands its slot to its first child."""


# The planner is optional, since otherwise no schedule would finish at all.
ONE_SLOT = """
    [agents.host]
    slots = 1
    [agents.planner]
    parent = "host"
    optional = true
    [agents.task]
    parent = "planner"
    count = 3
"""


@refuted(breaks=never_stuck, design=ONE_SLOT, rules=NONE)
def a_planner_holds_the_only_slot() -> None:
    """Its tasks can never start: github.com/bug-ops/zeph/issues/1619"""


@theorem(holds=never_stuck, design=ONE_SLOT, rules=NONE.but(yield_slot=True))
def a_planner_yields_the_only_slot() -> None:
    """Its tasks run in it, one after another."""
