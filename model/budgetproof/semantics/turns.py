"""Where a looping agent is in its turn, and what its calls cost. Several events read these."""

from functools import cache

from budgetproof.semantics.figures import Figures
from budgetproof.semantics.record import AgentState, Counts
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.sums import history, unsettled
from budgetproof.terms import Bool, Int, all_of, implies, ite, larger, not_, smaller, when
from budgetproof.vocabulary import Stage

_PRICED = ("input", "cached", "output")


def price(agent: AgentState, generated: Int, cost: Int | None = None) -> Int:
    """What its call in flight costs if it generates so many tokens, unless a `cost` is named."""
    if cost is not None:
        return cost
    figures, cached = agent.figures, smaller(agent.cached, agent.sent)

    def at(prefix: str) -> Int:
        tokens = {"cached": cached, "input": agent.sent - cached, "output": generated}
        return sum(getattr(figures, f"{prefix}{x}_price") * n for x, n in tokens.items())

    long = figures.has_tier & (agent.sent > figures.tier)
    return figures.call_fee + ite(long, at("long_"), at(""))


def cheapest_price(agent: AgentState, generated: Int) -> Int:
    """What that call costs with every discount."""
    figures = agent.figures
    tokens = agent.sent * figures.least_input_price + generated * figures.least_output_price
    return figures.call_fee + tokens


def room_for(figures: Figures, most_output: Int) -> Int:
    """The space that a call holds in its window for what it generates."""
    return larger(most_output, figures.least_room)


def reading_price(figures: Figures, sent: Int) -> Int:
    """The most that the next call can cost if it sends up to so much, with nothing cached."""
    cap = larger(figures.max_output, when(figures.has_compact_at, figures.summary_cap))

    def at(prefix: str) -> Int:
        fresh, cached, output = (getattr(figures, f"{prefix}{x}_price") for x in _PRICED)
        amount: Int = larger(fresh, cached) * sent + output * cap
        return amount

    long = figures.has_tier & (sent > figures.tier)
    return figures.call_fee + ite(long, larger(at("long_"), at("")), at(""))


def cap_of(agent: AgentState) -> Int:
    """The most that the call in flight is allowed to generate."""
    figures = agent.figures
    return ite(agent.stage == Stage.COMPACTED, figures.summary_cap, figures.max_output)


def output_needed(agent: AgentState) -> tuple[Int, Int]:
    """The least and the most that the call in flight needs to generate, whatever its cap."""
    it, compacting = agent.figures, agent.stage == Stage.COMPACTED
    least, most = (
        _within(it.has_total_output, it.total_output - agent.generated, each)
        for each in (it.output_least, it.output_most)
    )
    return ite(compacting, it.summary_least, least), ite(compacting, it.summary_most, most)


def most_generated(agent: AgentState) -> Int:
    """By the call in flight."""
    return smaller(output_needed(agent)[1], cap_of(agent))


def tool_results_due(agent: AgentState) -> tuple[Int, Int]:
    """The least and the most that its tools add in this turn."""
    it = agent.figures
    limited, left = it.has_total_tool_results, it.total_tool_results - agent.fetched
    return _within(limited, left, it.tool_results_least), _within(
        limited, left, it.tool_results_most
    )


def _within(has_total: Bool, left: Int, amount: Int) -> Int:
    return ite(has_total, smaller(amount, left), amount)


def has_done_its_work(agent: AgentState) -> Bool:
    figures = agent.figures
    whole = (agent.work >= figures.work_least) & (agent.item_tokens >= figures.read_tokens)
    rested = (agent.stage == Stage.CALLED) | (agent.stage == Stage.HALTED)
    return ite(
        figures.loops & (agent.stage != Stage.OPENING), rested, whole | (agent.shortfall > 0)
    )


def may_take_in(agent: AgentState) -> Bool:
    """A looping agent takes in its work and its items only before its first call."""
    return implies(agent.figures.loops, agent.stage == Stage.OPENING)


def between_calls(agent: AgentState) -> Bool:
    return all_of(
        (agent.stage == Stage.CALLED) | (agent.stage == Stage.TOOLED),
        not_(agent.flying),
        agent.calls >= 1,
        agent.calls < agent.figures.calls_most,
    )


