"""A failed induction in SPEC.md's words. Nothing rests on this: it only helps to repair a proof."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from budgetproof.kernel.failures import Failure
from budgetproof.kernel.frame import Frame
from budgetproof.kernel.lemmas import sentence
from budgetproof.kernel.library import Unproved
from budgetproof.results import Result
from budgetproof.semantics.scene import Node
from budgetproof.semantics.step import Step
from budgetproof.solver import Model
from budgetproof.terms import Lump, Symbolic, Term, Value, subterms
from budgetproof.vocabulary import ALL, EVENTS, MODES, Phase

_ROLES = {"a": "actor", "p": "parent", "s": "subject", "u": "other", "x": "agent"}
_SETS = {"children": "children", "below": "descendants", "inputs": "inputs", "twins": "twins"}
_FAULTS = {
    "start": "is false in the first state",
    "follows": "does not follow from the lemmas",
    "corollary": "does not follow from the invariants",
    "one-agent": "does not follow for one agent",
    "empty-set": "is false of the empty set",
    "two-sets": "can hold of two sets, and not of both together",
    "one-link": "does not follow for a parent and its child",
    "two-links": "is not transitive",
}


def headline(failure: Failure) -> str:
    """What is not proved, in one line."""
    name, goal = failure.part.about.name, failure.goal.name
    if failure.trouble:
        return f"{name} is undecided: {failure.trouble}"
    return f"{name} {_FAULTS.get(goal, f'is not shown to hold through `{goal}`')}"


def counterexample(failure: Failure) -> list[str]:
    """The solver's values, cut down to those that make the statement false."""
    goal, model, part = failure.goal, failure.model, failure.part
    said = [f"It says: {text}"] if (text := sentence(part.about.holds)) else []
    if not model:
        return said
    frame = goal.frame
    telling = {term.op: term for term in _deciding(part.holds, model)}
    lines = [
        *said,
        "Counterexample to induction (the other lemmas allow it, but no run need reach it):",
        *_event(frame, goal.step, model),
        *_relations(frame, model, part.agent),
        f"  rules: {_rules(frame, model, telling)}",
    ]
    rows = list(_state(frame, goal.step, model, telling))
    rows += [(_words(name), _shown(model(term)), "") for name, term in sorted(telling.items())]
    rows = [row for row in rows if row[0]]
    header = [("", "before", "after")] if goal.step else []
    width, middle = (max((len(row[n]) for row in header + rows), default=0) for n in (0, 1))
    return lines + [f"  {x:<{width}}  {y:<{middle}}  {z}".rstrip() for x, y, z in header + rows]


def why_unproved(unproved: Unproved) -> str:
    statement, reason, failure = unproved
    if failure and failure.part.about is statement:
        return headline(failure)
    return f"{statement.name} is not proved: {headline(failure) if failure else reason}"


def lemma_results(roots: Sequence[Unproved], lost: Sequence[Unproved] = ()) -> list[Result]:
    """A result for each root failure. The first names what fell after them."""
    fallen = [f"Lost with it: {', '.join(x.statement.name for x in lost)}."] if lost else []
    return [
        Result(
            id=each.statement.name,
            statement=sentence(each.statement.holds),
            verdict="unknown",
            scope="any-tree",
            source="lemmas",
            reason=why_unproved(each),
            notes=(
                *(counterexample(each.failure) if each.failure else ()),
                *(fallen if each is roots[0] else ()),
            ),
        )
        for each in roots
    ]


def _deciding(statement: Value, model: Model) -> Iterator[Symbolic]:
    """Variables that are enough to give a term its value: of a false `and`, only one part."""
    seen: set[int] = set()
    stack = [statement]
    while stack:
        term = stack.pop()
        if not isinstance(term, Term) or id(term) in seen:
            continue
        seen.add(id(term))
        args = term.args
        if not args:
            yield term
        elif isinstance(term, Lump) and model(term) == 0:
            continue
        elif term.op == "ite":
            stack += [args[0], args[1] if model(args[0]) else args[2]]
        elif term.op in ("and", "or") and model(term) == (term.op == "or"):
            stack.append(next(arg for arg in args if model(arg) == model(term)))
        else:
            stack += args


