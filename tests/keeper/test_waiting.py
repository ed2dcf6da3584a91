"""Waiting for room, money or a slot. A wait that should end at once is given a long timeout."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from budgetproof import (
    ALL,
    Agent,
    BreakerOpenError,
    BudgetError,
    ContextBudgetInvariantError,
    ImpossibleEventError,
    InputError,
    InputsNotDoneError,
    Keeper,
    SlotsFullError,
    SpendLimitError,
    WaitTimeoutError,
)
from tests.reference.support import child, lead, started

LONG = 20


async def waiting(keeper, event, *args):
    task = asyncio.create_task(keeper.wait_async(event, *args, timeout=LONG))
    await asyncio.sleep(0)
    assert not task.done()
    return task


def test_threads_take_turns_at_two_slots():
    keeper, live, peaks = started(lead(slots=2)), set(), []

    def research(name):
        with keeper.running(child(name), timeout=LONG):
            live.add(name)
            Event().wait(0.002)
            peaks.append(len(live))
            live.remove(name)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(research, "abcdefghijklmnop"))
    keeper.deliver("lead", 0)
    assert (len(peaks), keeper.handoff("lead").status) == (16, "ok")
    assert max(peaks) <= 2


@pytest.mark.parametrize(
    ("event", "arguments", "release"),
    [
        ("spawn", (child("c", floor=50),), lambda k: k.cancel_subtree("a")),
        ("work", ("b", 50), lambda k: k.cancel_subtree("a")),
        ("tools", ("b", 50), lambda k: k.cancel_subtree("a")),
        ("call", ("b", 50), lambda k: (k.settle("a", 50), k.deliver("a", 0))),
        ("begin", ("b", 50), lambda k: k.settle("a", 50)),
        ("spawn", (child("c", after=("a",)),), lambda k: (k.abort("a", 0), k.deliver("a", 0))),
    ],
)
def test_a_wait_ends_when_another_thread_makes_way(event, arguments, release):
    keeper = started(lead(pool=100, spend=100), child("a", floor=60), child("b"))
    keeper.begin("a", 60)

    async def main():
        task = await waiting(keeper, getattr(keeper, event), *arguments)
        await asyncio.to_thread(release, keeper)
        await task

    asyncio.run(main())


@pytest.mark.parametrize(
    ("event", "arguments", "error"),
    [
        ("spawn", (child("c", floor=91),), ContextBudgetInvariantError),
        ("spawn", (child("c", "a"),), SlotsFullError),
        ("spawn", (child("c", "b"),), BreakerOpenError),
        ("spawn", (child("c", task="x", repeats=1),), BreakerOpenError),
        ("spawn", (child("c", after=("lost",)),), InputsNotDoneError),
        ("work", ("b", 31), ContextBudgetInvariantError),
        ("begin", ("b", 71), SpendLimitError),
    ],
)
def test_a_wait_that_cannot_help_is_told_at_once(event, arguments, error):
    keeper = started(
        lead(pool=100, spend=100, overhead=10),
        child("a", floor=90, slots=0),
        child("b", window=30, fuel=0),
        child("lost", task="x"),
    )
    keeper.begin("lost", 30)
    keeper.cancel_subtree("lost")
    keeper.forget("lost")
    keeper.begin("a", 70)
    with pytest.raises(error) as caught:
        keeper.wait(getattr(keeper, event), *arguments, timeout=LONG)
    assert "Waiting cannot help" in caught.value.__notes__[0]


def test_a_reservation_that_has_leaked_is_not_waited_for():
    keeper = started(lead(spend=100), child("a"), rules=ALL.but(release_on_cancel=False))
    keeper.begin("a", 60)
    keeper.cancel_subtree("a", {"a": 0})
    with pytest.raises(SpendLimitError):
        keeper.wait(keeper.begin, "lead", 50, timeout=LONG)


def test_a_waiter_is_told_when_the_money_has_gone():
    keeper = started(lead(spend=100), child("a"), child("b"))
    keeper.begin("a", 60)

    async def main():
        task = await waiting(keeper, keeper.begin, "b", 50)
        keeper.settle("a", 51)
        await task

    with pytest.raises(SpendLimitError, match=r"101 .* 1 too many"):
        asyncio.run(main())


def test_parents_that_hold_every_slot_are_not_left_waiting_for_each_other():
    keeper = Keeper(ALL.but(yield_slot=False))
    keeper.spawn(lead(slots=3))

    async def parent(name):
        async with keeper.running(child(name)):
            await asyncio.sleep(0)
            async with keeper.running(child(f"{name}.1", name), timeout=LONG):
                return "done"

    async def main():
        return await asyncio.gather(*map(parent, "abc"), return_exceptions=True)

    *others, last = asyncio.run(main())
    assert others == ["done", "done"]
    assert isinstance(last, SlotsFullError)
    assert "wait as well" in last.__notes__[0]


@pytest.mark.parametrize("sync", [True, False])
def test_a_timeout_carries_the_refusal(sync):
    keeper = started(lead(pool=100), child("a", floor=60), child("b"))
    with pytest.raises(TimeoutError, match=r"after 0\.01 s, b cannot add 50") as caught:
        if sync:
            keeper.wait(keeper.work, "b", 50, timeout=0.01)
        asyncio.run(keeper.wait_async(keeper.work, "b", 50, timeout=0.01))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error)) == (WaitTimeoutError, str(caught.value))
    assert (error.rule, error.ancestor, error.excess) == ("guard-draws", "lead", 10)
    assert isinstance(error, BudgetError)


def test_a_cancelled_wait_is_granted_nothing():
    keeper = started(lead(spend=100), child("a"), child("b"))
    keeper.begin("a", 60)

    async def main():
        task = await waiting(keeper, keeper.begin, "b", 50)
        keeper.settle("a", 0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert keeper.balance("lead").reserved_subtree == 0


def test_a_waiter_whose_agent_is_cancelled_stops():
    keeper = started(lead(spend=100), child("a"), child("b"))
    keeper.begin("a", 60)

    async def main():
        task = await waiting(keeper, keeper.begin, "b", 50)
        keeper.cancel("b")
        await task

    with pytest.raises(ImpossibleEventError, match="b is cancelled"):
        asyncio.run(main())


@pytest.mark.parametrize("timeout", [-1, "5", float("nan")])
def test_misuse_of_wait_is_named(timeout):
    keeper = Keeper()
    with pytest.raises(InputError, match="timeout must be"):
        keeper.wait(keeper.spawn, Agent(name="a"), timeout=timeout)
    for event in (keeper.deliver, Keeper().spawn, "spawn"):
        with pytest.raises(InputError, match="wait takes a method of this keeper"):
            keeper.wait(event, "a")
