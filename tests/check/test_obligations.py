"""A second solver gets an obligation for every verdict."""

import pytest

from budgetproof.check.designs import Checker, tasks_of
from budgetproof.designs import parse_design
from budgetproof.solver import Solvers

DESIGNS = {
    "by theorems": "agents.a = { window = 9, work = [0, 9] }\nrules.all = true",
    "by runs": "agents.a = { window = 5, overhead = 1, calls = [1, 9], output = 1 }",
    "by a dead end": """
        agents.a = { slots = 1 }
        agents.b = { parent = "a", optional = true }
        agents.c = { parent = "b" }
    """,
}


@pytest.mark.parametrize("name", DESIGNS)
def test_every_verdict_has_an_obligation_and_names_its_evidence(prover, name):
    with Solvers(1, record=True) as solvers:
        checker = Checker(solvers, tasks_of([parse_design(DESIGNS[name], name)]))
        results = checker.run(prover, fixes=False, summaries=False).results
    owners = {obligation.name.partition(".")[0] for obligation in solvers.obligations}
    assert [x.id for x in results if not (x.evidence and x.id in owners)] == []
