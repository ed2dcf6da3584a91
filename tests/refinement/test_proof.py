"""The proof passes the real reference, and fails one with a bug planted in its source."""

import pytest
import typer

from budgetproof.cli.refine import command
from budgetproof.refinement import proof
from budgetproof.refinement.loading import Reference, source_of
from budgetproof.semantics.properties import always
from budgetproof.solver import Solvers, UndecidedError
from budgetproof.vocabulary import EVENTS, InputError


@pytest.fixture(scope="module")
def solvers():
    with Solvers(1) as started:
        yield started


def planted(module, sound, wrong):
    assert source_of(module).count(sound) == 1
    return Reference(
        lambda name: source_of(name).replace(sound, wrong if name == module else sound)
    )


def verdict(solvers, case, reference):
    return proof.prove(solvers, proof.cases_of(case)[:1], reference)[0]


# The case, the module, its sound text, the bug, and what the difference must name.
BUGS = {
    "at one amount only": (
        "settle root",
        "spend",
        "account.tokens_used += bill",
        "account.tokens_used += bill + (bill == 987_654)",
        "tokens = 987654",
    ),
    "a limit off by one": (
        "turn middle",
        "limits",
        'tokens > window:\n        worst = Excess(account.name, "window", "charged"',
        'tokens >= window:\n        worst = Excess(account.name, "window", "charged"',
        "whether conservation refuses it",
    ),
    "a total that stops at the parent": (
        "retry first",
        "account",
        "above.burned_subtree += burned",
        "above.burned_subtree += burned if above in (self, self.parent) else 0",
        "burned_subtree in the books of root",
    ),
    "a need left out": (
        "fail root",
        "contracts",
        "needs = (running, no_call)",
        "needs = (running,)",
        "whether it is possible",
    ),
    "a wrong truth": (
        "evict root",
        "ledger",
        "truth.holds.discard(",
        "truth.handles.discard(",
        "in the truth of root",
    ),
    "a breach that is missed": (
        "turn middle",
        "breaches",
        "truth.ended and truth.live_children",
        "False",
        "whether it breaks no-leak",
    ),
    "a wrong price": (
        "answer root",
        "spend",
        "hits = min(cached, sent)",
        "hits = cached",
        "settled",
    ),
    "a slot too many": (
        "spawn first",
        "limits",
        "held > slots",
        "held > slots + 1",
        "in the model, True in the reference",
    ),
    "a total that counts summaries": (
        "answer root",
        "loop",
        "is not None and account.stage != COMPACTED",
        "is not None",
        "generated in the books of root",
    ),
    "a slot that is never stranded": (
        "drop first",
        "contracts",
        "account.strand()",
        "pass",
        "stranded",
    ),
    "a crash": (
        "fail root",
        "contracts",
        "account.enter(FAILED)",
        "account.enter(FAILED if account.calls != 77 else {}[0])",
        "raises KeyError",
    ),
    "a wrong start": (
        "start",
        "books",
        "if not agent.optional:",
        "if True:",
        "awaited_children",
    ),
}


@pytest.mark.parametrize("case", ["start", "settle root", "turn middle", "answer root"])
def test_the_reference_is_equal(solvers, case):
    assert verdict(solvers, case, Reference()).answer == "equal"


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found(solvers, bug):
    case, module, sound, wrong, named = BUGS[bug]
    found = verdict(solvers, case, planted(module, sound, wrong))
    assert found.answer == "differs"
    assert named in found.reason


@pytest.mark.parametrize(
    "code",
    ["account.phase is RUNNING", "books.extra = 1", "self.extra = 1", "bool(account.holds)"],
)
def test_what_cannot_be_followed_is_no_proof(solvers, code):
    reference = planted("contracts", "account.enter(FAILED)", f"{code}; account.enter(FAILED)")
    assert verdict(solvers, "fail root", reference).answer == "unknown"


def test_code_that_could_swallow_an_error_is_refused():
    with pytest.raises(UndecidedError, match="the try in line"):
        planted("notes", "NO_NOTES = Notes()", "try: NO_NOTES = Notes()\nfinally: pass")


@pytest.mark.parametrize(
    ("case", "holds"),
    [("start", lambda me: me.running), ("fail root", lambda me: me.losses == 0)],
)
def test_an_invariant_must_hold_at_first_and_be_kept(solvers, monkeypatch, case, holds):
    false = always(lambda state, agent: holds(state[agent]))
    monkeypatch.setattr(proof, "INVARIANTS", (*proof.INVARIANTS, false))
    found = verdict(solvers, case, Reference())
    assert found.answer == "differs"
    assert "the invariant" in found.reason


def test_every_agent_takes_every_event():
    taken = {(case.kind, case.agent) for case in proof.cases_of() if case}
    assert taken == {(kind, agent.name) for kind in EVENTS for agent in proof.TREE.agents}


def test_the_command_passes_only_what_is_proved(capsys):
    command("fail root", jobs=1)
    assert "in 1 of 1 cases" in capsys.readouterr().out
    with pytest.raises(typer.Exit) as stopped:
        command("fail root", jobs=1, timeout=0.001)
    assert stopped.value.exit_code == 3
    with pytest.raises(InputError, match="no case"):
        command("flail")
