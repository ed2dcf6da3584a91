"""The public API for stating claims: all that `proofs/` and a file of your own need."""

from budgetproof.claims.declare import arithmetic, reachable, refuted, theorem
from budgetproof.proving.lemmas import summable
from budgetproof.searching.smallest import Bounds
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.guarantees import (
    floors_honoured,
    ledger_exact,
    no_false_pass,
    no_leak,
    no_needless_refusal,
    no_overflow,
    no_self_grading,
    nothing_silent,
    spend_bounded,
    synthesis_fits,
    terminates,
)
from budgetproof.semantics.properties import always, each_step
from budgetproof.semantics.record import AgentState as Record
from budgetproof.semantics.scene import Node
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import CHARGED, DUE, OCCUPANCY, PROMISED
from budgetproof.semantics.world import World
from budgetproof.terms import Bool, Int, all_of, any_of, implies, ite, not_, when
from budgetproof.vocabulary import ALL, NONE

__all__ = [
    "ALL",
    "CHARGED",
    "DUE",
    "NONE",
    "OCCUPANCY",
    "PROMISED",
    "Bool",
    "Bounds",
    "Figures",
    "Int",
    "Node",
    "Record",
    "State",
    "Step",
    "Subtree",
    "World",
    "all_of",
    "always",
    "any_of",
    "arithmetic",
    "each_step",
    "floors_honoured",
    "implies",
    "ite",
    "ledger_exact",
    "no_false_pass",
    "no_leak",
    "no_needless_refusal",
    "no_overflow",
    "no_self_grading",
    "not_",
    "nothing_silent",
    "reachable",
    "refuted",
    "spend_bounded",
    "summable",
    "synthesis_fits",
    "terminates",
    "theorem",
    "when",
]
