"""The call in which a parent reads its children's results: what is kept for it, and who may stop.

Like the rules of `progress.py`, this adds books and a check to the events of the other families.
"""

from dataclasses import replace

from budgetproof.semantics.ending import ENDINGS
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.spend import CALLS, committed, settled
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import due_slot, history
from budgetproof.semantics.turns import reading_price
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, ite, not_, when
from budgetproof.vocabulary import Stage


def kept_back(agent: AgentState) -> Int:
    return agent.kept_back


def keeps_books_for_it(world: World) -> Bool:
    return world.rule("end-on-refusal") | world.rule("reserve-last-call")


def next_call_sends(state: State, agent: Ref) -> Int:
    """The most that a loop can send next, once its live children have returned their slices."""
    me = state[agent]
    tools = when(me.stage == Stage.CALLED, me.figures.tool_results_most)
    return history(me) + tools + state.sum("children", agent, due_slot)


def pays_for_last_calls(state: State, agent: Ref) -> Bool:
    """Whether its own `spend` holds what is committed in its subtree and all that is kept back."""
    it = agent.figures
    return it.has_spend is False or implies(
        it.has_spend, state.subtree(agent, committed) + state.subtree(agent, kept_back) <= it.spend
    )


def with_last_call(step: Step) -> Step:
    """A step with the books `planned` and `kept_back`, and the check of `reserve-last-call`."""
    kind, agent, state = step.move.kind, step.move.agent, step.attempt
    if (booked := keeps_books_for_it(state.world)) is False:
        return step
    if kind == "spawn":
        parent, it = state[agent.parent], agent.parent.figures
        sent = when(it.loops, next_call_sends(state, agent.parent))
        state = state.set(agent.parent, only=booked, planned=sent)
        reading = (
            reading_price(it, state[agent.parent].planned)
            if step.move.cost is None
            else step.move.cost
        )
        amount = ite(it.loops, reading, when(parent.calls < it.calls_most, it.call_cost_most))
        state = state.set(agent.parent, only=booked, kept_back=amount)
        step = step.needs(step.move.cost is None or step.move.cost >= 0)
    elif kind in (*CALLS, *ENDINGS, "retry", "redispatch"):
        state = state.set(agent, only=booked, planned=0, kept_back=0)
    return replace(step, attempt=state).refuse_unless(
        "reserve-last-call",
        lambda: state.along_line(agent, lambda node: pays_for_last_calls(state, node)),
        only=kind in ("spawn", *CALLS),
    )


def is_a_stop(step: Step) -> Bool:
    """Whether a step is refused in a way that ends its agent at a limit, and leaves no parent
    unable to read its children's results."""
    state, agent = step.before, step.move.agent
    me, rule = state[agent], state.world.rule
    if rule("end-on-refusal") is False or step.move.kind not in ("spawn", *CALLS):
        return False
    if step.move.kind == "spawn":
        stopped = step.refused_by("reserve-last-call") & not_(me.figures.optional)
    else:
        stopped = step.refused & (me.kept_back == 0) & (me.live_children == 0)

    def can_be_read(node: Ref) -> Bool:
        it = node.figures
        late = implies(it.has_spend, state.subtree(node, settled) < it.spend)
        return (state.subtree(node, kept_back) == 0) | all_of(
            implies(rule("call-check", "settled"), late),
            implies(
                rule("call-check", "reserve") | rule("reserve-last-call"),
                pays_for_last_calls(state, node),
            ),
        )

    return all_of(
        rule("end-on-refusal"), step.possible, stopped, state.along_line(agent, can_be_read)
    )
