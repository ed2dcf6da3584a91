"""That a needed step is accepted, in any tree, and what that assumes of the figures.

It is shown of one agent, the **next**: of the live agents with the least `child_room`, one that has
no live child. There is always one, as no child has more `child_room` than its parent. Every other
live agent was only let in, or let grow, if that left at least as much room as the next one needs.
"""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy

from budgetproof.kernel.induction import Assumption
from budgetproof.search.profile import Profile
from budgetproof.semantics.admission import unready
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.finishing import FINISHING, can_loop, needed, starts_when_it_likes
from budgetproof.semantics.properties import each_step
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.step import Step
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, larger, not_, when

LEVEL = IntTerm("level")
"""Any number. A lemma holds for each value of it, and is used at the least `child_room`."""


def under_level(agent: AgentState) -> Int:
    return when(agent.live & (agent.figures.child_room < LEVEL))


def needed_slice(agent: AgentState) -> Int:
    return when(not_(agent.figures.optional), agent.figures.slice)


def needed_spend(agent: AgentState) -> Int:
    it = agent.figures
    return when(not_(it.optional), it.spend_floor + it.child_spend)


def _kept_at_first(it: Figures) -> Int:
    return larger(it.overhead, it.floor) + it.synthesis + it.child_results


def leaves_room_for(parent: Figures, child: Figures, slices: Int) -> Bool:
    """That a parent's figures for `reserve-children` are what SPEC.md says, or more."""
    room = child.child_room + when(not_(child.optional), _kept_at_first(child))
    return (parent.child_room >= room) & (parent.child_results >= slices)


@each_step(*FINISHING)
def needed_steps_are_accepted(step: Step) -> Bool:
    """Any agent's own, and the spawn of a child of the next agent once its inputs are done."""
    if step.move.kind != "spawn":
        return implies(needed(step), step.accepted)
    state, child, rule = step.before, step.move.agent, step.before.world.rule
    parent = child.parent
    slices, spend = (state.sum("children", parent, x) for x in (needed_slice, needed_spend))
    is_least = (parent.figures.child_room == LEVEL) & state.along_line(
        parent, lambda node: state.subtree(node, under_level) == 0
    )
    declared = leaves_room_for(parent.figures, child.figures, slices)
    is_next = all_of(
        state[parent].live_children == 0,
        implies(rule("reserve-children"), is_least & declared),
        implies(rule("reserve-calls"), parent.figures.child_spend >= spend),
    )
    ready = implies(rule("wait-for-inputs"), not_(state.some("inputs", child, unready)))
    return implies(needed(step) & ready & implies(child.figures.has_parent, is_next), step.accepted)


def floor_holds_its_needs(it: Figures) -> Bool:
    """If it reads, the floor holds its most work too, which could take the room of an item."""
    items = it.read_tokens + it.handle_tokens
    reading = when(items > 0, it.work_most + items)
    return not_(it.loops) & (it.floor >= it.overhead + larger(it.work_least, reading))


def slice_holds_its_least_result(it: Figures) -> Bool:
    return implies(it.has_parent, it.returns_least <= it.slice)


def spend_floor_holds_its_calls(it: Figures) -> Bool:
    return not_(it.loops) & (it.spend_floor >= it.ceilings.needed_bill)


def own_room_is_enough(it: Figures) -> Bool:
    """A mandatory agent that had the tree to itself would be admitted."""
    window = implies(it.has_window, _kept_at_first(it) <= it.window)
    pool = implies(it.has_pool, _kept_at_first(it) + it.child_room <= it.pool)
    return (it.optional & it.has_parent) | (window & pool)


def own_spend_is_enough(it: Figures) -> Bool:
    enough = implies(it.has_spend, it.spend_floor + it.child_spend <= it.spend)
    return (it.optional & it.has_parent) | enough


def has_a_slot(it: Figures) -> Bool:
    return implies(it.has_slots, it.slots >= 1)


ASSUMPTIONS: Sequence[Assumption] = (
    floor_holds_its_needs,
    slice_holds_its_least_result,
    spend_floor_holds_its_calls,
    own_room_is_enough,
    own_spend_is_enough,
    has_a_slot,
)
"""What the theorem for any tree assumes of each agent. A design's proof uses those that hold."""


def _only_the_root_must_start(it: Figures) -> Bool:
    return implies(it.has_parent, it.optional)


def _fuel_starts_everyone(it: Figures) -> Bool:
    return implies(it.has_fuel, it.ceilings.agents - 1 <= it.fuel)


def _spend_pays_everyone(it: Figures) -> Bool:
    most = it.ceilings
    ample = (most.endless_bills == 0) & (most.bill + most.loop_calls <= it.spend)
    return implies(it.has_spend, ample)


def _shares_no_task(it: Figures) -> Bool:
    return it.optional | not_(it.has_task)


_AT_ANY_DEPTH = (*ASSUMPTIONS, _only_the_root_must_start, _shares_no_task)
_OF_A_WHOLE_TREE = (*_AT_ANY_DEPTH, _fuel_starts_everyone, _spend_pays_everyone)


@each_step(*FINISHING)
def only_the_breaker_refuses_a_needed_step(step: Step) -> Bool:
    """`needed_steps_are_accepted`, with its assumptions written out."""
    agent = step.move.agent
    assumed = (holds(agent.figures) for holds in ASSUMPTIONS)
    first_try = step.before[agent].starts <= 1
    premise = all_of(*assumed, has_a_slot(agent.parent.figures), first_try)
    return implies(premise, needed_steps_are_accepted.holds(step) | step.refused_by("breaker"))


def assumptions_of(profile: Profile, *, endless: bool) -> tuple[Assumption, ...] | None:
    """Those that hold of a design. `None` if it is not a tree of which the theorems speak."""
    rules, kinds = profile.design.rules, profile.design.kinds
    figures = {name: copy(most.figures) for name, most in profile.ceilings.items()}
    for name, it in figures.items():
        it.ceilings = profile.ceilings[name]
    slices: dict[str | None, Int] = defaultdict(int)
    spend: dict[str | None, Int] = defaultdict(int)
    for kind in kinds:
        waiting = AgentState(figures[kind.agent.name])
        slices[kind.agent.parent] += kind.count * needed_slice(waiting)
        spend[kind.agent.parent] += kind.count * needed_spend(waiting)
    for agent in profile.agents[1:]:
        it, parent = figures[agent.name], figures[agent.parent or ""]
        inputs = agent.after if rules.wait_for_inputs else ()
        always_possible = all_of(
            starts_when_it_likes(it),
            implies(parent.loops, parent.calls_most >= 2),
            *(not_(figures[role].optional) for role in inputs),
        )
        if not all_of(
            agent.optional or always_possible,
            implies(rules.reserve_children, leaves_room_for(parent, it, slices[agent.parent])),
            implies(rules.reserve_calls, parent.child_spend >= spend[agent.parent]),
        ):
            return None
    if profile.agents[0].optional or not all(map(can_loop, figures.values())):
        return None
    tried = _AT_ANY_DEPTH if endless else _OF_A_WHOLE_TREE
    return tuple(holds for holds in tried if all(map(holds, figures.values())))
