"""Handoffs: that unsound work is marked, and that every loss is reported."""

from budgetproof.kernel.ceilings import ceiling
from budgetproof.kernel.conditions import notices_cut_offs, orphans, runs_cleanly
from budgetproof.kernel.lemmas import summable
from budgetproof.semantics.admission import not_ok, unready, unsound_or_unready
from budgetproof.semantics.guarantees import is_a_leaf
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import begun, live, losses
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when
from budgetproof.vocabulary import Stage


def _waits(world: World) -> Bool:
    return implies(world.traits["inputs"], world.rule("wait-for-inputs"))


def _marks(world: World) -> Bool:
    told = world.rule("structured-handoff") & notices_cut_offs(world)
    return _waits(world) & told & world.premises["limits-hold-floors"]


def _stays_sound(world: World) -> Bool:
    premises = ("floors-honoured", "limits-hold-floors", "nothing-missed")
    return all_of(
        _waits(world), not_(world.traits["cut-offs"]), *(world.premises[each] for each in premises)
    )


def _reports_losses(world: World) -> Bool:
    noted = implies(world.traits["failure"], world.rule("isolate-failure")) & notices_cut_offs(
        world
    )
    return world.rule("structured-handoff") & noted & not_(orphans(world))


def reported(agent: AgentState) -> Int:
    return when(agent.ended, agent.notes)


@always
def starved_agents_have_a_shortfall(state: State, agent: Node) -> Bool:
    """An agent is starved only while it has a shortfall, or its loop is unpaid."""
    me = state[agent]
    return implies(me.starved, (me.shortfall > 0) | (me.figures.loops & me.unpaid))


@always
def inputs_come_first(state: State, agent: Node) -> Bool:
    """With `wait-for-inputs`, the inputs of a spawned agent are done."""
    started = _waits(state.world) & (state[agent].starts > 0)
    return implies(started, not_(state.some("inputs", agent, unready)))


@always
def unsound_work_is_degraded(state: State, agent: Node) -> Bool:
    """With waiting and structured handoffs, an unsound agent is degraded."""
    me = state[agent]
    return implies(_marks(state.world) & me.unsound, me.degraded)


@always
def unsound_results_are_not_ok(state: State, agent: Node) -> Bool:
    """With waiting and structured handoffs, an unsound result is not passed on as ok."""
    me = state[agent]
    return implies(_marks(state.world) & me.done & me.unsound, not_(me.ok))


@always
def honoured_floors_keep_work_sound(state: State, agent: Node) -> Bool:
    """If agents wait, all have their floors and none misses a child, none is unsound."""
    return implies(_stays_sound(state.world), not_(state[agent].unsound))


@always
def honoured_floors_starve_nobody(state: State, agent: Node) -> Bool:
    """If floors are honoured, no agent is starved or refused its join."""
    me = state[agent]
    return implies(state.world.premises["floors-honoured"], not_(me.starved | me.unjoined))


@always
def only_refusals_defer_or_halt(state: State, agent: Node) -> Bool:
    """If nobody is turned away, no mandatory agent is deferred and no parent is halted."""
    me = state[agent]
    halted = (me.stage == Stage.HALTED) & not_(is_a_leaf(agent))
    marked = (me.deferred & not_(me.figures.optional)) | halted
    return implies(state.world.premises["nobody-turned-away"], not_(marked))


@summable(begun, ceiling("agents"), over=("children",))
def only_parents_start_children(_: World, begun: Int, agents: Int) -> Bool:
    """No more agents have begun than there are."""
    return (begun >= 0) & (begun <= agents)


@summable(unready, not_ok, over=("inputs",))
def inputs_are_counted(_: World, unready: Int, not_ok: Int) -> Bool:
    """No count of inputs is negative."""
    return (unready >= 0) & (not_ok >= 0)


@summable(unready, not_ok, unsound_or_unready, over=("inputs",))
def unsound_inputs_are_not_ok(world: World, unready: Int, not_ok: Int, unsound: Int) -> Bool:
    """With waiting and structured handoffs, each unsound input is not done, or not ok."""
    return implies(_marks(world), unsound <= unready + not_ok)


@summable(unready, unsound_or_unready, over=("inputs",))
def done_inputs_are_sound(world: World, unready: Int, unsound: Int) -> Bool:
    """If agents wait and nothing makes them unsound, each input that is done is sound."""
    return implies(_stays_sound(world), unsound <= unready)


@always
def notes_are_losses_and_reports(state: State, agent: Node) -> Bool:
    """If losses are reported, an agent's notes are its own losses and its children's reports."""
    me, reports = state[agent], state.sum("children", agent, reported)
    return implies(_reports_losses(state.world), me.notes == me.losses + reports)


@summable(live, reported, Subtree(losses), over=("children",))
def reports_hold_every_loss(world: World, live: Int, reported: Int, losses: Int) -> Bool:
    """If losses are reported, agents that are not live have reported all in their subtrees."""
    return implies(_reports_losses(world) & (live == 0), reported == losses)


@always
def clean_runs_note_nothing(state: State, agent: Node) -> Bool:
    """Where nothing is refused, fails or is cancelled, no agent has a loss or a note."""
    me = state[agent]
    return implies(runs_cleanly(state.world), me.losses + me.notes == 0)


@summable(Subtree(losses), over=("children",))
def clean_subtrees_lose_nothing(world: World, losses: Int) -> Bool:
    """Where nothing is refused, fails or is cancelled, no subtree has a loss."""
    return implies(runs_cleanly(world), losses == 0)
