"""Running one schedule on the model and on the reference, and comparing them after each event."""

from collections.abc import Collection
from dataclasses import replace

from budgetproof.reference import Run
from budgetproof.semantics.guarantees import GUARANTEES, at_stake
from budgetproof.semantics.machine import move_of, step
from budgetproof.semantics.properties import Always, Property
from budgetproof.semantics.record import PER_ITEM, VARIABLES
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import CHARGED, OCCUPANCY, PROMISED, billed
from budgetproof.semantics.trees import one_tree
from budgetproof.semantics.world import World
from budgetproof.solver import Solver
from budgetproof.terms import Bool, IntTerm, all_of, any_of, not_
from budgetproof.vocabulary import ALL, ContradictionError, Event, Rules, Schedule, Tree


class Lockstep:
    """Raises `ContradictionError` at the first difference."""

    def __init__(self, tree: Tree, rules: Rules, faults: frozenset[str] = frozenset()) -> None:
        self.reference = Run(tree, rules, faults)
        self.state = State.initial(one_tree(tree, World.of(rules, faults=faults)))
        self.events: list[Event] = []

    def apply(self, event: Event, watch: Collection[str] = GUARANTEES) -> set[str] | None:
        """The watched guarantees that an event breaks, or `None` if it is not possible."""
        move = move_of(self.state.scene, event)
        taken = step(self.state, move)
        self._agree(
            event, "whether it is possible", taken.possible, not self.reference.obstacle(event)
        )
        if not taken.possible:
            return None
        outcome = self.reference.apply(event)
        refused = next((check.rule for check in taken.checks if check.fails), None)
        self._agree(
            event, "the refusal", refused, outcome.refusal.rule if outcome.refusal else None
        )
        broken = {name for name in watch if breaks(GUARANTEES[name], taken)}
        judged = {breach.guarantee for breach in outcome.breaches if breach.guarantee in watch}
        self._agree(event, "the broken guarantees", broken, judged)
        self.state = taken.after.commit()
        for _, node in move.agent.line:
            theirs = self.reference.snapshot(node.name)
            for name, mine in _snapshot(self.state, node).items():
                if mine != theirs[name]:
                    self._agree(event, f"{name} of {node.name!r}", mine, theirs[name])
        self.events.append(replace(event, refused=refused))
        return broken

    def _agree(self, event: Event, what: str, model: object, reference: object) -> None:
        if model != reference:
            raise ContradictionError(
                f"at event {len(self.events) + 1} ({event.kind} by {event.agent!r}), the model and"
                f" the reference differ in {what}: {model} against {reference}"
            )


def breaks(goal: Property, taken: Step, after: State | None = None) -> Bool:
    """Whether a step of a known agent breaks a property."""
    if isinstance(goal, Always):
        state = after or taken.after
        return any_of(
            *(not_(goal.holds(state, node)) for node in at_stake(goal, state, taken.move.agent))
        )
    return not_(goal.at(taken))


def _snapshot(state: State, node: Node) -> dict[str, object]:
    me = state[node]
    return {
        **{name: getattr(me, name) for name in VARIABLES if not name.startswith("other_")},
        **{name: {i.name for i, has in getattr(me, name).items() if has} for name in PER_ITEM},
        "occupancy": OCCUPANCY.in_window(state, node),
        "occupancy_pool": OCCUPANCY.in_pool(state, node),
        "charged_window": CHARGED.in_window(state, node),
        "charged_pool": CHARGED.in_pool(state, node),
        "promised_window": PROMISED.in_window(state, node),
        "promised_pool": PROMISED.in_pool(state, node),
        "billed_subtree": state.subtree(node, billed),
    }


def replayed(solver: Solver, name: str, schedule: Schedule, goal: Property) -> Schedule:
    """A counterexample with its refusals, once the reference and the solver have both agreed.

    If the goal is a guarantee, the reference's monitor sees it broken too, and the full rules
    stop the schedule.
    """
    guarantee = [goal.name] if GUARANTEES.get(goal.name) is goal else []
    both = Lockstep(schedule.tree, schedule.rules, schedule.faults)
    for number, event in enumerate(schedule.events, 1):
        watch = guarantee if number == len(schedule.events) else ()
        if both.apply(event, watch) != set(watch):
            raise ContradictionError(f"{name}: event {number} does not do what the search found")
    recorded = replace(schedule, events=tuple(both.events))
    confirm(solver, name, recorded, goal)
    if guarantee and (schedule.rules != ALL or schedule.faults):
        guarded = Run(schedule.tree, ALL)
        for event in schedule.events:
            if not guarded.obstacle(event) and guarded.apply(event).breaches:
                raise ContradictionError(f"{name}: the full rules do not stop it on the reference")
    return recorded


def confirm(solver: Solver, name: str, schedule: Schedule, goal: Property) -> None:
    """Have the solver decide, on the model, that a schedule with its refusals breaks the goal."""
    if not solver.confirm(f"{name}.schedule", _formula(schedule, goal)):
        raise ContradictionError(f"{name}: the solver does not confirm the schedule")


def _formula(schedule: Schedule, goal: Property) -> Bool:
    """That the events, with their amounts as variables, can happen and the last breaks the goal."""
    scene = one_tree(schedule.tree, World.of(schedule.rules, faults=schedule.faults))
    state, facts = State.initial(scene), []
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
