"""That a needed step is accepted, in any tree, and what that assumes of the figures.

It is shown of one agent, the **next**: of the live agents with the least `child_room`, one that has
no live child. There is always one, as no child has more `child_room` than its parent. Every other
live agent was only let in, or let grow, if that left at least as much room as the next one needs.
"""

from budgetproof.kernel.ceilings import ceilings_of
from budgetproof.kernel.kinds import Kinds
from budgetproof.semantics.admission import unready
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.finishing import FINISHING, can_loop, needed, starts_when_it_likes
from budgetproof.semantics.properties import each_step
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.step import Step
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, larger, not_, total, when

CLEAN = frozenset(("floors-honoured", "never-refused"))
"""The premises that a clean run keeps."""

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
    return not_(it.loops | it.inherits) & (it.floor >= it.overhead + larger(it.work_least, reading))


def slice_holds_its_least_result(it: Figures) -> Bool:
    return implies(it.has_parent, it.returns_least <= it.slice)


def spend_floor_holds_its_calls(it: Figures) -> Bool:
    return not_(it.loops) & (it.spend_floor >= ceilings_of(it).needed_bill)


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


def has_its_needed_steps(kinds: Kinds) -> bool:
    """Whether a design is one of the trees in which some needed step is always possible, and its
    figures for the reserves are what the theorem about accepting them takes them to be."""
    rules, figures = kinds.design.rules, kinds.figures
    for parent in kinds.agents:
        above, children = figures[parent.name], kinds.children[parent.name]
        slices, spend = (
            total(x.count * need(AgentState(figures[x.agent.name])) for x in children)
            for need in (needed_slice, needed_spend)
        )
        for child in (kind.agent for kind in children):
            it, inputs = figures[child.name], child.after if rules.wait_for_inputs else ()
            can_start = all_of(
                starts_when_it_likes(it),
                implies(above.loops, above.calls_most >= 2),
                *(not_(figures[role].optional) for role in inputs),
            )
            if not all_of(
                child.optional or can_start,
                implies(rules.reserve_children, leaves_room_for(above, it, slices)),
                implies(rules.reserve_calls, above.child_spend >= spend),
            ):
                return False
    return not kinds.agents[0].optional and all(map(can_loop, figures.values()))
