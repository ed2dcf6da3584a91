import json
from fractions import Fraction
from pathlib import Path

import pytest
from pydantic import ValidationError

from budgetproof import (
    ALL,
    BreakerOpenError,
    GraderNotIndependentError,
    Handoff,
    InputError,
    Phase,
    split,
)
from tests.reference.support import child, lead, refusal, started

HALF = Fraction(1, 2)


@pytest.mark.parametrize("breaker", ["signature", "fuel"])
def test_the_breaker_allows_one_retry_and_not_two(breaker):
    keeper = started(lead(), child("a", retries=1, fuel=1), rules=ALL.but(breaker=breaker))
    keeper.fail("a")
    keeper.retry("a")
    keeper.fail("a")
    assert refusal(BreakerOpenError, keeper.retry, "a") == ("breaker", "a", 2, 1)


@pytest.mark.parametrize(("isolate", "phase"), [(True, Phase.RUNNING), (False, Phase.FAILED)])
def test_a_failure_climbs_unless_it_is_isolated(isolate, phase):
    keeper = started(lead(), child("a"), rules=ALL.but(isolate_failure=isolate))
    keeper.fail("a")
    keeper.drop("a")
    assert keeper.balance("lead").phase is phase


def test_only_a_sibling_grades_and_a_failed_item_degrades():
    keeper = started(lead(), child("a"), child("judge"))
    keeper.deliver("a", 0)
    for grader, subject in (("lead", "a"), ("judge", "judge"), ("lead", "lead")):
        with pytest.raises(GraderNotIndependentError, match=f"{grader} cannot grade {subject}"):
            keeper.grade(grader, subject)
    keeper.grade("judge", "a", unresolved=1)
    keeper.deliver("judge", 0)
    assert keeper.handoff("judge").status == "degraded"


def finished(rules):
    keeper = started(lead(), child("mid"), child("a", "mid"), child("b", "mid"), rules=rules)
    keeper.begin("a", 9)
    keeper.settle("a", 7)
    keeper.fail("a", "timeout")
    keeper.drop("a")
    keeper.deliver("b", 0, ["no source for 2019"])
    keeper.deliver("mid", 0)
    keeper.deliver("lead", 0)
    return keeper


def test_every_loss_reaches_the_roots_handoff():
    keeper = finished(ALL)
    assert keeper.handoff("lead", artifact_refs=["out.md"], metrics={"sources": 3}) == Handoff(
        status="degraded",
        artifact_refs=("out.md",),
        metrics={"sources": 3},
        decisions=(),
        unresolved=("a: failed: timeout", "a: dropped while failed", "b: no source for 2019"),
        tokens_used=7,
    )
    assert [keeper.handoff(name).status for name in "ab"] == ["failed", "ok"]


def test_without_structured_handoff_the_root_sees_ok():
    handoff = finished(ALL.but(structured_handoff=False)).handoff("lead")
    assert (handoff.status, handoff.unresolved) == ("ok", ())


@pytest.mark.parametrize(
    "extra", [{"artifact_refs": "out.md"}, {"metrics": {"x": float("nan")}}, {"decisions": [1]}]
)
def test_a_malformed_handoff_names_its_field(extra):
    with pytest.raises(InputError, match=f"handoff of lead: {next(iter(extra))}"):
        finished(ALL).handoff("lead", **extra)


def test_a_handoff_survives_json_and_needs_every_field():
    handoff = finished(ALL).handoff("lead")
    assert Handoff.model_validate_json(handoff.model_dump_json()) == handoff
    with pytest.raises(ValidationError, match="unresolved"):
        Handoff.model_validate(handoff.model_dump(exclude={"unresolved"}))


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs" / "handoff.schema.json"
    assert json.loads(published.read_text(encoding="utf-8")) == Handoff.model_json_schema()


@pytest.mark.parametrize(
    ("depth", "minimum", "expected"),
    [(0, 0, (500, 166)), (3, 0, (62, 312)), (3, 100, (100, 300)), (0, 2_000, (1_000, 0))],
)
def test_the_depth_split(depth, minimum, expected):
    assert split(1_000, depth=depth, fanout=3, keep=HALF, decay=HALF, minimum=minimum) == expected


@pytest.mark.parametrize("bad", [{"fanout": 0}, {"depth": -1}, {"keep": 0.3}, {"decay": -HALF}])
def test_a_malformed_split_names_its_argument(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        split(10, **{"depth": 0, "fanout": 1, "keep": HALF, "decay": HALF, **bad})
