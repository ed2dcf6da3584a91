"""Results in words and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from budgetproof.fixtures.format import run_json
from budgetproof.prices import dollars_json
from budgetproof.reports.phrases import amount, counted, how_far, one_line, setting
from budgetproof.reports.rows import Row, Status
from budgetproof.reports.stories.telling import story
from budgetproof.results import Fix, Result, RuleFix, Verdict, Worst
from budgetproof.vocabulary import CAN_FINISH, NEVER_STUCK, Schedule

_SCOPES = {"any-tree": "every schedule of any tree", "design": "every schedule of this design"}
_FINISHING: Mapping[Verdict, str] = {
    "proved": "",
    "violated": " (but then it cannot finish)",
    "bounded": " (not shown to finish)",
    "unknown": " (not shown to finish)",
}
_ABOUT_RULES = (
    "(A rule is a check in your orchestrator: see SPEC.md, Rules. Name it under [rules], and check"
    " again, since its refusals can cost another guarantee.)"
)
_GLOSSES = {
    "fuel": "(Fuel is a limit on the spawns, retries and re-dispatches below an agent.)",
}


def status_of(result: Result) -> Status:
    if not result.applies:
        return "inapplicable"
    if result.decided and not result.failed:
        return "passed"
    return "waived" if result.waived else "failed" if result.failed else "undecided"


def row_of(result: Result) -> Row:
    """A result, with the story of its counterexample as the detail."""
    status = status_of(result)
    label: str = result.verdict
    if result.decided and result.expected == "violated":
        label = "proved unexpectedly" if result.failed else "violated as expected"
    if not result.applies:
        return Row(
            id=result.id,
            group=result.source,
            status=status,
            label="not applicable",
            summary="the design gives it nothing to judge",
            detail="\n".join(map(one_line, result.notes)),
        )
    if status == "waived":
        label += " but waived"
    told = []
    if result.counterexample:
        minimised, worst = bool(result.minimal), result.worst
        told = story(result.counterexample, result.guarantee, minimised=minimised, worst=worst)
    return Row(
        id=result.id,
        group=result.source,
        status=status,
        label=label,
        summary=_summary(result),
        detail="\n".join([*told, *_glosses(told), *advice(result)]),
    )


def advice(result: Result) -> list[str]:
    """What follows a story: the worst case, the fixes and the notes."""
    return [one_line(line) for line in _advice(result)]


def against_limit(worst: Worst) -> str:
    """Such as "220,000 of 200,000"."""
    return " of ".join(
        amount(each, dollars=worst.dollars, round_up=True) for each in (worst.tokens, worst.limit)
    )


def result_json(result: Result) -> dict[str, Any]:
    """One member of `results` in the output of `--json`."""
    return {
        "id": result.id,
        "verdict": result.verdict,
        "evidence": list(result.evidence),
        "expected": result.expected,
        "scope": result.scope,
        "statement": result.statement,
        "source": result.source,
        "reason": result.reason,
        "counterexample": _run_json(
            result.counterexample, breaks=result.guarantee, minimal=result.minimal
        ),
        "worst": result.worst and _amounts_json(result.worst, "tokens", "limit"),
        "fixes": [_amounts_json(fix, "value") for fix in result.fixes],
        "rule_fixes": [asdict(fix) for fix in result.rule_fixes],
        "witness": _run_json(result.witness),
        "notes": list(result.notes),
        "applies": result.applies,
        "waived": result.waived,
    }


def _amounts_json(record: Worst | Fix, *amounts: str) -> dict[str, Any]:
    """Money is in dollars, and only then is there a key that says so."""
    fields = asdict(record)
    if not fields.pop("dollars"):
        return fields
    return {**fields, **{key: dollars_json(fields[key]) for key in amounts}, "unit": "dollars"}


def _glosses(told: Sequence[str]) -> list[str]:
    return [gloss for words, gloss in _GLOSSES.items() if any(words in line for line in told)]


def _run_json(schedule: Schedule | None, **facts: object) -> dict[str, Any] | None:
    return None if schedule is None else {**run_json(schedule), **facts}


def _summary(result: Result) -> str:
    if result.verdict == "proved":
        if result.id == CAN_FINISH:
            return "some schedule of this design finishes"
        return _SCOPES.get(result.scope, result.scope)
    if result.verdict == "violated":
        if result.counterexample is None:
            return result.reason
        if result.failed:
            return how_far(result.counterexample)
        events = counted(len(result.counterexample.events), "event")
        return f"{events}, {how_far(result.counterexample)}"
    parts = [result.reason]
    if result.verdict == "bounded":
        bounds = "the bounds" if result.scope in _SCOPES else result.scope
        parts.insert(0, f"nothing found within {bounds}")
    return f"not a proof: {'; '.join(filter(None, parts)) or 'the solver gave no answer'}"


def _advice(result: Result) -> Iterator[str]:
    if result.counterexample and result.reason:
        yield from result.reason.split("\n") if result.id == NEVER_STUCK else [result.reason]
    if worst := result.worst:
        opening = "Worst case" if worst.exact else "Worst found (a worse one may exist)"
        excess = amount(worst.tokens - worst.limit, dollars=worst.dollars, round_up=True)
        yield f"{opening}: {against_limit(worst)} at {worst.agent}, {excess} over"
    if fixes := [*map(_fix, result.fixes), *map(_rules, result.rule_fixes)]:
        yield "Fix any one of these:" if len(fixes) > 1 else "To fix it:"
        yield from (f"  {fix}" for fix in fixes)
    if result.rule_fixes and result.id != NEVER_STUCK:
        yield _ABOUT_RULES
    yield from result.notes


def _fix(fix: Fix) -> str:
    key = fix.key.removeprefix("agents.")
    value = amount(fix.value, dollars=fix.dollars, round_up=True)
    bound = f"{key} {'>=' if fix.raises else '<='} {value}"
    if fix.starts_compacting:
        bound += " (it does not compact now; this is with nothing kept and no summary)"
    nearer = f" (a {'lower' if fix.raises else 'higher'} value may also work)"
    if fix.both_ends:
        bound += " (the low end of its range too)"
    return bound + ("" if fix.nearest else nearer) + _FINISHING[fix.can_finish]


def _rules(fix: RuleFix) -> str:
    switches_first = sorted(fix.rules.items(), key=lambda entry: isinstance(entry[1], str))
    first, *others = (setting(*entry) for entry in switches_first)
    rules = f"enforce {first}" + (f" with {', '.join(others)}" if others else "")
    cost = f" (but these events then break {', '.join(fix.breaks)})" if fix.breaks else ""
    return rules + cost + _FINISHING[fix.can_finish]
