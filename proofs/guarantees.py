"""With every rule on, each guarantee holds of any tree, with failure and cancellation possible."""

from budgetproof.claims import (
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
    theorem,
)
from budgetproof.claims.declare import named
from budgetproof.vocabulary import GUARANTEES

CLAIMS = [
    theorem(holds=guarantee)(named(guarantee.name, GUARANTEES[guarantee.name]))
    for guarantee in (
        no_overflow,
        ledger_exact,
        floors_honoured,
        synthesis_fits,
        no_false_pass,
        nothing_silent,
        spend_bounded,
        no_leak,
        no_needless_refusal,
        no_self_grading,
        terminates,
    )
]
