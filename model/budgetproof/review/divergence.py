"""A schedule on which two revisions differ, and what each one's model and reference do with it."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from budgetproof.fixtures import FORMAT
from budgetproof.reports.phrases import counted
from budgetproof.review.pair import Both, Pair
from budgetproof.review.protocol import Fate, Last, Prefix, Replay, Transition
from budgetproof.solver import EFFORT, Model, Solver, UndecidedError
from budgetproof.terms import Bool, IntTerm, all_of, subterms
from budgetproof.terms.rewriting import Substitution

AGENTS = 3
_SMALL = 9


class ModelFate(Fate):
    state: dict[str, object]
    """The variables in which the two models differ afterwards."""


@dataclass(frozen=True)
class Divergence:
    schedule: dict[str, Any]
    models: Both[ModelFate]
    references: Both[Replay]
    conditions: str
    """In the words of the revision that has all of its rules."""

    def lines(self, words: str) -> Iterator[str]:
        first = self.references.old
        events = counted(len(first["steps"]), "event")
        yield f"{words.capitalize()}: the last of {events}. {self.conditions}"
        for record in (*self.schedule["agents"], *self.schedule["items"]):
            figures = (f"{key} = {json.dumps(x)}" for key, x in record.items() if key != "name")
            yield f"  {record['name']}: {', '.join(figures) or 'no figures'}"
        yield from (f"  {line}" for line in first["story"])
        for name, model, replay in zip(Both._fields, self.models, self.references, strict=True):
            yield f"  {name} model:     {_told(model, model['state'])}"
            yield f"  {name} reference: {_told(replay['steps'][-1], replay['state'])}"
            yield from (f"    breaks {each}" for each in replay["breaks"])
            if replay["disagreement"]:
                yield f"    it does not follow its model: {replay['disagreement']}"
            if [x["refused"] for x in replay["steps"][:-1]] != [
                x["refused"] for x in first["steps"][:-1]
            ]:
                yield "    an earlier event already went otherwise"

    def as_json(self, way: str) -> dict[str, object]:
        steps = zip(self.schedule["events"], self.references.old["steps"], strict=True)
        events = [x | ({"refused": y["refused"]} if y["refused"] else {}) for x, y in steps]
        found: dict[str, object] = {"way": way}
        found["schedule"] = {"format": FORMAT, "id": way, **self.schedule, "events": events}
        for name, model, replay in zip(Both._fields, self.models, self.references, strict=True):
            told = {**replay["steps"][-1], **replay}
            keys = ("possible", "refused", "state", "breaks", "disagreement")
            found[name] = {"model": model, "reference": {key: told[key] for key in keys}}
        return found


def _told(fate: Fate, state: Mapping[str, object]) -> str:
    words = f"refused by {fate['refused']}" if fate["refused"] else "accepted"
    why = f" ({fate['why']})" if fate.get("why") else ""
    values = (f"{name} = {json.dumps(value)}" for name, value in state.items())
    return ", ".join([words + why, *values]) if fate["possible"] else "not possible"


def divergence(
    pair: Pair,
    kind: str,
    way: str,
    test: Callable[[Transition, Transition], Bool],
    length: int,
) -> Divergence | None:
    """A schedule of this length, under any rules. All but its last event are one revision's."""
    prefix: Prefix = pair.ask_one(pair.base, "prefix", length=length - 1, agents=AGENTS)
    lasts: Both[Last] = pair.ask("last", kind=kind, agents=AGENTS)
    outcomes = pair.aligned(kind, lasts, "last.")
    last = Substitution(prefix["state"])(lasts.old["facts"] & test(*outcomes))
    goal = prefix["facts"] & last
    if not (model := pair.solver.solve(f"{kind}.{way}", goal)):
        return None
    off = {name: 0 for name in prefix["rules"] if not pair.shared("rule", [name[len("rule.") :]])}
    plain = prefix["rules"] | prefix["figures"] | off
    wishes = [all_of(*(IntTerm(name) == plain[name] for name in prefix["rules"]))]
    values = plain | plainest(
        pair.solver, goal, model, plain, [*wishes, IntTerm("last.tokens") >= 1]
    )
    schedule = pair.ask_one(
        pair.base, "schedule", length=length - 1, kind=kind, values=values, agents=AGENTS
    )
    start = Model(values)
    model = Model(values | {name: start(term) for name, term in prefix["state"].items()})
    models = Both(*(_fate(model, each, way, prefix["agents"]) for each in outcomes))
    references: Both[Replay] = Both(*(x.copy() for x in pair.ask("replay", schedule=schedule)))
    one, other = (each["state"] for each in models)
    apart = [x for x in one if one[x] != other[x] and way in ("state", "attempt", "judged")]
    # The model has a variable for each item, where the reference has one set.
    shown = {*apart, *(name.rpartition(".")[0] for name in apart)}
    sides: list[ModelFate | Replay] = [*models, *references]
    for side in sides:
        side["state"] = {name: value for name, value in side["state"].items() if name in shown}
    return Divergence(schedule, models, references, references[pair.base]["conditions"])


def _fate(model: Model, outcome: Transition, way: str, agents: list[str]) -> ModelFate:
    """The last event in one model, with agents by their names."""
    state = {"size": model(outcome["size"]), "for_room": model(outcome["for_room"])}
    for name, term in (outcome["attempt"] if way == "attempt" else outcome["after"]).items():
        owner, _, rest = name.partition(".")
        state[f"{agents[int(owner[1:])]}.{rest}" if owner[1:].isdigit() else name] = model(term)
    refused = next((rule for rule, test in outcome["refused_by"].items() if model(test)), None)
    return {"possible": model(outcome["possible"]), "refused": refused, "state": state}


def plainest(
    solver: Solver, goal: Bool, model: Model, plain: Mapping[str, int], wishes: list[Bool]
) -> dict[str, int]:
    """Values for the goal that are easy to read: small, and where they can be, `plain` or 0."""
    leaves: list[Any] = [term for term in subterms([goal]) if not term.args]
    small = all_of(*((x >= 0) & (x <= _SMALL) for x in leaves if isinstance(x, IntTerm)))
    for wish in (*wishes, small):
        with suppress(UndecidedError):
            wanted = goal & wish
            if (
                found := model
                if model(wish)
                else solver.solve("plain", wanted, effort=EFFORT // 20)
            ):
                model, goal = found, wanted
    values = {x.op: model(x) for x in subterms([goal]) if not x.args}
    for name in [*values, *values]:
        trial = values | {name: type(values[name])(plain.get(name, 0))}
        if trial != values and not name.startswith("event") and Model(trial)(goal):
            values = trial
    return values
