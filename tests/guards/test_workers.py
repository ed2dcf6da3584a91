"""Tasks, threads and processes inside a run, long queues, and Ctrl-C."""

import asyncio
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from contextvars import Context
from itertools import count
from multiprocessing.pool import ThreadPool

import pytest

from budgetproof import BreakerOpenError, BudgetError, InputError, SlotsFullError
from budgetproof.designs import parse_design
from budgetproof.guards import Guard
from budgetproof.guards.runs import STOPPED
from tests.guards import clients

DELEGATES = "[agents.lead.delegates]\nfanout = 8\ndepth = 1"
forks = pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="needs fork"
)


def guard_of(lead="", child="", calls=1_000, **options):
    """Each letter of a text is a token."""
    design = f"""
        [agents.lead]
        calls = {calls}
        output = 10
        {lead}
        [agents.child]
        parent = "lead"
        optional = true
        calls = 9
        output = 10
        {child}
    """
    return Guard(parse_design(design, "design.toml"), **{"count": len, "timeout": 20, **options})


def ask(guard, sent=90):
    with guard.call("x" * sent) as call:
        call.used(sent, 10)


def in_threads(work, times):
    threads = [threading.Thread(target=work, args=(n,)) for n in range(times)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ThreadPool, None])
def test_a_pools_threads_join_the_run(provider, pool):
    guard, provider.output = clients.guard_of(DELEGATES, spend='"$0.1"'), 2_000

    def work(_):
        with suppress(BudgetError), guard.agent("lead"):
            while True:
                clients.ask("messages", provider.url)

    with pool(8) if pool else nullcontext() as workers:
        with guard.agent("lead") as run:
            list(workers.map(work, range(8))) if workers else in_threads(work, 8)
        assert 0.07 < run.spent == provider.dollars <= 0.1
        if workers:  # Its threads belong to that run no longer.
            list(workers.map(lambda _: clients.ask("messages", provider.url), range(8)))
            assert provider.calls[-1].cap == 4_000


