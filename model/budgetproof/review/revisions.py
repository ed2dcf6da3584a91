"""Comparing two revisions of a repository that holds the model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from time import monotonic

from budgetproof.review import assumptions, checkout
from budgetproof.review.checkout import Files
from budgetproof.review.claims import compare_claims
from budgetproof.review.events import Suspect, examine, screen
from budgetproof.review.findings import Finding, not_compared
from budgetproof.review.graph import Graph, same
from budgetproof.review.implication import shape_changes
from budgetproof.review.revision import NotComparedError, Pair, running
from budgetproof.review.verdicts import Verdicts
from budgetproof.solver import Solvers
from budgetproof.vocabulary import InputError

WORK_TREE = "the work tree"
STAGES = 4
"""Formulas, claims, schedules and verdicts."""

_PACKAGE = "model/budgetproof"
_DECIDING = (
    *("checking", "claims", "designs", "proving", "reference", "searching"),
    *("review", "semantics", "solver", "terms", "vocabulary"),
)
"""The packages on which a verdict or a comparison depends."""
_IN_FORMULAS = (
    *("admission", "ceilings", "conditions", "contracts", "ending", "guarantees", "ledger"),
    *("reassembly", "spend", "sums"),
)
"""The modules of `smt` whose whole meaning is in the formulas that are compared."""
_GROUPS = ("revisions", "events", "guarantees", "claims", "assumptions", "verdicts", "code")


def compare_revisions(
    folder: Path,
    old: str,
    new: str | None,
    *,
    jobs: int | None,
    seconds: float,
    within: float,
    advance: Callable[[], None],
) -> list[Finding]:
    """`seconds` limits one question, and `within` the search and the verdicts together."""
    deadline = monotonic() + within
    root = checkout.repository(folder)
    before = checkout.committed(root, old)
    after = checkout.in_work_tree(root) if new is None else checkout.committed(root, new)
    if not any(path.startswith(f"{_PACKAGE}/") for path in before | after):
        raise InputError(f"{root}: neither revision has {_PACKAGE}; for designs, give two files")
    code = _changed_code(before, after)
    found = list(assumptions.in_specification(before, after))
    if code:
        summary = "read it yourself: no formula says what it means"
        found.append(
            Finding("code", "the checker or the reference", "changed", False, summary, code)
        )
    with Solvers(1, seconds=seconds) as solvers, ExitStack() as stack:
        solver = solvers.run(lambda solver: solver)  # In this thread, an interrupt ends it all.
        graph, name = Graph(solver), new or WORK_TREE
        with _noting(found, "revisions"):
            sides = ((old, before), (name, after), (name, after))
            first, second, decider = (stack.enter_context(running(*x, graph)) for x in sides)
            pair = Pair(first, second, solver, deadline)
            suspects, moved = _screen(pair, found)
            advance()
            verdicts = None
            with _noting(found, "claims"):
                everything = moved or bool(code) or not same(*pair.ask("lemmas", proved=False))
                verdicts = Verdicts(
                    pair, decider, everything=everything, jobs=jobs, seconds=seconds
                )
                found += compare_claims(pair)
            advance()
            with _noting(found, "events"):
                found[:0] = examine(pair, suspects)
            advance()
            with _noting(found, "verdicts"):
                found += verdicts.findings() if verdicts else ()
    return sorted(found, key=lambda finding: _GROUPS.index(finding.group))


def _changed_code(old: Files, new: Files) -> list[str]:
    compared = {f"{_PACKAGE}/semantics/{name}.py" for name in _IN_FORMULAS}
    return sorted(
        path
        for path in old.keys() | new.keys()
        if old.get(path) != new.get(path)
        and path not in compared
        and any(PurePosixPath(path).is_relative_to(f"{_PACKAGE}/{name}") for name in _DECIDING)
    )


@contextmanager
def _noting(found: list[Finding], group: str) -> Iterator[None]:
    """If a revision cannot answer, that is a finding, and the comparison goes on."""
    try:
        yield
    except NotComparedError as error:
        found.append(not_compared(group, "all", error))


def _screen(pair: Pair, found: list[Finding]) -> tuple[list[Suspect], bool]:
    """Add what needs no search. Returns the rest, and whether the machines may differ."""
    if changes := shape_changes(pair):
        found.append(not_compared("events", "all", "; ".join(changes)))
        return [], True
    screened = [*screen(pair), *assumptions.in_model(pair)]
    found += [each for each in screened if isinstance(each, Finding)]
    moved = any(isinstance(each, Suspect) or each.change != "equivalent" for each in screened)
    return [each for each in screened if isinstance(each, Suspect)], moved


def contradicts_itself(finding: Finding) -> bool:
    """Whether it shows that the new revision's reference does not follow its model."""
    differences = finding.facts.get("differences", ())
    return finding.change == "contradicted" or any(
        each["new"]["reference"]["disagreement"] for each in differences
    )
