"""The keys of a design file. The reader and the JSON Schema both come from these tables."""

from budgetproof.designs.forms import (
    DEFINITIONS,
    FIGURE,
    FLAG,
    FRACTION,
    NAME,
    NAMES,
    POSITIVE,
    RANGE,
    by_name,
    mode,
    table,
)
from budgetproof.vocabulary import MODES

_DELEGATES = {
    "fanout": POSITIVE.means("Delegates under each layer."),
    "depth": FIGURE.means("Levels of delegates. Default: no end."),
    "keep": FRACTION.means("The part of its pool that the first layer keeps. Default: 0.35."),
    "decay": FRACTION.means("What multiplies that part at each level. Default: 0.55."),
    "minimum": FIGURE.means("The least that a layer keeps. Default: 0."),
    "leaf_floor": FIGURE.means("A delegate's least floor. Default: 8,000 if there is a pool."),
}

_AGENT = {
    "parent": NAME.means("Its parent's name. Exactly one agent has none."),
    "count": POSITIVE.means("Copies under each copy of its parent. Default: 1."),
    "window": FIGURE.means("The most that its own context holds. Default: no limit."),
    "pool": FIGURE.means("The most context that its subtree holds. Default: no limit."),
    "overhead": FIGURE.means("Resident from its start: prompt, tools, history."),
    "work": RANGE.means("What its own work adds to its context."),
    "reads": NAMES.means("Items that it must hold together."),
    "floor": FIGURE.means("Its minimum viable budget. Default: overhead + least work + reads."),
    "priority": FIGURE.means("Its weight in the residual. Default: 1."),
    "after": NAMES.means("Siblings whose results it needs."),
    "returns": RANGE.means("The size of its result, which lands in its parent's context."),
    "slice": FIGURE.means("The result size agreed at admission. Default: the most it returns."),
    "synthesis": FIGURE.means("The room that it needs to join its children's results."),
    "spend": FIGURE.means("The most that may be billed in its subtree. Default: no limit."),
    "calls": RANGE.means("Model calls that it makes."),
    "call_cost": RANGE.means("The tokens billed for each call."),
    "fuel": FIGURE.means("Spawns and restarts in its subtree. The root's default: 3 per agent."),
    "may_fail": FLAG.means("Whether it can fail."),
    "may_cancel": FLAG.means("Whether it and its descendants can be cancelled."),
    "optional": FLAG.means("Whether its parent may finish without spawning it."),
    "task": NAME.means("The signature of its delegation, as the breaker sees it."),
    "repeats": FIGURE.means("The breaker's limit on siblings with its task. Default: 3."),
    "retries": FIGURE.means("The breaker's limit on its restarts. Default: 2."),
    "grades": NAMES.means("Agents whose results it judges."),
    "delegates": table(_DELEGATES, required=("fanout",)).means("Delegation to its own kind."),
}

_ITEM = {
    "tokens": FIGURE.means("Its size."),
    "handle": FIGURE.means("The size of a handle to it. Default: it has none."),
}

_RULES = {
    "all": FLAG.means("Start from the strongest mode of every rule."),
    **{rule: mode(modes) for rule, modes in MODES.items()},
}

DESIGN = table(
    {
        "agents": by_name(table(_AGENT)).means("Each kind of agent, by name."),
        "items": by_name(table(_ITEM, required=("tokens",))).means("The shared working set."),
        "rules": table(_RULES).means("What the orchestrator enforces. An unnamed rule is off."),
    }
)


def json_schema() -> dict[str, object]:
    """The shape of a design file, for editors. It cannot check how names refer to each other."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "budgetproof design",
        **DESIGN.schema,
        "required": ["agents"],
        "$defs": DEFINITIONS,
    }
