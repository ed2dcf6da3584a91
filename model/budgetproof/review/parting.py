"""A schedule on which two revisions part, and what each one's model and reference do with it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from budgetproof.fixtures import FORMAT
from budgetproof.fixtures.phrases import counted
from budgetproof.review.graph import differ, terms_in
from budgetproof.review.protocol import Json
from budgetproof.review.revision import Pair
from budgetproof.review.ways import Way
from budgetproof.solver import EFFORT, Model, UndecidedError
from budgetproof.terms import Bool, IntTerm, Term, all_of, not_

AGENTS = 3
EVENTS = 7
_SMALL = 9


@dataclass(frozen=True)
class Parting:
    schedule: Json
    sides: dict[str, Json]
    """For "old" and "new": the last event in the `model`, and the replay on the `reference`."""

    def lines(self, way: Way) -> Iterator[str]:
        old = self.sides["old"]["reference"]
        events = counted(len(self.schedule["events"]), "event")
        yield f"{way.words.capitalize()}: the last of {events}. {old['conditions']}"
        for record in (*self.schedule["agents"], *self.schedule["items"]):
            figures = (f"{key} = {json.dumps(x)}" for key, x in record.items() if key != "name")
            yield f"  {record['name']}: {', '.join(figures) or 'no figures'}"
        yield from (f"  {line}" for line in old["story"])
        for name, side in self.sides.items():
            reference, last = side["reference"], side["reference"]["steps"][-1]
            yield f"  {name} model:     {_fate(side['model'], side['model']['state'])}"
            yield f"  {name} reference: {_fate(last, reference['state'])}"
            yield from (f"    breaks {each}" for each in reference["breaks"])
            if reference["disagreement"]:
                yield f"    it does not follow its model: {reference['disagreement']}"
            if reference["steps"][:-1] != old["steps"][:-1]:
                yield "    an earlier event already went otherwise"

    def as_json(self, way: Way) -> Json:
        steps = zip(self.schedule["events"], self.sides["old"]["reference"]["steps"], strict=True)
        events = [x | ({"refused": y["refused"]} if y["refused"] else {}) for x, y in steps]
        sides = {
            name: {
                "model": side["model"],
                "reference": {
                    **{key: side["reference"]["steps"][-1][key] for key in ("possible", "refused")},
                    **{key: side["reference"][key] for key in ("state", "breaks", "disagreement")},
                },
            }
            for name, side in self.sides.items()
        }
        schedule = {"format": FORMAT, "id": way.id, **self.schedule, "events": events}
        return {"way": way.id, "schedule": schedule, **sides}


def _fate(step: Json, state: Json) -> str:
    fate = f"refused by {step['refused']}" if step["refused"] else "accepted"
    why = f" ({step['why']})" if step.get("why") else ""
    values = (f"{name} = {json.dumps(value)}" for name, value in state.items())
    return ", ".join([fate + why, *values]) if step["possible"] else "not possible"


def parting(pair: Pair, kind: str, fault: str | None, way: Way, length: int) -> Parting | None:
    """A schedule of this length, under any rules. All but its last event are the old model's."""
    about = {"agents": AGENTS, "fault": fault}
    before, in_new = pair.ask("prefix", length=length - 1, **about)
    old, new = pair.ask("last", kind=kind, **about)
    last = old["facts"] & way.test(old, new)
    goal = before["facts"] & pair.graph.rewrite(last, lambda x: before["state"].get(x.op))
    model = pair.solver.solve(f"{kind}.{way.id}", goal)
    if model is None:
        return None
    agreed = in_new["facts"] & not_(differ(before["state"], in_new["state"]))
    values = _plainest(pair, goal, agreed, model, before)
    schedule = pair.old.ask("schedule", length=length - 1, kind=kind, values=values, **about)
    start = Model(values)
    model = Model(values | {name: start(term) for name, term in before["state"].items()})
    models = [_outcome(model, each, way, before["agents"]) for each in (old, new)]
    references = [dict(each) for each in pair.ask("replay", schedule=schedule)]
    one, other = (each["state"] for each in models)
    apart = [x for x in one if one[x] != other[x] and way.id in ("state", "attempt", "judged")]
    # The model has a variable for each item, where the reference has one set.
    shown = {*apart, *(name.rpartition(".")[0] for name in apart)}
    for side in (*models, *references):
        side["state"] = {name: value for name, value in side["state"].items() if name in shown}
    sides = zip(("old", "new"), models, references, strict=True)
    return Parting(schedule, {name: {"model": x, "reference": y} for name, x, y in sides})


def _outcome(model: Model, outcome: Json, way: Way, agents: list[str]) -> Json:
    """The last event in one model, with agents by their names."""
    state = {"size": model(outcome["size"]), "for_room": model(outcome["for_room"])}
    for name, term in outcome["attempt" if way.id == "attempt" else "after"].items():
        owner, _, rest = name.partition(".")
        state[f"{agents[int(owner[1:])]}.{rest}" if owner[1:].isdigit() else name] = model(term)
    refused = next((rule for rule, test in outcome["refused_by"].items() if model(test)), None)
    return {"possible": model(outcome["possible"]), "refused": refused, "state": state}


def _plainest(pair: Pair, goal: Bool, agreed: Bool, model: Model, prefix: Json) -> Json:
    """Values that are easy to read: no earlier difference, every rule on, few and small figures."""
    variables: list[Term] = [term for term in terms_in([goal, agreed]) if not term.args]
    all_rules = all_of(*(IntTerm(name) == level for name, level in prefix["rules"].items()))
    small = all_of(*((x >= 0) & (x <= _SMALL) for x in variables if isinstance(x, IntTerm)))
    some_tokens = all_of(*(IntTerm(x.op) >= 1 for x in variables if x.op == "last.tokens"))
    wishes: list[Bool] = []
    for wish in (agreed, all_rules, some_tokens, small):
        with suppress(UndecidedError):
            wanted = all_of(goal, *wishes, wish)
            found = (
                model if model(wish) else pair.solver.solve("plain", wanted, effort=EFFORT // 20)
            )
            if found:
                model, wishes = found, [*wishes, wish]
    values = {x.op: model(x) for x in variables}  # type: ignore[arg-type]
    kept = all_of(goal, *(wish for wish in (agreed, some_tokens) if model(wish)))
    plain = prefix["rules"] | prefix["figures"]
    for _ in range(2):
        for name, value in values.items():
            trial = values | {name: type(value)(plain.get(name, 0))}
            if trial != values and not name.startswith("event") and Model(trial)(kept):
                values = trial
    return values
