"""The proof that a looping kind of agent stays within its `LoopBounds`. Trusted.

`budgetproof.search.loops` guesses the bounds and an invariant, and is not believed. Here the solver
shows that the invariant holds at first, that each event of the model keeps it, and that under it
no event would pass the bounds. The number of turns and of children has no bearing on the cost.

The invariant sees only the agent's own state and how many of its children are live or done. An
event writes its own agent and that agent's parent, so these events are all that can matter:

- the agent's own. Its parent has any figures and any state, so that each check along the line
  can pass or fail there: that stands for all its ancestors;
- those of one child of each kind. The other children are only counted, by kind and phase;
- those of a grandchild, which can fail a running child. That leaves it live, as the lemma
  `live-children-are-counted` shows of every event.

The invariant may also keep a memory of its own. No event reads that, so it rules out no run.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock

from budgetproof.designs import Kind
from budgetproof.kernel.ceilings import Ceilings
from budgetproof.kernel.facts import facts
from budgetproof.kernel.lemmas import Lemma
from budgetproof.search.loops.invariant import Invariant, Memory, View, needs_product
from budgetproof.semantics.figures import Figures, ItemFigures, PerItem
from budgetproof.semantics.guarantees import loops_within_bounds
from budgetproof.semantics.machine import TRANSITIONS, every_move, step
from budgetproof.semantics.properties import Always
from budgetproof.semantics.record import AgentState
from budgetproof.semantics.scene import RELATIONS, Group, Node, Ref, Scene
from budgetproof.semantics.state import Local, State, label_of
from budgetproof.semantics.step import Step
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, UndecidedError, checkpoint
from budgetproof.terms import (
    Bool,
    BoolTerm,
    Int,
    IntTerm,
    all_of,
    implies,
    total,
    variable,
    when,
)
from budgetproof.vocabulary import NONE, Phase
from budgetproof.vocabulary.figures import ALL_TRAITS

Child = tuple[Kind, Ceilings]

_ANY_PARENT = World.of(NONE, ALL_TRAITS)
_proofs: dict[object, tuple[Lock, list[bool]]] = {}
"""Several guarantees and fixes rest on one proof. It is made once, by the first that needs it."""


def prove_loop(
    solver: Solver,
    name: str,
    invariant: Invariant,
    own: Ceilings,
    children: Sequence[Child],
    lemmas: Sequence[Lemma],
    any_count: Collection[str] = (),
) -> None:
    """Raise unless the agent with the `own` ceilings keeps the bounds among its figures.

    Of the kinds in `any_count` it may have any number of children.
    """
    kinds = [(None, own), *children]
    lock, done = _proofs.setdefault((*((x, _numbers(y)) for x, y in kinds),), (Lock(), []))
    with lock:
        if done and not solver.records:
            return
        invariants = [lemma for lemma in lemmas if isinstance(lemma, Always)]
        for named in (None, *range(len(children))):
            family = _Family(own, children, named, any_count)
            if failed := _first_failure(solver, name, invariant, family, invariants):
                raise UndecidedError(name, f"the bounds on a loop were not proved ({failed})")
        done.append(True)


def _numbers(most: Ceilings) -> tuple[object, ...]:
    """All that a proof takes from a kind's ceilings."""
    figures, world = most.figures, most.world
    own = (*figures.scalars().values(), figures.read_tokens, figures.handle_tokens, most.stored)
    return (*own, *most.below.values(), *world.modes.values(), *world.traits.values())


def _first_failure(
    solver: Solver, name: str, invariant: Invariant, family: "_Family", lemmas: Sequence[Lemma]
) -> str | None:
    memory, now = invariant.memory(lambda x: IntTerm(f"memory.{x}")), family.view(family.state)
    if family.actor is family.agent:
        nobody = (0,) * len(now.live)
        first = View(AgentState(family.agent.figures), nobody, nobody)
        empty = invariant.memory(lambda _: 0)
        if all_of(*invariant.parts(first, empty).values(), invariant.product(empty)) is not True:
            return "at first"
    parts, product = invariant.parts(now, memory), invariant.product(memory)
    known = family.facts & facts(lemmas, family.state, [*{family.agent: 0, family.actor: 0}])
    with solver.assuming(known, all_of(*parts.values())):
        for taken in family.steps():
            checkpoint()
            kind, goals = taken.move.kind, dict[bool, dict[str, Bool]]()
            for condition, what, part in _to_show(invariant, family, taken, memory):
                goals.setdefault(needs_product(what, kind), {})[what] = implies(condition, part)
            for hard, group in goals.items():
                given = taken.possible & (not hard or product)
                if not solver.prove(f"{name}.{kind}", implies(given, all_of(*group.values()))):
                    failed = (x for x in group if not solver.prove(name, implies(given, group[x])))
                    return f"{next(failed, 'all')}, through {kind}"
    return None


def _to_show(
    invariant: Invariant, family: "_Family", taken: Step, memory: Memory
) -> Iterator[tuple[Bool, str, Bool]]:
    """What must hold after a step, each with its condition and a name."""
    before, after, accepted = family.view(taken.before), family.view(taken.attempt), memory
    if family.actor is family.agent:
        accepted = invariant.remember(memory, taken.move.kind, before, after)
        yield True, "bounds", loops_within_bounds.at(taken)
    outcomes = [(taken.accepted, "", after, accepted)]
    if taken.if_refused and taken.refused is not False:
        outcomes.append((taken.refused, " if refused", family.view(taken.if_refused), memory))
    for condition, how, view, then in outcomes:
        for what, part in invariant.parts(view, then).items():
            yield condition, what + how, part
        if then is not memory:
            yield condition, "product", invariant.product(then)


