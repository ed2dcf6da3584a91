"""Ordinary one-line bugs fail a generated fixture that names them, and right code fails none."""

from functools import cache
from pathlib import Path

import pytest

from budgetproof.conformance import RefusedError
from budgetproof.conformance.adapters.reference import Reference
from budgetproof.conformance.findings import judge
from budgetproof.conformance.host import Host
from budgetproof.conformance.inference import infer
from budgetproof.conformance.magnitudes import enlarged
from budgetproof.conformance.protocol import greet, limits_in
from budgetproof.conformance.report import row_of
from budgetproof.conformance.suite import fixtures_in
from budgetproof.fixtures import MISTAKE, bundled, mismatch, replay
from tests.conformance import adapters
from tests.conformance.wallets import journal, tasks, totals

SOURCE = Path(totals.__file__).read_text(encoding="utf-8")


@cache
def generated(start=""):
    if not start:
        return [each for each in fixtures_in([]) if each.id.startswith(MISTAKE)]
    return [each for each in generated() if each.id.startswith(MISTAKE + start)]


def played(adapter, fixtures):
    host = Host(adapter)
    abilities = greet(host)
    return [judge(host, abilities, fixture) for fixture in fixtures]


def failures(adapter, start):
    return [each for each in played(adapter, generated(start)) if each.failed]


def changed(*replacements):
    source, names = SOURCE, {"__name__": __name__}
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new, 1)
    exec(compile(source, "wallet", "exec", dont_inherit=True), names)
    return names["Adapter"]


