"""The call that is kept back for a parent. Each letter of a text is a token."""

import time
from contextlib import suppress
from contextvars import Context, copy_context

import pytest

from budgetproof import BudgetError, SpendLimitError
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.runs import CUT

LOOP = "calls = 999\noutput = 100\n"
CHILD = f'[agents.child]\nparent = "lead"\noptional = true\nreturns = 50\n{LOOP}'
ACCOUNTS = "[accounts]\nspend = 4_000"


def guard_of(lead="", more="", **options):
    design = parse_design(f"[agents.lead]\n{LOOP}{lead}\n{CHILD}{more}", "-")
    return Guard(design, **{"count": len, "timeout": 0, **options})


def ask(guard, sent, **options):
    with guard.call("x" * sent, **options) as call:
        call.used(sent, call.max_output)
    return call.max_output


def ask_until_refused(guard):
    with pytest.raises(SpendLimitError):
        while True:
            ask(guard, 1, max_output=30)


def spend_all(guard, kind):
    with guard.agent(kind):
        ask_until_refused(guard)


def in_another_run(guard):
    Context().run(spend_all, guard, "lead")


def test_a_middle_lead_is_safe_from_its_cousins():
    worker = f'[agents.worker]\nparent = "child"\nreturns = 50\n{LOOP}'
    guard = guard_of("spend = 10_000", worker)
    with guard.agent("lead"):
        cousin = guard.agent("child")
        with guard.agent("child"):
            ask(guard, 1_000)
            guard.subagent("worker")(lambda: "x" * 50)()
            with cousin:
                ask_until_refused(guard)
            assert ask(guard, 1_150) == 100


@pytest.mark.parametrize("shared", [False, True])
def test_a_lead_is_safe_from_other_runs_of_its_account(tmp_path, shared):
    books = f"sqlite:///{tmp_path}/books.db" if shared else None
    guard = guard_of(more=ACCOUNTS, books=books)
    other = guard_of(more=ACCOUNTS, books=books) if shared else guard
    with guard.agent("lead"):
        ask(guard, 1_000)
        guard.subagent("child")(lambda: "x" * 50)()
        in_another_run(other)
        assert ask(guard, 1_150) == 100


def test_the_call_is_kept_again_if_the_provider_turns_it_away():
    guard, busy = guard_of(more=ACCOUNTS), OSError()
    busy.status_code = 429
    with guard.agent("lead"):
        ask(guard, 1_000)
        guard.subagent("child")(lambda: "x" * 50)()
        with suppress(OSError), guard.call("x" * 1_150):
            raise busy
        in_another_run(guard)
        assert ask(guard, 1_150) == 100


def test_a_lead_that_calls_while_a_child_is_live_has_another_call_kept():
    guard = guard_of("spend = 10_000")
    with guard.agent("lead") as run:
        as_lead = copy_context()
        with guard.agent("child"):
            as_lead.run(ask, guard, 1_000)
            ask_until_refused(guard)
        assert ask(guard, 1_150) == 100
    assert run.spent > 9_000


def test_a_summary_with_a_higher_cap_is_paid_for():
    guard = guard_of("spend = 10_000\ncompaction = { at = 1_000, summary = 900 }")
    with guard.agent("lead"):
        ask(guard, 1_000)
        spend_all(guard, "child")
        assert ask(guard, 1_100, summary=True) == 900


def test_a_result_above_its_slice_leaves_the_next_call_whole():
    guard = guard_of("spend = 20_000")
    with guard.agent("lead"):
        assert guard.subagent("child")(lambda: "x" * 3_000)() == "x" * 3_000
        ask(guard, 3_000)
        spend_all(guard, "child")
        assert ask(guard, 3_150) == 100


def test_a_result_of_a_token_a_byte_is_paid_for():
    guard = guard_of("spend = 20_000", count=None, more="slice = 2_000")
    with guard.agent("lead") as run:
        ask(guard, 100)
        with guard.agent("child") as child:
            ask_until_refused(guard)
            assert child.result("7" * 6_000) == "7" * 6_000
        assert ask(guard, 6_200) == 100
    assert run.spent <= 20_000


@pytest.mark.parametrize(("size", "whole"), [(8_000, True), (12_000, False)])
def test_under_a_proof_a_large_result_needs_room_for_a_token_a_byte(size, whole):
    guard = guard_of("window = 10_000", "[rules]\nguard = true", count=None)
    with guard.agent("lead"):
        result = guard.subagent("child")(lambda: "7" * size)()
        assert result == ("7" * size if whole else "7" * 150 + CUT)
        ask(guard, len(result))


@pytest.mark.parametrize(("room", "kept"), [(3_000, 3_000), (2_999, 1_500), (1_000, 999)])
def test_where_nothing_counts_a_result_within_its_slice_must_fit_by_its_bytes(room, kept):
    lead = f"window = {200 + room + 100}"
    guard = guard_of(lead, "slice = 1_000\n[rules]\nguard = true", count=None)
    with guard.agent("lead"):
        ask(guard, 100)
        result = guard.subagent("child")(lambda: "x" * 3_000)()
    assert result == "x" * kept + CUT * (kept < 3_000)


def test_a_result_is_cut_by_its_bytes():
    guard = guard_of(more='[rules]\nover-return = "truncate"', count=None)
    with guard.agent("lead"):
        assert guard.subagent("child")(lambda: "語" * 200 + "x" * 600)() == "語" * 50 + CUT


def words(tokens, letter="x"):
    """Six bytes a token."""
    return letter * 6 * tokens


@pytest.mark.parametrize(
    ("lead", "first", "last", "options"),
    [
        ("tool_results = 2_000", [words(100)], [words(100), words(2_100, "y")], {}),
        ("", [*map(str, range(10_000, 11_000))], [*map(str, range(10_000, 11_001))], {}),
        (
            "compaction = { at = 2_000, summary = 100 }",
            [words(2_000)],
            [words(2_100)],
            {"summary": True},
        ),
        ('model = ["gpt-4o", "gpt-5"]', [words(2_000)], [words(2_000)], {"model": "gpt-5"}),
    ],
    ids=["tool results", "short texts", "a summary", "another model"],
)
def test_where_nothing_counts_the_bytes_of_the_last_call_are_paid_for(lead, first, last, options):
    guard = guard_of(f"spend = 30_000\n{lead}", count=None)
    with guard.agent("lead"):
        with guard.call(first) as call:
            call.used(len("".join(first)) // 6, 100)
        with guard.agent("child"), pytest.raises(SpendLimitError):
            while True:
                ask(guard, 200)
        with guard.call(last, **options) as call:
            assert call.max_output == 100


def test_what_is_reserved_beside_a_tokenizer_is_kept_for_another_model():
    guard, prompt = guard_of('spend = 9_000\nmodel = ["gpt-4o", "gpt-5"]'), ["x" * 500]
    with guard.agent("lead"):
        with guard.call(prompt, model="gpt-4o") as call:
            call.used(500, 100)
        spend_all(guard, "child")
        with guard.call(prompt, model="gpt-5") as call:
            assert call.max_output == 100


def test_nothing_stays_kept_for_a_named_run_that_was_left(monkeypatch):
    guard = guard_of(more=ACCOUNTS)
    with guard.agent("lead", run="left"):
        ask(guard, 1_500)
        guard.subagent("child")(lambda: "x")()
    with guard.agent("lead"), pytest.raises(BudgetError):
        ask(guard, 1_500)
    later = time.time() + 2 * 3_600
    monkeypatch.setattr(time, "time", lambda: later)
    with guard.agent("lead"):
        assert ask(guard, 1_500) == 100
