"""Lemmas about one agent and its children, which hold under any rules."""

from budgetproof.proving.conditions import all_draws_debited, credits, orphans, releases
from budgetproof.proving.lemmas import Stages, summable
from budgetproof.semantics.properties import always
from budgetproof.semantics.reassembly import join_due
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.sums import begun, live, unsettled, used
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, IntTerm, all_of, implies, not_, when
from budgetproof.vocabulary import Phase


@always
def nothing_is_negative(state: State, agent: Node) -> Bool:
    values = (value for _, value in state[agent].entries([]))
    return all_of(*(value >= 0 for value in values if isinstance(value, int | IntTerm)))


@always
def waiting_agents_are_untouched(state: State, agent: Node) -> Bool:
    me, items = state[agent], state.scene.items
    fresh = dict(AgentState(me.figures).entries(items))
    same = (value == fresh[name] for name, value in me.entries(items) if name != "deferred")  # type: ignore[operator]
    return implies(me.waiting, all_of(*same))


@always
def agents_hold_only_what_they_read(state: State, agent: Node) -> Bool:
    me, it = state[agent], agent.figures
    return all_of(
        *(implies(has, it.reads.get(item, False)) for item, has in me.holds.items()),
        *(
            implies(has, it.reads.get(item, False) & item.has_handle)
            for item, has in me.handles.items()
        ),
        me.other_items <= it.other_reads,
        me.other_handles <= it.other_handles,
        me.work <= it.work_most,
    )


@always
def phases_have_causes(state: State, agent: Node) -> Bool:
    me, it, world = state[agent], agent.figures, state.world
    over_returns = it.has_parent & (it.returns_most > it.slice)
    return all_of(
        me.phase <= Phase.CANCELLED,
        implies(me.held, over_returns & not_(world.rule("over-return", "accept"))),
        implies(me.failed, world.traits["failure"]),
        implies(me.phase == Phase.CANCELLED, it.may_cancel),
        implies(me.flying, me.running & (me.calls >= 1)),
        me.calls <= it.calls_most,
        implies(me.live | me.done, me.starts >= 1),
        me.burned == me.starts,
        implies(me.starved, me.shortfall > 0),
    )


@always
def promises_follow_the_rules(state: State, agent: Node) -> Bool:
    me, it, rule = state[agent], agent.figures, state.world.rule
    booked = all_of(
        me.results == me.received,
        me.grant == when(rule("admit-by-floor") & not_(me.joined), it.floor),
        me.reserve == when(rule("reserve-synthesis") & not_(me.joined), it.synthesis),
        me.slot == when(rule("reserve-synthesis") & it.has_parent, it.slice),
    )
    released = all_of(*(n == 0 for n in (me.debits, me.results, me.grant, me.reserve, me.slot)))
    leaks = (me.phase == Phase.CANCELLED) & not_(rule("release-on-cancel"))
    return implies(me.live | leaks, booked) & implies(not_(me.live | leaks), released)


@always
def debits_follow_use(state: State, agent: Node) -> Bool:
    me, it, world = state[agent], agent.figures, state.world
    stored = when(not_(it.has_parent | world.rule("charge-on-materialize")), state.scene.stored)
    last_used = used(me.but(phase=Phase.RUNNING))
    free = when(not_(world.rule("charge-on-materialize")), me.item_tokens)
    return implies(all_draws_debited(world) & me.live, me.debits >= last_used) & implies(
        credits(world), me.debits <= last_used - free + stored
    )


@always
def calls_are_counted(state: State, agent: Node) -> Bool:
    me, it, world = state[agent], agent.figures, state.world
    owed = when(me.flying & world.rule("call-check", "reserve"), it.call_cost_most)
    remembered = world.rule("refund-unspent-only") | not_(me.ended & it.has_parent)
    return all_of(
        me.reserved >= owed,
        implies(releases(world) | not_(world.rule("call-check", "reserve")), me.reserved == owed),
        me.settled <= me.billed,
        implies(remembered, me.settled == me.billed),
        implies((it.calls_most == 0) | (it.call_cost_most == 0), me.billed + me.reserved == 0),
    )


@summable(live, unsettled, begun)
def live_agents_are_unsettled(_: World, live: Int, unsettled: Int, begun: Int) -> Bool:
    return all_of(live >= 0, live <= unsettled, live <= begun)


@always
def children_end_first(state: State, agent: Node) -> Bool:
    me = state[agent]
    orphaning = (me.phase == Phase.CANCELLED) & orphans(state.world)
    return all_of(
        implies(me.waiting, not_(state.some("children", agent, begun))),
        implies(me.joined | me.held, not_(state.some("children", agent, unsettled))),
        implies(not_(me.live | orphaning), not_(state.some("children", agent, live))),
        implies(me.held & join_due(me), me.unjoined),
        implies(me.joined, (me.figures.synthesis > 0) | (me.received > 0)),
    )


STAGES: Stages = [
    [
        nothing_is_negative,
        waiting_agents_are_untouched,
        agents_hold_only_what_they_read,
        phases_have_causes,
        promises_follow_the_rules,
        debits_follow_use,
        calls_are_counted,
        live_agents_are_unsettled,
        children_end_first,
    ]
]