RELEASE = "wallet.held -= self.amount"
RESERVE = "for wallet in self.chain():\n            wallet.held += amount"
BUGS = {
    "forgets the bill of an aborted call": (
        ("wallet.spent += partial", "pass"),
        "`abort`",
        "does not update `settled`",
    ),
    "caps a bill at its maximum": (
        ("wallet.spent += actual", "wallet.spent += min(actual, self.amount)"),
        "`settle`",
        "`tokens` capped at `maximum`",
    ),
    "bills the maximum": (
        ("wallet.spent += actual", "wallet.spent += self.amount"),
        "`settle`",
        "`maximum` instead of `tokens`",
    ),
    "releases every reservation": (
        (RELEASE, "wallet.held = 0"),
        "`settle`",
        "overwrites the totals of `reserved`",
    ),
    "keeps the reservation": ((RELEASE, "pass"), "`settle`", "does not update `reserved`"),
    "refuses an exact fit": (
        ("amount > remaining", "amount >= remaining"),
        "`begin`",
        "refuses an exact fit",
    ),
    "takes the first limit": (("min(left)", "left[0]"), "`begin`", "only the nearest limit"),
    "takes the last limit": (("min(left)", "left[-1]"), "`begin`", "only the outermost limit"),
    "takes 0 for no limit": (
        ("return self.limit is not None", "return bool(self.limit)"),
        "`begin`",
        "takes a limit of 0 for none",
    ),
    "never reserves": ((" - each.held", ""), "`begin`", "leaves out `reserved`"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_fails_a_fixture_that_names_it(bug):
    change, event, words = BUGS[bug]
    found = failures(changed(change), "spend")
    details = [" ".join(row_of(each, waived=False).detail.split()) for each in found]
    assert any(f"whether {event}" in each and words in each for each in details)


@pytest.mark.parametrize(
    "adapter", [Reference, totals.Adapter, journal.Adapter, tasks.Adapter, adapters.Wallet]
)
def test_right_code_fails_none(adapter):
    found = played(adapter, generated())
    assert [each.fixture.id for each in found if each.failed] == []
    assert sum(each.outcome == "prevented" for each in found) >= 20


def test_a_skipped_join_must_be_reported_by_code_that_sees_joins():
    class Trusting(tasks.Adapter):
        def deliver(self, agent, tokens, unresolved):
            self.tasks[agent.name].merged = True
            super().deliver(agent, tokens, unresolved)

    class Unaware(Trusting):
        join = None

    class Strict(Trusting):
        def deliver(self, agent, tokens, unresolved):
            task = self.tasks[agent.name]
            if not task.merged and agent.synthesis + task.inbox:
                raise RefusedError("join first")
            super().deliver(agent, tokens, unresolved)

    found = failures(Trusting, "window-spawn-")
    assert {each.breach.guarantee for each in found} == {"no-false-pass", "nothing-silent"}
    assert all(each.cut_short for each in found)
    assert "until its agents end early" in row_of(found[0], waived=False).detail
    assert failures(Unaware, "window-spawn-") == failures(Strict, "window-spawn-") == []


def test_three_methods_play_all_that_concern_their_events_and_a_loops_calls():
    class Least(adapters.Wallet):
        abort = None

    kinds = ("begin", "settle", "call", "compact", "answer")
    found = played(Least, [each for kind in kinds for each in generated(f"spend-{kind}-")])
    assert len(found) > 30
    assert {each.outcome for each in found} == {"accepted", "prevented"}
    assert failures(adapters.Counter, "spend-call-")


def test_a_loop_is_not_played_as_plain_calls_on_code_that_limits_context():
    assert {x.outcome for x in played(journal.Adapter, generated("pool-call-"))} == {"unsupported"}


def test_each_has_one_kind_of_limit_unless_a_result_must_be_refused():
    plain = [each for each in generated() if "-redispatch-" not in each.id]
    assert max(len(limits_in(each.schedule.tree)) for each in plain) == 1


def test_each_replays_at_its_own_figures_and_at_real_magnitudes():
    for fixture in generated():
        for each in (fixture, *enlarged(fixture)):
            assert mismatch(each, replay(each.schedule)) is None, each.id


def in_dollars(convert):
    class Dollars(totals.Adapter):
        def spawn(self, agent):
            super().spawn(agent)
            self.wallets[agent.name].limit = agent.spend and convert(agent.spend)

        def begin(self, agent, tokens):
            super().begin(agent, convert(tokens))

        def settle(self, agent, tokens):
            super().settle(agent, convert(tokens))

        def abort(self, agent, tokens):
            super().abort(agent, convert(tokens))

    return Dollars


@pytest.mark.parametrize(
    "convert",
    [
        lambda tokens: tokens * 3e-6,
        lambda tokens: tokens / 1e6 * 15,
        lambda tokens: tokens * 0.25 / 1e6,
        lambda tokens: float(f"{tokens:.4g}"),
        lambda tokens: tokens % 2**15,
    ],
)
def test_floats_and_rounding_fail_at_real_magnitudes(convert):
    found = [each for each in failures(in_dollars(convert), "spend") if each.enlarged]
    assert "rounding" in row_of(found[0], waived=False).detail


@pytest.mark.parametrize("fixtures", [bundled, lambda: generated("spend")])
@pytest.mark.parametrize("adapter", [changed((" - each.held", "")), adapters.AsyncCounter])
def test_code_that_never_reserves_is_not_said_to(adapter, fixtures):
    found = played(adapter, [x for x in fixtures() if "spend" in limits_in(x.schedule.tree)])
    assert infer(greet(Host(adapter)), found).call_check != "reserve"


def test_stated_retries_are_held_only_against_code_that_has_them():
    class Claiming(totals.Adapter):
        limits = ("retries",)

    assert not any(each.steps for each in played(totals.Adapter, generated("retries")))
    assert "`retries` is" in failures(Claiming, "retries")[0].reason


def test_code_that_never_says_ok_fails():
    class Gloomy(Reference):
        def ok(self, agent):
            return False

    assert {each.outcome for each in failures(Gloomy, "handoff")} == {"wrongly-refused"}


def test_a_failure_at_its_own_figures_is_not_put_down_to_rounding():
    class Never(adapters.Wallet):
        def begin(self, agent, tokens):
            raise RefusedError("never")

    assert {each.enlarged for each in failures(Never, "spend-settle")} == {False}
