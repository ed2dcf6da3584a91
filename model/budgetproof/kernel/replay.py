"""Replaying a schedule on the model and on the reference, and comparing them after each event."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from budgetproof.kernel.counted import Counted
from budgetproof.kernel.readings import Seen, breaks, snapshot, subtree_sums
from budgetproof.kernel.rounds import AstrayError, Walk, propose, refusal_of
from budgetproof.reference import ImpossibleEventError, Outcome, Run
from budgetproof.semantics.guarantees import ABOUT_LIMITS, GUARANTEES
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.properties import Property
from budgetproof.semantics.record import PER_ITEM
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import Solver, checkpoint
from budgetproof.terms import Bool, IntTerm, all_of, implies
from budgetproof.vocabulary import ALL, ContradictionError, Event, Rules, Schedule, Tree
from budgetproof.vocabulary.blocks import REPLAYED, Blocks, Note, Steps, length, listed_if_short
from budgetproof.vocabulary.copies import Copies

_FEW_ITEMS = 100


class NoSuchRunError(ContradictionError):
    """The model and the reference agree that a schedule does not do what is said of it."""


class Replay(NamedTuple):
    schedule: Schedule
    """With its refusals."""
    seen: list[Seen]
    """Of each event. Of a block, only those of the last round."""
    unstopped: Collection[str] = ()
    """The guarantees that its events break on the reference even under all rules."""


class Lockstep:
    """Raises `ContradictionError` at the first difference."""

    def __init__(self, tree: Tree, rules: Rules, faults: frozenset[str] = frozenset()) -> None:
        self.reference = Run(tree, rules, faults)
        self.state = State.initial(one_tree(tree, World.of(rules, faults=faults)))
        self.events: list[Event] = []
        self.seen: list[Seen] = []
        self.breaks_goal: Bool = False

    def apply(
        self, event: Event, watch: Collection[str] = GUARANTEES, goal: Property | None = None
    ) -> set[str] | None:
        """The watched guarantees that an event breaks, or `None` if it is not possible."""
        checkpoint()
        move = move_of(self.state.scene, event)
        taken = step(self.state, move)
        self._agree(
            event, "whether it is possible", taken.possible, not self.reference.obstacle(event)
        )
        if not taken.possible:
            return None
        outcome = self.reference.apply(event)
        refused = refusal_of(taken)
        self._agree(
            event, "the refusal", refused, outcome.refusal.rule if outcome.refusal else None
        )
        broken = {name for name in watch if breaks(GUARANTEES[name], taken)}
        judged = {breach.guarantee for breach in outcome.breaches if breach.guarantee in watch}
        self._agree(event, "the broken guarantees", broken, judged)
        self.breaks_goal = goal is not None and breaks(goal, taken)
        self.seen.append(Seen.on_reference(self.reference, event, outcome))
        self.state = taken.after.commit()
        # While many items are drawn, only their sizes are compared. Their names would cost n * n.
        items = event.item is None or len(self.state.scene.items) <= _FEW_ITEMS
        for _, node in move.agent.line:
            for what, mine, theirs in _differences(self.state, node, self.reference, items=items):
                self._agree(event, what, mine, theirs)
        self.events.append(replace(event, refused=refused))
        return broken

    def _agree(self, event: Event, what: str, model: object, reference: object) -> None:
        if model != reference:
            raise ContradictionError(
                f"at event {len(self.events) + 1} ({event.kind} by {event.agent!r}), the model and"
                f" the reference differ in {what}: {model} against {reference}"
            )


def _differences(
    state: State, node: Node, run: Run, *, items: bool = True
) -> Iterator[tuple[str, object, object]]:
    me, theirs = state[node], run.snapshot(node.name, items=items)
    held = {x: {i.name for i, has in getattr(me, x).items() if has} for x in PER_ITEM if items}
    for name, mine in (snapshot(state, node) | held).items():
        if mine != (other := theirs.get(name, "no such field")):
            yield f"{name} of {node.name!r}", mine, other


def replay(solver: Solver, name: str, schedule: Schedule, goal: Property | None) -> Replay:
    """Raises `NoSuchRunError` unless each event can happen, and the last breaks the goal if any.

    If the goal is a guarantee, the reference's monitor sees it broken too, and the schedule is
    also tried under all rules. Of a schedule with blocks, the solver confirms every event and the
    reference replays the first `REPLAYED`.
    """
    guarantee = [goal.name] if goal and GUARANTEES.get(goal.name) is goal else []
    if isinstance(schedule.events, Blocks):
        recorded, seen, _ = _confirm_blocks(solver, name, schedule, goal, GUARANTEES)
        tried, recorded = _replay_start(name, recorded, guarantee)
    else:
        both = Lockstep(schedule.tree, schedule.rules, schedule.faults)
        for number, event in enumerate(schedule.events, 1):
            last = number == len(schedule.events)
            if both.apply(event, guarantee if last else (), goal if last else None) is None:
                raise NoSuchRunError(f"{name}: event {number} cannot happen")
        tried = recorded = replace(schedule, events=tuple(both.events))
        seen = both.seen
        # A goal may have variables of its own. And a second solver wants an obligation.
        asks = goal and (both.breaks_goal is not True or solver.records)
        if asks and not solver.confirm(f"{name}.schedule", _formula(recorded, goal)):  # type: ignore[arg-type]
            raise NoSuchRunError(f"{name}: the last event does not break what was said")
    whole = not isinstance(schedule.events, Blocks) or schedule.events.size <= REPLAYED
    weakened = guarantee and whole and (schedule.rules != ALL or schedule.faults)
    return Replay(listed_if_short(recorded), seen, _under_all_rules(tried) if weakened else ())


def replay_for_amounts(solver: Solver, name: str, schedule: Schedule) -> Replay:
    """On the reference alone or, with blocks, on the model alone. That is enough for an amount
    that is only said to be reached, since no proof rests on one."""
    if isinstance(schedule.events, Blocks):
        return _confirm_blocks(solver, name, schedule, None, [x.name for x in ABOUT_LIMITS])
    run, events, seen = Run(schedule.tree, schedule.rules, schedule.faults), list[Event](), []
    for event in schedule.events:
        checkpoint()
        if not (outcome := played(run, event)):
            raise NoSuchRunError(f"{name}: event {len(events) + 1} cannot happen")
        rule = outcome.refusal.rule if outcome.refusal else None
        events.append(event if rule == event.refused else replace(event, refused=rule))
        seen.append(Seen.on_reference(run, event, outcome))
    return Replay(replace(schedule, events=tuple(events)), seen)


def played(run: Run, event: Event) -> Outcome | None:
    """`None` if the event cannot happen."""
    try:
        return run.apply(event)
    except ImpossibleEventError:
        return None


def _under_all_rules(schedule: Schedule) -> list[str]:
    """The guarantees that the reference breaks. No rule decides whether a compaction helps."""
    guarded, broken = Run(schedule.tree, ALL), set[str]()
    for event in schedule.events:
        checkpoint()
        if outcome := played(guarded, event):
            broken |= {breach.guarantee for breach in outcome.breaches}
    return sorted(broken - {"compaction-helps"})


def _confirm_blocks(
    solver: Solver, name: str, schedule: Schedule, goal: Property | None, watched: Collection[str]
) -> Replay:
    """On the model alone, with a note for each step. See `rounds.py` for the method."""
    assert isinstance(schedule.events, Blocks)
    start, walk, taken = _start(schedule), Walk(symbolic=True), dict[int, Step]()
    with suppress(AstrayError, LookupError):
        _, steps = propose(start, schedule.events[:].steps)
        walk.through(start, steps)
        Walk(symbolic=False, see=taken.__setitem__).through(start, steps)
        each_round = implies(all_of(*walk.ranges), all_of(*walk.facts))
        ends_well = goal is None or breaks(goal, taken[max(taken)]) is True
        if ends_well and solver.prove(f"{name}.rounds", each_round):
            seen = {number: Seen.on_model(each, watched) for number, each in taken.items()}
            notes = tuple(_note(taken[n], seen[n]) for n in _ends(steps))
            events = Blocks(steps, schedule.events.copies, notes)
            return Replay(replace(schedule, events=events), list(seen.values()))
    raise NoSuchRunError(f"{name}: a schedule with repeats could not be confirmed")


def _start(schedule: Schedule) -> Counted:
    assert isinstance(schedule.events, Blocks)
    world = World.of(schedule.rules, faults=schedule.faults)
    return Counted.initial(schedule.events.copies, schedule.tree.items, world)


def _ends(steps: Steps) -> Iterator[int]:
    """The number of each step's last event, counted from 0."""
    return (end - 1 for end in accumulate(map(length, steps)))


