"""The keys of a design file, each with its form. `editing/json_schema.py` says what they mean."""

from budgetproof.designs import forms
from budgetproof.designs.forms import ByKey, ByName, OneOf, RuleMode, SomeOf
from budgetproof.validation import Reader, flag
from budgetproof.vocabulary import CAN_FINISH, FIGURES, GUARANTEES, MODES, NEVER_STUCK

KEYS = {x.about.key or name: name for name, x in FIGURES.items() if x.about.meaning}
"""The figure that each key of an agent's table gives. Some are in a table within it."""

_USUAL: dict[str, Reader] = {
    "number": forms.figure,
    "limit": forms.figure,
    "range": forms.figure_range,
    "flag": flag,
    "name": forms.name,
    "names": forms.names,
}
_SPECIAL: dict[str, Reader] = {
    "spend": forms.spend,
    "per_turn": forms.positive_figure,
    "compact_at": forms.trigger,
    "counts_last_call": OneOf("current", "last-call"),
}


def _figures(within: str) -> dict[str, Reader]:
    return {
        key.rpartition(".")[2]: _SPECIAL.get(name, _USUAL[FIGURES[name].form])
        for key, name in KEYS.items()
        if key.rpartition(".")[0] == within
    }


_PRICE = ByKey(
    {
        "input": forms.rate,
        "output": forms.rate,
        "cache_read": forms.rate,
        "cache_write": forms.rate,
        "fee": forms.fee,
    },
    required=("input", "output"),
)

_DELEGATES = ByKey(
    {
        "fanout": forms.positive_figure,
        "depth": forms.figure,
        "per_turn": forms.positive_figure,
        "keep": forms.fraction,
        "decay": forms.fraction,
        "minimum": forms.figure,
        "leaf_floor": forms.figure,
    },
    required=("fanout",),
)

_AGENT = ByKey(
    {
        "count": forms.positive_figure,
        **_figures(""),
        "price": _PRICE,
        "model": forms.names,
        "cache": OneOf("none", "5m", "1h"),
        "cache_hits": flag,
        "resumes": flag,
        "compaction": ByKey({**_figures("compaction"), "estimate": forms.shares}),
        "delegates": _DELEGATES,
    }
)

_ITEM = ByKey({"tokens": forms.figure, "handle": forms.figure}, required=("tokens",))
_ACCOUNTS = ByKey({"spend": forms.spend, "per": OneOf("day", "week", "month")}, required=("spend",))
_RULES = ByKey({"all": flag, "guard": flag, **{x: RuleMode(modes) for x, modes in MODES.items()}})

DESIGN = ByKey(
    {
        "waive": SomeOf(*GUARANTEES, CAN_FINISH, NEVER_STUCK),
        "agents": ByName(_AGENT),
        "items": ByName(_ITEM),
        "accounts": _ACCOUNTS,
        "rules": _RULES,
    }
)
