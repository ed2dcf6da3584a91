"""Loops: the trigger at which a compacting agent never overflows, and when compacting helps.

With the current count a call sends at most one token less than the trigger. The count of the last
call misses the tool results that came after it. Each call of `lag` costs one whole turn more. An
`estimate` only moves the trigger, which is here in true tokens. `loop_designs.py` has examples.
"""

from collections.abc import Callable

from budgetproof.claims import (
    NONE,
    OCCUPANCY,
    Bool,
    Bounds,
    Figures,
    Int,
    Node,
    Record,
    Ref,
    Stage,
    State,
    Step,
    World,
    all_of,
    always,
    compaction_helps,
    each_step,
    implies,
    ite,
    larger,
    not_,
    refuted,
    room_for,
    smaller,
    summable,
    theorem,
    when,
)
from budgetproof.claims.measures import history, occupancy

ONE_AGENT = Bounds(agents=1, items=0)


def largest_result(agent: Record) -> Int:
    return agent.figures.returns_most


def largest_result_so_far(agent: Record) -> Int:
    return when(agent.done, agent.figures.returns_most)


def one_turn(it: Figures) -> Int:
    return it.output_most + it.tool_results_most


def before_first_call(it: Figures) -> Int:
    return it.overhead + it.work_most + it.read_tokens + it.handle_tokens


def most_kept(it: Figures, results: Int) -> Int:
    """By a compaction, with the overhead, if its children can return `results` in all."""
    last_turn = larger(it.overhead + one_turn(it), before_first_call(it)) + results
    return larger(it.overhead + it.keep, when(it.keeps_last_turn, last_turn))


def after_compaction(it: Figures, results: Int) -> Int:
    return most_kept(it, results) + smaller(it.summary_most, it.summary_cap)


def sent_in_time(it: Figures, results: Int, trigger: Int) -> Int:
    """The most that a turn's call sends before any compaction is put off."""
    uncounted = larger(trigger - 1 + it.tool_results_most, before_first_call(it)) + results
    counted = larger(trigger - 1, when(it.lag > 0, before_first_call(it)))
    return larger(ite(it.counts_last_call, uncounted, counted), after_compaction(it, results))


def most_sent(it: Figures, results: Int, trigger: Int) -> Int:
    """By any turn's call. With `on_overflow`, one that would not fit is not made."""
    late = sent_in_time(it, results, trigger) + it.lag * one_turn(it) + when(it.lag > 0, results)
    fits = larger(it.window - room_for(it, it.max_output), after_compaction(it, results))
    return ite(it.on_overflow & it.has_window, smaller(late, fits), late)


def most_summarised(it: Figures, results: Int, trigger: Int) -> Int:
    """What the summariser is sent: the largest call, and all that one more turn adds."""
    whole = larger(most_sent(it, results, trigger) + one_turn(it), before_first_call(it)) + results
    return ite(it.has_sends, smaller(whole, it.sends), whole)


def summariser_needs(it: Figures, results: Int, trigger: Int) -> Int:
    held = larger(most_summarised(it, results, trigger), most_kept(it, results))
    return held + room_for(it, it.summary_cap)


def is_safe(state: State, agent: Ref, trigger: Int) -> Bool:
    """The condition: both kinds of call fit the window, with the room for what they generate."""
    it, results = agent.figures, state.sum("children", agent, largest_result)
    return all_of(
        most_sent(it, results, trigger) + room_for(it, it.max_output) <= it.window,
        summariser_needs(it, results, trigger) <= it.window,
    )


def _compacts(it: Figures) -> Bool:
    """What a fork starts with is not among its own figures."""
    return it.loops & it.has_compact_at & not_(it.inherits)


def _calls_fit(state: State, agent: Node, trigger: Int) -> Bool:
    calling = _compacts(agent.figures) & state[agent].flying
    return implies(calling & is_safe(state, agent, trigger), OCCUPANCY.fits_window(state, agent))


@always
def a_safe_trigger_keeps_calls_in_the_window(state: State, agent: Node) -> Bool:
    """If an agent's trigger meets the condition, each of its calls fits its window."""
    return _calls_fit(state, agent, agent.figures.compact_at)


