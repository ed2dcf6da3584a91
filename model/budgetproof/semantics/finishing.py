"""The steps by which a run finishes, and the three facts that make it.

A **finishing step** is a spawn, or one of an agent's `own_moves`. Some are `needed`, such as a
mandatory child's spawn; others, such as work beyond the least, only help.

1. `finishing_steps_lower_the_rank`: so there can only be finitely many of them.
2. `a_needed_step_is_possible`: so a run does not stop for want of one.
3. `needed_steps_are_accepted`: this is the one that depends on the rules and the figures.

The first two show that the root can always end, and all three that it is `never-stuck`.
"""

from collections.abc import Iterator, Sequence

from budgetproof.semantics import machine
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.properties import each_step
from budgetproof.semantics.reassembly import children_settled
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import SLOTS, Step, SymbolicEvent
from budgetproof.semantics.turns import (
    between_calls,
    can_take_a_result,
    has_done_its_work,
    must_keep,
    output_needed,
    tool_results_due,
)
from budgetproof.terms import Bool, Int, any_of, implies, larger, not_, when
from budgetproof.vocabulary import Stage

FINISHING = (
    *("spawn", "hydrate", "resolve", "work", "begin", "settle"),
    *("tools", "compact", "call", "answer", "join", "return"),
)


@each_step()
def never_stuck(_: Step) -> Bool:
    """For claims about a design. It is no property of steps: `kernel/designs.py` decides it."""
    return False


@each_step()
def can_finish(_: Step) -> Bool:
    """No property of steps either: it holds if a clean run breaks `root_never_returns`."""
    return False


def own_moves(
    state: State, agent: Ref, items: Sequence[ItemFigures], cost: Int | None = None
) -> Iterator[SymbolicEvent]:
    """What a running agent can do towards its end, each at its least amount.

    `cost` stands for the price of a loop's call. That of an answer decides nothing: it is never
    refused, and its least output costs no more than the maximum, which is the price of the most.
    """
    it, me = agent.figures, state[agent]
    for item in items:
        yield from (SymbolicEvent(kind, agent, item=item) for kind in ("hydrate", "resolve"))
    yield SymbolicEvent("work", agent, 1)
    yield SymbolicEvent("begin", agent, it.call_cost_most)
    yield SymbolicEvent("settle", agent, it.call_cost_least)
    yield SymbolicEvent("tools", agent, larger(tool_results_due(me)[0], 1))
    yield SymbolicEvent("compact", agent, must_keep(me), cost=cost)
    yield SymbolicEvent("call", agent, it.max_output, cost=cost)
    yield SymbolicEvent("answer", agent, output_needed(me)[0], cost=0, priced=False)
    yield SymbolicEvent("join", agent)
    yield SymbolicEvent("return", agent, it.returns_least)


def needed(step: Step) -> Bool:
    """Whether an agent cannot do without this step, and has not been refused it before."""
    move, me = step.move, step.before[step.move.agent]
    it, unfinished = me.figures, not_(has_done_its_work(me))
    match move.kind:
        case "spawn":
            return not_(it.optional | me.deferred)
        case "hydrate" | "resolve":
            return unfinished & (move.item.tokens > 0)
        case "work":
            return unfinished & (me.work + move.tokens <= it.work_least)
        case "begin":
            return (me.calls < it.calls_least) & not_(me.unpaid)
        case "tools":
            return (move.tokens == tool_results_due(me)[0]) & (me.shortfall == 0)
        case "join":
            return not_(me.unjoined)
        case "return":
            return move.tokens == it.returns_least
    return move.kind in (*FINISHING, "drop")


def rank(agent: AgentState) -> tuple[Int, ...]:
    """How far an agent is from its end. The first number that differs decides."""
    it, stage = agent.figures, agent.stage
    return (
        when(not_(agent.ended)),
        when(agent.waiting, 3)
        + when(agent.running, 2)
        + when(agent.waiting & not_(agent.deferred)),
        when(stage != Stage.HALTED),
        it.calls_most - agent.calls,
        when(stage != Stage.COMPACTED) + when((stage == Stage.OPENING) | (stage == Stage.CALLED)),
        when(agent.flying),
        when(not_(agent.joined)) + when(not_(agent.unjoined)) + when(not_(agent.unpaid)),
        when(agent.shortfall == 0),
        it.work_most - agent.work + it.read_tokens - agent.item_tokens,
    )


def _falls(before: Sequence[Int], after: Sequence[Int], *, or_stays: bool = False) -> Bool:
    falls: Bool = or_stays
    for old, new in reversed(list(zip(before, after, strict=True))):
        falls = ((new < old) & (new >= 0)) | ((new == old) & falls)
    return falls


@each_step(*FINISHING, "drop")
def finishing_steps_lower_the_rank(step: Step) -> Bool:
    """A needed step does even if it is refused, but for want of a slot. No other rank rises."""
    agent, before, after = step.move.agent, step.before, step.after
    empty = step.move.kind in ("hydrate", "resolve") and step.move.item.tokens == 0
    helps = step.accepted & (before[agent].shortfall == 0) & not_(empty)
    counts = helps | (needed(step) & not_(step.refused_by(SLOTS)))
    parent = _falls(rank(before[agent.parent]), rank(after[agent.parent]), or_stays=True)
    return implies(counts, _falls(rank(before[agent]), rank(after[agent])) & parent)


def can_loop(it: Figures) -> Bool:
    """A loop has a call to make, and room for its least output and its least summary."""
    has_room = (it.output_least <= it.max_output) & (it.summary_least <= it.summary_cap)
    return implies(it.loops, (it.calls_most >= 1) & has_room)


def starts_when_it_likes(it: Figures) -> Bool:
    """No mandatory child has a `per_turn`, or a `per_restart`. A design that has one is proved by
    itself."""
    return implies(it.has_per_turn | it.has_per_restart, it.optional)


@each_step("turn", "retry", "redispatch")
def a_needed_step_is_possible(step: Step) -> Bool:
    """These three events are possible for any live agent, so this speaks of every one.

    Start at the root, and go down to a live child for as long as there is one whose result its
    parent could take. The agent at which that stops has a needed step, or one of its children has.
    A loop with one call must have no mandatory child, as no call would be left to read the result.
    """
    state, agent = step.before, step.move.agent
    me, it = state[agent], agent.figures
    stops = ((me.live_children == 0) | not_(can_take_a_result(me))) & can_take_a_result(
        state[agent.parent]
    )
    chosen = stops & implies(it.has_parent, state[agent.parent].live)
    if step.move.kind != "turn":
        return implies(chosen, machine.step(state, SymbolicEvent("drop", agent)).possible)

    steps = [machine.step(state, move) for move in own_moves(state, agent, [], cost=0)]
    own = any_of(*(each.possible & needed(each) for each in steps))
    awaits_child = not_(children_settled(state, agent)) & (me.live_children == 0)
    lets_it_start = me.working & implies(it.loops, between_calls(me) | (me.stage == Stage.HALTED))
    may_read = me.working & implies(it.loops, me.stage == Stage.OPENING)
    reads = may_read & not_(has_done_its_work(me)) & (me.item_tokens < it.read_tokens)
    reads_result = implies(it.loops & awaits_child, it.calls_most >= 2)
    return implies(chosen & reads_result, any_of(own, reads, awaits_child & lets_it_start))