def can_take_a_result(agent: AgentState) -> Bool:
    busy = agent.flying | (agent.running & (agent.stage == Stage.COMPACTED))
    return not_(agent.figures.loops & busy)


def earliest_trigger(figures: Figures) -> Int:
    """The least count that it may take for `compact_at`."""
    return figures.compact_at - figures.early


def count_of(agent: AgentState) -> Int:
    return ite(agent.figures.counts_last_call, agent.seen, history(agent))


def would_overflow(figures: Figures, sent: Int) -> Bool:
    """Whether it compacts because a turn's call that sends so much would not fit."""
    needs = sent + room_for(figures, figures.max_output)
    return figures.on_overflow & figures.has_window & (needs > figures.window)


def must_compact(agent: AgentState) -> Bool:
    it = agent.figures
    due = (count_of(agent) >= it.compact_at) & ((it.lag == 0) | (agent.late >= it.lag))
    return _can_compact(agent) & (due | would_overflow(it, history(agent)))


def may_compact(agent: AgentState) -> Bool:
    it = agent.figures
    due = count_of(agent) >= earliest_trigger(it)
    return _can_compact(agent) & (due | would_overflow(it, history(agent)))


def puts_off(agent: AgentState) -> Bool:
    """Whether a call that began now would count towards its `lag`."""
    it = agent.figures
    return _can_compact(agent) & (it.lag > 0) & (count_of(agent) >= it.compact_at)


def _can_compact(agent: AgentState) -> Bool:
    return agent.figures.has_compact_at & (agent.stage != Stage.COMPACTED)


def must_keep(agent: AgentState) -> Int:
    """With `keeps_last_turn`, all that has joined its history since its last call began."""
    it = agent.figures
    return when(it.keeps_last_turn, history(agent) - larger(agent.cached, it.overhead))


def awaited(agent: AgentState) -> Int:
    """1 for a child that its parent waits for before its next call."""
    return when(agent.live & agent.figures.has_per_turn)


@cache
def still_to_start(role: str) -> Local:
    """1 for a mandatory child of that role that is waiting."""

    def measure(agent: AgentState) -> Int:
        return when((agent.figures.wave == role) & agent.waiting & not_(agent.figures.optional))

    measure.__name__ = "still_to_start"
    return measure


@cache
def in_wave(role: str, phase: str) -> Local:
    """1 for a child of that role that is `live`, or that is `done`."""

    def measure(agent: AgentState) -> Int:
        return when((agent.figures.wave == role) & getattr(agent, phase))

    measure.__name__ = f"{phase}_in_wave"
    return measure


def ready(state: State, agent: Ref) -> Bool:
    """Whether a looping agent can begin a turn."""
    me, figures = state[agent], agent.figures
    calls_left = figures.calls_most - me.calls - 1

    def keeps_pace(node: Node) -> Bool:
        return all_of(
            *(
                state.sum("children", node, still_to_start(role)) <= per_turn * calls_left
                for role, per_turn in node.figures.waves.items()
            )
        )

    return figures.loops is not False and all_of(
        figures.loops,
        me.stage != Stage.HALTED,
        calls_left >= 0,
        implies(me.stage == Stage.OPENING, has_done_its_work(me)),
        implies(me.stage == Stage.CALLED, (tool_results_due(me)[0] == 0) | (me.shortfall > 0)),
        implies(calls_left == 0, not_(state.some("children", agent, unsettled))),
        not_(state.some("children", agent, awaited)),
        not_(agent.test(lambda node: not_(keeps_pace(node)))),
    )


def may_start(state: State, child: Ref) -> Bool:
    """Whether its parent's loop, if there is one, lets a child start now."""

    def wave_is_full(node: Node) -> Bool:
        wave = node.figures.wave
        return wave is not None and state[node.parent].started[wave] >= node.figures.per_turn

    parent = state[child.parent]
    return implies(parent.figures.loops, between_calls(parent) & not_(child.test(wave_is_full)))


def count_start(state: State, child: Ref) -> State:
    """The state with a child counted in its wave."""
    for test, node in child.options:
        if (wave := node.figures.wave) is not None:
            started = state[node.parent].started
            counts = Counts(started | {wave: started[wave] + 1})
            state = state.set(node.parent, only=test, started=counts)
    return state
