"""The blocks `running` and `calling` leave nothing behind, however they end."""

import asyncio
from contextlib import nullcontext

import pytest

from budgetproof import BudgetError, ImpossibleEventError, InputError, OverReturnError, Phase
from tests.reference.support import child, lead, started


def report(keeper):
    """Ends the lead, which is only possible if no child is live or awaited."""
    balance = keeper.balance("lead")
    assert (balance.reserved_subtree, balance.promised_pool) == (0, balance.charged_window)
    keeper.join("lead")
    keeper.deliver("lead", 0)
    handoff = keeper.handoff("lead")
    return handoff.tokens_used, list(handoff.unresolved)


@pytest.mark.parametrize(
    ("error", "notes"),
    [
        (None, []),
        (KeyError("x"), ["a: failed: KeyError: 'x'", "a: dropped while failed"]),
        (KeyboardInterrupt(), ["a: cancelled"]),
        (asyncio.CancelledError(), ["a: cancelled"]),
    ],
)
@pytest.mark.parametrize(("bill", "billed"), [(None, 100), (40, 40), (150, 150)])
@pytest.mark.parametrize("loops", [False, True])
def test_a_block_ends_its_agent_and_its_call(error, notes, bill, billed, loops):
    keeper = started(lead(spend=1_000))
    agent = child("a", floor=10, slice=5, loops=loops)
    with (
        pytest.raises(type(error)) if error else nullcontext(),
        keeper.running(agent),
        keeper.calling("a", 100) as call,
    ):
        if bill is not None:
            call.bill(bill)
        if error:
            raise error
    assert keeper.balance("a").overrun == max(billed - 100, 0)
    assert report(keeper) == (billed, notes)


def test_a_cancelled_task_takes_its_subtree_with_it():
    keeper = started(lead())

    async def run():
        async with keeper.running(child("a")), keeper.calling("a", 7):
            keeper.spawn(child("b", "a"))
            keeper.begin("b", 5)
            await asyncio.Event().wait()

    async def main():
        task = asyncio.create_task(run())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert report(keeper) == (12, ["b: cancelled", "a: cancelled"])


def test_what_a_block_leaves_open_is_ended_and_reported():
    keeper = started(lead())
    with keeper.running(child("a")):
        keeper.spawn(child("live", "a"))
        keeper.declare(child("awaited", "a"))
        keeper.begin("a", 3)
    assert report(keeper) == (3, ["live: cancelled", "awaited: dropped while waiting"])


def test_an_agent_that_is_not_admitted_is_dropped():
    keeper = started(lead(pool=10))
    with pytest.raises(BudgetError), keeper.running(child("a", floor=11)):
        pytest.fail("it was admitted")
    assert report(keeper) == (0, ["a: dropped while waiting"])


def test_a_result_that_is_left_held_is_dropped():
    keeper = started(lead(window=10))
    with pytest.raises(OverReturnError), keeper.running(child("a")):
        keeper.deliver("a", 11)
    assert report(keeper) == (0, ["a: dropped while held"])


def test_a_block_whose_agent_was_cancelled_from_outside_ends_quietly():
    keeper = started(lead())
    with keeper.running(child("a")), keeper.calling("a", 9):
        keeper.cancel_subtree("a", {"a": 2})
        keeper.forget("a")
    assert report(keeper) == (2, ["a: cancelled"])


def test_a_block_that_cannot_start_ends_nobody_elses_agent():
    keeper = started(lead(), child("a"))
    with pytest.raises(ImpossibleEventError), keeper.running("a"):
        pytest.fail("it was admitted twice")
    assert keeper.balance("a").phase == Phase.RUNNING


def test_a_bad_bill_is_named_and_the_maximum_is_booked():
    keeper = started(lead())
    with pytest.raises(InputError, match="tokens must be"), keeper.calling("lead", 9) as call:
        call.bill(1.5)
    assert report(keeper) == (9, [])
