"""Theorems about designs: which ceilings, under which rules, give each guarantee and each bound.

Each says that its goal holds of any tree in which every agent meets the hypothesis. `check`
evaluates these very hypotheses on a design, and so needs no solver for them. `margin` is by how
much a limit may be passed, or for a bound the amount itself. A premise is a property of steps that
another theorem here has to give first.
"""

from budgetproof.kernel import progress
from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.conditions import (
    all_draws_debited,
    checks_joins,
    counts_spend,
    credits,
    draws_checked,
    keeps_promises,
    loops_are_bounded,
    notices_cut_offs,
    orphans,
    releases,
    runs_cleanly,
    strands,
)
from budgetproof.kernel.theorems import suffices_for
from budgetproof.semantics import finishing
from budgetproof.semantics import guarantees as goals
from budgetproof.semantics.turns import earliest_trigger
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, any_of, implies, ite, larger, not_, smaller

# Windows and pools


def _call_need(most: Ceilings) -> Int:
    it = most.figures
    checked = draws_checked(most.world) & it.has_window
    return ite(checked, smaller(it.loop_need, it.window), it.loop_need)


def _most_held(most: Ceilings) -> Int:
    it, before_join = most.figures, most.own + most.below["result"]
    joined = before_join + it.synthesis
    checked = checks_joins(most.world) & it.has_window
    plain = ite(checked, larger(before_join, smaller(joined, it.window)), joined)
    return ite(it.loops, _call_need(most), plain)


