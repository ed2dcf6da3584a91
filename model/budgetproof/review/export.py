"""One revision's answers about itself. `diff` runs this module of each revision that it compares.

Each function under `@answers` is a request of `protocol`.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import cache, partial
from inspect import signature
from itertools import product
from typing import Any, TypeVar

from budgetproof import fixtures
from budgetproof.claims import folder
from budgetproof.claims.claim import ArithmeticClaim, Claim, MachineClaim
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import Sourced, load_claims
from budgetproof.designs import Design
from budgetproof.fixtures.replaying import attempt, start
from budgetproof.fixtures.schema import fixture_from
from budgetproof.kernel.any_tree import Sample
from budgetproof.kernel.facts import facts
from budgetproof.kernel.library import Library
from budgetproof.kernel.replay import Lockstep
from budgetproof.reports.phrases import conditions
from budgetproof.reports.stories.telling import story
from budgetproof.reports.verdicts import row_of
from budgetproof.results import Result
from budgetproof.review import protocol
from budgetproof.search.small_trees import small_trees, tree_in
from budgetproof.search.unrolling import Slot, Unrolling, events_in
from budgetproof.semantics.figures import SCALARS, Figures, labelled
from budgetproof.semantics.guarantees import GUARANTEES
from budgetproof.semantics.machine import moves, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.record import PER_ITEM, VARIABLES, AgentState
from budgetproof.semantics.scene import RELATIONS, Node, Ref
from budgetproof.semantics.state import _LABELS, State
from budgetproof.semantics.step import SLOTS, Check, Step, SymbolicEvent
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import Model, Solver, Solvers
from budgetproof.terms import Bool, BoolTerm, IntTerm, Term, Value, all_of, any_of, variable
from budgetproof.vocabulary import (
    ALL,
    EVENTS,
    MODES,
    NONE,
    Agent,
    ContradictionError,
    InputError,
    Schedule,
)

_PLAIN = asdict(Agent(name=""))
_STATED = [name for name in _PLAIN if f"states_{name}" in SCALARS]
"""The figures for which stating the default differs from leaving them out."""

Answer = TypeVar("Answer", bound=Callable[..., object])
_ANSWERS: dict[str, Callable[..., object]] = {"version": lambda: protocol.VERSION}


def answers(function: Answer) -> Answer:
    _ANSWERS[function.__name__] = function
    return function


# The machine: one arbitrary step of any tree, under any rules.


@cache
def _frame(spare: int) -> Sample:
    return Sample(World.any(), ["a", "p", *(f"u{n}" for n in range(spare))])


def _move(frame: Sample, kind: str) -> SymbolicEvent:
    """A proof takes any cost for a call. Here it has its price, so that a change to that shows."""
    subject = Ref([(IntTerm("subject") == n, node) for n, node in enumerate(frame.agents)])
    tokens, unresolved = (IntTerm(x) if x in EVENTS[kind] else 0 for x in ("tokens", "unresolved"))
    return SymbolicEvent(kind, frame.agents[0], tokens, frame.items[0], subject, unresolved)


@answers
def shape() -> protocol.Shape:
    def sort(value: Value) -> str:
        return "a truth value" if isinstance(value, bool) else "a number"

    fresh = AgentState(Figures())
    return {
        "state variable": {name: sort(getattr(fresh, name)) for name in VARIABLES}
        | dict.fromkeys(PER_ITEM, "a set of items"),
        "figure": {name: sort(value) for name, value in SCALARS.items()},
        "rule": {rule: list(modes) for rule, modes in MODES.items()},
        "event": {kind: list(fields) for kind, fields in EVENTS.items()},
        "check": [SLOTS],
    }


@answers
def setting(spare: int) -> protocol.Setting:
    frame = _frame(spare)
    return {"facts": all_of(*frame.assumed), "initial": _entries(frame, frame.initial)}


@answers
def events(spare: int) -> dict[str, protocol.Transition]:
    frame, found = _frame(spare), {}
    for kind, fields in EVENTS.items():
        move = _move(frame, kind)
        exists = "subject" not in fields or move.subject.test(lambda _: True)
        found[kind] = _outcome(step(frame.state, move).needs(exists), partial(_entries, frame))
    return found


@answers
def lemmas(spare: int) -> Bool:
    """What the proved lemmas say of a state."""
    frame = _frame(spare)
    return frame.facts & facts(_library().linear, frame.state, frame.agents)


@cache
def _library() -> Library:
    with Solvers() as solvers:
        return folder.library(solvers)


def _entries(frame: Sample, state: State) -> protocol.Values:
    records = enumerate(state[node].entries(frame.items) for node in frame.agents)
    charged = enumerate((state.charged.get(item, False) for item in frame.items), 1)
    values = {f"s{n}.{name}": value for n, record in records for name, value in record}
    return values | {f"charged.item{n}": value for n, value in charged}


def _outcome(taken: Step, entries: Callable[[State], Any]) -> protocol.Transition:
    return {
        "possible": taken.possible,
        "accepted": taken.accepted,
        "refused_by": {check.rule: taken.refused_by(check.rule) for check in taken.checks},
        "for_room": taken.refused_for_room,
        "size": taken.size,
        "attempt": dict(entries(taken.attempt)),
        "after": dict(entries(taken.after)),
    }


# Schedules of small trees.


@cache
def _run(agents: int, length: int) -> Unrolling:
    if not length:
        world = World.of(ALL).freeing(MODES)
        scene = small_trees(world, agents=agents, levels=agents, items=2)
        for node, name in product(scene.nodes, _STATED):  # Other searches leave these unstated.
            stated = vars(node.figures)[f"states_{name}"] = BoolTerm(f"{node.name}.states_{name}")
            scene.facts &= stated | (getattr(node.figures, name) == _PLAIN[name])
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
        "rules": {f"rule.{rule}": len(modes) - 1 for rule, modes in MODES.items()},
        "figures": {f"{x}.{figure}": n for x in names for figure, n in defaults.items()},
    }


@answers
def last(agents: int, kind: str) -> protocol.Last:
    chosen, taken = _last(agents, kind)
    return {"facts": chosen, **_outcome(taken, State.entries)}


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


# What guarantees and claims state.


@cache
def _claims() -> dict[str, Sourced]:
    return {claim.id: (file, claim) for file, claim in load_claims(folder.PROOFS)}


@answers
def claims(spare: int) -> protocol.Claims:
    frame = _frame(spare)
    return {
        "guarantees": {name: _of_any_tree(frame, each) for name, each in GUARANTEES.items()},
        "claims": {name: _stated(frame, claim) for name, (_, claim) in _claims().items()},
        "defaults": _PLAIN,
    }


def _stated(frame: Sample, claim: Claim) -> protocol.Claim:
    if isinstance(claim, ArithmeticClaim):
        numbers = (IntTerm(f"number{n}") for n in range(len(signature(claim.holds).parameters)))
        return {"kind": "arithmetic", "expected": "proved", "holds": claim.holds(*numbers)}
    assert isinstance(claim, MachineClaim)
    design = claim.design
    said = partial(_of_design, design) if design else partial(_of_any_tree, frame)
    own = [goal for goal in claim.goals if GUARANTEES.get(goal.name) is not goal]
    proved = claim.expected == "proved"
    return {
        "kind": "refuted" if not proved else "theorem" if claim.goals else "reachable",
        "expected": claim.expected,
        "guarantees": sorted(goal.name for goal in claim.goals if goal not in own),
        "properties": [said(goal) for goal in own],
        "witness": said(claim.witness) if claim.witness else None,
        "given": all_of(*(each(_with_listed_items(frame)) for each in claim.given)),
        "given_names": [each.__name__ for each in claim.given],
        "lemmas": facts(claim.lemmas, frame.state, frame.agents),
        "rules": {rule: modes.index(claim.rules[rule]) for rule, modes in MODES.items()},
        "any_rules": claim.any_rules,
        "faults": sorted(claim.faults),
        "traits": sorted(claim.traits),
        "bounds": asdict(claim.bounds),
        "design": None if design is None else _tables(design),
    }


@cache
def _with_listed_items(frame: Sample) -> Figures:
    """The last agent's figures. An assumption that is only searched may go through its items."""
    items = [replace(item, known_as=label) for label, item in labelled(frame.items)]
    return Figures.any(frame.names[frame.agents[-1]], frame.world, items)


