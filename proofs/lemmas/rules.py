"""What the rules keep true. Each lemma names the rules that it needs."""

from budgetproof.proving.conditions import (
    all_draws_debited,
    counts_spend,
    credits,
    keeps_promises,
    orphans,
    releases,
    runs_smoothly,
)
from budgetproof.proving.lemmas import Stages, summable
from budgetproof.semantics.admission import not_ok, unready, unsound_or_unready
from budgetproof.semantics.contracts import burned, within_fuel
from budgetproof.semantics.properties import always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.spend import committed, settled
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.sums import (
    PROMISED,
    billed,
    charged,
    due_or_slot,
    due_slot,
    exposure,
    live,
    losses,
    occupancy,
    promised_or_slot,
    slot,
    starts,
)
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, implies, not_, when


def _books_everything(world: World) -> Bool:
    return world.rule("admit-by-floor") & world.rule("reserve-synthesis")


@summable(occupancy, charged, promised_or_slot, due_or_slot, over=("below",))
def truth_books_and_promises_are_in_order(
    world: World, occupancy: Int, charged: Int, promised: Int, due: Int
) -> Bool:
    books_nothing = not_(world.rule("admit-by-floor") | world.rule("reserve-synthesis"))
    return all_of(
        occupancy >= 0,
        charged >= 0,
        charged <= promised,
        implies(all_draws_debited(world), occupancy <= charged),
        implies(credits(world) & releases(world), (charged <= occupancy) & (promised <= due)),
        implies(all_draws_debited(world) & _books_everything(world), due <= promised),
        implies(books_nothing, promised == charged),
    )


@summable(slot, due_slot, over=("children",))
def slots_are_due(world: World, slot: Int, due: Int) -> Bool:
    return all_of(
        slot >= 0,
        implies(releases(world), slot <= due),
        implies(world.rule("reserve-synthesis"), due <= slot),
        implies(not_(world.rule("reserve-synthesis")), slot == 0),
    )


@always
def promises_fit(state: State, agent: Node) -> Bool:
    fits = PROMISED.fits_window(state, agent) & PROMISED.fits_pool(state, agent)
    return implies(keeps_promises(state.world), fits)


def _waits(world: World) -> Bool:
    return implies(world.traits["inputs"], world.rule("wait-for-inputs"))


@always
def unsound_work_is_degraded(state: State, agent: Node) -> Bool:
    me, world = state[agent], state.world
    marked = implies(me.unsound, me.degraded) & implies(me.done & me.unsound, not_(me.ok))
    sound = not_(me.unsound | me.starved | me.unjoined)
    return implies(_waits(world) & world.rule("structured-handoff"), marked) & implies(
        _waits(world) & world.premises["floors-honoured"], sound
    )


@always
def inputs_come_first(state: State, agent: Node) -> Bool:
    started = _waits(state.world) & (state[agent].starts > 0)
    return implies(started, not_(state.some("inputs", agent, unready)))


@summable(unready, not_ok, unsound_or_unready, over=("inputs",))
def unsound_inputs_are_not_ok(world: World, unready: Int, not_ok: Int, unsound: Int) -> Bool:
    return all_of(
        unready >= 0,
        not_ok >= 0,
        implies(_waits(world) & world.rule("structured-handoff"), unsound <= unready + not_ok),
        implies(_waits(world) & world.premises["floors-honoured"], unsound <= unready),
    )


def _reports_losses(world: World) -> Bool:
    noted = implies(world.traits["failure"], world.rule("isolate-failure"))
    return world.rule("structured-handoff") & noted & not_(orphans(world))


def reported(agent: AgentState) -> Int:
    return when(agent.ended, agent.notes)


@always
def notes_are_losses_and_reports(state: State, agent: Node) -> Bool:
    me, world = state[agent], state.world
    untroubled = not_(me.deferred | me.unjoined | me.unpaid | me.held) & (me.shortfall == 0)
    return all_of(
        implies(
            _reports_losses(world), me.notes == me.losses + state.sum("children", agent, reported)
        ),
        implies(world.premises["never-refused"], untroubled),
        implies(runs_smoothly(world), me.losses + me.notes == 0),
    )


@summable(live, reported, Subtree(losses), over=("children",))
def reports_hold_every_loss(world: World, live: Int, reported: Int, losses: Int) -> Bool:
    return all_of(
        live >= 0,
        implies(_reports_losses(world) & (live == 0), reported == losses),
        implies(runs_smoothly(world), losses == 0),
    )


@summable(billed, exposure, settled, committed, burned, starts, over=("below",))
def counters_are_true(
    world: World, billed: Int, exposure: Int, settled: Int, committed: Int, burned: Int, starts: Int
) -> Bool:
    refunds = world.rule("refund-unspent-only")
    return all_of(
        settled >= 0,
        settled <= committed,
        settled <= billed,
        billed <= exposure,
        implies(refunds, settled == billed),
        implies(refunds & world.rule("call-check", "reserve"), exposure <= committed),
        implies(releases(world), committed <= exposure),
        burned == starts,
    )


@always
def commitments_fit(state: State, agent: Node) -> Bool:
    it, world = agent.figures, state.world
    reserves = world.rule("call-check", "reserve") & it.has_spend
    return all_of(
        implies(reserves, exposure(state[agent]) <= it.spend),
        implies(reserves & counts_spend(world), state.subtree(agent, exposure) <= it.spend),
        implies(world.rule("breaker", "fuel"), within_fuel(state, agent)),
    )


STAGES: Stages = [
    [
        truth_books_and_promises_are_in_order,
        slots_are_due,
        promises_fit,
        unsound_work_is_degraded,
        inputs_come_first,
        unsound_inputs_are_not_ok,
        notes_are_losses_and_reports,
        reports_hold_every_loss,
        counters_are_true,
        commitments_fit,
    ]
]
