"""Schedules of small trees, and their replay on the reference."""

from functools import cache
from itertools import product
from typing import Any

from budgetproof import fixtures
from budgetproof.fixtures.replaying import attempt, start
from budgetproof.fixtures.schema import fixture_from
from budgetproof.kernel.replay import Lockstep
from budgetproof.reports.phrases import conditions
from budgetproof.reports.stories.telling import story
from budgetproof.review import protocol
from budgetproof.review.export import answers
from budgetproof.review.export.machine import PLAIN, transition
from budgetproof.search.small_trees import small_trees, tree_in
from budgetproof.search.unrolling import Slot, Unrolling, events_in
from budgetproof.semantics.figures import SCALARS
from budgetproof.semantics.machine import moves, step
from budgetproof.semantics.scene import Ref
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.world import World
from budgetproof.solver import Model
from budgetproof.terms import Bool, BoolTerm, IntTerm, all_of, any_of
from budgetproof.vocabulary import (
    ALL,
    MODES,
    NONE,
    ContradictionError,
    Schedule,
)

_STATED = [name for name in PLAIN if f"states_{name}" in SCALARS]
"""The figures for which stating the default differs from leaving them out."""


@cache
def _run(agents: int, length: int) -> Unrolling:
    if not length:
        world = World.of(ALL).freeing(MODES)
        scene = small_trees(world, agents=agents, levels=agents, items=2)
        for node, name in product(scene.nodes, _STATED):  # Other searches leave these unstated.
            stated = vars(node.figures)[f"states_{name}"] = BoolTerm(f"{node.name}.states_{name}")
            scene.facts &= stated | (getattr(node.figures, name) == PLAIN[name])
        return Unrolling(scene, interchangeable=True)
    shorter = _run(agents, length - 1)
    run = Unrolling(shorter.scene, interchangeable=True)
    run.slots, run.facts = [*shorter.slots], shorter.facts
    run.extend()
    return run


@cache
def _last(agents: int, kind: str) -> tuple[Bool, Step]:
    """An event in any state. Items are alike, so it may as well be about the first."""
    run = _run(agents, 0)
    refs, chosen = [], []
    for name in ("last.agent", "last.subject"):
        options = [(IntTerm(name) == n, node) for n, node in enumerate(run.scene.nodes)]
        refs.append(Ref(options, certain=True))
        pairs = zip(options, run.present, strict=True)
        chosen.append(any_of(*(test & present for (test, _), (present, _) in pairs)))
    move = next(moves(run.scene, kind, refs[0], "last", refs[1]))
    return all_of(*chosen), step(State.any(run.scene), move)


@answers
def prefix(agents: int, length: int) -> protocol.Prefix:
    run = _run(agents, length)
    names = [node.name for node in run.scene.nodes]
    defaults: dict[str, Any] = dict(SCALARS)
    return {
        "facts": run.facts,
        "state": dict((run.slots[-1].after if run.slots else State.initial(run.scene)).entries()),
        "agents": names,
        "rules": {f"rule.{rule}": modes.index(ALL[rule]) for rule, modes in MODES.items()},
        "figures": {f"{x}.{figure}": n for x in names for figure, n in defaults.items()},
    }


@answers
def last(agents: int, kind: str) -> protocol.Last:
    chosen, taken = _last(agents, kind)
    return {"facts": chosen, **transition(taken, State.entries)}


@answers
def schedule(agents: int, length: int, kind: str, values: Any) -> object:
    """The schedule that some values for the variables of a prefix and a last event stand for."""
    run, (_, taken), model = _run(agents, length), _last(agents, kind), Model(values)
    rules = NONE.but(**{rule: modes[values[f"rule.{rule}"]] for rule, modes in MODES.items()})
    found = events_in([*run.slots, Slot([(True, taken)], taken.after)], model)
    told = fixtures.schedule_json(Schedule(tree_in(run.scene, model), rules, found))
    for agent, name in product(told["agents"], _STATED):
        if not values.get(f"{agent['name']}.states_{name}"):
            agent.pop(name, None)
    return told


@answers
def replay(schedule: dict[str, object]) -> protocol.Replay:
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
        "story": story(read),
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
