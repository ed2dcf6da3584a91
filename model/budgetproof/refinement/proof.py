"""The induction: the reference starts as the model's image, and each event keeps it so."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from budgetproof.kernel.readings import breaks
from budgetproof.refinement.execution import Execution, MergedPaths
from budgetproof.refinement.image import Place, image, unmatched
from budgetproof.refinement.invariants import INVARIANTS
from budgetproof.refinement.loading import Reference
from budgetproof.refinement.products import linear
from budgetproof.refinement.values import broken, cases, is_flag, lift, number, term_of, truth
from budgetproof.refinement.views import initial_values, run_in
from budgetproof.semantics.figures import Figures, ItemFigures
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.scene import Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import Model, Solver, Solvers, UndecidedError
from budgetproof.terms import Bool, IntTerm, Value, all_of, implies, not_
from budgetproof.vocabulary import ALL, EVENT_KINDS, MODES, Agent, Event, Item, Tree
from budgetproof.vocabulary.figures import ALL_TRAITS

_WORKER: Any = {"parent": "middle", "role": "worker", "task": "search", "per_turn": 1}
_DISCOUNTS: Any = {"least_input_price": 0, "least_output_price": 0}

TREE = Tree(
    (
        Agent(name="root", role="root", reads=("x",), grades=("worker",), **_DISCOUNTS),
        Agent(name="middle", parent="root", role="middle", after=("checker",), reads=("x", "y")),
        Agent(
            name="checker",
            parent="root",
            role="checker",
            task="check",
            grades=("middle",),
            per_restart=1,
        ),
        Agent(name="first", after=("worker",), reads=("x", "y"), grades=("worker",), **_WORKER),
        Agent(name="second", reads=("y",), grades=("middle",), **_WORKER),
    ),
    (Item("x", 0), Item("y", 0)),
)
"""Only its names count, and who has a `per_turn`, a `per_restart` or least prices. Every number and
flag becomes a variable."""


class Verdict(NamedTuple):
    """What came of the start, or of one event of one agent."""

    case: str
    answer: Literal["equal", "differs", "unknown"]
    reason: str = ""
    paths: int = 0


@dataclass(frozen=True)
class _Goal:
    """That the model and the reference have the same value for something, where `given` holds."""

    what: str
    model: Value
    reference: Value
    given: Bool = True

    @property
    def holds(self) -> Bool:
        one, other = lift(self.model), lift(self.reference)
        if is_flag(one) and is_flag(other):
            return implies(self.given, truth(one) == truth(other))
        return implies(self.given, number(one) == number(other))


def cases_of(containing: str = "") -> list[Event | None]:
    """The start, as `None`; then each event for each agent, item, subject and way to pay."""
    names, items = [x.name for x in TREE.agents], [x.name for x in TREE.items]
    events = (
        Event(name, agent, item=item, subject=subject, cost=cost)
        for name, kind in EVENT_KINDS.items()
        for agent in names
        for item in (items if "item" in kind.fields else [None])
        for subject in (names if "subject" in kind.fields else [None])
        for cost in ([None, 0] if kind.priced else [None])
    )
    return [case for case in (None, *events) if containing in _name(case)]


def prove(
    solvers: Solvers,
    tasks: Sequence[Event | None],
    reference: Reference,
    advance: Callable[[], None] = lambda: None,
) -> list[Verdict]:
    """A verdict for each of some `cases_of`."""

    def work(solver: Solver, event: Event | None) -> Verdict:
        try:
            return _step(solver, reference, event) if event else _start(solver, reference)
        except UndecidedError as error:
            return Verdict(_name(event), "unknown", str(error))
        finally:
            advance()

    return solvers.map(work, tasks, instead=lambda x, cause: Verdict(_name(x), "unknown", cause))


def _name(event: Event | None) -> str:
    if event is None:
        return "start"
    words = event.kind, event.agent, event.item, event.subject, event.cost is not None and "cost"
    return " ".join(word for word in words if word)


def _scene() -> Scene:
    """The tree under any rules, with any figures that are well formed."""
    world = World.of(ALL, ALL_TRAITS).freeing(MODES)
    scene = one_tree(TREE, world)
    items = {item: ItemFigures.any(item.name, world) for item in scene.items}
    scene.items, scene.stored = list(items.values()), sum(x.tokens for x in items.values())
    kept = ["has_parent", "has_task", "graded", "has_per_turn", "other_reads", "other_handles"]
    kept += ("has_per_restart", "has_least_input_price", "has_least_output_price")
    per_turn: Any = IntTerm("worker.per_turn")
    for node in scene.nodes:
        figures = node.figures
        known = {name: getattr(figures, name) for name in kept} | {"per_turn": per_turn}
        vars(figures).update(Figures.any(node.name, world, [], **known).scalars())
        figures.waves = dict.fromkeys(figures.waves, per_turn)
        figures.reads = {items[item]: True for item in figures.reads}
    scene.facts = all_of(
        world.facts,
        *(node.figures.well_formed(world) for node in scene.nodes),
        *((item.tokens >= 0) & (item.handle >= 0) for item in scene.items),
    )
    return scene


def _start(solver: Solver, reference: Reference) -> Verdict:
    if missing := unmatched():
        return Verdict("start", "differs", f"the reference has no {', '.join(sorted(missing))}")
    scene, execution = _scene(), Execution(merging=False)
    if not solver.confirm("start", scene.facts):
        return Verdict("start", "unknown", "no figures are well formed, so nothing would be proved")
    state = State.initial(scene)
    wanted = image(TREE, state)
    goals = list(_invariants(state))
    for outcome in execution.outcomes(lambda: initial_values(reference, TREE, scene, wanted)):
        if outcome.raised:
            goals.append(_never(outcome, True))
        else:
            goals += _same(wanted, dict(zip(wanted, outcome.value, strict=True)), outcome.test)
    return _decide(solver, "start", scene.facts, goals, lambda _: "", execution.paths)


def _step(solver: Solver, reference: Reference, shape: Event) -> Verdict:
    scene, execution = _scene(), Execution()
    before = State.any(scene)
    amounts: dict[str, Any] = {
        name: IntTerm(f"event.{name}")
        for name in ("tokens", "unresolved", "cost")
        if name in EVENT_KINDS[shape.kind].fields or (name == "cost" and shape.cost is not None)
    }
    taken = step(before, move_of(scene, replace(shape, **amounts)))
    event = replace(shape, **{name: lift(term) for name, term in amounts.items()})
    run = run_in(reference, TREE, scene, image(TREE, before))

    goals = [replace(goal, given=taken.possible) for goal in _invariants(taken.after)]
    for outcome in execution.outcomes(lambda: not run.obstacle(event)):
        if outcome.raised or outcome.writes:
            goals.append(_never(outcome, True))
        else:
            possible = term_of(outcome.value)
            goals.append(_Goal("whether it is possible", taken.possible, possible, outcome.test))
    after = image(TREE, taken.after)
    for outcome in execution.outcomes(lambda: _summary(run.apply(event))):
        if outcome.raised:
            goals.append(_never(outcome, taken.possible))
        else:
            given = taken.possible & outcome.test
            goals += _judgement(taken, given, *outcome.value)
            goals += _same(after, {**execution.store, **outcome.writes}, given)

    def situation(model: Model) -> str:
        values: list[tuple[str, Any]] = [(name, model(term)) for name, term in amounts.items()]
        values += [(name, model(term)) for name, term in _line(before, shape.agent)]
        values += [(rule, mode) for (rule, mode), x in scene.world.modes.items() if model(x)]
        shown = (f"{name} = {value}" for name, value in values if value)
        return f". All is 0 or false in its line and the rules, but for {', '.join(shown)}"

    facts = all_of(scene.facts, *(goal.holds for goal in _invariants(before)))
    return _decide(solver, _name(shape), facts, goals, situation, execution.paths)


def _summary(outcome: Any) -> tuple[Any, Any]:
    return outcome.refusal.rule if outcome.refusal else "", outcome.breaches


def _line(state: State, agent: str) -> Iterator[tuple[str, Value]]:
    """The state and the figures of an agent's line."""
    for _, node in state.scene.named[agent].line:
        entries = (*state[node].entries(state.scene.items), *node.figures.scalars().items())
        yield from ((f"{node.name}.{name}", term) for name, term in entries)


