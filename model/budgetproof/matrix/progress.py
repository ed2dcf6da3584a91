"""The matrix for `never-stuck`: the rules that give it, and a stuck design without each."""

from dataclasses import replace

from budgetproof.check.case import Case
from budgetproof.check.guarantees import decide, undecided
from budgetproof.claims.progress import only_the_breaker_refuses_a_needed_step
from budgetproof.designs import Design, parse_design
from budgetproof.kernel.designs import DesignJudge
from budgetproof.kernel.evidence import FromLemmas, Question
from budgetproof.kernel.induction import Prover, Trees
from budgetproof.kernel.judge import TreesJudge
from budgetproof.matrix.decide import Column, one_weaker
from budgetproof.results import Result
from budgetproof.semantics.world import TRAITS
from budgetproof.solver import Solver, UndecidedError
from budgetproof.vocabulary import MODES, NEVER_STUCK, NONE, Rules

ENOUGH = NONE.but(
    charge_on_materialize=True,
    charge_each_window=True,
    record_eviction=True,
    conservation=True,
    admit_by_floor=True,
    reserve_synthesis=True,
    over_return="truncate",
    call_check=True,
    yield_slot=True,
    reserve_children=True,
    reserve_calls=True,
)

_STUCK_WITHOUT = {
    "charge-on-materialize": """
        items.notes.tokens = 2
        agents.lead = { pool = 4, work = 2 }
        agents.reader = { parent = "lead", optional = true, reads = ["notes"] }
        agents.helper = { parent = "lead", optional = true, returns = 1 }
    """,
    "record-eviction": """
        items.notes.tokens = 1
        agents.lead = { window = 1, reads = ["notes"] }
    """,
    "conservation": """
        agents.lead = { pool = 1, work = [0, 1] }
        agents.worker = { parent = "lead", floor = 1 }
    """,
    "admit-by-floor": """
        agents.lead = { pool = 2 }
        agents.worker = { parent = "lead", count = 2, work = 2 }
    """,
    "reserve-synthesis": """
        agents.lead = { pool = 3 }
        agents.worker = { parent = "lead", count = 2, floor = 1, returns = [0, 1] }
    """,
    "over-return": """
        agents.lead = { pool = 1 }
        agents.worker = { parent = "lead", count = 2, floor = 1, slice = 0, returns = [0, 1] }
    """,
    "call-check": """
        agents.lead = { spend = 2, calls = 1, call_cost = 1 }
        agents.helper = { parent = "lead", count = 2, calls = [0, 1], call_cost = 1 }
    """,
    "yield-slot": """
        agents.lead = { slots = 2 }
        agents.planner = { parent = "lead", count = 2 }
        agents.worker = { parent = "planner" }
    """,
    "reserve-children": """
        agents.lead = { pool = 2 }
        agents.planner = { parent = "lead", count = 2, floor = 1 }
        agents.worker = { parent = "planner", floor = 1 }
    """,
    "reserve-calls": """
        agents.lead = { spend = 1, calls = 1, call_cost = 1 }
        agents.helper = { parent = "lead", optional = true, calls = 1, call_cost = 1 }
    """,
}
"""Each meets the assumptions, can finish, and gets stuck with that rule a mode weaker."""

_CLEAN = Trees(
    ENOUGH,
    frozenset(TRAITS) - {"failure", "cancellation", "cut-offs"},
    free=frozenset(MODES).difference(ENOUGH.enforced(), ["reserve-last-call"]),
    assumed=frozenset({"never-refused"}),
)


def designs() -> dict[str, Design]:
    """By the rule that each lacks. Every other rule is on, but for those that let a run stop."""
    strongest = NONE.but(**dict.fromkeys(MODES, True)).but(
        reserve_last_call=False, end_on_refusal=False
    )
    return {
        rule: parse_design(_STUCK_WITHOUT[rule], f"without {rule}").with_rules(
            strongest.but(**{rule: rules[rule]})
        )
        for rule, rules in one_weaker(ENOUGH)
        if rule in _STUCK_WITHOUT
    }


def column(solver: Solver, prover: Prover) -> Column:
    """A proof with `ENOUGH`, whatever the other rules but `reserve-last-call` are,
    and a verdict on each of `designs`."""
    blank = replace(undecided(NEVER_STUCK), scope="any-tree")

    def cell(design: Design | None) -> Result:
        try:
            if design:
                found = decide(Case(solver, DesignJudge(prover, design), NEVER_STUCK), NEVER_STUCK)
                return replace(found, expected="violated")
            judge, goal = TreesJudge(prover, _CLEAN), only_the_breaker_refuses_a_needed_step
            judge.accept(solver, NEVER_STUCK, Question(goal), FromLemmas())
            return judge.result(replace(blank, verdict="bounded"), [goal])
        except UndecidedError as error:
            return replace(blank, reason=str(error))

    cells: dict[Rules, Result] = {ENOUGH: cell(None)}
    cells |= {design.rules: cell(design) for design in designs().values()}
    return Column(NEVER_STUCK, cells, ENOUGH, ENOUGH)
