from dataclasses import replace

import pytest
import z3

from budgetproof.cli.rechecking import SecondOpinion, write_obligations
from budgetproof.files import Guard
from budgetproof.solver import Solvers
from budgetproof.terms import IntTerm, implies
from budgetproof.vocabulary import ContradictionError

X = IntTerm("x")


@pytest.fixture
def recorded():
    def ask(solver):
        with solver.assuming(X > 2):
            assert solver.prove("a/b", X > 1)
            assert solver.prove("a/b", implies(X < 4, X == 3))
            assert not solver.prove("false", X > 3)
            assert solver.confirm("possible", X == 7)

    with Solvers(1, record=True) as solvers:
        solvers.run(ask)
        yield solvers


def test_each_obligation_is_a_standalone_file_that_states_its_answer(recorded, tmp_path):
    write_obligations(recorded.obligations, tmp_path, Guard(force=False))
    answers = {}
    for path in tmp_path.iterdir():
        solver = z3.Solver()
        solver.from_string(path.read_text())
        answers[path.name] = str(solver.check())
        assert f"(set-info :status {answers[path.name]})" in path.read_text()
    assert answers == {"a%2Fb.smt2": "unsat", "a%2Fb.2.smt2": "unsat", "possible.smt2": "sat"}


def test_the_second_solver_agrees(recorded):
    assert recorded.recheck("cvc5", lambda: None) == []


def test_open_obligations_that_share_a_name_are_each_counted(recorded):
    second = SecondOpinion("cvc5", None, Guard(force=False))
    recorded.stop()
    second.on(recorded, [])
    assert second.title("prove") == "prove, 0 of 3 confirmed by cvc5"


def test_a_disagreement_is_a_contradiction(recorded):
    recorded.obligations[2] = replace(recorded.obligations[2], answer="unsat")
    with pytest.raises(ContradictionError, match="possible: Z3 says unsat, cvc5 says sat"):
        recorded.recheck("cvc5", lambda: None)