def _note(taken: Step, seen: Seen) -> Note:
    nodes = [node for _, node in taken.move.agent.line]
    states = {x.name: snapshot(taken.after, x) | subtree_sums(taken.after, x) for x in nodes}
    return Note(states, seen.refusal.args[0] if seen.refusal else "", tuple(seen.breaches))


def acting_part(schedule: Schedule, copies: Copies) -> Tree:
    """The tree, but of more than `REPLAYED` agents only those that the events can tell from it.

    Those are the agents that they name, and under each the next copy of each kind, still waiting.
    """
    if copies.size <= REPLAYED:
        return Tree(copies.listed, schedule.tree.items)
    names = {name for event in schedule.events for name in (event.agent, event.subject) if name}
    named = set(map(copies.address, names))
    kept = {copies.address(copies.first(kind).name) for kind in copies.kinds} | named
    for address in named:
        *above, (kind, copy) = address
        kept.add((*above, (kind, min(copy + 1, copies.counts[kind]))))
        kept |= {(*address, (child, 1)) for child in copies.below[kind]}
        kept |= {address[:depth] for depth in range(1, len(address))}
    return Tree(tuple(map(copies.at, sorted(kept))), schedule.tree.items)


def _replay_start(name: str, schedule: Schedule, guarantee: list[str]) -> tuple[Schedule, Schedule]:
    """Compare the reference's refusals, and its state after them, with the model's.

    Gives the part that it replayed, and the schedule with notes in its words that far.
    """
    events = schedule.events
    assert isinstance(events, Blocks)
    tried = replace(schedule, events=tuple(events[:REPLAYED]))
    tried = replace(tried, tree=acting_part(tried, events.copies))
    run, outcomes = Run(tried.tree, tried.rules, tried.faults), []
    for number, event in enumerate(tried.events, 1):
        checkpoint()
        outcome = played(run, event)
        if outcome is None or (outcome.refusal and outcome.refusal.rule) != event.refused:
            raise ContradictionError(
                f"{name}: the model and the reference differ at event {number}"
            )
        outcomes.append(outcome)
    *before, last = events[:REPLAYED].steps
    taken = propose(_start(schedule), before)[0].step(last)
    for _, node in taken.move.agent.line:
        for what, mine, theirs in _differences(taken.after, node, run):
            raise ContradictionError(
                f"{name}: after {len(outcomes):,} events, the model and the reference differ in"
                f" {what}: {mine} against {theirs}"
            )
    seen = {breach.guarantee for breach in outcomes[-1].breaches}
    if events.size <= REPLAYED and not seen.issuperset(guarantee):
        raise ContradictionError(f"{name}: the last event breaks nothing on the reference")
    notes = list(events.notes)
    for place, number in enumerate(takewhile(lambda n: n < len(outcomes), _ends(events.steps))):
        why, broken = outcomes[number]
        notes[place] = Note(notes[place].states, why.args[0] if why else "", tuple(broken))
    return tried, replace(schedule, events=replace(events, notes=tuple(notes)))


def _formula(schedule: Schedule, goal: Property) -> Bool:
    """That the events, with their amounts as variables, can happen and the last breaks the goal."""
    scene = one_tree(schedule.tree, World.of(schedule.rules, faults=schedule.faults))
    state, facts = State.initial(scene), list[Bool]([bool(schedule.events)])
    for number, event in enumerate(schedule.events, 1):
        move = move_of(scene, event)
        if event.tokens:
            move = replace(move, tokens=IntTerm(f"event{number}.tokens"))
        taken = step(state, move)
        facts += [move.tokens == event.tokens, taken.possible, taken.refused == bool(event.refused)]
        after = (taken.if_refused or state) if event.refused else taken.attempt
        if number == len(schedule.events):
            facts.append(breaks(goal, taken, after))
        state = after.commit()
    return all_of(*facts)