def post(url):
    import httpx

    try:
        httpx.post(f"{url}/v1/chat/completions", json={"model": "gpt-4o", "messages": []})
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=forks), "spawn"])
def test_a_worker_in_another_process_is_refused_with_the_way(provider, method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        with clients.guard_of().agent("lead"):
            assert "guard.join(place)" in pool.submit(post, provider.url).result()
        assert not provider.calls
        assert pool.submit(post, provider.url).result() is None


@forks
@pytest.mark.parametrize("kind", ["lead", "child"])
def test_a_forked_worker_gets_no_fresh_budget(kind):
    guard = guard_of()

    def work():
        with pytest.raises(InputError, match="books=URL"):
            guard.agent(kind)

    with guard.agent("lead"):
        (worker := multiprocessing.get_context("fork").Process(target=work)).start()
        worker.join()
    assert worker.exitcode == 0


@pytest.mark.parametrize(("lead", "options"), [("", {}), (DELEGATES, {"new": True})])
def test_a_task_can_open_a_run_of_its_own(lead, options):
    guard = guard_of(lead)

    async def own():
        async with guard.agent("lead", **options) as run:
            ask(guard)
        return run

    async def main():
        async with guard.agent("lead") as run:
            return run, await asyncio.create_task(own())

    assert [run.spent for run in asyncio.run(main())] == [0, 100]


def test_a_thread_must_ask_for_a_run_of_its_own():
    guard = guard_of()
    with guard.agent("lead"), ThreadPoolExecutor() as pool:
        assert "new=True" in str(pool.submit(guard.agent, "lead").exception())


def test_a_task_that_outlives_its_run_is_refused(provider):
    async def main():
        sdk = clients.client("chat", provider.url, sync=False)
        async with clients.guard_of().agent("lead"):
            late = asyncio.create_task(clients.ask_async("chat", sdk))
        await late

    with pytest.raises(InputError, match="lead has ended"):
        asyncio.run(main())


def started(guard, times):
    return [guard.subagent("child")(lambda: "ok")() for _ in range(times)].count("ok")


def test_what_a_design_states_binds_and_nothing_else():
    with (guard := guard_of()).agent("lead") as run:
        assert started(guard, 50) == 50
    assert (run.handoff().status, list(run.keeper._machine.accounts)) == ("ok", ["lead"])
    with (guard := guard_of("fuel = 4")).agent("lead"):
        assert started(guard, 9) == 4
    with (guard := guard_of(child="count = 3")).agent("lead") as run:
        assert started(guard, 9) == 3
    assert str(run.refusals[0]) == "child[4] cannot start: lead has started its 3 of child (count)"
    with (guard := guard_of(child="per_turn = 2", calls=2)).agent("lead"):
        for _ in range(2):
            ask(guard)
            assert started(guard, 3) == 2
        with pytest.raises(BreakerOpenError, match="has made its 2 calls"):
            ask(guard)


@pytest.mark.parametrize(("may_fail", "tries"), [("false", 1), ("true", 3)])
def test_a_copy_that_may_fail_is_started_again(may_fail, tries):
    guard, ran = guard_of(child=f"count = 1\nmay_fail = {may_fail}"), []
    with guard.agent("lead"):
        for _ in range(9):
            with suppress(OSError, BreakerOpenError), guard.agent("child"):
                ran.append(1)
                raise OSError
    assert len(ran) == tries


def test_delegation_with_no_stated_depth_is_not_cut_where_check_cuts_it():
    guard = guard_of(child="[agents.child.delegates]\nfanout = 100")
    delegate = guard.subagent("child")(lambda depth: delegate(depth - 1) if depth else "bottom")
    with guard.agent("lead"):
        assert delegate(20) == "bottom"


def test_waiters_are_served_in_the_order_in_which_they_came():
    guard, order = guard_of("slots = 2\nspend = 100_000"), []

    @guard.subagent("child")
    async def child(n):
        order.append(n)
        await asyncio.sleep(0)

    async def eager():
        for n in range(50, 55):
            await child(n)

    async def main():
        async with guard.agent("lead"):
            await asyncio.gather(eager(), *map(child, range(20)))

    asyncio.run(main())
    assert order == [50, *range(20), 51, 52, 53, 54]


def test_small_calls_do_not_keep_a_large_one_waiting():
    guard, order = guard_of("spend = 1_000"), []

    async def call(name, sent):
        async with guard.call("x" * sent) as it:
            order.append(name)
            await asyncio.sleep(0)
            it.used(1, 0)

    async def small():
        for _ in range(20):
            await call("small", 300)

    async def main():
        async with guard.agent("lead"):
            await asyncio.gather(small(), small(), call("large", 900))

    asyncio.run(main())
    assert order.index("large") == 2


def test_a_waiter_tries_only_a_few_times_however_long_the_queue(monkeypatch):
    guard, tries = guard_of("slots = 10"), count()
    decide = guard._policy.start
    monkeypatch.setattr(guard._policy, "start", lambda *args: (next(tries), decide(*args))[1])

    async def main():
        async with guard.agent("lead"):
            child = guard.subagent("child")(asyncio.sleep)
            return await asyncio.gather(*(child(0) for _ in range(1_000)))

    assert STOPPED not in asyncio.run(main())
    assert next(tries) < 2_000


def test_parents_that_hold_every_slot_are_not_left_waiting_for_each_other():
    guard = guard_of("slots = 3", "[agents.child.delegates]\nfanout = 1\ndepth = 1", timeout=None)

    async def parent():
        async with guard.agent("child"):
            await asyncio.sleep(0)
            async with guard.agent("child"):
                return "done"

    async def main():
        async with guard.agent("lead"), asyncio.timeout(20):
            return await asyncio.gather(*(parent() for _ in range(3)), return_exceptions=True)

    results = asyncio.run(main())
    assert results.count("done") == 2
    assert any(isinstance(each, SlotsFullError) for each in results)


def test_after_an_overrun_the_calls_still_in_flight_are_billed_exactly():
    guard = guard_of("spend = 500")
    with guard.agent("lead") as run:
        first, second = guard.call("x" * 90), guard.call("x" * 90)
        first.open(), second.open()
        first.used(900, 0), first.close()
        second.used(7, 0), second.close()
        assert run.keeper.balance("lead").settled_subtree == run.spent == 907


def test_an_interrupt_at_any_line_leaves_the_books_whole_and_the_guard_usable():
    guard = guard_of("spend = 10_000\nslots = 1", "returns = 5")

    def work():
        with guard.agent("child") as child:
            ask(guard)
            child.result("ok")

    def trial(line):
        lines = count()

        def interrupt(frame, event, _):
            if "budgetproof" not in frame.f_code.co_filename or frame.f_code.co_name == "<lambda>":
                return None
            if event == "line" and next(lines) == line:
                raise KeyboardInterrupt
            return interrupt

        with guard.agent("lead") as run:
            with suppress(KeyboardInterrupt):
                try:
                    sys.settrace(interrupt)
                    work()
                finally:
                    sys.settrace(None)
            before = run.spent
            ask(guard)
            assert run.spent == before + 100
        balance = run.keeper.balance("lead")
        assert (balance.reserved_subtree, balance.promised_pool) == (0, 0)
        assert balance.settled_subtree == run.spent in (100, 200)
        return next(lines) > line

    with ThreadPoolExecutor(1) as thread:  # A tracer that raises can spoil its thread.
        for line in range(0, 10**6, 3):
            if not thread.submit(Context().run, trial, line).result():
                break
    assert line > 500


def test_an_interrupt_as_the_roots_exit_begins_leaves_the_guard_usable():
    def interrupt(frame, event, argument):
        if frame.f_code.co_qualname == "AgentRun.__exit__":
            raise KeyboardInterrupt

    def trial():
        with pytest.raises(KeyboardInterrupt), guard.agent("lead") as run:
            sys.settrace(interrupt)
        with guard.agent("lead") as second:
            assert not second.ended
        with pytest.raises(InputError, match="must be inside the block"):
            guard.call("Hello.")
        return run.handoff().status

    guard = clients.guard_of()
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(trial).result() == "failed"


def test_a_block_that_no_with_statement_holds_stays_open():
    with ExitStack() as stack:
        block = clients.guard_of().agent("lead")
        assert hasattr(block, "__exit__")
        assert not stack.enter_context(block).ended
        assert hasattr(block, "__exit__") and not block.ended
    assert block.handoff().status == "ok"


def test_a_large_gather_arrives_over_many_turns_of_the_loop_and_in_order():
    guard, started = clients.guard_of(child="returns = 1", spend=None), []

    @guard.subagent("child")
    async def child(number):
        started.append(number)

    async def main():
        async with guard.agent("lead"):
            children = asyncio.gather(*map(child, range(250)))
            await asyncio.sleep(0)
            assert 0 < len(started) <= 100
            await children

    asyncio.run(main())
    assert started == list(range(250))
