"""Real libraries overshoot as docs/measurements.md says."""

from importlib.util import find_spec
from pkgutil import resolve_name

import pytest

from budgetproof.conformance.adapters import BUNDLED, locate
from budgetproof.conformance.findings import judge
from budgetproof.conformance.host import Host
from budgetproof.conformance.protocol import greet
from budgetproof.conformance.suite import fixtures_in
from tests.conformance.support import PARALLEL, conform_json, findings, fixtures

IN_TURN = "witness-exact-books-let-eight-calls-in-turn-pass"
OVERLAPPING = "three-overlapping-children-each-fit-alone"
REFUND = "witness-whole-refunds-let-three-children-spend-one-grant"
SEEN = {
    "pydantic-ai": {PARALLEL: ("detected-late", 3_210), IN_TURN: ("detected-late", 1_200)},
    "agentbudget": {
        PARALLEL: ("detected-late", 3_210),
        IN_TURN: ("prevented", None),
        OVERLAPPING: ("detected-late", 24),
        REFUND: ("prevented", None),
    },
    "ai-agent-contracts": {
        PARALLEL: ("prevented", None),
        IN_TURN: ("silent", 3_210),
        OVERLAPPING: ("prevented", None),
        REFUND: ("silent", 300),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SEEN)
def test_a_library_overshoots(name):
    if not find_spec(BUNDLED[name][0]):
        pytest.skip(f"{name} is not installed")
    code, _, results = conform_json(name)
    assert code == 1
    for fixture, expected in SEEN[name].items():
        result = results[fixture]
        assert (result["outcome"], result["breach"] and result["breach"]["tokens"]) == expected


def test_agent_contracts_hold_if_the_caller_charges_the_parent():
    pytest.importorskip("agent_contracts")
    from budgetproof.conformance.adapters.agent_contracts import AgentContracts

    class Charging(AgentContracts):
        def deliver(self, agent, tokens, unresolved):
            super().deliver(agent, tokens, unresolved)
            if agent.parent is not None:
                spent = self.holders[agent.name].parent_used_tokens
                self.holders[agent.parent].parent_monitor.usage.add_tokens(spent)

    host = Host(Charging)
    assert [x.id for x in fixtures_in([]) if judge(host, greet(host), x).failed] == []


@pytest.mark.parametrize("name", [name for name in BUNDLED if name.endswith("-guard")])
def test_a_guard_passes(name):
    pytest.importorskip(BUNDLED[name][0])
    names = [name for name, fixture in fixtures().items() if fixture.breaks]
    found = findings(resolve_name(locate(name)), *names, PARALLEL, IN_TURN, OVERLAPPING, REFUND)
    assert [fixture for fixture, finding in found.items() if finding.failed] == []
    assert {found[each].outcome for each in (PARALLEL, IN_TURN, OVERLAPPING, REFUND)} == {
        "prevented"
    }
