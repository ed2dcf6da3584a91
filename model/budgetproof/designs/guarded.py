"""Exactly what a guard enforces of a design. The guards read it from here.

A figure that is in neither `ALWAYS` nor `IF_STATED` does not bind a guarded run, and so nothing
that is said of every guarded run may rest on it.
"""

from collections.abc import Container, Mapping

from budgetproof.vocabulary import ALL, Rules

ALWAYS = ("window", "pool", "slots", "after", "task", "repeats", "per_turn", "max_output")
"""These bind whether the file states them or they are worked out, as a window is from a model."""

IF_STATED: Mapping[str, tuple[str, ...]] = {
    "spend": ("spend",),
    "fuel": ("fuel",),
    "count": ("count",),
    "calls": ("calls",),
    "floor": ("floor",),
    "slice": ("slice", "returns"),
}
"""Each binds only if the kind's table has one of these keys. Of `calls`, only the most binds.

Under `guard = true` the proof counts on a `slice`, so there it binds even if it is the default.
"""

WATCHED = (
    *("overhead", "output", "tool_results", "returns", "call_cost"),
    *("total_output", "total_tool_results"),
)
"""Sizes that no guard can enforce. A run that passes the most of one says so in its handoff."""

UNSEEN = (
    *("compact_at", "counts_last_call", "keep", "summary", "sends", "max_summary"),
    *("lag", "early", "keeps_last_turn", "on_overflow", "inherits"),
)
"""What the framework does by itself, and so neither binds nor is watched.

The summariser's cap holds only for a call that is marked as a summary. Nor does `model` bind, one
or several: a request is priced by the model that it names.
"""

PLANNED_BYTES = 6
"""Where nothing counts a request, a guard reserves a token for each new byte. So for each token
that is yet to join a parent's history it keeps back this many. English takes four to five."""

NEED_ENDINGS = ("slots", "pool", "after")
"""Limits that a gateway cannot keep, since HTTP does not tell when an agent ends."""

_OF_DELEGATES = {"spend": False, "fuel": False, "count": True, "floor": True}
"""A layer of delegates shares its kind's `spend` and `fuel`, and has its own width and floor."""


def binds(figure: str, stated: Container[str], *, delegate: bool = False) -> bool:
    """Whether a guard holds a kind, or a layer of its delegates, to one of its figures."""
    if delegate and figure in _OF_DELEGATES:
        return _OF_DELEGATES[figure]
    return figure in ALWAYS or any(key in stated for key in IF_STATED.get(figure, ()))


def guard_rules(stated: Rules) -> Rules:
    """`ALL`, and the call kept back. A design's rules only choose between safe ways."""
    return ALL.but(
        yield_slot=stated.yield_slot,
        over_return="truncate" if stated.over_return == "truncate" else "claim",
        reserve_last_call=True,
    )