def _tables(design: Design) -> dict[str, dict[str, Any]]:
    return {
        **{f"agents.{x.agent.name}": {**asdict(x.agent), "count": x.count} for x in design.kinds},
        **{f"items.{item.name}": asdict(item) for item in design.items},
        "delegation": {"endless": sorted(design.frontier)},
    }


@cache
def _of_any_tree(frame: Sample, goal: Property) -> protocol.Statement:
    if isinstance(goal, Always):
        return {"state": goal.holds(frame.state, frame.agents[-1])}
    states = _free_states(frame.state, tuple(frame.agents), tuple(frame.items))
    return {kind: goal.holds(_any_step(_move(frame, kind), *states)) for kind in goal.kinds}


def _of_design(design: Design, goal: Property) -> protocol.Statement:
    """A property of one design may speak of its agents and items by name."""
    scene = one_tree(design.tree(), World.any())
    state = State.any(scene, "design.")
    if isinstance(goal, Always):
        return {f"state of {node.name}": goal.holds(state, node) for node in scene.nodes}
    states = _free_states(state, tuple(scene.nodes), tuple(scene.items))
    subject = Ref([(IntTerm("design.subject") == n, x) for n, x in enumerate(scene.nodes)])
    return {
        f"{kind} {move.item.name} by {node.name}": goal.holds(_any_step(move, *states))
        for kind in goal.kinds
        for node in scene.nodes
        for move in moves(scene, kind, node, "design", subject)
    }


