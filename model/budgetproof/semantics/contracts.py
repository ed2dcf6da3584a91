"""Contracts between layers: failure, the breaker, grading and the depth split."""

from functools import cache

from budgetproof.semantics.ending import end, lose
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.step import Step, SymbolicEvent, event
from budgetproof.semantics.sums import live
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, implies, larger, not_, smaller, when
from budgetproof.vocabulary import Phase, Stage


def burned(agent: AgentState) -> Int:
    return agent.burned


def spawned(agent: AgentState) -> Int:
    return when(agent.burned > 0)


def counts(world: World, stated: Bool) -> Bool:
    """Whether the breaker enforces a `repeats` or a `retries`."""
    return world.rule("breaker", "signature") | (world.rule("breaker", "fuel") & stated)


def may_repeat(state: State, agent: Ref) -> Bool:
    figures = agent.figures
    return implies(figures.has_task, state.sum("twins", agent, spawned) < figures.repeats)


@cache
def _begun_as(role: str) -> Local:
    def begun_again(agent: AgentState) -> Int:
        return when((agent.figures.rerun == role) & not_(agent.waiting))

    return begun_again


def may_rerun(state: State, child: Ref) -> Bool:
    """Whether its parent has restarted often enough to start one more of its role."""

    def too_soon(node: Node) -> Bool:
        if (role := node.figures.rerun) is None:
            return False
        allowed = node.figures.per_restart * (state[node.parent].starts - 1)
        return state.sum("children", node.parent, _begun_as(role)) >= allowed

    return not_(child.test(too_soon))


def within_fuel(state: State, agent: Ref) -> Bool:
    if agent.figures.has_fuel is False:
        return True
    count = state.subtree(agent, burned) - spawned(state[agent])
    return implies(agent.figures.has_fuel, count <= agent.figures.fuel)


def has_fuel(state: State, agent: Ref) -> Bool:
    """The fuel check."""
    return state.along_line(agent, lambda node: within_fuel(state, node))


@event
def fail(state: State, move: SymbolicEvent) -> Step:
    """Stop an agent until it is retried or dropped."""
    agent, me = move.agent, state[move.agent]
    noted = when(state.world.rule("isolate-failure"))
    after = state.set(agent, phase=Phase.FAILED).add(agent, losses=1, notes=noted)
    return Step(move, state, after).needs(me.idle).behaviour(me.figures.may_fail)


@event
def retry(state: State, move: SymbolicEvent) -> Step:
    """Restart a failed agent."""
    return _restart(state, move).needs(state[move.agent].failed)


@event
def redispatch(state: State, move: SymbolicEvent) -> Step:
    """Ask a held agent for another result."""
    return _restart(state, move).needs(state[move.agent].held)


@event
def drop(state: State, move: SymbolicEvent) -> Step:
    """Give an agent up."""
    agent, me, parent = move.agent, state[move.agent], state[move.agent.parent]
    climbs = me.failed & not_(state.world.rule("isolate-failure")) & parent.idle
    after = end(lose(state, agent), agent, Phase.DROPPED, ok=False).set(
        agent.parent, only=climbs, phase=Phase.FAILED
    )
    has_a_slot = not_(state.along_line(agent, lambda x: x.same(agent) | not_(x.figures.has_slots)))
    has_a_slot &= state.world.traits["slots"]  # It follows, but not of a line that is left open.
    keeps_it = me.failed & not_(state.world.rule("release-on-failure")) & has_a_slot
    after = after.set(agent, only=keeps_it, stranded=True)
    return (
        Step(move, state, after)
        .needs(
            me.waiting | me.held | me.failed,
            not_(state.some("children", agent, live)),
            implies(me.waiting & me.figures.has_parent, parent.live),
        )
        .behaviour(implies(me.waiting, not_(me.figures.optional)))
        .behaviour(implies(me.waiting, me.deferred | (parent.stage == Stage.HALTED)))
    )


@event
def grade(state: State, move: SymbolicEvent) -> Step:
    """Judge a result against a rubric."""
    agent, subject, scene = move.agent, move.subject, state.scene
    itself = agent.same(subject)
    after = state.set(agent, only=move.unresolved > 0, degraded=True)
    return (
        Step(move, state, after)
        .needs(state[agent].running, state[subject].done | itself)
        .behaviour(state.related(scene.grades, agent, subject) | (itself & agent.figures.graded))
        .refuse_unless("independent-grader", lambda: state.related(scene.siblings, agent, subject))
    )


def split(pool: Int, *, part: Int, whole: Int, fanout: Int, minimum: Int = 0) -> tuple[Int, Int]:
    """What a layer keeps and what each child gets, where `part ÷ whole` is keep × decay^depth."""
    kept = smaller(larger(pool * part // whole, minimum), pool)
    return kept, (pool - kept) // fanout


def _restart(state: State, move: SymbolicEvent) -> Step:
    agent, me = move.agent, state[move.agent]
    after = state.set(agent, phase=Phase.RUNNING, calls=0).add(agent, burned=1, starts=1)
    looped = me.stage != Stage.OPENING
    after = after.add(agent, only=looped, debits=0 - me.transcript).set(
        agent, only=looped, stage=Stage.TOOLED, transcript=0, seen=0, cached=0
    )
    after = after.set(agent, late=0, generated=0, fetched=0)
    return (
        Step(move, state, after)
        .refuse_unless(
            "breaker",
            lambda: me.burned - 1 < me.figures.retries,
            mode=("signature", "fuel"),
            only=counts(state.world, me.figures.states_retries),
        )
        .refuse_unless("breaker", lambda: has_fuel(after, agent), mode="fuel")
    )
