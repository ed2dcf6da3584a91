"""Where a looping agent is in its turn, and what its calls cost. Several events read these."""

from functools import cache

from budgetproof.semantics.figures import Figures
from budgetproof.semantics.record import AgentState, Counts
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.sums import history, unsettled
from budgetproof.terms import Bool, Int, all_of, implies, ite, larger, not_, smaller, when
from budgetproof.vocabulary import Stage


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


def most_generated(agent: AgentState) -> Int:
    """By the call in flight."""
    return ite(
        agent.stage == Stage.COMPACTED, agent.figures.summary_most, agent.figures.output_most
    )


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


def must_compact(agent: AgentState) -> Bool:
    figures = agent.figures
    count = ite(figures.counts_last_call, agent.seen, history(agent))
    return figures.has_compact_at & (agent.stage != Stage.COMPACTED) & (count >= figures.compact_at)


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
        implies(me.stage == Stage.CALLED, (figures.tool_results_least == 0) | (me.shortfall > 0)),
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