def _join_fits_own_pool(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    guarded = draws_checked(most.world) & (most.below["growth"] + most.unchecked <= margin)
    return implies(it.has_pool & most.joins, (most.joined <= it.pool + margin) | guarded)


def _join_fits_window(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    load = most.own + most.below["result"] + it.synthesis
    return implies(it.has_window & most.joins, load <= it.window + margin)


def _keeps_debited_promises(world: World) -> Bool:
    return keeps_promises(world) & all_draws_debited(world)


@suffices_for(goals.peak)
def peaks_are_within_the_ceilings(most: Ceilings, margin: Int) -> Bool:
    """An agent needs at most its own ceiling, its children's results and its synthesis."""
    return loops_are_bounded(most.world) & (_most_held(most) <= margin)


@suffices_for(goals.pool_peak)
def pools_are_within_the_ceilings(most: Ceilings, margin: Int) -> Bool:
    """A subtree holds at most its ceiling before its top agent's join, or the one after it."""
    return loops_are_bounded(most.world) & (larger(most.before_join, most.joined) <= margin)


@suffices_for(goals.no_overflow)
def limits_hold_the_ceilings(most: Ceilings, margin: Int) -> Bool:
    """Each window and pool holds all that can be in it, or all that can land in it unchecked."""
    it, world = most.figures, most.world
    guarded = draws_checked(world) & (most.below["growth"] <= margin)
    join_is_checked = checks_joins(world) & not_(orphans(world))
    return all_of(
        (margin >= 0) & implies(it.has_window | it.has_pool, loops_are_bounded(world)),
        implies(it.has_window, _most_held(most) <= it.window + margin),
        implies(it.has_pool, (most.before_join <= it.pool + margin) | guarded),
        join_is_checked | _join_fits_own_pool(most, margin),
    )


@suffices_for(goals.no_overflow)
def kept_promises_prevent_overflow(most: Ceilings, margin: Int) -> Bool:
    """All that enters a window is debited, and no event takes room that is promised."""
    return (margin >= 0) & _keeps_debited_promises(most.world)


@suffices_for(goals.synthesis_fits)
def joins_are_checked_or_reserved(most: Ceilings, margin: Int) -> Bool:
    """All that enters a window is debited, and a join is checked or has its room set aside."""
    return (margin >= 0) & (checks_joins(most.world) | _keeps_debited_promises(most.world))


@suffices_for(goals.synthesis_fits)
def limits_hold_each_join(most: Ceilings, margin: Int) -> Bool:
    """An agent's window, and each pool in its line, hold all that can be there when it joins."""
    place, world = most.place, most.world
    above = not_(orphans(world)) & (most.joined + place.outside <= place.room + margin)
    return all_of(
        (margin >= 0) & loops_are_bounded(world),
        _join_fits_window(most, margin),
        _join_fits_own_pool(most, margin),
        implies(place.has_room & most.joins, above),
    )


@suffices_for(goals.compaction_helps)
def compactions_get_below_the_trigger(most: Ceilings, _: Int) -> Bool:
    """The most that a compaction leaves is below the trigger, or the trigger is never reached."""
    it = most.figures
    never = loops_are_bounded(most.world) & not_(it.loop_compacts)
    kept = ite(it.keeps_last_turn, it.loop_kept, it.keep)
    helps = it.overhead + kept + smaller(it.summary_most, it.summary_cap) < earliest_trigger(it)
    helps &= implies(it.keeps_last_turn, loops_are_bounded(most.world))
    return implies(it.loops & it.has_compact_at, never | helps)


# Bills and restarts


def _bills_are_capped(world: World) -> Bool:
    return loops_are_bounded(world) & not_(world.traits["overruns"])


def _subtree_is_billed_at_most(most: Ceilings, amount: Int) -> Bool:
    it, rule = most.figures, most.world.rule
    seen = it.has_spend & (counts_spend(most.world) | (most.below["one_call"] == 0))
    return any_of(
        (most.endless_bills == 0) & (most.bill <= amount),
        seen & rule("call-check", "reserve") & (it.spend <= amount),
        seen & rule("call-check", "settled") & (larger(it.spend - 1, 0) + most.one_call <= amount),
    )


@suffices_for(goals.own_bill)
def own_bills_are_within_the_ceiling(most: Ceilings, margin: Int) -> Bool:
    """An agent is billed at most all its calls, on each of its tries."""
    return _bills_are_capped(most.world) & not_(most.bills_without_end) & (most.own_bill <= margin)


@suffices_for(goals.bill)
def bills_are_within_the_ceilings(most: Ceilings, margin: Int) -> Bool:
    """A subtree is billed at most all its calls, or what a checked `spend` lets through."""
    return _bills_are_capped(most.world) & _subtree_is_billed_at_most(most, margin)


@suffices_for(goals.spend_bounded)
def spend_limits_hold_the_bills(most: Ceilings, margin: Int) -> Bool:
    """Each `spend` holds all that its subtree can be billed."""
    it, world = most.figures, most.world
    holds = _bills_are_capped(world) & _subtree_is_billed_at_most(most, it.spend + margin)
    reserved = counts_spend(world) & world.rule("call-check", "reserve") & (margin >= 0)
    return implies(it.has_spend, holds | (reserved & not_(world.traits["overruns"])))


def _fuel_holds_the_starts(most: Ceilings) -> Bool:
    it = most.figures
    return implies(it.has_fuel, (most.endless == 0) & (most.starts - 1 <= it.fuel))


@suffices_for(goals.terminates)
def fuel_is_checked_or_ample(most: Ceilings, _: Int) -> Bool:
    """The breaker checks fuel, or each `fuel` holds every spawn and restart below it."""
    return most.world.rule("breaker", "fuel") | _fuel_holds_the_starts(most)


# The books


@suffices_for(goals.ledger_exact)
def all_is_debited_and_credited(most: Ceilings, _: Int) -> Bool:
    """All that enters is debited and all that leaves is credited, and no spend is forgotten."""
    it, world = most.figures, most.world
    free = (it.calls_most == 0) | (not_(it.loops) & (it.call_cost_most == 0))
    remembered = world.rule("refund-unspent-only") | not_(it.has_parent)
    return all_of(
        all_draws_debited(world) & credits(world),
        implies(it.may_cancel, world.rule("release-on-cancel")),
        remembered | (free & not_(it.may_overrun)),
    )


@suffices_for(goals.no_leak)
def endings_leave_nothing(most: Ceilings, _: Int) -> Bool:
    """Nobody is cancelled, or that releases the books and waits for the descendants. And no
    failed agent keeps its slot."""
    return releases(most.world) & not_(orphans(most.world) | strands(most.world))


def _charges_only_what_is_held(world: World) -> Bool:
    return credits(world) & implies(world.traits["items"], world.rule("charge-on-materialize"))


def _never_denies_room(world: World) -> Bool:
    rule = world.rule
    checks = any_of(rule("conservation", "operation"), rule("check-synthesis"))
    return not_(checks | rule("admit-by-floor") | rule("over-return", "claim"))


def _has_no_limit(most: Ceilings) -> Bool:
    return not_(most.figures.has_window | most.figures.has_pool)


@suffices_for(goals.no_needless_refusal)
def exact_books_refuse_only_what_is_due(most: Ceilings, _: Int) -> Bool:
    """All that leaves is credited, or nothing is ever refused for room."""
    world = most.world
    never = _never_denies_room(world) | world.premises["never-refused"]
    return (_charges_only_what_is_held(world) & releases(world)) | never


# Refusals


@suffices_for(goals.floors_honoured)
def floors_are_promised_or_never_checked(most: Ceilings, _: Int) -> Bool:
    """No draw or join is ever checked, or each floor is promised and promises are kept."""
    world, rule = most.world, most.world.rule
    unchecked = not_(rule("conservation", "operation") | rule("check-synthesis"))
    promised = all_of(
        keeps_promises(world), rule("admit-by-floor"), _charges_only_what_is_held(world)
    )
    return unchecked | world.premises["never-refused"] | promised


@suffices_for(goals.floors_honoured)
def limits_hold_each_floor(most: Ceilings, _: Int) -> Bool:
    """Beside all that the others can hold, each limit has room for an agent's floor and join."""
    it, world, rule = most.figures, most.world, most.world.rule
    has_room, room = most.room
    items = rule("charge-on-materialize") & (it.read_tokens > 0)
    draws = (it.work_most > 0) | items | (rule("meter-handles") & (it.handle_tokens > 0))

    def fits(own: Int, below: str) -> Bool:
        own += most.stored
        window = implies(it.has_window, own + most.below["result"] <= it.window)
        return window & implies(has_room, own + most.below[below] + most.place.outside <= room)

    checked = rule("conservation", "operation") & (it.loops | (draws & (it.floor > it.overhead)))
    books = any_of(rule("admit-by-floor"), rule("reserve-synthesis"))
    return all_of(
        credits(world) & releases(world) & not_(orphans(world)) & loops_are_bounded(world),
        not_(rule("reserve-children") | (rule("guard-draws") & books)),
        implies(checked, fits(smaller(it.floor, most.wanted), "subtree_peak")),
        implies(rule("check-synthesis") & most.joins, fits(most.own + it.synthesis, "after_end")),
    )


def _room_is_ample(most: Ceilings) -> Bool:
    """No limit is checked, or each holds all that can be promised in it."""
    it, world = most.figures, most.world
    unchecked = _never_denies_room(world) & world.rule("conservation", "off")
    window = implies(it.has_window, most.own_claim + most.below["slot"] <= it.window)
    pool = implies(it.has_pool, most.own_claim + most.below["claim"] <= it.pool)
    holds = credits(world) & loops_are_bounded(world) & window & pool
    return _has_no_limit(most) | (not_(world.rule("reserve-children")) & (unchecked | holds))


def _spend_is_ample(most: Ceilings) -> Bool:
    it, world = most.figures, most.world
    reserves = world.rule("call-check", "reserve") & releases(world)
    pays = (reserves & (most.bill + most.loop_calls <= it.spend)) | (
        world.rule("call-check", "settled") & (most.bill < it.spend)
    )
    bounded = (most.endless_bills == 0) & _bills_are_capped(world)
    passes = world.rule("call-check", "off") | (bounded & pays)
    return implies(it.has_spend, not_(_sets_spend_aside(world)) & passes)


def _sets_spend_aside(world: World) -> Bool:
    return world.rule("reserve-calls") | world.rule("reserve-last-call")


def _breaker_is_idle(most: Ceilings) -> Bool:
    rule = most.world.rule
    starts_once = rule("breaker", "signature") & not_(most.figures.has_task | most.restarts)
    return rule("breaker", "off") | starts_once


@suffices_for(goals.never_refused)
def no_check_can_fail(most: Ceilings, _: Int) -> Bool:
    """Each rule is off, has nothing to act on, or checks a limit that is ample."""
    world, rule = most.world, most.world.rule
    idle = {"wait-for-inputs": "inputs", "independent-grader": "grading"}
    idle |= {"cancel-descendants": "cancellation"}
    return all_of(
        _room_is_ample(most) & _spend_is_ample(most),
        *(not_(rule(name) & world.traits[trait]) for name, trait in idle.items()),
        rule("over-return", "accept") | not_(world.traits["over-returns"]),
        _breaker_is_idle(most),
    )


@suffices_for(goals.limits_hold_floors)
def no_limit_is_below_a_floor(most: Ceilings, _: Int) -> Bool:
    """Admission checks the floor, or it is within the window and each pool in the line."""
    it, (has_pool, _room) = most.figures, most.room
    holds = implies(it.has_window, it.floor <= it.window) & implies(
        has_pool, it.floor <= most.tightest
    )
    return most.world.rule("admit-by-floor") | holds


@suffices_for(goals.nobody_turned_away)
def without_refusals_nobody_is_turned_away(most: Ceilings, _: Int) -> Bool:
    """Nothing is ever refused."""
    return most.world.premises["never-refused"]


@suffices_for(goals.nobody_turned_away)
def a_spend_halts_only_leaves(most: Ceilings, _: Int) -> Bool:
    """No spawn is refused but for a slot, and no loop has children."""
    it, world = most.figures, most.world
    return all_of(
        _room_is_ample(most) & _breaker_is_idle(most),
        implies(it.has_spend, not_(_sets_spend_aside(world))),
        not_(world.rule("wait-for-inputs") & world.traits["inputs"]),
        implies(it.loops, most.below["agents"] == 0),
    )


@suffices_for(goals.nothing_missed)
def mandatory_children_always_deliver(most: Ceilings, _: Int) -> Bool:
    """No mandatory child is turned away, restarted or cancelled, and no join is refused."""
    it, premises = most.figures, most.world.premises
    lasts = it.optional | not_(it.has_parent) | not_(most.restarts | it.may_cancel)
    return premises["floors-honoured"] & premises["nobody-turned-away"] & lasts


# Handoffs


@suffices_for(goals.no_false_pass)
def unsound_work_is_marked_or_never_done(most: Ceilings, _: Int) -> Bool:
    """Agents wait for their inputs and start with their floor. Handoffs say what went wrong, or
    nothing does."""
    world, premises = most.world, most.world.premises
    waits = implies(world.traits["inputs"], world.rule("wait-for-inputs"))
    sound = (
        premises["floors-honoured"] & premises["nothing-missed"] & not_(world.traits["cut-offs"])
    )
    told = world.rule("structured-handoff") & notices_cut_offs(world)
    return waits & premises["limits-hold-floors"] & (told | sound)


@suffices_for(goals.nothing_silent)
def losses_are_reported_or_never_happen(most: Ceilings, _: Int) -> Bool:
    """Handoffs carry each loss to the root, or nothing is refused, fails or is cancelled."""
    world = most.world
    noted = implies(world.traits["failure"], world.rule("isolate-failure")) & notices_cut_offs(
        world
    )
    return (world.rule("structured-handoff") & noted & not_(orphans(world))) | runs_cleanly(world)


@suffices_for(goals.no_self_grading)
def graders_are_independent(most: Ceilings, _: Int) -> Bool:
    """Nobody grades, or only a sibling may."""
    return implies(most.world.traits["grading"], most.world.rule("independent-grader"))


# Progress


@suffices_for(finishing.finishing_steps_lower_the_rank)
def finishing_steps_come_to_an_end(most: Ceilings, _: Int) -> Bool:
    """Each loop has a call to make, and room for its output."""
    return finishing.can_loop(most.figures)


@suffices_for(finishing.a_needed_step_is_possible)
def some_agent_can_go_on(most: Ceilings, _: Int) -> Bool:
    """Each loop can make its call, and no mandatory child waits for a wave or a restart."""
    return finishing.can_loop(most.figures) & finishing.starts_when_it_likes(most.figures)


def _starts_in_a_clean_run(most: Ceilings) -> Bool:
    """The slots and the breaker let the next agent start, and its least result is taken."""
    it, world = most.figures, most.world
    fuelled = implies(it.has_fuel & world.rule("breaker", "fuel"), most.agents - 1 <= it.fuel)
    return all_of(
        runs_cleanly(world) & world.premises["floors-honoured"],
        implies(it.has_slots, world.rule("yield-slot") & progress.has_a_slot(it)),
        world.rule("breaker", "off") | (fuelled & (it.optional | not_(it.has_task))),
        world.rule("over-return", "accept") | progress.slice_holds_its_least_result(it),
    )


@suffices_for(progress.needed_steps_are_accepted)
def ample_limits_let_a_run_finish(most: Ceilings, _: Int) -> Bool:
    """No window, pool or spend can refuse a step."""
    return _starts_in_a_clean_run(most) & _room_is_ample(most) & _spend_is_ample(most)


@suffices_for(progress.needed_steps_are_accepted)
def reserves_let_a_run_finish(most: Ceilings, _: Int) -> Bool:
    """Room and spend are set aside for all that each mandatory agent needs."""
    it, world, rule = most.figures, most.world, most.world.rule
    room = all_of(
        rule("reserve-children") & rule("admit-by-floor") & rule("reserve-synthesis"),
        rule("conservation", "operation") & _charges_only_what_is_held(world),
        not_(world.traits["over-returns"] & rule("over-return", "accept")),
        progress.floor_holds_its_needs(it) & progress.own_room_is_enough(it),
    )
    pledged = rule("reserve-calls") & rule("call-check", "reserve") & not_(world.traits["overruns"])
    pledged &= implies(it.has_spend, not_(rule("reserve-last-call")))
    pledged &= progress.spend_floor_holds_its_calls(it) & progress.own_spend_is_enough(it)
    return (
        _starts_in_a_clean_run(most)
        & room
        & ite(rule("reserve-calls"), pledged, _spend_is_ample(most))
    )
