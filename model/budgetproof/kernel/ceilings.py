"""Candidate bounds on what an agent can ever hold, bill or start, given the figures of its tree.

These definitions are guesses: `proofs/lemmas/` has the solver prove each of the machine, for any
tree, and a bound that is not proved is not used. `kinds.py` works them out for a design.
A looping agent's own ceilings are its `LoopBounds`.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from typing import NamedTuple

from budgetproof.kernel.conditions import checks_joins, draws_checked, orphans
from budgetproof.semantics.contracts import counts
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import Local, State
from budgetproof.semantics.world import World
from budgetproof.terms import (
    Bool,
    Int,
    IntTerm,
    all_of,
    implies,
    ite,
    larger,
    not_,
    smaller,
    variable,
    when,
)

SUMMED = (
    "result",
    "subtree_peak",
    "after_end",
    "orphan_load",
    "growth",
    "claim",
    "slot",
    "bill",
    "one_call",
    "loop_calls",
    "agents",
    "starts",
    "endless",
    "endless_bills",
    "failing",
    "least_result",
    "least_bill",
    "least_starts",
)
"""The ceilings that a parent adds up over its children."""


class Place(NamedTuple):
    """Where an agent stands, seen from its ancestors."""

    outside: Int = 0
    """The most that the tree holds outside its subtree while it is live."""
    has_room: Bool = False
    room: Int = 0
    """The most that its subtree and `outside` can be, for each pool above to hold."""
    tightest: Int = 0
    """The smallest pool above it, if it `has_room`."""


class Ceilings:
    """One agent's ceilings, from its figures and the sums of its children's."""

    def __init__(
        self,
        figures: Figures,
        world: World,
        stored: Int,
        below: Mapping[str, Int],
        product: Callable[[str, Int], Int] = lambda _, value: value,
    ):
        """`product` is given each ceiling that multiplies figures, with a name. A proof for any
        tree makes it a variable, so that only a `corollary` has to reason about the product."""
        self.figures, self.world, self.below, self.place = figures, world, below, Place()
        self._stand_in = product
        self.products: dict[str, Int] = {}
        self.stored = when(not_(world.rule("charge-on-materialize")), stored)
        self._context()
        self._promises()
        self._restarts_and_spend()
        self._least()

    def _product(self, name: str, value: Int) -> Int:
        self.products[name] = self._stand_in(name, value)
        return self.products[name]

    def _context(self) -> None:
        it, world, below = self.figures, self.world, self.below
        given = it.work_most + it.read_tokens + it.handle_tokens + it.loop_inherited
        declared = it.overhead + given
        self.wanted = ite(it.loops, it.loop_own, declared)
        own = ite(
            draws_checked(world) & it.has_window, smaller(self.wanted, it.window), self.wanted
        )
        self.own = ite(draws_checked(world) & it.has_pool, smaller(own, it.pool), own)
        truncated = world.rule("over-return", "truncate")
        self.result = ite(truncated, smaller(it.returns_most, it.slice), it.returns_most)
        self.joins = not_(it.loops) & ((it.synthesis > 0) | (below["result"] > 0))

        # Its subtree: before its join; after it; once it has ended; and at any time. What it has
        # `after_end` and its `subtree_peak` include its result.
        apart, together = self.own + below["subtree_peak"], it.loop_pooled + below["orphan_load"]
        self.before_join = ite(it.loops & it.loop_has_pooled, smaller(together, apart), apart)
        self.joined = when(not_(it.loops), self.own + it.synthesis + below["after_end"])
        self.orphan_load = ite(
            orphans(world) & it.may_cancel, below["subtree_peak"], below["orphan_load"]
        )
        self.after_end = larger(self.result + below["orphan_load"], self.orphan_load)
        self.subtree_peak = larger(larger(self.before_join, self.joined), self.after_end)

        # What can land in a pool without being checked against it.
        self.gain = larger(self.result - it.overhead, 0)
        self.unchecked = when(not_(checks_joins(world)), it.synthesis)
        self.growth = self.gain + self.unchecked + below["growth"]

    def _promises(self) -> None:
        it = self.figures
        self.own_claim = larger(self.wanted + self.stored, it.floor) + it.synthesis
        self.slot = larger(it.slice, self.result)
        self.claim = larger(self.own_claim, it.slice) + self.result + self.below["claim"]

    def _restarts_and_spend(self) -> None:
        it, rule, below = self.figures, self.world.rule, self.below
        self.fails = it.may_fail | (not_(rule("isolate-failure")) & (below["failing"] > 0))
        self.failing = when(self.fails)
        held = not_(rule("over-return", "accept")) & it.has_parent & (it.returns_most > it.slice)
        self.restarts = self.fails | held
        self.unbounded = self.restarts & not_(counts(self.world, it.states_retries))
        self.tries = 1 + when(self.restarts, it.retries)
        self.agents = 1 + below["agents"]
        self.starts = self.tries + below["starts"]
        self.endless = when(self.unbounded) + below["endless"]
        self.own_call = ite(it.loops, it.loop_call, when(it.calls_most > 0, it.call_cost_most))
        self.one_call = self.own_call + below["one_call"]
        self.bills_without_end = ite(it.loops, not_(it.loop_has_bill), self.unbounded)
        self.endless_bills = (
            when(self.bills_without_end & (self.own_call > 0)) + below["endless_bills"]
        )
        declared = self._product("own_bill", it.call_cost_most * (self.tries * it.calls_most))
        # One try is never the larger, but saying so spares cvc5 a product of three.
        self.one_try = self._product("one_try", it.call_cost_most * it.calls_most)
        self.own_bill = ite(it.loops, it.loop_bill, larger(declared, self.one_try))
        self.needed_bill = self._product("needed_bill", it.call_cost_most * it.calls_least)
        least = self._product("own_least_bill", it.call_cost_least * it.calls_least)
        self.own_least_bill = when(not_(it.loops | it.has_cheapest_call), least)
        # A loop's call may reserve more than it can be billed. This covers the difference.
        self.loop_calls = when(it.loops, self.own_call) + below["loop_calls"]

    def _least(self) -> None:
        """What it adds to a run in which nothing is refused, once its parent is done."""
        self.needed = not_(self.figures.optional)
        self.least_result = when(self.needed, self.figures.returns_least)
        self.least_starts = when(self.needed, 1 + self.below["least_starts"])

    @property
    def least_bill(self) -> Int:
        return when(self.needed, self.own_least_bill + self.below["least_bill"])

    @property
    def bill(self) -> Int:
        return self.own_bill + self.below["bill"]

    @cached_property
    def summed(self) -> tuple[Int, ...]:
        return tuple(getattr(self, name) for name in SUMMED)

    @property
    def room(self) -> tuple[Bool, Int]:
        """As in its place, with its own pool."""
        it, place = self.figures, self.place
        mine = it.pool + place.outside
        room = ite(it.has_pool, ite(place.has_room, smaller(mine, place.room), mine), place.room)
        return it.has_pool | place.has_room, room

    @property
    def tightest(self) -> Int:
        """The smallest pool in its line, if there is any."""
        it, place = self.figures, self.place
        return ite(
            it.has_pool & (not_(place.has_room) | (it.pool < place.tightest)),
            it.pool,
            place.tightest,
        )

    def at(self, place: Place) -> "Ceilings":
        """The same ceilings, of an agent that stands in that place."""
        placed = copy(self)
        placed.place = place
        return placed

    def place_of(self, child: "Ceilings") -> Place:
        return Place(
            self.place.outside + self.before_join - child.subtree_peak, *self.room, self.tightest
        )


def ceilings_of(figures: Figures) -> Ceilings:
    """With their type, which `semantics` cannot name."""
    most: Ceilings = figures.ceilings
    return most


def delivered(agent: AgentState) -> Int:
    """The most that it can have delivered so far."""
    return when(agent.done, agent.figures.ceilings.result)


@cache
def ceiling(name: str) -> Local:
    """A ceiling as a measure."""

    def measure(agent: AgentState) -> Int:
        value: Int = getattr(agent.figures.ceilings, name)
        return value

    measure.__name__ = f"most_{name}"
    return measure


def any_ceilings(
    figures: Figures,
    name: str,
    world: World,
    stored: Int,
    product: Callable[[str, Int], Int] = lambda _, value: value,
) -> Ceilings:
    """An agent's ceilings as terms. The sums over its children, and its place, are variables."""
    below = {each: IntTerm(f"{name}.sum.{each}") for each in SUMMED}
    place = Place._make(variable(f"{name}.{x}", like) for x, like in Place()._asdict().items())
    return Ceilings(figures, world, stored, below, product).at(place)


def sums_defined(state: State, node: Node) -> Bool:
    """That the sums in an agent's ceilings are those over its children."""
    below = node.figures.ceilings.below
    return all_of(*(below[x] == state.sum("children", node, ceiling(x)) for x in SUMMED))


def ceilings_defined(state: State, nodes: Sequence[Node]) -> Bool:
    """What the variables in the ceilings of some agents stand for. The root's place is free."""
    facts = []
    for node in nodes:
        facts.append(sums_defined(state, node))
        for child in nodes:
            if (is_child := node.has("children", child)) is not False:
                most = child.figures.ceilings
                pairs = zip(most.place, node.figures.ceilings.place_of(most), strict=True)
                facts.append(implies(is_child, all_of(*(x == y for x, y in pairs))))
    return all_of(*facts)
