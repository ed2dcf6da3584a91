"""The proof that a looping kind of agent stays within its `LoopBounds`, in two halves.

`AnyLoop` proves the lemmas about loops, once: they say how the state can differ from the memory.
`keeps_its_bounds` is given a design's numbers and an invariant about the memory alone, such as "the
history at the mark is at most 170,000". Only the few events that change that memory can break it,
so its cost grows with neither the turns nor the copies of the children.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from budgetproof.designs import Kind
from budgetproof.kernel.ceilings import Ceilings, any_ceilings, delivered, sums_defined
from budgetproof.kernel.facts import facts
from budgetproof.kernel.invariants import Induction, Move, must_be_possible
from budgetproof.kernel.lemmas import Lemma, Transitive
from budgetproof.kernel.theorems import values_of
from budgetproof.kernel.turns import (
    Loop,
    LoopLemma,
    Wave,
    any_loop,
    for_wave,
    is_per_wave,
    remember,
)
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import (
    coming,
    crowd,
    loops_within_bounds,
    within_loop_bounds,
    within_shared_bounds,
)
from budgetproof.semantics.machine import TRANSITIONS, every_move, step
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step, SymbolicEvent
from budgetproof.semantics.turns import awaited, in_wave, price, still_to_start
from budgetproof.semantics.world import PREMISES, World
from budgetproof.solver import Solver
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    Value,
    alike,
    all_of,
    implies,
    variables,
    when,
)
from budgetproof.terms.rewriting import Substitution
from budgetproof.terms.smtlib import to_formula
from budgetproof.vocabulary import Stage

_WAVE = "wave"
_CASES = 2_000
"""Up to so many turns, a second solver is given one case for each."""
_ENDS_OR_RESTARTS = ("answer", "abort", "retry", "redispatch")


def _takes_turns(me: AgentState) -> Bool:
    """True after each event that the bounds speak of."""
    return me.running & (me.stage != Stage.HALTED)


class AnyLoop:
    """A looping agent with any figures and under any rules, and all whose events can change it.

    An event writes only its own agent and that agent's parent. So those are the agent itself, a
    child in its wave, any other child, and a grandchild, which can fail a child. Further children
    are variables in the sums. The agent's parent has any figures and any state, so each check along
    the line can pass or fail there: that stands for all its ancestors. More waves than one only
    make fewer events possible.
    """

    def __init__(self) -> None:
        world = replace(World.any(), premises=dict.fromkeys(PREMISES, False))
        item, stored = ItemFigures.any("item", world), IntTerm("stored")

        def agent(name: str, parent: Node | None, **known: Value) -> Node:
            node = Node(name, Figures.any(name, world, [item], **known))
            node.figures.ceilings = any_ceilings(
                node.figures, name, world, stored, lambda x, _: IntTerm(f"{name}.{x}")
            )
            node.groups = {each: Group(others=f"{name}.{each}") for each in RELATIONS}
            has_parent = node.figures.has_parent
            node.parent = Ref([(has_parent, parent)] if parent else [])
            above = [(has_parent & test, x) for test, x in parent.line] if parent else []
            node.line = [(True, node), *above]
            for test, ancestor in above:
                ancestor.groups["below"].add(node, test)
                ancestor.groups["children"].add(node, ancestor is parent and test)
            return node

        top = agent("top", None, has_parent=False)
        self._me = me = agent("own", top, loops=True)
        waving = agent("waving", me, has_parent=True, has_per_turn=True, per_turn=IntTerm("size"))
        other = agent("other", me, has_parent=True)
        waving.figures.wave, me.figures.waves = _WAVE, {_WAVE: IntTerm("size")}  # type: ignore[dict-item]
        self._children = [waving, other]
        grandchildren = [agent(f"under.{x.name}", x, has_parent=True) for x in self._children]
        self._actors = [me, *self._children, *grandchildren]
        anyone = BoolTerm("related")
        related = {"siblings": lambda *_: anyone, "grades": lambda *_: anyone}
        self._scene = Scene(world, [top, *self._actors], [item], stored, **related)  # type: ignore[arg-type]
        self._state = State.any(self._scene)
        self._before = self._seen(self._state)
        self._facts = [world.facts, item.tokens >= 0, item.handle >= 0, stored >= 0]
        self._facts += [node.figures.well_formed(world) for node in self._actors]

    def failure(
        self, solver: Solver, loop_lemmas: Sequence[LoopLemma], lemmas: Sequence[Lemma]
    ) -> tuple[LoopLemma, str] | None:
        """The first lemma that is not proved, and where. `None` if all are proved together."""
        values = values_of(self._me.figures.ceilings)
        readable = {*values, *any_loop().flat(), *variables(World.any().modes.values())}
        if foreign := [lemma for lemma in loop_lemmas if not lemma.reads <= readable]:
            return foreign[0], "start"
        own = Substitution(values)
        parts = [own(lemma.statement) for lemma in loop_lemmas]
        induction = Induction(self._known(lemmas), _start(any_loop().flat()), parts)
        first = Substitution(induction.start)
        with solver.assuming(all_of(*self._facts)):
            for lemma, part in zip(loop_lemmas, parts, strict=True):
                if not solver.prove("lemmas.loops.start", implies(_HAS_A_WAVE, first(part))):
                    return lemma, "start"
            must_be_possible(solver, "lemmas.loops", first(induction.known))
            # A named cost stands for any price, and spares the solver its products. A lemma that
            # speaks of a price is proved apart, and no other rests on it.
            linear = [n for n, part in enumerate(parts) if to_formula(part).linear]
            with solver.assuming(induction.known, all_of(*(parts[n] for n in linear))):
                for group in (linear, *([n] for n in range(len(parts)) if n not in linear)):
                    some = replace(induction, parts=[parts[n] for n in group])
                    if failed := self._not_kept(solver, some, priced=group is not linear):
                        return loop_lemmas[group[failed[0]]], failed[1]
        return None

    def _not_kept(self, solver: Solver, some: Induction, *, priced: bool) -> tuple[int, str] | None:
        """The first part that some move does not keep, and that move."""
        before = all_of(*some.parts) if priced else True
        for move, goal in self._moves[priced]:
            name, kept = f"lemmas.loops.{move.name}", list(some.kept([move]))
            if not solver.prove(
                name, implies(before, all_of(priced or goal, *(x for *_, x in kept)))
            ):
                lost = (n for _, n, each in kept if not solver.prove(name, implies(before, each)))
                return next(lost, 0), move.name
        return None

    def of_waves_and_memory(self) -> Iterator[Value]:
        """What the lemmas about loops rest on, beyond the events of an arbitrary tree."""
        for move, _ in self._each_move(("spawn", "call", "compact"), self._actors[:2], priced=True):
            yield from (move.guard, *move.updates.values())

    def _known(self, lemmas: Sequence[Lemma]) -> Bool:
        """The lemmas, and what ties the variables of `any_loop` to this state."""
        state, children = self._state, self._me.groups["children"]
        live, done = (state.others(children, in_wave(_WAVE, x)) for x in ("live", "done"))
        to_start = state.others(children, still_to_start(_WAVE))
        values, names = self._before.flat(), any_loop().flat()
        return all_of(
            facts([x for x in lemmas if not isinstance(x, Transitive)], state, self._actors),
            *(sums_defined(state, node) for node in self._actors),
            *(names[x] == values[x] for x in names),  # type: ignore[operator]
            all_of(_HAS_A_WAVE, live >= 0, done >= 0, live <= state.others(children, awaited)),
            (to_start >= 0) & implies(self._actors[1].figures.optional, to_start == 0),
        )

    def _seen(self, state: State) -> Loop:
        me = self._me
        counts = (in_wave(_WAVE, "live"), in_wave(_WAVE, "done"), still_to_start(_WAVE))
        sums = (state.sum("children", me, each) for each in counts)
        wave = Wave(me.figures.waves[_WAVE], state[me].started[_WAVE], *sums)
        totals = (state.sum("children", me, each) for each in (delivered, coming, crowd))
        return Loop._make((state[me], *totals, wave, any_loop().memory))

    @cached_property
    def _moves(self) -> dict[bool, list[tuple[Move, Bool]]]:
        return {
            priced: list(self._each_move(TRANSITIONS, self._actors, priced=priced))
            for priced in (False, True)
        }

    def _each_move(
        self, kinds: Collection[str], actors: Sequence[Node], *, priced: bool
    ) -> Iterator[tuple[Move, Bool]]:
        """Each with a goal. An event that the bounds speak of counts even if it is refused."""
        for actor in actors:
            for kind in kinds:
                for event in every_move(self._scene, actor, kind, "event"):
                    cost = _cost(kind) if priced else IntTerm("cost")
                    taken = step(self._state, replace(event, cost=cost))
                    own = actor is self._me
                    starts_a_child = kind == "spawn" and actor in self._children
                    judged = (own and kind in loops_within_bounds.kinds) or starts_a_child
                    after = self._seen(taken.attempt)
                    if own:
                        after = after._replace(memory=remember(kind, self._before, after.me))
                    # With prices, the checks are left out: they have products too.
                    happens = taken.possible & (judged or priced or taken.accepted)
                    if own and kind == "spawn":  # Its parent's `between` shows this.
                        most = after.me.figures.loop_inherited
                        happens &= (after.me.inherited >= 0) & (after.me.inherited <= most)
                    goal = implies(judged & happens, _takes_turns(after.me))
                    yield self._move(f"{kind} by {actor.name}", happens, after), goal
                    if taken.if_refused:
                        refused = taken.possible & (priced or taken.refused)
                        after = self._seen(taken.if_refused)
                        yield self._move(f"refused {kind} by {actor.name}", refused, after), True

    def _move(self, name: str, guard: Bool, after: Loop) -> Move:
        before = self._before.flat()
        return Move(name, guard, {x: y for x, y in after.flat().items() if not alike(y, before[x])})


_HAS_A_WAVE = IntTerm("wave.per_turn") >= 0


def _cost(kind: str) -> IntTerm | None:
    """An answer may be billed less than its price."""
    return IntTerm("cost") if kind == "answer" else None


def _start(names: dict[str, Value]) -> dict[str, Value]:
    """The first value of each variable but those that the design gives."""
    blank = any_loop()._replace(me=AgentState(Figures())).flat()
    given = ("wave.per_turn", "wave.still_to_start")
    return {
        name: blank[name] if name.startswith("me.") else 0
        for name in names
        if not name.startswith(given)
    }


@cache
def changes_of_memory() -> list[Move]:
    """The events that change the memory, but for its `opening`. Their checks are left out."""
    loop, old = any_loop(), any_loop().memory.flat()
    node = Node("x", loop.me.figures)
    node.parent, node.line = Ref([]), [(True, node)]
    scene = Scene(node.figures.ceilings.world, [node], [], 0, lambda *_: False, lambda *_: False)
    state, moves = State.of(scene, {node: loop.me}, {}, lambda *_: 0), []
    for kind in _ENDS_OR_RESTARTS:
        taken: Step = step(state, SymbolicEvent(kind, node, IntTerm("tokens"), cost=_cost(kind)))
        priced = kind != "answer" or IntTerm("cost") <= price(loop.me, taken.move.tokens)
        new = remember(kind, loop, taken.attempt[node]).flat()
        updates = {name: value for name, value in new.items() if value is not old[name]}
        moves.append(Move(kind, taken.possible & priced, updates))
    return moves


class _Copies(NamedTuple):
    """One kind of child that has a `per_turn`, with the ceilings of each copy."""

    per_turn: int
    copies: int
    result: Int
    subtree_peak: Int


def keeps_its_bounds(
    solver: Solver,
    name: str,
    own: Ceilings,
    waves: Sequence[tuple[Kind, Ceilings]],
    invariant: Sequence[Bool],
    lemmas: Sequence[LoopLemma],
) -> bool:
    """Whether the agent with the `own` ceilings keeps the bounds among its figures.

    `waves` are kinds of its children that have a `per_turn`.
    """
    values, pooled = values_of(own), own.figures.loop_has_pooled
    values["x.sum.subtree_peak"] = when(pooled, own.below["subtree_peak"])
    sizes = [
        _Copies(kind.agent.per_turn or 0, kind.count, most.result, when(pooled, most.subtree_peak))
        for kind, most in waves
    ]
    if not variables(invariant) <= _readable(len(waves)):
        return False
    read = (*(values[x] for x in _figures_read(tuple(lemmas))), *chain(*sizes), all_of(*invariant))
    key = tuple(to_formula(each).text for each in read)
    if solver.records or key not in _PROVED:
        known, moves, goal = _question(values, sizes, lemmas)
        if "memory.square" not in variables(invariant):  # Solvers are slow with a product.
            known = [each for each in known if to_formula(each).linear]
        elif solver.records and isinstance(turns := values["x.calls_most"], int):
            known = [_turn_by_turn(each, turns) for each in known]
        start = _start(_variables(len(waves)))
        if not Induction(all_of(*known), start, invariant).proves(solver, name, moves, goal):
            return False
        _PROVED.add(key)
    return True


_PROVED: set[object] = set()
"""A changed design has most of its loops in common with the first."""


@cache
def _variables(waves: int) -> dict[str, Value]:
    """Those of `any_loop`, and of so many waves."""
    names = any_loop().flat()
    return names | {x.op: x for n in range(waves) for x in for_wave(n, names).values()}


def _readable(waves: int) -> set[str]:
    """What an invariant may speak of: the memory, but for its `opening`, and no wave in general."""
    memory = {x for x in _variables(waves) if x.startswith("memory.") and ".opening." not in x}
    return memory - {x for x in _variables(0) if is_per_wave(x)}


@cache
def _goal() -> Bool:
    me, _, coming, crowd, *_ = any_loop()
    return implies(
        _takes_turns(me), within_loop_bounds(me) & within_shared_bounds(me, coming, crowd)
    )


@cache
def _figures_read(lemmas: tuple[LoopLemma, ...]) -> list[str]:
    terms = [x for move in changes_of_memory() for x in (move.guard, *move.updates.values())]
    read = variables([*terms, _goal(), *(lemma.statement for lemma in lemmas)])
    read |= {"x.sum.result", "x.sum.subtree_peak"}
    return sorted(name for name in read if name.startswith(("x.", "rule.", "trait.")))


def _question(
    values: dict[str, Value], waves: Sequence[_Copies], lemmas: Sequence[LoopLemma]
) -> tuple[list[Bool], list[Move], Bool]:
    """What is known, the moves and the goal, at one kind's `values`."""
    at = Substitution(values)
    each_wave = [
        Substitution(values | for_wave(number, _variables(0)) | {"wave.per_turn": wave.per_turn})
        for number, wave in enumerate(waves)
    ]
    known = [at(_counts(waves, each_wave))]
    for lemma in lemmas:
        instances = each_wave if any(map(is_per_wave, lemma.reads)) else [at]
        known += [instance(lemma.statement) for instance in instances]
    moves = []
    for event, guard, updates in changes_of_memory():
        new = {x: at(term) for x, term in updates.items() if not is_per_wave(x)}
        for number, instance in enumerate(each_wave):
            new |= {f"{x}.{number}": instance(y) for x, y in updates.items() if is_per_wave(x)}
        moves.append(Move(event, at(guard), new))
    return known, moves, at(_goal())


