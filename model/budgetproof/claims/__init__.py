"""The public API for stating claims: all that `proofs/` and a file of your own need.

It is this module, `measures`, `progress` and `witnesses`. docs/claims.md is the guide.
"""

from budgetproof.claims import measures, progress, witnesses
from budgetproof.claims.claim import Claim
from budgetproof.claims.declare import arithmetic, named, reachable, refuted, theorem
from budgetproof.kernel.frame import instead
from budgetproof.kernel.lemmas import summable
from budgetproof.search.smallest import Bounds
from budgetproof.semantics.admission import share
from budgetproof.semantics.contracts import split
from budgetproof.semantics.ending import ENDINGS, report
from budgetproof.semantics.figures import Figures
from budgetproof.semantics.finishing import never_stuck
from budgetproof.semantics.guarantees import (
    compaction_helps,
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
from budgetproof.semantics.ledger import DRAWS
from budgetproof.semantics.properties import always, each_step
from budgetproof.semantics.record import AgentState as Record
from budgetproof.semantics.scene import Node, Ref
from budgetproof.semantics.state import State, Subtree
from budgetproof.semantics.step import Step
from budgetproof.semantics.sums import CHARGED, DUE, OCCUPANCY, PROMISED
from budgetproof.semantics.turns import room_for
from budgetproof.semantics.world import TRAITS, World
from budgetproof.terms import Bool, Int, all_of, any_of, implies, ite, larger, not_, smaller, when
from budgetproof.vocabulary import ALL, EVENT_KINDS, NONE, Phase, Rules, Stage

__all__ = [
    "ALL",
    "CHARGED",
    "DRAWS",
    "DUE",
    "ENDINGS",
    "EVENT_KINDS",
    "NONE",
    "OCCUPANCY",
    "PROMISED",
    "TRAITS",
    "Bool",
    "Bounds",
    "Claim",
    "Figures",
    "Int",
    "Node",
    "Phase",
    "Record",
    "Ref",
    "Rules",
    "Stage",
    "State",
    "Step",
    "Subtree",
    "World",
    "all_of",
    "always",
    "any_of",
    "arithmetic",
    "compaction_helps",
    "each_step",
    "floors_honoured",
    "implies",
    "instead",
    "ite",
    "larger",
    "ledger_exact",
    "measures",
    "named",
    "never_stuck",
    "no_false_pass",
    "no_leak",
    "no_needless_refusal",
    "no_overflow",
    "no_self_grading",
    "not_",
    "nothing_silent",
    "progress",
    "reachable",
    "refuted",
    "report",
    "room_for",
    "share",
    "smaller",
    "spend_bounded",
    "split",
    "summable",
    "synthesis_fits",
    "terminates",
    "theorem",
    "when",
    "witnesses",
]
