"""The ledger: bringing tokens into a window, and taking them out."""

from budgetproof.semantics.figures import ItemFigures, having
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import CHARGED, PROMISED, used
from budgetproof.semantics.turns import may_take_in
from budgetproof.terms import Bool, Int, larger, not_, when

DRAWS = ("work", "hydrate", "take-handle", "resolve", "tools")


@event
def work(state: State, move: SymbolicEvent) -> Step:
    """Add an agent's own work to its window."""
    me, tokens = state[move.agent], move.tokens
    filled = state.add(move.agent, work=tokens)
    return draw(state, move, filled, size=tokens, debit=tokens).behaviour(
        may_take_in(me), tokens >= 1, me.work + tokens <= me.figures.work_most
    )


@event
def hydrate(state: State, move: SymbolicEvent) -> Step:
    """Bring an item into an agent's window."""
    agent, item, me = move.agent, move.item, state[move.agent]
    debit = _charge(state, item)
    filled = state.set(agent, holds=having(me.holds, item, True)).charge(item)
    return (
        draw(state, move, filled, size=item.tokens, debit=debit)
        .needs(not_(me.holds.get(item, False)), not_(me.handles.get(item, False)))
        .behaviour(me.figures.reads.get(item, False), may_take_in(me))
    )


@event
def take_handle(state: State, move: SymbolicEvent) -> Step:
    """Bring a reference to an item into an agent's window."""
    item, me = move.item, state[move.agent]
    filled = state.set(move.agent, handles=having(me.handles, item, True))
    debit = when(state.world.rule("meter-handles"), item.handle)
    return (
        draw(state, move, filled, size=item.handle, debit=debit)
        .needs(not_(me.holds.get(item, False)), not_(me.handles.get(item, False)), item.has_handle)
        .behaviour(me.figures.reads.get(item, False), may_take_in(me))
    )


@event
def resolve(state: State, move: SymbolicEvent) -> Step:
    """Follow a handle, and bring in its item."""
    item, me, metered = move.item, state[move.agent], state.world.rule("meter-handles")
    filled = state.set(move.agent, holds=having(me.holds, item, True)).charge(item, only=metered)
    debit = when(metered, _charge(state, item))
    return (
        draw(state, move, filled, size=item.tokens, debit=debit)
        .needs(me.handles.get(item, False), not_(me.holds.get(item, False)))
        .behaviour(may_take_in(me))
    )


@event
def evict(state: State, move: SymbolicEvent) -> Step:
    """Take an item out of an agent's window."""
    item, me, rule = move.item, state[move.agent], state.world.rule
    credited = rule("record-eviction") & rule("charge-on-materialize") & rule("charge-each-window")
    after = state.set(
        move.agent,
        holds=having(me.holds, item, False),
        debits=larger(me.debits - when(credited, item.tokens), 0),
    )
    return (
        Step(move, state, after)
        .needs(me.working, me.holds.get(item, False))
        .behaviour(not_(me.figures.loops))
    )


@event
def turn(state: State, move: SymbolicEvent) -> Step:
    """Pass a turn boundary."""
    agent, me = move.agent, state[move.agent]
    checked = me.joined | not_(state.world.rule("conservation", "completion"))
    return (
        Step(move, state, state)
        .needs(me.running)
        .refuse_unless(
            "conservation",
            lambda: CHARGED.fits(state, agent),
            mode=("completion", "turn", "operation"),
            only=checked,
        )
    )


def within_floor(state: State, move: SymbolicEvent, size: Int) -> Bool:
    """Whether a draw would leave the agent's true use within its floor."""
    return used(state[move.agent]) + size <= move.agent.figures.floor


def _charge(state: State, item: ItemFigures) -> Int:
    rule = state.world.rule
    chargeable = rule("charge-each-window") | not_(state.charged.get(item, False))
    return when(rule("charge-on-materialize") & chargeable, item.tokens)


def draw(state: State, move: SymbolicEvent, filled: State, *, size: Int, debit: Int) -> Step:
    """What all draws share. `filled` is the state with the tokens in the window."""
    agent, me = move.agent, state[move.agent]
    shortfall = larger(me.shortfall - size, 0)
    after = filled.add(agent, debits=debit).set(
        agent, shortfall=shortfall, starved=me.starved & (shortfall > 0)
    )
    refused = state.set(
        agent,
        shortfall=larger(me.shortfall, size),
        starved=me.starved | within_floor(state, move, size),
    )
    step = Step(move, state, after, if_refused=refused, size=size).needs(me.working)
    return check_room(step, only=debit > 0)


def check_room(step: Step, *, only: Bool = True) -> Step:
    """The two checks of a draw."""
    agent, after = step.move.agent, step.attempt
    checked = after.world.rule("conservation", "operation") & only
    return step.refuse_unless(
        "conservation",
        lambda: CHARGED.fits(after, agent),
        mode="operation",
        only=checked,
        for_room=True,
    ).refuse_unless("guard-draws", lambda: PROMISED.fits(after, agent), only=checked, for_room=True)
