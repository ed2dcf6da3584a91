"""What the proof assumes of the model's state before a step. It proves each of these as well."""

from typing import Any

from budgetproof.semantics.properties import always
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.terms import Bool, BoolTerm, all_of, implies, not_, total, when
from budgetproof.vocabulary import Phase, Stage


@always
def phase_and_stage_have_names(state: State, agent: Node) -> Bool:
    me = state[agent]
    phase = (me.phase >= min(Phase)) & (me.phase <= max(Phase))
    return phase & (me.stage >= min(Stage)) & (me.stage <= max(Stage))


@always
def amounts_are_not_negative(state: State, agent: Node) -> Bool:
    values: list[Any] = [value for _, value in state[agent].entries(state.scene.items)]
    return all_of(*(value >= 0 for value in values if not isinstance(value, bool | BoolTerm)))


@always
def debits_cover_the_loop(state: State, agent: Node) -> Bool:
    me = state[agent]
    return implies(me.live, me.debits >= me.transcript + me.room)


@always
def a_call_is_reserved(state: State, agent: Node) -> Bool:
    me = state[agent]
    return implies(state.world.rule("call-check", "reserve"), me.reserved >= me.maximum)


@always
def starts_are_burned(state: State, agent: Node) -> Bool:
    return state[agent].burned == state[agent].starts


@always
def a_waiting_agent_has_done_nothing(state: State, agent: Node) -> Bool:
    """It may have been refused, and that is all."""
    items = state.scene.items
    initial: dict[str, Any] = dict(State.initial(state.scene)[agent].entries(items))
    same = (now == initial[name] for name, now in state[agent].entries(items) if name != "deferred")
    return implies(state[agent].waiting, all_of(*same))


@always
def a_live_or_done_agent_has_started(state: State, agent: Node) -> Bool:
    me = state[agent]
    return implies(me.live | me.done, me.starts >= 1)


@always
def the_parent_started_first(state: State, agent: Node) -> Bool:
    late = agent.figures.has_parent & (state[agent.parent].starts == 0)
    return implies(late, state[agent].waiting)


@always
def live_children_are_counted(state: State, agent: Node) -> Bool:
    live = (when(state[child].live) for child in agent.groups["children"].members)
    return state[agent].live_children == total(live)


@always
def the_root_is_never_held(state: State, agent: Node) -> Bool:
    return implies(state[agent].held, agent.figures.has_parent)


@always
def only_a_done_agent_is_ok(state: State, agent: Node) -> Bool:
    return implies(state[agent].ok, state[agent].done)


@always
def only_a_dropped_agent_is_stranded(state: State, agent: Node) -> Bool:
    return implies(state[agent].stranded, state[agent].phase == Phase.DROPPED)


@always
def a_held_or_done_agent_has_no_live_child(state: State, agent: Node) -> Bool:
    me = state[agent]
    return implies(me.held | me.done, me.live_children == 0)


@always
def only_a_running_agent_has_a_call(state: State, agent: Node) -> Bool:
    me = state[agent]
    nothing_held = (me.maximum == 0) & (me.sent == 0) & (me.room == 0)
    return implies(me.flying, me.running) & implies(not_(me.flying), nothing_held)


@always
def only_a_looping_agent_leaves_opening(state: State, agent: Node) -> Bool:
    me = state[agent]
    return agent.figures.loops | ((me.stage == Stage.OPENING) & not_(me.unread))


@always
def an_opening_agent_has_no_history(state: State, agent: Node) -> Bool:
    me = state[agent]
    amounts = (me.transcript, me.sent, me.room, me.seen, me.cached)
    return implies(me.stage == Stage.OPENING, all_of(*(amount == 0 for amount in amounts)))


@always
def results_are_charged_as_received(state: State, agent: Node) -> Bool:
    return implies(state[agent].live, state[agent].results == state[agent].received)


@always
def nothing_is_kept_without_its_rule(state: State, agent: Node) -> Bool:
    me, rule = state[agent], state.world.rule
    awaited = rule("reserve-children") | (me.awaited == 0)
    return awaited & (rule("reserve-calls") | (me.earmarked == 0))


@always
def no_call_is_planned_without_its_rule(state: State, agent: Node) -> Bool:
    me, rule = state[agent], state.world.rule
    unplanned = (me.planned == 0) & (me.kept_back == 0)
    return rule("end-on-refusal") | rule("reserve-last-call") | unplanned


@always
def totals_are_not_passed(state: State, agent: Node) -> Bool:
    me, figures = state[agent], agent.figures
    output = when(figures.has_total_output, figures.total_output)
    tool_results = when(figures.has_total_tool_results, figures.total_tool_results)
    return (me.generated <= output) & (me.fetched <= tool_results)


INVARIANTS = (
    phase_and_stage_have_names,
    amounts_are_not_negative,
    debits_cover_the_loop,
    a_call_is_reserved,
    starts_are_burned,
    a_waiting_agent_has_done_nothing,
    a_live_or_done_agent_has_started,
    the_parent_started_first,
    live_children_are_counted,
    the_root_is_never_held,
    only_a_done_agent_is_ok,
    only_a_dropped_agent_is_stranded,
    a_held_or_done_agent_has_no_live_child,
    only_a_running_agent_has_a_call,
    only_a_looping_agent_leaves_opening,
    an_opening_agent_has_no_history,
    results_are_charged_as_received,
    nothing_is_kept_without_its_rule,
    no_call_is_planned_without_its_rule,
    totals_are_not_passed,
)
