import json
from dataclasses import replace

import pytest

from budgetproof.claims import folder
from budgetproof.claims.decide import decide_all
from budgetproof.claims.load import load_claims
from budgetproof.claims.record import recorded_runs
from budgetproof.kernel.induction import Prover
from budgetproof.kernel.library import Library
from budgetproof.reference import limits, spend
from budgetproof.solver import Solvers
from budgetproof.vocabulary import ContradictionError, InputError
from tests.command import budgetproof

IMPORTS = "from budgetproof.claims import *\n"


@pytest.fixture
def prove(tmp_path, solvers, prover):
    def run(text):
        (tmp_path / "mine.py").write_text(IMPORTS + text)
        (result,) = decide_all(solvers, prover, load_claims(tmp_path / "mine.py"))
        return result

    return run


def claim(decorator):
    return f"@{decorator}\ndef mine(): ...\n"


def test_a_false_theorem_has_its_counterexample(prove):
    result = prove(claim("theorem(holds=no_overflow, rules=NONE)"))
    assert (result.verdict, result.failed, len(result.counterexample.events)) == (
        "violated",
        True,
        1,
    )


def test_a_refutation_of_what_is_true_is_proved_and_fails(prove):
    result = prove(claim("refuted(breaks=no_overflow, bounds=Bounds(events=2))"))
    assert (result.verdict, result.failed) == ("proved", True)


def test_a_search_that_finds_nothing_is_only_bounded(prove):
    bounds = "bounds=Bounds(events=2)"
    result = prove(claim(f"theorem(holds=spend_bounded, rules=NONE, {bounds})"))
    assert (result.verdict, result.scope) == (
        "bounded",
        "up to 7 agents, 3 levels, 2 items and 2 events",
    )


def test_a_theorem_without_a_witness_is_not_called_proved(prove):
    result = prove(claim("theorem(holds=spend_bounded, traits=[], bounds=Bounds(events=3))"))
    assert result.verdict == "bounded" and "may be vacuous" in result.reason


def test_false_arithmetic_names_its_numbers(prove):
    result = prove("@arithmetic\ndef mine(n): return n * 2 != 6\n")
    assert (result.verdict, result.reason) == ("violated", "false for n = 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            claim(
                "theorem(holds=no_overflow, given=[lambda x: x.floor > 2, lambda x: x.floor < 2])"
            ),
            "its assumptions contradict each other",
        ),
        (
            "@arithmetic\ndef mine(n): return implies(n < 0, n == 5)\n",
            "no numbers meet its premise",
        ),
        (claim("theorem(holds=no_leak, traits=['item'])"), "line 2: .*did you mean 'items'"),
        (claim("theorem(holds=no_leak, rules=ALL.but(braker=False))"), "did you mean 'breaker'"),
        (claim("theorem(holds=len)"), "line 2: a property is"),
        ("each_step('deliver')", "the events are spawn, "),
        *(
            (f"@always\ndef odd(state, agent): {body}\n" + claim("theorem(holds=odd)"), message)
            for body, message in (
                ("return state[agent].biled > 0", "line 3: .*did you mean 'billed'"),
                ("state[agent].billed > 0", "mine: .*expected a truth value, not None"),
                ("return state[agent].live & state[agent].work > 0", r"each comparison in \(\)"),
            )
        ),
        ("def broken(:\n", "line 2: "),
        ("", "has no claims"),
        (
            "@always\ndef odd(state, agent): return state[agent].work > 0 and True\n"
            + claim("theorem(holds=odd)"),
            "line 3: TypeError: a symbolic term has no truth value",
        ),
    ],
)
def test_mistakes_name_the_file_and_the_cause(prove, text, message):
    with pytest.raises(InputError, match=f"mine.py: .*{message}"):
        prove(text)


def test_a_selection():
    run = budgetproof("prove", "-k", "one_charge", "--json")
    (result,) = json.loads(run.stdout)["results"]
    assert (run.returncode, result["verdict"], result["expected"]) == (0, "violated", "violated")
    run = budgetproof("prove", "-k", "no-overflw")
    assert run.returncode == 2 and "did you mean 'no-overflow'" in run.stderr


def test_stale_fixtures_fail_the_check(tmp_path):
    (tmp_path / "mine.py").write_text(IMPORTS + claim("refuted(breaks=no_overflow, rules=NONE)"))
    assert budgetproof("fixtures", "mine.py", "--out", "out", cwd=tmp_path).returncode == 0
    fixture = tmp_path / "out" / "mine.json"
    fixture.rename(fixture.with_name("gone.json"))
    run = budgetproof("fixtures", "mine.py", "--out", "out", "--check", "--json", cwd=tmp_path)
    assert run.returncode == 1 and not fixture.exists()
    assert json.loads(run.stdout) == {
        "files": 2,
        "stale": ["out/mine.json"],
        "obsolete": ["out/gone.json"],
    }


def test_a_design_is_sent_to_check():
    run = budgetproof("prove", "examples/pipeline.toml")
    assert run.returncode == 2 and "run `budgetproof check`" in run.stderr


@pytest.fixture(scope="module")
def unchecked_calls():
    """A refuted claim, whose run is one token over a limit, and that run."""
    (sourced,) = load_claims(folder.PROOFS / "spend.py", "unchecked-calls-pass-the-limit")
    return sourced, recorded_runs([sourced[1]])


def test_a_run_that_all_rules_let_through_contradicts_only_a_proof(
    solvers, prover, unchecked_calls, monkeypatch
):
    def one_too_many(account, maximum, mode, inherit):
        return limits.over_spend(account, maximum - 1, mode, inherit)

    sourced, stored = unchecked_calls
    monkeypatch.setattr(spend, "over_spend", one_too_many)
    (result,) = decide_all(solvers, Prover(Library([], "")), [sourced], proposed=stored)
    assert result.verdict == "violated"
    with Solvers(1) as own, pytest.raises(ContradictionError, match="proved under all rules"):
        decide_all(own, prover, [sourced], proposed=stored)


def test_a_stored_run_is_only_a_proposal(solvers, prover, unchecked_calls):
    (file, claim), stored = unchecked_calls
    short = replace(claim, bounds=replace(claim.bounds, events=2))
    assert recorded_runs([short]) == {}
    harmless = replace(stored[claim.id], events=stored[claim.id].events[:2])
    (result,) = decide_all(solvers, prover, [(file, short)], proposed={claim.id: harmless})
    assert result.verdict == "bounded"
    (result,) = decide_all(solvers, prover, [(file, claim)], proposed=stored)
    assert (result.verdict, result.minimal) == ("violated", None)