@always
def one_token_higher_is_safe_too(state: State, agent: Node) -> Bool:
    return _calls_fit(state, agent, agent.figures.compact_at - 1)


@summable(largest_result_so_far, largest_result, over=("children",))
def each_child_returns_once(_: World, so_far: Int, in_all: Int) -> Bool:
    """Done children are some of all the children."""
    return (so_far >= 0) & (so_far <= in_all)


@always
def results_are_within_their_range(state: State, agent: Node) -> Bool:
    """An agent holds at most the largest result of each done child."""
    return state[agent].received <= state.sum("children", agent, largest_result_so_far)


@always
def the_history_is_at_most_one_turn_past_a_call(state: State, agent: Node) -> Bool:
    """Between calls, the history is at most the largest call and what has come since."""
    me, it = state[agent], agent.figures
    answered = most_sent(it, state.sum("children", agent, largest_result), it.compact_at)
    answered += it.output_most
    landed = state.sum("children", agent, largest_result_so_far)

    def since(call: Int) -> Bool:
        tooled = larger(call + it.tool_results_most, before_first_call(it))
        return implies(me.stage == Stage.CALLED, history(me) <= call + landed) & implies(
            me.stage == Stage.TOOLED, history(me) <= tooled + landed
        )

    return implies(
        _compacts(it) & me.live & not_(me.flying),
        all_of(since(answered), since(me.seen), since(me.cached + it.output_most)),
    )


@always
def each_late_call_adds_one_turn(state: State, agent: Node) -> Bool:
    """Its children's results aside, the history grows by one turn for each call that is late."""
    me, it = state[agent], agent.figures
    in_time = sent_in_time(it, state.sum("children", agent, largest_result), it.compact_at)
    sent, own = in_time + me.late * one_turn(it), history(me) - me.received
    called = own <= sent + when(not_(me.flying), it.output_most)
    tooled = own <= larger(sent + one_turn(it), before_first_call(it))
    grown = implies(me.stage == Stage.CALLED, called) & implies(me.stage == Stage.TOOLED, tooled)
    kept = most_kept(it, state.sum("children", agent, largest_result))
    summary = when(not_(me.flying), smaller(it.summary_most, it.summary_cap))
    compacted = implies(
        me.running & (me.stage == Stage.COMPACTED), (me.late == 0) & (history(me) <= kept + summary)
    )
    return implies(_compacts(it) & me.live, grown & compacted)


@always
def late_calls_are_within_the_lag(state: State, agent: Node) -> Bool:
    """So far they have added no more than all of them can, with a turn to spare if one is left."""
    me, it = state[agent], agent.figures
    spare = when(me.late < it.lag, one_turn(it))
    return (me.late <= it.lag) & (me.late * one_turn(it) + spare <= it.lag * one_turn(it))


@always
def calls_send_no_more_than_foreseen(state: State, agent: Node) -> Bool:
    """A call in flight is within `most_sent`, or the summariser's within `most_summarised`."""
    me, it = state[agent], agent.figures
    figures = it, state.sum("children", agent, largest_result), it.compact_at
    turn = (history(me) <= most_sent(*figures)) & (me.room == room_for(it, it.max_output))
    fits = ite(me.stage == Stage.COMPACTED, occupancy(me) <= summariser_needs(*figures), turn)
    return implies(_compacts(it) & me.flying, fits)


LEMMAS = (
    each_child_returns_once,
    results_are_within_their_range,
    the_history_is_at_most_one_turn_past_a_call,
    each_late_call_adds_one_turn,
    late_calls_are_within_the_lag,
    calls_send_no_more_than_foreseen,
    a_safe_trigger_keeps_calls_in_the_window,
)


@each_step("call")
def a_later_call_just_fits(step: Step) -> Bool:
    agent, state = step.move.agent, step.attempt
    me, it = state[agent], agent.figures
    full = it.has_window & (occupancy(me) == it.window) & (me.transcript > 0) & (me.calls > 1)
    return all_of(step.accepted, _compacts(it), is_safe(state, agent, it.compact_at), full)


def is_plain(agent: Figures) -> Bool:
    return (agent.lag == 0) & not_(agent.keeps_last_turn | agent.on_overflow)


