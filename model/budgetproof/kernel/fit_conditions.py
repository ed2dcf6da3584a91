"""Fit conditions: ways in which a design's limits can leave room for its ceilings.

A proof for a design is a proof for every tree that meets the same conditions. So its cost depends
on neither the number of agents nor the size of the figures.
"""

from collections.abc import Callable, Sequence

from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.conditions import counts_spend, draws_checked
from budgetproof.terms import Bool, Int, implies, ite, larger, not_, smaller

FitCondition = Callable[[Ceilings, Int], Bool]
"""That an agent's ceilings pass some limit by no more than a margin."""


def _windows_fit(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    call = ite(draws_checked(most.world), smaller(it.loop_need, it.window), it.loop_need)
    load = ite(it.loops, call, most.own + most.below["result"])
    return implies(it.has_window, load <= it.window + margin)


def _pools_fit(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    guarded = draws_checked(most.world) & (most.below["growth"] <= margin)
    return implies(it.has_pool, (most.before_join <= it.pool + margin) | guarded)


def _joins_fit_windows(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    load = most.own + most.below["result"] + it.synthesis
    return implies(it.has_window & most.joins, load <= it.window + margin)


def _joins_fit_own_pools(most: Ceilings, margin: Int) -> Bool:
    it = most.figures
    guarded = draws_checked(most.world) & (most.below["growth"] + most.unchecked <= margin)
    return implies(it.has_pool & most.joins, (most.joined <= it.pool + margin) | guarded)


def _joins_fit_pools_above(most: Ceilings, margin: Int) -> Bool:
    place = most.place
    return implies(place.has_room & most.joins, most.joined + place.outside <= place.room + margin)


def _floors_fit(most: Ceilings, _: Int) -> Bool:
    it, rule = most.figures, most.world.rule
    if (rule("conservation", "operation") | rule("check-synthesis")) is False:
        return True
    has_room, room = most.room
    items = rule("charge-on-materialize") & (it.read_tokens > 0)
    draws = (it.work_most > 0) | items | (rule("meter-handles") & (it.handle_tokens > 0))

    def fits(own: Int, below: str) -> Bool:
        own += most.stored
        window = implies(it.has_window, own + most.below["result"] <= it.window)
        return window & implies(has_room, own + most.below[below] + most.place.outside <= room)

    checked = rule("conservation", "operation") & (it.loops | (draws & (it.floor > it.overhead)))
    return implies(checked, fits(smaller(it.floor, most.wanted), "subtree_peak")) & implies(
        rule("check-synthesis") & most.joins, fits(most.own + it.synthesis, "after_end")
    )


def _claims_fit(most: Ceilings, _: Int) -> Bool:
    it = most.figures
    return implies(it.has_window, most.own_claim + most.below["slot"] <= it.window) & implies(
        it.has_pool, most.own_claim + most.below["claim"] <= it.pool
    )


def _bills_fit(most: Ceilings, margin: Int) -> Bool:
    it, rule = most.figures, most.world.rule
    roomy = (most.endless_bills == 0) & (most.bill <= it.spend + margin)
    seen = counts_spend(most.world) | (most.below["one_call"] == 0)
    late = larger(it.spend - 1, 0) + most.one_call <= it.spend + margin
    checked = rule("call-check", "reserve") | (rule("call-check", "settled") & late)
    return implies(it.has_spend, roomy | (seen & checked))


def _starts_fit(most: Ceilings, _: Int) -> Bool:
    it = most.figures
    return implies(it.has_fuel, (most.endless == 0) & (most.starts - 1 <= it.fuel))


def _limits_hold_floors(most: Ceilings, _: Int) -> Bool:
    it, (has_pool, _room) = most.figures, most.room
    in_window = implies(it.has_window, it.floor <= it.window)
    return in_window & implies(has_pool, it.floor <= most.tightest)


def _mandatory_children_last(most: Ceilings, _: Int) -> Bool:
    it = most.figures
    return it.optional | not_(it.has_parent) | not_(most.restarts | it.may_cancel)


def _compactions_help(most: Ceilings, _: Int) -> Bool:
    it = most.figures
    after = it.overhead + it.keep + it.summary_most
    return implies(it.loops & it.has_compact_at & it.loop_compacts, after < it.compact_at)


def _no_margin_below_zero(_: Ceilings, margin: Int) -> Bool:
    return margin >= 0


FIT_CONDITIONS: Sequence[FitCondition] = (
    _no_margin_below_zero,
    _windows_fit,
    _pools_fit,
    _joins_fit_windows,
    _joins_fit_own_pools,
    _joins_fit_pools_above,
    _floors_fit,
    _claims_fit,
    _bills_fit,
    _starts_fit,
    _limits_hold_floors,
    _mandatory_children_last,
    _compactions_help,
)
"""A proof for a design may assume those that hold of each of its agents."""

BY_PLACE = (_joins_fit_pools_above, _floors_fit, _limits_hold_floors)
"""Those that read an agent's `place`. The others depend only on its subtree."""
