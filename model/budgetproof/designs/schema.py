"""The keys of a design file. The reader and the JSON Schema both come from these tables."""

from budgetproof.designs.forms import (
    DEFINITIONS,
    FEE,
    FIGURE,
    FLAG,
    FRACTION,
    NAME,
    NAMES,
    POSITIVE,
    RANGE,
    RATE,
    SHARES,
    SPEND,
    TRIGGER,
    Form,
    by_name,
    mode,
    one_of,
    some_of,
    table,
)
from budgetproof.vocabulary import CAN_FINISH, FIGURES, GUARANTEES, MODES, NEVER_STUCK

KEYS = {x.about.key or name: name for name, x in FIGURES.items() if x.about.meaning}
"""The figure that each key of an agent's table gives. Some are in a table within it."""

_USUAL = {
    "number": FIGURE,
    "limit": FIGURE,
    "range": RANGE,
    "flag": FLAG,
    "name": NAME,
    "names": NAMES,
}
_SPECIAL = {
    "spend": SPEND,
    "per_turn": POSITIVE,
    "compact_at": TRIGGER,
    "counts_last_call": one_of("current", "last-call"),
}


def _figures(within: str) -> dict[str, Form]:
    return {
        key.rpartition(".")[2]: _SPECIAL.get(name, _USUAL[FIGURES[name].form]).means(
            FIGURES[name].about.meaning
        )
        for key, name in KEYS.items()
        if key.rpartition(".")[0] == within
    }


_PRICE = {
    "input": RATE.means("Dollars per million tokens that are sent."),
    "output": RATE.means("Dollars per million tokens that are generated."),
    "cache_read": RATE.means("The same, read from the prompt cache. Default: as input."),
    "cache_write": RATE.means("The same, written to the prompt cache. Default: as input."),
    "fee": FEE.means('For each call, such as "$0.01". Default: that of its model, or none.'),
}

_COMPACTION = {
    **_figures("compaction"),
    "estimate": SHARES.means('The share of the true tokens that it counts: ["50%", "100%"].'),
}

_DELEGATES = {
    "fanout": POSITIVE.means("Delegates under each layer."),
    "depth": FIGURE.means("Levels of delegates. Default: no end."),
    "per_turn": POSITIVE.means("The most that one starts between two calls. Default: no limit."),
    "keep": FRACTION.means("The part of its pool that the first layer keeps. Default: 0.35."),
    "decay": FRACTION.means("What multiplies that part at each level. Default: 0.55."),
    "minimum": FIGURE.means("The least that a layer keeps. Default: 0."),
    "leaf_floor": FIGURE.means("A delegate's least floor. Default: 8,000 if there is a pool."),
}

_AGENT = {
    "count": POSITIVE.means("Copies under each copy of its parent. Default: 1."),
    **_figures(""),
    "price": table(_PRICE, required=("input", "output")).means("What its calls cost."),
    "model": NAMES.means(
        "A model's name, which gives its price and window, or several to choose from."
    ),
    "cache": one_of("none", "5m", "1h").means(
        "The dearest cache that it writes to. Default: the dearest that its model has."
    ),
    "cache_hits": FLAG.means("Assume that what was sent before is read from the prompt cache."),
    "resumes": FLAG.means(
        "After a restart it keeps its children's results, and starts none again."
    ),
    "compaction": table(_COMPACTION).means("How it compacts."),
    "delegates": table(_DELEGATES, required=("fanout",)).means("Delegation to its own kind."),
}

_ITEM = {
    "tokens": FIGURE.means("Its size."),
    "handle": FIGURE.means("The size of a handle to it. Default: it has none."),
}

_ACCOUNTS = {
    "spend": SPEND.means('The most that one account is billed: tokens, or "$10".'),
    "per": one_of("day", "week", "month").means("The period, in UTC. Default: for ever."),
}

_RULES = {
    "all": FLAG.means("Start from the strongest mode of every rule."),
    "guard": FLAG.means("Exactly what a guard enforces of this design."),
    **{rule: mode(modes) for rule, modes in MODES.items()},
}

DESIGN = table(
    {
        "waive": some_of(*GUARANTEES, CAN_FINISH, NEVER_STUCK).means(
            "Guarantees that are reported, but kept out of the exit code."
        ),
        "agents": by_name(table(_AGENT)).means("Each kind of agent, by name."),
        "items": by_name(table(_ITEM, required=("tokens",))).means("The shared working set."),
        "accounts": table(_ACCOUNTS, required=("spend",)).means(
            "A limit that guards keep for each account, over all of its runs."
        ),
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
