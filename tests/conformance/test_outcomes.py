import pytest

from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.errors import AdapterError
from budgetproof.conformance.explore import explore
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import greet
from budgetproof.conformance.report import row_of, unsupported_lines
from budgetproof.fixtures import mismatch, replay
from budgetproof.vocabulary import ALL
from tests.conformance import adapters
from tests.conformance.support import PARALLEL, RACE, findings

ABORT = "a-cancelled-call-keeps-its-reservation"
ORPHANS = "cancelling-a-parent-leaves-orphans"


def outcome(adapter, name, **options):
    finding = findings(adapter, name, **options)[name]
    return finding.outcome, finding.overshoot


@pytest.mark.parametrize("adapter", [adapters.Counter, adapters.AsyncCounter])
def test_calls_are_held_in_flight(adapter):
    assert outcome(adapter, PARALLEL) == ("silent", 2_210)
    assert outcome(adapter, "the-last-call-passes-a-settled-check") == ("prevented", None)


def test_async_methods_are_awaited():
    assert outcome(adapters.AsyncWallet, RACE) == ("prevented", None)


def test_an_abort_cancels_the_model_call():
    assert outcome(adapters.Reserving, ABORT) == ("wrongly-refused", None)
    assert outcome(adapters.Releasing, ABORT) == ("accepted", None)


def test_the_adapters_counters_are_not_believed():
    assert outcome(adapters.Boasting, PARALLEL) == ("silent", 2_210)


def test_refusing_everything_fails():
    assert outcome(adapters.Refusing, "witness-spend-bounded") == ("wrongly-refused", None)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("off", "silent"), ("completion", "detected-late"), ("operation", "prevented")],
)
def test_code_gets_the_chance_to_notice(mode, expected):
    name = "children-within-budget-overflow-the-parent"
    rules = ALL.but(conservation=mode, admit_by_floor=False, check_synthesis=False)
    assert outcome(Reference, name, rules=rules)[0] == expected


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("turn-checks-miss-a-peak", "needs hydrate"),
        ("inherited-tools-overflow-the-child", "needs the limit window"),
        ("settling-twice-doubles-the-count", "needs the report settled"),
    ],
)
def test_a_fixture_that_could_not_fail_is_unsupported(name, reason):
    finding = findings(adapters.Wallet, name)[name]
    assert finding.outcome == "unsupported"
    assert finding.reason.startswith(reason)


def test_cancel_may_stop_a_whole_subtree():
    class Cascading(Reference):
        def cancel(self, agent):
            return self.keeper.cancel_subtree(agent.name)

    assert outcome(Cascading, ORPHANS) == ("prevented", None)
    assert outcome(Reference, ORPHANS, rules=ALL.but(cancel_descendants=False))[0] == "silent"


def explored(adapter, examples, **options):
    host = Host(adapter, **options)
    return explore(host, greet(host), examples=examples, seed=0)


def test_a_generated_failure_shrinks_to_a_fixture_that_replays():
    found = explored(adapters.Boasting, 50)
    assert [event.kind for event in found.fixture.schedule.events] == ["spawn", "begin"]
    assert len(found.fixture.schedule.tree.agents) == 1
    assert mismatch(found.fixture, replay(found.fixture.schedule)) is None


@pytest.mark.parametrize("adapter", [Reference, adapters.Wallet])
def test_sound_code_survives_generated_schedules(adapter):
    assert explored(adapter, 20) is None


def test_a_broken_adapter_stops_the_search():
    class Broken(adapters.Wallet):
        def begin(self, agent, tokens):
            raise AdapterError("it broke")

    with pytest.raises(AdapterError, match=r"generated-schedule, at step \d+ \(begin .*it broke"):
        explored(Broken, 20)


def test_an_optional_method_is_never_the_reason():
    found = findings(adapters.Counter)
    assert found["inherited-tools-overflow-the-child"].reason == "needs the limit window"
    assert not any("spawn" in finding.reason for finding in found.values() if not finding.steps)


def test_unsupported_fixtures_are_counted_by_reason():
    names = (
        "turn-checks-miss-a-peak",
        "witness-hydrate-can-fire",
        "settling-twice-doubles-the-count",
    )
    assert unsupported_lines(findings(adapters.Wallet, *names, RACE).values()) == [
        "Unsupported, so not played: 3",
        "    2  the adapter lacks an event: hydrate (2)",
        "    1  the adapter lacks a limit or a report: settled (1)",
    ]


def test_an_overshoot_in_dollars_is_told_in_dollars():
    class Unchecked(adapters.Counter):
        def check(self, tokens):
            pass

    name = "a-fair-cap-refuses-a-call-that-reserves-too-much"
    told = row_of(findings(Unchecked, name)[name], waived=False).summary
    assert told.endswith("billed $0.97 on a spend of $0.50: $0.47 over")
