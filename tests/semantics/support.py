"""One small tree whose agents may do almost anything, and scripts run on it in lockstep."""

from dataclasses import replace

from budgetproof.kernel.replay import Lockstep
from budgetproof.vocabulary import ALL, Item, Range, Tree
from tests.reference.support import child, events, lead

ITEMS = (Item("x", 2, 1),)
FREE = {
    **dict.fromkeys(("work", "returns", "calls"), Range(0, 9)),
    **dict.fromkeys(("may_fail", "may_cancel", "optional"), True),
    "call_cost": Range(0, 2),
    "grades": ("lead", "a", "b", "c"),
}
READS = {"reads": ("x",)}
UNMETERED = ALL.but(meter_handles=False)
UNRESERVED = ALL.but(reserve_synthesis=False)
UNRECORDED = ALL.but(record_eviction=False)
STORED = ALL.but(charge_on_materialize=False)
PARENTS = {"a": "lead", "b": "lead", "c": "a", "d": "lead"}


def lockstep(script, rules, fault, figures):
    """The two after the root's spawn and a script, and the guarantees that each event broke."""
    agents = (lead(), *(child(name, parent) for name, parent in PARENTS.items()))
    tree = Tree(tuple(replace(x, **FREE | figures.get(x.name, {})) for x in agents), ITEMS)
    both = Lockstep(tree, rules, frozenset([fault] if fault else []))
    return both, [both.apply(event) for event in events(f"spawn lead; {script}")]
