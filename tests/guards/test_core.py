"""The guard's core, with no framework."""

import asyncio
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from budgetproof import BudgetError, ContextBudgetInvariantError, InputError, OverReturnError
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.runs import CUT, STOPPED
from budgetproof.meter.sizes import ATTACHMENT, size_of


def guard_of(lead="", child="", **options):
    """Each letter of a text is a token."""
    design = f"""
        [agents.lead]
        calls = 9
        output = 100
        {lead}
        [agents.child]
        parent = "lead"
        count = 20
        calls = 9
        output = 100
        returns = 50
        {child}
    """
    return Guard(parse_design(design, "design.toml"), **{"count": len, "timeout": 20, **options})


def ask(guard, sent, output=10, true_input=None):
    with guard.call("x" * sent) as call:
        call.used(sent if true_input is None else true_input, output)
    return call.max_output


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_children_do_the_limit_holds_and_the_lead_answers(seed):
    rng, billed = random.Random(seed), []
    limit = rng.randrange(6_000, 20_000)
    guard = guard_of(f"spend = {limit}\nslots = {rng.randrange(1, 9)}")

    async def pause():
        for _ in range(rng.randrange(4)):
            await asyncio.sleep(0)

    @guard.subagent("child")
    async def child():
        for sent in range(300, rng.randrange(400, 1_500), 200):
            async with guard.call("x" * sent) as call:
                billed.append(sent + (output := rng.randrange(call.max_output + 1)))
                await pause()
                if rng.random() < 0.1:
                    raise rng.choice([OSError, asyncio.CancelledError])
                call.used(sent, output)
        return "x" * rng.choice([50, 50, 900])

    async def main():
        async with guard.agent("lead") as run:
            ask(guard, 200, 100)
            results = await asyncio.gather(*(child() for _ in range(12)), return_exceptions=True)
            sent = 300 + sum(len(x) + 20 if isinstance(x, str) else 100 for x in results)
            billed.extend([300, sent + ask(guard, sent, 100)])
        return run, results

    run, results = asyncio.run(main())
    assert all(isinstance(x, str | OSError | asyncio.CancelledError) for x in results)
    assert sum(billed) <= run.spent <= limit
    assert not any(isinstance(refusal, TimeoutError) for refusal in run.refusals)
    assert run.keeper.balance("lead").reserved_subtree == 0


def test_the_books_follow_a_history_that_grows_and_is_compacted():
    guard = guard_of("window = 1_000")
    with guard.agent("lead") as run:
        for sent in (300, 900, 200):
            ask(guard, sent)
            assert run.keeper.balance("lead").charged_window == sent + 10
        with pytest.raises(ContextBudgetInvariantError, match=r"1,001 .* window of 1,000"):
            ask(guard, 901)


def test_only_what_was_added_since_the_last_call_is_estimated():
    guard = guard_of()
    with guard.agent("lead") as run:
        ask(guard, 100, true_input=500)
        assert (run.spent, run.overrun) == (510, 310)
        with guard.call("x" * 130):
            assert run.keeper.balance("lead").reserved_subtree == 500 + 30 + 100
        with guard.call("x" * 7, continues=True):
            assert run.keeper.balance("lead").reserved_subtree == 500 + 10 + 7 + 100


def test_a_tokenizer_that_is_right_leaves_room_for_what_the_provider_adds():
    """It frames each message, and explains the tools."""
    guard, prompt = guard_of(), [["x" * 200] * 50, {"name": "look"}]
    with guard.agent("lead") as run, guard.call(prompt) as call:
        call.used(50 * (200 + 8) + 8 + 530, 100)
    assert run.overrun == 0


def test_after_an_overrun_passes_the_limit_no_call_begins():
    guard = guard_of("spend = 300")
    with guard.agent("lead") as run:
        ask(guard, 100, true_input=500)
        with pytest.raises(BudgetError):
            ask(guard, 0)
    assert (run.spent, run.overrun) == (510, 310)
    assert run.handoff().unresolved == ("lead: went without a model call",)