def _turn_by_turn(lemma: Bool, most: int) -> Bool:
    """A lemma at each number of turns, where it has no product. With one, cvc5 times out."""
    if most > _CASES or to_formula(lemma).linear:
        return lemma
    name = "memory.turns"
    cases = range(most + 1)
    return all_of(*(implies(IntTerm(name) == n, Substitution({name: n})(lemma)) for n in cases))


def _counts(waves: Sequence[_Copies], each_wave: Sequence[Substitution]) -> Bool:
    """What counting the children gives. A wave has its copies, each with the same ceilings. Each
    other child is done or live or neither, and its result is within its `subtree_peak`."""
    loop, known = any_loop(), []
    it = loop.me.figures
    landed, coming, crowd = loop.landed, loop.coming, loop.crowd
    results, peaks = it.ceilings.below["result"], it.ceilings.below["subtree_peak"]
    for wave, instance in zip(waves, each_wave, strict=True):
        live, done = instance(loop.wave.live), instance(loop.wave.done)
        known += [live >= 0, done >= 0, live + done <= wave.copies]
        landed, coming = landed - done * wave.result, coming - live * wave.result
        crowd -= live * wave.subtree_peak
        results, peaks = (
            results - wave.copies * wave.result,
            peaks - wave.copies * wave.subtree_peak,
        )
    others = all_of(landed >= 0, coming >= 0, landed + coming <= results)
    return all_of(*known, others, implies(it.loop_has_pooled, landed + crowd <= peaks))
