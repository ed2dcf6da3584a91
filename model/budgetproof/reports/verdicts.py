"""Results in words and as JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from budgetproof.fixtures import FORMAT, schedule_json, story
from budgetproof.fixtures.phrases import counted, one_line, setting
from budgetproof.reports.rows import Row, Status
from budgetproof.results import Fix, Result, RuleFix, Verdict
from budgetproof.vocabulary import CAN_FINISH, Schedule

_SCOPES = {"any-tree": "every schedule of any tree", "design": "every schedule of this design"}
_FINISHING: Mapping[Verdict, str] = {
    "proved": "",
    "violated": " (but then it cannot finish)",
    "bounded": " (not shown to finish)",
    "unknown": " (not shown to finish)",
}


def row_of(result: Result) -> Row:
    """A result, with the story of its counterexample as the detail."""
    status: Status = "failed" if result.failed else "passed" if result.decided else "undecided"
    label: str = result.verdict
    if result.decided and result.expected == "violated":
        label = "proved unexpectedly" if result.failed else "violated as expected"
    told = story(result.counterexample, result.guarantee) if result.counterexample else []
    return Row(
        id=result.id,
        group=result.source,
        status=status,
        label=label,
        summary=_summary(result),
        detail="\n".join([*told, *advice(result)]),
    )


def advice(result: Result) -> list[str]:
    """What follows a story: the worst case, the fixes and the notes."""
    return [one_line(line) for line in _advice(result)]


def result_json(result: Result) -> dict[str, Any]:
    """One member of `results` in the output of `--json`."""
    return {
        "id": result.id,
        "verdict": result.verdict,
        "expected": result.expected,
        "scope": result.scope,
        "statement": result.statement,
        "source": result.source,
        "reason": result.reason,
        "counterexample": _run_json(
            result.counterexample, breaks=result.guarantee, minimal=result.minimal
        ),
        "worst": result.worst and asdict(result.worst),
        "fixes": [asdict(fix) for fix in result.fixes],
        "rule_fixes": [asdict(fix) for fix in result.rule_fixes],
        "witness": _run_json(result.witness),
        "notes": list(result.notes),
    }


def _run_json(schedule: Schedule | None, **facts: object) -> dict[str, Any] | None:
    if schedule is None:
        return None
    return {"format": FORMAT, "replayed": True, **facts, **schedule_json(schedule)}


def _summary(result: Result) -> str:
    if result.verdict == "proved":
        if result.id == CAN_FINISH:
            return "some schedule of this design finishes"
        return _SCOPES.get(result.scope, result.scope)
    if result.verdict == "violated":
        if result.counterexample is None:
            return result.reason
        if result.failed:
            return "replayed on the reference"
        events = counted(len(result.counterexample.events), "event")
        return f"{events}, replayed on the reference"
    parts = [result.reason]
    if result.verdict == "bounded":
        bounds = "the bounds" if result.scope in _SCOPES else result.scope
        parts.insert(0, f"nothing found within {bounds}")
    return f"not a proof: {'; '.join(filter(None, parts)) or 'the solver gave no answer'}"


def _advice(result: Result) -> Iterator[str]:
    if result.counterexample and result.reason:
        yield result.reason
    if worst := result.worst:
        opening = "Worst case" if worst.exact else "Worst found (a worse one may exist)"
        excess = f"{worst.tokens - worst.limit:,} over"
        yield f"{opening}: {worst.tokens:,} of {worst.limit:,} at {worst.agent}, {excess}"
    if result.fixes:
        yield f"Any one of these fixes it: {' · '.join(map(_fix, result.fixes))}"
    for number, fix in enumerate(result.rule_fixes):
        yield f"{'Or enforce' if result.fixes or number else 'To fix it, enforce'}: {_rules(fix)}"
    yield from result.notes


def _fix(fix: Fix) -> str:
    bound = f"{fix.key.removeprefix('agents.')} {'>=' if fix.raises else '<='} {fix.value:,}"
    bound += " at both ends" * fix.both_ends
    return bound + ("" if fix.nearest else " (a nearer value may do)") + _FINISHING[fix.can_finish]


def _rules(fix: RuleFix) -> str:
    switches_first = sorted(fix.rules.items(), key=lambda entry: isinstance(entry[1], str))
    first, *others = (setting(*entry) for entry in switches_first)
    rules = first + (f" with {', '.join(others)}" if others else "")
    cost = f" (but these events then break {', '.join(fix.breaks)})" if fix.breaks else ""
    return rules + cost + _FINISHING[fix.can_finish]