def _invariants(state: State) -> Iterator[_Goal]:
    for invariant in INVARIANTS:
        for node in state.scene.nodes:
            holds = invariant.holds(state, node)
            yield _Goal(f"the invariant {invariant.name} of {node.name}", holds, True)


def _never(outcome: MergedPaths, given: Bool) -> _Goal:
    what = f"raises {outcome.value!r}" if outcome.raised else "changes its state when only asked"
    return _Goal(f"whether it {what}", False, outcome.test, given)


def _same(wanted: Mapping[Place, Value], found: Mapping[Any, Any], given: Bool) -> list[_Goal]:
    return [_Goal(str(at), value, term_of(found[at]), given) for at, value in wanted.items()]


def _judgement(taken: Step, given: Bool, rule: Any, breaches: list[Any]) -> Iterator[_Goal]:
    """That the same rule refuses the event, or none, and that it breaks the same guarantees."""
    for name, test in cases(rule).items():
        what = f"whether {name} refuses it" if name else "whether it is accepted"
        yield _Goal(what, taken.refused_by(name) if name else taken.accepted, test, given & test)
    found = broken(breaches)
    for name in dict.fromkeys((*GUARANTEES, *found)):
        model = name in GUARANTEES and breaks(GUARANTEES[name], taken)
        yield _Goal(f"whether it breaks {name}", model, found.get(name, False), given)


def _decide(
    solver: Solver,
    name: str,
    facts: Bool,
    goals: Sequence[_Goal],
    situation: Callable[[Model], str],
    paths: int,
) -> Verdict:
    holds = all_of(*(goal.holds for goal in goals))
    with solver.assuming(facts):
        model = solver.solve(name, not_(linear(holds)))
        if model and model(holds):  # The solver has made up a product.
            model = solver.solve(name, not_(holds))
    if model is None:
        return Verdict(name, "equal", paths=paths)
    wrong = [goal for goal in goals if not model(goal.holds)]
    differences = "; ".join(
        f"{x.what}: {model(x.model)} in the model, {model(x.reference)} in the reference"
        for x in wrong[:3]
    )
    return Verdict(name, "differs", differences + situation(model), paths)
