"""Only `kernel/` makes a `proved`, a `violated` or a bound. This reads the syntax trees."""

import ast

import pytest

from tests.command import ROOT

PACKAGE = ROOT / "model" / "budgetproof"
ABOUT_LOGS = ("audit", "conformance", "guards")
"""They judge what really ran, and have no `Result`."""

UNDECIDED = ("unknown", "bounded")
AMOUNTS = ("at_most", "reached", "worst", "evidence", "counterexample")
MADE_ONLY_THERE = ("Worst", "Library", "Proof")
KEPT_BY_A_JUDGE = ("_proofs", "_runs", "_own_runs", "_dead_end", "_accept")


def decisions(source):
    """The lines that could make a verdict or a bound, other than by asking a judge."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=function, args=arguments, keywords=keywords):
                name = getattr(function, "id", None) or getattr(function, "attr", None)
                given = {each.arg: each.value for each in keywords}
                verdict = given.get("verdict", ast.Constant("unknown"))
                is_a_record = name in ("Result", "Bound", "Peak")
                if (
                    name in MADE_ONLY_THERE
                    or (is_a_record and None in given)
                    or ((is_a_record or name == "replace") and given.keys() & AMOUNTS)
                    or ((is_a_record or name == "replace") and not _is_among(verdict, UNDECIDED))
                    or (name == "__setattr__" and _is_among(arguments[-2], ("verdict", *AMOUNTS)))
                ):
                    yield node.lineno
            case ast.Attribute(attr=name, value=owner) if name in KEPT_BY_A_JUDGE:
                if getattr(owner, "id", None) != "self":
                    yield node.lineno
            case ast.ClassDef(bases=bases) if any("Judge" in ast.unparse(x) for x in bases):
                yield node.lineno


def _is_among(node, values):
    return isinstance(node, ast.Constant) and node.value in values


def test_no_other_folder_decides():
    files = [
        file
        for file in PACKAGE.rglob("*.py")
        if file.relative_to(PACKAGE).parts[0] not in ("kernel", *ABOUT_LOGS)
    ]
    found = [f"{x}:{line}" for x in files for line in decisions(x.read_text(encoding="utf-8"))]
    assert len(files) > 100 and found == []


@pytest.mark.parametrize(
    "source",
    [
        "Result(id=name, verdict='proved')",
        "replace(result, verdict='violated')",
        "dataclasses.replace(result, verdict=found)",
        "Result(**fields)",
        "Bound(at_most=ceiling)",
        "replace(peak, reached=9)",
        "Worst(tokens=9)",
        "Prover(Library(guesses, ''))",
        "object.__setattr__(result, 'verdict', found)",
        "case.judge._proofs[goal, None] = proof",
        "class Lenient(DesignJudge): ...",
    ],
)
def test_each_way_to_decide_is_seen(source):
    assert list(decisions(source)) == [1]