class _Family:
    """A looping agent and its parent in any state, and one child if a kind is `named`."""

    def __init__(
        self,
        own: Ceilings,
        children: Sequence[Child],
        named: int | None,
        any_count: Collection[str],
    ) -> None:
        world = replace(own.world, premises=_ANY_PARENT.premises)
        self._facts: list[Bool] = []
        # An event is about one item, which may be any.
        item = ItemFigures.any("item", world)
        self._items = [item] if world.traits["items"] else []
        self._facts += [item.tokens >= 0, item.handle >= 0]
        self._kinds = [self._figures(most, f"kind{n}") for n, (_, most) in enumerate(children)]
        nodes: list[Node] = []
        if own.figures.has_parent:
            nodes.append(_below([], Figures.any("parent", _ANY_PARENT, (), has_parent=False)))
        nodes.append(_below(nodes, self._figures(own, "own")))
        self.agent = self.actor = nodes[-1]
        self._copies = []
        for n, ((kind, _), figures) in enumerate(zip(children, self._kinds, strict=True)):
            if (per_turn := kind.agent.per_turn) is not None:
                figures.wave = kind.agent.name
                self.agent.figures.waves = {**self.agent.figures.waves, figures.wave: per_turn}
            in_phase = {phase: IntTerm(f"kind{n}.{phase.name}") for phase in Phase}
            self._facts += [count >= 0 for count in in_phase.values()]
            if kind.agent.name not in any_count:
                self._facts.append(total(in_phase.values()) == kind.count - (n == named))
            self._copies.append(in_phase)
            if n == named:
                nodes.append(_below(nodes, figures))
                self.actor = nodes[-1]
        anyone = BoolTerm("related")
        self.scene = Scene(
            world,
            nodes,
            self._items,
            own.stored,
            siblings=lambda *_: anyone,
            grades=lambda *_: anyone,
        )
        records = {node: self._any_record(node.figures, node.name) for node in nodes}
        charged = dict.fromkeys(self._items, BoolTerm("charged"))
        self.state = State.of(self.scene, records, charged, self._rest)
        self.facts = all_of(*self._facts)

    def view(self, state: State) -> View:
        live, done = ((state.sum("children", self.agent, x) for x in xs) for xs in self._counters)
        return View(state[self.agent], tuple(live), tuple(done))

    def steps(self) -> Iterator[Step]:
        """The actor's events. A `grade` of anyone else has the effect of a grade of itself."""
        for kind in TRANSITIONS:
            for move in every_move(self.scene, self.actor, kind, "event"):
                taken = step(self.state, move)
                if taken.possible is not False and self._is_seen(taken):
                    yield taken

    def _is_seen(self, taken: Step) -> bool:
        """Whether it can change anything in the view."""
        return any(
            after[self.agent] is not self.state[self.agent]
            or after[self.actor].phase is not self.state[self.actor].phase
            for after in (taken.attempt, taken.if_refused or self.state)
        )

    @cached_property
    def _counters(self) -> list[list[Local]]:
        def counter(figures: Figures, phase: str) -> Local:
            return lambda agent: when(agent.figures is figures and getattr(agent, phase))

        return [[counter(figures, phase) for figures in self._kinds] for phase in ("live", "done")]

    def _figures(self, most: Ceilings, name: str) -> Figures:
        """A kind's figures, in which what it reads is the one item, perhaps, and the rest."""
        known = most.figures
        reading = known.read_tokens != 0
        rest = {x: IntTerm(f"{name}.{x}") for x in ("other_reads", "other_handles") if reading}
        reads = {item: BoolTerm(f"{name}.reads") for item in self._items if reading}
        figures = Figures(reads=PerItem(reads), **known.scalars() | rest)
        figures.ceilings, figures.discounted = most, known.discounted
        self._facts += [tokens >= 0 for tokens in rest.values()]
        self._facts.append(figures.read_tokens == known.read_tokens)
        self._facts.append(figures.handle_tokens == known.handle_tokens)
        return figures

    def _any_record(self, figures: Figures, name: str) -> AgentState:
        return AgentState(figures).map(
            self._items, lambda x, like: variable(f"{name}.is.{x}", like)
        )

    def _rest(self, group: Group, measure: Local) -> Int:
        """A sum over unnamed agents. Over children it is exact if phases alone decide it."""
        if group is self.agent.groups["children"]:
            terms = [
                (count, measure(record.but(phase=phase)))
                for record, in_phase in zip(self._children, self._copies, strict=True)
                for phase, count in in_phase.items()
            ]
            if all(isinstance(value, int) for _, value in terms):
                return total(count * value for count, value in terms)
        return IntTerm(f"{group.others}.{label_of(measure)}")

    @cached_property
    def _children(self) -> list[AgentState]:
        return [self._any_record(figures, "child") for figures in self._kinds]


def _below(line: Sequence[Node], figures: Figures) -> Node:
    """A new child of the last agent of a line."""
    node = Node(f"agent{len(line)}", figures)
    node.groups = {each: Group(others=f"{node.name}.{each}") for each in RELATIONS}
    node.parent = line[-1] if line else Ref([])
    node.line = [(True, each) for each in (node, *reversed(line))]
    for ancestor in line:
        ancestor.groups["below"].add(node)
        ancestor.groups["children"].add(node, ancestor is line[-1])
    return node
