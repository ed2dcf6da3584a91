"""Schedules of small trees as terms, and their replay on this revision's reference."""

from dataclasses import replace
from functools import cache

from budgetproof import fixtures
from budgetproof.fixtures.phrases import conditions
from budgetproof.fixtures.replaying import attempt, start
from budgetproof.fixtures.validation import fixture_from
from budgetproof.proving.lockstep import Lockstep
from budgetproof.review.export.machine import outcome
from budgetproof.review.protocol import Json
from budgetproof.searching.search import Slot, Unrolling, events_in
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.machine import moves, step
from budgetproof.semantics.scene import Ref, Scene
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.trees import small_trees, tree_in
from budgetproof.semantics.world import World
from budgetproof.solver import Model
from budgetproof.terms import Bool, IntTerm, all_of, any_of
from budgetproof.vocabulary import ALL, MODES, NONE, ContradictionError, Schedule


@cache
def _scene(agents: int, fault: str | None) -> Scene:
    free = World.any()
    world = replace(World.of(ALL, faults=frozenset([fault] if fault else [])), modes=free.modes)
    return small_trees(replace(world, facts=free.facts), agents=agents, levels=agents, items=2)


@cache
def _run(agents: int, fault: str | None, length: int) -> Unrolling:
    run = Unrolling(_scene(agents, fault), interchangeable=True)
    if length:
        shorter = _run(agents, fault, length - 1)
        run.slots, run.facts = [*shorter.slots], shorter.facts
        run.extend()
    return run


@cache
def _last(agents: int, fault: str | None, kind: str) -> tuple[Bool, Step]:
    """An event in any state. Items are alike, so it may as well be about the first."""
    run = _run(agents, fault, 0)
    refs, chosen = [], []
    for name in ("last.agent", "last.subject"):
        options = [(IntTerm(name) == n, node) for n, node in enumerate(run.scene.nodes)]
        refs.append(Ref(options, certain=True))
        pairs = zip(options, run.present, strict=True)
        chosen.append(any_of(*(test & present for (test, _), (present, _) in pairs)))
    move = next(moves(run.scene, kind, refs[0], "last", refs[1]))
    return all_of(*chosen), step(State.any(run.scene), move)


def prefix(agents: int, fault: str | None, length: int) -> Json:
    """That so many events happen, the state after them, and the plainest values of variables."""
    run = _run(agents, fault, length)
    state = run.slots[-1].after if run.slots else State.initial(run.scene)
    defaults = Figures().scalars().items()
    return {
        "facts": run.facts,
        "state": dict(state.entries()),
        "agents": [node.name for node in run.scene.nodes],
        "rules": {f"rule.{rule}": len(modes) - 1 for rule, modes in MODES.items()},
        "figures": {f"{x.name}.{name}": n for x in run.scene.nodes for name, n in defaults},
    }


def last(agents: int, fault: str | None, kind: str) -> Json:
    """One more event. Its state variables are named as in a prefix's `state`."""
    chosen, taken = _last(agents, fault, kind)
    return {"facts": chosen, **outcome(taken)}


def schedule(agents: int, fault: str | None, length: int, kind: str, values: Json) -> Json:
    """The schedule that some values of those variables stand for."""
    run, (_, taken), model = _run(agents, fault, length), _last(agents, fault, kind), Model(values)
    rules = NONE.but(**{rule: modes[values[f"rule.{rule}"]] for rule, modes in MODES.items()})
    events = events_in([*run.slots, Slot([(True, taken)], taken.after)], model)
    tree = tree_in(run.scene, model)
    return fixtures.schedule_json(Schedule(tree, rules, events, run.scene.world.faults))


def replay(schedule: Json) -> Json:
    """What the reference does with a schedule, and where it departs from this revision's model."""
    read = fixture_from({"format": fixtures.FORMAT, "id": "replay", **schedule}).schedule
    run = start(read, None)
    steps = [attempt(run, event) for event in read.events]
    both, disagreement = Lockstep(read.tree, read.rules, read.faults), None
    try:
        for event in read.events:
            both.apply(event)
    except ContradictionError as error:
        disagreement = str(error)
    return {
        "conditions": conditions(read),
        "story": fixtures.story(read),
        "steps": [
            {"possible": not each.skipped, "refused": each.event.refused, "why": each.refusal}
            for each in steps
        ],
        "breaks": [f"{each.guarantee}: {each.reason}" for each in steps[-1].breaches],
        "state": {
            f"{agent.name}.{name}": sorted(value) if isinstance(value, frozenset) else value
            for agent in read.tree.agents
            for name, value in run.snapshot(agent.name).items()
        },
        "disagreement": disagreement,
    }