def _event(frame: Frame, step: Step | None, model: Model) -> Iterator[str]:
    if step:
        move = step.move
        subject = "".join(_role(frame, x) for test, x in move.subject.options if model(test))
        named = {"item": "item1", "subject": subject}
        fields = "".join(
            f", {x} = {named.get(x) or model(getattr(move, x))}" for x in EVENTS[move.kind]
        )
        rule = next((check.rule for check in step.checks if model(check.fails)), None)
        yield f"  event: {move.kind}{fields}; {f'refused by {rule}' if rule else 'accepted'}"


def _relations(frame: Frame, model: Model, false_of: Node | None) -> Iterator[str]:
    if len(frame.agents) == 1:
        return
    said = [f"it is false of the {_role(frame, false_of)}"] if false_of else []
    actor = frame.agents[0]
    if false_of and not model(actor.figures.has_parent):
        said.append(f"the {_role(frame, actor)} is the root")
    for x in frame.agents[2:]:
        if x is false_of or not false_of:
            ties = {
                "the actor's child": actor.has("children", x),
                "below the actor": actor.has("below", x),
                "above the actor": x.has("below", actor),
                "the actor's sibling": frame.siblings[x, actor] | frame.siblings[actor, x],
            }
            tie = next((words for words, holds in ties.items() if model(holds)), "elsewhere")
            said.append(f"the {_role(frame, x)} is {tie}")
    if said:
        yield f"  agents: {'; '.join(said)}"


def _rules(frame: Frame, model: Model, telling: dict[str, Symbolic]) -> str:
    """The rules that bear on it, or else how those of the claim differ from all."""
    world = frame.world
    modes = {x: next((y for y in MODES[x] if model(world.rule(x, y))), "any") for x in MODES}

    def listed(wanted: Callable[[str], bool]) -> str:
        words = {True: "on", False: "off"}
        return ", ".join(f"{x} = {words.get(y, y)}" for x, y in modes.items() if wanted(x))  # type: ignore[arg-type]

    if any(isinstance(each, Term) for each in world.modes.values()):
        return listed(lambda rule: f"rule.{rule}" in telling) or "any"
    enforced, weakened = (
        listed(lambda x: modes[x] != MODES[x][0]),
        listed(lambda x: modes[x] != ALL[x]),
    )
    if len(weakened) < len(enforced):
        return f"all but {weakened}" if weakened else "all"
    return enforced or "none"


def _state(
    frame: Frame, step: Step | None, model: Model, telling: dict[str, Symbolic]
) -> Iterator[tuple[str, str, str]]:
    """Each variable that bears on the statement, or that the event changes."""
    for node in frame.agents:
        before = dict(frame.state[node].entries(frame.items))
        after = dict(step.after[node].entries(frame.items)) if step else before
        for name, term in before.items():
            old, new = (_shown(model(each[name]), name) for each in (before, after))
            if old != new or any(x.op in telling for x in subterms([term])):
                yield f"{_role(frame, node)}: {name}", old, new if old != new else ""


def _words(variable: str) -> str:
    """What a variable stands for. Nothing, if another part of the account shows it."""
    first, *rest = variable.split(".")
    match rest:
        case _ if first in ("rule", "tokens", "unresolved", "subject") or first[1:].isdigit():
            return ""
        case _ if first == "line":
            return "the rest of the line passes"
        case ["above" | "child_of" | "sibling_of", _]:
            return ""
        case ["sum", ceiling]:
            return f"{_ROLES[first]}: ceiling {ceiling} over its children"
        case [relation, *measure] if relation in _SETS and measure:
            return f"{_ROLES[first]}: {' '.join(measure)} over its other {_SETS[relation]}"
    return f"{_ROLES.get(first, first)}: {' '.join(rest)}" if rest else first


def _role(frame: Frame, node: Node) -> str:
    return _ROLES[frame.names[node]]


def _shown(value: Any, name: str = "", phases: Sequence[Phase] = tuple(Phase)) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return phases[value].name.lower() if name == "phase" and value in phases else f"{value:,}"
