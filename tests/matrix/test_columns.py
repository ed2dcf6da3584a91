from budgetproof.matrix.decide import ALONE, LEDGERS, column
from budgetproof.matrix.tables import markdown, redundant
from budgetproof.vocabulary import ALL


def test_a_column_is_decided_and_names_the_least_rules(solvers, prover):
    decided = solvers.run(lambda solver: column(solver, prover, "no-leak"))
    needed = ["release-on-cancel", "cancel-descendants", "release-on-failure"]
    assert list(decided.enough.enforced()) == needed
    verdicts = {rules: decided.cells[rules].verdict for rules in (*ALONE, *LEDGERS)}
    assert dict.fromkeys((ALL.but(**{rule: False}) for rule in needed), "violated") == {
        rules: verdict for rules, verdict in verdicts.items() if verdict != "proved"
    }
    assert set(redundant([decided])) == set(ALL.enforced()) - set(needed)
    assert (
        "| 1 | `no-leak` | `release-on-cancel`, `cancel-descendants`, `release-on-failure` |"
        in markdown([decided])
    )
