"""What some rules add up to. Lemmas and ceilings are stated under these; no event reads them."""

from budgetproof.semantics.world import World
from budgetproof.terms import Bool, implies, not_


def all_draws_debited(world: World) -> Bool:
    """All that enters a window is debited."""
    items = world.rule("charge-on-materialize") & world.rule("charge-each-window")
    return implies(world.traits["items"], items) & implies(
        world.traits["handles"], world.rule("meter-handles")
    )


def credits(world: World) -> Bool:
    """An item that was debited is credited when it leaves."""
    debited = world.traits["items"] & world.rule("charge-on-materialize")
    return implies(debited, world.rule("charge-each-window") & world.rule("record-eviction"))


def releases(world: World) -> Bool:
    return implies(world.traits["cancellation"], world.rule("release-on-cancel"))


def orphans(world: World) -> Bool:
    return world.traits["cancellation"] & not_(world.rule("cancel-descendants"))


def strands(world: World) -> Bool:
    """A failed agent can keep its slot."""
    return world.traits["failure"] & world.traits["slots"] & not_(world.rule("release-on-failure"))


def notices_cut_offs(world: World) -> Bool:
    return implies(world.traits["cut-offs"], world.rule("detect-truncation"))


def draws_checked(world: World) -> Bool:
    """Each spawn and draw is checked against books that cover the truth."""
    return world.rule("conservation", "operation") & all_draws_debited(world)


def checks_joins(world: World) -> Bool:
    return world.rule("check-synthesis") & all_draws_debited(world)


def keeps_promises(world: World) -> Bool:
    """No event takes room that is promised."""
    unchecked_results = world.traits["over-returns"] & world.rule("over-return", "accept")
    conserves, draws = world.rule("conservation", "operation"), world.traits["work"]
    draws |= world.traits["loops"]
    return (
        implies(draws | world.traits["items"], conserves & world.rule("guard-draws"))
        & (conserves | world.rule("admit-by-floor"))
        & world.rule("reserve-synthesis")
        & not_(unchecked_results)
    )


def counts_spend(world: World) -> Bool:
    """Each limit is checked against all the spend below it."""
    return world.rule("inherit-limit") & world.rule("refund-unspent-only")


def loops_are_bounded(world: World) -> Bool:
    """The ceilings of looping agents, which come from their `LoopBounds`, can be relied on."""
    return implies(world.traits["loops"], world.premises["loops-within-bounds"])


def runs_cleanly(world: World) -> Bool:
    """Nothing is refused, fails, is cancelled or is cut off."""
    mishaps = world.traits["failure"] | world.traits["cancellation"] | world.traits["cut-offs"]
    return world.premises["never-refused"] & not_(mishaps)
