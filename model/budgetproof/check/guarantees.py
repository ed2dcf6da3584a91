"""One row for each thing that is decided of a design, and the way from a row to its result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from budgetproof.check import finishing, safety, stuck
from budgetproof.check.case import Case
from budgetproof.kernel.outcome import GOALS, Docket
from budgetproof.results import Result
from budgetproof.search import thresholds
from budgetproof.vocabulary import CAN_FINISH, GUARANTEES, NEVER_STUCK


class Ways(Protocol):
    """`quickly` and `thoroughly` offer evidence to the case's judge, which has the verdict. They
    give back the undecided result, with what a reader should know besides.

    The other two are guesses. `obstacle` is `None` if it seems proved, and else a test of whether
    a changed design gets past what is in the way.
    """

    def obstacle(self, case: Case, name: str) -> Callable[[Case], bool] | None: ...
    def seems_broken(self, case: Case, name: str) -> bool: ...
    def quickly(self, case: Case, result: Result) -> Result: ...
    def thoroughly(self, case: Case, result: Result, steps: thresholds.Steps) -> Result: ...


class Row(NamedTuple):
    keys: Sequence[str] = ()
    """The rows of `settings.KEYS` that a fix of it alone may change, in the order of the report."""
    rules: Sequence[str] = ()
    """What a fix may add."""
    ways: Ways = safety
    needs_bills: bool = True
    """Whether a proof of it can rest on what loops are billed."""


_COPIES = ("count", "delegates.depth", "delegates.fanout")
_LOOP = (
    *("compaction.at", "compaction.lag", "calls", "tool_results", "total_tool_results"),
    *("max_output", "output", "total_output", "compaction.max_output", "compaction.keep"),
)
_SIZES = ("returns", "work", "overhead", "synthesis", "tokens")
_CONTEXT = (*_COPIES, "per_turn", "delegates.per_turn", *_LOOP, *_SIZES, "window", "pool")
_LEDGER = ("charge-on-materialize", "charge-each-window", "meter-handles")
_EXACT = (*_LEDGER, "record-eviction", "release-on-cancel")
_ROOM = ("conservation", "reserve-synthesis", "guard-draws", "admit-by-floor", "over-return")
_SPEND = ("call-check", "inherit-limit", "refund-unspent-only")
_TOLD = ("structured-handoff", "detect-truncation")

ROWS: Mapping[str, Row] = {
    "no-overflow": Row(_CONTEXT, (*_ROOM, "check-synthesis", *_LEDGER), needs_bills=False),
    "ledger-exact": Row((), (*_EXACT, "refund-unspent-only")),
    "floors-honoured": Row(_CONTEXT, (*_ROOM, *_EXACT)),
    "synthesis-fits": Row(_CONTEXT, (*_ROOM, "check-synthesis", *_LEDGER), needs_bills=False),
    "no-false-pass": Row(("window", "pool"), ("wait-for-inputs", *_TOLD, *_ROOM)),
    "nothing-silent": Row((), (*_TOLD, "isolate-failure", "cancel-descendants")),
    "spend-bounded": Row((*_COPIES, "call_cost", *_LOOP, "spend"), (*_SPEND, "breaker")),
    "no-leak": Row((), ("release-on-failure", "release-on-cancel", "cancel-descendants")),
    "no-needless-refusal": Row((), _EXACT),
    "no-self-grading": Row((), ("independent-grader",)),
    "terminates": Row((*_COPIES, "fuel"), ("breaker",)),
    "compaction-helps": Row(
        ("compaction.at", "compaction.keep", "compaction.summary", "overhead"), needs_bills=False
    ),
    CAN_FINISH: Row(
        (*_SIZES, "floor", "calls", "call_cost", "max_output"),
        ("yield-slot", "record-eviction"),
        finishing,
    ),
    NEVER_STUCK: Row(
        (),
        (
            *("yield-slot", "reserve-children", "over-return", "guard-draws", "reserve-synthesis"),
            *("admit-by-floor", "conservation", "record-eviction", *_LEDGER[::-1]),
            *("reserve-last-call", "end-on-refusal", "reserve-calls", *_SPEND),
        ),
        stuck,
    ),
}
_STATEMENTS = {**GUARANTEES, CAN_FINISH: finishing.STATEMENT, NEVER_STUCK: stuck.STATEMENT}


def undecided(name: str) -> Result:
    return Result(id=name, statement=_STATEMENTS[name], verdict="unknown", scope="design")


def is_decided(case: Case, name: str) -> bool:
    return case.judge.finding(GOALS[name]) is not None


def decide(case: Case, name: str, steps: thresholds.Steps = thresholds.THOROUGH) -> Result:
    """The verdict on one row by itself. With no `steps`, only the quick ways are tried."""
    ways, result = ROWS[name].ways, undecided(name)
    if not is_decided(case, name):
        result = ways.quickly(case, result)
    if steps and not is_decided(case, name):
        result = ways.thoroughly(case, result, steps)
    return judged(Docket(case.judge), result)


def judged(docket: Docket, result: Result, waive: Collection[str] = ()) -> Result:
    """The evidence for another row may have decided one that was given up."""
    if result.verdict == "bounded" and docket.judge.finding(GOALS[result.id]):
        result = undecided(result.id)
    return docket.result(result, waive)