@pytest.mark.parametrize(("status", "billed"), [(429, 0), (400, 0), (408, 150), (500, 150)])
def test_a_failed_call_is_billed_its_maximum_unless_it_was_turned_away(status, billed):
    guard, error = guard_of(), OSError()
    error.status_code = status
    with guard.agent("lead") as run, suppress(OSError), guard.call("x" * 50):
        raise error
    assert run.spent == billed


@pytest.mark.parametrize("limit", ["window = 500", "spend = 800"])
def test_a_result_that_would_stop_the_lead_is_cut_or_refused(limit):
    guard = guard_of(limit)
    with guard.agent("lead") as run:
        assert guard.subagent("child")(lambda: "x" * 60)() == "x" * 60
    with guard.agent("lead") as run:
        assert guard.subagent("child")(lambda: "x" * 600)() == "x" * 50 + CUT
        with pytest.raises(OverReturnError), guard.agent("child") as child:
            child.result(["x" * 600])
        ask(guard, 100)
    assert run.handoff().status == "degraded"
    assert run.handoff().unresolved[0] == "child[1]: its result was cut to 50 tokens"


def test_an_answer_that_is_a_little_short_of_money_is_shortened():
    guard = guard_of("spend = 1_000")
    with guard.agent("lead"):
        guard.subagent("child")(lambda: "result")()
        with pytest.raises(BudgetError):
            ask(guard, 951)
        assert ask(guard, 930) == 70


def test_parallel_calls_of_one_agent_take_turns():
    guard = guard_of()

    async def call():
        async with guard.call("x") as it:
            await asyncio.sleep(0)
            it.used(1, 2)

    async def main():
        async with guard.agent("lead") as run:
            await asyncio.gather(call(), call(), call())
        return run.spent

    assert asyncio.run(main()) == 9


def test_each_run_has_books_of_its_own():
    guard = guard_of("spend = 300")

    async def serve():
        async with guard.agent("lead") as run:
            await asyncio.sleep(0)
            ask(guard, 190)
        return run.spent

    async def main():
        return await asyncio.gather(serve(), serve())

    assert asyncio.run(main()) == [200, 200]


def test_delegation_stops_at_the_designs_depth():
    guard = guard_of(child="[agents.child.delegates]\nfanout = 1\ndepth = 2")

    @guard.subagent("child")
    def delegate():
        return f"({delegate()})"

    with guard.agent("lead"):
        assert delegate() == f"((({STOPPED})))"


def test_a_design_that_does_not_loop_caps_each_call_at_its_cost():
    guard = Guard(parse_design("[agents.lead]\ncalls = 3\ncall_cost = 400", "-"), count=len)
    with guard.agent("lead"):
        assert [ask(guard, sent) for sent in (100, 250, 399)] == [300, 150, 100]


def test_misuse_is_named():
    guard = guard_of()
    with pytest.raises(InputError, match=r"design\.toml: no agent .*did you mean 'child'"):
        guard.subagent("chlid")
    with pytest.raises(InputError, match="child must be inside the block"):
        guard.agent("child")
    with guard.agent("lead"), pytest.raises(InputError, match="lead is not a child of lead"):
        guard.agent("lead")
    with guard.agent("lead"), guard.call("a"), pytest.raises(InputError, match="guarded twice"):
        ask(guard, 1)
    with guard.agent("lead"), pytest.raises(InputError, match="max_output"):
        guard.call("a", -1)
    with pytest.raises(InputError, match=r"absent\.toml"):
        Guard("absent.toml")
    bare = Guard(parse_design("[agents.lead]", "-"))
    with bare.agent("lead"), pytest.raises(InputError, match="nothing limits what a call"):
        ask(bare, 5)


def test_an_attachment_is_not_counted_by_its_bytes():
    encoded = "/9j/" + "A" * 1_000_000
    prompt = [b"png", f"data:image/png;base64,{encoded}", {"data": encoded}, "four"]
    assert size_of(prompt, len) == 3 * ATTACHMENT + len("four data")


def test_the_core_loads_no_framework_and_no_solver():
    program = (
        "import sys, budgetproof.guards; heavy = 'z3 pydantic pydantic_ai langchain agents';"
        "print(set(heavy.split()) & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
