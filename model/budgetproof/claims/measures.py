"""Measures: numbers for each agent, to read with `state.value` and to add up with `state.sum`.

Sum these, rather than functions of your own that say the same: the lemmas know about these.
"""

from budgetproof.semantics.contracts import spawned
from budgetproof.semantics.spend import committed
from budgetproof.semantics.sums import (
    billed,
    charged,
    done,
    done_slice,
    exposure,
    history,
    live,
    losses,
    occupancy,
    overrun,
    promised,
    promised_or_slot,
    resident,
    spent,
    starts,
    unsettled,
    used,
)

__all__ = [
    "billed",
    "charged",
    "committed",
    "done",
    "done_slice",
    "exposure",
    "history",
    "live",
    "losses",
    "occupancy",
    "overrun",
    "promised",
    "promised_or_slot",
    "resident",
    "spawned",
    "spent",
    "starts",
    "unsettled",
    "used",
]