@cache
def _free_states(state: State, nodes: tuple[Node, ...], items: tuple[Any, ...]) -> list[State]:
    """A state, and any two that may follow it: if an event is accepted, and if it is refused."""

    def free(label: str) -> State:
        after = state
        for n, node in enumerate(nodes):
            record = state[node].map(items, partial(_renamed, f"{label}.s{n}"))
            after = after.set(node, **{x: getattr(record, x) for x in (*VARIABLES, *PER_ITEM)})
        for n, item in enumerate(items, 1):
            after = after.charge(item, only=BoolTerm(f"{label}.charged.item{n}"))
        return after

    return [state, free("attempt"), free("if_refused")]


def _renamed(prefix: str, name: str, like: Value) -> Value:
    return variable(f"{prefix}.{name}", like)


def _any_step(move: SymbolicEvent, before: State, attempted: State, refused: State) -> Step:
    """Any checks and any effect, so that a change to an event does not show in a property."""
    checks = tuple(
        Check(rule, BoolTerm(f"fails.{rule}.{int(for_room)}"), for_room)
        for rule in (SLOTS, *MODES)
        for for_room in (False, True)
    )
    size, below_floor = IntTerm("size"), BoolTerm("below_floor")
    return Step(move, before, attempted, refused, True, checks, size, below_floor)


# Verdicts.


class _Tolerant(Solvers):
    """One claim's error is its outcome, and does not end the others."""

    def map(self, work: Callable[..., Any], tasks: Iterable[Any], **options: Any) -> list[Any]:
        def tried(solver: Solver, task: Any) -> Any:
            try:
                return work(solver, task)
            except (ContradictionError, InputError) as error:
                if not (isinstance(task, tuple) and isinstance(task[-1], Claim)):
                    raise
                return error

        return super().map(tried, tasks, **options)


@answers
def verdicts(
    ids: list[str], jobs: int | None, seconds: float, within: float
) -> dict[str, protocol.Verdict]:
    """In order, and first within small bounds, so that no long search holds up the rest."""
    found: dict[str, Result | Exception] = {}
    with _Tolerant(jobs, seconds=seconds, within=within) as solvers:
        prover, chosen = folder.prover(solvers), [_claims()[name] for name in ids]
        found |= zip(ids, decide_all(solvers, prover, list(map(_smaller, chosen))), strict=True)
        again = [each for each in chosen if _needs_whole_bounds(found[each[1].id], each[1])]
        found |= zip((x.id for _, x in again), decide_all(solvers, prover, again), strict=True)
    told: dict[str, protocol.Verdict] = {}
    for name, each in found.items():
        if isinstance(each, Exception):
            verdict = "contradicted" if isinstance(each, ContradictionError) else "in error"
            told[name] = {"verdict": verdict, "detail": [str(each)]}
        elif each.verdict != "unknown":
            row = row_of(each)
            told[name] = {"verdict": each.verdict, "detail": row.lines or [row.summary]}
    return told


def _smaller(sourced: Sourced) -> Sourced:
    file, claim = sourced
    if not isinstance(claim, MachineClaim):
        return sourced
    agents, length = min(claim.bounds.agents, 3), min(claim.bounds.events, 5)
    return file, replace(claim, bounds=replace(claim.bounds, agents=agents, events=length))


def _needs_whole_bounds(result: object, claim: Claim) -> bool:
    """A longer search may find a schedule. It cannot mend a proof."""
    return (
        isinstance(result, Result)
        and isinstance(claim, MachineClaim)
        and result.verdict == "bounded"
        and not claim.design
        and (claim.expected == "violated" or result.reason.startswith("no schedule reaches"))
    )


# The conversation.


def _encoded(value: object) -> str:
    nodes: dict[str, int] = {}
    positions: dict[Term, int] = {}

    def position(term: Value) -> int:
        if isinstance(term, Term):
            return positions[term]
        return nodes.setdefault(json.dumps(term), len(nodes))

    def add(root: Value) -> int:
        stack = [root] if isinstance(root, Term) else []
        while stack:
            term = stack[-1]
            if todo := [x for x in term.args if isinstance(x, Term) and x not in positions]:
                stack += todo
            elif stack.pop() not in positions:
                node = [term.op, *map(position, term.args)] if term.args else leaf(term)
                positions[term] = nodes.setdefault(json.dumps(node), len(nodes))
        return position(root)

    def leaf(term: Term) -> list[object]:
        """A sum's variable is named after its measure, but only the definition says what it is."""
        group, _, label = term.op.rpartition(".")
        if group.removesuffix(".subtree").partition(".")[2] in RELATIONS:
            measure = next(measure for measure, each in _LABELS.items() if each == label)
            return ["sum", group, add(measure(_frame(1).anyone))]
        name = protocol.REST_OF_LINE if group == "line" else term.op.replace("anyone.", "each.")
        return ["Bool" if isinstance(term, BoolTerm) else "Int", name]

    text = json.dumps(value, default=lambda term: {"$": add(term)})
    return f'{{"nodes": [{",".join(nodes)}], "value": {text}}}'


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # What a claims file prints is no reply.
        for request in map(json.loads, sys.stdin):
            try:
                answer = _ANSWERS[request["ask"]]
                reply = _encoded(answer(*(request[x] for x in signature(answer).parameters)))
            except Exception as error:
                reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
            print(reply, file=replies, flush=True)