def lags_by_one(agent: Figures) -> Bool:
    return (agent.lag == 1) & (one_turn(agent) > 0)


def keeps_its_last_turn(agent: Figures) -> Bool:
    return agent.keeps_last_turn & (agent.lag == 0)


def compacts_on_overflow(agent: Figures) -> Bool:
    return agent.on_overflow & (agent.lag == 0)


def counts_now(agent: Figures) -> Bool:
    return not_(agent.counts_last_call)


def counts_the_last_call(agent: Figures) -> Bool:
    return agent.counts_last_call


@theorem(
    holds=a_safe_trigger_keeps_calls_in_the_window,
    lemmas=LEMMAS,
    witness=a_later_call_just_fits,
    rules=NONE,
    given=[counts_now],
    bounds=ONE_AGENT,
)
def a_safe_trigger_on_the_current_count_never_overflows() -> None:
    """With no rule at all, a call fits if the trigger leaves room for its output, and the
    summariser has room for one turn more."""


@theorem(
    holds=a_safe_trigger_keeps_calls_in_the_window,
    lemmas=LEMMAS,
    witness=a_later_call_just_fits,
    rules=NONE,
    given=[counts_the_last_call],
    bounds=ONE_AGENT,
)
def a_safe_trigger_on_a_stale_count_never_overflows() -> None:
    """The trigger must also leave room for the tool results and children's results of one turn."""


def _one_token_higher(*given: Callable[[Figures], Bool]) -> Callable[[Callable[[], None]], object]:
    return refuted(
        breaks=one_token_higher_is_safe_too,
        rules=NONE,
        traits=["loops"],
        given=given,
        bounds=ONE_AGENT,
    )


@_one_token_higher(counts_now, is_plain)
def the_condition_on_the_current_count_is_exact() -> None:
    """A trigger that is one token above a safe one can overflow."""


@_one_token_higher(counts_the_last_call, is_plain)
def the_condition_on_a_stale_count_is_exact() -> None:
    """A trigger that is one token above a safe one can overflow."""


@_one_token_higher(counts_now, lags_by_one)
def the_condition_with_a_lag_is_exact() -> None:
    """A trigger that is one token above a safe one can overflow in the call that is late."""


@_one_token_higher(counts_now, keeps_its_last_turn)
def the_condition_with_the_last_turn_kept_is_exact() -> None:
    """A trigger that is one token above a safe one can overflow."""


@_one_token_higher(counts_now, compacts_on_overflow)
def the_condition_with_compaction_on_overflow_is_exact() -> None:
    """A trigger that is one token above a safe one can overflow the summariser's call."""


def compacts_to_below_its_trigger(agent: Figures) -> Bool:
    return implies(
        agent.has_compact_at,
        (after_compaction(agent, 0) < agent.compact_at - agent.early) & not_(agent.keeps_last_turn),
    )


def compacts_to_its_trigger_at_most(agent: Figures) -> Bool:
    at_most = after_compaction(agent, 0) <= agent.compact_at
    return implies(agent.has_compact_at, at_most & (agent.early == 0) & not_(agent.keeps_last_turn))


@each_step("answer")
def a_compaction_ends_just_below_the_trigger(step: Step) -> Bool:
    me = step.attempt[step.move.agent]
    just_below = history(me) == me.figures.compact_at - 1
    return all_of(me.stage == Stage.COMPACTED, just_below, step.move.tokens > 0)


@theorem(
    holds=compaction_helps,
    witness=a_compaction_ends_just_below_the_trigger,
    rules=NONE,
    given=[compacts_to_below_its_trigger],
    bounds=ONE_AGENT,
)
def compaction_helps_if_what_stays_is_below_the_trigger() -> None:
    """What stays is the overhead, `keep` and the longest summary."""


@refuted(
    breaks=compaction_helps,
    rules=NONE,
    traits=["loops"],
    given=[compacts_to_its_trigger_at_most],
    bounds=ONE_AGENT,
)
def the_condition_for_compaction_to_help_is_exact() -> None:
    """If what stays can equal the trigger, the next turn compacts again."""
