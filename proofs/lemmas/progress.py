"""Phases, and how an agent's phase bears on its children's."""

from budgetproof.kernel.conditions import orphans
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.figures import per_item
from budgetproof.semantics.properties import always
from budgetproof.semantics.reassembly import join_due
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import begun, live, unsettled
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, not_
from budgetproof.vocabulary import Phase, Stage


@always
def nothing_is_negative(state: State, agent: Node) -> Bool:
    """No number in an agent's state is negative."""
    values = (value for _, value in state[agent].entries([]))
    return all_of(*(value >= 0 for value in values if isinstance(value, int | IntTerm)))


@always
def waiting_agents_are_untouched(state: State, agent: Node) -> Bool:
    """A waiting agent is as it started, except that it may be deferred."""
    me = state[agent]
    items = [item for item, _ in per_item(me.figures.reads)]
    fresh = dict(AgentState(me.figures).entries(items))
    same = (value == fresh[name] for name, value in me.entries(items) if name != "deferred")  # type: ignore[operator]
    return implies(me.waiting, all_of(*same))


@always
def phases_are_those_of_the_spec(state: State, agent: Node) -> Bool:
    """The number that stands for a phase is one of the seven."""
    return state[agent].phase <= Phase.CANCELLED


@always
def only_over_returns_are_held(state: State, agent: Node) -> Bool:
    """A held agent can return more than its slice, under a rule that may refuse that."""
    it = agent.figures
    over_returns = it.has_parent & (it.returns_most > it.slice)
    refusable = not_(state.world.rule("over-return", "accept"))
    return implies(state[agent].held, over_returns & refusable)


@always
def failing_takes_the_trait(state: State, agent: Node) -> Bool:
    """No agent is failed in a tree where none may fail."""
    return implies(state[agent].failed, state.world.traits["failure"])


@always
def cancelling_takes_may_cancel(state: State, agent: Node) -> Bool:
    """Only an agent with `may_cancel` is cancelled."""
    return implies(state[agent].phase == Phase.CANCELLED, agent.figures.may_cancel)


@always
def live_and_done_agents_have_started(state: State, agent: Node) -> Bool:
    """An agent that is live or done has been spawned."""
    me = state[agent]
    return implies(me.live | me.done, me.starts >= 1)


@always
def nothing_refused_leaves_no_mark(state: State, agent: Node) -> Bool:
    """Where no event is ever refused, no agent records a refusal."""
    me = state[agent]
    marked = me.deferred | me.unjoined | me.unpaid | me.held | (me.shortfall > 0)
    marked |= me.stage == Stage.HALTED
    return implies(state.world.premises["never-refused"], not_(marked))


@summable(live, unsettled, begun)
def live_agents_are_unsettled_and_begun(_: World, live: Int, unsettled: Int, begun: Int) -> Bool:
    """Each live agent also counts as unsettled, and as begun."""
    return all_of(live >= 0, live <= unsettled, live <= begun)


@always
def children_start_after_their_parent(state: State, agent: Node) -> Bool:
    """The children of a waiting agent are waiting."""
    return implies(state[agent].waiting, not_(state.some("children", agent, begun)))


@always
def children_settle_before_a_join_or_return(state: State, agent: Node) -> Bool:
    """The children of an agent that has joined, or whose result is held, are settled."""
    me = state[agent]
    return implies(me.joined | me.held, not_(state.some("children", agent, unsettled)))


@always
def children_end_first(state: State, agent: Node) -> Bool:
    """Only a live agent has live children, unless cancelling it may leave orphans."""
    me = state[agent]
    orphaning = (me.phase == Phase.CANCELLED) & orphans(state.world)
    return implies(not_(me.live | orphaning), not_(state.some("children", agent, live)))


@always
def live_children_are_counted(state: State, agent: Node) -> Bool:
    """An agent's `live_children` is the number of its children that are live."""
    return state[agent].live_children == state.sum("children", agent, live)


@always
def held_agents_tried_their_join(state: State, agent: Node) -> Bool:
    """If a held agent's join is still due, it was refused."""
    me = state[agent]
    return implies(me.held & join_due(me), me.unjoined | (me.stage == Stage.HALTED))


@always
def joins_were_due(state: State, agent: Node) -> Bool:
    """An agent that has joined had synthesis to do, or results to read."""
    me = state[agent]
    return implies(me.joined, (me.figures.synthesis > 0) | (me.received > 0))
